"""An owner's stack as a drag needs it: one plain list of steps for position, and one for rotation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from itertools import takewhile
from typing import cast

import numpy as np

from ...engine.results.owner import OwnerResult
from ...kinds.core.run import run_steps
from ...kinds.core.step import Poses, Step
from ...kinds.position.base import PositionConstraint, acting
from ...kinds.rotation.base import RotationConstraint
from ...maths.arrays import IDENTITY_4, Floats, Mask, invert, transform
from ...maths.geometry.rays import Ray
from ...maths.tolerances import SAME_POSE


class Limits:
    """The steps that act. Those below a Two Points constraint are left out: they see the limb, not the channels."""

    def __init__(self, result: OwnerResult | None, *, dragging: bool = True) -> None:
        self.space: Floats = result.space if result else IDENTITY_4
        self.to_space: Floats = invert(self.space[None])[0]
        self.is_piece = False
        self.steps: list[Step] = []
        if result:
            steps = result.steps(dragging=dragging)
            run_steps(steps, result.poses(result.input))  # Only solving finds the faults.
            self.is_piece = any(step.kind.is_limb and acting(step)[0] for step in steps)
            self.steps = list(takewhile(lambda step: not step.kind.is_limb, _flattened(steps, 1.0)))
        self.positions = [step for step in self.steps if _is_position(step) and not _swings(step)]
        self.rotations = [step for step in self.steps if isinstance(step.kind, RotationConstraint)]
        self.turns = [step for step in self.steps if isinstance(step.kind, RotationConstraint) or _swings(step)]

    def is_held(self) -> bool:
        return any(position_kind(step).is_fixed for step in in_full(self.positions))

    def free_axes(self) -> Mask:
        """Return the axes about which every step still lets the owner turn."""
        free = [rotation_kind(step).free_axes(step)[0] for step in in_full(self.rotations)]
        return np.asarray(np.all([np.ones(3, bool), *free], axis=0))

    def under_ray(self, ray: Ray, near: Floats) -> Floats | None:
        """Return the world place under a ray on the last shape that holds the owner, if any does."""
        if (step := self.shape_step) is None:
            return None
        origin, near = transform(self.to_space, ray.origin), transform(self.to_space, near)
        direction, kind = self.to_space[:3, :3] @ ray.direction, position_kind(step)
        places = kind.under_ray(origin[None], direction[None], near[None], step)
        if places is None:
            return None
        place = places[0]
        is_soft = step.limit_behaviour != "HARD_STOP"
        if is_soft and kind.distance_to_limit(places, step)[0] <= SAME_POSE * step.limit_distance[0]:
            # A soft end goes on easing as the pointer passes it. The ray's foot has the same nearest place.
            place = Ray(origin, direction / np.linalg.norm(direction)).foot(place)
        return transform(self.space, place)

    def take_shape_from(self, earlier: "Limits") -> None:
        """Save the search for `shape_step`, if the same owner's steps were alike then."""
        now, then = in_full(self.positions), in_full(earlier.positions)
        if [(step.kind, step.menus) for step in now] == [(step.kind, step.menus) for step in then]:
            pairs = zip(now, then, strict=True)
            self.shape_step = next((step for step, old in pairs if old is earlier.shape_step), None)

    @cached_property
    def shape_step(self) -> Step | None:
        """The last step that holds the owner to a shape."""
        origin, direction = np.zeros((1, 3)), np.ones((1, 3))
        steps = reversed(in_full(self.positions))
        return next((s for s in steps if position_kind(s).under_ray(origin, direction, origin, s) is not None), None)


def _is_position(step: Step) -> bool:
    return isinstance(step.kind, PositionConstraint)


def _swings(step: Step) -> bool:
    """Tell whether a limit on places turns its owner, and does not move it."""
    return step.menus.get("response") == "TURN"


def position_kind(step: Step) -> PositionConstraint:
    return cast(PositionConstraint, step.kind)


def rotation_kind(step: Step) -> RotationConstraint:
    return cast(RotationConstraint, step.kind)


def in_full(steps: Iterable[Step]) -> list[Step]:
    """Return the steps at full influence."""
    return [step for step in steps if step.influence[0] >= 1]


def is_hard(step: Step) -> bool:
    """Tell whether a step's results are its own nearest inputs."""
    if isinstance(step.kind, PositionConstraint):
        return bool(step.kind.is_hard_stop(step)[0])
    is_soft = step.menus.get("limit_behaviour") != "HARD_STOP" or np.any(step.values.get("snap_softness"))
    return bool(not is_soft and step.influence[0] >= 1)


def unsolved(steps: list[Step], poses: Poses) -> Poses:
    """Return the nearest input that these steps show as this pose. A step that could not have shown it is skipped."""
    for step in reversed(steps):
        if is_hard(step):
            continue
        is_position = _is_position(step)
        inputs = (position_kind(step) if is_position else rotation_kind(step)).unsolve(poses, step)
        again = run_steps([step], inputs)
        got, wanted = (again.position, poses.position) if is_position else (again.linear, poses.linear)
        if np.abs(got - wanted).max() <= SAME_POSE * (1 + np.abs(wanted).max()):
            poses = inputs
    return poses


def _flattened(steps: Iterable[Step], influence: float) -> Iterator[Step]:
    for step in steps:
        if not acting(step)[0]:
            continue
        if step.kind.has_inner_stack:
            # Whether limits are met together is up to the outer stack.
            meets = {name: values for name, values in step.values.items() if name == "stack.meet_all"}
            inner = [replace(each, values=each.values | meets) for each in step.inner]
            yield from _flattened(inner, influence * float(step.influence[0]))
        else:
            yield replace(step, influence=step.influence * influence)
