"""The benchmark's springs: a skinned Rigify human with tails of ten bones, at default settings."""

from typing import Any

import bpy
import tether

from .benchmark_rigs import _skin, sway
from .rigify_human import generate_human

LINKS = 10


def tailed_human(with_tether: bool, tails: int = 1) -> list[Any]:
    """The peer has the same bones and no constraints."""
    rig = generate_human()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    bones = rig.data.edit_bones
    for tail in range(tails):
        parent = bones["DEF-spine"]
        for link in range(LINKS):
            bone = bones.new(f"Tail {tail}.{link}")
            bone.head, bone.tail = ((tail / 100, (link + end) / 10, 1) for end in (1, 2))
            bone.parent, bone.use_connect, parent = parent, link > 0, bone
    bpy.ops.object.mode_set(mode="OBJECT")
    _skin(rig)
    for name in ("torso", "hand_ik.L", "hand_ik.R", "foot_ik.L", "foot_ik.R"):
        sway(rig.pose.bones[name], reach=0.2, angle=0.4)
    if with_tether:
        tether.add_spring([bone for bone in rig.pose.bones if bone.name.startswith("Tail ")])
    return []
