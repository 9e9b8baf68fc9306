"""Collect lines and markers in the world, and paint them with one draw call to a style."""

from collections import defaultdict
from typing import Any, NamedTuple

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ...addon.maths.arrays import Floats, transform, unit
from ...addon.maths.geometry.wires import carried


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

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])


class Sketch:
    """Places are (N, ..., 3). `spaces` are the N matrices that take them into the world, if they are not in it."""

    def __init__(self) -> None:
        self.lines: dict[Style, list[Floats]] = defaultdict(list)
        self.markers: dict[Style, list[Floats]] = defaultdict(list)

    def add_lines(self, style: Style, segments: Floats, spaces: Floats | None = None) -> None:
        segments = _in_world(segments, spaces).reshape(-1, 2, 3)
        self.lines[style].append(segments[np.isfinite(segments).all(axis=(1, 2))])

    def add_markers(self, style: Style, places: Floats, spaces: Floats | None = None) -> None:
        places = _in_world(places, spaces).reshape(-1, 3)
        self.markers[style].append(places[np.isfinite(places).all(axis=1)])

    def paint(self, scale: float) -> None:
        """Paint over the scene, with the present GPU matrices. `scale` is the size of an unscaled pixel."""
        size = gpu.state.viewport_get()[2:]
        gpu.state.blend_set("ALPHA")
        shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
        for style, segments in self.lines.items():
            shader.uniform_float("viewportSize", size)
            shader.uniform_float("lineWidth", style.size * scale)
            _draw(shader, "LINES", style, np.concatenate(segments))
        # Markers are triangles, since points have no size on some of Blender's GPU backends.
        view, projection = np.array(gpu.matrix.get_model_view_matrix()), np.array(gpu.matrix.get_projection_matrix())
        corners = _SQUARE @ unit(view[:2, :3], np.zeros(3))
        for style, listed in self.markers.items():
            places = np.concatenate(listed)
            depths = transform(view, places) @ projection[3, :3] + projection[3, 3]
            halves = style.size * scale * 2 * depths / (projection[0, 0] * size[0])
            squares = places[:, None] + corners * halves[:, None, None]
            _draw(gpu.shader.from_builtin("UNIFORM_COLOR"), "TRIS", style, squares)
        gpu.state.blend_set("NONE")


def _in_world(places: Floats, spaces: Floats | None) -> Floats:
    return places if spaces is None else carried(spaces, places)


def _draw(shader: Any, primitive: Any, style: Style, places: Floats) -> None:
    if places.size:
        shader.uniform_float("color", style.color)
        positions: Any = np.ascontiguousarray(places.reshape(-1, 3), np.float32)
        batch_for_shader(shader, primitive, {"pos": positions}).draw(shader)
