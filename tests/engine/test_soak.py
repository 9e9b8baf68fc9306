"""Random scenes and edits."""

import bpy
import pytest
from fresh_process import run_in_fresh_blender
from soak import assert_same_poses, plain_route, poses
from soak_edits import Soak


def test_a_short_soak_agrees_with_a_fresh_load_and_with_plain_blender(tmp_path):
    printed = run_in_fresh_blender("import sys, soak; print('left', *soak.soak(1, 300, sys.argv[1]))", tmp_path)
    constraints, unconstrained = map(int, printed.rpartition("left")[2].split()[:2])
    assert constraints > 5
    assert unconstrained > 50


def replay(seed, folder, edits=120):
    editor = Soak(seed, folder)
    return [(editor.step(), poses()) for _ in range(edits)]


@pytest.mark.parametrize("seed", [2, 3])
def test_the_fast_route_agrees_with_the_plain_one_after_every_edit(scene, seed, tmp_path):
    fast = replay(seed, tmp_path)
    assert any(each.is_property_set("tether") for each in bpy.data.objects)
    with plain_route():
        plain = replay(seed, tmp_path)
    for (edit, fast_poses), (same_edit, plain_poses) in zip(fast, plain, strict=True):
        assert edit == same_edit
        assert_same_poses(fast_poses, plain_poses)
