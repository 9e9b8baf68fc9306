"""The benchmark's edits. Each returns the milliseconds of the case, and of the one that it is held against."""

from collections.abc import Callable
from statistics import median
from time import perf_counter
from typing import Any

import bpy
import tether

from . import benchmark_scenes as scenes
from .benchmark_rigs import new_rig

_REPEATS = 9
_ROUNDS = 5  # Of adding to all owners and removing from all, which leaves no trace.


def _typical(edit: Callable[[int], object]) -> float:
    """Return the median time of an edit with the update after it."""
    times = []
    for number in range(_REPEATS + 2):
        start = perf_counter()
        edit(number)
        bpy.context.view_layer.update()
        times.append(perf_counter() - start)
    return 1e3 * median(times[2:])


def each_afresh(measure: Callable[[Any], float], *cases: Any) -> tuple[float, ...]:
    def afresh(case: Any) -> float:
        bpy.ops.wm.read_homefile(use_empty=True)
        return measure(case)

    return tuple(map(afresh, cases))


def add_object(with_tether: bool) -> float:
    scenes.leashes(with_tether, 500, moving=False)
    return _typical(lambda _: scenes.add_object("Unrelated"))


def add_and_remove(count: int, *, on_bones: bool) -> float:
    """For each owner."""
    if on_bones:
        owners = list(new_rig({str(x): ((x, 0, 0), (x, 1, 0), "") for x in range(count)}).pose.bones)
    else:
        owners = [scenes.add_object(f"Owner {x}") for x in range(count)]
    times = []
    for _ in range(_ROUNDS):
        start = perf_counter()
        for owner in owners:
            tether.add(owner, "KEEP_IN_VOLUME")
        for owner in owners:
            tether.remove(owner, "Keep in Volume")
        times.append(perf_counter() - start)
    return 1e3 * median(times) / count


def number_beside_points(count: int) -> float:
    snap = tether.add(scenes.add_object("Owner"), "SNAP_TO_POINTS", points=[(x, 1, 0) for x in range(count)])
    return _typical(lambda number: setattr(snap, "snap_range", number))


def snaps_with_no_place(count: int) -> float:
    owner = scenes.add_object("Owner")
    tether.add(owner, "HOLD_POSITION", position=(0.1, 0.1, 0.1))
    for _ in range(count):
        tether.add(owner, "SNAP_TO_GRID")
    return _typical(lambda number: setattr(owner, "location", (number / 10, 0, 0)))
