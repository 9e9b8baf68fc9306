"""What Snap to Grid and Snap to Points share: softness, and staying within the limits above."""

from collections.abc import Callable
from math import dist, hypot
from typing import ClassVar

from ...maths.scalar import Vector, add, dot, subtract
from ...maths.shapes.shape import Region
from ...maths.tolerances import SAME_VALUE
from ..core import common
from ..core.run import nested
from ..core.step import Pose, Step
from .contact import ContactKind
from .hold_position import HoldPosition
from .kind import PositionKind, Regions, polished
from .orbit import Orbit

SETTINGS = {"snap_softness": common.SNAP_SOFTNESS, "stay_within_limits": common.STAY_WITHIN_LIMITS}

_SLIDES = 10
_LEAST_FREE = 1e-2  # A push with less than this share along the free axes leads nowhere.
# These go to the nearest legal place, so none is nearer than that. A snap, a ground or another add-on's kind may not.
_GO_TO_NEAREST = ContactKind, HoldPosition, Orbit


class Stops(Region):
    """The places of one snap, among those that the position limits above it allow."""

    def __init__(self, step: Step) -> None:
        self.step, self.softness = step, step.snap_softness
        self._above = [
            (each, (each.hard() if each.kind.is_snap else each).kept(each.kind.regions))
            for each in nested(step.above if step.stay_within_limits else ())
            if isinstance(each.kind, PositionKind)
        ]
        self.limits: list[tuple[Region, bool]] = []  # Each with whether it goes to the nearest place.

    def snapped(self, point: Vector) -> Vector:
        """Return where the snap puts a point, with its softness."""
        raise NotImplementedError

    def unsnapped(self, shown: Vector) -> Vector:
        """Return about the input that a soft snap shows at this place."""
        raise NotImplementedError

    def for_pose(self, pose: Pose) -> "Stops":
        if self._above:
            acting = [(step, regions) for step, regions in self._above if not step.has_failed]
            self.limits = [(regions(pose), isinstance(step.kind, _GO_TO_NEAREST)) for step, regions in acting]
        return self

    def nearest(self, point: Vector) -> Vector:
        place = self.snapped(point)
        # The way from one stop to the next may cut a bend of the limits.
        return self.slid_in(place, lambda push: push) if self.limits and self.softness else place

    def refusal(self, place: Vector) -> float | None:
        """Return None for a place that the limits allow. Otherwise, a distance within which they allow none."""
        for region, goes_to_nearest in self.limits:
            if (push := dist(region.nearest(place), place)) > _slack(place):
                return push - _slack(place) if goes_to_nearest else 0.0
        return None

    def slid_in(self, place: Vector, free_part: Callable[[Vector], Vector]) -> Vector:
        """Return a place moved to where it is legal, if the free parts of the limits' pushes get it there."""
        for _ in range(_SLIDES):
            before = place
            for region, _ in self.limits:
                push = subtract(region.nearest(place), place)
                if hypot(*push) > _slack(place) / 100 and hypot(*(free := free_part(push))) > _LEAST_FREE * hypot(
                    *push
                ):
                    place = add(place, free, dot(push, push) / dot(free, free))  # As far as the limit's tangent plane.
            if place is before:
                break
        return place


class Snap(PositionKind):
    is_snap = True
    stops: ClassVar[type[Stops]]

    def regions(self, step: Step) -> Regions:
        return step.kept(self.stops).for_pose

    def input_for(self, pose: Pose, step: Step) -> Pose:
        if not step.snap_softness:
            return super().input_for(pose, step)
        guess = step.kept(self.stops).for_pose(pose).unsnapped(pose.position)
        return polished(self.holding(step), pose, guess, step.limit_distance)


def _slack(place: Vector) -> float:
    """Return by how much a place may pass a limit and still be on it."""
    return SAME_VALUE * (1 + hypot(*place) / 10)
