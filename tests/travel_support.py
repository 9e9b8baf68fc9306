"""A biped whose feet stand still on the ground at one known speed."""

import bpy
import numpy as np
from ground_support import legs
from mathutils import Matrix, Vector
from tether.addon.data.animation import all_curves

LAP, STRIDE = 16, 0.8  # Frames, and how far they take it along -Y.


def biped(**options):
    return legs(("L", "R"), **options)


def key_walk(rig, name="Walk", *, stride=STRIDE, own=lambda _phase: Matrix(), first=1, lap=LAP, last=LAP):
    """Key `last` of `LAP` poses. `own` gives the clip's own travel, in the world, at a share of the lap."""
    rig.animation_data_create().action = bpy.data.actions.new(name)
    bpy.context.view_layer.update()
    world, bones = rig.matrix_world.copy(), rig.pose.bones
    for pose in range(last + 1):
        body = own(pose / LAP) @ Matrix.Translation((0, 0, -0.1))
        moves = {"Hips": body}
        for side, ahead in (("L", 0), ("R", 0.5)):
            phase = (pose / LAP + ahead) % 1
            place = Vector((0, stride * (0.25 - abs(phase - 0.5)), 0.15 * max(-np.sin(2 * np.pi * phase), 0)))
            hip, knee, ankle = (world @ bones[f"{each}.{side}"].bone.head_local for each in ("Thigh", "Shin", "Foot"))
            shown_hip, shown_ankle = body @ hip, own(pose / LAP) @ (ankle + place)
            line, length = shown_ankle - shown_hip, (knee - hip).length
            out = (body.to_3x3() @ Vector((-1, 0, 0))).cross(line).normalized()
            shown_knee = shown_hip + line / 2 + out * np.sqrt(length**2 - line.length_squared / 4)
            moves[f"Thigh.{side}"] = _laid(hip, knee, shown_hip, shown_knee)
            moves[f"Shin.{side}"] = _laid(knee, ankle, shown_knee, shown_ankle)
            moves[f"Foot.{side}"] = own(pose / LAP) @ Matrix.Translation(place)
        for bone_name, move in moves.items():
            bone = bones[bone_name]
            above = moves[bone.parent.name] if bone.parent else Matrix()
            rest = world @ bone.bone.matrix_local
            bone.matrix_basis = rest.inverted() @ above.inverted() @ move @ rest
            for channel in ("location", "rotation_quaternion"):
                bone.keyframe_insert(channel, frame=first + pose * lap / LAP)
    for curve in all_curves(rig.animation_data.action):
        for point in curve.keyframe_points:
            point.interpolation = "LINEAR"
    return rig.animation_data.action


def _laid(start, end, new_start, new_end):
    turn = (end - start).rotation_difference(new_end - new_start).to_matrix().to_4x4()
    return Matrix.Translation(new_start) @ turn @ Matrix.Translation(-start)


def onwards(phase):
    return Matrix.Translation((0, -STRIDE * phase, 0))
