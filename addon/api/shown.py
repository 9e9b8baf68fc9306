"""Measure how far a tool has moved what the scene shows: its joints and its skin, in the world."""

from collections.abc import Iterable
from itertools import product
from os import SEEK_END
from tempfile import SpooledTemporaryFile
from typing import Any, NamedTuple
from weakref import finalize

import bpy
import numpy as np

from ..data.stacks import TransformRef
from ..engine.helpers.members import SHEAR_HELPER
from ..maths.arrays import Floats, norm

MAX_VERTICES = 250_000_000  # Over all the frames of a run. Past it, each frame takes its turn at a share of the skin.
_IN_MEMORY = 2**27  # In bytes. More samples than that go to a temporary file.
_POINT_BYTES = 12
_CUBE = np.array(list(product((-0.5, 0.5), repeat=3)))


class Sample(NamedTuple):
    """One frame: where its points are kept, how many each object has, and which share of the skin they are."""

    start: int
    counts: list[int]
    share: int


class Gap(NamedTuple):
    """The farthest that anything has moved, and what that is."""

    length: float
    owner: TransformRef


class Shown:
    """Samples these owners' objects, and all in the scene that depends on them, over `count` frames.

    `ignored` are the controls that a tool moves on purpose. Hidden objects need `solved(*shown.refs)`.
    """

    def __init__(self, owners: Iterable[TransformRef], count: int, ignored: Iterable[TransformRef] = ()) -> None:
        left_out, scene = set(ignored), bpy.context.scene
        users, placed = bpy.data.user_map(value_types={"OBJECT"}), set(scene.objects)
        found = list(dict.fromkeys(ref.object for ref in owners))
        self._own = set(found)
        for each in found:
            found += sorted(users.pop(each, set()) & placed - set(found), key=lambda user: user.name)
        # A shear helper may share the work with its owner in another way than at the last bake.
        self.refs = [TransformRef(each) for each in found if SHEAR_HELPER not in each]
        self.refs = [ref for ref in self.refs if ref not in left_out]
        self._bones = {
            each: [
                bone.name
                for bone in each.data.bones
                if SHEAR_HELPER not in bone and TransformRef(each, bone.name) not in left_out
            ]
            for each in found
            if each.pose
        }
        meshes, depsgraph = [each for each in found if each.type == "MESH"], bpy.context.evaluated_depsgraph_get()
        self._skinned = {rig for each in meshes for rig in (each.parent, each.find_armature())}
        vertices = sum(len(each.evaluated_get(depsgraph).data.vertices) for each in meshes)
        self._shares, self._taken = 1 + count * vertices // MAX_VERTICES, 0
        self._kept = SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        finalize(self, self._kept.close)

    def sample(self, depsgraph: Any) -> Sample:
        self._taken += 1
        share = self._taken % self._shares
        points, start = [self._points(ref.object, depsgraph, share) for ref in self.refs], self._kept.seek(0, SEEK_END)
        self._kept.write(np.concatenate(points).tobytes())
        return Sample(start, list(map(len, points)), share)

    def gap(self, before: Sample, depsgraph: Any) -> Gap:
        """Compare a sample with what is shown now."""
        worst = Gap(0.0, self.refs[0])
        self._kept.seek(before.start)
        for ref, count in zip(self.refs, before.counts, strict=True):
            old = np.frombuffer(self._kept.read(count * _POINT_BYTES), np.float32).reshape(-1, 3)
            new = self._points(ref.object, depsgraph, before.share)
            if len(old) and new.shape == old.shape:  # A remeshed surface has no vertices to compare.
                with np.errstate(all="ignore"):
                    lengths = np.where(np.isfinite(old).all(axis=1), np.nan_to_num(norm(new - old), nan=np.inf), 0)
                if lengths[far := int(lengths.argmax())] > worst.length:
                    bones = self._bones.get(ref.object) or [""]
                    worst = Gap(float(lengths[far]), TransformRef(ref.object, bones[far * len(bones) // len(old)]))
        return worst

    def _points(self, holder: Any, depsgraph: Any, share: int) -> Floats:
        evaluated = holder.evaluated_get(depsgraph)
        if self._bones.get(holder):
            points = self._joints(holder, evaluated.pose.bones)
        elif holder.type == "MESH" and len(evaluated.data.vertices):
            points = _read(evaluated.data.attributes["position"].data, "vector", 3)
            points = points[share :: self._shares] if len(points) > self._shares else points
        else:
            # An Empty that only follows is a joint. Importers leave those at any scale.
            points = box if (box := np.array(evaluated.bound_box)).any() or holder not in self._own else _CUBE
        world = np.array(evaluated.matrix_world)
        with np.errstate(all="ignore"):
            return np.asarray(points @ world[:3, :3].T + world[:3, 3], np.float32)

    def _joints(self, rig: Any, bones: Any) -> Floats:
        """Importers guess tails, so only heads count. Where there is no skin, a box round each bone stands for it."""
        places = {name: place for place, name in enumerate(bones.keys())}
        rows = [places[name] for name in self._bones[rig]]
        if rig in self._skinned:
            return _read(bones, "head", 3)[rows]
        poses = _read(bones, "matrix", 16)[rows].reshape(-1, 4, 4)  # Column by column.
        lengths = np.array([rig.data.bones[name].length for name in self._bones[rig]])
        corners = (_CUBE + np.array([0, 0.5, 0])) * lengths[:, None, None]
        return np.asarray(corners @ poses[:, :3, :3] + poses[:, 3:, :3]).reshape(-1, 3)


def _read(collection: Any, name: str, size: int) -> Floats:
    values = np.empty(len(collection) * size, np.float32)
    collection.foreach_get(name, values)
    return values.reshape(-1, size)
