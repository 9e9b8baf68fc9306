"""What one rotation constraint does to a pose: read it as three angles, hold those, and turn it to the result."""

from contextlib import suppress
from dataclasses import replace
from math import cos, dist, hypot, inf, pi, remainder, tau

from ...maths.rotation.rotations import (
    ACTING,
    from_euler,
    gimbal_slide,
    nearest_euler,
    nearest_spelling,
    orientation,
    other_spelling,
    partial_turn,
    relative,
    spells,
    to_euler,
    wound_to,
)
from ...maths.scalar import ZERO, Linear, Vector, add, multiply, scaled, subtract, transposed
from ...maths.shapes.placement import AXES
from ...maths.soft import easing, uneasing
from ...maths.tolerances import GIMBAL_LOCK, IN_LINE, ROUNDING, SAME_ANGLE
from ..core.step import Pose, Step, UnsolvableError

# One limit: the room before it, which is negative past it; the most room that there is behind it, which no band may
# pass; and the direction in which the room shrinks. Edges stand at right angles, so each eases on its own.
Edge = tuple[float, float, Vector]
# A pose as a rule sees it: its rotation in the stack's space, its angles from the reference, whether their whole
# turns count, and the angles that are shown for them.
Reading = tuple[Linear, Vector, bool, Vector]

# What `input_for` tries as the most that an input may pass its limit, when the exact one wraps round the circle.
_OVERSHOOTS = (inf, *(pi * 0.8**power for power in range(20)), 0.0)
_SECANT_STEPS = 40
_OUTWARDS = [(scaled(axis, -1.0), axis) for axis in AXES]
_WHOLE = pi - SAME_ANGLE  # With this half width, a range goes all the way round.


class AngleRule:
    """A constraint on Euler angles. A subclass sets ranges with `limit`, adds other `edges`, or writes `held`.

    Where whole turns count (`counts`), the angles are the owner's own channels. Elsewhere both spellings of the pose,
    the two sets of Euler angles that give it, are tried, and an angle goes round the circle to the nearer bound.
    """

    # Only for speed: how large each allowed angle can be, whatever its sign, so that a hopeless spelling goes untried.
    furthest: Vector = (pi, pi, pi)

    def __init__(self, step: Step) -> None:
        self.step = step
        self.band, self.ease = easing(step.limit_behaviour, step.limit_angle, step.limit_strength)
        self.has_reference = any(step.reference)
        self._references: dict[int, Linear] = {}
        self.ranges: list[tuple[int, float, float]] = []  # Each one's axis, its middle and half its width.

    # What it allows

    def limit(self, axis: int, low: float, high: float) -> None:
        self.ranges.append((axis, (low + high) / 2, (high - low) / 2))

    def edges(self, angles: Vector, counts: bool, within: float) -> list[Edge]:
        """Return the limits. Those with more room than `within` may be left out."""
        edges = []
        for axis, middle, depth in self.ranges:
            if counts or depth < _WHOLE:
                offset = angles[axis] - middle if counts else remainder(angles[axis] - middle, tau)
                if (room := depth - abs(offset)) < within:
                    edges.append((room, depth, _OUTWARDS[axis][offset > 0]))
        return edges

    def held(self, angles: Vector, counts: bool, band: float) -> Vector:
        """Return the angles that are shown if limits ease over this band. With none, they are the nearest allowed."""
        for room, depth, (u, v, w) in self.edges(angles, counts, band):
            if room < (width := band if band < depth else depth):
                (x, y, z), push = angles, room - self.ease(room, width) if width else room
                angles = x + u * push, y + v * push, z + w * push
        return angles

    def room(self, angles: Vector, counts: bool) -> float:
        """Return the angle left before the nearest limit. An axis that is held still is no stop for the others."""
        edges = self.edges(angles, counts, inf)
        return min((room for room, depth, _ in edges if depth or room < -SAME_ANGLE), default=inf)

    # From a pose to angles

    def reference(self, order: int) -> Linear:
        """Return the rotation that angles are measured from, for an owner with this Euler order."""
        if order not in self._references:
            self._references[order] = from_euler(self.step.reference, order)
        return self._references[order]

    def from_reference(self, rotation: Linear, order: int) -> Linear:
        return relative(self.reference(order), rotation) if self.has_reference else rotation

    def read(self, pose: Pose) -> Reading:
        """Choose the spelling that is legal, or else the one that is nearer to being legal."""
        order, band = pose.euler_order, self.band
        seen = rotation = orientation(pose.linear, pose.mirrored, pose.euler, order)
        if self.has_reference:
            seen = relative(self.reference(order), rotation)
        elif pose.counts_turns and spells(pose.euler, order, rotation):
            return rotation, pose.euler, True, self.held(pose.euler, True, band)
        angles, (first, middle, _) = to_euler(seen, order), ACTING[order]
        held = self.held(angles, False, 0.0)
        # The other spelling always has a chance in gimbal lock, and if it is a plain turn about the middle axis.
        if (
            cos(angles[middle]) < GIMBAL_LOCK
            or abs(angles[first]) >= pi - IN_LINE
            or ((band or held is not angles) and self.may_lose(angles, held))
        ):
            spellings = (self._slid(each, order) for each in (angles, other_spelling(angles, order)))
            angles, held = min(((each, self.held(each, False, 0.0)) for each in spellings), key=self._cost)
        return rotation, angles, False, self.held(angles, False, band) if band else held

    def angles_near(self, rotation: Linear, order: int, near: Vector) -> Vector:
        """Return the angles of a rotation in the stack's space that are nearest to these."""
        return nearest_spelling(to_euler(self.from_reference(rotation, order), order), order, near)

    def motion(self, angles: Vector, counts: bool, towards: Pose) -> Vector:
        """Return the change from some angles to those of a pose."""
        rotation, order = towards.orientation(), towards.euler_order
        counts = counts and towards.counts_turns and spells(towards.euler, order, rotation)
        return subtract(towards.euler if counts else self.angles_near(rotation, order, angles), angles)

    def misfit(self, angles: Vector, held: Vector) -> float:
        """Return how much it counts against a spelling that it is held at other angles."""
        return dist(angles, held)

    def may_lose(self, angles: Vector, held: Vector) -> bool:
        """Tell whether the other spelling could cost less than these angles. It is quicker to ask than to try."""
        return self.other_gap(angles) <= SAME_ANGLE + dist(angles, held) * (1 + hypot(*held) ** 2)

    def other_gap(self, angles: Vector) -> float:
        """Return how far the other spelling is past `furthest`. Its angles are what these lack to half a turn."""
        (x, y, z), (u, v, w) = angles, self.furthest
        x, y, z = pi - abs(x) - u, pi - abs(y) - v, pi - abs(z) - w
        return hypot(x if x > 0 else 0.0, y if y > 0 else 0.0, z if z > 0 else 0.0)

    def _slid(self, angles: Vector, order: int) -> Vector:
        """In gimbal lock two angles trade freely, so let each in turn take what the other may not have."""
        if slide := gimbal_slide(angles, order):
            for axis in range(3):
                angles = add(angles, slide, (self.held(angles, False, 0.0)[axis] - angles[axis]) * slide[axis])
        return angles

    def _cost(self, spelling: tuple[Vector, Vector]) -> float:
        angles, held = (x, y, z), (u, v, w) = spelling
        # A plain turn about one axis is read as just that. A hinge from 0 to 180 would otherwise have no illegal pose.
        if (abs(x) < IN_LINE > abs(u)) + (abs(y) < IN_LINE > abs(v)) + (abs(z) < IN_LINE > abs(w)) >= 2:
            return -inf
        # Large angles weigh against a spelling, or half turns on two free axes would excuse most poses past a limit.
        # As a factor, the weight still lets a pose that has barely left a limit come straight back.
        cost = self.misfit(angles, held) * (1 + hypot(*wound_to(held, ZERO)) ** 2)
        if self.band and cost < SAME_ANGLE:  # Of two legal spellings, the one with more room is the one to ease.
            cost -= SAME_ANGLE * min(max(self.room(angles, False), 0.0), pi)
        return cost

    # From angles to a pose

    def rotation(self, angles: Vector, order: int) -> Linear:
        """Return the rotation in the stack's space that these angles spell."""
        rotation = from_euler(angles, order)
        return multiply(self.reference(order), rotation) if self.has_reference else rotation

    def turned(self, pose: Pose, reading: Reading, wanted: Vector, share: float = 1.0) -> Pose:
        """Return the pose turned this share of the way to some angles, with its scale, shear and mirroring kept."""
        start, angles, counts, _ = reading
        if wanted is angles or share <= 0 or dist(wanted, angles) <= SAME_ANGLE:
            return pose
        if counts and share < 1:
            wanted = add(angles, subtract(wanted, angles), share)
        end = self.rotation(wanted, pose.euler_order)
        if not counts:
            if share < 1:
                end = multiply(partial_turn(multiply(end, transposed(start)), share), start)
            wanted = pose.euler if self.step.is_last else nearest_euler(end, pose.euler_order, pose.euler)
        is_scaled = start is not pose.linear and dist(start, pose.linear) > ROUNDING
        return pose.turned(multiply(end, relative(start, pose.linear)) if is_scaled else end, wanted)

    def solve(self, pose: Pose) -> Pose:
        reading = self.read(pose)
        return self.turned(pose, reading, reading[3], self.step.influence)

    def stop(self, pose: Pose) -> Pose:
        """Return the nearest allowed pose."""
        reading = _, angles, counts, _ = self.read(pose)
        return self.turned(pose, reading, self.held(angles, counts, 0.0))

    # Backwards, for drags

    def input_for(self, pose: Pose) -> Pose:
        """Return the nearest input that shows this pose. Whole turns that count go on counting."""
        if 0 < self.step.influence < 1:
            return self._unblended(pose, self.read(pose))
        return self._uneased(pose, self.read(pose)) if self.band and self.step.influence else pose

    def as_input(self, pose: Pose, reading: Reading, angles: Vector) -> Pose:
        turned = self.turned(pose, reading, angles)
        return pose if turned is pose else replace(turned, counts_turns=pose.counts_turns)

    def _attempt(self, pose: Pose, reading: Reading, angles: Vector) -> tuple[Pose, Pose, float]:
        """Return the input with these angles, what it shows, and how far that is from `pose`."""
        shown = given = self.as_input(pose, reading, angles)
        with suppress(UnsolvableError):
            shown = replace(self.solve(given), counts_turns=pose.counts_turns)
        return given, shown, max(abs(got - wanted) for got, wanted in zip(shown.orientation(), reading[0], strict=True))

    def _uneased(self, pose: Pose, reading: Reading) -> Pose:
        _, shown, counts, _ = reading
        _, unease = uneasing(self.step.limit_behaviour, self.band, self.step.limit_strength)
        eased = [
            (room, unease(room, min(self.band, depth)), normal)
            for room, depth, normal in self.edges(shown, counts, self.band)
            if room < min(self.band, depth)
        ]
        best, least_error = pose, inf
        for overshoot in _OVERSHOOTS:
            angles = shown
            for room, wanted, normal in eased:
                angles = add(angles, normal, max(room - max(wanted, -overshoot), 0.0))
            given, _, error = self._attempt(pose, reading, angles)
            best = given if error < least_error - SAME_ANGLE else best
            if (least_error := min(error, least_error)) <= SAME_ANGLE:
                break
        return best

    def _unblended(self, pose: Pose, reading: Reading) -> Pose:
        """Search by the secant method. Under partial influence the slope is never flat, so it has an answer."""
        _, wanted, counts, _ = reading
        least_slope = max(1 - self.step.influence, SAME_ANGLE)
        angles, moves, misses, best, least_error = wanted, ZERO, ZERO, pose, inf
        for _ in range(_SECANT_STEPS):
            given, shown, error = self._attempt(pose, reading, angles)
            if error < least_error:
                best, least_error = given, error
            if least_error <= SAME_ANGLE:
                break
            misses, earlier = self.motion(wanted, counts, shown), misses
            x, y, z = (
                -miss / min(max((miss - before) / move, least_slope), 1.0) if move else -miss
                for miss, before, move in zip(misses, earlier, moves, strict=True)
            )
            angles = add(angles, moves := (x, y, z))
        return best
