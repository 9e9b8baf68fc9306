"""Lock Axes: hold chosen Euler angles at the reference."""

import numpy as np

from ...maths.arrays import Mask, Points
from ..core.step import Step
from .base import AXES, RotationConstraint


class LockAxes(RotationConstraint):
    kind = "LOCK_AXES"
    label = "Lock Axes"
    description = "Hold the chosen angles at the reference"
    icon = "LOCKED"

    settings = {"axes": AXES}

    def constrain(self, angles: Points, step: Step) -> Points:
        return np.where(step.axes, 0.0, angles)

    def free_axes(self, step: Step) -> Mask:
        locked: Mask = step.axes
        return ~locked
