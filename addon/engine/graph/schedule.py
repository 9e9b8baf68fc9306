"""Put owners in dependency order, and find the constraints that depend on their own result.

A phase is what can be solved between two of Blender's passes. Within one, numpy carries poses through
parents and Tether's own references in waves; any other dependency takes a new phase.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ...data.stacks import TransformRef
from ..plan.rules import WORLD, Rule
from .parenting import follows_channels, parenting_of
from .relations import Relations
from .vertices import GeometryOf, Value, Vertex


class Slot(NamedTuple):
    """When a frame's pose becomes known."""

    phase: int
    wave: int
    is_computed: bool  # From its parent and channels, not read from Blender.
    follows_owner: bool  # Whether a correction can reach it through Blender.


class Schedule:
    """The dependencies of a set of stacks. `stacks` may lose rules between calls."""

    def __init__(self, stacks: dict[TransformRef, list[Rule]], relations: Relations, *, always_read: bool) -> None:
        self._stacks = stacks
        self._relations = relations
        self._always_read = always_read
        self._native = cache(relations.sources)
        self._needs: dict[int, list[Vertex]] = {}
        self.parenting = cache(parenting_of)

    def looping_rules(self) -> list[tuple[TransformRef, Rule, Vertex]]:
        """Return each rule that needs something which depends on its own result, with its owner and that need."""
        self._groups = list(_strong_components(self._stacks, self._sources))
        group_of = {vertex: index for index, group in enumerate(self._groups) for vertex in group}
        found = []
        for owner, rules in self._stacks.items():
            for rule in rules:
                if looping := [need for need in self._needs_of(rule) if group_of[need] == group_of[owner]]:
                    found.append((owner, rule, looping[0]))
        return found

    def slots(self) -> dict[TransformRef, Slot]:
        """Return every frame's turn. Call it once `looping_rules` has found none."""
        slots = {WORLD: Slot(0, 0, False, False)}
        # The number of Blender's further passes after which Blender itself has the right value.
        settled: dict[Vertex, int] = {}
        for group in self._groups:
            native = max((settled.get(source, 0) for vertex in group for source in self._native(vertex)), default=0)
            for vertex in group:
                settled[vertex] = native
                if isinstance(vertex, TransformRef):
                    slots[vertex] = slot = self._slot(vertex, native, len(group) == 1, slots, settled)
                    if vertex in self._stacks:
                        settled[vertex] = max(native, slot.phase + 1)
        return slots

    def _slot(
        self,
        ref: TransformRef,
        native: int,
        is_acyclic: bool,
        slots: dict[TransformRef, Slot],
        settled: dict[Vertex, int],
    ) -> Slot:
        rules = self._stacks.get(ref)
        if (rules is None and not native) or not ref.exists():
            return Slot(0, 0, False, False)
        parenting = self.parenting(ref)
        is_computed = (
            is_acyclic
            and (parenting.is_regular or bool(ref.bone))
            and not self._always_read
            and follows_channels(ref)
            and not self._relations.ik_solvers(ref)
        )
        if rules is None and not is_computed:
            return Slot(native, 0, False, True)
        needs = [need for rule in rules or () for need in self._needs_of(rule)]
        refs = [slots[each] for each in (parenting.parent, *needs) if isinstance(each, TransformRef) and each in slots]
        others = [need for need in needs if not isinstance(need, TransformRef)] + self._relations.channel_sources(ref)
        phase = max([0 if is_computed else native, *(t.phase for t in refs), *(settled.get(o, 0) for o in others)])
        wave = 1 + max((slot.wave for slot in refs if slot.phase == phase), default=0)
        return Slot(phase, wave, is_computed, native > 0)

    def _sources(self, vertex: Vertex) -> list[Vertex]:
        rules = self._stacks.get(vertex, ()) if isinstance(vertex, TransformRef) else ()
        return [*self._native(vertex), *(need for rule in rules for need in self._needs_of(rule))]

    def _needs_of(self, outer: Rule) -> list[Vertex]:
        if (needs := self._needs.get(id(outer))) is None:
            self._needs[id(outer)] = needs = []
            for rule in outer.walk():
                needs += [ref for ref in rule.frames.values() if ref != WORLD]
                needs += [ref for _, ref in rule.points if ref]
                needs += [GeometryOf(rule.surface)] if rule.surface else []
                cells = (*rule.cells.values(), *(cell for cell, _ in rule.points))
                needs += [Value(holder, path) for holder, path, _ in cells if self._relations.is_driven(holder, path)]
        return needs


def _strong_components(roots: Iterable[Vertex], sources: Callable[[Vertex], list[Vertex]]) -> Iterator[list[Vertex]]:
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
