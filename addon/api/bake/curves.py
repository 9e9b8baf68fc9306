"""Work out the channel values that show recorded motions."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import IDENTITY_4, Floats, Matrices, affine, identities
from ...maths.rotation import channels
from ...maths.rotation.rotations import nearest_rotations
from ...maths.tolerances import SHEAR_TOLERANCE
from .motion import Motion, rotation_channel


class Curves(NamedTuple):
    """By the name of a channel, its values at each frame."""

    ref: TransformRef
    values: dict[str, Floats]


@dataclass
class _Part:
    """An owner or helper, and the matrices without shear that its channels and deltas must give."""

    ref: TransformRef
    mode: str
    matrices: Matrices
    first_linear: Floats  # The first rotation is chosen near this map's.
    signs: Floats
    first_rotation: tuple[float, ...]
    delta_turns: Matrices = field(default_factory=lambda: IDENTITY_4[None])
    delta_scales: Floats = field(default_factory=lambda: np.ones((1, 3)))


def is_sheared(motion: Motion) -> bool:
    return _has_shear(motion.needed())


def _has_shear(matrices: Matrices) -> bool:
    return bool(channels.shear_of(matrices[:, :3, :3]).max() > SHEAR_TOLERANCE)


def curves_for(motions: list[Motion], helpers: Mapping[TransformRef, TransformRef]) -> Iterator[Curves]:
    """Yield the curves of these owners and of their helpers."""
    parts, sheared = [], []
    for motion in motions:
        helper = helpers.get(motion.ref)
        needed = motion.needed(by_helper=bool(helper))
        if helper and (motion.helper or not helper.bone or _has_shear(needed)):
            sheared.append(motion)
            continue
        parts.append(_owner_part(motion, needed, motion.first_channels()[:3, :3], motion.signs))
        if helper:  # Only other clips need it, so this one plays alike once it is gone.
            still, plain = identities(len(needed)), np.ones_like(motion.signs)
            parts.append(_Part(helper, helper.owner.rotation_mode, still, still[0, :3, :3], plain, _at_rest(helper)))
    if sheared:
        parts += _shared_with_helpers(sheared, helpers)
    for mode in dict.fromkeys(part.mode for part in parts):
        yield from _curves([part for part in parts if part.mode == mode], mode)


def _owner_part(motion: Motion, matrices: Matrices, first_linear: Floats, signs: Floats) -> _Part:
    first, deltas = motion.first_values[rotation_channel(motion.mode)], (motion.delta_turns, motion.delta_scales)
    return _Part(motion.ref, motion.mode, matrices, first_linear, signs, first, *deltas)


def _shared_with_helpers(motions: list[Motion], helpers: Mapping[TransformRef, TransformRef]) -> Iterator[_Part]:
    """The owner only turns, into the axes along which its helper stretches. The helper does all the rest."""
    needed = np.stack([motion.needed(by_helper=True) for motion in motions], axis=1)
    all_turns = channels.squaring_turns(needed[..., :3, :3])
    for index, motion in enumerate(motions):
        turns = affine(all_turns[:, index], np.zeros((len(needed), 3)))
        helper, stretched, plain = helpers[motion.ref], needed[:, index] @ turns, np.ones_like(motion.signs)
        yield _Part(helper, helper.owner.rotation_mode, stretched, stretched[0, :3, :3], plain, _at_rest(helper))
        turns_back = turns.transpose(0, 2, 1)
        signs = _signs_of(motion.delta_scales) * plain
        yield _owner_part(motion, turns_back, turns_back[0, :3, :3], signs)


def _at_rest(helper: TransformRef) -> tuple[float, ...]:
    name = rotation_channel(helper.owner.rotation_mode)
    return tuple(helper.owner.bl_rna.properties[name].default_array)


def _curves(parts: list[_Part], mode: str) -> Iterator[Curves]:
    matrices = np.stack([part.matrices for part in parts], axis=1)
    signs = np.stack([part.signs * _signs_of(part.delta_scales) for part in parts], axis=1)
    start = nearest_rotations(np.stack([part.first_linear for part in parts]) * signs[0, :, None])
    rotations, scales = channels.rotations_and_scales(matrices[..., :3, :3], signs, start)
    for index, part in enumerate(parts):
        rotations[:, index] = part.delta_turns[:, :3, :3].transpose(0, 2, 1) @ rotations[:, index]
    spelt = _spelt(rotations, mode, np.nan_to_num([part.first_rotation for part in parts]))
    for index, part in enumerate(parts):
        values = {
            "location": matrices[:, index, :3, 3] - part.delta_turns[:, :3, 3],
            rotation_channel(mode): spelt[:, index],
            "scale": scales[:, index] / np.where(part.delta_scales == 0, 1, part.delta_scales),
        }
        yield Curves(part.ref, values)


def _spelt(rotations: Floats, mode: str, start: Floats) -> Floats:
    if mode == "QUATERNION":
        return channels.quaternion_curves(rotations, start)
    if mode == "AXIS_ANGLE":
        return channels.axis_angle_curves(rotations, start)
    return channels.euler_curves(rotations, np.full(len(start), EULER_ORDERS.index(mode)), start)


def _signs_of(scales: Floats) -> Floats:
    return np.where(scales < 0, -1.0, 1.0)
