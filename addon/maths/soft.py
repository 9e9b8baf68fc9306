"""Soft limits, for lengths and angles alike.

With room d left before a limit, motion towards it is scaled by f(d) = s + (1 - s) min(d / w, 1)^n, for a band w, a
strength s and a power n. A timeline has no speed to scale, so f is the slope of output against input.

The private functions measure in bands: `left` is the output's room, from 0 to 1, and `depth` is how far the input has
gone into the band, which is the integral of 1 / f from `left` to 1.
"""

from collections.abc import Callable
from math import atan2, cbrt, expm1, log1p, pi, sqrt, tan

from .tolerances import CLOSE_ENOUGH, CONVERGED

Ease = Callable[[float, float], float]  # From a room that is below the band, and that band, to another room.
_Law = tuple[Callable[[float], float], Callable[[float], float]]  # From depth to left, and back.

_STRENGTH_MARGIN = 1e-15  # The formulas divide by s and by 1 - s. Nobody can see a strength move by this much.
_GREATEST_DEPTH = 1e6
_NEWTON_STEPS = 40
_ROOT_3 = sqrt(3)


def easing(behaviour: str, band: float, strength: float) -> tuple[float, Ease]:
    """Return the band in which a limit acts, which is 0 for a hard stop, and what shows an input's room there."""
    if not (law := _law(behaviour, band, strength)):
        return 0.0, lambda _room, _width: 0.0
    left_at = law[0]
    return band, lambda room, width: width * left_at(1 - room / width) if width > 0 else 0.0


def uneasing(behaviour: str, band: float, strength: float) -> tuple[float, Ease]:
    """Return that band, and what finds the input's room with the least overshoot. A hard stop changes nothing."""
    if not (law := _law(behaviour, band, strength)):
        return 0.0, lambda room, _width: room
    depth_at, least = law[1], 0.0 if strength > 0 else CLOSE_ENOUGH

    def unease(room: float, width: float) -> float:
        return width * (1 - min(depth_at(max(room / width, least)), _GREATEST_DEPTH)) if width > 0 else room

    return band, unease


def _law(behaviour: str, band: float, strength: float) -> _Law | None:
    if behaviour == "HARD_STOP" or band <= 0 or strength >= 1:
        return None
    strength = min(max(strength, _STRENGTH_MARGIN**2), 1 - _STRENGTH_MARGIN)
    return {"SLOW_DOWN": _linear, "ELASTIC": _square, "DAMPED": _cubic}[behaviour](strength, 1 - strength)


def _linear(strength: float, give: float) -> _Law:
    return (
        lambda depth: max(1 + expm1(-give * depth) / give, 0.0),
        lambda left: log1p(give * (1 - left) / (strength + give * left)) / give,
    )


def _square(strength: float, give: float) -> _Law:
    rate = sqrt(strength * give)

    def left_at(depth: float) -> float:
        tangent = tan(min(rate * depth, pi / 2)) / rate
        return max((1 - strength * tangent) / (1 + give * tangent), 0.0)

    return left_at, lambda left: atan2(rate * (1 - left), strength + give * left) / rate


def _cubic(strength: float, give: float) -> _Law:
    knee = cbrt(strength / give)

    def tail(start: float) -> float:
        """Return the integral of 1 / (knee^3 + x^3) from `start` to infinity."""
        if start > 1e3 * knee:  # Here the two terms below cancel, and the series is exact.
            return (1 / 2 - (knee / start) ** 3 / 5) / (start * start)
        logarithm = log1p(3 * knee * start / (start * start - knee * start + knee * knee)) / 6
        return (atan2(_ROOT_3 * knee, 2 * start - knee) / _ROOT_3 - logarithm) / (knee * knee)

    beyond, whole = tail(1.0), tail(0.0)

    def depth_at(left: float) -> float:
        return (tail(left) - beyond) / give

    def left_at(depth: float) -> float:
        """There is no closed form. Newton's method starts from the answer for no strength."""
        if depth * give >= whole - beyond:
            return 0.0
        left = 1 / sqrt(1 + 2 * depth)
        for _ in range(_NEWTON_STEPS if strength > _STRENGTH_MARGIN**2 else 0):
            change = (depth_at(left) - depth) * (strength + give * left * left * left)
            left = min(max(left + change, 0.0), 1.0)
            if change * change <= CONVERGED:  # What is left is the square of this step.
                break
        return left

    return left_at, depth_at
