"""What the two published bases share. It stands before a built-in base, and offers that one's work on arrays."""

import numpy as np

from ...maths.arrays import Floats
from ..core.kind import Kind
from ..core.sketch import Sketch
from ..core.step import Pose, Solve, Step
from ..core.stored import Constraint
from .step import ArrayStep, Poses, only_row


class ArrayKind(Kind):
    def solve(self, poses: Poses, step: ArrayStep) -> Poses:
        """Return the poses under this step, with its influence and soft limits."""
        return Poses.of(step._step.kept(super().prepare)(poses.as_pose()))  # type: ignore[safe-super]

    def room(self, poses: Poses, step: ArrayStep) -> Floats:
        """Return the length or angle left before the limit: negative past it, inf where there is none."""
        return np.array([super().room_left(poses.as_pose(), step._step)])

    def progress(self, poses: Poses, step: ArrayStep) -> Floats | None:
        """Return 0..1 along the step's path, or None if it has no such thing."""
        return None

    def outline(self, sketch: Sketch, step: ArrayStep, shown: Poses, sizes: Floats) -> None:
        """Sketch the step's limits, for owners in these poses and of these sizes in the stack's space."""

    def prepare(self, step: Step) -> Solve:
        def solve(pose: Pose) -> Pose:
            solved = self.solve(Poses.of(pose), ArrayStep(step)).as_pose()
            return pose if solved == pose else solved

        return solve

    def room_left(self, pose: Pose, step: Step) -> float:
        return float(only_row(self.room(Poses.of(pose), ArrayStep(step))))

    def offers(self, name: str, constraint: Constraint) -> bool:
        return type(self).progress is not ArrayKind.progress if name == "PROGRESS" else super().offers(name, constraint)

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        if name != "PROGRESS":
            return super().value(name, pose, step)
        found = self.progress(Poses.of(pose), ArrayStep(step))
        return None if found is None else float(only_row(found))

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        self.outline(sketch, ArrayStep(step), Poses.of(shown), np.array([size]))
