"""What `RotationConstraint.solve` does, for one owner in plain floats."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from math import cos, dist, hypot, inf, pi, remainder, tau
from typing import NamedTuple

from ...maths.rotation import scalar as rotations
from ...maths.rotation.scalar import ACTING, from_euler, nearest_euler, orientation, partial_turn, relative
from ...maths.rotation.scalar_edges import Hold
from ...maths.scalar import Linear, Vector, add, multiply, subtract, transposed
from ...maths.scalar_soft import Ease, easing
from ...maths.tolerances import GIMBAL_LOCK, IN_LINE, ROUNDING, SAME_ANGLE, SAME_POSE
from ..core.kernel import Kernel, Settings
from ..core.step import Pose

Constrain = Callable[[Vector, bool], Vector]  # Takes angles, and whether their whole turns count.
# A pose as a kind sees it: its rotation, its angles, whether whole turns count, and the angles that are shown.
Reading = tuple[Linear, Vector, bool, Vector]


class Rule(NamedTuple):
    """A kind's methods of the same names, for one constraint."""

    constrain: Constrain
    eased: Constrain | None = None  # With its soft limits, if it has any.
    distance_to_limit: Callable[[Vector], float] | None = None  # Chooses between spellings under soft limits.
    misfit: Callable[[Vector, Vector], float] = dist
    # For angles that are not legal, a cost that their other spelling cannot get below. That then goes untried.
    least_other: Callable[[Vector], float] = lambda angles: 0.0


class Angles(NamedTuple):
    """One constraint's way from poses to angles and back."""

    read: Callable[[Pose], Reading | None]
    spell: Callable[[Vector, int], Linear]  # Takes angles and an Euler order; the result is in the stack's space.


class References(dict[int, Linear]):
    """A constraint's reference as a rotation, by the Euler order of its owner."""

    def __init__(self, angles: Vector) -> None:
        self._angles = angles

    def __missing__(self, order: int) -> Linear:
        rotation = self[order] = from_euler(self._angles, order)
        return rotation


def soft_limit(settings: Settings) -> tuple[float, Ease]:
    values = settings.values
    return easing(settings.menus["limit_behaviour"], values["limit_angle"], values["limit_strength"])


def by_axis(hold_x: Hold, hold_y: Hold, hold_z: Hold) -> Constrain:
    return lambda angles, counts: (hold_x(angles[0], counts), hold_y(angles[1], counts), hold_z(angles[2], counts))


def beyond(furthest: Iterable[float]) -> Callable[[Vector], float]:
    """Return how far the other spelling of some angles is from any that are within these sizes."""
    u, v, w = (pi - size for size in furthest)

    def distance(angles: Vector) -> float:
        # Its angles are what these lack to half a turn.
        x, y, z = u - abs(angles[0]), v - abs(angles[1]), w - abs(angles[2])
        return hypot(x if x > 0 else 0.0, y if y > 0 else 0.0, z if z > 0 else 0.0)

    return distance


def euler_angles(settings: Settings, rule: Rule) -> Angles:
    """Return the way of a kind that acts on Euler angles. It declines gimbal lock, where they are not channels."""
    reference, shown = settings.values["reference"], rule.eased or rule.constrain
    references = References(reference) if any(reference) else None
    constrain, eased, _, misfit, least_other = rule

    def read(pose: Pose) -> Reading | None:
        rotation, order = orientation(pose.linear, pose.mirrored), pose.euler_order
        if rotation is None:
            return None
        if references is not None:
            angles = rotations.to_euler(relative(references[order], rotation), order)
        elif pose.counts_turns and dist(from_euler(pose.euler, order), rotation) < SAME_POSE:
            return rotation, pose.euler, True, shown(pose.euler, True)
        else:
            angles = rotations.to_euler(rotation, order)
        first, middle, _ = ACTING[order]
        if cos(angles[middle]) < GIMBAL_LOCK:
            return None
        allowed = shown(angles, False)
        held = constrain(angles, False) if eased else allowed
        # A legal spelling loses only to a plain turn about the middle axis, which it spells with two half turns.
        if abs(angles[first]) < pi - IN_LINE and (
            dist(allowed, angles) <= SAME_ANGLE
            or least_other(angles) > SAME_ANGLE + misfit(held, angles) * (1 + hypot(*held) ** 2)
        ):
            return rotation, angles, False, allowed
        other = rotations.other_spelling(angles, order)
        if _cost(rule, other, constrain(other, False)) < _cost(rule, angles, held):
            return rotation, other, False, shown(other, False)
        return rotation, angles, False, allowed

    if references is None:
        return Angles(read, from_euler)
    return Angles(read, lambda angles, order: multiply(references[order], from_euler(angles, order)))


def _cost(rule: Rule, angles: Vector, allowed: Vector) -> float:
    """Weigh a spelling as `choose_spelling` does."""
    (x, y, z), (u, v, w) = angles, allowed
    if (abs(x) < IN_LINE > abs(u)) + (abs(y) < IN_LINE > abs(v)) + (abs(z) < IN_LINE > abs(w)) >= 2:
        return -inf
    cost = rule.misfit(allowed, angles) * (1 + hypot(remainder(u, tau), remainder(v, tau), remainder(w, tau)) ** 2)
    if rule.distance_to_limit and cost < SAME_ANGLE:
        cost -= SAME_ANGLE * min(max(rule.distance_to_limit(angles), 0.0), pi)
    return cost


def swing_twist_angles(settings: Settings, shown: Constrain) -> Angles:
    """Return the way of a kind that acts on swing and twist."""
    reference = settings.values["reference"]
    references = References(reference) if any(reference) else None

    def read(pose: Pose) -> Reading | None:
        rotation = orientation(pose.linear, pose.mirrored)
        if rotation is None:
            return None
        seen = rotation if references is None else relative(references[pose.euler_order], rotation)
        angles = rotations.to_swing_twist(seen)
        return None if angles is None else (rotation, angles, False, shown(angles, False))

    def spell(angles: Vector, order: int) -> Linear:
        rotation = rotations.from_swing_twist(angles)
        return rotation if references is None else multiply(references[order], rotation)

    return Angles(read, spell)


def turning_kernel(way: Angles, settings: Settings) -> Kernel:
    """Return the kernel that turns a pose, by its influence, to the angles that are shown."""
    (read, spell), influence, is_last = way, settings.influence, settings.is_last

    def kernel(pose: Pose) -> Pose | None:
        reading = read(pose)
        if reading is None:
            return None
        start, angles, counts, shown = reading
        if influence <= 0 or (dist(shown, angles) <= 2 * SAME_ANGLE and is_near(shown, angles, SAME_ANGLE)):
            return pose
        if counts and influence < 1:
            shown = add(angles, subtract(shown, angles), influence)
        end = spell(shown, pose.euler_order)
        if not counts:
            if influence < 1:
                turn = partial_turn(multiply(end, transposed(start)), influence)
                if turn is None:
                    return None
                end = multiply(turn, start)
            shown = shown if is_last else nearest_euler(end, pose.euler_order, pose.euler)
        is_scaled = start is not pose.linear and dist(start, pose.linear) > ROUNDING
        return pose.turned(multiply(end, relative(start, pose.linear)) if is_scaled else end, shown)

    return kernel


def is_near(first: Vector, second: Vector, slack: float) -> bool:
    return abs(first[0] - second[0]) <= slack and abs(first[1] - second[1]) <= slack >= abs(first[2] - second[2])
