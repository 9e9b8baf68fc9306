"""Bake the selected owners."""

from typing import Any

import bpy
from bpy.props import IntProperty

from ..addon.api.bake.bake import bake
from ..addon.api.bake.owners import LAST_FRAME
from ..addon.data.stacks import TransformRef
from ..addon.maths.tolerances import NOTICEABLE
from .selection import selected_owners

_RANGE = ("frame_start", "frame_end")
_FRAME: dict[str, Any] = {"min": -LAST_FRAME, "max": LAST_FRAME, "options": {"SKIP_SAVE"}}


class TETHER_OT_bake(bpy.types.Operator):
    """Key the shown motion of the selection and turn its stacks off, so that it plays and exports without Tether"""

    bl_idname = "tether.bake"
    bl_label = "Bake"
    bl_options = {"REGISTER", "UNDO"}

    frame_start: IntProperty(name="Start Frame", description="First frame to key; by default the scene's", **_FRAME)
    frame_end: IntProperty(name="End Frame", description="Last frame to key; by default the scene's", **_FRAME)

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select objects in Object Mode, or bones in Pose Mode")
        return context.mode in {"OBJECT", "POSE"} and bool(selected_owners(context))

    def invoke(self, context: Any, _event: Any) -> Any:
        self._default_to_scene(context.scene)
        return context.window_manager.invoke_props_dialog(self, confirm_text="Bake")

    def execute(self, context: Any) -> Any:
        self._default_to_scene(context.scene)
        manager = context.window_manager
        manager.progress_begin(0, 1)
        try:
            result = bake(
                selected_owners(context), self.frame_start, self.frame_end, on_progress=manager.progress_update
            )
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        finally:
            manager.progress_end()
        summary = f"Baked {len(result.owners)} owner(s), {len(result.helpers)} with a shear helper. "
        summary += f"Largest error: {result.error:.2g}"
        if result.error > NOTICEABLE:
            self.report(
                {"WARNING"}, f"{summary}, on {TransformRef.of(result.error_owner)} at frame {result.error_frame}"
            )
        else:
            self.report({"INFO"}, summary)
        return {"FINISHED"}

    def _default_to_scene(self, scene: Any) -> None:
        for name in _RANGE:
            if not self.properties.is_property_set(name):
                setattr(self, name, getattr(scene, name))


CLASSES = (TETHER_OT_bake,)
