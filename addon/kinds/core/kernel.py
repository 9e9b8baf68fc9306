"""The route for few owners: one step of one stack, in plain floats.

A kernel is made when a setting changes, and called for each new pose. It does what `Kind.solve` does, influence
and soft limits included. It returns the very pose that it was given if it changes nothing, and None where it
leaves this pose to `solve`, which is also what names problems.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ...maths.arrays import as_floats
from ...maths.scalar import Affine, Vector, affine, compose
from . import step as floats
from .old_step import Poses, Step
from .step import Pose, UnsolvableError

if TYPE_CHECKING:
    from .kind import Kind


Settings = floats.Step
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


def pose_of(poses: Poses, row: int) -> Pose:
    return Pose(*(as_floats(values[row]) for values in vars(poses).values()))


def settings_of(step: Step, row: int) -> Settings:
    return Settings(
        step.kind,
        step.menus,
        {name: as_floats(values[row]) for name, values in step.values.items()},
        float(step.influence[row]),
        {name: as_floats(frames[row, :3]) for name, frames in step.frames.items() if not name.startswith("point.")},
        {name: values[row] for name, values in step.measured.items()}
        | ({} if step.surface is None else {"surface": step.surface}),
        above=tuple(settings_of(each, row) for each in step.above if each.active[row]),
        inner=tuple(settings_of(each, row) for each in step.inner if each.active[row]),
    )


def kernel_of(settings: Settings) -> Kernel | None:
    kernel: Kernel | None = getattr(settings.kind, "kernel", settings.kind.prepare)(settings)
    return kernel


def hard_limits(steps: Iterable[Settings], is_limit: Callable[[Kind], bool]) -> list[Kernel] | None:
    """Return the kernels of these limits, in composites too, as hard stops at full influence; None if one has none."""
    kernels: list[Kernel] = []
    for step in steps:
        if step.influence > 0 and is_limit(step.kind):
            menus = {**step.menus, "limit_behaviour": "HARD_STOP"}
            if (kernel := kernel_of(replace(step, menus=menus, influence=1.0, above=()))) is None:
                return None
            kernels.append(kernel)
        elif step.influence > 0 and step.inner:
            if (inner := hard_limits(step.inner, is_limit)) is None:
                return None
            kernels += inner
    return kernels


def as_poses(rows: list[Pose]) -> Poses:
    position, linear, *others = (np.array([getattr(row, name) for row in rows]) for name in Pose.__slots__)
    return Poses(position, linear.reshape(-1, 3, 3), *others)


def solve_by_kernels(poses: Poses, step: Step) -> Poses:
    """Serve as `solve` for a kind that is written in floats alone. Its kernel may raise `UnsolvableError`."""
    before = [pose_of(poses, row) for row in range(len(step.active))]
    after = before.copy()
    for row in np.flatnonzero(step.active).tolist():
        try:
            settings = settings_of(step, row)
            after[row] = step.kind.prepare(settings)(before[row])
            for fault in settings.faults:
                step.warn(np.arange(len(before)) == row, fault.code, fault.message)
        except UnsolvableError as error:
            step.report(np.arange(len(before)) == row, *error.args)
    solved = as_poses(after)
    # What did not change stays the same array, which is how callers tell.
    pairs = zip(vars(poses).values(), vars(solved).values(), strict=True)
    return Poses(*(old if np.array_equal(old, new) else new for old, new in pairs))
