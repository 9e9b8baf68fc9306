"""Solve one owner at a time through kernels, and leave to its batch what they decline."""

import traceback
from collections.abc import Callable
from math import hypot
from struct import Struct
from typing import Any

import numpy as np

from ...kinds.core.chain import ChainConstraint
from ...kinds.core.kernel import Kernel, Pose, Settings, UnsolvableError, as_floats
from ...kinds.core.run import stack_kernel
from ...kinds.core.settings import LARGEST
from ...maths.arrays import IDENTITY_4
from ...maths.scalar import IDENTITY, ZERO, Affine, Vector, compose, invert
from ..plan.measure import Measure
from .batches import ALL, Batch
from .corrections import Corrections
from .pose_table import pack, unpack
from .steps import StepPlan

_unpack_vector: Callable[[Any, int], Any] = Struct("3f").unpack_from
_UNMIRRORED: Vector = (1.0, 1.0, 1.0)


class Row:
    """One owner of a batch."""

    def __init__(self, batch: Batch, row: int, *, is_computed: bool = False) -> None:
        self._batch, self._row, self._nodes = batch, row, batch.nodes
        self.node = node = int(batch.owners[row])
        self._needs = tuple(set(batch.needs[1:, row].tolist()) - {0})
        is_channels = is_computed and batch.has_space and batch.nodes.inherits_fully(node)
        self._channels = batch.nodes.channels_reader(node) if is_channels else None
        self._euler_at, self._scale_at = 12 * int(batch.nodes.euler_row[node]), 12 * int(batch.nodes.scale_row[node])
        self.remembers = False  # For a stack that goes by its channels alone, and is asked twice for the same.
        self._edition = -1
        self._kernel: Kernel | None = None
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
        matrix = unpack(self._nodes.input, here)
        space = unpack(self._nodes.local, here) if self._batch.has_space else None
        if (inverse := invert(matrix)) is None or (shown := self.solve(matrix, space)) is None:
            return False
        changed[node] = True
        pack(self._nodes.world, here, *shown)
        corrections.want_one(node, IDENTITY if shown is matrix else compose(shown, inverse))
        return True

    def settings(self) -> list[Settings | None] | None:
        """Return each step's settings as they are now, None for one that is off; or None if any is unusable."""
        if self._edition != self._nodes.editions[self.node]:
            self._compile()
        for frames, key, table, offset in self._frames:
            frames[key] = unpack(table, offset)
        for measured, key, measure in self._measured:
            measured[key] = measure.value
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
        if (limited := self.limit(own)) is None or limited is own:
            return limited and matrix
        shown = limited if space is None else compose(space, limited)
        return shown if hypot(*shown) <= LARGEST else None

    def limit(self, own: Affine) -> Affine | None:
        """Do what `solve` does, in the stack's space."""
        nodes = self._nodes
        if self._frames or self._measured or self._edition != nodes.editions[self.node]:
            self.settings()
        if (kernel := self._kernel) is None or nodes.any_broken:
            return None
        a, b, c, x, d, e, f, y, g, h, i, z = own
        euler, mirrored = ZERO, _UNMIRRORED
        if self._euler_at:
            vectors = nodes.vectors
            euler, scale = _unpack_vector(vectors, self._euler_at), _unpack_vector(vectors, self._scale_at)
            if scale != _UNMIRRORED and min(scale) < 0:
                mirrored = tuple(-1.0 if factor < 0 else 1.0 for factor in scale)  # type: ignore[assignment]
            if not hypot(*euler) <= LARGEST:
                return None
        pose = Pose((x, y, z), (a, b, c, d, e, f, g, h, i), mirrored, self._order, euler, self._counts_turns)
        try:
            solved = kernel(pose)
        except UnsolvableError:
            return None
        except Exception:  # Another add-on's kernel may raise anything. Its `solve` takes over.
            traceback.print_exc()
            self._kernel = None
            return None
        if self._batch.problems:
            self._batch.problems.pop(self._row, None)
        if solved is pose or solved is None:
            return None if solved is None else own
        (a, b, c, d, e, f, g, h, i), (x, y, z) = solved.linear, solved.position
        return a, b, c, x, d, e, f, y, g, h, i, z

    def _compile(self) -> None:
        batch, self._edition = self._batch, self._nodes.editions[self.node]
        self._order, self._counts_turns = int(batch.euler_order[self._row]), bool(batch.counts_turns[self._row])
        self._frames, self._measured, self._settings, self._kernel = [], [], None, None
        try:
            self._settings = self._read(batch.plans, ())
            steps = list(filter(None, self._settings))
            for last in steps[-1:]:
                last.is_last = True
            kernel = stack_kernel(steps, is_pinned=batch.is_pinned)
            self._kernel = _remembering(kernel) if kernel and self.remembers else kernel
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
        settings.frames.update((key, unpack(*source)) for key, source in sources.items())
        if plan.frames or measured or kind.has_inner_stack or not kind.ignores_space:
            self._frames += [(settings.frames, key, *source) for key, source in sources.items()]
        self._measured += [(measured, key, measures[row]) for key, measures in plan.measures.items()]
        return settings


def _remembering(kernel: Kernel) -> Kernel:
    last: Pose | None = None
    solved: Pose | None = None

    def remembered(pose: Pose) -> Pose | None:
        nonlocal last, solved
        if pose != last:
            solved, last = kernel(pose), pose
        return pose if solved is last else solved

    return remembered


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
