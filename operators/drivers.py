"""Drive a shape key or any other property by a value of the active constraint."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Operator

from ..addon.api.drivers import add_driver, ranged_expression
from ..addon.data.animation import drivers_of
from ..addon.data.stacks import Owner, TransformRef
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.readout import VALUES
from .stack_operator import StackOperator
from .translation import Layout

_ITEMS = [(each.identifier, each.label, each.description, each.number) for each in VALUES]
_RANGES = {"STRETCH": (1.0, 2.0), "ROOM": (0.2, 0.0)}  # Where a shape key starts and is full, if not at 0 and 1.
# What Copy as Driver took: the owner's object by its `session_uid`, its bone, the constraint's name and the value.
_copied: list[tuple[int, str, str, str]] = []


class TETHER_OT_copy_as_driver(StackOperator):
    """Copy this value as a driver. Then right-click any property, and choose Paste Tether Driver"""

    bl_idname = "tether.copy_as_driver"
    bl_label = "Copy as Driver"
    bl_options = {"REGISTER"}

    value: EnumProperty(name="Value", items=_ITEMS, options={"HIDDEN"})

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        ref = TransformRef.of(owner)
        _copied[:] = [(ref.object.session_uid, ref.bone, constraint.name, self.value)]
        self.report({"INFO"}, "Copied. Right-click a property, and choose Paste Tether Driver")


class TETHER_OT_paste_driver(Operator):
    """Drive this property by the value that was copied in Tether's sidebar"""

    bl_idname = "tether.paste_driver"
    bl_label = "Paste Tether Driver"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        described = getattr(context, "button_prop", None)
        return bool(_copied and getattr(context, "property", None) and described and described.is_animatable)

    def execute(self, context: Any) -> Any:
        uid, bone, name, value = _copied[0]
        ref = TransformRef(next((each for each in bpy.data.objects if each.session_uid == uid), None), bone)
        try:
            if ref.object is None or not ref.exists():
                raise ValueError("The owner of the copied value is gone; copy it again")
            # The path in `context.property` is cut short for what an add-on has nested.
            data, path = context.button_pointer, context.button_prop.identifier
            path = path if path in data.bl_rna.properties else f'["{bpy.utils.escape_identifier(path)}"]'
            add_driver(ref.owner, name, value, data, path, context.property[2])
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def _keys_of(shaped: Any) -> list[Any]:
    """Return the shape keys that have a value to drive."""
    keys = getattr(shaped and shaped.data, "shape_keys", None)
    return list(keys.key_blocks[1:]) if keys and keys.use_relative and not keys.library else []


def _object_names(_operator: Any, context: Any, _text: str) -> list[str]:
    return [each.name for each in context.scene.objects if _keys_of(each)]


def _key_names(operator: Any, context: Any, _text: str) -> list[str]:
    return [key.name for key in _keys_of(context.scene.objects.get(operator.object))]


class TETHER_OT_drive_shape_key(StackOperator):
    """Drive a shape key by this value"""

    bl_idname = "tether.drive_shape_key"
    bl_label = "Drive Shape Key"
    bl_options = {"UNDO"}

    value: EnumProperty(name="Value", items=_ITEMS, options={"HIDDEN"})
    object: StringProperty(name="Object", search=_object_names, search_options=set())
    shape_key: StringProperty(name="Shape Key", search=_key_names, search_options=set(), options={"SKIP_SAVE"})
    start: FloatProperty(name="From", description="The value at which the shape key is 0", options={"SKIP_SAVE"})
    end: FloatProperty(
        name="To",
        description="The value at which the shape key is 1. For the left or lower half of a joystick, -1",
        default=1,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Any, _event: Any) -> Any:
        rig = self.subject(context)[1].id_data
        shaped = [each for each in context.scene.objects if _keys_of(each)]
        if not shaped:
            self.report({"ERROR"}, "No object in the scene has a shape key beside its Basis. Add one first")
            return {"CANCELLED"}
        best = max(shaped, key=lambda each: (each.select_get(), each.name == self.object, each.find_armature() == rig))
        driven = {curve.data_path for curve in drivers_of(best.data.shape_keys)}
        self.object = best.name
        self.shape_key = min(_keys_of(best), key=lambda key: key.path_from_id("value") in driven).name
        self.start, self.end = _RANGES.get(self.value, (0.0, 1.0))
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, _context: Any) -> None:
        layout = Layout(self.layout)
        layout.use_property_split = True
        for name in ("object", "shape_key", "start", "end"):
            layout.prop(self.properties, name)

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        keys = {key.name: key for key in _keys_of(context.scene.objects.get(self.object))}
        if self.shape_key not in keys:
            raise ValueError(f'"{self.object}" has no shape key "{self.shape_key}" to drive; it has {list(keys)}')
        expression = ranged_expression(self.value, self.start, self.end)
        add_driver(owner, constraint, self.value, keys[self.shape_key], "value").driver.expression = expression


CLASSES = (TETHER_OT_copy_as_driver, TETHER_OT_paste_driver, TETHER_OT_drive_shape_key)
