"""The turn in a linear map: finding it, and taking a share of it."""

from math import atan2, dist, hypot, pi, sqrt

from ..rotation.scalar import about, orientation, partial_turn
from ..scalar import ZERO, Affine, Linear, Vector, affine, dot, invert, linear_of, multiply, transposed
from ..tolerances import CLOSE_ENOUGH

_UNMIRRORED = (1.0, 1.0, 1.0)
_POLAR_STEPS = 20


def turn_between(start: Linear, end: Linear) -> Linear | None:
    """Return the rotation that turns one linear map as another is turned, or None if either is flat."""
    first, second = orientation(start, _UNMIRRORED), orientation(end, _UNMIRRORED)
    return first and second and multiply(second, transposed(first))


def nearest_turn(matrix: Affine) -> Linear | None:
    """Return what is left of a map without its stretch, by Newton's method; None if it is flat."""
    linear = linear_of(matrix)
    for _ in range(_POLAR_STEPS):
        if (inverse := invert(affine(linear, ZERO))) is None:
            break
        other = transposed(linear_of(inverse))
        factor = sqrt(hypot(*other) / hypot(*linear))
        earlier, linear = (
            linear,
            tuple([(own * factor + its / factor) / 2 for own, its in zip(linear, other, strict=True)]),
        )
        if dist(earlier, linear) < CLOSE_ENOUGH:
            return linear
    return None


def share_of(rotation: Linear, share: float) -> Linear:
    """Return a share of a rotation, the short way round."""
    if share == 1:
        return rotation
    if partial := partial_turn(rotation, share):
        return partial
    # Half a turn: the columns of rotation + identity all lie along its axis.
    a, b, c, d, e, f, g, h, i = rotation
    x, y, z = max((a + 1, d, g), (b, e + 1, h), (c, f, i + 1), key=lambda column: dot(column, column))
    length = (x * x + y * y + z * z) ** 0.5
    return about(x / length, y / length, z / length, share * pi)


def twist_about(rotation: Linear, axis: Vector) -> float:
    """Return the angle by which a rotation rolls about an axis, apart from its swing."""
    a, b, c, d, e, f, g, h, i = rotation
    x, y, z = axis
    along = x * (a * x + b * y + c * z) + y * (d * x + e * y + f * z) + z * (g * x + h * y + i * z)
    return atan2(x * (h - f) + y * (c - g) + z * (d - b), a + e + i - along)
