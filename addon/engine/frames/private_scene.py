"""A scene that is in no file, and evaluates only what a probe reads. Changing its frame disturbs nothing else.

It works from inside a handler, on any thread, and keeps the user's unkeyed poses. That holds only as long as nothing
is linked into it, and nothing calls its view layer's `update`, which would make it write back to the originals.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from math import floor
from threading import RLock
from typing import Any, TypeVar

import bpy

from ..handler_lists import others_left_out
from ..helpers.temporary import TemporaryData
from ..plan.plan import Plan
from ..solver.solver import Solver
from ..state import state
from ..threads import is_main_thread
from ..upkeep.probes import Probe, probe_for, probes
from .edit_watch import EditWatch

Sample = TypeVar("Sample")
Visitor = Callable[[float, Plan | None], None]  # Takes a frame, and the plan that has just solved it.
MOST_SAMPLES = 1024  # For each private scene. The one that was used longest ago makes room.
_PROBE = "tether_probe"
TIMING = ("fps", "fps_base", "frame_map_old", "frame_map_new")

_lock = RLock()  # Held while sampling, so that loading a file cannot free a scene under a render.
_samplers: dict[tuple[str, int, bool], "_Sampler"] = {}  # By purpose, scene, and whether it is the main thread's.
_by_private_scene: dict[Any, "_Sampler"] = {}


class _Sampler:
    """Solves a probe's stacks at any frame of a scene, and remembers what was read until something is edited."""

    def __init__(self, scene: Any) -> None:
        self._scene = scene
        self._temporary = TemporaryData()
        data = self._temporary.data
        self._private, self._blank = data.scenes.new("Tether"), data.scenes.new("Tether")
        self._solver: Solver | None = None
        self._watch: EditWatch | None = None  # Set while there are samples.
        self._samples: dict[tuple[Hashable, float], Any] = {}
        self.edition = object()  # Another whenever the samples are dropped.
        state.stand_ins[self._private] = state.stand_ins[self._blank] = scene
        _by_private_scene[self._private] = self

    def samples(self, probe: Probe, frames: Iterable[float], read: Callable[[Plan], Sample]) -> list[Sample | None]:
        self.drop_if_edited(probe)
        keys, known = [(read, frame) for frame in frames], self._samples
        if missing := [frame for _, frame in dict.fromkeys(keys) if (read, frame) not in known]:
            self.visit(probe, missing, lambda frame, plan: known.update({(read, frame): read(plan) if plan else None}))
        for key in keys:
            known[key] = known.pop(key)
        found = [known[key] for key in keys]
        while len(known) > max(MOST_SAMPLES, len(keys)):
            del known[next(iter(known))]
        return found

    def after_pass(self, depsgraph: Any, *, is_new_frame: bool) -> None:
        if self._solver and self._solver in state.solving:
            self._solver.note_pass()
        elif is_new_frame:
            self._solver = self._solver or Solver(depsgraph)
            self._solver.run()

    def close(self) -> None:
        del _by_private_scene[self._private], state.stand_ins[self._private], state.stand_ins[self._blank]
        self._temporary.free()

    @property
    def _depsgraph(self) -> Any:
        return self._private.view_layers[0].depsgraph

    def follow_timing(self) -> None:
        for name in TIMING:
            if getattr(self._private.render, name) != (value := getattr(self._scene.render, name)):
                setattr(self._private.render, name, value)
                self._watch = None

    def drop_if_edited(self, probe: Probe) -> set[Any]:
        """Return the sources that were edited since the samples were taken."""
        self.follow_timing()
        if watch := self._watch:
            with self._working(probe.group):
                self._depsgraph.update()
        if watch and not watch.is_edited(probe):
            return set()
        self._solver = self._watch = None
        self._samples.clear()
        self.edition = object()
        return watch.edited() if watch else set()

    def visit(self, probe: Probe, frames: list[float], read: Visitor) -> None:
        if not self._watch and self._depsgraph:
            # Old copies keep the values of channels that are no longer played. A pass without the probe frees them.
            with self._working(None):
                self._depsgraph.debug_tag_update()
                self._depsgraph.update()
                self._depsgraph.debug_tag_update()
        with self._working(probe.group):
            for frame in frames:
                self._private.frame_set(floor(frame), subframe=frame % 1)
                read(frame, self._solver.plan if self._solver else None)
            if floor(frames[-1]) != self._scene.frame_current:  # Image Editors follow any scene's frame.
                self._blank.frame_set(self._scene.frame_current)
        self._watch = self._watch or EditWatch(probe, self._depsgraph)

    @contextmanager
    def _working(self, group: Any) -> Iterator[None]:
        """Deleting an ID would leave a pointer to it dangling in this scene, so one is held no longer than needed."""
        held = self._private.id_properties_ensure()
        held[_PROBE] = group
        state.solving.add(self)
        try:
            with others_left_out():
                yield
        finally:
            state.solving.discard(self)
            del held[_PROBE]


def samples(purpose: str, scene: Any, frames: Iterable[float], read: Callable[[Plan], Sample]) -> list[Sample] | None:
    """Solve the scene's probe for a purpose at these frames, and return what `read` takes from the plan at each.

    `read` must copy what it returns. That is kept until the next edit, under `read` and the frame, so give an equal
    function each time. The result is None if there is no such probe, or solving has failed.
    """
    with _lock:
        probe, sampler = _find(purpose, scene)
        if not (probe and sampler):
            return None
        found = sampler.samples(probe, frames, read)
    solved = [each for each in found if each is not None]
    return solved if len(solved) == len(found) else None


def edition(purpose: str, scene: Any) -> object:
    """For a caller that keeps what it reads itself: look for edits, and return what is another after each."""
    with _lock:
        probe, sampler = _find(purpose, scene)
        if not (probe and sampler):
            return None
        sampler.drop_if_edited(probe)
        return sampler.edition


def edited(purpose: str, scene: Any) -> set[Any]:
    """Return the sources of a probe that were edited since it was last sampled."""
    with _lock:
        probe, sampler = _find(purpose, scene)
        return sampler.drop_if_edited(probe) if probe and sampler else set()


def visit(purpose: str, scene: Any, frames: list[float], read: Visitor) -> bool:
    """Solve these frames afresh and keep nothing. Tell whether there is a probe to do so with."""
    with _lock:
        probe, sampler = _find(purpose, scene)
        if probe and sampler:
            sampler.visit(probe, frames, read)
        return bool(probe and sampler)


def _find(purpose: str, scene: Any) -> tuple[Probe | None, _Sampler | None]:
    return probe_for(purpose, scene), _samplers.get((purpose, scene.session_uid, is_main_thread()))


def match_probes() -> None:
    """After a repair, on the main thread: make the samplers that a render's thread cannot, and free unused ones."""
    wanted = {(*key, is_main) for key in probes for is_main in (True, False)}
    if wanted != _samplers.keys():
        with _lock:
            for key in _samplers.keys() - wanted:
                _samplers.pop(key).close()
            scenes = {scene.session_uid: scene for scene in bpy.data.scenes}
            _samplers.update({key: _Sampler(scenes[key[1]]) for key in wanted - _samplers.keys() if key[1] in scenes})
    for sampler in _samplers.values():  # Another thread may be refused this.
        sampler.follow_timing()


def free_all() -> None:
    """Call this before loading, undo and redo, which free what the private scenes have evaluated."""
    with _lock:
        while _samplers:
            _samplers.popitem()[1].close()


def after_pass(private: Any, depsgraph: Any, *, is_new_frame: bool) -> None:
    """Take Blender's call for a scene in `state.stand_ins`."""
    if sampler := _by_private_scene.get(private):
        sampler.after_pass(depsgraph, is_new_frame=is_new_frame)
