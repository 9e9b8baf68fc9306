"""The modal drag: it turns events into rays for `tether.Drag`."""

import time
from typing import Any

import bpy
from bpy import props
from mathutils import Vector

from ...addon.api.arguments import refs_of
from ...addon.api.drag.drag import Drag
from ...addon.api.drag.owners import suited_mode
from .grabbing import grabbed_owners, hand_selection_over, pick_owners
from .guidance import Guidance
from .keymap import TransformKeys
from .keys import auto_key
from .pointer import Pointer
from .status import clear_status, show_keys, show_reading

_TICK = 1 / 60
_MODES = {"TRANSLATE": "MOVE", "ROTATE": "ROTATE"}  # By the action of a key.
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
    continuous: props.BoolProperty(
        name="Continuous",
        description="Go the way that the pointer goes: jump no gap in a shape, and pass through no wall",
        default=True,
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
        self._pointer, self._keys = Pointer(context, event), TransformKeys(context)
        owners = pick_owners(context, self._pointer) if self.pick else grabbed_owners(context)
        if not owners and self.pick:
            return {"PASS_THROUGH"}
        self._grabbed = refs_of(owners)
        try:
            self._start(context, self.mode)
        except ValueError as error:
            self.report({"WARNING"}, str(error))
            return {"CANCELLED"}
        self._button = event.type if self.pick else "LEFTMOUSE"
        self._is_held: bool = self.pick
        self._has_begun = self._has_recorded = False
        self._last_time = time.monotonic()
        manager, window = context.window_manager, context.window
        self._timer = manager.event_timer_add(_TICK, window=window) if self.follow_speed else None
        show_keys(context, self._keys)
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

    def _start(self, context: Any, mode: str) -> None:
        if not (owners := [ref.owner for ref in self._grabbed]):
            raise ValueError("Nothing is selected to drag")
        ray, axis = self._pointer.ray(context, is_at_press=True), self._pointer.view_axis(context)
        mode = suited_mode(owners[0], ray) if mode == "AUTO" else mode
        drag = Drag(
            owners,
            ray.origin,
            ray.direction,
            mode,
            self.center_on_pointer,
            self.follow_speed,
            view_axis=axis,
            continuous=self.continuous,
        )
        if drag.is_locked:
            channels = "location is locked, or the bone is connected" if mode == "MOVE" else "rotation is locked"
            raise ValueError(f'"{drag.owners[0].name}" cannot be dragged: its {channels}')
        self._drag, self._guidance = drag, Guidance(context, self._keys, self._pointer.region(context), drag)
        context.window.cursor_modal_set("SCROLL_XY" if mode == "MOVE" else "HAND")
        show_reading(context, drag)

    def _switch(self, context: Any, mode: str) -> None:
        """Start again in another mode, or where that is locked, in this one."""
        self._drag.cancel()
        try:
            self._start(context, mode)
        except ValueError as error:
            self.report({"WARNING"}, str(error))
            self._start(context, self._drag.mode)

    def _handle(self, context: Any, event: Any) -> set[str]:
        actions = self._keys.actions(event)
        if "CANCEL" in actions or not self._drag.owners:
            self.cancel(context)
            # Recorded keys stay, as they do after G, so they need an undo step.
            return {"FINISHED" if self._has_recorded else "CANCELLED"}
        if event.type == self._button:
            if event.value == "RELEASE" and self._is_held:
                return self._confirm(context)
            self._is_held = event.value != "RELEASE"
        elif "CONFIRM" in actions:
            return self._confirm(context)
        mode = next((_MODES[each] for each in actions if each in _MODES), self._drag.mode)
        if is_switched := mode != self._drag.mode:
            self._switch(context, mode)
        is_guided = self._guidance.take(context, event, actions)
        self._has_begun |= self._guidance.is_typed
        if event.type == "MOUSEMOVE":
            self._pointer.follow(event, is_precise=self._keys.is_held("PRECISION", event))
            # A click that selects must not nudge or key anything.
            travel = (Vector((event.mouse_x, event.mouse_y)) - self._pointer.pressed_at).length
            self._has_begun |= travel > context.preferences.inputs.drag_threshold_mouse * self.pick
        is_new_frame = event.type.startswith("TIMER") and context.screen.is_animation_playing
        if is_switched or is_guided or is_new_frame or event.type == ("TIMER" if self._timer else "MOUSEMOVE"):
            self._step(context)
        return {"RUNNING_MODAL"}

    def _step(self, context: Any) -> None:
        before, self._last_time = self._last_time, time.monotonic()
        if self._has_begun:
            self._drag.move(*self._pointer.ray(context), dt=self._last_time - before)
            if context.screen.is_animation_playing and context.scene.tool_settings.use_keyframe_insert_auto:
                self._drag.settle()
                auto_key(context, self._drag.changed_channels())
                self._has_recorded = True
        show_reading(context, self._drag, self._guidance.text())

    def _confirm(self, context: Any) -> set[str]:
        if context.screen.is_animation_playing:
            self._step(context)  # A new frame may have put the keyed pose back.
        self._drag.confirm()
        if changed := self._drag.changed_channels():
            hand_selection_over(context, self._grabbed, self._drag.owners)
        if warning := auto_key(context, changed):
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
