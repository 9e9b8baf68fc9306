"""Bake every clip of an armature, each by itself and over its own range."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data import resting
from ...data.clips import Clip
from ...data.nla import playing_strips
from ...data.registry import entries
from ...data.resting_channels import CHANNELS
from ...data.stacks import TransformRef, find_stack, stacks_in
from ...maths.tolerances import NOTICEABLE
from ..arguments import refs_of
from ..timeline import OnProgress, Progress
from . import origins
from . import owners as bake_owners
from .bake import changing
from .cycles import cycle_in
from .journal import Journal
from .keys import PLAIN_BLENDING, Keyer, Take
from .live_state import channels_of, set_channels
from .replay import Error
from .run import BakeResult, Run
from .succession import bakes_of, source_clips
from .unbake import baked_with, revive

Channel = tuple[str, int]  # A data path and an index.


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
        playing = [user.action for user in (animation, *playing_strips(animation))]
        run = Run(given, revive(baked, journal), earlier, journal, keep_skeleton=keep_skeleton, rig=rig)
        stage = _Stage(rig, own + clips, animation.action)
        takes = {each.action: _ClipTake(_times_of(each), cycle_in(each.curves), clip=each, on=stage) for each in clips}
        scene = _scene_take(rig)
        with run.baking([scene, *takes.values()], progress):
            # The stacks are off now, so what played a clip is to play its bake.
            bakes = {origins.source_of(each): each for each in (*earlier[rig], *playing) if _is_baked_clip(each)}
            bakes |= {source: run.key(take) for source, take in takes.items()}
            errors = {source: run.replay(take) for source, take in takes.items()}
            _play_bakes(animation, bakes, errors, run, scene, journal)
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


def _scene_take(rig: Any) -> Take:
    """Return what the scene plays: the present frame if that is one clip, which has a take, or else all its frames."""
    scene: Any = bpy.context.scene
    if rig.animation_data.action and not playing_strips(rig.animation_data):
        return Take([scene.frame_current])
    frames = bake_owners.played_frames([rig])
    start, end = min(scene.frame_start, frames[0]), max(scene.frame_end, frames[-1])
    return Take(bake_owners.checked_range(start, end), name=rig.name)


def _play_bakes(
    animation: Any, bakes: dict[Any, Any], errors: dict[Any, Error], run: Run, scene: Take, journal: Journal
) -> None:
    """Play the bakes in place of their sources. If the scene, being no single clip, differs then, bake it on top.

    An error of the scene's that none of its clips has by itself counts for each of them.
    """
    users = [user for user in (animation, *playing_strips(animation)) if user.action in bakes]
    played = [user.action for user in users if user.action in errors]
    swaps = journal.enter_context(Journal())
    for user in users:
        swaps.play(user, bakes[user.action], shim.slot_in_use(user))
    error, known = run.replay(scene), NOTICEABLE + max((errors[each].size for each in played), default=0)
    if error.size > known:
        if scene.name:
            swaps.close()
            run.warn(f'The baked clips alone would not show what the scene did, so that is "{scene.name} Baked".')
            run.key(scene)
            error = run.replay(scene)
        elif played:
            run.warn("The scene showed a pose that is not in its clip, such as one that another clip left.")
    if error.size > known:
        errors |= {each: error for each in played or list(errors) * bool(scene.name) if errors[each].size < error.size}


class _Stage:
    """Plays one clip alone, so that its bake does not depend on which was played before it."""

    def __init__(self, rig: Any, clips: list[Clip], active: Any) -> None:
        self.rig, self._scenes_clip = rig, active and (origins.source_of(active) or active)
        curves = [curve for clip in clips for curve in clip.curves if not curve.data_path.startswith("tether.")]
        keyed = {(curve.data_path, curve.array_index) for curve in curves}
        self._before = {channel: value for channel in keyed if (value := _read(rig, channel)) is not None}
        animation = rig.animation_data
        playing = [user for user in (animation, *playing_strips(animation)) if user.action]
        left = {curve.data_path for user in playing for curve in shim.curves_in(user.action, user)}
        left |= _left_by(curves, self._before)
        rests = {channel: _rest_of(rig, channel, is_left=channel[0] in left) for channel in self._before}
        self.rests = {channel: rest for channel, rest in rests.items() if rest is not None}
        # What other slots of a clip animate, such as a goal or shape keys, changes clips with the rig.
        own_slots = {(clip.action, clip.slot) for clip in clips}
        self._others: dict[Any, set[str | None]] = {}
        for user in shim.players_of([clip.action for clip in clips]):
            holder, slot = user.id_data, shim.slot_in_use(user)
            if holder != rig and not holder.library and (user.action, slot) not in own_slots:
                self._others.setdefault(holder, set()).add(slot)

    def play(self, clip: Clip, action: Any, journal: Journal) -> None:
        """`action` is the clip's, or its bake."""
        animation, render = self.rig.animation_data, bpy.context.scene.render
        journal.callback(set_channels, channels_of(map(TransformRef.of, self.rig.pose.bones)))
        journal.callback(self._write, self._before)
        journal.assign(render, "frame_map_new", render.frame_map_old)
        for name, value in (PLAIN_BLENDING | {"use_nla": False}).items():
            journal.assign(animation, name, value)
        journal.play(animation, action, clip.slot)
        self._write(self._before | self.rests)
        for *_, stack in () if clip.action == self._scenes_clip else stacks_in(self.rig):
            for each in stack.constraints:
                if each.kind in entries and entries[each.kind].kind.has_scene_frames:
                    journal.assign(each, "enabled", False)
        for holder, own in self._others.items():
            if slot := next((each.identifier for each in clip.action.slots if each.identifier in own), None):
                journal.play(holder.animation_data, clip.action, slot)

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
    is_clip = True

    def stage(self, journal: Journal) -> None:
        self.on.play(self.clip, self.baked or self.clip.action, journal)

    def time(self, frame: float, depsgraph: Any) -> float:
        return frame

    def add_keys(self, keyer: Keyer) -> None:
        self.baked, keyed = keyer.action, {(curve.data_path, curve.array_index) for curve in keyer.curves}
        for path, index in sorted(self.on.rests.keys() - keyed):
            bone = self.on.rig.path_resolve(path.rpartition(".")[0])
            keyer.add_curve(path, index, bone.name, np.array([self.on.rests[path, index]]))


def _read(rig: Any, channel: Channel) -> Any:
    """Return None for a channel that the rig lacks."""
    try:
        value = rig.path_resolve(channel[0])
        return value[channel[1]] if hasattr(value, "__len__") and not isinstance(value, str) else value
    except (ValueError, IndexError):
        return None


def _left_by(curves: list[Any], values: dict[Channel, Any]) -> set[str]:
    """Return the paths whose values a curve has left behind. What some clip starts at is the rig's own pose."""
    channels = {curve: (curve.data_path, curve.array_index) for curve in curves}
    channels = {curve: channel for curve, channel in channels.items() if isinstance(values.get(channel), float)}
    own = {each for curve, each in channels.items() if np.isclose(curve.evaluate(curve.range()[0]), values[each])}
    return {
        channel[0]
        for curve, channel in channels.items()
        if channel not in own
        and values[channel] in map(curve.evaluate, range(ceil(curve.range()[0]), ceil(curve.range()[1]) + 1))
    }


def _rest_of(rig: Any, channel: Channel, *, is_left: bool) -> float | None:
    """Return what a channel of a bone's transform is in a clip that does not key it, or None for any other channel.

    That is its present value, unless another clip has left that behind. An importer's pose need not be the rest.
    """
    head, _, name = channel[0].rpartition(".")
    if name in CHANNELS and head and isinstance(bone := rig.path_resolve(head), bpy.types.PoseBone):
        description: Any = bone.bl_rna.properties[name]
        stored = resting.values(stack) if (stack := find_stack(TransformRef.of(bone))) else {}
        return float(stored.get(name, description.default_array if is_left else getattr(bone, name))[channel[1]])
    return None
