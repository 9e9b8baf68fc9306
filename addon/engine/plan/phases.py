"""Turn a schedule into what is done between Blender's passes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ..graph.schedule import Slot
from ..model.measure import Measure
from ..model.rules import Stacks
from ..model.vertices import Bend, Node, Unbent, Vertex, ref_in
from ..read.reader import StackReader
from ..runtime.batches import Batch
from ..runtime.chains import ChainSolver
from ..runtime.families import LEAST_FAMILY, Family
from ..runtime.follower import following, following_if_asked
from ..runtime.pose_table import Inputs
from ..runtime.previews import Preview
from ..runtime.rows import Row, solve_singly
from ..runtime.steps import StepPlan

if TYPE_CHECKING:
    from .plan import Plan

Task = Callable[[], None]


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
    readings: list[Task]  # Of the poses that Blender shows.
    read_inputs: list[ReadInput]
    tasks: list[Task]
    uncorrected_measures: list[Measure]


class _Kin(NamedTuple):
    """What a phase's `Family` is made of."""

    members: dict[Node, None]
    guests: list[Node]
    rows: list[Row]
    tasks: list[Task]


class PhaseMaker:
    """Fills in a plan's `places`, `chains`, `families` and `previews` as it goes."""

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
        self._modes_assumed: set[tuple[Any, bool]] = set()
        self._index, self._uses_kernels = plan.nodes.index, uses_kernels

    def phases(self) -> list[Phase]:
        waves: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for vertex in (*self._plan.nodes.refs[1:], *map(Bend, self._stacks.chains)):
            waves[self._slots[vertex].phase][self._slots[vertex].wave].append(vertex)
        return [self._phase(number, waves[number]) for number in sorted(waves)]

    def _phase(self, number: int, waves: dict[int, list[Any]]) -> Phase:
        shown_by_blender = np.array([self._index[node] for node in waves.pop(0, ())], np.intp)
        readings = [self._plan.nodes.reading(shown_by_blender)] if len(shown_by_blender) else []
        phase, family = Phase(number, readings, [], [], []), _Kin({}, [], [], [])
        for _, vertices in sorted(waves.items()):
            nodes = [vertex for vertex in vertices if not isinstance(vertex, Bend)]
            phase.read_inputs += [self._read_input(node) for node in nodes if not self._slots[node].is_computed]
            alike: dict[tuple[Any, ...], list[TransformRef]] = defaultdict(list)
            for owner in (node for node in nodes if node in self._stacks.rules and node not in self._stacks.ends):
                is_kin = self._hangs_from(owner, family) and self._goes_by_channels(owner)
                traits = owner in self._previewed and owner, is_kin, *self._traits(owner)
                alike[*traits, *(rule.signature for rule in self._stacks.rules[owner])].append(owner)
            batches = [(owners, self._batch(owners)) for owners in alike.values()]
            crowded = {owner for owners, batch in batches if batch.is_crowd for owner in owners}
            hanging = dict.fromkeys(node for node in nodes if node not in crowded and self._hangs_from(node, family))
            kin = dict.fromkeys(filter(self._goes_by_channels, hanging))
            family.members.update(kin)
            family.guests.extend(node for node in hanging if node not in kin)
            if hanging:
                family.tasks.append(following_if_asked(self._plan.nodes, [self._index[node] for node in hanging]))
            phase.tasks += self._following([node for node in nodes if node not in hanging])
            for bend in (vertex for vertex in vertices if isinstance(vertex, Bend)):
                chain = self._chain(bend.end)
                phase.tasks += [*self._measuring(phase, chain.measures), chain.bend]
            for member in filter(self._stacks.ends.__contains__, nodes):
                phase.tasks += self._placing(phase, member)
            for owners, batch in batches:
                rows = [] if batch.is_crowd or not self._uses_kernels else self._rows(batch, owners)
                solve = partial(solve_singly, batch, rows) if rows else batch.solve_changed
                tasks = family.tasks if owners[0] in kin else phase.tasks
                tasks.extend([*self._measuring(phase, batch.measures), partial(solve, self._plan.corrections)])
                family.rows.extend(rows if owners[0] in kin else ())
                if owners[0] in self._previewed:
                    evaluated, row = self._reader.evaluated(owners[0].object), rows[0] if rows else Row(batch, 0)
                    self._plan.previews.append(Preview(owners[0], evaluated, batch, row))
        if len(family.members) + len(family.guests) >= LEAST_FAMILY:
            members, guests = ([self._index[node] for node in each] for each in (family.members, family.guests))
            whole = Family(self._plan.nodes, members, guests, family.rows, family.tasks)
            self._plan.families.append(whole)
            phase.tasks.insert(0, partial(whole.solve, self._plan.corrections))
        else:
            phase.tasks[:0] = family.tasks
        return phase

    def _goes_by_channels(self, node: Node) -> bool:
        is_owner = isinstance(node, TransformRef) and node in self._stacks.rules
        return not is_owner or self._stacks.goes_by_channels(ref_in(node))

    def _hangs_from(self, node: Node, family: _Kin) -> bool:
        """Tell whether a node's input needs nothing of its phase but parents that are in the phase's family."""
        table, slot = self._plan.nodes, self._slots[node]
        if not (self._uses_kernels and slot.is_computed and table.may_hang_simply(self._index[node])):
            return False
        parent = table.refs[table.parent[self._index[node]]]
        return parent in family.members or not self._slots[parent].wave or self._slots[parent].phase < slot.phase

    def _placing(self, phase: Phase, member: TransformRef) -> list[Task]:
        chain, measures = self._plan.chains[member], self._plan.places[member][0].measures
        measures = [each for each in measures if each not in chain.measures or member != chain.refs[-1]]
        return [
            *self._measuring(phase, measures),
            partial(chain.place, chain.refs.index(member), self._plan.corrections),
        ]

    def _rows(self, batch: Batch, owners: list[TransformRef]) -> list[Row]:
        return [Row(batch, row, is_computed=self._slots[owner].is_computed) for row, owner in enumerate(owners)]

    def _read_input(self, node: Node) -> ReadInput:
        ref, cleared = ref_in(node), [ref_in(node)]
        if isinstance(node, Unbent):
            chain = [each.ref for each in self._stacks.chains[self._stacks.ends[ref]].unbent]
            cleared = chain[: chain.index(ref) + 1]
        evaluated, follows_owner = self._reader.evaluated(ref.object), self._slots[node].follows_owner
        return ReadInput(self._index[node], evaluated, follows_owner, [self._index[each] for each in cleared])

    def _following(self, wave: list[Node]) -> list[Task]:
        table, tasks = self._plan.nodes, list[Task]()
        for is_computed in (True, False):
            nodes = [self._index[node] for node in wave if self._slots[node].is_computed == is_computed]
            tasks += following(table, nodes, is_computed=is_computed, uses_kernels=self._uses_kernels)
        return tasks

    def _measuring(self, phase: Phase, measures: list[Measure]) -> list[Task]:
        phase.uncorrected_measures += [measure for measure in measures if measure.is_uncorrected]
        return [partial(self._plan.measures.refresh, measures)] if measures else []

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
            mode = self._rotation_mode(owner) if batch.reads_angles else ""
            if mode in EULER_ORDERS:
                batch.euler_order[row] = EULER_ORDERS.index(mode)
                batch.counts_turns[row] = self._stacks.spaces[owner] == "LOCAL"
        return batch

    def _rotation_mode(self, owner: TransformRef) -> str:
        if (key := (owner.object, bool(owner.bone))) not in self._modes_assumed:
            self._modes_assumed.add(key)
            read: Callable[[Any], Any] = _bones_modes if owner.bone else attrgetter("rotation_mode")
            paths = self._reader.animated_paths(owner.object)
            if owner.bone and not any(path.endswith("rotation_mode") for path in paths):
                self._reader.assume(owner.object, find=read)
            else:
                self._reader.assume(owner.object, read)
        return str(owner.within(self._reader.evaluated(owner.object)).rotation_mode)


def _bones_modes(armature: Any) -> bytes:
    bones = armature.pose.bones
    bones.foreach_get("rotation_mode", modes := np.empty(len(bones), np.int32))
    return modes.tobytes()
