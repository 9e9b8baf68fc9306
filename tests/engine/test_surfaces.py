from itertools import product

import bmesh
import bpy
import numpy as np
import pytest
from kinds_support import by_row, fault_codes, make_poses, make_step, run, solve_positions
from mathutils import Matrix
from numpy.testing import assert_allclose
from position_support import progress, under_rays
from shape_samples import FLATTENING, SCALES, apply, assert_nearest, frame, gaps, ray_gaps, scatter
from surface_support import (
    add_cube,
    add_spline,
    curve_object,
    dense_samples,
    hooked_loop,
    in_l_prism,
    l_prism,
    mesh_object,
    modelled,
)
from tether.addon.engine.meshes.surfaces import MOST_TREES, Surface
from tether.addon.kinds.core.step import UnsolvableError
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape
from tether.addon.kinds.position.snap_to_grid import SnapToGrid
from tether.addon.maths.scalar import IDENTITY
from tether.addon.maths.shapes.meshes import ClosedMesh
from tether.addon.maths.shapes.placement import Placement

pytestmark = pytest.mark.usefixtures("scene")
BENT = [(0, 0, 0), (1, 0, 0), (1, 2, 0)]


def read(shaped, surface=None):
    surface, depsgraph = surface or Surface(), bpy.context.evaluated_depsgraph_get()
    surface.refresh(shaped.evaluated_get(depsgraph), depsgraph)
    return surface


def on(shaped, matrix=None, surface=None):
    frames = {"geometry": np.eye(4) if matrix is None else matrix}
    return {"geometry": {"type": shaped.type}, "surface": surface or read(shaped), "frames": frames}


def suzanne():
    return modelled(bmesh.ops.create_monkey)


def wire():
    return mesh_object([*BENT, (9, 9, 9)], edges=[(0, 1), (2, 1)])


@pytest.mark.parametrize("make", [suzanne, l_prism, wire, hooked_loop])
def test_the_nearest_point_is_the_true_one_under_any_scale(make):
    shaped, points = make(), scatter(30)
    dense = dense_samples(shaped, 6 if make is suzanne else 50)
    for scale in {**SCALES, **FLATTENING}.values():
        matrix = frame(scale, (0.3, 0.5, -0.2), (0.1, 0.2, 0)) @ frame(rotation=(0.5, 0, 1))
        found = solve_positions(KeepOnShape, points, **on(shaped, matrix))
        assert_nearest(found, points, apply(matrix, dense), spacing=0.1)
        assert_allclose(solve_positions(KeepOnShape, found, **on(shaped, matrix)), found, atol=1e-5)


def test_rows_may_see_one_mesh_under_different_scales():
    prism, frames, points = l_prism(), [frame(scale) for scale in SCALES.values()] * 3, scatter(9)
    together = solve_positions(KeepInVolume, points, region="ON_SURFACE", **on(prism, np.array(frames)))
    for point, matrix, found in zip(points, frames, together, strict=True):
        assert_allclose(solve_positions(KeepOnShape, point, **on(prism, matrix))[0], found, atol=1e-6)


@pytest.mark.parametrize("flaw", ["none", "flipped", "some flipped", "split"])
def test_nothing_leaks_from_a_concave_volume_and_nothing_inside_moves(flaw):
    prism = l_prism()
    mesh = bmesh.new()
    mesh.from_mesh(prism.data)
    bmesh.ops.reverse_faces(mesh, faces=mesh.faces[: {"flipped": 8, "some flipped": 3}.get(flaw, 0)])
    bmesh.ops.split_edges(mesh, edges=mesh.edges[:] if flaw == "split" else [])
    mesh.to_mesh(prism.data)
    points = np.random.default_rng(0).uniform(-0.5, 2.5, (1000, 3))
    within = in_l_prism(points)
    found = solve_positions(KeepInVolume, points, **on(prism))
    assert in_l_prism(found, 1e-6).all()
    assert np.array_equal(found[within], points[within])
    found = solve_positions(KeepInVolume, points, region="OUTSIDE", **on(prism))
    assert not in_l_prism(found, -1e-6).any()
    assert np.array_equal(found[~within], points[~within])
    assert_allclose(solve_positions(KeepInVolume, (1.5, 1.2, 0.5), **on(prism)), [(1.5, 1, 0.5)], atol=1e-6)


@pytest.mark.parametrize("offset", [(3, 0, 0), (2, 0, 0), (1, 0, 0), (1, 0.8, 0), (1.1, 0.7, 0.4)])
@pytest.mark.parametrize("flipped", [False, True])
def test_islands_that_touch_or_overlap_are_one_volume(offset, flipped):
    pair = modelled(lambda mesh: (add_cube(mesh), add_cube(mesh, offset, flipped=flipped)))

    def within(points):
        return (np.abs(points) < 1).all(axis=1) | (np.abs(points - offset) < 1).all(axis=1)

    dense = dense_samples(pair, 30)
    beside = [~within(dense + 1e-4 * np.array(signs)) for signs in product((-1, 1), repeat=3)]
    points = scatter(60, 0.6) + np.divide(offset, 2)
    for matrix in np.eye(4), frame((1, -1.5, 0.7), (0.1, 0.2, 0.3)):
        placed, inner = apply(matrix, points), within(points)
        assert np.array_equal(solve_positions(KeepInVolume, placed, **on(pair, matrix))[inner], placed[inner])
        found = solve_positions(KeepInVolume, placed[inner], region="OUTSIDE", **on(pair, matrix))
        assert_nearest(found, placed[inner], apply(matrix, dense[np.any(beside, axis=0)]), spacing=0.1)


def test_an_owner_leaves_overlapping_balls_by_their_seam():
    def balls(mesh):
        for x in (-0.5, 0.5):
            bmesh.ops.create_icosphere(mesh, subdivisions=4, radius=1, matrix=Matrix.Translation((x, 0, 0)))

    found = solve_positions(KeepInVolume, (0.01, 0.2, 0), region="OUTSIDE", **on(modelled(balls)))
    assert_allclose(found, [(0, 0.75**0.5, 0)], atol=0.06)


@pytest.mark.parametrize(("faces_inwards", "expected"), [(True, 0.5), (False, 0.1)])
def test_an_inner_island_is_a_cavity_if_it_faces_the_other_way(faces_inwards, expected):
    nested = modelled(lambda mesh: (add_cube(mesh), add_cube(mesh, size=1, flipped=faces_inwards)))
    assert_allclose(solve_positions(KeepInVolume, (0.1, 0, 0), **on(nested)), [(expected, 0, 0)], atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "make", "code"),
    [
        (KeepInVolume, lambda: mesh_object(BENT, faces=[(0, 1, 2)]), "OPEN_MESH"),
        (SnapToGrid, wire, "OPEN_MESH"),
        (KeepInVolume, mesh_object, "EMPTY_GEOMETRY"),
        (KeepOnShape, curve_object, "EMPTY_GEOMETRY"),
        (KeepOnShape, lambda: mesh_object([(np.nan, 0, 0), *BENT], edges=[(0, 1)]), "EMPTY_GEOMETRY"),
    ],
)
def test_geometry_that_cannot_serve_is_a_problem(kind, make, code):
    step, poses = make_step(kind, limit_behaviour="DAMPED", **on(make())), make_poses((5, 0, 0))
    assert fault_codes(step, poses) == [code]
    with pytest.raises(UnsolvableError, match=code):
        by_row(step.kind.room_left, poses, step)


def test_a_tree_is_built_once_for_each_change_of_geometry_or_uneven_scale():
    prism = l_prism()
    surface = read(prism)

    def builds_after(matrix):
        solve_positions(KeepInVolume, scatter(20), **on(prism, np.float32(matrix), read(prism, surface)))
        return surface.builds

    assert [builds_after(frame((size, size, -size), (size, 1, 2), (3, size, 0))) for size in (1, 2, 0.01)] == [1] * 3
    assert [builds_after(frame((size, 2 * size, size), (size, 1, 2))) for size in (1, 2, 0.01)] == [2] * 3
    prism.data.vertices[0].co.x = -0.5
    assert builds_after(np.eye(4)) == 3
    counts = [builds_after(frame((1, 1, 2 + index))) for index in (*range(MOST_TREES + 1), 0)]
    assert counts[-1] == counts[-2] + 1  # The first has been let go.


def test_a_surface_outlives_its_object_and_sees_edit_mode():
    cube = modelled(add_cube)
    bpy.context.view_layer.objects.active = cube
    bpy.ops.object.mode_set(mode="EDIT")
    settings = on(cube)
    bpy.ops.wm.read_homefile(use_empty=True)
    assert_allclose(solve_positions(KeepInVolume, (5, 0, 0), **settings), [(1, 0, 0)], atol=1e-6)


def test_a_soft_mesh_eases_as_a_box_does_and_turns_its_corners_smoothly():
    settings = {"limit_behaviour": "ELASTIC", **on(modelled(add_cube))}
    points = np.outer((0.7, 0.9, 1, 2), (1, 0, 0))
    assert_allclose(solve_positions(KeepInVolume, points, **settings)[:, 0], (0.7, 0.8667, 0.9, 0.9714), atol=1e-4)
    angles = np.linspace(0.5, 1.1, 100)
    for radius in (1.3, 1.6):
        shown = solve_positions(
            KeepInVolume, radius * np.stack([np.cos(angles), np.sin(angles), 0 * angles], 1), **settings
        )
        assert np.abs(np.diff(shown, axis=0)).max() < 0.015
    step = make_step(KeepInVolume, 10, **settings)
    shown = run([step], make_poses(scatter(10, 0.8)))
    assert_allclose(run([step], by_row(step.kind.input_for, shown, step)).position, shown.position, atol=1e-4)


def test_a_grid_in_a_mesh_offers_the_cells_inside_it():
    found = solve_positions(SnapToGrid, (1.6, 1.4, 0.1), cells=(2, 2, 1), **on(l_prism()))
    assert_allclose(found, [(1.5, 0.5, 0.5)])


@pytest.mark.parametrize("make", [suzanne, hooked_loop])
def test_no_place_is_nearer_to_a_ray(make):
    shaped, matrix = make(), frame((1, -1.5, 0.7), (0.1, 0.2, 0.3))
    dense, origins = apply(matrix, dense_samples(shaped, 6)), np.tile((1.0, -9, 2), (20, 1))
    directions = scatter(20, 0.8) - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    step = make_step(KeepOnShape, 20, **on(shaped, matrix))
    found = under_rays(origins, directions, 0 * origins, step)
    assert gaps(found, dense).max() < 0.1
    for place, *ray in zip(found, origins, directions, strict=True):
        assert ray_gaps(place[None], *ray)[0] <= ray_gaps(dense, *ray).min() + 1e-4


def segments_of(shaped):
    """Return a curve's segments as its surface has them: middles, then lengths."""
    surface = read(shaped)
    ends = surface.vertices[surface.elements[:, :2]] + surface.center
    return np.column_stack([ends.mean(axis=1), np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1)])


def assert_same_segments(found, expected, tolerance=1e-5):
    assert found.shape == expected.shape
    assert max(gaps(found, expected).max(), gaps(expected, found).max()) < tolerance


@pytest.mark.parametrize("cyclic", [False, True])
def test_a_bevel_leaves_poly_and_bezier_splines_as_they_are(cyclic):
    shaped = curve_object("POLY", scatter(4), use_cyclic_u=cyclic)
    for point in add_spline(shaped.data, "BEZIER", scatter(4, seed=1), use_cyclic_u=cyclic).bezier_points[:2]:
        point.handle_left_type = point.handle_right_type = "VECTOR"
    plain = segments_of(shaped)
    shaped.data.bevel_depth = 0.2
    assert_same_segments(segments_of(shaped), plain)


@pytest.mark.parametrize(("cyclic", "endpoint", "bezier"), list(product((False, True), repeat=3)))
def test_a_bevelled_nurbs_spline_is_the_line_that_blender_sweeps_the_bevel_along(cyclic, endpoint, bezier):
    flags = {"use_cyclic_u": cyclic, "use_endpoint_u": endpoint, "use_bezier_u": bezier}
    for count, order in (12, 2), (6, 3), (6, 4), (12, 5):
        controls = np.column_stack([scatter(count, seed=order), np.linspace(0.5, 2, count)])
        shaped = curve_object("NURBS", controls, order_u=order, resolution_u=3, **flags)
        shaped.data.extrude = 0.1
        surface, evaluated = read(shaped), shaped.evaluated_get(bpy.context.evaluated_depsgraph_get())
        middles = np.reshape([vertex.co for vertex in evaluated.to_mesh().vertices], (-1, 2, 3)).mean(axis=1)
        assert_same_segments(surface.vertices + surface.center, middles, 1e-4)


def test_a_deformation_that_a_bevel_hides_is_a_problem_with_a_mend():
    shaped = curve_object("POLY", BENT)
    shaped.data.bevel_depth, shaped.data.fill_mode = 0.1, "HALF"
    twist = shaped.modifiers.new("Twist", "SIMPLE_DEFORM")
    assert fault_codes(make_step(KeepOnShape, **on(shaped)), make_poses()) == ["BEVELLED_CURVE"]
    twist.use_apply_on_spline = True
    bevelled = segments_of(shaped)
    shaped.data.bevel_depth = 0
    assert_same_segments(bevelled, segments_of(shaped))


@pytest.mark.parametrize(
    "dress",
    [
        {"bevel_depth": 0.1},
        {"bevel_depth": 0.1, "use_fill_caps": True, "bevel_resolution": 1},
        {"bevel_depth": 0.1, "extrude": 0.1},
        {"extrude": 0.1},
        {"fill_mode": "BOTH"},
        {"fill_mode": "BOTH", "extrude": 0.1},
        {"fill_mode": "NONE", "bevel_depth": 0.1},
    ],
)
@pytest.mark.parametrize("deformer", ["SHAPE_KEY", "HOOK", "CAST"])
def test_bevel_and_fill_leave_a_deformed_curve_as_it_is(dress, deformer):
    shaped = hooked_loop()
    add_spline(shaped.data, "POLY", np.add(BENT, (3, 0, 0)))
    if "fill_mode" in dress:
        shaped.data.dimensions = "2D"
        shaped.data.fill_mode = "NONE"
    shaped.modifiers[0].show_viewport = False
    before = segments_of(shaped)
    if deformer == "SHAPE_KEY":
        shaped.modifiers.clear()
        shaped.shape_key_add()
        key = shaped.shape_key_add()
        key.data[1].co.y, key.value = 1.5, 1
    elif deformer == "HOOK":
        shaped.modifiers[0].show_viewport = True
    else:
        cast = shaped.modifiers.new("Cast", "CAST")
        cast.size, cast.use_radius_as_size = 2, False
    plain = segments_of(shaped)
    assert gaps(plain, before).max() > 0.2
    for name, value in dress.items():
        setattr(shaped.data, name, value)
    # This modifier bends the bevel too, whose middle then misses the line by a little.
    assert_same_segments(segments_of(shaped), plain, 0.02 if deformer == "CAST" else 1e-5)


def test_a_point_on_a_hooked_loop_stays_even_at_the_seam():
    loop = hooked_loop()
    points = dense_samples(loop, 3)
    assert points[:, 2].max() == pytest.approx(0.5)
    assert_allclose(solve_positions(KeepOnShape, points, limit_behaviour="DAMPED", **on(loop)), points, atol=1e-6)


def test_lengths_run_along_the_spline_that_the_owner_is_on():
    shaped = curve_object("POLY", np.add(BENT, (0, 0, 9)), use_cyclic_u=True)
    add_spline(shaped.data, "POLY", BENT)
    step = make_step(KeepOnShape, 4, limit_behaviour="ELASTIC", **on(shaped, frame((2, 1, 1))))
    poses = make_poses([(1, 0, 0), (2, 1.9, 0), (2, 3, 0), (2, 0, 9)])
    assert_allclose(progress(poses, step), (0.25, 0.975, 1, 2 / (4 + 8**0.5)))
    assert_allclose(by_row(step.kind.room_left, poses, step), (1, 0.1, -1, np.inf))
    shown = run([step], poses)
    assert_allclose(shown.position, [(1, 0, 0), (2, 1.8667, 0), (2, 1.9714, 0), (2, 0, 9)], atol=1e-4)
    assert_allclose(by_row(step.kind.input_for, shown, step).position, poses.position, atol=1e-6)


def test_patches_of_a_deforming_mesh_answer_as_the_whole_does():
    def lumps(mesh):
        for x, radius in ((0, 1), (0.9, 0.6), (-0.3, 0.25)):
            bmesh.ops.create_icosphere(mesh, subdivisions=5, radius=radius, matrix=Matrix.Translation((x, 0, 0)))
        bmesh.ops.reverse_faces(mesh, faces=mesh.faces[-5120:])

    body, rng = modelled(lumps), np.random.default_rng(3)
    deforming = read(body)
    for center in [(0.8, 0.55, 0), (-0.3, 0, 0.25), (0, 0, 1), (0.7, 0, 0), (0, 3, 0)]:
        body.data.transform(Matrix.Rotation(0.01, 4, "X"))
        points = center + rng.normal(size=(20, 3)) * 0.06
        found, whole = (
            ClosedMesh(Placement.of(IDENTITY), each).sides(list(map(tuple, (points - each.center).tolist())))
            for each in (read(body, deforming), read(body))
        )
        assert_allclose([each.room for each in found], [each.room for each in whole], atol=1e-5)
        # Each ball's facets lie within 0.002 of it.
        large, small, cavity = (
            r - np.linalg.norm(points - (x, 0, 0), axis=1) for x, r in ((0, 1), (0.9, 0.6), (-0.3, 0.25))
        )
        depths = np.minimum(np.maximum(large, small), -cavity)
        assert all(each.room > depth - 0.002 for each, depth in zip(found, depths, strict=True))
        assert all(each.room < 0 for each, depth in zip(found, depths, strict=True) if depth < -0.002)
