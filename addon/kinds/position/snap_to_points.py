"""Snap to Points."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import count, repeat
from math import dist, hypot, inf

import numpy as np

from ...maths.arrays import as_floats, norm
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


class _Points(Stops):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._reach: float = step.snap_range or inf
        self._follows_objects = any(name.startswith("point.") for name in step.frames)
        self._find_points()

    def for_pose(self, pose: Pose) -> Stops:
        if self._follows_objects:
            self._find_points()
        return super().for_pose(pose)

    def snapped(self, point: Vector) -> Vector:
        stop = self._nearest_stop(point)
        if dist(point, stop) > self._reach:
            return point
        return add(stop, subtract(point, stop), self._share_left(point, stop)) if self.softness else stop

    def unsnapped(self, shown: Vector) -> Vector:
        """The pull is straight to the nearest point, so the input lies on the ray from there."""
        stop = self._nearest_stop(shown)
        wanted, way = dist(shown, stop), unit(subtract(shown, stop), ZERO)
        if wanted <= SAME_VALUE * hypot(*stop):
            return shown
        span = wanted + float(np.ptp(self._array, axis=0).sum()) + self.step.snap_range
        low, high = wanted, span / (self.softness + SAME_VALUE)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            is_short = middle * self._share_left(add(stop, way, middle), stop) < wanted
            low, high = (middle, high) if is_short else (low, middle)
        return add(stop, way, high)

    def _find_points(self) -> None:
        self._array = snap_points(self.step)
        self._few = [(x, y, z) for x, y, z in self._array.tolist()] if len(self._array) <= _FEW_POINTS else None

    def _nearest_first(self, point: Vector) -> Iterator[tuple[float, int, Vector]]:
        """Yield each point's distance, index and place."""
        if self._few is not None:
            return iter(sorted(zip(map(dist, self._few, repeat(point)), count(), self._few, strict=False)))
        distances = norm(self._array - point)
        return ((float(distances[index]), index, as_floats(self._array[index])) for index in distances.argsort())

    def _nearest_stop(self, point: Vector) -> Vector:
        """Return the nearest allowed point; of those that only noise parts, the first."""
        best, first, bound = None, inf, inf
        for distance, index, stop in self._nearest_first(point):
            if distance > bound:
                break
            if index < first and self._allows(stop):
                best, first, bound = stop, index, min(bound, distance * (1 + NOISE))
        if best is None:
            raise UnsolvableError("NO_PLACE", _NO_POINT)
        return best

    def _share_left(self, point: Vector, stop: Vector) -> float:
        """Return how much of the distance from its stop a soft snap leaves. It lets go where another is as near."""
        distance, twin = dist(point, stop), SAME_VALUE * hypot(*stop)
        rivals = (
            far for far, _, other in self._nearest_first(point) if dist(other, stop) > twin and self._allows(other)
        )
        offset = min(max(2 * distance / (distance + next(rivals, inf) + TINY), distance / self._reach), 1.0)
        return detent(offset, self.softness) / offset if offset else self.softness

    def _allows(self, stop: Vector) -> bool:
        return not self.limits or self.refusal(stop) is None


class SnapToPoints(Snap):
    kind = "SNAP_TO_POINTS"
    label = "Snap to Points"
    description = "Snap the owner to the nearest of some points"
    icon = "SNAP_VERTEX"
    has_points = ignores_space = True
    stops = _Points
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
