"""What is known of an object's settings apart from their keys: the resting values that it stores, and the rest."""

import json
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import bpy

from . import edits, key_labels
from . import raw_settings as raw
from .animation import drivers_of, indexed_path, played_actions, slot_in_use
from .key_labels import split_path
from .raw_settings import Values
from .resting_channels import CHANNELS, RestingChannels, channel_sources


@dataclass
class Edit:
    """A new value. It becomes the resting one unless it is keyed before the frame or the action changes."""

    values: Values
    moment: tuple[float, int]  # The time, and the active action.
    keyed: set[int]  # The components that keys covered then, or have got since.
    is_open: bool = True

    def over(self, rest: Values) -> Values:
        return [old if index in self.keyed else self.values[index] for index, old in enumerate(rest)]


@dataclass
class Memory:
    """What is known of one object. It outlasts undo, whose steps are stored before Tether sees a new key."""

    # By stack or constraint, then setting: its value apart from keys, unless that is its default.
    # None if it was keyed when it was first seen.
    unkeyed: dict[str, dict[str, Values | None]] = field(default_factory=dict)
    edits: dict[str, Edit] = field(default_factory=dict)
    resting: dict[str, int] = field(default_factory=dict)  # The size of each setting that stores one, by path.
    spellings: dict[str, list[str]] = field(default_factory=dict)  # For each keyed setting, its curves' paths.
    driven: set[str] = field(default_factory=set)
    channels: RestingChannels = field(default_factory=RestingChannels)
    edit_count: int = -1
    is_undone: bool = False
    has_tracks: bool = False
    layering: list[Any] | None = None  # As of the last `follow`, if a follower is to hear of changes.
    was_layered: bool = False  # Whether any of them was heard at the last update.

    def open_edit(self, path: str) -> Edit | None:
        edit = self.edits.get(path)
        return edit if edit and edit.is_open else None

    def remember(self, path: str, value: Values | None) -> None:
        head, setting = split_path(path)
        if head in self.unkeyed:
            self.unkeyed[head][setting] = value


memories: dict[int, Memory] = {}  # By `session_uid`.


def values(group: Any) -> dict[str, Values]:
    """Return the resting values that a stack, constraint, geometry or point stores, by name."""
    return _parse(group.resting)


def memory_of(holder: Any) -> Memory:
    return memories.get(holder.session_uid) or memories.setdefault(holder.session_uid, Memory())


def rest_of(holder: Any, path: str) -> Values | None:
    """Return the stored resting value, or else the one that a first key would store."""
    if not (found := raw.setting_at(holder, path)):
        return None
    head, setting = split_path(path)
    known = memory_of(holder).unkeyed.get(head)
    return values(found[0]).get(found[1]) or (None if known is None else known.get(setting, raw.default(*found)))


def write_rest(group: Any, name: str, value: Values | None) -> None:
    if stored := {key: each for key, each in (values(group) | {name: value}).items() if each is not None}:
        group.id_properties_ensure()["resting"] = json.dumps(stored)
    else:
        group.property_unset("resting")


def _parse(text: str) -> dict[str, Values]:
    return json.loads(text) if text else {}


def take_stock(holder: Any, memory: Memory) -> None:
    """Read an object again if it may have been edited, and store a resting value for each setting that has got keys."""
    spellings: dict[str, list[str]] = {}
    memory.spellings = spellings
    memory.has_tracks = bool(holder.animation_data and holder.animation_data.nla_tracks)
    for action, user in played_actions(holder):
        for path in key_labels.paths_in(action, slot_in_use(user)):
            if path not in (known := spellings.setdefault(indexed := indexed_path(holder, path), [indexed])):
                known.append(path)
    memory.driven = {indexed_path(holder, curve.data_path) for curve in drivers_of(holder) if not curve.mute}
    if memory.edit_count != edits.log.count:
        _read_object(holder, memory)
    for path in spellings.keys() - memory.resting.keys():
        give_rest(holder, path)


def give_rest(holder: Any, path: str) -> None:
    if not holder.library and (before := rest_of(holder, path)) and (found := raw.setting_at(holder, path)):
        write_rest(*found, before)
        memory_of(holder).resting[path] = len(before)


def _read_object(holder: Any, memory: Memory) -> None:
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
