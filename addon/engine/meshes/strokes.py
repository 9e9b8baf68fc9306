"""Read Grease Pencil strokes as they are shown. Blender 4.2 stores them one way, and later versions another."""

from collections.abc import Container, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from mathutils import Matrix

from ...data.grease_pencil import OLD_GREASE_PENCIL, layers_in, name_of
from ...maths.arrays import Floats, Points, mean_scale, transform
from ...maths.geometry.splines import bezier_polyline
from .buffers import read_all

_OLD_WIDTH = 2000  # Blender 4.2's line width of a stroke whose radius is 1.
_BEZIER = 2  # As a `curve_type`.
# What a drawing stores for each stroke, with the value that stands for a missing attribute.
_DEFAULTS = {"cyclic": 0, "curve_type": 0, "resolution": 12, "material_index": 0, "fill_id": 0, "hide_stroke": 0}
_RADIUS = 0.01


class Stroke(NamedTuple):
    """A center line in the world, with a radius at each point."""

    points: Points
    radii: Floats
    is_cyclic: bool
    is_filled: bool
    layer: str


def strokes_in(evaluated: Any, depsgraph: Any, layers: Container[str] | None = None) -> Iterator[Stroke]:
    """Yield the strokes of an evaluated object's visible layers, or of those named, from the bottom up."""
    styles = [slot.material and slot.material.grease_pencil for slot in evaluated.material_slots]
    for layer in layers_in(evaluated):
        if layer.hide or not (layers is None or name_of(layer) in layers):
            continue
        if evaluated.type == OLD_GREASE_PENCIL:
            matrix, lines = evaluated.matrix_world, _old_lines(layer)
        else:
            matrix, lines = _placement(evaluated, layer), _lines(layer.get_frame_at(depsgraph.scene.frame_current))
        to_world = np.array(matrix)
        size = mean_scale(to_world)
        for points, radii, is_cyclic, slot, look in lines:
            style = styles[slot] if 0 <= slot < len(styles) else None
            if len(points) and not (style and style.hide):
                is_filled, has_line = look or ((style.show_fill, style.show_stroke) if style else (False, True))
                yield Stroke(transform(to_world, points), radii * size * has_line, is_cyclic, is_filled, name_of(layer))


# In its layer's frame: points, radii, whether it is cyclic, its material, and any flags for its fill and its line.
_Line = tuple[Points, Floats, bool, int, tuple[bool, bool] | None]


def _old_lines(layer: Any) -> Iterator[_Line]:
    for stroke in layer.active_frame.strokes if layer.active_frame else ():
        radii = read_all(stroke.points, "pressure") * stroke.line_width * layer.id_data.pixel_factor / _OLD_WIDTH
        yield read_all(stroke.points, "co", 3), radii, stroke.use_cyclic, stroke.material_index, None


def _lines(frame: Any) -> Iterator[_Line]:
    attributes = frame.drawing.attributes if frame and frame.drawing else {}
    if "position" not in attributes or not attributes["position"].data:  # An empty drawing's offsets cannot be read.
        return

    def column(name: str, count: int, default: float, dtype: type) -> Any:
        is_stored = name in attributes and len(attributes[name].data) == count
        return read_all(attributes[name].data, "value", 1, dtype) if is_stored else np.full(count, default, dtype)

    offsets = read_all(frame.drawing.curve_offsets, "value", 1, np.int32)
    places = read_all(attributes["position"].data, "vector", 3)
    all_radii = column("radius", len(places), _RADIUS, np.float32)
    columns = [column(name, len(offsets) - 1, default, np.int32).tolist() for name, default in _DEFAULTS.items()]
    sides = [name for name in ("handle_left", "handle_right") if name in attributes]
    handles = [read_all(attributes[name].data, "vector", 3) for name in sides]
    # Later versions moved the fill and the line from the material to the stroke.
    knows_fill = hasattr(frame.drawing.strokes[0], "fill_id")
    for (start, stop), cyclic, kind, resolution, slot, fill, is_bare in zip(pairwise(offsets), *columns, strict=True):
        points, radii = places[start:stop], all_radii[start:stop]
        if kind == _BEZIER and handles:
            left, right = (each[start:stop] for each in handles)
            points = bezier_polyline(points, left, right, cyclic, resolution)
            radii = np.interp(np.arange(len(points)) / resolution, np.arange(len(radii)), radii)
        yield points, radii, bool(cyclic), slot, (bool(fill), not is_bare) if knows_fill else None


def _placement(evaluated: Any, layer: Any) -> Any:
    """Blender applies a layer's parent and transform only as it draws."""
    above = evaluated.matrix_world
    if parent := layer.parent:
        bone = parent.pose and parent.pose.bones.get(layer.parent_bone)
        above = parent.matrix_world @ (bone.matrix if bone else Matrix()) @ layer.matrix_parent_inverse
    return above @ layer.matrix_local
