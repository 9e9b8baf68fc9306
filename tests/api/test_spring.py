"""Spring, with Add Spring and Add Collider."""

import bpy
import numpy as np
import pytest
import tether
from mathutils import Matrix
from scenes import armature, assert_near, at_frame, codes, cube, empty, key, mesh, position, shown, skin
from time_support import keyed, played, tail_rig, without

FRAMES = range(1, 30, 2)


def tips(poses, length=0.25):
    return poses[..., :3, 3] + length * poses[..., :3, 1]


@pytest.mark.parametrize(("fps", "drag", "damping"), [(24, 0, 0.4), (60, 0, 0.4), (24, 1, 1), (60, 0.5, 2)])
def test_a_shaken_spring_agrees_with_the_closed_form(scene, fps, drag, damping):
    scene.render.fps, shake, w = fps, 2 * np.pi * 1.3, 2 * np.pi * 2
    ball = keyed(empty(), lambda frame: (0.2 * np.sin(shake * frame / fps), 0, 0), range(-4 * fps, fps + 3))
    tether.add(ball, "SPRING", spring_mode="MOVE", air_drag=drag, damping=damping, gravity=0.5)
    friction = 2j * damping * w * shake
    gain = (w * w + (1 - drag) * friction) / (w * w - shake * shake + friction)
    for frame in (fps, 3, fps // 2, 7.25):
        scene.frame_set(int(frame), subframe=frame % 1)
        expected = 0.2 * (gain * np.exp(1j * shake * frame / fps)).imag, 0, -9.81 / 2 / w**2
        assert_near(position(ball), expected, 5e-4)


def test_a_still_rig_is_exactly_at_rest_and_steady_travel_bends_nothing(scene):
    rig, tail = tail_rig(location=(3, 1, 0), rotation_euler=(1, 2, 3))
    tether.add_spring(tail)
    assert np.array_equal(played([90], *tail), without(tail[-1], [90], *tail))
    rig.driver_add("location", 0).driver.expression = "frame / 8"
    assert_near(played([90], *tail), without(tail[-1], [90], *tail), 1e-4)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 2, 2)])
def test_a_chain_lags_with_its_lengths_kept_and_within_its_angle(scene, scale):
    _, tail = tail_rig(scale=scale)
    (spring,) = tether.add_spring(tail, spring_angle=0.3)
    assert (spring.spring_links, spring.spring_plane, codes(tail[-1])) == (4, "NONE", [])
    swung, free = played(FRAMES, *tail), without(tail[-1], FRAMES, *tail)
    assert_near(tips(swung)[:, :-1], swung[:, 1:, :3, 3])
    assert_near(np.linalg.svd(swung[..., :3, :3])[1], abs(scale[0]))
    angles = np.arccos(np.minimum((swung * free)[..., :3, 1].sum(axis=-1) / scale[0] ** 2, 1))
    assert_near(angles.max(), 0.3, 1e-4)
    assert angles[:, 0].mean() < angles[:, -1].mean()


def test_a_stub_at_the_end_of_a_chain_swings_as_its_neighbour_does(scene):
    rig, _ = tail_rig()
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Tail3"].length = 0.002
    bpy.ops.object.mode_set(mode="OBJECT")
    tether.add_spring(tail := rig.pose.bones[1:], frequency=4)
    directions = played(FRAMES, *tail[2:])[..., :3, 1]
    assert np.abs(directions[:, 0] - directions[:, 1]).max() < 0.2


def test_one_bone_points_at_where_a_moved_spring_on_its_tip_is(scene):
    rig, (bone,) = tail_rig(1)
    ball = empty(parent=rig, parent_type="BONE", parent_bone="Root", location=(0, 0.25, 0))
    tether.add_spring([bone], frequency=5)
    tether.add_spring(ball, spring_mode="MOVE", frequency=5)
    poses = played(FRAMES, bone, ball)
    way = poses[:, 1, :3, 3] - poses[:, 0, :3, 3]
    assert_near(poses[:, 0, :3, 1], way / np.linalg.norm(way, axis=1, keepdims=True), 1e-4)


def test_limits_have_the_last_word(scene):
    _, tail = tail_rig()
    tether.add_spring(tail)
    for bone in tail[1::2]:
        tether.add(bone, "LIMIT_ROTATION", angle_min=(0, 0, 0), angle_max=(0, 0, 0))
    poses = played(FRAMES, *tail)[..., :3, :3]
    assert_near(poses[:, 1::2], poses[:, ::2], 1e-4)
    assert np.abs(poses[:, 1] - poses[:, 2]).max() > 0.05 and codes(tail[-1]) == []


def test_a_spring_sees_the_result_of_the_one_that_carries_it(scene):
    key(first := empty("First"), "location", {1: (0, 0, 0), 6: (1, 0, 0)})
    second = empty("Second", parent=first)
    for each in (first, second):
        tether.add_spring(each, spring_mode="MOVE", frequency=6, damping=0.7)
    fed = played([8, 4], second)
    tether.bake([first], -20, 12)
    assert_near(played([8, 4], second), fed, 1e-4)
    assert np.abs(fed - played([8, 4], first)).max() > 0.01


def test_keying_influence_to_nothing_starts_it_afresh(scene):
    ball = keyed(empty(), lambda frame: (100 * (frame >= 10), 0, 0), (9, 10))
    spring = tether.add(ball, "SPRING", spring_mode="MOVE")
    assert abs(at_frame(13, ball)[0, 0, 3] - 100) > 1
    key(spring, "influence", {8: 1, 9: 0, 10: 1})
    assert_near(played(range(7, 15), ball)[:, 0, 0, 3], [0] * 3 + [100] * 5)


@pytest.mark.parametrize(
    ("name", "keys", "tolerance"),
    [
        ("frequency", {20: 8, 21: 1}, 0.03),
        ("damping", {20: 1, 21: 0.1}, 0.03),
        ("frequency", {8: 1.5, 30: 3}, 0.03),
        ("damping", {9: 0.1, 20: 1}, 0.07),  # In the middle of a swing of 0.6, where the mean is roughest.
    ],
)
def test_a_keyed_setting_is_near_what_small_steps_give(scene, name, keys, tolerance):
    ball = keyed(empty(), lambda frame: (np.tanh((frame - 4) / 3), 0, 0), range(-20, 30))
    key(tether.add(ball, "SPRING", spring_mode="MOVE"), name, keys)
    curves = tether.addon.data.animation.curves_in(ball.animation_data.action, ball.animation_data)
    (curve,) = (each for each in curves if each.data_path.endswith(name))
    lag, speed, step, expected = 0.0, 0.0, 1 / 100, {}
    for frame in np.arange(-2000, 3100) * step:
        expected[round(frame, 2)] = (place := np.tanh((frame - 4) / 3)) + lag
        tuning = {"frequency": 2, "damping": 0.4, name: curve.evaluate(frame)}
        w, push = 2 * np.pi * tuning["frequency"] / 24, -2 / 9 * place * (1 - place**2)
        speed -= step * (w * w * lag + 2 * tuning["damping"] * w * speed + push)
        lag += step * speed
    frames = range(8, 31, 2)
    assert_near(played(frames, ball)[:, 0, 0, 3], [expected[frame] for frame in frames], tolerance)


@pytest.mark.parametrize("travel", [0, 3])
def test_a_loop_is_what_a_long_run_of_the_cycle_settles_to(scene, travel):
    rig, tail = tail_rig()
    key(rig.pose.bones["Root"], "location", {25: (travel, 0, 0)})
    (spring,) = tether.add_spring(tail, "HAIR", loop=True)
    looped = played([1, 25, 10], *tail)
    assert_near(looped[1, :, :3, :3], looped[0, :, :3, :3])
    assert_near(played([-5, 33], *tail), looped[:2])
    spring.loop = False
    assert np.abs(played([1], *tail) - looped[:1]).max() > 0.01
    for curve in tether.addon.data.animation.curves_in(rig.animation_data.action, rig.animation_data):
        cycle = curve.modifiers.new("CYCLES")
        cycle.mode_before = cycle.mode_after = "REPEAT_OFFSET"
    repeated, spring.loop = played([1, 25, 10, 33], *tail), True
    assert_near(played([1, 25, 10, 33], *tail), repeated, 1e-4)


def test_a_loop_takes_a_still_pose_for_no_problem(scene):
    key(ball := empty(), "location", {1: (1, 2, 3)})
    tether.add_spring(ball, "LAG", loop=True)
    assert_near(at_frame(5, ball)[0, :3, 3], (1, 2, 3))
    assert codes(ball) == []


def test_flat_art_is_recognised_and_stays_in_its_plane(scene):
    key(root := empty(), "location", {1: (0, 0, 0), 6: (1, 1, 1)})
    key(root, "rotation_euler", {1: (0, 0, 0), 9: (0, 0, 1)})
    art = mesh("Ear", [(-0.2, 0, 0), (0.2, 0, 0), (0, 0, 1)], [(0, 1, 2)], parent=root)
    (spring,) = tether.add_spring(art)
    assert spring.spring_plane == "Y"
    assert_near(spring.spring_tip, (0, 0, 1))
    poses = played(range(2, 9), art, root)
    assert_near(poses[:, 0, :3, 1], poses[:, 1, :3, 1])
    assert np.abs(poses[:, 0] - poses[:, 1]).max() > 0.1


def test_cut_outs_at_different_depths_on_a_turned_rig_are_flat(scene):
    rig, tail = tail_rig()
    for index, bone in enumerate(tail):
        corners = np.add([(-0.1, 0, 1), (0.1, 0, 1), (0, 0.25, 1)], (0, index / 4, index / 50))
        skin(mesh(bone.name, corners.tolist(), [(0, 1, 2)]), rig, {bone.name: range(3)})
    scene.frame_set(9)
    assert tether.add_spring(tail)[0].spring_plane == "Z"


def test_a_drawing_is_flat_though_its_strokes_are_thick(scene):
    (bpy.ops.object.grease_pencil_add if bpy.app.version >= (4, 3) else bpy.ops.object.gpencil_add)(type="STROKE")
    assert tether.add_spring(bpy.context.object)[0].spring_plane == "Y"


@pytest.mark.parametrize("is_carried", [False, True])
def test_an_image_empty_is_flat_art(scene, is_carried):
    key(root := empty(rotation_euler=(np.pi / 2, 0, 0)), "location", {1: (0, 0, 0), 6: (1, 1, 1)})
    pivot = empty("Pivot", parent=root)
    image = empty("Ear", parent=pivot, empty_display_type="IMAGE", empty_display_size=2, empty_image_offset=(-0.5, 0))
    image.data = bpy.data.images.new("Ear", 8, 4)
    (spring,) = tether.add_spring(owner := pivot if is_carried else image)
    assert spring.spring_plane == "Z"
    assert_near(spring.spring_tip, (0, 1, 0))
    poses = played(range(2, 9), owner, root)
    assert_near(poses[:, 0, :3, 2], poses[:, 1, :3, 2])
    assert np.abs(poses[:, 0] - poses[:, 1]).max() > 0.1


def test_a_collider_on_a_rigid_body_is_named_and_passes_the_input(scene):
    _, tail = tail_rig()
    keyed_poses = played(range(1, 9), *tail)
    scene.frame_set(1)
    crate = bpy.context.view_layer.objects.active = cube()
    bpy.ops.rigidbody.object_add()
    tether.add_spring(tail, colliders=[empty("Post", (0.1, 0.9, 1), scale=(0.2, 0.2, 3), parent=crate)])
    assert_near(played(range(1, 9), *tail)[3:], keyed_poses[3:])
    assert codes(tail[-1]) == ["UNTRUSTED_HISTORY"]
    bpy.ops.rigidbody.object_remove()
    assert np.abs(played([7], *tail) - keyed_poses[6]).max() > 0.01
    assert codes(tail[-1]) == []


def test_a_chain_keeps_out_of_a_collider(scene):
    rig, tail = tail_rig()
    rig.animation_data_clear()
    key(rig, "location", {1: (0, 0, 0), 7: (-1, 0, 0), 13: (-0.05, 0, 0)})
    post = empty("Post", (0.1, 0.9, 1), scale=(0.2, 0.2, 3))

    def clearance():
        poses = played(range(1, 30), *tail)
        points = np.array([tips(poses, length) for length in np.linspace(0, 0.25, 9)])
        return np.linalg.norm(points[..., :2] - (0.1, 0.9), axis=-1).min()

    tether.add_spring(tail, spring_radius=0.05)
    assert clearance() < 0.1
    tether.add_spring(tail, colliders=[post])
    assert_near(clearance(), 0.25, 2e-3)


def test_a_chain_that_overshoots_stays_on_its_side_of_a_thin_post(scene):
    rig, tail = tail_rig(8)
    rig.animation_data_clear()
    key(rig, "location", {1: (-2, 0, 0), 7: (0, 0, 0)})
    post = empty("Post", (0.05, 1.4, 1), scale=(0.01, 0.01, 3))

    def farthest():
        return max(np.interp(1.4, joints[:, 1], joints[:, 0]) for joints in tips(played(range(5, 16), *tail)))

    tether.add_spring(tail)
    assert farthest() > 0.3
    tether.add_spring(tail, colliders=[post])
    assert_near(farthest(), 0.04, 0.015)


def test_a_trailing_chain_is_not_pulled_through_a_post_that_its_keys_have_passed(scene):
    rig, tail = tail_rig()
    rig.animation_data_clear()
    rig.driver_add("location", 0).driver.expression = "frame / 20"
    tether.add_spring(tail, air_drag=1, damping=2)
    free = played(range(-1, 3), *tail)
    assert (tips(free)[:, 2, 0] < -0.05).all()
    tether.add_spring(tail, colliders=[empty("Post", (0.01, 0.75, 1), scale=(0.01, 0.01, 3))])
    assert_near(played(range(-1, 3), *tail), free)


def skinned_tail(**attributes):
    """A spindle round the tail that goes on past its last bone, and a hip that overlaps its base."""
    rig, tail = tail_rig(**attributes)
    rings = [(y, np.interp(y, (0, 0.6, 1.2), (0.05, 0.1, 0.05))) for y in np.arange(0.01, 1.2, 0.02).tolist()]
    places = [(radius * np.cos(turn), y, 1 + radius * np.sin(turn)) for y, radius in rings for turn in range(6)]
    groups = {bone.name: [] for bone in tail}
    for index, (_, y, _) in enumerate(places):
        groups[tail[min(int(4 * y), 3)].name].append(index)
    skin(mesh("Fur", places, [], **attributes), rig, groups)
    hip = cube("Hip", **attributes)
    hip.data.transform(Matrix.LocRotScale((0.2, 0.1, 1), None, (0.15, 0.5, 0.15)))
    skin(hip, rig, {"Root": range(8)})
    return rig, tail


@pytest.mark.parametrize("scale", [(1, 1, 1), (-100, 100, 100)])
def test_add_spring_fits_the_skin_and_keeps_what_the_user_has_set(scene, scale):
    _, tail = skinned_tail(scale=scale)
    scene.frame_set(9)
    (spring,) = tether.add_spring(tail)
    assert_near(
        spring.spring_radius * np.array([spring.spring_at_base, 1, spring.spring_at_tip]), (0.05, 0.1, 0.05), 0.02
    )
    assert_near(spring.spring_overhang, 0.17, 0.03)
    spring.spring_radius = 0.5
    assert tether.add_spring(tail, "HAIR")[0].spring_radius == 0.5


def test_what_overlaps_at_rest_stays_at_rest_and_is_pushed_by_what_comes_nearer(scene):
    rig, tail = skinned_tail()
    rig.animation_data_clear()
    rest = at_frame(1, *tail)
    tether.add_spring(tail)
    (collider,) = tether.add_collider(rig.pose.bones["Root"])
    assert np.array_equal(at_frame(1, *tail), rest)
    collider.location.x -= 0.02
    assert np.array_equal(at_frame(2, *tail), rest)
    key(collider, "location", {1: collider.location[:]})
    pushed = at_frame(1, *tail)
    assert pushed[-1, 0, 3] < -0.05
    rig.scale, rig.rotation_euler = (3, 3, 3), (1, 2, 3)
    assert_near(at_frame(1, *tail), np.array(rig.matrix_basis) @ pushed, 1e-3)


def test_a_leg_pushes_a_skirt_that_is_keyed_still_and_overlaps_it_at_rest(scene):
    rig = armature({"Leg": ((0, 0, 1), (0, 0, 0)), "Skirt": ((0, -0.1, 1), (0, -0.1, 0.5))})
    leg, skirt = rig.pose.bones
    leg.rotation_mode = "XYZ"
    key(leg, "rotation_euler", {1: (0, 0, 0), 9: (-0.1, 0, 0)})
    tether.add_spring(skirt, spring_radius=0.02)
    tether.add_collider(leg)
    at_rest, pushed = played([1, 99], leg, skirt)[..., :3, 1]
    assert_near(at_rest[1], (0, 0, -1))
    assert_near(pushed[1], pushed[0], 0.01)


def test_add_collider_fits_the_skin_and_serves_old_and_new_springs(scene):
    rig, tail = tail_rig()
    body = cube("Body", location=(0, -0.5, 1), scale=(0.1, 0.6, 0.1))
    skin(body, rig, {"Root": range(8)})
    tether.add_spring(tail[:2])
    scene.frame_set(9)
    (collider,) = tether.add_collider(rig.pose.bones["Root"])
    tether.add_spring(tail[2:])
    scene.frame_set(1)
    assert_near(np.abs(shown(collider)[:3, 2:].T), [(0, 0.6, 0), (0, 0.5, 1)], 1e-4)
    assert_near(collider.scale.x, 0.1 * 2**0.5, 1e-4)
    for end in tail[1::2]:
        assert [point.object for point in tether.stack(end).constraints[0].points] == [collider] and not codes(end)


def test_add_collider_fits_a_bone_that_shares_all_its_skin(scene):
    rig, tail = tail_rig()
    body = cube("Body", location=(0, -0.5, 1), scale=(0.1, 0.6, 0.1))
    skin(body, rig, {bone.name: range(8) for bone in (rig.pose.bones["Root"], *tail[:2])})
    (collider,) = tether.add_collider(rig.pose.bones["Root"])
    assert_near(collider.scale, (0.1 * 2**0.5, 0.1 * 2**0.5, 0.6), 1e-4)


def test_add_spring_finds_chains_and_mirror_copies_them(scene):
    bones = {"Head": ((0, 0, 0), (0, 0, 1))}
    for side, x in (("L", 1), ("R", -1)):
        bones[f"Ear.{side}"] = ((x, 0, 1), (x, 0, 2), "Head")
        bones[f"Tip.{side}"] = ((x, 0, 2), (2 * x, 0, 3), f"Ear.{side}", True)
    key(rig := armature(bones), "location", {1: (0, 0, 0), 6: (0, 2, 1)})
    bpy.ops.object.mode_set(mode="POSE")
    for name in ("Ear.L", "Tip.L"):
        tether.operators.selection.set_selected(rig.pose.bones[name], True)
    for name in ("Head", "Ear.R", "Tip.R"):
        tether.operators.selection.set_selected(rig.pose.bones[name], False)
    rig.data.bones.active = rig.data.bones["Tip.L"]
    bpy.ops.tether.add_spring(preset="ANTENNA")
    ends = rig.pose.bones["Tip.L"], rig.pose.bones["Tip.R"]
    assert not tether.mirror(ends[0]).cautions
    left, right = tips(at_frame(7, *ends))
    assert_near(left * (-1, 1, 1), right)
    assert np.abs(left - tips(without(ends[0], [7]))).max() > 0.05
    assert [each.spring_links for each in tether.add_spring(rig.pose.bones)] == [1, 2, 2]
    assert len(tether.stack(ends[0]).constraints) == 1


def test_springs_that_hang_too_deep_from_each_other_are_refused(scene, monkeypatch):
    monkeypatch.setattr(tether.addon.engine.frames.history, "MOST_FRAMES", 30)
    _, tail = tail_rig()
    for bone in tail:
        tether.add_spring(bone, frequency=20)
    assert list(map(codes, tail)) == [[], [], ["TOO_MANY_FRAMES"], ["TOO_MANY_FRAMES"]]


def test_refusals(scene):
    _, tail = tail_rig()
    for settings in ({"preset": "CAPE"}, {"frequency": 0}, {"colliders": 3}, {"preset": "LAG"}):
        with pytest.raises(ValueError):
            tether.add_spring(tail, **settings)
    tether.add_spring(tail, damping=0)
    with pytest.raises(ValueError, match="already"):
        tether.add_spring(tail[:2])
    scene.render.fps = 1000
    tether.add(still := empty(), "SPRING", loop=True)
    assert (codes(tail[-1]), codes(still)) == (["TOO_MANY_FRAMES"], ["NO_CLIP"])
