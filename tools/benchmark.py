"""Time playback with Tether and with its peers, side by side: python3 tools/run.py tools/benchmark.py [ROW ...]

Each row builds its scenes in one file and steps them in turn, frame by frame, so that a busy machine slows
both alike. Playback runs through its frames twice: the first visit, and then looped, as an animator plays it.
Rows whose scenes should show the same poses check that they do.
"""

import gc
import sys
import tracemalloc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from statistics import median
from time import perf_counter
from typing import Any

import bpy
import numpy as np
import tether
from toolkit import benchmark_clips as clips
from toolkit import benchmark_edits as edits
from toolkit import benchmark_planning as planning
from toolkit import benchmark_rigs as rigs
from toolkit import benchmark_scenes as scenes
from toolkit.benchmark_contact import hand_on_body
from toolkit.benchmark_shapes import scaled_targets
from toolkit.benchmark_terrain import feet_on_terrain, walk_on_terrain
from toolkit.benchmark_time import tailed_human

FRAMES = range(1, 121)
WARM_UP = 10
Action = Callable[[int], object]


@contextmanager
def handlers_off() -> Iterator[None]:
    """Take Tether's handlers out, so that a peer pays nothing for them."""
    events = (f"{event}_{side}" for event in ("frame_change", "depsgraph_update") for side in ("pre", "post"))
    lists = [getattr(bpy.app.handlers, event) for event in events]
    kept = [list(each) for each in lists]
    for each in lists:
        each.clear()
    try:
        yield
    finally:
        for each, handlers in zip(lists, kept, strict=True):
            each.extend(handlers)


def in_new_scene(build: Callable[[], list[Any]]) -> tuple[Any, list[Any]]:
    scene = bpy.data.scenes.new("Benchmark")
    bpy.context.window.scene = scene
    owners = build()
    bpy.context.view_layer.update()
    return scene, owners


def interleave(ours: Action, peer: Action, *, peer_is_native: bool = True) -> tuple[float, float]:
    """Return the median milliseconds of two actions, which take turns to go first."""
    times: dict[Action, list[float]] = {ours: [], peer: []}
    for frame in FRAMES:
        for action in (ours, peer)[:: 1 if frame % 2 else -1]:
            with handlers_off() if action is peer and peer_is_native else nullcontext():
                start = perf_counter()
                action(frame)
                times[action].append(perf_counter() - start)
    return 1e3 * median(times[ours][WARM_UP:]), 1e3 * median(times[peer][WARM_UP:])


def poses(scene: Any, owners: list[Any]) -> np.ndarray:
    evaluated = [owner.evaluated_get(scene.view_layers[0].depsgraph) for owner in owners]
    return np.array([m for o in evaluated for m in ([b.matrix for b in o.pose.bones] if o.pose else [o.matrix_world])])


def playback(build: Callable[..., list[Any]], *arguments: Any, **options: Any) -> tuple[float, ...]:
    ours, peer = (in_new_scene(partial(build, side, *arguments, **options)) for side in (True, False))
    times: tuple[float, ...] = ()
    for _ in ("first visit", "looped"):
        times += interleave(ours[0].frame_set, peer[0].frame_set)
        np.testing.assert_allclose(poses(*ours), poses(*peer), atol=2e-3)
    return times


def against_handlers_off(build: Callable[[], list[Any]]) -> tuple[float, float]:
    """One scene is its own peer. Of two equal scenes with thousands of moving objects, the first is a tenth slower."""
    scene, _ = in_new_scene(build)
    return interleave(scene.frame_set, lambda frame: scene.frame_set(frame + len(FRAMES)))


def against_plain(build: Callable[[], list[Any]], build_plain: Callable[[], list[Any]]) -> tuple[float, float]:
    (scene, _), (plain, _) = in_new_scene(build), in_new_scene(build_plain)
    return interleave(scene.frame_set, plain.frame_set, peer_is_native=False)


def spring_jump() -> tuple[float, float]:
    """Each frame is a hundred after the last, so nothing that was sampled serves again."""
    (scene, _), (plain, _) = (in_new_scene(partial(tailed_human, side)) for side in (True, False))
    return interleave(lambda frame: scene.frame_set(100 * frame), plain.frame_set)


def drag_step() -> tuple[float, float]:
    peer_scene, (moved, *_) = in_new_scene(partial(scenes.leashes, False, 1000, moving=False))
    scene, (dragged, *_) = in_new_scene(partial(scenes.leashes, True, 1000, moving=False))
    drag = tether.Drag(dragged, (0, 1, 10), (0, 0, -1))

    def ours(step: int) -> None:
        drag.move((step / 50, 3, 10), (0, 0, -1))
        scene.view_layers[0].update()

    def peer(step: int) -> None:
        moved.location = (step / 50, 3, 0)
        peer_scene.view_layers[0].update()

    return interleave(ours, peer)


def per_owner(build: Callable[[int], list[Any]], many: int, few: int) -> tuple[float, float]:
    """Milliseconds per thousand owners."""
    (large, _), (small, _) = (in_new_scene(partial(build, count)) for count in (many, few))
    times = interleave(large.frame_set, small.frame_set, peer_is_native=False)
    return 1e3 * times[0] / many, 1e3 * times[1] / few


def traced_kilobytes() -> float:
    gc.collect()
    return tracemalloc.get_traced_memory()[0] / 1e3


def memory_per_owner(build: Callable[[int], list[Any]], many: int, few: int) -> tuple[float, float]:
    """Kilobytes that Python and numpy hold for each owner while it plays."""
    sizes = []
    for count in (many, few):
        bpy.ops.wm.read_homefile(use_empty=True)
        build(count)
        tracemalloc.start()
        bpy.context.scene.frame_set(2)
        sizes.append(traced_kilobytes() / count)
        tracemalloc.stop()
    return sizes[0], sizes[1]


def memory_over_time() -> tuple[float, float]:
    """Kilobytes held after looping through 10,000 frames, and after the first 500."""
    scenes.leashes(True, 20)
    tracemalloc.start()
    sizes = []
    for frames in (500, 9_500):
        for frame in range(frames):
            bpy.context.scene.frame_set(frame % scenes.LAST_FRAME)
        sizes.append(traced_kilobytes())
    tracemalloc.stop()
    return sizes[1], sizes[0]


def fingers(count: int) -> list[Any]:
    return rigs.chains(True, count // 4, 4, "LIMIT_ROTATION")


tethered = partial(scenes.leashes, True)
ROWS: dict[str, tuple[str, Callable[[], tuple[float, ...]]]] = {
    "face-board": ("ms; a native constraint each", partial(playback, rigs.face_board)),
    "face-on-head": ("ms; a native constraint each", partial(playback, rigs.face_board, head_moves=True)),
    "tail": ("ms; Limit Rotation", partial(playback, rigs.chains, 1, 30, "LIMIT_CONE", limit_behaviour="ELASTIC")),
    "fingers": ("ms; Limit Rotation", partial(playback, rigs.chains, 15, 4, "LIMIT_ROTATION")),
    "limbs": ("ms; native IK", partial(playback, rigs.limbs)),
    "human": ("ms; no constraints", partial(playback, rigs.skinned_human)),
    "spring": ("ms; no constraints", partial(playback, tailed_human)),
    "spring-jump": ("ms; no constraints", spring_jump),
    "spring-twenty": (
        "ms; one chain",
        partial(against_plain, partial(tailed_human, True, 20), partial(tailed_human, True)),
    ),
    "add-object": ("ms; Limit Distance", partial(edits.each_afresh, edits.add_object, True, False)),
    "add-by-target": (
        "ms; Limit Distance",
        partial(edits.each_afresh, planning.add_object_beside_one_target, True, False),
    ),
    "rig-limbs": ("ms for each of 60 limbs; of 6", partial(edits.each_afresh, planning.rig_limbs, 60, 6)),
    "match": ("ms for each of 8,000 frames; of 800", partial(edits.each_afresh, clips.match_to_ik, 8000, 800)),
    "clamp-keys": ("ms for each of 4,000 frames; of 400", partial(edits.each_afresh, clips.clamp_keys, 4000, 400)),
    **{
        f"add-remove-{name}": (
            "ms for each of 2,000 owners; of 200",
            partial(edits.each_afresh, partial(edits.add_and_remove, on_bones=name == "bones"), 2000, 200),
        )
        for name in ("objects", "bones")
    },
    "snap-points": ("ms beside 10,000; 1,000", partial(edits.each_afresh, edits.number_beside_points, 10_000, 1000)),
    "one-in-3000": (
        "ms; handlers off",
        partial(against_handlers_off, partial(scenes.one_among_many, True, 3000, is_keyed=False)),
    ),
    "keyed-in-3000": ("ms; no constraint", partial(playback, scenes.one_among_many, 3000, is_keyed=True)),
    "grid-snaps": ("ms for 16; for 2", partial(edits.each_afresh, edits.snaps_with_no_place, 16, 2)),
    **{row: ("ms; a plain target", partial(against_plain, *builds)) for row, builds in scaled_targets().items()},
    "leash-100": ("ms; Limit Distance", partial(playback, scenes.leashes, 100)),
    "leash-1000": ("ms; Limit Distance", partial(playback, scenes.leashes, 1000)),
    "bones-100": ("ms; Stretch To", partial(playback, scenes.stretchy_bones, 100)),
    "bones-1000": ("ms; Stretch To", partial(playback, scenes.stretchy_bones, 1000)),
    "segments-100": ("ms; drivers", partial(playback, scenes.limb_segments, 100)),
    "segments-plain": ("ms; Stretch To", partial(playback, scenes.limb_segments, 100, with_drivers=False)),
    "mesh-still": ("ms; Shrinkwrap", partial(playback, scenes.riders, 100, deforming=False)),
    "mesh-deforming": ("ms; Shrinkwrap", partial(playback, scenes.riders, 100, deforming=True)),
    "terrain": ("ms; Shrinkwrap", partial(playback, feet_on_terrain)),
    "terrain-planted": ("ms; Shrinkwrap and native IK", partial(playback, feet_on_terrain, is_planted=True)),
    "terrain-walk": (
        "ms; plain Plant Feet",
        partial(against_plain, partial(walk_on_terrain, True), partial(walk_on_terrain, False)),
    ),
    "terrain-walk-size": (
        "ms on a million triangles; on a tenth",
        partial(against_plain, partial(walk_on_terrain, True), partial(walk_on_terrain, True, 224)),
    ),
    "hand-on-body": ("ms; no constraints", partial(playback, hand_on_body)),
    "rigify": ("ms; no constraints", partial(playback, scenes.human, scenes.LIMB_CONTROLS)),
    "rigify-nested": ("ms; no constraints", partial(playback, scenes.human, scenes.NESTED_CONTROLS)),
    "idle-1000": ("ms; no constraints", partial(playback, scenes.idle_owners, 1000)),
    "no-data-5000": ("ms; handlers off", partial(against_handlers_off, partial(scenes.idle_owners, False, 5000))),
    "drag": ("ms; Limit Distance", drag_step),
    "scale-time": ("ms per 1,000 of 10,000 owners; of 1,000", partial(per_owner, tethered, 10_000, 1000)),
    "scale-memory": ("kB for each of 10,000 owners; of 1,000", partial(memory_per_owner, tethered, 10_000, 1000)),
    "chain-time": ("ms per 1,000 links in a chain of 100; of 10", partial(per_owner, scenes.chain, 100, 10)),
    "chain-memory": ("kB for each of 100 links; of 10", partial(memory_per_owner, scenes.chain, 100, 10)),
    "finger-memory": ("kB for each of 120 finger limits; of 60", partial(memory_per_owner, fingers, 120, 60)),
    "memory-over-time": ("kB after 10,000 frames; after 500", memory_over_time),
}


def main(names: list[str]) -> None:
    if unknown := [name for name in names if name not in ROWS]:
        sys.exit(f"Unknown row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    print(
        f"Blender {bpy.app.version_string}\n{'row':20}{'Tether':>10}{'peer':>10}{'ratio':>8}{'looped':>8}  unit; peer"
    )
    for name in names or ROWS:
        bpy.ops.wm.read_homefile(use_empty=True)
        label, measure = ROWS[name]
        ours, peer, *again = measure()
        looped = f"{again[0] / again[1]:.2f}" if again else ""
        print(f"{name:20}{ours:10.3f}{peer:10.3f}{ours / peer:8.2f}{looped:>8}  {label}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
