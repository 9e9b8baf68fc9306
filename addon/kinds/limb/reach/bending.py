"""Bend a chain, so that it points in a direction and has a span. Lengths do not change here. All is in rig space.

In space, the chain is straightened in its own plane, bent again in the plane that its hinge asks for, carried to the
goal by the shortest arc, and swivelled to the pole. So a knee that changes sides does not roll its bones. In a plane, a
joint can change sides only by going through straight.
"""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import atan2, copysign, cos, hypot, pi, radians, remainder, sin, sqrt, tau
from typing import NamedTuple

from ....maths.limb.directions import across, angle_about, any_across, rolled, swung, turned
from ....maths.scalar import ZERO, Affine, Vector, add, cross, dot, origin_of, scaled, subtract, unit
from ....maths.tolerances import IN_LINE, LEAST_RATIO, ROUNDING, SAME_ANGLE
from .folding import fold, fold_limit, span_of_two
from .hinges import CLEARLY_BENT, guessed_hinge, hinge_fade, hinge_of, straightness

_SLIGHT = sin(radians(2.5))  # Less than this is no bend, but the steps in depth that keep a draw order.
_FACING = 0.5  # The cosine within which a hinge stands on the plane.
# A joint that is exactly backwards could come round either way. Deciding a little off that keeps rounding out of it.
_WAY_ROUND = 0.1
_LEAST_OFFSET = 0.01  # Of the length. A middle joint nearer than this to the line says too little about the side.


class Segments(NamedTuple):
    """A chain as it comes in."""

    poses: Sequence[Affine]
    rests: tuple[Affine, ...] | None
    directions: list[Vector]
    lengths: list[float]
    chord: Vector  # The direction from the base to the end.
    span: float


class Goal(NamedTuple):
    """What is asked of a chain."""

    direction: Vector
    span: float
    displacement: float  # How far this takes the end from its input.
    pole: Vector | None  # From the base.
    pole_share: float
    flip: bool
    bend_max: float
    share: float  # How far the target is in charge. Without it, a chain whose end stays does not change.


# A segment's direction and the normal of its bend, as it comes in and as it goes out.
Swing = tuple[Vector, Vector, Vector, Vector]


class Bending(NamedTuple):
    swings: list[Swing]
    span: float  # What the chain could make of the goal's.
    side: Vector  # Across the goal's direction: where a pole would stand that changes nothing.


def bending_of(limb: Segments, goal: Goal, normal: Vector | None) -> Bending:
    """Bend a chain: across the normal if there is one, else in space."""
    if normal:
        return bend_flat(limb, goal, normal)
    return bend_two(limb, goal) if len(limb.lengths) == 2 else bend_many(limb, goal)


def bend_two(limb: Segments, goal: Goal) -> Bending:
    """Do what `bend_many` does, for two segments and in closed form."""
    poses, rests, (upper, lower), (first, second), chord, span = limb
    direction, wanted, displacement, pole, pole_share, flip, bend_max, share = goal
    normal = x, y, z = cross(upper, lower)
    sine = sqrt(x * x + y * y + z * z)
    angle = atan2(sine, dot(upper, lower))
    to_hinge = weight = fade = 0.0
    if sine <= LEAST_RATIO:
        normal, weight = hinge_of(poses, rests, 1, upper).axis, float(angle < CLEARLY_BENT)
    else:
        normal = x / sine, y / sine, z / sine
        if angle < CLEARLY_BENT:
            hinge = hinge_of(poses, rests, 1, upper)
            off = _way_round(angle_about(upper, normal, hinge.axis))
            weight = straightness(angle * cos(off), angle * sin(off), hinge.limits)
            to_hinge = weight * off
    if weight:
        fade = hinge_fade(displacement, first + second, span)
    swivel = fade * to_hinge + (pi * (share + (1 - share) * weight * fade) if flip else 0.0)

    if pole_share == 1 and pole and (side := across(pole, direction, ROUNDING)):
        facing = cross(side, direction)
    else:
        chord = chord if span > LEAST_RATIO * first else cross(normal, upper)
        facing = swung(rolled(normal, chord, to_hinge) if to_hinge else normal, chord, direction, normal)
        side = cross(direction, facing)
        if pole and (pole_side := across(pole, direction, ROUNDING)):
            facing = rolled(facing, direction, pole_share * angle_about(direction, side, pole_side))
            side = cross(direction, facing)
    outward = side
    if swivel != to_hinge:
        facing = rolled(facing, direction, swivel - to_hinge)
        outward = cross(direction, facing)

    if wanted < span or bend_max < pi:
        wanted = max(wanted, span_of_two(first, second, fold_limit(angle, bend_max, share)))
    along = (wanted + (first - second) * (first + second) / wanted) / 2 if wanted > LEAST_RATIO * first else 0.0
    height = sqrt(max((first - along) * (first + along), 0.0))
    (u, v, w), (x, y, z) = direction, outward
    a, b, c, d = along / first, height / first, (wanted - along) / second, -height / second
    before = (rolled(normal, upper, swivel), rolled(normal, lower, swivel)) if swivel else (normal, normal)
    swings = [
        (upper, before[0], (a * u + b * x, a * v + b * y, a * w + b * z), facing),
        (lower, before[1], (c * u + d * x, c * v + d * y, c * w + d * z), facing),
    ]
    return Bending(swings, wanted, side)


def bend_many(limb: Segments, goal: Goal) -> Bending:
    """Bend a chain of any length."""
    poses, rests, directions, lengths, chord, span = limb
    if len(lengths) == 1:
        return _aim_one(limb, goal)
    hinges = [hinge_of(poses, rests, joint, directions[joint - 1]) for joint in range(1, len(lengths))]

    # Each segment has a mark that the joints carry along the chain. A joint's roll is its axis's angle from the mark.
    marks, angles, rolls, offs = [hinges[0].axis], [], [], []
    for before, after, hinge in zip(directions, directions[1:], hinges, strict=False):
        normal = cross(before, after)
        sine = sqrt(dot(normal, normal))
        normal = scaled(normal, 1 / sine) if sine > LEAST_RATIO else hinge.axis
        angles.append(atan2(sine, dot(before, after)))
        rolls.append(angle_about(before, marks[-1], normal))
        offs.append(_way_round(angle_about(before, normal, hinge.axis)))
        marks.append(turned(marks[-1], normal, angles[-1]))
    about = sum(abs(angle * cos(off)) for angle, off in zip(angles, offs, strict=True))
    sideways = sum(abs(angle * sin(off)) for angle, off in zip(angles, offs, strict=True))
    weight = straightness(about, sideways, max(hinge.limits for hinge in hinges))
    fade = hinge_fade(goal.displacement, sum(lengths), span)
    at_rest = rest_angles([hinge.angle for hinge in hinges], sum(angles))
    limits = [fold_limit(angle, goal.bend_max, goal.share) for angle in angles]
    first_axis = rolled(marks[0], directions[0], rolls[0])
    chord = chord if span > LEAST_RATIO * lengths[0] else cross(first_axis, directions[0])
    mark = swung(marks[0], directions[0], chord, first_axis)

    def shaped(share: float, flip: float) -> tuple[list[Swing], float]:
        """Bend the chain along its own chord, by this share as its hinges have it."""
        new_rolls = [roll + share * off + flip for roll, off in zip(rolls, offs, strict=True)]
        shape = [angle + share * (rest - angle) for angle, rest in zip(angles, at_rest, strict=True)]
        frames = _laid_out(chord, mark, fold(lengths, shape, new_rolls, limits, goal.span), new_rolls)
        end = ZERO
        for (direction, _), length in zip(frames, lengths, strict=True):
            end = add(end, direction, length)
        reached, axis = sqrt(dot(end, end)), frames[0][1]
        end = scaled(end, 1 / reached) if reached > LEAST_RATIO * lengths[0] else cross(axis, chord)
        segments = zip(directions, marks, (new_rolls[0], *new_rolls), frames, strict=True)
        return [
            (old, rolled(old_mark, old, roll), swung(new, end, chord, axis), swung(normal, end, chord, axis))
            for old, old_mark, roll, (new, normal) in segments
        ], reached

    flip = pi * (goal.share + (1 - goal.share) * weight * fade) if goal.flip else 0.0
    swings, reached = shaped(weight * fade, flip)
    side = _middle_side(swings if weight * fade == weight and not flip else shaped(weight, 0.0)[0], lengths, chord)
    return _carried(swings, reached, chord, side, first_axis, goal)


def rest_angles(angles: list[float], total: float) -> list[float]:
    """Share a total bend among joints as they are bent at rest, or evenly if none is."""
    shares = angles if any(angles) else [1.0] * len(angles)
    factor = (total + SAME_ANGLE) / sum(shares)
    return [share * factor for share in shares]


def _way_round(angle: float) -> float:
    return remainder(angle - _WAY_ROUND, tau) + _WAY_ROUND


def _aim_one(limb: Segments, goal: Goal) -> Bending:
    direction = limb.chord
    axis = guessed_hinge(limb.poses[0], direction).axis
    return _carried([(direction, axis, direction, axis)], limb.span, direction, cross(direction, axis), axis, goal)


def _laid_out(direction: Vector, mark: Vector, angles: list[float], rolls: list[float]) -> list[tuple[Vector, Vector]]:
    """Return each segment's direction, and the axis of the joint that it hangs from or, for the first, ends in."""
    frames = [(direction, rolled(mark, direction, rolls[0]))]
    for angle, roll in zip(angles, rolls, strict=True):
        axis = rolled(mark, direction, roll)
        direction, mark = rolled(direction, axis, angle), turned(mark, axis, angle)
        frames.append((direction, axis))
    return frames


def _middle_side(swings: list[Swing], lengths: list[float], chord: Vector) -> Vector:
    """Return the direction across the chord in which the middle joint stands."""
    middle, offset = len(lengths) // 2, ZERO
    for (_, _, direction, _), length in zip(swings[:middle], lengths, strict=False):
        offset = add(offset, direction, length)
    # The joint of a zigzag can cross the line. The side that its corner points to does not change then.
    corner = unit(cross(chord, swings[middle][3]), ZERO)
    offset = add(offset, corner, max(_LEAST_OFFSET * sum(lengths) - dot(offset, corner), 0.0))
    return across(offset, chord) or any_across(chord)


def _carried(swings: list[Swing], span: float, chord: Vector, side: Vector, axis: Vector, goal: Goal) -> Bending:
    """Turn a chain that is bent along its chord to the goal, and swivel it to the pole."""
    direction = goal.direction
    new_side = swung(side, chord, direction, axis)
    if goal.pole and (pole_side := across(goal.pole, direction, ROUNDING)):
        new_side = rolled(new_side, direction, goal.pole_share * angle_about(direction, new_side, pole_side))
    normal, new_normal = cross(side, chord), cross(new_side, direction)

    def carried(vector: Vector) -> Vector:
        in_plane = add(scaled(direction, dot(vector, chord)), new_side, dot(vector, side))
        return add(in_plane, new_normal, dot(vector, normal))

    return Bending([(old, mark, carried(new), carried(axis)) for old, mark, new, axis in swings], span, new_side)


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
