"""Save a second copy of the constraints that a shot has added to library overrides, and of the settings it has edited.

Blender stores an addition as "insert after the library's item n". If the library has since lost its stack, the
addition is dropped, or a constraint that the library has removed comes back in its place. A Blender without Tether
drops all of them, and the edits, when it saves. The copy stands on a scene, only in the saved file and while a
library is reloaded.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import bpy

from ..kinds.core import common
from ..kinds.core.stored import Stack
from . import edits
from .overrides import move_own_curves
from .presence import has_data, has_name_clash, holders
from .stacks import TransformRef, find_stack, forget_bone_indices, is_newer, key_of, new_bone_stack, stacks_in

_KEY = "tether_additions"


def back_up() -> None:
    drop_backup()
    overrides = [each for each in holders(bpy.data.objects) if _library_object(each) and not is_newer(each)]
    for holder in overrides:
        holder.override_library.operations_update()
    if (shots := [each for each in overrides if any(_additions(each)) or _edited_paths(each)]) and (
        scenes := _local_scenes()
    ):
        scenes[0][_KEY] = {}
        for number, holder in enumerate(shots):
            scenes[0][_KEY][str(number)] = {"holder": holder, "library": _layout(_library_object(holder)), "copy": {}}
            scenes[0][_KEY][str(number)]["copy"].update(holder.tether.id_properties_ensure())
            scenes[0][_KEY][str(number)]["edits"] = _edits(holder)


def drop_backup() -> None:
    for scene in _local_scenes():
        scene.pop(_KEY, None)


def restore() -> None:
    """On loading: add again what Blender has found no place for."""
    for scene in _local_scenes():
        for record in scene.get(_KEY, {}).values():
            holder = record["holder"]
            if holder and (linked := _library_object(holder)) and not (is_newer(linked) or has_name_clash(linked)):
                layout = _layout(linked)
                is_stripped = "edits" in record and not _edited_paths(holder)
                if is_stripped or any(layout.get(key, -1) < count for key, count in record["library"].items()):
                    with edits.quietly():
                        _edit_again(holder, record["edits"] if is_stripped else ())
                        _cut_back(holder, linked)
                        _add_again(holder, record["copy"])
    drop_backup()


def _local_scenes() -> list[Any]:
    return [scene for scene in bpy.data.scenes if not (scene.library or scene.override_library)]


def _library_object(holder: Any) -> Any:
    """Return the linked object that this file overrides, if it does and the library was found."""
    linked = holder.override_library and not holder.library and holder.override_library.reference
    return linked if linked and not linked.is_missing else None


def _additions(holder: Any) -> Iterator[Any]:
    return (slot for *_, stack in stacks_in(holder) for slot in stack.slots if slot.added_in_override and slot.kind)


def _edited_paths(holder: Any) -> list[str]:
    return [each.rna_path for each in holder.override_library.properties if each.rna_path.startswith("tether.")]


def _edits(holder: Any) -> list[dict[str, Any]]:
    """Return the path and value of each setting that differs from the library's."""
    found = []
    for path in _edited_paths(holder):
        with suppress(ValueError):  # It has gone since.
            value = holder.path_resolve(path)
            if value is None or isinstance(value, int | float | str | bpy.types.ID):
                found.append({"path": path, "value": value})
            elif not isinstance(value, bpy.types.bpy_struct | bpy.types.bpy_prop_collection):
                found.append({"path": path, "value": value[:]})
    return found


def _edit_again(holder: Any, saved: Iterable[Any]) -> None:
    for each in saved:
        above, _, name = each["path"].rpartition(".")
        with suppress(ValueError):  # The library has removed it since.
            setattr(holder.path_resolve(above), name, each["value"])


def _layout(linked: Any) -> dict[str, int]:
    """Count the slots of each stack. A count only ever falls when a stack loses its last constraint."""
    return (
        {f"{path} {key_of(stack)}": len(stack.slots) for _, path, stack in stacks_in(linked)}
        if has_data(linked)
        else {}
    )


def _cut_back(holder: Any, linked: Any) -> None:
    """Leave an override with just the library's stacks and constraints."""
    _cut_list(holder.tether, linked.tether, "bones")
    for stack, original in zip(
        (holder.tether, *holder.tether.bones), (linked.tether, *linked.tether.bones), strict=False
    ):
        _cut_list(stack, original, "slots")
    forget_bone_indices()


def _cut_list(group: Any, original: Any, name: str) -> None:
    items = getattr(group, name)
    if sum(not item.added_in_override for item in items) > len(getattr(original, name)):
        # Blender will not remove one that has come back, so the list is made afresh.
        group.property_unset(name)
        for item in getattr(original, name):
            getattr(group, name).add().id_properties_ensure().update(item.id_properties_ensure())
    for index in reversed(range(len(items := getattr(group, name)))):
        if items[index].added_in_override:
            items.remove(index)


def _add_again(holder: Any, copy: Any) -> None:
    moves: dict[str, str] = {}
    saved_stacks = {
        f"tether.bones[{index}]": each for index, each in enumerate(copy.get("bones", ())) if each.get("bone")
    }
    for path, saved in {"tether": copy, **saved_stacks}.items():
        added = {index: slot for index, slot in enumerate(saved.get("slots", ())) if slot.get("added_in_override")}
        if added:
            ref = TransformRef(holder, saved.get("bone", ""))
            stack: Stack = find_stack(ref) or new_bone_stack(ref)
            if not stack.slots:  # Nothing is left of the library's, so the stack is as the shot had it.
                stack.id_properties_ensure().update({name: saved[name] for name in common.STACK if name in saved})
            for index, slot in added.items():
                stack.slots.add().id_properties_ensure().update(slot)
                moves[f"{path}.slots[{index}]."] = stack.slots[-1].path_from_id() + "."
            moves |= {f"{path}.{name}": stack.path_from_id(name) for name in common.STACK}
    move_own_curves(holder, moves)
    holder.tether.format_version = holder.tether.format_version or copy.get("format_version", 1)
