"""Affect Transform: while the user runs one of Blender's transforms, stop the channels that it writes.

The handlers only look: before an update, a channel that differs from its evaluated copy has just been written. A timer
clamps it, between Blender's events and its redraw. The same watch serves owners that Path Progress places, and
those that Attach holds.
"""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import bpy
import numpy as np

from ..addon.api.drag.channels import RotationChannels, read_channel
from ..addon.api.drag.clamp import clamp_channels
from ..addon.api.drag.grip import Grip
from ..addon.api.drag.held import Carry
from ..addon.data.stacks import TransformRef, existing_stack, holders, stacks_in
from ..addon.engine.frames.history import has_hold
from ..addon.engine.handler_lists import Handler, install, uninstall
from ..addon.engine.results.owner import inspect, solved
from ..addon.engine.threads import is_users_update
from ..addon.maths.arrays import Floats
from ..addon.maths.tolerances import NOTICEABLE
from .drag.late_fixes import fix_late, fix_recording, forget_late_fixes, repeat_late_fixes
from .drag.riders import Rider, forget_rides, key_selected_riders, repeat_rides, ride_of

_app: Any = bpy.app  # The type stubs lack its timers.
_Channel = tuple[TransformRef, str]


@dataclass
class _Transform:
    """One run of a transform."""

    window: Any
    channels: list[_Channel]  # Those of every owner with Affect Transform or a hold, and each rider's location.
    operator_before: int  # The address of the last operator that had finished when it was first seen.
    riders: dict[TransformRef, Rider] = field(default_factory=dict)  # Those that it has moved.
    start: dict[_Channel, Floats] = field(default_factory=dict)  # Of those that it has written.
    written: set[_Channel] = field(default_factory=set)  # Since the last clamp.
    unclamped: dict[_Channel, Floats] = field(default_factory=dict)  # Where Euler angles would be without Tether.
    clamped: dict[_Channel, Floats] = field(default_factory=dict)
    frames: set[float] = field(default_factory=set)  # On which it wrote. In playback there are many.
    moves: dict[_Channel, float] = field(default_factory=dict)  # How far it last took each from its start.
    is_clamping: bool = False


@dataclass
class _State:
    transform: _Transform | None = None
    last_moves: dict[_Channel, float] = field(default_factory=dict)  # Of the last one that was not cancelled.
    last_operator: int = 0  # The address of the last one that finished.


_state = _State()


def before_update(*_: Any) -> None:
    if not is_users_update():
        return
    last = _last_operator(manager := bpy.context.window_manager)
    address = _address_of_last(manager)
    # A quick transform may start and end between two updates.
    is_new, _state.last_operator = address != _state.last_operator, address
    if is_new and last and last.bl_idname.startswith("ANIM_OT_keyframe_insert"):
        _app.timers.register(_after_keying)
    if not _state.transform and (_transforming_window(manager) or (_is_transform(last) and (is_new or _is_repeated()))):
        _begin()
    if (transform := _state.transform) and not transform.is_clamping:
        _note_writes(transform)


def after_undo(*_: Any) -> None:
    _state.transform, _state.last_moves = None, {}
    repeat_late_fixes()
    repeat_rides()
    # Undo clears the list of operators, unless it is the redo panel's, which now runs the last one again.
    if _is_transform(_last_operator(bpy.context.window_manager)) and _begin().channels:
        bpy.context.evaluated_depsgraph_get()  # The copies to compare with.
        _begin()


def before_load(*_: Any) -> None:
    _state.transform, _state.last_moves = None, {}
    forget_late_fixes()
    forget_rides()


def _after_keying() -> None:
    context: Any = bpy.context
    for window in context.window_manager.windows[:1]:
        with context.temp_override(window=context.window or window):
            key_selected_riders(context)


def _last_operator(manager: Any) -> Any:
    operators = manager and manager.operators
    return operators[-1] if operators else None


def _address_of_last(manager: Any) -> int:
    return last.as_pointer() if (last := _last_operator(manager)) else 0


def _is_transform(operator: Any) -> bool:
    parts = (operator, *operator.macros) if operator else ()
    return any(each.bl_idname.startswith("TRANSFORM_OT_") for each in parts)


def _is_repeated() -> bool:
    """Repeat Last leaves the list of operators as it is. It shows only as a move that is as long as the last."""
    context: Any = bpy.context
    with suppress(ReferenceError):  # It has been deleted.
        for (ref, name), move in _state.last_moves.items() if context.view_layer.depsgraph else ():
            before = _evaluated(ref, name, context.view_layer.depsgraph)
            if before is not None and abs(_move(ref, name, np.array(before)) - move) < NOTICEABLE * move:
                return True
    return False


def _move(ref: TransformRef, name: str, start: Floats) -> float:
    """Return how far a channel is from `start`, in a measure that is the same wherever a transform starts."""
    if name == "location":
        return float(np.linalg.norm(read_channel(ref, name) - start))
    channels = RotationChannels(ref.owner)
    return (
        float(np.linalg.norm(channels.matrix(channels.start) - channels.matrix(start))) if name == channels.name else 0
    )


def _evaluated(ref: TransformRef, name: str, depsgraph: Any) -> Any:
    evaluated = ref.object.evaluated_get(depsgraph)
    is_there = ref.exists() and TransformRef(evaluated, ref.bone).exists()
    return getattr(ref.within(evaluated), name)[:] if is_there else None


def _transforming_window(manager: Any) -> Any:
    for window in manager.windows[:] if manager else ():
        if (running := window.modal_operators) and any(map(_is_transform, running)):
            return window
    return None


def _begin() -> _Transform:
    context: Any = bpy.context
    channels = []
    for ref, _, stack in (each for holder in holders(bpy.data.objects) for each in stacks_in(holder)):
        if (stack.affect_transform or has_hold(ref)) and ref.exists():
            channels += [(ref, "location"), (ref, RotationChannels(ref.owner).name)]
        elif any(each.use_path_progress for each in stack.slots) and ref.exists():
            channels.append((ref, "location"))
    window = _transforming_window(context.window_manager) or context.window or context.window_manager.windows[0]
    _state.transform = _Transform(window, channels, _state.last_operator)
    if not _app.timers.is_registered(_tick):
        _app.timers.register(_tick)
    return _state.transform


def _note_writes(transform: _Transform) -> None:
    if not (transform.channels and (depsgraph := transform.window.view_layer.depsgraph)):
        return
    for ref, name in transform.channels:
        if (before := _evaluated(ref, name, depsgraph)) is not None and before != getattr(ref.owner, name)[:]:
            if name == "location" and (ref, name) not in transform.start and (ride := ride_of(ref, depsgraph)):
                transform.riders[ref] = Rider(ref, ride, depsgraph)
            start = transform.start.setdefault((ref, name), np.array(before))
            transform.moves[ref, name] = _move(ref, name, start)
            transform.written.add((ref, name))
            transform.frames.add(depsgraph.scene_eval.frame_current_final)


def _tick() -> float | None:
    if (transform := _state.transform) is None:
        return None
    is_over = _transforming_window(bpy.context.window_manager) is None
    try:
        if transform.channels:
            context: Any = bpy.context
            with context.temp_override(window=transform.window):
                _follow(transform, context, is_over=is_over)
    except BaseException:
        transform.channels.clear()
        _state.transform = None
        raise
    if is_over:
        _state.transform = None
        _state.last_moves = {each: move for each, move in transform.moves.items() if move} or _state.last_moves
    return None if is_over else 0.0


def _follow(transform: _Transform, context: Any, *, is_over: bool) -> None:
    context.evaluated_depsgraph_get()
    written, transform.written, transform.is_clamping = transform.written, set(), True
    for ref, rider in transform.riders.items():
        if is_over:
            rider.finish(
                context, ref, is_confirmed=_address_of_last(context.window_manager) != transform.operator_before
            )
            context.evaluated_depsgraph_get()  # Seen any later, the way back would look like Repeat Last.
        elif (ref, "location") in written or context.screen.is_animation_playing:
            rider.follow(context, ref)
    written -= {(ref, "location") for ref in transform.riders}
    # Cancelling has put the start back, which may be past a limit.
    raw = {each: values for each in written if ((values := read_channel(*each)) != transform.start[each]).any()}
    carried = _uncarry(transform, [each for each in raw if has_hold(each[0])])
    if due := [each for each in raw if _is_affected(each[0]) and each not in carried]:
        owners: dict[TransformRef, dict[str, bool]] = {}
        for ref, name in due:
            owners.setdefault(ref, {})[name] = True
            _keep_turns(transform, ref, name)
        with solved(*owners) as depsgraph:
            clamp_channels(owners, depsgraph)
        transform.clamped.update({channel: read_channel(*channel) for channel in due})
    changes = [(*each, values) for each, values in raw.items() if (values != read_channel(*each)).any()]
    if is_over and changes:
        fix_late(context, changes)
    if is_over and len(transform.frames) > 1 and context.scene.tool_settings.use_keyframe_insert_auto:
        fix_recording(list({ref for ref, _ in transform.start if _is_affected(ref)}), transform.frames)
    transform.is_clamping = False


def _uncarry(transform: _Transform, channels: list[_Channel]) -> Collection[_Channel]:
    """Make held owners go the way that the pointer went, and return their channels."""
    if not channels:
        return ()
    with solved(*(ref for ref, _ in channels)) as depsgraph:
        grips = {(ref, name): Grip(ref, depsgraph) for ref, name in channels if Carry.of(ref, inspect(ref, depsgraph))}
        for (ref, name), grip in grips.items():
            grip.write(name, grip.uncarried(name, transform.start[ref, name]))
        depsgraph.update()
    return grips.keys()


def _is_affected(ref: TransformRef) -> bool:
    return bool(existing_stack(ref).affect_transform)


def _keep_turns(transform: _Transform, ref: TransformRef, name: str) -> None:
    """Blender spells each new rotation near the channels, so half a turn past a stop it would come round behind."""
    if name != "rotation_euler":
        return
    channel, channels = (ref, name), RotationChannels(ref.owner)
    angles, matrix = channels.start, channels.matrix(channels.start)
    if (before := transform.unclamped.get(channel)) is not None:
        # A typed angle jumps, and counts its own turns.
        is_gradual = np.trace(matrix @ channels.matrix(before).T) > 1
        if is_gradual and np.abs(angles - transform.clamped[channel]).max() <= np.pi:
            respelt = channels.spell(matrix, before)
            if np.abs(respelt - angles).max() > 1:
                angles = respelt
                ref.owner.rotation_euler = angles.tolist()
    transform.unclamped[channel] = angles


_HANDLERS = (
    *(Handler(event, before_update) for event in ("depsgraph_update_pre", "frame_change_pre")),
    *(Handler(event, after_undo) for event in ("undo_post", "redo_post")),
    Handler("load_pre", before_load),
)


def register() -> None:
    install(_HANDLERS)


def unregister() -> None:
    uninstall(_HANDLERS)
    for timer in filter(_app.timers.is_registered, (_tick, _after_keying)):
        _app.timers.unregister(timer)
    before_load()
