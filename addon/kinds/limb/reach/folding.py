"""How far each joint of a chain folds for a span. They share the change in proportion to how bent each is."""

from collections.abc import Callable, Sequence
from math import acos, cos, radians, sin, sqrt

from ....maths.tolerances import CONVERGED, EXACT, LEAST_SIZE

_STRIDE = radians(15)  # The search folds the whole chain by this much at a time, so as not to step over its tightest.
_GOLDEN = (sqrt(5) - 1) / 2
_STEPS = 100


def span_of_two(first: float, second: float, angle: float) -> float:
    """Return the distance from base to end of two segments with this bend between them."""
    return sqrt((first - second) ** 2 + 2 * first * second * (1 + cos(angle)))


def fold_limit(angle: float, bend_max: float, share: float) -> float:
    """Return the most that a joint may fold. One whose input is past the limit is brought back by `share`."""
    return bend_max if angle <= bend_max else angle + share * (bend_max - angle)


def fold(
    lengths: Sequence[float], angles: Sequence[float], rolls: Sequence[float], limits: Sequence[float], span: float
) -> list[float]:
    """Return the joints' angles for the span that is nearest to this one. `rolls` turn their axes about the chain."""
    if len(lengths) == 2:
        first, second = lengths
        cosine = (span * span - first * first - second * second) / (2 * first * second)
        return [min(acos(max(-1.0, min(1.0, cosine))), limits[0])]
    if span >= sum(lengths):
        return [0.0] * len(angles)
    joints = [
        (length, angle, cos(roll), sin(roll), limit)
        for length, angle, roll, limit in zip(lengths, angles, rolls, limits, strict=False)
    ][::-1]

    def excess(factor: float) -> float:
        x, y, z = lengths[-1], 0.0, 0.0
        for length, angle, v, w, limit in joints:
            angle = min(factor * angle, limit)
            c, s = cos(angle), sin(angle)
            along = (y * v + z * w) * (1 - c)
            x, y, z = length + c * x + s * (v * z - w * y), c * y + s * w * x + along * v, c * z - s * v * x + along * w
        return sqrt(x * x + y * y + z * z) - span

    def stride(factor: float) -> float:
        free = sum(angle for angle, limit in zip(angles, limits, strict=True) if factor * angle < limit)
        return _STRIDE / free if free > LEAST_SIZE else 0.0

    factor = _fold_further(excess, stride) if excess(1.0) > 0 else _unfold(excess, _STRIDE / (sum(angles) + LEAST_SIZE))
    return [min(factor * angle, limit) for angle, limit in zip(angles, limits, strict=True)]


def _unfold(excess: Callable[[float], float], stride: float) -> float:
    factor = 1.0
    while excess(lower := max(factor - stride, 0.0)) < 0 and lower > 0:
        factor = lower
    return _root(excess, lower, factor)


def _fold_further(excess: Callable[[float], float], stride: Callable[[float], float]) -> float:
    """Return where the chain has the span, or where it is tightest: past that it would open again."""
    earlier, factor, left = 1.0, 1.0, excess(1.0)
    while step := stride(factor):
        then = excess(factor + step)
        if then <= 0:
            return _root(excess, factor, factor + step)
        if then >= left:
            tightest = _least(excess, earlier, factor + step)
            return tightest if excess(tightest) > 0 else _root(excess, earlier, tightest)
        earlier, factor, left = factor, factor + step, then
    return factor


def _root(function: Callable[[float], float], low: float, high: float) -> float:
    """Return where a function falls through 0, by the Illinois method."""
    old, new, at_old, at_new = low, high, function(low), function(high)
    close = EXACT * abs(at_old - at_new)
    for _ in range(_STEPS):
        if abs(at_new) <= close or at_old * at_new > 0 or abs(new - old) <= EXACT * high:
            break
        between = new - at_new * (new - old) / (at_new - at_old)
        if (value := function(between)) * at_new < 0:
            old, at_old = new, at_new
        else:
            at_old /= 2
        new, at_new = between, value
    return new


def _least(function: Callable[[float], float], low: float, high: float) -> float:
    """Return where a function is least, by golden sections."""
    inner = low + _GOLDEN * (high - low)
    at_inner = function(inner)
    while abs(high - low) > CONVERGED * inner:
        other = low + _GOLDEN * (inner - low)
        if (value := function(other)) < at_inner:
            high, inner, at_inner = inner, other, value
        else:
            low, high = high, other
    return inner
