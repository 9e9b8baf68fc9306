"""The five promises of docs/architecture.md."""

import random
from itertools import pairwise

import bpy
import numpy as np
import pytest
import tether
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
    mesh,
    position,
    rendered,
    shown,
    shown_vertices,
    skin,
    upright,
)

pytestmark = pytest.mark.usefixtures("scene")


def animated_arm(root=None):
    shoulder, elbow, hand = (
        empty(name, (x, 0, 0), parent=root) for x, name in enumerate(("Shoulder", "Elbow", "Hand"))
    )
    upper = cube("Upper", 0.3, location=(0.5, 0, 0), parent=root)
    lower = cube("Lower", 0.3, location=(1, 0, 0), parent=upper)
    tether.add(upper, "TWO_POINTS", target=shoulder, second_target=elbow)
    tether.add(lower, "TWO_POINTS", target=elbow, second_target=hand, skew=0.3)
    leash(elbow, hand, 1.5, influence=0.7)
    reach = leash(hand, radius=3, limit_behaviour="ELASTIC", limit_distance=0.5)
    key(reach.geometry, "radius", {1: 3, 10: 2})
    key(hand, "location", {1: (2, 0, 0), 10: (5, 1, 3)})
    return [elbow, hand, upper, lower]


def test_a_leash_stops_where_limit_distance_does():
    post, owner, control = empty("Post", (1, 2, 3)), empty("Owner", (5, -1, 4)), empty("Control", (5, -1, 4))
    leash(owner, post, 2)
    native = control.constraints.new("LIMIT_DISTANCE")
    native.target, native.distance = post, 2
    assert_near(shown(owner), shown(control), 1e-6)
    assert np.linalg.norm(position(owner) - owner.location) > 1


def test_channels_keys_and_settings_are_never_written():
    owners = animated_arm()
    before = [np.array(owner.matrix_basis) for owner in owners if not owner.animation_data]
    hand_keys = at_frame(10, owners[1])
    assert_near(owners[1].location, (5, 1, 3), 0)
    assert np.linalg.norm(hand_keys[0, :3, 3]) < 2
    assert_near([owner.matrix_basis for owner in owners if not owner.animation_data], before, 0)
    for owner in owners:
        assert owner.constraints[-1].mute
        assert owner.constraints[-1].inverse_matrix == Matrix()


@pytest.mark.parametrize("switch", ["stack", "constraint", "influence"])
def test_disabling_gives_back_the_original_pose(switch):
    owner = empty("Owner", (3, 1, 0), rotation_euler=(1, 2, 3), scale=(1, -2, 3))
    original = shown(owner)
    constraint = leash(owner)
    assert_near(np.linalg.norm(position(owner)), 1)
    if switch == "influence":
        constraint.influence = 0
    else:
        (owner.tether if switch == "stack" else constraint).enabled = False
    assert_near(shown(owner), original, 0)


def test_frames_in_any_order_equal_frames_in_order_and_a_render():
    owners = animated_arm()
    in_order = {frame: at_frame(frame, *owners) for frame in range(1, 11)}
    assert not np.allclose(in_order[1], in_order[10])
    for frame in random.Random(1).choices(range(1, 11), k=30):
        assert_near(at_frame(frame, *owners), in_order[frame], 0)
    seen = rendered(range(1, 11), *owners)
    assert_near([seen[frame] for frame in in_order], list(in_order.values()), 1e-6)


def test_a_render_follows_keyed_location_scale_and_radius():
    owner = cube("Owner")
    key(leash(owner).geometry, "radius", {1: 1, 3: 2})
    key(owner, "location", {1: (5, 0, 0), 3: (0, 0, 5)})
    key(owner, "scale", {1: (1, 1, 1), 3: (3, 3, 3)})
    seen = rendered((1, 3), owner)
    assert_near(seen[1][0], Matrix.Translation((1, 0, 0)))
    assert_near(seen[3][0], Matrix.Translation((0, 0, 2)) @ Matrix.Scale(3, 4))


def test_a_chain_made_from_its_far_end_is_right_on_the_first_visit():
    first, second, third = empty("A"), empty("B"), empty("C")
    leash(first, second)
    leash(second, third)
    key(third, "location", {1: (0, 0, 0), 9: (10, 0, 0)})
    assert_near(at_frame(9, first, second)[:, 0, 3], (8, 9))


@pytest.mark.parametrize("through", ["reference", "parent", "native constraint"])
def test_thirty_links_settle_in_one_update(through):
    links = [empty(f"Link {index}") for index in range(31)]
    for owner, ahead in pairwise(links):
        if through == "parent":
            ahead = empty("Child", parent=ahead)
        elif through == "native constraint":
            follower = empty("Follower")
            follower.constraints.new("COPY_LOCATION").target, ahead = ahead, follower
        leash(owner, ahead)
    bpy.context.view_layer.update()
    links[-1].location.x = 100
    bpy.context.view_layer.update()
    assert_near([link.matrix_world.translation.x for link in links], range(70, 101), 1e-4)


def test_half_influence_never_creeps():
    owner = empty("Owner", (3, 0, 0))
    leash(owner, influence=0.5)
    for _ in range(100):
        owner.update_tag()
        assert_near(position(owner), (2, 0, 0), 0)


def test_a_skinned_mesh_follows_a_two_points_bone():
    rig = armature({"Limb": ((0, 0, 0), (1, 0, 0)), "Start": upright(0, 0, 0), "End": upright(1, 0, 0)})
    bones = rig.pose.bones
    skinned = mesh("Skin", [(0.5, 0, 0.1)])
    skin(skinned, rig, {"Limb": [0]})
    tether.add(bones["Limb"], "TWO_POINTS", target=rig, subtarget="Start", second_target=rig, second_subtarget="End")
    key(bones["End"], "location", {1: (0, 0, 0), 2: (1, 0, 0)})
    bpy.context.scene.frame_set(2)
    assert_near(shown_vertices(skinned), [(1, 0, 0.05946)])


@pytest.mark.parametrize("scale", [(-1, 1, 1), (2, 1, 0.5), (0.01, 0.01, 0.01)])
def test_moving_the_root_does_the_same_to_the_result(scale):
    root = empty("Root")
    owners = animated_arm(root)
    unmoved = at_frame(7, *owners)
    root.location, root.rotation_euler, root.scale = (1, 2, 3), (0.3, 0.9, -2), scale
    assert_near([shown(owner) for owner in owners], shown(root) @ unmoved)


def test_a_zero_scale_does_not_stick():
    root = empty("Root")
    owners = animated_arm(root)
    before = at_frame(7, *owners)
    for flattened in (root, owners[2]):
        flattened.scale = (0, 0, 0)
        assert np.isfinite([shown(owner) for owner in owners]).all()
        flattened.scale = (1, 1, 1)
        assert_near([shown(owner) for owner in owners], before, 0)


def test_one_problem_leaves_the_rest_of_the_stack_working():
    owner = empty("Owner", (3, 0, 0))
    tether.add(owner, "KEEP_IN_VOLUME", name="Lost", source="TARGET")
    leash(owner)
    assert_near(position(owner), (1, 0, 0))
    assert [(problem.code, problem.constraint) for problem in tether.problems(owner)] == [("MISSING_TARGET", "Lost")]
    owner.tether.constraints["Lost"].enabled = False
    assert codes(owner) == []


def test_an_owner_whose_inputs_did_not_change_is_not_solved(monkeypatch):
    idle, busy = empty("Idle", (3, 0, 0)), empty("Busy")
    kind, solved = tether.addon.data.registry.entries["KEEP_IN_VOLUME"].kind, []
    prepare = kind.prepare
    monkeypatch.setattr(kind, "prepare", lambda step: lambda pose: solved.append(1) or prepare(step)(pose))
    leash(idle)
    leash(busy)
    key(busy, "location", {1: (2, 0, 0), 9: (0, 5, 0)})
    at_frame(1, busy)
    solved.clear()
    at_frame(5, busy)
    at_frame(5, busy)
    assert solved == [1]
    assert_near(position(idle), (1, 0, 0))


def test_a_frame_that_was_played_before_shows_an_edit_made_since():
    owner = empty("Owner")
    constraint = leash(owner)
    key(owner, "location", {1: (5, 0, 0), 2: (0, 5, 0)})
    for radius in (1, 2):
        constraint.geometry.radius = radius
        assert_near([at_frame(frame, owner)[0, :3, 3] for frame in (1, 2) * 2], [(radius, 0, 0), (0, radius, 0)] * 2)
