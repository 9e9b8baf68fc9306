import bpy
import tether
from bake_support import character, motion, skinned_arm
from scenes import assert_near


def test_baking_sheared_bones_from_pose_mode(window):
    with window.context():
        rig, _ = skinned_arm()
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
    scene = bpy.context.scene
    scene.frame_end = 6
    before = motion(rig.pose.bones["hand"])
    yield
    with window.context():
        assert bpy.ops.tether.bake("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
    yield
    window.tap("RET")
    yield
    yield
    assert not tether.stack(rig.pose.bones["upper"]).enabled
    assert (rig.mode, len(rig.pose.bones), window.native.scene) == ("POSE", 5, scene)
    assert_near(motion(rig.pose.bones["hand"]), before, 1e-4)


def test_the_dialog_ticks_the_clip_that_is_playing(window):
    with window.context():
        character().select_set(True)
    yield
    with window.context():
        assert bpy.ops.tether.bake("INVOKE_DEFAULT", clips="CHOSEN", keep_skeleton=True) == {"RUNNING_MODAL"}
    yield
    window.tap("RET")
    yield
    yield
    assert set(bpy.data.actions.keys()) == {"Walk", "Run", "Look", "Look Baked"}
