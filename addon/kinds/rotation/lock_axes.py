"""Lock Axes: hold chosen Euler angles at the reference."""

import numpy as np

from ...maths.arrays import Floats, Mask, Points
from ...maths.geometry import wires
from ...maths.geometry.arcs import TURN
from ...maths.scalar import Vector
from ..core import sketch as styles
from ..core.kernel import Settings
from ..core.sketch import Sketch
from ..core.step import Poses, Step
from .base import AXES, RotationConstraint
from .dials import SHARES, Dials
from .kernels import Angles, Rule, euler_angles


class LockAxes(RotationConstraint):
    kind = "LOCK_AXES"
    label = "Lock Axes"
    description = "Hold the chosen angles at the reference"
    ignores_space = True
    icon = "LOCKED"

    settings = {"axes": AXES}

    def constrain(self, angles: Points, step: Step) -> Points:
        return np.where(step.axes, 0.0, angles)

    def in_floats(self, settings: Settings) -> Angles:
        x, y, z = settings.values["axes"]

        def constrain(angles: Vector, counts_turns: bool) -> Vector:
            return 0.0 if x else angles[0], 0.0 if y else angles[1], 0.0 if z else angles[2]

        return euler_angles(settings, Rule(constrain))

    def free_axes(self, step: Step) -> Mask:
        locked: Mask = step.axes
        return ~locked

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        for axis in np.flatnonzero(~step.axes.all(axis=0)).tolist():
            rows, tips = (
                ~step.axes[:, axis],
                dials.tips(dials.angles(), axis, np.outer(np.ones(len(sizes)), TURN * SHARES)),
            )
            sketch.add_lines(styles.AXES[axis], wires.polyline(tips[rows]), dials.frames[rows])
            dials.sketch_needle(sketch, axis, rows)
