"""Rig a limb in one step, from its bones or its art."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass
from math import inf
from numbers import Real
from typing import Any

from ...data.stacks import Owner, TransformRef, existing_stack
from ...engine.graph.relations import parent_of
from ...engine.results.owner import solved
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.limb.two_points import TwoPoints
from ..arguments import checked_settings, entry_for
from .art import Piece
from .bendy import make_bendy
from .clips import animated_among
from .ik import chain_of, rig_with_ik
from .layers import Layer, choices_in, is_parented, layers_in
from .layout import lay_out_art, lay_out_bones
from .pieces import check_unrigged, checked_pieces
from .points import POINT_SIZE, rig_with_points
from .skeleton import add_skeleton

KINDS = {"POINTS": TwoPoints.kind, "IK": Reach.kind}
_WORKED_OUT = {"chain_length", "target", "subtarget", "second_target", "second_subtarget"}


@dataclass(frozen=True)
class Limb:
    """What `rig_pieces` made."""

    pieces: list[Owner]  # From the base on: the bones, or the objects that follow points themselves.
    controls: list[Owner]  # The goal and the pole, or the points from base to tip.
    constraints: list[Constraint]  # The end's Reach, or each piece's Two Points.
    warning: str  # What the user should do next, if anything.


def rig_pieces(
    pieces: Iterable[Owner],
    control: str = "POINTS",
    *,
    layers: Iterable[str] = (),
    bendy: bool = False,
    reverse: bool = False,
    disconnect: bool = True,
    point_size: float = POINT_SIZE,
    **settings: Any,
) -> Limb:
    """Make a limb with its controls, as Rig Limb does: from objects, or bones of one armature, in any order.

    With `layers`, the pieces are those layers or layer groups of one Grease Pencil object. `settings` go to the
    constraints. Raises ValueError, and changes nothing, if that cannot be done.
    """
    parts = checked_pieces(pieces)
    _check_options(parts, control, point_size, settings)
    art: list[Piece] = [*_checked_layers(parts, layers, bendy=bendy)] or [*parts]
    is_ik = control == "IK"
    if is_ik and len(art) < 2:
        raise ValueError("An IK limb needs its end and what bends: select the hand or foot too, or choose Points")

    with ExitStack() as rollback:
        if not parts[0].bone and (is_ik or bendy or art != parts):
            with solved(*parts) as depsgraph:
                drawn = lay_out_art(art, depsgraph, reverse=reverse, hinged=True)
            parts, reverse = add_skeleton(drawn, rollback, connected=is_ik, bent=bendy * (len(art) - is_ik)), False
        if is_ik:
            parts, controls, warning = _rig_ik(parts, point_size, settings, rollback, bendy=bendy, reverse=reverse)
        else:
            with solved(*parts) as depsgraph:
                layout = (lay_out_bones if parts[0].bone else lay_out_art)(parts, depsgraph, reverse=reverse)
            parts, warning = layout.pieces, _points_warning(layout.pieces)
            if bendy:
                make_bendy(parts[:: -1 if reverse else 1], None, rollback)
            controls = rig_with_points(layout, point_size, settings, rollback, disconnect=disconnect)
        rollback.pop_all()
    constraints = [existing_stack(part).constraints[-1] for part in (parts[-1:] if is_ik else parts)]
    return Limb([part.owner for part in parts], [each.owner for each in controls], constraints, warning)


def _rig_ik(
    bones: list[TransformRef], size: float, settings: dict[str, Any], rollback: ExitStack, *, bendy: bool, reverse: bool
) -> tuple[list[TransformRef], list[TransformRef], str]:
    if reverse:
        raise ValueError("An IK limb of bones starts at the parent, so it cannot be reversed. Turn Reverse off.")
    chain = chain_of(bones)
    for bone in chain:
        check_unrigged(bone)
    if bendy:
        make_bendy(chain[:-1], chain[-1], rollback)
    controls = rig_with_ik(chain, size, settings, rollback)
    is_waiting = "ik" not in settings and not existing_stack(chain[-1]).constraints[-1].ik
    warning = "The bones are animated, so IK starts at 0 and every clip plays as before. Match to IK to use the goal."
    return chain, list(controls), warning * is_waiting


def _points_warning(pieces: list[TransformRef]) -> str:
    if not (keyed := pieces[0].bone and animated_among(pieces)):
        return ""
    return f"The limb opens at its joints where {keyed[0]} is animated. Set Control to IK to keep its clips."


def _check_options(parts: list[TransformRef], control: str, size: float, settings: dict[str, Any]) -> None:
    if len({part.object if part.bone else None for part in parts}) > 1:
        raise ValueError("A limb's bones must be in one armature; select one limb at a time")
    if not isinstance(control, str) or control not in KINDS:
        raise ValueError(f"control cannot be {control!r}; choose from {', '.join(KINDS)}")
    if not isinstance(size, Real) or not 0 < size < inf:
        raise ValueError(f"point_size must be a number above 0, not {size!r}")
    if taken := sorted(settings.keys() & (_WORKED_OUT | ({"pole_target"} if control == "IK" else set()))):
        raise ValueError(f"{taken[0]} cannot be set here; it comes from the pieces")
    checked_settings(entry_for(KINDS[control]), settings)
    # Several pieces on one bone are a new limb that hangs from it. Each on its own, they are rigged already.
    bones = [parent for part in parts if not part.bone and (parent := parent_of(part)) and parent.bone]
    if control == "IK" and len(set(bones)) > 1:
        raise ValueError(f'The pieces already hang from bones of "{bones[0].object.name}". Select those in Pose Mode.')


def _checked_layers(parts: list[TransformRef], names: Iterable[str], *, bendy: bool) -> list[Layer]:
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
    if bendy:
        raise ValueError("Layers cannot be bendy. Turn Bendy off, or separate the layers into objects.")
    for layer in layers:
        if not layer.members:
            raise ValueError(f"There is no {layer}; it has {[each.name for each in choices_in(drawing)]}")
        if any(map(is_parented, layer.members)):
            raise ValueError(f"{layer} already has a parent. Rig its bones in Pose Mode, or clear the parent.")
    members = [each for layer in layers for each in layer.members]
    if len(members) != len({each.as_pointer() for each in members}):
        raise ValueError("A layer is among the pieces twice: by itself, or in its group")
    return layers
