"""Give one object or bone the helpers that it needs, and take them away again without trace."""

from itertools import chain
from typing import Any

import bpy

from ...data import edits
from ...data.animation import curves_in, drivers_of, played_actions, remove_animation
from ...data.presence import has_data, has_name_clash, holders
from ...data.references import references_in
from ...data.stacks import (
    TransformRef,
    bones_with_stacks,
    drop_bone_stack,
    find_stack,
    forget_bone_indices,
    has_shared_geometry,
    is_newer,
    new_bone_stack,
    stack_path,
    stacks_in,
)
from ...kinds.core import common
from ...kinds.core.stored import Stack
from ..helpers import anchors, carriers, keep_alive, members, rename_tracker
from ..state import state

_offered_lock: set[int] = set()  # The `session_uid`s of scenes whose Lock Interface is now the user's choice.


def lock_new_scenes(*, as_saved: bool = False) -> None:
    """Turn Lock Interface on where a scene first meets Tether data, as when a rig is linked. A saved choice stays."""
    for scene in bpy.data.scenes:
        if not (as_saved or scene.session_uid in _offered_lock or scene.library or scene.render.use_lock_interface):
            scene.render.use_lock_interface = True
        _offered_lock.add(scene.session_uid)


def lock_all_scenes() -> None:
    """For a file's first constraint. Editing while a render thread runs handlers can crash Blender."""
    _offered_lock.clear()
    lock_new_scenes()


def track_named_bones() -> None:
    """Follow the bones that stacks name from now on. A script may rename what it has appended before any update."""
    stacks = [(ref, stack) for holder in holders(bpy.data.objects) for ref, _, stack in stacks_in(holder)]
    named = [each for ref, stack in stacks for each in (ref, *(reference.ref for reference in references_in(stack)))]
    rename_tracker.record(ref for ref in named if ref.exists())


def ensure_stack(ref: TransformRef) -> Stack:
    """Return an owner's stack, after making it if there is none."""
    if (stack := find_stack(ref)) is None:
        stack = new_bone_stack(ref) if ref.bone else ref.object.tether
        edits.note_structure_edit(ref.object)
    return stack


def can_equip(ref: TransformRef) -> bool:
    return not (ref.object.library or is_newer(ref.object) or has_name_clash(ref.object))


def equip(ref: TransformRef) -> None:
    """Give an owner or member a stack, a carrier and an anchor."""
    carriers.ensure_carrier(ref.owner, ensure_stack(ref), anchors.ensure_anchor(ref.object))


def release(ref: TransformRef, stack: Stack | None, *, may_delete: bool) -> None:
    """Take the helpers from an owner that has no constraint and is no member.

    A handler may not delete IDs. Blender drops the unused ones on saving.
    """
    holder = ref.object
    carriers.remove_carriers(ref.owner)
    if not holder.override_library and stack:
        _clear_stack(ref, stack)
        if not _needs_anchor(holder):
            if may_delete:
                anchors.release_anchor(holder)
                keep_alive.release_keep_alive(holder)
            holder.tether.anchor = holder.tether.lookout = None
            if not holds_settings(holder):
                holder.property_unset("tether")
    edits.note_structure_edit(holder)


def holds_settings(holder: Any) -> bool:
    """Tell whether an object's Tether data is of use even if it has no constraint."""
    stored = holder.tether
    is_set = any(stored.is_property_set(name) for name in common.STACK)
    return bool(is_set or stored.anchor or bones_with_stacks(holder) or has_shared_geometry(holder))


def is_any_bone_named(first: Any) -> bool:
    """Tell whether any stack is a bone's or refers to one. `first` is the object most likely to have such a stack."""
    if bones_with_stacks(first):
        return True
    objects: list[Any] = list(bpy.data.objects)
    return any(
        bones_with_stacks(holder) or any(reference.bone for reference in references_in(holder.tether))
        for holder in reversed(objects)
        if has_data(holder)
    )


def animated_under(holder: Any, starts: tuple[str, ...]) -> list[str]:
    """Return Tether's keyed or driven paths that start so. Curves are read again when their number changes."""
    lists = [drivers_of(holder), *(curves_in(*played) for played in played_actions(holder))]
    counts, known = list(map(len, lists)), state.animated_paths.get(holder.session_uid)
    if known is None or known[0] != counts:
        paths = [curve.data_path for curves in lists for curve in curves]
        known = state.animated_paths[holder.session_uid] = (
            counts,
            [path for path in paths if path.startswith("tether.")],
        )
    return [path for path in known[1] if path.startswith(starts)]


def _needs_anchor(holder: Any) -> bool:
    for bone in chain([""], bones_with_stacks(holder)):
        stack = find_stack(ref := TransformRef(holder, bone))
        if (stack and stack.constraints) or members.is_member(ref):
            return True
    return False


def _clear_stack(ref: TransformRef, stack: Stack) -> None:
    """Forget an empty stack, unless its influence is a switch for other constraints."""
    holder, path = ref.object, stack_path(ref)
    stack.slots.clear()
    own = tuple(f"{path}.{name}" for name in (*common.STACK, "slots", "active_slot"))
    animated = animated_under(holder, own)
    # A switch with no stack counts as 1, so only another value is worth the search.
    if (stack.influence != 1 or f"{path}.influence" in animated) and _is_switch(ref):
        forget_bone_indices()
        return
    for each in animated:
        remove_animation(holder, each)
    for name in (*common.STACK, "slots", "active_slot", "resting"):
        stack.property_unset(name)
    if ref.bone:
        drop_bone_stack(stack)


def _is_switch(ref: TransformRef) -> bool:
    rename_tracker.follow_renames()
    return any(
        reference.name == "switch" and reference.ref == ref
        for holder in holders(bpy.data.objects)
        for *_, stack in stacks_in(holder)
        for reference in references_in(stack)
    )
