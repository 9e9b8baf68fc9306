"""Resting values: what a setting that some clip keys is wherever nothing keys it.

Blender leaves such a property as the last clip had it, and between strips gives it its default. Keying overwrites the
stored value, and Python is not told of it. So what each setting was before is remembered, and is stored beside it once
a key shows up.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from itertools import chain
from typing import Any

import bpy

from . import edits, key_labels, nla
from . import raw_settings as raw
from .animation import bags_in, curves_in, played_actions, slot_in_use
from .key_labels import split_path
from .raw_settings import Values
from .resting_memory import Edit, give_rest, memories, memory_of, rest_of, write_rest
from .resting_memory import values as values

edited: dict[int, Any] = {}  # The objects that have an open edit.


def store(group: Any, name: str, value: Any) -> None:
    """Give a setting, or a channel of a stack's owner, a resting value. None takes it away."""
    write_rest(group, name, numbers := None if value is None else raw.as_numbers(group, name, value))
    if raw.is_keyable(group, name):
        memory, path = memory_of(group.id_data), group.path_from_id(name)
        memory.edits.pop(path, None)
        memory.remember(path, numbers)
    edits.note_structure_edit(group.id_data)


def apart_from_keys(group: Any, name: str) -> Values | None:
    """Return what a setting is wherever nothing keys it, unless that has never been known."""
    holder, path = group.id_data, group.path_from_id(name)
    if edit := memory_of(holder).open_edit(path):
        _note_keys(holder, path, edit, _spare_actions())
    return shown_value(group, name)


def shown_value(group: Any, name: str) -> Values | None:
    """Be `apart_from_keys` as of the last update. Drawing may call this."""
    holder, path = group.id_data, group.path_from_id(name)
    rest, edit = rest_of(holder, path), memory_of(holder).open_edit(path)
    return edit.over(rest or edit.values) if edit and len(edit.keyed) < len(edit.values) else rest


def keyed_settings(holder: Any) -> list[str]:
    """Return the paths of an object's settings that rest, or that what it plays keys. Drawing may call this."""
    memory = memories.get(holder.session_uid)
    return sorted({*memory.resting, *memory.spellings}) if memory else []


def remember(group: Any, path: str) -> None:
    """Note the settings of a new stack or constraint, before a key can overwrite them."""
    memory_of(group.id_data).unkeyed[path] = dict(raw.numbers_in(group.id_properties_ensure().to_dict()))


def note_edit(group: Any, name: str) -> None:
    """Take note that the user, or a script, has set a setting."""
    holder, path = group.id_data, group.path_from_id(name)
    memory, (head, setting) = memory_of(holder), split_path(path)
    if head not in memory.unkeyed:
        remember(holder.path_resolve(head), head)
        memory.unkeyed[head].pop(setting, None)
    if (earlier := memory.open_edit(path)) and earlier.moment != _moment(holder):
        _close(holder, path, earlier, _spare_actions())
    _open(holder, path, raw.read(group, name))


@contextmanager
def rigging() -> Iterator[None]:
    """Have the settings that a tool makes rest at once. Else a key on this very frame would rest at what it found."""
    before = {uid: dict(memories[uid].edits) for uid in edited}
    yield
    spare = cache(lambda: list(_spare_actions()))
    for uid, holder in edited.items():
        with suppress(ReferenceError):  # It has been deleted.
            for path, edit in memories[uid].edits.items():
                if edit.is_open and edit is not before.get(uid, {}).get(path):
                    _close(holder, path, edit, spare())


def close_edits(*, only_past: bool = False) -> None:
    """Take the edits that were not keyed as resting values: all, or those of another frame or action."""
    spare = cache(lambda: list(_spare_actions()))
    for uid, holder in list(edited.items()):
        del edited[uid]
        with suppress(ReferenceError):  # It has been deleted.
            for path, edit in memories[uid].edits.items():
                if edit.is_open and only_past and edit.moment == _moment(holder):
                    edited[uid] = holder
                elif edit.is_open:
                    _close(holder, path, edit, spare())


def follow_keys(holders: list[Any]) -> None:
    """Tell which edits have been keyed since the last update, or have been undone."""
    spare = list(_spare_actions()) if edited else []
    for holder in holders:
        for path, edit in memory_of(holder).edits.items():
            if edit.is_open:
                _note_keys(holder, path, edit, spare)
    close_edits(only_past=True)
    for holder, path in key_labels.follow(holders, _was_just_set):
        if (found := raw.setting_at(holder, path)) and (before := rest_of(holder, path)):
            raw.write(*found, before)
    for holder in holders:
        memory = memory_of(holder)
        for path, edit in list(memory.edits.items()) if memory.is_undone else ():
            # An edit that still shows may have lost the resting value that it became.
            edit.is_open, found = False, raw.setting_at(holder, path)
            if found and raw.read(*found) == edit.values and edit.moment[1] == _moment(holder)[1]:
                _open(holder, path, edit.values)


def present_time() -> float:
    scene: Any = bpy.context.scene
    return float(scene.frame_current_final)


def _moment(holder: Any) -> tuple[float, int]:
    action = getattr(holder.animation_data, "action", None)
    return present_time(), action.session_uid if action else 0


def _spare_actions() -> Iterator[Any]:
    yield from (action for action in bpy.data.actions if action.users == action.use_fake_user)


def _was_just_set(holder: Any, path: str) -> bool:
    return bool(
        (edit := memory_of(holder).edits.get(path)) and edit.keyed and edit.moment[1] in (0, _moment(holder)[1])
    )


def _open(holder: Any, path: str, present: Values) -> None:
    memory, moment = memory_of(holder), _moment(holder)
    tracks, paths = nla.tracks_at(holder.animation_data, moment[0]), memory.spellings.get(path, [path])
    keyed = {index for index in range(len(present)) if nla.blend(tracks, paths, index, 0)[1] < 1}
    if moment[1] and not keyed:  # A curve that it gets is new, even if one with its path has only just been removed.
        key_labels.paths_in(holder.animation_data.action, slot_in_use(holder.animation_data)).discard(path)
    memory.edits[path], edited[holder.session_uid] = Edit(present, moment, keyed), holder


def _note_keys(holder: Any, path: str, edit: Edit, spare: Iterable[Any]) -> None:
    """Look for new curves that an edit has been keyed in. Their action may have been put aside since."""
    own = ((action, slot_in_use(user), curves_in(action, user)) for action, user in played_actions(holder))
    others = ((action, slot, bag.fcurves) for action in spare for slot, bag in bags_in(action).items())
    for action, slot, curves in chain(own, others):
        if len(edit.keyed) == len(edit.values):
            return
        if curves and path not in key_labels.paths_in(action, slot):
            found = {index: curve for index in range(len(edit.values)) if (curve := curves.find(path, index=index))}
            # In another action, only a key of this very value shows that it came after the edit.
            if action.session_uid == edit.moment[1] or any(_has_key(found[each], edit.values[each]) for each in found):
                edit.keyed.update(found)
                if found:
                    give_rest(holder, path)


def _has_key(curve: Any, value: float) -> bool:
    return any(key.co.y == value for key in curve.keyframe_points)


def _close(holder: Any, path: str, edit: Edit, spare: Iterable[Any]) -> None:
    edit.is_open = False
    _note_keys(holder, path, edit, spare)
    if len(edit.keyed) < len(edit.values) and (found := raw.setting_at(holder, path)):
        memory_of(holder).remember(path, rest := edit.over(rest_of(holder, path) or edit.values))
        if found[1] in values(found[0]):
            write_rest(*found, rest)
