"""Soft limits, for lengths and angles alike.

With room d left before a limit, motion towards it is scaled by f(d) = s + (1 - s) min(d / w, 1)^n, for a band w, a
strength s and a power n. A timeline has no speed to scale, so f is the slope of output against input.

All arrays broadcast. The private functions measure in bands: `left` is the output's room, from 0 to 1, and `depth`
is how far the input has gone into the band.
"""

import numpy as np
from tether.addon.maths.arrays import Floats, Mask
from tether.addon.maths.tolerances import CLOSE_ENOUGH, CONVERGED

POWERS = {"SLOW_DOWN": 1, "ELASTIC": 2, "DAMPED": 3}

# The formulas divide by s and by 1 - s. Nobody can see a strength move by this much.
_STRENGTH_MARGIN = 1e-15
_GREATEST_DEPTH = 1e6
_NEWTON_STEPS = 40


def ease(room: Floats, band: Floats, strength: Floats, power: int) -> Floats:
    """Return the room that is shown for an input's room, which is negative past the limit."""
    soft, width = _softened(room, band, strength)
    depth = np.where(soft, 1 - room / width, 0)
    return np.where(soft, width * _left(depth, _inside_margin(strength), power), np.maximum(room, 0))


def unease(room: Floats, band: Floats, strength: Floats, power: int) -> Floats:
    """Return the input's room that shows this room, with the least overshoot. A hard stop changes nothing."""
    soft, width = _softened(room, band, strength)
    left = np.clip(room / width, np.where(strength > 0, 0, CLOSE_ENOUGH), 1)
    depth = np.minimum(_depth(left, _inside_margin(strength), power), _GREATEST_DEPTH)
    return np.where(soft, width * (1 - depth), room)


def _softened(room: Floats, band: Floats, strength: Floats) -> tuple[Mask, Floats]:
    """Return where the limit acts softly, and bands that are safe to divide by."""
    return (room < band) & (band > 0) & (strength < 1), np.where(band > 0, band, 1)


def _inside_margin(strength: Floats) -> Floats:
    return np.asarray(strength, dtype=float).clip(_STRENGTH_MARGIN**2, 1 - _STRENGTH_MARGIN)


def _slope(left: Floats, strength: Floats, power: int) -> Floats:
    return strength + (1 - strength) * left**power


def _depth(left: Floats, strength: Floats, power: int) -> Floats:
    """Return the integral of 1 / f from `left` to 1."""
    give = 1 - strength
    if power == 1:
        return np.log1p(give * (1 - left) / _slope(left, strength, 1)) / give
    if power == 2:
        rate = np.sqrt(strength * give)
        return np.arctan2(rate * (1 - left), strength + give * left) / rate
    knee = np.cbrt(strength / give)
    return (_cubic_tail(left, knee) - _cubic_tail(np.ones_like(left), knee)) / give


def _cubic_tail(start: Floats, knee: Floats) -> Floats:
    """Return the integral of 1 / (knee^3 + x^3) from `start` to infinity."""
    angle = np.arctan2(np.sqrt(3) * knee, 2 * start - knee) / np.sqrt(3)
    logarithm = np.log1p(3 * knee * start / (start**2 - knee * start + knee**2)) / 6
    # Far above the knee those two cancel, and the series is exact.
    far = np.maximum(start, knee)
    series = (1 / 2 - (knee / far) ** 3 / 5) / far**2
    tail: Floats = np.where(start > 1e3 * knee, series, (angle - logarithm) / knee**2)
    return tail


def _left(depth: Floats, strength: Floats, power: int) -> Floats:
    """Return the inverse of `_depth`, and 0 past the whole integral."""
    give = 1 - strength
    if power == 1:
        return np.maximum(1 + np.expm1(-give * depth) / give, 0)
    if power == 2:
        rate = np.sqrt(strength * give)
        tangent = np.tan(np.minimum(rate * depth, np.pi / 2)) / rate
        return np.maximum((1 - strength * tangent) / (1 + give * tangent), 0)
    # The cubic has no closed inverse. Newton's method starts from the answer for no strength.
    left: Floats = 1 / np.sqrt(1 + 2 * depth)
    for _ in range(_NEWTON_STEPS):
        excess = _depth(left, strength, power) - depth
        left, previous = np.clip(left + excess * _slope(left, strength, power), 0, 1), left
        if not np.any(np.abs(left - previous) > CONVERGED):
            break
    return left
