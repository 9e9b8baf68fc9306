"""Settings with a row per owner: read once, then again only where keyed, driven or edited."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from ...kinds.core.run import out_of_range
from ...maths.arrays import Mask
from ..model.rules import Cell, plain
from ..model.vertices import Value
from ..read.reader import StackReader
from .pose_table import PoseTable


class Column:
    """One setting of many constraints. `array` is replaced when it changes, never written into."""

    def __init__(self, values: list[Any], nodes: list[int]) -> None:
        self.values = values
        self.nodes = nodes  # The owner of each row.

    def change(self, row: int, value: Any) -> None:
        self.values[row] = value
        vars(self).pop("checked", None)

    @cached_property
    def checked(self) -> tuple[np.ndarray, Mask | None]:
        """The values as an array, and the rows, if any, that hold no usable number and stand in it as 0."""
        array = np.array(self.values)
        if (broken := out_of_range(array) if array.dtype.kind == "f" else None) is not None:
            array[broken] = 0
        return array, broken


@dataclass(slots=True)
class _Source:
    value: Any
    places: list[Any] = field(default_factory=list)  # Each column that holds it, then the row: pairs cost memory.


class SettingsTable:
    """All the columns of a plan, by the evaluated object that stores their values."""

    def __init__(self, nodes: PoseTable) -> None:
        self.sources: dict[Any, dict[str, _Source]] = {}
        self._animated: dict[Any, dict[str, _Source]] = {}
        self._nodes = nodes

    def add(self, cells: list[Cell], nodes: list[int], reader: StackReader) -> Column:
        column = Column([cell.value for cell in cells], nodes)
        for row, (holder, path, value) in enumerate(cells):
            if holder is not None:
                evaluated = reader.evaluated(holder)
                source = self.sources.setdefault(evaluated, {}).setdefault(path, _Source(value))
                source.places += column, row
                if path in reader.animated_paths(holder):
                    self._animated.setdefault(evaluated, {})[path] = source
        return column

    def read(self, updated: Iterable[Any], *, only_animated: bool = True) -> list[tuple[Value, int]]:
        """Read the settings of these evaluated objects. Return each that changed, with each owner that this marks."""
        sources = self._animated if only_animated else self.sources
        changes = []
        for evaluated in sources.keys() & updated if sources else ():
            for path, source in sources[evaluated].items():
                value = plain(evaluated.path_resolve(path))
                # NaN equals nothing, but its text does.
                if value != source.value and repr(value) != repr(source.value):
                    source.value, vertex = value, Value(evaluated.original, path)
                    for column, row in zip(source.places[::2], source.places[1::2], strict=True):
                        column.change(row, value)
                        self._nodes.note_edit(column.nodes[row])
                        changes.append((vertex, column.nodes[row]))
        return changes
