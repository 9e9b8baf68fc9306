"""Limit Rotation: clamp each chosen Euler angle."""

from math import pi
from typing import Any

import numpy as np

from ..core.arrival import Arrival
from ..core.common import ORIGIN
from ..core.reorientation import Reorientation
from ..core.settings import Number
from ..core.sketch import Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from .dials import Dial, Wires, fan
from .kind import AXES, RotationKind, arrived_angles
from .rule import AngleRule

_CROSSED = "A minimum angle is above its maximum. Swap them, or free that axis."


class _Ranges(AngleRule):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        low, high, axes = step.angle_min, step.angle_max, step.axes
        for axis in range(3):
            if axes[axis]:
                self.limit(axis, low[axis], high[axis])
        x, y, z = (max(-low[axis], high[axis]) if axes[axis] else pi for axis in range(3))
        self.furthest = x, y, z


class LimitRotation(RotationKind):
    kind = "LIMIT_ROTATION"
    label = "Limit Rotation"
    description = "Keep each chosen angle between a minimum and a maximum"
    ignores_space = True
    rule = _Ranges

    settings = {
        "axes": AXES,
        "angle_min": Number("Minimum", "The lowest angle about each axis", (-pi / 4,) * 3, unit="ANGLE"),
        "angle_max": Number("Maximum", "The highest angle about each axis", (pi / 4,) * 3, unit="ANGLE"),
    }

    def shows(self, name: str, constraint: Constraint) -> bool:
        return (name == "axes" or any(constraint.axes)) and super().shows(name, constraint)

    def prepare(self, step: Step) -> Solve:
        if any(step.axes[axis] and step.angle_min[axis] > step.angle_max[axis] for axis in range(3)):
            raise UnsolvableError("MIN_ABOVE_MAX", _CROSSED)
        return super().prepare(step)

    def has_limit(self) -> bool:
        return True

    def turning_axes(self, step: Step) -> tuple[bool, ...]:
        return tuple(not step.axes[axis] or step.angle_min[axis] < step.angle_max[axis] for axis in range(3))

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        # Whole turns count only from a zero reference, so the range moves and the reference does not.
        angles, half = arrived_angles(arrival), np.abs(np.subtract(constraint.angle_max, constraint.angle_min)) / 2
        constraint.reference, constraint.angle_min, constraint.angle_max = ORIGIN, angles - half, angles + half

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        for axis in (1, 2):
            low, high = constraint.angle_min[axis], constraint.angle_max[axis]
            constraint.angle_min[axis], constraint.angle_max[axis] = -high, -low

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        super().reorient(constraint, change)
        constraint.axes = change.by_axis(constraint.axes).tolist()
        constraint.angle_min, constraint.angle_max = change.ranges(constraint.angle_min, constraint.angle_max)
        return change.keeps_angles

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        """Draw each axis with its own minimum and maximum, as Blender's Limit Rotation does."""
        for index, axis in enumerate("XYZ" if name == "axes" else ""):
            column = layout.column(heading="Limit", align=True)
            column.prop(constraint, "axes", index=index, text=axis)
            if constraint.axes[index]:
                column.prop(constraint, "angle_min", index=index, text="Min")
                column.prop(constraint, "angle_max", index=index, text="Max")
        return name in self.settings

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        dial = Dial(sketch, step.kept(_Ranges), shown, size)
        x, y, z = ((step.angle_min[axis] + step.angle_max[axis]) / 2 * step.axes[axis] for axis in range(3))
        angles = dial.euler((x, y, z))
        for axis, wires in step.kept(_fans).items():
            dial.draw_round(axis, angles, wires)


def _fans(step: Step) -> dict[int, Wires]:
    band = step.kept(_Ranges).band
    return {axis: fan(axis, step.angle_min[axis], step.angle_max[axis], band) for axis in range(3) if step.axes[axis]}
