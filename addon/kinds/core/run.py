"""Run a stack from top to bottom, so that no step's failure reaches the next."""

import traceback
from collections.abc import Iterable, Iterator, Sequence
from math import dist, hypot

from ...maths.tolerances import LARGEST, SAME_VALUE
from .old_meeting import prepare_together
from .step import Fault, Pose, Solve, Step, UnsolvableError

CONNECTED_MESSAGE = "The head of a connected bone cannot move. Turn off Connected in Edit Mode."
BAD_RESULT = "BAD_RESULT", "The result is not a usable number. Check the settings and targets."
_OWN_KINDS = __name__.removesuffix("core.run")


def prepare_stack(steps: Iterable[Step], *, is_pinned: bool = False) -> Solve:
    """Return what solves the steps that are on. It leaves what went wrong in each step's `faults`.

    A pinned owner is a connected bone: it can turn, but not move.
    """
    running = [step for step in steps if step.is_on]
    solves = [prepare_step(step, is_pinned=is_pinned) for step in running]
    if running and running[0].values.get("stack.meet_all") and not is_pinned:
        return prepare_together(running, solves)
    return in_turn(solves)


def run_steps(steps: Iterable[Step], pose: Pose) -> Pose:
    """Solve one pose. For several, `prepare_stack` once."""
    return prepare_stack(steps)(pose)


def in_turn(solves: Sequence[Solve]) -> Solve:
    if len(solves) == 1:
        return solves[0]

    def run(pose: Pose) -> Pose:
        for solve in solves:
            pose = solve(pose)
        return pose

    return run


def prepare_step(step: Step, *, is_pinned: bool = False) -> Solve:
    """Return the kind's solve, made to pass its input on where it fails."""
    faults = step.faults
    faults.clear()
    try:
        solve = step.kind.prepare(step)
    except Exception as error:
        fail(step, error)
        return in_turn(())
    lasting = len(faults)

    def guarded(pose: Pose) -> Pose:
        del faults[lasting:]
        try:
            solved = solve(pose)
            if solved is pose:
                return pose
            if not hypot(*solved.position, *solved.linear) <= LARGEST:
                raise UnsolvableError(*BAD_RESULT)
            if is_pinned and dist(solved.position, pose.position) > SAME_VALUE * (1 + hypot(*pose.position)):
                raise UnsolvableError("CONNECTED_BONE", CONNECTED_MESSAGE)
        except Exception as error:
            fail(step, error)
            return pose
        return solved

    return guarded


def value_of(name: str, pose: Pose, step: Step) -> float | None:
    """Return `Kind.value`, or None where the step cannot be solved."""
    try:
        return None if step.has_failed else step.kind.value(name, pose, step)
    except UnsolvableError:
        return None


def fail(step: Step, error: Exception) -> None:
    """Record what a kind has raised. Another add-on's may raise anything."""
    if isinstance(error, UnsolvableError):
        code, message = error.args
    else:
        code, message = "KIND_FAILED", f"{step.kind.label} failed with {error!r}. Tell the author of this kind."
        if type(step.kind).__module__.startswith(_OWN_KINDS):
            traceback.print_exc()  # A fault of Tether's own, which a report of the bug needs whole.
    step.faults.append(Fault(code, message, passes_input=True))


def flattened(steps: Iterable[Step], share: float = 1.0) -> Iterator[Step]:
    """Yield copies of the steps that act, with each composite's own in its place and its influence multiplied in."""
    for step in steps:
        if step.acts and step.kind.has_inner_stack:
            # Whether limits are met together is up to the outer stack.
            meets = {"stack.meet_all": step.values.get("stack.meet_all", False)}
            yield from flattened([each.varied(**meets) for each in step.inner if each.acts], share * step.influence)
        elif step.acts:
            yield step.varied(share * step.influence)
