"""Give duplicated and mirrored bones a stack, as Blender has given them the carrier."""

from typing import Any

import bpy

from ...data import edits
from ...data.copying import copy_stack, mirror_stack
from ...data.stacks import TransformRef, find_stack, key_of, new_bone_stack
from ..state import state
from . import carriers
from .renaming import rename


def follow_copied_bones(armature: Any) -> None:
    bones = armature.pose.bones
    homes = {key_of(stack): stack.bone for stack in armature.tether.bones}
    for bone in bones:
        keys = [carriers.key_in(carrier) for carrier in carriers.carriers_of(bone)]
        if not keys or any(homes.get(key) == bone.name for key in keys):
            continue
        ref, home = TransformRef(armature, bone.name), homes.get(keys[0])
        if home is None:
            if find_stack(ref) is None:
                carriers.remove_carriers(bone)
        elif home not in bones and find_stack(ref) is None:
            rename({TransformRef(armature, home): ref})
            homes[keys[0]] = bone.name
        else:
            is_mirrored, copy = bpy.utils.flip_name(home) == bone.name, find_stack(ref) or new_bone_stack(ref)
            if copy.constraints and not is_mirrored:
                continue  # Copying native constraints to a bone must not cost it its stack.
            copy_stack(next(each for each in armature.tether.bones if key_of(each) == keys[0]), copy)
            if is_mirrored:
                mirror_stack(copy)
                for limb in (constraint for constraint in copy.constraints if constraint.is_bound):
                    limb.is_bound = False
                    state.copied_limbs.append((ref, limb.name))
            edits.note_structure_edit(armature)
