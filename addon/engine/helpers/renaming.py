"""Rewrite stacks for bones that have another name, or now belong to another armature."""

from collections.abc import Mapping
from typing import Any

import bpy

from ...data import edits
from ...data.animation import curves_in, drivers_of, played_actions
from ...data.copying import copy_stack
from ...data.grease_pencil import GREASE_PENCIL, rigid_hooks
from ...data.migration import migrate
from ...data.overrides import move_curves
from ...data.references import references_in
from ...data.stacks import TransformRef, find_stack, holders, is_newer, key_of, new_bone_stack, stacks_in
from ...kinds.core.stored import Stack
from ..state import state
from . import carriers


def rename(renames: Mapping[TransformRef, TransformRef]) -> None:
    """Put the new bones in the place of the old in every stack of this file."""
    taken = {new for old, new in renames.items() if old.object == new.object}
    moved: dict[tuple[Any, Any], list[tuple[str, str]]] = {}  # By the old and new armature: paths and new names.
    with edits.quietly():
        for holder in _editable_holders():
            for ref, path, stack in list(stacks_in(holder)):
                new = renames.get(ref)
                if new and new.object != holder:
                    moved.setdefault((holder, new.object), []).append((path, new.bone))
                elif new or ref in taken:  # If only taken, its own bone was deleted and another now has the name.
                    stack.bone = new.bone if new else ""
                    edits.note_structure_edit(holder)
        for (source, armature), stacks in moved.items():
            _move_stacks(source, armature, stacks)
        for holder in _editable_holders():
            for *_, stack in stacks_in(holder):
                for reference in references_in(stack):
                    if reference.bone_setting and (new := renames.get(reference.ref)):
                        setattr(reference.group, reference.name, new.object)
                        setattr(reference.group, reference.bone_setting, new.bone)
                        edits.note_structure_edit(holder)
    for drawing in bpy.data.objects:
        if drawing.type in GREASE_PENCIL and not drawing.library:
            _rename_in_layers(drawing, renames)


def _rename_in_layers(drawing: Any, renames: Mapping[TransformRef, TransformRef]) -> None:
    """Blender renames a layer's parent bone without evaluating the layer again, and forgets a Grease Pencil hook's."""
    if any(TransformRef(layer.parent, layer.parent_bone) in renames.values() for layer in drawing.data.layers):
        drawing.data.update_tag()
    for hook in rigid_hooks(drawing):
        if new := renames.get(TransformRef(hook.object, hook.subtarget)):
            inverse = hook.matrix_inverse.copy()
            hook.object, hook.subtarget = new
            hook.matrix_inverse = inverse


def _editable_holders() -> list[Any]:
    return [holder for holder in holders(bpy.data.objects) if not (holder.library or is_newer(holder))]


def _move_stacks(source: Any, armature: Any, stacks: list[tuple[str, str]]) -> None:
    """Bring bones' stacks to the armature that Join or Separate has put them in."""
    migrate(source)
    armature.path_resolve("tether")
    edits.note_structure_edit(armature)  # Its own stacks are migrated before these join them.
    own_keys, moves, own_moves = set(map(key_of, armature.tether.bones)), {}, {}
    for path, bone in stacks:
        stack: Stack = source.path_resolve(path)
        ref = TransformRef(armature, bone)
        copy_stack(stack, copy := find_stack(ref) or new_bone_stack(ref), is_move=True)
        for carrier in carriers.carriers_of(ref.owner) if ref.exists() else ():
            carrier.name = carriers.name_for(copy)
        moves[path + "."] = copy.path_from_id() + "."
        if key_of(stack) not in own_keys:  # A duplicate of the armature may share the action that keys its stacks.
            own_moves[path + "."] = moves[path + "."]
        stack.bone = ""
        stack.slots.clear()
    if not source.pose.bones:
        _move_joined_drivers(source, armature, moves)
        move_curves([curve for played in played_actions(source) for curve in curves_in(*played)], own_moves)
    state.animated_paths.clear()
    edits.note_structure_edit(source)


def _move_joined_drivers(source: Any, armature: Any, moves: Mapping[str, str]) -> None:
    """Join adds the source's drivers behind the armature's own, with paths that now lead to the wrong stacks."""
    last = {(curve.data_path, curve.array_index): curve for curve in drivers_of(armature)}
    paths = [(curve.data_path, curve.array_index) for curve in drivers_of(source)]
    for curve in [last[path] for path in last.keys() & paths if path[0].startswith("tether.")]:
        if curve.data_path.startswith(tuple(moves)):
            move_curves([curve], moves)
        else:
            drivers_of(armature).remove(curve)
