"""Carriers as files store them: one muted Child Of, last among an owner's native constraints.

Only evaluated copies of a carrier ever hold a correction; `corrections.py` writes those.
"""

from typing import Any

from mathutils import Matrix

from ...kinds.core.stored import Stack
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


def name_for(stack: Stack) -> str:
    """Name a stack's carrier. A bone's repeats the stack's key, which shows where a copied bone came from."""
    return f"{NAME} {stack.name}" if stack.name else NAME


def key_in(carrier: Any) -> str:
    """Return the key of the stack that a bone's carrier was made for."""
    return str(carrier.name).removeprefix(NAME).strip().partition(".")[0]


def carriers_of(owner: Any) -> list[Any]:
    """Return an owner's carriers, those that have lost their anchor included."""
    return [
        constraint
        for constraint in owner.constraints
        if constraint.type == "CHILD_OF"
        and (is_anchor(constraint.target) or (not constraint.target and constraint.name.partition(" ")[0] == NAME))
    ]


def is_sound(owner: Any) -> bool:
    """Tell whether an original owner's last constraint is a carrier that nobody has edited."""
    carrier = owner.constraints[-1] if owner.constraints else None
    return (
        carrier is not None
        and carrier.type == "CHILD_OF"
        and is_anchor(carrier.target)
        and carrier.mute == _is_stored_muted(owner)
        and (len(owner.constraints) == 1 or len(carriers_of(owner)) == 1)
        and all(getattr(carrier, name) == value for name, value in _SETTINGS.items())
    )


def ensure_carrier(owner: Any, stack: Stack, anchor: Any) -> None:
    """Leave the owner with exactly one sound carrier."""
    found, name = carriers_of(owner), name_for(stack)
    carrier = next((each for each in found if each.name == name), found[0] if found else None)
    for spare in found:
        if spare != carrier:
            owner.constraints.remove(spare)
    if carrier is None:
        carrier = owner.constraints.new("CHILD_OF")
        carrier.show_expanded = False
    elif carrier.target == anchor and carrier.name == name and carrier == owner.constraints[-1] and is_sound(owner):
        return
    for setting, value in {"name": name, "target": anchor, "mute": _is_stored_muted(owner), **_SETTINGS}.items():
        if getattr(carrier, setting) != value:
            setattr(carrier, setting, value)
    if carrier != owner.constraints[-1]:
        owner.constraints.move(list(owner.constraints).index(carrier), len(owner.constraints) - 1)


def own_carriers(owner: Any) -> list[Any]:
    """Return the carriers that this file may remove: on an override, not its library's."""
    is_override = owner.id_data.override_library
    return [carrier for carrier in carriers_of(owner) if not (is_override and carrier.is_override_data)]


def remove_carriers(owner: Any) -> None:
    for carrier in own_carriers(owner):
        owner.constraints.remove(carrier)


def _is_stored_muted(owner: Any) -> bool:
    # Unmuted, it would bend Blender's own G and R. But an evaluated copy of linked data cannot be unmuted.
    return owner.id_data.library is None
