"""How a frame hangs from its parent, and whether its pose can be worked out without Blender."""

from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ...data.animation import animated_paths
from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Matrices
from ..helpers.carriers import carriers_of
from .relations import follows_path, parent_of

_PLACE_ON_BONE = "parent_bone_head_tail_factor"


class Parenting(NamedTuple):
    """With `is_regular`, the frame of the channels is: parent's pose @ offset (@ an object's parent inverse)."""

    parent: TransformRef | None
    offset: Matrix | None  # None for no offset.
    is_regular: bool


def parenting_of(ref: TransformRef) -> Parenting:
    parent = parent_of(ref)
    if ref.bone:
        bone = ref.owner.bone
        offset = bone.parent.matrix_local.inverted() @ bone.matrix_local if bone.parent else bone.matrix_local.copy()
        inherits_fully = bone.use_local_location and bone.use_inherit_rotation and bone.inherit_scale == "FULL"
        return Parenting(parent, offset, inherits_fully)
    if parent is None:
        return Parenting(None, None, True)
    if parent.bone:
        bone = parent.owner.bone
        is_regular = not bone.use_relative_parent and _PLACE_ON_BONE not in animated_paths(ref.object)
        return Parenting(parent, Matrix.Translation((0, bone.length * place_on_bone(ref.object), 0)), is_regular)
    return Parenting(parent, None, not (ref.object.parent_type.startswith("VERTEX") or follows_path(ref.object)))


def place_on_bone(child: Any) -> float:
    """Return where an object hangs between its parent bone's head, 0, and its tail. Older Blenders have no choice."""
    return getattr(child, _PLACE_ON_BONE, 1.0)


def follows_channels(ref: TransformRef) -> bool:
    """Tell whether nothing but its parent, its channels and Tether place a frame. IK is the caller's to check."""
    owner = ref.owner
    is_free = ref.object.data.pose_position == "POSE" if ref.bone else not owner.rigid_body
    return is_free and len(owner.constraints) == len(carriers_of(owner))


def read_local_frame(ref: TransformRef, evaluated: Any) -> Floats:
    """Ask Blender for the frame of an owner's channels, which suits every kind of parenting."""
    world = np.array(evaluated.matrix_world)
    if ref.bone:
        pose_bone = ref.within(evaluated)
        parent = np.array(pose_bone.parent.matrix) if pose_bone.parent else IDENTITY_4
        return np.asarray(world @ pose_bone_from(pose_bone.bone, parent, [IDENTITY_4])[0])
    parent_ref, offset, is_regular = parenting_of(ref)
    if parent_ref is None:
        return IDENTITY_4.copy()
    if is_regular:  # Read from the parent, since the object itself may be flat.
        hung = read_pose(parent_ref, evaluated.parent) @ (IDENTITY_4 if offset is None else np.array(offset))
        return np.asarray(hung @ np.array(evaluated.matrix_parent_inverse))
    # `matrix_local` is relative to the parent, be that vertices or a path.
    above = world @ np.linalg.pinv(np.nan_to_num(np.array(evaluated.matrix_local)))
    return np.asarray(above @ np.array(evaluated.matrix_parent_inverse))


def pose_bone_from(bone: Any, parent: Floats, channels: list[Floats]) -> Matrices:
    """Return a bone's pose for each of these channels, whatever it inherits. Poses are in the armature's space."""
    above = (
        {"parent_matrix": Matrix(parent.tolist()), "parent_matrix_local": bone.parent.matrix_local}
        if bone.parent
        else {}
    )
    poses = [bone.convert_local_to_pose(Matrix(each.tolist()), bone.matrix_local, **above) for each in channels]
    return np.array([[row[:] for row in pose] for pose in poses])


def read_pose(ref: TransformRef, evaluated: Any) -> Floats:
    """Return the world matrix that Blender shows for a frame."""
    matrix = evaluated.matrix_world
    return np.array(matrix @ ref.within(evaluated).matrix if ref.bone else matrix)
