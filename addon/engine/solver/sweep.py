"""Run a plan over what Blender has updated: read, solve and write, phase by phase."""

from itertools import chain
from typing import Any

import numpy as np

from ...maths.arrays import Floats, Mask
from ..model.vertices import GeometryOf, Vertex, ref_in
from ..plan.phases import Phase
from ..plan.plan import Plan
from ..runtime.previews import Limited, shown_in_channels
from .passes import Passes

AFTER_ALL = 2**31  # As the number of a phase.
# Where a depsgraph has this many IDs for each that is watched, reading those all beats searching its updates.
_BYSTANDERS = 20


class Sweep:
    """Lasts as long as its plan."""

    def __init__(self, plan: Plan, passes: Passes) -> None:
        self.plan, self.passes = plan, passes
        self.updated: set[Any] = set(plan.watched)  # The watched IDs that Blender has evaluated in this update.
        self.has_written = False
        self.cleared: Mask | None = None  # The corrections that this update took away, for Blender to show an input.
        self.late: set[Vertex] = set()  # What changed after a solve had read it.
        self._unread = set(plan.watched)
        is_simple = not (plan.needs_passes or plan.measures.users)
        self._reads_all = is_simple and len(plan.depsgraph.ids) > _BYSTANDERS * len(plan.watched)
        self.previewed: list[Limited] | None = None  # Set while previews stand in for their carriers.

    def start_update(self) -> None:
        self.updated, self.has_written, self.previewed, self.cleared = set(), False, None, None

    def note_updates(self, listed: list[Any] | None) -> None:
        """Take note of what Blender's last pass has updated, which the caller may have listed already."""
        plan, depsgraph = self.plan, self.plan.depsgraph
        if not plan.watched:
            return
        if self._reads_all:
            # Asking an ID for anything raises if it has left the depsgraph, so that no stale buffer is read.
            updated = {each for each in plan.watched if depsgraph.id_type_updated(each.id_type)}
        else:
            updated = plan.watched.intersection(listed or [update.id for update in depsgraph.updates])
        self.updated |= updated
        self._unread |= updated
        if plan.measures.users:
            plan.measures.note_updates(updated)

    def solve(self) -> None:
        """Solve all that has changed. The last corrections are written, but Blender has yet to apply them."""
        plan, was_broken = self.plan, self.plan.nodes.any_broken
        self.late.clear()
        plan.measures.used.clear()
        plan.measures.late.clear()
        for phase in plan.phases:
            self._solve_phase(phase)
        self.write()
        # Carriers that were right before, as in looped playback, need no preview.
        is_untried = plan.previews and self.previewed is None
        if was_broken and not plan.nodes.any_broken:
            # Families and previews were left out until the sweep came to the pose that is mended.
            plan.nodes.changed[:] = True
            self.solve()
        elif is_untried and (self.has_written or not plan.corrections.are_nearly_written(plan.is_previewed)):
            self._start_previews()
            self.solve()
        plan.nodes.changed.fill(False)

    def read(self, phase: int = 0) -> None:
        """Read what is unread. What a phase before this one has used, and has changed since, is late."""
        plan, unread = self.plan, self._unread
        if not unread:
            return
        self._unread = set()
        plan.corrections.check(unread)
        fresh, changes = plan.nodes.read(unread), plan.settings.read(unread)
        if phase:
            is_late = fresh & (plan.phase_numbers < phase) & ~plan.is_read_input
            self.late.update(ref_in(plan.nodes.refs[node]) for node in is_late.nonzero()[0].tolist())
            self.late.update(value for value, node in changes if plan.phase_numbers[node] < phase)

    def changes_after_pass(self) -> set[Vertex]:
        """Have Blender apply what was written, and return what that changes among the things that solves read."""
        self._settle()
        self.read(AFTER_ALL)
        measures = self.plan.measures
        measures.refresh(list(measures.stale))
        shapes = {
            GeometryOf(each) for measure in measures.late for each in (*measure.watched, *measure.watched_geometry)
        }
        late, self.late = self.late, set()
        measures.late.clear()
        return late | shapes

    def write(self, only: Mask | None = None, values: Floats | None = None) -> None:
        plan = self.plan
        if plan.previews:
            only = ~plan.is_previewed if only is None else only & ~plan.is_previewed
        if anchors := plan.corrections.write(only, values):
            self.passes.untagged |= anchors
            self.has_written = True

    def end_previews(self) -> None:
        """Give the previewed owners their corrections. Blender shows those poses already."""
        self.previewed = None
        self.plan.corrections.write(self.plan.is_previewed)

    def _clear(self, nodes: Mask) -> None:
        self.write(nodes, self.plan.corrections.neutral)
        self.cleared = nodes if self.cleared is None else nodes | self.cleared

    def _start_previews(self) -> None:
        plan, corrections = self.plan, self.plan.corrections
        known = dict(chain.from_iterable(family.limited_channels() for family in plan.families))
        self.previewed = [limited for each in plan.previews if (limited := each.limited_channels(known.get(each.node)))]
        self.passes.untagged |= corrections.write(plan.is_previewed, corrections.neutral)
        self.passes.untagged |= corrections.anchors_of(each.node for each, _ in self.previewed)
        self.has_written = True

    def _settle(self) -> None:
        if self.previewed and self.passes.untagged:
            with shown_in_channels(self.previewed, self.plan.corrections):
                self.passes.settle()
        else:
            self.passes.settle()

    def _solve_phase(self, phase: Phase) -> None:
        plan, nodes, stale = self.plan, self.plan.nodes, []
        if plan.needs_passes:
            self.write(plan.phase_numbers < phase.number)
            # Blender gives an owner's input only once it has evaluated the owner without its correction.
            stale = [
                each
                for each in phase.read_inputs
                if each.evaluated in self.updated or (each.follows_owner and self.has_written)
            ]
            if stale:
                cleared = np.zeros(len(nodes.refs), bool)
                cleared[[node for each in stale for node in each.uncorrected]] = True
                plan.corrections.want_none(np.flatnonzero(cleared))
                self._clear(cleared)
            if phase.uncorrected_measures and (
                self.has_written or not plan.measures.stale.isdisjoint(phase.uncorrected_measures)
            ):
                self._clear(plan.phase_numbers >= phase.number)
            if phase.number and plan.previews and self.has_written and self.previewed is None:
                self._start_previews()
            self._settle()
            self.read(phase.number)
        for read in phase.readings:
            read()
        if stale:
            nodes.take_input_as_read(np.array([each.node for each in stale], np.intp))
        for task in phase.tasks:
            task()
