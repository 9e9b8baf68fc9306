"""The rows that the sidebar's panels are made of."""

from collections.abc import Callable, Iterator
from typing import Any

import blf
import numpy as np
from bpy.types import Panel, UILayout

from ...addon.data.animation import curves_in, drivers_of
from ...addon.kinds.core import common
from ...addon.kinds.core.settings import Integer, Number, Off, Reference, Setting, Toggle, VertexGroup
from ...addon.kinds.core.stored import Geometry
from ...addon.maths.arrays import Floats
from ...addon.maths.tolerances import NOTICEABLE
from ...operators.drag.status import length_text
from ...operators.translation import Layout

# In unscaled pixels: the tabs, the margins of a panel and a box, and an icon.
_MESSAGE_MARGINS = 96
_LINE_HEIGHT = 0.75


class SidebarPanel(Panel):
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Tether"

    def form(self) -> Any:
        """Return the layout, with labels on the left and key buttons on the right."""
        layout = Layout(self.layout)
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
    elif isinstance(setting, Number | Integer) and setting.off:
        column = layout.column(align=True)
        if isinstance(setting.default, tuple):
            for index, axis in enumerate("XYZW"[: len(setting.default)]):
                _draw_optional(column, group, name, index, setting.off, axis if index else f"{label} {axis}")
        else:
            _draw_optional(column, group, name, -1, setting.off, label)
    else:
        layout.prop(group, name, text=label, slider=isinstance(setting, Number) and setting.unit == "FACTOR")


def _draw_optional(layout: Any, group: Any, name: str, index: int, off: Off, label: str) -> None:
    """Draw a number whose 0 means none."""
    is_on = bool(getattr(group, name) if index < 0 else getattr(group, name)[index])
    field, margin = labelled_row(layout, label)
    field.enabled = not group.is_property_readonly(name)
    text, icon = ("", "CHECKBOX_HLT") if is_on else (off.label, "CHECKBOX_DEHLT")
    toggle = field.operator("tether.set_number", text=text, icon=icon)
    toggle.setting, toggle.index, toggle.value = name, index, 0 if is_on else off.on_value
    if is_on or _is_animated(group, name, index):  # A key button needs the number beside it.
        field.prop(group, name, index=index, text="")
        margin.prop_decorator(group, name, index=index)
    else:
        margin.label(icon="BLANK1")


def _is_animated(group: Any, name: str, index: int) -> bool:
    animation = group.id_data.animation_data
    keyed = curves_in(animation.action, animation) if animation and animation.action else ()
    path = group.path_from_id(name)
    return any(curves and curves.find(path, index=max(index, 0)) for curves in (keyed, drivers_of(group.id_data)))


def labelled_row(layout: Any, label: str) -> tuple[Any, Any]:
    """Start a row that lines up with the settings. Return the places of its field and of its key button."""
    row = layout.row(align=True)
    row.use_property_split = False
    split = row.split(factor=0.4)
    left = split.row()
    left.alignment = "RIGHT"
    left.label(text=label)
    return split.row(align=True), row


def sub_panel(layout: Any, label: str, *, is_closed: bool = False, icon: str = "NONE") -> Any:
    """Draw a header, and return the layout under it if that is open."""
    header, body = layout.panel(f"TETHER_{label}", default_closed=is_closed)
    header.label(text=label, icon=icon)
    return body


def draw_world_length(layout: Any, context: Any, value: Any, scales: Floats) -> None:
    """Say what a length, or a size along each axis, comes to in the world, if that is another."""
    if np.any(value) and np.abs(scales - 1).max() > NOTICEABLE:
        is_size, lengths = np.ndim(value), np.multiply(value, scales[: np.size(value)] if np.ndim(value) else scales)
        texts = [length_text(context, each) for each in (lengths if is_size else (lengths.min(), lengths.max()))]
        field, margin = labelled_row(layout, "In the World")
        margin.active = False
        field.label(text=", ".join(texts) if is_size else " to ".join(dict.fromkeys(texts)), translate=False)


def draw_components(layout: Any, group: Any, name: str, labels: dict[int, str]) -> None:
    """Draw some of a vector's numbers, by index."""
    column = layout.column(align=True)
    for index, label in labels.items():
        column.prop(group, name, index=index, text=label)


def draw_with_menu(layout: Any, group: Any, name: str, menu: str) -> None:
    """Draw a menu setting whose choices come from a menu of operators."""
    field, margin = labelled_row(layout, group.bl_rna.properties[name].name)
    # `prop_with_menu` would add a key button, but it crashes Blender 4.3 when a file is loaded.
    field.menu(menu, text=UILayout.enum_item_name(group, name, getattr(group, name)))
    margin.label(icon="BLANK1")


def draw_geometry(layout: Any, context: Any, geometry: Geometry, scales: Floats) -> None:
    """Draw the settings that act for a geometry's type, sizes first. `scales` are its frame's, in the world."""
    if geometry.type == "LINE":
        column = layout.column(align=True)
        column.prop(geometry, "line_length")
        column.prop(geometry, "line_angle")
    for name in sorted(common.GEOMETRY_SETTINGS[geometry.type], key=("center", "rotation").__contains__):
        if name == "size" and geometry.type == "RECTANGLE":
            draw_components(layout, geometry, name, {0: "Size X", 1: "Y"})
            draw_world_length(layout, context, geometry.size[:2], scales)
        else:
            draw_setting(layout, geometry, name, common.GEOMETRY[name])
            if is_length(common.GEOMETRY[name]):
                draw_world_length(layout, context, getattr(geometry, name), scales)


def is_length(setting: Setting) -> bool:
    """Tell whether a setting is a distance or a size, which a place is not."""
    if not (isinstance(setting, Number) and setting.unit == "LENGTH"):
        return False
    return setting.minimum == 0 or not isinstance(setting.default, tuple)
