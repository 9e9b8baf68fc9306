"""The top of the sidebar: what acts on the selection, and the manual."""

from pathlib import Path
from typing import Any

import bpy
from bpy.types import Menu

from ...operators.bake import TETHER_OT_unbake
from ...operators.translation import Layout
from .widgets import SidebarPanel

ROOT = Path(__file__).parents[2]
PAGES = {
    "Overview": "README.md",
    "Interface": "docs/interface.md",
    "Constraints": "docs/constraints.md",
    "Contact": "docs/contact.md",
    "Limbs": "docs/limbs.md",
    "Reach (IK)": "docs/reach.md",
    "Pieces": "docs/pieces.md",
    "Posing by Hand": "docs/dragging.md",
    "Sliders That Drive Things": "docs/drivers.md",
    "Baking": "docs/baking.md",
    "In Production": "docs/production.md",
    "Scripting": "docs/scripting.md",
    "Reference": "docs/reference.md",
}
_ROWS = (
    {"rig_limb": "Rig Limb", "plant_feet": "Plant Feet", "mirror": "Mirror"},
    {"drag": "Drag", "clamp_keys": "Clamp Keys", "bake": "Bake"},
)


class TETHER_MT_help(Menu):
    bl_label = "Tether Help"
    bl_description = "Open a page of Tether's manual"

    def draw(self, _context: Any) -> None:
        layout = Layout(self.layout)
        for label, page in PAGES.items():
            layout.operator("wm.path_open", text=label).filepath = str(ROOT / page)
        layout.separator()
        for label, folder in (("All Pages", "docs"), ("Examples", "examples")):
            layout.operator("wm.path_open", text=label, icon="FILE_FOLDER").filepath = str(ROOT / folder)


class TETHER_PT_tools(SidebarPanel):
    bl_label = "Tools"
    bl_order = 0

    def draw_header_preset(self, _context: Any) -> None:
        layout = Layout(self.layout)
        layout.emboss = "NONE"
        layout.menu("TETHER_MT_help", text="", icon="HELP")

    def draw(self, context: Any) -> None:
        column = Layout(self.layout).column(align=True)
        for tools in _ROWS:
            row = column.row(align=True)
            for name, label in tools.items():
                row.operator(f"tether.{name}", text=label)
        if TETHER_OT_unbake.poll(context):
            column.operator("tether.unbake")
        if bpy.app.version >= (5, 0):
            column.operator("tether.update_motion_paths", text="Update Motion Paths")


CLASSES = (TETHER_MT_help, TETHER_PT_tools)
