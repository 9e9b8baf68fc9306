"""Put owners in dependency order, and find the constraints that depend on their own result.

A phase is what can be solved between two of Blender's passes. Within one, numpy carries poses through
parents and Tether's own references in waves; any other dependency takes a new phase.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from ...data.stacks import Frame
from ..plan.rules import WORLD, Rule
from .parenting import follows_channels, link_of
from .relations import Relations, Shape, Value, Vertex


class Turn(NamedTuple):
    """When a frame's pose becomes known."""

    phase: int
    wave: int
    is_computed: bool  # From its parent and channels, not read from Blender.
    follows_owner: bool  # Whether a correction can reach it through Blender.


class Schedule:
    """The dependencies of a set of stacks. `stacks` may lose rules between calls."""

    def __init__(self, stacks: dict[Frame, list[Rule]], relations: Relations, *, always_read: bool) -> None:
        self._stacks = stacks
        self._relations = relations
        self._always_read = always_read
        self._native = cache(relations.sources)
        self._needs: dict[int, list[Vertex]] = {}
        self.link = cache(link_of)

    def looping_rules(self) -> list[tuple[Frame, Rule, Vertex]]:
        """Return each rule that needs something which depends on its own result, with its owner and that need."""
        self._groups = list(_strong_components(self._stacks, self._sources))
        group_of = {vertex: index for index, group in enumerate(self._groups) for vertex in group}
        found = []
        for owner, rules in self._stacks.items():
            for rule in rules:
                if looping := [need for need in self._needs_of(rule) if group_of[need] == group_of[owner]]:
                    found.append((owner, rule, looping[0]))
        return found

    def turns(self) -> dict[Frame, Turn]:
        """Return every frame's turn. Call it once `looping_rules` has found none."""
        turns = {WORLD: Turn(0, 0, False, False)}
        # The number of Blender's further passes after which Blender itself has the right value.
        settled: dict[Vertex, int] = {}
        for group in self._groups:
            native = max((settled.get(source, 0) for vertex in group for source in self._native(vertex)), default=0)
            for vertex in group:
                settled[vertex] = native
                if isinstance(vertex, Frame):
                    turns[vertex] = turn = self._turn(vertex, native, len(group) == 1, turns, settled)
                    if vertex in self._stacks:
                        settled[vertex] = max(native, turn.phase + 1)
        return turns

    def _turn(
        self, frame: Frame, native: int, is_acyclic: bool, turns: dict[Frame, Turn], settled: dict[Vertex, int]
    ) -> Turn:
        rules = self._stacks.get(frame)
        if (rules is None and not native) or not frame.exists():
            return Turn(0, 0, False, False)
        link = self.link(frame)
        is_computed = (
            is_acyclic
            and (link.is_regular or bool(frame.bone))
            and not self._always_read
            and follows_channels(frame)
            and not self._relations.ik_solvers(frame)
        )
        if rules is None and not is_computed:
            return Turn(native, 0, False, True)
        needs = [need for rule in rules or () for need in self._needs_of(rule)]
        frames = [turns[each] for each in (link.parent, *needs) if isinstance(each, Frame) and each in turns]
        others = [need for need in needs if not isinstance(need, Frame)] + self._relations.channel_sources(frame)
        phase = max([0 if is_computed else native, *(t.phase for t in frames), *(settled.get(o, 0) for o in others)])
        wave = 1 + max((turn.wave for turn in frames if turn.phase == phase), default=0)
        return Turn(phase, wave, is_computed, native > 0)

    def _sources(self, vertex: Vertex) -> list[Vertex]:
        rules = self._stacks.get(vertex, ()) if isinstance(vertex, Frame) else ()
        return [*self._native(vertex), *(need for rule in rules for need in self._needs_of(rule))]

    def _needs_of(self, outer: Rule) -> list[Vertex]:
        if (needs := self._needs.get(id(outer))) is None:
            self._needs[id(outer)] = needs = []
            for rule in outer.walk():
                needs += [frame for frame in rule.frames.values() if frame != WORLD]
                needs += [frame for _, frame in rule.points if frame]
                needs += [Shape(rule.surface)] if rule.surface else []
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
