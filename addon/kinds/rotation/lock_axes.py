"""Lock Axes: hold chosen Euler angles."""

import numpy as np

from ...maths.arrays import Floats, Mask, Points
from ...maths.geometry import wires
from ...maths.geometry.arcs import TURN
from ...maths.rotation.euler import wrap
from ...maths.rotation.scalar_edges import at, free
from ..core import sketch as styles
from ..core.kernel import Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.sketch import Sketch
from ..core.stored import Constraint
from .base import AXES, OFFSET, OffsetConstraint
from .dials import SHARES, Dials
from .kernels import Angles, Rule, beyond, by_axis, euler_angles


class LockAxes(OffsetConstraint):
    kind = "LOCK_AXES"
    label = "Lock Axes"
    description = "Hold the chosen angles still"
    ignores_space = True
    icon = "LOCKED"

    settings = {"axes": AXES, "angle_offset": OFFSET}

    def constrain(self, angles: Points, step: Step) -> Points:
        held = np.where(step.counts_turns[:, None], step.angle_offset, angles + wrap(step.angle_offset - angles))
        return np.where(step.axes, held, angles)

    def in_floats(self, settings: Settings) -> Angles:
        held = list(zip(settings.values["axes"], settings.values["angle_offset"], strict=True))
        least_other = beyond(abs(angle) if is_on else np.pi for is_on, angle in held)
        constrain = by_axis(*[at(angle) if is_on else free for is_on, angle in held])
        return euler_angles(settings, Rule(constrain, least_other=least_other))

    def free_axes(self, step: Step) -> Mask:
        locked: Mask = step.axes
        return ~locked

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.axes = change.by_axis(constraint.axes).tolist()
        return super().reorient(constraint, change) or all(constraint.axes)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        for axis in np.flatnonzero(~step.axes.all(axis=0)).tolist():
            rows, tips = (
                ~step.axes[:, axis],
                dials.tips(dials.angles(step.angle_offset), axis, np.outer(np.ones(len(sizes)), TURN * SHARES)),
            )
            sketch.add_lines(styles.AXES[axis], wires.polyline(tips[rows]), dials.frames[rows])
            dials.sketch_needle(sketch, axis, rows)
