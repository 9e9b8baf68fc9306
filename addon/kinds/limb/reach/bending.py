"""Bend a chain, so that it points in a direction and has a span. Lengths do not change here. All is in rig space.

In space, the chain is straightened in its own plane, bent again in the plane that its hinge asks for, carried to the
goal by the shortest arc, and swivelled to the pole. So a knee that changes sides does not roll its bones. In a plane, a
joint can change sides only by going through straight.

A limb with a Bend Side takes its shape from `sides`. Any other keeps its animated plane unless it is nearly straight.
"""

from cmath import phase, rect
from collections.abc import Sequence
from itertools import accumulate, pairwise
from math import atan2, copysign, cos, hypot, pi, radians, sin, sqrt
from typing import NamedTuple

from ....maths.limb.directions import across, angle_about, any_across, rolled, swung, turned
from ....maths.scalar import ZERO, Vector, add, cross, dot, origin_of, scaled, subtract, unit
from ....maths.tolerances import IN_LINE, LEAST_RATIO, ROUNDING, SAME_ANGLE
from .folding import fold, fold_limit, fold_shut, leanings, span_of_two, towards_hinges, way_round
from .hinges import (
    CLEARLY_BENT,
    HALF_BELIEVED,
    Hinge,
    Limb,
    guessed_hinge,
    hinge_fade,
    hinge_of,
    outward_way,
    smooth,
    straightness,
)
from .sides import POLE_SLACK, hinged_bend, hinged_shape

_SLIGHT = sin(radians(2.5))  # Less than this is no bend, but the steps in depth that keep a draw order.
_FACING = 0.5  # The cosine within which a hinge stands on the plane.
_LEAST_OFFSET = 0.01  # Of the length. A middle joint nearer than this to the line says too little about the side.


class Segments(NamedTuple):
    """The lines from joint to joint, as they come in."""

    limb: Limb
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


def bending_of(segments: Segments, goal: Goal, normal: Vector | None) -> Bending:
    """Bend a chain: across the normal if there is one, else in space."""
    if normal:
        return bend_flat(segments, goal, normal)
    return bend_two(segments, goal) if len(segments.lengths) == 2 else bend_many(segments, goal)


def bend_two(segments: Segments, goal: Goal) -> Bending:
    """Do what `bend_many` does, for two segments and in closed form."""
    limb, (upper, lower), (first, second), chord, span = segments
    direction, wanted, displacement, pole, pole_share, flip, bend_max, share = goal
    normal = x, y, z = cross(upper, lower)
    sine = sqrt(x * x + y * y + z * z)
    angle = atan2(sine, dot(upper, lower))
    normal = (x / sine, y / sine, z / sine) if sine > LEAST_RATIO else hinge_of(limb, 1, upper).axis
    to_hinge = swivel = weight = 0.0
    if limb.sides:
        to_hinge, swivel = _rolls_to_side(segments, goal, normal)
    elif angle < CLEARLY_BENT:
        hinge = hinge_of(limb, 1, upper)
        off = way_round(angle_about(upper, normal, hinge.axis))
        weight = straightness(angle * cos(off), angle * sin(off), hinge.limits)
        to_hinge, weight = weight * off, weight * hinge_fade(displacement, first + second, span)
        swivel = weight * off
    if flip:
        swivel += pi * (share + (1 - share) * weight)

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


def _rolls_to_side(segments: Segments, goal: Goal, normal: Vector) -> tuple[float, float]:
    """Return how far two segments with a Bend Side roll their bend: to where the pole is read, and for the goal."""
    limb, (upper, _), (first, second), _, span = segments
    length, way = first + second, outward_way(limb.rests, limb.joints[1], limb.sides[0])
    slack, wanted = max(length - span, 0.0), length - goal.span
    off = angle_about(upper, normal, hinge_of(limb, 1, upper).axis)
    to_pole = off + phase(hinged_bend(rect(1, -off), slack, max(wanted, POLE_SLACK * length), way))
    off += _flipped_hinges(goal)
    return to_pole, off + phase(hinged_bend(rect(1, -off), slack, wanted, way))


def _flipped_hinges(goal: Goal) -> float:
    """Return the roll that Flip gives to stored hinges. As far as a target leads, it flips the whole limb instead."""
    return pi * (1 - goal.share) * goal.flip


def bend_many(segments: Segments, goal: Goal) -> Bending:
    """Bend a chain of any length."""
    limb, directions, lengths, chord, span = segments
    if len(lengths) == 1:
        axis = guessed_hinge(limb.poses[0], chord).axis
        return _carried([(chord, axis, chord, axis)], span, chord, cross(chord, axis), axis, goal)
    hinges = [hinge_of(limb, joint, directions[joint - 1]) for joint in range(1, len(lengths))]
    marks, bends, axes = _measured_bends(directions, hinges)
    hinged = _hinged(hinges, axes, total := sum(map(abs, bends)))
    first_axis = rolled(marks[0], directions[0], phase(bends[0]))
    chord = chord if span > LEAST_RATIO * lengths[0] else cross(first_axis, directions[0])
    mark, middle = swung(marks[0], directions[0], chord, first_axis), len(lengths) // 2 - 1

    def shaped(shape: Sequence[complex], flip: float) -> tuple[list[Swing], float, Vector]:
        """Fold a shape along the chain's own chord. Return its span and side too."""
        folded, leans = _folded(segments, goal, shape, hinges, axes, bends)
        rolls = [flip + phase(bend or own or axis) for bend, own, axis in zip(folded, shape, axes, strict=True)]
        frames = _laid_out(chord, mark, [abs(bend) for bend in folded], rolls)
        end = ZERO
        for (direction, _), length in zip(frames, lengths, strict=True):
            end = add(end, direction, length)
        reached, axis = hypot(*end), frames[0][1]
        end = scaled(end, 1 / reached) if reached > LEAST_RATIO * lengths[0] else cross(axis, chord)
        swings = [
            (old, rolled(old_mark, old, roll), swung(new, end, chord, axis), swung(normal, end, chord, axis))
            for old, old_mark, roll, (new, normal) in zip(directions, marks, (rolls[0], *rolls), frames, strict=True)
        ]
        lean = phase(leans[middle]) - rolls[middle] if leans[middle] else 0.0
        return swings, reached, _middle_side(swings, lengths, chord, lean)

    if limb.sides:
        way, flipped = outward_way(limb.rests, limb.joints[1], limb.sides[0]), rect(1, _flipped_hinges(goal))
        shape = hinged_shape(lengths, bends, [flipped * each for each in hinged], span, goal.span, way)
        swings, reached, _ = shaped(shape, pi * goal.share * goal.flip)
        # The joint of a zigzag may go through straight, or across the line. Its hinge does neither.
        side = cross(chord, rolled(mark, chord, phase(axes[middle])))
        return _carried(swings, reached, chord, side, first_axis, goal)

    on_hinges = [bend / axis for bend, axis in zip(bends, axes, strict=True)]
    about, sideways = sum(abs(bend.real) for bend in on_hinges), sum(abs(bend.imag) for bend in on_hinges)
    weight = straightness(about, sideways, max(hinge.limits for hinge in hinges))
    fade = hinge_fade(goal.displacement, sum(lengths), span)
    share, evenness = weight * fade, fade * _evenness(goal, total)
    flip = pi * (goal.share + (1 - goal.share) * share) if goal.flip else 0.0
    swings, reached, side = shaped(towards_hinges(bends, hinged, share, max(share, evenness)), flip)
    if flip or share != weight:
        side = shaped(towards_hinges(bends, hinged, weight, max(weight, evenness)), 0.0)[2]
    return _carried(swings, reached, chord, side, first_axis, goal)


def _measured_bends(directions: list[Vector], hinges: list[Hinge]) -> tuple[list[Vector], list[complex], list[complex]]:
    """Return a mark for each segment, and the joints' bends and hinges, whose phases count from those.

    The joints carry one mark along the chain, without rolling it.
    """
    marks, bends, axes = [hinges[0].axis], [], []
    for before, after, hinge in zip(directions, directions[1:], hinges, strict=False):
        sine = hypot(*(normal := cross(before, after)))
        normal = scaled(normal, 1 / sine) if sine > LEAST_RATIO else hinge.axis
        angle = atan2(sine, dot(before, after))
        bends.append(rect(angle, angle_about(before, marks[-1], normal)))
        axes.append(rect(1, angle_about(before, marks[-1], hinge.axis)))
        marks.append(turned(marks[-1], normal, angle))
    return marks, bends, axes


def _hinged(hinges: list[Hinge], axes: Sequence[complex], total: float) -> list[complex]:
    """Share a total bend among the hinges as they are bent at rest, or evenly if none is."""
    shares = [hinge.angle for hinge in hinges] if any(hinge.angle for hinge in hinges) else [1.0] * len(hinges)
    factor = (total + SAME_ANGLE) / sum(shares)
    return [share * factor * axis for share, axis in zip(shares, axes, strict=True)]


def _evenness(goal: Goal, bent: float) -> float:
    """Return how far a chain with a pole shares its fold as at rest. Folding would magnify a slight bend's noise."""
    return goal.pole_share * smooth(1 - bent / CLEARLY_BENT) if goal.pole else 0.0


def _folded(
    segments: Segments,
    goal: Goal,
    shape: Sequence[complex],
    hinges: list[Hinge],
    axes: Sequence[complex],
    own: Sequence[complex],
) -> tuple[list[complex], list[complex]]:
    """Return the bends that give a shape the goal's span, and the way in which each joint leans. `own` are animated."""
    leans = leanings(shape, hinges, axes)
    if len(shape) == 2 and segments.limb.sides and goal.span < segments.span and goal.bend_max >= pi - SAME_ANGLE:
        return fold_shut(segments.lengths, shape, _hinged(hinges, axes, 1.0), segments.span, goal.span), leans
    limits = [fold_limit(abs(bend), goal.bend_max, goal.share) for bend in own]
    return fold(segments.lengths, shape, leans, limits, goal.span), leans


def _laid_out(direction: Vector, mark: Vector, angles: list[float], rolls: list[float]) -> list[tuple[Vector, Vector]]:
    """Return each segment's direction, and the axis of the joint that it hangs from or, for the first, ends in."""
    frames = [(direction, rolled(mark, direction, rolls[0]))]
    for angle, roll in zip(angles, rolls, strict=True):
        axis = rolled(mark, direction, roll)
        direction, mark = rolled(direction, axis, angle), turned(mark, axis, angle)
        frames.append((direction, axis))
    return frames


def _middle_side(swings: list[Swing], lengths: list[float], chord: Vector, lean: float) -> Vector:
    """Return the direction across the chord in which the middle joint stands. `lean` rolls its axis to a side."""
    middle, offset = len(lengths) // 2, ZERO
    for (_, _, direction, _), length in zip(swings[:middle], lengths, strict=False):
        offset = add(offset, direction, length)
    # The joint of a zigzag can cross the line. The side that its corner points to does not change then.
    corner = unit(cross(chord, rolled(swings[middle][3], swings[middle][2], lean)), ZERO)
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


def plane_normal(limb: Limb, depth: Vector) -> Vector:
    """Return the normal of the plane in which a chain is bent, or `depth` if it is straight or drawn flat."""
    places = [origin_of(limb.poses[index]) for index in limb.joints]
    directions = [unit(subtract(after, before), ZERO) for before, after in pairwise(places)]
    if len(directions) == 1 or all(abs(dot(direction, depth)) < _SLIGHT for direction in directions):
        return depth
    normal = max((cross(*pair) for pair in pairwise(directions)), key=lambda each: dot(each, each))
    if (sine := hypot(*normal)) > _SLIGHT:
        return scaled(normal, 1 / sine)
    hinge = hinge_of(limb, 1, directions[0])
    return hinge.axis if hinge.angle > _SLIGHT else depth


def bend_flat(segments: Segments, goal: Goal, normal: Vector) -> Bending:
    """Bend a chain whose directions lie across the normal, as the goal's does."""
    _, directions, lengths, _, span = segments
    side = cross(goal.direction, normal)
    if len(lengths) == 1:
        return Bending([(directions[0], normal, goal.direction, normal)], span, side)
    angles = [angle_about(normal, *pair) for pair in pairwise(directions)]
    hinges = [_flat_hinge(segments, joint, normal) for joint in range(1, len(lengths))]
    axes, total = [dot(hinge.axis, normal) for hinge in hinges], sum(map(abs, angles))
    past_straight = total - max(IN_LINE, *(HALF_BELIEVED * hinge.limits[0] for hinge in hinges))
    is_straight, hinged = past_straight <= 0, _hinged(hinges, axes, total)
    fade = hinge_fade(goal.displacement, sum(lengths), span)
    shaped: Sequence[complex]
    if is_hinged := len(angles) > 1 and bool(segments.limb.sides):
        shaped, is_straight = hinged_shape(lengths, angles, hinged, span, goal.span, 1.0), False
    else:
        shaped = hinged if is_straight else towards_hinges(angles, hinged, 0.0, fade * _evenness(goal, past_straight))
    shape = [bend.real for bend in shaped]

    def folded(shape: list[float]) -> list[float]:
        return [bend.real for bend in _folded(segments, goal, shape, hinges, axes, angles)[0]]

    bends, middle = folded(shape), len(lengths) // 2 - 1
    if is_straight and fade < 1:
        bends = [own + fade * (bend - own) for own, bend in zip(folded(angles), bends, strict=True)]
    way = axes[middle] if is_hinged else leanings(shape, hinges, axes)[middle].real or shape[middle]
    side = scaled(side, copysign(1, way))
    factor = 1 - 2 * (goal.share + (1 - goal.share) * fade * is_straight) if goal.flip else 1.0
    if goal.pole and dot(goal.pole, side) < 0:
        factor *= 1 - 2 * goal.pole_share
        side = scaled(side, copysign(1, 1 - 2 * goal.pole_share))

    headings = list(accumulate((factor * bend for bend in bends), initial=0.0))
    end = sum(map(rect, lengths, headings))
    chord = phase(end) if abs(end) > LEAST_RATIO * lengths[0] else headings[-1] / 2
    swings = [
        (direction, normal, rolled(goal.direction, normal, heading - chord), normal)
        for direction, heading in zip(directions, headings, strict=True)
    ]
    return Bending(swings, abs(end), side)


def _flat_hinge(segments: Segments, joint: int, normal: Vector) -> Hinge:
    """Return a joint's hinge along the normal or against it. One that does not stand on the plane says nothing."""
    hinge, rests = hinge_of(segments.limb, joint, segments.directions[joint - 1]), segments.limb.rests
    if abs(facing := dot(hinge.axis, normal)) > _FACING:
        return hinge._replace(axis=scaled(normal, copysign(1, facing)))
    # With nothing to go by, left and right limbs bend as each other's mirror.
    is_right = rests and rests[-1][3] - rests[0][3] < -IN_LINE * segments.span
    return Hinge(scaled(normal, -1.0 if is_right else 1.0), 0.0, (0.0, 0.0))
