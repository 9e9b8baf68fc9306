"""Snap to Points."""

from dataclasses import replace

import numpy as np

from ...maths.arrays import Floats, Points, norm
from ...maths.detents import detent
from ...maths.geometry import wires
from ...maths.geometry.nearest import first_least, pick
from ...maths.tolerances import SAME_VALUE, TINY
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Off
from ..core.sketch import FAINT, SNAP_POINT, Sketch
from ..core.stored import Constraint
from . import snap
from .kernel_snaps import snap_to_points
from .limits_above import LimitsAbove
from .snap import Snap

_BISECTIONS = 60
_NO_POINT = "The constraints above allow none of the points. Widen them, or turn off Stay Within Limits."


class SnapToPoints(Snap):
    kind = "SNAP_TO_POINTS"
    label = "Snap to Points"
    description = "Snap the owner to the nearest of some points"
    icon = "SNAP_VERTEX"
    has_points = ignores_space = True
    settings = {
        "snap_range": replace(
            common.length("Range", "Snap only to a point this near; 0 snaps from anywhere", 0.0),
            off=Off("Anywhere", 1.0),
        ),
        **snap.SETTINGS,
    }

    def snapped(self, positions: Points, step: Step, limits: LimitsAbove) -> Points:
        if not step.points.shape[1]:
            step.report(True, "NO_POINTS", "There are no points to snap to. Add one.")
            return positions
        distances = _distances(positions, step, limits)
        nearest = first_least(distances)
        distance, point = pick(distances, nearest), pick(step.points, nearest)
        step.report(np.isinf(distance), "NO_PLACE", _NO_POINT)
        snaps = np.isfinite(distance) & ((step.snap_range == 0) | (distance <= step.snap_range))
        if step.snap_softness.any():
            point = point + (positions - point) * _share_left(point, distance, distances, step)[:, None]
        return np.where(snaps[:, None], point, positions)

    def unsnapped(self, shown: Points, step: Step) -> Points:
        """The pull is straight to the nearest point, so the input lies on the ray from there."""
        distances = _distances(shown, step, LimitsAbove(step))
        point, barred = pick(step.points, first_least(distances)), np.where(np.isinf(distances), np.inf, 0)
        wanted = norm(shown - point)
        way = (shown - point) / (wanted + TINY)[:, None]
        span = wanted + np.ptp(step.points, axis=1).sum(axis=1) + step.snap_range
        low, high = wanted, span / (step.snap_softness + SAME_VALUE)
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            others = norm(step.points - (point + way * middle[:, None])[:, None]) + barred
            is_short = middle * _share_left(point, middle, others, step) < wanted
            low, high = np.where(is_short, middle, low), np.where(is_short, high, middle)
        return np.where((wanted > SAME_VALUE * norm(point))[:, None], point + way * high[:, None], shown)

    def kernel(self, settings: Settings) -> Kernel | None:
        return snap_to_points(settings)

    def mirror(self, constraint: Constraint) -> None:
        for point in constraint.points:
            point.location[0] = -point.location[0]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        for point in constraint.points:
            point.location = change.place(point.location)
        return True

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        if not step.points.size:
            return
        spaces = step.frames.get("space")
        sketch.add_markers(SNAP_POINT, step.points, spaces)
        if step.snap_range.any():
            # One range tells all, and a sphere on every point would hide them.
            nearest = pick(step.points, norm(step.points - shown.position[:, None]).argmin(axis=1))
            ball = wires.outline("SPHERE", {"radius": step.snap_range}, 32)
            sketch.add_lines(FAINT, ball + nearest[:, None, None], spaces)


def _distances(positions: Points, step: Step, limits: LimitsAbove) -> Floats:
    """Return how far each point is; inf for one that matters and is not allowed."""
    points = step.values["points"]
    count, distances = points.shape[1], norm(points - positions[:, None])
    if limits:
        # Mostly the nearest point is allowed, and for a hard snap the others need no test.
        is_allowed = limits.allow(np.arange(len(points)), pick(points, first_least(distances)))
        rows = np.flatnonzero(~is_allowed | (step.snap_softness > 0))
        allowed = limits.allow(rows.repeat(count), points[rows].reshape(-1, 3)).reshape(-1, count)
        distances[rows] = np.where(allowed, distances[rows], np.inf)
    return distances


def _share_left(point: Points, distance: Floats, distances: Floats, step: Step) -> Floats:
    """Return how much of the distance from its point a soft snap leaves. It lets go where another is as near."""
    is_twin = norm(step.points - point[:, None]) <= SAME_VALUE * norm(point)[:, None]
    rival, reach = np.where(is_twin, np.inf, distances).min(axis=1), np.where(step.snap_range, step.snap_range, np.inf)
    offset = np.minimum(np.maximum(2 * distance / (distance + rival + TINY), distance / reach), 1)
    softness: Floats = step.snap_softness
    return np.where(offset > 0, detent(offset, softness) / np.maximum(offset, TINY), softness)
