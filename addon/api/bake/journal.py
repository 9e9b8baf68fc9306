"""Take back a bake's edits if it fails. Blender's own undo is not there for scripts, and ends their references."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from bpy.types import PropertyGroup

from ...data import animation as shim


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
            # A bone's stack moves in memory when its armature gets another.
            is_movable = isinstance(struct, PropertyGroup)
            find: Callable[[], Any]
            find = partial(struct.id_data.path_resolve, struct.path_from_id()) if is_movable else lambda: struct
            if not was_set:
                self.callback(lambda: find().property_unset(name))
            self.callback(lambda: setattr(find(), name, earlier))

    def store(self, struct: Any, name: str, value: Any) -> None:
        """Set a custom property, or with None delete it."""
        earlier = struct.get(name)
        self.callback(store, struct, name, earlier.to_dict() if hasattr(earlier, "to_dict") else earlier)
        store(struct, name, value)

    def play(self, user: Any, action: Any, slot: str | None) -> None:
        """Have an AnimData or NLA strip play an action."""
        self.callback(shim.play, user, user.action, shim.slot_in_use(user))
        shim.play(user, action, slot)

    def animation_of(self, animated: Any) -> Any:
        """Return an ID's AnimData, after making it if there is none."""
        if not animated.animation_data:
            animated.animation_data_create()
            self.callback(animated.animation_data_clear)
        return animated.animation_data

    def commit(self) -> None:
        self.pop_all()
        for finish in self.on_commit:
            finish()


def store(struct: Any, name: str, value: Any) -> None:
    if value is None:
        struct.pop(name, None)
    else:
        struct[name] = value
