"""Copy and clear stored settings, as duplicating, mirroring and removing need."""

from typing import Any

import bpy
from bpy.types import PropertyGroup

from ..kinds.core import common
from ..kinds.core.stored import Stack
from .mirroring import mirror_constraint
from .stacks import TransformRef, ref_of


def copy_settings(source: Any, copy: Any, *, is_move: bool = False) -> None:
    """Copy every setting that is set, at any depth. What belongs to its keys goes along only on a move."""
    for description in source.bl_rna.properties:
        name = description.identifier
        is_stored = name != "rna_type" and not description.is_skip_save and source.is_property_set(name)
        if not is_stored or (name in ("key", "resting") and not is_move):
            continue
        value = getattr(source, name)
        if description.type == "COLLECTION":
            for item in value:
                copy_settings(item, getattr(copy, name).add(), is_move=is_move)
        elif isinstance(value, PropertyGroup):
            copy_settings(value, getattr(copy, name), is_move=is_move)
        else:
            setattr(copy, name, value)


def clear_settings(group: Any) -> None:
    """Forget all that a group stores, the settings of unregistered kinds included."""
    group.id_properties_ensure().clear()


def copy_stack(source: Any, copy: Any, *, is_move: bool = False) -> None:
    """Replace the settings and constraints of one stack by another's."""
    for name in [*common.STACK, *["resting"] * (is_move and bool(source.resting))]:
        setattr(copy, name, getattr(source, name))
    copy.slots.clear()
    for slot in source.slots:
        copy_settings(slot, copy.slots.add(), is_move=is_move)


def mirror_stack(stack: Stack) -> None:
    """Mirror a stack that Symmetrize has copied from the bone on the other side."""
    source = TransformRef(stack.id_data, bpy.utils.flip_name(stack.bone))
    for constraint in stack.constraints:
        mirror_constraint(constraint, source if source.exists() else ref_of(stack))
