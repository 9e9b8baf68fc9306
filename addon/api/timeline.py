"""Step through the scene's frames, and come back."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy

from ..data.stacks import TransformRef
from ..engine.results.owner import solved


@contextmanager
def scrubbing(refs: Iterable[TransformRef]) -> Iterator[Callable[[int], Any]]:
    """Give a function that goes to a frame number and returns the depsgraph, with these evaluated even if hidden."""
    scene: Any = bpy.context.scene
    present, subframe = scene.frame_current, scene.frame_subframe

    def go_to(number: int) -> Any:
        scene.frame_set(number)
        return bpy.context.evaluated_depsgraph_get()

    with solved(*refs):
        try:
            yield go_to
        finally:
            scene.frame_set(present, subframe=subframe)
