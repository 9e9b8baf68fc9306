"""Give one object or bone the helpers that it needs, and take them away again without trace."""

from typing import Any

import bpy

from ...data import edits
from ...data.animation import remove_animation
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack, has_shared_geometry, holders, is_newer, new_bone_stack, stacks_in
from ...kinds.core import common
from ...kinds.core.stored import Stack
from . import anchors, carriers, keep_alive, members, rename_tracker


def ensure_stack(ref: TransformRef) -> Stack:
    """Return an owner's stack, after making it if there is none."""
    if (stack := find_stack(ref)) is None:
        stack = new_bone_stack(ref) if ref.bone else ref.object.tether
        edits.note_structure_edit(ref.object)
    return stack


def can_equip(ref: TransformRef) -> bool:
    return not (ref.object.library or is_newer(ref.object))


def equip(ref: TransformRef) -> None:
    """Give an owner or member a stack, a carrier and an anchor."""
    carriers.ensure_carrier(ref.owner, ensure_stack(ref), anchors.ensure_anchor(ref.object))


def release(ref: TransformRef, stack: Stack) -> None:
    """Take the helpers from an owner that has no constraint and is no member. What others use of its stack stays."""
    holder = ref.object
    carriers.remove_carriers(ref.owner)
    if not holder.override_library:
        stack.slots.clear()
        if not _is_switch(ref, stack):
            for name in (*common.STACK, "slots", "active_slot"):
                remove_animation(holder, f"{stack.path_from_id()}.{name}")
                stack.property_unset(name)
            if ref.bone:
                stack.bone = ""
        if not any(each.constraints or members.is_member(other) for other, _, each in stacks_in(holder)):
            anchors.release_anchor(holder)
            keep_alive.release_keep_alive(holder)
            if not holds_settings(holder):
                holder.property_unset("tether")
    edits.note_structure_edit(holder)


def holds_settings(holder: Any) -> bool:
    stored = holder.tether
    return (
        bool(stored.anchor)
        or any(bone.bone for bone in stored.bones)
        or any(stored.is_property_set(name) for name in common.STACK)
        or has_shared_geometry(holder)
    )


def _is_switch(ref: TransformRef, stack: Stack) -> bool:
    """Tell whether some constraint reads this stack's influence."""
    rename_tracker.follow_renames()
    return any(
        reference.name == "switch" and reference.ref == ref
        for holder in holders(bpy.data.objects)
        for *_, each in stacks_in(holder)
        for reference in references_in(each)
    )
