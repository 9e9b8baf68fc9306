"""How a limb with a Bend Side folds. The fold that its goal adds goes to its hinges, on top of the animated bends.

The result is smooth in the pose and in the goal, and is the pose itself while nothing is added. Bends are complex
numbers, as in `folding`.
"""

from cmath import rect
from collections.abc import Sequence
from itertools import accumulate
from math import pi, sqrt
from operator import mul

from ....maths.tolerances import SAME_ANGLE, TINY
from .hinges import smooth

# As shares of the wanted bend, which grows as the root of the slack:
_NOISE = 0.2  # An animated bend of less than this counts for nothing, so a wobble is never magnified.
_ROUND = 0.55  # One that is backwards has come round to the front by the time that it is this little.

POLE_SLACK = 0.13  # Of the length, as at a bend of 60°. A straighter limb faces its pole as it will when bent so far.


def mixture(own: float, along: float, way: float) -> tuple[float, complex]:
    """Return how much to take of the animated bends, and of bends on the hinges alone that give the wanted span.

    `own` is the size of the first against the second, and `along` is its part that lies along them. A limb that is bent
    backwards cannot shorten through straight, so that part comes round by the side: `way` is 1 or -1 for which.
    """
    if own <= _NOISE:
        return 0.0, 1.0
    share = (own - _NOISE) / (1 - _NOISE)
    kept, added = share / own, complex(1 - share)
    if along < 0:
        added += kept * along * (rect(1, way * pi * smooth((1 - own) / (1 - _ROUND))) - 1)
    return kept, added


def hinged_bend(bend: complex, slack: float, wanted: float, way: float) -> complex:
    """Do what `hinged_shape` does for one joint. `bend` has size 1, and its hinge is 1."""
    if wanted <= slack:
        return bend
    own = sqrt(slack / wanted)
    kept, added = mixture(own, own * bend.real, way)
    return kept * own * bend + added


def hinged_shape(
    lengths: Sequence[float], bends: Sequence[complex], hinged: Sequence[complex], span: float, goal: float, way: float
) -> Sequence[complex]:
    """Return the bends that `fold` is to scale to the span `goal`. `hinged` says how the hinges share a fold."""
    length = sum(lengths)
    slack, wanted = max(length - span, 0.0), length - goal
    if wanted <= slack:
        return bends
    size = sqrt(wanted / _slack_of(lengths, hinged))
    along = sum((bend / hinge).real * abs(hinge) ** 2 for bend, hinge in zip(bends, hinged, strict=True))
    kept, added = mixture(sqrt(slack / wanted), along / (size * sum(abs(hinge) ** 2 for hinge in hinged)), way)
    shape = [kept * bend + added * size * hinge for bend, hinge in zip(bends, hinged, strict=True)]
    # From its own size `fold` finds the first pose with that span. From a greater one it might start past its tightest.
    factor = min((sum(map(abs, bends)) + SAME_ANGLE) / (sum(map(abs, shape)) + TINY), 1.0)
    return [factor * bend for bend in shape]


def _slack_of(lengths: Sequence[float], bends: Sequence[complex]) -> float:
    """Return how much slight bends shorten a chain."""
    headings = list(accumulate(bends, initial=0j))
    chord = sum(map(mul, lengths, headings)) / sum(lengths)
    return float(sum(length * abs(heading - chord) ** 2 for length, heading in zip(lengths, headings, strict=True)) / 2)
