"""A drag in `MOVE` mode: from the pointer's ray to each owner's location."""

from dataclasses import replace

import bpy
import numpy as np

from ..engine.inspection import inspect
from ..kinds.run import run_steps
from ..maths.arrays import Floats, norm, transform
from ..maths.rays import Ray
from .drag_grip import Grip
from .drag_limits import SAME_POSE, Limits, is_hard, unsolved
from .drag_slack import slacks_of

# A grab counts as on the owner's shape up to this many times as far from the owner as it looks.
_FORESHORTENING = 8
_LOCK_PASSES = 200
_FADE = 4  # A mismatch at the press is made up over this many times its length.


class Move:
    """Every owner follows the ray as if it had been grabbed at the same point as the first."""

    def __init__(self, grips: list[Grip], ray: Ray, is_centered: bool) -> None:
        grabbed = grips[0].shown[:3, 3] if is_centered else _grabbed_point(grips[0], ray)
        self._followers = {grip: _Follower(grip, ray, grabbed, is_centered) for grip in grips}

    def follow(self, ray: Ray, share: float, grips: list[Grip]) -> None:
        for grip in grips:
            self._followers[grip].follow(ray, share)


class _Follower:
    def __init__(self, grip: Grip, ray: Ray, grabbed: Floats, is_centered: bool) -> None:
        self._grip, self._is_centered, self._normal = grip, is_centered, ray.direction
        self._start = self._goal = self._aim = grip.shown[:3, 3]
        self._offset = self._start - grabbed
        self._is_on_shape = grip.limits.under_ray(ray, self._start) is not None
        self._hard_steps = [step for step in grip.limits.positions if is_hard(step)] if grip.locked.any() else []
        self._slacks, self._mismatch, self._fade, self._mismatch_left = [], np.zeros(3), 0.0, 0.0
        if grip.poses:
            shown = replace(grip.poses, position=transform(grip.limits.to_space, self._start)[None])
            self._slacks = slacks_of(grip.limits.positions, shown)
            # Steps that undo each other's work, or a lock, may not give the shown position back from any other input.
            limits = grip.lasting_limits
            inputs = transform(limits.space, unsolved(limits.positions, shown).position[0])
            jump = float(norm(self._solved(limits, grip.position_for(grip.location_for(inputs))) - self._start))
            if jump > SAME_POSE * (1 + norm(self._start)):
                self._mismatch, self._fade, self._mismatch_left = grip.input[:3, 3] - inputs, _FADE * jump, 1.0

    def follow(self, ray: Ray, share: float) -> None:
        grip, ray = self._grip, Ray(ray.origin + self._offset, ray.direction)
        goal = self._present_limits().under_ray(ray, self._goal) if self._is_on_shape else None
        if goal is None:
            goal = ray.on_plane(self._start, self._normal)
        if goal is not None and np.isfinite(goal).all():
            self._goal = goal
        self._aim = position = self._aim + (self._goal - self._aim) * share
        kept = 1 - share if self._is_centered else 1.0  # Centring puts the input itself under the pointer.
        if self._slacks:
            in_space = transform(grip.limits.to_space, position)[None]
            for slack in self._slacks:
                slack.length *= kept
                in_space = slack.lead(in_space)
            position = transform(grip.limits.space, in_space[0])
        location = self._within_locks(position)
        if self._mismatch_left > 0:
            travel = float(norm(self._aim - self._start))
            self._mismatch_left = max(min(self._mismatch_left * kept, 1 - travel / self._fade), 0)
            location = location + (grip.location_for(position + self._mismatch) - location) * self._mismatch_left
        grip.write("location", location)

    def _present_limits(self) -> Limits:
        """The shape may move during the drag: it may be dragged too, or keyed."""
        view_layer = bpy.context.view_layer
        inspection = view_layer and inspect(self._grip.frame, view_layer.depsgraph)
        return Limits(inspection) if inspection else self._grip.limits

    def _within_locks(self, position: Floats) -> Floats:
        """Return the location for a position. With locks, one from which no hard limit pushes along a locked axis."""
        grip, limits = self._grip, self._grip.limits
        location = grip.location_for(position)
        for _ in range(_LOCK_PASSES if self._hard_steps else 0):
            held = self._solved(limits, grip.position_for(location), hard_only=True)
            location, before = grip.location_for(held), location
            if norm(location - before) <= SAME_POSE / 20 * (1 + norm(location)):
                break
        return location

    def _solved(self, limits: Limits, position: Floats, *, hard_only: bool = False) -> Floats:
        assert self._grip.poses
        poses = replace(self._grip.poses, position=transform(limits.to_space, position)[None])
        return transform(
            limits.space, run_steps(self._hard_steps if hard_only else limits.positions, poses).position[0]
        )


def _grabbed_point(grip: Grip, ray: Ray) -> Floats:
    """Return the point of the ray that holds the owner: level with its shape if it has one, else with itself."""
    start = grip.shown[:3, 3]
    level, place = ray.foot(start), grip.limits.under_ray(ray, start)
    if place is not None and norm(ray.foot(place) - start) <= _FORESHORTENING * norm(level - start):
        return ray.foot(place)
    return level
