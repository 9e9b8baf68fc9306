"""Limit Cone: keep the Y axis in an oval cone, and its twist in a range."""

from math import pi

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points
from ...maths.geometry.nearest import Ellipsoid
from ...maths.rotation.edges import Edges, clamp, range_edges
from ...maths.rotation.swing_twist import SWING, TWIST, from_swing_twist, to_swing_twist
from ...maths.tolerances import SAME_ANGLE
from ..core.settings import Number
from ..core.step import Step
from .base import RotationConstraint


class LimitCone(RotationConstraint):
    kind = "LIMIT_CONE"
    label = "Limit Cone"
    description = "Keep the Y axis inside an oval cone, and limit the twist about it"
    icon = "CONE"
    has_euler_angles = False

    settings = {
        "swing_max": Number(
            "Swing", "How far Y may swing about X, and about Z", (pi / 4, pi / 4), unit="ANGLE", minimum=0, maximum=pi
        ),
        "twist_min": Number("Twist Min", "The lowest twist about Y", -pi, unit="ANGLE"),
        "twist_max": Number("Twist Max", "The highest twist about Y", pi, unit="ANGLE"),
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

    def free_axes(self, step: Step) -> Mask:
        low, high = _ranges(step)
        return low < high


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
