"""Have an owner baked while a bake of it shows, and live otherwise, so that every action plays as it did."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import bpy

from ...data import resting, resting_playback
from ...data.animation import animated_paths, bags_in, curves_in, play
from ...data.stacks import TransformRef
from . import live_state, stand_ins, takeovers, values
from .live_state import Baked, Channel, Drivers, LiveState, played_channels, playing_users, switches_of
from .origins import Origin, is_held, origin_of, take_of
from .shear_helpers import INHERITS_FULLY, helper_of, set_aside, take_up
from .succession import bakes_of

_kept_asleep: set[Any] = set()
_left_alone: set[Any] = set()


@contextmanager
def kept_asleep(holder: Any) -> Iterator[None]:
    """Have an object play as it would without Tether."""
    _kept_asleep.add(holder)
    try:
        follow(holder)
        yield
    finally:
        _kept_asleep.discard(holder)


@contextmanager
def left_alone(*holders: Any) -> Iterator[None]:
    """Switch nothing in these objects while their bones are edited: leaving Edit Mode updates the scene."""
    _left_alone.update(holders)
    try:
        yield
    finally:
        _left_alone.difference_update(holders)


def follow(holder: Any, is_put_to_sleep: bool = False) -> None:
    """Switch an object's baked owners to suit what it plays. A file is saved asleep, for a Blender without Tether."""
    with suppress(ValueError):  # Unbake names a damaged record.
        baked = _woken_with(holder)
        if not baked or any(each in _left_alone or (each.mode == "EDIT" and each.pose) for each in baked):
            return
        may_wake = not is_put_to_sleep and _kept_asleep.isdisjoint(baked)
        animation, plan = holder.animation_data, None
        if all(state.can_wake for states in baked.values() for state in states.values()):
            stand_ins.follow(baked, may_stand_in=may_wake)
            if animation and animation.use_tweak_mode and not origin_of(animation.action):
                if takeovers.tracks_of(holder):
                    return
            elif may_wake and not stand_ins.is_whole(baked):
                plan = takeovers.plan_for(holder, baked)
        if plan and takeovers.is_built(holder, plan):
            return
        if takeovers.clear(holder):
            played = played_channels(holder)
            for ref, state in baked[holder].items():
                _put_back(ref, state, played)
        in_limb = [origin for each in baked for origin in _bakes_played_by(each)]
        for each, states in baked.items():
            own = _bakes_played_by(each)
            live = {
                ref
                for ref, state in states.items()
                if (may_wake or state.is_unbaked)
                and not any(origin.covers(state) for origin in (own if ref.bone else in_limb))
            }
            live.update(plan.shows_bake if plan else ())
            _switch_to(each, states, live, is_posed=not own)
            _suit_helper_bones(each, {ref: states[ref] for ref in states.keys() - live if own})
            _pair_helper(each)
        if plan:
            takeovers.build(holder, plan)


def hang(ref: TransformRef, state: LiveState) -> None:
    """Have an owner's helper, and the values that drivers read from it, suit its state."""
    for readout in values.readouts_of([ref]):
        values.switch(readout, state.is_live)
    if (helper := helper_of(ref)) and not ref.bone:
        (set_aside if state.is_live else take_up)(ref.object, helper.object)
    elif helper:
        _inherit(ref, helper, state.hanging if state.is_live else INHERITS_FULLY)


def _inherit(ref: TransformRef, helper: TransformRef, hanging: dict[str, Any]) -> None:
    """At rest, a helper that inherits as its bone did passes that on. Aligned scale also takes the bone's own axes."""
    if any(getattr(helper.owner.bone, name) != hanging[name] for name in INHERITS_FULLY):
        for name in INHERITS_FULLY:
            setattr(helper.owner.bone, name, hanging[name])
        ref.owner.bone.inherit_scale = "ALIGNED" if hanging["inherit_scale"] == "ALIGNED" else "FULL"


def _woken_with(holder: Any) -> Baked:
    """A limb of objects is live or baked as a whole. One part that plays only bakes tells nothing new of it."""
    states = live_state.remembered_in(holder)
    own, users = states.get(TransformRef(holder)), playing_users(holder.animation_data) if states else []
    if own and own.is_tied and own.can_wake and (own.is_live or len(_bakes_played_by(holder)) < max(len(users), 1)):
        limb = live_state.with_limbs([holder])
        return {each: its for each, its in limb.items() if its[TransformRef(each)].is_unbaked == own.is_unbaked}
    return {holder: states} if states else {}


def _bakes_played_by(holder: Any) -> list[Origin]:
    return [origin for user in playing_users(holder.animation_data) if (origin := origin_of(user.action))]


def _suit_helper_bones(rig: Any, asleep: dict[TransformRef, LiveState]) -> None:
    """A bake from before a bone got its helper needs the bone to inherit as it did then."""
    for ref, state in asleep.items():
        if state.hanging and not INHERITS_FULLY.items() <= state.hanging.items() and (helper := helper_of(ref)):
            path, users = helper.owner.path_from_id("scale"), playing_users(rig.animation_data)
            curves = [each for user in users for each in curves_in(user.action, user) if each.data_path == path]
            _inherit(ref, helper, state.hanging if all(map(is_held, curves)) else INHERITS_FULLY)


def _pair_helper(holder: Any) -> None:
    """Have an object's helper play what was baked with the object's own bake. If nothing was, it rests."""
    helper, take = helper_of(TransformRef(holder)), take_of(getattr(holder.animation_data, "action", None))
    animation = helper and helper.object.animation_data
    if not (helper and animation and take) or take_of(animation.action) == take:
        return
    if animation.action and not take_of(animation.action):
        return  # The user's own.
    paired = next((each for each in bakes_of([helper.object])[helper.object] if take_of(each) == take), None)
    if paired != animation.action and not animation.nla_tracks:
        if animation.action:
            animation.action.use_fake_user = True
        play(animation, paired, paired and next(iter(bags_in(paired))))
        if not paired:
            live_state.set_channels({helper: live_state.AT_REST})


def _switch_to(holder: Any, states: dict[TransformRef, LiveState], live: set[TransformRef], *, is_posed: bool) -> None:
    due = {ref: state for ref, state in states.items() if state.can_wake and state.is_live != (ref in live)}
    if due:
        drivers, keyed, played = live_state.drivers_in(holder), animated_paths(holder), played_channels(holder)
    for ref, state in due.items():
        if state.is_live:
            _switch(ref, _with_users_changes(ref, state, drivers, keyed, is_posed=is_posed), drivers)
        else:
            _put_back(ref, state, played)
            _switch(ref, state, drivers)


def _switch(ref: TransformRef, state: LiveState, drivers: Drivers) -> None:
    state = replace(state, is_live=not state.is_live)
    switches, own = live_state.switched_on(ref, state, drivers)
    for switch in switches:
        switch.enabled = state.is_live
        if "enabled" in (resting.values(switch) if hasattr(switch, "resting") else ()):
            resting.store(switch, "enabled", state.is_live)
    for driver in own:
        driver.mute = not state.is_live
    for driver in live_state.holding_off(ref, drivers):
        driver.mute = state.is_live
    hang(ref, state)
    live_state.write(ref, state)


def _put_back(ref: TransformRef, state: LiveState, played: set[Channel]) -> None:
    """A bake keys all of an owner's channels, and another action may not. Baked bones rest at each change of clip."""
    rests = state.channels | live_state.resting_pose(ref) if state.is_unbaked or not ref.bone else {}
    for name, row in rests.items():
        for index, value in enumerate(row):
            if (ref.owner.path_from_id(name), index) not in played:
                getattr(ref.owner, name)[index] = value


def _with_users_changes(
    ref: TransformRef, state: LiveState, drivers: Drivers, keyed: set[str], *, is_posed: bool
) -> LiveState:
    """A switch that is keyed shows some clip's value, and so do the channels once a bake has played."""
    now = live_state.live_state_of(ref, drivers, set(), is_tied=state.is_tied)
    switches = [
        label
        for label, switch in switches_of(ref).items()
        if label in (state if switch.path_from_id("enabled") in keyed else now).switches
    ]
    channels = now.channels if is_posed and not ref.bone else state.channels
    return replace(state, channels=channels, switches=switches, drivers=now.drivers, natives=now.natives)


def _on_change(holder: Any, is_saving: bool) -> bool:
    follow(holder, is_saving)
    if is_saving and not any(each.users and origin_of(each) for each in bpy.data.actions):
        with suppress(ValueError):  # Unbake names a damaged record.
            live_state.forget_unbaked(holder)
    return any(live_state.baked_in(holder))


resting_playback.followers.append(_on_change)
