"""Limit Cone: keep the Y axis in an oval cone, and its twist in a range."""

from math import cos, hypot, pi, radians, sin, tau
from typing import Any

import numpy as np

from ...maths.arrays import Floats
from ...maths.geometry import wires
from ...maths.rotation.rotations import from_swing_twist, orientation, relative, to_swing_twist, wound_to
from ...maths.scalar import Linear, Vector, multiply
from ...maths.shapes.nearest import Ellipsoid
from ...maths.shapes.placement import AXES
from ...maths.tolerances import SAME_ANGLE, SAME_VALUE
from ..core.arrival import Arrival
from ..core.reorientation import Reorientation
from ..core.settings import Number, Toggle
from ..core.sketch import BAND, LIMIT, Sketch
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint
from .dials import SHARES, Dial, Wires, fan
from .kind import RotationKind
from .rule import AngleRule, Edge, Reading

_Y = 1
_TWIST_SIZE = 0.4
# Stay Upright has no effect up to the first of these swings past the cone, and leaves no twist from the second on.
_FADE_START, _FADE_END = radians(15), radians(60)


class _Cone(AngleRule):
    """Its angles are the swing about X, the twist about Y, and the swing about Z. Whole turns never count."""

    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._swings = about_x, about_z = step.swing_max
        self._stays_upright, self._least = step.stay_upright, min(self._swings)
        if step.twist_max - step.twist_min < tau - 2 * SAME_ANGLE:
            self.limit(_Y, step.twist_min, step.twist_max)
        # A cone that is flat, or open all round, is bound by the range of each swing.
        self._oval = Ellipsoid(AXES[::2], self._swings) if 0 < self._least < pi - SAME_ANGLE else None
        if not self._oval:
            self.limit(0, -about_x, about_x)
            self.limit(2, -about_z, about_z)

    def edges(self, angles: Vector, counts: bool, within: float) -> list[Edge]:
        edges = super().edges(angles, False, within) if self.ranges else []
        (x, _, z), (about_x, about_z) = angles, self._swings
        if self._oval and (1 - (size := hypot(x / about_x, z / about_z))) * self._least < within:
            if about_x == about_z and (swing := size * about_x):
                edges.append((about_x - swing, about_x, (x / swing, 0.0, z / swing)))
            else:
                edges.append(self._oval.measure(angles)[:3])
        return edges

    def read(self, pose: Pose) -> Reading:
        rotation = orientation(pose.linear, pose.mirrored, pose.euler, pose.euler_order)
        seen = relative(self.reference(pose.euler_order), rotation) if self.has_reference else rotation
        angles = x, twist, z = to_swing_twist(seen)
        if not self.ranges and hypot(x, z) <= self._least - self.band:  # Well inside, as most poses are.
            return rotation, angles, False, angles
        shown = self.held(angles, False, self.band)
        if self._stays_upright and hypot(shown[0] - x, shown[2] - z) > _FADE_START:
            u, _, w = self.held(angles, False, 0.0) if self.band else shown
            left = min(max((_FADE_END - hypot(u - x, w - z)) / (_FADE_END - _FADE_START), 0.0), 1.0)
            shown = self.held((x, twist * left, z), False, self.band)
        return rotation, angles, False, shown

    def angles_near(self, rotation: Linear, order: int, near: Vector) -> Vector:
        return wound_to(to_swing_twist(self.from_reference(rotation, order)), near)

    def rotation(self, angles: Vector, order: int) -> Linear:
        rotation = from_swing_twist(angles)
        return multiply(self.reference(order), rotation) if self.has_reference else rotation


class LimitCone(RotationKind):
    kind = "LIMIT_CONE"
    label = "Limit Cone"
    description = "Keep the Y axis inside an oval cone, and limit the twist about it"
    ignores_space = True
    icon = "CONE"
    has_euler_angles = False
    rule = _Cone

    settings = {
        "swing_max": Number(
            "Swing", "How far Y may swing about X, and about Z", (pi / 4, pi / 4), unit="ANGLE", minimum=0, maximum=pi
        ),
        "twist_min": Number("Twist Min", "The lowest twist about Y", -pi, unit="ANGLE"),
        "twist_max": Number("Twist Max", "The highest twist about Y", pi, unit="ANGLE"),
        "stay_upright": Toggle(
            "Stay Upright",
            "Fade the twist out as Y swings far past the cone, so that a target behind cannot roll it",
            since_format=2,
        ),
    }

    def prepare(self, step: Step) -> Solve:
        if step.twist_min > step.twist_max:
            raise UnsolvableError("MIN_ABOVE_MAX", "Twist Min is above Twist Max. Swap them.")
        return super().prepare(step)

    def has_limit(self) -> bool:
        return True

    def turning_axes(self, step: Step) -> tuple[bool, ...]:
        return step.swing_max[0] > 0, step.twist_min < step.twist_max, step.swing_max[1] > 0

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        super().fit(constraint, arrival)
        # A new cone starts as a neck or a shoulder. Scripts keep the defaults, which limit the swing alone.
        if not any(map(constraint.is_property_set, ("twist_min", "twist_max", "stay_upright"))):
            constraint.twist_min, constraint.twist_max, constraint.stay_upright = -pi / 2, pi / 2, True

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        constraint.twist_min, constraint.twist_max = -constraint.twist_max, -constraint.twist_min

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        super().reorient(constraint, change)
        about_x, about_z = constraint.swing_max
        constraint.swing_max = change.by_axis(np.array([about_x, max(about_x, about_z), about_z]))[::2]
        if change.owner[1, 1] < 0:
            constraint.twist_min, constraint.twist_max = -constraint.twist_max, -constraint.twist_min
        # A round cone is the same under any roll, and an oval one under quarter turns.
        stays = np.abs(change.owner).max(axis=1) > 1 - SAME_VALUE
        return bool(change.axis("Y").endswith("Y") and stays[1] and (about_x == about_z or stays.all()))

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        if name == "swing_max":
            column = layout.column(align=True)
            for index, label in enumerate(("Swing X", "Z")):
                column.prop(constraint, name, index=index, text=label)
        return name == "swing_max"

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        dial = Dial(sketch, step.kept(_Cone), shown, size)
        cone, twist = step.kept(_wires)
        dial.draw(cone)
        dial.draw_needle(_Y)
        if step.twist_max - step.twist_min < tau - SAME_VALUE:
            dial.draw_round(_Y, to_swing_twist(dial.rotation), twist, _TWIST_SIZE)


def _wires(step: Step) -> tuple[Wires, Wires]:
    """Return the outlines of the swing and of the twist."""

    def rim(inset: float) -> Floats:
        about_x, about_z = (swing - inset for swing in step.swing_max)
        swings = [(about_x * cos(angle), 0.0, about_z * sin(angle)) for angle in (tau * SHARES).tolist()]
        return np.array([from_swing_twist(swing)[_Y::3] for swing in swings])

    outer, band = rim(0.0), step.kept(_Cone).band
    cone = {LIMIT: np.concatenate((wires.polyline(outer), wires.spokes(outer[:-1:12])))}
    if band:
        cone[BAND] = wires.polyline(rim(min(band, *step.swing_max)))
    return cone, fan(_Y, step.twist_min, step.twist_max, band)
