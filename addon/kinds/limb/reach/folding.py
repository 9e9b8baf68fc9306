"""How far each joint of a chain folds for a span. They share the change in proportion to how bent each is.

A joint's bend is a complex number. Its size is the angle, and its phase is how the axis is rolled about the chain. So
bends can be blended through straight, and those of a flat chain are real.
"""

from cmath import phase, rect
from collections.abc import Callable, Sequence
from functools import cache
from math import acos, copysign, cos, dist, radians, remainder, sin, sqrt, tau

from ....maths.tolerances import CONVERGED, EXACT, LEAST_SIZE, TINY
from .hinges import Hinge, smooth

# A joint that is exactly backwards could come round either way. Deciding a little off that keeps rounding out of it.
_WAY_ROUND = 0.1
_SLIGHT = 0.125  # Against the most bent joint, one that is bent this little has no side. From twice as much, it has.
_AGREEING = 0.5  # The cosine between two shapes from which one is clearly a rolled copy of the other.
_STRIDE = radians(15)  # The search folds the whole chain by this much at a time, so as not to step over its tightest.
_READY = 0.2  # Of the length: the least over which they make for that pose, however deep their own is.
_DEEP = radians(130)  # With a joint folded this far, three segments start to close.
_CURL = 0.75  # So they do when this share of their whole turn is as much.
_AGAINST = radians(20)  # A joint may be overextended by so much. At twice that, it is meant to bend that way.
_KNEE_FIRST = 1.1  # Keeps rounding from deciding for a leg of equal parts.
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

    def folded(factor: float) -> list[complex]:
        past = factor - first_stop if factor > first_stop else 0.0
        return [
            bend if abs(bend := factor * own + past * lean) <= limit else bend * (limit / abs(bend))
            for own, lean, limit in joints
        ]

    @cache
    def excess(factor: float) -> float:
        return _span_of(lengths, folded(factor)) - span

    def stride(factor: float) -> float:
        pairs = zip(joints, folded(factor), strict=True)
        free = sum(abs(own) + abs(lean) for (own, lean, limit), bend in pairs if abs(bend) < limit - LEAST_SIZE)
        return _STRIDE / free if free > LEAST_SIZE else 0.0

    if excess(1.0) > 0:
        return folded(_fold_further(excess, stride))
    return folded(_unfold(excess, _STRIDE / (sum(map(abs, bends)) + LEAST_SIZE)))


def fold_shut(
    lengths: Sequence[float], bends: Sequence[complex], hinged: Sequence[complex], own_span: float, span: float
) -> list[complex]:
    """Do what `fold` does for three segments, all the way to their base. `hinged` is how the hinges share a fold.

    They make for one deep pose on their hinges, and from there for their triangle, which has no span.
    """
    # A wrist may rest a little to one side, and fold far to the other. Then the pose is believed.
    against = -(bends[1] * hinged[1].conjugate()).real / (abs(hinged[1]) + TINY)
    posed = bends[1] * abs(hinged[0]) / (max(map(abs, bends)) + TINY)
    hinged = hinged[0], hinged[1] + smooth(against / _AGAINST - 1) * (posed - hinged[1])
    size = _DEEP / max(*map(abs, hinged), _CURL * abs(sum(hinged)))
    deep = _span_of(lengths, usual := [size * bend for bend in hinged])
    stop = min(max(span, deep), own_span)
    share = smooth((own_span - stop) / max(own_span - deep, _READY * sum(lengths)))
    size = sum(map(abs, bends)) / sum(map(abs, hinged))
    bends = _between(bends, [size * bend for bend in hinged], share)
    start = fold(lengths, bends, (0j, 0j), (tau, tau), stop)
    if _span_of(lengths, start) <= span + CONVERGED * sum(lengths):
        return start
    knee, hock = _triangle(lengths, abs(usual[0]), copysign(abs(usual[1]), (usual[1] / usual[0]).real))
    plane = phase(knee * (start[0] + hinged[0]) + hock * (start[1] + hinged[1]))
    shut = rect(knee, plane), rect(hock, plane)
    return _between(start, shut, _root(lambda share: _span_of(lengths, _between(start, shut, share)) - span, 0.0, 1.0))


def _triangle(lengths: Sequence[float], *deep: float) -> tuple[float, float]:
    """Return the bends that close three segments, coming from these.

    A zigzag that is folded flat is still about a third as long, so one of its joints has to go on past flat: the one
    that is near, and that shortens the limb from the start. The animated pose has no say, or the limb would jump.
    """
    first, second, third = lengths
    knee, hock = bend_of_two(first, second, third), bend_of_two(second, third, first)
    if deep[1] > 0:
        return knee, hock

    def promise(shut: tuple[float, float]) -> float:
        far = dist(deep, shut)
        return (_span_of(lengths, deep) - _span_of(lengths, _between(deep, shut, _STRIDE / far))) / far

    at_knee, at_hock = (tau - knee, -hock), (knee, hock - tau)
    return at_knee if _KNEE_FIRST * promise(at_knee) > promise(at_hock) else at_hock


def _between(start: Sequence[complex], end: Sequence[complex], share: float) -> list[complex]:
    return [first + share * (last - first) for first, last in zip(start, end, strict=True)]


def _span_of(lengths: Sequence[float], bends: Sequence[complex]) -> float:
    x, y, z = lengths[-1], 0.0, 0.0
    for length, bend in zip(lengths[-2::-1], reversed(bends), strict=False):
        angle = abs(bend) + TINY
        c, s, v, w = cos(angle), sin(angle), bend.real / angle, bend.imag / angle
        along = (y * v + z * w) * (1 - c)
        x, y, z = length + c * x + s * (v * z - w * y), c * y + s * w * x + along * v, c * z - s * v * x + along * w
    return sqrt(x * x + y * y + z * z)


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
