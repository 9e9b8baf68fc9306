"""Keep the names alike in armature data and in the copy of it that a bake has given one of its users.

Renaming a bone rewrites the actions that its rigs hold, and rigs that shared their bones may share actions too.
"""

import json
from typing import Any

import bpy

from ...maths.tolerances import SAME_POSE
from .members import SHEAR_HELPER

SHARED = "tether_shared"  # On the copy: what it is a copy of.
NAMES = "tether_names"  # On the copy: the bones' names when the two last agreed.


def note_copy(copy: Any, shared: Any) -> None:
    if SHARED not in copy:
        copy[SHARED], copy[NAMES] = shared, json.dumps(shared.bones.keys())


def follow_renames() -> None:
    armatures: Any = bpy.data.armatures
    for copy in armatures:
        shared = copy.get(SHARED)
        if not shared or any(each.library or each.override_library or each.is_editmode for each in (copy, shared)):
            continue
        names = set(json.loads(copy[NAMES]))
        own = [bone for bone in copy.bones if bone.name not in shared.bones and SHEAR_HELPER not in bone]
        others = [bone for bone in shared.bones if bone.name not in copy.bones] if own else []
        for bone in own:
            if twin := next((each for each in others if _is_in_place_of(bone, each)), None):
                stale, renamed = (bone, twin) if bone.name in names else (twin, bone)
                stale.name = renamed.name
                copy[NAMES] = json.dumps(shared.bones.keys())


def _is_in_place_of(bone: Any, other: Any) -> bool:
    gap = (bone.head_local - other.head_local).length + (bone.tail_local - other.tail_local).length
    return bool(gap <= SAME_POSE * (bone.length + bone.head_local.length))
