"""Decide whose channels a drag writes."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Object, PoseBone

from ...data.stacks import TransformRef, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import parent_of
from ...engine.results.owner import inspect, solved
from ...maths.arrays import norm
from ...maths.geometry.rays import Ray
from .grip import Grip


def draggable_refs(given: Any) -> list[TransformRef]:
    """Return the frames of an owner or a list of them."""
    owners = list(given) if isinstance(given, list | tuple) else [given]
    if not owners:
        raise ValueError("There is no owner to drag: the list is empty")
    try:
        return [TransformRef.of(owner) for owner in owners]
    except ReferenceError:
        raise ValueError("The owner has been deleted") from None


def grips_for(refs: list[TransformRef], ray: Ray, mode: str) -> list[Grip]:
    """Take hold of these frames. A moved piece hands over to its points, and a child to its parent."""
    if mode == "MOVE":
        refs = [point for ref in refs for point in _handles(ref, ray, is_alone=len(refs) == 1)]
    for ref in refs:
        _check(ref)
    with solved(*refs) as depsgraph:
        grips = [Grip(ref, depsgraph) for ref in dict.fromkeys(refs)]
    carriers = {grip.ref for grip in grips if grip.is_free(mode)}
    return [grip for grip in grips if carriers.isdisjoint(_ancestors(grip.ref))]


def suited_mode(owner: Object | PoseBone) -> str:
    """Return `ROTATE` for an owner that is held in place or turns about one axis, else `MOVE`."""
    ref = TransformRef.of(owner)
    with solved(ref) as depsgraph:
        grip = Grip(ref, depsgraph)
    if grip.limits.limb:
        return "MOVE"
    is_held = not grip.is_free("MOVE") or grip.limits.is_held()
    is_hinge = not grip.limits.positions and grip.limits.free_axes().sum() == 1
    return "ROTATE" if grip.is_free("ROTATE") and (is_held or is_hinge) else "MOVE"


def _handles(ref: TransformRef, ray: Ray, *, is_alone: bool) -> list[TransformRef]:
    """Return the frame, or a piece's points: the one nearer to the ray, and among other owners the far one too."""
    stack = find_stack(ref)
    if not (stack and any(constraint.is_bound for constraint in stack.constraints)):
        return [ref]
    with solved(ref) as depsgraph:
        if not (inspect(ref, depsgraph) and (name := Grip(ref, depsgraph).limits.limb)):
            return [ref]
        limb = stack.constraints[name]
        points = [
            TransformRef.referred(limb.target, limb.subtarget),
            TransformRef.referred(limb.second_target, limb.second_subtarget),
        ]
        places = {point: read_pose(point, point.object.evaluated_get(depsgraph))[:3, 3] for point in points}
    points.sort(key=lambda point: float(norm(ray.foot(places[point]) - places[point])))
    return [each for point in points[: 1 if is_alone else 2] for each in _handles(point, ray, is_alone=is_alone)]


def _check(ref: TransformRef) -> None:
    if ref.object.library:
        raise ValueError(f"{ref} is linked from a library; make a library override to drag it")
    if ref.object.override_library and ref.object.override_library.is_system_override:
        raise ValueError(f"{ref} is an override that cannot be edited; make it editable in the Outliner")
    if ref.bone and ref.object.data.is_editmode:
        raise ValueError(f"{ref} cannot be posed in Edit Mode; switch to Pose Mode")
    if ref.bone and ref.object.data.pose_position == "REST":
        raise ValueError(f"{ref} cannot be posed in Rest Position; switch the armature to Pose Position")


def _ancestors(ref: TransformRef) -> Iterator[TransformRef]:
    while parent := parent_of(ref):
        yield (ref := parent)
