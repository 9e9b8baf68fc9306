"""`soft.ease` in plain floats."""

from collections.abc import Callable
from math import atan2, cbrt, expm1, log1p, pi, sqrt, tan

from .soft import POWERS
from .tolerances import CONVERGED

# Takes an input's room, which is below the band, and the band; returns the room that is shown.
Ease = Callable[[float, float], float]
_STRENGTH_MARGIN = 1e-15  # The formulas divide by the strength, and by what it lacks to 1.
_NEWTON_STEPS = 40
_ROOT_3, _QUARTER = sqrt(3), pi / 2


def easing(behaviour: str, band: float, strength: float) -> tuple[float, Ease]:
    """Return the band in which a limit acts, which is 0 for a hard stop, and how it acts there."""
    power = POWERS.get(behaviour)
    if not power or band <= 0 or strength >= 1:
        return 0.0, _stop
    strength = min(max(strength, _STRENGTH_MARGIN**2), 1 - _STRENGTH_MARGIN)
    left = (_linear, _square, _cubic)[power - 1](strength, 1 - strength)
    return band, lambda room, width: width * left(1 - room / width) if width > 0 else 0.0


def _stop(room: float, band: float) -> float:
    return 0.0


def _linear(strength: float, give: float) -> Callable[[float], float]:
    return lambda depth: 0.0 if (left := 1 + expm1(-give * depth) / give) < 0 else left


def _square(strength: float, give: float) -> Callable[[float], float]:
    rate = sqrt(strength * give)

    def left(depth: float) -> float:
        angle = rate * depth
        tangent = tan(_QUARTER if angle > _QUARTER else angle) / rate
        return 0.0 if strength * tangent > 1 else (1 - strength * tangent) / (1 + give * tangent)

    return left


def _cubic(strength: float, give: float) -> Callable[[float], float]:
    if strength <= _STRENGTH_MARGIN**2:
        return lambda depth: 1 / sqrt(1 + 2 * depth)
    knee = cbrt(strength / give)

    def tail(start: float) -> float:
        if start > 1e3 * knee:
            return (1 / 2 - (knee / start) ** 3 / 5) / (start * start)
        logarithm = log1p(3 * knee * start / (start * start - knee * start + knee * knee)) / 6
        return (atan2(_ROOT_3 * knee, 2 * start - knee) / _ROOT_3 - logarithm) / (knee * knee)

    beyond, whole = tail(1.0), tail(0.0)

    def left(depth: float) -> float:
        if depth * give >= whole - beyond:
            return 0.0
        found = 1 / sqrt(1 + 2 * depth)
        for _ in range(_NEWTON_STEPS):
            change = ((tail(found) - beyond) / give - depth) * (strength + give * found * found * found)
            found = min(max(found + change, 0.0), 1.0)
            if change * change <= CONVERGED:  # What is left is the square of this step.
                break
        return found

    return left
