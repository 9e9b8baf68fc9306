"""How far each joint of a chain folds for a span. They share the change in proportion to how bent each is.

A joint's bend is a complex number. Its size is the angle, and its phase is how the axis is rolled about the chain. So
bends can be blended through straight, and those of a flat chain are real.
"""

from cmath import phase, rect
from collections.abc import Callable, Sequence
from functools import cache
from math import acos, cos, radians, remainder, sin, sqrt, tau

from ....maths.tolerances import CONVERGED, EXACT, LEAST_SIZE, TINY
from .hinges import Hinge, smooth

# A joint that is exactly backwards could come round either way. Deciding a little off that keeps rounding out of it.
_WAY_ROUND = 0.1
_SLIGHT = 0.125  # Against the most bent joint, one that is bent this little has no side. From twice as much, it has.
_AGREEING = 0.5  # The cosine between two shapes from which one is clearly a rolled copy of the other.
_STRIDE = radians(15)  # The search folds the whole chain by this much at a time, so as not to step over its tightest.
_DEEP = 0.6  # Of the way from a flat zigzag to a straight one: a shorter span has to make ready to close.
_READY = 0.3  # The least share of that span over which it does so, for a leg that its clip has folded deep.
_LONG_FOOT = 1.07  # Against the first segment. With a longer last one, the second joint has less far to go past flat.
_GOLDEN = (sqrt(5) - 1) / 2
_STEPS = 100


def span_of_two(first: float, second: float, angle: float) -> float:
    """Return the distance from base to end of two segments with this bend between them."""
    return sqrt((first - second) ** 2 + 2 * first * second * (1 + cos(angle)))


def bend_of_two(first: float, second: float, span: float) -> float:
    """Return the bend between two segments for the span that is nearest to this one."""
    return acos(max(-1.0, min(1.0, (span * span - first * first - second * second) / (2 * first * second))))


def fold_limit(angle: float, bend_max: float, share: float) -> float:
    """Return the most that a joint may fold. One whose input is past the limit is brought back by `share`."""
    return bend_max if angle <= bend_max else angle + share * (bend_max - angle)


def way_round(angle: float) -> float:
    """Return the roll that brings a joint to its hinge, given any spelling of that angle."""
    return remainder(angle - _WAY_ROUND, tau) + _WAY_ROUND


def towards_hinges(own: Sequence[complex], hinged: Sequence[complex], swivel: float, evenness: float) -> list[complex]:
    """Return a shape between a chain's own and its hinges': rolled as a whole by one share, and reshaped by another."""
    agreement = sum(bend.conjugate() * other for bend, other in zip(own, hinged, strict=True))
    sizes = sqrt(sum(abs(bend) ** 2 for bend in own) * sum(abs(bend) ** 2 for bend in hinged))
    off = way_round(phase(agreement)) * smooth(abs(agreement) / (_AGREEING * sizes)) if sizes else 0.0
    there, back = rect(1, swivel * off), rect(1, -off)
    return [there * (bend + evenness * (back * other - bend)) for bend, other in zip(own, hinged, strict=True)]


def closing(
    lengths: Sequence[float], shape: Sequence[complex], axes: Sequence[complex], own_span: float, span: float
) -> Sequence[complex]:
    """Return a shape of three segments that can fold to this span: the shorter that is, the more like their triangle.

    A zigzag that is folded flat is still about a third as long. To close, one of its joints has to go on past flat.
    """
    first, second, third = lengths
    flat = abs(first - second + third)
    if span >= (deep := min(own_span, flat + _DEEP * (sum(lengths) - flat))):
        return shape
    knee, hock = bend_of_two(first, second, third), bend_of_two(second, third, first)
    if (alike := (axes[1] / axes[0]).real) < 0:
        knee, hock = (tau - knee, -hock) if third < _LONG_FOOT * first else (knee, hock - tau)
    way = axes[0] * sum(map(abs, shape)) / (abs(knee) + abs(hock))
    share = smooth((deep - span) / max(deep - flat, _READY * deep)) * smooth(abs(alike) / _AGREEING)
    return towards_hinges(shape, (knee * way, hock * way), 0.0, share)


def leanings(bends: Sequence[complex], hinges: Sequence[Hinge], axes: Sequence[complex]) -> list[complex]:
    """Return the way in which each joint leans, at a size from 0 to 1. `axes` are the hinges', as bends of size 1.

    A joint that is nearly straight among bent ones leans to its hinge, or where that is a guess, as the others do.
    """
    least, others, leans = _SLIGHT * max(map(abs, bends)) + LEAST_SIZE, sum(bends), []
    for bend, hinge, axis in zip(bends, hinges, axes, strict=True):
        share, off = smooth(2 - abs(bend) / least), phase(axis if hinge.angle else others) - phase(bend)
        leans.append(rect(share, phase(bend) + share * way_round(off)))
    return leans


def fold(
    lengths: Sequence[float], bends: Sequence[complex], leans: Sequence[complex], limits: Sequence[float], span: float
) -> list[complex]:
    """Return the joints' bends for the span that is nearest to this one.

    `leans` count only once a joint is at its limit, when even the straight ones have to fold.
    """
    if len(lengths) == 2:
        return [rect(min(bend_of_two(lengths[0], lengths[1], span), limits[0]), phase(bends[0]))]
    if span >= sum(lengths):
        return [0j] * len(bends)
    rate = 3 * _SLIGHT * max(map(abs, bends))  # Enough to outrun what a leaning joint is bent the other way.
    joints = [(bend, rate * lean, limit) for bend, lean, limit in zip(bends, leans, limits, strict=True)]
    first_stop = max(min(limit / (abs(bend) + TINY) for bend, _, limit in joints), 1.0)
    upwards = lengths[-2::-1]

    def folded(factor: float) -> list[complex]:
        past = factor - first_stop if factor > first_stop else 0.0
        return [
            bend if abs(bend := factor * own + past * lean) <= limit else bend * (limit / abs(bend))
            for own, lean, limit in joints
        ]

    @cache
    def excess(factor: float) -> float:
        x, y, z = lengths[-1], 0.0, 0.0
        for length, bend in zip(upwards, reversed(folded(factor)), strict=False):
            angle = abs(bend) + TINY
            c, s, v, w = cos(angle), sin(angle), bend.real / angle, bend.imag / angle
            along = (y * v + z * w) * (1 - c)
            x, y, z = length + c * x + s * (v * z - w * y), c * y + s * w * x + along * v, c * z - s * v * x + along * w
        return sqrt(x * x + y * y + z * z) - span

    def stride(factor: float) -> float:
        pairs = zip(joints, folded(factor), strict=True)
        free = sum(abs(own) + abs(lean) for (own, lean, limit), bend in pairs if abs(bend) < limit - LEAST_SIZE)
        return _STRIDE / free if free > LEAST_SIZE else 0.0

    if excess(1.0) > 0:
        return folded(_fold_further(excess, stride))
    return folded(_unfold(excess, _STRIDE / (sum(map(abs, bends)) + LEAST_SIZE)))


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
