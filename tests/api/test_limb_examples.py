"""The examples that rig limbs."""

import re
import runpy

import bpy
import numpy as np
import pytest
from limb_scenes import layer_points, under
from scenes import assert_near, at_frame, codes, position, shown, shown_vertices
from tether.addon.data.animation import curves_in
from toolkit import ROOT

pytestmark = pytest.mark.usefixtures("scene")


def build(name, *arguments):
    example = runpy.run_path(str(ROOT / "examples" / name))
    objects = example["build"](*arguments).objects
    (rig,) = (each for each in objects if each.pose)
    assert [each for each in objects if each.animation_data] == [rig]
    assert not any(map(codes, rig.pose.bones))
    return example, objects, rig


def keyed_bones(rig):
    return {curve.data_path.split('"')[1] for curve in curves_in(rig.animation_data.action, rig.animation_data)}


@pytest.mark.parametrize("is_grease_pencil", [False, True])
def test_the_cutout_walks_over_the_hill_for_his_cup_and_turns_back(is_grease_pencil):
    example = runpy.run_path(str(ROOT / "examples" / "cutout_character.py"))
    scene = example["build"](is_grease_pencil)
    objects, strokes, grab, turn = scene.objects, example["artwork"](), example["GRAB"], example["TURN"]
    (rig,) = (each for each in objects if each.pose)
    bones = rig.pose.bones
    assert [each for each in objects if each.animation_data and each.animation_data.action] == [rig]
    assert all(bones[name].custom_shape for name in keyed_bones(rig))
    assert "Hat" not in keyed_bones(rig)

    def ends_of(name):
        """Where the two ends of a piece's first stroke are shown."""
        if is_grease_pencil:
            return layer_points(objects["Body"], name)[:, ::2]
        return under(shown(objects[name]), [(x, 0, z) for x, z in strokes[name][0][:2]])[:, ::2]

    def is_hidden(name):
        if is_grease_pencil:
            return objects["Body"].evaluated_get(bpy.context.evaluated_depsgraph_get()).data.layers[name].hide
        return objects[name].hide_render

    flops, cups = [], []
    for frame in (17, 25, grab - 1, grab + 10, turn, turn + 22):
        scene.frame_set(frame)
        assert not any(map(codes, [rig, *bones]))
        heights = []
        for side in (".L", ".R"):
            thigh, shin, shoe = (ends_of(name + side) for name in ("Thigh", "Shin", "Shoe"))
            assert_near(thigh[1], shin[0], 0.02)
            assert_near(shin[1], shoe[0], 0.07)  # It is drawn 0.04 apart.
            assert_near(np.linalg.norm(shoe[1] - shoe[0]), 0.24, 1e-3)
            assert (shoe[1, 0] > shoe[0, 0]) == (frame < turn)
            heights.append((shoe[:, 1] - np.interp(shoe[:, 0], *np.transpose(example["HILL"]))).min())
        assert_near(min(heights), 0.16, 0.03)
        assert (is_hidden("Hand.R"), is_hidden("Fist.R")) == (frame > grab, frame < grab)
        cups.append(np.linalg.inv(shown(bones["Hand.R"])) @ shown(objects["Cup"]))
        flops.append(np.linalg.norm(shown(bones["Hat"])[:3, 1] - shown(bones["Head"])[:3, 1]))
    assert_near(cups[3:], [cups[3]] * 3, 1e-3)
    assert np.ptp(flops) > 0.1


def test_the_skinned_arm_reaches_its_glove_and_keeps_its_volume():
    example, objects, rig = build("skinned_limb.py")
    assert keyed_bones(rig) == {"Hand Goal.L"}
    length = 2 * example["ELBOW"].length
    for frame in (22, 1, 14):
        wrist = np.array(example["KEYS"][frame][0])
        glove = at_frame(frame, objects["Glove"])[0]
        cuff = shown_vertices(objects["Sleeve"])[-example["SIDES"] :]
        assert_near([cuff.mean(axis=0), under(glove, (-0.18, 0, -0.03))], [wrist] * 2, 5e-3)
        area_times_stretch = np.linalg.norm(cuff - wrist, axis=1).min() ** 2 * max(np.linalg.norm(wrist) / length, 1)
        assert_near(area_times_stretch, example["RADIUS"] ** 2, 1e-3)


def test_the_arm_follows_its_goal_as_far_as_its_limit():
    example, objects, rig = build("arm.py")
    assert keyed_bones(rig) == {"Hand Goal"}
    for frame, goal in example["KEYS"].items():
        at_frame(frame, rig)
        wrist = np.array(goal) * min(example["REACH"] / np.linalg.norm(goal), 1)
        cuff = shown_vertices(objects["Forearm"])[-32:].mean(axis=0)
        assert_near([position(objects["Hand"]), cuff], [wrist] * 2, 1e-3)


def test_the_cutout_can_be_built_in_a_file_that_has_its_names():
    runpy.run_path(str(ROOT / "examples/cutout_art.py"), run_name="__main__")
    scene = runpy.run_path(str(ROOT / "examples/cutout_character.py"))["build"]()
    (rig,) = (each for each in scene.objects if each.pose)
    assert {"Body.001", "Head.001"} < keyed_bones(rig)
    scene.frame_set(60)
    assert position(scene.objects["Body.001"])[0] > 4


def test_the_tutorials_art_has_each_part_that_it_names_and_no_rig():
    runpy.run_path(str(ROOT / "examples/cutout_art.py"), run_name="__main__")
    named = set(re.findall(r"\*\*(\w+\.[LR]|Head|Hat)\*\*", (ROOT / "docs/tutorials/cutout.md").read_text("utf-8")))
    objects = bpy.context.window.scene.objects
    assert len(named) > 10 and named <= set(objects.keys())
    assert not any(each.pose for each in objects)
