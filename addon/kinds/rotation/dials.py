"""Sketch angle limits, as the paths that the tip of one of the owner's axes may take."""

from math import pi, tau

import numpy as np

from ...maths.arrays import Floats
from ...maths.geometry import wires
from ...maths.rotation.rotations import nearest_euler
from ...maths.scalar import IDENTITY, Affine, Vector, add, affine, compose, scaled, subtract, transposed
from ..core.sketch import AXES, BAND, NEEDLE, Sketch, Style
from ..core.step import Pose
from .rule import AngleRule

POINTERS = (1, 2, 1)  # For each axis, the one whose tip shows a turn about it: a bone's own, where that moves.
SHARES = np.linspace(0, 1, 49)
Wires = dict[Style, Floats]  # Segments by style.


class Dial:
    """The frame in which a rule measures its angles, at the owner's place and size."""

    def __init__(self, sketch: Sketch, rule: AngleRule, shown: Pose, size: float) -> None:
        self._sketch, self._rule, self._order = sketch, rule, shown.euler_order
        self.rotation = rule.from_reference(shown.orientation(), self._order)
        sized = tuple([entry * size for entry in rule.reference(self._order)])
        self._frame = compose(rule.step.frames.get("space", IDENTITY), affine(sized, shown.position))

    def euler(self, near: Vector) -> Vector:
        """Return the owner's Euler angles."""
        return nearest_euler(self.rotation, self._order, near)

    def draw(self, wires: Wires, frame: Affine = IDENTITY) -> None:
        for style, segments in wires.items():
            self._sketch.add_lines(style, segments, compose(self._frame, frame))

    def draw_needle(self, pointer: int, length: float = 1.0) -> None:
        x, y, z = self.rotation[pointer::3]
        self.draw({NEEDLE: np.array([(0.0, 0.0, 0.0), scaled((x, y, z), length)])})

    def draw_round(self, axis: int, angles: Vector, wires: Wires, length: float = 1.0) -> None:
        """Draw wires of `tips` on the circle that one of the angles sweeps, and the needle that shows it."""
        start, quarter, half = (self._tip(angles, axis, angle) for angle in (0.0, pi / 2, pi))
        middle = scaled(add(start, half), 0.5)
        axes = transposed((*subtract(start, middle), *subtract(quarter, middle), *middle))
        self.draw(wires, affine(tuple([entry * length for entry in axes]), (0.0, 0.0, 0.0)))
        self.draw_needle(POINTERS[axis], length)

    def _tip(self, angles: Vector, axis: int, angle: float) -> Vector:
        x, y, z = (angle if index == axis else each for index, each in enumerate(angles))
        turned = self._rule.from_reference(self._rule.rotation((x, y, z), self._order), self._order)
        x, y, z = turned[POINTERS[axis] :: 3]
        return x, y, z


def tips(angles: Floats) -> Floats:
    """Return places on a circle round Z, at height 1. So spokes from the origin end at the owner wherever it lies."""
    return np.column_stack((np.cos(angles), np.sin(angles), np.ones(len(angles))))


def fan(axis: int, low: float, high: float, band: float) -> Wires:
    """Return a range of angles, and where slowing starts in it."""
    # Past a whole turn the rim is closed, so only the last spoke needs the true angle.
    rim, ends = tips(low + min(high - low, tau) * SHARES), tips(np.array([low, high]))
    found = {AXES[axis]: np.concatenate((wires.polyline(rim), wires.spokes(ends)))}
    if band := min(band, (high - low) / 2):
        found[BAND] = wires.spokes(tips(np.array([low + band, high - band])))
    return found
