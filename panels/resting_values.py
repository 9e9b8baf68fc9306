"""The sidebar's list of keyed settings, with what each is wherever nothing keys it."""

from math import degrees
from typing import Any

from ..addon.data import raw_settings as raw
from ..addon.data import resting
from ..addon.data.groups import stack_of
from ..addon.data.key_labels import split_path
from ..addon.data.stacks import find_stack, ref_of, stack_path
from ..operators.drag.status import length_text
from ..operators.stack_operator import active_limbs, active_ref
from .sidebar.widgets import SidebarPanel, labelled_row

_MOST_ROWS = 40


class TETHER_PT_resting_values(SidebarPanel):
    bl_label = "Resting Values"
    bl_description = "What each keyed setting is wherever nothing keys it: in other clips, and between strips"
    bl_order = 4
    bl_options = {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(_keyed_settings(context))

    def draw(self, context: Any) -> None:
        layout, last = self.form(), None
        for holder, path in _keyed_settings(context)[:_MOST_ROWS]:
            if found := raw.setting_at(holder, path):
                if (within := holder.path_resolve(split_path(path)[0])) != last:
                    layout.label(text=within.name if hasattr(within, "kind") else "Stack", translate=False)
                last = within
                _draw_setting(layout, context, path, *found)


def _keyed_settings(context: Any) -> list[tuple[Any, str]]:
    """Return those of the active owner, and of the limbs that it is a part of."""
    refs = dict.fromkeys([active_ref(context), *(ref_of(stack_of(limb)) for limb in active_limbs(context))])
    return [
        (ref.object, path)
        for ref in refs
        if ref and find_stack(ref)
        for path in resting.keyed_settings(ref.object)
        if split_path(path)[0].partition(".slots[")[0] == stack_path(ref)
    ]


def _draw_setting(layout: Any, context: Any, path: str, group: Any, name: str) -> None:
    description, rest = group.bl_rna.properties[name], resting.shown_value(group, name)
    field, _ = labelled_row(layout, description.name)
    field.enabled = not group.is_property_readonly(name)
    for index in range(len(raw.read(group, name))):
        if rest is None:
            text = "Not Set"
        elif description.type == "ENUM":
            text = description.enum_items[raw.as_value(group, name, rest)].name
        else:
            text = _number_text(context, description, rest[index])
        button = field.operator("tether.set_resting_value", text=text, translate=False)
        button.holder, button.path, button.index = group.id_data.session_uid, path, index


def _number_text(context: Any, description: Any, number: float) -> str:
    if description.type == "BOOLEAN":
        return "On" if number else "Off"
    if description.unit == "LENGTH":
        return length_text(context, number)
    return f"{degrees(number):.4g}°" if description.unit == "ROTATION" else f"{number:.4g}"


CLASSES = (TETHER_PT_resting_values,)
