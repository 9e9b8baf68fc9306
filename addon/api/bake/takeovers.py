"""Share a rig out between bakes that cannot give way, and the clips that are layered with them and need it live.

At each frame, a limb belongs to the topmost layer that keys it. Locked tracks say so in plain keys, which renders and
blends then follow by themselves: one under each clip hides the bakes from its limbs, and one holds the switches.
"""

import zlib
from collections.abc import Mapping
from math import ceil, floor
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data import animation as shim
from ...data import nla, resting
from ...data.clips import TAKEOVER, keyed_bones
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack, stack_path
from ...maths.arrays import Floats
from . import live_state, stand_ins
from .controls import controls_of
from .live_state import AT_REST, Baked, Channel, LiveState, heard_users
from .origins import origin_of
from .owners import limb_chains, native_chains
from .shear_helpers import helper_of

_NAME = "Tether Layers"


class Plan(NamedTuple):
    frames: range
    shows_bake: dict[TransformRef, Any]  # For each owner that is live at some frame: whether it is baked at each.
    covers: dict[Any, tuple[Floats, dict[Channel, float]]]  # By layer: its weight, and the resting channels under it.

    @property
    def digest(self) -> int:
        rows = [(str(ref), row.tobytes()) for ref, row in self.shows_bake.items()]
        covers = [(weights.tobytes(), sorted(rests.items())) for weights, rests in self.covers.values()]
        return zlib.crc32(repr((self.frames, rows, covers)).encode()) >> 1


def plan_for(holder: Any, baked: Baked) -> Plan | None:
    """Return None unless a clip takes some limb over from a bake."""
    animation, states = holder.animation_data, baked[holder]
    users = heard_users(animation)
    bakes = {user: origin for user in users if (origin := origin_of(user.action))}
    if not bakes or animation in bakes or holder.library or any(track.is_solo for track in animation.nla_tracks):
        return None
    layers = [user for user in stand_ins.live_layers(holder, baked, bakes) if nla.blend_type_of(user) == "REPLACE"]
    if not layers:
        return None
    ends = [time for user in users[:-1] for time in (user.frame_start, user.frame_end)]
    ends += animation.action.frame_range[:] if animation.action else ()
    frames = range(floor(min(ends)) - 1, ceil(max(ends)) + 2)
    samples = [nla.weights_at(animation, frame) for frame in frames]
    weights = {user: np.array([each.get(user, 0.0) for each in samples]) for user in (*bakes, *layers)}
    limbs = _limbs(states)
    taken = {user: _taken_by(user, states, limbs) for user in layers}
    shows_bake = {ref: np.zeros(len(frames), bool) for ref in states}
    for user in users:
        for ref, row in shows_bake.items():
            if user in bakes and bakes[user].covers(states[ref]):
                # A limb stays live while a bake fades in over a clip.
                is_mixed = sum(weights[each] for each in layers if ref in taken[each]) * (1 - weights[user]) > 0
                row |= (weights[user] > 0) & ~is_mixed
            elif ref in taken.get(user, ()):
                row &= weights[user] == 0
    covers = {user: (weights[user], _rests_under(user, taken[user], states, limbs)) for user in layers}
    shows_bake = {ref: row for ref, row in shows_bake.items() if not row.all()}
    return Plan(frames, shows_bake, covers) if shows_bake else None


def tracks_of(holder: Any) -> list[Any]:
    tracks = holder.animation_data.nla_tracks if holder.animation_data else ()
    return [each for each in tracks if len(each.strips) == 1 and TAKEOVER in (each.strips[0].action or ())]


def is_built(holder: Any, plan: Plan) -> bool:
    return {track.strips[0].action[TAKEOVER] for track in tracks_of(holder)} == {plan.digest}


def build(holder: Any, plan: Plan) -> None:
    """The plan's owners are to be live by now."""
    animation, times, drivers = holder.animation_data, np.array(plan.frames, float), live_state.drivers_in(holder)
    tracks, states = animation.nla_tracks, live_state.remembered_in(holder)
    active = tracks.active
    for user, (weights, rests) in plan.covers.items():
        below = next((place for place, track in enumerate(tracks) if user in track.strips[:]), len(tracks))
        if rests and below:
            strip, curves = _new_strip(holder, tracks[below - 1], plan)
            for (path, index), value in rests.items():
                shim.fill(curves.new(path, index=index), times[:1], np.array([value]))
            strip.use_animated_influence = True
            shim.fill(strip.fcurves.find("influence"), times, weights)
    _, curves = _new_strip(holder, tracks[-1], plan)
    for ref, row in plan.shows_bake.items():
        for switch in live_state.switched_on(ref, states[ref], drivers)[0] if row.any() else ():
            shim.fill(curves.new(switch.path_from_id("enabled")), times, 1.0 - row)
    if active:
        tracks.active = active


def clear(holder: Any) -> bool:
    """Take `build` back, and leave the owners live. Tell whether it had been built."""
    for track in (tracks := tracks_of(holder)):
        action = track.strips[0].action
        paths = [curve.data_path for curve in shim.all_curves(action) if curve.data_path.endswith(".enabled")]
        holder.animation_data.nla_tracks.remove(track)
        if not action.users:
            bpy.data.actions.remove(action)
        for path in paths:
            _switch_on(holder, path)
    return bool(tracks)


def _switch_on(holder: Any, path: str) -> None:
    try:
        switch = holder.path_resolve(path.rpartition(".")[0])
    except ValueError:  # It has been removed since.
        return
    switch.enabled = True
    if path.startswith("tether."):
        resting.store(switch, "enabled", True)


def _new_strip(holder: Any, below: Any, plan: Plan) -> tuple[Any, Any]:
    """Return a strip that spans the plan, and its curves."""
    action: Any = bpy.data.actions.new(f".{_NAME}")
    action[TAKEOVER], action.use_frame_range = plan.digest, True
    action.frame_range = plan.frames[0], plan.frames[-1]
    slot, curves = shim.start_action(action)
    track = holder.animation_data.nla_tracks.new(prev=below)
    strip = track.strips.new(_NAME, plan.frames[0], action)
    shim.play(strip, action, slot)
    track.name, track.lock, track.select, strip.select, strip.extrapolation = _NAME, True, False, False, "HOLD"
    return strip, curves


def _limbs(states: Mapping[TransformRef, LiveState]) -> dict[TransformRef, set[TransformRef]]:
    """Return, for each owner, all that is solved together with it, controls included."""
    limbs = {ref: {ref} for ref in states}
    for chain in limb_chains() + native_chains(states):
        limb = set().union(*(limbs.get(ref, {ref}) for ref in (*chain, *controls_of(list(chain)))))
        limbs |= dict.fromkeys(limb, limb)
    return limbs


def _taken_by(
    user: Any, states: Mapping[TransformRef, LiveState], limbs: dict[TransformRef, set[TransformRef]]
) -> set[TransformRef]:
    """Return the owners of each limb that a layer keys: in its channels, its settings or its targets."""
    holder, curves = user.id_data, shim.curves_in(user.action, user)
    keyed = {TransformRef(holder, bone) for bone in keyed_bones(curves)}
    paths = {shim.indexed_path(holder, curve.data_path) for curve in curves}
    settings, controls = [path for path in paths if path.startswith("tether.")], controls_of(list(states))
    for ref in states:
        stack = find_stack(ref)
        targets = [each.ref for each in references_in(stack)] if stack and ref not in controls else []
        targets += [TransformRef(holder, getattr(each, "subtarget", "")) for each in ref.owner.constraints]
        is_set = stack and any(path.startswith(f"{stack_path(ref)}.") for path in settings)
        if is_set or keyed.intersection(each for each in targets if each.bone) or not (ref.bone or keyed):
            keyed.add(ref)
    return {ref for ref in states if limbs[ref] & keyed}


def _rests_under(
    user: Any,
    taken: set[TransformRef],
    states: Mapping[TransformRef, LiveState],
    limbs: dict[TransformRef, set[TransformRef]],
) -> dict[Channel, float]:
    """The baked keys of a limb, or of a bone and its helper, make sense only all together."""
    helpers = {ref: helper for ref in taken if (helper := helper_of(ref))}
    rests = {ref: states[ref].channels for ref in taken if ref in helpers or len(limbs[ref]) > 1}
    rows = live_state.channels_by_path(rests | dict.fromkeys(helpers.values(), AT_REST))
    own = {(curve.data_path, curve.array_index) for curve in shim.curves_in(user.action, user)}
    channels = {(path, index): value for path, row in rows.items() for index, value in enumerate(row)}
    return {channel: value for channel, value in channels.items() if channel not in own}
