"""The route for few owners: one step of one stack, in plain floats.

A kernel is made when a setting changes, and called for each new pose. It does what `Kind.solve` does, influence
and soft limits included. It returns the very pose that it was given if it changes nothing, and None where it
leaves this pose to `solve`, which is also what names problems.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ...maths.arrays import Floats
from ...maths.scalar import Affine, Linear, Vector, affine, compose
from .step import Poses, Step

if TYPE_CHECKING:
    from .kind import Kind


@dataclass(slots=True)
class Pose:
    """One row of `Poses`. Never write into one."""

    position: Vector
    linear: Linear
    mirrored: Vector
    euler_order: int
    euler: Vector
    counts_turns: bool

    @classmethod
    def of(cls, poses: Poses, row: int) -> Pose:
        return cls(*(as_floats(values[row]) for values in vars(poses).values()))

    def moved(self, position: Vector) -> Pose:
        return Pose(position, self.linear, self.mirrored, self.euler_order, self.euler, self.counts_turns)

    def turned(self, linear: Linear, euler: Vector) -> Pose:
        return Pose(self.position, linear, self.mirrored, self.euler_order, euler, False)


Kernel = Callable[[Pose], Pose | None]


@dataclass(slots=True)
class Mover:
    """A kernel that reads and changes nothing but the position. The engine calls `place`, and builds no `Pose`."""

    place: Callable[[Vector], Vector | None]  # It answers as a kernel does.

    def __call__(self, pose: Pose) -> Pose | None:
        place = self.place(pose.position)
        return pose if place is pose.position else place and pose.moved(place)


@dataclass(slots=True)
class Mapper:
    """A kernel that applies one map, whatever the pose. That map is the correction, so the engine inverts nothing."""

    change: Callable[[], Affine | None]

    def __call__(self, pose: Pose) -> Pose | None:
        if (change := self.change()) is None:
            return None
        a, b, c, x, d, e, f, y, g, h, i, z = compose(change, affine(pose.linear, pose.position))
        return Pose((x, y, z), (a, b, c, d, e, f, g, h, i), pose.mirrored, pose.euler_order, pose.euler, False)


class UnsolvableError(Exception):
    """Raised with a problem's code and message: the cause, then the fix."""


@dataclass
class Settings:
    """One row of a `Step` that acts. Settings read as attributes, and vectors are flat tuples."""

    kind: Kind
    menus: dict[str, str]
    values: dict[str, Any]
    influence: float
    # These two have the keys of the step's. The engine renews their values before each call of the kernel.
    frames: dict[str, Affine]
    measured: dict[str, Any] = field(default_factory=dict)
    above: tuple[Settings, ...] = ()  # Only those that act.
    inner: tuple[Settings, ...] = ()
    surface: Any = None
    is_last: bool = False  # No step follows, so nothing reads the `euler` of its result.

    def __getattr__(self, name: str) -> Any:
        known = self.menus if name in self.menus else self.values
        if name not in known:
            raise AttributeError(f"{self.kind.kind} has no setting {name!r}")
        return known[name]

    @classmethod
    def of(cls, step: Step, row: int) -> Settings:
        return cls(
            step.kind,
            step.menus,
            {name: as_floats(values[row]) for name, values in step.values.items()},
            float(step.influence[row]),
            {name: as_floats(frames[row, :3]) for name, frames in step.frames.items()},
            {name: values[row] for name, values in step.measured.items()},
            tuple(cls.of(each, row) for each in step.above if each.active[row]),
            tuple(cls.of(each, row) for each in step.inner if each.active[row]),
            step.surface,
        )


def hard_limits(steps: Iterable[Settings], is_limit: Callable[[Kind], bool]) -> list[Kernel] | None:
    """Return the kernels of these limits, in composites too, as hard stops at full influence; None if one has none."""
    kernels: list[Kernel] = []
    for step in steps:
        if step.influence > 0 and is_limit(step.kind):
            menus = {**step.menus, "limit_behaviour": "HARD_STOP"}
            if (kernel := step.kind.kernel(replace(step, menus=menus, influence=1.0, above=()))) is None:
                return None
            kernels.append(kernel)
        elif step.influence > 0 and step.inner:
            if (inner := hard_limits(step.inner, is_limit)) is None:
                return None
            kernels += inner
    return kernels


def as_floats(values: Any) -> Any:
    """Return a numpy scalar as Python's, and an array as a flat tuple."""
    return tuple(values.ravel().tolist()) if values.ndim else values.item()


def as_matrix(matrix: Affine) -> Floats:
    """Return a 4x4 array."""
    return np.array((*matrix, 0.0, 0.0, 0.0, 1.0)).reshape(4, 4)


def as_poses(rows: list[Pose]) -> Poses:
    position, linear, *others = (np.array([getattr(row, name) for row in rows]) for name in Pose.__slots__)
    return Poses(position, linear.reshape(-1, 3, 3), *others)


def solve_by_kernels(poses: Poses, step: Step) -> Poses:
    """Serve as `solve` for a kind that is written in floats alone. Its kernel may raise `UnsolvableError`."""
    before = [Pose.of(poses, row) for row in range(len(step.active))]
    after = before.copy()
    for row in np.flatnonzero(step.active).tolist():
        try:
            kernel = step.kind.kernel(Settings.of(step, row))
            after[row] = (kernel and kernel(before[row])) or before[row]
        except UnsolvableError as error:
            step.report(np.arange(len(before)) == row, *error.args)
    solved = as_poses(after)
    # What did not change stays the same array, which is how callers tell.
    pairs = zip(vars(poses).values(), vars(solved).values(), strict=True)
    return Poses(*(old if np.array_equal(old, new) else new for old, new in pairs))
