"""Remember each frame's corrections, so that looped playback can write them before Blender's first pass.

They are only a guess. The frame is solved as ever, and what proves wrong is written again. Corrections that have
to be taken away on every frame, for Blender to show an input, are taken away ahead too.
"""

from typing import Any

import numpy as np

from ...maths.arrays import Floats, Mask
from .corrections import Corrections

MOST_BYTES = 32_000_000


class PlaybackCache:
    """Covers the owners whose input follows from their channels; the others must first be seen uncorrected."""

    def __init__(self, corrections: Corrections, is_covered: Mask) -> None:
        self._corrections = corrections
        self._is_covered, self._covered = is_covered, np.flatnonzero(is_covered)
        self._frames: dict[int, Floats] = {}
        self._cleared = np.zeros_like(is_covered)
        self._last_cleared = b""

    def remember(self, scene: Any, cleared: Mask | None) -> None:
        """`cleared` marks the corrections that the last sweep had to take away."""
        values = b"" if cleared is None else self._corrections.wanted[cleared].tobytes()
        if values or self._last_cleared:
            # Only while they change: taking them away makes Blender evaluate their owners, which would never end.
            self._cleared[:] = cleared if values and values != self._last_cleared else False
        self._last_cleared = values
        frame = scene.frame_current
        if not scene.frame_subframe and scene.frame_start <= frame <= scene.frame_end:
            corrections = self._corrections.wanted.take(self._covered, 0)
            if frame in self._frames or len(self._frames) * corrections.nbytes < MOST_BYTES:
                self._frames[frame] = corrections

    def prefill(self, scene: Any) -> set[Any]:
        """Write the corrections of the scene's frame if they are known. Return the anchors that then need a tag."""
        known = None if scene.frame_subframe else self._frames.get(scene.frame_current)
        if known is None and not self._last_cleared:
            return set()
        values = self._corrections.neutral.copy()
        if known is None:
            return self._corrections.write(self._cleared, values)
        values[self._is_covered] = known
        return self._corrections.write(self._is_covered | self._cleared, values)
