"""Bake every clip of an armature, each by itself and over its own range."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass, field
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data import edits, resting
from ...data import raw_settings as raw
from ...data.clips import Clip
from ...data.nla import playing_strips
from ...data.registry import entries
from ...data.stacks import TransformRef, stacks_in
from ...maths.tolerances import NOTICEABLE
from ..arguments import refs_of
from ..timeline import OnProgress, Progress, frame_of
from ..wording import listed
from . import origins, waking
from . import owners as bake_owners
from .bake import changing
from .cycles import cycle_in
from .journal import Journal
from .keys import PLAIN_BLENDING, Keyer, Take
from .live_state import (
    Channel,
    Channels,
    channels_of,
    own_pose,
    played_channels,
    playing_users,
    resting_pose,
    set_channels,
)
from .replay import Error, noticeable_on
from .run import BakeResult, Run
from .succession import bakes_of, source_clips
from .unbake import baked_with, revive


def bake_clips(
    rig: Any,
    actions: Iterable[Any] | None = None,
    keep_skeleton: bool = False,
    *,
    on_progress: OnProgress | None = None,
) -> dict[str, BakeResult]:
    """Bake each of an armature's clips, or these actions or names, into "<Clip> Baked". Return results by clip name.

    `keep_skeleton` adds no helper, and gives up shear. Raises ValueError for what cannot be baked; any failure
    changes nothing.
    """
    progress = Progress(on_progress)
    if not isinstance(rig, bpy.types.Object) or (rig := refs_of(rig, "rig")[0].object).type != "ARMATURE":
        raise ValueError(f"rig must be an armature object, not {rig!r}")
    own = source_clips(rig)
    clips = own if actions is None else _chosen(rig, actions)
    if not clips:
        raise ValueError(f'There is no clip of "{rig.name}" to bake. Bake a range of frames instead')
    baked, earlier, given = baked_with([rig]), bakes_of([rig]), [TransformRef(rig)]
    bake_owners.check_bakeable([*baked.get(rig, ()), *bake_owners.constrained(given)])
    with changing([rig]) as journal:
        animation = journal.animation_of(rig)
        journal.play(animation, animation.action, shim.slot_in_use(animation))
        playing = {user: (user.action, shim.slot_in_use(user)) for user in playing_users(animation)}
        staying = {user: each for user, each in playing.items() if _goes_on_playing(each[0], clips)}
        run = Run(given, revive(baked, journal), earlier, journal, keep_skeleton=keep_skeleton, rig=rig)
        stage = _Stage(rig, own + clips, animation.action)
        takes = {each.action: _ClipTake(_times_of(each), cycle_in(each.curves), clip=each, on=stage) for each in clips}
        # What played a bake goes on doing so. A clip that is not chosen stays, and has the rig live again.
        bakes = {origins.source_of(each): each for each, _ in playing.values() if _is_baked_clip(each)}
        scene = _scene_take(rig, is_clip=animation.action in bakes | takes)
        with run.baking([scene, *takes.values()], progress):
            bakes |= {source: run.key(take) for source, take in takes.items()}
            if bones := listed(sorted({name for take in takes.values() for name in take.posed_bones})):
                run.warn(f"In the clips that do not key them, these bones keep the pose that they have now: {bones}.")
            errors = {source: run.replay(take) for source, take in takes.items()}
            # With no clip to leave live, or with a baked strip, the scene is to play without Tether.
            may_be_live = playing_users(animation) and not any(
                each.action in bakes for each in playing_strips(animation)
            )
            with nullcontext() if may_be_live else waking.kept_asleep(rig):
                is_alike = _play_bakes(animation, bakes, errors, run, scene, journal, may_bake_scene=not staying)
            for user, (action, slot) in (staying if is_alike else playing).items():
                journal.play(user, action, slot)
            if not is_alike and staying != playing:
                if keep_skeleton:
                    raise ValueError(
                        f'Cannot keep the skeleton of "{rig.name}": the clips that are layered with your edited bake '
                        "would lose their goals. Mute those tracks, or bake the scene as Present"
                    )
                run.warn("The baked clips alone would not show the scene, so its strips stay. Bake it as Present.")
            if any(origins.holds_work(action) for action, _ in staying.values()):
                run.warn("The bakes that you have edited go on playing where they did.")
        return {source.name: run.result(bakes[source], error) for source, error in errors.items()}


def _chosen(rig: Any, actions: Any) -> list[Clip]:
    given = [actions] if isinstance(actions, str | bpy.types.Action) else actions
    if not isinstance(given, Iterable):
        raise ValueError(f"actions must be a list of actions or their names, not {actions!r}")
    suiting, found = {clip.action: clip for clip in source_clips(rig, of_others=True)}, {}
    for each in given:
        action = bpy.data.actions.get(each) if isinstance(each, str) else each
        if isinstance(action, bpy.types.Action) and action in bpy.data.actions.values():
            action = origins.source_of(action) or action
        if not isinstance(action, bpy.types.Action) or action not in suiting:
            raise ValueError(f'{each!r} is no clip of "{rig.name}"; it has {[clip.name for clip in suiting]}')
        found[action] = suiting[action]
    return list(found.values())


def _times_of(clip: Clip) -> list[float]:
    """Return a clip's first and last time, and the whole frames between them."""
    start, end = clip.action.frame_range
    inner = bake_owners.checked_range(floor(start), ceil(end))
    return sorted({start, *(frame for frame in inner if start + NOTICEABLE < frame < end - NOTICEABLE), end})


def _is_baked_clip(action: Any) -> bool:
    origin = origins.origin_of(action)
    return bool(origin and origin.source and origins.is_current(action) and not origin.is_layered)


def _goes_on_playing(action: Any, chosen: list[Clip]) -> bool:
    """Tell whether this is a bake that neither its source nor a new bake can stand for."""
    origin, is_chosen = origins.origin_of(action), origins.source_of(action) in [clip.action for clip in chosen]
    return bool(origin and not origin.track and (origins.holds_work(action) or (origin.is_unbaked and not is_chosen)))


def _scene_take(rig: Any, *, is_clip: bool) -> Take:
    """Return all frames of the scene, or if it plays one clip that has a bake, that clip's nearest to the present."""
    scene: Any = bpy.context.scene
    if is_clip and not playing_strips(rig.animation_data):
        start, end = map(frame_of, rig.animation_data.action.frame_range)
        return Take([min(max(scene.frame_current, start), end)])
    frames = bake_owners.played_frames([rig])
    start, end = min(scene.frame_start, frames[0]), max(scene.frame_end, frames[-1])
    return Take(bake_owners.checked_range(start, end), name=rig.name)


def _play_bakes(
    animation: Any,
    bakes: dict[Any, Any],
    errors: dict[Any, Error],
    run: Run,
    scene: Take,
    journal: Journal,
    *,
    may_bake_scene: bool,
) -> bool:
    """Play the bakes in place of their sources. If the scene, being no single clip, differs then, bake it on top.

    Return False if the scene differs and may not be baked.
    """
    users = [user for user in (animation, *playing_strips(animation)) if user.action in bakes]
    played = [user.action for user in users if user.action in errors]
    swaps = journal.enter_context(Journal())
    for user in users:
        swaps.play(user, bakes[user.action], shim.slot_in_use(user))
    error, known = (
        run.replay(scene),
        noticeable_on([animation]) + max((errors[each].size for each in played), default=0),
    )
    if error.size > known and scene.name:
        swaps.close()
        if not may_bake_scene:
            return False
        run.key(scene)
        error = run.replay(scene)
        run.warn(
            f'The baked clips alone would not show what the scene did, so that is "{scene.name} Baked". '
            f"Its error is {error.size:.3g}, at frame {error.frame}."
        )
    elif error.size > known:  # The scene plays this one clip.
        errors |= dict.fromkeys(played, error)
    return True


class _Stage:
    """Plays one clip alone, over the rig's own pose, so that its bake does not depend on the other takes."""

    def __init__(self, rig: Any, clips: list[Clip], active: Any) -> None:
        self.rig, self._scenes_clip = rig, active and (origins.source_of(active) or active)
        keyed = {(curve.data_path, curve.array_index) for clip in clips for curve in clip.curves}
        keyed = {channel for channel in keyed if not _rests_by_itself(rig, channel[0])}
        self._before = {channel: value for channel in keyed if (value := _read(rig, channel)) is not None}
        bones, played = list(map(TransformRef.of, rig.pose.bones)), played_channels(rig)
        self._posed = _among(keyed, {ref: own_pose(ref, played) for ref in bones})
        self.resting = _among(keyed, {ref: resting_pose(ref) for ref in bones})
        # What other slots of a clip animate, such as a goal or shape keys, changes clips with the rig.
        own_slots = {(clip.action, clip.slot) for clip in clips}
        self._others: dict[Any, set[str | None]] = {}
        for user in shim.players_of([clip.action for clip in clips]):
            holder, slot = user.id_data, shim.slot_in_use(user)
            if holder != rig and not holder.library and (user.action, slot) not in own_slots:
                self._others.setdefault(holder, set()).add(slot)

    def pose_for(self, clip: Clip) -> dict[Channel, float]:
        """Return the bone channels that any clip keys, as they are wherever this one does not."""
        return self._posed if clip.action == self._scenes_clip else self._posed | self.resting

    def play(self, clip: Clip, action: Any, journal: Journal) -> None:
        """`action` is the clip's, or its bake."""
        animation, render = self.rig.animation_data, bpy.context.scene.render
        journal.callback(set_channels, channels_of(map(TransformRef.of, self.rig.pose.bones)))
        journal.callback(self._write, self._before)
        journal.assign(render, "frame_map_new", render.frame_map_old)
        for name, value in (PLAIN_BLENDING | {"use_nla": False}).items():
            journal.assign(animation, name, value)
        journal.play(animation, action, clip.slot)
        self._write(self._before | self.pose_for(clip))
        for *_, stack in () if clip.action == self._scenes_clip else stacks_in(self.rig):
            for each in stack.constraints:
                if each.kind in entries and entries[each.kind].kind.has_scene_frames:
                    journal.assign(each, "enabled", False)
        for holder, own in self._others.items():
            if slot := next((each.identifier for each in clip.action.slots if each.identifier in own), None):
                journal.play(holder.animation_data, clip.action, slot)

    @edits.quietly()
    def _write(self, values: dict[Channel, Any]) -> None:
        for (path, index), value in values.items():
            if _read(self.rig, (path, index)) == value:
                continue
            held = self.rig.path_resolve(path)
            if hasattr(held, "__len__") and not isinstance(held, str):
                held[index] = value
            elif path.endswith("]"):
                head, _, name = path[:-2].rpartition('["')
                (self.rig.path_resolve(head) if head else self.rig)[bpy.utils.unescape_identifier(name)] = value
            else:
                head, _, name = path.rpartition(".")
                setattr(self.rig.path_resolve(head) if head else self.rig, name, value)


@dataclass(kw_only=True, eq=False)
class _ClipTake(Take):
    clip: Clip
    on: _Stage
    baked: Any = None
    posed_bones: set[str] = field(default_factory=set)  # Those that only other clips key, and that are not at rest.
    is_clip = True

    def stage(self, journal: Journal) -> None:
        self.on.play(self.clip, self.baked or self.clip.action, journal)

    def time(self, frame: float, depsgraph: Any) -> float:
        return frame

    def place_of(self, frame: float) -> str:
        return f'{super().place_of(frame)} of "{self.clip.action.name}"'

    def add_keys(self, keyer: Keyer) -> None:
        self.baked, keyed = keyer.action, {(curve.data_path, curve.array_index) for curve in keyer.curves}
        own = {(curve.data_path, curve.array_index) for curve in self.clip.curves} | self.on.resting.keys()
        for (path, index), value in sorted(self.on.pose_for(self.clip).items()):
            head, _, name = path.rpartition(".")
            bone = self.on.rig.path_resolve(head)
            if (path, index) not in keyed:
                keyer.add_curve(path, index, bone.name, np.array([value]))
            if (path, index) not in own and abs(value - bone.bl_rna.properties[name].default_array[index]) > NOTICEABLE:
                self.posed_bones.add(bone.name)


def _read(rig: Any, channel: Channel) -> Any:
    """Return None for a channel that the rig lacks."""
    try:
        value = rig.path_resolve(channel[0])
        return value[channel[1]] if hasattr(value, "__len__") and not isinstance(value, str) else value
    except (ValueError, IndexError):
        return None


def _among(channels: set[Channel], poses: dict[TransformRef, Channels]) -> dict[Channel, float]:
    rows = {ref.owner.path_from_id(name): row for ref, pose in poses.items() for name, row in pose.items()}
    return {(path, index): rows[path][index] for path, index in channels if index < len(rows.get(path, ()))}


def _rests_by_itself(rig: Any, path: str) -> bool:
    """A setting that an older release keyed has no resting value, and would stay as the last take left it."""
    found = path.startswith("tether.") and raw.setting_at(rig, path)
    return bool(found and found[1] in resting.values(found[0]))
