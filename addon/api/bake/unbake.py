"""Bring back the live rig: for good, or for the time that a later bake records it."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import bpy

from ...data import animation as shim
from ...data import resting
from ...data.clips import clips_of
from ...data.stacks import Owner, TransformRef, find_stack
from ...engine.graph.relations import parent_of
from ...engine.helpers.rename_tracker import follow_renames
from ...maths.tolerances import SAME_POSE
from ..arguments import check_editable, refs_of
from . import controls, live_state, origins, stand_ins, succession, values
from .edit_bones import editing_bones, free_handle, return_shared_data
from .journal import Journal
from .live_state import LiveState
from .shear_helpers import ASIDE, MARK, hang_like, helper_of, remove_helpers


@dataclass
class Revived:
    """What was baked until now."""

    owners: dict[TransformRef, LiveState] = field(default_factory=dict)
    helpers: dict[TransformRef, TransformRef] = field(default_factory=dict)  # Still there, with nothing below them.
    disconnected: list[TransformRef] = field(default_factory=list)


def unbake(owners: Iterable[Owner] | Owner) -> list[Owner]:
    """Give baked owners back their actions, constraints, drivers and parents, and return them.

    An armature, or a limb of objects, comes back as a whole. The baked actions stay in the file. Raises ValueError,
    and changes nothing, if none of the owners is baked.
    """
    if not (baked := baked_with(ref.object for ref in refs_of(owners))):
        raise ValueError("There is nothing to unbake: none of the owners is baked")
    for holder, states in baked.items():
        for ref in states:
            check_editable(ref)
        if holder.mode == "EDIT" or (holder.animation_data and holder.animation_data.use_tweak_mode):
            raise ValueError(f'Cannot unbake "{holder.name}" in Edit Mode or NLA Tweak Mode; leave that first')
    bakes = succession.bakes_of(baked)
    with Journal() as journal:
        revived = revive(baked, journal)
        remove_helpers(revived.helpers.values(), journal)
        succession.drop_bakes_of(revived.helpers.values(), journal)
        journal.commit()
    _rest_riders(revived.owners)
    succession.keep_in_reach({holder: [] for holder in baked})
    for holder, own in bakes.items():
        _tidy(holder, own)
    return [ref.owner for ref in revived.owners]


def is_baked(holder: Any) -> bool:
    return any(live_state.baked_in(holder))


def baked_with(holders: Iterable[Any]) -> dict[Any, dict[TransformRef, LiveState]]:
    """Return, by object, what is baked in these objects, and in those that are in one limb with them."""
    follow_renames()
    return with_limbs(holders)


def with_limbs(holders: Iterable[Any]) -> dict[Any, dict[TransformRef, LiveState]]:
    """Be `baked_with` once renames have been followed."""
    states_in = cache(live_state.remembered_in)

    def is_tied(each: Any) -> bool:
        return bool((own := states_in(each).get(TransformRef(each))) and own.is_tied)

    # A helper stands for the owner that hangs from it.
    given = (child for each in dict.fromkeys(holders) for child in (each.children if MARK in each else [each]))
    found = [each for each in given if states_in(each)]
    neighbours: dict[Any, list[Any]] = {}
    for each in filter(is_tied, bpy.data.objects if any(map(is_tied, found)) else ()):
        parent = parent_of((ASIDE not in each and helper_of(TransformRef(each))) or TransformRef(each))
        if parent and not parent.bone and is_tied(parent.object):
            neighbours.setdefault(each, []).append(parent.object)
            neighbours.setdefault(parent.object, []).append(each)
    for each in found:
        found += neighbours.pop(each, ())
    return {each: states_in(each) for each in found}


def revive(baked: dict[Any, dict[TransformRef, LiveState]], journal: Journal) -> Revived:
    """Make these live again, except that their helpers are only set aside."""
    revived = Revived()
    for holder, states in baked.items():
        helpers = {ref: helper for ref in states if (helper := helper_of(ref))}
        if ASIDE in holder:
            journal.store(holder, ASIDE, None)
        elif (own := TransformRef(holder)) in helpers:
            hang_like(holder, helpers[own].object, journal)
        revived.owners |= states
        revived.helpers |= helpers
        revived.disconnected += _restore_bones(holder, states, helpers, journal)
        if holder.animation_data:
            origins.return_to_source(holder, journal)
            journal.store(holder, stand_ins.PROPERTY, None)
        drivers = live_state.drivers_in(holder)
        # Leaving Edit Mode updates the scene, which switches a live rig off if it has just been given a bake.
        for ref, state in live_state.remembered_in(holder).items():
            live_state.restore(ref, state, drivers, journal)
    for readout in values.readouts_of(revived.owners):
        values.follow_constraint(readout, journal)
    return revived


def _restore_bones(
    armature: Any, states: dict[TransformRef, LiveState], helpers: dict[TransformRef, TransformRef], journal: Journal
) -> list[TransformRef]:
    """Hang bones as they hung. Return those that had only been disconnected."""
    bones = [ref for ref in states if ref.bone]
    loose = [
        ref
        for ref in bones
        if states[ref].hanging["use_connect"] and not ref.owner.bone.use_connect and ref not in helpers
    ]
    changed = [ref for ref in bones if ref in helpers] + loose
    if changed or (bones and controls.PROPERTY in armature.data):
        with editing_bones(armature, journal) as data:
            for ref in changed:
                bone, state = data.edit_bones[ref.bone], states[ref]
                if ref in helpers:
                    bone.parent = bone.parent.parent
                # Connecting a bone that has been moved since would move it back.
                fits = bone.parent and (bone.head - bone.parent.tail).length <= SAME_POSE * bone.length
                for name, value in state.hanging.items():
                    setattr(bone, name, bool(value and fits) if name == "use_connect" else value)
                ends = ((bone, "start", bone.parent), (bone.parent, "end", bone))
                for was_automatic, end in zip(state.automatic_handles, ends, strict=True):
                    if was_automatic and bone.use_connect:
                        free_handle(*end)
            added = controls.add_bones(data)
        controls.dress(armature, added)
    return loose


def _rest_riders(states: dict[TransformRef, LiveState]) -> None:
    """The bakes that stay key the bones that poles ride on. Playing one is not to move the poles in other clips."""
    for ref in controls.controls_of(list(states)):
        if ref in states and (stack := find_stack(ref)) and stack.constraints:
            for name, row in (states[ref].channels | live_state.resting_pose(ref)).items():
                resting.store(stack, name, row)


def _tidy(holder: Any, actions: list[Any]) -> None:
    played = {action for action, _ in shim.played_actions(holder)}
    for action in actions:
        if origin := origins.origin_of(action):
            origins.mark(action, replace(origin, is_unbaked=True))
            if (source := origins.source_of(action)) in played and not source.library:
                source.use_fake_user = origin.had_fake_user
        action.use_fake_user |= origins.is_orphan(action) or not origins.is_disposable(action)
    live_state.forget_override(holder)
    if holder.pose:
        return_shared_data(holder)
        _release_clips(holder)
    animation = holder.animation_data
    if animation and not (animation.action or animation.drivers or animation.nla_tracks or holder.override_library):
        holder.animation_data_clear()


def _release_clips(armature: Any) -> None:
    """Remove the keys by which a bake of format 2 held its helpers still in the other clips."""
    for clip in clips_of(armature):
        is_newer = (origin := origins.origin_of(clip.action)) and origin.seal is not None
        if not (clip.action.library or clip.is_shared or is_newer):
            for curve in list(filter(origins.is_held, clip.curves)):
                clip.curves.remove(curve)
            if (group := clip.groups.get(origins.HELD)) and not group.channels:
                clip.groups.remove(group)
