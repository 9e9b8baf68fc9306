"""Snap to Points."""

from collections.abc import Iterable
from dataclasses import replace
from math import dist, hypot, inf

import numpy as np

from ...maths.arrays import Floats, as_floats, norm
from ...maths.detents import detent
from ...maths.scalar import ZERO, Vector, add, subtract, unit
from ...maths.shapes.placement import AXES, Placement
from ...maths.shapes.volumes import Sphere
from ...maths.tolerances import NOISE, SAME_VALUE, TINY
from ..core import common
from ..core.points import snap_points
from ..core.reorientation import Reorientation
from ..core.settings import Off
from ..core.sketch import FAINT, SNAP_POINT, Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from . import snap
from .snap import Snap, Stops

_FEW_POINTS = 40  # More than this are measured by numpy.
_BISECTIONS = 60
_NO_POINT = "The constraints above allow none of the points. Widen them, or turn off Stay Within Limits."


class Points(Stops):
    """The nearest of some places."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._reach: float = step.values.get("snap_range") or inf
        self._follows_objects = any(name.startswith("point.") for name in step.frames)
        self.find_points()

    def snapped(self, point: Vector) -> Vector:
        distance, stop = self._nearest_stop(point)
        if distance > self._reach:
            return point
        return add(stop, subtract(point, stop), self._share_left(point, stop)) if self.softness else stop

    def unsnapped(self, shown: Vector) -> Vector:
        """The pull is straight to the nearest point, so the input lies on the ray from there."""
        wanted, stop = self._nearest_stop(shown)
        way = unit(subtract(shown, stop), ZERO)
        if wanted <= SAME_VALUE * hypot(*stop):
            return shown
        span = wanted + float(np.ptp(self._array, axis=0).sum()) + (self._reach if self._reach < inf else 0)
        low, high = wanted, span / (self.softness + SAME_VALUE)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_short = middle * self._share_left(add(stop, way, middle), stop) < wanted
            low, high = (middle, high) if is_short else (low, middle)
        return add(stop, way, high)

    def find_points(self) -> None:
        self.take(snap_points(self.step))

    def take(self, points: Floats) -> None:
        self._array = points
        self._points: list[Vector] = list(zip(*points.T.tolist(), strict=True))

    def _nearest_first(self, point: Vector) -> Iterable[tuple[float, int]]:
        """Return each point's distance and index."""
        if len(self._points) <= _FEW_POINTS:
            return sorted([(dist(point, stop), index) for index, stop in enumerate(self._points)])
        distances = norm(self._array - point)
        return ((float(distances[index]), index) for index in distances.argsort())

    def _nearest_stop(self, point: Vector) -> tuple[float, Vector]:
        """Return how far the nearest allowed point is, and that point. Of those that only noise parts, the first."""
        if self._follows_objects:
            self.find_points()
        first, least = -1, inf
        for distance, index in self._nearest_first(point):
            if distance > least * (1 + NOISE):
                break
            if (first < 0 or index < first) and (not self.limits or self.refusal(self._points[index]) is None):
                first, least = index, distance
        if first < 0:
            raise UnsolvableError("NO_PLACE", _NO_POINT)
        return least, self._points[first]

    def _share_left(self, point: Vector, stop: Vector) -> float:
        """Return how much of the distance from its stop a soft snap leaves. It lets go where another is as near."""
        distance, twin = dist(point, stop), SAME_VALUE * hypot(*stop)
        others = ((far, self._points[index]) for far, index in self._nearest_first(point))
        rivals = (far for far, other in others if dist(other, stop) > twin and self.refusal(other) is None)
        offset = min(max(2 * distance / (distance + next(rivals, inf) + TINY), distance / self._reach), 1.0)
        return detent(offset, self.softness) / offset if offset else self.softness


class SnapToPoints(Snap):
    kind = "SNAP_TO_POINTS"
    label = "Snap to Points"
    description = "Snap the owner to the nearest of some points"
    icon = "SNAP_VERTEX"
    has_points = ignores_space = True
    stops = Points
    settings = {
        "snap_range": replace(
            common.length("Range", "Snap only to a point this near; 0 snaps from anywhere", 0.0),
            off=Off("Anywhere", 1.0),
        ),
        **snap.SETTINGS,
    }

    def prepare(self, step: Step) -> Solve:
        if not step.points:
            raise UnsolvableError("NO_POINTS", "There are no points to snap to. Add one.")
        return super().prepare(step)

    def mirror(self, constraint: Constraint) -> None:
        for point in constraint.points:
            point.location[0] = -point.location[0]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        for point in constraint.points:
            point.location = change.place(point.location)
        return True

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        if not len(points := snap_points(step)):
            return
        space = step.frames.get("space")
        sketch.add_markers(SNAP_POINT, points, space)
        if step.snap_range:  # One range tells all, and a sphere on every point would hide them.
            nearest = as_floats(points[norm(points - shown.position).argmin()])
            sketch.add_lines(FAINT, Sphere(Placement(AXES, ZERO), step.snap_range).wire(32) + nearest, space)
