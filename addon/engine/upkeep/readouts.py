"""Readouts: the hidden Empties whose X is a value of some constraint, and the drivers that read them.

A driver is no user of what it reads, so a readout has a fake user for as long as some driver needs it.
"""

from collections.abc import Iterator
from typing import Any

import bpy

from ...data import edits
from ...data.animation import drivers_of
from ...data.stacks import TransformRef
from ...kinds.core.stored import Constraint
from ..helpers import anchors, keep_alive
from ..read.values import source_of

NAME = ".Tether Value"  # The dot hides it from Blender's object pickers.
ROLE = "tether_readout"
# A driver's second variable, which nothing reads. Blender points it at the copy when a rig is duplicated.
OWNER_VARIABLE = "tether_owner"


def all_readouts() -> list[Any]:
    objects: Any = bpy.data.objects
    return [each for each in objects if ROLE in each and each.tether.slots]


def reading(readout: Any) -> tuple[TransformRef | None, int, str]:
    """Return the owner that a readout reads, the key of its constraint, and the value."""
    own = readout.tether.slots[0]
    return own.target and TransformRef.referred(own.target, own.subtarget), own.readout_key, own.readout_value


def find_readout(wanted: tuple[TransformRef | None, int, str]) -> Any:
    return next((each for each in all_readouts() if reading(each) == wanted), None)


def follow_drivers() -> None:
    """Give the drivers of a duplicated rig readouts of their own, and let Blender drop those that none reads."""
    for readout, users in _users_of(all_readouts()).items():
        is_read = False
        for animated, curve, target in _readers(readout, users):
            owner = curve.driver.variables.get(OWNER_VARIABLE)
            holder = owner.targets[0].id if owner and not (animated.library or animated.override_library) else None
            if holder and _is_copied_to(readout, holder):
                target.id = _copy_for(readout, holder)
            is_read |= target.id == readout
        if not readout.library and readout.use_fake_user != is_read:
            readout.use_fake_user = is_read
        for collection in readout.users_collection if readout.users > is_read else ():
            if not (collection.library or collection.override_library):
                collection.objects.unlink(readout)  # Appending has put it into the scene.


def remove_readouts_of(owner: TransformRef, constraint: Constraint) -> None:
    """Before a constraint is removed: remove its readouts, and the drivers that read nothing else."""
    if (key := constraint.readout_key) and source_of(owner, key) == constraint:
        _remove([each for each in all_readouts() if reading(each)[:2] == (owner, key) and not each.library])


def remove_unused() -> None:
    """Remove the readouts that no driver reads, and those whose constraint or object is gone."""
    follow_drivers()
    own = [each for each in all_readouts() if not (each.library or each.override_library)]
    _remove([each for each in own if not each.use_fake_user or _is_orphan(each)])


def _is_orphan(readout: Any) -> bool:
    owner, key, _ = reading(readout)
    if owner and owner.object.library:
        return False  # Its library may only be missing for now.
    return not (owner and owner.object.users_collection and source_of(owner, key))


def _is_copied_to(readout: Any, holder: Any) -> bool:
    owner, key, _ = reading(readout)
    return bool(owner and holder != owner.object and source_of(TransformRef(holder, owner.bone), key))


def _copy_for(readout: Any, holder: Any) -> Any:
    owner, key, value = reading(readout)
    if (copy := find_readout((TransformRef(holder, owner.bone if owner else ""), key, value))) is None:
        copy = readout.copy()
        with edits.quietly():
            copy.tether.slots[0].target = holder
        edits.note_structure_edit(copy)
    copy.use_fake_user = True
    return copy


def _users_of(readouts: list[Any]) -> dict[Any, set[Any]]:
    return bpy.data.user_map(subset=readouts) if readouts else {}


def _readers(readout: Any, users: set[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each ID with a driver that reads a readout, that driver's curve, and its variable's target."""
    for animated in filter(None, (each for user in users for each in (user, getattr(user, "node_tree", None)))):
        for curve in drivers_of(animated):
            targets = [target for variable in curve.driver.variables for target in variable.targets]
            yield from ((animated, curve, target) for target in targets if target.id == readout)


def _remove(readouts: list[Any]) -> None:
    for readout, users in _users_of(readouts).items():
        for animated, curve in {(animated, curve) for animated, curve, _ in _readers(readout, users)}:
            others = [each for each in curve.driver.variables if each.name != OWNER_VARIABLE]
            if not animated.library and all(each.targets[0].id in (readout, None) for each in others):
                animated.animation_data.drivers.remove(curve)
        readout.constraints.clear()
        anchors.release_anchor(readout)
        keep_alive.release_keep_alive(readout)
        bpy.data.objects.remove(readout)
