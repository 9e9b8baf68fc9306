"""Drive a shape key, a clip or any other property by a value of the active constraint."""

from math import degrees, radians
from typing import Any, ClassVar, cast

import bpy
from bpy.props import EnumProperty, FloatProperty, StringProperty
from bpy.types import Operator

from ..addon.api.drivers import add_driver, ranged_expression
from ..addon.api.scrubbing import drive_clip, keyed_channels
from ..addon.data.animation import drivers_of
from ..addon.data.registry import entries
from ..addon.data.stacks import Owner, TransformRef
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.readout import VALUES
from .stack_operator import StackOperator
from .translation import Layout

_ITEMS = [(each.identifier, each.label, each.description, each.number) for each in VALUES]
_RANGES = {"STRETCH": (1.0, 2.0), "ROOM": (0.2, 0.0), "ANGLE": (0.0, 360.0)}  # From and To, if not 0 and 1.
_HOW_TO_PASTE = "Copied. Right-click a property, and choose Paste Tether Driver"
# What Copy as Driver took: the owner's object by its `session_uid`, its bone, the constraint's name and the value.
_copied: list[tuple[int, str, str, str]] = []


def _sweep_of(constraint: Any, value: str) -> tuple[float, float] | None:
    """Return the ends of a dial, in degrees."""
    if value != "ANGLE" or "angle_max" not in entries[constraint.kind].settings:
        return None
    limits = zip(constraint.axes, constraint.angle_min, constraint.angle_max, strict=True)
    ranges = [(degrees(low), degrees(high)) for is_limited, low, high in limits if is_limited and low < high]
    return ranges[0] if len(ranges) == 1 else None


class TETHER_OT_copy_as_driver(StackOperator):
    """Copy this value as a driver. Then right-click any property, and choose Paste Tether Driver"""

    bl_idname = "tether.copy_as_driver"
    bl_label = "Copy as Driver"
    bl_options = {"REGISTER"}

    value: EnumProperty(name="Value", items=_ITEMS, options={"HIDDEN"})

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        ref = TransformRef.of(owner)
        _copied[:] = [(ref.object.session_uid, ref.bone, constraint.name, self.value)]
        self.report({"INFO"}, _HOW_TO_PASTE)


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


class RangedDrive(StackOperator):
    """Asks what a value drives, and over which range. Write `guess` and `edit`."""

    bl_options = {"UNDO"}
    fields: ClassVar[tuple[str, ...]] = ()

    value: EnumProperty(name="Value", items=_ITEMS, options={"HIDDEN"})
    start: FloatProperty(name="From", description="The value at which it starts", options={"SKIP_SAVE"})
    end: FloatProperty(
        name="To",
        description="The value at which it is at its end. For the left or lower half of a joystick, -1",
        default=1,
        options={"SKIP_SAVE"},
    )

    def guess(self, context: Any, owner: Owner) -> None:
        raise NotImplementedError

    def span(self) -> tuple[float, float]:
        unit = radians(1) if self.value == "ANGLE" else 1
        return self.start * unit, self.end * unit

    def invoke(self, context: Any, _event: Any) -> Any:
        try:
            owner, constraint = self.subject(context)
            self.guess(context, cast(Owner, owner))
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.start, self.end = _sweep_of(constraint, self.value) or _RANGES.get(self.value, (0.0, 1.0))
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, _context: Any) -> None:
        layout = Layout(self.layout).column()
        layout.use_property_split = True
        for name in self.fields:
            layout.prop(self.properties, name)
        for name, label in (("start", "From"), ("end", "To")):
            layout.prop(self.properties, name, text=label + " (Degrees)" * (self.value == "ANGLE"))


class TETHER_OT_drive_shape_key(RangedDrive):
    """Drive a shape key by this value"""

    bl_idname = "tether.drive_shape_key"
    bl_label = "Drive Shape Key"
    fields = ("object", "shape_key")

    object: StringProperty(name="Object", search=_object_names, search_options=set())
    shape_key: StringProperty(name="Shape Key", search=_key_names, search_options=set(), options={"SKIP_SAVE"})

    def guess(self, context: Any, owner: Owner) -> None:
        if not (shaped := [each for each in context.scene.objects if _keys_of(each)]):
            raise ValueError("No object in the scene has a shape key beside its Basis. Add one first")
        rig = owner.id_data
        best = max(shaped, key=lambda each: (each.select_get(), each.name == self.object, each.find_armature() == rig))
        driven = {curve.data_path for curve in drivers_of(best.data.shape_keys)}
        self.object = best.name
        self.shape_key = min(_keys_of(best), key=lambda key: key.path_from_id("value") in driven).name

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        keys = {key.name: key for key in _keys_of(context.scene.objects.get(self.object))}
        if self.shape_key not in keys:
            raise ValueError(f'"{self.object}" has no shape key "{self.shape_key}" to drive; it has {list(keys)}')
        expression = ranged_expression(self.value, *self.span())
        add_driver(owner, constraint, self.value, keys[self.shape_key], "value").driver.expression = expression


def _scene_names(_operator: Any, context: Any, _text: str) -> list[str]:
    return list(context.scene.objects.keys())


def _clip_names(operator: Any, context: Any, _text: str) -> list[str]:
    animated = context.scene.objects.get(operator.object)
    return [each.name for each in bpy.data.actions if animated and keyed_channels(animated, each)[1]]


class TETHER_OT_drive_clip(RangedDrive):
    """Scrub a clip by this value, in place of the timeline"""

    bl_idname = "tether.drive_clip"
    bl_label = "Drive Clip"
    fields = ("object", "clip")

    object: StringProperty(name="Object", search=_scene_names, search_options=set())
    clip: StringProperty(name="Clip", search=_clip_names, search_options=set(), options={"SKIP_SAVE"})

    def guess(self, context: Any, owner: Owner) -> None:
        if not bpy.data.actions:
            raise ValueError("The file has no clip. Key the motion that is to be scrubbed first")
        playing = [each for each in context.scene.objects if each.animation_data and each.animation_data.action]
        if others := [each for each in playing if each != owner]:
            best = max(others, key=lambda each: (each != owner.id_data and each.select_get(), each == owner.id_data))
            self.object, self.clip = best.name, best.animation_data.action.name

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        animated, action = context.scene.objects.get(self.object), bpy.data.actions.get(self.clip)
        if not (animated and action):
            raise ValueError("Choose an object, and the clip that moves it")
        drive_clip(owner, constraint, self.value, animated, action, *self.span())
        self.report({"INFO"}, f'"{self.clip}" now plays by this control, and not on the timeline')


class TETHER_OT_drive(Operator):
    """Drive something by this value"""

    bl_idname = "tether.drive"
    bl_label = "Drive"
    bl_options = {"INTERNAL"}

    value: EnumProperty(name="Value", items=_ITEMS, options={"HIDDEN"})
    what: EnumProperty(
        name="What",
        items=[
            ("drive_shape_key", "Shape Key...", "Drive a shape key", "SHAPEKEY_DATA", 0),
            ("drive_clip", "Clip...", "Scrub a clip, in place of the timeline", "ACTION", 1),
            ("drive_drawings", "Drawings...", "Show one of some objects, layers or frames", "IMAGE_DATA", 2),
            ("copy_as_driver", "Copy for Any Property", "Then right-click it: Paste Tether Driver", "COPYDOWN", 3),
        ],
    )

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(TETHER_OT_copy_as_driver.poll(context))

    def execute(self, _context: Any) -> Any:
        operators: Any = bpy.ops
        try:
            getattr(operators.tether, self.what)("INVOKE_DEFAULT", value=self.value)
        except RuntimeError as error:  # How Blender hands on an operator's report.
            self.report({"ERROR"}, str(error).removeprefix("Error: ").strip())
            return {"CANCELLED"}
        if self.what == "copy_as_driver":
            self.report({"INFO"}, _HOW_TO_PASTE)
        return {"FINISHED"}


CLASSES = (
    TETHER_OT_copy_as_driver,
    TETHER_OT_paste_driver,
    TETHER_OT_drive_shape_key,
    TETHER_OT_drive_clip,
    TETHER_OT_drive,
)
