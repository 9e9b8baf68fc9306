"""An owner's stack as a drag needs it: one plain list of steps for position, and one for rotation."""

from collections.abc import Iterable
from functools import cached_property
from itertools import takewhile
from typing import Any, cast

import numpy as np

from ...engine.results.owner import OwnerResult
from ...kinds.core.place_limit import PlaceLimit
from ...kinds.core.run import flattened, run_steps
from ...kinds.core.step import Pose, Step
from ...kinds.rotation.kind import RotationKind, dial_axis
from ...maths.arrays import IDENTITY_4, Floats, Mask, as_affine, as_floats, as_matrix, transform
from ...maths.geometry.rays import Ray
from ...maths.scalar import ONES, ZERO, Vector, inverse
from ...maths.tolerances import SAME_POSE
from .ride import is_ridden

_SLIDING: Any = {"use_path_progress": False, "max_distance": 0.0, "limit_behaviour": "HARD_STOP"}


class Limits:
    """The steps that act. Those below a Two Points constraint are left out: they see the limb, not the channels."""

    def __init__(self, result: OwnerResult | None, *, dragging: bool = True) -> None:
        self.space: Floats = result.space if result else IDENTITY_4
        self.is_piece = False
        self._shown = result.pose(result.shown) if result else Pose()
        self.steps: list[Step] = []
        if result:
            steps = result.steps(dragging=dragging)
            run_steps(steps, result.pose(result.input))  # Only solving finds the faults.
            self.is_piece = any(step.kind.is_piece and step.acts for step in steps)
            _, below = _split_at_offset(steps)
            self.steps = list(takewhile(lambda step: not step.kind.is_piece, below))
        if dragging:  # A drag slides a rider as it does any owner on a track, and then finds the number.
            self.steps = [step.varied(**_SLIDING) if is_ridden(step) else step for step in self.steps]
        self.positions = [step for step in self.steps if _is_position(step) and not _swings(step)]
        self.rotations = [step for step in self.steps if isinstance(step.kind, RotationKind)]
        self.turns = [step for step in self.steps if isinstance(step.kind, RotationKind) or _swings(step)]

    @cached_property
    def to_space(self) -> Floats:
        return as_matrix(inverse(as_affine(self.space)))

    def is_held(self) -> bool:
        return any(position_kind(step).is_fixed for step in in_full(self.positions))

    def is_dial(self) -> bool:
        return any(rotation_kind(step).is_snap for step in self.rotations)

    def free_axes(self) -> Mask:
        """Return the axes about which every step still lets the owner turn."""
        if self.is_dial() and (axis := dial_axis(in_full(self.rotations))) is not None:
            return np.asarray(np.arange(3) == axis)
        free = [rotation_kind(step).turning_axes(step) for step in in_full(self.rotations)]
        return np.asarray(np.all([(True, True, True), *free], axis=0))

    def under_ray(self, ray: Ray, near: Floats) -> Floats | None:
        """Return the world place under a ray on the last shape that holds the owner, if any does."""
        if (step := self.shape_step) is None:
            return None
        origin, direction = transform(self.to_space, ray.origin), self.to_space[:3, :3] @ ray.direction
        if (
            found := position_kind(step).place_under_ray(as_floats(origin), as_floats(direction), self.at(near), step)
        ) is None:
            return None
        place, is_soft = np.array(found), step.limit_behaviour != "HARD_STOP"
        if is_soft and step.kind.room_left(self._shown.moved(found), step) <= SAME_POSE * step.limit_distance:
            # A soft end goes on easing as the pointer passes it. The ray's foot has the same nearest place.
            place = Ray(origin, direction / np.linalg.norm(direction)).foot(place)
        return transform(self.space, place)

    def at(self, position: Floats) -> Pose:
        """Return the pose that is shown, moved to a place in the world."""
        return self._shown.moved(as_floats(transform(self.to_space, position)))

    def in_world(self, position: Vector) -> Floats:
        return transform(self.space, np.array(position))

    def take_shape_from(self, earlier: "Limits") -> None:
        """Save the search for `shape_step`, if the same owner's steps were alike then."""
        now, then = in_full(self.positions), in_full(earlier.positions)
        if [(step.kind, step.menus) for step in now] == [(step.kind, step.menus) for step in then]:
            pairs = zip(now, then, strict=True)
            self.shape_step = next((step for step, old in pairs if old is earlier.shape_step), None)

    @cached_property
    def shape_step(self) -> Step | None:
        """The last step that holds the owner to a shape."""
        steps = reversed(in_full(self.positions))
        return next(
            (step for step in steps if position_kind(step).place_under_ray(ZERO, ONES, self._shown, step)), None
        )


def input_of(result: OwnerResult) -> Floats:
    """Return the world matrix that the steps of `Limits` are given: for a limb's control, where that has ridden to."""
    above, _ = _split_at_offset(result.steps())
    return result.space @ as_matrix(run_steps(above, result.pose(result.input)).matrix) if above else result.input


def _split_at_offset(steps: list[Step]) -> tuple[list[Step], list[Step]]:
    """Return the steps up to one that offsets the channels, as Ride Limb and Resize do, and those below."""
    acting = list(flattened(steps))
    count = next((at for at, step in enumerate(acting, 1) if step.kind.is_offset), 0)
    return acting[:count], acting[count:]


def _is_position(step: Step) -> bool:
    return isinstance(step.kind, PlaceLimit)


def _swings(step: Step) -> bool:
    """Tell whether a limit on places turns its owner, and does not move it."""
    return step.menus.get("response") == "TURN"


def position_kind(step: Step) -> PlaceLimit:
    return cast(PlaceLimit, step.kind)


def rotation_kind(step: Step) -> RotationKind:
    return cast(RotationKind, step.kind)


def in_full(steps: Iterable[Step]) -> list[Step]:
    """Return the steps at full influence."""
    return [step for step in steps if step.influence >= 1]


def is_hard(step: Step) -> bool:
    """Tell whether a step's results are its own nearest inputs."""
    is_soft = step.menus.get("limit_behaviour") != "HARD_STOP" or step.values.get("snap_softness")
    return not is_soft and step.influence >= 1


def unsolved(steps: list[Step], pose: Pose) -> Pose:
    """Return the nearest input that these steps show as this pose. A step that could not have shown it is skipped."""
    for step in reversed(steps):
        if not is_hard(step):
            given = step.kind.input_for(pose, step)
            again = run_steps([step], given)
            got, wanted = (again.position, pose.position) if _is_position(step) else (again.linear, pose.linear)
            if np.abs(np.subtract(got, wanted)).max() <= SAME_POSE * (1 + max(map(abs, wanted))):
                pose = given
    return pose
