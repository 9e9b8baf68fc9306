"""The active constraint's settings, drawn from what its kind declares."""

from typing import Any

import bpy
from bpy.types import Menu, UIList

from ...addon.api.fitting import can_fit
from ...addon.api.parts import shared_geometry
from ...addon.api.queries import shown_progress
from ...addon.data.groups import stack_of
from ...addon.data.registry import Entry, entries
from ...addon.data.stacks import TransformRef, find_stack, is_newer, ref_of
from ...addon.engine.results.owner import inspect, problems_of
from ...addon.kinds.core import common
from ...addon.kinds.core.settings import Section
from ...addon.kinds.core.stored import Constraint
from ...operators.stack_operator import active_constraint
from .sections import sections_of
from .stack import icon_of
from .widgets import SidebarPanel, draw_geometry, draw_message, draw_setting, draw_with_menu


class TETHER_PT_constraint(SidebarPanel):
    bl_label = ""
    bl_order = 2

    @classmethod
    def poll(cls, context: Any) -> bool:
        constraint = active_constraint(context)
        return constraint is not None and not is_newer(constraint.id_data)

    def draw_header(self, context: Any) -> None:
        kind = active_constraint(context).kind
        self.form().label(text=entries[kind].kind.label if kind in entries else kind, icon=icon_of(kind))

    def draw(self, context: Any) -> None:
        layout, constraint = self.form(), active_constraint(context)
        ref, depsgraph = ref_of(stack_of(constraint)), context.view_layer.depsgraph
        for problem in problems_of(ref, depsgraph):
            if problem.constraint == constraint.name:
                box = draw_message(layout, context, problem.message, "ERROR")
                if constraint.kind in entries and (fix := entries[constraint.kind].kind.fixes.get(problem.code)):
                    box.operator(fix)
        if (entry := entries.get(constraint.kind)) is None:
            return
        main, geometry, *sections = sections_of(entry, constraint)
        _draw_settings(layout, main, entry, constraint)
        draw_setting(layout, constraint, "influence", common.CONSTRAINT["influence"])
        if (progress := shown_progress(inspect(ref, depsgraph), constraint.name)) is not None:
            layout.progress(text=f"Progress {progress:.0%}", factor=progress)
        if entry.kind.bind_points:
            row = layout.row(align=True)
            row.operator("tether.rebind", icon="FILE_REFRESH")
            row.operator("tether.rebind", text="", icon="RESTRICT_SELECT_OFF").selected = True
        elif not entry.kind.geometry_types and can_fit(constraint):
            layout.operator("tether.fit_constraint")
        entry.kind.draw_buttons(layout, constraint)
        if entry.kind.geometry_types and (body := _sub_panel(layout, geometry)):
            _draw_geometry(body, context, geometry, entry, constraint)
        if entry.kind.has_points and (body := _sub_panel(layout, Section("Points", ()))):
            _draw_snap_points(body, context, constraint)
        for section in sections:
            if section.settings and (body := _sub_panel(layout, section)):
                _draw_settings(body, section, entry, constraint)
        if body := _sub_panel(layout, Section("Activation", (), is_closed=True)):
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
        self, _context: Any, layout: Any, _constraint: Constraint, point: Any, _icon: int, _active: Any, _property: str
    ) -> None:
        if point.object:
            layout.label(text=point.object.name, icon="OBJECT_DATA", translate=False)
        else:
            layout.label(text=",  ".join(f"{value:.4g}" for value in point.location), icon="DOT")


def _sub_panel(layout: Any, section: Section) -> Any:
    """Draw a section's header, and return its layout if it is open."""
    header, body = layout.panel(f"TETHER_{section.label}", default_closed=section.is_closed)
    header.label(text=section.label)
    return body


def _draw_geometry(layout: Any, context: Any, section: Section, entry: Entry, constraint: Constraint) -> None:
    if constraint.source != "SHARED":
        draw_with_menu(layout, constraint.geometry, "type", "TETHER_MT_geometry_type")
    _draw_settings(layout, section, entry, constraint)
    if constraint.source != "SHARED":
        draw_geometry(layout, constraint.geometry)
        if can_fit(constraint):
            row = layout.row(align=True)
            row.operator("tether.fit_constraint")
            row.prop(context.window_manager.tether, "inspect", text="", icon="GIZMO")
    elif constraint.target and (shared := shared_geometry(constraint.target)):
        layout.prop(shared, "type")
        draw_geometry(layout, shared)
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


def _draw_settings(layout: Any, section: Section, entry: Entry, constraint: Constraint) -> None:
    for name in section.settings:
        if entry.kind.draw_setting(layout, name, constraint):
            continue
        is_placement = entry.kind.geometry_types and name not in entry.own_names
        if is_placement and name == "source":
            draw_with_menu(layout, constraint, name, "TETHER_MT_source")
        elif is_placement and name == "target" and constraint.source == "SHARED":
            layout.prop(constraint, name)  # Only objects have shared geometry.
        else:
            draw_setting(layout, entry.group(constraint, name), name, entry.settings[name])


register, unregister = bpy.utils.register_classes_factory(
    (TETHER_MT_geometry_type, TETHER_MT_source, TETHER_UL_snap_points, TETHER_PT_constraint)
)
