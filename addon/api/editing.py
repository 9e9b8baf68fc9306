"""Add, reorder, copy and remove constraints."""

import secrets
from collections.abc import Mapping
from operator import index as whole_number
from typing import Any, cast

from ..data import edits, key_labels, overrides, resting
from ..data.animation import remove_animation
from ..data.copying import clear_settings, copy_settings
from ..data.ordering import unique_name
from ..data.presence import has_name_clash
from ..data.references import references_of
from ..data.registry import Entry
from ..data.stacks import Owner, TransformRef, existing_stack, find_stack, stack_path
from ..engine.helpers import anchors, members, rename_tracker
from ..engine.rests import binding
from ..engine.upkeep import readouts, upkeep
from ..engine.upkeep.upkeep import holds_settings as holds_settings
from ..kinds.core.stored import Constraint, Stack
from .arguments import check_editable, checked_settings, constraint_in, editable_ref, entry_for, ref_for


def stack(owner: Owner) -> Stack:
    """Return the stack of an object or pose bone. A bone's is made on first use."""
    ref = ref_for(owner)
    if not ref.bone and not has_name_clash(ref.object):
        return cast(Stack, ref.object.tether)
    return _ensure_stack(ref)


def add(owner: Owner, kind: str, **settings: Any) -> Constraint:
    """Add a constraint at the bottom of an owner's stack, and return it.

    Raises ValueError, and changes nothing, if the kind, a setting or a value is bad.
    """
    ref, entry = _quick_ref(owner), entry_for(kind)
    checked = checked_settings(entry, settings)
    with edits.quietly():
        constraint = _new_constraint(ref, kind, checked.pop("name", "") or entry.kind.label)
        _apply(entry, constraint, checked)
    _activate(ref, constraint)
    return constraint


def copy(owner: Owner, constraint: Constraint | str, to: Owner | None = None) -> Constraint:
    """Copy a constraint, without its keys, to the bottom of the same or another stack, and return the copy.

    A limb that is copied to another owner is bound afresh.
    """
    source, ref = ref_for(owner), editable_ref(owner if to is None else to)
    name, kind = (getattr(constraint_in(source, constraint), key) for key in ("name", "kind"))
    entry_for(kind)  # Its settings could not be copied if it were not registered.
    with edits.quietly():
        duplicate = _new_constraint(ref, kind, name)
        kept = duplicate.name, duplicate.order, duplicate.added_in_override
        copy_settings(constraint_in(source, name), duplicate)
        duplicate.name, duplicate.order, duplicate.added_in_override = kept
        if ref != source:
            duplicate.property_unset("is_bound")
    _activate(ref, duplicate)
    return duplicate


def move(owner: Owner, constraint: Constraint | str, index: int) -> None:
    """Move a constraint to a position in its stack; 0 is the top, and -1 the bottom. Its keys stay with it."""
    ref = editable_ref(owner)
    moved = constraint_in(ref, constraint)
    order = existing_stack(ref).constraints.values()
    if not hasattr(index, "__index__") or not -len(order) <= index < len(order):
        raise ValueError(f"index must be a whole number from 0 to {len(order) - 1}, not {index!r}")
    position = whole_number(index) % len(order)
    order.remove(moved)
    order.insert(position, moved)
    for position, each in enumerate(order):
        each.order = position


def remove(owner: Owner, constraint: Constraint | str) -> None:
    """Remove a constraint with its keys and drivers. Removing the last leaves no trace of Tether on the owner."""
    ref = _quick_ref(owner)
    removed = constraint_in(ref, constraint)
    if overrides.is_from_library(removed):
        raise ValueError(f'"{removed.name}" belongs to the library of {ref}; disable it, or remove it there')
    readouts.remove_readouts_of(ref, removed)
    moved = members.chain_members(ref, removed)
    # Match gives a limb's controls a stack, only for the resting values of their channels.
    controls = [each.ref for each in references_of(removed) if moved]
    moved += [control for control in controls if (own := find_stack(control)) and own.resting]
    names_bones = ref.bone or any(reference.bone for reference in references_of(removed))
    owner_stack = existing_stack(ref)
    slots = owner_stack.slots[:]
    key_labels.label_clips(ref.object)
    if upkeep.animated_under(ref.object, (path := f"{stack_path(ref)}.slots[{slots.index(removed)}].",)):
        remove_animation(ref.object, path)
    clear_settings(removed)
    removed.added_in_override = bool(ref.object.override_library)
    if remaining := owner_stack.constraints:
        owner_stack.active_slot = slots.index(remaining[-1])
    release_unused([ref, *moved])
    if names_bones and not upkeep.is_any_bone_named(ref.object):
        rename_tracker.remove_tracker()
    edits.note_structure_edit(ref.object)


def bind(owner: Owner, constraint: Constraint | str) -> None:
    """Take the present pose as the rest of a constraint that has one."""
    ref = editable_ref(owner)
    limb = constraint_in(ref, constraint)
    if not (points := entry_for(limb.kind).kind.bind_points):
        raise ValueError(f'"{limb.name}" is a {limb.kind}, which has no rest pose')
    if not binding.can_bind(limb):
        raise ValueError(f'"{limb.name}" needs all its points, {" and ".join(points)}, before it can be bound')
    binding.bind(ref, limb)


def _ensure_stack(ref: TransformRef) -> Stack:
    if (found := find_stack(ref)) is None:
        check_editable(ref)
        found = upkeep.ensure_stack(ref)
        rename_tracker.record([ref])
    return found


def _new_constraint(ref: TransformRef, kind: str, name: str) -> Constraint:
    owner_stack = _ensure_stack(ref)
    edits.note_structure_edit(ref.object)  # What is there is migrated before anything newer joins it.
    others = owner_stack.constraints.values()
    name = unique_name(name, {other.name for other in others})
    is_override = bool(ref.object.override_library)
    order = max(others[-1].order + 1 if others else 0, overrides.FIRST_ORDER * is_override)
    constraint: Constraint = owner_stack.slots.add()
    constraint.kind, constraint.name, constraint.order = kind, name, order
    constraint.key, constraint.added_in_override = secrets.token_hex(4), is_override
    owner_stack.active_slot = len(owner_stack.slots) - 1
    return constraint


def _apply(entry: Entry, constraint: Constraint, checked: Mapping[str, Any]) -> None:
    for name, value in checked.items():
        if name == "geometry":
            _set_all(constraint.geometry, value)
        elif name == "points":
            for point in value:
                _set_all(constraint.points.add(), point)
        else:
            setattr(entry.view(constraint), name, value)


def _set_all(group: Any, values: Mapping[str, Any]) -> None:
    for name, value in values.items():
        setattr(group, name, value)


def _activate(ref: TransformRef, constraint: Constraint) -> None:
    """Give a new constraint all that it needs to act."""
    if not anchors.any_in_file():
        upkeep.lock_all_scenes()
    members.note_members(ref, moved := members.chain_members(ref, constraint))
    rename_tracker.record([*moved, *(reference.ref for reference in references_of(constraint))])
    for each in filter(upkeep.can_equip, (ref, *moved)):
        upkeep.equip(each)
    edits.note_structure_edit(ref.object)
    if not constraint.is_bound and binding.can_bind(constraint):
        binding.bind(ref, constraint)
    resting.remember(constraint, f"{stack_path(ref)}.slots[{len(existing_stack(ref).slots) - 1}]")


def _quick_ref(owner: Owner) -> TransformRef:
    """Be `editable_ref` in a time that does not grow with the rig. Renamed targets are followed later."""
    rename_tracker.follow_renames_of(ref := TransformRef.of(owner))
    check_editable(ref)
    return ref


def release_unused(refs: list[TransformRef]) -> None:
    """Take the helpers from those that need them no more, and delete the ones that nothing else uses."""
    for ref in filter(upkeep.can_equip, refs):
        if (emptied := find_stack(ref)) and not emptied.constraints and not members.is_member(ref):
            upkeep.release(ref, emptied, may_delete=True)
