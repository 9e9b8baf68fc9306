"""Add Control."""

from typing import Any

import numpy as np
from bpy import props
from bpy.types import Operator
from mathutils import Matrix

from ..addon.api.controls.adding import KINDS, SETTINGS, SETTINGS_OF, add_control
from ..addon.api.controls.tracks import is_track, track_of
from ..addon.data.properties import plain_property
from ..addon.data.stacks import Owner, TransformRef
from ..addon.maths.axes import nearest_quarter_turns
from .drag.grabbing import select_only
from .selection import active_owner, selected_owners
from .stack_operator import view_rotation
from .translation import Layout


class TETHER_OT_add_control(Operator):
    """Add a slider, dial or joystick at the 3D cursor, or a resizer to the selection. Pose Mode makes it of bones"""

    bl_idname = "tether.add_control"
    bl_label = "Add Control"
    bl_options = {"REGISTER", "UNDO"}

    __annotations__ = {
        **{name: plain_property(setting) for name, setting in {"type": KINDS, **SETTINGS}.items()},
        "name": props.StringProperty(name="Name", description="The knob's; by default its type", options={"SKIP_SAVE"}),
        # Kept for the redo panel, while the view moves on.
        "view": props.FloatVectorProperty(subtype="EULER", options={"HIDDEN", "SKIP_SAVE"}),
    }

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Go to Object Mode, or to Pose Mode for a control made of bones")
        return context.mode in ("OBJECT", "POSE")

    def draw(self: Any, _context: Any) -> None:
        layout = Layout(self.layout)
        layout.use_property_split = True
        for name in ("type", "name", *SETTINGS_OF[self.type]):
            layout.prop(self, name)

    def execute(self: Any, context: Any) -> Any:
        if not self.properties.is_property_set("view"):
            view = view_rotation(context)
            self.view = (np.pi / 2, 0, 0) if view is None else Matrix(nearest_quarter_turns(view).tolist()).to_euler()
        active = active_owner(context)
        active = active if active in selected_owners(context) else None
        is_posing, is_resizer = context.mode == "POSE", self.type == "RESIZER"
        try:
            if is_resizer and active is None:
                raise ValueError("Select the object or bone to resize")
            control = add_control(
                self.type,
                active if is_resizer else None,
                name=self.name,
                matrix=Matrix.LocRotScale(context.scene.cursor.location, self.view, None),
                parent=_board(active) if is_posing else None,
                armature=context.object if is_posing else None,
                **{name: getattr(self, name) for name in SETTINGS_OF[self.type]},
            )
        except ValueError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        select_only(context, [TransformRef.of(control.knob)])
        return {"FINISHED"}


def _board(bone: Any) -> Owner | None:
    """Return the bone that a new control hangs from. Beside another control, that is the other's."""
    if bone and track_of(TransformRef.of(bone)):
        bone = bone.parent
    board: Owner | None = bone.parent if bone and is_track(TransformRef.of(bone)) else bone
    return board


CLASSES = (TETHER_OT_add_control,)
