"""The base of every kind that limits where its owner is."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from math import dist, hypot
from typing import ClassVar

import numpy as np

from ...maths.scalar import Vector, add, subtract
from ...maths.shapes.nearest import Wall
from ...maths.shapes.placement import AXES
from ...maths.shapes.shape import Region
from ...maths.soft import Ease, easing, uneasing
from ...maths.tolerances import CLOSE_ENOUGH, LEAST_RATIO
from ..core import common
from ..core.place_limit import PlaceLimit
from ..core.settings import Section
from ..core.step import Pose, Solve, Step
from ..core.stored import Constraint

Regions = Callable[[Pose], Region]

_POLISH_STEPS = 20
# Nearest points on meshes are single precision, so slopes are measured over this share of the band.
_POLISH_REACH = 1e-2
_POLISH_SHARES = (1, 0.5, 0.1)


class PositionKind(PlaceLimit):
    """It says which places are legal. Influence, soft limits, the Room value and dragging follow from that."""

    group = "Position"
    family_settings = common.SOFT_LENGTH
    sections: ClassVar[tuple[Section, ...]] = (common.SOFT_SECTION,)

    @abstractmethod
    def regions(self, step: Step) -> Regions:
        """Return what gives the legal places, in the stack's space, under the step's frames as they are by then.

        It takes the owner's pose, since what is clear with a whole extent depends on how that is turned.
        """

    def has_limit(self, constraint: Constraint) -> bool:
        """Tell whether a stored constraint has walls, which can be soft."""
        return False

    def misfit_message(self, step: Step) -> str:
        """Return the cause and the fix for a region that has no legal place."""
        return "The owner and its margin do not fit within the limit. Widen the limit, or lower Margin."

    def prepare(self, step: Step) -> Solve:
        return self.holding(step)

    def holding(self, step: Step) -> Solve:
        """Return the part of `prepare` that moves the owner. A kind that also turns it adds to this."""
        region_for, influence = step.kept(self.regions), step.influence
        band, ease = easing(step.menus["limit_behaviour"], step.values["limit_distance"], step.values["limit_strength"])

        def solve(pose: Pose) -> Pose:
            region, position = region_for(pose), pose.position
            place = _eased(region, position, band, ease) if band else region.nearest(position)
            if region.is_misfit:
                step.warn("CANNOT_FIT", self.misfit_message(step))
            return pose if place is position else moved(pose, place, influence)

        return solve

    def room_left(self, pose: Pose, step: Step) -> float:
        return step.kept(self.regions)(pose).room(pose.position)

    def walls_at(self, pose: Pose, step: Step) -> Sequence[Wall]:
        return step.kept(self.regions)(pose).walls(pose.position, step.limit_distance)

    def input_for(self, pose: Pose, step: Step) -> Pose:
        band, unease = uneasing(step.limit_behaviour, step.limit_distance, step.limit_strength)
        if not band and step.influence >= 1:
            return pose
        region, shown = step.kept(self.regions)(pose), pose.position
        if step.influence < 1:
            given = add(shown, subtract(shown, region.nearest(shown)), step.influence / (1 - step.influence))
        else:
            given = _uneased(region, shown, band, unease)
        return polished(self.holding(step.varied()), pose, given, band) if band else pose.moved(given)

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in common.SOFT_LENGTH:
            return True
        return self.has_limit(constraint) and (name == "limit_behaviour" or constraint.limit_behaviour != "HARD_STOP")


def moved(pose: Pose, place: Vector, share: float) -> Pose:
    """Return a pose moved this share of the way to a place; the very same, if only rounding parts it from there."""
    position = pose.position
    if dist(place, position) <= LEAST_RATIO * hypot(*position):
        return pose
    return pose.moved(place if share >= 1 else add(position, subtract(place, position), share))


def _eased(region: Region, position: Vector, band: float, ease: Ease) -> Vector:
    shown = held = region.nearest(position)
    for wall in region.walls(position, band):
        if (room := wall.room) < band and room < wall.depth:
            shown = wall.slide(shown, ease(room, min(band, wall.depth)) - max(room, 0.0))
    # In a sharp corner, the way back from one wall may lead through another.
    return held if shown is held else region.nearest(shown)


def _uneased(region: Region, shown: Vector, band: float, unease: Ease) -> Vector:
    """Slide up to each wall, then go on past it along its normal there."""
    given, overshoots = shown, []
    for wall in region.walls(shown, band):
        width = min(band, wall.depth)
        room = unease(wall.room, width) if wall.room < width else wall.room
        if room != wall.room:
            given = wall.slide(given, max(room, 0.0) - max(wall.room, 0.0))
        overshoots.append(0.0 if room == wall.room else max(-room, 0.0))
    for wall, overshoot in zip(region.walls(given, band), overshoots, strict=False):
        given = add(given, wall.normal, overshoot)
    return given


def polished(solve: Solve, shown: Pose, given: Vector, band: float) -> Pose:
    """Return the input that shows a pose, from a guess that Newton's method makes better for as long as it can."""

    def error_at(position: Vector) -> Vector:
        return subtract(solve(shown.moved(position)).position, shown.position)

    error, reach = error_at(given), _POLISH_REACH * band + CLOSE_ENOUGH
    for _ in range(_POLISH_STEPS):
        if not hypot(*error) > CLOSE_ENOUGH:
            break
        slopes = np.array([subtract(error_at(add(given, axis, reach)), error) for axis in AXES]).T / reach
        change = (np.linalg.pinv(np.nan_to_num(slopes), 1e-5) @ error).tolist()
        for share in _POLISH_SHARES:
            if hypot(*(less := error_at(tried := add(given, change, -share)))) < 0.99 * hypot(*error):
                given, error = tried, less
                break
        else:
            break
    return shown.moved(given)
