"""Give baked curves the cycles of their source.

A baked curve comes from many of the source's, which may cycle in different ways or not at all. So a second lap is
recorded, and each curve gets the way of cycling that fits it.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from ...maths.arrays import Floats
from ...maths.tolerances import SAME_POSE


class Cycle(NamedTuple):
    """A source's Cycles modifier, and the length of its lap."""

    length: float
    mode_before: str
    mode_after: str
    cycles_before: int
    cycles_after: int


def cycle_in(curves: Iterable[Any]) -> Cycle | None:
    """Return the longest cycle among these curves."""
    found = [
        Cycle(curve.range()[1] - curve.range()[0], *(getattr(modifier, name) for name in Cycle._fields[1:]))
        for curve in curves
        for modifier in curve.modifiers
        if modifier.type == "CYCLES" and not (modifier.mute or curve.mute)
    ]
    return max((each for each in found if each.length), default=None)


def add_cycle(curve: Any, cycle: Cycle, times: Floats, values: Floats) -> None:
    """`times` and `values` are those of the keys and of one more lap."""
    count = len(curve.keyframe_points)
    keyed, lap = values[:count], values[count:]
    played = {
        "REPEAT": keyed[1:],
        "REPEAT_OFFSET": keyed[1:] + keyed[-1] - keyed[0],
        "MIRROR": np.interp(2 * times[count - 1] - times[count:], times[:count], keyed),
        "NONE": keyed[-1],
    }
    # Rotations run on through whole turns, where a repeat would start again at the same pose.
    if curve.data_path.endswith("quaternion"):
        misses = {mode: np.abs(np.abs(each) - np.abs(lap)).max() for mode, each in played.items()}
    elif curve.data_path.endswith(("euler", "angle")):
        misses = {mode: np.abs((each - lap + np.pi) % (2 * np.pi) - np.pi).max() for mode, each in played.items()}
    else:
        misses = {mode: np.abs(each - lap).max() for mode, each in played.items()}
    after = next(mode for mode in (cycle.mode_after, *misses) if misses[mode] <= min(misses.values()) + SAME_POSE)
    before = after if cycle.mode_before == cycle.mode_after else cycle.mode_before
    if {before, after} != {"NONE"}:
        modifier = curve.modifiers.new("CYCLES")
        modifier.mode_before, modifier.mode_after = before, after
        modifier.cycles_before, modifier.cycles_after = cycle.cycles_before, cycle.cycles_after
