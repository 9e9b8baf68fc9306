"""How a frame hangs from its parent, and whether numpy can work out its pose without Blender."""

from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ..data.stacks import Frame
from ..maths.arrays import IDENTITY_4, Floats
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
        inherits_fully = bone.use_local_location and bone.use_inherit_rotation and bone.inherit_scale == "FULL"
        return Link(parent, offset, inherits_fully)
    if parent is None:
        return Link(None, None, True)
    if parent.bone:
        bone = parent.owner.bone
        return Link(parent, Matrix.Translation((0, bone.length, 0)), not bone.use_relative_parent)
    return Link(parent, None, not (frame.object.parent_type.startswith("VERTEX") or follows_path(frame.object)))


def follows_channels(frame: Frame) -> bool:
    """Tell whether nothing but its parent, its channels and Tether place a frame. IK is the caller's to check."""
    owner = frame.owner
    is_free = frame.object.data.pose_position == "POSE" if frame.bone else not owner.rigid_body
    return is_free and len(owner.constraints) == len(carriers_of(owner))


def read_local_frame(frame: Frame, evaluated: Any) -> Floats:
    """Ask Blender for the frame of an owner's channels, which suits every kind of parenting."""
    world = np.array(evaluated.matrix_world)
    if frame.bone:
        parent = frame.within(evaluated).parent
        return hang_bone(
            frame.within(evaluated).bone, IDENTITY_4, world, world @ np.array(parent.matrix) if parent else world
        )
    # `matrix_local` is relative to the parent, be that vertices or a path.
    above = world @ np.linalg.pinv(np.nan_to_num(np.array(evaluated.matrix_local)))
    return np.asarray(above @ np.array(evaluated.matrix_parent_inverse))


def hang_bone(bone: Any, channels: Floats, armature: Floats, parent: Floats) -> Floats:
    """Return the world matrix of a bone under these two world matrices, whatever it inherits."""
    above = {}
    if bone.parent:
        posed = Matrix(armature.tolist()).inverted_safe() @ Matrix(parent.tolist())
        above = {"parent_matrix": posed, "parent_matrix_local": bone.parent.matrix_local}
    pose = bone.convert_local_to_pose(Matrix(channels.tolist()), bone.matrix_local, **above)
    return np.asarray(armature @ np.array(pose))


def read_pose(frame: Frame, evaluated: Any) -> Floats:
    """Return the world matrix that Blender shows for a frame."""
    matrix = evaluated.matrix_world
    return np.array(matrix @ frame.within(evaluated).matrix if frame.bone else matrix)
