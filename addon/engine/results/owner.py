"""Look at an owner as a depsgraph has it solved: for problems, measurements, drags and overlays."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...data import edits
from ...data.stacks import TransformRef, is_newer
from ...kinds.core.step import Pose, Step
from ...maths.arrays import Floats, as_affine, as_matrix
from ...maths.scalar import compose, inverse
from ..helpers.keep_alive import kept_evaluated
from ..model.rules import Problem
from ..plan.owners import NEWER_FORMAT
from ..plan.plan import Plan
from ..runtime.chains import ChainResult
from ..solver.solver import solver_of as solver_of
from ..solver.solver import solvers
from ..state import state


class OwnerResult:
    """One owner in a plan. Matrices are 4x4 and in the world. Do not keep it past the next update."""

    def __init__(self, plan: Plan, ref: TransformRef) -> None:
        self._solver = solver = plan.solvers[ref]
        self.input, self.local = map(as_matrix, solver.given())  # The second is the frame of its channels.
        self.shown: Floats = plan.nodes.world[solver.node].copy()
        self.at_rest: Floats = plan.nodes.rest_frames(np.array([solver.node]))[0]
        self.space: Floats = as_matrix(solver.space(solver.given()[1]))
        # For a member or the end of a chain: its members with the end last, and how it was last bent. A member's
        # input is then its bent pose, and the end's is what the top of its stack sees.
        chain = plan.chains.get(ref)
        self.chain_refs: list[TransformRef] = chain.refs if chain else []
        self.chain: ChainResult | None = chain.result if chain else None
        # The constraints behind `steps`. Those with a lasting problem have none.
        self.names = [source.name for source in solver.sources]
        self.value = partial(plan.value, ref)  # Takes a constraint's name and the value's.

    def steps(self, *, dragging: bool = False) -> list[Step]:
        """Return steps that are the caller's to keep. Those for `DRAG` constraints are on only if `dragging`."""
        return self._solver.fresh_steps(dragging=dragging)

    def step(self, name: str, *, dragging: bool = False) -> Step | None:
        return self.steps(dragging=dragging)[self.names.index(name)] if name in self.names else None

    def pose(self, matrix: Floats) -> Pose:
        """Return a world matrix in the stack's space."""
        return self._solver.pose(compose(inverse(as_affine(self.space)), as_affine(matrix)))


def plan_of(depsgraph: Any) -> Plan | None:
    """Return the plan that last solved a depsgraph."""
    solver = solver_of(depsgraph)
    return solver.plan if solver else None


def inspect(ref: TransformRef, depsgraph: Any) -> OwnerResult | None:
    """Return an owner as it was last solved, or None if it was not. This updates nothing, so drawing may call it."""
    plan = plan_of(depsgraph)
    return OwnerResult(plan, ref) if plan and ref in plan.solvers else None


def problems_of(ref: TransformRef, depsgraph: Any) -> list[Problem]:
    """Return an owner's problems as it was last solved. This updates nothing, so drawing may call it."""
    if is_newer(ref.object):
        return [NEWER_FORMAT]
    if (plan := plan_of(depsgraph)) is None:
        return []
    found = [
        problem
        for problem, toggles in plan.problems.get(ref, ())
        if all(cell.holder.evaluated_get(depsgraph).path_resolve(cell.path) for cell in toggles)
    ]
    if ref in plan.solvers:
        found += plan.solvers[ref].problems()
    return list(dict.fromkeys(found))


@contextmanager
def solved(*refs: TransformRef) -> Iterator[Any]:
    """Give the present depsgraph, up to date and with these frames evaluated even if they are hidden."""
    with kept_evaluated(refs):
        depsgraph = bpy.context.evaluated_depsgraph_get()
        if refs and solver_of(depsgraph) is None:
            # Nothing has changed since undo, or since this depsgraph was made, so no handler has run.
            refs[0].object.update_tag(refresh={"OBJECT"})
            depsgraph.update()
        yield depsgraph


def set_dragged(ref: TransformRef, is_dragged: bool) -> None:
    """Let an owner's `DRAG` constraints act in the viewport, or stop them, from the next update."""
    key = ref.object.session_uid, ref.bone
    if is_dragged != (key in state.dragged):
        state.dragged.symmetric_difference_update({key})
        reorders = any(solver.plan and solver.plan.goes_by_drags for solver in list(solvers.values()))
        (edits.note_structure_edit if reorders else edits.note_number_edit)(ref.object)
