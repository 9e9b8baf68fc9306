"""The numbers and toggles of a plan's steps: read once, then again only where keyed, driven or edited."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..model.rules import Cell, plain
from ..model.vertices import Value
from ..read.reader import StackReader
from .pose_table import PoseTable


@dataclass(slots=True)
class _Setting:
    value: Any
    users: list[tuple[dict[str, Any], str, int]] = field(default_factory=list)  # A step's values, a key, the owner.


class SettingsTable:
    def __init__(self, nodes: PoseTable) -> None:
        # Both by the evaluated object that stores them, and their path.
        self.sources: dict[Any, dict[str, _Setting]] = {}
        self._animated: dict[Any, dict[str, _Setting]] = {}
        self._nodes = nodes

    def add(self, cells: Mapping[str, Cell], owner: int, reader: StackReader) -> dict[str, Any]:
        """Return the values of one step, which `read` keeps up to date."""
        values = {key: cell.value for key, cell in cells.items()}
        for key, (holder, path, value) in cells.items():
            if holder is not None:
                evaluated = reader.evaluated(holder)
                setting = self.sources.setdefault(evaluated, {}).setdefault(path, _Setting(value))
                setting.users.append((values, key, owner))
                if path in reader.animated_paths(holder):
                    self._animated.setdefault(evaluated, {})[path] = setting
        return values

    def move(self, moved: Callable[[Any], Any]) -> None:
        """Go on with the evaluated objects of another depsgraph."""
        self.sources = {moved(evaluated): settings for evaluated, settings in self.sources.items()}
        self._animated = {moved(evaluated): settings for evaluated, settings in self._animated.items()}

    def read(self, updated: Iterable[Any], *, only_animated: bool = True) -> list[tuple[Value, int]]:
        """Read the settings of these evaluated objects. Return each that changed, with each owner that this marks."""
        sources = self._animated if only_animated else self.sources
        changes = []
        for evaluated in sources.keys() & updated if sources else ():
            for path, setting in sources[evaluated].items():
                value = plain(evaluated.path_resolve(path))
                # NaN equals nothing, but its text does.
                if value != setting.value and repr(value) != repr(setting.value):
                    setting.value = value
                    for values, key, owner in setting.users:
                        values[key] = value
                        self._nodes.note_edit(owner)
                        changes.append((Value(evaluated.original, path), owner))
        return changes
