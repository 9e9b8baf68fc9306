"""Have a baked owner live while its object plays no bake of it, so that the other clips play as before."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from ...data import resting
from ...data.animation import animated_paths
from ...data.stacks import TransformRef
from . import live_state, values
from .live_state import LiveState, playing_users, switches_of
from .origins import origin_of
from .shear_helpers import INHERITS_FULLY, helper_of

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
        if not (states := live_state.remembered_in(holder)) or holder.mode == "EDIT":
            return
        bakes = {origin.token for user in playing_users(holder.animation_data) if (origin := origin_of(user.action))}
        for ref, state in states.items():
            is_live = not (is_put_to_sleep or holder in _kept_asleep) and bakes.issubset(state.live_in)
            if state.can_wake and is_live != state.is_live:
                _switch(ref, state, is_live)


def _switch(ref: TransformRef, state: LiveState, is_live: bool) -> None:
    drivers = live_state.drivers_in(ref.object)
    if not is_live:
        state = _with_users_changes(ref, state, drivers)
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
    if helper := helper_of(ref):
        # At rest, a helper that inherits as its bone did passes that on. Aligned scale also takes the bone's own axes.
        hanging = state.hanging if is_live else INHERITS_FULLY
        for name in INHERITS_FULLY:
            setattr(helper.owner.bone, name, hanging[name])
        ref.owner.bone.inherit_scale = "ALIGNED" if hanging["inherit_scale"] == "ALIGNED" else "FULL"
    live_state.write(ref, replace(state, is_live=is_live))


def _with_users_changes(ref: TransformRef, state: LiveState, drivers: live_state.Drivers) -> LiveState:
    """A switch that is keyed shows some clip's value, not the user's."""
    now, keyed = live_state.live_state_of(ref, drivers, set(), is_tied=state.is_tied), animated_paths(ref.object)
    switches = [
        label
        for label, switch in switches_of(ref).items()
        if label in (state if switch.path_from_id("enabled") in keyed else now).switches
    ]
    return replace(state, switches=switches, drivers=now.drivers, natives=now.natives)


resting.followers.append(follow)
