"""Where a baked action came from and what the user has done to it, so that the live rig can be brought back."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any

import bpy

from ...data import animation as shim
from ...data.clips import keyed_bones
from ...data.nla import playing_strips
from .digests import action_digest, curve_digest, format_2_digest
from .journal import Journal
from .live_state import LiveState, by_path

PROPERTY = "tether_origin"
SOURCE = "tether_source"
SUFFIX = " Baked"
HELD = "Tether Rest"  # The group of single keys that hold what a later bake began to move.


@dataclass
class Origin:
    holder: str
    source: str = ""  # Its name at the time, for messages.
    slot: str | None = None
    had_fake_user: bool = False
    blending: dict[str, Any] = field(default_factory=dict)  # The AnimData's, as it was.
    track: str = ""  # Set if the source was pushed down into a track.
    digests: list[int] = field(default_factory=list)  # Of each curve that is the source's or the bake's own.
    # Format 3:
    is_layered: bool = False  # It was baked on top of NLA strips, so it is no clip by itself.
    lacking: list[str] = field(default_factory=list)  # The bones that the source keyed in vain.
    curves: int = 0  # How many it had.
    has_edits: bool = False  # It took over the user's edits of an earlier bake.
    is_unbaked: bool = False  # An Unbake left it, so the rig may have changed since.
    token: str = ""  # Tells it from other bakes, whatever its name.
    take: str = ""  # The same in the bakes of all objects that were keyed together.
    left: list[str] = field(default_factory=list)  # The names of the clips that had no bake then.
    seal: int | None = None  # The digest of the whole action.

    def covers(self, state: LiveState) -> bool:
        """Tell whether this bake holds the motion of the owner that has this state."""
        return self.token not in state.live_in and (self.is_unbaked or not state.is_unbaked)


def origin_of(action: Any) -> Origin | None:
    """Return None for an action that no bake made."""
    try:
        origin = Origin(**json.loads(action[PROPERTY]))
    except (KeyError, TypeError, ValueError):
        return None
    # The slot may have been renamed since, or have been made when a newer Blender opened the file.
    if (source := source_of(action)) and len(slots := list(shim.bags_in(source))) == 1:
        origin.slot = slots[0]
    return origin


def source_of(action: Any) -> Any:
    """Return the action that a baked one came from, if there was one and it is still there."""
    return action.get(SOURCE) if action else None


def take_of(action: Any) -> str:
    return origin.take if (origin := origin_of(action)) else ""


def is_orphan(action: Any) -> bool:
    """Tell whether this is a bake whose source is gone."""
    return bool((origin := origin_of(action)) and origin.source and not source_of(action))


def is_current(action: Any) -> bool:
    """Tell whether this is a bake for the rig as it is now."""
    return bool((origin := origin_of(action)) and not origin.is_unbaked and not is_orphan(action))


def made_without(bakes: Iterable[Any], state: LiveState | None) -> list[str]:
    """Return the tokens of the bakes that lack the owner that has this state, or none yet."""
    return [each.token for each in map(origin_of, bakes) if each and each.token and not (state and each.covers(state))]


def mark(action: Any, origin: Origin) -> None:
    action[PROPERTY] = json.dumps(asdict(origin))


def seal(action: Any) -> None:
    """Note how Tether has left a bake."""
    if origin := origin_of(action):
        origin.seal = action_digest(action)
        mark(action, origin)


def is_untouched(action: Any) -> bool:
    return bool((origin := origin_of(action)) and origin.seal == action_digest(action))


def is_disposable(action: Any) -> bool:
    """Tell whether a bake holds none of the user's work."""
    return bool((origin := origin_of(action)) and not origin.has_edits and is_untouched(action))


def holds_work(action: Any) -> bool:
    """Tell whether this is a bake that could not be made again."""
    return bool(origin_of(action)) and (is_orphan(action) or not is_disposable(action))


def is_adopted(action: Any) -> bool:
    """Tell whether this is such a bake that an Unbake has left. In a strip it is a clip like any other."""
    return bool((origin := origin_of(action)) and origin.is_unbaked and holds_work(action))


def edited_curves(origin: Origin, curves: Iterable[Any]) -> list[Any]:
    """Return the curves of a baked action that the user has changed or added."""
    known, digest = set(origin.digests), curve_digest if origin.curves else format_2_digest
    return [curve for curve in curves if not is_held(curve) and digest(curve) not in known]


def is_held(curve: Any) -> bool:
    return bool(curve.group and curve.group.name == HELD and len(curve.keyframe_points) == 1)


def return_to_source(holder: Any, journal: Journal, *, spares_adopted: bool = False) -> None:
    """Have an object play the sources of its baked actions, as they were blended."""
    animation = holder.animation_data
    # A muted strip that the user made of a baked clip waits for an export.
    for user in (animation, *playing_strips(animation)):
        origin, source = origin_of(user.action), source_of(user.action)
        if not origin or (user != animation and (not source or (spares_adopted and is_adopted(user.action)))):
            continue
        if source and (lost := lacking_bones(holder, source, origin.slot) - set(origin.lacking)):
            for name in sorted(lost - keyed_bones(shim.curves_in(user.action, user))):
                linked = ". The source is linked, so if you have undone a rename, save and reopen the file instead"
                raise ValueError(
                    f'The source "{source.name}" keys a bone "{name}", which "{holder.name}" no longer has. '
                    f"Give the bone that name again first{linked if source.library else ''}"
                )
        journal.play(user, source, origin.slot)
        if user == animation:
            for name, value in origin.blending.items():
                journal.assign(user, name, value)
            tracks = [each for each in user.nla_tracks if origin.track and each.name != shim.KEEPING_TRACK]
            for track in [each for each in tracks if [strip.action for strip in each.strips] == [source]][-1:]:
                journal.assign(track, "mute", True)
                journal.on_commit.append(partial(user.nla_tracks.remove, track))


def lacking_bones(holder: Any, action: Any, slot: str | None) -> set[str]:
    bag = shim.bags_in(action).get(slot)
    keyed = keyed_bones(curve for curve in (bag.fcurves if bag else ()) if not is_held(curve))
    return keyed.difference(holder.pose.bones.keys() if holder.pose else ())


def carry_edits(holder: Any, curves: list[Any], journal: Journal) -> None:
    """Have an object play a copy of its action with these curves in it, for the time of a bake."""
    animation = holder.animation_data
    action = animation.action.copy() if animation.action else bpy.data.actions.new(holder.name)
    action.use_fake_user = False
    journal.callback(bpy.data.actions.remove, action)
    journal.on_commit.append(lambda: bpy.data.actions.remove(action))
    journal.play(animation, action, shim.slot_in_use(animation))
    present = by_path(shim.curves_in(action, animation))
    for curve in curves:
        for old in [each for each in present.get(curve.data_path, ()) if each.array_index == curve.array_index]:
            present[curve.data_path].remove(old)
            shim.curves_in(action, animation).remove(old)
        shim.copy_curve(curve, holder)
