"""Measure how far a baked scene is from what was shown before: its joints and skin, and its other animated values."""

import zlib
from collections.abc import Iterable
from math import nan
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data.animation import curves_in, drivers_of
from ...data.nla import playing_strips
from ...data.resting_channels import CHANNELS
from ...data.stacks import TransformRef
from ...maths.arrays import Floats
from ...maths.tolerances import NOTICEABLE, ROUNDING
from ..shown import Sample, Shown
from .live_state import replaced_paths

_FIGURE = 2.0  # The size of the character on which NOTICEABLE can just be seen.


class Error(NamedTuple):
    size: float
    owner: TransformRef
    frame: int
    channel: str = ""  # Set if the size is no length, but the change of this value.


class Channel(NamedTuple):
    """A keyed or driven value that a bake is to leave as it is."""

    animated: Any
    path: str
    part: int  # The index in an array.
    owner: TransformRef  # The object that has it, or that it reads.

    def __str__(self) -> str:
        return f'{self.path} of "{self.animated.name}"'


def noticeable_on(owners: Iterable[Any]) -> float:
    """Return the length from which an error might be seen on these objects or bones."""
    return NOTICEABLE * (max(max(owner.id_data.dimensions) for owner in owners) / _FIGURE or 1)


def channels_near(refs: list[TransformRef], readouts: list[Any]) -> list[Channel]:
    """Return the keyed and driven values of these owners' objects, and the driven ones of all that reads them."""
    own = dict.fromkeys(ref.object for ref in refs)
    readers = {each: each for each in own}
    for read, users in bpy.data.user_map(subset=[*own, *readouts]).items():
        for user in filter(None, [*users, *(getattr(each, "node_tree", None) for each in users)]):
            readers.setdefault(
                user, user if isinstance(user, bpy.types.Object) else read if read in own else refs[0].object
            )
    found = []
    for animated, owner in readers.items():
        curves = list(drivers_of(animated))
        if animated in own and (animation := animated.animation_data):
            players: list[Any] = [each for each in (animation, *playing_strips(animation)) if each.action]
            curves += [curve for each in players for curve in curves_in(each.action, each)]
        found += [Channel(animated, curve.data_path, curve.array_index, TransformRef(owner)) for curve in curves]
    # What places an object or bone is measured by where that is.
    placing = {(ref.object, path) for ref in refs for path in replaced_paths(ref).values()}
    return [
        each
        for each in dict.fromkeys(found)
        if (each.animated, each.path) not in placing and not (each.animated in own and _is_placing(each.path))
    ]


class Replay:
    """Remembers each frame of a take, to compare it later."""

    def __init__(self, shown: Shown, channels: list[Channel]) -> None:
        self._shown, self._channels = shown, channels
        self._frames: dict[float, tuple[Sample, Floats]] = {}

    def record(self, frame: float, depsgraph: Any) -> None:
        self._frames[frame] = self._shown.sample(depsgraph), self._values(depsgraph)

    def compare(self, frame: float, depsgraph: Any) -> Error:
        sample, values = self._frames[frame]
        length, owner = self._shown.gap(sample, depsgraph)
        gaps = np.nan_to_num(np.abs(self._values(depsgraph) - values))
        gaps[gaps <= length + ROUNDING * np.abs(values)] = 0
        if not gaps.any():
            return Error(length, owner, round(frame))
        channel = self._channels[gaps.argmax()]
        return Error(float(gaps.max()), channel.owner, round(frame), str(channel))

    def _values(self, depsgraph: Any) -> Floats:
        return np.array([_value_of(channel, depsgraph) for channel in self._channels], np.float64)


def _value_of(channel: Channel, depsgraph: Any) -> float:
    """Return NaN for a path that leads nowhere. A menu's options are 1 or more apart."""
    try:
        value = channel.animated.evaluated_get(depsgraph).path_resolve(channel.path)
        if isinstance(value, str):
            return float(zlib.crc32(value.encode()) % 1000)
        return float(value[channel.part] if hasattr(value, "__len__") else value)
    except (ValueError, TypeError, IndexError):
        return nan


def _is_placing(path: str) -> bool:
    head, _, name = path.rpartition(".")
    is_transform = name in CHANNELS and (not head or (head.startswith("pose.bones[") and '"].' not in head))
    return is_transform or path.startswith("tether.")
