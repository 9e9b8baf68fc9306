"""Put Select by paint ahead of each of Blender's select clicks, whichever button the user selects with."""

from itertools import product
from typing import Any

import bpy

_KEYMAPS = ("3D View", "3D View Tool: Tweak", "3D View Tool: Tweak (fallback)")
_added: list[tuple[Any, Any]] = []


def register() -> None:
    context: Any = bpy.context
    for name, button, value in product(_KEYMAPS, ("LEFTMOUSE", "RIGHTMOUSE"), ("PRESS", "CLICK")):
        keymap = context.window_manager.keyconfigs.addon.keymaps.new(name, space_type="VIEW_3D")
        item = keymap.keymap_items.new("tether.select_paint", button, value, any=True)
        item.properties.keymap = name
        _added.append((keymap, item))


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)
