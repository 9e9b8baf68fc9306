"""Step through the scene's frames, and come back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from math import floor
from typing import Any

import bpy

from ..data.stacks import TransformRef
from ..engine.results.owner import solved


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
