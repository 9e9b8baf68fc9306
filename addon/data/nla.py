"""Work out how much of a channel an object's strips and active action cover at one time, and with which value.

Blender fills the remainder with the property's default, and tells Python neither share.
"""

from math import fmod
from operator import attrgetter
from typing import Any, NamedTuple

from numpy import float32

from .animation import curves_in

_ACTIVE = attrgetter("action", "action_blend_type", "action_influence", "action_extrapolation", "use_tweak_mode")
_STRIP = attrgetter("action", "blend_type", "frame_start", "frame_end", "blend_in", "blend_out", "extrapolation")


class Layer(NamedTuple):
    """What one strip, or the active action, plays at one time."""

    curves: Any
    time: float  # In the action.
    influence: float = 1.0
    blend_type: str = "REPLACE"
    strip: Any = None  # None for the active action.


Track = list[tuple[float, Layer]]  # One layer, or the two ends of a transition, each with its share.


def playing_tracks(animation: Any) -> list[Any]:
    """Return the NLA tracks that are heard, from the bottom up."""
    tracks = animation.nla_tracks[:] if animation and animation.use_nla else []
    return [track for track in tracks if track.is_solo] or [track for track in tracks if not track.mute]


def playing_strips(animation: Any) -> list[Any]:
    """Return the strips of those tracks that are not muted."""
    return [strip for track in playing_tracks(animation) for strip in track.strips if not strip.mute]


def blend_type_of(user: Any) -> str:
    """Return how a strip, or an AnimData's own action, is blended."""
    return str(getattr(user, "blend_type", None) or user.action_blend_type)


def layering_of(animation: Any) -> list[Any]:
    """Return all that decides which action counts how much at which time."""
    found = [_ACTIVE(animation)] if animation else []
    for strip in playing_strips(animation):
        found += [_STRIP(strip), *(key.co[:] for curve in strip.fcurves for key in curve.keyframe_points)]
    return found


def tracks_at(animation: Any, time: float) -> list[Track]:
    """Return what plays at a time, from the bottom up."""
    if not animation:
        return []
    heard = [track for track in playing_tracks(animation) if track.strips]
    tracks = [_strips_at(track.strips[:], time) for track in heard]
    if not (action := animation.action) or animation.use_tweak_mode or any(track.is_solo for track in heard):
        return tracks
    layer = Layer(curves_in(action, animation), time)
    if heard:
        start, end = action.frame_range
        if animation.action_extrapolation == "NOTHING" and not start <= time <= max(end, start + 1):
            return tracks
        layer = Layer(layer.curves, time, animation.action_influence, animation.action_blend_type)
    return [*tracks, [(1.0, layer)]]


def weights_at(animation: Any, time: float) -> dict[Any, float]:
    """Return how much each strip that plays at a time counts, and the AnimData if its action plays."""
    layers = (each for track in tracks_at(animation, time) for each in track)
    return {layer.strip or animation: share * layer.influence for share, layer in layers}


def blend(tracks: list[Track], paths: list[str], index: int, default: float) -> tuple[float, float]:
    """Return the value that Blender gives a channel, and the share of it that no key covers.

    `paths` are the ways in which curves may spell it.
    """
    value, uncovered = default, 1.0
    for track in tracks:
        below, open_below = value, uncovered
        for share, layer in track:
            found = (layer.curves.find(path, index=index) for path in paths if layer.curves)
            curve = next(filter(None, found), None)
            if curve and not (curve.mute or curve.is_empty or (curve.group and curve.group.mute)):
                key, weight = curve.evaluate(layer.time), share * layer.influence
                steps = {"REPLACE": key - below, "ADD": key, "SUBTRACT": -key, "MULTIPLY": below * (key - 1)}
                value += weight * steps.get(layer.blend_type, key - default)
                uncovered -= weight * open_below
    return value, uncovered


def _strips_at(strips: list[Any], time: float) -> Track:
    place = next((place for place, strip in enumerate(strips) if time <= strip.frame_end), len(strips))
    if place == len(strips) or time < strips[place].frame_start:
        is_held = strips[place - 1].extrapolation != "NOTHING" if place else strips[0].extrapolation == "HOLD"
        if not is_held:
            return []
        place = max(place - 1, 0)
    if (strip := strips[place]).mute:
        return []
    start, end = strip.frame_start, strip.frame_end
    time = min(max(time, start), end)
    if strip.type == "META":
        return _strips_at(strip.strips[:], start + end - time if strip.use_reverse else time)
    if strip.type == "TRANSITION" and 0 < place < len(strips) - 1:
        progress = (end - time if strip.use_reverse else time - start) / (end - start)
        ends = (1 - progress, strips[place - 1], start), (progress, strips[place + 1], end)
        return [(share, layer) for share, other, at in ends for _, layer in _strips_at([other], at)]
    if not strip.action:
        return []
    curves = curves_in(strip.action, strip)
    return [(1.0, Layer(curves, _time(strip, time), _influence(strip, time), strip.blend_type, strip))]


def _time(strip: Any, time: float) -> float:
    first, length = strip.action_frame_start, float(float32(strip.action_frame_end - strip.action_frame_start)) or 1.0
    if strip.use_animated_time:
        own = _keyed(strip, "strip_time", time)
        return fmod(own - first, length) if strip.use_animated_time_cyclic else own
    is_last = time == strip.frame_end and strip.repeat % 1 == 0
    # Single precision decides which lap a frame at the very end of one is in.
    run = length if is_last else fmod(float32(time - strip.frame_start), float32(length * strip.scale)) / strip.scale
    return float(first + (length - run if strip.use_reverse else run))


def _influence(strip: Any, time: float) -> float:
    if strip.use_animated_influence:
        return min(max(_keyed(strip, "influence", time), 0.0), 1.0)
    if strip.blend_in and time <= strip.frame_start + strip.blend_in:
        return float((time - strip.frame_start) / strip.blend_in)
    if strip.blend_out and time >= strip.frame_end - strip.blend_out:
        return float((strip.frame_end - time) / strip.blend_out)
    return 1.0


def _keyed(strip: Any, name: str, time: float) -> float:
    curve = strip.fcurves.find(name)
    return float(curve.evaluate(time) if curve and not curve.is_empty else getattr(strip, name))
