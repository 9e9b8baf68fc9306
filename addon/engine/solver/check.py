"""Check a sweep against Blender, and learn the routes by which it went wrong.

The derived dependencies decide only how fast a scene is solved. What they miss shows here, as something that a
solve read and that changed once the corrections were applied.
"""

from collections.abc import Iterator

import numpy as np

from ...data.stacks import TransformRef
from ...maths.arrays import Floats, Indices, Mask
from ...maths.tolerances import SAME_POSE, SAME_VALUE
from ..graph.schedule import Learned
from ..model.vertices import Vertex, ref_in
from ..runtime.rna_buffers import RnaBuffer, as_bits, differing
from .sweep import Sweep


class Check:
    """Lasts as long as its plan."""

    def __init__(self, sweep: Sweep, learned: Learned) -> None:
        self._sweep, self._plan, self._learned = sweep, sweep.plan, learned
        plan = sweep.plan
        is_real = np.array([isinstance(node, TransformRef) for node in plan.nodes.refs])
        self._read_owners = plan.is_read_input & is_real
        self._computed = plan.is_computed & is_real
        self._shown: _Shown | None = _Shown(sweep, self._read_owners | self._computed)
        self.is_first = True  # Until it has passed once, every computed pose is held against Blender's.

    def passes(self, before: Floats) -> bool:
        """Have Blender apply the sweep's corrections, and tell whether it agrees. `before` are the earlier ones.

        If not, what could be found out has been learned, and the plan is spent.
        """
        wrong = self._sweep.changes_after_pass()
        if not self._plan.conditions.hold(self._sweep.updated):
            return False  # There is nothing to learn from a plan that is out of date.
        misplaced = self._shown.misplaced() if self._shown else np.zeros_like(self._computed)
        wrong |= set(self._refs(misplaced & self._read_owners))
        if self._plan.previews and (wrong or (misplaced & self._plan.is_previewed).any()):
            self._learned.unpreviewed.update(self._refs(self._plan.is_previewed & (misplaced | bool(wrong))))
            return False
        if wrong and any(self._learn_sources(wrong, other) for other in (before, self._plan.corrections.neutral)):
            return False
        # Of the computed poses that are off, only the topmost are to blame.
        if not wrong and (topmost := misplaced & self._computed & ~misplaced[self._plan.nodes.parent]).any():
            self._learned.unpredictable.update(self._refs(topmost))
            return False
        if wrong:  # No correction is the cause, so solving again cannot help.
            self._sweep.write()
        if self.is_first:
            self._watch_fewer(misplaced)
        return True

    def _watch_fewer(self, misplaced: Mask) -> None:
        """A computed pose that was right once stays right, except on a bone, where keys can change how it hangs."""
        self.is_first = False
        refs = map(ref_in, self._plan.nodes.refs)
        on_bone = np.array([not ref.bone and bool(ref.object and ref.object.parent_bone) for ref in refs])
        watched = (self._read_owners | self._plan.is_previewed | (self._computed & on_bone)) & ~misplaced
        self._shown = _Shown(self._sweep, watched) if watched.any() else None

    def _refs(self, nodes: Mask) -> Iterator[TransformRef]:
        return (ref_in(self._plan.nodes.refs[node]) for node in np.flatnonzero(nodes).tolist())

    def _learn_sources(self, wrong: set[Vertex], others: Floats) -> bool:
        """Swap corrections for others, half of them at a time, to find which of them move what was wrong.

        Tell whether any such route is new.
        """
        plan, learned = self._plan, self._learned.sources
        wanted = plan.corrections.wanted
        values = wanted.copy()
        known = sum(map(len, learned.values()))

        def reached(owners: Indices, by: Floats) -> set[Vertex]:
            values[owners] = by[owners]
            self._sweep.write(values=values)
            plan.nodes.changed[:] = False
            changes = self._sweep.changes_after_pass()
            return wrong & (changes | set(self._refs(plan.nodes.changed)))

        def search(owners: Indices) -> None:
            found = reached(owners, others)
            if len(owners) == 1:
                source = ref_in(plan.nodes.refs[owners[0]])
                for vertex in found - {source}:
                    learned.setdefault(vertex, set()).add(source)
            elif found:
                reached(owners, wanted)
                for half in np.array_split(owners, 2):
                    search(half)

        if len(swapped := np.flatnonzero(differing(as_bits(others), as_bits(wanted)) & plan.is_owner)):
            search(swapped)
            reached(swapped, wanted)
        plan.nodes.changed[:] = True
        return sum(map(len, learned.values())) > known


class _Shown:
    """The poses that Blender shows for some nodes."""

    def __init__(self, sweep: Sweep, is_watched: Mask) -> None:
        plan = sweep.plan
        self._table, self._nodes = plan.nodes, np.flatnonzero(is_watched)
        self._tolerances = np.where(plan.is_computed[self._nodes], SAME_POSE, SAME_VALUE)
        self._buffer, rows = RnaBuffer(plan.depsgraph), np.zeros((2, len(self._nodes)), np.intp)
        for place, node in enumerate(self._nodes.tolist()):
            ref = ref_in(plan.nodes.refs[node])
            self._buffer.ask(TransformRef(ref.object), "matrix_world", rows[0], place)
            if ref.bone:
                self._buffer.ask(ref, "matrix", rows[1], place)
        self._evaluated = list(self._buffer.allocate())
        self._poses = self._buffer.product_reader(*rows)

    def misplaced(self) -> Mask:
        """Return the nodes that Blender does not show where they were solved to be."""
        self._buffer.read([each for each in self._evaluated if each.is_evaluated])
        solved, inputs = self._table.poses[:2].take(self._nodes, 1)
        gaps, *sizes = np.abs([self._poses() - solved, solved, inputs])[:, :, :3].max(axis=(2, 3), initial=0)
        misplaced = np.zeros(len(self._table.refs), bool)
        misplaced[self._nodes] = gaps > self._tolerances * (sizes[0] + sizes[1])
        return misplaced & ~self._table.broken
