"""Measuring an owner's skin, and keeping it outside the rest of its body."""

import bmesh
import bpy
import numpy as np
import pytest
import tether
from ground_support import key_steps, legs, sole
from mathutils import Matrix
from scenes import (
    armature,
    assert_near,
    at_frame,
    codes,
    cube,
    empty,
    key,
    leash,
    position,
    rendered,
    shown_vertices,
    skin,
)
from surface_support import add_cube, curve_object, modelled
from tether.addon.engine.meshes.weights import Weights
from tether.addon.engine.read.measures import thinned

pytestmark = pytest.mark.usefixtures("scene")


def on_floor(owner, height=0.5):
    tether.add(owner, "KEEP_ABOVE", extent="SKIN", geometry={"center": (0, 0, height)})
    return owner


def planted():
    rig, body = legs()
    foot = on_floor(rig.pose.bones["Foot.L"], 0.1)
    tether.add(foot, "REACH")
    return rig, body, foot


def test_a_skin_is_what_descendants_deform_in_any_order_of_frames():
    rig, body, foot = planted()
    key_steps(rig)
    forwards = [at_frame(frame, foot) for frame in range(1, 10)]
    for frame in (9, 2, 5, 1, 7, 3):
        assert np.array_equal(at_frame(frame, foot), forwards[frame - 1])
        assert frame == 7 or abs(sole(body)[:, 2].min() - 0.1) < 1e-5
    assert_near(list(rendered(range(1, 10), foot).values()), forwards)


def test_a_skin_follows_shape_keys_modifiers_and_new_weights():
    rig, body, foot = planted()
    assert_near(position(foot)[2], 0.2)
    body.shape_key_add()
    heel = body.shape_key_add()
    heel.data[6].co.z = -0.04
    key(heel, "value", {1: 0, 2: 1})
    assert_near([at_frame(frame, foot)[0, 2, 3] for frame in (1, 2)], (0.2, 0.24))
    push = body.modifiers.new("Push", "DISPLACE")
    push.direction, push.strength = "Z", -0.02
    assert_near(position(foot)[2], 0.25)
    body.data.tag = True  # As any script may leave it.
    body.vertex_groups["Foot.L"].remove([6])
    assert_near(position(foot)[2], 0.21)
    rig.data.bones["Foot.L"].use_deform = rig.data.bones["Toe.L"].use_deform = False
    assert codes(foot) == []  # The shin's skin is left to stand on.
    rig.data.bones["Shin.L"].use_deform = False
    assert codes(foot) == ["NO_SKIN"]


def test_weights_are_not_read_again_for_a_new_pose_and_leave_no_mark(monkeypatch):
    rig, body, foot = planted()
    key_steps(rig)
    position(foot)
    reads, refresh = [], Weights.refresh
    monkeypatch.setattr(Weights, "refresh", lambda *given: reads.append(refresh(*given)) or reads[-1])
    for frame in (2, 3):
        at_frame(frame, foot)
    assert set(reads) == {False}
    assert not bpy.data.meshes.new_from_object(body.evaluated_get(bpy.context.evaluated_depsgraph_get())).keys()


def test_a_mirrored_half_is_the_other_foots_skin():
    rig, body = legs("LR")
    mesh = bmesh.new()
    mesh.from_mesh(body.data)
    bmesh.ops.delete(mesh, geom=[vertex for vertex in mesh.verts if vertex.co.x < 0])
    mesh.to_mesh(body.data)
    body.modifiers.new("Mirror", "MIRROR")
    body.modifiers.move(1, 0)
    tether.add(foot := on_floor(rig.pose.bones["Foot.R"], 0.1), "REACH")
    assert_near(position(foot), (-0.12, 0, 0.2))


def test_what_an_owner_carries_is_its_skin_unless_it_is_never_rendered():
    owner = on_floor(empty(location=(0, 0, 1), scale=(2, 2, -2)))
    shoe = cube(half=0.25, location=(1, 0, 0.5), parent=empty(parent=owner))
    assert_near(position(owner)[2], 2)
    spare = cube(half=0.25, location=(0, 0, 1), parent=owner)
    assert_near(position(owner)[2], 3)
    spare.hide_render = True
    assert_near(position(owner)[2], 2)
    shoe.location.z = 0.25
    assert_near(position(owner)[2], 1.5)


@pytest.mark.parametrize("how", ["eye", "monitor", "collection"])
def test_a_hidden_skin_still_counts(how):
    rig, body, foot = planted()
    key_steps(rig)
    expected = [at_frame(frame, foot) for frame in (1, 5, 9)]
    if how == "collection":
        bpy.context.scene.collection.children.link(hidden := bpy.data.collections.new("Hidden"))
        hidden.objects.link(body)
        bpy.context.scene.collection.objects.unlink(body)
        hidden.hide_viewport = True
    else:
        body.hide_set(how == "eye")
        body.hide_viewport = how == "monitor"
    assert codes(foot) == []
    assert_near([at_frame(frame, foot) for frame in (1, 5, 9)], expected)


def test_thinning_keeps_the_hull_and_the_middle_of_a_flat_side():
    rng = np.random.default_rng(0)
    ways = rng.normal(size=(20_000, 3))
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    shoe = np.maximum(ways * (0.05, 0.13, 0.04), (-1, -1, -0.02))
    kept = thinned(shoe)
    assert len(kept) < 225
    assert (
        (shoe @ ways[:200].T).max(axis=0) - (kept @ ways[:200].T).max(axis=0)
    ).max() < 0.005  # Half of what anyone would notice under a foot.
    assert np.linalg.norm(kept - (0, 0, -0.02), axis=1).min() < 0.01


def body_with_arms():
    """A box of half-width 0.3 with no lid, and in the same mesh a small box for each hand."""
    bones = {"Chest": ((0, 0, 0), (0, 0, 0.3))}
    for side, x in (("L", 1), ("R", -1)):
        joints = [(0.35 * x, 0, 0.25), (0.65 * x, 0.1, 0.25), (0.95 * x, 0, 0.25), (1.05 * x, 0, 0.25)]
        names = ["Chest", f"Arm.{side}", f"Forearm.{side}", f"Hand.{side}"]
        bones |= {names[at + 1]: (joints[at], joints[at + 1], names[at], at > 0) for at in range(3)}

    def build(mesh):
        add_cube(mesh, size=0.6)
        bmesh.ops.delete(
            mesh, geom=[max(mesh.faces, key=lambda face: face.calc_center_median().z)], context="FACES_ONLY"
        )
        for x in (1, -1, 0.65):
            add_cube(mesh, (x, 0, 0.25), 0.1)

    rig, body = armature(bones), modelled(build)
    skin(body, rig, {"Chest": range(8), "Hand.L": range(8, 16), "Hand.R": range(16, 24), "Forearm.L": range(24, 32)})
    return rig, body


@pytest.mark.parametrize("extent", ["ORIGIN", "SKIN"])
def test_both_hands_stay_outside_their_own_body(extent):
    rig, body = body_with_arms()
    chest, hands = rig.pose.bones["Chest"], [rig.pose.bones[name] for name in ("Hand.L", "Hand.R")]
    for hand, x in zip(hands, (1, -1), strict=True):
        tether.add(hand, "KEEP_IN_VOLUME", region="OUTSIDE", extent=extent, geometry={"object": body})
        tether.add(hand, "REACH", target=empty("Goal", (0.1 * x, -0.24, 0)))
    # The chest is itself limited, and the hands must see where it is shown.
    leash(chest, radius=0.02)
    key(chest, "location", {1: (0, 0, 0), 2: (0, 0, 5), 3: (0, 0, -5)})
    for frame, front in ((2, -0.32), (1, -0.3), (3, -0.28), (2, -0.32)):
        places = at_frame(frame, *hands)[:, :3, 3]
        assert_near(places[:, ::2], [(0.1, 0), (-0.1, 0)], 1e-4)
        knuckles = shown_vertices(body)[8:24, 1].reshape(2, 8).max(axis=1)
        assert_near(knuckles if extent == "SKIN" else places[:, 1], (front, front), 1e-4)
    assert codes(hands[0]) == codes(hands[1]) == []


def test_a_goal_stays_outside_the_body_whose_arm_reaches_for_it():
    rig, body = body_with_arms()
    ours, native = empty("Ours", (0.1, -0.24, 0)), empty("Native", (-0.1, -0.24, 0))
    tether.add(rig.pose.bones["Hand.L"], "REACH", target=ours)
    solver = rig.pose.bones["Forearm.R"].constraints.new("IK")
    solver.target, solver.chain_count = native, 2
    for goal in (ours, native):
        tether.add(goal, "KEEP_IN_VOLUME", region="OUTSIDE", geometry={"object": body})
    assert_near(
        [position(rig.pose.bones[name]) for name in ("Hand.L", "Hand.R")], [(0.1, -0.3, 0), (-0.1, -0.3, 0)], 1e-3
    )
    assert codes(ours) == codes(native) == []


def test_a_vertex_group_picks_the_faces_that_count():
    pair = modelled(lambda mesh: (add_cube(mesh), add_cube(mesh, (5, 0, 0))))
    group, owner, other = pair.vertex_groups.new(name='Far "end"'), empty(), empty()
    group.add(range(5, 16), 0.3, "REPLACE")
    constraint = tether.add(owner, "KEEP_IN_VOLUME", geometry={"object": pair, "vertex_group": group.name})
    tether.add(other, "KEEP_IN_VOLUME", geometry={"object": pair})
    assert_near([position(owner), position(other)], [(4, 0, 0), (0, 0, 0)])
    pair.modifiers.new("Finer", "SUBSURF").subdivision_type = "SIMPLE"
    group.remove(range(8))
    assert_near(position(owner), (4, 0, 0))
    group.add(range(8), 1, "REPLACE")
    assert_near(position(owner), (0, 0, 0))
    pair.vertex_groups[0].name = "Renamed"
    assert codes(owner) == ["MISSING_GROUP"]
    constraint.geometry.vertex_group = ""
    assert codes(owner) == []


def test_bounds_follow_an_edit_and_may_depend_on_where_the_owner_is():
    box = cube(half=0.5)
    tether.add(box, "KEEP_ABOVE", extent="BOUNDS")
    box.data.transform(Matrix.Scale(2, 4))
    box.data.update()
    assert_near(position(box)[2], 1)
    mirror = box.modifiers.new("Mirror", "MIRROR")
    mirror.use_axis, mirror.mirror_object = (False, False, True), empty(location=(0, 0, -1))
    assert_near(position(box)[2], 3)
    assert codes(box) == []


@pytest.mark.parametrize("spline_type", ["POLY", "BEZIER", "NURBS"])
@pytest.mark.parametrize("hooked", [0, 1])
def test_a_bevelled_curve_is_followed_while_it_is_edited(spline_type, hooked):
    track = curve_object(spline_type, [(x, 0, 0) for x in (-2, -1, 1, 2)])
    track.data.bevel_depth = 0.1
    if hooked:
        hook = track.modifiers.new("Hook", "HOOK")
        hook.object, hook.show_in_editmode = empty("Hook"), True
        hook.vertex_indices_set(range(12))
        hook.object.location.y = 1
    tether.add(owner := empty(location=(0, 5, 0)), "KEEP_ON_SHAPE", geometry={"object": track})
    assert_near(position(owner), (0, hooked, 0))
    bpy.context.view_layer.objects.active = track
    track.select_set(True)
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.curve.select_all(action="SELECT")
    for count in (1, 2):
        bpy.ops.transform.translate(value=(0, 0, 1))
        assert_near(position(owner), (0, hooked, count))
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_near(position(owner), (0, hooked, 2))
