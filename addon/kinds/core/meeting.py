"""Meet All: the nearest place at which a stack's position limits hold together."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise
from math import hypot, isfinite
from typing import NamedTuple, cast

from ...maths.geometry.common_place import Regions
from ...maths.geometry.half_spaces import HalfSpace
from ...maths.scalar import Vector, add, scaled, subtract
from ...maths.shapes.nearest import Wall
from ...maths.soft import easing
from .place_limit import PlaceLimit
from .step import Pose, Solve, Step

CONFLICT = (
    "CONFLICT",
    "No place meets all the position limits, so the lowest one wins. Widen one, or turn off Meet All.",
)


class Limit(NamedTuple):
    """A position limit that takes part."""

    step: Step
    influence: float  # With that of the composites round it.
    hold: Solve  # The step as a hard stop.
    pose: Pose  # How the owner is turned when it gets there, which matters to an extent.

    def nearest(self, points: Sequence[Vector]) -> list[Vector]:
        return [self.hold(self.pose.moved(point)).position for point in points]

    def walls(self, point: Vector) -> Sequence[Wall]:
        return cast(PlaceLimit, self.step.kind).walls_at(self.pose.moved(point), self.step)


def meet(limits: Sequence[Limit], start: Vector, on_conflict: Callable[[Step], None]) -> Vector:
    """Return the nearest place that meets all limits, with their softness and influence."""
    place = start
    # Fading one limit blends from where the others meet to where all do.
    levels = sorted({min(limit.influence, 1.0) for limit in limits}, reverse=True)
    for level, lower in pairwise([*levels, 0.0]):
        acting = [limit for limit in limits if limit.influence >= level]
        found, is_met = _eased_place(acting, start)
        place = add(place, subtract(found, start), level - lower)
        if not is_met:
            on_conflict(acting[-1].step)
    return place


def _eased_place(limits: list[Limit], start: Vector) -> tuple[Vector, bool]:
    """A soft limit moves in by the room that it would show for the place at which the others meet."""
    regions = Regions([limit.nearest for limit in limits], max(_roughness(limit.step) for limit in limits))
    place, is_met = regions.common_place(start)
    softs: list[tuple[Limit, list[float]]] = []
    for limit in limits:
        if is_met and limit.step.limit_behaviour != "HARD_STOP":
            others = [other.nearest for other in limits if other is not limit]
            free = replace(regions, nearest=others).common_place(start)[0] if others else start
            softs.append((limit, [_shown_room(wall, limit.step) for wall in limit.walls(free)]))
    if not softs:
        return place, is_met

    def walls(point: Vector) -> list[HalfSpace]:
        return [
            (*scaled(wall.normal, -1), wall.room - wanted)
            for limit, rooms in softs
            for wall, wanted in zip(limit.walls(point), rooms, strict=False)
            if isfinite(wall.room)
        ]

    eased, is_eased = regions.common_place(start, walls)
    return eased if is_eased else regions.common_place(eased)[0], True


def _shown_room(wall: Wall, step: Step) -> float:
    """Return the room that a soft limit leaves before a wall, up to its band."""
    band, ease = easing(step.limit_behaviour, step.limit_distance, step.limit_strength)
    band = min(band, wall.depth)
    return ease(wall.room, band) if wall.room < band else band


def _roughness(step: Step) -> float:
    """Meshes are single precision, and what is clear with a whole extent is itself found by a search."""
    if step.surface is None:
        return 1e-3 if step.measured else 0.0
    return hypot(*step.surface.half_size)
