"""Limit Rotation: clamp each chosen Euler angle."""

from __future__ import annotations

from math import pi
from typing import Any

import numpy as np

from ...maths.arrays import Floats, Mask, Points
from ...maths.rotation.edges import Edges, clamp, range_edges
from ...maths.rotation.scalar_edges import free, room_in_range, within_range
from ...maths.scalar import Vector
from ..core.arrival import Arrival
from ..core.common import ORIGIN
from ..core.kernel import Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Number
from ..core.sketch import Sketch
from ..core.stored import Constraint
from .base import AXES, RotationConstraint, arrived_angles
from .dials import Dials, sketch_fan, sweep
from .kernels import Angles, Constrain, Rule, beyond, by_axis, euler_angles, soft_limit


class LimitRotation(RotationConstraint):
    kind = "LIMIT_ROTATION"
    label = "Limit Rotation"
    description = "Keep each chosen angle between a minimum and a maximum"
    ignores_space = True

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

    def in_floats(self, settings: Settings) -> Angles | None:
        values, (band, ease) = settings.values, soft_limit(settings)
        ranges = list(zip(values["axes"], values["angle_min"], values["angle_max"], strict=True))
        if any(is_on and low > high for is_on, low, high in ranges):
            return None

        def holding(band: float) -> Constrain:
            return by_axis(*[within_range(low, high, band, ease) if is_on else free for is_on, low, high in ranges])

        def room(angles: Vector) -> float:
            rooms = (room_in_range(angles[axis], low, high) for axis, (is_on, low, high) in enumerate(ranges) if is_on)
            return min(rooms, default=pi)

        rule = Rule(holding(0.0), least_other=beyond(max(-low, high) if is_on else pi for is_on, low, high in ranges))
        return euler_angles(settings, rule._replace(eased=holding(band), distance_to_limit=room) if band else rule)

    def free_axes(self, step: Step) -> Mask:
        turns: Mask = ~step.axes | (step.angle_min < step.angle_max)
        return turns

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

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        angles = dials.angles((step.angle_min + step.angle_max) / 2 * step.axes)
        for axis in np.flatnonzero(step.axes.any(axis=0)).tolist():
            rows, swept = step.axes[:, axis], sweep(step.angle_min[:, axis], step.angle_max[:, axis], dials.band)
            sketch_fan(sketch, axis, dials.tips(angles, axis, swept)[rows], dials.frames[rows])
            dials.sketch_needle(sketch, axis, rows)
