"""Copy and clear stored settings, as duplicating, mirroring and removing need."""

from typing import Any

import bpy
from bpy.types import PropertyGroup

from ..kinds.core import common
from ..kinds.core.stored import Stack
from .references import references_in
from .registry import entries


def copy_settings(source: Any, copy: Any) -> None:
    """Copy every setting that is set, at any depth."""
    for description in source.bl_rna.properties:
        name = description.identifier
        if name == "rna_type" or not source.is_property_set(name):
            continue
        value = getattr(source, name)
        if description.type == "COLLECTION":
            for item in value:
                copy_settings(item, getattr(copy, name).add())
        elif isinstance(value, PropertyGroup):
            copy_settings(value, getattr(copy, name))
        else:
            setattr(copy, name, value)


def clear_settings(group: Any) -> None:
    """Forget all that a group stores, the settings of unregistered kinds included."""
    group.id_properties_ensure().clear()


def copy_stack(source: Any, copy: Any) -> None:
    """Replace the settings and constraints of one stack by another's."""
    for name in common.STACK:
        setattr(copy, name, getattr(source, name))
    copy.slots.clear()
    for slot in source.slots:
        copy_settings(slot, copy.slots.add())


def mirror_stack(stack: Stack) -> None:
    """Mirror a bone's stack across X, as Symmetrize does the bone."""
    for reference in list(references_in(stack)):
        other_side = bpy.data.objects.get(bpy.utils.flip_name(reference.target.name))
        if other_side and reference.target != stack.id_data:
            setattr(reference.group, reference.name, other_side)
        bone = bpy.utils.flip_name(reference.bone)
        if reference.bone_setting and reference.target.pose and bone in reference.target.pose.bones:
            setattr(reference.group, reference.bone_setting, bone)
    for constraint in stack.constraints:
        if entry := entries.get(constraint.kind):
            entry.kind.mirror(entry.view(constraint))
