"""The kernels of Snap to Grid and Snap to Points."""

from collections.abc import Iterable, Iterator
from math import dist, hypot

from ...maths.geometry.scalar_grids import Grid
from ...maths.scalar import RareCaseError, Vector, subtract, transform
from ...maths.tolerances import NOISE, SAME_VALUE
from ..core.kernel import Kernel, Pose, Settings, hard_limits
from .base import PositionConstraint
from .kernel_geometry import Placed, to_own
from .kernels import moved, uses_others


def snap_to_grid(settings: Settings) -> Kernel | None:
    cells, influence, limits = settings.values["cells"], settings.influence, _limits_above(settings)
    if limits is None or settings.surface or uses_others(settings):
        return None
    if not any(cells):
        return lambda pose: pose
    placed = Placed(settings, lambda volume: Grid(volume, cells))

    def kernel(pose: Pose) -> Pose | None:
        def allows(own: Vector) -> bool:
            refusals = list(_refusals(limits, pose.moved(transform(frame, own))))
            for held in refusals if any(grid.free) else ():
                push = subtract(to_own(frame, held), own)
                # Along a free axis the place may slide into the limits.
                if any(
                    is_free and abs(part) > NOISE * hypot(*push) for part, is_free in zip(push, grid.free, strict=True)
                ):
                    raise RareCaseError
            return not refusals

        try:
            frame, grid = placed.now()
            place = grid.nearest(to_own(frame, pose.position), allows if limits else None)
        except RareCaseError:
            return None
        return moved(pose, transform(frame, place), influence)

    return kernel


def snap_to_points(settings: Settings) -> Kernel | None:
    flat, reach, influence = settings.values["points"], settings.values["snap_range"], settings.influence
    points: list[Vector] = list(zip(flat[::3], flat[1::3], flat[2::3], strict=True))
    limits = _limits_above(settings)
    if limits is None or uses_others(settings):
        return None

    def kernel(pose: Pose) -> Pose | None:
        position, left = pose.position, points.copy()
        distances = [dist(point, position) for point in points]
        while left:
            # Of the points that only noise parts, the first.
            bound = min(distances) * (1 + NOISE)
            index = next((index for index, distance in enumerate(distances) if distance <= bound), 0)
            distance, point = distances.pop(index), left.pop(index)
            try:
                if not (limits and any(_refusals(limits, pose.moved(point)))):
                    return pose if 0 < reach < distance else moved(pose, point, influence)
            except RareCaseError:
                break
        return None

    return kernel


def _limits_above(settings: Settings) -> list[Kernel] | None:
    if not settings.values["stay_within_limits"]:
        return []
    return hard_limits(settings.above, lambda kind: isinstance(kind, PositionConstraint))


def _refusals(limits: Iterable[Kernel], pose: Pose) -> Iterator[Vector]:
    """Yield where each limit that does not allow a pose would put it."""
    for limit in limits:
        held = limit(pose)
        if held is None:
            raise RareCaseError
        if held is not pose and dist(held.position, pose.position) > SAME_VALUE * (1 + hypot(*pose.position) / 10):
            yield held.position
