"""Plant Feet, pressed in a real window."""

import bpy
from ground_support import clearance, legs, sole, terrain
from scenes import assert_near
from tether.operators.selection import set_selected


def test_it_asks_for_a_ground_only_if_none_is_selected(window):
    with window.context():
        (rig, body), ground = legs(), terrain()
        rig.location.z = -0.1
        bpy.ops.object.mode_set(mode="POSE")
        for bone in rig.pose.bones:
            set_selected(bone, bone.name == "Foot.L")
        assert bpy.ops.tether.plant_feet("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
    yield
    x, y = window.center
    window.move((x - 40, y - 83))  # Off the Ground field, which Enter would open.
    yield
    window.tap("RET")
    yield
    yield
    assert_near(sole(body)[:, 2].min(), 0)
    ground.select_set(True)
    with window.context():
        assert bpy.ops.tether.plant_feet("INVOKE_DEFAULT") == {"FINISHED"}
    yield
    assert_near(clearance(ground, sole(body)), 0, 1e-3)
    (walk,) = rig.tether.constraints
    assert (walk.kind, walk.follow, walk.lock) == ("WALK", True, True)
    yield from window.open_sidebar("Tether")  # The Footfall's panel, and then the Walk's.
    with window.context():
        bpy.ops.object.mode_set(mode="OBJECT")
    yield
    yield
