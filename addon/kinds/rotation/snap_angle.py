"""Snap Angle: round each Euler angle to a multiple of its step."""

from dataclasses import replace
from itertools import product
from math import copysign, dist, floor, hypot, pi, radians, remainder, tau

import numpy as np

from ...maths.detents import detent
from ...maths.rotation.rotations import nearest_euler, spells
from ...maths.scalar import ONES, Linear, Vector, add
from ...maths.tolerances import SAME_ANGLE, SAME_VALUE, TINY
from ..core import sketch as styles
from ..core.common import SNAP_SOFTNESS, STAY_WITHIN_LIMITS
from ..core.reorientation import Reorientation
from ..core.run import nested
from ..core.settings import Number, Off
from ..core.sketch import Sketch
from ..core.step import Pose, Step, UnsolvableError
from ..core.stored import Constraint
from .dials import Dial, tips
from .kind import OFFSET, OffsetKind, RotationKind
from .rule import AngleRule, Reading

_MOST_TICKS = 72
_BISECTIONS = 30
_NO_STOP = "The limits above allow no step near this pose. Make the step smaller, or turn off Stay Within Limits."


def _nearest_stop(angle: float, step: float, counts: bool) -> float:
    """Return the nearest multiple of a step. A step of 0 leaves the angle free.

    Without whole turns, stops go half way round in each direction, which may leave an odd gap at the back.
    """
    if step <= TINY:
        return angle
    if counts:
        return round(angle / step) * step
    facing = remainder(angle, tau)
    move = round(facing / step) * step - facing
    if abs(facing) > pi - step:
        across = remainder(-copysign(round(pi / step) * step, facing) - facing, tau)
        move = across if abs(across) < abs(move) else move
    return angle + move


def _gap_beside(stop: float, side: float, step: float, counts: bool) -> float:
    """Return how far it is from a stop to the next one, upwards if `side` is 1 and downwards if it is -1."""
    if counts or abs(stop) < pi - 2 * step or step <= TINY:
        return step
    start, last = remainder(side * stop + SAME_VALUE, tau), round(pi / step) * step
    return min((floor(start / step) + 1) * step - start, (last - start) % tau, (-last - start) % tau) + SAME_VALUE


class _LimitsAbove:
    """What the hard limits above a snap make of its angles, for one pose."""

    def __init__(self, limits: list[AngleRule], snap: AngleRule, pose: Pose, reading: Reading) -> None:
        self._limits, self._snap, self._pose = limits, snap, pose
        rotation, _, self._snap_counts, _ = reading
        # A limit that has just held an angle past half a turn counted its turns, and must again for the stops.
        may_count = pose.counts_turns or max(map(abs, pose.euler)) > pi
        self.counts = may_count and spells(pose.euler, pose.euler_order, rotation)
        if self.counts and not pose.counts_turns:
            self.counts = self._allow(rotation)

    def allow(self, angles: Vector) -> bool:
        return self._allow(self._snap.rotation(angles, self._pose.euler_order))

    def hold(self, angles: Vector) -> Vector:
        if self.allow(angles):
            return angles
        pose = self._posed(self._snap.rotation(angles, self._pose.euler_order))
        for limit in self._limits:
            pose = limit.stop(pose)
        return add(angles, self._snap.motion(angles, self._snap_counts, pose))

    def _allow(self, rotation: Linear) -> bool:
        pose = self._posed(rotation)
        return all(dist(limit.stop(pose).linear, rotation) <= SAME_VALUE for limit in self._limits)

    def _posed(self, rotation: Linear) -> Pose:
        order, channels = self._pose.euler_order, self._pose.euler
        angles = nearest_euler(rotation, order, channels) if self.counts else channels
        return Pose(self._pose.position, rotation, ONES, order, angles, self.counts)


class _Stops(AngleRule):
    def __init__(self, step: Step) -> None:
        super().__init__(step)
        self._steps, self._offsets, self._softness = step.angle_step, step.angle_offset, step.snap_softness
        self._above = [
            (each, each.kind.rule(each.hard()))
            for each in nested(step.above if step.stay_within_limits else ())
            if isinstance(each.kind, RotationKind) and each.kind.holds_snaps
        ]
        self._is_dial = sum(map(bool, self._steps)) == 1 and not self.has_reference
        divides_half_a_turn = all(not size or abs(remainder(pi, size)) < SAME_ANGLE for size in self._steps)
        self._spellings_agree = divides_half_a_turn and not any(self._offsets)
        x, y, z = (size / 2 for size in self._steps)
        self.furthest = x, y, z  # From a stop.

    def held(self, angles: Vector, counts: bool, band: float) -> Vector:
        (x, y, z), (u, v, w), (step_x, step_y, step_z) = angles, self._offsets, self._steps
        return (
            u + _nearest_stop(x - u, step_x, counts),
            v + _nearest_stop(y - v, step_y, counts),
            w + _nearest_stop(z - w, step_z, counts),
        )

    def misfit(self, angles: Vector, held: Vector) -> float:
        # Each spelling has its own steps. Taking the nearer would offer stops that nobody asked for.
        return dist(angles, held) > SAME_VALUE

    def may_lose(self, angles: Vector, held: Vector) -> bool:
        # With the same stops, the other spelling fits no better, and only the size of its angles can decide.
        return not self._spellings_agree or self.other_gap(angles) <= hypot(*held) + SAME_ANGLE

    def solve(self, pose: Pose) -> Pose:
        reading = _, angles, counts, _ = self.read(pose)
        limits = self._limits(pose, reading)
        if self._is_dial and limits and limits.counts and not pose.counts_turns:
            # A dial that is pushed against its stop has the same steps as one that is not.
            return replace(self.solve(replace(pose, counts_turns=True)), counts_turns=False)
        if (shown := self._allowed_stops(reading, limits)) is None:
            raise UnsolvableError("NO_PLACE", _NO_STOP)
        if softness := self._softness:
            x, y, z = (
                stop + (reach * detent((angle - stop) / reach, softness) if reach else (angle - stop) * softness)
                for angle, stop, reach in zip(angles, shown, self._reaches(angles, shown, counts, limits), strict=True)
            )
            shown = x, y, z
            # Each angle eases on its own, and together they may cut across the rim of a cone.
            if limits and not limits.allow(shown) and limits.allow(angles):
                shown = limits.hold(shown)
        return self.turned(pose, reading, shown, self.step.influence)

    def input_for(self, pose: Pose) -> Pose:
        if not self._softness:
            return super().input_for(pose)
        reading = _, angles, counts, nearest = self.read(pose)
        limits = self._limits(pose, reading)
        stops = self._allowed_stops(reading, limits) or nearest
        x, y, z = (
            stop + reach * self._undone((angle - stop) / reach) if reach else stop
            for angle, stop, reach in zip(angles, stops, self._reaches(angles, stops, counts, limits), strict=True)
        )
        return self.as_input(pose, reading, (x, y, z))

    def _undone(self, shown: float) -> float:
        """Return the offset that shows this one. Between a stop and its reach, that never falls as the input rises."""
        low, width = 0.0, 1.0
        for _ in range(_BISECTIONS):
            width /= 2
            tried = low + width
            low = tried if tried + (detent(tried, self._softness) - tried) * self.step.influence < shown else low
        return low

    def _limits(self, pose: Pose, reading: Reading) -> _LimitsAbove | None:
        acting = [rule for step, rule in self._above if not step.has_failed]
        return _LimitsAbove(acting, self, pose, reading) if acting else None

    def _allowed_stops(self, reading: Reading, limits: _LimitsAbove | None) -> Vector | None:
        _, angles, counts, stops = reading
        if limits is None or limits.allow(stops):
            return stops
        # A limit at part of its influence lets the input stray, so look round where it would hold it.
        middle = self.held(limits.hold(angles), counts, 0.0)
        x, y, z = (
            [stop, *(stop + side * self._gap(axis, stop, side, counts) for side in (-1, 1) if self._steps[axis])]
            for axis, stop in enumerate(middle)
        )
        return next(filter(limits.allow, sorted(product(x, y, z), key=lambda tried: dist(tried, angles))), None)

    def _reaches(self, angles: Vector, stops: Vector, counts: bool, limits: _LimitsAbove | None) -> list[float]:
        """Return each detent's reach towards the angles: halfway to the next stop, or all the way if that is illegal.

        An angle that is on its stop has none.
        """
        reaches = [0.0] * 3
        for axis, (angle, stop) in enumerate(zip(angles, stops, strict=True)):
            if abs(angle - stop) > SAME_VALUE:
                side = copysign(1, angle - stop)
                gap = self._gap(axis, stop, side, counts)
                x, y, z = (each + side * gap * (index == axis) for index, each in enumerate(stops))
                reach = gap if limits and not limits.allow((x, y, z)) else gap / 2
                reaches[axis] = side * max(reach, abs(angle - stop))
        return reaches

    def _gap(self, axis: int, stop: float, side: float, counts: bool) -> float:
        return _gap_beside(stop - self._offsets[axis], side, self._steps[axis], counts)


class SnapAngle(OffsetKind):
    kind = "SNAP_ANGLE"
    label = "Snap Angle"
    description = "Turn in steps"
    ignores_space = True
    holds_snaps = False
    is_snap = True
    icon = "SNAP_INCREMENT"
    rule = _Stops

    settings = {
        "angle_step": Number(
            "Step",
            "The step about each axis; 0 leaves that axis free",
            (radians(15),) * 3,
            unit="ANGLE",
            minimum=0,
            off=Off("Free", radians(15)),
        ),
        "snap_softness": SNAP_SOFTNESS,
        "stay_within_limits": replace(STAY_WITHIN_LIMITS, since_format=2, value_before=False),
        "angle_offset": OFFSET,
    }

    def acting_axes(self, step: Step) -> tuple[bool, ...]:
        return tuple(size > 0 for size in step.angle_step)

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        constraint.angle_step = change.by_axis(constraint.angle_step)
        return super().reorient(constraint, change)

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        dial = Dial(sketch, step.kept(_Stops), shown, size)
        angles = dial.euler(step.angle_offset)
        for axis, apart in enumerate(step.angle_step):
            if apart > 0:
                ticks = apart * np.arange(-_MOST_TICKS // 2, _MOST_TICKS // 2 + 1)
                ends = tips(angles[axis] + ticks[np.abs(ticks) <= pi])
                dial.draw_round(axis, angles, {styles.AXES[axis]: np.stack((0.92 * ends, ends), axis=1)})
