"""Ask about an owner in the pose that is shown. Each of these brings the scene up to date first."""

import math
from dataclasses import replace

import numpy as np

from ..data.stacks import Owner
from ..engine.model.rules import Problem
from ..engine.results.owner import OwnerResult, inspect, problems_of, solved
from ..kinds.core.step import Poses, Step
from ..kinds.core.stored import Constraint
from .arguments import constraint_in, ref_for


def problems(owner: Owner) -> list[Problem]:
    """Return why constraints of this owner are not being solved; empty when all is well."""
    ref = ref_for(owner)
    with solved(ref) as depsgraph:
        return problems_of(ref, depsgraph)


def distance_to_limit(owner: Owner, constraint: Constraint | str) -> float:
    """Return the length or angle left before a constraint's limit: negative past it, inf where there is none."""
    measured = _shown_step(owner, constraint)
    with np.errstate(all="ignore"):
        room = float(measured[1].kind.room(*measured)[0]) if measured else math.inf
    return math.inf if measured is None or _has_failed(measured[1]) else room


def progress(owner: Owner, constraint: Constraint | str) -> float:
    """Return how far along a constraint's line, arc, circle or curve the owner is, from 0 to 1."""
    ref = ref_for(owner)
    name = constraint_in(ref, constraint).name
    with solved(ref) as depsgraph:
        value = shown_progress(inspect(ref, depsgraph), name)
        if value is None:
            causes = [problem.message for problem in problems_of(ref, depsgraph) if problem.constraint == name]
            raise ValueError(f'"{name}" has no progress. {(*causes, "That needs a line, arc, circle or curve.")[0]}')
    return value


def shown_progress(result: OwnerResult | None, name: str) -> float | None:
    """Return `progress` as it was last solved, or None where there is none. Drawing may call this."""
    if (measured := _step_named(result, name)) is None:
        return None
    with np.errstate(all="ignore"):
        values = measured[1].kind.progress(*measured)
    return None if values is None or _has_failed(measured[1]) else float(values[0])


def _has_failed(step: Step) -> bool:
    return any(fault.passes_input for fault in step.faults)


def _shown_step(owner: Owner, constraint: Constraint | str) -> tuple[Poses, Step] | None:
    ref = ref_for(owner)
    name = constraint_in(ref, constraint).name
    with solved(ref) as depsgraph:
        return _step_named(inspect(ref, depsgraph), name)


def _step_named(result: OwnerResult | None, name: str) -> tuple[Poses, Step] | None:
    if result is None or name not in result.names:
        return None
    _, poses = result.solve(result.input)
    # A limit that holds the owner at 540 degrees has measured whole turns, and so does this.
    shown = replace(poses, counts_turns=result.poses(result.input).counts_turns)
    return shown, result.steps(dragging=True)[result.names.index(name)]
