"""An object's baked actions as a whole: which are its own, which a new bake replaces, and where they are kept."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import bpy

from ...data import animation as shim
from ...data.clips import Clip, all_players, clips_of, keyed_bones
from ...data.nla import playing_strips
from ...data.stacks import TransformRef
from ...maths.tolerances import NOTICEABLE
from .journal import Journal
from .keys import Keyer
from .live_state import AT_REST, Channels, channels_by_path
from .origins import HELD, is_current, is_disposable, is_orphan, is_untouched, mark, origin_of, seal, source_of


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


def settle(
    keyers: list[Keyer],
    earlier: dict[Any, list[Any]],
    rests: Mapping[TransformRef, Channels],
    gone: list[TransformRef],
    asleep: set[Any],
    journal: Journal,
    *,
    may_leave_clips: bool,
) -> list[str]:
    """On commit, have the new bakes take their place among the earlier ones. Return what the user should be told.

    `rests` are the channels that the earlier bakes may not key, and `gone` the helpers that are being removed.
    `asleep` are the objects that cannot be live again before an Unbake; their other clips are left so only if allowed.
    """
    warnings, others = [], {keyer.holder: list(earlier.get(keyer.holder, ())) for keyer in keyers}
    staying: dict[Any, list[Any]] = {holder: [] for holder in others}
    for keyer in keyers:
        replaced = [action for action in others[keyer.holder] if _is_same_take(action, keyer)]
        others[keyer.holder] = [action for action in others[keyer.holder] if action not in replaced]
        edited = [each for each in replaced if not (is_untouched if each == keyer.edited else is_disposable)(each)]
        if any(action.name == keyer.name for action in edited):
            warnings.append(f'The earlier "{keyer.name}" may hold your own work, and stays as "{keyer.name} Edited".')
        staying[keyer.holder] += [*edited, keyer.action]
        journal.on_commit.append(partial(_succeed, replaced, edited, keyer.action, keyer.name))
    for holder, remaining in others.items():
        actions = list(filter(is_current, remaining))
        helpers = {ref.bone for ref in gone if ref.object == holder}
        actions = _outlasting(holder, actions, helpers, journal)
        kept = [each for each in earlier.get(holder, ()) if each in remaining or each in staying[holder]]
        if missed := helpers_missed(kept, helpers):
            warnings.append(missed)
        staying[holder] += actions
        own = {ref: channels for ref, channels in rests.items() if ref.object == holder and ref.bone}
        if held := _names(_hold_in(actions, channels_by_path(own), journal)):
            warnings.append(f"Keys that hold the newly baked bones still were added to {held}.")
        if holder.pose and (left := _names(unbaked := _unbaked_clips(holder, staying[holder]))):
            for keyer in (each for each in keyers if each.holder == holder):
                mark(keyer.action, replace(keyer.origin, left=[action.name for action in unbaked]))
            if holder in asleep and not may_leave_clips:
                raise ValueError(
                    f'Cannot bake "{holder.name}" without {left}: its shear needs a helper in a chain of Blender\'s '
                    "own IK, which would spoil those clips. Bake all clips"
                )
            how = "play without the baked constraints" if holder in asleep else "need Tether"
            warnings.append(f"Until they are baked too, these clips {how}: {left}.")
    journal.on_commit.append(partial(keep_in_reach, staying))
    return warnings


def helpers_missed(actions: Iterable[Any], helpers: set[str]) -> str:
    """Return what to tell the user of the bakes that play wrongly without these helper bones, if there are any."""

    def is_moved(curve: Any) -> bool:
        rest = AT_REST.get(curve.data_path.rpartition(".")[2])
        keys = curve.keyframe_points if helpers & keyed_bones([curve]) else ()
        return bool(rest and any(abs(key.co.y - rest[curve.array_index]) > NOTICEABLE for key in keys))

    names = _names(action for action in actions if helpers and any(map(is_moved, shim.all_curves(action))))
    return names and f"These bakes play wrongly until a bake adds their shear helpers again: {names}."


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


def _outlasting(holder: Any, actions: list[Any], helpers: set[str], journal: Journal) -> list[Any]:
    """Return the bakes that need none of these helpers. A bake of the scene that does is left as Unbake leaves it."""
    needy = [action for action in actions if helpers and helpers & keyed_bones(shim.all_curves(action))]
    for action in needy:
        if (origin := origin_of(action)) and (origin.is_layered or not origin.source):
            journal.on_commit.append(partial(mark, action, replace(origin, is_unbaked=True)))
        else:
            raise ValueError(
                f'Cannot keep the skeleton of "{holder.name}": "{action.name}" was baked with helper bones. '
                "Bake all clips, or Unbake first"
            )
    return [action for action in actions if action not in needy]


def _hold_in(actions: list[Any], rests: Channels, journal: Journal) -> Iterator[Any]:
    """Key these values in the untouched bakes that lack them, and yield those.

    Without Tether, a channel that a clip does not key stays as the last clip had it.
    """
    channels = [(path, index, value) for path, row in rests.items() for index, value in enumerate(row)]
    for action in actions if channels else ():
        if (origin := origin_of(action)) and not origin.is_layered and is_untouched(action):
            bags = shim.bags_in(action)
            bag = bags.get(origin.slot) or next(iter(bags.values()))
            if lacking := [each for each in channels if not bag.fcurves.find(each[0], index=each[1])]:
                journal.on_commit.append(partial(_hold, action, bag, lacking))
                yield action


def _hold(action: Any, bag: Any, channels: list[tuple[str, int, float]]) -> None:
    start, group = action.frame_range[0], bag.groups.get(HELD) or bag.groups.new(HELD)
    for path, index, value in channels:
        curve = bag.fcurves.new(path, index=index)
        curve.keyframe_points.insert(start, value)
        curve.group = group
    seal(action)


def _unbaked_clips(rig: Any, bakes: list[Any]) -> list[Any]:
    done = {*map(source_of, bakes), *(strip.action for strip in playing_strips(rig.animation_data))}
    return [clip.action for clip in source_clips(rig) if clip.action.users and clip.action not in done]


def _names(actions: Iterable[Any]) -> str:
    return ", ".join(f'"{action.name}"' for action in actions)


def _kept_actions(holder: Any) -> list[tuple[Any, Any]]:
    tracks = filter(_is_keeping, holder.animation_data.nla_tracks if holder.animation_data else ())
    return [(strip.action, strip) for track in tracks for strip in track.strips if strip.action]


def _is_keeping(track: Any) -> bool:
    is_librarys = track.id_data.override_library and track.is_override_data
    return bool(track.name == shim.KEEPING_TRACK and track.mute and not is_librarys)
