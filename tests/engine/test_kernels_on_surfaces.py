"""Kernels on curves and meshes give what `solve` gives. They need Blender's search trees."""

import bpy
import numpy as np
import pytest
from kernel_support import COUNT, declined, random_frames, random_poses
from kinds_support import make_poses, make_step
from surface_support import curve_object, l_prism, mesh_object
from tether.addon.engine.meshes.surfaces import Surface
from tether.addon.kinds.core.kernel import pose_of, settings_of
from tether.addon.kinds.position import KeepInVolume, KeepOnShape

pytestmark = pytest.mark.usefixtures("scene")


def read(shaped, surface=None):
    surface, depsgraph = surface or Surface(), bpy.context.evaluated_depsgraph_get()
    surface.refresh(shaped.evaluated_get(depsgraph), depsgraph)
    return surface


@pytest.mark.parametrize(
    ("kind", "name", "chosen"),
    [
        (KeepOnShape, "CURVE", {}),
        (KeepOnShape, "CURVE", {"max_distance": 0.5, "limit_behaviour": "ELASTIC"}),
        (KeepOnShape, "MESH", {"influence": 0.7}),
        *((KeepInVolume, "MESH", {"region": region}) for region in ("INSIDE", "OUTSIDE", "ON_SURFACE")),
    ],
)
def test_a_kernel_takes_ordinary_poses_and_agrees_with_solve(kind, name, chosen):
    surface = read(l_prism() if name == "MESH" else curve_object("BEZIER", [(0, 0, 0), (1, 1, 0), (2, 0, 1)]))
    for rng in map(np.random.default_rng, range(8)):
        step = make_step(kind, COUNT, geometry={"type": name}, surface=surface, frames=random_frames(rng), **chosen)
        assert declined([step], random_poses(rng), 1e-5) == []


def test_a_kernel_follows_a_surface_that_changes_and_leaves_an_empty_one_to_solve():
    sheet = mesh_object([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], faces=[(0, 1, 2)])
    one = settings_of(make_step(KeepOnShape, geometry={"type": "MESH"}, surface=read(sheet)), 0)
    kernel, pose = one.kind.kernel(one), pose_of(make_poses((0, 0, 5)), 0)
    assert kernel(pose).position == pytest.approx((0, 0, 0), abs=1e-6)
    for vertex in sheet.data.vertices:
        vertex.co.z = 2
    read(sheet, one.surface)
    assert kernel(pose).position == pytest.approx((0, 0, 2), abs=1e-6)
    sheet.data.clear_geometry()
    read(sheet, one.surface)
    assert kernel(pose) is None
