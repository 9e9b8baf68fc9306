"""A character at one frame, in the world, as it is without the walk."""

from collections.abc import Sequence
from math import copysign, dist
from typing import NamedTuple

from ..arrays import Points, as_matrix
from ..limb.shins import Shin, peg_of, shin_of
from ..scalar import ZERO, Affine, Vector, add, dot, scaled, transform, unit
from ..tolerances import IN_LINE
from .change import Change, Move, in_plan, tilt_to


class Leg(NamedTuple):
    hip: Vector
    ankle: Vector
    length: float
    sole: Points  # The foot's skin, in the same order at every frame.
    low: float  # The height of the lowest of that.
    shin: Shin | None
    has_foot: bool  # Without one, the end of the shin is its sole.

    @property
    def middle(self) -> complex:
        """The middle of the foot, as seen from above."""
        return in_plan(((self.sole.min(axis=0) + self.sole.max(axis=0)) / 2).tolist())


class Sample(NamedTuple):
    legs: tuple[Leg, ...]
    middle: Vector  # Between the hips.
    size: float  # The mean length of the legs.
    roots: tuple[float, ...]  # The heights of what its floor may rise and fall with. The first is its own origin.
    ground: Affine
    righting: Change  # What has been done to all these, to level the clip's floor.


def sample_of(
    joints: Sequence[Sequence[Vector]],
    soles: Sequence[Points],
    shins: Sequence[Points],
    roots: Sequence[Vector],
    up: Vector,
    ground: Affine,
) -> Sample:
    """Take each leg's joints from the hip down, its foot's skin and its shin's. `up` is that of the clip's floor."""
    middle, has_feet = ZERO, [bool(len(sole)) for sole in soles]
    soles = [sole if len(sole) else peg_of(leg, shin) for leg, sole, shin in zip(joints, soles, shins, strict=True)]
    for hip, *_ in joints:
        middle = add(middle, hip, 1 / len(joints))
    righting = Change(middle)
    if abs(tilt := tilt_to(up)) > IN_LINE:
        height = dot(middle, up) - min(float((sole @ up).min()) for sole in soles)
        righting = Change(add(middle, up, -height), Move(0j, -tilt))
        array = as_matrix(matrix := righting.matrix())
        joints = [[transform(matrix, each) for each in leg] for leg in joints]
        soles, shins = ([skin @ array[:3, :3].T + array[:3, 3] for skin in skins] for skins in (soles, shins))
        middle, roots = transform(matrix, middle), [transform(matrix, root) for root in roots]
    legs = tuple(
        Leg(leg[0], leg[-1], sum(map(dist, leg, leg[1:])), sole, float(sole[:, 2].min()), shin_of(leg, shin), has)
        for leg, sole, shin, has in zip(joints, soles, shins, has_feet, strict=True)
    )
    size = sum(leg.length for leg in legs) / len(legs)
    return Sample(legs, middle, size, (*(root[2] for root in roots), 0.0), ground, righting)


def up_of(frames: Sequence[Affine]) -> Vector:
    """Return whichever axis of these frames is the most upright."""
    axes = [unit((frame[at], frame[at + 4], frame[at + 8]), ZERO) for frame in frames for at in range(3)]
    axis = max(axes, key=lambda each: abs(each[2]))
    return scaled(axis, copysign(1, axis[2]))
