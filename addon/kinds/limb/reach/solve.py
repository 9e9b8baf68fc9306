"""Reach, step by step. Every pose, place and direction here is in rig space: see `Chain`."""

from itertools import pairwise
from math import copysign, exp, inf, sqrt

from ....maths.limb.directions import across, flattened, part_way, rolled
from ....maths.limb.stretch import SHORTEST, width_for
from ....maths.limb.turns import turn_between, twist_about
from ....maths.rotation.scalar import about, partial_turn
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
    transposed,
    unit,
)
from ....maths.tolerances import NOISE, ROUNDING
from ...core.chain import Bent, Chain
from ...core.kernel import Settings
from ...core.step import UnsolvableError
from ..declarations import crossed_message
from .bending import Goal, Segments, Swing, bending_of, plane_normal

_DEPTH: dict[str, Vector] = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}
_CONNECTED = (
    "Move Joints cannot move a connected bone from its parent. Disconnect the chain, or set Stretch Mode to Scale."
)


def aim(chain: Chain, settings: Settings) -> Affine:
    """Return the end's pose, taken to the target by the share `ik`."""
    end, target, ik = chain.poses[-1], chain.frames.get("target"), settings.values["ik"]
    if target is None or ik <= 0:
        return end
    normal, turns = normal_of(chain, settings), settings.menus["end_rotation"] == "TARGET"
    if ik == 1 and not (normal or turns):
        a, b, c, _, d, e, f, _, g, h, i, _ = end
        return a, b, c, target[3], d, e, f, target[7], g, h, i, target[11]
    place, linear = origin_of(target), linear_of(end)
    if normal or ik < 1:
        base = origin_of(chain.poses[0])
        start, offset = flattened(subtract(origin_of(end), base), normal), flattened(subtract(place, base), normal)
        place = add(subtract(origin_of(end), start), part_way(start, offset, ik, normal))
    if turns and (turn := turn_between(linear, linear_of(target))):
        linear = multiply(about(*normal, ik * twist_about(turn, normal)) if normal else partial_turn(turn, ik), linear)
    return affine(linear, place)


def bend(chain: Chain, wanted: Affine, settings: Settings) -> Bent | None:
    """Return the chain bent to its end's wanted pose, or None if nothing asks it to change."""
    values, menus, poses = settings.values, settings.menus, chain.poses
    scales = menus["stretch_mode"] == "SCALE"
    if not scales and any(chain.connected[1:]):
        raise UnsolvableError("CONNECTED_CHAIN", _CONNECTED)
    if scales and 0 < values["volume_max"] < values["volume_min"]:
        raise UnsolvableError("MIN_ABOVE_MAX", crossed_message("Width"))
    normal = normal_of(chain, settings)
    limb = limb_of(chain, normal)
    if settings.influence <= 0 or (wanted == poses[-1] and not (chain.frames and values["ik"] > 0)):
        return None

    goal, distance = goal_of(limb, chain, wanted, settings, normal)
    swings, span, _ = bending_of(limb, goal, normal)
    lengths, stretch = limb.lengths, 1.0
    if values["stretch"] and distance - span > ROUNDING * span > 0:
        stretch = max(min(1 + values["stretch"] * (distance / span - 1), values["distance_max"] or inf), 1.0)
    stretches = [stretch] * len(lengths)
    if values["pin"] and goal.pole and len(lengths) == 2:
        swings, stretches = _pinned(swings, lengths, stretch, goal, distance, values["pin"] * goal.pole_share)
        stretch = (stretches[0] * lengths[0] + stretches[1] * lengths[1]) / sum(lengths)

    linear = _end_linear(poses[-1], wanted, swings[-1], settings, goal.pole_share)
    if values["twist"] and not normal:
        swings[-1] = _twisted(swings[-1], poses[-1], linear, values["twist"] * goal.pole_share)

    plain: list[Affine] = []
    shown: list[Affine] = []
    narrowest, widest = values["volume_min"], values["volume_max"] or inf
    is_scaled = scales and not (stretches[0] == stretches[-1] == 1 and narrowest <= 1 <= widest)
    x, y, z = poses[0][3::4]
    for index, swing in enumerate(swings):
        pose, factor, depth = poses[index], stretches[index], 1.0
        plain.append(carried(pose, swing, (x, y, z)))
        if is_scaled:
            is_round = menus["volume_mode"] == "ROUND"
            width = width_for(factor, values["volume"], is_round, narrowest, widest, goal.share)
            depth = width if is_round else 1.0
            shown.append(carried(pose, swing, (x, y, z), (factor, width, depth)))
        (u, v, w), length = swing[2], factor * lengths[index]
        x, y, z = x + length * u, y + length * v, z + length * w
        if normal:
            rise = dot(subtract(origin_of(poses[index + 1]), origin_of(pose)), normal)
            x, y, z = add((x, y, z), normal, depth * rise)
    end = affine(linear, (x, y, z))
    return Bent((*shown, end), (*plain, end), stretch) if is_scaled else Bent((*plain, end), None, stretch)


def normal_of(chain: Chain, settings: Settings) -> Vector | None:
    """Return the normal of the plane that a flat limb stays in; None for any other limb."""
    if not settings.values["planar"]:
        return None
    return plane_normal(chain.poses, chain.rests, _DEPTH[settings.menus["depth_axis"]])


def limb_of(chain: Chain, normal: Vector | None) -> Segments:
    """Measure a chain's segments, as seen along the normal if there is one."""
    poses, directions = chain.poses, []
    lengths: list[float] = []
    least = ROUNDING * (abs(poses[0][3]) + abs(poses[0][7]) + abs(poses[0][11]))
    u = v = w = 0.0
    for before, after in pairwise(poses):
        x, y, z = after[3] - before[3], after[7] - before[7], after[11] - before[11]
        if normal:
            x, y, z = flattened((x, y, z), normal)
        if not (length := sqrt(x * x + y * y + z * z)) > least:
            raise _no_length(len(lengths), origin_of(before), origin_of(after), least)
        u, v, w = u + x, v + y, w + z
        directions.append((x / length, y / length, z / length))
        lengths.append(length)
    if (shortest := min(lengths)) < ROUNDING * max(lengths):
        index = lengths.index(shortest)
        raise _no_length(index, origin_of(poses[index]), origin_of(poses[index + 1]), ROUNDING * max(lengths))
    span = sqrt(u * u + v * v + w * w)
    return Segments(
        poses, chain.rests, directions, lengths, (u / span, v / span, w / span) if span else directions[0], span
    )


def goal_of(
    limb: Segments, chain: Chain, wanted: Affine, settings: Settings, normal: Vector | None
) -> tuple[Goal, float]:
    """Return what the chain is to do, and the distance from its base at which the end is wanted."""
    values, influence, base, span = settings.values, settings.influence, origin_of(chain.poses[0]), limb.span
    offset = wanted[3] - base[0], wanted[7] - base[1], wanted[11] - base[2]
    u, v, w = limb.chord
    if normal:
        offset = flattened(offset, normal)
    if influence < 1:
        offset = part_way((u * span, v * span, w * span), offset, influence, normal)
    x, y, z = offset
    distance, length = sqrt(x * x + y * y + z * z), sum(limb.lengths)
    direction = (x / distance, y / distance, z / distance) if distance > ROUNDING * length else limb.chord

    # A straight limb turns the rounding of its target's place into a visible bend.
    noise = NOISE * (length + abs(base[0]) + abs(base[1]) + abs(base[2]))
    if abs(change := distance - span) < 2 * noise:
        distance = span + copysign(2 * max(abs(change) - noise, 0.0), change)

    pole_share = values["ik"] * influence
    share = pole_share if "target" in chain.frames else 0.0
    band = values["softness"] * length
    if share < 1 and band > length - span:
        band -= (1 - share) * (band - max(length - span, 0.0))
    bent_for = soft_span(distance, length, band)
    moved = sqrt((x - u * span) ** 2 + (y - v * span) ** 2 + (z - w * span) ** 2)
    displacement = max(moved - noise, abs(bent_for - span) - noise, 0.0)

    pole = chain.frames.get("pole_target") if pole_share else None
    to_pole = flattened(subtract(origin_of(pole), base), normal) if pole else None
    goal = Goal(direction, bent_for, displacement, to_pole, pole_share, values["flip"], values["bend_max"], share)
    return goal, distance


def soft_span(distance: float, length: float, band: float) -> float:
    """Return the span that a chain bends for. Within `band` of its length it straightens ever more slowly."""
    if distance <= length - band:
        return distance
    return length - band * exp((length - band - distance) / band) if band > 0 else length


def _no_length(index: int, start: Vector, end: Vector, least: float) -> UnsolvableError:
    segment, offset = f"Segment {index + 1} from the base", subtract(end, start)
    if dot(offset, offset) > least * least:
        message = f"{segment} runs along the depth axis. Choose another Depth Axis, or turn off Planar."
        return UnsolvableError("ALONG_DEPTH_AXIS", message)
    message = (
        f"{segment} has no length. Move its two joints (origins, or bone heads) apart, or shorten the Chain Length."
    )
    return UnsolvableError("ZERO_LENGTH", message)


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
        stretches.append(max(sqrt(dot(offset, offset)) / length, SHORTEST))
    return pinned, stretches


def _end_linear(end: Affine, wanted: Affine, last: Swing, settings: Settings, share: float) -> Linear:
    linear = linear_of(wanted)
    if settings.influence < 1 and (back := turn_between(linear, linear_of(end))):
        linear = multiply(partial_turn(back, 1 - settings.influence), linear)
    if settings.menus["end_rotation"] == "FOLLOW":
        linear = multiply(partial_turn(_turn_of(last), share), linear)
    return linear


def _twisted(last: Swing, end: Affine, linear: Linear, share: float) -> Swing:
    """Roll the last segment by a share of the roll that the end has gained against it."""
    if (turn := turn_between(linear_of(end), linear)) is None:
        return last
    old, mark, new, normal = last
    roll = twist_about(multiply(turn, transposed(_turn_of(last))), new)
    return old, rolled(mark, old, -share * roll), new, normal


def _turn_of(swing: Swing) -> Linear:
    return linear_of(carried(IDENTITY, swing, ZERO))


def carried(pose: Affine, swing: Swing, origin: Vector, scale: Vector | None = None) -> Affine:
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
