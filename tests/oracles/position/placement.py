"""Where N shapes stand: an affine map from each shape's own frame, which may stretch, shear, mirror or flatten."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from tether.addon.maths.arrays import IDENTITY_3, Floats, Linears, Mask, Points, cross, norm, turn
from tether.addon.maths.tolerances import EXACT, LEAST_RATIO, LEAST_SIZE, NOISE

# Takes the 9 products of a map's columns to 5 numbers that are all 0 if its scale is even.
_UNEVENNESS = np.eye(9)[:, [1, 2, 5, 4, 8]] - np.outer(np.eye(9)[0], (0, 0, 0, 1, 1))


class Placement:
    """Takes a shape's own points into the space where distances are measured."""

    def __init__(self, linear: Linears, origin: Points) -> None:
        products = (linear.transpose(0, 2, 1).copy() @ linear).reshape(-1, 9)  # With the copy it is much faster.
        squared, errors = products[:, 0], products @ _UNEVENNESS
        self.even: Mask = np.einsum("ni,ni->n", errors, errors) < (NOISE * squared) ** 2 - LEAST_SIZE**4
        self.all_even = bool(self.even.all())
        self.linear = linear if self.all_even else _thickened(linear)
        self.origin = origin
        self.even_scale: Floats = np.sqrt(squared)  # Means nothing on uneven rows.

    @cached_property
    def inverse(self) -> Linears:
        return np.linalg.inv(self.linear)

    @cached_property
    def spacings(self) -> Points:
        """The distance between two planes that are one unit apart, for each of the shape's axes."""
        return 1 / norm(self.inverse)

    @cached_property
    def normals(self) -> Linears:
        """The unit normals of those planes, as rows."""
        return self.inverse * self.spacings[:, :, None]

    @cached_property
    def square(self) -> Mask:
        """Where the axes are at right angles."""
        return perpendicular(self.linear)

    @cached_property
    def flat(self) -> Placement:
        """The same XY plane, with Z at right angles to it and on the same side."""
        linear = self.linear.copy()
        linear[:, :, 2] = self.normals[:, 2] * np.sqrt(norm(cross(linear[:, :, 0], linear[:, :, 1])))[:, None]
        return Placement(linear, self.origin)

    def place(self, own_points: Points) -> Points:
        """Return where points of the shape's own frame stand."""
        return turn(self.linear, own_points) + self.origin

    def own(self, points: Points) -> Points:
        """Return points in the shape's own frame."""
        return turn(self.inverse, points - self.origin)


def perpendicular(columns: Floats) -> Mask:
    """Tell for each (3, K) matrix whether its columns are at right angles."""
    directions = columns / np.linalg.norm(columns, axis=1, keepdims=True)
    cosines = directions.transpose(0, 2, 1) @ directions - np.eye(columns.shape[2])
    return np.abs(cosines).max(axis=(1, 2)) <= NOISE


def _thickened(linear: Linears) -> Linears:
    # One broken row, which is reported elsewhere, must not make the decompositions fail for all.
    linear = np.where(np.isfinite(linear).all(axis=(1, 2), keepdims=True), linear, IDENTITY_3)
    size = norm(linear.reshape(-1, 9))
    thin = (np.abs(np.linalg.det(linear)) <= LEAST_RATIO * size**3) | (size < LEAST_SIZE)
    if thin.any():
        left, scales, right = np.linalg.svd(linear[thin])
        right[:, 2] *= np.where(scales[:, 2] <= EXACT * scales[:, 0], np.sign(np.linalg.det(left @ right)), 1)[:, None]
        scales = np.maximum(scales, np.maximum(LEAST_RATIO * scales[:, :1], LEAST_SIZE))
        linear[thin] = left * scales[:, None] @ right
    return linear
