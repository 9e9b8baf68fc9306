"""Ask about an owner in the pose that is shown. Each of these brings the scene up to date first."""

import math

import numpy as np

from ..data.stacks import Owner
from ..engine.model.rules import Problem
from ..engine.results.owner import OwnerResult, inspect, problems_of, solved
from ..kinds.core.stored import Constraint
from .arguments import constraint_in, ref_for


def problems(owner: Owner) -> list[Problem]:
    """Return why constraints of this owner are not being solved; empty when all is well."""
    ref = ref_for(owner)
    with solved(ref) as depsgraph:
        return problems_of(ref, depsgraph)


def distance_to_limit(owner: Owner, constraint: Constraint | str) -> float:
    """Return the length or angle left before a constraint's limit: negative past it, inf where there is none."""
    ref = ref_for(owner)
    name = constraint_in(ref, constraint).name
    with solved(ref) as depsgraph:
        room = shown_value(inspect(ref, depsgraph), name, "ROOM")
    return math.inf if room is None else room


def progress(owner: Owner, constraint: Constraint | str) -> float:
    """Return how far along a constraint's line, arc, circle or curve the owner is, from 0 to 1."""
    ref = ref_for(owner)
    name = constraint_in(ref, constraint).name
    with solved(ref) as depsgraph:
        value = shown_value(inspect(ref, depsgraph), name, "PROGRESS")
        if value is None:
            causes = [problem.message for problem in problems_of(ref, depsgraph) if problem.constraint == name]
            raise ValueError(f'"{name}" has no progress. {(*causes, "That needs a line, arc, circle or curve.")[0]}')
    return value


def shown_value(result: OwnerResult | None, constraint: str, name: str) -> float | None:
    """Return a constraint's value as it was last solved, or None where there is none. Drawing may call this."""
    with np.errstate(all="ignore"):
        return result.value(constraint, name) if result else None
