"""The base of every kind that changes orientation only."""

from typing import ClassVar, cast

import numpy as np

from ...maths.arrays import Floats
from ...maths.rotation.rotations import nearest_euler, spells
from ...maths.scalar import subtract
from ..core.arrival import Arrival, tidy
from ..core.common import ORIGIN, SOFT_ANGLE, SOFT_SECTION
from ..core.kind import Kind
from ..core.reorientation import Reorientation
from ..core.run import nested
from ..core.settings import Number, Section, Toggle
from ..core.step import Pose, Solve, Step
from ..core.stored import Constraint
from .rule import AngleRule

AXES = Toggle("Axes", "The Euler axes that this constraint acts on", (True, True, True))
REFERENCE = Number("Reference", "Where angles are measured from, in the owner's Euler order", ORIGIN, unit="ANGLE")
OFFSET = Number(
    "Offset", "The angle about each axis that is held, or that steps start from", ORIGIN, unit="ANGLE", since_format=2
)


class RotationKind(Kind):
    """Name a `AngleRule`, which has the formula. Influence, soft limits and dragging follow from that."""

    group = "Rotation"
    icon = "CON_ROTLIMIT"
    reads_angles = True
    family_settings = {"reference": REFERENCE, **SOFT_ANGLE}
    sections: ClassVar[tuple[Section, ...]] = (SOFT_SECTION, Section("Reference", ("reference",), is_closed=True))
    rule: ClassVar[type[AngleRule]] = AngleRule
    has_euler_angles: ClassVar[bool] = True  # False for a kind that goes by swing and twist.
    holds_snaps: ClassVar[bool] = True  # Whether a snap below it stays within what it allows.
    is_snap: ClassVar[bool] = False  # Whether it turns its owner in steps, which makes that a dial.

    def prepare(self, step: Step) -> Solve:
        return step.kept(self.rule).solve

    def room_left(self, pose: Pose, step: Step) -> float:
        rule = step.kept(self.rule)
        _, angles, counts, _ = rule.read(pose)
        return rule.room(angles, counts)

    def input_for(self, pose: Pose, step: Step) -> Pose:
        return self.rule(step.varied()).input_for(pose)

    def turning_axes(self, step: Step) -> tuple[bool, ...]:
        """Tell about which axes the owner can still turn."""
        return True, True, True

    def acting_axes(self, step: Step) -> tuple[bool, ...]:
        """Tell about which axes it has a say."""
        return tuple(step.values.get("axes", (True, True, True)))

    def offers(self, name: str, constraint: Constraint) -> bool:
        return name == "ANGLE" or super().offers(name, constraint)

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        if name != "ANGLE":
            return super().value(name, pose, step)
        above = [each for each in nested(step.above) if isinstance(each.kind, RotationKind)]
        if (axis := dial_axis([*above, step])) is None:
            return None
        rule = step.kept(self.rule)
        if pose.counts_turns and self.has_euler_angles:
            return rule.angles_near(pose.orientation(), pose.euler_order, subtract(pose.euler, step.reference))[axis]
        return rule.read(pose)[1][axis]

    def has_limit(self) -> bool:
        """Tell whether its rule has edges, which can be soft."""
        return False

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in SOFT_ANGLE:
            return True
        return self.has_limit() and (name == "limit_behaviour" or constraint.limit_behaviour != "HARD_STOP")

    def can_fit(self, constraint: Constraint) -> bool:
        return self.shows("reference", constraint)

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        constraint.reference = arrived_angles(arrival)

    def mirror(self, constraint: Constraint) -> None:
        constraint.reference[1:] = -constraint.reference[1], -constraint.reference[2]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.reference = change.orientation(constraint.reference)
        # A subclass that mirrors settings of its own must also say how they follow other axes.
        return change.keeps_angles and type(self).mirror is RotationKind.mirror


class OffsetKind(RotationKind):
    """A kind that holds Euler angles at `angle_offset`, or at steps from it."""

    sections = (SOFT_SECTION, Section("Reference", ("angle_offset", "reference"), is_closed=True))

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        # A turned reference would turn the axes too, and they are to be those of the owner's channels.
        constraint.reference, constraint.angle_offset = ORIGIN, arrived_angles(arrival)

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        constraint.angle_offset[1:] = -constraint.angle_offset[1], -constraint.angle_offset[2]

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        super().reorient(constraint, change)
        offset = constraint.angle_offset
        if change.keeps_angles:
            constraint.angle_offset = change.ranges(offset, offset)[0]
        else:  # It is a turn from the reference, so the owner's new axes stand on both its sides.
            constraint.angle_offset = change._replace(space=change.owner).orientation(offset)
        return change.keeps_angles


def dial_axis(steps: list[Step]) -> int | None:
    """Return the one axis that rotation steps leave free; or of several, the only one that they limit or step."""
    kinds = [(cast(RotationKind, step.kind), step) for step in steps]
    free = {axis for axis in range(3) if all(kind.turning_axes(step)[axis] for kind, step in kinds)}
    for kind, step in reversed(kinds):
        free = {axis for axis in free if kind.acting_axes(step)[axis]} or free
    return free.pop() if len(free) == 1 else None


def arrived_angles(arrival: Arrival) -> Floats:
    """Return the Euler angles with which an owner reaches a constraint: its channels, if they spell its pose."""
    rotation, order, channels = arrival.pose.orientation(), arrival.pose.euler_order, arrival.pose.euler
    return tidy(np.array(channels if spells(channels, order, rotation) else nearest_euler(rotation, order, channels)))
