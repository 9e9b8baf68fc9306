"""A drag in `MOVE` mode: from the pointer's ray to each owner's location."""

from dataclasses import replace

import numpy as np

from ...engine.results.owner import inspect, solved
from ...kinds.core.run import run_steps
from ...kinds.core.step import Step
from ...maths.arrays import Floats, norm, transform
from ...maths.geometry.rays import Ray
from ...maths.tolerances import NOISE
from .grip import Grip
from .limits import Limits, is_hard
from .slack import Slack, slacks_of

# A grab counts as on the owner's shape up to this many times as far from the owner as it looks.
_FORESHORTENING = 8
_SETTLING_PASSES = 200
_FADE = 4  # A mismatch at the press is made up over this many times its length.


class Move:
    """Every owner follows the ray as if it had been grabbed at the same point as the first."""

    def __init__(self, grips: list[Grip], ray: Ray, is_centered: bool) -> None:
        grabbed = grips[0].shown[:3, 3] if is_centered else _grabbed_point(grips[0], ray)
        self._followers = {grip: _Follower(grip, ray, grabbed, is_centered) for grip in grips}

    def follow(self, ray: Ray, share: float, grips: list[Grip]) -> None:
        # Shapes are looked at last, and afresh: one may hang from an owner that is dragged too.
        for is_on_shape in (False, True):
            due = [grip for grip in grips if self._followers[grip].is_on_shape == is_on_shape]
            locations = [self._followers[grip].location(ray, share) for grip in due]
            for grip, location in zip(due, locations, strict=True):
                grip.write("location", location)


class _Follower:
    def __init__(self, grip: Grip, ray: Ray, grabbed: Floats, is_centered: bool) -> None:
        self._grip, self._is_centered, self._normal = grip, is_centered, ray.direction
        self._start = self._first_aim = self._goal = self._aim = grip.shown[:3, 3]
        self._offset = self._start - grabbed
        place = grip.limits.under_ray(Ray(ray.origin + self._start - ray.foot(self._start), ray.direction), self._start)
        self.is_on_shape = place is not None
        # A push along a locked axis would break the lock, and a Track To would aim from where the owner is not.
        hard_steps = [step for step in grip.limits.positions if is_hard(step)]
        is_aimed = grip.has_native_constraints and len(hard_steps) == len(grip.limits.positions)
        self._hard_steps = hard_steps if grip.locked.any() or is_aimed else []
        self._slacks: list[Slack] = []
        self._mismatch: Floats = np.zeros(3)
        self._fade = self._mismatch_left = 0.0
        if grip.poses:
            shown = replace(grip.poses, position=transform(grip.limits.to_space, self._start)[None])
            self._slacks = slacks_of(grip.limits.positions, shown)
            if len(grip.limits.positions) == len(grip.lasting_limits.positions):  # `DRAG` steps may jump.
                self._first_aim = self._goal = self._aim = self._start if place is None else place
                self._note_mismatch(self._input_for(self._aim))

    def location(self, ray: Ray, share: float) -> Floats:
        """Close this share of the gap to the ray, and return the location to write."""
        grip, ray = self._grip, Ray(ray.origin + self._offset, ray.direction)
        goal = self._present_limits().under_ray(ray, self._goal) if self.is_on_shape else None
        if goal is None:
            goal = ray.on_plane(self._start, self._normal)
        if goal is not None and np.isfinite(goal).all():
            self._goal = goal
        self._aim = self._aim + (self._goal - self._aim) * share
        kept = 1 - share if self._is_centered else 1.0  # Centring puts the input itself under the pointer.
        for slack in self._slacks:
            slack.length *= kept
        position = self._input_for(self._aim)
        if self._mismatch_left > 0:
            travel = float(norm(self._aim - self._first_aim))
            self._mismatch_left = max(min(self._mismatch_left * kept, 1 - travel / self._fade), 0)
        return grip.location_for(position + self._mismatch * self._mismatch_left)

    def _input_for(self, position: Floats) -> Floats:
        if self._slacks:
            limits = self._grip.limits
            in_space = transform(limits.to_space, position)[None]
            for slack in self._slacks:
                in_space = slack.lead(in_space)
            position = transform(limits.space, in_space[0])
        return self._settled(position)

    def _note_mismatch(self, first_input: Floats) -> None:
        """Steps that undo each other's work, or a lock, may show the start only for the input that it had."""
        grip = self._grip
        jump = float(norm(self._solved(grip.limits.positions, first_input) - self._start))
        if jump > 5 * NOISE * (1 + norm(self._start)):
            self._mismatch, self._fade, self._mismatch_left = grip.input[:3, 3] - first_input, _FADE * jump, 1.0

    def _present_limits(self) -> Limits:
        with solved(self._grip.ref) as depsgraph:
            return Limits(inspect(self._grip.ref, depsgraph))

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
        poses, limits = self._grip.poses, self._grip.limits
        assert poses
        poses = replace(poses, position=transform(limits.to_space, position)[None])
        return transform(limits.space, run_steps(steps, poses).position[0])


def _grabbed_point(grip: Grip, ray: Ray) -> Floats:
    """Return the point of the ray that holds the owner: level with its shape if it has one, else with itself."""
    start = grip.shown[:3, 3]
    level, place = ray.foot(start), grip.limits.under_ray(ray, start)
    if place is not None and norm(ray.foot(place) - start) <= _FORESHORTENING * norm(level - start):
        return ray.foot(place)
    return level
