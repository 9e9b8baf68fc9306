"""What a bake changes on an owner, as it was before. It is kept on the owner, and so follows a rename or a copy."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from hashlib import sha256
from typing import Any

import bpy

from ...data.animation import drivers_of
from ...data.stacks import TransformRef, find_stack
from ...engine.helpers.carriers import carriers_of
from .journal import Journal

PROPERTY = "tether_live"
CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")
_HANGING = ("use_connect", "use_inherit_rotation", "use_local_location", "inherit_scale")

Drivers = dict[str, list[Any]]  # An object's, by data path.


@dataclass(frozen=True)
class LiveState:
    channels: dict[str, list[float]]
    switches: list[str]  # Those of the stack and the native constraints that were on.
    drivers: list[tuple[str, int]]  # Those of the channels and switches that were not muted.
    hanging: dict[str, Any]  # How a bone hung from its parent.
    automatic_handles: list[bool]  # Of a B-Bone's start, and its parent's end.
    is_tied: bool  # It is part of a limb, which is live or baked as a whole.


def live_state_of(ref: TransformRef, drivers: Drivers, *, is_tied: bool) -> LiveState:
    """Read an owner as it is now."""
    bone = ref.bone and ref.owner.bone
    return LiveState(
        {name: list(getattr(ref.owner, name)) for name in CHANNELS},
        [label for label, switch in switches_of(ref).items() if switch.enabled],
        [(label, each.array_index) for label, each in _drivers_on(ref, drivers) if not each.mute],
        {name: getattr(bone, name) for name in _HANGING} if bone else {},
        [bone.bbone_handle_type_start == "AUTO", bone.parent.bbone_handle_type_end == "AUTO"]
        if bone and bone.use_connect and bone.parent
        else [False, False],
        is_tied,
    )


def remember(ref: TransformRef, state: LiveState, journal: Journal) -> None:
    """Keep an owner's state, unless it is baked already."""
    struct, name = _place_of(ref)
    if name not in struct:
        journal.store(struct, name, json.dumps(asdict(state)))


def baked_in(holder: Any) -> Iterator[TransformRef]:
    """Yield the baked among an object and its bones."""
    for owner in (holder, *(holder.pose.bones if holder.pose else ())):
        if holder.override_library or PROPERTY in owner:
            struct, name = _place_of(ref := TransformRef.of(owner))
            if name in struct:
                yield ref


def remembered_in(holder: Any) -> dict[TransformRef, LiveState]:
    return {ref: _read(ref) for ref in baked_in(holder)}


def restore(ref: TransformRef, state: LiveState, drivers: Drivers, journal: Journal) -> None:
    """Give an owner its channels, constraints and drivers back, and forget that it was baked."""
    journal.callback(set_channels, channels_of([ref]))
    set_channels({ref: state.channels})
    for label, switch in switches_of(ref).items():
        if label in state.switches:
            journal.assign(switch, "enabled", True)
    was_on = set(map(tuple, state.drivers))
    for label, driver in _drivers_on(ref, drivers):
        if (label, driver.array_index) in was_on:
            journal.assign(driver, "mute", False)
    journal.store(*_place_of(ref), None)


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


def channels_of(refs: Iterable[TransformRef]) -> dict[TransformRef, dict[str, list[float]]]:
    """Playing keys overwrites the channels, and taking the keys away does not put them back."""
    return {ref: {name: list(getattr(ref.owner, name)) for name in CHANNELS} for ref in refs}


def set_channels(saved: dict[TransformRef, dict[str, list[float]]]) -> None:
    for ref, channels in saved.items():
        owner = ref.owner
        for name, values in channels.items():
            setattr(owner, name, values)


def _drivers_on(ref: TransformRef, drivers: Drivers) -> Iterator[tuple[str, Any]]:
    for label, path in replaced_paths(ref).items() if drivers else ():
        yield from ((label, driver) for driver in drivers.get(path, ()))


def _place_of(ref: TransformRef) -> tuple[Any, str]:
    """Blender saves no new custom property on a library override, so the scene keeps an override's state."""
    if ref.object.override_library:
        return bpy.context.scene, f"{PROPERTY}_{sha256(str(ref).encode()).hexdigest()[:16]}"
    return ref.owner, PROPERTY


def _read(ref: TransformRef) -> LiveState:
    struct, name = _place_of(ref)
    try:
        return LiveState(**json.loads(struct[name]))
    except (TypeError, ValueError):
        raise ValueError(f'The custom property "{name}" for {ref} is not as a bake left it; delete it') from None
