"""What a shot does round a rig that it only links."""

import bpy
import pytest
from scenes import armature, assert_near, at_frame, cube, empty, key, leash, rendered, save_and_reload, upright


@pytest.fixture
def library(scene, tmp_path):
    """Ball is held within 1 of a post, 5 then 6 high, which stands in a collection of its own."""
    asset, targets = (bpy.data.collections.new(name) for name in ("Asset", "Targets"))
    scene.collection.children.link(asset)
    asset.children.link(targets)
    key(post := empty("Post", collection=targets), "location", {1: (0, 0, 5), 2: (0, 0, 6)})
    leash(cube("Ball", collection=asset), post)
    bpy.context.view_layer.update()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    return tmp_path / "library.blend"


def bring(library, *, link=True):
    with bpy.data.libraries.load(str(library), link=link) as (_, loaded):
        loaded.collections = ["Asset"]
    bpy.context.scene.collection.children.link(loaded.collections[0])
    bpy.context.view_layer.update()


def test_a_plain_link_follows_a_target_that_only_the_shot_excludes(library, tmp_path):
    bring(library)
    bpy.context.view_layer.layer_collection.children["Asset"].children["Targets"].exclude = True
    for _ in range(2):
        ball = bpy.data.objects["Ball"]
        assert_near([at_frame(frame, ball)[0, 2, 3] for frame in (2, 1)], (5, 4))
        assert_near([seen[0, 2, 3] for seen in rendered((1, 2), ball).values()], (4, 5))
        save_and_reload(tmp_path / "shot.blend")
    bpy.context.view_layer.layer_collection.children["Asset"].children["Targets"].exclude = False
    at_frame(1)
    assert "tether_lookout" not in bpy.context.scene


@pytest.mark.parametrize("link", [True, False])
def test_a_rig_from_another_file_locks_the_interface_once(library, tmp_path, link):
    assert not bpy.context.scene.render.use_lock_interface
    bring(library, link=link)
    assert bpy.context.scene.render.use_lock_interface
    bpy.context.scene.render.use_lock_interface = False
    for _ in range(2):
        empty()
        at_frame(1)
        assert not bpy.context.scene.render.use_lock_interface
        save_and_reload(tmp_path / "shot.blend")
        at_frame(2)
        assert not bpy.context.scene.render.use_lock_interface


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="Appending from a script calls no handler")
def test_a_script_may_rename_the_bones_that_it_has_just_appended(scene, tmp_path):
    bones = armature({"Hand": upright(0, 0, 0), "Post": upright(5, 0, 0)}).pose.bones
    leash(bones["Hand"], bones["Post"])
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend")) as (_, loaded):
        loaded.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(rig := loaded.objects[0])
    rig.data.bones["Post"].name = "Pole"
    assert_near(at_frame(1, rig.pose.bones["Hand"])[0, :3, 3], (4, 0, 0))
