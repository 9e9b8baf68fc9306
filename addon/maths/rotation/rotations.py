"""One rotation as a matrix, Euler angles, a quaternion, a rotation vector, or a swing and a twist.

Euler angles are always listed as X, Y, Z, whatever their order. An order is an index into XYZ, XZY, YXZ, YZX, ZXY, ZYX.
"""

from itertools import permutations
from math import atan2, copysign, cos, dist, hypot, pi, remainder, sin, sqrt, tau
from operator import itemgetter

import numpy as np

from ..arrays import Floats
from ..scalar import ZERO, Linear, Rotation, Vector, add, dot, multiply, subtract, transposed
from ..tolerances import GIMBAL_LOCK, HINT_WEIGHT, ROUNDING, SAME_POSE, TINY

Quaternion = tuple[float, float, float, float]  # w, x, y, z

_BACKWARDS = -0.99  # The cosine of a swing that is nearly half a turn.
# For each Euler order: its axes as they act, and whether that renaming is a mirror, which reverses the angles.
ACTING = tuple(permutations(range(3)))
_PARITIES = (1.0, -1.0, -1.0, 1.0, 1.0, -1.0)
_LISTED = tuple(tuple(axes.index(axis) for axis in range(3)) for axes in ACTING)
_LIST = tuple(itemgetter(*places) for places in _LISTED)
_RENAME = tuple(itemgetter(*(3 * row + column for row in axes for column in axes)) for axes in ACTING)
_RESTORE = tuple(itemgetter(*(3 * row + column for row in axes for column in axes)) for axes in _LISTED)


def orientation(linear: Linear, mirrored: Vector, euler: Vector = ZERO, order: int = 0) -> Linear:
    """Return the rotation in a linear map. Under shear it keeps Y, the axis of a bone.

    The axes that `mirrored` marks with -1 count as reversed, and X takes the blame for any other mirror.
    The Euler angles settle what zero scale leaves open.
    """
    if type(linear) is Rotation:
        return linear
    a, b, c, d, e, f, g, h, i = linear
    scale = mirrored[1] / (sqrt(b * b + e * e + h * h) + TINY)
    b, e, h = b * scale, e * scale, h * scale
    u, v, w = e * i - h * f, h * c - b * i, b * f - e * c
    volume = a * u + d * v + g * w
    if not volume * volume > ROUNDING * ROUNDING * (a * a + d * d + g * g) * (c * c + f * f + i * i):
        return _flat_orientation(linear, mirrored, from_euler(euler, order))
    # X goes halfway between its own direction and the one that Z asks for.
    along = a * b + d * e + g * h
    a, d, g = a - along * b, d - along * e, g - along * h
    scale = copysign(sqrt((u * u + v * v + w * w) / (a * a + d * d + g * g)), volume)
    a, d, g = a * scale + u, d * scale + v, g * scale + w
    scale = mirrored[2] / sqrt(a * a + d * d + g * g)
    a, d, g = a * scale, d * scale, g * scale
    return a, b, d * h - g * e, d, e, g * b - a * h, g, h, a * e - d * b


def _flat_orientation(linear: Linear, mirrored: Vector, hint: Linear) -> Linear:
    axes = np.reshape(linear, (3, 3))
    axes = axes * mirrored / np.maximum(np.linalg.norm(axes, axis=0), TINY) + HINT_WEIGHT * np.reshape(hint, (3, 3))
    return tuple(nearest_rotations(np.nan_to_num(axes)).ravel().tolist())


def nearest_rotations(linears: Floats) -> Floats:
    """Return the rotations nearest to (..., 3, 3) maps."""
    left, _, right = np.linalg.svd(linears)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    return np.asarray(left @ right)


def relative(first: Linear, second: Linear) -> Linear:
    """Return first.T @ second: the second map, as seen from the first rotation."""
    return multiply(transposed(first), second)


def from_euler(angles: Vector, order: int) -> Linear:
    """Return the rotation that these angles spell."""
    (first, middle, last), parity = ACTING[order], _PARITIES[order]
    x, y, z = angles[first] * parity, angles[middle] * parity, angles[last] * parity
    sx, sy, sz, cx, cy, cz = sin(x), sin(y), sin(z), cos(x), cos(y), cos(z)
    rotation = (
        cy * cz, sx * sy * cz - cx * sz, cx * sy * cz + sx * sz,
        cy * sz, sx * sy * sz + cx * cz, cx * sy * sz - sx * cz,
        -sy, sx * cy, cx * cy,
    )  # fmt: skip
    return _RESTORE[order](rotation) if order else rotation


def spells(angles: Vector, order: int, rotation: Linear) -> bool:
    """Tell whether Euler angles give a rotation, but for noise."""
    return dist(from_euler(angles, order), rotation) < SAME_POSE


def to_euler(rotation: Linear, order: int) -> Vector:
    """Return the spelling whose middle angle is within a quarter turn."""
    a, b, c, d, e, f, g, _, _ = _RENAME[order](rotation) if order else rotation
    cosine, parity = hypot(a, d), _PARITIES[order]
    if cosine <= GIMBAL_LOCK * GIMBAL_LOCK:
        a, d = 1.0, 0.0
    # Taken from what the last angle leaves, the first makes up for its noise near gimbal lock.
    angles = atan2(d * c - a * f, a * e - d * b) * parity, atan2(-g, cosine) * parity, atan2(d, a) * parity
    return _LIST[order](angles) if order else angles


def other_spelling(angles: Vector, order: int) -> Vector:
    """Return the same rotation with its middle angle on the other side of a quarter turn."""
    x, y, z = angles
    middle = ACTING[order][1]
    return (
        remainder(pi - x if middle == 0 else pi + x, tau),
        remainder(pi - y if middle == 1 else pi + y, tau),
        remainder(pi - z if middle == 2 else pi + z, tau),
    )


def gimbal_slide(angles: Vector, order: int) -> Vector | None:
    """Return the change of angles that leaves a gimbal-locked rotation as it is, or None if it is not locked."""
    tilt = angles[ACTING[order][1]]
    if abs(cos(tilt)) >= GIMBAL_LOCK:
        return None
    slide: Vector = _LIST[order]((1.0, 0.0, copysign(1, sin(tilt)) * _PARITIES[order]))
    return slide


def wound_to(angles: Vector, near: Vector) -> Vector:
    """Return the angles with the whole turns that bring them nearest to others."""
    (x, y, z), (u, v, w) = angles, near
    return u + remainder(x - u, tau), v + remainder(y - v, tau), w + remainder(z - w, tau)


def nearest_spelling(angles: Vector, order: int, near: Vector) -> Vector:
    """Return these angles or their other spelling, with whole turns added, whichever is nearer to `near`."""
    first = wound_to(angles, near)
    # Both outer angles of the other spelling are half a turn away, so it can win only from this far.
    if (gap := dist(first, near)) > pi / sqrt(2):
        second = wound_to(other_spelling(angles, order), near)
        return second if dist(second, near) < gap else first
    return first


def nearest_euler(rotation: Linear, order: int, near: Vector) -> Vector:
    """Return the angles of a rotation that are nearest to `near`."""
    angles = nearest_spelling(to_euler(rotation, order), order, near)
    slide = gimbal_slide(angles, order)
    return add(angles, slide, dot(slide, subtract(near, angles)) / 2) if slide else angles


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


def to_quaternion(rotation: Linear) -> Quaternion:
    """Return a multiple of the rotation's quaternion, with w >= 0. It is at least 1 long."""
    a, b, c, d, e, f, g, h, i = rotation
    # Each of these four is such a multiple, and the longest is the most exact.
    trace = a + e + i
    if trace >= a and trace >= e and trace >= i:
        return 1 + trace, h - f, c - g, d - b
    if a >= e and a >= i:
        w, x, y, z = h - f, 1 + 2 * a - trace, b + d, c + g
    elif e >= i:
        w, x, y, z = c - g, b + d, 1 + 2 * e - trace, f + h
    else:
        w, x, y, z = d - b, c + g, f + h, 1 + 2 * i - trace
    return (abs(w), x, y, z) if w >= 0 else (-w, -x, -y, -z)


def to_vector(rotation: Linear) -> Vector:
    """Return the rotation's axis times its angle, which is at most half a turn."""
    w, x, y, z = to_quaternion(rotation)
    sine = hypot(x, y, z) + TINY
    scale = 2 * atan2(sine, w) / sine
    return x * scale, y * scale, z * scale


def from_vector(vector: Vector, share: float = 1.0) -> Linear:
    """Return the rotation about a vector by this share of its length."""
    x, y, z = vector
    angle = hypot(x, y, z) + TINY
    return about(x / angle, y / angle, z / angle, angle * share)


def partial_turn(rotation: Linear, share: float) -> Linear:
    """Return a share of a rotation, the short way round."""
    return from_vector(to_vector(rotation), share)


def to_swing_twist(rotation: Linear) -> Vector:
    """Split a rotation into a twist about Y and then a swing of Y, which is a rotation vector.

    Return the swing about X, the twist, and the swing about Z.
    """
    a, b, c, _, e, _, g, h, i = rotation
    if e < _BACKWARDS:  # What tells the twist fades into the noise here, so take the swing from the quaternion.
        w, x, y, z = to_quaternion(rotation)
        twist, swing = 2 * atan2(y, w), 2 * atan2(hypot(x, z), hypot(w, y))
        heading = atan2(z, x) - twist / 2
        return swing * cos(heading), twist, swing * sin(heading)
    sine = hypot(b, h) + TINY
    scale = atan2(sine, e) / sine
    return h * scale, atan2(c - g, a + i), -b * scale


def from_swing_twist(angles: Vector) -> Linear:
    """Undo `to_swing_twist`."""
    x, twist, z = angles
    swing = hypot(x, z) + TINY
    a, b, c, d, e, f, g, h, i = about(x / swing, 0.0, z / swing, swing)
    sine, cosine = sin(twist), cos(twist)
    return (
        a * cosine - c * sine, b, a * sine + c * cosine,
        d * cosine - f * sine, e, d * sine + f * cosine,
        g * cosine - i * sine, h, g * sine + i * cosine,
    )  # fmt: skip
