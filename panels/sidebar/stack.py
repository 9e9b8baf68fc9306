"""The sidebar's list of constraints, and its menus."""

from collections import defaultdict
from typing import Any

import bpy
from bpy.types import Menu, UIList

from ...addon.api.cautions import cautions
from ...addon.data.groups import stack_of
from ...addon.data.presence import has_name_clash
from ...addon.data.registry import entries
from ...addon.data.stacks import find_stack, is_newer, ref_of
from ...addon.engine.results.owner import problems_of
from ...addon.kinds.core.stored import Constraint, Stack
from ...operators.stack_operator import active_ref
from ...operators.translation import Layout
from .widgets import SidebarPanel, draw_message

_NAME_CLASH = 'A custom property of this object is named "tether", where Tether keeps its data. Rename it.'


class TETHER_MT_add(Menu):
    bl_label = "Add Tether Constraint"
    bl_description = "Add a constraint, centered and sized on the active object or bone"

    def draw(self, _context: Any) -> None:
        groups = defaultdict(list)
        for entry in entries.values():
            if entry.kind.group:
                groups[entry.kind.group].append(entry.kind)
        layout = Layout(self.layout)
        row = layout.row()
        for heading, kinds in groups.items():
            column = row.column()
            column.label(text=heading)
            column.separator()
            for kind in kinds:
                column.operator("tether.add_constraint", text=kind.label, icon=icon_of(kind.kind)).kind = kind.kind


class TETHER_MT_constraint(Menu):
    bl_label = "Constraint Specials"

    def draw(self, _context: Any) -> None:
        layout = Layout(self.layout)
        layout.operator("tether.duplicate_constraint", text="Duplicate", icon="DUPLICATE")
        layout.operator("tether.copy_to_selected", text="Copy to Selected")
        layout.operator("tether.copy_to_selected", text="Copy All to Selected").whole_stack = True
        layout.separator()
        layout.operator("tether.move_constraint", text="Move to Top", icon="TRIA_UP_BAR").direction = "TOP"
        layout.operator("tether.move_constraint", text="Move to Bottom", icon="TRIA_DOWN_BAR").direction = "BOTTOM"


class TETHER_UL_constraints(UIList):
    def draw_item(  # type: ignore[override]
        self, context: Any, layout: Any, _stack: Stack, constraint: Constraint, _icon: int, _active: Any, _property: str
    ) -> None:
        draw_constraint_row(layout, context, constraint)

    def draw_filter(self, _context: Any, layout: Any) -> None:
        layout.prop(self, "filter_name", text="", icon="VIEWZOOM")

    def filter_items(self, _context: Any, stack: Any, _property: Any) -> Any:
        slots, wanted = list(stack.slots), self.filter_name.lower()
        flags = [self.bitflag_filter_item if slot.kind and wanted in slot.name.lower() else 0 for slot in slots]
        helper: Any = bpy.types.UI_UL_list
        return flags, helper.sort_items_helper(list(enumerate(slots)), key=lambda each: each[1].order)


class TETHER_PT_constraints(SidebarPanel):
    bl_label = "Constraints"
    bl_order = 2

    def draw(self, context: Any) -> None:
        layout = Layout(self.layout)
        if (ref := active_ref(context)) is None:
            draw_message(layout, context, "Select an object, or a bone in Pose Mode.", "INFO")
            return
        layout.label(text=ref.owner.name, icon="BONE_DATA" if ref.bone else "OBJECT_DATA", translate=False)
        stack, depsgraph = find_stack(ref), context.view_layer.depsgraph
        if has_name_clash(ref.object):
            draw_message(layout, context, _NAME_CLASH, "ERROR")
        elif not is_newer(ref.object):
            layout.menu("TETHER_MT_add", text="Add Constraint", icon="ADD")
            if stack is not None and stack.constraints:
                _draw_list(layout, stack)
        for problem in problems_of(ref, depsgraph):
            if not problem.constraint:
                draw_message(layout, context, problem.message, "ERROR")
        for caution in cautions(ref, depsgraph):
            box = draw_message(layout, context, caution.message, "INFO")
            if caution.operator:
                box.operator(caution.operator)


def icon_of(kind: str) -> str:
    """Return a kind's icon. Another add-on may name one that this Blender does not have."""
    layout_type: Any = bpy.types.UILayout
    known = layout_type.bl_rna.functions["label"].parameters["icon"].enum_items
    return entries[kind].kind.icon if kind in entries and entries[kind].kind.icon in known else "QUESTION"


def draw_constraint_row(layout: Any, context: Any, constraint: Constraint) -> None:
    """Draw a constraint's name, whether it has a problem, and its eye."""
    row, stack = layout.row(align=True), stack_of(constraint)
    row.active = constraint.enabled and stack.enabled
    row.prop(constraint, "name", text="", emboss=False, icon=icon_of(constraint.kind))
    if any(each.constraint == constraint.name for each in problems_of(ref_of(stack), context.view_layer.depsgraph)):
        row.label(icon="ERROR")
    layout.prop(constraint, "enabled", text="", emboss=False, icon="HIDE_OFF" if constraint.enabled else "HIDE_ON")


def _draw_list(layout: Any, stack: Stack) -> None:
    row, can_move = layout.row(), len(stack.constraints) > 1
    row.template_list("TETHER_UL_constraints", "", stack, "slots", stack, "active_slot", rows=4 if can_move else 2)
    column = row.column(align=True)
    column.operator("tether.remove_constraint", text="", icon="REMOVE")
    column.menu("TETHER_MT_constraint", text="", icon="DOWNARROW_HLT")
    if can_move:
        column.separator()
        column.operator("tether.move_constraint", text="", icon="TRIA_UP").direction = "UP"
        column.operator("tether.move_constraint", text="", icon="TRIA_DOWN").direction = "DOWN"


CLASSES = (TETHER_MT_add, TETHER_MT_constraint, TETHER_UL_constraints, TETHER_PT_constraints)
