"""Which way a chain bends when its pose does not say: when it is straight, or a little past that."""

from functools import lru_cache
from math import atan2, copysign, dist, hypot, radians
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
    turn,
    unit,
)
from ....maths.tolerances import IN_LINE, ROUNDING, SAME_VALUE

# The settings that say where each joint sticks out, from the base on, in the axes of the member before that joint.
SIDES = ("bend_side", "second_side", "third_side")

# How far a pose may bend, about a hinge and sideways to it, and still count as straight. The less sure the hinge,
# the sooner the pose is believed instead.
KNOWN = (radians(12), radians(12))
_USUAL = (radians(6), radians(1))
_GUESSED = (radians(1), radians(1))
_BLEND = 1.5  # From this many times as far, the pose alone counts.
HALF_BELIEVED = (1 + _BLEND) / 2  # A flat chain cannot swivel from one to the other, and changes over here.
CLEARLY_BENT = _BLEND * KNOWN[0]

_ALIKE = 0.9  # The cosine within which two axes point the same way.
_FADE = 4.0  # In the slack of a chain: how far its end moves before the hinge has taken over.


# The way in which a chain turns off at a joint, in the axes of the member before it, and the angle.
_Bend = tuple[Vector, float]


class Limb(NamedTuple):
    """A chain's members and end as they come in, and what is known of their joints."""

    poses: tuple[Affine, ...]
    rests: tuple[Affine, ...] | None
    joints: tuple[int, ...]  # Into both: the base, each member that is no twist bone, and the end.
    sides: tuple[Vector, ...]  # Where the first joints stick out, as `SIDES` store it; none without a Bend Side.

    @property
    def middle(self) -> int:
        """The member whose joint points at the pole."""
        return self.joints[(len(self.joints) - 1) // 2]


class Hinge(NamedTuple):
    axis: Vector  # Across the segment before the joint. The joint folds counterclockwise about it.
    angle: float  # Its share of a fold: as stored, or how bent it is at rest. 0 where the axis is a guess.
    limits: tuple[float, float]


def hinge_of(limb: Limb, joint: int, direction: Vector) -> Hinge:
    """Return the hinge at a joint. `direction` is that of the segment before it."""
    poses, rests, joints, sides = limb
    linear = linear_of(poses[joints[joint] - 1])
    if joint <= len(sides) and (axis := unit(cross(turn(linear, sides[joint - 1]), direction), ZERO)) is not ZERO:
        return Hinge(axis, hypot(*sides[joint - 1]) if joint > 1 else 1.0, KNOWN)
    bend = _rest_bend(rests, joints, joint) if rests and not _is_heap(rests, joints) else _object_bend(limb, joint)
    own = unit(cross(direction, turn(linear, bend[0])), ZERO) if bend else ZERO
    if sides and joint > 1:  # A joint with no side of its own folds as it rests, or if that is straight as the first.
        first = unit(subtract(origin_of(poses[joints[1]]), origin_of(poses[0])), direction)
        is_clear = bend and bend[1] > KNOWN[0] and own is not ZERO
        if borrowed := own if is_clear else across(hinge_of(limb, 1, first).axis, direction):
            return Hinge(borrowed, 1.0, KNOWN)
    return Hinge(own, bend[1], KNOWN) if bend and own is not ZERO else guessed_hinge(poses[joints[joint]], direction)


@lru_cache(maxsize=1024)
def outward_way(rests: tuple[Affine, ...] | None, joint: int, side: Vector) -> float:
    """Return 1 or -1: the way round by which a joint that is bent backwards passes away from the body, or below."""
    if not rests:
        return 1.0
    axis = cross(turn(linear_of(rests[joint - 1]), side), subtract(origin_of(rests[-1]), origin_of(rests[0])))
    return copysign(1, dot(axis, (copysign(2, rests[0][3]), 0.0, -1.0)))


def guessed_hinge(pose: Affine, direction: Vector) -> Hinge:
    """Return a member's X as its hinge, or its Z if the limb runs along X."""
    x, y, z = _axes(pose)
    if abs(dot(x, direction)) < _ALIKE and (axis := across(x, direction)):
        return Hinge(scaled(axis, copysign(1, dot(x, cross(y, z)))), 0.0, _USUAL)
    return Hinge(across(z, direction) or any_across(direction), 0.0, _GUESSED)


def straightness(about: float, sideways: float, limits: tuple[float, float]) -> float:
    """Return how much the hinge counts, from 0 to 1, for a pose that is bent by these angles."""
    return smooth((_BLEND - hypot(about / limits[0], sideways / limits[1])) / (_BLEND - 1))


def hinge_fade(displacement: float, length: float, span: float) -> float:
    """Return how far the hinge has taken over, from 0 to 1: a chain whose end stays keeps its pose."""
    return smooth(displacement / (_FADE * (length - span) + ROUNDING * length))


def smooth(share: float) -> float:
    """Ease from 0 to 1."""
    return 0.0 if share <= 0 else 1.0 if share >= 1 else share * share * (3 - 2 * share)


def _axes(pose: Affine) -> tuple[Vector, Vector, Vector]:
    a, b, c, d, e, f, g, h, i = linear_of(pose)
    return unit((a, d, g), ZERO), unit((b, e, h), ZERO), unit((c, f, i), ZERO)


@lru_cache(maxsize=1024)
def _is_heap(rests: tuple[Affine, ...], joints: tuple[int, ...]) -> bool:
    """Tell whether the joints all rest in one place. Such a rest says nothing."""
    return all(dist(origin_of(rests[0]), origin_of(rests[index])) < SAME_VALUE for index in joints)


@lru_cache(maxsize=1024)
def _rest_bend(rests: tuple[Affine, ...], joints: tuple[int, ...], joint: int) -> _Bend | None:
    start, middle, end = (_seen(rests[joints[joint] - 1], rests[index]) for index in joints[joint - 1 : joint + 2])
    return _bend(subtract(middle, start), subtract(end, middle))


def _object_bend(limb: Limb, joint: int) -> _Bend | None:
    """Objects have no rest. Two that are turned much alike, as art is, are taken to rest exactly alike."""
    start, middle, end = (limb.poses[index] for index in limb.joints[joint - 1 : joint + 2])
    is_alike = min(map(dot, _axes(start), _axes(middle))) >= _ALIKE
    return _bend(_seen(start, middle), _seen(middle, end)) if is_alike else None


def _seen(member: Affine, child: Affine) -> Vector:
    inverse = invert(member)
    return transform(inverse, origin_of(child)) if inverse else ZERO


def _bend(first: Vector, second: Vector) -> _Bend | None:
    """Return the bend from one segment to the next; None if they are in line."""
    first, second = unit(first, ZERO), unit(second, ZERO)
    sine = hypot(*cross(first, second))
    return (second, atan2(sine, dot(first, second))) if sine > IN_LINE else None
