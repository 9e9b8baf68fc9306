"""The rows that the sidebar's panels are made of."""

from collections.abc import Callable, Iterator
from typing import Any

import blf
from bpy.types import Panel

from ...addon.kinds.core import common
from ...addon.kinds.core.settings import Number, Reference, Setting, Toggle, VertexGroup
from ...addon.kinds.core.stored import Geometry

# In unscaled pixels: the tabs, the margins of a panel and a box, and an icon.
_MESSAGE_MARGINS = 96
_LINE_HEIGHT = 0.75


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Tether"

    def form(self) -> Any:
        """Return the layout, with labels on the left and key buttons on the right."""
        layout: Any = self.layout
        layout.use_property_split = True
        return layout


def wrap(text: str, fits: Callable[[str], bool]) -> Iterator[str]:
    """Yield lines that fit. A word that is too long for a line, as a name may be, is broken."""
    line = ""
    for word in text.split():
        if line and fits(f"{line} {word}"):
            line += f" {word}"
            continue
        if line:
            yield line
        line = ""
        for letter in word:
            if line and not fits(line + letter):
                yield line
                line = ""
            line += letter
    yield line


def draw_message(layout: Any, context: Any, text: str, icon: str) -> Any:
    """Draw wrapped text in a box, and return the box."""
    preferences, view = context.preferences, context.region.view2d
    scale = preferences.system.ui_scale
    width = view.region_to_view(context.region.width, 0)[0] - view.region_to_view(0, 0)[0]  # The sidebar can zoom.
    blf.size(0, preferences.ui_styles[0].widget.points * scale)
    box = layout.box()
    column = box.column(align=True)
    column.scale_y = _LINE_HEIGHT
    for number, line in enumerate(
        wrap(text, lambda line: blf.dimensions(0, line)[0] <= width - _MESSAGE_MARGINS * scale)
    ):
        column.label(text=line, icon="BLANK1" if number else icon, translate=False)
    return box


def draw_setting(layout: Any, group: Any, name: str, setting: Setting, label: str = "") -> None:
    """Draw any declared setting."""
    label = label or setting.label
    if isinstance(setting, Reference):
        column = layout.column()
        column.prop(group, name, text=label)
        target = getattr(group, name)
        if setting.bone and target and target.type == "ARMATURE":
            column.prop_search(group, setting.bone, target.data, "bones", text="Bone")
    elif isinstance(setting, VertexGroup):
        if grouped := getattr(group, setting.of):
            layout.prop_search(group, name, grouped, "vertex_groups", text=label)
    elif isinstance(setting, Toggle) and isinstance(setting.default, tuple) and len(setting.default) == 3:
        draw_components(layout.column(heading=label), group, name, dict(enumerate("XYZ")))
    else:
        layout.prop(group, name, text=label, slider=isinstance(setting, Number) and setting.unit == "FACTOR")


def draw_components(layout: Any, group: Any, name: str, labels: dict[int, str]) -> None:
    """Draw some of a vector's numbers, by index."""
    column = layout.column(align=True)
    for index, label in labels.items():
        column.prop(group, name, index=index, text=label)


def draw_with_menu(layout: Any, group: Any, name: str, menu: str) -> None:
    """Draw a menu setting whose choices come from a menu of operators."""
    row = layout.row(align=True)
    row.use_property_split = False
    split = row.split(factor=0.4)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=group.bl_rna.properties[name].name)
    # `prop_with_menu` would add a key button, but it crashes Blender 4.3 when a file is loaded.
    split.menu(menu, text=layout.enum_item_name(group, name, getattr(group, name)))
    row.label(icon="BLANK1")


def draw_geometry(layout: Any, geometry: Geometry) -> None:
    """Draw the settings that act for a geometry's type, sizes first."""
    for name in sorted(common.GEOMETRY_SETTINGS[geometry.type], key=("center", "rotation").__contains__):
        if name == "size" and geometry.type == "RECTANGLE":
            draw_components(layout, geometry, name, {0: "Size X", 1: "Y"})
        else:
            draw_setting(layout, geometry, name, common.GEOMETRY[name])
