"""Run the steps of N stacks from top to bottom, so that no step's failure reaches the next."""

import traceback
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from math import dist

import numpy as np

from ...maths.arrays import Mask, norm, out_of_range
from ...maths.tolerances import SAME_VALUE
from .kernel import Kernel, Settings, kernel_of, solve_by_kernels
from .meeting import PlaceLimit, has_limb, meet, meeting_kernel, places_among
from .old_step import Poses, Step
from .step import Pose

_OWN_KINDS = __name__.removesuffix("core.old_run")
CONNECTED_MESSAGE = "The head of a connected bone cannot move. Turn off Connected in Edit Mode."


def run_steps(steps: Iterable[Step], poses: Poses, *, is_pinned: bool = False) -> Poses:
    """Return the poses after all steps. What went wrong is left in each step's `faults`.

    Pinned owners are connected bones: they can turn, but not move.
    """
    steps = tuple(steps)
    meets = steps[0].values.get("stack.meet_all") if steps and not is_pinned else None
    with np.errstate(all="ignore"):
        if meets is None or not meets.any():
            return _run_in_turn(steps, poses, is_pinned)
        for is_limb, part in groupby(steps, has_limb):
            run = tuple(part)
            poses = _run_in_turn(run, poses, False) if is_limb else _run_together(run, poses, meets)
    return poses


def _run_in_turn(steps: Iterable[Step], poses: Poses, is_pinned: bool) -> Poses:
    for step in steps:
        if step.active.any():
            poses = _run_step(step, poses, is_pinned)
    return poses


def _run_together(steps: tuple[Step, ...], inputs: Poses, rows: Mask) -> Poses:
    """Run steps so that on these rows all limits hold, and the snaps then choose among the places that are left."""
    plain, start = inputs, inputs.position
    for step in steps:  # This finds the problems, and how the owner is turned at each limit.
        before, plain = plain, _run_in_turn([step], plain, False)
        if not (isinstance(step.kind, PlaceLimit) or step.inner):
            start = start + (plain.position - before.position)
    limits, snaps = places_among(steps, rows)
    rows = np.sum([step.active for step in (*limits, *snaps)], axis=0) > 1
    if not rows.any():
        return plain
    met = replace(inputs, position=meet(limits, start, inputs, rows))
    for index, snap in enumerate(snaps):
        snap.above, snap.values = (*limits, *snaps[:index]), snap.values | {"stay_within_limits": snap.active}
        met = _run_in_turn([snap], met, False)
    # What turns the owner may depend on where it stands.
    for step in steps if plain.linear is not inputs.linear else ():
        again = replace(step, active=step.solvable() & rows, faults=[])
        met = replace(_run_in_turn([again], met, False), position=met.position)
    return met.where(rows, plain)


def _run_step(step: Step, poses: Poses, is_pinned: bool) -> Poses:
    try:
        solved = getattr(step.kind, "solve", solve_by_kernels)(poses, step)
        for before, after in ((poses.position, solved.position), (poses.linear, solved.linear)):
            if after is before:
                continue
            if after.shape != before.shape:
                raise ValueError(f"it gave an array of shape {after.shape} for one of {before.shape}")
            if (broken := out_of_range(after)) is not None:
                step.report(broken, "BAD_RESULT", "The result is not a usable number. Check the settings and targets.")
    except Exception as error:  # Another add-on's kind may raise anything.
        if type(step.kind).__module__.startswith(_OWN_KINDS):
            traceback.print_exc()  # A fault of Tether's own, which a report of the bug needs whole.
        step.report(True, "KIND_FAILED", f"{step.kind.label} failed with {error!r}. Tell the author of this kind.")
        return poses
    if is_pinned:
        moved = norm(solved.position - poses.position) > SAME_VALUE * (1 + norm(poses.position))
        step.report(moved, "CONNECTED_BONE", CONNECTED_MESSAGE)
    solvable = step.solvable()
    return solved if solvable.all() else solved.where(solvable, poses)


def stack_kernel(steps: Iterable[Settings], *, is_pinned: bool = False) -> Kernel | None:
    """Return `run_steps` for one owner in plain floats, or None if a step has no kernel."""
    steps = tuple(steps)
    made = [kernel_of(settings) for settings in steps]
    kernels = [kernel for kernel in made if kernel]
    if len(kernels) < len(made):
        return None
    if len(kernels) == 1 and not (is_pinned or steps[0].inner):
        return kernels[0]

    def run(pose: Pose) -> Pose | None:
        for kernel in kernels:
            solved = kernel(pose)
            if solved is None or (is_pinned and dist(solved.position, pose.position) > SAME_VALUE):
                return None
            pose = solved
        return pose

    meets = steps and steps[0].values.get("stack.meet_all") and not is_pinned
    return meeting_kernel(steps, kernels, run) if meets else run
