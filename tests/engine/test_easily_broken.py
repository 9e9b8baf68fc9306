"""Behaviour that hangs on one line of the engine, and that no scene elsewhere would miss."""

from math import radians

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
    empty,
    key,
    leash,
    link,
    position,
    rendered,
    shown,
    upright,
)
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.graph import schedule
from tether.addon.engine.read.cameras import scene_camera
from tether.addon.engine.results.owner import plan_of, set_dragged, solver_of

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.parametrize(("space", "degrees"), [("LOCAL", 45), ("WORLD", 10)])
def test_only_local_space_counts_whole_turns(space, degrees):
    owner = empty("Owner", rotation_euler=(0, 0, radians(370)))
    tether.add(owner, "LIMIT_ROTATION")
    owner.tether.space = space
    assert_near(shown(owner), Matrix.Rotation(radians(degrees), 4, "Z"))


def test_a_target_that_is_keyed_out_of_the_render_is_still_followed_there():
    owner, target = empty("Owner"), empty("Target")
    leash(owner, target, 0)
    key(target, "location", {1: (0, 0, 1), 2: (0, 0, 2), 3: (0, 0, 3)})
    key(target, "hide_render", {2: True, 1: False})
    at_frame(1, owner)
    assert not target.hide_render
    assert owner.tether.lookout is not None
    assert_near([poses[0, 2, 3] for poses in rendered((2, 3), owner).values()], (2, 3))


def test_a_constraint_that_acts_while_dragging_stays_out_of_a_render():
    owner = empty("Owner", (5, 0, 0))
    leash(owner, when="DRAG")
    set_dragged(TransformRef(owner), True)
    assert_near(position(owner), (1, 0, 0))
    assert_near(rendered((1,), owner)[1][0, :3, 3], (5, 0, 0))


@pytest.mark.parametrize("radii", [(2, 5), (5, 2)])
def test_a_composites_room_is_its_nearest_limits(radii):
    rules, owner = empty("Rules"), empty("Owner", (0.5, 0, 0))
    for radius in radii:
        leash(rules, radius=radius)
    leash(rules, radius=1, enabled=False)
    assert tether.distance_to_limit(owner, tether.add(owner, "COMPOSITE", target=rules)) == pytest.approx(1.5)


def test_a_bendy_bones_handle_is_derived_as_a_dependency():
    rig = armature({"Bendy": upright(0, 0, 0), "Handle": upright(0, 1, 0)})
    bendy, handle = rig.data.bones["Bendy"], rig.pose.bones["Handle"]
    bendy.bbone_segments, bendy.bbone_handle_type_end, bendy.bbone_custom_handle_end = 4, "ABSOLUTE", handle.bone
    rider, owner = empty("Rider"), empty("Owner")
    native = rider.constraints.new("COPY_LOCATION")
    native.target, native.subtarget, native.head_tail, native.use_bbone_shape = rig, "Bendy", 0.5, True
    leash(owner, rider, 0)
    key(tether.add(handle, "HOLD_POSITION"), "position", {1: (1, 0, 0), 2: (-1, 0, 0)})
    for frame, side in ((1, -1), (2, 1)):
        places = at_frame(frame, owner, rider)[:, :3, 3]
        assert_near(places[0], places[1])
        assert places[0, 0] * side > 0.01
    assert solver_of(bpy.context.view_layer.depsgraph)._learned.sources == {}


def test_a_marker_whose_camera_is_hidden_from_render_makes_no_cut(scene):
    for frame, name in ((1, "First"), (5, "Hidden")):
        marker = scene.timeline_markers.new(name, frame=frame)
        marker.camera = link(name, bpy.data.cameras.new(name), hide_render=name == "Hidden")
    scene.frame_set(7)
    assert scene_camera(scene) == scene.camera == bpy.data.objects["First"]


def test_a_change_of_rotation_mode_is_followed():
    bone = armature({"Bone": upright(0, 0, 0)}).pose.bones["Bone"]
    tether.add(bone, "LIMIT_ROTATION")
    assert_near(shown(bone), np.eye(4))
    bone.rotation_mode, bone.rotation_euler.z = "XYZ", radians(370)
    assert_near(shown(bone), Matrix.Rotation(radians(45), 4, "Z"))


def test_a_problem_ends_with_its_cause():
    leash(owner := empty("Owner", (5, 0, 0)))
    owner.location.z = np.nan
    assert codes(owner) == ["BAD_TRANSFORM"]
    owner.location.z = 0
    assert codes(owner) == []


def test_a_computed_pose_that_blender_does_not_bear_out_is_read_from_then_on(monkeypatch):
    real = schedule.parenting_of
    monkeypatch.setattr(schedule, "parenting_of", lambda ref: real(ref)._replace(offset=Matrix.Translation((0, 7, 0))))
    owner = empty("Owner", (4, 0, 0), parent=empty("Root", (1, 0, 0)))
    leash(owner)
    owner.tether.space = "WORLD"
    assert_near(position(owner), (1, 0, 0))
    assert plan_of(bpy.context.view_layer.depsgraph).needs_passes


def test_looking_at_an_objects_shared_geometry_gives_it_none():
    holder, owner = empty("Holder"), empty("Owner")
    leash(holder)
    assert holder.tether.geometry.object is None
    tether.add(owner, "KEEP_IN_VOLUME", source="SHARED", target=holder)
    assert codes(owner) == ["NO_GEOMETRY"]
