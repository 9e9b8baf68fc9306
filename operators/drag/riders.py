"""Blender's own G on an owner that Path Progress places. Blender moves and keys its location, which shows nothing.

So while the transform runs its motion is turned into the number, and afterwards the location and its keys are put back.
Blender has stored the undo step by then, so that is done again whenever the step returns.
"""

from collections import deque
from typing import Any

import bpy
import numpy as np

from ...addon.api.drag.channels import RotationChannels, read_channel
from ...addon.api.drag.clamp_keys import keys_of
from ...addon.api.drag.grip import Grip
from ...addon.api.drag.ride import Ride
from ...addon.data.animation import curves_in
from ...addon.data.stacks import TransformRef, find_stack, holders
from ...addon.engine.results.owner import inspect, solved
from ..selection import selected_owners
from .keys import auto_key, key_progress
from .late_fixes import MOST_FIXES

_CLING = 0.05  # G's pointer strays from a curve, and must not change to another part where the two cross.
_Keys = dict[tuple[str, int], dict[float, tuple[Any, ...]]]  # By F-curve, then frame.
_KEY_PARTS = ("co", "handle_left", "handle_right")


class Rider:
    """One owner in one transform. Make it while the depsgraph's copies are still as they were before that."""

    def __init__(self, ref: TransformRef, ride: Ride, depsgraph: Any) -> None:
        self._ride, self._place, self._session_uid, self._bone = ride, ride.place, ref.object.session_uid, ref.bone
        evaluated, names = ref.object.evaluated_get(depsgraph), ("location", RotationChannels(ref.owner).name, "scale")
        self._start = {name: getattr(ref.within(evaluated), name)[:] for name in names}
        self._keys = _read_keys(evaluated, [ref.owner.path_from_id(name) for name in names])
        self._moving: Any = None
        self._stored: tuple[Any, ...] = ()  # What Blender's undo step holds.
        self._is_keyed = False

    def follow(self, context: Any, ref: TransformRef) -> None:
        if self._moving is None:
            with solved(ref) as depsgraph:
                self._moving = Grip(ref, depsgraph).moving
        shift = self._moving @ (read_channel(ref, "location") - self._start["location"])
        self._ride.go_to(ref, self._place + shift, _CLING)
        if context.screen.is_animation_playing:
            auto_key(context, [(ref, self._ride.path(ref))])

    def finish(self, context: Any, ref: TransformRef, *, is_confirmed: bool) -> None:
        """Only `is_confirmed` tells a whole lap from a transform that was cancelled."""
        if is_confirmed or ref.owner.location[:] != self._start["location"]:
            self._stored, self._is_keyed = self._state(ref), context.scene.tool_settings.use_keyframe_insert_auto
            self.follow(context, ref)
            _finished.append(self)
        else:
            self._ride.write(ref, self._ride.start)
        self._put_right(context, ref)

    def repeat(self, context: Any, objects: dict[int, Any]) -> None:
        """Put the undo step right if it has come back."""
        ref = TransformRef(objects.get(self._session_uid), self._bone)
        stack = ref.object and ref.exists() and find_stack(ref)
        if stack and stack.constraints.get(self._ride.name) and self._state(ref) == self._stored:
            self._put_right(context, ref)

    def _put_right(self, context: Any, ref: TransformRef) -> None:
        ref.owner.location = self._start["location"]
        still = [name for name, values in self._start.items() if getattr(ref.owner, name)[:] == values]
        _put_keys_back(ref.object, list(map(ref.owner.path_from_id, still)), self._keys)
        self._ride.write(ref, self._ride.progress)
        if self._is_keyed:
            auto_key(context, [(ref, self._ride.path(ref))])

    def _state(self, ref: TransformRef) -> tuple[Any, ...]:
        scene: Any = bpy.context.scene
        paths = [*map(ref.owner.path_from_id, self._start), self._ride.path(ref)]
        progress = ref.object.path_resolve(paths[-1])
        return scene.frame_current_final, ref.owner.location[:], progress, _read_keys(ref.object, paths)


_finished: deque[Rider] = deque(maxlen=MOST_FIXES)


def ride_of(ref: TransformRef, depsgraph: Any) -> Ride | None:
    """Return an owner's ride as it was last solved. This updates nothing."""
    stack = find_stack(ref)
    may_ride = depsgraph and stack and any(each.use_path_progress for each in stack.slots)
    return Ride.of(ref, inspect(ref, depsgraph)) if may_ride else None


def repeat_rides() -> None:
    objects = {each.session_uid: each for each in holders(bpy.data.objects)} if _finished else {}
    for rider in reversed(_finished):
        rider.repeat(bpy.context, objects)


def forget_rides() -> None:
    _finished.clear()


def key_selected_riders(context: Any) -> None:
    """After Insert Keyframe: a key on a rider's location is meant to hold its place, so key that too."""
    frame, depsgraph, keytype = (
        context.scene.frame_current,
        context.view_layer.depsgraph,
        context.scene.tool_settings.keyframe_type,
    )
    rides = {ref: ride_of(ref, depsgraph) for ref in map(TransformRef.of, selected_owners(context))}
    due = [(ref, ride.path(ref)) for ref, ride in rides.items() if ride and frame in dict(keys_of(ref, "location"))]
    for ref, path in due:
        key_progress(ref, path, keytype=keytype)
    if due:
        bpy.ops.ed.undo_push(message="Key Path Progress")


def _curves(animated: Any) -> Any:
    animation = animated.animation_data
    return curves_in(animation.action, animation) if animation and animation.action else ()


def _read_keys(animated: Any, paths: list[str]) -> _Keys:
    return {
        (curve.data_path, curve.array_index): {
            key.co.x: (*(getattr(key, part)[:] for part in _KEY_PARTS), key.type) for key in curve.keyframe_points
        }
        for curve in _curves(animated)
        if curve.data_path in paths
    }


def _put_keys_back(animated: Any, paths: list[str], before: _Keys) -> None:
    curves = _curves(animated)
    for (path, index), present in _read_keys(animated, paths).items():
        curve, keys = curves.find(path, index=index), before.get((path, index))
        if keys is None:
            curves.remove(curve)
        elif keys != present:
            points = curve.keyframe_points
            for number in np.flatnonzero([frame not in keys for frame in present])[::-1].tolist():
                points.remove(points[number], fast=True)
            for key in points:
                key.co, key.handle_left, key.handle_right, key.type = keys[key.co.x]
            curve.update()
