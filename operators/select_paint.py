"""Let Blender's own select click go through the clear parts of image planes."""

from typing import Any

import bpy
from bpy.props import StringProperty
from bpy.types import Operator

from ..addon.api.drag.picking import is_seen_through
from .drag.pointer import Pointer

_MODIFIERS = ("shift", "ctrl", "alt", "oskey")
_OPTIONS = ("extend", "deselect", "toggle", "deselect_all", "select_passthrough", "center", "enumerate", "object")


class TETHER_OT_select_paint(Operator):
    """Select what is seen under the pointer, and not a transparent canvas in front of it"""

    bl_idname = "tether.select_paint"
    bl_label = "Select"
    bl_options = {"UNDO", "INTERNAL"}

    keymap: StringProperty(name="Keymap", description="Whose select click this stands in for", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.mode == "OBJECT" and context.region_data)

    def invoke(self, context: Any, event: Any) -> Any:
        items = context.window_manager.keyconfigs.user.keymaps[self.keymap].keymap_items
        if (click := next((item for item in items if _selects(item, event)), None)) is None:
            return {"PASS_THROUGH"}
        ray, depsgraph = Pointer(context, event).ray(context), context.evaluated_depsgraph_get()
        if not (clear := [each for each in context.selectable_objects if is_seen_through(each, ray, depsgraph)]):
            return {"PASS_THROUGH"}
        options, before = {name: getattr(click.properties, name) for name in _OPTIONS}, set(context.selected_objects)
        for canvas in clear:
            canvas.hide_set(True)
        try:
            bpy.ops.view3d.select(location=(event.mouse_region_x, event.mouse_region_y), **options)
        finally:
            for canvas in clear:
                canvas.hide_set(False)
        # Hiding has deselected them. A press on something that is selected keeps the selection, to drag it all.
        is_held = options["select_passthrough"] and before.intersection(context.selected_objects)
        if is_held or any(options[name] for name in ("extend", "deselect", "toggle")):
            for canvas in before.intersection(clear):
                canvas.select_set(True)
        # As Blender's own does, it leaves a press to become a drag.
        return {"FINISHED", "PASS_THROUGH"} if event.value == "PRESS" else {"FINISHED"}


def _selects(item: Any, event: Any) -> bool:
    is_click = item.active and (item.idname, item.type, item.value) == ("view3d.select", event.type, event.value)
    return bool(is_click and all(getattr(item, name) in (-1, getattr(event, name)) for name in _MODIFIERS))


CLASSES = (TETHER_OT_select_paint,)
