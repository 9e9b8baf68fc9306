"""The time kinds act in the world, whatever their stack's space."""

from ...maths.limb.turns import partial_map
from ...maths.scalar import (
    Affine,
    add,
    affine,
    change_between,
    compose,
    inverse,
    linear_of,
    multiply,
    origin_of,
    subtract,
    turn,
)
from ..core.step import Pose, Step


def in_world(pose: Pose, step: Step) -> Affine:
    space = step.frames.get("space")
    return compose(space, pose.matrix) if space else pose.matrix


def changed(pose: Pose, step: Step, before: Affine, after: Affine) -> Pose:
    """Return a pose after a change in the world. The part that has not changed stays exactly as it is."""
    space = step.frames.get("space")
    to_space = linear_of(inverse(space)) if space else None
    if (linear := linear_of(after)) != linear_of(before):
        pose = pose.turned(multiply(to_space, linear) if to_space else linear, pose.euler)
    if any(shift := subtract(origin_of(after), origin_of(before))):
        pose = pose.moved(add(pose.position, turn(to_space, shift) if to_space else shift))
    return pose


def part_way(pose: Affine, other: Affine, share: float) -> Affine:
    linear = multiply(partial_map(linear_of(change_between(pose, other)), share), linear_of(pose))
    return affine(linear, add(origin_of(pose), subtract(origin_of(other), origin_of(pose)), share))
