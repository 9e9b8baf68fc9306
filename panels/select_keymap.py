"""Put Select by paint ahead of each of Blender's select clicks and boxes, whichever button the user selects with."""

from itertools import product
from typing import Any

import bpy

_KEYMAPS = ("3D View", "3D View Tool: Tweak", "3D View Tool: Tweak (fallback)")
_BOX_KEYMAPS = ("3D View Tool: Select Box", "3D View Tool: Select Box (fallback)")
_BUTTONS = ("LEFTMOUSE", "RIGHTMOUSE")
_added: list[tuple[Any, Any]] = []


def register() -> None:
    context: Any = bpy.context
    clicks = product(["tether.select_paint"], _KEYMAPS, _BUTTONS, ("PRESS", "CLICK"))
    sweeps = product(["tether.box_select_paint"], _BOX_KEYMAPS, _BUTTONS, ["CLICK_DRAG"])
    for operator, name, button, value in (*clicks, *sweeps):
        keymap = context.window_manager.keyconfigs.addon.keymaps.new(name, space_type="VIEW_3D")
        item = keymap.keymap_items.new(operator, button, value, any=True)
        item.properties.keymap = name
        _added.append((keymap, item))


def unregister() -> None:
    while _added:
        keymap, item = _added.pop()
        keymap.keymap_items.remove(item)
