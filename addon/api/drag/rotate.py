"""A drag in `ROTATE` mode: from the pointer's way round an owner to its rotation channels.

Axes and angles are in the frame of those channels, so a hand under a squashed or mirrored parent stays on the pointer.
"""

import math

import numpy as np

from ...kinds.core.run import prepare_stack, run_steps
from ...kinds.core.step import Pose
from ...maths.arrays import IDENTITY_3, Floats, as_floats, cross, invert_linear, norm, unit
from ...maths.geometry.rays import Ray
from ...maths.rotation.rotations import from_euler, from_vector, relative, to_euler, to_vector
from ...maths.tolerances import NOTICEABLE, SAME_ANGLE
from .channels import gimbal_axis
from .grip import Grip
from .guide import Guide
from .limits import in_full, rotation_kind, unsolved

_EDGE_ON = 0.1  # Seen flatter than this, a wheel is turned by going round it on the screen.
_SAMPLE = math.radians(1)
_COARSE_SAMPLE = math.radians(8)  # For limits that swing a whole body, which are slow to solve.


class Rotate:
    """The pointer goes round the first owner. Each owner turns by as much, the same way, about its own origin."""

    def __init__(self, grips: list[Grip], ray: Ray, view_axis: Floats) -> None:
        self._view_axis, self._guide = view_axis, Guide()
        self._wheels = {grip: _wheel(grip, view_axis, None) for grip in grips}
        self._first = first = self._wheels[grips[0]]
        self._center, self._sense = (grips[0].shown if grips[0].joint is None else grips[0].joint)[:3, 3], first.sense
        self._to_dial, self._axis = invert_linear(first.frame[None])[0], first.axis
        facing = float(unit(self._to_dial.T @ first.axis, view_axis) @ ray.direction)
        if abs(facing) < _EDGE_ON:
            self._to_dial, self._axis, facing = IDENTITY_3, ray.direction * first.sense, first.sense
        self._normal = self._axis * math.copysign(1, facing)
        self._spoke = self._spoke_of(ray)
        self._goal = self._angle = 0.0

    def follow(self, ray: Ray, share: float, grips: list[Grip], guide: Guide) -> None:
        if guide.axes != self._guide.axes or not np.array_equal(guide.orientation, self._guide.orientation):
            self._wheels = {grip: _wheel(grip, self._view_axis, guide.turn_axis(grip)) for grip in self._wheels}
            self._first = next(iter(self._wheels.values()))
        self._guide = guide
        if (spoke := self._spoke_of(ray)) is not None:
            if self._spoke is not None:
                self._goal += math.atan2(cross(self._spoke, spoke) @ self._axis, self._spoke @ spoke)
            self._spoke = spoke
        self._angle += (self._goal - self._angle) * share
        clockwise = float(guide.stepped(np.array(self._angle * self._sense)))
        for wheel in map(self._wheels.__getitem__, grips):
            if guide.values is None:
                wheel.turn(clockwise * wheel.sense)
            else:
                wheel.turn(guide.values[0] * (wheel.handedness if guide.axes else wheel.sense))

    def shown_angle(self) -> float:
        return self._first.shown_angle()

    def _spoke_of(self, ray: Ray) -> Floats | None:
        """Return the way from the axis to the pointer, or None while it is on the axis."""
        seen = Ray(self._to_dial @ (ray.origin - self._center), unit(self._to_dial @ ray.direction, self._normal))
        spoke = seen.spoke(np.zeros(3), self._normal)
        return spoke if norm(spoke) > SAME_ANGLE * norm(seen.origin) else None


class _Wheel:
    """One owner. Its input leads the pointer by `_slack`, for the reason that `slack` gives."""

    def __init__(self, grip: Grip, view_axis: Floats, world_axis: Floats | None) -> None:
        self._grip, channels = grip, grip.rotation
        self.frame = grip.turning
        if grip.is_carried:
            self.frame = grip.shown[:3, :3] @ np.linalg.pinv(grip.input[:3, :3]) @ grip.turning
        self._shown = self._base = channels.start
        if grip.pose and grip.lasting_limits.turns:
            self._shown = grip.rotation_for(run_steps(grip.lasting_limits.turns, grip.pose), channels.start)
        free_axis = self._free_axis() if world_axis is None else np.linalg.pinv(self.frame) @ world_axis
        self.handedness = math.copysign(1, np.linalg.det(self.frame))
        self.axis = unit(-self.frame.T @ view_axis if free_axis is None else free_axis, IDENTITY_3[2])
        # Whether a positive angle looks clockwise.
        self.sense = math.copysign(1, np.linalg.det(self.frame) * (np.linalg.pinv(self.frame) @ view_axis @ self.axis))
        self._slack, self._stops = 0.0, (-math.inf, math.inf)
        if grip.limits.turns:
            inputs, self._slack = self._unsolved(self._shown)
            may_jump = len(grip.limits.turns) > len(grip.lasting_limits.turns)  # `DRAG` steps start now.
            if not (may_jump or self._shows_start(inputs)):
                inputs, self._slack = channels.start, 0.0
            self._base = channels.turned(inputs, self.axis, -self._slack)
            self._stops = self._stop(-1), self._stop(1)
        self._farthest = 0.0  # That the pointer has gone away from the limit.
        self._written: tuple[Floats, float] | None = None  # The channels, and their angle.

    def turn(self, angle: float) -> None:
        channels, side = self._grip.rotation, math.copysign(1, self._slack)
        if abs(self._slack) > SAME_ANGLE and -angle * side > self._farthest:
            self._farthest = abs(angle)
            slack = self._unsolved(channels.turned(self._shown, self.axis, angle))[1]
            self._slack = side * min(max(slack * side, 0), abs(self._slack))
        angle = min(max(angle + self._slack, self._stops[0]), self._stops[1])
        self._written = channels.with_locks(channels.turned(self._base, self.axis, angle)), angle
        self._grip.write(channels.name, self._written[0])

    def shown_angle(self) -> float:
        if self._written is None:
            return 0.0
        values, angle = self._written
        if steps := self._grip.limits.turns:
            shown = self._grip.rotation_for(run_steps(steps, self._grip.pose_for(values)), values)
            angle += self._angle_between(values, shown)
        return angle

    def _shows_start(self, values: Floats) -> bool:
        """Under a squashed parent, a limit in the world shows a shear that only the present channels give."""
        grip = self._grip
        solve = prepare_stack(grip.lasting_limits.turns)
        now, before = (
            np.array(solve(grip.pose_for(each)).linear)
            for each in (grip.rotation.with_locks(values), grip.rotation.start)
        )
        return bool(np.abs(now - before).max() <= NOTICEABLE * np.abs(before).max())

    def _unsolved(self, shown: Floats) -> tuple[Floats, float]:
        """Return the channels that show these, and how much further round the axis they are."""
        grip = self._grip
        inputs = grip.rotation_for(unsolved(grip.limits.turns, grip.pose_for(shown)), shown)
        return inputs, self._angle_between(shown, inputs)

    def _angle_between(self, start: Floats, end: Floats) -> float:
        channels = self._grip.rotation
        if (rates := channels.rates(start, self.axis)) is not None:
            return float((end - start) @ rates)
        return float(self.axis @ to_vector(as_floats(channels.matrix(end) @ channels.matrix(start).T)))

    def _free_axis(self) -> Floats | None:
        grip = self._grip
        free = grip.limits.free_axes() & ~grip.rotation.locked
        if free.sum() != 1:
            return None
        if grip.rotation.locked.sum() == 2:
            return grip.rotation.unlocked_axis(self._shown)
        steps = in_full(grip.limits.rotations)
        step = next((each for each in reversed(steps) if not all(rotation_kind(each).turning_axes(each))), steps[-1])
        pose, index = run_steps(grip.limits.rotations, grip.pose_for(self._shown)), int(free.argmax())
        reference = from_euler(step.reference, pose.euler_order)
        rotation = relative(reference, pose.orientation())
        if rotation_kind(step).has_euler_angles:
            axis = gimbal_axis(np.array(to_euler(rotation, pose.euler_order)), grip.rotation.order, index)
        else:  # A cone twists about the owner's own Y, and swings about the reference's X and Z.
            axis = np.array(rotation[1::3]) if index == 1 else IDENTITY_3[index]
        return np.asarray(grip.turning.T @ grip.limits.to_space[:3, :3].T @ np.reshape(reference, (3, 3)) @ axis)

    def _stop(self, direction: int) -> float:
        """Return the last angle before a limit that cannot count turns would flip to its other bound."""
        grip, channels = self._grip, self._grip.rotation
        start = grip.pose_for(self._shown)
        limits = [step for step in grip.limits.turns if math.isfinite(step.kind.room_left(start, step))]
        if not limits:
            return direction * math.inf
        sample = _SAMPLE if len(grip.limits.turns) == len(grip.limits.rotations) else _COARSE_SAMPLE
        solve, values = prepare_stack(limits), channels.turned(self._base, self.axis, self._slack)
        given = grip.pose_for(values)
        shown = solve(given)
        for count in range(round(math.tau / sample)):
            values, given_before, shown_before = channels.turned(values, self.axis, direction * sample), given, shown
            shown = solve(given := grip.pose_for(values))
            if _turn_between(shown_before, shown) > 3 * sample + _turn_between(given_before, given):
                return self._slack + direction * sample * max(count - 1, 0)
        return direction * math.inf


class _Swing:
    """A handle that goes round a piece's joint, and turns along with what hangs from it."""

    frame, handedness = IDENTITY_3, 1.0

    def __init__(self, grip: Grip, joint: Floats, view_axis: Floats, world_axis: Floats | None) -> None:
        self._grip, self._center, self._angle = grip, joint[:3, 3], 0.0
        self.axis = -view_axis if world_axis is None else world_axis
        self.sense = math.copysign(1, view_axis @ self.axis)
        self._wheel = _Wheel(grip, view_axis, self.axis)

    def turn(self, angle: float) -> None:
        grip, self._angle = self._grip, angle
        spoke = np.reshape(from_vector(as_floats(self.axis), angle), (3, 3)) @ (grip.shown[:3, 3] - self._center)
        grip.move_to(grip.location_for(self._center + spoke))
        self._wheel.turn(angle * self._wheel.handedness)

    def shown_angle(self) -> float:
        return self._angle


def _wheel(grip: Grip, view_axis: Floats, world_axis: Floats | None) -> _Wheel | _Swing:
    return (
        _Wheel(grip, view_axis, world_axis) if grip.joint is None else _Swing(grip, grip.joint, view_axis, world_axis)
    )


def _turn_between(first: Pose, second: Pose) -> float:
    """Return the angle from one orientation to another, which the distance between their matrices gives."""
    return 2 * math.asin(min(math.dist(first.orientation(), second.orientation()) / math.sqrt(8), 1))
