"""Run a stack from top to bottom, so that no step's failure reaches the next."""

import traceback
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from math import dist, hypot
from typing import cast

from ...maths.scalar import Affine, add, compose, inverse, linear_of, origin_of, subtract
from ...maths.tolerances import LARGEST, SAME_VALUE
from .meeting import CONFLICT, Limit, meet
from .place_limit import PlaceLimit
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
        # Limits on either side of a piece do not hold the same place.
        parts = groupby(zip(running, solves, strict=True), lambda pair: _has_piece(pair[0]))
        solves = [_Together(dict(part)).solve for _, part in parts]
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
    if "stack_space" in step.frames:
        solve = partial(_solve_in_own_space, solve, step)
    lasting = len(faults)

    def guarded(pose: Pose) -> Pose:
        if faults:
            del faults[lasting:]
        try:
            solved = solve(pose)
            if solved is pose:
                return pose
            if not hypot(*solved.position) + hypot(*solved.linear) <= LARGEST:
                raise UnsolvableError(*BAD_RESULT)
            if is_pinned and dist(solved.position, pose.position) > SAME_VALUE * (1 + hypot(*pose.position)):
                raise UnsolvableError("CONNECTED_BONE", CONNECTED_MESSAGE)
        except Exception as error:
            fail(step, error)
            return pose
        return solved

    return guarded


def as_seen(pose: Pose, step: Step) -> Pose:
    """Return a pose in a step's space: the stack's, unless a bone moves in one frame and turns in another."""
    if "stack_space" not in step.frames:
        return pose
    return _carried(pose, step.frames["stack_space"], step.frames["space"])


def _solve_in_own_space(solve: Solve, step: Step, pose: Pose) -> Pose:
    solved = solve(seen := as_seen(pose, step))
    return pose if solved is seen else _carried(solved, step.frames["space"], step.frames["stack_space"])


def _carried(pose: Pose, source: Affine, target: Affine) -> Pose:
    matrix = compose(compose(inverse(target), source), pose.matrix)
    return replace(pose, position=origin_of(matrix), linear=linear_of(matrix))


def value_of(name: str, pose: Pose, step: Step) -> float | None:
    """Return `Kind.value`, or None where the step cannot be solved."""
    try:
        return None if step.has_failed else step.kind.value(name, as_seen(pose, step), step)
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


def nested(steps: Iterable[Step]) -> Iterator[Step]:
    """Yield the steps that are on and have some influence, each composite followed by its own."""
    for step in steps:
        if step.is_on and step.influence > 0:
            yield step
            yield from nested(step.inner)


def prepare_hard(step: Step) -> Solve:
    """Return what gives the nearest pose that a step allows."""
    return prepare_step(step.hard())


def _has_piece(step: Step) -> bool:
    return step.kind.is_piece or any(map(_has_piece, step.inner))


class _Together:
    """Steps under Meet All: all position limits hold, and the snaps then choose among the places that are left."""

    def __init__(self, solves: dict[Step, Solve]) -> None:
        self._solves = solves
        places = [step for step in nested(solves) if isinstance(step.kind, PlaceLimit)]
        self._limits = [step for step in places if not cast(PlaceLimit, step.kind).is_snap]
        self._snaps = [step for step in places if step not in self._limits]
        self._snap_solves: dict[Step, tuple[Step, Solve]] = {}
        self.solve = (
            self._solve if len(places) > 1 and not any(map(_has_piece, solves)) else in_turn([*solves.values()])
        )

    def _solve(self, pose: Pose) -> Pose:
        plain, start, arrivals = pose, pose.position, []
        for step, solve in self._solves.items():  # This finds the problems, and how the owner is turned at each step.
            arrivals.append(plain)
            plain = solve(plain)
            if not (isinstance(step.kind, PlaceLimit) or step.inner):
                start = add(start, subtract(plain.position, arrivals[-1].position))
        if plain.position is pose.position:
            return plain
        acting = [each for pair in zip(self._solves, arrivals, strict=True) for each in _place_limits(*pair, 1.0)]
        if len(acting) < 2:
            return plain
        faults: dict[Step, Fault] = {}
        limits = [limit for limit in acting if limit.step in self._limits]
        met = pose.moved(meet(limits, start, lambda step: faults.update({step: Fault(*CONFLICT, False)})))
        for snap in acting:
            if snap.step in self._snaps:
                within, solve = self._within_all(snap)
                met = solve(met)
                if within.faults:
                    faults[snap.step] = within.faults[0]
        if plain.linear is not pose.linear:  # What turns the owner may depend on where it stands.
            for step, solve in self._solves.items():
                met = met if step.has_failed else solve(met).moved(met.position)
        for step, fault in faults.items():
            step.faults.append(fault)
        return met

    def _within_all(self, snap: Limit) -> tuple[Step, Solve]:
        """Return a snap that stays within every limit, wherever that stands, and within the snaps above it."""
        if snap.step not in self._snap_solves:
            above = (*self._limits, *self._snaps[: self._snaps.index(snap.step)])
            within = replace(snap.step.varied(snap.influence, stay_within_limits=True), above=above)
            self._snap_solves[snap.step] = within, prepare_step(within)
        return self._snap_solves[snap.step]


def _place_limits(step: Step, pose: Pose, share: float) -> Iterator[Limit]:
    """Yield a step if it is a position limit that acts, or else those inside it."""
    if step.acts and isinstance(step.kind, PlaceLimit):
        only_turns = step.menus.get("response") == "TURN"
        yield Limit(step, share * step.influence, in_turn(()) if only_turns else step.kept(prepare_hard), pose)
    for inner in step.inner if step.acts else ():
        yield from _place_limits(inner, pose, share * step.influence)
        pose = inner.kept(_prepare_copy)(pose) if inner.acts else pose


def _prepare_copy(step: Step) -> Solve:
    return prepare_step(step.varied())
