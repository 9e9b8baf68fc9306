"""Give bones other parents, and convert their keys so that every clip plays as before."""

from contextlib import ExitStack
from math import ceil, floor
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...data.animation import fill
from ...data.clips import Clip, clips_of
from ...data.nla import blend_type_of
from ...maths.arrays import Floats
from .changes import change, change_bones
from .evidence import Take, played, quaternions_of, rotation_channel


def bones_above(rig: Any, parents: dict[str, str]) -> list[Any]:
    """Return these bones, their new parents and all that they hang from, parents first."""
    named = (rig.pose.bones[name] for name in (*parents, *parents.values()))
    return sorted(
        {each for bone in named for each in (bone, *bone.parent_recursive)}, key=lambda bone: len(bone.parent_recursive)
    )


def hindrance(rig: Any) -> str:
    """Return why an armature's keys cannot be converted, or nothing."""
    if rig.data.users - rig.data.use_fake_user > 1:
        return "another object uses the same bones"
    for clip in clips_of(rig):
        blends = set(map(blend_type_of, clip.users))
        if clip.is_shared or clip.action.library or clip.action.override_library:
            return f'the clip "{clip.action.name}" is linked, or another object plays it'
        if blends - {"REPLACE"} or any(curve.modifiers for curve in clip.curves):
            return f'the clip "{clip.action.name}" is layered, or has modifiers'
    return ""


def reparent(rig: Any, parents: dict[str, str], rollback: ExitStack, finish: ExitStack) -> None:
    """`parents` has the new parents by name. The old curves stay, unplayed, until `finish` closes."""
    bones = bones_above(rig, parents)
    paths = {bone.path_from_id(name) for bone in bones for name in _channels(bone)}
    clips, takes = [], []
    for clip in clips_of(rig):
        if times := {key.co.x for curve in clip.curves if curve.data_path in paths for key in curve.keyframe_points}:
            clips.append(clip)
            takes.append(take := Take(clip, 1))
            take.frames = sorted(times.union(range(ceil(min(times)), floor(max(times)) + 1)))
    poses: dict[str, list[Matrix]] = {}  # The present pose, and then all the frames.
    for bone in bones:
        above = poses[bone.parent.name] if bone.parent else None
        poses[bone.name] = _converted(bone.bone, [bone.matrix_basis, *_bases(bone, takes)], above)
    # A parent that stretches would shear its new children, which no key can take back.
    settings = {"use_connect": False, "inherit_scale": "AVERAGE"}
    change_bones(rollback, rig, {name: settings | {"parent": parent} for name, parent in parents.items()})
    for name, parent in parents.items():
        bone = rig.pose.bones[name]
        bases = _converted(bone.bone, poses[name], poses[parent], invert=True)
        for channel, values in zip(_channels(bone), _split(bases, bone.rotation_mode), strict=True):
            rollback.callback(_set_channel, rig, name, channel, getattr(bone, channel)[:])
            setattr(bone, channel, values[0])
            parts = np.split(values[1:], np.cumsum([len(take.frames) for take in takes]))
            for clip, take, part in zip(clips, takes, parts, strict=False):
                _replace_keys(clip, bone, channel, np.column_stack([take.frames, part]), rollback, finish)


def _channels(bone: Any) -> tuple[str, str, str]:
    return "location", rotation_channel(bone), "scale"


def _set_channel(rig: Any, name: str, channel: str, values: tuple[float, ...]) -> None:
    setattr(rig.pose.bones[name], channel, values)


def _bases(bone: Any, takes: list[Take]) -> list[Matrix]:
    if not takes:
        return []
    shifts, turns, scales = (played(bone, name, takes) for name in _channels(bone))
    rows = shifts * (not bone.bone.use_connect), quaternions_of(bone, turns), scales
    return [
        Matrix.LocRotScale(shift, Quaternion(turn), scale)
        for shift, turn, scale in zip(*(each.tolist() for each in rows), strict=True)
    ]


def _converted(bone: Any, matrices: list[Matrix], above: list[Matrix] | None, *, invert: bool = False) -> list[Matrix]:
    """Return the poses that a bone's channels come to under its parent's poses, or the other way round."""
    rest, convert = bone.matrix_local, bone.convert_local_to_pose
    if above is None:
        return [convert(each, rest, invert=invert) for each in matrices]
    return [
        convert(each, rest, parent_matrix=parent, parent_matrix_local=bone.parent.matrix_local, invert=invert)
        for each, parent in zip(matrices, above, strict=True)
    ]


def _split(bases: list[Matrix], mode: str) -> tuple[Floats, Floats, Floats]:
    """Return rows of locations, rotations and scales. Each rotation is spelt to lie near the one before."""
    shifts, turns, scales = zip(*(each.decompose() for each in bases), strict=True)
    rotations: list[Any] = []
    for before, turn in zip((Quaternion(), *turns), turns, strict=False):
        turn.make_compatible(before)
        if mode == "QUATERNION":
            rotations.append(turn)
        elif mode == "AXIS_ANGLE":
            rotations.append((turn.angle, *turn.axis))
        else:
            rotations.append(turn.to_euler(mode, rotations[-1] if rotations else Euler()))
    return np.array(shifts), np.array(rotations), np.array(scales)


def _replace_keys(clip: Clip, bone: Any, channel: str, rows: Floats, rollback: ExitStack, finish: ExitStack) -> None:
    """Each row is a frame, and the channel's values at that."""
    path = bone.path_from_id(channel)
    for index in range(rows.shape[1] - 1):
        if old := clip.curves.find(path, index=index):
            change(rollback, old, data_path=f"old {path}")
            finish.callback(clip.curves.remove, old)
        curve = clip.curves.new(path, index=index)
        rollback.callback(clip.curves.remove, curve)
        curve.group = clip.groups.get(bone.name) or clip.groups.new(bone.name)
        fill(curve, rows[:, 0], rows[:, index + 1])
