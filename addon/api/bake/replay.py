"""Measure how far a baked scene is from what was shown before."""

import zlib
from math import nan
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data.animation import curves_in, drivers_of
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...maths.arrays import Floats, norm
from ...maths.tolerances import ROUNDING
from .live_state import CHANNELS, replaced_paths
from .origins import playing_strips
from .shear_helpers import MARK

MAX_FOLLOWER_POSES = 1_000_000
_CUBE = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def followers_of(refs: list[TransformRef]) -> list[TransformRef]:
    """Return the scene's other objects and bones that use these owners' objects, and so may move if a bake is off."""
    scene: Any = bpy.context.scene
    baked = {ref.object for ref in refs}
    users = baked.union(*bpy.data.user_map(subset=list(baked), value_types={"OBJECT"}).values())
    objects = [candidate for candidate in scene.objects if candidate in users]
    bones = [TransformRef(each, bone.name) for each in objects if each.pose for bone in each.pose.bones]
    # A helper may share the work with its owner in another way than at the last bake.
    others = [
        ref for ref in (*map(TransformRef, objects), *bones) if MARK not in (ref.owner.bone if ref.bone else ref.object)
    ]
    return sorted(set(others) - set(refs), key=str)


class Channel(NamedTuple):
    """A keyed or driven value that a bake is to leave as it is."""

    animated: Any
    path: str
    part: int  # The index in an array.
    owner: TransformRef  # The object that has it, or that it reads.

    def __str__(self) -> str:
        return f'{self.path} of "{self.animated.name}"'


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
        if (each.animated, each.path) not in placing and not (each.animated in own and _is_transform(each.path))
    ]


class Replay:
    """Remembers owners and channels at every frame, and followers too unless there are very many."""

    def __init__(
        self, owners: list[TransformRef], followers: list[TransformRef], channels: list[Channel], count: int
    ) -> None:
        self.error = 0.0
        self.worst: tuple[TransformRef, int, str] = owners[0], 0, ""  # Where the error is: its row, and any channel.
        self._owners, self._all, self._channels = owners, owners + followers, channels
        self._stride = max(1, -(-count * len(followers) // MAX_FOLLOWER_POSES))
        self._corners = np.array([np.column_stack([_corners(ref), np.ones(8)]) for ref in self._all])
        self._poses: list[Floats] = []
        self._values: list[Floats] = []

    def record(self, row: int, depsgraph: Any) -> None:
        self._poses.append(self._read(row, depsgraph))
        self._values.append(self._read_values(depsgraph))

    def compare(self, row: int, depsgraph: Any, ignored: set[tuple[Any, str]]) -> None:
        """`ignored` are the objects and data paths that the bake has replaced."""
        before = self._poses[row]
        changes = self._read(row, depsgraph) - before
        gaps = norm(self._corners[: len(before)] @ changes.transpose(0, 2, 1)).max(axis=1)
        gaps = np.where(np.isfinite(before).all(axis=(1, 2)), np.nan_to_num(gaps, nan=np.inf), 0)
        if gaps.max() > self.error:
            self.error, self.worst = float(gaps.max()), (self._all[gaps.argmax()], row, "")
        gaps = np.nan_to_num(np.abs(self._read_values(depsgraph) - self._values[row]))
        for index in np.flatnonzero(gaps > self.error + ROUNDING * np.abs(self._values[row])).tolist():
            channel = self._channels[index]
            if gaps[index] > self.error and (channel.animated, channel.path) not in ignored:
                self.error, self.worst = float(gaps[index]), (channel.owner, row, str(channel))

    def _read(self, row: int, depsgraph: Any) -> Floats:
        refs = self._owners if row % self._stride else self._all
        return np.array([read_pose(ref, ref.object.evaluated_get(depsgraph))[:3] for ref in refs], np.float32)

    def _read_values(self, depsgraph: Any) -> Floats:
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


def _is_transform(path: str) -> bool:
    head, _, name = path.rpartition(".")
    return name in CHANNELS and (not head or (head.startswith("pose.bones[") and '"].' not in head))


def _corners(ref: TransformRef) -> Floats:
    """Return a box round an object or bone, in its own space."""
    if ref.bone:
        return np.asarray((_CUBE + np.array([0, 0.5, 0])) * ref.owner.bone.length)
    box = np.array(ref.object.bound_box)
    return box if box.any() else _CUBE
