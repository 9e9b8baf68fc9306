"""Measure the art of a limb's pieces, where it is shown."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from ...data.grease_pencil import layers_in
from ...data.stacks import TransformRef
from ...engine.meshes.buffers import read_all
from ...engine.meshes.paint import Canvas
from ...maths.arrays import IDENTITY_3, IDENTITY_4, Floats, mean_scale, transform
from ...maths.limb.joints import Bounds, box_round
from ...maths.limb.pivots import Paint
from .carried import bones_skinning
from .evidence import vertices_by_group
from .layers import Layer, bone_of_layer, strokes_of

Piece = TransformRef | Layer

_MESH_LIKE = {"MESH", "CURVE", "SURFACE", "FONT", "META"}
_canvases: list[dict[Any, Canvas]] = []  # By object, for as long as no image can be repainted.


@contextmanager
def keeping_paint() -> Iterator[None]:
    """Look at each picture only once meanwhile."""
    _canvases.append({})
    try:
        yield
    finally:
        _canvases.pop()


def paint_of(piece: Piece, pieces: Collection[Piece], depsgraph: Any, to_space: Floats = IDENTITY_4) -> Paint | None:
    """Return what is seen of a piece's own shape or, failing that, of what it carries. None without art."""
    if isinstance(piece, Layer):
        parts = [part for layer in piece.members for part in strokes_of(piece.object, layer, depsgraph)]
    else:
        parts = list(_own(piece.object, depsgraph)) or list(_carried(piece, pieces, depsgraph))
    if not parts:
        return None
    points, radii = (np.concatenate(each) for each in zip(*parts, strict=True))
    is_finite = np.isfinite(points).all(axis=1)
    radii = radii[is_finite] * mean_scale(to_space)
    points = transform(to_space, points[is_finite])
    return Paint(points, radii) if len(points) and (np.ptp(points, axis=0).any() or radii.any()) else None


def box_round_paint(paint: Paint, piece: Piece, depsgraph: Any, to_space: Floats = IDENTITY_4) -> Bounds:
    axes = (to_space @ np.array(piece.object.evaluated_get(depsgraph).matrix_world))[:3, :3]
    box, radius = box_round(paint.points, axes), paint.radii.max()
    # A dab of a thick brush has no size but its radius.
    return box if box.sizes[0] > radius else Bounds(box.center, IDENTITY_3[[0, 2, 1]], radius * np.array((2, 2, 0)))


def box_of(piece: Piece, pieces: Collection[Piece], depsgraph: Any) -> Bounds | None:
    """Return the box round `paint_of`, in the world."""
    paint = paint_of(piece, pieces, depsgraph)
    return None if paint is None else box_round_paint(paint, piece, depsgraph)


def _carried(piece: TransformRef, pieces: Collection[Piece], depsgraph: Any) -> Iterator[Paint]:
    for child in piece.object.children:
        if TransformRef(child) not in pieces and (not piece.bone or child.parent_bone == piece.bone):
            yield from _own(child, depsgraph)
            yield from _carried(TransformRef(child), pieces, depsgraph)
    for art in depsgraph.scene.objects if piece.bone else ():
        if piece.bone in art.vertex_groups and piece in bones_skinning(art):
            yield from _own(art, depsgraph, piece.bone)
        for layer in layers_in(art):
            if bone_of_layer(layer) == piece:
                yield from strokes_of(art, layer, depsgraph)


def _own(shaped: Any, depsgraph: Any, bone: str = "") -> Iterator[Paint]:
    """Of a skin that several bones share, only the part of this `bone` counts."""
    evaluated = shaped.evaluated_get(depsgraph)
    if shaped.type in _MESH_LIKE and (mesh := evaluated.to_mesh()):
        points = read_all(mesh.vertices, "co", 3)
        is_flat = len(points) and np.isfinite(points).all() and box_round(points, IDENTITY_3).is_flat
        if bone and len(bones := {each.bone for each in bones_skinning(shaped)}) > 1:
            groups = {group.index: group.name for group in shaped.vertex_groups if group.name in bones}
            points = points[vertices_by_group(mesh, groups).get(bone, [])]
        elif is_flat:
            canvas = _canvases[0].setdefault(shaped, Canvas()) if _canvases else Canvas()
            canvas.refresh(shaped, mesh)
            points = canvas.at(points)
        evaluated.to_mesh_clear()
        if len(points):
            yield Paint(transform(np.array(evaluated.matrix_world), points), np.zeros(len(points)))
    for layer in layers_in(shaped):
        if not layer.hide:
            yield from strokes_of(shaped, layer, depsgraph)
