"""Bakes that earlier releases saved play as they did. Never make the files in `baked/` again.

Each release made its file in Blender 4.2: it built the scene of `live_scene`, and baked frames 1 to 6 of it. In format
2 the character had the clips Walk and Look baked instead.
"""

from pathlib import Path

import bpy
import pytest
import tether
from bake_support import CLIPS, all_keys, character, cut_out_arm, frames_of, leashed, played, skinned_arm, vertex_motion
from scenes import assert_near

pytestmark = pytest.mark.usefixtures("scene")


def live_scene(version):
    rig = character() if version == 2 else skinned_arm()[0]
    leashed().constraints.new("TRACK_TO").target = rig
    cut_out_arm()
    return rig


def meshes():
    return vertex_motion(*(bpy.data.objects[name] for name in ("Ball", "Glove", "Sleeve") if name in bpy.data.objects))


def open_baked(version):
    bpy.ops.wm.open_mainfile(filepath=str(Path(__file__).with_name("baked") / f"format_{version}.blend"))
    return [bpy.data.objects[name] for name in ("Rig", "Ball", "Upper")]


@pytest.mark.parametrize("version", [1, 2])
def test_an_old_bake_plays_and_is_kept_when_it_is_baked_again(version):
    live_scene(version)
    live = meshes()
    owners = open_baked(version)
    assert_near(meshes(), live, 1e-4)
    actions = {action: all_keys(action) for action in bpy.data.actions}
    assert tether.bake(owners, 1, 6).error < 1e-4
    assert_near(meshes(), live, 1e-4)
    assert {action: all_keys(action) for action in actions} == actions


def test_a_bake_of_format_2_is_baked_again_from_the_live_rig():
    _, ball, _ = open_baked(2)
    tether.stack(ball).constraints[0].geometry.radius = 0.1
    tether.bake(ball, 1, 6)
    assert ball.location.length == pytest.approx(0.1)


def test_a_bake_of_format_2_is_unbaked():
    rig = live_scene(2)
    live, sources = meshes(), {name: all_keys(bpy.data.actions[name]).keys() for name in CLIPS}
    clips = {name: played(rig, name, frames_of(name)) for name in CLIPS}
    owners = open_baked(2)
    assert_near(played(owners[0], "Walk Baked", frames_of("Walk")), clips["Walk"], 1e-4)
    tether.unbake(owners)
    assert_near(meshes(), live, 1e-4)
    # Nothing proves that these bakes are untouched, so their helpers stay as long as they do.
    assert_near(played(owners[0], "Walk Baked", frames_of("Walk")), clips["Walk"], 1e-4)
    bpy.data.batch_remove([each for each in bpy.data.actions if "Baked" in each.name])
    tether.unbake(owners)
    assert len(owners[0].data.bones) == 7 and "Shear Upper" not in bpy.data.objects
    for name in CLIPS:
        assert all_keys(bpy.data.actions[name]).keys() == sources[name]
        assert_near(played(owners[0], name, frames_of(name)), clips[name], 1e-4)
