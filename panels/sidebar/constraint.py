"""The active constraint's settings, drawn from what its kind declares."""

from typing import Any

from bpy.types import Menu, UIList

from ...addon.api.fitting import can_fit
from ...addon.api.limb.joint_limits import can_fit_to_clips
from ...addon.api.parts import shared_geometry
from ...addon.data.registry import entries
from ...addon.data.stacks import TransformRef, find_stack, is_newer
from ...addon.kinds.core import common
from ...addon.kinds.core.settings import Section
from ...addon.kinds.core.stored import Constraint
from ...operators.stack_operator import active_constraint
from .form import Form, draw_problems, draw_rebind
from .sections import sections_of
from .stack import icon_of
from .widgets import SidebarPanel, draw_geometry, draw_message, draw_setting, draw_with_menu, sub_panel


class TETHER_PT_constraint(SidebarPanel):
    bl_label = ""
    bl_order = 3

    @classmethod
    def poll(cls, context: Any) -> bool:
        constraint = active_constraint(context)
        return constraint is not None and not is_newer(constraint.id_data)

    def draw_header(self, context: Any) -> None:
        kind = active_constraint(context).kind
        self.form().label(text=entries[kind].kind.label if kind in entries else kind, icon=icon_of(kind))

    def draw(self, context: Any) -> None:
        layout, constraint = self.form(), active_constraint(context)
        draw_problems(layout, context, constraint)
        if constraint.kind not in entries:
            return
        form = Form(context, constraint)
        kind = form.entry.kind
        main, geometry, *sections = sections_of(form.entry, constraint)
        form.draw_settings(layout, main.settings)
        draw_setting(layout, constraint, "influence", common.CONSTRAINT["influence"])
        form.draw_values(layout.column(align=True), ("PROGRESS", "X", "Y", "STRETCH", "ANGLE"))
        if kind.bind_points:
            draw_rebind(layout)
        elif not kind.geometry_types and can_fit(constraint):
            row = layout.row(align=True)
            row.operator("tether.fit_constraint")
            if can_fit_to_clips(constraint):
                row.operator("tether.fit_to_clips")
        kind.draw_buttons(layout, constraint)
        if kind.geometry_types and (body := sub_panel(layout, geometry.label)):
            _draw_geometry(body, form, geometry)
        if kind.has_points and (body := sub_panel(layout, kind.points_label)):
            _draw_snap_points(body, context, constraint)
        for section in sections:
            if section.settings and (body := sub_panel(layout, section.label, is_closed=section.is_closed)):
                form.draw_settings(body, section.settings)
                form.draw_values(body, ["ROOM"] * (section.label == common.SOFT_SECTION.label))
        if body := sub_panel(layout, "Activation", is_closed=True):
            _draw_activation(body, constraint)


class TETHER_MT_geometry_type(Menu):
    """Offers only the types that suit the kind."""

    bl_label = "Type"

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.operator_enum("tether.set_geometry_type", "type")


class TETHER_MT_source(Menu):
    bl_label = "Source"

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.operator_enum("tether.set_source", "source")


class TETHER_UL_snap_points(UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, constraint: Constraint, point: Any, _icon: int, _active: Any, _property: str
    ) -> None:
        if point.object:
            layout.label(text=point.subtarget or point.object.name, icon="OBJECT_DATA", translate=False)
        elif entries[constraint.kind].kind.least_points:
            layout.label(text="Not Set", icon="ERROR")
        else:
            layout.label(text=",  ".join(f"{value:.4g}" for value in point.location), icon="DOT")


def _draw_geometry(layout: Any, form: Form, section: Section) -> None:
    context, constraint = form.context, form.constraint
    if constraint.source != "SHARED":
        draw_with_menu(layout, constraint.geometry, "type", "TETHER_MT_geometry_type")
    form.draw_settings(layout, section.settings)
    if constraint.source != "SHARED":
        draw_geometry(layout, context, constraint.geometry, form.scales("geometry", "space"))
        if can_fit(constraint):
            row = layout.row(align=True)
            row.operator("tether.fit_constraint")
            row.prop(context.window_manager.tether, "inspect", text="", icon="GIZMO")
    elif constraint.target and (shared := shared_geometry(constraint.target)):
        layout.prop(shared, "type")
        draw_geometry(layout, context, shared, form.scales("geometry"))
    elif constraint.target:
        draw_message(layout, context, "Select the target, and add its Shared Geometry in this tab.", "INFO")


def _draw_snap_points(layout: Any, context: Any, constraint: Constraint) -> None:
    view = context.window_manager.tether
    index = max(min(view.active_point, len(constraint.points) - 1), 0)
    row = layout.row()
    row.template_list("TETHER_UL_snap_points", "", constraint, "points", view, "active_point", rows=3)
    column = row.column(align=True)
    column.operator("tether.add_snap_point", text="", icon="ADD")
    column.operator("tether.remove_snap_point", text="", icon="REMOVE").index = index
    column.separator()
    column.operator("tether.add_selected_snap_points", text="", icon="RESTRICT_SELECT_OFF")
    if constraint.points:
        point = constraint.points[index]
        if entries[constraint.kind].kind.least_points:
            draw_setting(layout, point, "object", common.SNAP_POINT["object"])
            return
        layout.prop(point, "object")
        if not point.object:
            layout.prop(point, "location")


def _draw_activation(layout: Any, constraint: Constraint) -> None:
    for name in ("enabled", "when", "switch"):
        draw_setting(layout, constraint, name, common.CONSTRAINT[name])
    if constraint.switch:
        if (stack := find_stack(TransformRef.referred(constraint.switch, constraint.switch_subtarget))) is None:
            layout.operator("tether.add_switch_slider")
        else:
            layout.prop(stack, "influence", text="Slider")


CLASSES = (TETHER_MT_geometry_type, TETHER_MT_source, TETHER_UL_snap_points, TETHER_PT_constraint)
