"""Bake every clip of an armature, each by itself and over its own range."""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import bpy
import numpy as np

from ...data import animation as shim
from ...data.stacks import TransformRef
from ...maths.tolerances import NOTICEABLE
from ..arguments import refs_of
from . import origins
from . import owners as bake_owners
from .bake import changing, check_options
from .journal import Journal
from .keys import PLAIN_BLENDING, Keyer
from .live_state import CHANNELS
from .run import BakeResult, Progress, Run, Take
from .shear_helpers import MARK
from .unbake import baked_with, revive

Channel = tuple[str, int]  # A data path and an index.


def bake_clips(
    rig: Any, actions: Iterable[Any] | None = None, keep_skeleton: bool = False, *, on_progress: Progress = None
) -> dict[str, BakeResult]:
    """Bake each of an armature's clips, or these actions or names, into "<Clip> Baked". Return results by clip name.

    `keep_skeleton` adds no helper, and gives up shear. Raises ValueError for what cannot be baked; any failure
    changes nothing.
    """
    check_options(on_progress, keep_skeleton)
    if not isinstance(rig, bpy.types.Object) or (rig := refs_of(rig, "rig")[0].object).type != "ARMATURE":
        raise ValueError(f"rig must be an armature object, not {rig!r}")
    own = source_clips(rig)
    clips = own if actions is None else _chosen(rig, actions)
    if not clips:
        raise ValueError(f'There is no clip of "{rig.name}" to bake. Bake a range of frames instead')
    baked, earlier = baked_with([rig]), {rig: origins.baked_for(rig)}
    given = [TransformRef(rig)]
    bake_owners.check_bakeable([*baked.get(rig, ()), *bake_owners.constrained(given)])
    with changing([rig]) as journal:
        run = Run(given, revive(baked, journal), journal, keep_skeleton=keep_skeleton, rig=rig)
        stage = _Stage(rig, own + clips, journal)
        takes: list[Take] = [_ClipTake(_times_of(clip), clip=clip, on=stage) for clip in clips]
        results = run.bake(takes, earlier, on_progress)
        stage.clear()
        baked_as = {origins.source_of(each): each for each in earlier[rig] if origins.SOURCE in each}
        baked_as |= {clip.action: result.action for clip, result in zip(clips, results, strict=True)}
        # The stacks are off now, so what played a clip plays its bake.
        animation = rig.animation_data
        for user in (animation, *(each for each in origins.playing_strips(animation) if each.blend_type == "REPLACE")):
            if user.action and user.action in baked_as:
                journal.play(user, baked_as[user.action], shim.slot_in_use(user))
    return {clip.action.name: result for clip, result in zip(clips, results, strict=True)}


def source_clips(rig: Any, *, of_others: bool = False) -> list[shim.Clip]:
    """Return the clips of an armature that are no bakes, one for each action."""
    best: dict[Any, shim.Clip] = {}
    found = shim.clips_of(rig, of_others=True)
    # The source of a bake is the rig's own, though now only others may play it.
    baked = {
        (origins.source_of(each.action), each.slot) for each in found if each.users and origins.origin_of(each.action)
    }
    for clip in found:
        is_own = clip.users or not clip.is_shared or (clip.action, clip.slot) in baked
        if clip.curves and (is_own or of_others) and not origins.origin_of(clip.action):
            best[clip.action] = max(best.get(clip.action, clip), clip, key=lambda each: _claim(rig, each))
    return list(best.values())


def _claim(rig: Any, clip: shim.Clip) -> tuple[bool, ...]:
    """Rank the slots of one action that all suit an armature."""
    played = rig.animation_data and shim.slot_in_use(rig.animation_data)
    return bool(clip.users), clip.slot == played, clip.slot == f"OB{rig.name}", not clip.is_shared


def _chosen(rig: Any, actions: Any) -> list[shim.Clip]:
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


def _times_of(clip: shim.Clip) -> list[float]:
    """Return a clip's first and last time, and the whole frames between them."""
    start, end = clip.action.frame_range
    inner = bake_owners.checked_range(floor(start), ceil(end))
    return sorted({start, *(frame for frame in inner if start + NOTICEABLE < frame < end - NOTICEABLE), end})


class _Stage:
    """Plays one clip alone, so that its bake does not depend on which was played before it."""

    def __init__(self, rig: Any, clips: list[shim.Clip], journal: Journal) -> None:
        self.rig, self._animation = rig, journal.animation_of(rig)
        self._journal = journal.enter_context(Journal())
        keyed = {(curve.data_path, curve.array_index) for clip in clips for curve in clip.curves}
        self._before = {channel: value for channel in keyed if (value := _read(rig, channel)) is not None}
        self.rests = {channel: rest for channel in self._before if (rest := _rest_of(rig, channel)) is not None}
        self._journal.callback(self._write, self._before)
        # What other slots of a clip animate, such as a goal or shape keys, changes clips with the rig.
        own_slots = {(clip.action, clip.slot) for clip in clips}
        self._others: dict[Any, set[str | None]] = {}
        for user in shim.players_of([clip.action for clip in clips]):
            if (
                user.id_data != rig
                and not user.id_data.library
                and (user.action, shim.slot_in_use(user)) not in own_slots
            ):
                self._others.setdefault(user.id_data, set()).add(shim.slot_in_use(user))
        self._playing = {
            user: (user.animation_data.action, shim.slot_in_use(user.animation_data)) for user in self._others
        }
        render: Any = bpy.context.scene.render
        self._journal.assign(render, "frame_map_new", render.frame_map_old)
        for animation in (self._animation, *(user.animation_data for user in self._others)):
            self._journal.callback(shim.play, animation, animation.action, shim.slot_in_use(animation))
        for name, value in (PLAIN_BLENDING | {"use_nla": False}).items():
            self._journal.assign(self._animation, name, value)

    def play(self, clip: shim.Clip) -> None:
        shim.play(self._animation, clip.action, clip.slot)
        self._write(self._before | self.rests)
        for user, own in self._others.items():
            slot = next((each.identifier for each in clip.action.slots if each.identifier in own), None)
            shim.play(user.animation_data, *((clip.action, slot) if slot else self._playing[user]))

    def clear(self) -> None:
        self._journal.close()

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


@dataclass(kw_only=True)
class _ClipTake(Take):
    clip: shim.Clip
    on: _Stage
    is_clip = True

    def __post_init__(self) -> None:
        self.sources[self.on.rig] = self.clip.action

    def stage(self) -> None:
        self.on.play(self.clip)

    def time(self, row: int, depsgraph: Any) -> float:
        return self.frames[row]

    def add_keys(self, keyer: Keyer) -> None:
        animation = self.on.rig.animation_data
        keyed = {(curve.data_path, curve.array_index) for curve in shim.curves_in(keyer.action, animation)}
        for path, index in sorted(self.on.rests.keys() - keyed):
            bone = self.on.rig.path_resolve(path.rpartition(".")[0])
            if MARK not in bone.bone:
                keyer.add_curve(path, index, bone.name, np.array([self.on.rests[path, index]]))


def _read(rig: Any, channel: Channel) -> Any:
    """Return None for a channel that the rig lacks."""
    try:
        value = rig.path_resolve(channel[0])
        return value[channel[1]] if hasattr(value, "__len__") and not isinstance(value, str) else value
    except (ValueError, IndexError):
        return None


def _rest_of(rig: Any, channel: Channel) -> float | None:
    """Return the value at rest, if this is a channel of a bone's transform."""
    head, _, name = channel[0].rpartition(".")
    if name in CHANNELS and head and isinstance(bone := rig.path_resolve(head), bpy.types.PoseBone):
        description: Any = bone.bl_rna.properties[name]
        return float(description.default_array[channel[1]])
    return None
