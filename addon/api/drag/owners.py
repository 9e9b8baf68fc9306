"""Decide whose channels a drag writes."""

from collections.abc import Iterator
from typing import Any

from bpy.types import Object, PoseBone

from ...data.stacks import Frame, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import parent_of
from ...engine.results.owner import inspect, solved
from ...maths.arrays import norm
from ...maths.geometry.rays import Ray
from .grip import Grip


def draggable_frames(given: Any) -> list[Frame]:
    """Return the frames of an owner or a list of them."""
    owners = list(given) if isinstance(given, list | tuple) else [given]
    if not owners:
        raise ValueError("There is no owner to drag: the list is empty")
    try:
        return [Frame.of(owner) for owner in owners]
    except ReferenceError:
        raise ValueError("The owner has been deleted") from None


def grips_for(frames: list[Frame], ray: Ray, mode: str) -> list[Grip]:
    """Take hold of these frames. A moved piece hands over to its points, and a child to its parent."""
    if mode == "MOVE":
        frames = [point for frame in frames for point in _handles(frame, ray, is_alone=len(frames) == 1)]
    for frame in frames:
        _check(frame)
    with solved(*frames) as depsgraph:
        grips = [Grip(frame, depsgraph) for frame in dict.fromkeys(frames)]
    carriers = {grip.frame for grip in grips if grip.is_free(mode)}
    return [grip for grip in grips if carriers.isdisjoint(_ancestors(grip.frame))]


def suited_mode(owner: Object | PoseBone) -> str:
    """Return `ROTATE` for an owner that is held in place or turns about one axis, else `MOVE`."""
    frame = Frame.of(owner)
    with solved(frame) as depsgraph:
        grip = Grip(frame, depsgraph)
    if grip.limits.limb:
        return "MOVE"
    is_held = not grip.is_free("MOVE") or grip.limits.is_held()
    is_hinge = not grip.limits.positions and grip.limits.free_axes().sum() == 1
    return "ROTATE" if grip.is_free("ROTATE") and (is_held or is_hinge) else "MOVE"


def _handles(frame: Frame, ray: Ray, *, is_alone: bool) -> list[Frame]:
    """Return the frame, or a piece's points: the one nearer to the ray, and among other owners the far one too."""
    stack = find_stack(frame)
    if not (stack and any(constraint.is_bound for constraint in stack.constraints)):
        return [frame]
    with solved(frame) as depsgraph:
        if not (inspect(frame, depsgraph) and (name := Grip(frame, depsgraph).limits.limb)):
            return [frame]
        limb = stack.constraints[name]
        points = [
            Frame.referred(limb.target, limb.subtarget),
            Frame.referred(limb.second_target, limb.second_subtarget),
        ]
        places = {point: read_pose(point, point.object.evaluated_get(depsgraph))[:3, 3] for point in points}
    points.sort(key=lambda point: float(norm(ray.foot(places[point]) - places[point])))
    return [each for point in points[: 1 if is_alone else 2] for each in _handles(point, ray, is_alone=is_alone)]


def _check(frame: Frame) -> None:
    if frame.object.library:
        raise ValueError(f"{frame} is linked from a library; make a library override to drag it")
    if frame.object.override_library and frame.object.override_library.is_system_override:
        raise ValueError(f"{frame} is an override that cannot be edited; make it editable in the Outliner")
    if frame.bone and frame.object.data.is_editmode:
        raise ValueError(f"{frame} cannot be posed in Edit Mode; switch to Pose Mode")
    if frame.bone and frame.object.data.pose_position == "REST":
        raise ValueError(f"{frame} cannot be posed in Rest Position; switch the armature to Pose Position")


def _ancestors(frame: Frame) -> Iterator[Frame]:
    while parent := parent_of(frame):
        yield (frame := parent)
