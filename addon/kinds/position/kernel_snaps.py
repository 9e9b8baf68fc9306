"""The kernels of Snap to Grid and Snap to Points."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import repeat
from math import dist, hypot, inf

from ...maths.detents import detent
from ...maths.geometry.scalar_grids import Grid
from ...maths.scalar import IDENTITY, Affine, RareCaseError, Vector, add, subtract, transform
from ...maths.tolerances import NOISE, SAME_VALUE, TINY
from ..core.kernel import Kernel, Mover, Settings, hard_limits
from ..core.step import Pose
from .base import PositionConstraint
from .kernel_geometry import Placed, to_own
from .kernels import towards, uses_others

Refusals = Callable[[Vector], Iterator[Vector]]  # `_refusals`, for one owner at a place.


def snap_to_grid(settings: Settings) -> Kernel | None:
    cells, influence, limits = settings.values["cells"], settings.influence, _limits_above(settings)
    if limits is None or settings.surface or uses_others(settings, "snap_softness"):
        return None
    if not any(cells):
        return lambda pose: pose
    placed, softness = Placed(settings, lambda volume: Grid(volume, cells)), settings.values["snap_softness"]
    fixed = placed.if_fixed()

    def snap(position: Vector, refusals: Refusals | None = None) -> Vector | None:
        try:
            frame, grid = fixed or placed.now()
            own = position if frame is IDENTITY else to_own(frame, position)
            allows = refusals and partial(_allows_cell, refusals, frame, grid)
            place = grid.eased(own, softness, allows) if softness else grid.nearest(own, allows)
            place = place if frame is IDENTITY else transform(frame, place)
            if softness and refusals and any(refusals(place)):
                return None
        except RareCaseError:
            return None
        return towards(position, place, influence)

    return _within(limits, snap)


def _allows_cell(refusals: Refusals, frame: Affine, grid: Grid, own: Vector) -> bool:
    refused = list(refusals(transform(frame, own)))
    for held in refused if any(grid.free) else ():
        push = subtract(to_own(frame, held), own)
        # Along a free axis the place may slide into the limits.
        if any(is_free and abs(part) > NOISE * hypot(*push) for part, is_free in zip(push, grid.free, strict=True)):
            raise RareCaseError
    return not refused


def snap_to_points(settings: Settings) -> Kernel | None:
    flat, reach, influence = settings.values["points"], settings.values["snap_range"], settings.influence
    points: list[Vector] = list(zip(flat[::3], flat[1::3], flat[2::3], strict=True))
    limits, softness = _limits_above(settings), settings.values["snap_softness"]
    if limits is None or uses_others(settings, "snap_softness"):
        return None

    def nearest(distances: list[float], refusals: Refusals | None) -> tuple[float, Vector | None]:
        """Strike out and return the nearest allowed point; of those that only noise parts, the first."""
        while (least := min(distances, default=inf)) < inf:
            index, bound = 0, least * (1 + NOISE)
            while distances[index] > bound:
                index += 1
            distance, distances[index] = distances[index], inf
            if not (refusals and any(refusals(points[index]))):
                return distance, points[index]
        return inf, None

    def snap(position: Vector, refusals: Refusals | None = None) -> Vector | None:
        try:
            distance, place = nearest(distances := list(map(dist, points, repeat(position))), refusals)
            if place is None:
                return None
            if 0 < reach < distance:
                place = position
            elif softness:
                rival, other = nearest(distances, refusals)
                while other and dist(other, place) <= SAME_VALUE * hypot(*place):
                    rival, other = nearest(distances, refusals)
                offset = min(max(2 * distance / (distance + rival + TINY), distance / (reach or inf)), 1.0)
                share = detent(offset, softness) / offset if offset else softness
                place = add(place, subtract(position, place), share)
            if softness and refusals and any(refusals(place)):
                return None
        except RareCaseError:
            return None
        return towards(position, place, influence)

    return _within(limits, snap)


def _within(limits: list[Kernel], snap: Callable[..., Vector | None]) -> Kernel:
    """Return the kernel of a snap that keeps to these limits. They may go by more of a pose than its position."""

    def kernel(pose: Pose) -> Pose | None:
        return Mover(partial(snap, refusals=lambda tried: _refusals(limits, pose.moved(tried))))(pose)

    return kernel if limits else Mover(snap)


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
