"""What Reach asks of its chain: where the end is wanted, and how far the chain is to bend for that."""

from itertools import pairwise
from math import copysign, sqrt

from ...maths.limb.bending import Bending, Goal, Segments, bend_many, bend_two
from ...maths.limb.carrying import share_of, turn_between, twist_about
from ...maths.limb.directions import part_way
from ...maths.limb.flat_bending import bend_flat, plane_normal
from ...maths.limb.stretch import soft_span
from ...maths.rotation.scalar import about
from ...maths.scalar import Affine, Vector, add, affine, dot, linear_of, multiply, origin_of, subtract
from ...maths.tolerances import NOISE, ROUNDING
from ..core.chain import Chain
from ..core.kernel import Settings, UnsolvableError

_DEPTH: dict[str, Vector] = {"X": (1.0, 0.0, 0.0), "Y": (0.0, 1.0, 0.0), "Z": (0.0, 0.0, 1.0)}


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
        linear = multiply(about(*normal, ik * twist_about(turn, normal)) if normal else share_of(turn, ik), linear)
    return affine(linear, place)


def normal_of(chain: Chain, settings: Settings) -> Vector | None:
    """Return the normal of the plane that a flat limb stays in; None for any other limb."""
    if not settings.values["planar"]:
        return None
    return plane_normal(chain.poses, chain.rests, _DEPTH[settings.menus["depth_axis"]])


def flattened(offset: Vector, normal: Vector | None) -> Vector:
    return add(offset, normal, -dot(offset, normal)) if normal else offset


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


def bending_of(limb: Segments, goal: Goal, normal: Vector | None) -> Bending:
    if normal:
        return bend_flat(limb, goal, normal)
    return bend_two(limb, goal) if len(limb.lengths) == 2 else bend_many(limb, goal)


def _no_length(index: int, start: Vector, end: Vector, least: float) -> UnsolvableError:
    segment, offset = f"Segment {index + 1} from the base", subtract(end, start)
    if dot(offset, offset) > least * least:
        message = f"{segment} runs along the depth axis. Choose another Depth Axis, or turn off Planar."
        return UnsolvableError("ALONG_DEPTH_AXIS", message)
    message = (
        f"{segment} has no length. Move its two joints (origins, or bone heads) apart, or shorten the Chain Length."
    )
    return UnsolvableError("ZERO_LENGTH", message)
