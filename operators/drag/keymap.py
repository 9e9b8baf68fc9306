"""Read events as Blender's own transforms do, by the user's Transform Modal Map."""

from typing import Any, NamedTuple

_MODIFIERS = ("shift", "ctrl", "alt", "oskey")


class _Key(NamedTuple):
    action: str
    type: str
    modifiers: dict[str, bool]  # Those that matter.


class TransformKeys:
    def __init__(self, context: Any) -> None:
        items = context.window_manager.keyconfigs.user.keymaps["Transform Modal Map"].keymap_items
        self._keys = [
            _Key(item.propvalue, item.type, {n: bool(getattr(item, n)) for n in _MODIFIERS if getattr(item, n) >= 0})
            for item in items
            if item.active and item.value != "RELEASE"
        ]
        self._down: set[str] = set()

    def actions(self, event: Any) -> list[str]:
        """Take note of an event, and return what it is bound to: `AXIS_X`, `CONFIRM` and so on."""
        if event.value == "RELEASE":
            self._down.discard(event.type)
        if event.value not in ("PRESS", "DOUBLE_CLICK") or event.is_repeat:
            return []
        self._down.add(event.type)
        return [
            key.action
            for key in self._keys
            if key.type == event.type and all(getattr(event, name) == is_on for name, is_on in key.modifiers.items())
        ]

    def is_held(self, action: str, event: Any) -> bool:
        """Tell whether an action's key is down. A modifier may have been since before the drag."""
        names = {key.type: key.type.rpartition("_")[2].lower() for key in self._keys if key.action == action}
        return any(getattr(event, name) if name in _MODIFIERS else key in self._down for key, name in names.items())

    def label(self, action: str) -> str:
        """Return the name of an action's first key, or an empty text."""
        key = next((each for each in self._keys if each.action == action), None)
        parts = [*(name for name, is_on in key.modifiers.items() if is_on), key.type] if key else []
        return " ".join(
            part.removeprefix("LEFT_").replace("MOUSE", " MOUSE").replace("_", " ").title() for part in parts
        )
