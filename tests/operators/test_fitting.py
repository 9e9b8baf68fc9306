"""A constraint that is added or changed from the interface moves nothing."""

import math

import bpy
import numpy as np
import pytest
import tether
from mathutils import Euler, Vector
from scenes import armature, assert_near, codes, cube, empty, leash, position, shown, upright
from tether.addon.api import fitting
from tether.addon.data.registry import entries

# What cannot be fitted. These owners have one parent.
PROBLEMS = {kind: ["MISSING_TARGET"] for kind in ("TWO_POINTS", "THREE_POINTS", "FOLLOW_END", "COMPOSITE")}
PROBLEMS["REACH"] = ["CHAIN_TOO_SHORT"]
PROBLEMS |= {"SNAP_ON_TRACK": ["NO_TRACK"], "MULTI_POINTS": ["TOO_FEW_POINTS"]}


def activate(owner):
    bpy.context.view_layer.objects.active = owner.id_data
    if isinstance(owner, bpy.types.PoseBone):
        bpy.ops.object.mode_set(mode="POSE")
        owner.id_data.data.bones.active = owner.bone
    return owner


def awkward_object():
    root = empty("Root", (1, -2, 3), rotation_euler=(0.3, 1.1, -0.7), scale=(-2, 0.5, 1.5))
    turned = {"rotation_mode": "ZXY", "rotation_euler": (2.0, -1.9, 7.5)}
    return activate(cube(location=(7, -4, 5.3), parent=root, scale=(0.3, -1, 2), **turned))


def awkward_bone():
    bones = {"Root": ((0, 0, 0), (1, 0, 1)), 'Ha"nd': ((1, 0, 1), (1, 2, 1.5), "Root")}
    rig = armature(bones, location=(3, 1, 0), scale=(0.01, 0.02, 0.01))
    rig.pose.bones["Root"].rotation_quaternion = (0.8, 0.6, 0, 0)
    hand = rig.pose.bones['Ha"nd']
    hand.location, hand.rotation_quaternion = (4, -3, 2.2), (-0.2, 0.4, 0.8, 0.4)
    return activate(hand)


@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
@pytest.mark.parametrize("make", [awkward_object, awkward_bone])
def test_no_kind_and_no_type_of_geometry_moves_its_owner(scene, make, space):
    owner = make()
    before = shown(owner)
    for kind, entry in [(kind, entry) for kind, entry in entries.items() if entry.kind.group]:
        tether.stack(owner).space = space
        bpy.ops.tether.add_constraint(kind=kind)
        assert codes(owner) == PROBLEMS.get(kind, []), kind
        assert_near(shown(owner), before, 1e-4)
        for name in reversed(entry.kind.geometry_types):
            bpy.ops.tether.set_geometry_type(type=name)
            assert tether.stack(owner).constraints[0].geometry.type == name
            assert_near(shown(owner), before, 1e-4)
        bpy.ops.tether.remove_constraint()


def test_a_new_constraint_fits_the_pose_that_those_above_give(scene):
    owner = activate(empty(location=(9, 0, 0), rotation_euler=(0, 0, 2)))
    leash(owner, radius=2)
    tether.add(owner, "LIMIT_ROTATION")
    before = shown(owner)
    for kind in ("LOCK_AXES", "SNAP_TO_GRID", "ORBIT", "SNAP_TO_POINTS", "HOLD_POSITION"):
        bpy.ops.tether.add_constraint(kind=kind)
        assert_near(shown(owner), before)
        assert codes(owner) == []


def test_a_grid_that_is_added_under_a_shape_has_a_cell_on_it(scene):
    owner = activate(empty(location=(0.4, 0, 0)))
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "DISC"})
    bpy.ops.tether.add_constraint(kind="SNAP_TO_GRID")
    assert codes(owner) == []
    assert_near(position(owner), (0.4, 0, 0))


def test_a_disc_is_centered_and_sized_on_its_owner_even_by_way_of_a_circle(scene):
    owner = activate(cube(half=0.05, location=(3, 4, 5), scale=(1, 3, 1)))
    bpy.ops.tether.add_constraint(kind="KEEP_ON_SHAPE")
    bpy.ops.tether.set_geometry_type(type="CIRCLE")
    bpy.ops.tether.set_geometry_type(type="DISC")
    geometry = owner.tether.constraints[0].geometry
    assert_near((*geometry.center, geometry.radius), (3, 4, 5, 0.3))


def test_geometry_that_was_placed_keeps_its_place_and_size_in_another_type(scene):
    owner = activate(empty())
    geometry = tether.add(owner, "KEEP_IN_VOLUME", geometry={"center": (1, 0, 0), "radius": 3}).geometry
    bpy.ops.tether.set_geometry_type(type="BOX")
    assert_near((geometry.center, geometry.size), ((1, 0, 0), (6, 6, 6)))


def test_an_angle_limit_is_centered_on_whole_turns(scene):
    owner = activate(empty(rotation_euler=(0, 0, math.radians(400))))
    bpy.ops.tether.add_constraint(kind="LIMIT_ROTATION")
    limit = owner.tether.constraints[0]
    assert_near((limit.angle_min[2], limit.angle_max[2]), (math.radians(355), math.radians(445)))
    assert not any(limit.reference)


def test_a_leash_is_centered_on_its_target_and_fits_the_present_distance(scene):
    owner, post = activate(empty(location=(4, 4, 0))), empty("Post", (1, 0, 0), scale=(2, 2, 2))
    bpy.ops.tether.add_constraint(kind="KEEP_IN_VOLUME")
    bpy.ops.tether.set_source(source="TARGET")
    owner.tether.constraints[0].target = post
    bpy.ops.tether.fit_constraint()
    owner.location = (1, 0, 20)
    assert_near(position(owner), (1, 0, 5))


def test_a_bone_in_rest_position_is_fitted_to_the_pose_it_returns_to(scene):
    bone = awkward_bone()
    before = shown(bone)
    bone.id_data.data.pose_position = "REST"
    for kind in ("HOLD_POSITION", "LOCK_AXES"):
        bpy.ops.tether.add_constraint(kind=kind)
    bone.id_data.data.pose_position = "POSE"
    assert_near(shown(bone), before)


def test_an_owner_without_size_gets_a_radius_of_one(scene):
    owner = activate(cube(scale=(0, 0, 0)))
    bpy.ops.tether.add_constraint(kind="KEEP_IN_VOLUME")
    assert owner.tether.constraints[0].geometry.radius == 1


FRONT = np.array(Euler((math.pi / 2, 0, 0)).to_matrix())


def disc_seen_from(owner, view):
    constraint = fitting.add_fitted(owner, "KEEP_ON_SHAPE", view)
    fitting.set_geometry_type(owner, constraint, "DISC", view)
    return constraint


@pytest.mark.parametrize("make", [lambda: empty(location=(1, 2, 3)), awkward_object, awkward_bone])
def test_a_disc_added_in_front_view_faces_it(scene, make):
    owner = make()
    start = position(owner)
    disc_seen_from(owner, FRONT)
    assert_near(position(owner), start, 1e-4)
    places = []
    for shift in np.eye(3) * 0.05:
        owner.location += Vector(shift)
        places.append(position(owner) - start)
    assert_near(np.array(places)[:, 1], 0, 1e-4)
    assert np.linalg.matrix_rank(places, 1e-5) == 2


def test_a_disc_lies_flat_on_a_turned_board_that_nearly_faces_the_view(scene):
    owner = empty(parent=empty("Board", rotation_euler=(0.1, 0, 0.7)))
    assert_near(
        disc_seen_from(owner, np.array(Euler((1.6, 0, 0.8)).to_matrix())).geometry.rotation, (math.pi / 2, 0, 0)
    )


def test_an_oblique_view_turns_nothing_and_no_view_turns_a_box(scene):
    assert not any(disc_seen_from(empty(), np.array(Euler((1.1, 0, 0.8)).to_matrix())).geometry.rotation)
    assert not any(fitting.add_fitted(empty(), "SNAP_TO_GRID", FRONT).geometry.rotation)


def test_a_sphere_turns_to_the_view_when_it_becomes_a_circle(scene):
    owner = empty(location=(1, 2, 3))
    orbit = fitting.add_fitted(owner, "ORBIT", FRONT)
    fitting.set_geometry_type(owner, orbit, "CIRCLE", FRONT)
    assert_near((orbit.geometry.rotation, position(owner)), ((math.pi / 2, 0, 0), (1, 2, 3)))


def test_a_bone_whose_tail_was_guessed_is_sized_by_its_joints(scene):
    heads = {"Arm": (20, None), "Forearm": (47, "Arm"), "Hand": (71, "Forearm")}
    bones = {name: ((x, 0, 0), (x, 2400, 0), *filter(None, [parent])) for name, (x, parent) in heads.items()}
    hand = armature(bones, scale=(0.01,) * 3).pose.bones["Hand"]
    assert fitting.add_fitted(hand, "KEEP_IN_VOLUME").geometry.radius == 24


def test_a_control_that_stands_close_to_its_parent_keeps_its_length(scene):
    bones = {"Root": upright(0, 0, 0), "Board": (*upright(5, 0, 0), "Root"), "Knob": (*upright(5.1, 0, 0), "Board")}
    assert fitting.add_fitted(armature(bones).pose.bones["Knob"], "KEEP_IN_VOLUME").geometry.radius == 1


def test_only_a_stack_that_the_sidebar_starts_affects_transforms(scene):
    started, scripted = empty("Started"), empty("Scripted")
    leash(scripted)
    for owner in (started, scripted):
        activate(owner)
        bpy.ops.tether.add_constraint(kind="LIMIT_CONE")
    assert (started.tether.affect_transform, scripted.tether.affect_transform) == (True, False)
