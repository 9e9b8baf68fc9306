"""Where a shape stands: an affine map from its own frame, which may stretch, shear, mirror or flatten."""

from __future__ import annotations

from functools import cached_property
from math import hypot, sqrt

import numpy as np

from ..arrays import Floats
from ..scalar import Affine, Vector, cross, dot, scaled, unit
from ..tolerances import EXACT, LEAST_RATIO, LEAST_SIZE, SAME_VALUE, UNSCALED

Axes = tuple[Vector, Vector, Vector]
AXES: Axes = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))


class Placement:
    """Takes a shape's own points into the space where distances are measured. A flat map is thickened a little."""

    def __init__(self, axes: Axes, origin: Vector) -> None:
        self.axes, self.origin = axes, origin
        (a, b, c), (d, e, f), (g, h, i) = axes
        xx, yy, zz = a * a + b * b + c * c, d * d + e * e + f * f, g * g + h * h + i * i
        error = hypot(a * d + b * e + c * f, a * g + b * h + c * i, d * g + e * h + f * i, yy - xx, zz - xx)
        self.is_even = error < SAME_VALUE * xx - LEAST_SIZE**2  # Whether round things stay round.
        self.scale = sqrt(xx)  # Means nothing unless it is even.
        self.is_square = self.is_even  # Whether the axes are at right angles.
        if not self.is_even:
            size = sqrt(xx + yy + zz)
            if abs(dot(axes[0], cross(axes[1], axes[2]))) <= LEAST_RATIO * size**3 or size < LEAST_SIZE:
                left, scales, right = np.linalg.svd(axes)
                if scales[2] <= EXACT * scales[0]:  # Rounding must not decide which side is up.
                    right[2] *= np.sign(np.linalg.det(left @ right))
                scales = np.maximum(scales, max(LEAST_RATIO * scales[0], LEAST_SIZE))
                self.axes, self.inverse = as_axes(left * scales @ right), as_axes(left / scales @ right)
            x, y, z = self.axes
            self.is_square = is_right_angle(x, y) and is_right_angle(y, z) and is_right_angle(z, x)

    @classmethod
    def of(cls, matrix: Affine) -> Placement:
        a, b, c, x, d, e, f, y, g, h, i, z = matrix
        return cls(((a, d, g), (b, e, h), (c, f, i)), (x, y, z))

    @property
    def matrix(self) -> Affine:
        (a, d, g), (b, e, h), (c, f, i), (x, y, z) = *self.axes, self.origin
        return a, b, c, x, d, e, f, y, g, h, i, z

    @cached_property
    def inverse(self) -> Axes:
        """The rows of the inverse map."""
        (a, b, c), (d, e, f), (g, h, i) = self.axes
        x, y, z = e * i - f * h, f * g - d * i, d * h - e * g
        t = 1 / (a * x + b * y + c * z)
        return (
            (x * t, y * t, z * t),
            ((h * c - i * b) * t, (i * a - g * c) * t, (g * b - h * a) * t),
            ((b * f - c * e) * t, (c * d - a * f) * t, (a * e - b * d) * t),
        )

    @cached_property
    def spacings(self) -> Vector:
        """The distance between two planes that are one unit apart, for each of the shape's axes."""
        x, y, z = self.inverse
        return 1 / hypot(*x), 1 / hypot(*y), 1 / hypot(*z)

    @cached_property
    def normals(self) -> Axes:
        """The unit normals of those planes."""
        (x, y, z), (u, v, w) = self.inverse, self.spacings
        return scaled(x, u), scaled(y, v), scaled(z, w)

    @cached_property
    def up(self) -> Vector:
        """The unit normal of the XY plane, on the side of Z."""
        return scaled(self.axes[2], 1 / hypot(*self.axes[2])) if self.is_even else unit(self.inverse[2], AXES[2])

    @cached_property
    def slabs(self) -> list[tuple[float, tuple[Vector, Vector], tuple[Vector, Vector]]]:
        """For each axis: that distance; then ahead and behind, the normal and the way along the axis that gains 1."""
        slabs = []
        for (x, y, z), (u, v, w) in zip(self.inverse, self.axes, strict=True):
            gain = hypot(x, y, z)
            x, y, z, u, v, w = x / gain, y / gain, z / gain, u * gain, v * gain, w * gain
            slabs.append((1 / gain, ((x, y, z), (u, v, w)), ((-x, -y, -z), (-u, -v, -w))))
        return slabs

    @property
    def flat(self) -> Placement:
        """The same XY plane, with Z at right angles to it."""
        if self.is_even:
            return self
        x, y, _ = self.axes
        return Placement((x, y, scaled(self.up, sqrt(hypot(*cross(x, y))))), self.origin)

    def place(self, own: Vector) -> Vector:
        """Return where a point of the shape's own frame stands."""
        (a, b, c), (d, e, f), (g, h, i) = self.axes
        (u, v, w), (x, y, z) = own, self.origin
        return x + a * u + d * v + g * w, y + b * u + e * v + h * w, z + c * u + f * v + i * w

    def own(self, point: Vector) -> Vector:
        """Return a point in the shape's own frame."""
        (a, b, c), (d, e, f), (g, h, i) = self.inverse
        (u, v, w), (x, y, z) = point, self.origin
        u, v, w = u - x, v - y, w - z
        return a * u + b * v + c * w, d * u + e * v + f * w, g * u + h * v + i * w

    def turn(self, own: Vector) -> Vector:
        """Return how a direction of the shape's own frame runs."""
        return combined(self.axes, own)

    def level(self, point: Vector) -> Vector:
        """Return the nearest point of the XY plane."""
        (x, y, z), (u, v, w), (a, b, c) = point, self.origin, self.up
        height = (x - u) * a + (y - v) * b + (z - w) * c
        return x - a * height, y - b * height, z - c * height

    def place_all(self, own: Floats) -> Floats:
        """Do what `place` does for (..., 3) points."""
        placed: Floats = own @ np.array(self.axes) + self.origin
        return placed


def combined(axes: Axes, shares: Vector) -> Vector:
    """Return the sum of these shares of three vectors."""
    (a, b, c), (d, e, f), (g, h, i) = axes
    u, v, w = shares
    return a * u + d * v + g * w, b * u + e * v + h * w, c * u + f * v + i * w


def is_right_angle(first: Vector, second: Vector) -> bool:
    return abs(dot(first, second)) <= UNSCALED * hypot(*first) * hypot(*second)


def as_axes(rows: Floats) -> Axes:
    x, y, z = map(tuple, rows.tolist())
    return x, y, z
