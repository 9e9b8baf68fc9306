"""Find the clips that play on a character's legs, and repeat them on NLA strips."""

from math import floor
from typing import Any

import numpy as np

from ...data import animation as shim
from ...data.clips import keyed_bones
from ...data.nla import blend_type_of, playing_strips
from ...data.stacks import TransformRef
from ...engine.meshes.followers import Followers
from ...maths.tolerances import NOTICEABLE, SAME_POSE
from ..bake.cycles import cycle_in
from .strides import Lap, Stride

_TRACK = "Tether Travel"


def leg_laps(rig: Any, feet: list[TransformRef]) -> dict[Any, Lap]:
    """Return the laps of what plays on the legs, by strip; or that of the active action, which hides those."""
    animation, followers = rig.animation_data, Followers()
    users = [strip for strip in playing_strips(animation) if strip.action]
    if animation and animation.action and not any(track.is_solo for track in animation.nla_tracks):
        users.append(animation)
    users = [each for each in users if blend_type_of(each) == "REPLACE"] or users
    keyed = {user: keyed_bones(shim.curves_in(user.action, user)) for user in users}
    movers = {
        bone
        for bone in set().union(*keyed.values())
        if not followers.of([TransformRef(rig, bone)], only_rigid=False).isdisjoint(feet)
    }
    laps = {user: _lap_of(user, animation) for user in users}
    counts = {user: len(keyed[user] & movers) for user, lap in laps.items() if lap.last - lap.first >= 1}
    # A layer that keys only the hips, or a limb's offsets, is no walk.
    laps = {user: laps[user] for user, count in counts.items() if 2 * count > max(counts.values())}
    if not laps:
        raise ValueError(f'No clip plays on the legs of "{rig.name}". Give it a walk or a run')
    return {animation: laps[animation]} if animation in laps else laps


def _own_track(animation: Any) -> Any:
    return next((track for track in animation.nla_tracks if track.name == _TRACK and len(track.strips) == 1), None)


def _is_own(user: Any, animation: Any) -> bool:
    """Tell whether Travel lays out the strip for this AnimData or strip."""
    return bool(user == animation or ((track := _own_track(animation)) and track.strips[0] == user))


def _lap_of(user: Any, animation: Any) -> Lap:
    action, slot = user.action, shim.slot_in_use(user)
    if not _is_own(user, animation):
        return Lap(action, slot, user.action_frame_start, user.action_frame_end)
    curves = shim.curves_in(action, user)
    ranges = [curve.range() for curve in curves if not curve.is_empty]
    first, last = action.frame_range if action.use_frame_range or not ranges else (np.min(ranges), np.max(ranges))
    if not action.use_frame_range and (cycle := cycle_in(curves)):  # Its curves may start at different frames.
        last = first + cycle.length * (2 if cycle.mode_after == "MIRROR" else 1)
    return Lap(action, slot, float(first), float(last))


def repeated(animation: Any, user: Any, lap: Lap, stride: Stride, start: float, end: float) -> tuple[Any, Stride]:
    """Return the strip that plays a lap from now on, and the stride of that. The user's own strips stay."""
    if not _is_own(user, animation):
        return user, stride
    first, last, track = lap.first, lap.last, _own_track(animation)
    # Some clips leave out the last frame, which would be the first again.
    if stride.is_short and max(abs(first - round(first)), abs(last - round(last))) < NOTICEABLE:
        longer = (last - first + 1) / (last - first)
        first, last = round(first), round(last) + 1
        stride = stride._replace(own=stride.own * longer, rates=stride.rates * longer)
    blend_type, scale = blend_type_of(user), getattr(user, "scale", 1.0)
    if track:
        earlier = track.strips[0].action
        track.strips.remove(track.strips[0])
        if earlier and earlier != lap.action and not earlier.users:
            earlier.use_fake_user = True
    if user == animation:
        if track:
            animation.nla_tracks.remove(track)
        if not animation.use_nla:
            for each in animation.nla_tracks:
                each.mute = True
        track, animation.use_nla, animation.action = animation.nla_tracks.new(), True, None
        track.name = _TRACK
    strip = track.strips.new(lap.action.name, 0, lap.action)
    shim.play(strip, lap.action, lap.slot)
    strip.use_sync_length, strip.blend_type = False, blend_type
    strip.action_frame_end = max(last, strip.action_frame_start)
    strip.action_frame_start, strip.action_frame_end, strip.scale = first, last, scale
    length = (last - first) * scale
    strip.frame_start_ui = first + floor((start - first) / length + SAME_POSE) * length
    extend(strip, animation, end)
    return strip, stride


def extend(strip: Any, animation: Any, end: float) -> None:
    """Repeat a strip until just after this time, or until the next of its track."""
    strips = next(track.strips[:] for track in animation.nla_tracks if strip in track.strips[:])
    end = min([end + 1 + strip.blend_out, *(each.frame_start for each in strips[strips.index(strip) + 1 :])])
    length = (strip.action_frame_end - strip.action_frame_start) * strip.scale
    strip.repeat = max(strip.repeat, (end - strip.frame_start) / length)
