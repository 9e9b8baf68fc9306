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
from ...maths.anatomy.links import breaks_of, strays_of
from ..arguments import editable_ref
from ..limb_parts import is_limb
from .anatomy import Anatomy
from .changes import check_bones_editable
from .ik import Options, is_animated, rig_with_ik
from .joint_limits import add_limits
from .pieces import constraints_of
from .points import POINT_SIZE
from .reparent import bones_above, hindrance, reparent
from .rigging import Limb, limb_from

MAX_BONES = 2000
_MOST_NAMED = 4
_SAME_TURN = 0.01
_CONTROLS = ("IK", "OFFSET")
_NO_TWINS = "no two chains that are alike and end in hands or feet. Select one limb's bones, and press Rig Limb."
_FLATTENED = (
    "its bones do not hang from one another, so none can bend a limb. Export it again with its hierarchy (in glTF, "
    "without Flatten Bone Hierarchy), or parent each limb's bones in Edit Mode if it has no clips."
)


@dataclass(frozen=True)
class Character:
    """What `rig_character` made."""

    limbs: list[Limb]  # The arms, then the legs.
    feet: list[Owner]  # The ends of the legs that have a Reach, as `plant_feet` takes them.
    warning: str  # What was left, and what should be looked at.


@resting.rigging()
def rig_character(rig: Any, control: str | None = None, limits: bool = False) -> Character:
    """Rig the arms and legs of a biped or a quadruped, as Rig Limb would. Every clip plays as before.

    `control` is "IK" or "OFFSET", and by default Offset where there are clips. With `limits`, each joint that the
    clips turn gets a limit that holds them all. Raises ValueError, and changes nothing, for what is no character.
    """
    ref = _checked(rig, control)
    with only_solving([ref]), ExitStack() as rollback:
        finish = ExitStack()
        anatomy, note = _joined_up(Anatomy.of(ref.object), rollback, finish)
        if anatomy.body is None:
            cause = _FLATTENED if anatomy.skeleton.is_flattened else _NO_TWINS
            raise ValueError(f"Found no pair of arms or legs in {ref}: {cause}")
        character = _rig_body(anatomy, anatomy.body, control, note, limits=limits)
        rollback.pop_all()
        finish.close()
    with solved(ref):  # All the limbs together, for a script that reads the pose now.
        return character


def _joined_up(anatomy: Anatomy, rollback: ExitStack, finish: ExitStack) -> tuple[Anatomy, str]:
    """Join up limbs that an exporter has left in pieces. Also say what was done, or what will not follow a goal."""
    rig, (parents, are_clear) = anatomy.rig, breaks_of(anatomy.skeleton, anatomy.body)
    if parents and not _rigged_bones(rig).isdisjoint(bone.name for bone in bones_above(rig, parents)):
        return anatomy, ""  # The rig that places them is still there.
    notes = []
    if are_clear:
        if cause := hindrance(rig):
            raise ValueError(f'The limbs of "{rig.name}" are in pieces, and cannot be joined up while {cause}')
        reparent(rig, parents, rollback, finish)
        notes.append(f"The limbs were in pieces, so {_listed(list(parents))} got new parents, and keys to match.")
        before, anatomy, parents = anatomy.skeleton, Anatomy.of(rig), {}
        order = list(map(anatomy.skeleton.names.index, before.names))
        if not np.allclose(anatomy.skeleton.shown[order, :3, :3], before.shown[:, :3, :3], atol=_SAME_TURN):
            raise ValueError(f'The limbs of "{rig.name}" are in pieces, and joining them up would change its pose')
    strays = strays_of(anatomy.skeleton, anatomy.body) if anatomy.body else []
    if names := list(dict.fromkeys([*parents, *(anatomy.skeleton.names[bone] for bone in strays)])):
        notes.append(f"Check {_listed(names)}: what does not hang from its limb will not follow the goal.")
    return anatomy, " ".join(notes)


def _rig_body(anatomy: Anatomy, body: Body, control: str | None, note: str, *, limits: bool) -> Character:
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
        if not taken.isdisjoint(anatomy.ref(bone).bone for bone in (*anatomy.members(limb), limb.bones[-1])):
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
    notes += [note] * bool(note and rigged)
    notes += [f"Left what is rigged already: {_named(anatomy, left)}."] * bool(left)
    notes += [warning for _, each in rigged for warning in each.warnings]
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
    others = _listed([anatomy.skeleton.names[bone] for bone in body.others])
    doubts = {
        "Found no legs.": not body.legs,
        "Found no arms.": not body.arms and len(body.legs) <= 2,
        f"Left {others}: if that is a limb, use Rig Limb.": others,
        f"Check the joints of {_named(anatomy, tied)}, where other bones would do as well.": tied,
        f"Nothing shows which way {_named(anatomy, blind)} should bend, so check the poles.": blind,
    }
    return [doubt for doubt, holds in doubts.items() if holds and rigged]


def _named(anatomy: Anatomy, limbs: list[LimbJoints]) -> str:
    return _listed([anatomy.skeleton.names[limb.bones[0]] for limb in limbs])


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(f'"{name}"' for name in names[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
