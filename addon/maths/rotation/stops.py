"""The stops of an angle snap, which are the multiples of a step: for arrays, then for plain floats.

Where whole turns do not count they go half way round in each direction, so a step that does not divide the circle
leaves an odd gap at the back. A step of 0 leaves its angle free.
"""

from math import copysign, floor, pi, remainder, tau

import numpy as np

from ..arrays import Floats, Mask, Points
from ..tolerances import SAME_VALUE, TINY
from .euler import wrap


def nearest_stops(angles: Points, steps: Points, counts_turns: Mask) -> Points:
    sizes, counts = np.maximum(steps, TINY), counts_turns[:, None]
    facing = np.where(counts, angles, wrap(angles))
    moves = np.rint(facing / sizes) * sizes - facing
    across = wrap(-np.sign(facing) * np.rint(pi / sizes) * sizes - facing)
    moves = np.where((np.abs(across) < np.abs(moves)) & ~counts, across, moves)
    return np.where(steps > 0, angles + moves, angles)


def gaps_beside(stops: Points, sides: Floats, steps: Points, counts_turns: Mask) -> Points:
    """Return how far it is from stops to the next ones, upwards where `sides` is 1 and downwards where it is -1."""
    sizes, start = np.maximum(steps, TINY), wrap(sides * stops + SAME_VALUE)
    last = np.rint(pi / sizes) * sizes
    gaps = np.min([(np.floor(start / sizes) + 1) * sizes - start, (last - start) % tau, (-last - start) % tau], axis=0)
    return np.where(counts_turns[:, None] | (steps <= 0), steps, gaps + SAME_VALUE)


def nearest_stop(angle: float, step: float, counts_turns: bool) -> float:
    if step <= TINY:
        return angle
    if counts_turns:
        return round(angle / step) * step
    facing = remainder(angle, tau)
    move = round(facing / step) * step - facing
    if abs(facing) > pi - step:
        across = remainder(-copysign(round(pi / step) * step, facing) - facing, tau)
        move = across if abs(across) < abs(move) else move
    return angle + move


def gap_beside(stop: float, side: float, step: float, counts_turns: bool) -> float:
    if counts_turns or abs(stop) < pi - 2 * step or step <= TINY:
        return step
    start, last = remainder(side * stop + SAME_VALUE, tau), round(pi / step) * step
    return min((floor(start / step) + 1) * step - start, (last - start) % tau, (-last - start) % tau) + SAME_VALUE
