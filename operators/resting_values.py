"""Edit a resting value from the sidebar."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from ..addon.api.resting_values import set_resting_value
from ..addon.data import raw_settings as raw
from ..addon.data import resting
from .translation import Layout

_HIDDEN: Any = {"HIDDEN", "SKIP_SAVE"}
_FIELDS = {"LENGTH": "length", "ROTATION": "angle"}  # By a number's unit.
_options: list[tuple[str, str, str, int]] = []  # Blender does not keep a menu's texts alive.


def _setting(operator: Any) -> tuple[Any, str] | None:
    holder = next((each for each in bpy.data.objects if each.session_uid == operator.holder), None)
    return raw.setting_at(holder, operator.path) if holder else None


def _options_of(operator: Any, _context: Any) -> Any:
    found = _setting(operator)
    items = getattr(found[0].bl_rna.properties[found[1]], "enum_items", ()) if found else ()
    _options[:] = [(item.identifier, item.name, item.description, item.value) for item in items]
    return _options


class TETHER_OT_set_resting_value(bpy.types.Operator):
    """Set what this setting is wherever nothing keys it: in other clips, and between strips. Its keys stay"""

    bl_idname = "tether.set_resting_value"
    bl_label = "Resting Value"
    bl_options = {"UNDO", "INTERNAL"}

    holder: IntProperty(options=_HIDDEN)
    path: StringProperty(options=_HIDDEN)
    index: IntProperty(min=0, options=_HIDDEN)
    number: FloatProperty(name="Value", precision=3)
    length: FloatProperty(name="Value", unit="LENGTH", precision=3)
    angle: FloatProperty(name="Value", subtype="ANGLE")
    option: EnumProperty(name="Value", items=_options_of)

    def invoke(self, context: Any, _event: Any) -> Any:
        if not (found := _setting(self)):
            return self.execute(context)
        description, rest = found[0].bl_rna.properties[found[1]], _rest(*found)
        if description.type == "BOOLEAN":
            self.number = not rest[self.index]
            return self.execute(context)
        setattr(
            self, _field(description), raw.as_value(*found, rest) if description.type == "ENUM" else rest[self.index]
        )
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, _context: Any) -> None:
        if found := _setting(self):
            layout, description = Layout(self.layout), found[0].bl_rna.properties[found[1]]
            layout.activate_init = description.type != "ENUM"
            layout.prop(self, _field(description), text=description.name)

    def execute(self, _context: Any) -> Any:
        try:
            if not (found := _setting(self)) or self.index >= len(rest := _rest(*found)):
                raise ValueError(f'There is no setting "{self.path}"')
            rest[self.index] = raw.as_numbers(*found, getattr(self, _field(found[0].bl_rna.properties[found[1]])))[0]
            set_resting_value(*found, raw.as_value(*found, rest))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def _rest(group: Any, name: str) -> raw.Values:
    return list(resting.apart_from_keys(group, name) or raw.read(group, name))


def _field(description: Any) -> str:
    return "option" if description.type == "ENUM" else _FIELDS.get(description.unit, "number")


CLASSES = (TETHER_OT_set_resting_value,)
