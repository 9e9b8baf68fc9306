"""Let Blender's own select click and box go through the clear parts of image planes."""

from math import dist
from typing import Any

import bpy
import gpu
import numpy as np
from bpy.props import StringProperty
from bpy.types import Operator, SpaceView3D
from gpu_extras.batch import batch_for_shader

from ..addon.api.drag.picking import has_paint_in, is_picture, is_seen_through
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
        if (click := _item_for(context, self.keymap, "view3d.select", event)) is None:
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


class TETHER_OT_box_select_paint(Operator):
    """Select what is seen in a box, and not the transparent canvases round it"""

    bl_idname = "tether.box_select_paint"
    bl_label = "Box Select"
    bl_options = {"UNDO", "INTERNAL"}

    keymap: StringProperty(name="Keymap", description="Whose box select this stands in for", options={"HIDDEN"})

    @classmethod
    def poll(cls, context: Any) -> bool:
        return TETHER_OT_select_paint.poll(context)

    def invoke(self, context: Any, event: Any) -> Any:
        sweep = _item_for(context, self.keymap, "view3d.select_box", event)
        if sweep is None or not any(map(is_picture, context.selectable_objects)):
            return {"PASS_THROUGH"}
        tool = context.workspace.tools.from_space_view3d_mode("OBJECT").operator_properties(sweep.idname)
        self._mode = (sweep.properties if sweep.properties.is_property_set("mode") else tool).mode
        self._button, self._region = event.type, context.region
        self._start = event.mouse_prev_press_x - context.region.x, event.mouse_prev_press_y - context.region.y
        self._end = event.mouse_region_x, event.mouse_region_y
        self._drawing = SpaceView3D.draw_handler_add(self._draw_box, (), "WINDOW", "POST_PIXEL")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        self._end = event.mouse_region_x, event.mouse_region_y
        self._region.tag_redraw()
        is_done = (event.type, event.value) == (self._button, "RELEASE")
        if not is_done and (event.type not in ("ESC", "RIGHTMOUSE", "LEFTMOUSE") or event.value != "PRESS"):
            return {"RUNNING_MODAL"}
        self.cancel(context)
        if not is_done:
            return {"CANCELLED"}
        low, high = np.sort([self._start, self._end], axis=0)
        before, depsgraph = set(context.selected_objects), context.evaluated_depsgraph_get()
        to_view = np.array(self._region.data.perspective_matrix)
        box = 2 * np.array([low, high]) / (self._region.width, self._region.height) - 1
        ray = Pointer(context, event).ray(context)
        bpy.ops.view3d.select_box(xmin=low[0], xmax=high[0], ymin=low[1], ymax=high[1], mode=self._mode)
        is_anew, after = self._mode in ("SET", "AND"), set(context.selected_objects)
        for each in filter(is_picture, after if is_anew else after ^ before):
            if not has_paint_in(each, box, to_view, ray, depsgraph):
                each.select_set(not is_anew and each in before)
        return {"FINISHED"}

    def cancel(self, _context: Any) -> None:
        SpaceView3D.draw_handler_remove(self._drawing, "WINDOW")

    def _draw_box(self) -> None:
        if bpy.context.region == self._region:
            (left, top), (right, bottom) = self._start, self._end
            corners = (left, top), (right, top), (right, bottom), (left, bottom), (left, top)
            shader = gpu.shader.from_builtin("UNIFORM_COLOR")
            shader.uniform_float("color", (0.6, 0.6, 0.6, 1))
            batch_for_shader(shader, "LINE_STRIP", {"pos": corners}).draw(shader)


def _item_for(context: Any, keymap: str, operator: str, event: Any) -> Any:
    """Return the item of the user's keymap that would run one of Blender's operators for this event."""
    for item in context.window_manager.keyconfigs.user.keymaps[keymap].keymap_items:
        is_match = item.active and (item.idname, item.type, item.value) == (operator, event.type, event.value)
        if is_match and all(getattr(item, name) in (-1, getattr(event, name)) for name in _MODIFIERS):
            return item
    return None


CLASSES = (TETHER_OT_select_paint, TETHER_OT_box_select_paint)
