"""Keep stored bone names right when bones are renamed.

Blender rewrites bone names in native constraints but not in an add-on's strings. So one unlinked Empty, the
tracker, lists every bone that stacks name: once in an Armature constraint, and once as plain text. Where the
two differ, the bone was renamed. No depsgraph contains the tracker, so it costs nothing and makes no cycles.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy

from ...data import edits
from ...data.references import references_in
from ...data.stacks import TransformRef, holders, is_newer, stacks_in

NAME = ".Tether Bone Names"


def follow_renames() -> None:
    """Rewrite the names of bones that were renamed since they were recorded."""
    entries, recorded = _listed(tracker := _find_tracker())
    present = [entry.subtarget for entry in entries]
    if present != recorded:
        tracker["names"] = present
        names = zip(entries, recorded, present, strict=False)
        rename({TransformRef(entry.target, old): new for entry, old, new in names if old != new})


def rename(renames: Mapping[TransformRef, str]) -> None:
    """Give these bones their new names in every stack of this file."""
    taken: dict[Any, set[str]] = {}
    for ref, name in renames.items():
        taken.setdefault(ref.object, set()).add(name)
    with edits.quietly():
        for holder in holders(bpy.data.objects):
            if holder.library or is_newer(holder):
                continue
            for ref, _, stack in list(stacks_in(holder)):
                if ref in renames:
                    stack.bone = renames[ref]
                    edits.note_structure_edit(holder)
                elif ref.bone in taken.get(holder, ()):
                    stack.bone = ""  # Its own bone was deleted, and another now has the name.
                for reference in references_in(stack):
                    if reference.bone_setting and (named := TransformRef(reference.target, reference.bone)) in renames:
                        setattr(reference.group, reference.bone_setting, renames[named])
                        edits.note_structure_edit(holder)


def record(refs: Iterable[TransformRef]) -> None:
    """Start following these bones' names."""
    if not (wanted := _renamable(refs)):
        return
    follow_renames()
    entries, names = _listed(tracker := _find_tracker())
    bones = {ref.bone for ref in wanted}
    wanted -= {TransformRef(entry.target, name) for entry, name in zip(entries, names, strict=False) if name in bones}
    if missing := sorted(wanted, key=str):
        tracker = tracker or bpy.data.objects.new(NAME, None)
        tracker.use_fake_user = True
        listing: Any = tracker.constraints[0] if tracker.constraints else tracker.constraints.new("ARMATURE")
        for ref in missing:
            entry = listing.targets.new()
            entry.target, entry.subtarget = ref
        tracker["names"] = [*names, *(ref.bone for ref in missing)]


def record_only(refs: Iterable[TransformRef]) -> None:
    """Follow these bones' names and no others."""
    wanted = _renamable(refs)
    entries, _ = _listed(tracker := _find_tracker())
    if not wanted.issuperset(TransformRef(entry.target, entry.subtarget) for entry in entries):
        tracker.constraints.clear()
        tracker.use_fake_user = False
    record(wanted)


def remove_empty_tracker() -> None:
    if (tracker := _find_tracker()) and not tracker.constraints:
        bpy.data.objects.remove(tracker)


def _find_tracker() -> Any:
    local_name: Any = NAME, None
    return bpy.data.objects.get(local_name)


def _listed(tracker: Any) -> tuple[Any, list[str]]:
    return (tracker.constraints[0].targets, list(tracker["names"])) if tracker and tracker.constraints else ((), [])


def _renamable(refs: Iterable[TransformRef]) -> set[TransformRef]:
    return {ref for ref in refs if ref.bone and not (ref.object.library or ref.object.override_library)}
