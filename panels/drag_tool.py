"""The drag's place in the toolbar and in the Transform menus."""

from typing import Any

import bpy
from bpy.types import WorkSpaceTool

_PRESS = {"type": "LEFTMOUSE", "value": "PRESS"}
_SWEEP = {"type": "LEFTMOUSE", "value": "CLICK_DRAG"}


class _DragTool:
    bl_space_type = "VIEW_3D"
    bl_label = "Tether Drag"
    bl_description = "Press on something and drag it, along its shapes and within its limits"
    bl_icon = "ops.transform.vert_slide"
    # A press on nothing passes on, so that a click deselects and a sweep selects, as with other tools.
    bl_keymap = (
        ("tether.drag", _PRESS, {"properties": [("pick", True)]}),
        ("view3d.select_box", _SWEEP, None),
        ("view3d.select_box", {**_SWEEP, "shift": True}, {"properties": [("mode", "ADD")]}),
        ("view3d.select_box", {**_SWEEP, "ctrl": True}, {"properties": [("mode", "SUB")]}),
    )

    @staticmethod
    def draw_settings(_context: Any, layout: Any, tool: Any) -> None:
        settings = tool.operator_properties("tether.drag")
        layout.row().prop(settings, "mode", expand=True)
        if settings.mode != "ROTATE":
            layout.prop(settings, "center_on_pointer")
            layout.prop(settings, "continuous")
        layout.prop(settings, "follow_speed")


class ObjectDragTool(_DragTool, WorkSpaceTool):
    bl_idname = "tether.drag_tool"
    bl_context_mode = "OBJECT"


class PoseDragTool(_DragTool, WorkSpaceTool):
    bl_idname = "tether.drag_tool"
    bl_context_mode = "POSE"


_TOOLS = (ObjectDragTool, PoseDragTool)
_MENUS = ("VIEW3D_MT_transform_object", "VIEW3D_MT_transform_armature")


def _draw_menu_entry(menu: Any, context: Any) -> None:
    if context.mode in ("OBJECT", "POSE"):
        menu.layout.separator()
        menu.layout.operator_context = "INVOKE_REGION_WIN"
        menu.layout.operator("tether.drag")


def register() -> None:
    for tool in _TOOLS:
        bpy.utils.register_tool(tool, after={"builtin.transform"}, separator=True)
    for name in _MENUS:
        getattr(bpy.types, name).append(_draw_menu_entry)


def unregister() -> None:
    for name in _MENUS:
        getattr(bpy.types, name).remove(_draw_menu_entry)
    for tool in _TOOLS:
        bpy.utils.unregister_tool(tool)
