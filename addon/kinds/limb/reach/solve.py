"""Reach, step by step. Every pose, place and direction here is in rig space: see `Chain`."""

from functools import lru_cache
from itertools import pairwise
from math import copysign, dist, exp, hypot, inf
from operator import mul

from ....maths.limb.directions import across, flattened, part_way, rolled, swung
from ....maths.limb.stretch import SHORTEST, width_for
from ....maths.limb.turns import turn_between, twist_about
from ....maths.rotation.rotations import about, partial_turn
from ....maths.scalar import (
    IDENTITY,
    ZERO,
    Affine,
    Linear,
    Vector,
    add,
    affine,
    dot,
    linear_of,
    multiply,
    origin_of,
    scaled,
    subtract,
    transform,
    transposed,
    unit,
)
from ....maths.tolerances import IN_LINE, NOISE, ROUNDING
from ...core.chain import Bent, Chain
from ...core.step import Step, UnsolvableError
from ..declarations import AXES, crossed_message
from .bending import Goal, Segments, Swing, bending_of, plane_normal
from .end import sized_end, target_axes
from .hinges import SIDES, Limb
from .hose import bend_hose

_CONNECTED = (
    "Move Joints cannot move a connected bone from its parent. Disconnect the chain, or set Stretch Mode to Scale."
)


def aim(chain: Chain, step: Step) -> Affine:
    """Return the end's pose, taken to the target by the share `ik`. The constraints above Reach then limit that."""
    end, target, ik = chain.poses[-1], chain.frames.get("target"), step.values["ik"]
    if target is None or ik <= 0:
        return end
    place, linear, normal = origin_of(target), sized_end(chain, step), normal_of(chain, step)
    if normal or ik < 1:
        base = origin_of(chain.poses[0])
        start, offset = flattened(subtract(origin_of(end), base), normal), flattened(subtract(place, base), normal)
        place = add(subtract(origin_of(end), start), part_way(start, offset, ik, normal))
    if step.menus["end_rotation"] == "TARGET" and (change := turn_between(linear, target_axes(chain, step, normal))):
        if normal or ik < 1:
            change = about(*normal, ik * twist_about(change, normal)) if normal else partial_turn(change, ik)
        linear = multiply(change, linear)
    return affine(linear, place)


def bend(chain: Chain, wanted: Affine, step: Step) -> Bent | None:
    """Return the chain bent to its end's wanted pose, or None if nothing asks it to change."""
    _check(chain, step)
    normal = normal_of(chain, step)
    segments = measure(chain, step, normal)
    if step.influence <= 0 or (wanted == chain.poses[-1] and not (chain.frames and step.values["ik"] > 0)):
        return None
    goal, distance = goal_of(segments, chain, wanted, step, normal)
    if goal.pole and step.measured.get("is_walked"):
        goal = goal._replace(pole=_walked_pole(goal.pole, chain, wanted, step, normal))
    if step.values["hose"] and len(segments.lengths) > 1:
        swings, span, _ = bend_hose(segments, goal, normal, step.values["roundness"])
    else:
        swings, span, _ = bending_of(segments, goal, normal)
    swings, stretches = _stretch(swings, segments.lengths, span, goal, distance, step)
    end, poses = _turn_end(chain.poses[-1], wanted, swings[-1], step, goal.pole_share), chain.poses
    if not normal and (step.values["twist"] or len(poses) > len(swings) + 1):
        poses, swings[-1] = _twist(segments.limb, swings, end, step.values["twist"], goal.pole_share)
    return _pose_members(segments, poses, swings, stretches, end, normal, step, goal.share)


# Step 1: measure the chain as it comes in.


def _check(chain: Chain, step: Step) -> None:
    if step.menus["stretch_mode"] == "SCALE":
        if 0 < step.values["volume_max"] < step.values["volume_min"]:
            raise UnsolvableError("MIN_ABOVE_MAX", crossed_message("Width"))
    elif any(chain.connected[1:]):
        raise UnsolvableError("CONNECTED_CHAIN", _CONNECTED)


@lru_cache(maxsize=256)
def joints_among(count: int, twist_bones: tuple[bool, ...]) -> tuple[int, ...]:
    """Return which of so many members and their end are joints. `twist_bones` counts up from the end's parent."""
    twisting = {count - 2 - index for index, is_twist in enumerate(twist_bones) if is_twist}
    return tuple(index for index in range(count) if index == 0 or index not in twisting)


def limb_of(chain: Chain, step: Step) -> Limb:
    joints = joints_among(len(chain.poses), step.values["twist_bones"])
    values = step.values
    sides = tuple([values[name] for name in SIDES]) if any(values["bend_side"]) else ()
    return Limb(chain.poses, chain.rests, joints, sides)


def normal_of(chain: Chain, step: Step) -> Vector | None:
    """Return the normal of the plane that a flat limb stays in; None for any other limb."""
    return plane_normal(limb_of(chain, step), AXES[step.menus["depth_axis"]]) if step.values["planar"] else None


def measure(chain: Chain, step: Step, normal: Vector | None = None) -> Segments:
    """Return a chain's segments, as seen along the normal if there is one."""
    return segments_of(limb_of(chain, step), normal)


def segments_of(limb: Limb, normal: Vector | None) -> Segments:
    places, directions, lengths = [origin_of(limb.poses[index]) for index in limb.joints], [], []
    for before, after in pairwise(places):
        x, y, z = flattened(subtract(after, before), normal)
        lengths.append(length := hypot(x, y, z))
        directions.append((x / length, y / length, z / length) if length else ZERO)
    x, y, z = places[0]
    if not (shortest := min(lengths)) > (least := ROUNDING * max(abs(x) + abs(y) + abs(z), *lengths)):
        index = lengths.index(shortest)
        raise _no_length(index, places[index], places[index + 1], least)
    chord = flattened(subtract(places[-1], places[0]), normal)
    return Segments(limb, directions, lengths, unit(chord, directions[0]), hypot(*chord))


def _no_length(index: int, start: Vector, end: Vector, least: float) -> UnsolvableError:
    segment, offset = f"Segment {index + 1} from the base", subtract(end, start)
    if dot(offset, offset) > least * least:
        message = f"{segment} runs along the depth axis. Choose another Depth Axis, or turn off Planar."
        return UnsolvableError("ALONG_DEPTH_AXIS", message)
    message = (
        f"{segment} has no length. Move its two joints (origins, or bone heads) apart, or shorten the Chain Length."
    )
    return UnsolvableError("ZERO_LENGTH", message)


# Step 2: say what the chain is to do. Step 3, the angles of its joints, is in `bending`.


def goal_of(segments: Segments, chain: Chain, wanted: Affine, step: Step, normal: Vector | None) -> tuple[Goal, float]:
    """Return what the chain is to do, and the distance from its base at which the end is wanted."""
    values, influence, base, span = step.values, step.influence, origin_of(chain.poses[0]), segments.span
    start, offset = scaled(segments.chord, span), flattened(subtract(origin_of(wanted), base), normal)
    if influence < 1:
        offset = part_way(start, offset, influence, normal)
    distance, length = hypot(*offset), sum(segments.lengths)
    direction = scaled(offset, 1 / distance) if distance > ROUNDING * length else segments.chord

    # A straight limb turns the rounding of its target's place into a visible bend.
    noise = NOISE * (length + abs(base[0]) + abs(base[1]) + abs(base[2]))
    if abs(change := distance - span) < 2 * noise:
        distance = span + copysign(2 * max(abs(change) - noise, 0.0), change)

    pole_share = values["ik"] * influence
    share = pole_share if "target" in chain.frames else 0.0
    band = values["softness"] * length
    if share < 1 and band > length - span:
        band -= (1 - share) * (band - max(length - span, 0.0))
    bent_for = _soft_span(distance, length, band)
    displacement = max(dist(offset, start) - noise, abs(bent_for - span) - noise, 0.0)

    pole = chain.frames.get("pole_target") if pole_share else None
    to_pole = flattened(subtract(origin_of(pole), base), normal) if pole else None
    goal = Goal(direction, bent_for, displacement, to_pole, pole_share, values["flip"], values["bend_max"], share)
    return goal, distance


def _walked_pole(pole: Vector, chain: Chain, wanted: Affine, step: Step, normal: Vector | None) -> Vector:
    """Swing a pole with the leg that a Footfall moves. A foot that climbed past the pole would reverse the knee."""
    base = origin_of(chain.poses[0])
    start, end = (flattened(subtract(origin_of(each), base), normal) for each in (aim(chain, step), wanted))
    end = part_way(start, end, step.influence * (1 - step.values["pin"]), normal)
    return swung(pole, start := unit(start, ZERO), unit(end, start), normal or pole)


def _soft_span(distance: float, length: float, band: float) -> float:
    """Return the span that a chain bends for. Within `band` of its length it straightens ever more slowly."""
    if distance <= length - band:
        return distance
    return length - band * exp((length - band - distance) / band) if band > 0 else length


# Step 4: stretch the segments for what bending could not reach, and pin the middle joint.


def _stretch(
    swings: list[Swing], lengths: list[float], span: float, goal: Goal, distance: float, step: Step
) -> tuple[list[Swing], list[float]]:
    """Return the swings, and each segment's length as a share of its own."""
    values, stretch = step.values, 1.0
    if values["stretch"] and distance - span > ROUNDING * span > 0:
        stretch = max(min(1 + values["stretch"] * (distance / span - 1), values["distance_max"] or inf), 1.0)
    if values["pin"] and goal.pole and len(lengths) == 2:
        return _pinned(swings, lengths, stretch, goal, distance, values["pin"] * goal.pole_share)
    return swings, [stretch] * len(lengths)


def _pinned(
    swings: list[Swing], lengths: list[float], stretch: float, goal: Goal, distance: float, share: float
) -> tuple[list[Swing], list[float]]:
    """Take the middle joint towards the pole, and the end with it towards where it is wanted."""
    middle = scaled(swings[0][2], stretch * lengths[0])
    end = add(middle, swings[1][2], stretch * lengths[1])
    middle = add(middle, subtract(goal.pole or middle, middle), share)
    end = add(end, subtract(scaled(goal.direction, distance), end), share)
    pinned, stretches = [], []
    for (old, mark, new, normal), offset, length in zip(swings, (middle, subtract(end, middle)), lengths, strict=True):
        direction = unit(offset, new)
        pinned.append((old, mark, direction, across(normal, direction) or new))
        stretches.append(max(hypot(*offset) / length, SHORTEST))
    return pinned, stretches


# Step 5: turn the end, and share its roll with the members.


def _turn_end(end: Affine, wanted: Affine, last: Swing, step: Step, share: float) -> Linear:
    linear = linear_of(wanted)
    if step.influence < 1 and (back := turn_between(linear, linear_of(end))):
        linear = multiply(partial_turn(back, 1 - step.influence), linear)
    if step.menus["end_rotation"] == "FOLLOW":
        linear = multiply(partial_turn(_turn_of(last), share), linear)
    return linear


def _twist(
    limb: Limb, swings: list[Swing], end: Linear, twist: float, share: float
) -> tuple[tuple[Affine, ...], Swing]:
    """Return the members with the rolls of twist bones, still unswung, and the last segment's swing with its Twist."""
    poses, joints, last, segment = list(limb.poses), limb.joints, swings[-1], len(swings) - 1
    if segment and joints[1] > 1:
        # The roll that the first segment has gained builds up from the base, so that the joint below stays a hinge.
        roll = share * twist_about(_turn_of(swings[0]), swings[0][0])
        for index in range(joints[1] - 1):
            poses[index] = _rolled_member(limb, 0, index, roll * (_along(limb, 0, index + 1) - 1))
    if (twist or joints[-1] - joints[-2] > 1) and (change := turn_between(linear_of(poses[-1]), end)):
        old, mark, new, normal = last
        roll = share * twist_about(multiply(change, transposed(_turn_of(last))), new)
        last = old, rolled(mark, old, -twist * roll), new, normal
        for index in range(joints[-2] + 1, joints[-1]):
            poses[index] = _rolled_member(limb, segment, index, (1 - twist) * roll * _along(limb, segment, index))
    return tuple(poses), last


def _along(limb: Limb, segment: int, index: int) -> float:
    """Return how far along its segment a member stands, from 0 to 1."""
    start, end = (origin_of(limb.poses[each]) for each in limb.joints[segment : segment + 2])
    return min(dist(start, origin_of(limb.poses[index])) / dist(start, end), 1.0)


def _rolled_member(limb: Limb, segment: int, index: int, angle: float) -> Affine:
    """Roll a member about the line to the next, which so stays on its tail; one of no length, about its segment."""
    start, end, here, below = (
        origin_of(limb.poses[each]) for each in (*limb.joints[segment : segment + 2], index, index + 1)
    )
    axis = unit(subtract(below, here) if dist(here, below) > IN_LINE * dist(start, end) else subtract(end, start), ZERO)
    return affine(multiply(about(*axis, angle), linear_of(limb.poses[index])), here)


def _turn_of(swing: Swing) -> Linear:
    return linear_of(_carried(IDENTITY, swing, ZERO))


# Step 6: carry each member along with its segment.


def _pose_members(
    segments: Segments,
    poses: tuple[Affine, ...],
    swings: list[Swing],
    stretches: list[float],
    end: Linear,
    normal: Vector | None,
    step: Step,
    share: float,
) -> Bent:
    values, joints, lengths = step.values, segments.limb.joints, segments.lengths
    narrowest, widest = values["volume_min"], values["volume_max"] or inf
    is_round = step.menus["volume_mode"] == "ROUND"
    is_plain = stretches[0] == stretches[-1] == 1 and narrowest <= 1 <= widest
    is_scaled = step.menus["stretch_mode"] == "SCALE" and not is_plain
    plain: list[Affine] = []
    shown: list[Affine] = []
    joint = origin_of(poses[0])
    for segment, swing in enumerate(swings):
        stretch, first, last = stretches[segment], joints[segment], joints[segment + 1]
        width = width_for(stretch, values["volume"], is_round, narrowest, widest, share) if is_scaled else 1.0
        scale, place = (stretch, width, width if is_round else 1.0), joint
        for index in range(first, last):
            if index > first:
                offset = subtract(origin_of(poses[index]), origin_of(poses[first]))
                place = transform(_carried(IDENTITY, swing, joint, scale), offset)
            plain.append(_carried(poses[index], swing, place))
            if is_scaled:
                shown.append(_carried(poses[index], swing, place, scale))
        joint = add(joint, swing[2], stretch * lengths[segment])
        if normal:
            rise = dot(subtract(origin_of(poses[last]), origin_of(poses[first])), normal)
            joint = add(joint, normal, scale[2] * rise)
    tip, stretch = affine(end, joint), sum(map(mul, stretches, lengths)) / sum(lengths)
    return Bent((*shown, tip), (*plain, tip), stretch) if is_scaled else Bent((*plain, tip), None, stretch)


def _carried(pose: Affine, swing: Swing, origin: Vector, scale: Vector | None = None) -> Affine:
    """Return a pose that has swung with its segment. `scale` is along that, across it in the bend, and through."""
    (ax, ay, az), (cx, cy, cz), (ux, uy, uz), (wx, wy, wz) = swing
    bx, by, bz = cy * az - cz * ay, cz * ax - cx * az, cx * ay - cy * ax
    vx, vy, vz = wy * uz - wz * uy, wz * ux - wx * uz, wx * uy - wy * ux
    if scale:
        p, q, r = scale
        ux, uy, uz, vx, vy, vz, wx, wy, wz = ux * p, uy * p, uz * p, vx * q, vy * q, vz * q, wx * r, wy * r, wz * r
    a, b, c, _, d, e, f, _, g, h, i, _ = pose
    j, k, m = ax * a + ay * d + az * g, ax * b + ay * e + az * h, ax * c + ay * f + az * i
    n, o, p = bx * a + by * d + bz * g, bx * b + by * e + bz * h, bx * c + by * f + bz * i
    q, r, s = cx * a + cy * d + cz * g, cx * b + cy * e + cz * h, cx * c + cy * f + cz * i
    return (
        ux * j + vx * n + wx * q, ux * k + vx * o + wx * r, ux * m + vx * p + wx * s, origin[0],
        uy * j + vy * n + wy * q, uy * k + vy * o + wy * r, uy * m + vy * p + wy * s, origin[1],
        uz * j + vz * n + wz * q, uz * k + vz * o + wz * r, uz * m + vz * p + wz * s, origin[2],
    )  # fmt: skip
