"""Make the selection's motion paths show what Tether does."""

from typing import Any

import bpy

from ..addon.api.motion_paths import update_motion_paths
from ..addon.api.wording import counted
from .selection import selected_owners


class TETHER_OT_update_motion_paths(bpy.types.Operator):
    """Update the selection's motion paths with Tether's constraints, which Blender 5 leaves out of them"""

    bl_idname = "tether.update_motion_paths"
    bl_label = "Update Motion Paths"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Nothing selected has a motion path; calculate one first")
        return any(owner.motion_path for owner in selected_owners(context))

    def execute(self, context: Any) -> Any:
        self.report({"INFO"}, f"Updated {counted(update_motion_paths(selected_owners(context)), 'motion path')}")
        return {"FINISHED"}


CLASSES = (TETHER_OT_update_motion_paths,)
