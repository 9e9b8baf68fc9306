"""Show resting values wherever nothing keys them, as Blender plays, changes clips, undoes and saves."""

from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import Any

import bpy

from . import edits, key_labels, nla, resting, stacks
from . import raw_settings as raw
from .resting_memory import Memory, memories, memory_of, take_stock, values

_COVERED = 1e-6  # An uncovered share that is only rounding.

_watched: list[tuple[Any, Memory]] = []  # The objects that have a resting value.
_restless: list[tuple[Any, Memory]] = []  # Those of them that need a look at every update.
_saving: list[bool] = []

# Each is given an object whose clips may have changed, and whether the file is being saved. It returns whether it is to
# hear of changes to the object's layers too.
followers: list[Callable[[Any, bool], bool]] = []


def follow() -> None:
    """After any change to what objects play: put paths right, give new keys resting values, and show those.

    This writes originals, and tags them.
    """
    holders = [holder for holder in stacks.holders(bpy.data.objects) if not stacks.is_newer(holder)]
    followed = {holder for follower, holder in product(followers, holders) if follower(holder, bool(_saving))}
    newest_action, time = key_labels.newest_action(), resting.present_time()
    resting.follow_keys(holders)
    known = [(holder, memory_of(holder)) for holder in holders]
    for holder, memory in known:
        take_stock(holder, memory)
        memory.layering = nla.layering_of(holder.animation_data) if memory.has_tracks and holder in followed else None
    _watched[:] = [
        (holder, memory) for holder, memory in known if memory.resting or memory.channels.rests or memory.layering
    ]
    _restless[:] = [(holder, memory) for holder, memory in _watched if memory.channels.rests or memory.has_tracks]
    for holder, memory in _watched:
        if _show(holder, memory, [holder], time):
            edits.note_number_edit(holder)
    for holder, memory in known:
        memory.channels.follow(holder, time, newest_action, is_undone=memory.is_undone)
        memory.edit_count, memory.is_undone = edits.log.count, False


def hold(depsgraph: Any, *, is_shown: bool) -> tuple[list[Any], bool]:
    """After Blender has played the keys: put resting values into a depsgraph, and if it `is_shown` into the originals.

    Return the objects that this changed, and whether an object has changed its clips, so that `follow` is due.
    """
    if is_shown and resting.edited:
        resting.close_edits(only_past=True)
    is_due, has_new_keys = False, bool(_watched) and depsgraph.id_type_updated("ACTION")
    changed = []
    for holder, memory in _watched if has_new_keys else _restless:
        with suppress(ReferenceError):  # It has been deleted.
            is_layered = memory.has_tracks and bool(nla.playing_tracks(holder.animation_data))
            may_be_open = memory.resting and (has_new_keys or is_layered or memory.was_layered)
            memory.was_layered = is_layered if is_shown else memory.was_layered
            if may_be_open and (evaluated := holder.evaluated_get(depsgraph)) != holder:
                copies, time = [evaluated, holder][: 1 + is_shown], depsgraph.scene_eval.frame_current_final
                changed += [holder] * _show(holder, memory, copies, time)
            is_due |= bool(is_shown and memory.channels.rests and memory.channels.has_new_clips(holder))
            is_due |= bool(is_shown and memory.layering and memory.layering != nla.layering_of(holder.animation_data))
    return changed, is_due


def before_save() -> None:
    _saving.append(True)
    follow()
    resting.close_edits()


def after_save() -> None:
    if _saving:
        _saving.clear()
        follow()


def after_undo(*_: Any) -> None:
    for each in (_watched, _restless, resting.edited):
        each.clear()
    key_labels.read_again()
    for memory in memories.values():
        memory.edit_count, memory.is_undone = -1, True


def forget(*_: Any) -> None:
    memories.clear()
    key_labels.forget()
    after_undo()


def _show(holder: Any, memory: Memory, copies: list[Any], time: float) -> bool:
    """Write into an object's copies the settings that keys do not cover wholly, and tell whether any changed."""
    tracks, has_changed = nla.tracks_at(holder.animation_data, time), False
    for path, size in memory.resting.items():
        edit, paths = memory.open_edit(path), memory.spellings.get(path, [path])
        if path in memory.driven or all(nla.blend(tracks, paths, index, 0)[1] <= _COVERED for index in range(size)):
            continue
        if (edit and edit.keyed and holder in copies) or not (found := raw.setting_at(holder, path)):
            continue  # As with any keyed property, an edit shows until the frame changes.
        if (rest := values(found[0]).get(found[1])) is None:
            continue
        is_number, shown = found[0].bl_rna.properties[found[1]].type == "FLOAT", {}
        rest = edit.over(rest) if edit else rest
        for index, default in enumerate(raw.default(*found)):
            value, uncovered = nla.blend(tracks, paths, index, default)
            if uncovered > _COVERED:
                shown[index] = (
                    value + uncovered * (rest[index] - default) if is_number and uncovered < 1 else rest[index]
                )
        for each in [raw.setting_at(copy, path) for copy in copies] if shown else ():
            if each:
                has_changed |= raw.write(*each, [shown.get(index, old) for index, old in enumerate(raw.read(*each))])
    return has_changed
