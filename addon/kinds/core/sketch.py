"""The lines and markers that a kind's outline is made of."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...maths.arrays import Floats, as_matrix
from ...maths.geometry.wires import carried
from ...maths.scalar import Affine

Spaces = Affine | Floats | None


class Style(NamedTuple):
    color: tuple[float, float, float, float]
    size: float  # A line's width, or half a marker's, in unscaled pixels.


LIMIT = Style((0.15, 0.85, 0.85, 0.9), 1.5)
FAINT = Style((0.15, 0.85, 0.85, 0.35), 1.0)
BAND = Style((1.0, 0.8, 0.25, 0.6), 1.0)
LIMB = Style((0.2, 0.9, 0.25, 1.0), 2.0)
NEEDLE = Style((1.0, 1.0, 1.0, 0.8), 1.0)
AXES = (Style((1.0, 0.3, 0.35, 0.9), 1.5), Style((0.55, 0.85, 0.1, 0.9), 1.5), Style((0.25, 0.6, 1.0, 0.9), 1.5))
LIMB_POINT = Style((0.15, 0.4, 1.0, 1.0), 5.0)
SNAP_POINT = Style(LIMIT.color, 3.0)
CELL = Style(LIMIT.color, 2.0)
BAND_END = Style((1.0, 0.8, 0.25, 0.9), 2.5)


class Sketch:
    """Places are (..., 3). `spaces` takes them into the world: one frame, or N matrices for (N, ..., 3) places."""

    def __init__(self) -> None:
        self.lines: dict[Style, list[Floats]] = defaultdict(list)
        self.markers: dict[Style, list[Floats]] = defaultdict(list)
        self.surfaces: dict[object, set[Affine]] = defaultdict(set)  # Where each curve or mesh has been drawn.

    def add_lines(self, style: Style, segments: Floats, spaces: Spaces = None) -> None:
        segments = _in_world(segments, spaces).reshape(-1, 2, 3)
        self.lines[style].append(segments[np.isfinite(segments).all(axis=(1, 2))])

    def add_markers(self, style: Style, places: Floats, spaces: Spaces = None) -> None:
        places = _in_world(places, spaces).reshape(-1, 3)
        self.markers[style].append(places[np.isfinite(places).all(axis=1)])


def _in_world(places: Floats, spaces: Spaces) -> Floats:
    if spaces is None:
        return places
    return carried(as_matrix(spaces)[None] if isinstance(spaces, tuple) else spaces, places)
