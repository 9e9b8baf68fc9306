"""The error of Match and Bake is how far the joints and the skin have moved."""

import bpy
import numpy as np
import pytest
from scenes import armature, cube, empty, shown_vertices, skin
from tether.addon.api import shown as shown_module
from tether.addon.api.shown import Shown
from tether.addon.data.stacks import TransformRef

pytestmark = pytest.mark.usefixtures("scene")


def gap_after(change, owner, count=1, ignored=()):
    shown = Shown([TransformRef.of(owner)], count, map(TransformRef.of, ignored))
    samples = [shown.sample(bpy.context.evaluated_depsgraph_get()) for _ in range(count)]
    change()
    return max((shown.gap(each, bpy.context.evaluated_depsgraph_get()) for each in samples), key=lambda gap: gap.length)


def forearm():
    """As an importer leaves it, with a tail far beyond its skin."""
    rig = armature({"goal": ((1, 0, 0), (1, 1, 0)), "forearm": ((0, 0, 0), (0, 24, 0))}, scale=(2, 2, 2))
    return rig, rig.pose.bones["forearm"]


def test_a_long_tail_adds_nothing_to_how_far_the_skin_moves():
    rig, bone = forearm()
    skin(sleeve := cube(half=0.25), rig, {"forearm": range(8)})
    before = shown_vertices(sleeve)
    gap = gap_after(lambda: setattr(bone, "scale", (1, 1.016, 1)), bone)
    assert gap == (pytest.approx(0.004, abs=1e-6), TransformRef(sleeve))
    assert gap.length == pytest.approx(np.linalg.norm(shown_vertices(sleeve) - before, axis=1).max(), abs=1e-6)


def test_a_joint_counts_unless_it_is_a_control():
    rig, bone = forearm()
    skin(cube(), rig, {"forearm": range(8)})
    goal = rig.pose.bones["goal"]
    assert gap_after(lambda: setattr(goal, "location", (1, 0, 0)), bone) == (2, TransformRef.of(goal))
    assert gap_after(lambda: setattr(goal, "location", (3, 0, 0)), bone, ignored=[goal]).length == 0


def test_an_empty_at_a_bones_end_counts_as_a_joint_whatever_its_scale():
    rig, bone = forearm()
    skin(cube(half=0.25), rig, {"forearm": range(8)})
    empty(parent=rig, parent_type="BONE", parent_bone="forearm", location=(0, -24, 0), scale=(100,) * 3)
    assert gap_after(lambda: setattr(bone, "scale", (1, 1.016, 1)), bone).length == pytest.approx(0.004, abs=1e-5)


def test_a_roll_shows_on_a_skeleton_without_skin():
    _, bone = forearm()
    gap = gap_after(lambda: setattr(bone, "rotation_quaternion", (0, 0, 1, 0)), bone)
    assert gap == (pytest.approx(2 * 24 * np.sqrt(2)), TransformRef.of(bone))


def test_a_long_run_still_sees_each_vertex_of_all_that_follows(monkeypatch):
    monkeypatch.setattr(shown_module, "MAX_VERTICES", 10)
    top = empty()
    prop = cube(parent=empty(parent=top))
    for vertex in prop.data.vertices:
        gap = gap_after(lambda vertex=vertex: setattr(vertex.co, "x", vertex.co.x + 1), top, count=4)
        assert gap == (1, TransformRef(prop))
