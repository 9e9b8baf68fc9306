"""Write baked curves into a new action, and silence whatever else moved their owners."""

from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data.stacks import TransformRef
from ...maths.arrays import Floats
from . import origins
from .journal import Journal
from .live_state import by_path, drivers_in, replaced_paths, switches_of

PLAIN_BLENDING = {"action_blend_type": "REPLACE", "action_influence": 1.0, "action_extrapolation": "HOLD"}
_LINEAR = 1  # The number of that interpolation, for `foreach_set`.


class Keyer:
    """Gives an object an action of its own, which holds all that its earlier one did, and keys into that.

    `source` is the action that it is a bake of, and `in_strips` the data paths that the object's NLA strips key.
    """

    def __init__(
        self, holder: Any, source: Any, times: Floats, in_strips: set[str], journal: Journal, *, is_clip: bool
    ) -> None:
        self._holder, self._times, self._in_strips, self._journal = holder, times, in_strips, journal
        self._animation = journal.animation_of(holder)
        self._source = source
        self._origin = origins.origin_of(self._animation.action) or origins.Origin(
            holder.name,
            source.name if source else "",
            shim.slot_in_use(self._animation),
            bool(source and source.use_fake_user),
            {} if is_clip else {name: getattr(self._animation, name) for name in PLAIN_BLENDING},
        )
        # The name that Blender gives an object's first action says nothing of its own.
        is_named = source and (is_clip or source.name != f"{holder.name}Action")
        self.name = (source.name if is_named else holder.name) + origins.SUFFIX
        self.action = self._take_over(is_clip=is_clip)
        self._curves = by_path(shim.curves_in(self.action, self._animation))
        self._drivers = drivers_in(holder)

    def key(self, ref: TransformRef, values: dict[str, Floats]) -> None:
        """Have these values alone place an owner or helper."""
        for path in replaced_paths(ref).values():
            self._silence(path)
        for name, columns in values.items():
            for index, column in enumerate(columns.T):
                self.add_curve(ref.owner.path_from_id(name), index, ref.bone or "Object Transforms", column)
        for label, switch in switches_of(ref).items():
            self._journal.assign(switch, "enabled", False)
            # Strips may be shared, so they are left alone, and a key above them has the last word.
            for name, value in {"enabled": 0.0, **({"mute": 1.0} if label else {})}.items():
                if (path := switch.path_from_id(name)) in self._in_strips:
                    self.add_curve(path, 0, ref.bone or "Tether", np.array([value]))

    def add_curve(self, path: str, index: int, group: str, values: Floats) -> None:
        """Key a channel from the first time on."""
        curve = shim.new_curve(self._holder, path, index, group)
        points = curve.keyframe_points
        points.clear()
        points.add(len(values))
        points.foreach_set("co", np.column_stack([self._times[: len(values)], values]).astype(np.float32).ravel())
        points.foreach_set("interpolation", np.full(len(values), _LINEAR, np.int32))
        curve.update()

    def finish(self, edited: set[int]) -> None:
        """Note where the action came from. `edited` are the digests of curves that are the user's own work."""
        self._origin.holder = self._holder.name
        self._origin.digests = sorted(set(origins.digests_of(shim.all_curves(self.action))) - edited)
        origins.mark(self.action, self._origin, self._source)

    def _take_over(self, *, is_clip: bool) -> Any:
        animation, journal, source = self._animation, self._journal, self._source
        earlier, slot = animation.action, shim.slot_in_use(animation)
        is_kept = bool(earlier and shim.curves_in(earlier, animation))
        if source and not source.library:
            journal.assign(source, "use_fake_user", True)
        if is_kept and _blends_with_strips(animation):
            self._push_down(earlier, slot)
            is_kept = False
        action = earlier.copy() if is_kept else bpy.data.actions.new(self._holder.name)
        journal.callback(bpy.data.actions.remove, action)
        action.name = self.name
        action.asset_clear()
        action.use_fake_user = bool(self._holder.pose)  # An armature will go on to other clips.
        action.use_frame_range &= is_clip
        journal.play(animation, action, slot)
        shim.remove_other_slots(animation, objects_only=is_clip)
        for name, value in PLAIN_BLENDING.items():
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
        track.name = f"{action.name} (Under {self.name})"
        self._origin.track = track.name
        strip = track.strips.new(action.name, 0, action)
        shim.play(strip, action, slot)
        # A new strip has the range of the slot that Blender guessed. An active action also runs on past its keys.
        start, end = action.frame_range
        if animation.action_extrapolation == "HOLD":
            start = min(start, self._times[0])
        if animation.action_extrapolation != "NOTHING":
            end = max(end, self._times[-1])
        strip.use_sync_length = False
        strip.action_frame_end = max(end, strip.action_frame_start)
        strip.action_frame_start, strip.action_frame_end = start, end
        strip.frame_start_ui = start
        strip.blend_type, strip.extrapolation = animation.action_blend_type, animation.action_extrapolation
        strip.influence = animation.action_influence
        strip.use_animated_influence = True

    def _silence(self, path: str) -> None:
        for curve in self._curves.pop(path, ()):
            shim.curves_in(self.action, self._animation).remove(curve)
        for driver in self._drivers.get(path, ()):
            self._journal.assign(driver, "mute", True)


def paths_in_strips(holder: Any) -> set[str]:
    strips = [(action, user) for action, user in shim.played_actions(holder) if user != holder.animation_data]
    return {curve.data_path for action, user in strips for curve in shim.curves_in(action, user)}


def _blends_with_strips(animation: Any) -> bool:
    is_plain = all(getattr(animation, name) == value for name, value in PLAIN_BLENDING.items())
    return not is_plain and bool(origins.playing_strips(animation))
