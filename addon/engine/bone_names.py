"""Keep stored bone names right when bones are renamed.

Blender rewrites bone names in native constraints but not in an add-on's strings. So one unlinked Empty, the
ledger, lists every bone that stacks name: once in an Armature constraint, and once as plain text. Where the
two differ, the bone was renamed. No depsgraph contains the ledger, so it costs nothing and makes no cycles.
"""

from collections.abc import Iterable, Mapping
from typing import Any

import bpy

from ..data import edits
from ..data.references import links_in
from ..data.stacks import Frame, holders, is_newer, stacks_in

NAME = ".Tether Bone Names"


def follow_renames() -> None:
    """Rewrite the names of bones that were renamed since they were recorded."""
    if ledger := _find_ledger():
        entries = _entries(ledger)
        if renames := {
            Frame(entry.target, name): entry.subtarget for entry, name in entries if entry.subtarget != name
        }:
            ledger["names"] = [entry.subtarget for entry, _ in entries]
            rename(renames)


def rename(renames: Mapping[Frame, str]) -> None:
    """Give these bones their new names in every stack of this file."""
    with edits.quietly():
        for holder in holders(bpy.data.objects):
            if holder.library or is_newer(holder):
                continue
            for frame, _, stack in list(stacks_in(holder)):
                if frame in renames:
                    stack.bone = renames[frame]
                    edits.note_structure_edit(holder)
                for link in links_in(stack):
                    if link.bone_setting and (name := renames.get(Frame(link.target, link.bone))):
                        setattr(link.group, link.bone_setting, name)
                        edits.note_structure_edit(holder)


def record(frames: Iterable[Frame], *, only_these: bool = False) -> None:
    """Start following these bones' names. Call `follow_renames` first."""
    wanted = {frame for frame in frames if frame.bone and not (frame.object.library or frame.object.override_library)}
    if not (wanted or only_these):
        return
    ledger = _find_ledger()
    known = [Frame(entry.target, name) for entry, name in _entries(ledger)] if ledger else []
    if ledger and only_these and not wanted.issuperset(known):
        ledger.constraints.clear()
        known = []
    if missing := sorted(wanted.difference(known), key=lambda frame: (frame.object.name, frame.bone)):
        ledger = ledger or bpy.data.objects.new(NAME, None)
        ledger.use_fake_user = True
        listing = ledger.constraints[0] if ledger.constraints else ledger.constraints.new("ARMATURE")
        for frame in missing:
            entry = listing.targets.new()
            entry.target, entry.subtarget = frame
        ledger["names"] = [frame.bone for frame in (*known, *missing)]
    elif ledger and not known:
        ledger.use_fake_user = False


def remove_empty_ledger() -> None:
    if (ledger := _find_ledger()) and not ledger.constraints:
        bpy.data.objects.remove(ledger)


def _find_ledger() -> Any:
    return bpy.data.objects.get((NAME, None))


def _entries(ledger: Any) -> list[tuple[Any, str]]:
    return list(zip(ledger.constraints[0].targets, ledger["names"], strict=False)) if ledger.constraints else []
