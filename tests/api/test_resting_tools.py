"""What a tool has set is the resting value, even if the setting is changed and keyed on that very frame."""

import bpy
import pytest
import tether
from bake_support import character
from clip_files import assign, hero, reach_of
from scenes import cube, empty, key, leash
from tether.addon.data import raw_settings as raw
from tether.addon.data import resting

pytestmark = pytest.mark.usefixtures("scene")


def added_in_the_sidebar():
    bpy.context.view_layer.objects.active = owner = cube("Ball", location=(3, 2, 1))
    bpy.ops.tether.add_constraint(kind="KEEP_IN_VOLUME")
    return tether.stack(owner).constraints[0].geometry, "center"


def fitted_to_clips():
    head = character().pose.bones["Head"]
    tether.fit_to_clips(head, cone := tether.stack(head).constraints[0])
    return cone, "swing_max"


def spring_added_again():
    toe = character().pose.bones["Toe"]
    tether.add_spring(toe)
    return tether.add_spring(toe, influence=0.5)[0], "influence"


@pytest.mark.parametrize("tool", [added_in_the_sidebar, fitted_to_clips, spring_added_again])
def test_a_key_on_the_frame_of_rigging_rests_at_what_the_tool_made(tool):
    group, name = tool()
    made = raw.read(group, name)
    setattr(group, name, raw.as_value(group, name, [0.25] * len(made)))
    group.keyframe_insert(name)
    bpy.context.view_layer.update()
    assert resting.apart_from_keys(group, name) == made


def test_a_tool_leaves_the_users_own_change_to_be_keyed():
    sphere = leash(empty("Owner"), radius=2).geometry
    sphere.radius = 5
    added_in_the_sidebar()
    sphere.keyframe_insert("radius")
    assert tether.resting_value(sphere, "radius") == 2


def test_a_control_rests_when_it_is_keyed_and_the_clip_changed_with_no_update_between(scene):
    rig, _, (first, second, *_) = hero()
    assign(rig, first)
    goal = rig.pose.bones[reach_of(rig).subtarget]
    rest = goal.matrix_basis.copy()
    tether.match(rig.pose.bones["Foot.L"], "IK", range(1, 4))
    scene.frame_set(2)
    key(goal, "location", {2: (0.1, -0.5, -0.2)})
    goal.rotation_quaternion.x += 1e-6  # As setting its matrix would.
    assign(rig, second)
    scene.frame_set(1)
    assert goal.matrix_basis == rest
