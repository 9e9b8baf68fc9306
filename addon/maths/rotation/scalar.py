"""Rotations in plain floats. Each function does for one rotation what its namesake does for arrays."""

from itertools import permutations
from math import atan2, copysign, cos, hypot, pi, remainder, sin, sqrt, tau
from operator import itemgetter

from ..scalar import Linear, Vector
from ..tolerances import GIMBAL_LOCK, ROUNDING, TINY

# For each Euler order: its axes as they act, and whether that renaming is a mirror, which reverses the angles.
ACTING = tuple(permutations(range(3)))
_PARITIES = (1.0, -1.0, -1.0, 1.0, 1.0, -1.0)
_LISTED = tuple(tuple(axes.index(axis) for axis in range(3)) for axes in ACTING)
_LIST = tuple(itemgetter(*places) for places in _LISTED)
_RENAME = tuple(itemgetter(*(3 * row + column for row in axes for column in axes)) for axes in ACTING)
_RESTORE = tuple(itemgetter(*(3 * row + column for row in axes for column in axes)) for axes in _LISTED)


class Rotation(tuple[float, ...]):
    """A `Linear` that is known to be a rotation, but for rounding."""

    __slots__ = ()


def orientation(linear: Linear, mirrored: Vector) -> Linear | None:
    """Return the rotation in a linear map, or None if the map is flat."""
    if type(linear) is Rotation:
        return linear
    a, b, c, d, e, f, g, h, i = linear
    scale = mirrored[1] / (sqrt(b * b + e * e + h * h) + TINY)
    b, e, h = b * scale, e * scale, h * scale
    u, v, w = e * i - h * f, h * c - b * i, b * f - e * c
    volume = a * u + d * v + g * w
    if not volume * volume > ROUNDING * ROUNDING * (a * a + d * d + g * g) * (c * c + f * f + i * i):
        return None
    along = a * b + d * e + g * h
    a, d, g = a - along * b, d - along * e, g - along * h
    scale = copysign(sqrt((u * u + v * v + w * w) / (a * a + d * d + g * g)), volume)
    a, d, g = a * scale + u, d * scale + v, g * scale + w
    scale = mirrored[2] / sqrt(a * a + d * d + g * g)
    a, d, g = a * scale, d * scale, g * scale
    return a, b, d * h - g * e, d, e, g * b - a * h, g, h, a * e - d * b


def relative(first: Linear, second: Linear) -> Linear:
    """Return first.T @ second: the second map, as seen from the first rotation."""
    a, d, g, b, e, h, c, f, i = first
    j, k, m, n, o, p, q, r, s = second
    return (
        a * j + b * n + c * q, a * k + b * o + c * r, a * m + b * p + c * s,
        d * j + e * n + f * q, d * k + e * o + f * r, d * m + e * p + f * s,
        g * j + h * n + i * q, g * k + h * o + i * r, g * m + h * p + i * s,
    )  # fmt: skip


def from_euler(angles: Vector, order: int) -> Linear:
    (first, middle, last), parity = ACTING[order], _PARITIES[order]
    x, y, z = angles[first] * parity, angles[middle] * parity, angles[last] * parity
    sx, sy, sz, cx, cy, cz = sin(x), sin(y), sin(z), cos(x), cos(y), cos(z)
    rotation = (
        cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz,
        cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz,
        -sy, sx * cy, cx * cy,
    )  # fmt: skip
    return _RESTORE[order](rotation) if order else rotation


def to_euler(rotation: Linear, order: int) -> Vector:
    """Return the spelling whose middle angle is within a quarter turn."""
    a, b, c, d, e, f, g, _, _ = _RENAME[order](rotation) if order else rotation
    cosine, parity = hypot(a, d), _PARITIES[order]
    if cosine <= GIMBAL_LOCK * GIMBAL_LOCK:
        a, d = 1.0, 0.0
    angles = atan2(d * c - a * f, a * e - d * b) * parity, atan2(-g, cosine) * parity, atan2(d, a) * parity
    return _LIST[order](angles) if order else angles


def other_spelling(angles: Vector, order: int) -> Vector:
    x, y, z = angles
    middle = ACTING[order][1]
    return (
        remainder(pi - x if middle == 0 else pi + x, tau),
        remainder(pi - y if middle == 1 else pi + y, tau),
        remainder(pi - z if middle == 2 else pi + z, tau),
    )


def nearest_euler(rotation: Linear, order: int, near: Vector) -> Vector:
    angles, (u, v, w) = to_euler(rotation, order), near
    x, y, z = remainder(angles[0] - u, tau), remainder(angles[1] - v, tau), remainder(angles[2] - w, tau)
    # Both outer angles of the other spelling are half a turn away, so it can win only from this far.
    if (gap := x * x + y * y + z * z) > pi * pi / 2:
        a, b, c = other_spelling(angles, order)
        a, b, c = remainder(a - u, tau), remainder(b - v, tau), remainder(c - w, tau)
        if a * a + b * b + c * c < gap:
            x, y, z = a, b, c
    first, middle, last = ACTING[order]
    if cos(angles[middle]) < GIMBAL_LOCK:
        gaps, sign = [x, y, z], copysign(1, angles[middle]) * _PARITIES[order]
        slide = (gaps[first] + sign * gaps[last]) / 2
        gaps[first] -= slide
        gaps[last] -= sign * slide
        x, y, z = gaps
    return u + x, v + y, w + z


def about(x: float, y: float, z: float, angle: float) -> Linear:
    """Return the rotation about a unit axis."""
    sine, cosine = sin(angle), cos(angle)
    rest = 1 - cosine
    xy, xz, yz, u, v, w = x * y * rest, x * z * rest, y * z * rest, x * sine, y * sine, z * sine
    return (
        cosine + x * x * rest, xy - w, xz + v,
        xy + w, cosine + y * y * rest, yz - u,
        xz - v, yz + u, cosine + z * z * rest,
    )  # fmt: skip


def partial_turn(rotation: Linear, share: float) -> Linear | None:
    """Return a share of a rotation, or None for half a turn, which has no short way round."""
    a, b, c, d, e, f, g, h, i = rotation
    x, y, z, cosine = h - f, c - g, d - b, a + e + i - 1
    sine = sqrt(x * x + y * y + z * z) + TINY
    if sine < ROUNDING and cosine < 0:
        return None
    return about(x / sine, y / sine, z / sine, share * atan2(sine, cosine))


def to_swing_twist(rotation: Linear) -> Vector | None:
    """Return None where Y points backwards, since no twist can be told from a swing there."""
    a, b, c, _, e, _, g, h, i = rotation
    if e < ROUNDING - 1:
        return None
    sine = hypot(b, h) + TINY
    scale = atan2(sine, e) / sine
    return h * scale, atan2(c - g, a + i), -b * scale


def from_swing_twist(angles: Vector) -> Linear:
    x, twist, z = angles
    swing = hypot(x, z) + TINY
    a, b, c, d, e, f, g, h, i = about(x / swing, 0.0, z / swing, swing)
    sine, cosine = sin(twist), cos(twist)
    return (
        a * cosine - c * sine, b, a * sine + c * cosine,
        d * cosine - f * sine, e, d * sine + f * cosine,
        g * cosine - i * sine, h, g * sine + i * cosine,
    )  # fmt: skip
