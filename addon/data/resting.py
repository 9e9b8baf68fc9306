"""Resting values: what a setting that some clip keys is wherever nothing keys it.

Blender leaves such a property as the last clip had it, and between strips gives it its default. Keying overwrites the
stored value, and Python is not told of it. So what each setting was before is remembered, and is stored beside it once
a key shows up.
"""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, product
from typing import Any

import bpy

from . import edits, key_labels, nla, stacks
from . import raw_settings as raw
from .animation import bags_in, curves_in, drivers_of, indexed_path, played_actions, slot_in_use
from .key_labels import split_path
from .raw_settings import Values
from .resting_channels import CHANNELS, RestingChannels, channel_sources

_COVERED = 1e-6  # An uncovered share that is only rounding.


@dataclass
class _Edit:
    """A new value. It becomes the resting one unless it is keyed before the frame or the action changes."""

    values: Values
    moment: tuple[float, int]  # The time, and the active action.
    keyed: set[int]  # The components that keys covered then, or have got since.
    is_open: bool = True

    def over(self, rest: Values) -> Values:
        return [old if index in self.keyed else self.values[index] for index, old in enumerate(rest)]


@dataclass
class _Memory:
    """What is known of one object. It outlasts undo, whose steps are stored before Tether sees a new key."""

    # By stack or constraint, then setting: its value apart from keys, unless that is its default.
    # None if it was keyed when it was first seen.
    unkeyed: dict[str, dict[str, Values | None]] = field(default_factory=dict)
    edits: dict[str, _Edit] = field(default_factory=dict)
    resting: dict[str, int] = field(default_factory=dict)  # The size of each setting that stores one, by path.
    spellings: dict[str, list[str]] = field(default_factory=dict)  # For each keyed setting, its curves' paths.
    driven: set[str] = field(default_factory=set)
    channels: RestingChannels = field(default_factory=RestingChannels)
    edit_count: int = -1
    is_undone: bool = False
    has_tracks: bool = False
    was_layered: bool = False  # Whether any of them was heard at the last update.

    def open_edit(self, path: str) -> _Edit | None:
        edit = self.edits.get(path)
        return edit if edit and edit.is_open else None

    def remember(self, path: str, value: Values | None) -> None:
        head, setting = split_path(path)
        if head in self.unkeyed:
            self.unkeyed[head][setting] = value


_memories: dict[int, _Memory] = {}  # By `session_uid`.
_watched: list[tuple[Any, _Memory]] = []  # The objects that have a resting value.
_restless: list[tuple[Any, _Memory]] = []  # Those of them that need a look at every update.
_edited: dict[int, Any] = {}  # The objects that have an open edit.
_saving: list[bool] = []

# Each is given an object whose clips may have changed, and whether the file is being saved.
followers: list[Callable[[Any, bool], None]] = []


def values(group: Any) -> dict[str, Values]:
    """Return the resting values that a stack, constraint, geometry or point stores, by name."""
    return _parse(group.resting)


def store(group: Any, name: str, value: Any) -> None:
    """Give a setting, or a channel of a stack's owner, a resting value. None takes it away."""
    _store(group, name, numbers := None if value is None else raw.as_numbers(group, name, value))
    if raw.is_keyable(group, name):
        memory, path = _memory(group.id_data), group.path_from_id(name)
        memory.edits.pop(path, None)
        memory.remember(path, numbers)
    edits.note_structure_edit(group.id_data)


def apart_from_keys(group: Any, name: str) -> Values | None:
    """Return what a setting is wherever nothing keys it, unless that has never been known."""
    holder, path = group.id_data, group.path_from_id(name)
    if edit := _memory(holder).open_edit(path):
        _note_keys(holder, path, edit, _spare_actions())
    return shown_value(group, name)


def shown_value(group: Any, name: str) -> Values | None:
    """Be `apart_from_keys` as of the last update. Drawing may call this."""
    holder, path = group.id_data, group.path_from_id(name)
    rest, edit = _rest_of(holder, path), _memory(holder).open_edit(path)
    return edit.over(rest or edit.values) if edit and len(edit.keyed) < len(edit.values) else rest


def keyed_settings(holder: Any) -> list[str]:
    """Return the paths of an object's settings that rest, or that what it plays keys. Drawing may call this."""
    memory = _memories.get(holder.session_uid)
    return sorted({*memory.resting, *memory.spellings}) if memory else []


def remember(group: Any, path: str) -> None:
    """Note the settings of a new stack or constraint, before a key can overwrite them."""
    _memory(group.id_data).unkeyed[path] = dict(raw.numbers_in(group.id_properties_ensure().to_dict()))


def note_edit(group: Any, name: str) -> None:
    """Take note that the user, or a script, has set a setting."""
    holder, path = group.id_data, group.path_from_id(name)
    memory, (head, setting) = _memory(holder), split_path(path)
    if head not in memory.unkeyed:
        remember(holder.path_resolve(head), head)
        memory.unkeyed[head].pop(setting, None)
    if (earlier := memory.open_edit(path)) and earlier.moment != _moment(holder):
        _close(holder, path, earlier, _spare_actions())
    _open(holder, path, raw.read(group, name))


@contextmanager
def rigging() -> Iterator[None]:
    """Have the settings that a tool makes rest at once. Else a key on this very frame would rest at what it found."""
    before = {uid: dict(_memories[uid].edits) for uid in _edited}
    yield
    spare = cache(lambda: list(_spare_actions()))
    for uid, holder in _edited.items():
        with suppress(ReferenceError):  # It has been deleted.
            for path, edit in _memories[uid].edits.items():
                if edit.is_open and edit is not before.get(uid, {}).get(path):
                    _close(holder, path, edit, spare())


def close_edits(*, only_past: bool = False) -> None:
    """Take the edits that were not keyed as resting values: all, or those of another frame or action."""
    spare = cache(lambda: list(_spare_actions()))
    for uid, holder in list(_edited.items()):
        del _edited[uid]
        with suppress(ReferenceError):  # It has been deleted.
            for path, edit in _memories[uid].edits.items():
                if edit.is_open and only_past and edit.moment == _moment(holder):
                    _edited[uid] = holder
                elif edit.is_open:
                    _close(holder, path, edit, spare())


def follow() -> None:
    """After any change to what objects play: put paths right, give new keys resting values, and show those.

    This writes originals, and tags them.
    """
    holders = [holder for holder in stacks.holders(bpy.data.objects) if not stacks.is_newer(holder)]
    for follower, holder in product(followers, holders):
        follower(holder, bool(_saving))
    spare, newest_action, time = list(_spare_actions()) if _edited else [], key_labels.newest_action(), _time()
    memories = [(holder, _memory(holder)) for holder in holders]
    for holder, memory in memories:
        for path, edit in memory.edits.items():
            if edit.is_open:
                _note_keys(holder, path, edit, spare)
    close_edits(only_past=True)
    for holder, path in key_labels.follow(holders, _was_just_set):
        if (found := raw.setting_at(holder, path)) and (before := _rest_of(holder, path)):
            raw.write(*found, before)
    for holder, memory in memories:
        _take_stock(holder, memory)
    _watched[:] = [(holder, memory) for holder, memory in memories if memory.resting or memory.channels.rests]
    _restless[:] = [(holder, memory) for holder, memory in _watched if memory.channels.rests or memory.has_tracks]
    for holder, memory in _watched:
        if _show(holder, memory, [holder], time):
            edits.note_number_edit(holder)
    for holder, memory in memories:
        memory.channels.follow(holder, time, newest_action, is_undone=memory.is_undone)
        memory.edit_count, memory.is_undone = edits.log.count, False


def hold(depsgraph: Any, *, is_shown: bool) -> tuple[list[Any], bool]:
    """After Blender has played the keys: put resting values into a depsgraph, and if it `is_shown` into the originals.

    Return the objects that this changed, and whether an object has changed its clips, so that `follow` is due.
    """
    if is_shown and _edited:
        close_edits(only_past=True)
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
    return changed, is_due


def before_save() -> None:
    _saving.append(True)
    follow()
    close_edits()


def after_save() -> None:
    if _saving:
        _saving.clear()
        follow()


def after_undo(*_: Any) -> None:
    for each in (_watched, _restless, _edited):
        each.clear()
    key_labels.read_again()
    for memory in _memories.values():
        memory.edit_count, memory.is_undone = -1, True


def forget(*_: Any) -> None:
    _memories.clear()
    key_labels.forget()
    after_undo()


def _memory(holder: Any) -> _Memory:
    return _memories.get(holder.session_uid) or _memories.setdefault(holder.session_uid, _Memory())


def _rest_of(holder: Any, path: str) -> Values | None:
    """Return the stored resting value, or else the one that a first key would store."""
    if not (found := raw.setting_at(holder, path)):
        return None
    head, setting = split_path(path)
    known = _memory(holder).unkeyed.get(head)
    return values(found[0]).get(found[1]) or (None if known is None else known.get(setting, raw.default(*found)))


def _store(group: Any, name: str, value: Values | None) -> None:
    if stored := {key: each for key, each in (values(group) | {name: value}).items() if each is not None}:
        group.id_properties_ensure()["resting"] = json.dumps(stored)
    else:
        group.property_unset("resting")


def _parse(text: str) -> dict[str, Values]:
    return json.loads(text) if text else {}


def _time() -> float:
    scene: Any = bpy.context.scene
    return float(scene.frame_current_final)


def _moment(holder: Any) -> tuple[float, int]:
    action = getattr(holder.animation_data, "action", None)
    return _time(), action.session_uid if action else 0


def _spare_actions() -> Iterator[Any]:
    yield from (action for action in bpy.data.actions if action.users == action.use_fake_user)


def _was_just_set(holder: Any, path: str) -> bool:
    return bool((edit := _memory(holder).edits.get(path)) and edit.keyed and edit.moment[1] in (0, _moment(holder)[1]))


def _open(holder: Any, path: str, present: Values) -> None:
    memory, moment = _memory(holder), _moment(holder)
    tracks, paths = nla.tracks_at(holder.animation_data, moment[0]), memory.spellings.get(path, [path])
    keyed = {index for index in range(len(present)) if nla.blend(tracks, paths, index, 0)[1] < 1}
    if moment[1] and not keyed:  # A curve that it gets is new, even if one with its path has only just been removed.
        key_labels.paths_in(holder.animation_data.action, slot_in_use(holder.animation_data)).discard(path)
    memory.edits[path], _edited[holder.session_uid] = _Edit(present, moment, keyed), holder


def _note_keys(holder: Any, path: str, edit: _Edit, spare: Iterable[Any]) -> None:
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
                    _give_rest(holder, path)


def _has_key(curve: Any, value: float) -> bool:
    return any(key.co.y == value for key in curve.keyframe_points)


def _close(holder: Any, path: str, edit: _Edit, spare: Iterable[Any]) -> None:
    edit.is_open = False
    _note_keys(holder, path, edit, spare)
    if len(edit.keyed) < len(edit.values) and (found := raw.setting_at(holder, path)):
        _memory(holder).remember(path, rest := edit.over(_rest_of(holder, path) or edit.values))
        if found[1] in values(found[0]):
            _store(*found, rest)


def _take_stock(holder: Any, memory: _Memory) -> None:
    """Read an object again if it may have been edited, and store a resting value for each setting that has got keys."""
    spellings: dict[str, list[str]] = {}
    memory.spellings = spellings
    memory.has_tracks = bool(holder.animation_data and holder.animation_data.nla_tracks)
    for action, user in played_actions(holder):
        for path in key_labels.paths_in(action, slot_in_use(user)):
            if path not in (known := spellings.setdefault(indexed := indexed_path(holder, path), [indexed])):
                known.append(path)
    memory.driven = {indexed_path(holder, curve.data_path) for curve in drivers_of(holder) if not curve.mute}
    for path, edit in list(memory.edits.items()) if memory.is_undone else ():
        # An edit that still shows may have lost the resting value that it became.
        edit.is_open, found = False, raw.setting_at(holder, path)
        if found and raw.read(*found) == edit.values and edit.moment[1] == _moment(holder)[1]:
            _open(holder, path, edit.values)
    if memory.edit_count != edits.log.count:
        _read_object(holder, memory)
    for path in spellings.keys() - memory.resting.keys():
        _give_rest(holder, path)


def _give_rest(holder: Any, path: str) -> None:
    if not holder.library and (before := _rest_of(holder, path)) and (found := raw.setting_at(holder, path)):
        _store(*found, before)
        _memory(holder).resting[path] = len(before)


def _read_object(holder: Any, memory: _Memory) -> None:
    earlier, memory.unkeyed, memory.resting, channels = memory.unkeyed, {}, {}, {}
    for head, stored in raw.stacks_and_constraints(holder):
        memory.unkeyed[head] = dict(raw.numbers_in(stored))
        for start, group in raw.groups_in(stored):
            for name, rest in _parse(group.get("resting", "")).items():
                if start or ".slots[" in head or name not in CHANNELS:
                    memory.resting[f"{head}.{start}{name}"] = len(rest)
                elif head == "tether":
                    channels[name] = rest
                elif bone := stored.get("bone"):
                    channels[f'pose.bones["{bpy.utils.escape_identifier(bone)}"].{name}'] = rest
    for source in channel_sources:
        channels |= source(holder)
    memory.channels.rests = channels
    # What keys, drivers or an open edit have overwritten stays as it was known.
    for path in chain(memory.spellings, memory.driven, memory.resting, filter(memory.open_edit, memory.edits)):
        head, setting = split_path(path)
        if head in memory.unkeyed:
            memory.unkeyed[head].pop(setting, None)
            if setting in (known := earlier.get(head, {setting: None})):
                memory.unkeyed[head][setting] = known[setting]


def _show(holder: Any, memory: _Memory, copies: list[Any], time: float) -> bool:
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
