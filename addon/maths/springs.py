"""How far points on damped springs stand from their animated places.

With u the animated place, the deflection e obeys e'' + 2 z w e' + w² e = -u'' - 2 z w drag u'. That is linear, so e is
a weighted sum of u at earlier frames: the spring's answer to a single knock, summed over a Catmull-Rom curve through
them. Nothing is stepped, so nothing can gain energy, and one frame needs no other's result.
"""

from functools import cache, lru_cache
from math import ceil, sqrt, tau
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Floats, Indices, Mask
from .scalar import Linear, Vector
from .tolerances import ROUNDING, TINY

MOST_SECONDS = 8.0  # A spring that would ring for longer is faded out.
LOWEST_FREQUENCY, HIGHEST_FREQUENCY = 0.25, 30.0
# In a second. Fading out a swing that has not died down this fast would set off a new one.
_LEAST_DECAY = 0.5
_FADED_SHARE = 0.3  # Of the time that it looks back.
# A point's give grows with this power of its way along the chain, so the chain bends in a curve.
_GIVE = 1.5
# Row by row, the coefficients of s, s² and s³ for the four frames round an interval.
_CATMULL_ROM = np.array([[-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]]) / 2


class Springs(NamedTuple):
    """The points of a chain, from its base on. The last has the frequency, and the others are stiffer."""

    lengths: tuple[float, ...]  # Of the links that end in them.
    frequency: float
    damping: float
    drag: float
    least_seconds: float = 0.0  # For a spring that was slower a moment ago.

    @property
    def seconds(self) -> float:
        """How long it takes until less than a thousandth of a knock is left."""
        damping = self.damping
        decay = tau * self.frequency * (damping - sqrt(max(damping * damping - 1, 0)))
        return min(max((9 + 3 * min(damping, 1) ** 2) / (decay + TINY), self.least_seconds), MOST_SECONDS)

    def rates(self, frequencies: Floats | None = None) -> Floats:
        """Return each point's frequency in radians a second; or a row of them for each of a column of frequencies."""
        reaches = np.cumsum(self.lengths) + TINY
        stiffening = (reaches[-1] / reaches) ** (_GIVE / 2)
        frequency = self.frequency if frequencies is None else frequencies
        return np.asarray(tau * np.minimum(frequency * stiffening, HIGHEST_FREQUENCY))

    def offsets(self, interval: float, phase: float) -> range:
        """Return the frames that `deflections` needs, from the last whole one, which is `phase` of a frame ago."""
        return range(-ceil(self.seconds / interval) - 1, 3 if phase else 2)

    def deflections(
        self, places: Floats, is_on: Mask, interval: float, phase: float, gravity: Vector, keyed: Floats | None = None
    ) -> Floats:
        """Return (points, 3) deflections for (frames, points, 3) places, which are `interval` seconds apart.

        The springs start at rest after the last frame that is not on, and know nothing of the next such.
        `keyed` has each frame's frequency, damping and drag, if those change.
        """
        steady = keyed is None
        weights, sag = _steady_weights(self, interval, phase) if steady else _weights(self, interval, phase, keyed)
        present, first = len(places) - (3 if phase else 2), 1
        places = places - places[present]
        if not is_on.all():
            off = np.flatnonzero(~is_on)
            start = int(off[off <= present].max(initial=-1)) + 1
            end = int(off[off > present].min(initial=len(places))) - 1
            if start > present:
                return sag * gravity
            places, first = _continued(places, start, end), max(start, 1)
        windows = sliding_window_view(places, 4, axis=0)
        return np.asarray(np.einsum("pkb,kpcb->pc", weights[:, first - 1 :], windows[first - 1 :]) + sag * gravity)


def fade(share: Floats | float) -> Floats:
    """Go smoothly from 1 at 0 to 0 at 1."""
    share = np.clip(share, 0, 1)
    return np.asarray(1 - share * share * (3 - 2 * share))


def lapped(places: Floats, ends: Floats, turn: Linear, laps: Indices, shares: Floats) -> Floats:
    """Return places in one lap as they would be whole laps later, if the lap were repeated with its travel and turn.

    `ends` are the places at its start and end. What those differ by besides is spread over each one's share of it.
    """
    rotation, (start, end) = np.reshape(turn, (3, 3)), ends.mean(axis=1)
    lap = np.eye(4)
    lap[:3, :3], lap[:3, 3] = rotation, end - rotation @ start
    gaps = (ends[1] - end) @ rotation + start - ends[0]
    moved: Floats = places - shares[:, None, None] * gaps
    for count in np.unique(laps).tolist():
        matrix = np.linalg.matrix_power(lap, count)
        moved[laps == count] = moved[laps == count] @ matrix[:3, :3].T + matrix[:3, 3]
    return moved


def _continued(places: Floats, start: int, end: int) -> Floats:
    """Return the places from `start` to `end`, with straight lines in place of the others."""
    frames = np.arange(len(places))
    inside = np.clip(frames, start, end)
    inner = np.clip(inside - np.sign(frames - inside), start, end)
    return np.asarray(places[inside] + np.abs(frames - inside)[:, None, None] * (places[inside] - places[inner]))


@cache
def _quadrature(count: int) -> tuple[Floats, Floats]:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def _weights(springs: Springs, interval: float, phase: float, keyed: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the weights of the four frames round each interval, for each point; and their sag under unit gravity.

    A knock rings with the mean frequency and decay since it came. So one that has died down stays so.
    """
    starts = np.array(springs.offsets(interval, phase)[1:-2])[:, None]
    lengths = np.minimum(phase - starts, 1)
    frequency, damping, drag = np.tile(springs[1:4], (len(starts), 1)).T[..., None]
    if keyed is not None:
        frequency[:-1], damping[:-1], drag[:-1] = keyed[2:-2].T[..., None]
        spans, turns, decays = np.cumsum((lengths * [frequency**0, frequency, frequency * damping])[:, ::-1], 1)[
            :, ::-1
        ]
        frequency, damping = turns / spans, decays / turns
    rates = springs.rates(frequency).T[..., None]
    damping = np.clip(damping, least := _LEAST_DECAY / rates, (least + 1 / least) / 2)
    nodes, shares = _quadrature(min(4 + ceil((rates * (1 + damping)).max() * interval), 64))
    within = lengths * nodes
    ages = (phase - starts - within) * interval
    root = np.sqrt(damping * damping - 1 + 0j) + ROUNDING
    knock = (np.exp(rates * (root - damping) * ages) - np.exp(-rates * (root + damping) * ages)) / (2 * root * rates)
    knock = knock.real * fade(1 - (1 - ages / springs.seconds) / _FADED_SHARE) * lengths * shares
    ones = np.ones_like(within)
    speeds = np.stack([ones, 2 * within, 3 * within**2], axis=-1) @ _CATMULL_ROM
    pushes = np.stack([0 * ones, 2 * ones, 6 * within], axis=-1) @ _CATMULL_ROM / interval
    forces = pushes + 2 * (drag * damping * rates)[..., None] * speeds
    return -(knock[..., None] * forces).sum(axis=2), 1 / springs.rates()[:, None] ** 2


_steady_weights = lru_cache(maxsize=256)(_weights)
