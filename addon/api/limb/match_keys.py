"""Key what Match has worked out, so that other frames and the rig's other clips play as they did."""

from collections.abc import Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from ...data.animation import Clip, clips_of, curves_in, drivers_of, hold, indexed_path
from ...maths.arrays import Floats

_SAME_TIME = 0.01  # In frames. Blender replaces a key that is this near, and keeps its time.


class Track(NamedTuple):
    """The values that one property is to have."""

    holder: Any  # The object whose action keys it.
    struct: Any
    name: str
    group: str
    values: Floats  # A row for each time.
    is_stepped: bool = False

    @property
    def path(self) -> str:
        return str(self.struct.path_from_id(self.name))

    def set(self, values: Floats) -> None:
        present = getattr(self.struct, self.name)
        setattr(self.struct, self.name, values.tolist() if np.ndim(present) else type(present)(values[0]))


def check_writable(track: Track, *, is_keyed: bool) -> None:
    holder, label = track.holder, track.struct.bl_rna.properties[track.name].name
    if any(indexed_path(holder, each.data_path) == track.path and not each.mute for each in drivers_of(holder)):
        raise ValueError(f'{label} of "{track.group}" is driven, so Match cannot set it. Remove or mute the driver')
    if not (is_keyed and (action := _active_action(holder))):
        return
    if action.library:
        raise ValueError(f'The action "{action.name}" is linked from a library; make it local to key it')
    if any(clip.is_shared and holder.animation_data in clip.users for clip in clips_of(holder)):
        raise ValueError(f'Another object plays the action "{action.name}" too; give "{holder.name}" a copy of its own')
    if any(curve.lock or curve.mute for curve in _curves(track).values()):
        raise ValueError(f'The keys of {label} of "{track.group}" are locked or muted; release them first')


def clip_range(holders: Sequence[Any]) -> tuple[float, float] | None:
    """Return the first and last time of what these objects play, or None if they play nothing."""
    times = []
    for animation in (holder.animation_data for holder in holders if holder.animation_data):
        if animation.action and curves_in(animation.action, animation):
            times += [animation.nla_tweak_strip_time_to_scene(time) for time in animation.action.frame_range]
        if not animation.use_tweak_mode:
            times += [time for strip in _playing_strips(animation) for time in (strip.frame_start, strip.frame_end)]
    return (min(times), max(times)) if times else None


def write_keys(tracks: list[Track], times: Sequence[float], edges: Sequence[float]) -> None:
    """Replace the keys from the first time to the last. At `edges`, just outside them, the old values are held."""
    for holder in dict.fromkeys(track.holder for track in tracks):
        own, had_action = [track for track in tracks if track.holder == holder], _active_action(holder)
        fresh = [(track, _unkeyed(track)) for track in own]
        for track in own:
            _write(track, times, edges)
        if not had_action and _playing_strips(holder.animation_data):
            holder.animation_data.action_extrapolation = "NOTHING"
        # Blender leaves a property as the last clip had it, so a clip that does not key it would play otherwise.
        for clip, (track, values) in product(_other_clips(holder), fresh):
            for index, value in values.items():
                hold(clip, track.path, index, value, track.group)


def _write(track: Track, times: Sequence[float], edges: Sequence[float]) -> None:
    present, old = np.atleast_1d(getattr(track.struct, track.name)).astype(float), _curves(track)

    def in_action(time: float) -> float:
        animation = track.holder.animation_data
        return float(animation.nla_tweak_strip_time_to_scene(time, invert=True)) if animation else time

    for curve in old.values():
        for edge in edges:
            _split(curve, in_action(edge))
    for edge, index in product(edges, set(range(len(present))) - set(old)):
        _insert(track, edge, index if len(present) > 1 else -1)
    for time, values in zip(times, track.values, strict=True):
        track.set(values)
        _insert(track, time, -1)

    keyed, first = np.array([in_action(time) for time in times]), in_action(min(*times, *edges, np.inf))
    low, high = keyed.min() - _SAME_TIME, keyed.max() + _SAME_TIME
    for curve in _curves(track).values():
        for key in reversed(curve.keyframe_points.values()):
            if low <= key.co.x <= high and np.abs(keyed - key.co.x).min() > _SAME_TIME:
                curve.keyframe_points.remove(key, fast=True)
            elif first - _SAME_TIME <= key.co.x <= high and (track.is_stepped or len(times) > 1):
                key.interpolation = "CONSTANT" if track.is_stepped else "LINEAR"
        curve.update()


def _insert(track: Track, time: float, index: int) -> None:
    track.struct.keyframe_insert(track.name, index=index, frame=time, group=track.group)


def _split(curve: Any, time: float) -> None:
    """Add a key that changes nothing, and fix the handles round it, so that keys beyond it change nothing here."""
    keys, value = curve.keyframe_points, curve.evaluate(time)
    before = [key for key in keys if key.co.x <= time + _SAME_TIME][-1:]
    for key in (*before, *[key for key in keys if key.co.x >= time - _SAME_TIME][:1]):
        key.handle_left_type = key.handle_right_type = "FREE"
    if not (before and before[0].co.x >= time - _SAME_TIME):
        interpolation = before[0].interpolation if before and time < keys[-1].co.x else "LINEAR"
        if before and time > keys[-1].co.x:
            before[0].interpolation = "LINEAR"
        key = keys.insert(time, value)
        key.interpolation, key.handle_left_type, key.handle_right_type = interpolation, "FREE", "FREE"


def _active_action(holder: Any) -> Any:
    return holder.animation_data and holder.animation_data.action


def _playing_strips(animation: Any) -> list[Any]:
    tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def _curves(track: Track) -> dict[int, Any]:
    action, path = _active_action(track.holder), track.path
    curves = curves_in(action, track.holder.animation_data) if action else ()
    return {curve.array_index: curve for curve in curves if curve.data_path == path and curve.keyframe_points}


def _unkeyed(track: Track) -> dict[int, float]:
    values, keyed = np.atleast_1d(getattr(track.struct, track.name)), _curves(track)
    return {index: float(value) for index, value in enumerate(values) if index not in keyed}


def _other_clips(holder: Any) -> list[Clip]:
    """Return what an object could play in place of its active action. A strip that adds to others is no clip."""
    animation = holder.animation_data
    return [
        clip
        for clip in clips_of(holder)
        if not clip.action.library
        and animation not in clip.users
        and all(strip.blend_type == "REPLACE" for strip in clip.users)
    ]
