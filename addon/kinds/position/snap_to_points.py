"""Snap to Points."""

import numpy as np

from ...maths.arrays import Floats, Points, norm
from ...maths.geometry import wires
from ...maths.geometry.nearest import first_least, pick
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.sketch import FAINT, SNAP_POINT, Sketch
from ..core.step import Poses, Step
from ..core.stored import Constraint
from .base import PositionConstraint
from .kernel_snaps import snap_to_points
from .limits_above import LimitsAbove

_NO_POINT = "The constraints above allow none of the points. Widen them, or turn off Stay Within Limits."


class SnapToPoints(PositionConstraint):
    kind = "SNAP_TO_POINTS"
    label = "Snap to Points"
    description = "Snap the owner to the nearest of some points"
    icon = "SNAP_VERTEX"
    has_points = ignores_space = True
    settings = {
        "snap_range": common.length("Range", "Snap only to a point this near; 0 snaps from anywhere", 0.0),
        "stay_within_limits": common.STAY_WITHIN_LIMITS,
    }

    def constrain(self, positions: Points, step: Step) -> Points:
        points = step.values["points"]
        count = points.shape[1]
        if not count:
            step.report(True, "NO_POINTS", "There are no points to snap to. Add one.")
            return positions
        distances = norm(points - positions[:, None])
        if limits := LimitsAbove(step):
            # Mostly the nearest point is allowed, and the others need no test.
            refused = np.flatnonzero(~limits.allow(np.arange(len(points)), pick(points, first_least(distances))))
            allowed = limits.allow(refused.repeat(count), points[refused].reshape(-1, 3)).reshape(-1, count)
            distances[refused] = np.where(allowed, distances[refused], np.inf)
        nearest = first_least(distances)
        distance = pick(distances, nearest)
        step.report(np.isinf(distance), "NO_PLACE", _NO_POINT)
        snaps = np.isfinite(distance) & ((step.snap_range == 0) | (distance <= step.snap_range))
        return np.where(snaps[:, None], pick(points, nearest), positions)

    def kernel(self, settings: Settings) -> Kernel | None:
        return snap_to_points(settings)

    def mirror(self, constraint: Constraint) -> None:
        for point in constraint.points:
            point.location[0] = -point.location[0]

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
