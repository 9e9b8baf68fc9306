"""A cut-out's root, and Turn Round.

All of the character hangs from the bone Facing, and that from Root. So a turn leaves the root's own keys as they are.
"""

from contextlib import ExitStack
from typing import Any

import bpy
import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...data.animation import curves_in, is_shared
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.helpers.carriers import carriers_of
from ...engine.results.owner import solved
from ...maths.arrays import Floats, norm
from ..arguments import check_editable
from .changes import add_bones, change_bones, check_bones_editable
from .controls import dress, free_name

CHARACTER = "tether_character"  # Marks the armatures that were made for art, which later limbs join.
_BELOW = 0.3  # How far under the floor the two shapes are drawn, as a share of the root's half width.
_FACING = "tether_facing"  # Marks the bone, and holds the axis that runs across the picture.


def is_cutout(rig: Any) -> bool:
    return bool(rig and rig.type == "ARMATURE" and CHARACTER in rig.data)


def facing_of(rig: Any) -> TransformRef | None:
    """Return the bone that all of a cut-out hangs from. One that was rigged before format 3 has none."""
    return next((TransformRef(rig, bone.name) for bone in rig.data.bones if _FACING in bone), None)


def add_root(rig: Any, place: Floats, size: float, normal: Floats, rollback: ExitStack) -> TransformRef:
    """Put Root and Facing above all of an armature's bones, and return Facing. All is in the armature's space."""
    tops, rest = [bone.name for bone in rig.data.bones if not bone.parent], Matrix.Translation(place.tolist())
    root, facing = (TransformRef(rig, free_name(name, "", rig.data.bones)) for name in ("Root", "Facing"))
    add_bones(rollback, rig, {root.bone: (rest, size, ""), facing.bone: (rest, size / 6, root.bone)}, use_deform=False)
    change_bones(rollback, rig, {name: {"parent": facing.bone} for name in tops})
    facing.owner.bone[_FACING] = int(np.abs(normal).argmax() == 0)
    for bone, shape in ((root, "Root"), (facing, "Facing")):
        dress(bone, shape, rollback)
        bone.owner.rotation_mode = "XYZ"
        bone.owner.custom_shape_translation.z = -_BELOW * size  # Over the shoes it would take their clicks.
    root.owner.custom_shape_scale_xyz.z = 0.2
    return facing


def turn_round(rig: Any, key: bool = True) -> Any:
    """Mirror a cut-out where it stands, and return the bone that does it. With `key`, it turns at the present frame.

    Raises ValueError, and changes nothing, if it cannot be turned.
    """
    if not (isinstance(given := rig, Object) and is_cutout(given)):
        raise ValueError(f"rig must be an armature that Rig Limb has made for art, not {rig!r}")
    check_editable(TransformRef(rig := rig.original), is_posing=True)
    body = _body_of(rig)
    animation: Any = rig.animation_data
    if key and animation and animation.action and is_shared(animation.action, animation):
        raise ValueError(f'"{animation.action.name}" is linked, or others play it. Make it local and single user.')
    facing = facing_of(rig) or _add_late_root(body)
    bone, axis = facing.owner, facing.owner.bone[_FACING]
    with solved(body, facing) as depsgraph:
        shown = rig.evaluated_get(depsgraph)
        middle = float((np.linalg.pinv(read_local_frame(facing, shown)) @ read_pose(body, shown))[axis, 3])
    for channel, about in (("location", middle), ("scale", 0.0)):
        if key:
            _mirror_keys(bone, channel, axis, about)
        getattr(bone, channel)[axis] = 2 * about - getattr(bone, channel)[axis]
    return bone


def _body_of(rig: Any) -> TransformRef:
    bodies = [bone for bone in rig.pose.bones if bone.bone.use_deform]
    if not bodies:
        raise ValueError(f'"{rig.name}" has no bone that carries art. Rig a limb first.')
    body = min(bodies, key=lambda bone: len(bone.parent_recursive))
    if any(each.type == "COPY_TRANSFORMS" and each not in carriers_of(body) for each in body.constraints):
        raise ValueError(
            f'The bone "{body.name}" follows art that has keys of its own, so the root cannot turn it. '
            "Parent that art and the armature to an empty, and key its X scale to -1."
        )
    return TransformRef.of(body)


def _add_late_root(body: TransformRef) -> TransformRef:
    check_bones_editable(rig := body.object)
    joints = np.array([end for bone in rig.data.bones for end in (bone.head_local, bone.tail_local)])
    place, sizes = np.array((*body.owner.bone.head_local[:2], joints[:, 2].min())), np.ptp(joints, axis=0)
    hinges = np.abs([bone.matrix_local.col[0][:3] for bone in rig.data.bones if bone.use_connect] or [(0, 1, 0)])
    return add_root(rig, place, float(norm(sizes)) / 4, hinges.sum(axis=0), ExitStack())


def _mirror_keys(bone: Any, channel: str, axis: int, about: float) -> None:
    """Key a channel so that it steps to its mirror image now. Later keys go with it, so later turns stay turns."""
    scene: Any = bpy.context.scene
    frame, path = scene.frame_current, bone.path_from_id(channel)
    bone.keyframe_insert(channel, index=axis, frame=frame, group=bone.name)
    animation = bone.id_data.animation_data
    curve = curves_in(animation.action, animation).find(path, index=axis)
    time = animation.nla_tweak_strip_time_to_scene(frame, invert=True) - 0.01
    if curve.keyframe_points[0].co.x > time and frame > scene.frame_start:
        bone.keyframe_insert(channel, index=axis, frame=frame - 1)
    for point in curve.keyframe_points:
        point.interpolation = "CONSTANT"
        if point.co.x > time:
            point.co_ui.y = 2 * about - point.co.y
    curve.update()
