"""The examples that rig limbs."""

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
def test_the_cutout_walks_crouches_and_reaches_in_one_piece(is_grease_pencil):
    example, objects, rig = build("cutout_character.py", is_grease_pencil)
    strokes = example["artwork"]()
    assert keyed_bones(rig) == {"Body", "Hand Goal.L", "Hand Goal.R", "Shoe Goal.L", "Shoe Goal.R"}

    def ends_of(name):
        """Where the two ends of a piece's stroke are shown."""
        if is_grease_pencil:
            return layer_points(objects["Body"], name)[:, ::2]
        return under(shown(objects[name]), [(x, 0, z) for x, z in strokes[name][0][:2]])[:, ::2]

    for frame in (59, 13, 47, 19):
        bpy.context.scene.frame_set(frame)
        for side in (".L", ".R"):
            for names in example["LIMBS"].values():
                upper, lower, end = (ends_of(name + side) for name in names)
                assert_near(upper[1], lower[0], 0.02)
                assert_near(lower[1], end[0], 0.07)  # It is drawn 0.04 apart.
                assert_near(
                    np.linalg.norm(end[1] - end[0]), np.linalg.norm(np.subtract(*strokes[names[2] + side][0][:2]))
                )
            if frame in (47, 59):
                assert_near(ends_of(f"Shoe{side}"), np.add(strokes[f"Shoe{side}"][0][:2], (1.75, 0)), 1e-4)
    bpy.context.scene.frame_set(47)
    thigh = ends_of("Thigh.R")
    assert_near(np.linalg.norm(thigh[1] - thigh[0]), np.hypot(0.06, 0.53), 1e-4)
    assert thigh[1, 0] > thigh[0, 0] + 0.4
    bpy.context.scene.frame_set(59)
    assert np.linalg.norm(ends_of("Hand.R")[1] - example["STAR"]) < 0.4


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
