"""Solve one owner at a time through kernels, and leave to its batch what they decline."""

from __future__ import annotations

import traceback
from collections.abc import Callable
from math import hypot
from typing import Any

import numpy as np

from ...kinds.core.chain import ChainConstraint
from ...kinds.core.kernel import Mapper, Mover, Settings, UnsolvableError, as_floats
from ...kinds.core.run import stack_kernel
from ...kinds.core.settings import LARGEST
from ...maths.arrays import IDENTITY_4
from ...maths.scalar import IDENTITY, Affine, Vector, compose, invert, linear_of
from ..model.measure import Measure
from ..model.vertices import ref_in
from .batches import ALL, Batch
from .corrections import Corrections
from .limits import Limit, decline, limit_of
from .pose_table import pack, unpack
from .steps import StepPlan


class Row:
    """One owner of a batch."""

    def __init__(self, batch: Batch, row: int, *, is_computed: bool = False, keeps_settings: bool = False) -> None:
        self._batch, self._row, self._nodes = batch, row, batch.nodes
        self.node = node = int(batch.owners[row])
        self._needs = tuple(set(batch.needs[1:, row].tolist()) - {0})
        is_channels = is_computed and batch.has_space and batch.nodes.inherits_fully(node)
        self._channels = batch.nodes.channels_reader(node) if is_channels else None
        self._edition = -1
        self._limit: Limit = decline
        self.place: Callable[[Vector], Vector | None] | None = None  # If the stack is one `Mover`.
        self._change: Callable[[], Affine | None] | None = None  # If the stack is one `Mapper`, in the world.
        self._world, self._inputs, self._spaces = batch.nodes.memories
        self._keeps_settings = keeps_settings
        self._settings: list[Settings | None] | None = None
        # What is renewed before each solve: a dictionary of `Settings`, a key, and where its value comes from.
        self._frames: list[tuple[dict[str, Affine], str, Any, int]] = []
        self._measured: list[tuple[dict[str, Any], str, Measure]] = []

    def update(self, corrections: Corrections) -> bool:
        """Solve the owner if its inputs changed, and show the result. False leaves that to the batch."""
        node, changed = self.node, self._nodes.flags
        if not (changed[node] or any(map(changed.__getitem__, self._needs))):
            return True
        here = 128 * node
        matrix = unpack(self._inputs, here)
        self._compile_if_edited()
        shown: Affine | None = None
        if self._change:
            change = self._tried(self._change)
            if not (change and (shown := compose(change, matrix)) and hypot(*shown) <= LARGEST):
                return False
            self.forget_problems()
        else:
            space = unpack(self._spaces, here) if self._batch.has_space else None
            if not ((shown := self.solve(matrix, space)) and (change := self._correction(matrix, shown))):
                return False
        changed[node] = True
        pack(self._world, here, *shown)
        corrections.want_one(node, change)
        return True

    def settings(self) -> list[Settings | None] | None:
        """With `keeps_settings`: return each step's, None for one that is off; or None if any is unusable."""
        self._compile_if_edited()
        self._renew()
        return None if self._nodes.any_broken else self._settings

    def solve(self, matrix: Affine, space: Affine | None) -> Affine | None:
        """Return the world matrix that is shown for this one: itself if nothing changes, and None if declined."""
        if self._channels:
            own = self._channels()
        elif space is None:
            own = matrix
        elif to_space := invert(space):
            own = compose(to_space, matrix)
        else:
            return None
        if (limited := self.limit(own)) is None:
            return None
        if self._batch.problems:
            self.forget_problems()
        if limited is own:
            return matrix
        shown = limited if space is None else compose(space, limited)
        return shown if hypot(*shown) <= LARGEST else None

    def limit(self, own: Affine) -> Affine | None:
        """Do what `solve` does, in the stack's space."""
        self._compile_if_edited()
        return self._tried(self._limit, own)

    def bare_limit(self) -> Limit:
        """Return what does as `limit` until a setting changes, and while no pose is broken. It may raise."""
        self._compile_if_edited()
        return self.limit if self._frames or self._measured else self._limit

    def forget_problems(self) -> None:
        """Drop what the batch found while the kernels declined."""
        self._batch.problems.pop(self._row, None)

    def _correction(self, matrix: Affine, shown: Affine) -> Affine | None:
        # Channels do not show that their frame is flat, which only the batch settles.
        if not self._channels and linear_of(shown) == linear_of(matrix):
            x, y, z = shown[3] - matrix[3], shown[7] - matrix[7], shown[11] - matrix[11]
            return 1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, y, 0.0, 0.0, 1.0, z
        inverse = invert(matrix)
        return inverse and (IDENTITY if shown is matrix else compose(shown, inverse))

    def _tried(self, kernel: Callable[..., Affine | None], *given: Affine) -> Affine | None:
        if self._frames or self._measured:
            self._renew()
        try:
            return None if self._nodes.any_broken else kernel(*given)
        except UnsolvableError:
            return None
        except Exception:  # Another add-on's kernel may raise anything. Its `solve` takes over.
            traceback.print_exc()
            self._limit, self._change = decline, None
            return None

    def _renew(self) -> None:
        for frames, key, table, offset in self._frames:
            frames[key] = unpack(table, offset)
        for measured, key, measure in self._measured:
            measured[key] = measure.value

    def _compile_if_edited(self) -> None:
        if self._edition == self._nodes.editions[self.node]:
            return
        batch, self._edition = self._batch, self._nodes.editions[self.node]
        self._frames, self._measured, self._settings = [], [], None
        self._limit, self._change, self.place = decline, None, None
        try:
            listed = self._read(batch.plans, ())
            self._settings, steps = listed if self._keeps_settings else None, list(filter(None, listed))
            for last in steps[-1:]:
                last.is_last = True
            if kernel := stack_kernel(steps, is_pinned=batch.is_pinned):
                is_bones = bool(self._channels and ref_in(self._nodes.refs[self.node]).bone)
                self._limit = limit_of(kernel, batch, self._row, takes_bones_channels=is_bones)
                if isinstance(kernel, Mover) and not self._frames:
                    self.place = kernel.place
                elif isinstance(kernel, Mapper) and not batch.has_space:
                    self._change = kernel.change
        except UnsolvableError:
            pass  # The batch names the problem.
        except Exception:
            traceback.print_exc()

    def _read(self, plans: list[StepPlan], above: tuple[Settings, ...]) -> list[Settings | None]:
        found: list[Settings | None] = []
        for plan in plans:
            found.append(settings := self._read_step(plan))
            if settings:
                settings.above = above
                settings.inner = tuple(filter(None, self._read(plan.inner, above)))
                above += (settings,)
        return found

    def _read_step(self, plan: StepPlan) -> Settings | None:
        row, batch, nodes, kind = self._row, self._batch, self._nodes, plan.kind
        values = {key: column.values[row] for key, column in plan.columns.items()}
        if not (values["enabled"] and values.get("stack.enabled", True)):
            return None
        if plan.menus["when"] == "DRAG" and not batch.is_dragged[row]:
            return None
        size = sum(hypot(*value) if type(value) is tuple else abs(value) for value in values.values())
        if not size <= LARGEST or plan.point_nodes[row].any():
            raise UnsolvableError
        influence = values["influence"] * values["stack.influence"] * values["switch.influence"]
        if influence <= 0 and not (kind.is_limb or isinstance(kind, ChainConstraint)):
            return None
        here = 128 * self.node
        sources = {key: (nodes.world, 128 * int(each[row])) for key, each in plan.frames.items()}
        if batch.has_space:
            sources["space"] = batch.inputs.local, here
        if kind.is_limb:
            sources["local"] = batch.inputs.local, here
            sources["at_rest"] = nodes.at_rest if nodes.is_under_piece[self.node] else batch.inputs.local, here
        measured = {key: measures[row].value for key, measures in plan.measures.items()}
        settings = Settings(kind, plan.menus, values, influence, {}, measured, surface=plan.surface)
        if plan.frames or measured or kind.has_inner_stack or not kind.ignores_space:
            settings.frames.update((key, unpack(*source)) for key, source in sources.items())
            self._frames += [(settings.frames, key, table.data, at) for key, (table, at) in sources.items()]
        self._measured += [(measured, key, measures[row]) for key, measures in plan.measures.items()]
        return settings


class LoneStack:
    """A batch of one owner, which is solved from any input."""

    def __init__(self, batch: Batch, *, uses_kernels: bool) -> None:
        self.batch, self.row = batch, Row(batch, 0)
        self._uses_kernels = uses_kernels

    def solve(self, matrix: Affine, space: Affine) -> Affine:
        """Return the world matrix that is shown for this one: itself if nothing changes."""
        batch, here = self.batch, 128 * self.row.node
        pack(batch.inputs.input, here, *matrix)
        pack(batch.inputs.local, here, *space)
        if not batch.plans:
            return matrix
        if self._uses_kernels and (shown := self.row.solve(matrix, space if batch.has_space else None)):
            return shown
        corrections, inputs = batch.solve(ALL)
        is_same = np.array_equal(corrections[0], IDENTITY_4)
        return matrix if is_same else as_floats((corrections @ inputs)[0, :3])


def solve_singly(batch: Batch, rows: list[Row], corrections: Corrections) -> None:
    """Solve the owners of a batch whose inputs changed, each through its kernels where they will."""
    if declined := [number for number, row in enumerate(rows) if not row.update(corrections)]:
        batch.show(np.array(declined), corrections)
