"""Turn a schedule into what is done between Blender's passes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import Indices
from ..graph.schedule import Slot
from ..graph.vertices import Bend, Node, Unbent, Vertex, ref_in
from ..runtime.batches import Batch
from ..runtime.chains import ChainSolver
from ..runtime.pose_table import Inputs
from ..runtime.rows import Row, solve_singly
from ..runtime.steps import StepPlan
from .measure import Measure
from .reader import StackReader
from .rules import Stacks

if TYPE_CHECKING:
    from .plan import Plan

Task = Callable[[], None]
FOLLOWING_CROWD = 16  # From this many nodes on, following parents is quicker with arrays.


@dataclass
class ReadInput:
    """A pose that only Blender can give, once it has evaluated it without some corrections."""

    node: int
    evaluated: Any
    follows_owner: bool  # Whether other owners move it.
    uncorrected: list[int]


@dataclass
class Phase:
    """What is solved between two of Blender's passes."""

    number: int
    shown_by_blender: Indices
    read_inputs: list[ReadInput]
    tasks: list[Task]
    uncorrected_measures: list[Measure]


class PhaseMaker:
    """Fills in a plan's `places` and `chains` as it goes."""

    def __init__(
        self,
        plan: "Plan",
        stacks: Stacks,
        previewed: set[TransformRef],
        slots: dict[Vertex, Slot],
        reader: StackReader,
        *,
        uses_kernels: bool,
    ) -> None:
        self._plan, self._stacks, self._slots, self._reader = plan, stacks, slots, reader
        self._previewed = previewed
        self._index, self._uses_kernels = plan.nodes.index, uses_kernels

    def phases(self) -> list[Phase]:
        waves: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for vertex in (*self._plan.nodes.refs[1:], *map(Bend, self._stacks.chains)):
            waves[self._slots[vertex].phase][self._slots[vertex].wave].append(vertex)
        return [self._phase(number, waves[number]) for number in sorted(waves)]

    def _phase(self, number: int, waves: dict[int, list[Any]]) -> Phase:
        shown_by_blender = np.array([self._index[node] for node in waves.pop(0, ())], np.intp)
        phase = Phase(number, shown_by_blender, [], [], [])
        for _, vertices in sorted(waves.items()):
            nodes = [vertex for vertex in vertices if not isinstance(vertex, Bend)]
            phase.read_inputs += [self._read_input(node) for node in nodes if not self._slots[node].is_computed]
            phase.tasks += self._following(nodes, is_computed=True) + self._following(nodes, is_computed=False)
            for bend in (vertex for vertex in vertices if isinstance(vertex, Bend)):
                chain = self._chain(bend.end)
                phase.tasks += [*self._measuring(phase, chain.measures), chain.bend]
            for member in filter(self._stacks.ends.__contains__, nodes):
                chain, measures = self._plan.chains[member], self._plan.places[member][0].measures
                measures = [each for each in measures if each not in chain.measures or member != chain.refs[-1]]
                place = partial(chain.place, chain.refs.index(member), self._plan.corrections)
                phase.tasks += [*self._measuring(phase, measures), place]
            alike: dict[tuple[Any, ...], list[TransformRef]] = defaultdict(list)
            for owner in (node for node in nodes if node in self._stacks.rules and node not in self._stacks.ends):
                alone = owner if owner in self._previewed else None
                alike[alone, *self._traits(owner), *(rule.signature for rule in self._stacks.rules[owner])].append(
                    owner
                )
            for owners in alike.values():
                phase.tasks += self._solving(phase, owners)
        return phase

    def _read_input(self, node: Node) -> ReadInput:
        ref, cleared = ref_in(node), [ref_in(node)]
        if isinstance(node, Unbent):
            chain = [each.ref for each in self._stacks.chains[self._stacks.ends[ref]].unbent]
            cleared = chain[: chain.index(ref) + 1]
        evaluated, follows_owner = self._reader.evaluated(ref.object), self._slots[node].follows_owner
        return ReadInput(self._index[node], evaluated, follows_owner, [self._index[each] for each in cleared])

    def _following(self, wave: list[Node], *, is_computed: bool) -> list[Task]:
        table = self._plan.nodes
        nodes = [self._index[node] for node in wave if self._slots[node].is_computed == is_computed]
        if len(nodes) < FOLLOWING_CROWD and self._uses_kernels:
            return [table.follower(node, is_computed=is_computed) for node in nodes]
        return [partial(table.follow_parents, table.parent_group(nodes, is_computed=is_computed))] if nodes else []

    def _measuring(self, phase: Phase, measures: list[Measure]) -> list[Task]:
        phase.uncorrected_measures += [measure for measure in measures if measure.is_uncorrected]
        return [partial(self._plan.measures.refresh, measures)] if measures else []

    def _solving(self, phase: Phase, owners: list[TransformRef]) -> list[Task]:
        batch, corrections = self._batch(owners), self._plan.corrections
        if batch.is_crowd or not self._uses_kernels:
            return [*self._measuring(phase, batch.measures), partial(batch.solve_changed, corrections)]
        rows = [Row(batch, row, is_computed=self._slots[owner].is_computed) for row, owner in enumerate(owners)]
        return [*self._measuring(phase, batch.measures), partial(solve_singly, batch, rows, corrections)]

    def _chain(self, end: TransformRef) -> ChainSolver:
        nodes, (rule, unbent) = self._plan.nodes, self._stacks.chains[end]
        refs = [each.ref for each in unbent]
        batches = [self._batch([ref], nodes.aimed if ref == end else nodes.bent) for ref in refs]
        index = next(index for index, each in enumerate(self._stacks.rules[end]) if each is rule)
        chain = ChainSolver(
            refs, [self._index[each] for each in unbent], batches, index, uses_kernels=self._uses_kernels
        )
        self._plan.chains.update(dict.fromkeys(refs, chain))
        return chain

    def _traits(self, owner: TransformRef) -> tuple[bool, bool]:
        """Return whether its stack's space differs from the world, and whether its head is pinned."""
        is_local = self._stacks.spaces[owner] == "LOCAL" and bool(owner.bone or owner.object.parent)
        has_space = is_local and not all(rule.kind.is_limb for rule in self._stacks.rules[owner])
        return has_space, bool(owner.bone and owner.owner.bone.use_connect)

    def _batch(self, owners: list[TransformRef], inputs: Inputs | None = None) -> Batch:
        plan, nodes = self._plan, [self._index[owner] for owner in owners]
        steps = zip(*(self._stacks.rules[owner] for owner in owners), strict=True)
        plans = [
            StepPlan(list(rules), nodes, self._reader, (plan.nodes, plan.columns, plan.measures)) for rules in steps
        ]
        has_space, is_pinned = self._traits(owners[0])
        batch = Batch(nodes, plans, plan.nodes, has_space=has_space, is_pinned=is_pinned, inputs=inputs)
        for row, owner in enumerate(owners):
            plan.places[owner] = batch, row
            mode = self._reader.assume(owner.object, partial(_rotation_mode, owner)) if batch.reads_angles else ""
            if mode in EULER_ORDERS:
                batch.euler_order[row] = EULER_ORDERS.index(mode)
                batch.counts_turns[row] = self._stacks.spaces[owner] == "LOCAL"
        return batch


def _rotation_mode(owner: TransformRef, evaluated: Any) -> str:
    return str(owner.within(evaluated).rotation_mode)
