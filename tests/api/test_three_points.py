"""Three Points in real Blender."""

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho
from limb_scenes import limb_of
from scenes import (
    armature,
    assert_near,
    codes,
    empty,
    key,
    mesh,
    position,
    save_and_reload,
    shown_vertices,
    skin,
    upright,
)
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.results.owner import inspect
from tether.addon.kinds.core.sketch import LIMB, Sketch
from tether.addon.kinds.limb.three_points import ThreePoints

pytestmark = pytest.mark.usefixtures("scene")
CORNERS = np.array([(1, 0, 0), (3, 0, 0), (2, 0, 2.0)])
MOVED = np.array([(1, 0, -1), (4, 1, 0), (1, 0, 3.0)])


def follow(piece, points):
    return tether.add(piece, "THREE_POINTS", **dict(zip(ThreePoints.bind_points, points, strict=True)))


def torso(root=None):
    piece = mesh("Torso", CORNERS, [(0, 1, 2)], parent=root)
    points = [empty("Point", corner, parent=root) for corner in CORNERS]
    follow(piece, points)
    return piece, points


def test_the_corners_follow_keyed_points_under_a_mirrored_root_and_after_loading(tmp_path, scene):
    piece, points = torso(empty("Root", (1, 2, 3), scale=(-0.5, 1, 2), rotation_euler=(0.1, 0.2, 0.3)))
    for point, start, end in zip(points, CORNERS, MOVED, strict=True):
        key(point, "location", {1: start, 5: end})
    for frame in (5, 1, 3):
        scene.frame_set(frame)
        assert_near(shown_vertices(piece), places := [position(point) for point in points])
    save_and_reload(tmp_path / "torso.blend")
    assert_near(shown_vertices(bpy.data.objects["Torso"]), places)


def test_it_binds_when_its_last_point_is_chosen_and_names_points_in_line():
    piece = mesh("Torso", CORNERS)
    limb = tether.add(piece, "THREE_POINTS")
    limb.target, limb.second_target = empty("A", CORNERS[0]), empty("B", CORNERS[1])
    assert codes(piece) == ["MISSING_TARGET"]
    limb.third_target = third = empty("C", (2, 0, 0))
    assert codes(piece) == ["POINTS_IN_LINE"]
    third.location = CORNERS[2]
    tether.bind(piece, limb)
    assert codes(piece) == []
    for place in ((2, 0, 0), MOVED[2]):
        third.location = place
        assert_near(shown_vertices(piece), [*CORNERS[:2], place])


def test_mirror_gives_the_other_side_its_own_points_and_rest():
    bones = {}
    for side, sign in (("L", (1, 1, 1)), ("R", (-1, 1, 1))):
        bones |= {f"{name}.{side}": upright(*corner * sign) for name, corner in zip("ABC", CORNERS, strict=True)}
        bones[f"Cheek.{side}"] = upright(*CORNERS.mean(axis=0) * sign)
    rig = armature(bones)
    cheek = mesh("Cheek", CORNERS * (-1, 1, 1))
    skin(cheek, rig, {"Cheek.R": range(3)})
    follow(rig.pose.bones["Cheek.L"], [rig.pose.bones[f"{name}.L"] for name in "ABC"])
    tether.mirror([rig.pose.bones["Cheek.L"]])
    assert limb_of(rig.pose.bones["Cheek.R"]).third_subtarget == "C.R"
    rig.pose.bones["C.R"].location = (0.5, 0.2, 1)
    assert_near(shown_vertices(cheek), [position(rig.pose.bones[f"{name}.R"]) for name in "ABC"])


def test_the_outline_is_the_triangle():
    piece, _ = torso()
    result, sketch = inspect(TransformRef(piece), bpy.context.evaluated_depsgraph_get()), Sketch()
    ThreePoints().sketch(sketch, result.steps()[0], result.pose(result.shown), 1.0)
    assert_near(np.concatenate(sketch.lines[LIMB]), CORNERS[[(0, 1), (0, 2), (1, 2)], :])


@pytest.mark.parametrize("nearest", range(3))
def test_a_drag_moves_the_nearest_point(nearest):
    piece, _ = torso()
    grabbed, expected = 0.7 * CORNERS[nearest] + 0.3 * CORNERS.mean(axis=0), CORNERS.copy()
    grab(piece, ortho(FRONT), at=grabbed).to(grabbed + np.array((0.5, 0, 0.25)))
    expected[nearest] += (0.5, 0, 0.25)
    assert_near(shown_vertices(piece), expected)
