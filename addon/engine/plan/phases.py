"""Turn a schedule into what is done between Blender's passes."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ..graph.relations import parent_of
from ..graph.schedule import Slot
from ..model.measure import Measure
from ..model.rules import Rule, Stacks
from ..model.vertices import Bend, Node, Unbent, Vertex, ref_in
from ..read.reader import StackReader
from ..runtime.chains import ChainSolver
from ..runtime.corrections import Corrections
from ..runtime.families import LEAST_FAMILY, Family
from ..runtime.follower import follower
from ..runtime.measure_table import MeasureTable
from ..runtime.pose_table import PoseTable
from ..runtime.previews import Preview
from ..runtime.settings_table import SettingsTable
from ..runtime.stacks import Source, StackSolver

Task = Callable[[], None]


class Tables(NamedTuple):
    nodes: PoseTable
    settings: SettingsTable
    measures: MeasureTable
    corrections: Corrections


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
    readings: list[Task] = field(default_factory=list)  # Of the poses that Blender shows.
    read_inputs: list[ReadInput] = field(default_factory=list)
    tasks: list[Task] = field(default_factory=list)
    uncorrected_measures: list[Measure] = field(default_factory=list)


class PhaseMaker:
    """Makes `phases`, and the `solvers`, `chains`, `families` and `previews` that their tasks call."""

    def __init__(
        self,
        tables: Tables,
        stacks: Stacks,
        previewed: set[TransformRef],
        slots: dict[Vertex, Slot],
        reader: StackReader,
        *,
        has_families: bool,
    ) -> None:
        self._tables, self._stacks, self._slots, self._reader = tables, stacks, slots, reader
        self._index, self._has_families = tables.nodes.index, has_families
        self._modes_assumed: set[tuple[Any, bool]] = set()
        self.solvers = {owner: self._solver(owner) for owner in stacks.rules}
        chains = {end: self._chain(end) for end in stacks.chains}
        self.chains = {member: chains[end] for member, end in stacks.ends.items()}
        self.previews = [
            Preview(owner, reader.evaluated(owner.object), solver, tables.nodes)
            for owner, solver in self.solvers.items()
            if owner in previewed
        ]
        self.families: list[Family] = []
        waves: dict[int, dict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
        for vertex in (*tables.nodes.refs[1:], *map(Bend, stacks.chains)):
            waves[slots[vertex].phase][slots[vertex].wave].append(vertex)
        self.phases = [self._phase(number, waves[number]) for number in sorted(waves)]

    def _phase(self, number: int, waves: dict[int, list[Any]]) -> Phase:
        phase = Phase(number)
        if shown_by_blender := [self._index[node] for node in waves.pop(0, ())]:
            phase.readings.append(self._tables.nodes.reading(np.array(shown_by_blender, np.intp)))
        ordered = [vertices for _, vertices in sorted(waves.items())]
        members, guests = self._add_family(phase, ordered)
        for vertices in ordered:
            nodes = [vertex for vertex in vertices if not isinstance(vertex, Bend) and vertex not in members]
            phase.read_inputs += [self._read_input(node) for node in nodes if not self._slots[node].is_computed]
            phase.tasks += [self._following(node) for node in nodes if node not in guests]
            for chain in (self.chains[vertex.end] for vertex in vertices if isinstance(vertex, Bend)):
                phase.tasks += [*self._measuring(phase, chain.measures), chain.bend]
            for owner in (node for node in nodes if node in self.solvers):
                phase.tasks += self._solving(phase, owner)
        return phase

    def _add_family(self, phase: Phase, waves: list[list[Any]]) -> tuple[set[Node], set[Node]]:
        """Have the phase start with its family, if it has one. Return the members and the guests."""
        members: dict[Node, None] = {}
        guests: list[Node] = []
        for vertices in waves if self._has_families else ():
            hanging = [node for node in vertices if not isinstance(node, Bend) and self._hangs_from(node, members)]
            kin = dict.fromkeys(filter(self._goes_by_channels, hanging))
            members |= kin
            guests += [node for node in hanging if node not in kin]
        if len(members) + len(guests) < LEAST_FAMILY:
            return set(), set()
        solvers = [solver for node in members if isinstance(node, TransformRef) and (solver := self.solvers.get(node))]
        member_nodes, guest_nodes = ([self._index[node] for node in each] for each in (members, guests))
        self.families.append(family := Family(self._tables.nodes, member_nodes, guest_nodes, solvers))
        phase.tasks.append(partial(family.solve, self._tables.corrections))
        return set(members), set(guests)

    def _goes_by_channels(self, node: Node) -> bool:
        return node not in self.solvers or self._stacks.goes_by_channels(ref_in(node))

    def _hangs_from(self, node: Node, members: dict[Node, None]) -> bool:
        """Tell whether a node's input needs nothing of its phase but parents that are in the phase's family."""
        table, slot = self._tables.nodes, self._slots[node]
        if not (slot.is_computed and table.may_hang_simply(self._index[node])):
            return False
        parent = table.refs[table.parent[self._index[node]]]
        return parent in members or not self._slots[parent].wave or self._slots[parent].phase < slot.phase

    def _solving(self, phase: Phase, owner: TransformRef) -> list[Task]:
        solver, corrections = self.solvers[owner], self._tables.corrections
        if (chain := self.chains.get(owner)) is None:
            return [*self._measuring(phase, solver.measures), partial(solver.update, corrections)]
        measures = [each for each in solver.measures if each not in chain.measures or owner != chain.refs[-1]]
        return [*self._measuring(phase, measures), partial(chain.place, chain.refs.index(owner), corrections)]

    def _read_input(self, node: Node) -> ReadInput:
        ref, cleared = ref_in(node), [ref_in(node)]
        if isinstance(node, Unbent):
            members = self.chains[node.base].refs
            last = ref if ref in members else parent_of(ref)  # It may be a shear helper.
            cleared = members[: members.index(last or ref) + 1]
        evaluated, follows_owner = self._reader.evaluated(ref.object), self._slots[node].follows_owner
        return ReadInput(self._index[node], evaluated, follows_owner, [self._index[each] for each in cleared])

    def _following(self, node: Node) -> Task:
        return follower(self._tables.nodes, self._index[node], is_computed=self._slots[node].is_computed)

    def _measuring(self, phase: Phase, measures: list[Measure]) -> list[Task]:
        phase.uncorrected_measures += [measure for measure in measures if measure.is_uncorrected]
        return [partial(self._tables.measures.refresh, measures)] if measures else []

    def _chain(self, end: TransformRef) -> ChainSolver:
        rule, unbent = self._stacks.chains[end]
        refs = [each.ref for each in unbent]
        index = next(index for index, each in enumerate(self._stacks.rules[end]) if each is rule)
        nodes, solvers = [self._index[each] for each in unbent], [self.solvers[ref] for ref in refs]
        return ChainSolver(self._tables.nodes, refs, nodes, solvers, index)

    def _solver(self, owner: TransformRef) -> StackSolver:
        rules, node = self._stacks.rules[owner], self._index[owner]
        is_local = self._stacks.spaces[owner] == "LOCAL"
        reads_angles = any(rule.kind.reads_angles for outer in rules for rule in outer.walk())
        mode = self._rotation_mode(owner) if reads_angles else ""
        return StackSolver(
            self._tables.nodes,
            node,
            [self._source(rule, node) for rule in rules],
            has_space=is_local and bool(owner.bone or owner.object.parent) and any(not r.kind.is_piece for r in rules),
            is_pinned=bool(owner.bone and owner.owner.bone.use_connect),
            euler_mode=mode if mode in EULER_ORDERS else "",
            is_local=is_local,
        )

    def _source(self, rule: Rule, owner: int) -> Source:
        for measure in rule.measures.values():
            self._tables.measures.add(measure, owner)
        frames = {key: self._index[node] for key, node in rule.frames.items()}
        frames |= {f"point.{index}": self._index[ref] for index, ref in enumerate(rule.points) if ref}
        values = self._tables.settings.add(rule.cells, owner, self._reader)
        inner = [self._source(each, owner) for each in rule.inner]
        return Source(rule.name, rule.kind, rule.menus, values, frames, rule.measures, inner)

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
