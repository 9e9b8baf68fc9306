"""Snap Angle: round each Euler angle to a multiple of its step."""

from math import copysign, dist, pi, radians, remainder, tau

import numpy as np

from ...maths.arrays import Floats, Points, norm
from ...maths.rotation.euler import wrap
from ...maths.rotation.scalar_edges import Hold, free
from ...maths.tolerances import SAME_VALUE, TINY
from ..core import sketch as styles
from ..core.kernel import Settings
from ..core.settings import Number
from ..core.sketch import Sketch
from ..core.step import Poses, Step
from .base import RotationConstraint
from .dials import Dials
from .kernels import Angles, Rule, by_axis, euler_angles

_MOST_TICKS = 72


class SnapAngle(RotationConstraint):
    kind = "SNAP_ANGLE"
    label = "Snap Angle"
    description = "Turn in steps"
    ignores_space = True
    icon = "SNAP_INCREMENT"

    settings = {
        "angle_step": Number(
            "Step", "The step about each axis; 0 leaves that axis free", (radians(15),) * 3, unit="ANGLE", minimum=0
        ),
    }

    def constrain(self, angles: Points, step: Step) -> Points:
        sizes = np.maximum(step.angle_step, TINY)
        moves = np.rint(angles / sizes) * sizes - angles
        # A step that does not divide the circle may lead past half a turn, and so come back from the other side.
        across = wrap(-np.sign(angles) * np.rint(np.pi / sizes) * sizes - angles)
        moves = np.where((np.abs(across) < np.abs(moves)) & ~step.counts_turns[:, None], across, moves)
        return np.where(step.angle_step > 0, angles + moves, angles)

    def misfit(self, moves: Points) -> Floats:
        # Each spelling has its own steps. Taking the nearer would offer stops that nobody asked for.
        return (norm(moves) > SAME_VALUE).astype(float)

    def in_floats(self, settings: Settings) -> Angles | None:
        nearest = by_axis(*map(_rounding, settings.values["angle_step"]))
        return euler_angles(settings, Rule(nearest, misfit=lambda first, second: dist(first, second) > SAME_VALUE))

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        angles = dials.angles()
        for axis in np.flatnonzero(step.angle_step.any(axis=0)).tolist():
            rows = step.angle_step[:, axis] > 0
            ticks = step.angle_step[:, axis, None] * np.arange(-_MOST_TICKS // 2, _MOST_TICKS // 2 + 1)
            tips = dials.tips(angles, axis, angles[:, axis, None] + np.where(np.abs(ticks) <= np.pi, ticks, np.nan))[
                rows
            ]
            sketch.add_lines(styles.AXES[axis], np.stack((0.92 * tips, tips), axis=2), dials.frames[rows])
            dials.sketch_needle(sketch, axis, rows)


def _rounding(size: float) -> Hold:
    if size <= TINY:
        return free
    last = round(pi / size) * size

    def nearest(angle: float, counts_turns: bool) -> float:
        stop = round(angle / size) * size
        if counts_turns:
            return stop
        across = remainder(-copysign(last, angle) - angle, tau)
        return angle + across if abs(across) < abs(stop - angle) else stop

    return nearest
