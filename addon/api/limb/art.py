"""Measure the art of a limb's pieces, where it is shown."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from mathutils import Matrix

from ...data.stacks import TransformRef
from ...maths.arrays import IDENTITY_4, Floats, Points, transform
from ...maths.limb.joints import Bounds, box_round

_MESH_LIKE = {"MESH", "CURVE", "SURFACE", "FONT", "META"}


def box_of(
    piece: TransformRef, pieces: Collection[TransformRef], depsgraph: Any, to_space: Floats = IDENTITY_4
) -> Bounds | None:
    """Return the box round a piece's own shape or, failing that, round what it carries. None without art."""
    vertices = _vertices(piece.object, depsgraph)
    if not len(vertices):
        vertices = np.vstack([vertices, *(_vertices(each, depsgraph) for each in _carried(piece, pieces, depsgraph))])
    vertices = transform(to_space, vertices[np.isfinite(vertices).all(axis=1)])
    if not len(vertices) or not np.ptp(vertices, axis=0).any():
        return None
    return box_round(vertices, (to_space @ np.array(piece.object.evaluated_get(depsgraph).matrix_world))[:3, :3])


def _carried(piece: TransformRef, pieces: Collection[TransformRef], depsgraph: Any) -> Iterator[Any]:
    for child in piece.object.children:
        if TransformRef(child) not in pieces and (not piece.bone or child.parent_bone == piece.bone):
            yield child
            yield from _carried(TransformRef(child), pieces, depsgraph)
    for skin in depsgraph.scene.objects if piece.bone else ():
        if piece.bone in skin.vertex_groups and skin.find_armature() == piece.object:
            yield skin


def _vertices(shaped: Any, depsgraph: Any) -> Points:
    evaluated = shaped.evaluated_get(depsgraph)
    parts: list[Points] = [np.empty((0, 3))]
    if shaped.type in _MESH_LIKE:
        if mesh := evaluated.to_mesh():
            parts.append(_read(mesh.vertices, "co"))
        evaluated.to_mesh_clear()
    elif shaped.type == "GPENCIL":  # Grease Pencil until Blender 4.2.
        frames = [layer.active_ref for layer in evaluated.data.layers if layer.active_ref and not layer.hide]
        parts += [_read(stroke.points, "co") for frame in frames for stroke in frame.strokes]
    elif shaped.type == "GREASEPENCIL":
        for layer in shaped.data.layers:
            frame = layer.get_frame_at(depsgraph.scene.frame_current)
            if frame and not layer.hide and (positions := frame.drawing.attributes.get("position")):
                placement = np.array(Matrix.LocRotScale(layer.translation, layer.rotation, layer.scale))
                parts.append(transform(placement, _read(positions.data, "vector")))
    return transform(np.array(evaluated.matrix_world), np.vstack(parts))


def _read(items: Any, name: str) -> Points:
    values = np.empty((len(items), 3), np.float32)
    items.foreach_get(name, values.ravel())
    return values
