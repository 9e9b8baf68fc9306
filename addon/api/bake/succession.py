"""An object's baked actions as a whole: which are its own, which a new bake replaces, and where they are kept."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import bpy

from ...data import animation as shim
from ...data.clips import Clip, all_players, clips_of, keyed_bones
from ...data.stacks import TransformRef
from ..wording import listed
from .journal import Journal
from .keys import Keyer
from .live_state import Channels
from .origins import (
    HELD,
    holds_work,
    is_current,
    is_disposable,
    is_held,
    is_orphan,
    is_untouched,
    mark,
    origin_of,
    seal,
    source_of,
    take_of,
)
from .shear_helpers import MARK


def bakes_of(holders: Iterable[Any]) -> dict[Any, list[Any]]:
    """Return the baked actions of each object that nothing else uses. Those that an Unbake left have no user at all."""
    spare: dict[str, list[Any]] = {}
    for action in bpy.data.actions:
        if action.users == action.use_fake_user and not action.library and (origin := origin_of(action)):
            spare.setdefault(origin.holder, []).append(action)
    found = {}
    for holder in holders:
        uses = Counter(action for action, _ in (*shim.played_actions(holder), *_kept_actions(holder)))
        own = [each for each, count in uses.items() if each.users - each.use_fake_user == count and not each.library]
        found[holder] = [*spare.get(holder.name, ()), *filter(origin_of, own)]
    return found


def source_clips(rig: Any, *, of_others: bool = False) -> list[Clip]:
    """Return the clips of an armature that are no bakes, one for each action."""
    played = rig.animation_data and shim.slot_in_use(rig.animation_data)

    def claim(clip: Clip) -> tuple[bool, ...]:
        return bool(clip.users), clip.slot == played, clip.slot == f"OB{rig.name}", not clip.is_shared

    # The source of a bake is the rig's own, though now only others may play it.
    baked = {(source_of(each), origin.slot) for each in bakes_of([rig])[rig] if (origin := origin_of(each))}
    own = baked | {(clip.action, clip.slot) for clip in clips_of(rig)}
    best: dict[Any, Clip] = {}
    for clip in clips_of(rig, of_others=True):
        if clip.curves and (of_others or (clip.action, clip.slot) in own) and not origin_of(clip.action):
            best[clip.action] = max(best.get(clip.action, clip), clip, key=claim)
    return list(best.values())


def is_spare(holder: Any, bake: Any) -> bool:
    """Tell whether one of an object's bakes can be made again, and is neither in a user's strip nor shielded."""
    is_in_strip = any(action == bake and user != holder.animation_data for action, user in shim.played_actions(holder))
    is_shielded = bake.use_fake_user and not (holder.pose or MARK in holder)  # Those get their fake users from Tether.
    return not (holds_work(bake) or is_in_strip or is_shielded)


def succeed(
    keyers: list[Keyer], earlier: dict[Any, list[Any]], journal: Journal
) -> tuple[dict[Any, list[Any]], list[str]]:
    """On commit, have the new bakes replace earlier ones. Return those that stay, and what the user should be told."""
    warnings, staying = [], {keyer.holder: list(earlier.get(keyer.holder, ())) for keyer in keyers}
    for keyer in keyers:
        replaced = [action for action in staying[keyer.holder] if _is_same_take(action, keyer)]
        if MARK in keyer.holder:  # Its owner came earlier, and each bake of that needs its own of the helper.
            wanted = {take_of(each) for child in keyer.holder.children for each in staying.get(child, ())}
            for action in [each for each in replaced if take_of(each) in wanted]:
                journal.assign(action, "use_fake_user", True)
                replaced.remove(action)
        edited = [each for each in replaced if not (is_untouched if each == keyer.edited else is_disposable)(each)]
        if any(action.name == keyer.name for action in edited):
            warnings.append(f'The earlier "{keyer.name}" may hold your own work, and stays as "{keyer.name} Edited".')
        staying[keyer.holder] = [each for each in staying[keyer.holder] if each in edited or each not in replaced]
        journal.on_commit.append(partial(_succeed, replaced, edited, keyer.action, keyer.name))
    return staying, warnings


def outlasting(holder: Any, bakes: list[Any], needy: list[Any], journal: Journal) -> list[Any]:
    """Return the bakes that stay when an object's helpers go. Those that are `needy` cannot, so they must be spare."""
    cause = f'Cannot keep the skeleton of "{holder.name}":'
    if own := listed(each.name for each in needy if not is_spare(holder, each)):
        raise ValueError(
            f"{cause} your own work in {own} needs helpers. Delete that, in a copy of the file if you wish to keep it"
        )
    for bake in needy:
        if (origin := origin_of(bake)) and origin.source and not origin.is_layered and is_current(bake):
            raise ValueError(f'{cause} "{bake.name}" was baked with helper bones. Bake all clips, or Unbake first')
        journal.on_commit.append(partial(bpy.data.actions.remove, bake))
    return [each for each in bakes if each not in needy]


def drop_bakes_of(helpers: Iterable[TransformRef], journal: Journal) -> None:
    """On commit, delete the actions of helper objects that are going, unless the user has worked on them."""
    for actions in bakes_of(ref.object for ref in helpers if not ref.bone).values():
        for action in actions:
            if is_disposable(action):
                journal.on_commit.append(partial(bpy.data.actions.remove, action))
            else:
                journal.assign(action, "use_fake_user", True)


def keep_in_reach(baked: dict[Any, list[Any]]) -> None:
    """Hold each object's bakes and their sources in a muted track, and no others.

    When a bone or a constraint is renamed, Blender rewrites only the actions that the object holds.
    """
    players = all_players()
    for holder, bakes in baked.items():
        if not (animation := holder.animation_data):
            continue
        tracks, start = animation.nla_tracks, 1
        for track in [each for each in tracks if _is_keeping(each)]:
            tracks.remove(track)
        kept = {
            action: origin.slot
            for each in bakes
            if (origin := origin_of(each))
            for action in (each, source_of(each))
            if action and any('["' in curve.data_path for curve in shim.all_curves(action))
            if all(user.id_data == holder for user in players.get((action, origin.slot), ()))
        }
        if kept:
            active, track = tracks.active, tracks.new()
            track.name, track.mute, track.lock, track.select = shim.KEEPING_TRACK, True, True, False
            for action, slot in kept.items():
                strip = track.strips.new(action.name, start, action)
                strip.mute, strip.select, start = True, False, int(strip.frame_end) + 2
                if slot:
                    shim.play(strip, action, slot)
            if active:
                tracks.active = active


def _is_same_take(action: Any, keyer: Keyer) -> bool:
    """A bake whose source is gone could not be made again, so it is never replaced."""
    origin = origin_of(action)
    is_alike = origin and origin.is_layered == keyer.origin.is_layered
    return bool(is_alike and source_of(action) == keyer.source and not is_orphan(action))


def _succeed(replaced: list[Any], edited: list[Any], action: Any, name: str) -> None:
    for each in replaced:
        if each in edited:
            each.use_fake_user = True
            if each.name == name:
                each.name = f"{name} Edited"
        else:
            each.user_remap(action)
            bpy.data.actions.remove(each)
    action.name = name
    seal(action)


def hold_in(bakes: list[Any], of_bones: Channels, of_helpers: Channels, journal: Journal) -> Iterator[Any]:
    """Key these values in the bakes that lack them, and yield those. Only untouched clips get those of bones.

    Without Tether, a channel that a clip does not key stays as the last clip had it.
    """
    for bake in bakes if of_bones or of_helpers else ():
        origin, bags = origin_of(bake), shim.bags_in(bake)
        if origin and (bag := bags.get(origin.slot) or next(iter(bags.values()), None)):
            rests = of_helpers | (of_bones if not origin.is_layered and is_untouched(bake) else {})
            channels = [(path, index, value) for path, row in rests.items() for index, value in enumerate(row)]
            if lacking := [each for each in channels if not bag.fcurves.find(each[0], index=each[1])]:
                journal.on_commit.append(partial(_hold, bake, bag, lacking))
                yield bake


def drop_keys_of(helpers: Iterable[TransformRef], bakes: dict[Any, list[Any]], journal: Journal) -> None:
    """On commit, take the resting keys of these helpers out of the bakes. FBX skips an action that keys them."""
    for holder, own in bakes.items():
        if names := {ref.bone for ref in helpers if ref.object == holder}:
            journal.on_commit += [partial(_drop_keys, bake, names) for bake in own]


def _hold(bake: Any, bag: Any, channels: list[tuple[str, int, float]]) -> None:
    with _keeping_seal(bake):
        start, group = bake.frame_range[0], bag.groups.get(HELD) or bag.groups.new(HELD)
        for path, index, value in channels:
            curve = bag.fcurves.new(path, index=index)
            curve.keyframe_points.insert(start, value)
            curve.group = group


def _drop_keys(bake: Any, bones: set[str]) -> None:
    gone = [
        (bag, curve) for bag in shim.bags_in(bake).values() for curve in bag.fcurves if bones & keyed_bones([curve])
    ]
    if gone and (origin := origin_of(bake)):
        with _keeping_seal(bake):
            mark(bake, replace(origin, curves=max(origin.curves - sum(not is_held(curve) for _, curve in gone), 0)))
            for bag, curve in gone:
                bag.fcurves.remove(curve)


@contextmanager
def _keeping_seal(bake: Any) -> Iterator[None]:
    """Have Tether's own change of a bake neither count as an edit nor hide one."""
    was_untouched = is_untouched(bake)
    yield
    if was_untouched:
        seal(bake)


def unbaked_clips(rig: Any, bakes: list[Any]) -> list[Any]:
    done = set(map(source_of, filter(is_current, bakes)))
    return [clip.action for clip in source_clips(rig) if clip.action.users and clip.action not in done]


def _kept_actions(holder: Any) -> list[tuple[Any, Any]]:
    tracks = filter(_is_keeping, holder.animation_data.nla_tracks if holder.animation_data else ())
    return [(strip.action, strip) for track in tracks for strip in track.strips if strip.action]


def _is_keeping(track: Any) -> bool:
    is_librarys = track.id_data.override_library and track.is_override_data
    return bool(track.name == shim.KEEPING_TRACK and track.mute and not is_librarys)
