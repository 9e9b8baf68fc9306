"""Join pieces into a limb that follows given points."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from itertools import pairwise
from numbers import Real
from typing import Any

import bpy
import numpy as np

from ...data.stacks import Owner, TransformRef, existing_stack, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.results.owner import problems_of, solved
from ...kinds.core.stored import Constraint
from ...kinds.limb.follow_end import FollowEnd
from ...kinds.limb.reach import Reach
from ...kinds.limb.two_points import TwoPoints
from ...maths.arrays import Floats
from ...maths.limb.joints import depth_axis_for
from ..arguments import check_editable, checked_settings, entry_for, refs_of
from ..editing import add, remove
from .art import box_of

MAX_PIECES = 200


def rig_limb(points: Iterable[Owner], pieces: Iterable[Owner], **settings: Any) -> list[Any]:
    """Have each of n pieces follow two neighbours among n + 1 points, and return the n constraints.

    `settings` go to every constraint. Unless given, `depth_axis` and `volume_mode` are chosen to suit the art.
    Raises ValueError, and changes nothing, if any piece could not follow its points.
    """
    joints, parts = refs_of(points, "points", is_sequence=True), checked_pieces(pieces)
    if len(joints) != len(parts) + 1:
        raise ValueError(f"points must have one entry more than pieces, not {len(joints)} for {len(parts)}")
    if both := [joint for joint in joints if joint in parts]:
        raise ValueError(f"{both[0]} is both a point and a piece; a piece cannot follow itself")
    if taken := sorted(settings.keys() & {"target", "subtarget", "second_target", "second_subtarget"}):
        raise ValueError(f"{taken[0]} cannot be set here; it comes from points")
    checked_settings(entry_for(TwoPoints.kind), settings)
    settings = suitable_settings(joints, parts) | settings

    ends = [{"target": first.owner, "second_target": second.owner} for first, second in pairwise(joints)]
    with ExitStack() as rollback:
        names = add_checked({a: settings | b for a, b in zip(parts, ends, strict=True)}, TwoPoints.kind, rollback)
        rollback.pop_all()
    for part in parts:  # What was the end of a shorter limb now stretches with this one.
        for name in [each.name for each in constraints_of(part, FollowEnd.kind)]:
            remove(part.owner, name)
    return [existing_stack(part).constraints[name] for part, name in names.items()]


def add_checked(
    settings: Mapping[TransformRef, Mapping[str, Any]], kind: str, rollback: ExitStack
) -> dict[TransformRef, str]:
    """Add a constraint to each owner, and return their names. Raises ValueError if any of them has a problem."""
    names = {part: add_for_now(part, kind, given, rollback) for part, given in settings.items()}
    with solved(*names) as depsgraph:
        for part, name in names.items():
            problems = [each for each in problems_of(part, depsgraph) if each.code != "HELD_BACK"]
            if causes := [each.message for each in problems if each.constraint in (name, "")]:
                raise ValueError(f"Cannot rig {part}. {causes[0]}")
    return names


def add_for_now(part: TransformRef, kind: str, settings: Mapping[str, Any], rollback: ExitStack) -> str:
    """Add a constraint that a rollback takes away again, and return its name."""
    for scene in bpy.data.scenes:
        if not scene.render.use_lock_interface:
            rollback.callback(setattr, scene.render, "use_lock_interface", False)
    name = str(add(part.owner, kind, **settings).name)
    rollback.callback(_remove, part, name)
    return name


def checked_pieces(pieces: Iterable[Owner]) -> list[TransformRef]:
    """Return the frames of pieces that are free to become a limb."""
    parts = refs_of(pieces, "pieces", is_sequence=True)
    if not 1 <= len(parts) <= MAX_PIECES:
        raise ValueError(f"A limb has from 1 to {MAX_PIECES} pieces, not {len(parts)}")
    for part in parts:
        check_editable(part)
        if parts.count(part) > 1:
            raise ValueError(f"{part} is among the pieces twice")
        check_unrigged(part)
    return parts


def checked_vector(given: Any, name: str) -> Floats:
    numbers = list(given) if hasattr(given, "__len__") else []
    if len(numbers) != 3 or not all(isinstance(each, Real) and abs(float(each)) < np.inf for each in numbers):
        raise ValueError(f"{name} must be three numbers, not {given!r}")
    return np.array(numbers, float)


def check_unrigged(part: TransformRef) -> None:
    for each in constraints_of(part):
        if cause := {TwoPoints.kind: "follows two points", Reach.kind: "ends an IK limb"}.get(each.kind):
            raise ValueError(f"{part} already {cause}; remove that constraint first")


def is_free(part: TransformRef) -> bool:
    """Tell whether an owner may be edited here, and has no constraint yet."""
    return not (part.object.library or part.object.override_library or constraints_of(part))


def constraints_of(part: TransformRef, kind: str | None = None) -> list[Constraint]:
    """Return an owner's constraints, or those of one kind."""
    stack = find_stack(part)
    return [each for each in (stack.constraints if stack else ()) if kind in (None, each.kind)]


def _remove(part: TransformRef, name: str) -> None:
    remove(part.owner, name)


def suitable_settings(joints: Sequence[TransformRef], parts: Sequence[TransformRef]) -> dict[str, str]:
    """Return the depth axis and volume mode for a limb. Bones that carry no art are taken to be round."""
    with solved(*joints, *parts) as depsgraph:
        places = np.array([read_pose(joint, joint.object.evaluated_get(depsgraph))[:3, 3] for joint in joints])
        boxes = [box for part in parts if (box := box_of(part, parts, depsgraph))]
    is_flat = all(box.is_flat for box in boxes) if boxes else not parts[0].bone
    return {"depth_axis": "XYZ"[depth_axis_for(places, boxes)], "volume_mode": "FLAT" if is_flat else "ROUND"}
