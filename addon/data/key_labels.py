"""Keep a clip's keys on the constraints that they were made for, whichever rig plays it.

Blender writes a setting's path with indices, `tether.bones[2].slots[0].ik`, and its buttons know a curve by no other.
Those count the order in which one rig got its constraints. So the action carries a label for each such curve, and the
path is rewritten to suit who plays it. Where no indices suit, because two unlike rigs play the action or the
constraint is gone, the path picks by name.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

import bpy
from bpy.utils import escape_identifier

from . import edits
from .animation import bags_in, copy_keys, played_actions, read_labels, slot_in_use, write_labels
from .clips import keyed_bones
from .stacks import key_of

# The stack or constraint, then the setting within it.
_PATH = re.compile(r"(tether(?:\.bones\[(\d+)\])?(?:\.slots\[(\d+)\])?)\.((?!bones\[|slots\[).+)")

# By an action's `session_uid` and slot: its number of curves, and the paths of Tether's, when it was last read.
_seen: dict[tuple[int, str | None], tuple[int, set[str]]] = {}
# A label's keys, with those of a twin's constraint that it has found by name. So it follows the twin's rename too.
_met: set[tuple[str, str, str, str]] = set()


class Label(NamedTuple):
    """What a curve is for. The keys outlast renames, and the names serve on another rig. Unused parts are empty."""

    stack_key: str
    bone: str
    constraint_key: str
    constraint: str
    setting: str

    @property
    def keys(self) -> tuple[str, str]:
        return self.stack_key, self.constraint_key

    @property
    def path_by_name(self) -> str:
        bone = f'.bones["{escape_identifier(self.bone)}"]' * bool(self.bone)
        slot = f'.slots["{escape_identifier(self.constraint)}"]' * bool(self.constraint)
        return f"tether{bone}{slot}.{self.setting}"


def split_path(path: str) -> tuple[str, str]:
    """Split an indexed path into that of its stack or constraint, and the rest. Any other gives empty parts."""
    found = _PATH.fullmatch(path)
    return (found[1], found[4]) if found else ("", "")


def paths_in(action: Any, slot: str | None) -> set[str]:
    """Return the paths of Tether's that an action had when labels were last followed."""
    return _seen.get((action.session_uid, slot), (0, set()))[1]


def newest_action() -> int:
    """Return the highest `session_uid` of the actions that were there then."""
    return max((uid for uid, _ in _seen), default=0)


def read_again() -> None:
    """Have all actions read at the next `follow`, whatever their number of curves."""
    _seen.update({key: (-1, paths) for key, (_, paths) in _seen.items()})


def forget() -> None:
    _seen.clear()
    _met.clear()


def follow(holders: list[Any], has_edited: Callable[[Any, str], bool]) -> list[tuple[Any, str]]:
    """Label new curves, and make each path suit its players. Return the settings that wrong paths have played into.

    `has_edited` tells whether a holder's setting has just been set, as it is before it is keyed.
    """
    rigs, misplayed = cache(_Rig), []
    for bag, players, is_known in _changed_or_played(holders):
        labels = _labelled(bag, players, holders, rigs, has_edited, is_known=is_known)
        moves, forks = {}, dict[str, Label]()
        for path, label in labels.items():
            moves[path] = _suiting(path, label, list(map(rigs, players))) if players else (path, label)
            forks |= _fork(bag.fcurves, path, label, *moves[path], map(rigs, players))
            if moves[path][0] != path:
                misplayed += [(player, path) for player in players if rigs(player).label_at(path)]
        if forks or any(path != moved for path, (moved, _) in moves.items()):
            _move(bag.fcurves, {path: moved for path, (moved, _) in moves.items()} | {f"{own} ": own for own in forks})
            for player in players:
                player.update_tag(refresh={"TIME"})
                edits.note_structure_edit(player)
        write_labels(bag, dict(moves.values()) | forks)
        _read(bag)
    return misplayed


def label_clips(holder: Any) -> None:
    """Label the curves of one object that are still bare, before it loses the constraint that tells what they are."""
    rigs = cache(_Rig)
    for bag, players, _ in _changed_or_played([holder], only_spare=True):
        write_labels(bag, _labelled(bag, players, [holder], rigs, lambda *_: False, is_known=False))


class _Rig:
    """Between labels and the indices of one object."""

    def __init__(self, holder: Any) -> None:
        self._own, self._stacks = holder.tether, holder.tether.bones[:]
        live = [(place, stack) for place, stack in enumerate(self._stacks) if stack.bone]
        self._by_key = {key_of(stack): place for place, stack in live}
        self._by_bone = {stack.bone: place for place, stack in live}

    def label_at(self, path: str) -> Label | None:
        """Return the label of what an indexed path leads to, if anything."""
        if not (found := _PATH.fullmatch(path)):
            return None
        stack, bone, constraint = self._own, ("", ""), ("", "")
        if found[2]:
            if int(found[2]) >= len(self._stacks) or not (stack := self._stacks[int(found[2])]).bone:
                return None
            bone = key_of(stack), stack.bone
        if found[3]:
            if (slot := int(found[3])) >= len(stack.slots) or not stack.slots[slot].kind:
                return None
            constraint = _constraint_key(stack.slots[slot], slot), stack.slots[slot].name
        return Label(*bone, *constraint, found[4])

    def path_of(self, label: Label) -> str | None:
        """Return the indexed path of what a label means here, if anything."""
        stack, path = self._own, "tether"
        if label.bone:
            if (place := self._place(label)) is None:
                return None
            stack, path = self._stacks[place], f"tether.bones[{place}]"
        if label.constraint:
            slots = [(slot, each) for slot, each in enumerate(stack.slots) if each.kind]
            is_same = not label.bone or key_of(stack) == label.stack_key
            found = [slot for slot, each in slots if is_same and _constraint_key(each, slot) == label.constraint_key]
            found = found or [slot for slot, each in slots if each.name == label.constraint]
            stack_key = key_of(stack) if label.bone else ""
            pairs = {slot: (*label.keys, stack_key, _constraint_key(each, slot)) for slot, each in slots}
            if not (found := found or [slot for slot in pairs if pairs[slot] in _met]):
                return None
            _met.add(pairs[found[0]])
            path += f".slots[{found[0]}]"
        return f"{path}.{label.setting}"

    def name_stack(self, label: Label) -> None:
        """Let a path pick the label's stack by the name of its bone."""
        if (place := self._place(label)) is not None and (stack := self._stacks[place]).name != stack.bone:
            stack.key, stack.name = key_of(stack), stack.bone

    def _place(self, label: Label) -> int | None:
        return self._by_key.get(label.stack_key, self._by_bone.get(label.bone))


def _constraint_key(constraint: Any, slot: int) -> str:
    """One that was made before format 3 has no key, and is known by its place."""
    return str(constraint.key or f"{constraint.kind} {slot}")


def _changed_or_played(holders: list[Any], *, only_spare: bool = False) -> Iterator[tuple[Any, list[Any], bool]]:
    """Yield each bag with curves of Tether's that is played or has changed, its players, and whether it was known."""
    players: dict[tuple[Any, str | None], dict[Any, bool]] = defaultdict(dict)  # For each, whether it is active.
    for holder in holders:
        for action, user in played_actions(holder):
            players[action, slot_in_use(user)].setdefault(holder, user == holder.animation_data)
    played = {action for action, _ in players}
    for action in bpy.data.actions:
        if only_spare and action.users > action.use_fake_user and action not in played:
            continue
        for slot, bag in bags_in(action).items():
            own, seen = players.get((action, slot), {}), _seen.get((action.session_uid, slot))
            is_changed = seen is None or seen[0] != len(bag.fcurves) or any(own.values())
            paths = _read(bag, keeps=not only_spare) if is_changed else seen and own and seen[1]
            if paths or (is_changed and read_labels(bag)):
                yield bag, list(own), seen is not None


def _read(bag: Any, *, keeps: bool = True) -> set[str]:
    paths = {path for curve in bag.fcurves if (path := curve.data_path).startswith("tether.")}
    if keeps:
        slot = bag.slot.identifier if hasattr(bag, "slot") else None
        _seen[bag.id_data.session_uid, slot] = len(bag.fcurves), paths
    return paths


def _labelled(
    bag: Any,
    players: list[Any],
    holders: list[Any],
    rigs: Callable[[Any], _Rig],
    has_edited: Callable[[Any, str], bool],
    *,
    is_known: bool,
) -> dict[str, Label]:
    """Return a bag's labels, with one for each bare curve on which all who may have keyed it agree."""
    stored, labels = read_labels(bag), {}
    suited = cache(lambda: _suited(bag.fcurves, holders))
    for path in _read(bag, keeps=False):
        if path in stored:
            labels[path] = Label(*stored[path])
            continue
        authors = [each for each in players if has_edited(each, path)]
        authors = authors or [each for each in players if is_known and each == bpy.context.object] or players
        found = [label for each in authors or suited() if (label := rigs(each).label_at(path))]
        if len({label.path_by_name for label in found}) == 1 and (found[0].bone or found[0].constraint):
            labels[path] = found[0]
    return labels


def _suited(curves: Any, holders: list[Any]) -> list[Any]:
    keyed = keyed_bones(curves)
    return [each for each in holders if each.pose and 2 * len(keyed & set(each.pose.bones.keys())) >= len(keyed)]


def _suiting(path: str, label: Label, rigs: list[_Rig]) -> tuple[str, Label]:
    """Return the path that is right for all these players, and the label with its present names."""
    places = [rig.path_of(label) for rig in rigs]
    found = [(rig, place) for rig, place in zip(rigs, places, strict=True) if place]
    if found:
        # The rig that the label was made on comes first, so that a twin's turn does not cost it its keys.
        present = [each for rig, place in found if (each := rig.label_at(place))]
        own = [each for each in present if each.keys == label.keys]
        earlier, label, path = label, (own or present)[0], found[0][1]
        if all(place == path or not (place or rig.label_at(path)) for rig, place in zip(rigs, places, strict=True)):
            # If one player has renamed it, the others still know it by the earlier names.
            return path, label if all(each.path_by_name == label.path_by_name for each in present) else earlier
    for rig, _ in found:
        rig.name_stack(label)
    return label.path_by_name, label


def _fork(curves: Any, path: str, label: Label, moved: str, kept: Label, rigs: Iterable[_Rig]) -> dict[str, Label]:
    """Give curves of its own to each player for which, since a rename, `moved` and its label will not do."""
    present = [each for rig in rigs if (place := rig.path_of(label)) and (each := rig.label_at(place))]
    others = [each for each in present if each.path_by_name != kept.path_by_name]
    forks = {each.path_by_name: each for each in others if each.keys != kept.keys or not _PATH.fullmatch(moved)}
    _met.difference_update((*label.keys, *each.keys) for each in forks.values())
    for curve in [each for each in curves if each.data_path == path]:
        for own in forks:
            if own == path or not curves.find(own, index=curve.array_index):
                # The curve may still have this path, so the copy gets it when that has moved.
                copy = curves.new(f"{own} ", index=curve.array_index)
                copy_keys(curve, copy)
                copy.group = curve.group
    return forks


def _move(curves: Any, moves: dict[str, str]) -> None:
    """Give curves their new paths. One that meets a curve which stays gives it its keys."""
    moved = [(curve, path) for curve in curves if (path := moves.get(curve.data_path, "")) not in ("", curve.data_path)]
    for curve, _ in moved:
        curve.data_path = ""
    for curve, path in moved:
        if other := curves.find(path, index=curve.array_index):
            _add_keys(curve.keyframe_points, other)
            curves.remove(curve)
        else:
            curve.data_path, curve.is_valid = path, True


def _add_keys(keys: Iterable[Any], curve: Any) -> None:
    for key in keys:
        curve.keyframe_points.insert(*key.co).interpolation = key.interpolation
