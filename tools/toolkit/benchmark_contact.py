"""The benchmark's hand, whose skin is kept out of the body that it deforms."""

from typing import Any

import bpy
import tether

from .benchmark_rigs import new_rig
from .benchmark_scenes import LAST_FRAME


def hand_on_body(with_tether: bool) -> list[Any]:
    """A torso of 20,000 triangles sways, and the hand swings into it and out again."""
    shoulder, elbow, wrist = (0.3, 0, 1.4), (0.4, 0.05, 1.15), (0.4, 0, 0.9)
    bones = {"Spine": ((0, 0, 0.6), (0, 0, 1.4), ""), "Arm": (shoulder, elbow, "Spine")}
    rig = new_rig(bones | {"Forearm": (elbow, wrist, "Arm"), "Hand": (wrist, (0.4, 0, 0.75), "Forearm")})
    bpy.ops.mesh.primitive_uv_sphere_add(segments=100, ring_count=101, location=(0, 0, 1), scale=(0.25, 0.15, 0.5))
    body = bpy.context.object
    count = len(body.data.vertices)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.primitive_uv_sphere_add(location=(0.4, 0, 0.83), scale=(0.02, 0.04, 0.08))
    bpy.ops.object.mode_set(mode="OBJECT")
    for name, vertices in (("Spine", range(count)), ("Hand", range(count, len(body.data.vertices)))):
        body.vertex_groups.new(name=name).add(vertices, 1, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig
    for name, angle in (("Spine", 0.2), ("Arm", 0.4)):
        (bone := rig.pose.bones[name]).rotation_mode = "XYZ"
        for step, frame in enumerate(range(0, LAST_FRAME + 1, 20)):
            bone.rotation_euler.z = angle * (-1) ** step
            bone.keyframe_insert("rotation_euler", frame=frame)
    if with_tether:
        hand = rig.pose.bones["Hand"]
        tether.add(hand, "KEEP_IN_VOLUME", region="OUTSIDE", extent="SKIN", geometry={"object": body})
        tether.add(hand, "REACH")
    return []
