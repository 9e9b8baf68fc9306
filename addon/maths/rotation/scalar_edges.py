"""Limits on angles in plain floats, hard or soft. An angle that a limit leaves alone comes back bit for bit."""

from __future__ import annotations

from collections.abc import Callable
from math import copysign, hypot, inf, pi, remainder, tau

from ..scalar_soft import Ease
from ..tolerances import EXACT, LEAST_SIZE, SAME_ANGLE

Hold = Callable[[float, bool], float]  # Takes an angle, and whether its whole turns count.
_NEWTON_STEPS = 80


def free(angle: float, counts_turns: bool) -> float:
    return angle


def at(held: float) -> Hold:
    return lambda angle, counts_turns: held if counts_turns else angle + remainder(held - angle, tau)


def within_range(low: float, high: float, band: float, ease: Ease) -> Hold:
    """Return what holds an angle between two bounds."""
    middle, depth = (low + high) / 2, (high - low) / 2
    band, is_whole = min(band, depth), depth >= pi - SAME_ANGLE
    calm = depth - band

    def hold(angle: float, counts_turns: bool) -> float:
        offset = angle - middle if counts_turns else remainder(angle - middle, tau)
        if -calm <= offset <= calm or (is_whole and not counts_turns):
            return angle
        return angle - offset + copysign(depth - ease(depth - abs(offset), band), offset)

    return hold


def room_in_range(angle: float, low: float, high: float) -> float:
    """Return the room of `range_edges`, where whole turns do not count."""
    depth = (high - low) / 2
    room = depth - abs(remainder(angle - low - depth, tau))
    return inf if depth >= pi - SAME_ANGLE or (depth == 0 and room >= -SAME_ANGLE) else room


def within_cone(wide: float, tall: float, band: float, ease: Ease) -> Callable[[float, float], tuple[float, float]]:
    """Return what holds two swings in the ellipse with these radii; in their ranges, if it is flat or all round."""
    least = min(wide, tall)
    if not 0 < least < pi - SAME_ANGLE:
        first, second = within_range(-wide, wide, band, ease), within_range(-tall, tall, band, ease)
        return lambda x, y: (first(x, False), second(y, False))
    calm = max(1 - band / least, 0.0)

    def hold(x: float, y: float) -> tuple[float, float]:
        size = hypot(x / wide, y / tall)
        if size <= calm:
            return x, y
        if wide == tall:
            room, u, v, depth = least * (1 - size), x / (size * least), y / (size * least), least
        elif wide < tall:
            room, u, v, depth = _measure(x, y, wide, tall)
        else:
            room, v, u, depth = _measure(y, x, tall, wide)
        width = min(band, depth)
        if room >= width:
            return x, y
        push = room - ease(room, width)
        return x + u * push, y + v * push

    return hold


def _measure(x: float, y: float, short: float, long: float) -> tuple[float, float, float, float]:
    """Do what `Ellipsoid.measure` does, for an ellipse that is shorter along X."""
    pull_x, pull_y = short * (x if abs(x) >= LEAST_SIZE * short else LEAST_SIZE * short), long * y
    excess = long * long - short * short
    root = max(abs(pull_x), abs(pull_y) - excess)
    for _ in range(_NEWTON_STEPS):
        u, v = pull_x / root, pull_y / (root + excess)
        length = hypot(u, v)
        if length <= 1 + EXACT:
            break
        root += (length - 1) * length * length / (u * u / root + v * v / (root + excess))
    steepness = hypot(u / short, v / long)
    across, along = u / (short * steepness), v / (long * steepness)
    return (short * u - x) * across + (long * v - y) * along, across, along, short * short * steepness
