"""Decide whose channels a drag writes."""

from bpy.types import Object, PoseBone

from ...data.references import references_of
from ...data.registry import entries
from ...data.stacks import TransformRef, find_stack
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import ancestors_of
from ...engine.results.owner import inspect, solved
from ...maths.arrays import norm
from ...maths.geometry.rays import Ray
from ..arguments import check_editable
from .grip import Grip


def grips_for(refs: list[TransformRef], ray: Ray, mode: str) -> list[Grip]:
    """Take hold of these frames. A moved piece hands over to its points, and a child to its parent."""
    if not refs:
        raise ValueError("There is no owner to drag: the list is empty")
    if mode == "MOVE":
        refs = [point for ref in refs for point in _handles(ref, ray, is_alone=len(refs) == 1)]
    for ref in refs:
        check_editable(ref, is_posing=True)
    with solved(*refs) as depsgraph:
        grips = [Grip(ref, depsgraph) for ref in dict.fromkeys(refs)]
    carriers = {grip.ref for grip in grips if grip.is_free(mode)}
    return [grip for grip in grips if carriers.isdisjoint(ancestors_of(grip.ref))]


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
        entry = entries[limb.kind]
        names = entry.kind.drag_handles(entry.view(limb))
        points = [each.ref for each in references_of(limb) if each.name in names]
        places = {point: read_pose(point, point.object.evaluated_get(depsgraph))[:3, 3] for point in points}
    points.sort(key=lambda point: float(norm(ray.foot(places[point]) - places[point])))
    return [each for point in points[: 1 if is_alone else None] for each in _handles(point, ray, is_alone=is_alone)]
