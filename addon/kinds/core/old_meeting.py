"""Meet All, still on arrays."""

from collections.abc import Sequence

from .kernel import as_poses
from .old_kind import as_old, changed_pose
from .old_run import run_steps
from .old_step import Step as OldStep
from .step import Fault, Pose, Solve, Step


def prepare_together(steps: Sequence[Step], solves: Sequence[Solve]) -> Solve:
    def keep_faults(steps: Sequence[Step], olds: Sequence[OldStep]) -> None:
        for step, old in zip(steps, olds, strict=True):
            step.faults[:] = [Fault(*fault[1:]) for fault in old.faults]
            keep_faults(step.inner, old.inner)

    def clear(steps: Sequence[Step]) -> None:
        for step in steps:
            step.faults.clear()
            clear(step.inner)

    def solve(pose: Pose) -> Pose:
        clear(steps)
        olds = list(map(as_old, steps))
        solved = run_steps(olds, as_poses([pose]))
        keep_faults(steps, olds)
        return changed_pose(pose, solved)

    return solve
