"""Put owners in dependency order, and find the constraints that depend on their own result.

A phase is what can be solved between two of Blender's passes. Within one, poses are carried through parents
and Tether's own references in waves; any other dependency takes a new phase.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from ...data.animation import drivers_of, indexed_path
from ...data.stacks import TransformRef
from ..model.measure import Measure
from ..model.rules import WORLD, Rule, Stacks, cell_path
from ..model.vertices import Bend, GeometryOf, Node, Unbent, Value, Vertex, ref_in
from .active_constraints import ConstraintKey
from .parenting import follows_channels, parenting_of
from .relations import Relations
from .routes import bones_with_read_channels


@dataclass
class Learned:
    """What checking has shown about a scene, beyond what was derived. One plan hands it to the next."""

    # For something that a solve reads, the owners whose corrections were seen to reach it through Blender.
    sources: dict[Vertex, set[TransformRef]] = field(default_factory=dict)
    # What Blender placed otherwise than its parent and channels would.
    unpredictable: set[TransformRef] = field(default_factory=set)
    unpreviewed: set[TransformRef] = field(default_factory=set)  # What a preview did not show as it is solved.
    once_active: set[ConstraintKey] = field(default_factory=set)

    def forget_routes(self) -> None:
        """After an edit of the scene's structure: a route that is gone would close loops that are none."""
        self.sources.clear()
        self.unpredictable.clear()
        self.unpreviewed.clear()


class Slot(NamedTuple):
    """When a pose becomes known."""

    phase: int
    wave: int  # 0 for a pose that is only read from Blender.
    is_computed: bool  # From its parent and channels, not read from Blender.
    follows_owner: bool  # Whether a correction can reach it through Blender.


class Schedule:
    """The dependencies of a set of stacks. They may lose rules between calls."""

    # With this off only parents count, and all else is learned by checking. Tests turn it off.
    derives_dependencies = True

    def __init__(self, stacks: Stacks, relations: Relations, learned: Learned, *, always_read: bool) -> None:
        self._stacks = stacks
        self._relations = relations
        self._learned = learned
        self._always_read = always_read
        self._native = cache(self._find_native)
        self._driven = cache(_driven_cells)
        self._needs: dict[int, list[Vertex]] = {}
        self._waits: dict[Vertex, list[Vertex]] = {}  # What uncorrected measures need settled, by where they are used.
        self._channels_read = cache(bones_with_read_channels)
        self.previewed: set[TransformRef] = set()  # See `runtime/previews.py`.
        self.parenting = cache(parenting_of)

    def looping_rules(self) -> list[tuple[TransformRef, Rule, Vertex]]:
        """Return each rule that needs something which depends on its own result, with its owner and that need."""
        solved: list[Vertex] = [*self._stacks.rules, *map(Bend, self._stacks.chains)]
        for vertex in solved:
            measures = [
                each
                for outer in self._stacks.rules_at(vertex)
                for rule in outer.walk()
                for each in rule.measures.values()
            ]
            if waits := [need for measure in measures if measure.is_uncorrected for need in measure.needs]:
                self._waits[vertex] = waits
        group_of = self._find_groups()
        if self._waits:
            self._waits = {
                vertex: self._outside(waits, group_of[vertex], group_of) for vertex, waits in self._waits.items()
            }
            group_of = self._find_groups()
        found = []
        for owner in self._stacks.rules:
            for vertex in (Bend(owner), owner) if owner in self._stacks.chains else (owner,):
                for rule in self._stacks.rules_at(vertex):
                    if looping := [need for need in self.needs_of(rule) if group_of[need] == group_of[vertex]]:
                        found.append((owner, rule, looping[0]))
        looped = {group_of[owner] for owner, _, _ in found}
        for end, chain in self._stacks.chains.items():
            # A member's native constraint or driver may close a loop that no rule has a part in.
            if group_of[Bend(end)] not in looped and group_of[Bend(end)] == group_of[chain.unbent[-1]]:
                found.append((end, chain.rule, chain.unbent[-1]))
        return found

    def slots(self) -> dict[Vertex, Slot]:
        """Return the slot of every pose and bend. Call it once `looping_rules` has found none."""
        slots: dict[Vertex, Slot] = {WORLD: Slot(0, 0, False, False)}
        # The number of Blender's further passes after which Blender itself has the right value.
        settled: dict[Vertex, int] = {}
        for group in self._groups:
            native = max((settled.get(source, 0) for vertex in group for source in self._native(vertex)), default=0)
            for vertex in group:
                settled[vertex] = native
                if isinstance(vertex, Bend):
                    slots[vertex] = _after(list(self._wants(vertex)), self._wait(vertex, settled), slots, settled)
                elif isinstance(vertex, TransformRef | Unbent):
                    slots[vertex] = slot = self._slot(vertex, native, len(group) == 1, slots, settled)
                    if isinstance(vertex, TransformRef) and self._suits_preview(vertex, slot):
                        self.previewed.add(vertex)
                        settled[vertex] = max(native, 1)
                    elif vertex in self._stacks.rules:
                        settled[vertex] = max(native, slot.phase + 1)
        return slots

    def feeders(self) -> dict[Measure, frozenset[Measure]]:
        """Return the "past" of each rule that reads time, with those of the others whose results may reach it."""
        found: dict[Measure, frozenset[Measure]] = {}
        given: dict[Vertex, frozenset[Measure]] = {}
        for group in self._groups:
            above = frozenset().union(*(given.get(each, ()) for vertex in group for each in self._sources(vertex)))
            for rule in (rule for vertex in group for rule in self._stacks.rules_at(vertex) if rule.kind.reads_time):
                found[rule.measures["past"]] = above
                above |= {rule.measures["past"]}
            given.update(dict.fromkeys(group, above))
        return found

    def parent_of(self, node: Node) -> Node | None:
        parent = self.parenting(ref_in(node)).parent
        return Unbent(parent, node.base) if parent and isinstance(node, Unbent) and node.ref != node.base else parent

    def _slot(
        self, node: Node, native: int, is_acyclic: bool, slots: dict[Vertex, Slot], settled: dict[Vertex, int]
    ) -> Slot:
        ref, is_unbent = ref_in(node), isinstance(node, Unbent)
        is_solved = is_unbent or node in self._stacks.rules
        if not (is_solved or native) or not ref.exists():
            return Slot(0, 0, False, False)
        is_computed = node in self._stacks.before_ik or (
            is_acyclic
            and (self.parenting(ref).is_regular or bool(ref.bone))
            and not self._always_read
            and ref not in self._learned.unpredictable
            and follows_channels(ref)
            and not self._relations.ik_solvers(ref)
        )
        if not (is_solved or is_computed):
            return Slot(native, 0, False, True)
        # Channels are read, not computed, so whatever drives them has to be settled in Blender.
        waits = [settled.get(source, 0) for source in self._channel_sources(ref)]
        needs = [*self._parents(node), *self._wants(node)]
        slot = _after(needs, max([0 if is_computed else native, self._wait(node, settled), *waits]), slots, settled)
        return slot._replace(is_computed=is_computed, follows_owner=native > 0)

    def _suits_preview(self, owner: TransformRef, slot: Slot) -> bool:
        """Tell whether a bone's own channels, which nothing else reads, are all that its stack goes by."""
        if not (slot.phase and slot.is_computed):
            return False
        if not (owner.bone and self._stacks.rules.get(owner)) or owner in self._learned.unpreviewed:
            return False
        is_driven = any(self._wants(owner)) or self._relations.channel_sources(owner)
        if is_driven or not self._stacks.goes_by_channels(owner):
            return False
        return (read := self._channels_read(owner.object)) is not None and owner.bone not in read

    def _sources(self, vertex: Vertex) -> list[Vertex]:
        return [*self._native(vertex), *self._wants(vertex), *self._waits.get(vertex, ())]

    def _find_groups(self) -> dict[Vertex, int]:
        rules = [each for stack in self._stacks.rules.values() for outer in stack for each in outer.walk()]
        read = [need for rule in rules if rule.is_idle for need in self._needs_of_one(rule)]
        self._groups = list(strong_components([*self._stacks.rules, *read], self._sources))
        return {vertex: index for index, group in enumerate(self._groups) for vertex in group}

    def _outside(self, needs: list[Vertex], loop: int, group_of: dict[Vertex, int]) -> list[Vertex]:
        """Return the needs, with those in a loop replaced by what that loop needs from outside."""
        outside = [need for need in needs if group_of[need] != loop]
        if len(outside) < len(needs):
            outside += [
                each for vertex in self._groups[loop] for each in self._native(vertex) if group_of[each] != loop
            ]
        return outside

    def _wait(self, vertex: Vertex, settled: dict[Vertex, int]) -> int:
        return max((settled.get(need, 0) for need in self._waits.get(vertex, ())), default=0)

    def _parents(self, node: Node) -> list[Vertex]:
        return [parent] if (parent := self.parent_of(node)) else []

    def _wants(self, vertex: Vertex) -> Iterator[Vertex]:
        """Yield what Tether's own solve of a vertex needs."""
        if isinstance(vertex, Bend):
            yield from self._stacks.chains[vertex.end].unbent[-2:]
        elif isinstance(vertex, TransformRef) and (end := self._stacks.ends.get(vertex)):
            yield Bend(end)
            if vertex == end:
                yield self._stacks.chains[end].unbent[-2].ref  # The end need not be its child.
        for rule in self._stacks.rules_at(vertex):
            yield from self.needs_of(rule)

    def _find_native(self, vertex: Vertex) -> list[Vertex]:
        if isinstance(vertex, Bend):
            return []
        if isinstance(vertex, Unbent):
            if vertex in self._stacks.before_ik:
                return [*self._parents(vertex), *self._channel_sources(vertex.ref)]
            # A bake's shear helper may stand between two members, and is unbent with them.
            members = self._stacks.chains[self._stacks.ends[vertex.base]].unbent
            unbent = {each.ref: each for each in (*members, self.parent_of(vertex)) if isinstance(each, Unbent)}
            return [unbent.get(source, source) for source in self._native(vertex.ref)]  # type: ignore[arg-type]
        learned = sorted(self._learned.sources.get(vertex, ()), key=str)
        if self.derives_dependencies:
            return [*self._relations.sources(vertex), *learned]
        return [*(self._parents(vertex) if isinstance(vertex, TransformRef) and vertex.exists() else ()), *learned]

    def _channel_sources(self, ref: TransformRef) -> list[Vertex]:
        derived = self._relations.channel_sources(ref) if self.derives_dependencies else []
        return [*derived, *self._learned.sources.get(ref, ())]

    def needs_of(self, outer: Rule) -> list[Vertex]:
        """Return what must be known before a rule can run."""
        if (needs := self._needs.get(id(outer))) is None:
            needs = [need for rule in outer.walk() if not rule.is_idle for need in self._needs_of_one(rule)]
            self._needs[id(outer)] = needs
        return needs

    def _needs_of_one(self, rule: Rule) -> Iterator[Vertex]:
        yield from (node for node in rule.frames.values() if node != WORLD)
        yield from filter(None, rule.points)
        for measure in (each for each in rule.measures.values() if not each.is_uncorrected):
            yield from measure.needs
            watched = map(GeometryOf, (*measure.watched, *measure.watched_geometry))
            yield from (each for each in watched if each in self._learned.sources)
        for holder, path, _ in rule.cells.values():
            if holder and (driven := self._driven(holder).get(path)):
                yield from (Value(holder, each) for each in driven | {path})


def _after(needs: list[Vertex], least_phase: int, slots: dict[Vertex, Slot], settled: dict[Vertex, int]) -> Slot:
    """Return the first slot in which all of these are known."""
    known = [slots[need] for need in needs if need in slots]
    phase = max([least_phase, *(slot.phase for slot in known), *(settled.get(n, 0) for n in needs if n not in slots)])
    return Slot(phase, 1 + max((slot.wave for slot in known if slot.phase == phase), default=0), False, False)


def _driven_cells(holder: object) -> dict[str, set[str]]:
    """Return the driven paths of an object, by the cell that holds them."""
    found: dict[str, set[str]] = {}
    for curve in drivers_of(holder):
        path = indexed_path(holder, curve.data_path)
        found.setdefault(cell_path(path), set()).add(path)
    return found


def strong_components(roots: Iterable[Vertex], sources: Callable[[Vertex], list[Vertex]]) -> Iterator[list[Vertex]]:
    """Yield the groups of vertices that all depend on each other, sources first (Tarjan's, without recursion)."""
    low: dict[Vertex, float] = {}
    open_vertices: list[Vertex] = []
    path: list[tuple[Vertex, int, Iterator[Vertex]]] = []

    def enter(vertex: Vertex) -> None:
        low[vertex] = len(open_vertices)
        path.append((vertex, len(open_vertices), iter(sources(vertex))))
        open_vertices.append(vertex)

    for root in roots:
        if root not in low:
            enter(root)
        while path:
            vertex, position, remaining = path[-1]
            for source in remaining:
                if source not in low:
                    enter(source)
                    break
                low[vertex] = min(low[vertex], low[source])
            else:
                path.pop()
                if low[vertex] == position:
                    group = open_vertices[position:]
                    del open_vertices[position:]
                    low.update(dict.fromkeys(group, float("inf")))
                    yield group
                if path:
                    low[path[-1][0]] = min(low[path[-1][0]], low[vertex])
