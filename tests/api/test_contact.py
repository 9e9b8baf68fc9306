"""Contact on real owners, meshes and curves, against closed forms and Blender's own constraints."""

import bmesh
import bpy
import numpy as np
import pytest
import tether
from contact_support import angle_between, turn_angle
from kernel_support import COUNT, random_frames, random_poses
from kinds_support import make_step
from mathutils import Vector
from numpy.testing import assert_allclose
from position_support import assert_agrees
from scenes import armature, cube, empty, key, mesh
from shape_samples import gaps, scatter
from surface_support import (
    L_OUTLINE,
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
from tether.addon.engine.meshes.surfaces import Surface
from tether.addon.kinds.position import KeepInVolume, KeepOnShape

pytestmark = pytest.mark.usefixtures("scene")


def shown(owner):
    bpy.context.view_layer.update()
    is_bone = isinstance(owner, bpy.types.PoseBone)
    return np.array(owner.id_data.matrix_world @ owner.matrix if is_bone else owner.matrix_world)


def sweep(owner, places):
    """Return the matrices that an owner shows for these locations."""
    matrices = []
    for place in places:
        owner.location = place
        matrices.append(shown(owner))
    return np.array(matrices)


def codes(owner):
    return [problem.code for problem in tether.problems(owner)]


def ball(**options):
    return modelled(lambda made: bmesh.ops.create_icosphere(made, subdivisions=3, radius=1, **options))


def test_a_connected_flap_swings_up_until_its_tip_touches():
    bones = {"Post": ((0, 0, 1), (0, 0, 0.3)), "Flap": ((0, 0, 0.3), (0.6, 0, -0.5), "Post", True)}
    flap = armature(bones).pose.bones["Flap"]
    room = {"type": "BOX", "size": (9, 9, 4), "center": (0, 0, 2)}
    tether.add(flap, "KEEP_IN_VOLUME", geometry=room, extent="TAIL", response="TURN")
    tether.stack(flap).space = "WORLD"
    assert_allclose(shown(flap)[:3] @ (0, 1, 0, 1), (np.sqrt(0.91), 0, 0), atol=1e-5)
    assert codes(flap) == []


@pytest.mark.parametrize("geometry", ["BOX", "RECTANGLE", "MESH"])
def test_a_turned_square_stops_with_its_corner_at_the_wall(geometry):
    square = mesh("Square", [(x, y, 0) for x in (-0.5, 0.5) for y in (-0.5, 0.5)], [(0, 1, 3, 2)], location=(5, 0.3, 0))
    square.rotation_euler.z = np.radians(30)
    walls = {"object": cube(half=2)} if geometry == "MESH" else {"size": (4, 4, 4)}
    kind = "KEEP_ON_SHAPE" if geometry == "RECTANGLE" else "KEEP_IN_VOLUME"
    tether.add(square, kind, geometry={"type": geometry, **walls}, extent="BOUNDS")
    assert_allclose(shown(square)[:3, 3], (2 - (np.cos(np.pi / 6) + 0.5) / 2, 0.3, 0), atol=1e-5)


def test_what_cannot_fit_is_named_only_while_it_cannot():
    crate = cube(location=(3, 0.2, 0))
    limit = tether.add(crate, "KEEP_IN_VOLUME", geometry={"type": "BOX", "size": (1, 4, 4)}, extent="BOUNDS")
    assert_allclose(shown(crate)[:3, 3], (0, 0.2, 0), atol=1e-6)
    assert codes(crate) == ["CANNOT_FIT"]
    limit.geometry.size.x = 3
    assert_allclose(shown(crate)[:3, 3], (0.5, 0.2, 0), atol=1e-6)
    assert codes(crate) == []


@pytest.mark.parametrize(("region", "mode"), [("INSIDE",) * 2, ("OUTSIDE",) * 2, ("ON_SURFACE", "OUTSIDE_SURFACE")])
def test_margin_and_offset_agree_with_shrinkwrap(region, mode):
    target, ours, native = cube(), empty(), empty()
    amount = {"offset" if region == "ON_SURFACE" else "margin": 0.2}
    tether.add(ours, "KEEP_IN_VOLUME", geometry={"object": target}, region=region, **amount)
    wrap = native.constraints.new("SHRINKWRAP")
    wrap.target, wrap.wrap_mode, wrap.distance = target, mode, 0.2
    # Shrinkwrap minds only the nearest face, so inside a corner it is wrong.
    places = [(0.9, 0.1, 0.3), (0.2, -1.1, 0.4), (0.1, 0.5, 3), (0.5, 0.1, 0.2)] + [(1.1, 1.1, 0)] * (
        region != "INSIDE"
    )
    assert_allclose(sweep(ours, places), sweep(native, places), atol=1e-5)


@pytest.mark.parametrize("region", ["INSIDE", "OUTSIDE"])
def test_a_margin_holds_in_a_mesh_s_corners(region):
    prism, owner, places = l_prism(), empty(), scatter(25, 0.7) + np.array((1.1, 1.1, 0.5))
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"object": prism}, region=region, margin=0.2)
    found, dense = sweep(owner, places)[:, :3, 3], dense_samples(prism, 50)
    assert np.all(in_l_prism(found) == (region == "INSIDE"))
    assert gaps(found, dense).min() > 0.2 - 1e-5
    others = scatter(1500, 0.7, seed=1) + np.array((1.1, 1.1, 0.5))
    others = others[(in_l_prism(others) == (region == "INSIDE")) & (gaps(others, dense) > 0.203)]
    assert np.all(np.linalg.norm(found - places, axis=1) <= gaps(places, others) + 1e-5)
    assert_allclose(sweep(owner, found)[:, :3, 3], found, atol=2e-5)
    corner = sweep(owner, [(1.05, 1.1, 0.5) if region == "OUTSIDE" else (-1, -1, 0.5)])[0, :3, 3]
    assert_allclose(corner, (1.2, 1.2, 0.5) if region == "OUTSIDE" else (0.2, 0.2, 0.5), atol=1e-5)


def test_a_body_at_a_mesh_s_edge_leaves_by_one_face():
    hand = cube("Hand", half=0.05, location=(0.15, -0.22, 0))
    tether.add(hand, "KEEP_IN_VOLUME", geometry={"object": cube(half=0.3)}, region="OUTSIDE", extent="SKIN")
    found = sweep(hand, [(x, -0.22, 0) for x in (0.149, 0.15, 0.16, 0.19)])[:, :3, 3]
    assert_allclose(found, [(x, -0.35, 0) for x in (0.149, 0.15, 0.16, 0.19)], atol=1e-5)


@pytest.mark.parametrize("geometry", ["SPHERE", "MESH"])
def test_an_iris_faces_along_the_normal_of_a_stretched_eye(geometry):
    eye, iris, scale = ball(), empty(), np.array((1, 0.4, 1.3))
    eye.scale = scale
    where = {"geometry": {"object": eye}} if geometry == "MESH" else {"source": "TARGET", "target": eye}
    tether.add(iris, "KEEP_IN_VOLUME", region="ON_SURFACE", align=1, align_axis="NEG_Y", **where)
    found = sweep(iris, scatter(12, 0.4) + np.array((0, -1, 0)))
    errors = angle_between(-found[:, :3, 1], found[:, :3, 3] / scale**2)
    assert errors.max() < (np.radians(2) if geometry == "MESH" else 1e-5)


def test_alignment_agrees_with_shrinkwrap_on_a_smooth_mesh():
    target, ours, native, places = ball(), empty(), empty(), scatter(8, 0.5) + np.array((0, 0, 1.5))
    target.data.shade_smooth()
    tether.add(ours, "KEEP_ON_SHAPE", geometry={"object": target}, align=1)
    wrap = native.constraints.new("SHRINKWRAP")
    wrap.target, wrap.use_track_normal, wrap.track_axis = target, True, "TRACK_Z"
    assert_allclose(sweep(ours, places), sweep(native, places), atol=1e-3)


@pytest.mark.parametrize("kind", ["KEEP_ON_SHAPE", "KEEP_IN_VOLUME"])
def test_a_mesh_faces_outwards_with_no_pop_whatever_its_winding_seams_and_mirroring(kind):
    def build(made):
        add_cube(made)
        bmesh.ops.split_edges(made, edges=made.edges)
        bmesh.ops.reverse_faces(made, faces=made.faces[:4])

    target, owner = modelled(build), empty()
    target.scale.x = -1
    region = {"region": "ON_SURFACE"} if kind == "KEEP_IN_VOLUME" else {}
    tether.add(owner, kind, geometry={"object": target}, align=1, offset=0.1, **region)
    angles = np.linspace(0, 2 * np.pi, 121)
    found = sweep(owner, 2 * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1))
    assert_allclose(found[::30, :2, 2], [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 0)], atol=1e-5)
    assert_allclose(found[::30, :3, 3], 1.1 * found[::30, :3, 2], atol=1e-5)
    assert angle_between(found[1:, :3, 2], found[:-1, :3, 2]).max() < 0.15


def test_an_offset_keeps_to_the_top_of_a_sheet_past_its_rim_and_in_its_folds():
    valley = mesh_object([(x, y, abs(x)) for x in (-1, 0, 1) for y in (-1, 1)], faces=[(0, 2, 3, 1), (2, 4, 5, 3)])
    owner, lift = empty(), 0.1 * np.sqrt(0.5)
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": valley}, offset=0.1)
    found = sweep(owner, [(1, 0, 0), (0.5, 4, 0.5), (0.01, 0.3, -2), (0.5, 0, 0.5)])[:, :3, 3]
    on_slope = np.array((0.5 - lift, 0, 0.5 + lift))
    assert_allclose(found, [on_slope, np.add(on_slope, (0, 1, 0)), (0, 0.3, 2 * lift), on_slope], atol=1e-5)
    assert_allclose(sweep(owner, found)[:, :3, 3], found, atol=1e-5)


def test_one_sided_works_on_a_mesh_and_is_named_on_a_curve():
    owner = empty()
    limit = tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": cube()}, max_distance=0.3, one_sided=True)
    found = sweep(owner, [(0.9, 0, 0), (1.2, 0, 0), (2, 0, 0)])[:, 0, 3]
    assert_allclose(found, (1, 1.2, 1.3), atol=1e-6)
    limit.geometry.type, limit.geometry.object = "CURVE", curve_object("POLY", [(0, 0, 0), (0, 1, 0)])
    assert_allclose(shown(owner)[0, 3], 0.3, atol=1e-6)
    assert codes(owner) == ["NO_SIDES"]


def test_a_cart_goes_round_a_loop_upside_down_without_a_flip():
    angles = np.linspace(0, 2 * np.pi, 97)
    loop = np.stack([np.sin(angles), 0.05 * angles, 1 - np.cos(angles)], axis=1)
    cart = empty()
    tether.add(cart, "KEEP_ON_SHAPE", geometry={"object": curve_object("POLY", loop[::2])}, align=1, align_axis="Y")
    found = sweep(cart, loop)[:, :3, :3]
    assert angle_between(found[1:-1, :, 1], loop[2:] - loop[:-2]).max() < 0.01
    assert turn_angle(found[1:], found[:-1]).max() < 0.08
    assert_allclose(found[[0, 48, 96], 2, 2], (1, -1, 1), atol=0.06)


@pytest.mark.parametrize("axis", ["X", "NEG_Y", "Z"])
@pytest.mark.parametrize("track", ["CIRCLE", "flat", "hilly"])
def test_a_cart_on_a_closed_track_comes_round_as_it_set_out(track, axis):
    angles = np.linspace(0, 2 * np.pi, 61)
    hills = (np.sin(angles) * np.cos(2 * angles) + np.cos(2 * angles)) * 0.3 * (track == "hilly")
    ring, cart = np.stack([np.cos(angles), np.sin(angles), hills], axis=1), empty()
    path = {"object": curve_object("BEZIER", ring[:-1:5], use_cyclic_u=True)}
    geometry = {"type": "CIRCLE"} if track == "CIRCLE" else path
    tether.add(cart, "KEEP_ON_SHAPE", geometry=geometry, align=1, align_axis=axis)
    found = sweep(cart, ring)[:, :3, :3]
    forwards = found[1:-1, :, "XYZ".index(axis[-1])] * (-1 if "NEG" in axis else 1)
    assert angle_between(forwards, ring[2:] - ring[:-2]).max() < 0.15
    assert turn_angle(found[1:], found[:-1]).max() < (0.35 if track == "hilly" else 0.14)
    if track != "hilly" and axis != "Z":
        assert_allclose(found[:, 2, 2], 1, atol=1e-5)


def test_a_share_of_alignment_is_that_share_of_the_angle_and_keeps_scale():
    owner = empty(scale=(1, -2, 3))
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"rotation": (0.8, 0, 0)}, align=0.5, influence=0.5, offset=1)
    expected = empty(rotation_euler=(0.2, 0, 0), scale=(1, -2, 3), location=(0, -np.sin(0.8) / 2, np.cos(0.8) / 2))
    assert_allclose(shown(owner), shown(expected), atol=1e-6)


def test_the_area_of_a_filled_curve_can_be_chosen_with_its_holes():
    board, owner = curve_object("POLY", [(x, y, 0) for x, y in L_OUTLINE], use_cyclic_u=True), empty()
    add_spline(board.data, "POLY", [(1.4, 0.4, 0), (1.6, 0.4, 0), (1.6, 0.6, 0), (1.4, 0.6, 0)], use_cyclic_u=True)
    board.data.dimensions, board.data.fill_mode = "2D", "BOTH"
    limit = tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": board}, curve_part="AREA")
    places = [(0.5, 0.4, 1), (1.2, 1.5, 0), (1.45, 0.5, 0), (-1, -1, 0)]
    assert_allclose(sweep(owner, places)[:, :3, 3], [(0.5, 0.4, 0), (1, 1.5, 0), (1.4, 0.5, 0), (0, 0, 0)], atol=1e-6)
    limit.margin = 0.1
    assert_allclose(sweep(owner, places)[:, :2, 3], [(0.5, 0.4), (0.9, 1.5), (1.3, 0.5), (0.1, 0.1)], atol=1e-6)
    limit.margin, limit.limit_behaviour = 0, "ELASTIC"
    assert_allclose(sweep(owner, [(1, 1.5, 0)])[0, :3, 3], (0.9, 1.5, 0), atol=1e-6)
    for spline in board.data.splines:
        spline.use_cyclic_u = False
    assert_allclose(shown(owner)[:3, 3], (1, 1.5, 0))
    assert codes(owner) == ["NO_AREA"]


def test_a_piston_follows_its_crank_in_any_frame_order():
    crank, piston = empty("Crank"), empty("Piston", (3, 0, 0))
    pin = empty("Pin", (1, 0, 0), parent=crank)
    key(crank, "rotation_euler", {1: (0, 0, 0), 25: (0, 0, 2 * np.pi)})
    tether.add(piston, "KEEP_ON_SHAPE", geometry={"type": "LINE", "infinite": True})
    rod = tether.add(piston, "KEEP_IN_VOLUME", source="TARGET", target=pin, region="ON_SURFACE", geometry={"radius": 3})
    tether.stack(piston).meet_all = True
    for frame in (9, 20, 3, 13):
        bpy.context.scene.frame_set(frame)
        angle = crank.rotation_euler.z
        assert_allclose(shown(piston)[:3, 3], (np.cos(angle) + np.sqrt(9 - np.sin(angle) ** 2), 0, 0), atol=1e-5)
    bpy.context.scene.frame_set(9)
    rod.geometry.radius = 0.2
    assert_allclose(shown(piston)[:3, 3], shown(pin)[:3, 3] - (0, 0.2, 0), atol=1e-4)
    assert codes(piston) == ["CONFLICT"]


def test_a_curve_and_a_mesh_meet():
    owner, rail = empty(), curve_object("BEZIER", [(-3, 0, 0), (0, 0.5, 0.2), (3, 0, 0)])
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": rail})
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"object": cube()}, region="OUTSIDE")
    tether.stack(owner).meet_all = True
    found = sweep(owner, [(0.2, 0.9, 0), (-0.3, 0, 0.5), (0.9, 0, 0)])[:, :3, 3]
    assert_allclose(found[:, 0], (1, -1, 1), atol=1e-4)
    assert gaps(found, dense_samples(rail, 400)).max() < 1e-3
    assert codes(owner) == []


@pytest.mark.parametrize("name", ["CURVE", "MESH", "VOLUME"])
def test_alignment_to_curves_and_meshes_agrees_with_the_oracle(name):
    surface, shaped = Surface(), hooked_loop() if name == "CURVE" else ball()
    depsgraph = bpy.context.evaluated_depsgraph_get()
    surface.refresh(shaped.evaluated_get(depsgraph), depsgraph)
    kind, options = (KeepInVolume, {"region": "ON_SURFACE"}) if name == "VOLUME" else (KeepOnShape, {})
    options |= {"geometry": {"type": shaped.type}, "surface": surface, "align_axis": "NEG_Y"}
    for rng in map(np.random.default_rng, range(4)):
        step = make_step(kind, COUNT, align=rng.random(COUNT), frames=random_frames(rng), **options)
        assert_agrees(step, random_poses(rng, 4), 1e-3)


def test_what_is_too_thick_for_a_mesh_stays_in_the_middle_and_does_not_drift():
    crate, places = cube(half=0.3, rotation_euler=(0.2, 0.1, 0.3)), np.linspace((0.3, 0.2, 0.1), (0.5, 0.1, 0.3), 4)
    tether.add(crate, "KEEP_IN_VOLUME", geometry={"object": cube(scale=(1, 1, 0.1))}, extent="BOUNDS")
    assert_allclose(sweep(crate, places)[:, :3, 3], places * (1, 1, 0), atol=1e-3)
    assert codes(crate) == ["CANNOT_FIT"]


def test_a_tail_that_no_turn_brings_into_a_mesh_stays_as_it_is_posed():
    bpy.ops.mesh.primitive_uv_sphere_add(radius=0.4)
    walls, bone = bpy.context.object, armature({"Bone": ((0, 0, 0), (0, 1, 0))}).pose.bones[0]
    tether.add(bone, "KEEP_IN_VOLUME", geometry={"object": walls}, extent="TAIL", response="TURN")
    found = sweep(bone, np.linspace((0.05, 0.02, 0), (0.1, 0.02, 0.03), 5))
    assert_allclose(found[:, :3, :3], [np.eye(3)] * 5, atol=1e-6)
    assert codes(bone) == ["CANNOT_FIT"]


@pytest.mark.parametrize(("primitive", "margin"), [("uv_sphere", 1.3), ("monkey", 1.3), ("cylinder", 1.2)])
def test_a_margin_that_leaves_nothing_of_a_mesh_gives_a_steady_place(primitive, margin):
    getattr(bpy.ops.mesh, f"primitive_{primitive}_add")(**({"depth": 8} if primitive == "cylinder" else {}))
    walls, owner, places = bpy.context.object, empty(), np.linspace((0.3, 0.2, 0.15), (0.6, -0.2, 0.5), 8)
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"object": walls}, margin=margin)
    found = sweep(owner, places)[:, :3, 3]
    middle = found[0] if primitive == "monkey" else np.zeros(3)
    assert_allclose(found, middle + places * (0, 0, primitive == "cylinder"), atol=1e-4)
    assert np.linalg.norm(walls.closest_point_on_mesh(found[0])[1] - Vector(found[0])) > 0.5
    assert codes(owner) == ["CANNOT_FIT"]
