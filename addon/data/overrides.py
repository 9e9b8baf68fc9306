"""Keep a shot's additions to a library override apart from the library's own stacks and constraints.

Keys find both by index. On load Blender puts an addition back where it was, which pushes along whatever the
library has gained since, away from the library's keys. So additions are moved to the end, with the shot's keys.
"""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import bpy

from ..kinds.core.stored import Stack
from .animation import curves_in, drivers_of, drop_labels, played_actions
from .copying import copy_settings
from .ordering import unique_name
from .presence import has_data, has_name_clash

FIRST_ORDER = 1000  # So that additions run after whatever the library adds later.


def is_from_library(item: Any) -> bool:
    """Tell whether a constraint or bone stack stands on an override, but was not added there."""
    return bool(item.id_data.override_library) and not item.added_in_override


def touch_references() -> None:
    """Blender 5 drops a stack that was added on an override unless the linked object has the property too."""
    for candidate in bpy.data.objects:
        override = candidate.override_library
        if override and override.reference and not has_name_clash(override.reference):
            overridden = {each.rna_path.partition(".")[0] for each in override.properties}
            if has_data(candidate) or "tether" in overridden:
                override.reference.path_resolve("tether")


def make_room_for_library(holder: Any) -> None:
    """Give the library's stacks and constraints their own indices back."""
    stored = holder.tether
    _move_additions_last(stored, "bones")
    for stack in (stored, *stored.bones):
        _move_additions_last(stack, "slots")
    first_stacks: dict[str, Any] = {}
    for stack in stored.bones:
        if stack.bone and first_stacks.setdefault(stack.bone, stack) != stack:
            _merge(stack, first_stacks[stack.bone])


def _move_additions_last(parent: Any, name: str) -> None:
    items = getattr(parent, name)
    added = [index for index, item in enumerate(items) if item.added_in_override]
    places = list(range(len(items) - len(added), len(items)))
    # In an override of an override, Blender refuses to move the additions of the one between.
    with suppress(TypeError):
        for index, place in zip(reversed(added), reversed(places), strict=True) if added != places else ():
            items.move(index, place)
            path = parent.path_from_id(name)
            move_own_curves(parent.id_data, {f"{path}[{index}].": f"{path}[{place}]."})


def _merge(addition: Stack, stack: Stack) -> None:
    """The library now has a stack for a bone that the shot gave one. The shot's constraints join it."""
    moves = {}
    for constraint in addition.constraints:
        name = unique_name(constraint.name, set(stack.constraints.keys()))
        copy_settings(constraint, copy := stack.slots.add(), is_move=True)
        copy.name = name
        moves[constraint.path_from_id() + "."] = copy.path_from_id() + "."
    move_own_curves(stack.id_data, moves)
    addition.bone = ""


def move_own_curves(holder: Any, moves: Mapping[str, str]) -> None:
    """Move the keys and drivers that this file has given an override."""
    inherited = {(curve.data_path, curve.array_index) for curve in drivers_of(holder.override_library.reference)}
    curves = [curve for curve in drivers_of(holder) if (curve.data_path, curve.array_index) not in inherited]
    curves += [
        curve for action, user in played_actions(holder) if not action.library for curve in curves_in(action, user)
    ]
    move_curves(curves, moves)


def move_curves(curves: Iterable[Any], moves: Mapping[str, str]) -> None:
    """Replace the starts of F-curves' data paths."""
    for curve in set(curves):
        if old := next(filter(curve.data_path.startswith, moves), None):
            if isinstance(curve.id_data, bpy.types.Action):
                drop_labels(curve.id_data, old)
            curve.data_path = moves[old] + curve.data_path.removeprefix(old)
