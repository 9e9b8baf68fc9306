"""The turn in a linear map: finding it, and taking a share of it."""

from math import atan2, dist, hypot, sqrt

import numpy as np

from ..rotation.rotations import orientation, partial_turn, relative, to_quaternion
from ..scalar import (
    IDENTITY,
    ZERO,
    Affine,
    Linear,
    Vector,
    affine,
    cross,
    dot,
    invert,
    linear_of,
    multiply,
    transposed,
    unit,
)
from ..tolerances import CLOSE_ENOUGH

_UNMIRRORED = (1.0, 1.0, 1.0)
_POLAR_STEPS = 20


def turn_between(start: Linear, end: Linear) -> Linear | None:
    """Return the rotation that turns one linear map as another is turned, or None if either is flat."""
    if not (_volume(start) and _volume(end)):
        return None
    return multiply(orientation(end, _UNMIRRORED), transposed(orientation(start, _UNMIRRORED)))


def is_mirrored(linear: Linear) -> bool:
    return _volume(linear) < 0


def twist_about(rotation: Linear, axis: Vector) -> float:
    """Return the angle by which a rotation rolls about an axis, apart from its swing."""
    w, x, y, z = to_quaternion(rotation)
    return 2 * atan2(dot((x, y, z), axis), w)


def without_stretch(linear: Linear) -> Linear:
    """Return the nearest map that only turns and mirrors. That of a flat map does not mirror."""
    for _ in range(_POLAR_STEPS):  # Newton's method: the mean of the map and its inverse transpose.
        if (inverse := invert(affine(linear, ZERO))) is None:
            break
        other = transposed(linear_of(inverse))
        factor = sqrt(hypot(*other) / hypot(*linear))
        earlier = linear
        linear = tuple([(own * factor + its / factor) / 2 for own, its in zip(linear, other, strict=True)])
        if dist(earlier, linear) < CLOSE_ENOUGH:
            return linear
    left, _, right = np.linalg.svd(np.nan_to_num(np.reshape(linear, (3, 3))))
    left[:, 2] *= np.linalg.det(left @ right)
    return tuple((left @ right).ravel().tolist())


def carrying(linear: Linear, start: Vector, end: Vector) -> Affine:
    """Return the map with this linear part that takes one place to another."""
    (a, b, c, d, e, f, g, h, i), (u, v, w), (x, y, z) = linear, start, end
    return a, b, c, x - a * u - b * v - c * w, d, e, f, y - d * u - e * v - f * w, g, h, i, z - g * u - h * v - i * w


def blended(start: Linear, end: Linear, share: float) -> Linear:
    """Return a map that is part of the way to another, entry by entry."""
    return tuple([first + share * (second - first) for first, second in zip(start, end, strict=True)])


def partial_map(linear: Linear, share: float) -> Linear:
    """Return a share of any linear map: of its turn by angle, and of its stretch and mirror linearly."""
    turn = without_stretch(linear)
    if is_mirrored(turn):
        # Blame the mirror on the direction that it reverses, which is the axis of its negative.
        x, y, z = unit(to_quaternion(tuple([-entry for entry in turn]))[1:], (1.0, 0.0, 0.0))
        outer = x * x, x * y, x * z, x * y, y * y, y * z, x * z, y * z, z * z
        turn = multiply(turn, tuple([one - 2 * entry for one, entry in zip(linear_of(IDENTITY), outer, strict=True)]))
    return multiply(partial_turn(turn, share), blended(linear_of(IDENTITY), relative(turn, linear), share))


def _volume(linear: Linear) -> float:
    a, b, c, d, e, f, g, h, i = linear
    return dot((a, b, c), cross((d, e, f), (g, h, i)))
