"""Take back a bake's edits if it fails. Blender's own undo is not there for scripts, and ends their references."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any


class Journal(ExitStack):
    """Its callbacks run, last first, unless `commit` is called before the `with` block ends."""

    def __init__(self) -> None:
        super().__init__()
        self.on_commit: list[Callable[[], None]] = []

    def assign(self, struct: Any, name: str, value: Any) -> None:
        """Set a property that is not an array."""
        if (earlier := getattr(struct, name)) != value:
            was_set = struct.is_property_set(name)
            setattr(struct, name, value)
            if not was_set:
                self.callback(struct.property_unset, name)
            self.callback(setattr, struct, name, earlier)

    def commit(self) -> None:
        self.pop_all()
        for finish in self.on_commit:
            finish()
