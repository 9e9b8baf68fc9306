"""The kernels of Snap to Grid and Snap to Points."""

from collections.abc import Iterable, Iterator
from math import dist, hypot, inf

from ...maths.detents import detent
from ...maths.geometry.scalar_grids import Grid
from ...maths.scalar import RareCaseError, Vector, add, subtract, transform
from ...maths.tolerances import NOISE, SAME_VALUE, TINY
from ..core.kernel import Kernel, Pose, Settings, hard_limits
from .base import PositionConstraint
from .kernel_geometry import Placed, to_own
from .kernels import moved, uses_others


def snap_to_grid(settings: Settings) -> Kernel | None:
    cells, influence, limits = settings.values["cells"], settings.influence, _limits_above(settings)
    if limits is None or settings.surface or uses_others(settings, "snap_softness"):
        return None
    if not any(cells):
        return lambda pose: pose
    placed, softness = Placed(settings, lambda volume: Grid(volume, cells)), settings.values["snap_softness"]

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
            own, test = to_own(frame, pose.position), allows if limits else None
            place = transform(frame, grid.eased(own, softness, test) if softness else grid.nearest(own, test))
            if softness and any(_refusals(limits, pose.moved(place))):
                return None
        except RareCaseError:
            return None
        return moved(pose, place, influence)

    return kernel


def snap_to_points(settings: Settings) -> Kernel | None:
    flat, reach, influence = settings.values["points"], settings.values["snap_range"], settings.influence
    points: list[Vector] = list(zip(flat[::3], flat[1::3], flat[2::3], strict=True))
    limits = _limits_above(settings)
    if limits is None or uses_others(settings, "snap_softness"):
        return None

    softness = settings.values["snap_softness"]

    def allowed(pose: Pose) -> Iterator[tuple[float, Vector]]:
        """Yield the allowed points from the nearest on; of those that only noise parts, the first."""
        left, distances = points.copy(), [dist(point, pose.position) for point in points]
        while left:
            bound = min(distances) * (1 + NOISE)
            index = next((index for index, distance in enumerate(distances) if distance <= bound), 0)
            distance, point = distances.pop(index), left.pop(index)
            if not (limits and any(_refusals(limits, pose.moved(point)))):
                yield distance, point

    def kernel(pose: Pose) -> Pose | None:
        try:
            found = allowed(pose)
            distance, place = next(found, (inf, None))
            if place is None:
                return None
            if 0 < reach < distance:
                place = pose.position
            elif softness:
                stop = place
                rival = next((far for far, other in found if dist(other, stop) > SAME_VALUE * hypot(*stop)), inf)
                offset = min(max(2 * distance / (distance + rival + TINY), distance / (reach or inf)), 1.0)
                share = detent(offset, softness) / offset if offset else softness
                place = add(place, subtract(pose.position, place), share)
            if softness and any(_refusals(limits, pose.moved(place))):
                return None
        except RareCaseError:
            return None
        return moved(pose, place, influence)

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
