"""What a knee wishes for: to turn as it does in the clip, and neither to snap straight nor to fold shut."""

from collections.abc import Sequence
from math import dist

import numpy as np

from ..arrays import Floats, Points
from .fairing import FIRM, Wishes, at_least, at_most, distance, like
from .samples import Leg

_STRAIGHT = 0.995  # Of a leg's length.
# The share of the clip's slack that a leg is meant to give up at most, and that it ever does. All would snap the knee.
_UNBENDING, _MOST_UNBENDING = 0.45, 0.9
# A leg is meant to fold at most to this share of its span in the clip, or of so much of its length.
_FOLDING, _FOLDED, _FOLD_WEIGHT = 0.9, 0.55, 200.0
_SOFT = 0.004  # Of a leg's length. Nearer to straight than this, a knee's angle would change without bound.


def reach(leg: Leg, unbending: float = _MOST_UNBENDING) -> float:
    span = dist(leg.hip, leg.ankle)
    return span + unbending * max(_STRAIGHT * leg.length - span, 0.0)


def knee_wishes(
    legs: Sequence[Leg], others: Points, size: float, rate: float, weights: Sequence[float], counts: Floats
) -> Wishes:
    """One end of a leg follows the path, and `others` is the path on which it would meet its other end.

    `weights` are those of the knee's angle, speed and acceleration. Where `counts` is 0, only folding matters.
    """
    lengths = np.array([leg.length for leg in legs])
    own, longest = np.transpose([(dist(leg.hip, leg.ankle), reach(leg, _UNBENDING)) for leg in legs]) / lengths
    span = distance(others, lengths / size)

    def bend(path: Points) -> tuple[Floats, Points, Floats]:
        spans, slopes, curves = span(path)
        angles, rates = _angles(spans)
        return angles, slopes * rates[:, None], curves * rates

    bounds = [at_most(longest, FIRM * counts), at_least(_FOLDING * np.minimum(own, _FOLDED), _FOLD_WEIGHT)]
    return [(span, bounds), (bend, like(_angles(own)[0], rate, weights, counts))]


def _angles(spans: Floats) -> tuple[Floats, Floats]:
    """Return about how far a knee is bent at these shares of the leg's length, and how that grows with them."""
    slack = np.hypot(1 - spans, _SOFT)
    angles = 2 * np.sqrt(np.maximum(slack + 1 - spans, 0))
    return angles, -angles / (2 * slack)
