"""Serves the kinds that are still written on arrays."""

from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from math import inf, isfinite
from typing import Any, TypeVar

import numpy as np

from ...maths.arrays import Floats, as_matrix, transform
from . import step as floats
from .kernel import Kernel, as_poses, pose_of
from .kind import Kind
from .old_step import Poses, Step
from .sketch import Sketch
from .step import Fault, Pose, Solve, UnsolvableError
from .stored import Constraint, stored_geometry

Found = TypeVar("Found")


def as_old(step: floats.Step) -> Step:
    old = Step(
        step.kind,
        step.menus,
        {name: np.array([value]) for name, value in step.values.items()},
        {name: as_matrix(frame)[None] for name, frame in step.frames.items()},
        np.array([step.influence]),
        np.array([step.is_on and not step.has_failed]),
        tuple(map(as_old, step.above)),
        tuple(map(as_old, step.inner)),
        step.surface,
        {name: [value] for name, value in step.measured.items()},
    )
    if step.kind.has_points:
        points = old.values["points"] = old.values["points"].reshape(1, -1, 3)
        for name, frame in old.frames.items():
            if name.startswith("point."):
                origin = frame[:, :3, 3]
                points[0, int(name[6:])] = (origin if old.to_space is None else transform(old.to_space, origin))[0]
    return old


def on_arrays(step: floats.Step, call: Callable[[Step], Found]) -> Found:
    with np.errstate(all="ignore"):
        old = as_old(step)
        old.active[:] = True
        found = call(old)
    for fault in old.faults:
        if fault.passes_input:
            raise UnsolvableError(fault.code, fault.message)
        step.faults.append(Fault(fault.code, fault.message, False))
    return found


def changed_pose(pose: Pose, poses: Poses) -> Pose:
    if poses.position.shape != (1, 3) or poses.linear.shape != (1, 3, 3):
        raise ValueError(f"it gave an array of shape {poses.position.shape}")
    solved = pose_of(poses, 0)
    if solved == pose:
        return pose
    solved.position = pose.position if solved.position == pose.position else solved.position
    solved.linear = pose.linear if solved.linear == pose.linear else solved.linear
    return solved


class OldKind(Kind):
    @abstractmethod
    def solve(self, poses: Poses, step: Step) -> Poses: ...

    def kernel(self, settings: floats.Step) -> Kernel | None:
        return None

    def room(self, poses: Poses, step: Step) -> Floats:
        return np.full(len(poses.position), inf)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return None

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        pass

    def prepare(self, step: floats.Step) -> Solve:
        kernel = None
        with suppress(UnsolvableError):
            kernel = None if any(name.startswith("point.") for name in step.frames) else self.kernel(step)

        def solve(pose: Pose) -> Pose:
            solved = kernel and kernel(pose)
            return solved or changed_pose(pose, on_arrays(step, lambda old: self.solve(as_poses([pose]), old)))

        return solve

    def room_left(self, pose: Pose, step: floats.Step) -> float:
        return float(on_arrays(step, lambda old: self.room(as_poses([pose]), old))[0])

    def value(self, name: str, pose: Pose, step: floats.Step) -> float | None:
        if name != "PROGRESS":
            return super().value(name, pose, step)
        found = on_arrays(step, lambda old: self.progress(as_poses([pose]), old))
        return None if found is None or not isfinite(found[0]) else float(found[0])

    def offers(self, name: str, constraint: Constraint) -> bool:
        shape = stored_geometry(constraint).type if self.geometry_types else None
        if name == "PROGRESS":
            return type(self).progress is not OldKind.progress and shape in ("LINE", "ARC", "CIRCLE", "CURVE", None)
        if name == "ROOM":
            return type(self).room is not OldKind.room and self.shows("limit_behaviour", constraint)
        return name in ("X", "Y") and shape in ("RECTANGLE", "DISC", "CIRCLE", "SECTOR", "ARC")

    def input_for(self, pose: Pose, step: floats.Step) -> Pose:
        unsolve: Any = getattr(self, "unsolve", None)
        return changed_pose(pose, on_arrays(step, lambda old: unsolve(as_poses([pose]), old))) if unsolve else pose

    def sketch(self, sketch: Sketch, step: floats.Step, shown: Pose, size: float) -> None:
        self.outline(sketch, as_old(step), as_poses([shown]), np.array([size]))
