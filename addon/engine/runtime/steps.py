"""Where the settings, frames and measures of one step come from, for all the owners of a batch."""

from collections.abc import Iterator

import numpy as np

from ..model.rules import Rule
from ..read.reader import StackReader
from .measure_table import MeasureTable
from .pose_table import PoseTable
from .settings_table import SettingsTable


class StepPlan:
    def __init__(
        self,
        rules: list[Rule],
        owners: list[int],
        reader: StackReader,
        tables: tuple[PoseTable, SettingsTable, MeasureTable],
    ) -> None:
        first, (nodes, columns, measures) = rules[0], tables
        self.kind, self.menus = first.kind, first.menus
        self.names = [rule.name for rule in rules]
        self.columns = {key: columns.add([rule.cells[key] for rule in rules], owners, reader) for key in first.cells}
        self.frames = {key: np.array([nodes.index[rule.frames[key]] for rule in rules]) for key in first.frames}
        self.measures = {key: [rule.measures[key] for rule in rules] for key in first.measures}
        for rule, owner in zip(rules, owners, strict=True):
            for measure in rule.measures.values():
                measures.add(measure, owner)
        self.point_nodes = np.array(
            [[nodes.index[ref] if ref else 0 for ref in rule.points] for rule in rules], np.intp
        )
        self.inner = [
            StepPlan(list(inner), owners, reader, tables) for inner in zip(*(rule.inner for rule in rules), strict=True)
        ]
        self.memory: dict[str, tuple[tuple[object, ...], object]] = {}

    @property
    def surface(self) -> object:
        """The curve or mesh that all rows share."""
        return self.measures["surface"][0].value if "surface" in self.measures else None

    def walk(self) -> Iterator["StepPlan"]:
        yield self
        for plan in self.inner:
            yield from plan.walk()
