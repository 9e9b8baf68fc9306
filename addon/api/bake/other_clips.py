"""Keep helper bones out of the clips that were not baked with them.

Blender leaves a channel as the last clip had it. A helper, and the bone that turns inside it, would stay as some
baked frame left them.
"""

from collections.abc import Mapping
from typing import Any

from ...data import animation as shim
from ...data.stacks import TransformRef
from .motion import rotation_channel
from .origins import HELD, is_held, playing_strips


def hold(armature: Any, channels: Mapping[TransformRef, Mapping[str, list[float]]]) -> None:
    """Key these values in each clip of the armature's own that leaves them open."""
    values = {
        ref.owner.path_from_id(name): own[name]
        for ref, own in channels.items()
        for name in ("location", rotation_channel(ref.owner.rotation_mode), "scale")
    }
    for clip in _own_clips(armature):
        # What blends with other strips is no clip by itself.
        if any(user != armature.animation_data and not _is_alone(user) for user in clip.users):
            continue
        for path, row in values.items():
            for index, value in enumerate(row):
                shim.hold(clip, path, index, value, HELD)


def release(armature: Any) -> None:
    """Remove the keys that `hold` added."""
    for clip in _own_clips(armature) if armature.pose else ():
        for curve in list(filter(is_held, clip.curves)):
            clip.curves.remove(curve)
        if (group := clip.groups.get(HELD)) and not group.channels:
            clip.groups.remove(group)


def _own_clips(armature: Any) -> list[shim.Clip]:
    return [clip for clip in shim.clips_of(armature) if not (clip.action.library or clip.is_shared)]


def _is_alone(strip: Any) -> bool:
    return strip.blend_type == "REPLACE" and strip not in playing_strips(strip.id_data.animation_data)[1:]
