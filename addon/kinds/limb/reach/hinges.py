"""Which way a chain bends when its pose does not say: when it is straight, or a little past that."""

from collections.abc import Sequence
from functools import lru_cache
from math import atan2, copysign, hypot, radians, sqrt
from typing import NamedTuple

from ....maths.limb.directions import across, any_across
from ....maths.scalar import (
    ZERO,
    Affine,
    Vector,
    cross,
    dot,
    invert,
    linear_of,
    origin_of,
    scaled,
    subtract,
    transform,
    unit,
)
from ....maths.tolerances import IN_LINE, ROUNDING

# How far a pose may bend, about a hinge and sideways to it, and still count as straight. The less sure the hinge,
# the sooner the pose is believed instead.
_KNOWN = (radians(12), radians(12))
_USUAL = (radians(6), radians(1))
_GUESSED = (radians(1), radians(1))
_BLEND = 1.5  # From this many times as far, the pose alone counts.
CLEARLY_BENT = _BLEND * _KNOWN[0]

_ALIKE = 0.9  # The cosine within which two axes point the same way.
_FADE = 4.0  # In the slack of a chain: how far its end moves before the hinge has taken over.


class Hinge(NamedTuple):
    axis: Vector  # Across the segment before the joint. The joint folds counterclockwise about it.
    angle: float  # How bent the joint is at rest; 0 where the axis is a guess.
    limits: tuple[float, float]


def hinge_of(poses: Sequence[Affine], rests: tuple[Affine, ...] | None, joint: int, direction: Vector) -> Hinge:
    """Return the hinge at a member's origin. `direction` is that of the segment before it."""
    if bend := _rest_bends(rests)[joint] if rests else _object_bend(poses, joint):
        (x, y, z), angle = bend
        a, b, c, _, d, e, f, _, g, h, i, _ = poses[joint - 1]
        axis = cross(direction, (a * x + b * y + c * z, d * x + e * y + f * z, g * x + h * y + i * z))
        if (axis := unit(axis, ZERO)) is not ZERO:
            return Hinge(axis, angle, _KNOWN)
    return guessed_hinge(poses[joint], direction)


def guessed_hinge(pose: Affine, direction: Vector) -> Hinge:
    """Return a member's X as its hinge, or its Z if the limb runs along X."""
    x, y, z = _axes(pose)
    if abs(dot(x, direction)) < _ALIKE and (axis := across(x, direction)):
        return Hinge(scaled(axis, copysign(1, dot(x, cross(y, z)))), 0.0, _USUAL)
    return Hinge(across(z, direction) or any_across(direction), 0.0, _GUESSED)


def straightness(about: float, sideways: float, limits: tuple[float, float]) -> float:
    """Return how much the hinge counts, from 0 to 1, for a pose that is bent by these angles."""
    return _smooth((_BLEND - hypot(about / limits[0], sideways / limits[1])) / (_BLEND - 1))


def hinge_fade(displacement: float, length: float, span: float) -> float:
    """Return how far the hinge has taken over, from 0 to 1: a chain whose end stays keeps its pose."""
    return _smooth(displacement / (_FADE * (length - span) + ROUNDING * length))


def _smooth(share: float) -> float:
    return 0.0 if share <= 0 else 1.0 if share >= 1 else share * share * (3 - 2 * share)


def _axes(pose: Affine) -> tuple[Vector, Vector, Vector]:
    a, b, c, d, e, f, g, h, i = linear_of(pose)
    return unit((a, d, g), ZERO), unit((b, e, h), ZERO), unit((c, f, i), ZERO)


@lru_cache(maxsize=1024)
def _rest_bends(rests: tuple[Affine, ...]) -> dict[int, tuple[Vector, float] | None]:
    joints = range(1, len(rests) - 1)
    return {
        joint: _bend(_seen(rests[joint - 1], rests[joint]), _seen(rests[joint - 1], rests[joint + 1]))
        for joint in joints
    }


def _object_bend(poses: Sequence[Affine], joint: int) -> tuple[Vector, float] | None:
    """Objects have no rest. Two that are turned much alike, as art is, are taken to rest exactly alike."""
    before, middle, after = poses[joint - 1 : joint + 2]
    if min(map(dot, _axes(before), _axes(middle))) < _ALIKE:
        return None
    (a, b, c), (x, y, z) = _seen(before, middle), _seen(middle, after)
    return _bend((a, b, c), (a + x, b + y, c + z))


def _seen(member: Affine, child: Affine) -> Vector:
    inverse = invert(member)
    return transform(inverse, origin_of(child)) if inverse else ZERO


def _bend(joint: Vector, beyond: Vector) -> tuple[Vector, float] | None:
    """Return the way in which a chain from the origin turns off at a joint, and the angle; None if it is straight."""
    first, second = unit(joint, ZERO), unit(subtract(beyond, joint), ZERO)
    normal = cross(first, second)
    sine = sqrt(dot(normal, normal))
    return (second, atan2(sine, dot(first, second))) if sine > IN_LINE else None
