"""Soft snaps, for lengths and angles alike.

Offsets from the nearest stop are measured in reaches: 0 at the stop, and 1 halfway to the next. With a softness s the
output holds the stop up to 1 - s, leaves it without a jolt, and meets the input at 1:

    detent(u) = (max(u - (1 - s), 0) / s) ^ (2 - s)
"""

from math import pow

from .tolerances import TINY


def detent(offset: float, softness: float) -> float:
    """Return the offset that is shown for an input's, both from 0 to 1."""
    past = offset - (1 - softness)
    return pow(past / (softness + TINY), 2 - softness) if past > 0 else 0.0


def undetent(shown: float, softness: float) -> float:
    """Return the input's offset that shows this one. The stop itself gives the stop."""
    return 1 - softness + softness * pow(shown, 1 / (2 - softness)) if shown > 0 else 0.0
