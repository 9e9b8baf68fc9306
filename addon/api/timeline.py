"""Step through the scene's frames, and come back."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from math import floor
from typing import Any, TypeVar

import bpy

from ..data.stacks import TransformRef
from ..engine.results.owner import solved
from ..maths.tolerances import NOTICEABLE

OnProgress = Callable[[float], Any] | None
_Item = TypeVar("_Item")


class Progress:
    """Tells a caller's function how far a run has come, from 0 to 1, though its number of passes is not known."""

    def __init__(self, on_progress: OnProgress) -> None:
        if on_progress is not None and not callable(on_progress):
            raise ValueError(f"on_progress must be a function, not {on_progress!r}")
        self._tell, self._done = on_progress or (lambda _: None), 0.0

    def over(self, items: Sequence[_Item], share: float) -> Iterator[_Item]:
        """Yield the items of a pass that takes this share of what is left."""
        start, step = self._done, (1 - self._done) * share / max(len(items), 1)
        for count, item in enumerate(items, 1):
            yield item
            self._done = start + count * step
            self._tell(self._done)

    def end(self) -> None:
        self._tell(1.0)


def time_of(number: float) -> float:
    """Return the time of a frame's keys. Time stretching moves it off the frame's number."""
    render: Any = bpy.context.scene.render
    return float(number * render.frame_map_old / render.frame_map_new)


def frame_of(time: float) -> float:
    """Be the reverse of `time_of`, without the rounding of single precision."""
    number = time / time_of(1)
    return float(round(number)) if abs(number - round(number)) < NOTICEABLE else number


@contextmanager
def scrubbing(refs: Iterable[TransformRef]) -> Iterator[Callable[[float], Any]]:
    """Give a function that goes to a frame number and returns the depsgraph, with these evaluated even if hidden."""
    with solved(*refs), returning():
        yield go_to


@contextmanager
def returning() -> Iterator[None]:
    """Come back to the present frame."""
    scene: Any = bpy.context.scene
    present, subframe = scene.frame_current, scene.frame_subframe
    try:
        yield
    finally:
        scene.frame_set(present, subframe=subframe)


def go_to(number: float) -> Any:
    """Go to a frame, which need not be whole, and return the depsgraph."""
    context: Any = bpy.context
    context.scene.frame_set(floor(number), subframe=number % 1)
    return context.evaluated_depsgraph_get()
