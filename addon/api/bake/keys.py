"""Write baked curves into a new action, and silence whatever else moved their owners."""

from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data.stacks import TransformRef, find_stack
from ...engine.helpers.carriers import carriers_of
from ...maths.arrays import Floats
from .journal import Journal

CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
SUFFIX = " Baked"
_LINEAR = 1  # The number of that interpolation, for `foreach_set`.
_PLAIN_BLENDING = {"action_blend_type": "REPLACE", "action_influence": 1.0, "action_extrapolation": "HOLD"}


class Keyer:
    """Gives an object an action of its own, which holds all that its earlier one did, and keys into that."""

    def __init__(self, holder: Any, times: Floats, journal: Journal) -> None:
        self._holder, self._times, self._journal = holder, times, journal
        if not holder.animation_data:
            holder.animation_data_create()
            journal.callback(holder.animation_data_clear)
        self._animation = holder.animation_data
        self.action = self._take_over()
        self._curves = _by_path(shim.curves_in(self.action, self._animation))
        self._drivers = _by_path(self._animation.drivers)
        strips = [(action, user) for action, user in shim.played_actions(holder) if user != self._animation]
        self._in_strips = {curve.data_path for action, user in strips for curve in shim.curves_in(action, user)}

    def key(self, ref: TransformRef, values: dict[str, Floats]) -> None:
        """Have these values alone place an owner or helper."""
        owner, group = ref.owner, ref.bone or "Object Transforms"
        for name in CHANNELS:
            path = owner.path_from_id(name)
            self._silence(path)
            for index, column in enumerate(values[name].T if name in values else ()):
                self._add_curve(path, index, group, column)
        carriers = carriers_of(owner)
        for constraint in owner.constraints:
            if constraint not in carriers:
                self._hold(ref, constraint, "mute", value=True)
                self._hold(ref, constraint, "enabled", value=False)
        if (stack := find_stack(ref)) and stack.constraints:
            self._hold(ref, stack, "enabled", value=False)

    def _take_over(self) -> Any:
        animation, journal = self._animation, self._journal
        earlier, slot = animation.action, shim.slot_in_use(animation)
        is_kept = bool(earlier and shim.curves_in(earlier, animation))
        if earlier and not earlier.library:
            journal.assign(earlier, "use_fake_user", True)
        if is_kept and _blends_with_strips(animation):
            self._push_down(earlier, slot)
            is_kept = False
        action = earlier.copy() if is_kept else bpy.data.actions.new(self._holder.name)
        journal.callback(bpy.data.actions.remove, action)
        action.name = self._holder.name + SUFFIX
        action.use_fake_user = action.use_frame_range = False
        journal.callback(shim.play, animation, earlier, slot)
        shim.play(animation, action, slot)
        shim.remove_other_slots(animation)
        for name, value in _PLAIN_BLENDING.items():
            journal.assign(animation, name, value)
        return action

    def _push_down(self, action: Any, slot: str | None) -> None:
        """Move the active action into a strip that blends as it did. Baked keys must replace, not blend."""
        animation = self._animation
        tracks = animation.nla_tracks
        if tracks.active:
            self._journal.callback(setattr, tracks, "active", tracks.active)
        track = tracks.new()
        self._journal.callback(tracks.remove, track)
        track.name = action.name
        strip = track.strips.new(action.name, 0, action)
        shim.play(strip, action, slot)
        strip.frame_start_ui = strip.action_frame_start
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        strip.influence = animation.action_influence
        strip.use_animated_influence = True

    def _hold(self, ref: TransformRef, struct: Any, name: str, *, value: bool) -> None:
        path = struct.path_from_id(name)
        self._silence(path)
        self._journal.assign(struct, name, value)
        # Strips may be shared, so they are left alone, and a key above them has the last word.
        if path in self._in_strips:
            self._add_curve(path, 0, ref.bone or "Tether", np.array([float(value)]))

    def _silence(self, path: str) -> None:
        for curve in self._curves.pop(path, ()):
            shim.curves_in(self.action, self._animation).remove(curve)
        for driver in self._drivers.get(path, ()):
            self._journal.assign(driver, "mute", True)

    def _add_curve(self, path: str, index: int, group: str, values: Floats) -> None:
        curve = shim.new_curve(self._holder, path, index, group)
        points = curve.keyframe_points
        points.add(len(values))
        points.foreach_set("co", np.column_stack([self._times[: len(values)], values]).astype(np.float32).ravel())
        points.foreach_set("interpolation", np.full(len(values), _LINEAR, np.int32))
        curve.update()


def _by_path(curves: Any) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for curve in curves:
        found.setdefault(curve.data_path, []).append(curve)
    return found


def _blends_with_strips(animation: Any) -> bool:
    has_strips = animation.use_nla and any(track.strips and not track.mute for track in animation.nla_tracks)
    return bool(has_strips and any(getattr(animation, name) != value for name, value in _PLAIN_BLENDING.items()))
