"""The top of the sidebar: what acts on the selection."""

from typing import Any

import bpy

from ...operators.selection import selected_owners
from ...operators.translation import Layout
from .widgets import SidebarPanel, draw_message

# By job, the rows of operators.
_JOBS = {
    "Rig": (
        {"rig_character": "Rig Character"},
        {"rig_limb": "Rig Limb", "mirror": "Mirror"},
        {"turn_round": "Turn Round", "move_joint": "Move Joint"},
    ),
    "Controls": ({"add_control": "Add Control"}, {"swap_drawings": "Swap Drawings"}),
    "Animate": ({"drag": "Drag", "clamp_keys": "Clamp Keys"},),
    "Walking": ({"travel": "Travel", "plant_feet": "Plant Feet"},),
    "Time": (
        {"add_spring": "Add Spring", "add_collider": "Add Collider"},
        {"attach_here": "Attach Here", "release_here": "Release Here"},
    ),
    "Export": ({"bake": "Bake", "unbake": "Unbake"},),
}
_MENUS = {"add_control": "type"}  # The tools that first ask for one of their properties.
# Earlier Blenders see Tether when they update a path themselves.
_MOTION_PATHS = ({"update_motion_paths": "Update Motion Paths"},) * (bpy.app.version >= (5, 0))


class TETHER_PT_tools(SidebarPanel):
    bl_label = "Tools"
    bl_order = 0

    def draw_header_preset(self, _context: Any) -> None:
        layout = Layout(self.layout)
        layout.emboss = "NONE"
        layout.menu("TETHER_MT_help", text="", icon="HELP")

    def draw(self, context: Any) -> None:
        layout = Layout(self.layout)
        for job, rows in shown_tools(context).items():
            split = layout.split(factor=0.25)
            split.label(text=job)
            column = split.column(align=True)
            for tools in rows:
                row = column.row(align=True)
                for name, label in tools.items():
                    if name in _MENUS:
                        row.operator_menu_enum(f"tether.{name}", _MENUS[name], text=label)
                    else:
                        row.operator(f"tether.{name}", text=label)
        if not _has_selection(context):
            draw_message(layout, context, "Select a character, the pieces of a limb, or a control.", "INFO")


def shown_tools(context: Any) -> dict[str, list[dict[str, str]]]:
    """Return the rows of each job, with only those tools that apply to the selection."""
    operators: Any = bpy.ops
    jobs = {}
    for job, rows in _JOBS.items() if _has_selection(context) else [("Controls", _JOBS["Controls"])]:
        offered = rows + _MOTION_PATHS * (job == "Animate")
        jobs[job] = [
            {name: text for name, text in row.items() if getattr(operators.tether, name).poll()} for row in offered
        ]
    return {job: list(filter(None, rows)) for job, rows in jobs.items() if any(rows)}


def _has_selection(context: Any) -> bool:
    return bool(selected_owners(context) or context.mode == "POSE")


CLASSES = (TETHER_PT_tools,)
