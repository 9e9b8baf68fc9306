"""Read what an armature tells about itself: its bones, its skin and its clips. Nothing is played or changed."""

from collections import defaultdict
from collections.abc import Iterator
from math import ceil
from typing import Any

import bpy
import numpy as np
from mathutils import Euler, Quaternion

from ...data.clips import Clip, clips_of
from ...data.sides import side_of
from ...data.stacks import TransformRef
from ...engine.meshes.buffers import read_all
from ...engine.meshes.paint import painted_points
from ...engine.meshes.skins import armatures_of
from ...maths.anatomy.skeleton import NO_BONE, Skeleton
from ...maths.arrays import IDENTITY_3, IDENTITY_4, Floats, Points, affine, cross, invert, transform, turn, unit

_VERTICES = 4000  # Of each mesh. Python reads weights one at a time.
_POSES = 200  # From all the clips together,
_LEAST_POSES = 4  # and from each.


class Take:
    """The channels of one clip, at some of its frames."""

    def __init__(self, clip: Clip, most: int, step: float = 1) -> None:
        self.curves: dict[str, dict[int, Any]] = defaultdict(dict)
        for curve in clip.curves:
            if not (curve.mute or curve.is_empty):
                self.curves[curve.data_path][curve.array_index] = curve
        first, last = clip.action.curve_frame_range
        self.frames: list[float] = np.linspace(first, last, min(ceil((last - first) / step) + 1, most)).tolist()

    def rows(self, path: str, present: tuple[float, ...]) -> list[tuple[float, ...]]:
        """Return a channel's values at each frame. Those that the clip does not key are as at present."""
        curves, count = self.curves.get(path, {}), len(self.frames)
        columns = (
            map(curves[at].evaluate, self.frames) if at in curves else [each] * count for at, each in enumerate(present)
        )
        return list(zip(*columns, strict=True))


def played(owner: Any, channel: str, takes: list[Take], *, clears_left_over: bool = False) -> Floats:
    """Return a channel's values all through these takes, as rows. What one take keys may be cleared for the rest."""
    path, present = owner.path_from_id(channel), getattr(owner, channel)[:]
    if clears_left_over:
        keyed, cleared = {at for take in takes for at in take.curves.get(path, ())}, owner.bl_rna.properties[channel]
        present = tuple(cleared.default_array[at] if at in keyed else each for at, each in enumerate(present))
    return np.asarray(np.nan_to_num([row for take in takes for row in take.rows(path, present)]))


def rotation_channel(owner: Any) -> str:
    mode = owner.rotation_mode
    return f"rotation_{mode.lower()}" if mode in ("QUATERNION", "AXIS_ANGLE") else "rotation_euler"


def quaternions_of(owner: Any, values: Floats) -> Floats:
    """Return the unit quaternions for rows of an owner's rotation channel."""
    if (mode := owner.rotation_mode) == "AXIS_ANGLE":
        values = np.array([Quaternion(axis, angle)[:] for angle, *axis in values.tolist()])
    elif mode != "QUATERNION":
        values = np.array([Euler(angles, mode).to_quaternion()[:] for angles in values.tolist()])
    return unit(values, IDENTITY_4[0])


def read_skeleton(rig: Any) -> Skeleton:
    bones = sorted(rig.data.bones, key=lambda bone: len(bone.parent_recursive))
    numbers = {bone.name: number for number, bone in enumerate(bones)}
    parents = [numbers[bone.parent.name] if bone.parent else NO_BONE for bone in bones]
    rests = np.array([bone.matrix_local for bone in bones]).reshape(-1, 4, 4)
    skins: list[list[Points]] = [[np.empty((0, 3))] for _ in bones]
    for name, points in _skins(rig):
        skins[numbers[name]].append(points[np.isfinite(points).all(axis=1)])
    left, _, right = np.linalg.svd(np.nan_to_num(np.array(rig.matrix_world)[:3, :3]))
    clips = clips_of(rig)
    clips = clips[:: len(clips) * _LEAST_POSES // _POSES + 1]
    takes = [Take(clip, max(_POSES // len(clips), _LEAST_POSES)) for clip in clips]
    return Skeleton(
        names=list(numbers),
        sides=[side_of(name) for name in numbers],
        parents=parents,
        heads=rests[:, :3, 3],
        tails=np.array([bone.tail_local for bone in bones]),
        deforms=np.array([bone.use_deform for bone in bones]),
        skins=[np.concatenate(each) for each in skins],
        motions=_motions(takes, [rig.pose.bones[name] for name in numbers], parents, rests),
        shown=np.nan_to_num([rig.pose.bones[name].matrix for name in numbers]) @ invert(rests),
        world=left @ right,
        clips=tuple(clip.action.name for clip, take in zip(clips, takes, strict=True) for _ in take.frames),
    ).without_helpers()


def vertices_by_group(mesh: Any, groups: dict[int, str]) -> dict[str, list[int]]:
    """Return some of a mesh's vertices, by which of these groups has the most weight in each."""
    vertices, found = mesh.vertices, defaultdict(list)
    for index in np.random.default_rng(0).permutation(len(vertices))[:_VERTICES].tolist():
        weights = [(each.weight, each.group) for each in vertices[index].groups if each.group in groups]
        if weights and (most := max(weights))[0] > 0:
            found[groups[most[1]]].append(index)
    return found


def _skins(rig: Any) -> Iterator[tuple[str, Points]]:
    """Yield bones with vertices that they deform or carry, in the armature at rest."""
    to_rig, bones = invert(np.array([rig.matrix_world]))[0], rig.data.bones
    scene: Any = bpy.context.scene
    for shaped in (each for each in scene.objects if each.type == "MESH"):
        carrier = next((each for each in _upwards(shaped) if each.parent == rig and each.parent_type == "BONE"), None)
        is_skinned = rig in armatures_of(shaped)
        if not (is_skinned or (carrier and TransformRef(rig, carrier.parent_bone).exists() and carrier.parent_bone)):
            continue
        points = read_all(shaped.data.vertices, "co", 3) if is_skinned else painted_points(shaped, shaped.data)
        points = transform(to_rig @ np.array(shaped.matrix_world), points)
        if is_skinned:
            groups = {each.index: each.name for each in shaped.vertex_groups if each.name in bones}
            deforming = {index: name for index, name in groups.items() if bones[name].use_deform}
            yield from ((name, points[at]) for name, at in vertices_by_group(shaped.data, deforming).items())
        elif carrier:
            bone = rig.pose.bones[carrier.parent_bone]
            to_rest = np.array(bone.bone.matrix_local @ bone.matrix.inverted_safe())
            yield bone.name, transform(to_rest, points[:: len(points) // _VERTICES + 1])


def _upwards(child: Any) -> Iterator[Any]:
    while child:
        yield child
        child = child.parent


def _motions(takes: list[Take], bones: list[Any], parents: list[int], rests: Floats) -> Floats:
    """Pose the bones by their channels alone. One that no clip keys stays as it is now."""
    count = sum(len(take.frames) for take in takes)
    motions = np.tile(IDENTITY_4, (count, len(bones) + 1, 1, 1))  # The last stands for no parent.
    for number, (bone, parent, rest) in enumerate(zip(bones, parents, rests, strict=True) if takes else ()):
        channels = "location", rotation_channel(bone), "scale"
        shifts, turns, scales = (played(bone, name, takes, clears_left_over=True) for name in channels)
        basis = affine(_matrices(quaternions_of(bone, turns)) * scales[:, None], shifts * (not bone.bone.use_connect))
        above, own = motions[:, parent], rest @ basis @ invert(rest[None])
        motions[:, number] = above @ own
        if not bone.bone.use_inherit_rotation:
            head = transform(motions[:, number], rest[:3, 3])
            motions[:, number] = affine(own[:, :3, :3], head - turn(own[:, :3, :3], rest[:3, 3]))
    return motions[:, :-1]


def _matrices(quaternions: Floats) -> Floats:
    scalars, vectors = quaternions[:, :1, None], quaternions[:, None, 1:]
    crossed = 2 * cross(vectors, IDENTITY_3)
    return np.asarray(IDENTITY_3 + scalars * crossed + cross(vectors, crossed)).transpose(0, 2, 1)
