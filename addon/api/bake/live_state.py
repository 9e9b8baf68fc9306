"""What a bake changes on an owner, as it was before. It is kept on the owner, and so follows a rename or a copy."""

import json
import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from hashlib import sha256
from typing import Any

import bpy

from ...data import edits, resting
from ...data.animation import curves_in, drivers_of
from ...data.clips import TAKEOVER
from ...data.nla import playing_strips
from ...data.resting_channels import CHANNELS, channel_sources
from ...data.stacks import TransformRef, find_stack
from ...engine.graph.relations import parent_of
from ...engine.helpers.carriers import carriers_of
from .journal import Journal, store
from .motion import rotation_channel
from .shear_helpers import ASIDE, MARK, helper_of

PROPERTY = "tether_live"
OVERRIDES = "tether_baked"  # On a scene: the library overrides whose state it keeps, each under a key of its own.
AT_REST = {"location": [0.0] * 3, "rotation_quaternion": [1.0, 0.0, 0.0, 0.0], "scale": [1.0] * 3}
_HANGING = ("use_connect", "use_inherit_rotation", "use_local_location", "inherit_scale")

Channels = dict[str, list[float]]
Channel = tuple[str, int]  # A data path and an index.
Drivers = dict[str, list[Any]]  # An object's, by data path.


@dataclass(frozen=True)
class LiveState:
    channels: Channels
    switches: list[str]  # Those of the stack and the native constraints that were on.
    drivers: list[tuple[str, int]]  # Those of the channels and switches that were not muted.
    hanging: dict[str, Any]  # How a bone hung from its parent. Empty once Unbake has hung it so again.
    automatic_handles: list[bool]  # Of a B-Bone's start, and its parent's end.
    is_tied: bool  # It is part of a limb, which is live or baked as a whole.
    # Format 3:
    natives: list[str] = field(default_factory=list)  # All the native constraints, in their order.
    can_wake: bool = False  # The baked rig can still solve it, for the clips that were not baked.
    is_live: bool = False  # It does so now.
    live_in: list[str] = field(default_factory=list)  # The tokens of the bakes that were made without it.
    is_unbaked: bool = False  # The record is only there for the bakes that an Unbake left.


Baked = dict[Any, dict[TransformRef, LiveState]]  # By object.


def live_state_of(ref: TransformRef, drivers: Drivers, played: set[Channel], *, is_tied: bool) -> LiveState:
    """Read an owner as it is now."""
    bone = ref.bone and ref.owner.bone
    return LiveState(
        own_pose(ref, played),
        [label for label, switch in switches_of(ref).items() if switch.enabled],
        [(label, each.array_index) for label, each in _drivers_on(ref, drivers) if not each.mute],
        {name: getattr(bone, name) for name in _HANGING} if bone else {},
        [bone.bbone_handle_type_start == "AUTO", bone.parent.bbone_handle_type_end == "AUTO"]
        if bone and bone.use_connect and bone.parent
        else [False, False],
        is_tied,
        [label for label in switches_of(ref) if label],
    )


def heard_users(animation: Any) -> list[Any]:
    """Return the user's strips that are heard, from the bottom up, and then the AnimData. Some may have no action."""
    strips = [strip for strip in playing_strips(animation) if TAKEOVER not in (strip.action or ())]
    return [*strips, animation] if animation else []


def playing_users(animation: Any) -> list[Any]:
    """Return an AnimData and its strips that are heard, if they have an action."""
    users = heard_users(animation)
    for user in users:
        users.extend(getattr(user, "strips", ()))
    return [user for user in users if user.action]


def played_channels(holder: Any) -> set[Channel]:
    """Return the channels that an object's active action and strips key."""
    curves = (curve for user in playing_users(holder.animation_data) for curve in curves_in(user.action, user))
    return {(curve.data_path, curve.array_index) for curve in curves if not _is_muted(curve)}


def own_pose(ref: TransformRef, played: set[Channel]) -> Channels:
    """Return an owner's channels as they are now. A bone's that are `played` hold that clip's pose, so they rest."""
    owner, rests = ref.owner, resting_pose(ref)
    channels = {name: list(getattr(owner, name)) for name in CHANNELS}
    for name, row in channels.items() if ref.bone else ():
        path = owner.path_from_id(name)
        for index, rest in enumerate(rests.get(name) or owner.bl_rna.properties[name].default_array):
            row[index] = rest if (path, index) in played else row[index]
    return channels


def resting_pose(ref: TransformRef) -> Channels:
    """Return those of an owner's channels that have a resting value."""
    stored = resting.values(stack) if (stack := find_stack(ref)) else {}
    return {name: row for name, row in stored.items() if name in CHANNELS}


def remember(ref: TransformRef, state: LiveState, journal: Journal) -> None:
    """Keep an owner's state."""
    holder = ref.object
    scene: Any = bpy.context.scene
    if holder.override_library and not _key_of(holder) and not any(baked_in(holder)):
        journal.store(scene, OVERRIDES, {**scene.get(OVERRIDES, {}), secrets.token_hex(8): holder})
    journal.store(*_place_of(ref), json.dumps(asdict(state)))
    edits.note_structure_edit(holder)


def write(ref: TransformRef, state: LiveState) -> None:
    """Replace the state of an owner that is baked."""
    struct, name = _place_of(ref)
    struct[name] = json.dumps(asdict(state))
    edits.note_structure_edit(ref.object)


def forget_unbaked(holder: Any) -> None:
    """Drop the records that were only kept for bakes, now that those are gone."""
    for ref, state in remembered_in(holder).items():
        if is_released(ref, state):
            store(*_place_of(ref), None)
    forget_override(holder)


def forget_override(holder: Any) -> None:
    """Let go of a library override that has no record left."""
    if found := holder.override_library and not any(baked_in(holder)) and _key_of(holder):
        scene, key = found
        del scene[OVERRIDES][key]
        if not scene[OVERRIDES]:
            del scene[OVERRIDES]


def baked_in(holder: Any) -> Iterator[TransformRef]:
    """Yield the baked among an object and its bones."""
    for owner in (holder, *(holder.pose.bones if holder.pose else ())):
        if holder.override_library or PROPERTY in owner:
            struct, name = _place_of(ref := TransformRef.of(owner))
            if name in struct:
                yield ref


def remembered_in(holder: Any) -> dict[TransformRef, LiveState]:
    return {ref: _read(ref) for ref in baked_in(holder)}


def with_limbs(holders: Iterable[Any]) -> Baked:
    """Return what is baked in these objects, and in those that are in one limb with them."""
    states_in = cache(remembered_in)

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


def is_unbaked(states: Mapping[TransformRef, LiveState]) -> bool:
    return all(state.is_unbaked for state in states.values())


def is_released(ref: TransformRef, state: LiveState) -> bool:
    """Tell whether nothing but its record is left of an owner's bakes."""
    return state.is_unbaked and state.is_live and not (state.hanging or helper_of(ref))


def restore(ref: TransformRef, state: LiveState, drivers: Drivers, journal: Journal) -> None:
    """Give an owner its channels, constraints and drivers back, and forget that it was baked."""
    if not state.is_live:
        journal.callback(set_channels, channels_of([ref]))
        set_channels({ref: state.channels})
        switches, own = switched_on(ref, state, drivers)
        for switch in switches:
            journal.assign(switch, "enabled", True)
        for driver in own:
            journal.assign(driver, "mute", False)
    for driver in holding_off(ref, drivers):
        journal.callback(hold_off, ref.object, path := driver.data_path, is_muted=driver.mute)
        ref.object.driver_remove(path)
    journal.store(*_place_of(ref), None)
    edits.note_structure_edit(ref.object)


def switched_on(ref: TransformRef, state: LiveState, drivers: Drivers) -> tuple[list[Any], list[Any]]:
    """Return the switches and the drivers that are on while an owner is live."""
    switches, known = switches_of(ref), state.natives or state.switches
    # A constraint has nothing but its name and place. Those with new names are those whose names are gone, in order.
    new = [name for name, switch in switches.items() if name and name not in known and not switch.enabled]
    renamed = dict(zip(new, [name for name in known if name and name not in switches], strict=False))
    was_on, own = set(map(tuple, state.drivers)), []
    for label, driver in _drivers_on(ref, drivers):
        name, dot, setting = label.rpartition(".")
        if (renamed.get(name, name) + dot + setting, driver.array_index) in was_on:
            own.append(driver)
    return [switch for label, switch in switches.items() if renamed.get(label, label) in state.switches], own


def holding_off(ref: TransformRef, drivers: Drivers) -> list[Any]:
    return [driver for _, driver in _drivers_on(ref, drivers) if is_holding_off(driver)]


def hold_off(holder: Any, path: str, *, is_muted: bool = False) -> None:
    """Keep a stack off whatever keys it, by a driver that sums nothing."""
    curve = holder.driver_add(path)
    curve.driver.type, curve.mute = "SUM", is_muted


def is_holding_off(curve: Any) -> bool:
    return bool(curve.data_path.startswith("tether.") and curve.driver.type == "SUM" and not curve.driver.variables)


def switches_of(ref: TransformRef) -> dict[str, Any]:
    """Return what a bake switches off: an owner's native constraints by name, and its stack under no name."""
    carriers, stack = carriers_of(ref.owner), find_stack(ref)
    native = {each.name: each for each in ref.owner.constraints if each not in carriers}
    return native | ({"": stack} if stack and stack.constraints else {})


def replaced_paths(ref: TransformRef) -> dict[str, str]:
    """Return the data paths whose keys and drivers a bake replaces, by labels that outlast a renamed bone."""
    paths = {name: ref.owner.path_from_id(name) for name in CHANNELS}
    for label, switch in switches_of(ref).items():
        paths |= {f"{label}.{name}": switch.path_from_id(name) for name in ("enabled", "mute")[: 1 + bool(label)]}
    return paths


def by_path(curves: Iterable[Any]) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for curve in curves:
        found.setdefault(curve.data_path, []).append(curve)
    return found


def drivers_in(holder: Any) -> Drivers:
    return by_path(drivers_of(holder))


def channels_of(refs: Iterable[TransformRef]) -> dict[TransformRef, Channels]:
    """Playing keys overwrites the channels, and taking the keys away does not put them back."""
    return {ref: {name: list(getattr(ref.owner, name)) for name in CHANNELS} for ref in refs}


def set_channels(saved: Mapping[TransformRef, Channels]) -> None:
    for ref, channels in saved.items():
        owner = ref.owner
        for name, values in channels.items():
            setattr(owner, name, values)


def channels_by_path(saved: Mapping[TransformRef, Channels]) -> Channels:
    """Return those of the channels that place their owners, by data path."""
    return {
        ref.owner.path_from_id(name): channels[name]
        for ref, channels in saved.items()
        for name in ("location", rotation_channel(ref.owner.rotation_mode), "scale")
        if name in channels
    }


def _resting_channels(holder: Any) -> Channels:
    """In a clip that was not baked, baked bones and their helpers are not to stay as some baked frame left them."""
    with suppress(ValueError):  # Unbake names a damaged record.
        states = {ref: state for ref, state in remembered_in(holder).items() if ref.bone}
        rests = {ref: state.channels for ref, state in states.items() if not state.is_unbaked}
        return channels_by_path(rests | dict.fromkeys(filter(None, map(helper_of, states)), AT_REST))
    return {}


channel_sources.append(_resting_channels)


def _is_muted(curve: Any) -> bool:
    return bool(curve.mute or (curve.group and curve.group.mute))


def _drivers_on(ref: TransformRef, drivers: Drivers) -> Iterator[tuple[str, Any]]:
    for label, path in replaced_paths(ref).items() if drivers else ():
        yield from ((label, driver) for driver in drivers.get(path, ()))


def _place_of(ref: TransformRef) -> tuple[Any, str]:
    """Blender saves no new custom property on a library override, so the scene keeps an override's state."""
    if not ref.object.override_library:
        return ref.owner, PROPERTY
    # Format 2 knew an override by its name.
    scene, key = _key_of(ref.object) or (bpy.context.scene, "")
    return scene, f"{PROPERTY}_{sha256((key + ref.bone if key else str(ref)).encode()).hexdigest()[:16]}"


def _key_of(holder: Any) -> tuple[Any, str] | None:
    scenes: Any = bpy.data.scenes
    listed = ((scene, *item) for scene in scenes for item in scene.get(OVERRIDES, {}).items())
    return next(((scene, key) for scene, key, each in listed if each == holder), None)


def _read(ref: TransformRef) -> LiveState:
    struct, name = _place_of(ref)
    try:
        return LiveState(**json.loads(struct[name]))
    except (TypeError, ValueError):
        raise ValueError(f'The custom property "{name}" for {ref} is not as a bake left it; delete it') from None
