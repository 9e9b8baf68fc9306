"""The menus that open the manual and the examples, which are installed with Tether."""

from pathlib import Path
from typing import Any

from bpy.types import Menu

from ..operators.translation import Layout

ROOT = Path(__file__).parents[1]
PAGES = {
    "Start": {
        "Tutorial: A Character": "docs/tutorials/character.md",
        "Tutorial: A Cut-out": "docs/tutorials/cutout.md",
        "Tutorial: A Board of Controls": "docs/tutorials/board.md",
        "Recipes": "docs/recipes.md",
        "Glossary": "docs/glossary.md",
        "Coming from Unity or Harmony": "docs/coming-from.md",
        "What Is New": "CHANGELOG.md",
    },
    "Manual": {
        "The Sidebar": "docs/interface.md",
        "Characters": "docs/characters.md",
        "Cut-outs": "docs/cutouts.md",
        "Limbs": "docs/limbs.md",
        "Stretchy Pieces": "docs/pieces.md",
        "Walking": "docs/walking.md",
        "Springs and Holds": "docs/time.md",
        "Limits and Snaps": "docs/constraints.md",
        "Controls": "docs/controls.md",
        "Posing by Hand": "docs/dragging.md",
        "Clips": "docs/clips.md",
        "Baking": "docs/baking.md",
        "In Production": "docs/production.md",
    },
    "Reference": {
        "Settings": "docs/reference/settings.md",
        "Problems": "docs/reference/problems.md",
        "Known Limits": "docs/reference/limits.md",
        "Scripting": "docs/reference/scripting.md",
    },
}


class TETHER_MT_help(Menu):
    bl_label = "Tether Help"
    bl_description = "Open a page of Tether's manual"

    def draw(self, _context: Any) -> None:
        row = Layout(self.layout).row()
        for heading, pages in PAGES.items():
            column = row.column()
            column.label(text=heading)
            column.separator()
            for label, page in pages.items():
                column.operator("wm.path_open", text=label).filepath = str(ROOT / page)
        column.operator("wm.path_open", text="Examples", icon="FILE_FOLDER").filepath = str(ROOT / "examples")


class TETHER_MT_examples(Menu):
    bl_label = "Tether"
    bl_description = "Open one of Tether's examples. Run it to add its scene"

    def draw(self, _context: Any) -> None:
        self.path_menu([str(ROOT / "examples")], "text.open", props_default={"internal": True}, filter_ext=".py".__eq__)


CLASSES = (TETHER_MT_help, TETHER_MT_examples)
