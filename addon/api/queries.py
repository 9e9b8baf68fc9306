"""Ask about an owner in the pose that is shown. Each of these brings the scene up to date first."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from ..data.stacks import Owner
from ..engine.plan.rules import Problem
from ..engine.results.owner import Inspection, inspect, problems_of, solved
from ..kinds.core.step import Poses, Step
from .arguments import constraint_in, frame_for


def problems(owner: Owner) -> list[Problem]:
    """Return why constraints of this owner are not being solved; empty when all is well."""
    frame = frame_for(owner)
    with solved(frame) as depsgraph:
        return problems_of(frame, depsgraph)


def distance_to_limit(owner: Owner, constraint: Any) -> float:
    """Return the length or angle left before a constraint's limit: negative past it, inf where there is none."""
    measured = _shown_step(owner, constraint)
    with np.errstate(all="ignore"):
        room = float(measured[1].kind.room(*measured)[0]) if measured else math.inf
    return math.inf if measured is None or measured[1].faults else room


def progress(owner: Owner, constraint: Any) -> float:
    """Return how far along a constraint's line, arc, circle or curve the owner is, from 0 to 1."""
    frame = frame_for(owner)
    name = constraint_in(frame, constraint).name
    with solved(frame) as depsgraph:
        value = shown_progress(inspect(frame, depsgraph), name)
        if value is None:
            causes = [problem.message for problem in problems_of(frame, depsgraph) if problem.constraint == name]
            raise ValueError(f'"{name}" has no progress. {(*causes, "That needs a line, arc, circle or curve.")[0]}')
    return value


def shown_progress(inspection: Inspection | None, name: str) -> float | None:
    """Return `progress` as it was last solved, or None where there is none. Drawing may call this."""
    if (measured := _step_named(inspection, name)) is None:
        return None
    with np.errstate(all="ignore"):
        values = measured[1].kind.progress(*measured)
    return None if values is None or measured[1].faults else float(values[0])


def _shown_step(owner: Owner, constraint: Any) -> tuple[Poses, Step] | None:
    frame = frame_for(owner)
    name = constraint_in(frame, constraint).name
    with solved(frame) as depsgraph:
        return _step_named(inspect(frame, depsgraph), name)


def _step_named(inspection: Inspection | None, name: str) -> tuple[Poses, Step] | None:
    if inspection is None or name not in inspection.names:
        return None
    _, poses = inspection.solve(inspection.input)
    # A limit that holds the owner at 540 degrees has measured whole turns, and so does this.
    shown = replace(poses, counts_turns=inspection.poses(inspection.input).counts_turns)
    return shown, inspection.steps(dragging=True)[inspection.names.index(name)]
