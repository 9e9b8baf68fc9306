"""On curves and meshes, the position limits give what their oracles give. They need Blender's search trees."""

import bpy
import numpy as np
import pytest
from contact_support import TESTED
from kernel_support import COUNT, random_poses
from kinds_support import make_poses, make_step, pose_at, step_at
from position_support import FRAMES, assert_agrees, assert_rays_agree, frames_that_are
from surface_support import curve_object, l_prism, mesh_object
from tether.addon.engine.meshes.surfaces import Surface
from tether.addon.kinds.core.step import UnsolvableError
from tether.addon.kinds.position import KeepInVolume, KeepOnShape

pytestmark = pytest.mark.usefixtures("scene")
SOFT = {"limit_behaviour": "ELASTIC"}


def read(shaped, surface=None):
    surface, depsgraph = surface or Surface(), bpy.context.evaluated_depsgraph_get()
    surface.refresh(shaped.evaluated_get(depsgraph), depsgraph)
    return surface


def path():
    return curve_object("BEZIER", [(0, 0, 0), (1, 1, 0), (2, 0, 1)])


def loop():
    shaped = curve_object("POLY", [(-1, -1, 0), (2, -1, 0), (2, 0, 0), (0, 0.2, 0), (0, 2, 0), (-1, 2, 0)])
    shaped.data.splines[0].use_cyclic_u = True
    return shaped


def roof():
    corners = [(x, y, 0.5 - abs(x) / 2) for x in (-2, 0, 2) for y in (-2, 2)]
    return mesh_object(corners, faces=[(0, 2, 3, 1), (2, 4, 5, 3)])


def step_on(make, sort, rng, **chosen):
    shaped, kind = make(), KeepInVolume if "region" in chosen else KeepOnShape
    frames = {"geometry": np.eye(4)} | frames_that_are(sort, rng)
    return make_step(kind, COUNT, geometry={"type": shaped.type}, surface=read(shaped), frames=frames, **chosen)


@pytest.mark.parametrize(
    ("make", "chosen"),
    [
        (path, {"align": 0.8}),
        (path, SOFT),
        (path, {"max_distance": 0.5, **SOFT}),
        (loop, {"align": 1, "align_axis": "Y", **SOFT}),
        (loop, {"curve_part": "AREA", "offset": 0.1, "align": 1}),
        (loop, {"curve_part": "AREA", "margin": 0.05, **SOFT}),
        (roof, {"influence": 0.7, "align": 1, "offset": 0.1}),
        (roof, {"max_distance": 0.4, "one_sided": True, **SOFT}),
        *((l_prism, {"region": region}) for region in ("INSIDE", "OUTSIDE", "ON_SURFACE")),
        *((l_prism, {"region": region, **SOFT}) for region in ("INSIDE", "OUTSIDE")),
        (l_prism, {"region": "OUTSIDE", "margin": 0.05}),
        (l_prism, {"region": "ON_SURFACE", "offset": 0.05, "align": 1}),
    ],
)
def test_results_room_and_progress(make, chosen):
    rng = np.random.default_rng(1)
    for sort in FRAMES[:3]:
        assert_agrees(step_on(make, sort, rng, **chosen), random_poses(rng, 1.5), 1e-4 if len(chosen) > 1 else 1e-5)


@pytest.mark.parametrize("response", ["MOVE", "TURN"])
@pytest.mark.parametrize("extent", ["BONE", "BOUNDS", "SKIN"])
def test_extents_outside_a_mesh(extent, response):
    rng, rows = np.random.default_rng(2), np.arange(4)
    step = step_on(l_prism, "stretched", rng, region="OUTSIDE", extent=extent, response=response, tested=TESTED[extent])
    step = step.take(rows)
    # These stand just over the top.
    places = [
        frame[:3] @ (0.5, 0.5, step.surface.center[2] + step.surface.half_size[2] + 0.1, 1)
        for frame in step.frames["geometry"]
    ]
    assert assert_agrees(step, make_poses(places, random_poses(rng).linear[rows]), 5e-3).any()


@pytest.mark.parametrize(("make", "chosen"), [(path, {}), (loop, {"curve_part": "AREA"}), (roof, {"offset": 0.1})])
def test_the_place_under_a_ray(make, chosen):
    rng = np.random.default_rng(3)
    for sort in FRAMES[:3]:
        assert_rays_agree(step_on(make, sort, rng, **chosen), rng, 1e-4)


def test_a_solve_follows_a_surface_that_changes_and_names_an_empty_one():
    sheet = mesh_object([(-1, -1, 0), (1, -1, 0), (0, 1, 0)], faces=[(0, 1, 2)])
    step = step_at(make_step(KeepOnShape, geometry={"type": "MESH"}, surface=read(sheet)))
    solve, pose = step.kind.prepare(step), pose_at(make_poses((0, 0, 5)))
    assert solve(pose).position == pytest.approx((0, 0, 0), abs=1e-6)
    for vertex in sheet.data.vertices:
        vertex.co.z = 2
    read(sheet, step.surface)
    assert solve(pose).position == pytest.approx((0, 0, 2), abs=1e-6)
    sheet.data.clear_geometry()
    read(sheet, step.surface)
    for _ in range(2):
        with pytest.raises(UnsolvableError, match="EMPTY_GEOMETRY"):
            solve(pose)
