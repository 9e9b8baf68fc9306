"""Bring back the live rig: for good, or for the time that a later bake records it."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cache, partial
from itertools import starmap
from typing import Any

import bpy

from ...data import animation as shim
from ...data.clips import clips_of
from ...data.stacks import Owner, TransformRef
from ...engine.helpers.rename_tracker import follow_renames
from ...maths.tolerances import SAME_POSE
from ..arguments import check_editable, refs_of
from ..wording import listed
from . import controls, live_state, origins, stand_ins, succession, takeovers, values, waking
from .edit_bones import editing_bones, free_handle, return_shared_data
from .journal import Journal
from .live_state import AT_REST, Baked, LiveState
from .owners import in_native_chains
from .shear_helpers import ASIDE, INHERITS_FULLY, add_helpers, hang_like, helper_of, remove_helpers
from .skeleton import disconnect_bones


@dataclass
class Revived:
    """What was baked until now."""

    states: dict[TransformRef, LiveState] = field(default_factory=dict)
    helpers: dict[TransformRef, TransformRef] = field(default_factory=dict)  # Still there, with nothing below them.
    disconnected: list[TransformRef] = field(default_factory=list)

    @property
    def owners(self) -> list[TransformRef]:
        """All but those of which an Unbake had left only a record."""
        changed = {*self.helpers, *self.disconnected}
        return [ref for ref, state in self.states.items() if not state.is_unbaked or ref in changed]

    def needed_by(self, holder: Any, bake: Any) -> set[TransformRef]:
        """Return the owners that must hang as they did for one of an object's bakes to play as it did."""
        curves, origin = live_state.by_path(shim.all_curves(bake)), origins.origin_of(bake)

        def is_moved(ref: TransformRef, name: str) -> bool:
            near = SAME_POSE * (ref.owner.bone.length if name == "location" else 1)
            own = curves.get(ref.owner.path_from_id(name), ())
            return any(abs(key.co.y - AT_REST[name][c.array_index]) > near for c in own for key in c.keyframe_points)

        def is_needed(ref: TransformRef, helper: TransformRef | None, hanging: dict[str, Any]) -> bool:
            if not ref.bone or (hanging["use_connect"] and is_moved(ref, "location")):
                return True
            return helper is not None and (
                any(is_moved(helper, name) for name in AT_REST)
                or (helper.owner.path_from_id("scale") in curves and not INHERITS_FULLY.items() <= hanging.items())
            )

        return {
            ref
            for ref in (*self.helpers, *self.disconnected)
            if ref.object == holder and origin and origin.covers(state := self.states[ref])
            if is_needed(ref, self.helpers.get(ref), state.hanging)
        }


def unbake(owners: Iterable[Owner] | Owner) -> list[Owner]:
    """Give baked owners back their actions, constraints, drivers and parents, and return them.

    An armature, or a limb of objects, comes back as a whole. Its bakes stay and play as they did, except untouched
    ones that need helpers. Raises ValueError, and changes nothing, if none of the owners is baked.
    """
    if not any(map(is_baked, baked := baked_with(ref.object for ref in refs_of(owners)))):
        raise ValueError("There is nothing to unbake: none of the owners is baked")
    for holder, states in baked.items():
        for ref in states:
            check_editable(ref)
        if holder.mode == "EDIT" or (holder.animation_data and holder.animation_data.use_tweak_mode):
            raise ValueError(f'Cannot unbake "{holder.name}" in Edit Mode or NLA Tweak Mode; leave that first')
    bakes = succession.bakes_of(baked)
    with Journal() as journal:
        revived = revive(baked, journal, spares_adopted=True)
        staying, needed = _sort_out(bakes, revived, journal)
        _keep_for(staying, needed, revived, journal)
        journal.commit()
    for holder, own in staying.items():
        _tidy(holder, own)
    return [ref.owner for ref in revived.states]


def is_baked(holder: Any) -> bool:
    try:
        return not all(starmap(live_state.is_released, live_state.remembered_in(holder).items()))
    except ValueError:  # Unbake names a damaged record.
        return True


def baked_with(holders: Iterable[Any]) -> Baked:
    """Be `with_limbs`, once renames have been followed."""
    follow_renames()
    return live_state.with_limbs(holders)


def revive(baked: Baked, journal: Journal, *, spares_adopted: bool = False) -> Revived:
    """Make these live again, except that their helpers are only set aside."""
    revived = Revived()
    for holder, states in baked.items():
        was_shared = takeovers.clear(holder)
        helpers = {ref: helper for ref in states if (helper := helper_of(ref))}
        if ASIDE in holder:
            journal.store(holder, ASIDE, None)
        elif (own := TransformRef(holder)) in helpers:
            hang_like(holder, helpers[own].object, journal)
        revived.states |= states
        revived.helpers |= helpers
        with waking.left_alone(holder):
            revived.disconnected += _restore_bones(holder, states, helpers, journal)
        if holder.animation_data:
            origins.return_to_source(holder, journal, spares_adopted=spares_adopted)
            journal.store(holder, stand_ins.PROPERTY, None)
        drivers = live_state.drivers_in(holder)
        live_state.set_channels({ref: state.channels for ref, state in states.items() if was_shared and state.is_live})
        for ref, state in states.items():
            live_state.restore(ref, state, drivers, journal)
    for readout in values.readouts_of(revived.states):
        values.follow_constraint(readout, journal)
    return revived


def remember_unbaked(
    refs: Iterable[TransformRef], revived: Revived, bakes: dict[Any, list[Any]], journal: Journal
) -> dict[TransformRef, LiveState]:
    """Keep a record of each of these live owners that a bake has keyed, so that its stack is off while that plays."""
    drivers, kept = cache(live_state.drivers_in), {}
    for ref in refs:
        before, own = revived.states[ref], bakes.get(ref.object, [])
        if len(live_in := origins.made_without(own, before)) < len(own):
            now = live_state.live_state_of(ref, drivers(ref.object), set(), is_tied=before.is_tied)
            flags = dict.fromkeys(("can_wake", "is_live", "is_unbaked"), True)
            kept[ref] = LiveState(**asdict(now) | flags | {"channels": before.channels, "live_in": live_in})
            live_state.remember(ref, replace(kept[ref], hanging={}), journal)
    # An override's values would need its local copy of the bones.
    for readout in values.readouts_of(ref for ref in kept if not ref.object.override_library):
        values.follow_keys(readout, journal)
        values.switch(readout, is_live=True)
    return kept


def _sort_out(
    bakes: dict[Any, list[Any]], revived: Revived, journal: Journal
) -> tuple[dict[Any, list[Any]], set[TransformRef]]:
    """Delete the bakes that need a changed rig and hold no work. Return the others, and the owners that they need."""
    staying, needed = dict[Any, list[Any]](), set[TransformRef]()
    # The parts of a limb of objects, and their helpers, play only all together.
    parts = {
        ref.object
        for ref, state in revived.states.items()
        if not ref.bone and (state.is_tied or ref in revived.helpers)
    }
    of_parts = succession.bakes_of([*parts, *(each.object for each in revived.helpers.values() if not each.bone)])
    has_work = not all(succession.is_spare(holder, each) for holder, own in of_parts.items() for each in own)
    for holder, own in of_parts.items() if has_work else ():
        for bake in own if holder in parts else ():
            journal.assign(bake, "use_fake_user", True)
    for holder, own in bakes.items():
        staying[holder] = []
        for bake in own:
            needs = revived.needed_by(holder, bake)
            if needs and succession.is_spare(holder, bake) and not (has_work and holder in parts):
                journal.on_commit.append(partial(_discard, holder, bake))
            else:
                staying[holder].append(bake)
                needed |= needs
    return staying, needed


def _keep_for(staying: dict[Any, list[Any]], needed: set[TransformRef], revived: Revived, journal: Journal) -> None:
    """Leave of the baked rig what these bakes need."""
    kept = remember_unbaked(revived.states, revived, staying, journal)
    with waking.left_alone(*staying):
        helpers = add_helpers(needed & revived.helpers.keys(), revived.helpers, journal)
        disconnect_bones((ref for ref in needed if ref.bone), journal)
    for rig, _ in in_native_chains(helpers):  # Earlier releases put helpers there.
        names = listed(each.name for each in staying[rig] if revived.needed_by(rig, each))
        cause = f"Blender's own IK would bend the helpers of {names}"
        raise ValueError(f'Cannot unbake "{rig.name}": {cause}. Delete what you do not need')
    for ref in needed:
        live_state.write(ref, kept[ref])
        waking.hang(ref, kept[ref])
    spare = [helper for ref, helper in revived.helpers.items() if ref not in needed]
    remove_helpers(spare, journal)
    succession.drop_keys_of(spare, staying, journal)
    succession.drop_bakes_of(spare, journal)


def _discard(holder: Any, bake: Any) -> None:
    _release_source(holder, bake)
    bpy.data.actions.remove(bake)


def _release_source(holder: Any, bake: Any) -> None:
    origin, source = origins.origin_of(bake), origins.source_of(bake)
    if origin and source in {action for action, _ in shim.played_actions(holder)} and not source.library:
        source.use_fake_user = origin.had_fake_user


def _restore_bones(
    armature: Any, states: dict[TransformRef, LiveState], helpers: dict[TransformRef, TransformRef], journal: Journal
) -> list[TransformRef]:
    """Hang bones as they hung. Return those that had only been disconnected."""
    bones = [ref for ref in states if ref.bone]
    loose = [
        ref
        for ref in bones
        if states[ref].hanging.get("use_connect") and not ref.owner.bone.use_connect and ref not in helpers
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


def _tidy(holder: Any, bakes: list[Any]) -> None:
    for bake in bakes:
        _release_source(holder, bake)
        bake.use_fake_user |= origins.holds_work(bake)
        if origin := origins.origin_of(bake):
            origins.mark(bake, replace(origin, is_unbaked=True))
    succession.keep_in_reach({holder: bakes})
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
