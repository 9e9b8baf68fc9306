"""Meshes and curves for the tests of what stands on them."""

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

L_OUTLINE = [(0, 0), (2, 0), (2, 1), (1, 1), (1, 2), (0, 2)]


def linked(data):
    made = bpy.data.objects.new(data.name, data)
    bpy.context.scene.collection.objects.link(made)
    return made


def mesh_object(vertices=(), edges=(), faces=()):
    mesh = bpy.data.meshes.new("Mesh")
    mesh.from_pydata(vertices, edges, faces)
    return linked(mesh)


def modelled(build):
    """Return an object with the mesh that `build` makes of an empty BMesh."""
    made, mesh = mesh_object(), bmesh.new()
    build(mesh)
    mesh.to_mesh(made.data)
    mesh.free()
    return made


def add_cube(mesh, center=(0, 0, 0), size=2, flipped=False):
    made = bmesh.ops.create_cube(mesh, size=size, matrix=Matrix.Translation(center))
    if flipped:
        bmesh.ops.reverse_faces(mesh, faces=list({face for vertex in made["verts"] for face in vertex.link_faces}))


def l_prism():
    sides = [(i, (i + 1) % 6, (i + 1) % 6 + 6, i + 6) for i in range(6)]
    return mesh_object(
        [(x, y, z) for z in (0, 1) for x, y in L_OUTLINE], faces=[*sides, range(5, -1, -1), range(6, 12)]
    )


def in_l_prism(points, slack=0.0):
    boxed = ((points >= -slack) & (points <= np.add((2, 2, 1), slack))).all(axis=1)
    return boxed & (points[:, :2].min(axis=1) <= 1 + slack)


def add_spline(curve, spline_type, points, **settings):
    spline = curve.splines.new(spline_type)
    if spline_type == "BEZIER":
        spline.bezier_points.add(len(points) - 1)
        for point, place in zip(spline.bezier_points, points, strict=True):
            point.co, point.handle_left_type, point.handle_right_type = place, "AUTO", "AUTO"
    else:
        spline.points.add(len(points) - 1)
        for point, place in zip(spline.points, points, strict=True):
            point.co = (*place, 1)[:4]
    for name, value in settings.items():
        setattr(spline, name, value)
    return spline


def curve_object(spline_type=None, points=(), **settings):
    curve = bpy.data.curves.new("Curve", "CURVE")
    curve.dimensions = "3D"
    if spline_type:
        add_spline(curve, spline_type, points, **settings)
    return linked(curve)


def hooked_loop():
    """Return a cyclic Bezier curve whose first point, at the seam, a hook has pulled away."""
    loop = curve_object("BEZIER", [(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)], use_cyclic_u=True)
    hook = bpy.data.objects.new("Hook", None)
    bpy.context.scene.collection.objects.link(hook)
    modifier = loop.modifiers.new("Hook", "HOOK")
    modifier.object = hook
    modifier.vertex_indices_set([0, 1, 2])
    hook.location = (0.7, 0, 0.5)
    return loop


def dense_samples(shaped, steps=12):
    """Return points all over the faces, or else the edges, that Blender makes of an object, in its own frame."""
    evaluated = shaped.evaluated_get(bpy.context.evaluated_depsgraph_get())
    mesh = evaluated.to_mesh()
    vertices = np.array([vertex.co for vertex in mesh.vertices])
    corners = vertices[np.array([element.vertices for element in mesh.loop_triangles or mesh.edges])]
    evaluated.to_mesh_clear()
    weights = [(a, b, steps - a - b) for a in range(steps + 1) for b in range(steps + 1 - a)]
    if corners.shape[1] == 2:
        weights = [(a, steps - a) for a in range(steps + 1)]
    return (np.divide(weights, steps) @ corners).reshape(-1, 3)
