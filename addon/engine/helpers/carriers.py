"""Carriers as files store them: one muted Child Of, last among an owner's native constraints.

Only evaluated copies of a carrier ever hold a correction; the runtime writes those.
"""

import re
from contextlib import suppress
from operator import attrgetter
from typing import Any

from mathutils import Matrix

from ...data.stacks import TransformRef, key_of
from ...kinds.core.stored import Stack
from ..state import state
from .anchors import is_anchor

NAME = "Tether"
_SETTINGS = {
    "influence": 1.0,
    "owner_space": "WORLD",
    "target_space": "WORLD",
    "subtarget": "",
    **{f"use_{channel}_{axis}": True for channel in ("location", "rotation", "scale") for axis in "xyz"},
    "set_inverse_pending": False,
    "inverse_matrix": Matrix.Identity(4).freeze(),
}
_read_settings, _VALUES = attrgetter(*_SETTINGS), tuple(_SETTINGS.values())
_NAMES = re.compile(rf"{NAME}( Stack)?( [0-9a-f]{{8}})?(\.\d+)?")


def name_for(stack: Stack) -> str:
    """Name a stack's carrier. A bone's repeats the stack's key, which shows where a copied bone came from."""
    return f"{NAME} {key_of(stack)}" if hasattr(stack, "bone") else NAME


def key_in(carrier: Any) -> str:
    """Return the key of the stack that a bone's carrier was made for."""
    return str(carrier.name).removeprefix(NAME).strip().partition(".")[0]


def carriers_of(owner: Any) -> list[Any]:
    """Return an owner's carriers, those that have lost their anchor included."""
    return [constraint for constraint in owner.constraints if constraint.type == "CHILD_OF" and _is_carrier(constraint)]


def is_sound(owner: Any) -> bool:
    """Tell whether an original owner's last constraint is a carrier that nobody has edited."""
    constraints = owner.constraints[:]
    return bool(constraints) and is_anchor(getattr(constraints[-1], "target", None)) and _is_unedited(constraints)


def ensure_carrier(owner: Any, stack: Stack, anchor: Any) -> None:
    """Leave the owner with exactly one sound carrier."""
    constraints, name = owner.constraints[:], name_for(stack)
    is_named = constraints and constraints[-1].name.partition(".")[0] == name  # Blender numbers a name that is taken.
    if is_named and _is_unedited(constraints) and constraints[-1].target == anchor:
        return
    found = carriers_of(owner)
    carrier = next((each for each in found if each.name == name), found[0] if found else None)
    for spare in found:
        if spare != carrier:
            owner.constraints.remove(spare)
    if carrier is None:
        carrier = _new_carrier(owner)
    for setting, value in {"name": name, "target": anchor, "mute": _is_stored_muted(owner), **_SETTINGS}.items():
        if getattr(carrier, setting) != value:
            setattr(carrier, setting, value)
    if carrier != owner.constraints[-1]:
        owner.constraints.move(list(owner.constraints).index(carrier), len(owner.constraints) - 1)


def set_mute(owner: Any, carrier: Any, *, is_muted: bool) -> None:
    """An assignment would clear an evaluated carrier's target, and be refused while the main thread draws."""
    listed = owner.constraints
    listed.foreach_set("mute", [is_muted if each == carrier else each.mute for each in listed])


def own_carriers(owner: Any) -> list[Any]:
    """Return the carriers that this file may remove: on an override, not its library's."""
    is_override = owner.id_data.override_library
    return [carrier for carrier in carriers_of(owner) if not (is_override and carrier.is_override_data)]


def remove_carriers(owner: Any) -> None:
    for carrier in own_carriers(owner):
        owner.constraints.remove(carrier)


def _new_carrier(owner: Any) -> Any:
    """Copy the one made last. Each setting that is written makes Blender search all bones, and a name all animation."""
    ref = TransformRef.of(owner)
    if not (ref.object.library or ref.object.override_library):
        earlier, state.last_carried[:] = state.last_carried[:], [ref]
        with suppress(ReferenceError):  # It has been deleted.
            alike = [other for other in earlier if bool(other.bone) == bool(ref.bone) and other.exists()]
            if models := [each for other in alike for each in carriers_of(other.owner)]:
                return owner.constraints.copy(models[0])
    carrier = owner.constraints.new("CHILD_OF")
    carrier.show_expanded = False
    return carrier


def _is_carrier(child_of: Any) -> bool:
    if child_of.target:
        return is_anchor(child_of.target)
    # The user's own may be waiting for its target, under any name.
    is_as_stored = child_of.mute == _is_stored_muted(child_of) and not child_of.set_inverse_pending
    return bool(is_as_stored and _NAMES.fullmatch(child_of.name))


def _is_unedited(constraints: list[Any]) -> bool:
    *others, carrier = constraints
    return (
        carrier.type == "CHILD_OF"
        and carrier.mute == _is_stored_muted(carrier)
        and _read_settings(carrier) == _VALUES
        and not any(other.type == "CHILD_OF" and _is_carrier(other) for other in others)
    )


def _is_stored_muted(owner: Any) -> bool:
    # Unmuted, it would bend Blender's own G and R. But an evaluated copy of linked data cannot be unmuted.
    return owner.id_data.library is None and owner.id_data not in state.unmuted
