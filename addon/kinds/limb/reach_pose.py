"""The poses that Reach gives its members and its end: bent, stretched, pinned and twisted."""

from math import inf, sqrt

from ...maths.limb.bending import Goal, Swing
from ...maths.limb.carrying import carried, share_of, turn_between, twist_about
from ...maths.limb.directions import across, rolled
from ...maths.limb.segment import SHORTEST
from ...maths.limb.stretch import width_for
from ...maths.scalar import (
    IDENTITY,
    ZERO,
    Affine,
    Linear,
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
from ...maths.tolerances import ROUNDING
from ..core.chain import Bent, Chain
from ..core.kernel import Settings, UnsolvableError
from .declarations import crossed_message
from .reach_goal import bending_of, goal_of, limb_of, normal_of

_CONNECTED = (
    "Move Joints cannot move a connected bone from its parent. Disconnect the chain, or set Stretch Mode to Scale."
)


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
        linear = multiply(share_of(back, 1 - settings.influence), linear)
    if settings.menus["end_rotation"] == "FOLLOW":
        linear = multiply(share_of(_turn_of(last), share), linear)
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
