"""Finish deleting the objects that only Tether holds on to.

Delete frees an object unless something else uses it, and a pointer property counts. The object would then go on
moving its children, skins and native constraints, unseen.
"""

from collections import Counter
from typing import Any

import bpy

from ...data import edits
from ...data.presence import holders
from ...data.references import StoredReference, references_in
from ...data.stacks import stacks_in
from ..helpers import rename_tracker
from ..read.reader import placed_objects
from ..state import state

_DELETING = {"OBJECT_OT_delete", "OUTLINER_OT_delete"}
_deleted: set[int] = set()  # Their `session_uid`s, which outlast undo.


def finish_deleting() -> None:
    """Call this before each update. Only the user's last operator tells a deleted object from an unlinked one."""
    context: Any = bpy.context
    last = context.window_manager.operators[-1:]
    seen, state.last_operator[:] = state.last_operator[:], [operator.as_pointer() for operator in last] or [0]
    if not seen and _deleted:  # Blender stores the undo step first, so undo and redo bring them back half deleted.
        _delete_if_unused(_deleted)
    elif state.last_operator != seen and last and last[0].bl_idname in _DELETING:
        _delete_if_unused(state.placed)


def _delete_if_unused(candidates: set[int]) -> None:
    """Delete those of the objects with these `session_uid`s that are in no collection, and that only Tether uses."""
    placed = placed_objects()
    unlinked = {each for each in bpy.data.objects if each not in placed and each.session_uid in candidates}
    references = [
        reference
        for holder in holders(bpy.data.objects)
        for *_, stack in stacks_in(holder)
        for reference in references_in(stack)
        if reference.target in unlinked
    ]
    ours = Counter([*(reference.target for reference in references), *rename_tracker.held_armatures()])
    if deleted := {each for each in unlinked if 0 < each.users == ours[each]}:
        _deleted.update(each.session_uid for each in deleted)
        _delete(deleted, [each for each in references if each.target in deleted and each.group.id_data not in deleted])


def _delete(deleted: set[Any], references: list[StoredReference]) -> None:
    """An Empty in no collection stands in for a target, so that its loss can be reported by name."""
    names = [reference.target.name for reference in references]
    bpy.data.batch_remove(deleted)
    stand_ins = {name: bpy.data.objects.new(name, None) for name in set(names)}
    with edits.quietly():
        for reference, name in zip(references, names, strict=True):
            if not reference.group.id_data.library:
                setattr(reference.group, reference.name, stand_ins[name])
                edits.note_structure_edit(reference.group.id_data)
