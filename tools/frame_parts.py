"""Say where a frame's time goes: python3 tools/run.py tools/frame_parts.py [ROW ...]

It plays a benchmark row's Tether scene alone, with timers round the engine's parts, and prints median milliseconds.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import bpy
from tether.addon.engine.runtime.corrections import Corrections
from tether.addon.engine.solver.passes import Passes
from tether.addon.engine.solver.solver import Solver
from tether.addon.engine.solver.sweep import Sweep
from toolkit import benchmark_rigs as rigs
from toolkit import benchmark_scenes as scenes

SCENES: dict[str, Callable[[], object]] = {
    "face-board": partial(rigs.face_board, True),
    "tail": partial(rigs.chains, True, 1, 30, "LIMIT_CONE", limit_behaviour="ELASTIC"),
    "limbs": partial(rigs.limbs, True),
    "human": partial(rigs.skinned_human, True),
    "leash-1000": partial(scenes.leashes, True, 1000),
}
PARTS = {
    "Blender": [(Passes, "begin"), (Passes, "settle")],
    "reading": [(Sweep, "read"), (Sweep, "note_updates")],
    "solving": [(Sweep, "solve")],
    "writing": [(Corrections, "write")],
    "other": [(Solver, "run"), (Solver, "note_pass")],
}
spent: dict[str, float] = defaultdict(float)


def timed(part: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Count a call's time for its part, less what timed calls inside it take."""

    def call(*arguments: Any, **options: Any) -> Any:
        start, counted = perf_counter(), sum(spent.values())
        try:
            return function(*arguments, **options)
        finally:
            spent[part] += perf_counter() - start - (sum(spent.values()) - counted)

    return call


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in SCENES]:
        sys.exit(f"Unknown row {unknown[0]!r}; the rows are {', '.join(SCENES)}")
    for part, methods in PARTS.items():
        for holder, name in methods:
            setattr(holder, name, timed(part, getattr(holder, name)))
    print(f"{'row':14}" + "".join(f"{part:>10}" for part in PARTS))
    for name in names or SCENES:
        bpy.ops.wm.read_homefile(use_empty=True)
        SCENES[name]()
        frames = []
        for frame in range(1, 121):
            spent.clear()
            timed("Blender", bpy.context.scene.frame_set)(frame)
            frames.append(dict(spent))
        print(f"{name:14}" + "".join(f"{1e3 * median(each.get(part, 0) for each in frames):10.2f}" for part in PARTS))


if __name__ == "__main__":
    main(sys.argv[1:])
