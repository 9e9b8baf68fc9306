"""How a frame hangs from its parent, and whether numpy can work out its pose without Blender."""

from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ..data.stacks import Frame
from ..maths.arrays import Floats
from .carriers import carriers_of
from .relations import follows_path, parent_of


class Link(NamedTuple):
    """With `is_regular`, the frame of the channels is: parent's pose @ offset (@ an object's parent inverse)."""

    parent: Frame | None
    offset: Matrix | None  # None for no offset.
    is_regular: bool


def link_of(frame: Frame) -> Link:
    parent = parent_of(frame)
    if frame.bone:
        bone = frame.owner.bone
        offset = bone.parent.matrix_local.inverted() @ bone.matrix_local if bone.parent else bone.matrix_local.copy()
        return Link(parent, offset, inherits_fully(bone))
    if parent is None:
        return Link(None, None, True)
    if parent.bone:
        bone = parent.owner.bone
        return Link(parent, Matrix.Translation((0, bone.length, 0)), not bone.use_relative_parent)
    return Link(parent, None, not (frame.object.parent_type.startswith("VERTEX") or follows_path(frame.object)))


def inherits_fully(bone: Any) -> bool:
    return bool(bone.use_local_location and bone.use_inherit_rotation and bone.inherit_scale == "FULL")


def follows_channels(frame: Frame) -> bool:
    """Tell whether nothing but its parent, its channels and Tether place a frame. IK is the caller's to check."""
    owner = frame.owner
    is_free = frame.object.data.pose_position == "POSE" if frame.bone else not owner.rigid_body
    return is_free and len(owner.constraints) == len(carriers_of(owner))


def read_local_frame(frame: Frame, evaluated: Any, parent_pose: Floats | None = None) -> Floats:
    """Ask Blender for the frame of an owner's channels, which suits every kind of parenting.

    For a bone, the world matrix `parent_pose` stands in for its parent bone's.
    """
    if not frame.bone:
        # `matrix_local` is relative to the parent, be that vertices or a path.
        local = np.array(evaluated.matrix_local)
        parent = np.array(evaluated.matrix_world) @ np.linalg.pinv(np.nan_to_num(local))
        return np.asarray(parent @ np.array(evaluated.matrix_parent_inverse))
    pose_bone = frame.within(evaluated)
    bone, parent = pose_bone.bone, pose_bone.parent
    above = {"parent_matrix": parent.matrix, "parent_matrix_local": parent.bone.matrix_local} if parent else {}
    if parent and parent_pose is not None:
        above["parent_matrix"] = evaluated.matrix_world.inverted_safe() @ Matrix(parent_pose.tolist())
    return np.array(evaluated.matrix_world @ bone.convert_local_to_pose(Matrix(), bone.matrix_local, **above))


def read_pose(frame: Frame, evaluated: Any) -> Floats:
    """Return the world matrix that Blender shows for a frame."""
    matrix = evaluated.matrix_world
    return np.array(matrix @ frame.within(evaluated).matrix if frame.bone else matrix)
