"""A drag in `MOVE` mode: from the pointer's ray to each owner's location."""

from functools import partial

import numpy as np

from ...engine.results.owner import inspect, solved
from ...kinds.core.run import run_steps
from ...kinds.core.step import Step
from ...maths.arrays import Floats, norm, transform, unit
from ...maths.geometry.rays import Ray
from ...maths.tolerances import IN_LINE, NOISE, SAME_POSE
from .continuity import Track, Walls
from .grip import Grip
from .guide import Guide, along_axes
from .limits import Limits, is_hard
from .slack import Slack, slacks_of

# A grab counts as on the owner's shape up to this many times as far from the owner as it looks.
_FORESHORTENING = 8
_SETTLING_PASSES = 200
_FADE = 4  # A mismatch at the press is made up over this many times its length.


class Move:
    """Every owner follows the ray as if it had been grabbed at the same point as the first."""

    def __init__(self, grips: list[Grip], ray: Ray, normal: Floats, *, is_centered: bool, is_continuous: bool) -> None:
        slope = float(normal @ ray.direction)
        self._normal = normal * np.sign(slope) if abs(slope) > IN_LINE else ray.direction
        self._first = first = grips[0]
        self._eye = ray.origin
        self._grabbed = first.shown[:3, 3] if is_centered else _grabbed_point(first, ray, self._normal)
        self._followers = {
            grip: _Follower(grip, ray, self._normal, self._grabbed, is_centered, is_continuous) for grip in grips
        }
        self._amounts: Floats = np.zeros(3)
        self._is_crowd = len(grips) > 1  # Until the first move.

    def follow(self, ray: Ray, share: float, grips: list[Grip], guide: Guide) -> None:
        if self._is_crowd:
            self._is_crowd = False
            for grip in grips:
                self._followers[grip].find_walls_again()
        is_guided = bool(guide.axes) or guide.values is not None
        if is_guided:
            self._amounts = self._guided_amounts(ray, guide)
        # Shapes are looked at last, and afresh: one may hang from an owner that is dragged too.
        for is_on_shape in (False, True):
            due = {grip: each for grip in grips if (each := self._followers[grip]).is_on_shape == is_on_shape}
            for grip, follower in due.items():
                if is_guided:
                    follower.aim_by(guide.frame(grip) @ self._amounts, share, is_exact=guide.values is not None)
                else:
                    follower.aim_at(ray, share, guide)
            for grip, follower in due.items():
                grip.move_to(follower.location(share))

    def _guided_amounts(self, ray: Ray, guide: Guide) -> Floats:
        """Return how far the owners go along each of the guide's axes."""
        amounts, axes = np.zeros(3), guide.frame(self._first).T[guide.free]
        if guide.values is not None:
            amounts[np.flatnonzero(guide.free)[: len(guide.values)]] = guide.values
            return amounts
        start, found = self._first.shown[:3, 3], None
        if (level := ray.on_plane(self._grabbed, self._normal)) is not None:
            is_perspective = norm(ray.origin - self._eye) <= SAME_POSE * norm(start - self._eye)
            sight = partial(_sight, ray, is_perspective=bool(is_perspective))
            found = along_axes(sight, start, axes, level - self._grabbed, self._normal)
        if found is None:
            return self._amounts * guide.free
        amounts[guide.free] = found
        return guide.stepped(amounts)


class _Follower:
    def __init__(
        self, grip: Grip, ray: Ray, normal: Floats, grabbed: Floats, is_centered: bool, is_continuous: bool
    ) -> None:
        self._grip, self._is_centered, self._normal = grip, is_centered, normal
        self._start = self._first_aim = self._goal = self._aim = grip.shown[:3, 3]
        self._offset = self._start - grabbed
        self._ray = Ray(ray.origin + self._start - ray.foot(self._start), ray.direction)
        place = grip.limits.under_ray(self._ray, self._start)
        self.is_on_shape = place is not None
        self._track = self._walls = None
        if is_continuous and grip.pose:
            self._track = None if place is None else Track(place)
            self._walls = Walls(grip.limits, self._start)
        # A push along a locked axis would break the lock, and a Track To would aim from where the owner is not.
        hard_steps = [step for step in grip.limits.positions if is_hard(step)]
        is_aimed = grip.has_native_constraints and len(hard_steps) == len(grip.limits.positions)
        self._hard_steps = hard_steps if grip.locked.any() or is_aimed else []
        self._slacks: list[Slack] = []
        self._mismatch: Floats = np.zeros(3)
        self._fade = self._mismatch_left = 0.0
        if grip.pose:
            shown = grip.limits.at(self._start)
            self._slacks = slacks_of(grip.limits.positions, shown)
            if len(grip.limits.positions) == len(grip.lasting_limits.positions):  # `DRAG` steps may jump.
                self._first_aim = self._goal = self._aim = self._start if place is None else place
                self._note_mismatch(self._input_for(self._aim))

    def find_walls_again(self) -> None:
        """Owners that block each other While Dragging cease to once both are being dragged."""
        if self._walls and self._grip.has_drag_steps:
            self._walls = Walls(self._present_limits(), self._start)

    def aim_at(self, ray: Ray, share: float, guide: Guide) -> None:
        """Close this share of the gap to the ray."""
        ray, goal = Ray(ray.origin + self._offset, ray.direction), None
        if self.is_on_shape:
            limits = self._present_limits()
            if self._track:  # It is the ray that lags then, since a lagging aim would cut corners.
                self._ray = self._ray.towards(ray, share)
                ray, share = self._track.ray(limits, self._ray), 1.0
            goal = limits.under_ray(ray, self._goal)
        if goal is None:
            goal = ray.on_plane(self._start, self._normal)
        if goal is not None and np.isfinite(goal).all():
            self._goal = goal
        goal = self._goal
        if guide.increment:
            frame = guide.frame(self._grip)
            goal = self._start + frame @ guide.stepped(np.linalg.pinv(frame) @ (goal - self._start))
        self._aim = self._aim + (goal - self._aim) * share

    def aim_by(self, shift: Floats, share: float, *, is_exact: bool) -> None:
        """Close this share of the gap to a place. An exact one is reached whatever lies between."""
        self._goal = self._start + shift
        if is_exact:
            self._aim = self._goal
            if self._walls:
                self._walls.put(self._goal)
            return
        self._aim = self._aim + (self._goal - self._aim) * share
        if self._track:
            self._aim = self._track.point(self._present_limits(), self._aim)

    def location(self, share: float) -> Floats:
        """Return the location to write."""
        kept = 1 - share if self._is_centered else 1.0  # Centring puts the input itself under the pointer.
        for slack in self._slacks:
            slack.length *= kept
        position = self._input_for(self._walls.lead(self._aim) if self._walls else self._aim)
        if self._mismatch_left > 0:
            travel = float(norm(self._aim - self._first_aim))
            self._mismatch_left = max(min(self._mismatch_left * kept, 1 - travel / self._fade), 0)
        return self._grip.location_for(position + self._mismatch * self._mismatch_left)

    def _input_for(self, position: Floats) -> Floats:
        if self._slacks:
            limits = self._grip.limits
            in_space = transform(limits.to_space, position)
            for slack in self._slacks:
                in_space = slack.lead(in_space)
            position = transform(limits.space, in_space)
        return self._settled(position)

    def _note_mismatch(self, first_input: Floats) -> None:
        """Steps that undo each other's work, or a lock, may show the start only for the input that it had."""
        grip = self._grip
        jump = float(norm(self._solved(grip.limits.positions, first_input) - self._start))
        if jump > 5 * NOISE * (1 + norm(self._start)):
            self._mismatch, self._fade, self._mismatch_left = grip.input[:3, 3] - first_input, _FADE * jump, 1.0

    def _present_limits(self) -> Limits:
        with solved(self._grip.ref) as depsgraph:
            limits = Limits(inspect(self._grip.ref, depsgraph))
        limits.take_shape_from(self._grip.limits)
        return limits

    def _settled(self, position: Floats) -> Floats:
        """Return a position near this one that the locks allow, and from which `_hard_steps` do not push."""
        grip = self._grip
        location = grip.location_for(position)
        for _ in range(_SETTLING_PASSES if self._hard_steps else 0):
            location, before = grip.location_for(self._solved(self._hard_steps, grip.position_for(location))), location
            if norm(location - before) <= NOISE / 20 * (1 + norm(location)):
                break
        return grip.position_for(location)

    def _solved(self, steps: list[Step], position: Floats) -> Floats:
        pose, limits = self._grip.pose, self._grip.limits
        assert pose
        return limits.in_world(run_steps(steps, pose.moved(limits.at(position).position)).position)


def _sight(ray: Ray, point: Floats, *, is_perspective: bool) -> Ray:
    """Return the ray through a point, in the view that another ray comes from."""
    if is_perspective:
        return Ray(ray.origin, unit(point - ray.origin, ray.direction))
    return Ray(ray.origin + point - ray.foot(point), ray.direction)


def _grabbed_point(grip: Grip, ray: Ray, normal: Floats) -> Floats:
    """Return the point of the ray that holds the owner: level with its shape if it has one, else with itself."""
    start = grip.shown[:3, 3]
    level, place = ray.foot(start), grip.limits.under_ray(ray, start)
    if place is not None and norm(ray.foot(place) - start) <= _FORESHORTENING * norm(level - start):
        return ray.foot(place)
    on_plane = ray.on_plane(start, normal) if place is None else None
    return level if on_plane is None else on_plane
