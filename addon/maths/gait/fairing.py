"""Find the path of a point through some frames that best meets some wishes, by least squares. Lengths are in legs."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from math import inf
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, Points, norm
from ..scalar import Vector
from ..tolerances import TINY

# A measure gives a value for each frame of a path, how that grows as the point moves, and about how it curves.
Measure = Callable[[Points], tuple[Floats, Points, Floats | float]]
FIRM = 1e5  # The weight of a wish that is to be met.
# The most that a bound weighs in each round. Bounds that are firm from the start would hold each other in place.
_ROUNDS = (1e2, 1e3, 1e3, 1e4, 1e4, *[FIRM] * 3, *[inf] * 12)
_LONGEST_STEP, _SETTLED = 0.2, 1e-3


class Wish(NamedTuple):
    """Each of the sums `rows @ values` should lie between its bounds. A miss costs its square, times its weight."""

    rows: Floats
    weights: Floats | float
    low: Floats | float
    high: Floats | float


Wishes = list[tuple[Measure, list[Wish]]]


def at_least(bounds: Floats, weights: Floats | float) -> Wish:
    return Wish(changes(len(bounds), 0), weights, bounds, inf)


def at_most(bounds: Floats, weights: Floats | float) -> Wish:
    return Wish(changes(len(bounds), 0), weights, -inf, bounds)


def like(values: Floats, rate: float, weights: Sequence[float], counts: Floats) -> list[Wish]:
    """Wish for these values, for their speeds and for their accelerations. Each frame counts for so much."""
    wishes = []
    for order, weight in enumerate(weights):
        wanted = (rows := changes(len(values), order, rate)) @ values
        wishes.append(Wish(rows, weight * counts, wanted, wanted))
        counts = np.minimum(counts[1:], counts[:-1])
    return wishes


def near(values: Floats, rate: float, weights: Sequence[float]) -> list[Wish]:
    """Wish for these values, for no speed and for no acceleration."""
    wanted: list[Floats | float] = [values, 0.0, 0.0]
    return [Wish(changes(len(values), at, rate), weights[at], each, each) for at, each in enumerate(wanted)]


@lru_cache(maxsize=32)
def changes(count: int, order: int, rate: float = 24) -> Floats:
    """Return the rows that take values as they are, their speeds or their accelerations, by the 24th of a second."""
    rows: Floats = np.diff(np.eye(count), order, axis=0) * (rate / 24) ** order
    return rows


def along(direction: Vector) -> Measure:
    slope = np.array([direction])
    return lambda path: (path @ slope[0], slope, 0.0)


def distance(places: Points, lengths: Floats) -> Measure:
    """Measure how far a path is from these places, as shares of these lengths."""

    def measure(path: Points) -> tuple[Floats, Points, Floats]:
        distances = norm(lines := path - places) + TINY
        curves = 1 / (distances * lengths)
        return distances / lengths, lines * curves[:, None], curves

    return measure


def faired(path: Points, shapes: Floats, ways: Sequence[Vector], wishes: Wishes) -> Points:
    """Add to a path, along each of these ways, the best sum of the columns of `shapes`. Takes Newton's steps."""
    merged, path, step = [(measure, _merged(each)) for measure, each in wishes], path.copy(), np.zeros(path.shape)
    last_cost, last_most, axes = inf, 0.0, np.transpose(ways)
    for most in _ROUNDS:
        cost, curving, is_firm, parts = 0.0, np.zeros(len(path)), True, []
        for measure, (rows, weights, low, high) in merged:
            values, slopes, curves = measure(path)
            sums = rows @ values
            misses = sums - np.minimum(np.maximum(sums, low), high)
            weights = np.where(low == high, weights, np.minimum(own := weights * (misses != 0), most))
            is_firm = is_firm and own.max() <= most
            cost += float(weights * misses @ misses)
            forces = (weights * misses) @ rows
            curving += forces * curves
            rows, weights = rows[weights > 0], weights[weights > 0]
            parts.append((slopes @ axes, forces, rows.T * weights @ rows))
        if cost > last_cost and most == last_most:
            path += (step := step / 2)
            continue
        stiffness, pull = np.kron(np.eye(len(ways)), shapes.T * np.maximum(curving, 0) @ shapes), 0.0
        for slopes, forces, own in parts:
            moves = (slopes[:, :, None] * shapes[:, None]).reshape(len(path), -1)
            stiffness += moves.T @ (own @ moves)
            pull += forces @ moves
        step = shapes @ (axes @ np.linalg.solve(stiffness, pull).reshape(len(ways), -1)).T
        step *= min(_LONGEST_STEP / ((longest := np.abs(step).max()) + TINY), 1)
        path -= step
        if longest < _SETTLED and is_firm:
            break
        last_cost, last_most = cost, most
    return path


def _merged(wishes: Sequence[Wish]) -> Wish:
    columns = [[np.full(len(rows), part) for part in rest] for rows, *rest in wishes]
    return Wish(np.vstack([wish.rows for wish in wishes]), *map(np.concatenate, zip(*columns, strict=True)))
