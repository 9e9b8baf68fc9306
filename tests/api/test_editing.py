"""stack, add, copy, move and remove."""

import bpy
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, drive, empty, key, leash, position, save_and_reload, upright


@pytest.fixture(params=["object", "bone"])
def owner(scene, request):
    return empty("Owner") if request.param == "object" else armature({"Owner": upright(0, 0, 0)}).pose.bones["Owner"]


def hold(owner, name, x, **settings):
    return tether.add(owner, "HOLD_POSITION", name=name, position=(x, 0, 0), **settings)


def names(owner):
    return [constraint.name for constraint in tether.stack(owner).constraints]


def test_constraints_run_top_to_bottom_and_can_be_moved(owner):
    hold(owner, "Far", 5)
    near = leash(owner, name="Near")
    assert_near(position(owner), (1, 0, 0))
    tether.move(owner, near, 0)
    assert names(owner) == ["Near", "Far"]
    assert_near(position(owner), (5, 0, 0))
    tether.move(owner, "Near", -1)
    assert_near(position(owner), (1, 0, 0))


def test_the_constraints_read_like_a_collection(owner):
    for name in "ABC":
        hold(owner, name, 0)
    tether.remove(owner, "B")
    constraints = tether.stack(owner).constraints
    assert (len(constraints), constraints.keys(), constraints.find("C")) == (2, ["A", "C"], 1)
    assert constraints[-1] == constraints["C"] == constraints.get("C") == dict(constraints.items())["C"]
    assert "A" in constraints
    assert constraints.get("B") is None
    with pytest.raises(KeyError, match="'B'"):
        constraints["B"]


def test_names_stay_unique(owner):
    for _ in range(3):
        leash(owner)
    tether.stack(owner).constraints[1].name = "Keep in Volume"
    assert names(owner) == ["Keep in Volume", "Keep in Volume.001", "Keep in Volume.002"]


def test_keys_and_drivers_stay_with_their_constraint(owner):
    source = empty("Source", (0.5, 0, 0))
    key(hold(owner, "Removed", 100), "influence", {1: 1, 2: 0.9})
    key(hold(owner, "Keyed", 0), "position", {1: (2, 0, 0), 2: (4, 0, 0)})
    drive(hold(owner, "Driven", 10), "influence", source, "location.x")
    assert_near(at_frame(2, owner)[0, 0, 3], 7)
    tether.remove(owner, "Removed")
    tether.stack(owner).constraints["Keyed"].name = "Renamed"
    tether.move(owner, hold(owner, "New", -50), 0)
    assert_near([at_frame(frame, owner)[0, 0, 3] for frame in (1, 2)], (6, 7))
    tether.move(owner, "Driven", 0)
    assert_near([at_frame(frame, owner)[0, 0, 3] for frame in (1, 2)], (2, 4))


def test_editing_one_stack_leaves_another_that_shares_its_action_alone(scene):
    first = empty("First")
    hold(first, "Plain", 9)
    key(hold(first, "Keyed", 0), "position", {1: (2, 0, 0), 2: (4, 0, 0)})
    scene.collection.objects.link(second := first.copy())
    tether.move(first, "Keyed", 0)
    tether.remove(first, "Keyed")
    hold(first, "New", 7)
    assert first.animation_data.action == second.animation_data.action
    assert_near([at_frame(frame, first, second)[:, 0, 3] for frame in (1, 2)], [(7, 2), (7, 4)])


def test_removing_the_last_constraint_leaves_no_trace(owner, tmp_path):
    post = armature({"Post": upright(5, 0, 0)}, "Posts", hide_render=True).pose.bones["Post"]
    objects = len(bpy.data.objects)
    drive(leash(owner, post), "influence", post.id_data, "scale.x")
    assert_near(position(owner), (4, 0, 0))
    tether.remove(owner, "Keep in Volume")
    assert_near(position(owner), (0, 0, 0))
    assert not owner.constraints
    assert not owner.id_data.is_property_set("tether")
    assert not owner.id_data.animation_data.drivers
    assert (len(bpy.data.objects), len(bpy.data.node_groups)) == (objects, 0)


def test_removing_the_last_constraint_keeps_what_others_use(scene):
    shared, user = empty("Shared"), empty("User", (9, 0, 0))
    shared.tether.geometry.radius, shared.tether.influence = 3, 0.5
    tether.add(user, "KEEP_IN_VOLUME", source="SHARED", target=shared, switch=shared)
    tether.remove(shared, leash(shared))
    assert_near(position(user), (6, 0, 0))


def test_shared_geometry_follows_its_object_or_stands_in_the_world(scene):
    shared, user = empty("Shared", (0, 0, 5)), empty("User", (0, 0, 20))
    tether.add(user, "KEEP_IN_VOLUME", source="SHARED", target=shared)
    assert codes(user) == ["NO_GEOMETRY"]
    shared.tether.geometry.radius = 2
    assert_near(position(user), (0, 0, 7))
    shared.tether.geometry_follows = False
    assert_near(position(user), (0, 0, 2))
    shared.tether.geometry.type = "DISC"
    assert codes(user) == ["WRONG_GEOMETRY"]


def test_a_copy_has_the_same_settings_and_a_copied_limb_its_own_rest(owner):
    start, end, other = empty("Start"), empty("End", (1, 0, 0)), empty("Other", (0.5, 0, 0))
    tether.add(owner, "SNAP_TO_POINTS", points=[(7, 0, 0), end], snap_range=0.1)
    tether.add(owner, "TWO_POINTS", target=start, second_target=end)
    duplicate = tether.copy(owner, "Snap to Points")
    assert (duplicate.name, duplicate.points[1].object) == ("Snap to Points.001", end)
    end.location.x = 2
    tether.copy(owner, "Two Points", to=other)
    assert_near(position(other), (0.5, 0, 0))
    end.location.x = 4
    assert_near(position(other), (1, 0, 0))


@pytest.mark.parametrize(
    ("kind", "settings", "named"),
    [
        ("KEEP_INSIDE", {}, "KEEP_INSIDE.*KEEP_IN_VOLUME"),
        ("KEEP_IN_VOLUME", {"regoin": "INSIDE"}, "regoin.*region"),
        ("KEEP_IN_VOLUME", {"skew": 1}, "skew"),
        ("KEEP_IN_VOLUME", {"region": "IN"}, "'IN'.*INSIDE, OUTSIDE, ON_SURFACE"),
        ("KEEP_IN_VOLUME", {"influence": 2}, "influence.*0 to 1.*2"),
        ("KEEP_IN_VOLUME", {"influence": "half"}, "influence.*'half'"),
        ("KEEP_IN_VOLUME", {"enabled": "no"}, "enabled.*'no'"),
        ("KEEP_IN_VOLUME", {"target": "Cube"}, "target.*'Cube'"),
        ("KEEP_IN_VOLUME", {"name": 3}, "name.*3"),
        ("KEEP_IN_VOLUME", {"name": chr(0xD800)}, "name"),
        ("KEEP_IN_VOLUME", {"influence": 10**400}, "influence"),
        ("KEEP_IN_VOLUME", {"geometry": "SPHERE"}, "geometry.*dictionary"),
        ("KEEP_IN_VOLUME", {"geometry": {"type": "DISC"}}, "DISC.*SPHERE"),
        ("KEEP_IN_VOLUME", {"geometry": {"radius": -1}}, "radius.*-1"),
        ("KEEP_IN_VOLUME", {"geometry": {"radius": float("nan")}}, "radius.*nan"),
        ("KEEP_IN_VOLUME", {"geometry": {"radius": float("inf")}}, "radius.*inf"),
        ("KEEP_IN_VOLUME", {"geometry": {"center": (1, 2)}}, "center needs 3"),
        ("KEEP_IN_VOLUME", {"geometry": {"radios": 1}}, "radios.*radius"),
        ("SNAP_TO_GRID", {"cells": (1.5, 1, 1)}, "cells.*whole"),
        ("SNAP_TO_POINTS", {"points": [(0, 0, 0), "here"]}, r"points\[1\]"),
        ("SNAP_TO_POINTS", {"points": [(0, 0, 0)] * 10_001}, "10001.*10000"),
        ("TWO_POINTS", {"is_bound": True}, "is_bound"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(owner, kind, settings, named):
    objects = len(bpy.data.objects)
    with pytest.raises(ValueError, match=named):
        tether.add(owner, kind, **settings)
    assert not owner.constraints
    assert not owner.id_data.is_property_set("tether")
    assert len(bpy.data.objects) == objects


def test_other_bad_arguments_are_named(owner):
    constraint, other = leash(owner), empty("Other")
    bpy.data.objects.remove(deleted := empty("Deleted"))
    calls = {
        "target.*deleted": lambda: leash(owner, deleted),
        "Object or a PoseBone": lambda: tether.stack(bpy.context.scene),
        "no such bone": lambda: leash(owner, other, subtarget="Hand"),
        "'Nothing'.*Keep in Volume": lambda: tether.remove(owner, "Nothing"),
        "no constraint like that": lambda: tether.remove(other, constraint),
        "index.*0 to 0.*3": lambda: tether.move(owner, constraint, 3),
        "has no rest pose": lambda: tether.bind(owner, constraint),
        "all its points": lambda: tether.bind(other, tether.add(other, "TWO_POINTS")),
        "line, arc, circle or curve": lambda: tether.progress(owner, constraint),
    }
    for named, call in calls.items():
        with pytest.raises(ValueError, match=named):
            call()


def test_distance_to_limit_and_progress_measure_the_shown_pose(owner):
    owner.location = (0.5, 3, 0)
    tether.add(owner, "KEEP_ON_SHAPE", name="Slider", geometry={"type": "LINE", "start": (0, 0, 0), "end": (2, 0, 0)})
    leash(owner, radius=2, name="Ball")
    tether.add(owner, "FREE_ROTATION", name="Free")
    assert tether.progress(owner, "Slider") == pytest.approx(0.25)
    assert [tether.distance_to_limit(owner, name) for name in names(owner)] == pytest.approx([0.5, 1.5, float("inf")])


def test_a_drag_only_constraint_does_not_act_in_playback(owner):
    hold(owner, "Hold", 5, when="DRAG")
    assert_near(position(owner), (0, 0, 0))


def test_the_first_constraint_of_a_file_locks_the_interface_for_renders(scene, tmp_path):
    leash(empty())
    assert scene.render.use_lock_interface
    scene.render.use_lock_interface = False
    save_and_reload(tmp_path / "unlocked.blend")
    leash(empty())
    assert not bpy.context.scene.render.use_lock_interface
