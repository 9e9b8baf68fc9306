"""The rotation kinds on arrays, which try both spellings of every pose: a second method for `kinds.rotation`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product
from math import pi, radians
from typing import ClassVar, NamedTuple

import numpy as np
from oracles.position import soft
from oracles.position.nearest import Ellipsoid
from oracles.rotation_maths import (
    SWING,
    TWIST,
    Edges,
    clamp,
    detent,
    from_euler,
    from_swing_twist,
    gaps_beside,
    gimbal_slides,
    nearest_euler,
    nearest_spelling,
    nearest_stops,
    orientation,
    partial_turns,
    probe_edges,
    range_edges,
    to_euler,
    to_swing_twist,
    transposed,
    wrap,
)
from oracles.steps import Poses, Step
from tether.addon.maths.arrays import IDENTITY_3, Floats, Indices, Linears, Mask, Points, dot, norm
from tether.addon.maths.tolerances import IN_LINE, ROUNDING, SAME_ANGLE, SAME_POSE, SAME_VALUE, TINY


def orientation_of(poses: Poses) -> tuple[Linears, Mask]:
    """Return the poses' rotations, and where their `euler` spells them."""
    spelt = from_euler(poses.euler, poses.euler_order)
    rotations = orientation(poses.linear, poses.mirrored, spelt)
    return rotations, norm((spelt - rotations).reshape(-1, 9)) < SAME_POSE


def with_turn(poses: Poses, turned: Mask, linear: Linears, angles: Points) -> Poses:
    """Return the poses with this linear map and its Euler angles on the `turned` rows."""
    return replace(
        poses,
        linear=np.where(turned[:, None, None], linear, poses.linear),
        euler=np.where(turned[:, None], angles, poses.euler),
        counts_turns=poses.counts_turns & ~turned,
    )


def choose_spelling(kind: RotationConstraint, spellings: tuple[Points, ...], orders: Indices, step: Step) -> Points:
    """Return the legal spelling, or else the one that is nearer to being legal."""
    spellings = tuple(_slide_into_limits(kind, angles, orders, step) for angles in spellings)
    first, second = (_cost(kind, angles, step) for angles in spellings)
    return np.where((second < first)[:, None], spellings[1], spellings[0])


def _cost(kind: RotationConstraint, angles: Points, step: Step) -> Floats:
    allowed = kind.constrain(angles, step)
    # Large angles weigh against a spelling, or half turns on two free axes would excuse most poses past a limit.
    # As a factor, the weight still lets a pose that has barely left a limit come straight back.
    sizes = wrap(allowed)  # Or the sign of half a turn, which noise decides, would choose.
    costs = kind.misfit(allowed - angles) * (1 + dot(sizes, sizes))
    if step.limit_behaviour != "HARD_STOP":
        # Of two legal spellings, the one with more room is the one to ease.
        costs = costs - SAME_ANGLE * np.clip(kind.distance_to_limit(angles, step), 0, np.pi)
    # A plain turn about one axis is read as just that. A hinge limited to 0..180 would otherwise have no illegal pose.
    is_hinge = (np.maximum(np.abs(angles), np.abs(allowed)) < IN_LINE).sum(axis=1) >= 2
    return np.where(is_hinge, -np.inf, costs)


def _slide_into_limits(kind: RotationConstraint, angles: Points, orders: Indices, step: Step) -> Points:
    """In gimbal lock two angles trade freely, so let each in turn take what the other may not have."""
    slides = gimbal_slides(angles, orders)
    if slides.any():
        for axis in range(3):
            wanted = kind.constrain(angles, step)[:, axis] - angles[:, axis]
            angles = angles + slides * (wanted * slides[:, axis])[:, None]
    return angles


# What `unsolve` tries as the most that an input may pass its limit, when the exact one wraps round the circle.
_OVERSHOOTS = (np.inf, *(np.pi * 0.8**power for power in range(20)), 0.0)
_SECANT_STEPS = 40


class Reading(NamedTuple):
    """Poses as a kind sees them."""

    rotations: Linears  # In the stack's space.
    references: Linears
    angles: Points
    step: Step  # With `counts_turns` among its values.
    poses: Poses


class RotationConstraint:
    has_euler_angles: ClassVar[bool] = True  # False for a kind that overrides `spellings` and `rotations`.
    is_limit: ClassVar[bool] = True  # Whether a snap below it stays within what it allows.

    def constrain(self, angles: Points, step: Step) -> Points:
        """Return the allowed angles nearest to these."""

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        """Return the angle left before the limit, as (N,): negative past it, inf where there is none."""
        return np.full(len(angles), np.inf)

    def check(self, step: Step) -> None:
        """Report settings that contradict each other."""

    def edges(self, angles: Points, step: Step) -> Edges:
        """Return the limits that are eased. A kind with several, such as one to an axis, eases them apart."""
        return probe_edges(lambda probes: self.distance_to_limit(probes, step), angles, step.limit_angle)

    def misfit(self, moves: Points) -> Floats:
        """Return how much it counts against a spelling that `constrain` moves it by this much."""
        return norm(moves)

    def spellings(self, rotations: Linears, orders: Indices) -> tuple[Points, ...]:
        """Return each way to write these rotations as angles."""
        return to_euler(rotations, orders)

    def rotations(self, angles: Points, orders: Indices) -> Linears:
        """Return the rotations that these angles spell."""
        return from_euler(angles, orders)

    def may_count_turns(self, step: Step) -> Mask:
        """Return the rows whose angles are the owner's channels, if nothing above has turned it."""
        unreferenced: Mask = ~step.reference.any(axis=1)
        return unreferenced & self.has_euler_angles

    def solve(self, poses: Poses, step: Step) -> Poses:
        self.check(step)
        reading = self._read(poses, step)
        return self._turn(poses, reading, self._allowed(reading), step.influence)

    def room(self, poses: Poses, step: Step) -> Floats:
        reading = self._read(poses, step)
        return self.distance_to_limit(reading.angles, reading.step)

    def held(self, poses: Poses, step: Step) -> Poses:
        """Return the poses as a hard stop at full influence shows them."""
        reading = self._read(poses, step)
        return self._turn(poses, reading, self.constrain(reading.angles, reading.step), np.ones(len(step.active)))

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        """Return the nearest inputs that show these poses. For a hard stop at full influence, the poses themselves.

        Whole turns count where `poses` says that they do, and go on counting in the result.
        """
        reading, influence = self._read(poses, step), step.influence * step.active
        inputs = poses
        if step.limit_behaviour != "HARD_STOP":
            inputs = self._uneased(poses, reading).where(influence == 1, inputs)
        if (fades := (influence > 0) & (influence < 1)).any():
            inputs = self._unblended(poses, reading).where(fades, inputs)
        return inputs

    def _read(self, poses: Poses, step: Step) -> Reading:
        orders = poses.euler_order
        rotations, spelt = orientation_of(poses)
        references = step.kept("references", lambda: from_euler(step.reference, orders), step.reference, orders)
        counts = poses.counts_turns & spelt & self.may_count_turns(step)
        step = replace(step, values={**step.values, "counts_turns": counts})
        if counts.all():
            return Reading(rotations, references, poses.euler, step, poses)
        spellings = self.spellings(transposed(references) @ rotations, orders)
        chosen = choose_spelling(self, spellings, orders, step) if self.has_euler_angles else spellings[0]
        return Reading(rotations, references, np.where(counts[:, None], poses.euler, chosen), step, poses)

    def _bands(self, reading: Reading) -> tuple[Edges, tuple[Floats, Floats, int]]:
        """Return the limits, and the band, strength and power with which each is eased."""
        step = reading.step
        edges = self.edges(reading.angles, step)
        bands = np.minimum(step.limit_angle[:, None], edges.depths)
        return edges, (bands, step.limit_strength[:, None], soft.POWERS[step.limit_behaviour])

    def _allowed(self, reading: Reading) -> Points:
        allowed = self.constrain(reading.angles, reading.step)
        if reading.step.limit_behaviour == "HARD_STOP":
            return allowed
        edges, shape = self._bands(reading)
        rooms = np.minimum(edges.rooms, shape[0])
        pushes = soft.ease(rooms, *shape) - np.maximum(rooms, 0)
        return self.constrain(allowed + np.einsum("nk,nki->ni", pushes, edges.normals), reading.step)

    def _turn(self, poses: Poses, reading: Reading, angles: Points, influence: Floats) -> Poses:
        """Return the poses turned this share of the way to these angles."""
        moves = angles - reading.angles
        turned = ~(np.abs(moves).max(axis=1) <= SAME_ANGLE) & (influence > 0)  # NaN goes on, to be reported.
        if not turned.any():
            return poses
        counts, orders = reading.step.counts_turns, poses.euler_order
        angles = reading.angles + moves * np.where(counts, influence, 1)[:, None]
        turns: Linears = reading.references @ self.rotations(angles, orders) @ transposed(reading.rotations)
        if not counts.all():
            if influence.min() < 1:
                turns = partial_turns(turns, np.where(counts, 1, influence))
            nearest = nearest_euler(turns @ reading.rotations, orders, poses.euler)
            angles = np.where(counts[:, None], angles, nearest)
        # A scale that is only rounding is dropped, as the product does.
        is_scaled = np.linalg.norm(poses.linear - reading.rotations, axis=(1, 2), keepdims=True) > ROUNDING
        return with_turn(poses, turned, turns @ np.where(is_scaled, poses.linear, reading.rotations), angles)

    def _motion(self, reading: Reading, towards: Poses) -> Points:
        """Return the change of angles from a reading to other poses."""
        rotations, spelt = orientation_of(towards)
        spellings = self.spellings(transposed(reading.references) @ rotations, towards.euler_order)
        counts = (reading.step.counts_turns & towards.counts_turns & spelt)[:, None]
        return np.where(counts, towards.euler, nearest_spelling(spellings, reading.angles)) - reading.angles

    def _attempt(self, poses: Poses, reading: Reading, angles: Points) -> tuple[Poses, Poses, Floats]:
        """Return the inputs with these angles, what they show, and how far that is from `poses`."""
        inputs = replace(self._turn(poses, reading, angles, np.ones(len(angles))), counts_turns=poses.counts_turns)
        seen = self._read(inputs, reading.step)
        shown = self._turn(inputs, seen, self._allowed(seen), seen.step.influence)
        errors = np.abs(orientation_of(shown)[0] - reading.rotations).max(axis=(1, 2))
        return inputs, replace(shown, counts_turns=poses.counts_turns), errors

    def _uneased(self, poses: Poses, reading: Reading) -> Poses:
        edges, shape = self._bands(reading)
        rooms = np.minimum(edges.rooms, shape[0])
        wanted = soft.unease(rooms, *shape)
        best, least_errors = poses, np.full(len(rooms), np.inf)
        for overshoot in _OVERSHOOTS:
            pushes = np.minimum(np.maximum(wanted, -overshoot) - rooms, 0)
            angles = reading.angles + np.einsum("nk,nki->ni", pushes, edges.normals)
            inputs, _, errors = self._attempt(poses, reading, angles)
            best = inputs.where(errors < least_errors - SAME_ANGLE, best)
            least_errors = np.minimum(errors, least_errors)
            if not (least_errors > SAME_ANGLE).any():
                break
        return best

    def _unblended(self, poses: Poses, reading: Reading) -> Poses:
        """Search by the secant method. Under partial influence the slope is never flat, so it has an answer."""
        least_slopes = np.maximum(1 - reading.step.influence, SAME_ANGLE)[:, None]
        angles = reading.angles
        moves = misses = np.zeros_like(angles)
        best, least_errors = poses, np.full(len(angles), np.inf)
        for _ in range(_SECANT_STEPS):
            inputs, shown, errors = self._attempt(poses, reading, angles)
            best, least_errors = inputs.where(errors < least_errors, best), np.minimum(errors, least_errors)
            if not (least_errors > SAME_ANGLE).any():
                break
            misses, earlier = self._motion(reading, shown), misses
            slopes = np.where(moves == 0, 1, (misses - earlier) / np.where(moves == 0, 1, moves))
            moves = -misses / np.clip(slopes, least_slopes, 1)
            angles = angles + moves
        return best


class LimitRotation(RotationConstraint):
    def check(self, step: Step) -> None:
        crossed = (step.axes & (step.angle_min > step.angle_max)).any(axis=1)
        step.report(crossed, "MIN_ABOVE_MAX", "A minimum angle is above its maximum. Swap them, or free that axis.")

    def constrain(self, angles: Points, step: Step) -> Points:
        return np.where(step.axes, clamp(angles, step.angle_min, step.angle_max, step.counts_turns), angles)

    def edges(self, angles: Points, step: Step) -> Edges:
        rooms, normals, depths = range_edges(angles, step.angle_min, step.angle_max, step.counts_turns)
        return Edges(np.where(step.axes, rooms, np.inf), normals, np.where(step.axes, depths, 0))

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        return self.edges(angles, step).least_room


# Stay Upright has no effect up to the first of these swings past the cone, and leaves no twist from the second on.
_FADE_START, _FADE_END = radians(15), radians(60)


class LimitCone(RotationConstraint):
    has_euler_angles = False

    def spellings(self, rotations: Linears, orders: Indices) -> tuple[Points, ...]:
        return (to_swing_twist(rotations),)

    def rotations(self, angles: Points, orders: Indices) -> Linears:
        return from_swing_twist(angles)

    def check(self, step: Step) -> None:
        step.report(step.twist_min > step.twist_max, "MIN_ABOVE_MAX", "Twist Min is above Twist Max. Swap them.")

    def constrain(self, angles: Points, step: Step) -> Points:
        allowed = clamp(angles, *_ranges(step), step.counts_turns)
        rows, ovals = _ovals(step)
        allowed[np.ix_(rows, SWING)] = ovals.clamp(angles[rows])[:, SWING]
        return allowed

    def _allowed(self, reading: Reading) -> Points:
        angles, step = reading.angles, reading.step
        if step.stay_upright.any():
            past = norm((self.constrain(angles, step) - angles)[:, SWING])
            lost = np.clip((past - _FADE_START) / (_FADE_END - _FADE_START), 0, 1) * step.stay_upright
            angles = angles * (1 - lost[:, None] * IDENTITY_3[TWIST])
        return super()._allowed(reading._replace(angles=angles))

    def edges(self, angles: Points, step: Step) -> Edges:
        edges = range_edges(angles, *_ranges(step), step.counts_turns)
        rows, ovals = _ovals(step)
        rooms, outwards, depths = ovals.measure(angles[rows])
        # The oval takes the place of both swings' ranges.
        edges.rooms[rows, 0], edges.normals[rows, 0], edges.depths[rows, 0] = rooms, -outwards, depths
        edges.rooms[rows, 2] = np.inf
        return edges

    def distance_to_limit(self, angles: Points, step: Step) -> Floats:
        return self.edges(angles, step).least_room


def _ranges(step: Step) -> tuple[Points, Points]:
    """Return the lowest and highest of each angle. For a cone without thickness or without limit, they are all."""
    low = np.insert(-step.swing_max, TWIST, step.twist_min, axis=1)
    return low, np.insert(step.swing_max, TWIST, step.twist_max, axis=1)


def _ovals(step: Step) -> tuple[Mask, Ellipsoid]:
    """Return the rows whose swings are bound by an oval, and those ovals."""
    narrowest = step.swing_max.min(axis=1)
    rows = (narrowest > 0) & (narrowest < pi - SAME_ANGLE)
    radii = step.swing_max[rows]
    return rows, Ellipsoid(np.broadcast_to(IDENTITY_3[SWING], (len(radii), 2, 3)), radii)


class LockAxes(RotationConstraint):
    def constrain(self, angles: Points, step: Step) -> Points:
        held = np.where(step.counts_turns[:, None], step.angle_offset, angles + wrap(step.angle_offset - angles))
        return np.where(step.axes, held, angles)


class LimitsAbove:
    """The limits that act above a snap, as hard stops, on the rows that stay within them."""

    def __init__(self, step: Step, poses: Poses) -> None:
        self._limits = list(_limits(step.above, step.active & step.stay_within_limits))
        self._poses, self.counts = poses, poses.counts_turns
        if self._limits:
            rotations, spelt = orientation_of(poses)
            self.counts = poses.counts_turns & spelt
            # A limit that has just held an angle past half a turn counted its turns, and must again for the stops.
            if len(wound := np.flatnonzero(spelt & ~self.counts & (np.abs(poses.euler) > np.pi).any(axis=1))):
                self.counts[wound] = True
                self.counts[wound] = self.allow(wound, rotations[wound])

    def __bool__(self) -> bool:
        return bool(self._limits)

    def allow(self, rows: Indices, rotations: Linears) -> Mask:
        """Tell whether each rotation is legal for the owner in its row."""
        poses, allowed = self._posed(rows, rotations), np.ones(len(rows), dtype=bool)
        for kind, step, acts in self._limits:
            changes = kind.held(poses, step.take(rows)).linear - rotations
            allowed &= ~acts[rows] | (norm(changes.reshape(-1, 9)) <= SAME_VALUE)
        return allowed

    def hold(self, rows: Indices, rotations: Linears) -> Poses:
        """Return the poses that the limits make of rotations."""
        poses = self._posed(rows, rotations)
        for kind, step, acts in self._limits:
            poses = kind.held(poses, step.take(rows)).where(acts[rows], poses)
        return poses

    def _posed(self, rows: Indices, rotations: Linears) -> Poses:
        poses, counts = self._poses.take(rows), self.counts[rows]
        angles = nearest_euler(rotations, poses.euler_order, poses.euler) if counts.any() else poses.euler
        return replace(poses, linear=rotations, mirrored=np.ones_like(angles), euler=angles, counts_turns=counts)


def _limits(steps: Iterable[Step], rows: Mask) -> Iterator[tuple[RotationConstraint, Step, Mask]]:
    """Yield the limits, those inside composites too, with the rows among `rows` that each acts on."""
    for step in steps:
        acts = rows & step.solvable() & (step.influence > 0)
        if acts.any():
            if isinstance(step.kind, RotationConstraint) and step.kind.is_limit:
                yield step.kind, step, acts
            yield from _limits(step.inner, acts)


_BISECTIONS = 30
_NEIGHBOURS = np.array(list(product((0, -1, 1), repeat=3)))
_NO_STOP = "The limits above allow no step near this pose. Make the step smaller, or turn off Stay Within Limits."


class SnapAngle(RotationConstraint):
    is_limit = False

    def constrain(self, angles: Points, step: Step) -> Points:
        offsets: Points = step.angle_offset
        return offsets + nearest_stops(angles - offsets, step.angle_step, step.counts_turns)

    def solve(self, poses: Poses, step: Step) -> Poses:
        """Steps about one axis count the turns that the limits above have counted."""
        is_dial = ((step.angle_step > 0).sum(axis=1) == 1) & step.stay_within_limits
        is_wound = is_dial & LimitsAbove(step, poses).counts & ~poses.counts_turns
        solved = super().solve(replace(poses, counts_turns=poses.counts_turns | is_wound), step)
        return replace(solved, counts_turns=solved.counts_turns & ~is_wound)

    def misfit(self, moves: Points) -> Floats:
        # Each spelling has its own steps. Taking the nearer would offer stops that nobody asked for.
        return (norm(moves) > SAME_VALUE).astype(float)

    def unsolve(self, poses: Poses, step: Step) -> Poses:
        inputs, is_soft = super().unsolve(poses, step), step.active & (step.snap_softness > 0)
        if not is_soft.any():
            return inputs
        reading, limits = self._read(poses, step), LimitsAbove(step, poses)
        stops = self._stops(reading, limits)[0]
        reaches, influence = _reaches(reading, stops, limits), step.influence[:, None]
        # Between a stop and its reach, what is shown never falls as the input rises.
        wanted, low, width = (reading.angles - stops) / reaches, np.zeros_like(stops), 1.0
        for _ in range(_BISECTIONS):
            width /= 2
            tried = low + width
            shown = tried + (detent(tried, step.snap_softness[:, None]) - tried) * influence
            low = np.where((shown < wanted) & (wanted * np.abs(reaches) > SAME_VALUE / 10), tried, low)
        eased = self._turn(poses, reading, stops + reaches * low, np.ones(len(stops)))
        return replace(eased, counts_turns=poses.counts_turns).where(is_soft, inputs)

    def _allowed(self, reading: Reading) -> Points:
        step, limits = reading.step, LimitsAbove(reading.step, reading.poses)
        stops, is_missing = self._stops(reading, limits)
        step.report(is_missing, "NO_PLACE", _NO_STOP)
        if not step.snap_softness.any():
            return stops
        away, softness = reading.angles - stops, step.snap_softness[:, None]
        reaches = _reaches(reading, stops, limits)
        eased = np.where(np.abs(away) > SAME_VALUE, reaches * detent(away / reaches, softness), away * softness)
        shown: Points = stops + eased
        if limits:  # Each angle eases on its own, and together they may cut across the rim of a cone.
            rows = np.arange(len(stops))
            was_legal = limits.allow(rows, _rotations(reading, rows, reading.angles))
            shown = self._within(reading, limits, shown, was_legal & (step.snap_softness > 0))
        return shown

    def _stops(self, reading: Reading, limits: LimitsAbove) -> tuple[Points, Mask]:
        """Return the nearest stops that the limits allow, and the rows that have none."""
        step, stops = reading.step, self.constrain(reading.angles, reading.step)
        rows = np.arange(len(stops))
        refused = ~limits.allow(rows, _rotations(reading, rows, stops)) if limits else np.zeros(len(rows), dtype=bool)
        if not refused.any():
            return stops, refused
        # A limit at part of its influence lets the input stray, so look round where it would hold it.
        middles = self.constrain(self._within(reading, limits, reading.angles, refused), step)
        below, above = (_gaps(step, middles, np.array(side)) for side in (-1, 1))
        tried = middles[:, None] + _NEIGHBOURS * np.where(_NEIGHBOURS < 0, below[:, None], above[:, None])
        is_new = refused[:, None] & ((_NEIGHBOURS == 0) | (step.angle_step[:, None] > 0)).all(axis=2)
        owners = np.nonzero(is_new)[0]
        is_new[is_new] = limits.allow(owners, _rotations(reading, owners, tried[is_new]))
        best = np.where(is_new, norm(tried - reading.angles[:, None]), np.inf).argmin(axis=1)
        found: Mask = is_new[rows, best]
        return np.where(found[:, None], tried[rows, best], stops), refused & ~found

    def _within(self, reading: Reading, limits: LimitsAbove, angles: Points, wanted: Mask) -> Points:
        """Return the angles, held by the limits on the wanted rows."""
        rows = np.arange(len(angles))
        rotations = _rotations(reading, rows, angles)
        if not (strays := wanted & ~limits.allow(rows, rotations)).any():
            return angles
        moves = self._motion(reading._replace(angles=angles), limits.hold(rows, rotations))
        return np.where(strays[:, None], angles + moves, angles)


def _rotations(reading: Reading, rows: Indices, angles: Points) -> Linears:
    rotations: Linears = reading.references[rows] @ from_euler(angles, reading.poses.euler_order[rows])
    return rotations


def _gaps(step: Step, stops: Points, sides: Floats) -> Points:
    return gaps_beside(stops - step.angle_offset, sides, step.angle_step, step.counts_turns)


def _reaches(reading: Reading, stops: Points, limits: LimitsAbove) -> Points:
    """Return each detent's reach towards the angles: halfway to the next stop, or all the way if that is illegal."""
    away = reading.angles - stops
    sides = np.copysign(1, away)
    gaps = _gaps(reading.step, stops, sides)
    reaches = gaps / 2
    if limits:
        rows = np.arange(len(stops)).repeat(3)
        beside = (stops[:, None] + IDENTITY_3 * (sides * gaps)[:, None]).reshape(-1, 3)
        reaches = np.where(limits.allow(rows, _rotations(reading, rows, beside)).reshape(-1, 3), reaches, gaps)
    return sides * np.maximum(np.maximum(reaches, np.abs(away)), TINY)
