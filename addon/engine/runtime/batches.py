"""Solve, in one call per step, all the owners of a wave whose stacks have the same make-up."""

from collections.abc import Iterator

import numpy as np

from ...kinds.core.chain import ChainConstraint
from ...kinds.core.run import run_steps
from ...kinds.core.step import Poses, Step
from ...maths.arrays import IDENTITY_3, Floats, Indices, Mask, Matrices, affine, invert_linear, transform, turn
from ..model.rules import Problem
from .corrections import Corrections
from .pose_table import Inputs, PoseTable
from .steps import StepPlan

ALL = slice(None)
Rows = Indices | slice


class Batch:
    """Owners with the same steps. Methods take `rows`: ALL, or indices into `owners`."""

    def __init__(
        self,
        owners: list[int],
        plans: list[StepPlan],
        nodes: PoseTable,
        *,
        has_space: bool,
        is_pinned: bool,
        inputs: Inputs | None = None,
    ) -> None:
        self.owners: Indices = np.array(owners, np.intp)
        self.plans = plans
        self.nodes = nodes
        self.has_space = has_space  # Whether the stack's space differs from the world.
        self.is_pinned = is_pinned
        self.inputs = inputs or Inputs(nodes.input, nodes.local)
        self.euler_order = np.zeros(len(owners), np.intp)
        self.counts_turns = np.zeros(len(owners), bool)
        self.is_dragged = np.zeros(len(owners), bool)
        self.joints: list[int] = []  # For the end of a chain, the nodes of its members and its own.
        self.problems: dict[int, list[Problem]] = {}  # By row, from its last solve.
        every = [plan for outer in plans for plan in outer.walk()]
        self.measures = list(
            dict.fromkeys(each for plan in every for listed in plan.measures.values() for each in listed)
        )
        self.reads_angles = any(plan.kind.reads_angles for plan in every)
        self.is_crowd = len(owners) >= max((plan.kind.crowd for plan in every), default=0)
        self._is_under_piece = bool(nodes.is_under_piece[self.owners].any())
        # (K, N): the nodes that each owner's solve reads.
        self.needs = np.vstack(
            [self.owners, *(nodes for plan in every for nodes in (*plan.frames.values(), plan.point_nodes.T))]
        )
        self._no_angles, self._not_mirrored = np.zeros((len(owners), 3)), np.ones((len(owners), 3))

    def part(self, steps: slice, inputs: Inputs, *, is_pinned: bool) -> "Batch":
        """Return some of the steps, to be solved from other inputs."""
        owners, plans = self.owners.tolist(), self.plans[steps]
        part = Batch(owners, plans, self.nodes, has_space=self.has_space, is_pinned=is_pinned, inputs=inputs)
        part.euler_order, part.counts_turns, part.is_dragged = self.euler_order, self.counts_turns, self.is_dragged
        return part

    def solve_changed(self, corrections: Corrections) -> None:
        """Solve the owners whose inputs changed, and show the result."""
        if len(rows := np.flatnonzero(self.nodes.changed[self.needs].any(axis=0))):
            self.show(rows, corrections)

    def show(self, due: Indices, corrections: Corrections) -> None:
        """Solve these rows, and show the result."""
        rows: Rows = ALL if len(due) == len(self.owners) else due
        owners = self.owners[rows]
        changes, inputs = self.solve(rows)
        self.nodes.world[owners] = changes @ inputs
        self.nodes.changed[owners] = True
        corrections.want(owners, changes + 0.0)

    def solve(self, rows: Rows) -> tuple[Matrices, Matrices]:
        """Return the corrections of these rows and their inputs, and keep their problems."""
        inputs = self.inputs.input.take(self.owners[rows], axis=0)
        steps = self.steps(rows, self.is_dragged[rows])
        corrections = self.correct(steps, self.poses(rows, inputs, steps), inputs)[0]
        self._keep_problems(rows, steps)
        return corrections, inputs

    def steps(self, rows: Rows, is_dragged: Mask) -> tuple[Step, ...]:
        """Return the steps for these rows, with the settings and frames of the present update."""
        space = {"space": self.inputs.local.take(self.owners[rows], axis=0)} if self.has_space else {}
        return self._steps(self.plans, rows, is_dragged, space, ())

    def poses(self, rows: Rows, matrices: Matrices, steps: tuple[Step, ...]) -> Poses:
        """Return world matrices as poses in the stack's space."""
        if steps and steps[0].to_space is not None:
            matrices = steps[0].to_space @ matrices
        euler, mirrored = self._no_angles[rows], self._not_mirrored[rows]
        if self.reads_angles:
            nodes, owners = self.nodes, self.owners[rows]
            euler = np.nan_to_num(nodes.buffer.vectors[nodes.euler_row[owners]].astype(np.float64))
            mirrored = np.where(nodes.buffer.vectors[nodes.scale_row[owners]] < 0, -1.0, 1.0)
        position, linear = matrices[:, :3, 3], matrices[:, :3, :3]
        return Poses(position, linear, mirrored, self.euler_order[rows], euler, self.counts_turns[rows])

    def correct(self, steps: tuple[Step, ...], poses: Poses, inputs: Matrices) -> tuple[Matrices, Poses]:
        """Run the steps. Return the world-space corrections (shown = correction @ input), and the solved poses."""
        solved = run_steps(steps, poses, is_pinned=self.is_pinned)
        space = steps[0].frames["space"][:, :3, :3] if self.has_space and steps else None
        # Changes, not results, are carried back to the world: what a step left alone stays exactly so.
        shift: Floats = solved.position - poses.position
        shift = shift if space is None else turn(space, shift)
        if solved.linear is poses.linear:
            return affine(IDENTITY_3, shift), solved
        change: Floats = (solved.linear - poses.linear) @ invert_linear(poses.linear)
        if space is not None:
            change = space @ change @ invert_linear(space)
        return affine(change + IDENTITY_3, shift - turn(change, inputs[:, :3, 3])), solved

    def _steps(
        self, plans: list[StepPlan], rows: Rows, is_dragged: Mask, space: dict[str, Matrices], above: tuple[Step, ...]
    ) -> tuple[Step, ...]:
        steps: tuple[Step, ...] = ()
        for plan in plans:
            step = self._step(plan, rows, is_dragged, space)
            step.above = above + steps
            step.inner = self._steps(plan.inner, rows, is_dragged, space, step.above) if plan.inner else ()
            steps += (step,)
        return steps

    def _step(self, plan: StepPlan, rows: Rows, is_dragged: Mask, space: dict[str, Matrices]) -> Step:
        nodes, owners = self.nodes, self.owners[rows]
        # With all rows, the arrays are the same objects from frame to frame, which `Step.kept` relies on.
        values = {
            key: column.checked[0] if rows is ALL else column.checked[0][rows] for key, column in plan.columns.items()
        }
        frames = {key: nodes.world.take(each[rows], axis=0) for key, each in plan.frames.items()} | space
        influence = values["influence"] * values["stack.influence"] * values["switch.influence"]
        active = values["enabled"] & values.get("stack.enabled", True)
        if plan.menus["when"] == "DRAG":
            active &= is_dragged
        if plan.kind.is_limb:
            frames["local"] = self.inputs.local.take(owners, axis=0)
            frames["at_rest"] = nodes.rest_frames(owners) if self._is_under_piece else frames["local"]
        else:
            active &= influence > 0
        if isinstance(plan.kind, ChainConstraint):
            frames |= {f"joint.{index}": nodes.world[[node]] for index, node in enumerate(self.joints)}
        memory = plan.memory if rows is ALL else {}
        step = Step(plan.kind, plan.menus, values, frames, influence, active, surface=plan.surface, memory=memory)
        for key, measures in plan.measures.items():
            step.measured[key] = [measures[row].value for row in np.arange(len(measures))[rows].tolist()]
        if plan.kind.has_points:
            values["points"] = self._points(plan, rows, step)
        self._report_broken_input(plan, rows, step)
        return step

    def _points(self, plan: StepPlan, rows: Rows, step: Step) -> Matrices:
        point_nodes = plan.point_nodes[rows]
        points = step.values["points"].reshape(*point_nodes.shape, 3)
        if point_nodes.any():
            origins = self.nodes.world[point_nodes, :3, 3]
            origins = origins if step.to_space is None else transform(step.to_space[:, None], origins)
            points = np.where(point_nodes[..., None] > 0, origins, points)
        return points

    def _report_broken_input(self, plan: StepPlan, rows: Rows, step: Step) -> None:
        for key, column in plan.columns.items():
            if (broken := column.checked[1]) is not None:
                step.report(
                    broken[rows], "BAD_SETTING", f'The setting "{key}" is not a usable number. Check its driver.'
                )
        if self.nodes.any_broken:
            used = np.vstack([self.owners, *plan.frames.values(), plan.point_nodes.T])
            message = "The transform of the owner or a target is NaN, infinite or huge. Check its keys and drivers."
            step.report(self.nodes.broken[used].any(axis=0)[rows], "BAD_TRANSFORM", message)

    def _keep_problems(self, rows: Rows, steps: tuple[Step, ...]) -> None:
        faults = list(_faults(self.plans, steps))
        if not (faults or self.problems):
            return
        solved = np.arange(len(self.owners))[rows]
        for row in solved.tolist():
            self.problems.pop(row, None)
        for plan, is_at_fault, code, message in faults:
            for row in solved[is_at_fault].tolist():
                self.problems.setdefault(row, []).append(Problem(code, plan.names[row], message))


def _faults(plans: list[StepPlan], steps: tuple[Step, ...]) -> Iterator[tuple[StepPlan, Mask, str, str]]:
    """Yield the first fault of each row of each step that acts; later ones tend to follow from it."""
    for plan, step in zip(plans, steps, strict=True):
        unreported = step.active
        for fault in step.faults:
            yield plan, fault.rows & unreported, fault.code, fault.message
            unreported = unreported & ~fault.rows
        for inner, rows, code, message in _faults(plan.inner, step.inner):
            yield inner, rows & unreported, code, message
