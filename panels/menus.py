"""Tether's entries in Blender's own menus."""

from typing import Any

import bpy

from ..operators.drivers import TETHER_OT_paste_driver


def _draw_paste_driver(menu: Any, context: Any) -> None:
    if TETHER_OT_paste_driver.poll(context):
        menu.layout.separator()
        menu.layout.operator("tether.paste_driver", icon="DRIVER")


def _draw_mirror(menu: Any, _context: Any) -> None:
    menu.layout.separator()
    menu.layout.operator("tether.mirror")


def _draw_examples(menu: Any, _context: Any) -> None:
    menu.layout.menu("TETHER_MT_examples")


_ENTRIES = {
    "UI_MT_button_context_menu": _draw_paste_driver,
    "VIEW3D_MT_pose_constraints": _draw_mirror,
    "TEXT_MT_templates": _draw_examples,
}


def register() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).append(draw)


def unregister() -> None:
    for name, draw in _ENTRIES.items():
        getattr(bpy.types, name).remove(draw)
