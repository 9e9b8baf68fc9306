"""Bring the file's native helpers in line with its stacks, whatever the user has done to either.

This writes original data, so it runs on the main thread only. It writes nothing where all is well.
"""

from contextlib import suppress
from typing import Any

import bpy

from ...data import edits
from ...data.copying import copy_stack, mirror_stack
from ...data.migration import migrate
from ...data.overrides import make_room_for_library
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack, holders, is_newer, new_bone_stack, stacks_in
from ..state import state
from . import anchors, carriers, keep_alive, members, rename_tracker, upkeep


def repair_file() -> None:
    """Repair carriers, anchors and keep-alive groups, and follow renamed and copied bones."""
    rename_tracker.follow_renames()
    all_holders = [holder for holder in holders(bpy.data.objects) if not is_newer(holder)]
    simulated, visibility, placed = anchors.needing_their_own(), keep_alive.Visibility(), placed_objects()
    named = []
    with edits.quietly():
        _hide_anchors()
        for holder in all_holders:
            migrate(holder)
            if holder.override_library:
                make_room_for_library(holder)
            if holder.pose and holder.mode != "EDIT" and not holder.library:
                _follow_copied_bones(holder)
        for member in _find_members(all_holders):
            if upkeep.can_equip(member):
                upkeep.ensure_stack(member)
        for holder in [holder for holder in holders(bpy.data.objects) if not is_newer(holder)]:
            stacks = list(stacks_in(holder))
            referred = {reference.ref for *_, stack in stacks for reference in references_in(stack)}
            # Blender refuses some edits of linked and overridden data. The solver reports what is left.
            with suppress(RuntimeError, AttributeError):
                _repair_carriers(holder, holder in simulated)
            if not holder.is_property_set("tether"):
                continue
            named += [*referred, *(ref for ref, *_ in stacks_in(holder))]
            if not holder.library:
                targets = {ref.object for ref in referred if not is_lost(ref.object, placed)}
                hidden = {target for target in targets if visibility.may_be_skipped(target, holder)}
                keep_alive.ensure_keep_alive(holder, {ref for ref in referred if ref.object in hidden})
    rename_tracker.record_only(named)


def placed_objects() -> set[Any]:
    """Return the objects that are in some collection."""
    return {placed for collection in _collections() for placed in collection.objects}


def is_lost(target: Any, placed: set[Any]) -> bool:
    """Tell whether a target was deleted. Our pointer keeps it in the file, but in no collection."""
    return bool(target.is_missing or (target not in placed and not target.library))


def _collections() -> list[Any]:
    return [*bpy.data.collections, *(scene.collection for scene in bpy.data.scenes)]


def _hide_anchors() -> None:
    """Appending links anchors into the scene, where they get moved or deleted."""
    for collection in _collections():
        if not (collection.library or collection.override_library):
            for anchor in [candidate for candidate in collection.objects if anchors.is_anchor(candidate)]:
                collection.objects.unlink(anchor)


def _find_members(all_holders: list[Any]) -> list[TransformRef]:
    state.chain_ends.clear()
    for holder in all_holders:
        for ref, _, stack in stacks_in(holder):
            if ref.exists():
                members.note_members(ref, members.moved_by(ref, stack))
    return list(state.chain_ends)


def _repair_carriers(holder: Any, is_simulated: bool) -> None:
    stacks = [(ref, stack) for ref, _, stack in stacks_in(holder) if ref.exists()]
    anchor, unused = None, []
    for ref, stack in stacks:
        if ref.bone and holder.mode == "EDIT":
            continue
        if not stack.constraints and ref not in state.chain_ends:
            unused += [(ref, stack)] * (not holder.library and bool(carriers.own_carriers(ref.owner)))
            continue
        if anchor is None:
            anchor = (
                holder.tether.anchor if holder.library else anchors.ensure_anchor(holder, is_simulated=is_simulated)
            )
            if anchor and not anchors.is_at_rest(anchor):
                anchors.put_at_rest(anchor)
        if anchor:
            carriers.ensure_carrier(ref.owner, stack, anchor)
    for ref, stack in unused:
        if holder.is_property_set("tether"):
            upkeep.release(ref, stack)
        else:
            carriers.remove_carriers(ref.owner)


def _follow_copied_bones(armature: Any) -> None:
    """Give duplicated and mirrored bones a stack, as Blender has given them the carrier."""
    bones = armature.pose.bones
    homes = {stack.name: stack.bone for stack in armature.tether.bones}
    for bone in bones:
        keys = [carriers.key_in(carrier) for carrier in carriers.carriers_of(bone)]
        if not keys or any(homes.get(key) == bone.name for key in keys):
            continue
        ref, home = TransformRef(armature, bone.name), homes.get(keys[0])
        if home is None:
            if find_stack(ref) is None:
                carriers.remove_carriers(bone)
        elif home not in bones and find_stack(ref) is None:
            rename_tracker.rename({TransformRef(armature, home): bone.name})
            homes[keys[0]] = bone.name
        else:
            is_mirrored, copy = bpy.utils.flip_name(home) == bone.name, find_stack(ref) or new_bone_stack(ref)
            if copy.constraints and not is_mirrored:
                continue  # Copying native constraints to a bone must not cost it its stack.
            copy_stack(armature.tether.bones[keys[0]], copy)
            if is_mirrored:
                mirror_stack(copy)
                for limb in (constraint for constraint in copy.constraints if constraint.is_bound):
                    limb.is_bound = False
                    state.copied_limbs.append((ref, limb.name))
            edits.note_structure_edit(armature)
