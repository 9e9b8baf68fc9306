"""The Rig Limb operator."""

from typing import Any

import bpy
from bpy import props
from bpy.types import Operator, PropertyGroup

from ..addon.api.limb.layers import choices_in
from ..addon.api.limb.points import POINT_SIZE, add_points
from ..addon.api.limb.rigging import rig_pieces
from ..addon.data.stacks import Owner, TransformRef
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.limb.two_points import TwoPoints
from .names import TetherName
from .selection import selected_owners, set_selected
from .stack_operator import StackOperator

_SHARED = ("volume_mode", "depth_axis", "volume")
_POINTS_ONLY = ("roll", "skew")
_FRESH: Any = {"SKIP_SAVE"}  # What suited the last limb says nothing about the next.
_IK_PIECES = 3  # Two segments and their end.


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


class TetherLayerChoice(PropertyGroup):
    use: props.BoolProperty(name="Use", description="Make this layer a piece of the limb")


class TETHER_OT_rig_limb(Operator):
    """Make the selected bones, art or Grease Pencil layers one stretchy limb, with controls to animate"""

    bl_idname = "tether.rig_limb"
    bl_label = "Rig Limb"
    bl_options = {"REGISTER", "UNDO"}

    control: props.EnumProperty(
        name="Control",
        description="How the limb is animated",
        items=(
            ("POINTS", "Points", "A point at each joint, with a piece stretched between each two"),
            ("IK", "IK", "A goal for the hand or foot, which is the last piece, and a pole for the elbow or knee"),
        ),
        options=_FRESH,
    )
    layers: props.CollectionProperty(
        name="Layers", description="The Grease Pencil layers that are the pieces", type=TetherName, options=_FRESH
    )
    choices: props.CollectionProperty(type=TetherLayerChoice, options={"HIDDEN", "SKIP_SAVE"})  # Layers to tick.
    bendy: props.BoolProperty(
        name="Bendy", description="Curve smoothly through the joints and spread the twist, with B-Bones", options=_FRESH
    )
    volume_mode: _menu("volume_mode")
    depth_axis: _menu("depth_axis")
    roll: _menu("roll")
    volume: _number("volume", soft_min=-1, soft_max=2)
    skew: _number("skew", min=0, max=1)
    point_size: props.FloatProperty(
        name="Control Size",
        description="The radius of the controls, as a share of a piece's length",
        default=POINT_SIZE,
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
    from_bones: props.BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # For the redo panel: art ends in Pose Mode too.

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a limb's pieces in Object Mode, or its bones in Pose Mode")
        return context.mode in ("OBJECT", "POSE") and bool(selected_owners(context))

    def draw(self, _context: Any) -> None:
        layout: Any = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        layout.row().prop(self, "control", expand=True)
        column = layout.column(heading="Layers", align=True)
        for layer in self.choices:
            column.prop(layer, "use", text=layer.name, translate=False)
        has_points = self.control == "POINTS"
        is_shown = {"bendy": not (self.layers or self.choices), "reverse": has_points or not self.from_bones}
        is_shown |= {"disconnect": has_points and self.from_bones} | dict.fromkeys(_POINTS_ONLY, has_points)
        for name in ("bendy", *_SHARED, *_POINTS_ONLY, "point_size", "reverse", "disconnect"):
            if is_shown.get(name, True):
                layout.prop(self, name)

    def invoke(self, context: Any, event: Any) -> Any:
        owners = selected_owners(context)
        choices = choices_in(owners[0]) if context.mode == "OBJECT" and len(owners) == 1 else []
        asks_for_layers = len(choices) > 1 and not self.layers
        if not self.properties.is_property_set("control"):
            self.control = "IK" if asks_for_layers or max(len(owners), len(self.layers)) >= _IK_PIECES else "POINTS"
        if asks_for_layers:
            for choice in choices:
                self.choices.add().name = choice.name
            return context.window_manager.invoke_props_dialog(self, title="Tick the limb's layers", confirm_text="Rig")
        bones = context.selected_pose_bones if context.mode == "POSE" else ()
        if self.control == "POINTS" and any(each.bone.use_connect for each in bones):
            message = "A connected bone cannot follow a point. Parenting is kept."
            return context.window_manager.invoke_confirm(
                self, event, title="Disconnect the limb's bones?", message=message, confirm_text="Disconnect and Rig"
            )
        return self.execute(context)

    def execute(self, context: Any) -> Any:
        self.from_bones, has_points = context.mode == "POSE", self.control == "POINTS"
        options = ("bendy", "reverse", "disconnect", "point_size", *_SHARED, *_POINTS_ONLY * has_points)
        chosen = {name: value for name in options if (value := getattr(self, name)) != "AUTO"}
        layers = [*self.layers.keys(), *(layer.name for layer in self.choices if layer.use)]
        try:
            if self.choices and not layers and not has_points:
                raise ValueError("Tick the limb's layers, with its hand or foot")
            limb = rig_pieces(selected_owners(context), self.control, layers=layers, **chosen)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        handle = TransformRef.of(limb.controls[-1 if has_points else 0])
        _select_only(handle, context)
        self.report({"WARNING" if limb.warning else "INFO"}, limb.warning or f"Rigged a limb that follows {handle}")
        return {"FINISHED"}


class TETHER_OT_add_points(StackOperator):
    """Make the points that this limb lacks, at the ends of its piece"""

    bl_idname = "tether.add_points"
    bl_label = "Make Points"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        add_points(owner, constraint)


def _select_only(control: TransformRef, context: Any) -> None:
    """Leave a control ready to be grabbed."""
    if context.mode == "OBJECT":
        for each in context.selected_objects:
            each.select_set(False)
        control.object.select_set(True)
        context.view_layer.objects.active = control.object
    if control.bone:
        bpy.ops.object.mode_set(mode="POSE")
        for bone in control.object.pose.bones:
            set_selected(bone, bone.name == control.bone)
        control.object.data.bones.active = control.owner.bone


CLASSES = (TetherLayerChoice, TETHER_OT_rig_limb, TETHER_OT_add_points)
