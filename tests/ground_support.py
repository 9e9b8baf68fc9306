"""Terrains, legs with skins, and a plain way to measure one over the other."""

import bpy
import numpy as np
from scenes import armature, key, mesh, shown_vertices, skin
from surface_support import dense_samples

FOOT = [(x, y, z) for x in (-0.05, 0.05) for y in (-0.2, -0.1, 0.0, 0.06) for z in (0, 0.06)]


def bumps(x, y):
    return 0.08 + 0.05 * np.sin(5 * y + 2 * x) + 0.02 * np.sin(11 * y - 6 * x)


def terrain(height=bumps, cells=30, size=2.0, **attributes):
    """An open sheet of triangles."""
    x, y = (each.ravel() for each in np.meshgrid(*[np.linspace(-size, size, cells + 1)] * 2))
    firsts = [row * (cells + 1) + column for row in range(cells) for column in range(cells)]
    faces = [face for a in firsts for face in ((a, a + 1, a + cells + 2), (a, a + cells + 2, a + cells + 1))]
    return mesh("Terrain", np.stack([x, y, height(x, y) + 0 * x], axis=1).tolist(), faces, **attributes)


def heights(ground, points):
    """The highest crossing of a mesh at each point's X and Y, or -inf, from every triangle in turn."""
    evaluated = ground.evaluated_get(bpy.context.evaluated_depsgraph_get())
    a, b, c = shown_vertices(ground)[[each.vertices[:] for each in evaluated.data.loop_triangles]].transpose(1, 0, 2)
    area = (b - a)[:, 0] * (c - a)[:, 1] - (b - a)[:, 1] * (c - a)[:, 0]
    a, u, v, area = (each[np.abs(area) > 1e-9] for each in (a, b - a, c - a, area))
    offsets = np.asarray(points, float).reshape(-1, 1, 3) - a
    s = (offsets[..., 0] * v[:, 1] - offsets[..., 1] * v[:, 0]) / area
    t = (offsets[..., 1] * u[:, 0] - offsets[..., 0] * u[:, 1]) / area
    is_over = (s >= -1e-9) & (t >= -1e-9) & (s + t <= 1 + 1e-9)
    return np.where(is_over, a[:, 2] + s * u[:, 2] + t * v[:, 2], -np.inf).max(axis=1)


def clearance(ground, points):
    return (np.asarray(points)[:, 2] - heights(ground, points)).min()


def surface_points(shaped, steps):
    matrix = np.array(shaped.evaluated_get(bpy.context.evaluated_depsgraph_get()).matrix_world)
    return dense_samples(shaped, steps) @ matrix[:3, :3].T + matrix[:3, 3]


def legs(sides=("L",), *, as_imported=False):
    """Legs that face -Y, and one mesh of their feet, with `FOOT`'s vertices for each in turn and then the knees'.

    As imported, the rig is in centimetres with Y up, and its bones are unconnected stubs.
    """
    joints, vertices, weights = {"Hips": ((0, 0, 1), (0, 0, 1.2))}, [], {}
    for side in sides:
        x = 0.12 if side == "L" else -0.12
        places = [(x, 0, 1), (x, -0.03, 0.55), (x, 0, 0.1), (x, -0.1, 0.02), (x, -0.2, 0.02)]
        names = ["Hips", *(f"{name}.{side}" for name in ("Thigh", "Shin", "Foot", "Toe"))]
        for index, name in enumerate(names[1:]):
            joints[name] = places[index], places[index + 1], names[index], index > 0
        for corner in FOOT:
            weights.setdefault(f"{'Toe' if corner[1] < -0.15 else 'Foot'}.{side}", []).append(len(vertices))
            vertices.append(np.add(corner, (x, 0, 0)))
    for side in sides:
        weights[f"Shin.{side}"] = [len(vertices)]
        vertices.append(joints[f"Shin.{side}"][0])
    placement, to_own = {}, np.eye(3)
    if as_imported:
        placement = {"scale": (0.01,) * 3, "rotation_euler": (np.pi / 2, 0, 0)}
        to_own = 100 * np.array([(1, 0, 0), (0, 0, 1), (0, -1, 0)])
        joints = {
            name: (to_own @ head, to_own @ head + (3, 0, 0), *rest[:1]) for name, (head, _, *rest) in joints.items()
        }
    rig = armature(joints, **placement)
    body = mesh("Body", (np.array(vertices) @ to_own.T).tolist(), parent=rig)
    skin(body, rig, weights)
    return rig, body


def sole(body, index=0):
    return shown_vertices(body)[index * len(FOOT) :][: len(FOOT)]


def key_steps(rig, side="L"):
    """Key a stride on frames 1 to 9, with an overextended knee on 3, a high foot on 7 and a toe that bends."""
    key(rig, "location", {1: (0, 0.5, 0), 9: (0, -0.5, 0)})
    for name, angles in {
        "Thigh": (-0.3, 0, 0.2, -0.9, -0.3),
        "Shin": (0.2, -0.17, 0.3, 1.9, 0.1),
        "Toe": (0, 0, 0.6, 0, -0.5),
    }.items():
        bone = rig.pose.bones[f"{name}.{side}"]
        bone.rotation_mode = "XYZ"
        key(bone, "rotation_euler", {1 + 2 * index: (angle, 0, 0) for index, angle in enumerate(angles)})
