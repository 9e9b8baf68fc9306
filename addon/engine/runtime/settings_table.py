"""Settings as arrays with a row per owner: read once, then again only where keyed, driven or edited."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...kinds.core.run import out_of_range
from ...maths.arrays import Indices, Mask
from ..plan.reader import StackReader
from ..plan.rules import Cell, plain


class Column:
    """One setting of many constraints. `array` is replaced when it changes, never written into."""

    def __init__(self, values: list[Any], nodes: Indices) -> None:
        self.nodes = nodes  # The owner of each row.
        self._store(np.array(values))

    def change(self, values: dict[int, Any]) -> None:
        stored = self._stored.copy()
        stored[list(values)] = list(values.values())
        self._store(stored)

    def _store(self, stored: np.ndarray) -> None:
        self._stored = self.array = stored
        self.broken: Mask | None = out_of_range(stored) if stored.dtype.kind == "f" else None
        if self.broken is not None:
            self.array = stored.copy()
            self.array[self.broken] = 0


@dataclass(slots=True)
class _Source:
    value: Any
    places: list[tuple[Column, int]] = field(default_factory=list)


class SettingsTable:
    """All the columns of a plan, by the evaluated object that stores their values."""

    def __init__(self) -> None:
        self.sources: dict[Any, dict[str, _Source]] = {}
        self._animated: dict[Any, dict[str, _Source]] = {}

    def add(self, cells: list[Cell], nodes: Indices, reader: StackReader) -> Column:
        column = Column([cell.value for cell in cells], nodes)
        for row, (holder, path, value) in enumerate(cells):
            if holder is not None:
                evaluated = reader.evaluated(holder)
                source = self.sources.setdefault(evaluated, {}).setdefault(path, _Source(value))
                source.places.append((column, row))
                if path in reader.animated_paths(holder):
                    self._animated.setdefault(evaluated, {})[path] = source
        return column

    def read(self, updated: Iterable[Any], changed: Mask, *, only_animated: bool = True) -> None:
        """Read the settings of these evaluated objects, and mark in `changed` the owners whose settings did."""
        sources = self._animated if only_animated else self.sources
        changes: dict[Column, dict[int, Any]] = {}
        for evaluated in sources.keys() & updated if sources else ():
            for path, source in sources[evaluated].items():
                value = plain(evaluated.path_resolve(path))
                if value != source.value:
                    source.value = value
                    for column, row in source.places:
                        changes.setdefault(column, {})[row] = value
        for column, values in changes.items():
            column.change(values)
            changed[column.nodes[list(values)]] = True
