"""Limit Cone: keep the Y axis in an oval cone, and its twist in a range."""

from __future__ import annotations

from math import cos, hypot, pi, radians, sqrt
from typing import Any

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, norm
from ...maths.geometry import wires
from ...maths.geometry.arcs import TURN
from ...maths.geometry.nearest import Ellipsoid
from ...maths.rotation.edges import Edges, clamp, range_edges
from ...maths.rotation.scalar_edges import within_cone, within_range
from ...maths.rotation.swing_twist import SWING, TWIST, from_swing_twist, to_swing_twist
from ...maths.scalar import Vector
from ...maths.tolerances import SAME_ANGLE, SAME_VALUE
from ..core.arrival import Arrival
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.settings import Number, Toggle
from ..core.sketch import BAND, LIMIT, NEEDLE, Sketch
from ..core.step import Pose
from ..core.stored import Constraint
from .base import Reading, RotationConstraint
from .dials import POINTERS, SHARES, Dials, sketch_fan, sweep
from .kernels import Angles, References, soft_limit, swing_twist_angles

_TWIST_SIZE = 0.4
# Stay Upright has no effect up to the first of these swings past the cone, and leaves no twist from the second on.
_FADE_START, _FADE_END = radians(15), radians(60)


class LimitCone(RotationConstraint):
    kind = "LIMIT_CONE"
    label = "Limit Cone"
    description = "Keep the Y axis inside an oval cone, and limit the twist about it"
    ignores_space = True
    icon = "CONE"
    has_euler_angles = False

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

    def spellings(self, rotations: Linears, orders: Indices) -> tuple[Points, ...]:
        return (to_swing_twist(rotations),)

    def rotations(self, angles: Points, orders: Indices) -> Linears:
        return from_swing_twist(angles)

    def check(self, step: Step) -> None:
        step.report(step.twist_min > step.twist_max, "MIN_ABOVE_MAX", "Twist Min is above Twist Max. Swap them.")

    def constrain(self, angles: Points, step: Step) -> Points:
        allowed = clamp(angles, *_ranges(step), step.counts_turns)
        rows, ovals = _ovals(step)
        allowed[np.ix_(rows, SWING)] = ovals.clamp(angles[rows])[:, SWING]
        return allowed

    def _allowed(self, reading: Reading) -> Points:
        angles, step = reading.angles, reading.step
        if step.stay_upright.any():
            past = norm((self.constrain(angles, step) - angles)[:, SWING])
            lost = np.clip((past - _FADE_START) / (_FADE_END - _FADE_START), 0, 1) * step.stay_upright
            angles = angles * (1 - lost[:, None] * IDENTITY_3[TWIST])
        return super()._allowed(reading._replace(angles=angles))

    def edges(self, angles: Points, step: Step) -> Edges:
        edges = range_edges(angles, *_ranges(step), step.counts_turns)
        rows, ovals = _ovals(step)
        rooms, outwards, depths = ovals.measure(angles[rows])
        # The oval takes the place of both swings' ranges.
        edges.rooms[rows, 0], edges.normals[rows, 0], edges.depths[rows, 0] = rooms, -outwards, depths
        edges.rooms[rows, 2] = np.inf
        return edges

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        return self.edges(angles, step).least_room

    def in_floats(self, settings: Settings) -> Angles | None:
        values, (band, ease) = settings.values, soft_limit(settings)
        if values["twist_min"] > values["twist_max"]:
            return None
        (wide, tall), is_upright = values["swing_max"], values["stay_upright"]
        twist = within_range(values["twist_min"], values["twist_max"], band, ease)
        swing = within_cone(wide, tall, band, ease)
        clamp_swing = within_cone(wide, tall, 0.0, ease) if band and is_upright else swing

        def shown(angles: Vector, counts_turns: bool) -> Vector:
            x, y, z = angles
            u, w = swing(x, z)
            if is_upright and (u != x or w != z):
                held = clamp_swing(x, z) if band else (u, w)
                past = hypot(held[0] - x, held[1] - z)
                y *= min(max((_FADE_END - past) / (_FADE_END - _FADE_START), 0.0), 1.0)
            return u, twist(y, counts_turns), w

        return swing_twist_angles(settings, shown)

    def kernel(self, settings: Settings) -> Kernel | None:
        values, whole = settings.values, super().kernel(settings)
        if whole is None or values["twist_max"] - values["twist_min"] < TURN - 2 * SAME_ANGLE:
            return whole
        # With a free twist, Y alone tells that a pose is well inside.
        references = References(values["reference"])
        least = cos(max(min(values["swing_max"]) - soft_limit(settings)[0], 0.0))

        def kernel(pose: Pose) -> Pose | None:
            (_, x, _, _, y, _, _, z, _), axes = pose.linear, references[pose.euler_order]
            along = (x * axes[1] + y * axes[4] + z * axes[7]) * pose.mirrored[1]
            return pose if along > least * sqrt(x * x + y * y + z * z) else whole(pose)

        return kernel

    def free_axes(self, step: Step) -> Mask:
        low, high = _ranges(step)
        return low < high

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
        constraint.swing_max = change.by_axis(np.array([about_x, max(about_x, about_z), about_z]))[SWING]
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

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        dials = Dials(step, shown, sizes)
        _sketch_cone(sketch, step, dials.frames, to_swing_twist(dials.rotations), dials.band)


def _ranges(step: Step) -> tuple[Points, Points]:
    """Return the lowest and highest of each angle. For a cone without thickness or without limit, they are all."""
    low = np.insert(-step.swing_max, TWIST, step.twist_min, axis=1)
    return low, np.insert(step.swing_max, TWIST, step.twist_max, axis=1)


def _ovals(step: Step) -> tuple[Mask, Ellipsoid]:
    """Return the rows whose swings are bound by an oval, and those ovals."""
    narrowest = step.swing_max.min(axis=1)
    rows = (narrowest > 0) & (narrowest < pi - SAME_ANGLE)
    radii = step.swing_max[rows]
    return rows, Ellipsoid(np.broadcast_to(IDENTITY_3[SWING], (len(radii), 2, 3)), radii)


def _sketch_cone(sketch: Sketch, step: Step, dials: Floats, angles: Floats, band: Floats) -> None:
    def rim(swings: Floats) -> Floats:
        oval = swings[:, None] * np.column_stack((np.cos(TURN * SHARES), np.sin(TURN * SHARES)))
        return _tips(np.insert(oval, TWIST, 0, axis=2), TWIST)

    outer = rim(step.swing_max)
    sketch.add_lines(LIMIT, wires.joined(wires.polyline(outer), wires.spokes(outer[:, :-1:12])), dials)
    sketch.add_lines(NEEDLE, wires.spokes(_tips(angles[:, None], TWIST)), dials)
    if band.any():
        inset = np.minimum(band, step.swing_max.min(axis=1))[:, None]
        sketch.add_lines(BAND, wires.polyline(rim(step.swing_max - inset)), dials)
    if (rows := step.twist_max - step.twist_min < TURN - 1e-5).any():
        twists = sweep(step.twist_min, step.twist_max, band)
        varied = np.insert(np.repeat(angles[:, None, SWING], twists.shape[1], axis=1), TWIST, twists, axis=2)
        sketch_fan(sketch, TWIST, _TWIST_SIZE * _tips(varied, POINTERS[TWIST])[rows], dials[rows])
        needles = wires.spokes(_TWIST_SIZE * _tips(angles[:, None], POINTERS[TWIST]))
        sketch.add_lines(NEEDLE, needles[rows], dials[rows])


def _tips(angles: Floats, axis: int) -> Floats:
    return from_swing_twist(angles.reshape(-1, 3))[:, :, axis].reshape(angles.shape)
