"""Measure how far a baked scene is from what was shown before."""

from typing import Any

import bpy
import numpy as np

from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...maths.arrays import Floats, norm
from .shear_helpers import helper_of

MAX_FOLLOWER_FRAMES = 100
_CUBE = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def followers_of(refs: list[TransformRef]) -> list[TransformRef]:
    """Return the scene's other objects and bones that use these owners' objects, and so may move if a bake is off."""
    scene: Any = bpy.context.scene
    baked = {ref.object for ref in refs}
    users = baked.union(*bpy.data.user_map(subset=list(baked), value_types={"OBJECT"}).values())
    objects = [candidate for candidate in scene.objects if candidate in users]
    bones = [TransformRef(each, bone.name) for each in objects if each.pose for bone in each.pose.bones]
    # A helper may share the work with its owner in another way than at the last bake.
    keyed = {*refs, *map(helper_of, refs)}
    return [ref for ref in (*map(TransformRef, objects), *bones) if ref not in keyed]


class Replay:
    """Remembers owners at every frame, and their followers, which may be many more, at evenly spread frames."""

    def __init__(self, owners: list[TransformRef], followers: list[TransformRef], count: int) -> None:
        self.error = 0.0
        self.worst: tuple[TransformRef, int] = owners[0], 0  # Where the error is, and in which row.
        self._owners, self._all = owners, owners + followers
        self._stride = -(-count // MAX_FOLLOWER_FRAMES)
        self._corners = np.array([np.column_stack([_corners(ref), np.ones(8)]) for ref in self._all])
        self._poses: list[Floats] = []

    def record(self, row: int, depsgraph: Any) -> None:
        self._poses.append(self._read(row, depsgraph))

    def compare(self, row: int, depsgraph: Any) -> None:
        before = self._poses[row]
        changes = self._read(row, depsgraph) - before
        gaps = norm(self._corners[: len(before)] @ changes.transpose(0, 2, 1)).max(axis=1)
        gaps = np.where(np.isfinite(before).all(axis=(1, 2)), np.nan_to_num(gaps, nan=np.inf), 0)
        if gaps.max() > self.error:
            self.error, self.worst = float(gaps.max()), (self._all[gaps.argmax()], row)

    def _read(self, row: int, depsgraph: Any) -> Floats:
        refs = self._owners if row % self._stride else self._all
        return np.array([read_pose(ref, ref.object.evaluated_get(depsgraph))[:3] for ref in refs], np.float32)


def _corners(ref: TransformRef) -> Floats:
    """Return a box round an object or bone, in its own space."""
    if ref.bone:
        return np.asarray((_CUBE + np.array([0, 0.5, 0])) * ref.owner.bone.length)
    box = np.array(ref.object.bound_box)
    return box if box.any() else _CUBE
