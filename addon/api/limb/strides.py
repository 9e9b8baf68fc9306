"""Measure how far one lap of a clip takes a character: by its own keys, or by what its feet imply."""

from math import ceil
from typing import Any, NamedTuple

import numpy as np

from ...data.registry import entries
from ...data.stacks import TransformRef, stacks_in
from ...engine.meshes.followers import Followers
from ...engine.meshes.skins import skins_of
from ...engine.read.measures import SkinExtent
from ...engine.results.owner import solved
from ...kinds.position.keep_above import KeepAbove
from ...maths.arrays import Floats, Matrices, Points, invert, norm, transform, unit
from ...maths.gait.contact import LOW, is_down, touch
from ...maths.laps import level, own_rates
from ...maths.tolerances import TINY
from ..bake.journal import Journal
from ..bake.keys import PLAIN_BLENDING
from ..timeline import frame_of, go_to, returning

_LEAST_SAMPLES, _MOST_SAMPLES = 24, 400  # Of one lap.
_REFINEMENTS = 3
_VEER = 0.1  # A sine.


class Lap(NamedTuple):
    """The part of an action that repeats."""

    action: Any
    slot: str | None
    first: float
    last: float


class Stride(NamedTuple):
    """One lap, in the space of what carries the character. Rates are as in `Moves.steady`, for the whole lap."""

    own: Floats  # The rates at which the clip travels by itself,
    rates: Floats  # and at which it is to travel.
    start: Floats  # The place on the floor over which it sets out.
    leg: float
    is_short: bool  # Whether its last pose is still one frame before its first.
    is_loop: bool  # Whether it ends about as it starts.


def stride_of(lap: Lap, feet: list[TransformRef], carrier: Any) -> Stride:
    """Play a lap alone, as if there were no ground."""
    rig, first, last = feet[0].object, lap.first, lap.last
    count = min(max(ceil(last - first), _LEAST_SAMPLES), _MOST_SAMPLES)
    followers, bones = Followers(), [bone.name for bone in rig.data.bones if bone.use_deform] or rig.data.bones.keys()
    skins = {foot: skins_of(foot, followers) for foot in feet}
    extents = {foot: SkinExtent(foot, skins[foot]) for foot in feet}
    poses, soles = [], []
    with returning(), Journal() as staging:
        _play_alone(rig, lap, staging)
        with solved(TransformRef(rig), *(TransformRef(skin.object) for foot in feet for skin in skins[foot])):
            for time in [*np.linspace(first, last, count + 1).tolist(), last - 1]:
                depsgraph = go_to(frame_of(time))
                shown = rig.evaluated_get(depsgraph)
                to_space = space_of(carrier, depsgraph)
                to_rig = to_space @ np.array(shown.matrix_world)
                poses.append(to_rig @ np.array([shown.pose.bones[name].matrix for name in bones]))
                soles.append([transform(to_space, _sole(foot, extents[foot], depsgraph)) for foot in feet])
    return _measured(np.array(poses), soles[:-1], to_rig[:3, :3].T)


def space_of(carrier: Any, depsgraph: Any) -> Floats:
    """Return the map from the world to an object's axes, in the lengths of its location."""
    to_own: Floats = np.diag((*carrier.scale, 1)) @ invert(np.array([carrier.evaluated_get(depsgraph).matrix_world]))[0]
    return to_own


def _play_alone(rig: Any, lap: Lap, staging: Journal) -> None:
    for name, value in (PLAIN_BLENDING | {"use_nla": False}).items():
        staging.assign(rig.animation_data, name, value)
    staging.play(rig.animation_data, lap.action, lap.slot)
    for *_, stack in stacks_in(rig):
        for each in stack.constraints:
            if each.kind == KeepAbove.kind or (each.kind in entries and entries[each.kind].kind.reads_time):
                staging.assign(each, "enabled", False)
    for each in (each for owner in (rig, *rig.pose.bones) for each in owner.constraints):
        if each.type in ("SHRINKWRAP", "FLOOR"):
            staging.assign(each, "enabled", False)


def _sole(foot: TransformRef, skin: SkinExtent, depsgraph: Any) -> Points:
    """Return a foot's skin in the world, or without any its joints."""
    if len(places := skin.places(depsgraph)):
        return places
    shown = foot.object.evaluated_get(depsgraph)
    bone = foot.within(shown)
    return np.array([shown.matrix_world @ each.head for each in (bone, *bone.children_recursive)])


def _measured(poses: Matrices, soles: list[list[Points]], axes: Points) -> Stride:
    """`poses` run through the lap, and then have the one that is a frame before its end. `axes` are the armature's."""
    floor = min(sole[:, 2].min() for each in soles for sole in each)
    leg = float(poses[0, :, 2, 3].max() - floor) / 2 + TINY
    own = own_rates(poses[0], poses[-2], leg)
    joints = poses[[0, -2, -1], :, :3, 3]
    joints -= joints.mean(axis=1, keepdims=True)
    turned = level(joints[1:]) * np.exp(-1j * own[3])
    joints[1:, :, 0], joints[1:, :, 1] = turned.real, turned.imag
    first, last, before = joints
    seam, step = norm(last - first).mean(), norm(last - before).mean()
    is_short = bool(norm(2 * last - before - first).mean() < seam * 0.75)
    rates = own if own.any() else _squared(_implied(soles, leg), axes)
    # Soles dip under the floor here and there, so an origin that is about as low tells it better.
    start = np.mean([sole.mean(axis=0) for each in soles[: 1 if own.any() else None] for sole in each], axis=0)
    start[2] = floor * (abs(floor) > leg / 3)
    return Stride(own, rates, start, leg, is_short, is_loop=bool(seam < leg / 10 + step))


def _squared(rates: Floats, axes: Points) -> Floats:
    """Turn rates on to an axis that they nearly follow. A limp in a clip is no reason to veer."""
    for axis in (each for each in unit(axes, axes) if abs(each[2]) < _VEER):
        axis = np.array([*axis[:2], 0, 0]) / norm(axis[:2])
        if np.linalg.norm(rates - (along := axis * (rates @ axis))) < _VEER * np.linalg.norm(rates):
            return np.asarray(along)
    return rates


def _implied(soles: list[list[Points]], leg: float) -> Floats:
    """Return the rates at which the feet that are down slip least, or zeros if the lowest foot mostly is not."""
    touches, count = [touch(sole) for sole in zip(*soles, strict=True)], len(soles) - 1
    heights = np.array([each.lows - each.lows.min() for each in touches])
    slips = np.array([each.ends - each.starts for each in touches])
    # The lowest foot gives a first speed, by which a foot that stands can be told from one that scrapes.
    highs = np.maximum(heights[:, :-1], heights[:, 1:])
    is_lowest = (highs == highs.min(axis=0)) & (highs <= max(LOW * leg, highs.min()))
    way = -np.median(slips[is_lowest], axis=0)
    for _ in range(_REFINEMENTS):
        # A lap counts as a second, whatever its length.
        down = [is_down(*foot, way, leg, count) for foot in zip(heights, slips + way, strict=True)]
        if 2 * np.any(down, axis=0)[is_lowest.any(axis=0)].sum() < is_lowest.any(axis=0).sum():
            return np.zeros(4)
        way = -slips[np.array(down)].mean(axis=0)
    return np.array([*way[:2], 0, 0]) * count
