"""Keep a plan's measures up to date, each just before the first step that uses it."""

from collections.abc import Iterable
from typing import Any

from ...data.stacks import TransformRef
from ..model.measure import Measure, Solved
from ..model.stamps import Moved
from ..model.vertices import Unbent
from .pose_table import PoseTable


class MeasureTable:
    def __init__(self, plan: Solved, nodes: PoseTable) -> None:
        self.users: dict[Measure, list[int]] = {}  # The nodes of their owners.
        self.by_watched: dict[Any, list[Measure]] = {}  # Both by evaluated ID.
        self.by_geometry: dict[Any, list[Measure]] = {}
        self.stale: set[Measure] = set()
        self.used: set[Measure] = set()  # In the present sweep.
        self.late: set[Measure] = set()  # Those that changed after they were used.
        self._plan, self._nodes = plan, nodes
        self._needs: dict[Measure, list[int]] = {}

    def add(self, measure: Measure, owner: int) -> None:
        if measure not in self.users:
            self.stale.add(measure)
            posed = [need for need in measure.needs if isinstance(need, TransformRef | Unbent)]
            self._needs[measure] = [] if measure.is_uncorrected else [self._nodes.index[need] for need in posed]
            for table, watched in ((self.by_watched, measure.watched), (self.by_geometry, measure.watched_geometry)):
                for original in watched:
                    table.setdefault(original.evaluated_get(self._plan.depsgraph), []).append(measure)
        self.users.setdefault(measure, []).append(owner)

    def move(self, moved: Moved) -> None:
        self.by_watched = {moved(evaluated): measures for evaluated, measures in self.by_watched.items()}
        self.by_geometry = {moved(evaluated): measures for evaluated, measures in self.by_geometry.items()}
        self.stale.update(self.users)

    def note_updates(self, updated: set[Any]) -> None:
        """Take note of the watched IDs that a pass of Blender's has updated."""
        for evaluated in self.by_watched.keys() & updated:
            self.stale.update(self.by_watched[evaluated])
        if not updated.isdisjoint(self.by_geometry):
            for update in self._plan.depsgraph.updates:
                self.stale.update(self.by_geometry.get(update.id, ()) if update.is_updated_geometry else ())

    def refresh(self, measures: Iterable[Measure]) -> None:
        """Bring these up to date, and mark the owners that use one which changed."""
        changed = self._nodes.flags
        for measure in measures:
            is_used = measure in self.used
            self.used.add(measure)
            if is_used and measure.is_uncorrected:
                self.stale.discard(measure)  # Only corrections have changed it since.
            elif measure in self.stale or (
                not is_used and (measure.is_live or any(changed[need] for need in self._needs[measure]))
            ):
                self.stale.discard(measure)
                if measure.refresh(self._plan):
                    if is_used:
                        self.late.add(measure)
                    for owner in self.users[measure]:
                        changed[owner] = True
