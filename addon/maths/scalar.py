"""Vectors and matrices as tuples of floats. For one owner this is some fifty times quicker than numpy."""

from math import sqrt

import numpy as np

from .tolerances import FLAT_RATIO, TINY

Vector = tuple[float, float, float]
Linear = tuple[float, ...]  # Nine entries, row by row, acting on column vectors.
Affine = tuple[float, ...]  # Twelve: the top three rows of a 4x4 matrix.

ZERO: Vector = (0.0, 0.0, 0.0)
ONES: Vector = (1.0, 1.0, 1.0)
IDENTITY_LINEAR: Linear = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0)
IDENTITY: Affine = (1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Rotation(tuple[float, ...]):
    """A `Linear` that is known to be a rotation, but for rounding."""

    __slots__ = ()


def compose(first: Affine, second: Affine) -> Affine:
    """Return first @ second."""
    a, b, c, x, d, e, f, y, g, h, i, z = first
    j, k, m, u, n, o, p, v, q, r, s, w = second
    return (
        a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s, a * u + b * v + c * w + x,
        d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s, d * u + e * v + f * w + y,
        g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s, g * u + h * v + i * w + z,
    )  # fmt: skip


def multiply(first: Linear, second: Linear) -> Linear:
    """Return first @ second."""
    a, b, c, d, e, f, g, h, i = first
    j, k, m, n, o, p, q, r, s = second
    return (
        a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s,
        d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s,
        g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s,
    )  # fmt: skip


def invert(matrix: Affine) -> Affine | None:
    """Return the inverse, or None for a map that is flat or broken."""
    a, b, c, x, d, e, f, y, g, h, i, z = matrix
    j, k, m = e * i - f * h, c * h - b * i, b * f - c * e
    n, o, p = f * g - d * i, a * i - c * g, c * d - a * f
    q, r, s = d * h - e * g, b * g - a * h, a * e - b * d
    determinant = a * j + b * n + c * q
    size = (a * a + b * b + c * c + d * d + e * e + f * f + g * g + h * h + i * i) * (
        j * j + k * k + m * m + n * n + o * o + p * p + q * q + r * r + s * s
    )
    if not determinant * determinant > FLAT_RATIO * FLAT_RATIO * size + TINY**4:
        return None
    t = 1 / determinant
    return (
        j * t, k * t, m * t, -(j * x + k * y + m * z) * t,
        n * t, o * t, p * t, -(n * x + o * y + p * z) * t,
        q * t, r * t, s * t, -(q * x + r * y + s * z) * t,
    )  # fmt: skip


def inverse(matrix: Affine) -> Affine:
    """Return the inverse; for a flat map, its pseudo-inverse."""
    if found := invert(matrix):
        return found
    linear = tuple(np.linalg.pinv(np.reshape(linear_of(matrix), (3, 3)), FLAT_RATIO).ravel().tolist())
    return affine(linear, scaled(turn(linear, origin_of(matrix)), -1.0))


def change_between(before: Affine, after: Affine) -> Affine:
    """Return the map that takes one pose to another. What a flat pose leaves open stays as it is."""
    if found := invert(before):
        return compose(after, found)
    gap = tuple([new - old for old, new in zip(before, after, strict=True)])
    return tuple([one + more for one, more in zip(IDENTITY, compose(gap, inverse(before)), strict=True)])


def transform(matrix: Affine, point: Vector) -> Vector:
    a, b, c, x, d, e, f, y, g, h, i, z = matrix
    u, v, w = point
    return a * u + b * v + c * w + x, d * u + e * v + f * w + y, g * u + h * v + i * w + z


def turn(linear: Linear, vector: Vector) -> Vector:
    a, b, c, d, e, f, g, h, i = linear
    u, v, w = vector
    return a * u + b * v + c * w, d * u + e * v + f * w, g * u + h * v + i * w


def transposed(linear: Linear) -> Linear:
    a, b, c, d, e, f, g, h, i = linear
    return a, d, g, b, e, h, c, f, i


def affine(linear: Linear, origin: Vector) -> Affine:
    a, b, c, d, e, f, g, h, i = linear
    return a, b, c, origin[0], d, e, f, origin[1], g, h, i, origin[2]


def linear_of(matrix: Affine) -> Linear:
    a, b, c, _, d, e, f, _, g, h, i, _ = matrix
    return a, b, c, d, e, f, g, h, i


def origin_of(matrix: Affine) -> Vector:
    return matrix[3], matrix[7], matrix[11]


def add(first: Vector, second: Vector, share: float = 1.0) -> Vector:
    """Return first + share * second."""
    return first[0] + share * second[0], first[1] + share * second[1], first[2] + share * second[2]


def subtract(first: Vector, second: Vector) -> Vector:
    return first[0] - second[0], first[1] - second[1], first[2] - second[2]


def scaled(vector: Vector, factor: float) -> Vector:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


def dot(first: Vector, second: Vector) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


def cross(first: Vector, second: Vector) -> Vector:
    a, b, c = first
    d, e, f = second
    return b * f - c * e, c * d - a * f, a * e - b * d


def unit(vector: Vector, fallback: Vector) -> Vector:
    """Return the vector at length 1, or `fallback` if it has no length."""
    x, y, z = vector
    length = sqrt(x * x + y * y + z * z)
    return (x / length, y / length, z / length) if length > TINY else fallback
