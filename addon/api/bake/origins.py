"""Where a baked action came from, so that a later bake starts from the same keys and takes its place."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from .journal import Journal, store
from .live_state import by_path

PROPERTY = "tether_origin"
SOURCE = "tether_source"  # Points to the source until Unbake, so that it may be renamed.
SUFFIX = " Baked"
HELD = "Tether Rest"  # The group of the keys that hold baked channels in other clips.


@dataclass
class Origin:
    holder: str
    source: str = ""
    slot: str | None = None
    had_fake_user: bool = False
    blending: dict[str, Any] = field(default_factory=dict)  # The AnimData's, as it was.
    track: str = ""  # The one that the source was pushed down into.
    digests: list[int] = field(default_factory=list)  # Of each curve that is the source's or the bake's own.


def origin_of(action: Any) -> Origin | None:
    """Return None for an action that no bake made."""
    try:
        return Origin(**json.loads(action[PROPERTY])) if action and PROPERTY in action else None
    except (TypeError, ValueError):
        return None


def source_of(action: Any) -> Any:
    """Return the action that a baked one came from, if there was one and it is still there."""
    origin = origin_of(action)
    return origin and (action.get(SOURCE) or bpy.data.actions.get(origin.source))


def is_bake_of(action: Any, source: Any) -> bool:
    """Tell whether a baked action came from this one; with None, from none that is still there."""
    return bool((source_of(action) or None) == (source or None))


def mark(action: Any, origin: Origin, source: Any) -> None:
    store(action, PROPERTY, json.dumps(asdict(origin)))
    store(action, SOURCE, source)


def digests_of(curves: Iterable[Any]) -> list[int]:
    return [_digest(curve) for curve in curves]


def edited_curves(origin: Origin, curves: Iterable[Any]) -> list[Any]:
    """Return the curves of a baked action whose keys the user has changed or added."""
    known = set(origin.digests)
    return [curve for curve in curves if not is_held(curve) and _digest(curve) not in known]


def baked_for(holder: Any) -> list[Any]:
    """Return the baked actions of an object that no other plays."""
    clips = {clip.action: clip for clip in shim.clips_of(holder, of_others=True)} if holder.pose else {}
    playing = holder.animation_data and holder.animation_data.action
    found = []
    actions: Any = bpy.data.actions
    for action in actions if holder.pose else [playing or actions.get(holder.name + SUFFIX)]:
        if (origin := origin_of(action)) and not action.library:
            clip, is_renamed = clips.get(action), origin.holder not in bpy.data.objects
            is_shared = clip.is_shared if clip else action.users - action.use_fake_user > (action == playing)
            if not is_shared and (origin.holder == holder.name or action == playing or (is_renamed and clip)):
                found.append(action)
    return found


def succeed(earlier: Any, action: Any, name: str, *, keeps_edits: bool) -> None:
    """Let a new bake take the place of an earlier one of the same clip. Edits that it lacks are not thrown away."""
    origin, curves = origin_of(earlier), shim.all_curves(earlier)
    if origin and not keeps_edits and edited_curves(origin, curves):
        earlier.name, earlier.use_fake_user = f"{name} Edited", True
        mark(earlier, Origin(""), None)
    else:
        earlier.user_remap(action)
        bpy.data.actions.remove(earlier)
    action.name = name


def return_to_source(holder: Any, journal: Journal) -> None:
    """Have an object play the sources of its baked actions, as they were blended."""
    for action, user in list(shim.played_actions(holder)):
        origin, source = origin_of(action), source_of(action)
        if origin and user != holder.animation_data:
            # A strip that the user made of a baked clip is muted, and waits for an export.
            if source and user in playing_strips(holder.animation_data):
                journal.play(user, source, origin.slot)
        elif origin:
            journal.play(user, source, origin.slot)
            for name, value in origin.blending.items():
                journal.assign(user, name, value)
            if track := origin.track and user.nla_tracks.get(origin.track):
                journal.assign(track, "mute", True)
                journal.on_commit.append(partial(user.nla_tracks.remove, track))


def carry_edits(holder: Any, curves: list[Any], journal: Journal) -> Any:
    """Have an object play a copy of its action with these curves in it, for the time of a bake. Return the copy."""
    animation = holder.animation_data
    action = animation.action.copy() if animation.action else bpy.data.actions.new(holder.name)
    journal.callback(bpy.data.actions.remove, action)
    journal.on_commit.append(lambda: bpy.data.actions.remove(action))
    journal.play(animation, action, shim.slot_in_use(animation))
    present = by_path(shim.curves_in(action, animation))
    for curve in curves:
        for old in [each for each in present.get(curve.data_path, ()) if each.array_index == curve.array_index]:
            present[curve.data_path].remove(old)
            shim.curves_in(action, animation).remove(old)
        shim.copy_curve(curve, holder)
    return action


def playing_strips(animation: Any) -> list[Any]:
    tracks = [track for track in animation.nla_tracks if animation.use_nla and not track.mute]
    return [strip for track in tracks for strip in track.strips if not strip.mute]


def is_held(curve: Any) -> bool:
    return bool(curve.group and curve.group.name == HELD and len(curve.keyframe_points) == 1)


def _digest(curve: Any) -> int:
    """The data path is left out, since renaming a bone is no edit."""
    keys = np.empty(2 * len(curve.keyframe_points), np.float32)
    curve.keyframe_points.foreach_get("co", keys)
    return zlib.crc32(keys.tobytes(), curve.array_index + 100 * len(curve.modifiers))
