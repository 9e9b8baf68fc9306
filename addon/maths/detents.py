"""Soft snaps, for lengths and angles alike.

Offsets from the nearest stop are measured in reaches: 0 at the stop, and 1 halfway to the next. With a softness s the
output holds the stop up to 1 - s, leaves it without a jolt, and meets the input at 1:

    detent(u) = (max(u - (1 - s), 0) / s) ^ (2 - s)

Each function takes floats or arrays, which broadcast.
"""

from typing import TypeVar

from .arrays import Floats
from .tolerances import TINY

Value = TypeVar("Value", float, Floats)


def detent(offset: Value, softness: Value) -> Value:
    """Return the offset that is shown for an input's, both from 0 to 1."""
    past = offset - (1 - softness)
    shown: Value = ((past + abs(past)) / (2 * softness + TINY)) ** (2 - softness)
    return shown


def undetent(shown: Value, softness: Value) -> Value:
    """Return the input's offset that shows this one. The stop itself gives the stop."""
    offset: Value = (shown > 0) * (1 - softness + softness * shown ** (1 / (2 - softness)))
    return offset
