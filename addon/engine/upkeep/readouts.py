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
from ..read.measures import source_of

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
    """Give the drivers of a duplicated or overridden rig their own readouts, and let Blender drop those unread."""
    readouts, read = _users_of(all_readouts()), set()
    for readout, users in readouts.items():
        for animated, curve, variable in _readers(readout, users):
            wanted = readout if animated.library else _meant_by(curve, variable, _inherited_drivers(animated, users))
            if wanted != readout:
                variable.targets[0].id = wanted
            read.add(wanted)
    for readout in readouts:
        is_read = readout in read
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


def _inherited_drivers(animated: Any, users: set[Any]) -> Any:
    """Return the drivers that an override, or its shape keys or node tree, has from its library."""
    if isinstance(animated, bpy.types.Key):
        override, part = animated.user.override_library, "shape_keys"
    elif animated.is_embedded_data:
        holder = next(each for each in users if getattr(each, "node_tree", None) == animated)
        override, part = holder.override_library, "node_tree"
    else:
        override, part = animated.override_library, "id_data"
    return drivers_of(override and getattr(override.reference, part, None))


def _meant_by(curve: Any, variable: Any, inherited: Any) -> Any:
    """Return what a driver's variable should read: the same value as before, of the driver's own rig."""
    # A shot stores its change of a driver by the driver's number, which the library may have given to another.
    model = inherited.find(curve.data_path, index=curve.array_index) if inherited else None
    readout = ((model and model.driver.variables.get(variable.name)) or variable).targets[0].id
    marker = curve.driver.variables.get(OWNER_VARIABLE)
    if not (readout and ROLE in readout and marker and (holder := marker.targets[0].id)):
        return readout
    owner, key, value = reading(readout)
    if not (owner and holder != owner.object and source_of(own := TransformRef(holder, owner.bone), key)):
        return readout
    if (copy := find_readout((own, key, value))) is None:
        copy = readout.copy()
        with edits.quietly():
            copy.tether.slots[0].target = holder
        edits.note_structure_edit(copy)
    copy.use_fake_user = True
    return copy


def _users_of(readouts: list[Any]) -> dict[Any, set[Any]]:
    return bpy.data.user_map(subset=readouts) if readouts else {}


def _readers(readout: Any, users: set[Any]) -> Iterator[tuple[Any, Any, Any]]:
    """Yield each ID with a driver that reads a readout, that driver's curve, and the variable."""
    for animated in filter(None, (each for user in users for each in (user, getattr(user, "node_tree", None)))):
        for curve in drivers_of(animated):
            yield from ((animated, curve, each) for each in curve.driver.variables if each.targets[0].id == readout)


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
