"""The modal drag: it turns events into rays for `tether.Drag`."""

import time
from typing import Any

import bpy
from bpy import props
from mathutils import Vector

from ...addon.api.drag.drag import Drag
from ...addon.api.drag.owners import suited_mode
from .keys import auto_key
from .pointer import Pointer, grabbed_owners, pick_owners
from .status import clear_status, show_keys, show_reading

_TICK = 1 / 60
_FRESH: Any = {"SKIP_SAVE"}  # The menu must not inherit the tool's settings.


class TETHER_OT_drag(bpy.types.Operator):
    """Move or turn the selection with the pointer, along its shapes and within its limits"""

    bl_idname = "tether.drag"
    bl_label = "Tether Drag"
    bl_options = {"UNDO", "BLOCKING"}

    mode: props.EnumProperty(
        name="Mode",
        items=(
            ("AUTO", "Auto", "Turn what is held in place or has one free axis, and move the rest"),
            ("MOVE", "Move", "Move with the pointer"),
            ("ROTATE", "Rotate", "Turn about the one free axis, or else the view axis"),
        ),
        options=_FRESH,
    )
    center_on_pointer: props.BoolProperty(
        name="Center on Pointer", description="Move the origin to the pointer, wherever you grab", options=_FRESH
    )
    follow_speed: props.FloatProperty(
        name="Follow Speed",
        description="How quickly the gap to the pointer closes, per second; 0 follows at once",
        min=0,
        soft_max=30,
        step=50,
        precision=1,
        options=_FRESH,
    )
    pick: props.BoolProperty(
        name="Pick",
        description="Grab what is under the pointer, and let go when the button is released",
        options={"HIDDEN", "SKIP_SAVE"},
    )

    @classmethod
    def poll(cls: Any, context: Any) -> bool:
        cls.poll_message_set("Drag in the 3D Viewport, in Object Mode or Pose Mode")
        return context.mode in ("OBJECT", "POSE") and getattr(context.area, "type", None) == "VIEW_3D"

    def invoke(self, context: Any, event: Any) -> Any:
        self._pointer = Pointer(context, event)
        owners = pick_owners(context, self._pointer.place) if self.pick else grabbed_owners(context)
        if not owners and self.pick:
            return {"PASS_THROUGH"}
        try:
            self._drag = self._start(context, owners)
        except ValueError as error:
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}
        self._button = event.type if self.pick else "LEFTMOUSE"
        self._is_held: bool = self.pick
        self._has_begun = False
        self._last_time = time.monotonic()
        manager, window = context.window_manager, context.window
        self._timer = manager.event_timer_add(_TICK, window=window) if self.follow_speed else None
        window.cursor_modal_set("SCROLL_XY" if self._drag.mode == "MOVE" else "HAND")
        show_keys(context)
        show_reading(context, self._drag)
        manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Any, event: Any) -> Any:
        try:
            return self._handle(context, event)
        except Exception:  # Blender drops an operator that raises, without calling `cancel`.
            self.cancel(context)
            raise

    def cancel(self, context: Any) -> None:
        self._leave(context)
        self._drag.cancel()

    def _start(self, context: Any, owners: list[Any]) -> Drag:
        if not owners:
            raise ValueError("Nothing is selected to drag")
        mode = suited_mode(owners[0]) if self.mode == "AUTO" else self.mode
        ray, axis = self._pointer.ray(context), self._pointer.view_axis(context)
        drag = Drag(owners, *ray, mode, self.center_on_pointer, self.follow_speed, view_axis=axis)
        if drag.is_locked:
            channels = "location is locked, or the bone is connected" if mode == "MOVE" else "rotation is locked"
            raise ValueError(f'"{drag.owners[0].name}" cannot be dragged: its {channels}')
        return drag

    def _handle(self, context: Any, event: Any) -> set[str]:
        is_press = event.value == "PRESS"
        if event.type == self._button:
            if event.value == "RELEASE" and self._is_held:
                return self._confirm(context)
            self._is_held = event.value != "RELEASE"
        elif event.type in ("RET", "NUMPAD_ENTER", "SPACE") and is_press:
            return self._confirm(context)
        elif (event.type in ("ESC", "RIGHTMOUSE") and is_press) or not self._drag.owners:
            self.cancel(context)
            return {"CANCELLED"}
        elif event.type == "MOUSEMOVE":
            self._pointer.follow(event)
            # A click that selects must not nudge or key anything.
            travel = (Vector((event.mouse_x, event.mouse_y)) - self._pointer.pressed_at).length
            self._has_begun |= travel > context.preferences.inputs.drag_threshold_mouse * self.pick
        if event.type == ("TIMER" if self._timer else "MOUSEMOVE"):
            self._step(context)
        return {"RUNNING_MODAL"}

    def _step(self, context: Any) -> None:
        before, self._last_time = self._last_time, time.monotonic()
        if self._has_begun:
            self._drag.move(*self._pointer.ray(context), dt=self._last_time - before)
            show_reading(context, self._drag)

    def _confirm(self, context: Any) -> set[str]:
        self._drag.confirm()
        if warning := auto_key(context, self._drag.changed_channels()):
            self.report({"WARNING"}, warning)
        self._leave(context)
        return {"FINISHED"}

    def _leave(self, context: Any) -> None:
        if self._timer:
            context.window_manager.event_timer_remove(self._timer)
        if context.window:  # Not while Blender closes it.
            context.window.cursor_modal_restore()
            clear_status(context)


CLASSES = (TETHER_OT_drag,)
