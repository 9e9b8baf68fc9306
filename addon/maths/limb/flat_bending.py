"""Bend a chain in one plane. A joint can change sides there only by going through straight."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import atan2, copysign, cos, hypot, pi, radians, sin, sqrt

from ..scalar import ZERO, Affine, Vector, cross, dot, origin_of, scaled, subtract, unit
from ..tolerances import IN_LINE, LEAST_RATIO
from .bending import Bending, Goal, Segments, rest_angles
from .directions import angle_about, rolled
from .folding import fold, fold_limit
from .hinges import hinge_fade, hinge_of, straightness

_SLIGHT = sin(radians(2.5))  # Less than this is no bend, but the steps in depth that keep a draw order.
_FACING = 0.5  # The cosine within which a hinge stands on the plane.


def plane_normal(poses: Sequence[Affine], rests: tuple[Affine, ...] | None, depth: Vector) -> Vector:
    """Return the normal of the plane in which a chain is bent, or `depth` if it is straight or drawn flat."""
    directions = [unit(subtract(origin_of(after), origin_of(before)), ZERO) for before, after in pairwise(poses)]
    if len(directions) == 1 or all(abs(dot(direction, depth)) < _SLIGHT for direction in directions):
        return depth
    normal = max((cross(*pair) for pair in pairwise(directions)), key=lambda each: dot(each, each))
    if (sine := sqrt(dot(normal, normal))) > _SLIGHT:
        return scaled(normal, 1 / sine)
    hinge = hinge_of(poses, rests, 1, directions[0])
    return hinge.axis if hinge.angle > _SLIGHT else depth


def bend_flat(limb: Segments, goal: Goal, normal: Vector) -> Bending:
    """Bend a chain whose directions lie across the normal, as the goal's does."""
    lengths, directions = limb.lengths, limb.directions
    side = cross(goal.direction, normal)
    if len(lengths) == 1:
        return Bending([(directions[0], normal, goal.direction, normal)], limb.span, side)
    angles = [angle_about(normal, *pair) for pair in pairwise(directions)]
    limits = [fold_limit(abs(angle), goal.bend_max, goal.share) for angle in angles]

    def folded(shape: list[float]) -> list[float]:
        rolls = [0.0 if angle >= 0 else pi for angle in shape]
        return list(map(copysign, fold(lengths, [abs(angle) for angle in shape], rolls, limits, goal.span), shape))

    shape, fade = _hinged(limb, angles, normal), 0.0
    bends = folded(shape or angles)
    if shape and (fade := hinge_fade(goal.displacement, sum(lengths), limb.span)) < 1:
        bends = [own + fade * (bend - own) for own, bend in zip(folded(angles), bends, strict=True)]
    side = scaled(side, copysign(1, (shape or angles)[len(lengths) // 2 - 1]))
    factor = 1 - 2 * (goal.share + (1 - goal.share) * fade) if goal.flip else 1.0
    if goal.pole and dot(goal.pole, side) < 0:
        factor *= 1 - 2 * goal.pole_share
        side = scaled(side, copysign(1, 1 - 2 * goal.pole_share))

    headings = list(accumulate((factor * bend for bend in bends), initial=0.0))
    x = sum(length * cos(heading) for length, heading in zip(lengths, headings, strict=True))
    y = sum(length * sin(heading) for length, heading in zip(lengths, headings, strict=True))
    span = hypot(x, y)
    chord = atan2(y, x) if span > LEAST_RATIO * lengths[0] else headings[-1] / 2
    swings = [
        (direction, normal, rolled(goal.direction, normal, heading - chord), normal)
        for direction, heading in zip(directions, headings, strict=True)
    ]
    return Bending(swings, span, side)


def _hinged(limb: Segments, angles: list[float], normal: Vector) -> list[float] | None:
    """Return the shape that its hinges give a nearly straight chain, or None if its own counts."""
    total = sum(map(abs, angles))
    hinges = [hinge_of(limb.poses, limb.rests, joint + 1, limb.directions[joint]) for joint in range(len(angles))]
    facings = [dot(hinge.axis, normal) for hinge in hinges]
    standing = [hinge.limits for hinge, facing in zip(hinges, facings, strict=True) if abs(facing) > _FACING]
    if (straightness(total, 0.0, max(standing)) < 0.5) if standing else (total > IN_LINE):
        return None
    # With nothing to go by, left and right limbs bend as each other's mirror.
    guess = -1.0 if limb.rests and limb.rests[-1][3] - limb.rests[0][3] < -IN_LINE * limb.span else 1.0
    at_rest = [hinge.angle * (abs(facing) > _FACING) for hinge, facing in zip(hinges, facings, strict=True)]
    return [
        copysign(angle, facing if abs(facing) > _FACING else guess)
        for angle, facing in zip(rest_angles(at_rest, total), facings, strict=True)
    ]
