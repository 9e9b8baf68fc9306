"""Let Blender's own select click go through the clear parts of image planes."""

from math import dist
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
        self._options = {name: getattr(click.properties, name) for name in _OPTIONS}
        self._clear, self._button, self._place = clear, event.type, (event.mouse_region_x, event.mouse_region_y)
        self._select(context)
        if event.value != "PRESS" or any(getattr(event, name) for name in _MODIFIERS):
            return {"FINISHED"}
        # Passing the press on would have Blender select again. So the drag that it may become starts from here.
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type == self._button and event.value == "RELEASE":
            if self._is_held:
                self._options["select_passthrough"] = False
                self._select(context)
            return {"FINISHED"}
        moved = dist(self._place, (event.mouse_region_x, event.mouse_region_y))
        if moved <= context.preferences.inputs.drag_threshold_mouse * context.preferences.system.ui_scale:
            return {"RUNNING_MODAL"}
        if context.selected_objects:
            bpy.ops.transform.translate("INVOKE_DEFAULT", release_confirm=True)
        return {"FINISHED"}

    def _select(self, context: Any) -> None:
        options, before = self._options, set(context.selected_objects)
        for canvas in self._clear:
            canvas.hide_set(True)
        try:
            bpy.ops.view3d.select(location=self._place, **options)
        finally:
            for canvas in self._clear:
                canvas.hide_set(False)
        # Hiding has deselected them. A press on something that is selected keeps the selection, to drag it all.
        self._is_held = options["select_passthrough"] and not before.isdisjoint(context.selected_objects)
        if self._is_held or any(options[name] for name in ("extend", "deselect", "toggle")):
            for canvas in before.intersection(self._clear):
                canvas.select_set(True)


def _selects(item: Any, event: Any) -> bool:
    is_click = item.active and (item.idname, item.type, item.value) == ("view3d.select", event.type, event.value)
    return bool(is_click and all(getattr(item, name) in (-1, getattr(event, name)) for name in _MODIFIERS))


CLASSES = (TETHER_OT_select_paint,)
