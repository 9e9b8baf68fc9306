"""Controls that ride on their limb, ends that are not their limb's child, and limits that hold an end back."""

import re

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho
from limb_reference import about, normalised, shortest_arc
from reach_scenes import JOINTS, apart_leg, key_goal, make_leg, offset_leg, swinging_leg, turn
from reach_support import angle_between, bends_of, plain_reach
from scenes import (
    armature,
    assert_near,
    at_frame,
    codes,
    empty,
    key,
    leash,
    position,
    rendered,
    save_and_reload,
    shown,
    upright,
)

pytestmark = pytest.mark.usefixtures("scene")
STRAIGHT = np.array([(0.2, 0, 2), (0.2, 0, 1.05), (0.2, 0, 0.1)])
BONES = ("connected", "imported")


def knee_side(leg):
    base, knee, end = leg.joints()
    line = normalised(end - base)
    return normalised(knee - base - (knee - base) @ line * line)


@pytest.mark.parametrize("style", BONES)
@pytest.mark.parametrize("joints", [JOINTS, STRAIGHT], ids=["bent", "straight"])
def test_offsets_of_zero_change_no_frame_of_a_clip(style, joints):
    leg, clip = offset_leg(style, joints, twist=0.5)
    for frame in (5, 1, 9, 2, 3, 7):
        *chain, goal = at_frame(frame, *leg.chain, leg.goal)
        assert_near(chain, clip[frame], 2e-5)
        assert_near(goal, clip[frame][-1], 2e-5)
    assert codes(leg.foot) == codes(leg.goal) == codes(leg.pole) == []


@pytest.mark.parametrize("style", BONES)
def test_the_goals_channels_add_to_the_clip_in_the_armatures_axes(style):
    leg, clip = offset_leg(style)
    axes = np.array(leg.root.matrix_world)[:3, :3]
    leg.goal.location = np.linalg.solve(axes, (0.1, -0.1, 0.3))
    leg.goal.rotation_mode, leg.goal.rotation_euler = "XYZ", (0, 0, 0.5)
    for frame in (5, 7):
        expected = plain_reach(clip[frame], clip[frame][-1, :3, 3] + (0.1, -0.1, 0.3), stretch=1)
        expected[-1, :3, :3] = about(axes[:, 2], 0.5) @ expected[-1, :3, :3]
        assert_near(leg.poses(frame), expected, 2e-5)


def test_a_riding_pole_adds_its_offset_and_the_knee_points_at_it():
    leg, clip = offset_leg("connected")
    leg.poses(5)
    before = position(leg.pole)
    leg.pole.location = (0.6, 0, 0)
    assert_near(position(leg.pole), np.add(before, (0.6, 0, 0)))
    base, _, end = leg.joints()
    assert_near(end, clip[5][-1, :3, 3])
    assert angle_between(np.cross(end - base, knee_side(leg)), np.cross(end - base, position(leg.pole) - base)) < 1e-4
    leg.reach.pin = 1
    assert_near(leg.joints()[1], clip[5][1, :3, 3] + (0.6, 0, 0))


def test_an_offset_rides_on_a_root_that_is_moved_mirrored_and_unevenly_scaled():
    leg, _ = offset_leg("connected")
    leg.goal.location, leg.pole.location = (0.1, 0.2, 0.4), (0.3, 0, 0)
    before = leg.poses(4)
    leg.root.location, leg.root.rotation_euler, leg.root.scale = (1, 2, 3), (0.3, 1, 2), (-2, 1, 0.5)
    assert_near(leg.poses(), shown(leg.root) @ before, 2e-5)


def test_at_no_influence_riding_controls_are_plain_ones():
    leg, _ = offset_leg("connected")
    leg.poses(5)
    ridden, ride = position(leg.goal), tether.stack(leg.goal).constraints[0]
    ride.influence = 0.5
    assert_near(position(leg.goal), (ridden + JOINTS[2]) / 2)
    ride.influence = 0
    assert_near(position(leg.goal), JOINTS[2])


@pytest.mark.parametrize("part", ["goal", "foot"])
def test_a_drag_writes_only_the_offset(part):
    leg, clip = offset_leg("connected")
    start = leg.poses(5)[-1, :3, 3]
    drag = grab(getattr(leg, part), ortho(FRONT))
    drag.to(np.add(start, (0.1, 0, 0.3)))
    drag.confirm()
    assert_near(leg.goal.location, (0.1, 0, 0.3))
    assert_near(leg.poses(7)[-1, :3, 3], clip[7][-1, :3, 3] + (0.1, 0, 0.3))


def test_a_drag_stops_an_offset_at_a_limit_below_ride_limb():
    leg, _ = offset_leg("connected")
    start = leg.poses(5)[-1, :3, 3]
    leash(leg.goal, empty("Peg", start), 0.2)
    for pointer, offset in ((0.5, 0.2), (0.1, 0.1)):  # The second starts from the limit, with no slack to take up.
        drag = grab(leg.goal, ortho(FRONT))
        drag.to(np.add(start, (0, 0, pointer)))
        drag.confirm()
        assert_near([leg.goal.location, position(leg.foot) - start], [(0, 0, offset)] * 2)


def test_a_drag_turns_an_offset_foot_about_the_view():
    leg, _ = offset_leg("connected")
    before, swing = leg.poses(5)[-1], about((0, 1, 0), 0.7)
    drag = grab(leg.goal, ortho(FRONT), at=before[:3, 3] + (1, 0, 0), mode="ROTATE")
    drag.to(before[:3, 3] + swing[:, 0])
    drag.confirm()
    assert_near(shown(leg.foot)[:3], np.column_stack([swing @ before[:3, :3], before[:3, 3]]))


@pytest.mark.parametrize("control", ["offset", "swinging"])
def test_turning_the_thigh_in_a_drag_swings_a_riding_pole_once(control):
    leg = swinging_leg() if control == "swinging" else offset_leg("connected")[0]
    leg.poses(1)
    turn(leg.hips, (0, 0, 0))
    base, before = JOINTS[0], np.array([position(leg.foot), position(leg.pole)])
    drag, swing = (
        grab(leg.chain[0], ortho((1, 0, 0)), at=np.add(base, (0, 0, -0.5)), mode="ROTATE"),
        about((1, 0, 0), 0.7),
    )
    drag.to(base + swing @ (0, 0, -0.5))
    drag.confirm()
    assert_near(position(leg.foot), base + swing @ (before[0] - base), 1e-4)
    assert_near(
        position(leg.pole), base + shortest_arc(before[0] - base, swing @ (before[0] - base)) @ (before[1] - base), 1e-4
    )


@pytest.mark.parametrize("control", ["offset", "swinging", "apart"])
def test_a_render_and_a_bake_show_what_the_viewport_does(control, scene):
    leg = {"offset": lambda: offset_leg("connected")[0], "swinging": swinging_leg, "apart": apart_leg}[control]()
    if control == "apart":
        leg.add(last_member=leg.chain[1])
    key_goal(leg, {1: (0, 0, 0.05), 5: (0.1, -0.3, 0.4)})
    scene.frame_start, scene.frame_end = 1, 5
    live = {frame: leg.poses(frame) for frame in (1, 3, 5)}
    seen = rendered(range(1, 6), *leg.chain)
    tether.bake([leg.root], 1, 5)
    for frame, poses in live.items():
        assert_near(seen[frame], poses)
        assert_near(leg.poses(frame), poses, 1e-4)


def test_keyed_offsets_survive_saving_and_renaming(tmp_path):
    leg, clip = offset_leg("connected")
    key(leg.goal, "location", {3: (0, 0, 0), 5: (0, 0, 0.1), 7: (0, 0, 0)})
    leg.foot.name = "Paw"
    save_and_reload(tmp_path / "offset.blend")
    foot = bpy.data.objects["Rig"].pose.bones["Paw"]
    for frame, rise in ((2, 0), (5, 0.1), (8, 0)):
        assert_near(at_frame(frame, foot)[0, :3, 3], clip[frame][-1, :3, 3] + (0, 0, rise))


@pytest.mark.parametrize("style", BONES)
def test_a_pole_moves_and_swings_with_the_line_to_the_goal(style):
    leg = swinging_leg(style)
    assert_near(position(leg.pole), JOINTS[1] + (0, -1, 0))
    leg.move(leg.pole, (0.3, 2, 0))  # Behind the knee, where a pole that stays would be crossed.
    offset, sides = position(leg.pole) - JOINTS[0], []
    for angle in np.radians(range(-120, 121, 10)):
        line = about((1, 0, 0), angle) @ (0, 0, -1.5)
        leg.move(leg.goal, JOINTS[0] + line - position(leg.goal))
        assert_near(position(leg.pole), JOINTS[0] + about((1, 0, 0), angle) @ offset, 2e-5)
        sides.append(about((1, 0, 0), -angle) @ knee_side(leg))
    assert np.ptp(sides, axis=0).max() < 1e-4


def test_a_swinging_pole_goes_with_the_hips_but_stays_with_pin():
    leg = swinging_leg()
    put = position(leg.pole)
    leg.move(leg.hips, (0.4, 0, -0.3))
    base = leg.joints()[0]
    assert_near(position(leg.pole), base + shortest_arc(JOINTS[2] - JOINTS[0], JOINTS[2] - base) @ (put - JOINTS[0]))
    leg.reach.pin = 1
    assert_near([position(leg.pole), leg.joints()[1]], [put, put])


def test_a_rider_without_a_limb_is_named_and_stays():
    leg, _ = offset_leg("connected")
    leg.reach.chain_length = 9
    assert (codes(leg.foot), codes(leg.goal)) == (["CHAIN_TOO_SHORT"], ["NO_LIMB"])
    assert_near(position(leg.goal), JOINTS[2])
    stranger = empty("Stranger")
    leg.reach.chain_length = 2
    tether.add(stranger, "RIDE_LIMB", target=leg.foot)
    assert (codes(leg.goal), codes(stranger)) == ([], ["NO_LIMB"])


def test_a_foot_that_is_not_the_legs_child_bends_it_all_the_same():
    leg = apart_leg()
    before = leg.poses()
    leg.add(last_member=leg.chain[1])
    assert_near(leg.poses(), before)
    leg.move(leg.goal, (0.2, 0.1, 0.5))
    assert_near(leg.poses(), plain_reach(before, position(leg.goal), position(leg.pole)))
    leg.reach.ik = 0
    turn(leg.chain[1], (0.4, 0, 0))
    leg.move(leg.foot, (0, 0.35, 0.1))
    clip = leg.poses()
    assert_near(clip[-1, :3, 3], JOINTS[2] + (0, 0.35, 0.1))
    leg.reach.ik = 1
    assert_near(leg.poses(), plain_reach(clip, position(leg.goal), position(leg.pole)))
    assert codes(leg.foot) == []


def test_a_foot_apart_stays_on_a_leg_that_a_limit_holds_back():
    leg = apart_leg()
    leg.add(last_member=leg.chain[1])
    cone = tether.add(leg.chain[0], "LIMIT_CONE", swing_max=(0.3, 0.3))
    leg.move(leg.goal, (0, -1, 0.6))
    for cone.swing_max in ((0.3, 0.3), (0.1, 0.1)):
        assert_near(position(leg.foot), (shown(leg.chain[1]) @ (0, leg.chain[1].length, 0, 1))[:3])


def test_a_last_member_that_cannot_be_one_is_named():
    leg = apart_leg()
    for last in (leg.foot, empty("Stranger")):
        leg.add(last_member=last, chain_length=1)
        assert codes(leg.foot) == ["WRONG_TARGET"]
        tether.remove(leg.foot, leg.reach.name)
    leg.add(last_member=leg.chain[1]).last_subtarget = "Gone"
    assert codes(leg.foot) == ["MISSING_BONE"]


def held_back_by(owner):
    (problem,) = tether.problems(owner)
    assert problem.code == "HELD_BACK"
    assert "Thigh" in problem.message
    return float(re.search(r"end (\S+) from", problem.message)[1])


@pytest.mark.parametrize("style", ["connected", "objects"])
def test_a_limit_that_keeps_the_end_from_its_goal_is_named_with_the_distance(style):
    leg = make_leg(style)
    leg.add()
    limit = tether.add(leg.chain[0], "LIMIT_CONE", swing_max=(0.3, 0.3))
    leg.move(leg.goal, (0, 0, 0.02))
    assert codes(leg.foot) == []
    leg.move(leg.goal, (0, -0.5, 0.6))
    gap = np.linalg.norm(position(leg.foot) - position(leg.goal))
    assert gap > 0.1
    assert held_back_by(leg.foot) == pytest.approx(gap, rel=0.01)
    limit.influence = 0
    assert codes(leg.foot) == []


def test_a_limit_that_pushes_a_planted_foot_into_the_ground_is_named():
    leg = make_leg()
    tether.add(leg.foot, "KEEP_ABOVE", geometry={"type": "PLANE"}, margin=0.3)
    tether.add(leg.foot, "REACH")
    tether.add(leg.chain[0], "LIMIT_CONE", swing_max=(0.1, 0.1))
    for angle in (-0.4, 0.9):  # The first needs the foot lifted, and the second does not.
        turn(leg.chain[0], (angle, 0, 0))
        assert held_back_by(leg.foot) >= 0.99 * (0.3 - position(leg.foot)[2]) > 0.05


def test_connected_twist_bones_stay_straight():
    names, bones = ("Upper", "Upper Twist", "Fore", "Fore Twist", "Hand"), {"Goal": upright(1.1, 0, 0)}
    for index, name in enumerate(names):
        bones[name] = ((index / 2, 0, 0), (index / 2 + 0.5, 0, 0), *((names[index - 1], True) if index else ()))
    posed = armature(bones).pose.bones
    twist_bones = (True, False, True, *[False] * 13)
    tether.add(
        posed["Hand"], "REACH", target=posed["Goal"], chain_length=4, twist_bones=twist_bones, bend_side=(0, 0, 1)
    )
    arm = np.array([shown(posed[name]) for name in names])
    assert_near(np.degrees(bends_of(arm)), (0, 113.27, 0), 0.01)
    assert_near(arm[2:5:2, :3, 3], [(0.55, 0, 0.83516), (1.1, 0, 0)])
