"""Limit Rotation: clamp each chosen Euler angle."""

from math import pi

import numpy as np

from ...maths.arrays import Floats, Mask, Points
from ...maths.rotation.edges import Edges, clamp, range_edges
from ..core.settings import Number
from ..core.step import Step
from ..core.stored import Constraint
from .base import AXES, RotationConstraint


class LimitRotation(RotationConstraint):
    kind = "LIMIT_ROTATION"
    label = "Limit Rotation"
    description = "Keep each chosen angle between a minimum and a maximum"

    settings = {
        "axes": AXES,
        "angle_min": Number("Minimum", "The lowest angle about each axis", (-pi / 4,) * 3, unit="ANGLE"),
        "angle_max": Number("Maximum", "The highest angle about each axis", (pi / 4,) * 3, unit="ANGLE"),
    }

    def shows(self, name: str, constraint: Constraint) -> bool:
        return (name == "axes" or any(constraint.axes)) and super().shows(name, constraint)

    def check(self, step: Step) -> None:
        crossed = (step.axes & (step.angle_min > step.angle_max)).any(axis=1)
        step.report(crossed, "MIN_ABOVE_MAX", "A minimum angle is above its maximum. Swap them, or free that axis.")

    def constrain(self, angles: Points, step: Step) -> Points:
        return np.where(step.axes, clamp(angles, step.angle_min, step.angle_max, step.counts_turns), angles)

    def edges(self, angles: Points, step: Step) -> Edges:
        rooms, normals, depths = range_edges(angles, step.angle_min, step.angle_max, step.counts_turns)
        return Edges(np.where(step.axes, rooms, np.inf), normals, np.where(step.axes, depths, 0))

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        return self.edges(angles, step).least_room

    def free_axes(self, step: Step) -> Mask:
        free: Mask = ~step.axes | (step.angle_min < step.angle_max)
        return free
