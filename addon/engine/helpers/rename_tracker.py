"""Keep stored bone names right when bones are renamed.

Blender rewrites bone names in native constraints but not in an add-on's strings. So one unlinked Empty, the
ledger, lists every bone that stacks name: once in an Armature constraint, and once as plain text. Where the
two differ, the bone was renamed. No depsgraph contains the ledger, so it costs nothing and makes no cycles.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy

from ...data import edits
from ...data.references import links_in
from ...data.stacks import Frame, holders, is_newer, stacks_in

NAME = ".Tether Bone Names"


def follow_renames() -> None:
    """Rewrite the names of bones that were renamed since they were recorded."""
    entries, recorded = _listed(ledger := _find_ledger())
    present = [entry.subtarget for entry in entries]
    if present != recorded:
        ledger["names"] = present
        names = zip(entries, recorded, present, strict=False)
        rename({Frame(entry.target, old): new for entry, old, new in names if old != new})


def rename(renames: Mapping[Frame, str]) -> None:
    """Give these bones their new names in every stack of this file."""
    taken: dict[Any, set[str]] = {}
    for frame, name in renames.items():
        taken.setdefault(frame.object, set()).add(name)
    with edits.quietly():
        for holder in holders(bpy.data.objects):
            if holder.library or is_newer(holder):
                continue
            for frame, _, stack in list(stacks_in(holder)):
                if frame in renames:
                    stack.bone = renames[frame]
                    edits.note_structure_edit(holder)
                elif frame.bone in taken.get(holder, ()):
                    stack.bone = ""  # Its own bone was deleted, and another now has the name.
                for link in links_in(stack):
                    if link.bone_setting and (named := Frame(link.target, link.bone)) in renames:
                        setattr(link.group, link.bone_setting, renames[named])
                        edits.note_structure_edit(holder)


def record(frames: Iterable[Frame]) -> None:
    """Start following these bones' names."""
    if not (wanted := _renamable(frames)):
        return
    follow_renames()
    entries, names = _listed(ledger := _find_ledger())
    bones = {frame.bone for frame in wanted}
    wanted -= {Frame(entry.target, name) for entry, name in zip(entries, names, strict=False) if name in bones}
    if missing := sorted(wanted, key=str):
        ledger = ledger or bpy.data.objects.new(NAME, None)
        ledger.use_fake_user = True
        listing: Any = ledger.constraints[0] if ledger.constraints else ledger.constraints.new("ARMATURE")
        for frame in missing:
            entry = listing.targets.new()
            entry.target, entry.subtarget = frame
        ledger["names"] = [*names, *(frame.bone for frame in missing)]


def record_only(frames: Iterable[Frame]) -> None:
    """Follow these bones' names and no others."""
    wanted = _renamable(frames)
    entries, _ = _listed(ledger := _find_ledger())
    if not wanted.issuperset(Frame(entry.target, entry.subtarget) for entry in entries):
        ledger.constraints.clear()
        ledger.use_fake_user = False
    record(wanted)


def remove_empty_ledger() -> None:
    if (ledger := _find_ledger()) and not ledger.constraints:
        bpy.data.objects.remove(ledger)


def _find_ledger() -> Any:
    local_name: Any = NAME, None
    return bpy.data.objects.get(local_name)


def _listed(ledger: Any) -> tuple[Any, list[str]]:
    return (ledger.constraints[0].targets, list(ledger["names"])) if ledger and ledger.constraints else ((), [])


def _renamable(frames: Iterable[Frame]) -> set[Frame]:
    return {frame for frame in frames if frame.bone and not (frame.object.library or frame.object.override_library)}
