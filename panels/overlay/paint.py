"""Paint a sketch, with one draw call to a style."""

from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ...addon.kinds.core.sketch import Sketch, Style
from ...addon.maths.arrays import Floats, transform, unit

_SQUARE = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)])


def paint(sketch: Sketch, scale: float) -> None:
    """Paint over the scene, with the present GPU matrices. `scale` is the size of an unscaled pixel."""
    size = gpu.state.viewport_get()[2:]
    gpu.state.blend_set("ALPHA")
    shader: Any = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
    for style, segments in sketch.lines.items():
        shader.uniform_float("viewportSize", size)
        shader.uniform_float("lineWidth", style.size * scale)
        _draw(shader, "LINES", style, np.concatenate(segments))
    # Markers are triangles, since points have no size on some of Blender's GPU backends.
    view, projection = np.array(gpu.matrix.get_model_view_matrix()), np.array(gpu.matrix.get_projection_matrix())
    corners = _SQUARE @ unit(view[:2, :3], np.zeros(3))
    for style, listed in sketch.markers.items():
        places = np.concatenate(listed)
        depths = transform(view, places) @ projection[3, :3] + projection[3, 3]
        halves = style.size * scale * 2 * depths / (projection[0, 0] * size[0])
        squares = places[:, None] + corners * halves[:, None, None]
        _draw(gpu.shader.from_builtin("UNIFORM_COLOR"), "TRIS", style, squares)
    gpu.state.blend_set("NONE")


def _draw(shader: Any, primitive: Any, style: Style, places: Floats) -> None:
    if places.size:
        shader.uniform_float("color", style.color)
        positions: Any = np.ascontiguousarray(places.reshape(-1, 3), np.float32)
        batch_for_shader(shader, primitive, {"pos": positions}).draw(shader)
