"""The Rig Limb operator."""

from typing import Any

from bpy import props
from bpy.types import Operator

from ..addon.api.limb.points import rig_pieces
from ..addon.data.stacks import TransformRef
from ..addon.kinds.limb.two_points import TwoPoints
from .selection import selected_owners, set_selected

_MENUS = ("volume_mode", "depth_axis", "roll")
_NUMBERS = ("volume", "skew")
_FRESH: Any = {"SKIP_SAVE"}  # What suited the last limb says nothing about the next.


def _menu(name: str) -> Any:
    setting: Any = TwoPoints.settings[name]
    # A pole has to be picked, which the redo panel cannot do.
    items = [(each.identifier, each.label, each.description) for each in setting.options if each.identifier != "POLE"]
    items.insert(0, ("AUTO", "Automatic", "Choose what suits the pieces"))
    return props.EnumProperty(name=setting.label, description=setting.description, items=items, options=_FRESH)


def _number(name: str, **bounds: float) -> Any:
    setting: Any = TwoPoints.settings[name]
    shared: Any = {"name": setting.label, "description": setting.description, "default": setting.default, **bounds}
    return props.FloatProperty(subtype="FACTOR", **shared)


class TETHER_OT_rig_limb(Operator):
    """Make the selected pieces or bones one stretchy limb, with a point to animate at each joint"""

    bl_idname = "tether.rig_limb"
    bl_label = "Rig Limb"
    bl_options = {"REGISTER", "UNDO"}

    volume_mode: _menu("volume_mode")
    depth_axis: _menu("depth_axis")
    roll: _menu("roll")
    volume: _number("volume", soft_min=-1, soft_max=2)
    skew: _number("skew", min=0, max=1)
    point_size: props.FloatProperty(
        name="Point Size",
        description="The radius of the points, as a share of a piece's length",
        default=0.15,
        min=0.01,
        soft_max=0.5,
        subtype="FACTOR",
    )
    reverse: props.BoolProperty(name="Reverse", description="Start the limb at its other end", options=_FRESH)
    disconnect: props.BoolProperty(
        name="Disconnect",
        description="Turn Connected off on the limb's bones, so that their heads can follow the points",
        default=True,
        options=_FRESH,
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a limb's pieces in Object Mode, or its bones in Pose Mode")
        return context.mode in ("OBJECT", "POSE") and bool(selected_owners(context))

    def draw(self, context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in (*_MENUS, *_NUMBERS, "point_size", "reverse", *["disconnect"] * (context.mode == "POSE")):
            layout.prop(self, name)

    def invoke(self, context: Any, event: Any) -> Any:
        if context.mode == "POSE" and any(each.bone.use_connect for each in context.selected_pose_bones):
            message = "A connected bone cannot follow a point. Parenting is kept."
            return context.window_manager.invoke_confirm(
                self, event, title="Disconnect the limb's bones?", message=message, confirm_text="Disconnect and Rig"
            )
        return self.execute(context)

    def execute(self, context: Any) -> Any:
        options = ("reverse", "disconnect", "point_size", *_NUMBERS, *_MENUS)
        chosen = {name: value for name in options if (value := getattr(self, name)) != "AUTO"}
        try:
            points = rig_pieces(selected_owners(context), **chosen)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        _select_only(points[-1], context)
        self.report({"INFO"}, f"Rigged a limb from {points[0]} to {points[-1]}")
        return {"FINISHED"}


def _select_only(point: TransformRef, context: Any) -> None:
    """Leave the tip ready to be grabbed."""
    if point.bone:
        for bone in point.object.pose.bones:
            set_selected(bone, bone.name == point.bone)
        point.object.data.bones.active = point.owner.bone
    else:
        for each in context.selected_objects:
            each.select_set(False)
        point.object.select_set(True)
        context.view_layer.objects.active = point.object


CLASSES = (TETHER_OT_rig_limb,)
