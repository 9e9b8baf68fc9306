"""The sidebar's panels below the constraint: the stack's settings, shared geometry and the viewport."""

from typing import Any

import numpy as np

from ...addon.api.parts import shared_geometry
from ...addon.data.stacks import is_newer
from ...addon.kinds.core import common
from ...operators.stack_operator import active_stack
from .widgets import SidebarPanel, draw_geometry, draw_setting


class TETHER_PT_stack(SidebarPanel):
    bl_label = "Stack"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 4

    @classmethod
    def poll(cls, context: Any) -> bool:
        stack = active_stack(context)
        return stack is not None and not is_newer(stack.id_data)

    def draw_header(self, context: Any) -> None:
        layout: Any = self.layout
        layout.prop(active_stack(context), "enabled", text="")

    def draw(self, context: Any) -> None:
        layout, stack = self.form(), active_stack(context)
        for name in ("enabled", "influence", "space", "affect_transform", "meet_all"):
            draw_setting(layout, stack, name, common.STACK[name])


class TETHER_PT_shared_geometry(SidebarPanel):
    bl_label = "Shared Geometry"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 5

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.mode != "POSE" and context.active_object is not None and not is_newer(context.active_object)

    def draw(self, context: Any) -> None:
        layout, holder = self.form(), context.active_object
        if (geometry := shared_geometry(holder)) is None:
            layout.operator("tether.add_shared_geometry", icon="ADD")
            return
        layout.prop(geometry, "type")
        scales = np.abs(holder.matrix_world.to_scale()) if holder.tether.geometry_follows else np.ones(3)
        draw_geometry(layout, context, geometry, scales)
        if geometry.type not in ("CURVE", "MESH"):
            layout.prop(holder.tether, "geometry_follows")
        layout.operator("tether.clear_shared_geometry", icon="X")


class TETHER_PT_display(SidebarPanel):
    bl_label = "Display"
    bl_options = {"DEFAULT_CLOSED"}
    bl_order = 6

    def draw(self, context: Any) -> None:
        layout, space, view = self.form(), context.space_data, context.window_manager.tether
        layout.use_property_decorate = False
        for name, is_shown in (("outlines", space.overlay.show_overlays), ("inspect", space.show_gizmo)):
            row = layout.row()
            row.active = is_shown
            row.prop(view, name)


CLASSES = (TETHER_PT_stack, TETHER_PT_shared_geometry, TETHER_PT_display)
