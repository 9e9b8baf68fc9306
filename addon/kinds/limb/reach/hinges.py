"""Which way a chain bends when its pose does not say: when it is straight, or a little past that."""

from functools import lru_cache
from math import atan2, copysign, dist, hypot, radians
from typing import NamedTuple

from ....maths.limb.directions import across, any_across, is_bow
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

# How far a pose may bend, about a hinge and sideways to it, and still count as straight. The less sure the hinge,
# the sooner the pose is believed instead.
KNOWN = (radians(12), radians(12))
_USUAL = (radians(6), radians(1))
_GUESSED = (radians(1), radians(1))
_BLEND = 1.5  # From this many times as far, the pose alone counts.
HALF_BELIEVED = (1 + _BLEND) / 2  # A flat chain cannot swivel from one to the other, and changes over here.
CLEARLY_BENT = _BLEND * KNOWN[0]
OWN_HINGE = KNOWN[0]  # In a longer chain, a joint that rests bent by more than this goes by no stored side.

_ALIKE = 0.9  # The cosine within which two axes point the same way.
_FADE = 4.0  # In the slack of a chain: how far its end moves before the hinge has taken over.


# The way in which a chain turns off at a joint, in the axes of the member before it, and the angle.
_Bend = tuple[Vector, float]


class Limb(NamedTuple):
    """A chain's members and end as they come in, and what is known of their joints."""

    poses: tuple[Affine, ...]
    rests: tuple[Affine, ...] | None
    joints: tuple[int, ...]  # Into both: the base, each member that is no twist bone, and the end.
    side: Vector  # Where the middle joint sticks out, in the base's own axes; zero if that is not stored.
    reversed_joints: tuple[bool, ...]  # Those that fold the other way than that, from the end's parent up.

    @property
    def middle(self) -> int:
        """The member whose joint points at the pole."""
        return self.joints[(len(self.joints) - 1) // 2]


class Hinge(NamedTuple):
    axis: Vector  # Across the segment before the joint. The joint folds counterclockwise about it.
    angle: float  # How bent the joint is at rest; 0 where the axis is a guess.
    limits: tuple[float, float]


def hinge_of(limb: Limb, joint: int, direction: Vector) -> Hinge:
    """Return the hinge at a joint. `direction` is that of the segment before it."""
    poses, rests, joints, side, reversed_joints = limb
    if rests and _is_heap(rests, joints):
        rests = None
    if (from_end := len(poses) - 2 - joints[joint]) < len(reversed_joints) and reversed_joints[from_end]:
        side = scaled(side, -1.0)
    if bend := _rest_bend(rests, joints, side, joint) if rests else _object_bend(poses, joints, side, joint):
        axis = unit(cross(direction, turn(linear_of(poses[joints[joint] - 1]), bend[0])), ZERO)
        if axis is not ZERO:
            bow = bow_of(rests, joints, side)  # Such a limb is as straight as it gets while it is still bent.
            return Hinge(axis, bend[1], (KNOWN[0] + bow, KNOWN[1] + bow))
    return guessed_hinge(poses[joints[joint]], direction)


@lru_cache(maxsize=1024)
def bow_of(rests: tuple[Affine, ...] | None, joints: tuple[int, ...], side: Vector) -> float:
    """Return the angle by which two segments rest bent across their stored side, as knock knees do; or 0."""
    if not (rests and len(joints) == 3 and any(side)):
        return 0.0
    start, middle, end = (origin_of(rests[index]) for index in joints)
    if not (bend := _bend(first := subtract(middle, start), subtract(end, middle))):
        return 0.0
    own, stored = (unit(cross(first, way), ZERO) for way in (bend[0], turn(linear_of(rests[0]), side)))
    return bend[1] * is_bow(bend[1], dot(own, stored))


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
def _rest_bend(rests: tuple[Affine, ...], joints: tuple[int, ...], side: Vector, joint: int) -> _Bend | None:
    start, middle, end = (_seen(rests[joints[joint] - 1], rests[index]) for index in joints[joint - 1 : joint + 2])
    return _sided(rests, joints, side, joint, _bend(subtract(middle, start), subtract(end, middle)))


def _object_bend(poses: tuple[Affine, ...], joints: tuple[int, ...], side: Vector, joint: int) -> _Bend | None:
    """Objects have no rest. Two that are turned much alike, as art is, are taken to rest exactly alike."""
    start, middle, end = (poses[index] for index in joints[joint - 1 : joint + 2])
    is_alike = min(map(dot, _axes(start), _axes(middle))) >= _ALIKE
    return _sided(poses, joints, side, joint, _bend(_seen(start, middle), _seen(middle, end)) if is_alike else None)


def _sided(
    rests: tuple[Affine, ...], joints: tuple[int, ...], side: Vector, joint: int, own: _Bend | None
) -> _Bend | None:
    """Return the bend that the stored side asks for. In a longer chain, a joint that is clearly bent keeps its own."""
    places = [origin_of(rests[index]) for index in joints]
    axis = cross(turn(linear_of(rests[0]), side), subtract(places[1], places[0]))
    is_clear = own and own[1] > OWN_HINGE and len(joints) > 3
    if is_clear or not (any(axis) and (inverse := invert(rests[joints[joint] - 1]))):
        return own
    return turn(linear_of(inverse), cross(axis, subtract(places[joint], places[joint - 1]))), KNOWN[0]


def _seen(member: Affine, child: Affine) -> Vector:
    inverse = invert(member)
    return transform(inverse, origin_of(child)) if inverse else ZERO


def _bend(first: Vector, second: Vector) -> _Bend | None:
    """Return the bend from one segment to the next; None if they are in line."""
    first, second = unit(first, ZERO), unit(second, ZERO)
    sine = hypot(*cross(first, second))
    return (second, atan2(sine, dot(first, second))) if sine > IN_LINE else None
