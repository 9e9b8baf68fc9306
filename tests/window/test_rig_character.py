"""An imported character as an animator meets it: one button, G on a hand under auto-key, and undo."""

import bpy
import numpy as np
from limb_scenes import select
from scenes import assert_near, at_frame, position
from sidebar_support import click_tool, undo
from skeletons import PLAIN, generate
from tether.addon.data.animation import animated_paths


def bone(name):
    return bpy.data.objects["Character"].pose.bones[name]


def add_character(window, **traits):
    with window.context():
        character = generate(0, **PLAIN, skin=True, scale=0.01, **traits)
        select(character.rig)
        bpy.context.scene.frame_set(5)
        bpy.ops.ed.undo_push(message="Import")
    window.set_view("ORTHO", eye=(1, -3, 1), target=(1, 2, 1))
    return character.rig.pose.bones.keys()


def test_a_keyed_character_is_rigged_a_hand_is_moved_under_auto_key_and_both_undo(window):
    names = add_character(window, clips=True)
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = True
    before = np.array([position(bone(name)) for name in names])
    yield from window.open_sidebar("Tether")
    yield from click_tool(window, "Rig Character")
    goal = bpy.context.active_pose_bone.name
    hand = goal.replace(" Goal", "")
    assert_near([position(bone(name)) for name in names], before, 1e-4)

    start = position(bone(hand))
    window.move(window.pixel(start))
    yield
    window.tap("G")
    yield
    window.move(window.pixel(raised := start + np.array((0, 0, 0.2))))
    yield
    assert_near(position(bone(hand)), raised, 0.02)
    window.tap()
    yield
    assert bone(goal).path_from_id("location") in animated_paths(bone(goal).id_data)
    at_frame(1)
    assert_near(at_frame(5, bone(hand))[0, :3, 3], raised, 0.02)

    yield from undo(window)
    assert bone(goal).path_from_id("location") not in animated_paths(bone(goal).id_data)
    assert_near([position(bone(name)) for name in names], before, 1e-4)
    yield from undo(window)
    assert bpy.data.objects["Character"].pose.bones.keys() == names
    assert not any(each.constraints for each in bpy.data.objects["Character"].pose.bones)
    assert_near([position(bone(name)) for name in names], before, 1e-4)


def test_the_redo_panel_shows_the_guesses_and_one_change_corrects_the_bend(window):
    add_character(window, clips=False, arms=0, root=True, wobble=1)
    with window.context():
        select(*map(bone, ("upper_arm.L", "forearm.L", "hand.L")))
        bpy.ops.ed.undo_push(message="Select")
    yield from window.open_sidebar("Tether")
    yield from click_tool(window, "Rig Limb")
    redo = bpy.context.window_manager.operators[-1]
    assert (redo.control, redo.shape, redo.end, redo.holder, redo.bend[1]) == ("IK", "ROUND", "LAST", "master", "Y")
    redo.bend = "-Z"
    with window.context():
        bpy.ops.ed.undo_redo()
    yield
    assert position(bone("forearm Pole.L"))[2] < position(bone("forearm.L"))[2] - 0.2
    window.move(window.center)
    yield
    window.tap("F9")  # The panel draws without an error.
    yield
    window.tap("ESC")
    yield


def test_limbs_in_pieces_are_joined_up_after_a_question_and_in_one_step(window):
    with window.context():
        generate(0, **PLAIN | {"scattered": True, "skin": True, "clips": True, "root": True, "fingers": False})
        bpy.ops.ed.undo_push(message="Imported")

    def parent():
        return bpy.data.objects["Character"].data.bones["shin.L"].parent.name

    for answer, expected in (("ESC", "master"), ("RET", "thigh.L")):
        with window.context():
            bpy.ops.tether.rig_character("INVOKE_DEFAULT", True)
        yield
        assert parent() == "master"
        window.tap(answer)
        yield
        assert parent() == expected
    assert "foot Goal.L" in bpy.data.objects["Character"].data.bones
    window.tap("Z", ctrl=True)
    yield
    assert parent() == "master"
    assert "foot Goal.L" not in bpy.data.objects["Character"].data.bones
