"""Put pose channels that a tool has keyed back at rest when their object goes on to a clip that does not key them.

Unlike a setting, such a channel is free between two changes of clip: a pose that is not keyed yet must show.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import isclose
from typing import Any

import bpy

from . import nla
from .animation import bags_in, slot_in_use
from .raw_settings import Values

CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")

# Each gives resting values of an object's channels, by their data path, beside those that its stacks store.
channel_sources: list[Callable[[Any], dict[str, Values]]] = []


@dataclass
class RestingChannels:
    """Those of one object."""

    rests: dict[str, Values] = field(default_factory=dict)  # By data path.
    _playing: set[tuple[int, str | None]] | None = None
    _shown: dict[str, Any] = field(default_factory=dict)  # As of the last update.
    _left: dict[str, Any] = field(default_factory=dict)  # As the last change of clip found them.

    def has_new_clips(self, holder: Any) -> bool:
        """Tell whether `follow` is due. If not, note the pose."""
        if _playing(holder) != self._playing:
            return True
        self._shown = self._read(holder)
        return False

    def follow(self, holder: Any, time: float, newest_action: int, *, is_undone: bool) -> None:
        """An action that is newer than `newest_action` has been made by keying the pose, and is no other clip."""
        before, self._playing = self._playing, _playing(holder)
        if is_undone:
            # Blender stores the undo step of a change of clip before the channels are put back.
            if before == self._playing:
                self._put_back(holder, time, self._left)
        elif before is not None and (
            before - self._playing or any(uid <= newest_action for uid, _ in self._playing - before)
        ):
            present = self._read(holder)
            posed = {path: row for path, row in present.items() if row != self._shown.get(path, row)}
            # A script may pose, key and change clips with no update between.
            keyed = {path: row for path, row in posed.items() if _is_keyed(before, path, self._shown[path], row)}
            self._left = present | self._shown | keyed
            self._put_back(holder, time, self._left)
        self._shown = self._read(holder)

    def _put_back(self, holder: Any, time: float, stale: dict[str, Any]) -> None:
        """One that has been set since it was stale is somebody's pose for the new clip."""
        tracks = nla.tracks_at(holder.animation_data, time)
        for path, present in self._read(holder).items():
            for index, rest in enumerate(self.rests[path] if stale.get(path) == present else ()):
                if present[index] != rest and nla.blend(tracks, [path], index, 0)[1] == 1:
                    holder.path_resolve(path)[index] = rest

    def _read(self, holder: Any) -> dict[str, Any]:
        found = {}
        for path in self.rests:
            with suppress(ValueError):  # The bone was renamed or removed.
                found[path] = holder.path_resolve(path)[:]
        return found


def _is_keyed(clips: set[tuple[int, str | None]], path: str, old: Any, new: Any) -> bool:
    """Tell whether these clips have a key for each component that has changed by more than rounding."""
    actions = {action.session_uid: action for action in bpy.data.actions}
    bags = [bag for uid, slot in clips if uid in actions and (bag := bags_in(actions[uid]).get(slot))]

    def has_key(index: int) -> bool:
        curves = filter(None, (bag.fcurves.find(path, index=index) for bag in bags))
        return any(key.co.y == new[index] for curve in curves for key in curve.keyframe_points)

    return all(
        has_key(index) for index, value in enumerate(new) if not isclose(value, old[index], rel_tol=1e-4, abs_tol=1e-5)
    )


def _playing(holder: Any) -> set[tuple[int, str | None]]:
    animation = holder.animation_data
    users = [animation, *nla.playing_strips(animation)] if animation else []
    return {(user.action.session_uid, slot_in_use(user)) for user in users if user.action}
