"""Bring the file's native helpers in line with its stacks, whatever the user has done to either.

This writes original data, so it runs on the main thread only. It writes nothing where all is well.
"""

from functools import cache
from typing import Any

import bpy

from ...data import edits, resting_playback
from ...data.animation import drivers_of, indexed_path
from ...data.migration import migrate
from ...data.overrides import make_room_for_library
from ...data.presence import holders
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack, forget_bone_indices, is_newer, stacks_in
from ...kinds.core.stored import Stack
from ..graph.drivers import read_by
from ..helpers import anchors, carriers, keep_alive, members, rename_tracker
from ..helpers.copied_bones import follow_copied_bones
from ..meshes.skins import measured_skins
from ..model.vertices import Value
from ..read.reader import is_lost, placed_objects
from ..state import state
from . import histories, readouts, simulations, upkeep


def repair_stacks(found: list[Any]) -> None:
    """Put these holders' stored data right. On loading this comes before any key is played into it."""
    with edits.quietly():
        for holder in found:
            if holder.tether.format_version == 1:
                migrate(holder)
            if holder.override_library and not is_newer(holder):
                make_room_for_library(holder)
    forget_bone_indices()


def repair_file() -> None:
    """Repair carriers, anchors and keep-alive groups, and follow renamed and copied bones."""
    forget_bone_indices()
    state.animated_paths.clear()
    rename_tracker.follow_renames()
    readouts.follow_drivers()
    repair_stacks(found := _readable_holders())
    placed = placed_objects()
    state.placed = {each.session_uid for each in placed}
    with edits.quietly():
        _hide_anchors(placed)
        for holder in found:
            if holder.pose and holder.mode != "EDIT" and not holder.library:
                follow_copied_bones(holder)
        stacks = _stacks_with_members(found)
        if unused := _repair_carriers(stacks):
            for ref in unused:
                upkeep.release(ref, find_stack(ref), may_delete=False)
            stacks = _stacks_with_members(_readable_holders())
        named = _repair_keep_alive(stacks, placed)
        simulations.prepare()
        histories.prepare(stacks)
    rename_tracker.record_only(ref for ref in named if ref.object in placed)
    resting_playback.follow()


def _readable_holders() -> list[Any]:
    return [holder for holder in holders(bpy.data.objects) if holder.tether.format_version <= edits.FORMAT_VERSION]


def _hide_anchors(placed: set[Any]) -> None:
    """Appending links anchors into the scene, where they get moved or deleted."""
    for anchor in filter(anchors.is_anchor, placed):
        for collection in anchor.users_collection:
            if not (collection.library or collection.override_library):
                collection.objects.unlink(anchor)


Stacks = dict[Any, list[tuple[TransformRef, Stack]]]  # By their holder.


def _stacks_with_members(found: list[Any]) -> Stacks:
    """Return all stacks, after giving one to each member that lacks it."""
    stacks = {holder: [(ref, stack) for ref, _, stack in stacks_in(holder)] for holder in found}
    state.chain_ends.clear()
    for own in stacks.values():
        for ref, stack in own:
            members.note_members(ref, members.moved_by(ref, stack))
    equipped = [member for member in state.chain_ends if upkeep.can_equip(member)]
    for member in equipped:
        upkeep.ensure_stack(member)
    for holder in {member.object for member in equipped}:  # A new stack moves its neighbours in memory.
        stacks[holder] = [(ref, stack) for ref, _, stack in stacks_in(holder)]
    return stacks


def _repair_carriers(stacks: Stacks) -> list[TransformRef]:
    """Give each owner and member a sound carrier. Return the others that have one."""
    simulated, rest_anchor, unused = anchors.needing_their_own(), cache(anchors.ensure_at_rest), []
    for holder, own in stacks.items():
        anchor, is_linked = None, holder.library
        for ref, stack in own:
            if ref.bone and (holder.mode == "EDIT" or not ref.exists()):
                continue
            if any(slot.kind for slot in stack.slots) or ref in state.chain_ends:
                if anchor is None and not is_linked:
                    anchor = anchors.ensure_anchor(holder, is_simulated=holder in simulated)
                if anchor := anchor or holder.tether.anchor:
                    rest_anchor(anchor)
                    carriers.ensure_carrier(ref.owner, stack, anchor)
            elif not is_linked and carriers.own_carriers(ref.owner):
                unused.append(ref)
    return unused


def _read_between_strips(stacks: Stacks) -> set[Any]:
    """Return the objects with strips whose keyed settings a driver reads. It would see Blender's default there."""
    layered = [holder for holder in stacks if holder.animation_data and holder.animation_data.nla_tracks]
    paths = ((holder, path) for holder in layered for path in upkeep.animated_under(holder, ("tether.",)))
    keyed = {Value(holder, indexed_path(holder, path)) for holder, path in paths}
    users = set().union(*bpy.data.user_map(subset=layered).values(), layered) if keyed else ()
    animated = (each for user in users for each in (user, getattr(user, "node_tree", None)))
    curves = (curve for each in animated for curve in drivers_of(each) if not curve.mute)
    return {each.holder for each in keyed & {read for curve in curves for read in read_by(curve, bpy.context.scene)}}


def _repair_keep_alive(stacks: Stacks, placed: set[Any]) -> set[TransformRef]:
    """Keep hidden targets evaluated. Return all that the stacks name."""
    visibility, skins = keep_alive.Visibility(), measured_skins(stacks)
    named: set[TransformRef] = set()
    linked: dict[Any, set[TransformRef]] = {}
    echoed = _read_between_strips(stacks)
    for holder, own in stacks.items():
        referred = {reference.ref for _, stack in own for reference in references_in(stack)}
        named.update(referred, [ref for ref, _ in own])
        present = {ref for ref in referred.union(skins.get(holder, ())) if not is_lost(ref.object, placed)}
        if holder.library:
            linked[holder] = present
        else:
            hidden = {ref for ref in present if visibility.may_be_skipped(ref.object, holder)}
            if holder in echoed and not holder.tether.anchor:
                anchors.ensure_anchor(holder)
            keep_alive.ensure_keep_alive(holder, hidden, has_echo=holder in echoed)
    keep_alive.ensure_for_links(linked)
    return named
