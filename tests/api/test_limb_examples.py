"""The examples that rig limbs."""

import runpy

import bpy
import numpy as np
import pytest
from limb_scenes import points_of, under
from scenes import assert_near, at_frame, codes, shown_vertices
from toolkit import ROOT

pytestmark = pytest.mark.usefixtures("scene")


def run_example(name):
    example = runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
    return example, bpy.context.scene.objects


def test_the_cutout_keeps_every_limb_on_its_points_and_picks_the_star():
    example, objects = run_example("cutout_character.py")
    for part, joints in (("Arm", example["ARM"]), ("Leg", example["LEG"])):
        for suffix, side in ((".L", 1), (".R", -1)):
            for index, name in enumerate(("Upper", "Lower")):
                piece = objects[f"{name} {part}{suffix}"]
                rests = [(side * x, 0, z) for x, z in joints[index : index + 2]]
                for frame in (26, 7, 54):
                    shown_piece, *points = at_frame(frame, piece, *points_of(piece))
                    assert_near(under(shown_piece, rests)[:, ::2], np.array(points)[:, :3:2, 3], 1e-4)
                assert codes(piece) == []
    for frame, is_held in ((1, False), (32, True), (54, True)):
        at_frame(frame, objects["Star"])
        hand, star = (shown_vertices(objects[name]).mean(axis=0) for name in ("Hand.L", "Star"))
        assert (np.linalg.norm(hand - star) < 0.4) == is_held


def test_the_skinned_arm_reaches_its_glove_and_keeps_its_volume():
    example, objects = run_example("skinned_limb.py")
    for frame in (22, 1, 32):
        elbow, wrist = np.array(example["KEYS"][frame])
        at_frame(frame, objects["Sleeve"])
        cuff = shown_vertices(objects["Sleeve"])[-example["SIDES"] :]
        assert_near(cuff.mean(axis=0), wrist, 1e-3)
        area_times_length = np.linalg.norm(cuff - wrist, axis=1) ** 2 * np.linalg.norm(wrist - elbow)
        assert_near(area_times_length, example["RADIUS"] ** 2, 1e-3)
