"""Attach, with Attach Here and Release Here."""

import bpy
import numpy as np
import pytest
import tether
from drag_support import grab, round_z
from numpy.linalg import inv
from scenes import armature, assert_near, at_frame, codes, cube, drive, empty, key, leash, position, shown
from time_support import hand, played, without

FRAMES = [12, 3, 30, 5, 20, 21, 6]


@pytest.fixture
def cup(scene):
    table = empty("Table", (0, 1, 0), rotation_euler=(0.2, 0, 1), scale=(2, 2, 2))
    key(cup := empty("Cup", parent=table), "location", {1: (0, 0, 0), 40: (2, 0, 1)})
    return cup


@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
def test_it_follows_as_a_child_of_that_was_set_at_the_start(cup, space):
    holder, twin = hand(), empty("Twin")
    start, twin.matrix_basis = at_frame(5, holder)[0], shown(cup).T.tolist()
    follow = twin.constraints.new("CHILD_OF")
    follow.target, follow.inverse_matrix, follow.set_inverse_pending = holder, inv(start).T.tolist(), False
    free = at_frame(3, cup)
    tether.add(cup, "ATTACH", target=holder, frame_start=5)
    tether.stack(cup).space = space
    for frame in (12, 30, 5, 6):
        assert_near(*at_frame(frame, cup, twin))
    assert_near(at_frame(3, cup), free)
    assert codes(cup) == []


def test_it_holds_what_the_constraints_above_give_and_follows_edits_of_the_start(cup):
    leash(cup, radius=0.1)
    tether.add(cup, "ATTACH", frame_start=20)
    assert_near(at_frame(30, cup), at_frame(20, cup))
    bpy.context.scene.frame_set(30)
    key(cup, "location", {20: (0, 0, -5)})
    assert_near(position(cup), (shown(cup.parent) @ (0, 0, -0.1, 1))[:3])


def test_return_fades_back(cup):
    tether.add(cup, "ATTACH", target=hand(), frame_start=5, frame_end=20, blend=4)
    frames = range(20, 26)
    gaps = np.abs(played(frames, cup) - without(cup, frames))[:, 0, :3, 3].max(axis=1)
    assert gaps[0] > 1 and (np.diff(gaps[:5]) < 0).all()
    assert_near(gaps[[2, 4, 5]], [gaps[0] / 2, 0, 0])


def test_what_stays_moves_on_in_its_own_directions_and_with_its_parent(cup):
    tether.add(cup, "ATTACH", target=hand(), frame_start=5, frame_end=20, release="STAY")
    key(cup.parent, "rotation_euler", {22: (0.2, 0, 1), 30: (1, 1, 0)})
    frames = [20, 30]
    to_table = inv(played(frames, cup.parent))
    held, free = to_table @ played(frames, cup), to_table @ without(cup, frames)
    assert_near(np.diff(held, axis=0), np.diff(free, axis=0))
    assert np.abs(held - free).max() > 0.5


def test_a_prop_passes_from_hand_to_hand(cup, scene):
    hands = [hand("Left"), hand("Right", -1), hand("Third")]
    for frame, holder in zip((5, 12, 18), hands, strict=True):
        scene.frame_set(frame)
        tether.attach_here(cup, holder)
    scene.frame_set(25)
    assert tether.release_here(cup).release == "STAY"
    bpy.context.view_layer.update()
    last, expected = at_frame(25, cup)[0], at_frame(5, cup)[0]
    for start, end, holder in zip((5, 12, 18), (12, 18, 25), hands, strict=True):
        expected = at_frame(end, holder)[0] @ inv(at_frame(start, holder)[0]) @ expected
    assert_near(last, expected, 1e-4)
    assert_near(at_frame(35, cup)[0, :3, :3], expected[:3, :3], 1e-4)


def test_influence_may_fade_in_from_the_start_but_the_hold_must_be_enabled_there(cup):
    hold = tether.add(cup, "ATTACH", frame_start=5)
    key(hold, "influence", {5: 0, 10: 1})
    assert_near(at_frame(30, cup), at_frame(5, cup))
    key(hold, "enabled", {5: False, 6: True})
    at_frame(30, cup)
    assert codes(cup) == ["OFF_AT_FRAME"]


def arm():
    """Return the goal and the hand of an arm whose body moves."""
    bones = {"Upper": ((0, 0, 0), (1, 0.3, 0)), "Lower": ((1, 0.3, 0), (2, 0, 0), "Upper", True)}
    rig = armature(bones | {"Hand": ((2, 0, 0), (2.3, 0, 0), "Lower", True)})
    key(rig, "location", {1: (0, 0, 0), 20: (0.5, 0.2, 0.3)})
    key(rig, "rotation_euler", {1: (0, 0, 0), 20: (0.3, 0, 0.3)})
    goal, end = empty("Goal", (1.7, 0, 0), parent=rig), rig.pose.bones["Hand"]
    tether.add(end, "REACH", target=goal)
    rig.select_set(False)
    return goal, end


def test_a_selected_goal_pins_its_hand(scene):
    goal, end = arm()
    bpy.context.view_layer.objects.active = goal
    start = at_frame(3, end)
    assert not bpy.ops.tether.release_here.poll()
    bpy.ops.tether.attach_here()
    assert_near(at_frame(15, end), start, 1e-4)
    bpy.ops.tether.release_here()
    hold, reach = tether.stack(end).constraints
    assert (hold.frame_end, hold.release, reach.kind, codes(end)) == (15, "RETURN", "REACH", [])
    assert_near(at_frame(25, end)[0, :3, 3], position(goal), 1e-4)


def test_what_a_goal_picks_up_stays_in_the_hand_when_that_leaves_the_goal(cup, scene):
    goal, end = arm()
    scene.frame_set(2)
    tether.attach_here(cup, goal)
    scene.frame_set(4)
    tether.attach_here(goal)
    poses = played([2, 15], end, cup)
    assert np.abs(position(goal) - poses[1, 0, :3, 3]).max() > 0.1
    assert_near(*(inv(poses[:, 0]) @ poses[:, 1]), 1e-4)


def test_a_goal_itself_holds_its_own_limbs_pole_and_so_does_a_prop_that_is_reached_for(cup):
    goal, end = arm()
    tether.stack(end).constraints[0].pole_target = pole = empty("Pole", (1, 2, 0))
    assert tether.attach_here(pole, goal).target == goal
    tether.stack(end).constraints[0].target = wheel = cube()
    assert tether.attach_here(cup, wheel).target == wheel


def test_the_other_selected_object_is_the_target(cup):
    (holder := hand()).select_set(True)
    cup.select_set(True)
    bpy.context.view_layer.objects.active = cup
    bpy.ops.tether.attach_here()
    assert tether.stack(cup).constraints[0].target == holder


def test_an_unkeyed_pose_stays_and_is_no_problem(cup):
    holder = hand()
    tether.add(cup, "ATTACH", target=holder, frame_start=5)
    before = at_frame(20, cup)[0, :3, 3]
    holder.location.z += 4
    assert_near(position(cup), np.add(before, (0, 0, 4)))
    assert codes(cup) == []


def test_holds_may_be_made_in_any_order(cup, scene):
    left, right = hand("Left"), hand("Right", -1)
    for frame, holder in ((20, right), (5, left), (8, left)):
        scene.frame_set(frame)
        tether.attach_here(cup, holder)
    assert [(each.frame_start, each.frame_end) for each in tether.stack(cup).constraints][:2] == [(5, 8), (8, 20)]
    poses = played([20, 28], right, cup)
    assert_near(*(inv(poses[:, 0]) @ poses[:, 1]), 1e-4)
    with pytest.raises(ValueError, match="other frames"):
        tether.attach_here(left, cup)
    assert not left.constraints and not codes(cup)


def test_a_hold_that_cuts_into_another_keeps_its_release(cup, scene):
    scene.frame_set(10)
    tether.attach_here(cup, hand("Left"))
    scene.frame_set(40)
    tether.release_here(cup)
    scene.frame_set(25)
    tether.attach_here(cup, hand("Right", -1))
    holds = [(each.frame_start, each.frame_end, each.release) for each in tether.stack(cup).constraints]
    assert holds == [(10, 25, "STAY"), (25, 40, "STAY")]


def test_a_deleted_target_is_named_and_a_cleared_one_is_the_world(cup):
    hold = tether.add(cup, "ATTACH", target=hand())
    assert codes(cup) == []
    bpy.data.objects.remove(hold.target)
    assert codes(cup) == ["MISSING_TARGET"]
    hold.target = hand()
    hold.target = None
    assert codes(cup) == []


def test_bad_input_is_refused(cup):
    with pytest.raises(ValueError, match="follows"):
        tether.attach_here(cup.parent, cup)
    with pytest.raises(ValueError, match="no such hold"):
        tether.release_here(cup)
    tether.add(cup, "ATTACH", frame_start=5, frame_end=2)
    tether.add(outer := empty(), "COMPOSITE", target=cup)
    assert (codes(cup), codes(outer)) == (["END_BEFORE_START"], ["NESTED_TIME"])


def by_the_scene(holder, scene):
    driver = drive(holder, "location", holder, "", 0)
    target = driver.variables[0].targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, "frame_current"
    return "UNTRUSTED_HISTORY"


def by_a_rigid_body(holder, scene):
    holder.parent = bpy.context.view_layer.objects.active = cube()
    bpy.ops.rigidbody.object_add()
    return "UNTRUSTED_HISTORY"


def by_cloth(holder, scene):
    holder.parent, holder.parent_type = cube(), "VERTEX"
    holder.parent.modifiers.new("Cloth", "CLOTH")
    return "HANGS_FROM_SIMULATION"


@pytest.mark.parametrize("move", [by_the_scene, by_a_rigid_body, by_cloth])
def test_history_that_cannot_be_trusted_is_named_and_passes_the_input(cup, scene, move):
    code, free = move(holder := empty("Holder"), scene), played(range(1, 8), cup)
    scene.frame_set(1)
    tether.add(cup, "ATTACH", target=holder, frame_start=2)
    assert_near(played(range(1, 8), cup)[3:], free[3:])
    assert codes(cup) == [code]


def test_baking_other_clips_leaves_it_out(scene):
    rig = armature({"Prop": ((0, 0, 0), (0, 1, 0))})
    bone = rig.pose.bones[0]
    key(bone, "location", {1: (0, 0, 0), 9: (0, 0, 8)})
    other, rig.animation_data.action = rig.animation_data.action, None
    other.name, other.use_fake_user = "Other", True
    key(bone, "location", {1: (0, 0, 0), 9: (8, 0, 0)})
    rig.animation_data.action.name = "Shot"
    tether.add(bone, "ATTACH", frame_start=5)
    baked = tether.bake_clips(rig)
    assert_near(at_frame(9, bone)[0, :3, 3], (4, 0, 0))
    rig.animation_data.action = baked["Other"].action
    assert_near(at_frame(9, bone)[0, :3, 3], (0, 0, 8))
    tether.unbake(rig)
    assert tether.stack(bone).constraints[0].enabled


@pytest.mark.parametrize(("frame", "is_keyed"), [(15, False), (30, False), (30, True)])
def test_a_prop_that_is_held_or_put_down_follows_a_drag(cup, scene, frame, is_keyed):
    if not is_keyed:
        cup.animation_data_clear()
    tether.add(cup, "ATTACH", target=hand(), frame_start=5, frame_end=20, release="STAY")
    before = at_frame(frame, cup)[0]
    drag = grab(cup, mode="MOVE")
    drag.to(place := before[:3, 3] + (0.3, 0.2, 0))
    drag.confirm()
    assert_near(position(cup), place, 1e-4)
    points = round_z(0, 90, center=place)
    drag = grab(cup, at=points[0], mode="ROTATE")
    drag.to(*points)
    drag.confirm()
    assert_near(shown(cup)[:3, :3], [(0, -1, 0), (1, 0, 0), (0, 0, 1)] @ before[:3, :3], 1e-3)
    assert_near(position(cup), place, 1e-4)
