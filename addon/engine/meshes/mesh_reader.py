"""Read an evaluated mesh, curve or Grease Pencil object into arrays: vertices, and the elements that join them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...data.grease_pencil import GREASE_PENCIL
from ...maths.arrays import Floats, Indices, Mask, Points, invert, mean_scale, transform
from ...maths.geometry.splines import bezier_polyline, nurbs_polyline
from .buffers import read_all
from .strokes import strokes_in

Elements = tuple[Points, Indices]
ThickLines = tuple[Points, Indices, Floats]  # With the radius at each point.
# Unless they apply on the spline, these deform the mesh made of a curve, and leave its control points.
_DEFORMERS = {"ARMATURE", "CAST", "CURVE", "LATTICE", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "WARP", "WAVE"}


def read_mesh(mesh: Any, kept: Mask | None = None) -> Elements:
    """Return a mesh's triangles; without faces its edges, and without edges its vertices.

    With `kept`, only the faces or edges that have all their vertices among those.
    """
    vertices = positions(mesh)
    if not mesh.polygons:
        edges = read_all(mesh.edges, "vertices", 2, np.int32) if mesh.edges else np.arange(len(vertices)).repeat(2)
        segments = edges.reshape(-1, 2)[:, [0, 1, 0]]
        return vertices, segments if kept is None else segments[kept[segments].all(axis=1)]
    # Blender copies these in one block only as the type that it declares; and vertices or faces never.
    corners = _corners(mesh)
    triangles = corners.take(read_all(mesh.loop_triangles, "loops", 3, np.uint32))
    if kept is None:
        return vertices, triangles
    starts = _face_starts(mesh)
    is_whole = np.logical_and.reduceat(kept.take(corners), starts)
    return vertices, triangles.compress(is_whole.repeat(np.diff(starts, append=len(corners)) - 2), axis=0)


def fingerprint(mesh: Any) -> tuple[NDArray[Any], ...]:
    """Return arrays that change whenever `read_mesh`'s would, and that are much quicker to read."""
    if not mesh.polygons:
        return read_mesh(mesh)
    return positions(mesh), _corners(mesh), _face_starts(mesh)


def _corners(mesh: Any) -> Indices:
    return read_all(mesh.attributes[".corner_vert"].data, "value", 1, np.int32)


def _face_starts(mesh: Any) -> Indices:
    return read_all(mesh.polygons, "loop_start", 1, np.uint32).view(np.int32)


def read_curve(evaluated: Any, depsgraph: Any) -> Elements | ThickLines | None:
    """Return the segments of a curve's center lines, in order; None if its bevel hides how they are deformed."""
    if evaluated.type in GREASE_PENCIL:
        return _read_strokes(evaluated, depsgraph)
    mesh = evaluated.to_mesh()
    try:
        if mesh is not None and mesh.edges and not mesh.polygons:
            return positions(mesh), _in_order(read_all(mesh.edges, "vertices", 2, np.int32))
        # Bevel, extrusion or fill hide the center lines, so make them from the control points.
        lines = [line for line in _polylines(evaluated, depsgraph) if len(line[0])]
        vertices = np.concatenate([np.empty((0, 3)), *(points for points, _ in lines)])
        edges = _edges_of(lines)
        deformers = [each for each in evaluated.modifiers if _deforms_later(each, evaluated, depsgraph)]
        is_deformed = mesh is not None and lines and deformers
        found = _deformed(mesh, evaluated.data, lines, edges) if is_deformed else (vertices, edges)
        return found and (*found, _bevel_radii(evaluated.data, lines))
    finally:
        evaluated.to_mesh_clear()


def _bevel_radii(curve: Any, lines: list[tuple[Points, bool]]) -> Floats:
    """The radii of a spline's control points are taken to be spread evenly along it."""
    radii = [np.empty(0)]
    controls = filter(None, (each.bezier_points or each.points for each in getattr(curve, "splines", ())))
    for points, is_cyclic in lines:
        own = [each.radius for each in next(controls, ())] or [1.0]
        places = np.linspace(0, len(own) - (not is_cyclic), len(points), endpoint=not is_cyclic)
        radii.append(np.interp(places, np.arange(len(own)), own, period=len(own)))
    return np.asarray(np.concatenate(radii) * curve.bevel_depth * (curve.bevel_mode != "OBJECT"))


def _read_strokes(evaluated: Any, depsgraph: Any) -> ThickLines:
    strokes, world = list(strokes_in(evaluated, depsgraph)), np.array(evaluated.matrix_world)
    points = np.concatenate([np.empty((0, 3)), *(each.points for each in strokes)])
    radii = np.concatenate([np.empty(0), *(each.radii for each in strokes)]) / (mean_scale(world) or 1)
    edges = _edges_of([(each.points, each.is_cyclic) for each in strokes])
    # Single precision hides the rounding of the way through the world, so a drawing that only moves keeps its trees.
    return transform(invert(world[None])[0], points).astype(np.float32), edges, radii.astype(np.float32)


def _deforms_later(modifier: Any, evaluated: Any, depsgraph: Any) -> bool:
    """Tell whether a modifier bends a curve in a way that `_polylines` leaves out."""
    if not (modifier.show_render if depsgraph.mode == "RENDER" else modifier.show_viewport):
        return False
    if _is_edited(evaluated, depsgraph):
        return bool(modifier.show_in_editmode and modifier.type in {*_DEFORMERS, "HOOK"})
    return modifier.type in _DEFORMERS and not modifier.use_apply_on_spline


def _is_edited(evaluated: Any, depsgraph: Any) -> bool:
    return bool(depsgraph.mode != "RENDER" and evaluated.original.data.is_editmode)


def _deformed(mesh: Any, curve: Any, lines: list[tuple[Points, bool]], edges: Indices) -> Elements | None:
    """Return the center lines within the deformed mesh.

    None if they cannot be told: the profile is lopsided, or a modifier adds vertices.
    """
    vertices, count = positions(mesh), sum(len(points) for points, _ in lines)
    if len(vertices) == count:  # Only filled: the edges of the fill are those with two faces.
        faces = np.bincount(read_all(mesh.loops, "edge_index", 1, np.int32), minlength=len(mesh.edges))
        return vertices, _in_order(read_all(mesh.edges, "vertices", 2, np.int32)[faces < 2])
    if curve.bevel_mode != "ROUND" or curve.offset or (curve.bevel_depth and curve.fill_mode not in ("FULL", "NONE")):
        return None
    # Caps and fills come first, then a ring of vertices round each point.
    ring = 2 + (curve.bevel_resolution + 1) * (4 if curve.extrude else 2) if curve.bevel_depth else 2
    caps = 2 * ring * sum(not cyclic for _, cyclic in lines) if curve.use_fill_caps and curve.bevel_depth else 0
    fills = {"BOTH": 2, "NONE": 0}.get(curve.fill_mode, 1) if curve.dimensions == "2D" else 0
    if len(vertices) != count * ring + caps + fills * sum(len(points) for points, cyclic in lines if cyclic):
        return None
    return vertices[-count * ring :].reshape(count, ring, 3).mean(axis=1), edges


def _polylines(evaluated: Any, depsgraph: Any) -> list[tuple[Points, bool]]:
    """Return each spline's points and whether it is cyclic, after shape keys and modifiers of control points."""
    if _is_edited(evaluated, depsgraph):  # `to_curve` would give the splines as they were before.
        return [(_polyline(spline), spline.use_cyclic_u) for spline in evaluated.original.data.splines]
    curve = evaluated.to_curve(depsgraph, apply_modifiers=True)
    try:
        return [(_polyline(spline), spline.use_cyclic_u) for spline in curve.splines]
    finally:
        evaluated.to_curve_clear()


def _polyline(spline: Any) -> Points:
    cyclic, resolution = spline.use_cyclic_u, spline.resolution_u
    if spline.type == "BEZIER":
        knots, left, right = (read_all(spline.bezier_points, name, 3) for name in ("co", "handle_left", "handle_right"))
        points: Points = bezier_polyline(knots, left, right, cyclic, resolution)
        # Between two vector handles Blender leaves out the inner points.
        ends = [(point.handle_left_type, point.handle_right_type) for point in spline.bezier_points]
        lefts, rights = (np.array(ends) == "VECTOR").T
        inner = (rights & np.roll(lefts, -1))[:, None] & (np.arange(resolution) > 0)
        return np.delete(points, inner.ravel()[: len(points)], axis=0)
    controls: Floats = read_all(spline.points, "co", 4).astype(float)
    if spline.type == "POLY":
        return controls[:, :3]
    return nurbs_polyline(controls, spline.order_u, cyclic, spline.use_endpoint_u, spline.use_bezier_u, resolution)


def _edges_of(lines: list[tuple[Points, bool]]) -> Indices:
    edges, first = [np.empty((0, 3), dtype=int)], 0
    for points, cyclic in lines:
        starts = first + np.arange(len(points))
        joined = np.stack([starts, np.roll(starts, -1), starts], axis=1)
        edges.append(joined if cyclic else joined[:-1])
        first += len(points)
    return np.concatenate(edges)


def _in_order(edges: Indices) -> Indices:
    """Return edges as segments. A spline's vertices are numbered along it, so only its closing edge skips."""
    low, high = np.sort(edges, axis=1).T
    starts, ends = np.where(high == low + 1, (low, high), (high, low))
    return np.stack([starts, ends, starts], axis=1)[np.argsort(starts, kind="stable")]


def positions(mesh: Any) -> Points:
    if not mesh.vertices:
        return np.empty((0, 3))
    return read_all(mesh.attributes["position"].data, "vector", 3)
