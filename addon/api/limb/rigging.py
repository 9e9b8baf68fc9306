"""Rig a limb in one step, from its bones or its art."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

import numpy as np

from ...data import resting
from ...data.grease_pencil import layers_in, name_of
from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.graph.relations import parent_of
from ...engine.results.owner import solved
from ...engine.solver.solver import only_solving
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.limb.reach.hinges import SIDES
from ...kinds.limb.two_points import TwoPoints
from ...maths.anatomy.guesses import is_segment
from ...maths.anatomy.joints import LimbJoints
from ...maths.anatomy.skeleton import NO_BONE
from ...maths.arrays import Floats
from ..arguments import checked_settings, entry_for
from .anatomy import Anatomy
from .art import Piece, box_of, keeping_paint
from .backward import backward_warning
from .bendy import make_bendy
from .clips import animated_among
from .controls import color_for, dress, name_of_piece
from .hose import add_hose, bones_bending
from .ik import Guesses, Options, Rigged, rig_with_ik
from .layers import Layer, bone_of_layer, choices_in, is_parented
from .layout import Layout, lay_out_art, lay_out_bones, lay_out_fk
from .pieces import checked_pieces, checked_vector, constraints_of
from .points import POINT_SIZE, rig_with_points
from .skeleton import add_skeleton

KINDS = {"POINTS": TwoPoints.kind, "IK": Reach.kind, "OFFSET": Reach.kind, "HOSE": Reach.kind, "FK": ""}
_WORKED_OUT = {"chain_length", "target", "subtarget", "second_target", "second_subtarget"}
_WORKED_OUT_FOR_REACH = {"pole_target", "last_member", "last_subtarget", "twist_bones", *SIDES}
_HOSE_TO_HAND = 2  # An upper arm and a forearm are more alike in length.
_STUBBY, _SLENDER = 1.7, 2.5  # In widths: a cartoon's hand, however large, and its arm.
_IK_PIECES = 3  # Two segments and their end.


@dataclass(frozen=True)
class Limb:
    """What `rig_pieces` made."""

    pieces: list[Owner]  # From the base on: the bones, or the objects that follow points themselves.
    controls: list[Owner]  # The goal and any pole; the points from base to tip; or for FK the bones themselves.
    constraints: list[Constraint]  # The end's Reach, or each piece's Two Points.
    warning: str  # What the user should do next, if anything.
    guesses: Guesses | None = None  # None for Points and FK.


@resting.rigging()
def rig_pieces(
    pieces: Iterable[Owner],
    control: str = "POINTS",
    *,
    layers: Iterable[str] = (),
    bendy: bool = False,
    reverse: bool = False,
    disconnect: bool = True,
    point_size: float = POINT_SIZE,
    end: str | None = None,
    bend: Sequence[float] | None = None,
    twists: bool | None = None,
    holder: str | None = None,
    parent: str | None = None,
    **settings: Any,
) -> Limb:
    """Make a limb with its controls, as Rig Limb does: from objects, or bones of one armature, in any order.

    With `layers`, the pieces are those layers or layer groups of one Grease Pencil object. `end`, `bend`, `twists` and
    `holder` correct what a limb with a goal guesses, and `parent` names the bone that art's new bones hang from.
    `settings` go to the constraints. Raises ValueError, and changes nothing, if that cannot be done.
    """
    parts = checked_pieces(pieces)
    _check_options(parts, control, point_size, settings)
    options = Options(control == "OFFSET", point_size, settings, bendy, _checked_guesses(end, bend, holder), holder)
    art: list[Piece] = [*_checked_layers(parts, layers)] or [*parts]
    is_art = not parts[0].bone
    if is_art and control == "IK" and bendy and len(art) == 2 and end != "TIP":  # One piece has no elbow to bend at.
        control = "HOSE"
    _check_control(control, art, options, parent, reverse=reverse)

    with only_solving(parts), keeping_paint(), ExitStack() as rollback:
        if control == "FK":
            limb = _rig_fk(art, parent, rollback, reverse=reverse, bendy=bendy)
        elif control == "HOSE":
            limb = _rig_hose(art, options._replace(bendy=False), end, parent, rollback, reverse=reverse)
        else:
            is_ik = control != "POINTS"
            if is_art and (is_ik or bendy or art != parts):
                drawn, bent = _laid_out(art, reverse=reverse), bendy * (len(art) - is_ik)
                parts, reverse = add_skeleton(drawn, parent, rollback, connected=is_ik, bent=bent), False
            if not is_ik:
                limb = _rig_points(parts, options, rollback, reverse=reverse, disconnect=disconnect)
            elif is_art:  # Each piece of art is a segment.
                anatomy = _anatomy_of_art(parts)
                limb = _rig_ik(anatomy, anatomy.limb_among(parts, end or "LAST", False), _for_art(options), rollback)
            else:
                anatomy = Anatomy.of(parts[0].object)
                limb = _rig_ik(anatomy, anatomy.limb_among(parts, end, twists), options, rollback)
        rollback.pop_all()
    return limb


def suggested_control(art: Sequence[Piece]) -> str:
    """Return the `control` that the sidebar starts with for art. A long piece and a short one are a hose and a hand."""
    if len(art) != 2:
        return "FK" if len(art) == 1 else "IK"
    with solved(*(TransformRef(piece.object) for piece in art)) as depsgraph:
        sizes = sorted(box.sizes[:2].tolist() for piece in art if (box := box_of(piece, art, depsgraph)))
    if len(sizes) < 2:
        return "POINTS"
    (short, short_width), (long, long_width) = sizes
    is_big_hand = short < _STUBBY * short_width and long > _SLENDER * long_width
    return "HOSE" if long > _HOSE_TO_HAND * short or is_big_hand else "POINTS"


def suggested_options(pieces: list[TransformRef]) -> dict[str, str]:
    """Return the `control` that the sidebar starts with, and the `end` if it would go on past the selection."""
    if not (pieces and pieces[0].bone) or len({piece.object for piece in pieces}) > 1:
        return {"control": suggested_control(pieces)}
    is_keyed = len(pieces) > 1 and animated_among([each for piece in pieces for each in _with_parents(piece)])
    options = {"control": "OFFSET" if is_keyed else "IK" if len(pieces) >= _IK_PIECES else "POINTS"}
    if len(pieces) == 2:
        anatomy = Anatomy.of(pieces[0].object)
        line = sorted(anatomy.skeleton.names.index(piece.bone) for piece in pieces)
        options |= {"end": "TIP"} if is_segment(anatomy.skeleton, anatomy.body, line) else {}
    return options


def limb_from(rigged: Rigged) -> Limb:
    pieces, controls = ([each.owner for each in refs] for refs in (rigged.chain, rigged.controls))
    warning = " ".join(rigged.warnings + backward_warning(rigged.backward))
    return Limb(pieces, controls, constraints_of(rigged.chain[-1], Reach.kind), warning, rigged.guesses)


def _with_parents(bone: TransformRef) -> list[TransformRef]:
    """A keyed root alone takes the goals along, and leaves IK as it is."""
    return [bone, *(TransformRef.of(each) for each in bone.owner.parent_recursive[:-1])]


def _laid_out(art: list[Piece], *, reverse: bool) -> Layout[Piece]:
    with solved(*(TransformRef(piece.object) for piece in art)) as depsgraph:
        return lay_out_art(art, depsgraph, reverse=reverse, hinged=True)


def _anatomy_of_art(bones: list[TransformRef]) -> Anatomy:
    """Art is rigged a limb at a time, so there is no body to read."""
    return Anatomy.of(bones[0].object)._replace(body=None)


def _for_art(options: Options) -> Options:
    defaults = {} if options.is_offset else {"end_scale": "TARGET"}
    return options._replace(settings=defaults | options.settings, is_art=True)


def _rig_ik(anatomy: Anatomy, joints: LimbJoints, options: Options, rollback: ExitStack) -> Limb:
    return limb_from(rig_with_ik(anatomy, joints, options, rollback))


def _rig_hose(
    pieces: list[Piece], options: Options, end: str | None, parent: str | None, rollback: ExitStack, *, reverse: bool
) -> Limb:
    if bones := [piece for piece in pieces if isinstance(piece, TransformRef) and piece.bone]:
        anatomy = Anatomy.of(bones[0].object)
        joints = anatomy.limb_among(bones, end, False)
        if len(joints.bones) < _IK_PIECES:
            raise ValueError("One bone cannot bend as a hose. Subdivide it in Edit Mode, or select its art instead.")
        return _rig_ik(anatomy, joints, options._replace(hose=anatomy.ref(joints.last).bone), rollback)
    layout, has_hand = _laid_out(pieces, reverse=reverse), len(pieces) > 1 and end != "TIP"
    bones = add_hose(layout, parent, rollback, has_hand=has_hand)
    anatomy = _anatomy_of_art(bones)
    joints = anatomy.limb_among(bones, "LAST", False)
    if not has_hand:
        places = np.vstack([joints.joints, bones[-1].owner.bone.tail_local])
        joints = LimbJoints([*joints.bones, NO_BONE], places, joints.bones[-1])
    return _rig_ik(anatomy, joints, _for_art(options)._replace(hose=name_of_piece(layout.pieces[0])), rollback)


def _rig_fk(art: list[Piece], parent: str | None, rollback: ExitStack, *, reverse: bool, bendy: bool) -> Limb:
    with solved(*(TransformRef(piece.object) for piece in art)) as depsgraph:
        layout, seat = lay_out_fk(art, depsgraph, reverse=reverse)
    # Layers have no parents to go by. A hat goes with the head that it sits on, but a body not with its thigh.
    if not parent and isinstance(seat, Layer) and (bone := bone_of_layer(seat.members[0])):
        parent = bone.bone if bone.owner.custom_shape else None
    bones = add_skeleton(layout, parent, rollback, connected=False, bent=bendy * len(art))
    if bendy:
        make_bendy(bones, None, rollback)
    for bone in bones:
        dress(bone, "Joint", rollback, color_for(bones))
    return Limb([bone.owner for bone in bones], [bone.owner for bone in bones], [], "")


def _rig_points(
    parts: list[TransformRef], options: Options, rollback: ExitStack, *, reverse: bool, disconnect: bool
) -> Limb:
    with solved(*parts) as depsgraph:
        layout = (lay_out_bones if parts[0].bone else lay_out_art)(parts, depsgraph, reverse=reverse)
    parts, warning = layout.pieces, _points_warning(layout.pieces)
    if options.bendy:
        make_bendy(parts[:: -1 if reverse else 1], None, rollback)
    with only_solving(parts):
        points = rig_with_points(layout, options.size, options.settings, rollback, disconnect=disconnect)
    constraints = [existing_stack(part).constraints[-1] for part in parts]
    return Limb([part.owner for part in parts], [point.owner for point in points], constraints, warning)


def _checked_guesses(end: Any, bend: Any, holder: Any) -> Floats | None:
    """Return the bend as an array."""
    if end not in (None, "LAST", "TIP"):
        raise ValueError(f"end cannot be {end!r}; choose from LAST, TIP")
    if not isinstance(holder, str | None):
        raise ValueError(f"holder must be the name of a bone, not {holder!r}")
    return None if bend is None else checked_vector(bend, "bend")


def _points_warning(pieces: list[TransformRef]) -> str:
    if not (keyed := pieces[0].bone and animated_among(pieces)):
        return ""
    return f"The limb opens at its joints where {keyed[0]} is animated. Set Control to Offset to keep its clips."


def _check_options(parts: list[TransformRef], control: str, size: float, settings: dict[str, Any]) -> None:
    if len({part.object if part.bone else None for part in parts}) > 1:
        raise ValueError("A limb's bones must be in one armature; select one limb at a time")
    if not isinstance(control, str) or control not in KINDS:
        raise ValueError(f"control cannot be {control!r}; choose from {', '.join(KINDS)}")
    if not isinstance(size, Real) or not 0 < size < inf:
        raise ValueError(f"point_size must be a number above 0, not {size!r}")
    if taken := sorted(settings.keys() & (_WORKED_OUT | (_WORKED_OUT_FOR_REACH if control != "POINTS" else set()))):
        raise ValueError(f"{taken[0]} cannot be set here; it comes from the pieces")
    if control != "FK":
        checked_settings(entry_for(KINDS[control]), settings)
    elif settings:
        raise ValueError(f"FK makes no constraint, so it has no setting {min(settings)!r}")
    # Several pieces on one bone are a new limb that hangs from it. Each on its own, they are rigged already.
    bones = [parent for part in parts if not part.bone and (parent := parent_of(part)) and parent.bone]
    if control != "POINTS" and len(set(bones)) > 1:
        raise ValueError(f'The pieces already hang from bones of "{bones[0].object.name}". Select those in Pose Mode.')


def _check_control(control: str, art: list[Piece], options: Options, parent: Any, *, reverse: bool) -> None:
    is_bone = isinstance(art[0], TransformRef) and bool(art[0].bone)
    if not isinstance(parent, str | None) or (parent and is_bone):
        raise ValueError(f"parent must be the name of a bone for art to hang from, not {parent!r}")
    if control == "FK" and is_bone:
        raise ValueError("Bones turn at their joints as they are. FK is for art: select that in Object Mode.")
    if control in ("IK", "OFFSET") and len(art) < 2:
        raise ValueError("An IK limb needs its end and what bends: select the hand or foot too, or choose Hose")
    if control != "POINTS" and reverse and is_bone:
        raise ValueError("An IK limb of bones starts at the parent, so it cannot be reversed. Turn Reverse off.")
    if options.bendy and control != "HOSE" and isinstance(art[0], Layer):
        raise ValueError("Layers cannot be bendy. Choose Hose, or separate the layers into objects.")
    for piece in art:
        if control != "POINTS" and isinstance(piece, TransformRef) and piece.object.parent_bone == piece.object.name:
            raise ValueError(f"{piece} is rigged already. Select its bone in Pose Mode.")
        layers = piece.members if isinstance(piece, Layer) else layers_in(piece.object)
        if not bones_bending(piece.object).keys().isdisjoint(map(name_of, layers)):
            raise ValueError(f"{piece} is a hose already")


def _checked_layers(parts: list[TransformRef], names: Iterable[str]) -> list[Layer]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise ValueError(f"layers must be a list of names, not {names!r}")
    drawing = parts[0].object
    layers = [Layer(drawing, name) for name in names]
    if not layers:
        return []
    if len(parts) > 1 or not layers_in(drawing):
        raise ValueError("To rig layers, give one Grease Pencil object and nothing else")
    if drawing.data.library or drawing.data.override_library or drawing.data.users - drawing.data.use_fake_user > 1:
        raise ValueError(f'The layers of "{drawing.name}" are linked or shared. Make its data local and single user.')
    for layer in layers:
        if not layer.members:
            raise ValueError(f"There is no {layer}; it has {[each.name for each in choices_in(drawing)]}")
        if any(map(is_parented, layer.members)):
            raise ValueError(f"{layer} already has a parent. Rig its bones in Pose Mode, or clear the parent.")
    members = [each for layer in layers for each in layer.members]
    if len(members) != len({each.as_pointer() for each in members}):
        raise ValueError("A layer is among the pieces twice: by itself, or in its group")
    return layers
