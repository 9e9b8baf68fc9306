"""Rig Character: find a skeleton's arms and legs, and rig them all."""

from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from ...data import resting
from ...data.animation import drivers_of
from ...data.stacks import Owner, TransformRef, stacks_in
from ...engine.graph.relations import find_chains
from ...engine.helpers.carriers import carriers_of
from ...engine.helpers.members import moved_by
from ...engine.results.owner import solved
from ...engine.solver.solver import only_solving
from ...kinds.limb.reach import Reach
from ...maths.anatomy.body import Body, holder_of
from ...maths.anatomy.joints import LimbJoints
from ...maths.anatomy.links import Breaks, beside_end, breaks_of, strays_of
from ..arguments import editable_ref
from ..limb_parts import is_limb
from ..wording import listed
from .anatomy import Anatomy
from .backward import backward_warning
from .changes import check_bones_editable
from .ik import Options, is_animated, rig_with_ik
from .joint_limits import add_limits
from .pieces import constraints_of
from .points import POINT_SIZE
from .reparent import bones_above, hindrance, reparent
from .rigging import Limb, limb_from

MAX_BONES = 2000
_SAME_TURN = 0.01
_CONTROLS = ("IK", "OFFSET")
_NO_TWINS = "no two chains that are alike and end in hands or feet. Select one limb's bones, and press Rig Limb."
_FLATTENED = (
    "its bones do not hang from one another, so none can bend a limb. Export it again with its hierarchy (in glTF, "
    "without Flatten Bone Hierarchy), or parent each limb's bones in Edit Mode if it has no clips."
)
_JOIN_UP = "Join Up (join_up=True) gives those bones new parents, and rewrites their keys in every clip."
_NO_BREAKS = Breaks({}, False)


class InPiecesError(ValueError):
    """No limb can be rigged until it is joined up."""


@dataclass(frozen=True)
class Character:
    """What `rig_character` made."""

    limbs: list[Limb]  # The arms, then the legs.
    feet: list[Owner]  # The ends of the legs that have a Reach, as `plant_feet` takes them.
    warning: str  # What was left, and what should be looked at.


@resting.rigging()
def rig_character(rig: Any, control: str | None = None, limits: bool = False, join_up: bool = False) -> Character:
    """Rig the arms and legs of a biped or a quadruped, as Rig Limb would. Every clip plays as before.

    `control` is "IK" or "OFFSET", and by default Offset where there are clips. With `limits`, each joint that the
    clips turn gets a limit that holds them all. With `join_up`, limbs that an exporter has left in pieces get new
    parents and converted keys. Raises ValueError, and changes nothing, for what is no character.
    """
    ref = _checked(rig, control)
    with only_solving([ref]), ExitStack() as rollback:
        anatomy, finish, notes = Anatomy.of(ref.object), ExitStack(), []
        if (breaks := _breaks_in(anatomy)).are_clear and join_up:
            anatomy = _joined_up(anatomy, breaks.parents, rollback, finish)
            notes.append(f"Joined up the limbs: {listed(breaks.parents)} got new parents, and keys to match.")
            breaks = _NO_BREAKS
        body = _whole_limbs(anatomy, breaks)
        character = _rig_body(anatomy, body, control, notes + _left_behind(anatomy, body, breaks), limits=limits)
        rollback.pop_all()
        finish.close()
    with solved(ref):  # All the limbs together, for a script that reads the pose now.
        return character


def _breaks_in(anatomy: Anatomy) -> Breaks:
    """Pieces are no matter while the rig that places them is still there."""
    rig, breaks = anatomy.rig, breaks_of(anatomy.skeleton, anatomy.body)
    is_placed = breaks.parents and _rigged_bones(rig) & {bone.name for bone in bones_above(rig, breaks.parents)}
    return _NO_BREAKS if is_placed else breaks


def _joined_up(anatomy: Anatomy, parents: dict[str, str], rollback: ExitStack, finish: ExitStack) -> Anatomy:
    rig, before = anatomy.rig, anatomy.skeleton
    if cause := hindrance(rig):
        raise ValueError(f'The limbs of "{rig.name}" cannot be joined up while {cause}')
    reparent(rig, parents, rollback, finish)
    after = (anatomy := Anatomy.of(rig)).skeleton
    order = list(map(after.names.index, before.names))
    if not np.allclose(after.shown[order, :3, :3], before.shown[:, :3, :3], atol=_SAME_TURN):
        raise ValueError(f'Joining up the limbs of "{rig.name}" would change its pose')
    return anatomy


def _whole_limbs(anatomy: Anatomy, breaks: Breaks) -> Body:
    """Return the body without what only looks like a limb, since the true one is in pieces."""
    body, name = anatomy.body, anatomy.rig.name
    if breaks.are_clear:
        pieces = {*breaks.parents, *breaks.parents.values()}

        def whole(limbs: list[LimbJoints]) -> list[LimbJoints]:
            return [limb for limb in limbs if pieces.isdisjoint(_names_in(anatomy, limb))]

        if not (body and whole(body.limbs)):
            raise InPiecesError(f'The limbs of "{name}" are in pieces. {_JOIN_UP}')
        return body._replace(legs=whole(body.legs), arms=whole(body.arms), others=[])
    if body is None:
        cause = _FLATTENED if anatomy.skeleton.is_flattened else _NO_TWINS
        raise ValueError(f'Found no pair of arms or legs in "{name}": {cause}')
    return body


def _left_behind(anatomy: Anatomy, body: Body, breaks: Breaks) -> list[str]:
    if breaks.are_clear:
        return [f"Left the limbs that are in pieces: {listed(breaks.parents)}. {_JOIN_UP}"]
    strays = (anatomy.skeleton.names[bone] for bone in strays_of(anatomy.skeleton, body))
    names = dict.fromkeys([*breaks.parents, *strays])
    return [f"Check {listed(names)}: what does not hang from its limb will not follow the goal."] * bool(names)


def _names_in(anatomy: Anatomy, limb: LimbJoints) -> list[str]:
    return [anatomy.ref(bone).bone for bone in (*anatomy.members(limb), limb.bones[-1])]


def _rig_body(anatomy: Anatomy, body: Body, control: str | None, said: list[str], *, limits: bool) -> Character:
    if control is None:
        has_clips = len(anatomy.skeleton.motions) and any(
            is_animated(anatomy, limb, anatomy.ref(holder_of(anatomy.skeleton, body, limb))) for limb in body.limbs
        )
        control = "OFFSET" if has_clips else "IK"
    # One flat leg does not make a drawing of a solid character.
    settings = {"planar": False} if anatomy.skeleton.is_solid else {}
    taken, options = _rigged_bones(anatomy.rig), Options(control == "OFFSET", POINT_SIZE, settings)
    rigged, left, notes = [], [], []
    for limb in body.limbs:
        if not taken.isdisjoint(_names_in(anatomy, limb)):
            left.append(limb)
            continue
        try:
            with ExitStack() as rollback:
                rigged.append((limb, rig_with_ik(anatomy, limb, options, rollback)))
                rollback.pop_all()
        except ValueError as error:
            notes.append(str(error).removesuffix(".") + ".")
    if notes and not rigged:
        raise ValueError(notes[0])
    notes += said * bool(rigged)
    notes += [f"Left what is rigged already: {_named(anatomy, left)}."] * bool(left)
    notes += [warning for _, each in rigged for warning in each.warnings]
    notes += backward_warning(found for _, each in rigged for found in each.backward)
    notes += _doubts(anatomy, body, {limb.bones[0]: each.guesses.bend_source for limb, each in rigged})
    if limits and not add_limits(anatomy):
        notes.append("No joint got a limit, since no clip turns one that has none.")
    ends = {limb.bones[0]: each.chain[-1] for limb, each in rigged}
    feet = [ends.get(leg.bones[0], anatomy.ref(leg.bones[-1])) for leg in body.legs]
    feet = [foot for foot in feet if constraints_of(foot, Reach.kind)]
    return Character(
        [limb_from(each) for _, each in rigged], [foot.owner for foot in feet], " ".join(dict.fromkeys(notes))
    )


def _checked(rig: Any, control: str | None) -> TransformRef:
    if not isinstance(rig, Object) or editable_ref(rig).object.type != "ARMATURE":
        raise ValueError(f"rig must be an armature object, not {rig!r}")
    if control is not None and control not in _CONTROLS:
        raise ValueError(f"control cannot be {control!r}; choose from {', '.join(_CONTROLS)}")
    check_bones_editable(rig := rig.original)
    if rig.mode == "EDIT":
        raise ValueError(f'"{rig.name}" is in Edit Mode; leave that first')
    if not 0 < len(rig.data.bones) <= MAX_BONES:
        raise ValueError(f'A character has from 1 to {MAX_BONES:,} bones, and "{rig.name}" has {len(rig.data.bones):,}')
    return TransformRef(rig)


def _rigged_bones(rig: Any) -> set[str]:
    """Return the bones that a limb of Tether's, a native constraint or a driver places. A native limit places none."""
    found = set(find_chains(rig))
    driven = {curve.data_path.rpartition(".")[0] for curve in drivers_of(rig) if "rotation" in curve.data_path}
    for bone in rig.pose.bones:
        native = [each for each in bone.constraints if each.enabled and not each.type.startswith("LIMIT_")]
        if any(each not in carriers_of(bone) for each in native) or bone.path_from_id() in driven:
            found.add(bone.name)
    for ref, _, stack in stacks_in(rig):
        if ref.bone and ref.exists() and any(map(is_limb, stack.constraints)):
            found.update(each.bone for each in (ref, *moved_by(ref, stack)))
    return found


def _doubts(anatomy: Anatomy, body: Body, sources: dict[int, str]) -> list[str]:
    """Say what could not be told. `sources` has what decided the bend of each new limb, by its base."""
    rigged = [limb for limb in body.limbs if limb.bones[0] in sources]
    tied = [limb for limb in rigged if limb.bones[0] in body.doubtful]
    unsure = {""} if body.knows_front else {"", "ANATOMY"}
    blind = [limb for limb in rigged if sources[limb.bones[0]] in unsure]
    others = listed([anatomy.skeleton.names[bone] for bone in body.others])
    beside = listed(anatomy.skeleton.names[bone] for limb in rigged for bone in beside_end(anatomy.skeleton, limb))
    doubts = {
        "Found no legs.": not body.legs,
        "Found no arms.": not body.arms and len(body.legs) <= 2,
        f"Left {others}: if that is a limb, use Rig Limb.": others,
        f"Check the joints of {_named(anatomy, tied)}, where other bones would do as well.": tied,
        f"Turning a goal does not turn {beside}: no one hand or foot bone carries them.": beside,
        f"Nothing shows which way {_named(anatomy, blind)} should bend, so check the poles.": blind,
    }
    return [doubt for doubt, holds in doubts.items() if holds and rigged]


def _named(anatomy: Anatomy, limbs: list[LimbJoints]) -> str:
    return listed([anatomy.skeleton.names[limb.bones[0]] for limb in limbs])
