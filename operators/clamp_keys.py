"""Stop the selection's keys at its limits."""

from typing import Any

import bpy

from ..addon.api.drag.clamp_keys import clamp_keys
from ..addon.api.wording import counted
from ..addon.data.stacks import TransformRef, find_stack
from .progress import showing_progress
from .selection import selected_owners


class TETHER_OT_clamp_keys(bpy.types.Operator):
    """Bring the selection's keys back to its hard limits and snaps, so that motion leaves a limit on time"""

    bl_idname = "tether.clamp_keys"
    bl_label = "Clamp Keys"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Select something that has keys and Tether constraints")
        refs = map(TransformRef.of, selected_owners(context))
        return any(getattr(ref.object.animation_data, "action", None) and find_stack(ref) for ref in refs)

    def execute(self, context: Any) -> Any:
        try:
            with showing_progress(context) as show:
                count = clamp_keys(selected_owners(context), on_progress=show)
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        self.report({"INFO"}, f"Clamped {counted(count, 'key')}" if count else "No key is past a hard limit")
        return {"FINISHED"}


CLASSES = (TETHER_OT_clamp_keys,)
