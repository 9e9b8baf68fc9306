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
from ...addon.kinds.core.stored import Constraint
from ...addon.kinds.rotation.limit_rotation import LimitRotation
from ...operators.stack_operator import active_constraint
from .sections import SHORT_LABELS, settings_in
from .stack import icon_of
from .widgets import SidebarPanel, draw_components, draw_geometry, draw_message, draw_setting, draw_with_menu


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
                draw_message(layout, context, problem.message, "ERROR")
        if (entry := entries.get(constraint.kind)) is None:
            return
        _draw_settings(layout, "MAIN", entry, constraint)
        draw_setting(layout, constraint, "influence", common.CONSTRAINT["influence"])
        if (progress := shown_progress(inspect(ref, depsgraph), constraint.name)) is not None:
            layout.progress(text=f"Progress {progress:.0%}", factor=progress)
        if entry.kind.is_limb:
            row = layout.row(align=True)
            row.operator("tether.rebind", icon="FILE_REFRESH")
            row.operator("tether.rebind", text="", icon="RESTRICT_SELECT_OFF").selected = True
        elif not entry.kind.geometry_types and can_fit(constraint):
            layout.operator("tether.fit_constraint")


class Section(SidebarPanel):
    """A sub-panel that shows only while one of its settings acts."""

    bl_parent_id = "TETHER_PT_constraint"
    section = ""

    @classmethod
    def poll(cls, context: Any) -> bool:
        constraint = active_constraint(context)
        entry = entries.get(constraint.kind) if constraint else None
        return entry is not None and cls.applies(entry, constraint)

    @classmethod
    def applies(cls, entry: Entry, constraint: Constraint) -> bool:
        return bool(settings_in(cls.section, entry, constraint))

    def draw(self, context: Any) -> None:
        constraint = active_constraint(context)
        _draw_settings(self.form(), self.section, entries[constraint.kind], constraint)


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


class TETHER_PT_geometry(Section):
    bl_label = "Geometry"
    section = "GEOMETRY"

    @classmethod
    def applies(cls, entry: Entry, constraint: Constraint) -> bool:
        return bool(entry.kind.geometry_types)

    def draw(self, context: Any) -> None:
        layout, constraint = self.form(), active_constraint(context)
        if constraint.source != "SHARED":
            draw_with_menu(layout, constraint.geometry, "type", "TETHER_MT_geometry_type")
        super().draw(context)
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


class TETHER_UL_snap_points(UIList):
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _constraint: Constraint, point: Any, _icon: int, _active: Any, _property: str
    ) -> None:
        if point.object:
            layout.label(text=point.object.name, icon="OBJECT_DATA", translate=False)
        else:
            layout.label(text=",  ".join(f"{value:.4g}" for value in point.location), icon="DOT")


class TETHER_PT_snap_points(Section):
    bl_label = "Points"

    @classmethod
    def applies(cls, entry: Entry, constraint: Constraint) -> bool:
        return entry.kind.has_points

    def draw(self, context: Any) -> None:
        layout, constraint, view = self.form(), active_constraint(context), context.window_manager.tether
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


class TETHER_PT_limit_behaviour(Section):
    bl_label = "Limit Behaviour"
    section = "LIMIT"


class TETHER_PT_reference(Section):
    bl_label = "Reference"
    bl_options = {"DEFAULT_CLOSED"}
    section = "REFERENCE"


class TETHER_PT_length(Section):
    bl_label = "Length"
    section = "LENGTH"


class TETHER_PT_volume(Section):
    bl_label = "Volume"
    section = "VOLUME"


class TETHER_PT_orientation(Section):
    bl_label = "Orientation"
    bl_options = {"DEFAULT_CLOSED"}
    section = "ORIENTATION"


class TETHER_PT_activation(Section):
    bl_label = "Activation"
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def applies(cls, entry: Entry, constraint: Constraint) -> bool:
        return True

    def draw(self, context: Any) -> None:
        layout, constraint = self.form(), active_constraint(context)
        for name in ("enabled", "when", "switch"):
            draw_setting(layout, constraint, name, common.CONSTRAINT[name])
        if constraint.switch:
            if (stack := find_stack(TransformRef.referred(constraint.switch, constraint.switch_subtarget))) is None:
                layout.operator("tether.add_switch_slider")
            else:
                layout.prop(stack, "influence", text="Slider")


def _draw_settings(layout: Any, section: str, entry: Entry, constraint: Constraint) -> None:
    for name in settings_in(section, entry, constraint):
        setting = entry.settings[name]
        if name in entry.own_names:
            draw_setting(layout, entry.group(constraint, name), name, setting)
        elif name == "source":
            draw_with_menu(layout, constraint, name, "TETHER_MT_source")
        elif name == "target" and constraint.source == "SHARED":
            layout.prop(constraint, name)  # Only objects have shared geometry.
        elif name == "swing_max":
            draw_components(layout, constraint, name, {0: "Swing X", 1: "Z"})
        elif name == "axes" and entry.kind.kind == LimitRotation.kind:
            _draw_ranges(layout, constraint)
        elif not (name in ("angle_min", "angle_max") and entry.kind.kind == LimitRotation.kind):
            draw_setting(layout, constraint, name, setting, SHORT_LABELS.get(name, ""))


def _draw_ranges(layout: Any, constraint: Constraint) -> None:
    """Draw each axis with its own minimum and maximum, as Blender's Limit Rotation does."""
    for index, axis in enumerate("XYZ"):
        column = layout.column(heading="Limit", align=True)
        column.prop(constraint, "axes", index=index, text=axis)
        if constraint.axes[index]:
            column.prop(constraint, "angle_min", index=index, text="Min")
            column.prop(constraint, "angle_max", index=index, text="Max")


register, unregister = bpy.utils.register_classes_factory(
    (
        TETHER_MT_geometry_type,
        TETHER_MT_source,
        TETHER_UL_snap_points,
        TETHER_PT_constraint,
        TETHER_PT_geometry,
        TETHER_PT_snap_points,
        TETHER_PT_limit_behaviour,
        TETHER_PT_reference,
        TETHER_PT_length,
        TETHER_PT_volume,
        TETHER_PT_orientation,
        TETHER_PT_activation,
    )
)
