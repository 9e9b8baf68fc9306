"""Have a baked owner live while its object plays no bake of it, so that the other clips play as before."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ...data import resting, resting_playback
from ...data.animation import animated_paths
from ...data.nla import playing_strips
from ...data.stacks import TransformRef
from . import live_state, stand_ins, values
from .live_state import Channel, Drivers, LiveState, played_channels, playing_users, switches_of
from .origins import origin_of
from .shear_helpers import INHERITS_FULLY, helper_of, set_aside, take_up
from .succession import bakes_of
from .unbake import with_limbs

_kept_asleep: set[Any] = set()


@contextmanager
def kept_asleep(holder: Any) -> Iterator[None]:
    """Have an object play as it would without Tether."""
    _kept_asleep.add(holder)
    try:
        follow(holder)
        yield
    finally:
        _kept_asleep.discard(holder)


def follow(holder: Any, is_put_to_sleep: bool = False) -> None:
    """Switch an object's baked owners to suit what it plays. A file is saved asleep, for a Blender without Tether."""
    with suppress(ValueError):  # Unbake names a damaged record.
        if not (states := live_state.remembered_in(holder)):
            return
        baked, own = {holder: states}, states.get(TransformRef(holder))
        # A limb of objects is live as a whole, while none of them plays a bake.
        if own and own.is_tied and own.can_wake and (own.is_live or not _bakes_played_by(holder)):
            baked = with_limbs([holder])
        if any(each.mode == "EDIT" and each.pose for each in baked):
            return
        may_wake = not is_put_to_sleep and _kept_asleep.isdisjoint(baked)
        if holder.pose and all(state.can_wake for state in states.values()):
            stand_ins.follow(holder, may_stand_in=may_wake)
        is_limb_free = not any(map(_bakes_played_by, baked))
        for each, states in baked.items():
            _follow(each, states, may_wake=may_wake, is_limb_free=is_limb_free)


def asleep_note(holder: Any) -> str:
    """Return why the stacks are off for something that is no bake, if they are. Drawing may call this."""
    animation = holder.animation_data
    upwards = [user for user in (*playing_strips(animation), animation) if user.action] if animation else []
    above = list(takewhile(lambda user: not origin_of(user.action), reversed(upwards)))
    with suppress(ValueError):  # Unbake names a damaged record.
        states = live_state.remembered_in(holder) if above or not upwards else {}
        if not states or any(state.is_live or not state.can_wake for state in states.values()):
            return ""
        if len(above) == len(upwards):
            return "This stays baked while another part of its limb plays a bake. Unbake to have it live."
        bakes = bakes_of([holder])[holder]
        if user := next((each for each in above if stand_ins.needs_live_rig(each, bakes)), None):
            return f'"{user.action.name}" plays without constraints, as a bake lies under it. Mute that, or Unbake.'
    return ""


def _bakes_played_by(holder: Any) -> set[str]:
    return {origin.token for user in playing_users(holder.animation_data) if (origin := origin_of(user.action))}


def _follow(holder: Any, states: dict[TransformRef, LiveState], *, may_wake: bool, is_limb_free: bool) -> None:
    bakes = _bakes_played_by(holder)

    def is_to_live(ref: TransformRef, state: LiveState) -> bool:
        return may_wake and (is_limb_free if state.is_tied and not ref.bone else bakes.issubset(state.live_in))

    due = {ref: state for ref, state in states.items() if state.can_wake and state.is_live != is_to_live(ref, state)}
    if due:
        drivers, keyed, played = live_state.drivers_in(holder), animated_paths(holder), played_channels(holder)
    for ref, state in due.items():
        if state.is_live:
            _switch(ref, _with_users_changes(ref, state, drivers, keyed, is_posed=not bakes), drivers)
        else:
            _put_back(ref, state, played)
            _switch(ref, state, drivers)


def _switch(ref: TransformRef, state: LiveState, drivers: Drivers) -> None:
    is_live = not state.is_live
    switches, own = live_state.switched_on(ref, state, drivers)
    for switch in switches:
        switch.enabled = is_live
        if "enabled" in (resting.values(switch) if hasattr(switch, "resting") else ()):
            resting.store(switch, "enabled", is_live)
    for driver in own:
        driver.mute = not is_live
    for driver in live_state.holding_off(ref, drivers):
        driver.mute = is_live
    for readout in values.readouts_of([ref]):
        values.switch(readout, is_live)
    if (helper := helper_of(ref)) and not ref.bone:
        (set_aside if is_live else take_up)(ref.object, helper.object)
    elif helper:
        # At rest, a helper that inherits as its bone did passes that on. Aligned scale also takes the bone's own axes.
        hanging = state.hanging if is_live else INHERITS_FULLY
        for name in INHERITS_FULLY:
            setattr(helper.owner.bone, name, hanging[name])
        ref.owner.bone.inherit_scale = "ALIGNED" if hanging["inherit_scale"] == "ALIGNED" else "FULL"
    live_state.write(ref, replace(state, is_live=is_live))


def _put_back(ref: TransformRef, state: LiveState, played: set[Channel]) -> None:
    """A bake keys all of an object's channels, and another action may not. Bones have resting channels for that."""
    for name, row in () if ref.bone else state.channels.items():
        for index, value in enumerate(row):
            if (name, index) not in played:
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


resting_playback.followers.append(follow)
