"""Turn Round, Move Joint, and bringing a limb in front."""

from typing import Any

from bpy import props
from bpy.types import Operator
from bpy_extras.view3d_utils import region_2d_to_location_3d

from ..addon.api.limb.carried import bones_carrying
from ..addon.api.limb.draw_order import ORDERS, PROPERTY, control_and_base, set_order
from ..addon.api.limb.move_joint import move_joint
from ..addon.api.limb.roots import is_cutout, turn_round
from .stack_operator import active_ref


def _cutout_of(context: Any) -> Any:
    """Return the active cut-out's armature, which any of its art stands for."""
    active = context.active_object if context.mode in ("OBJECT", "POSE") else None
    rigs = [active, *(bone.object for bone in bones_carrying(active))] if active else []
    return next(filter(is_cutout, rigs), None)


def _attempt(operator: Operator, action: Any, *arguments: Any) -> Any:
    try:
        action(*arguments)
    except ValueError as error:
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    return {"FINISHED"}


class TETHER_OT_turn_round(Operator):
    """Mirror the cut-out where it stands, from this frame on"""

    bl_idname = "tether.turn_round"
    bl_label = "Turn Round"
    bl_options = {"REGISTER", "UNDO"}

    key: props.BoolProperty(
        name="Key", description="Key the turn, so that earlier frames stay", default=True, options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a bone or the art of a cut-out that has a rigged limb")
        return _cutout_of(context) is not None

    def execute(self, context: Any) -> Any:
        return _attempt(self, turn_round, _cutout_of(context), self.key)


class TETHER_OT_move_joint(Operator):
    """Click where the active bone's joint should be. The art stays as it was drawn"""

    bl_idname = "tether.move_joint"
    bl_label = "Move Joint"
    bl_options = {"REGISTER", "UNDO"}

    place: props.FloatVectorProperty(
        name="Place", description="The joint, in the world", subtype="TRANSLATION", options={"SKIP_SAVE"}
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a bone of a cut-out, in Pose Mode")
        return bool(context.active_pose_bone and context.mode == "POSE" and is_cutout(context.active_object))

    def invoke(self, context: Any, _event: Any) -> Any:
        if self.properties.is_property_set("place") or not (context.area and context.area.type == "VIEW_3D"):
            return self.execute(context)
        context.window.cursor_modal_set("CROSSHAIR")
        context.workspace.status_text_set("Click where the joint should be. Right click or Esc cancels")
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        if event.type not in ("LEFTMOUSE", "RIGHTMOUSE", "ESC"):
            return {"PASS_THROUGH" if event.type.startswith(("MIDDLE", "WHEEL", "TRACKPAD")) else "RUNNING_MODAL"}
        if event.value != "PRESS":
            return {"RUNNING_MODAL"}
        self.cancel(context)
        for region in context.area.regions if event.type == "LEFTMOUSE" else ():
            x, y = event.mouse_x - region.x, event.mouse_y - region.y
            if region.type == "WINDOW" and 0 <= x < region.width and 0 <= y < region.height:
                head = context.active_object.matrix_world @ context.active_pose_bone.head
                self.place = region_2d_to_location_3d(region, region.data, (x, y), head)
                return self.execute(context)
        return {"CANCELLED"}

    def cancel(self, context: Any) -> None:
        context.window.cursor_modal_restore()
        context.workspace.status_text_set(None)

    def execute(self, context: Any) -> Any:
        place = self.place if self.properties.is_property_set("place") else context.scene.cursor.location
        return _attempt(self, move_joint, context.active_pose_bone, place)


class TETHER_OT_set_order(Operator):
    """Bring the limb in front of the rest of the character, or behind it. This can be keyed"""

    bl_idname = "tether.set_order"
    bl_label = "Order"
    bl_options = {"REGISTER", "UNDO"}

    order: props.EnumProperty(name="Order", items=[(name, *item[:2]) for name, item in ORDERS.items()], default="FRONT")

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select a bone of a cut-out's limb, in Pose Mode")
        return bool((ref := active_ref(context)) and control_and_base(ref))

    def execute(self, context: Any) -> Any:
        return _attempt(self, self._set, context.active_pose_bone, context.scene)

    def _set(self, bone: Any, scene: Any) -> None:
        control, path = set_order(bone, self.order), f'["{PROPERTY}"]'
        if scene.tool_settings.use_keyframe_insert_auto:
            control.keyframe_insert(path, group=control.name)


CLASSES = (TETHER_OT_turn_round, TETHER_OT_move_joint, TETHER_OT_set_order)
