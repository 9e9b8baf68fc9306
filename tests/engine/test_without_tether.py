"""A file with live constraints asks for Tether in a Blender that lacks it, and leaves no trace in one that has it."""

import bpy
import pytest
import tether
from fresh_process import run_in_fresh_blender
from scenes import assert_near, empty, key, leash, position

OPEN_EACH = """
    import bpy, sys
    from toolkit import flush_output
    for path in sys.argv[1:]:
        flush_output()
        print("OPENING", flush=True)
        bpy.ops.wm.open_mainfile(filepath=path)
        bpy.context.scene.frame_set(2)
"""
LINK = """
    import bpy, sys
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(sys.argv[1], link=True) as (_, linked):
        linked.objects = ["Owner"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    bpy.ops.wm.save_as_mainfile(filepath=sys.argv[2])
"""


def save(path):
    bpy.context.view_layer.update()
    bpy.ops.wm.save_as_mainfile(filepath=str(path))
    return path


def linked_from(library):
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.objects = ["Owner"]
    return linked.objects[0]


def names():
    return [(each.name, sorted(each.keys())) for each in (*bpy.data.scenes, *bpy.data.node_groups, *bpy.data.objects)]


@pytest.fixture
def rig(scene, tmp_path):
    key(owner := empty("Owner"), "location", {1: (5, 0, 0), 2: (0, 5, 0)})
    leash(owner)
    scene.frame_set(1)
    return save(tmp_path / "rig.blend")


def test_only_a_file_with_live_constraints_asks_for_tether(rig, tmp_path):
    asks = {rig: True}
    tether.bake([bpy.data.objects["Owner"]], 1, 2)
    asks[save(tmp_path / "baked.blend")] = False
    owner = linked_from(rig)
    bpy.context.scene.collection.objects.link(owner)
    asks[save(tmp_path / "linked.blend")] = True
    owner = owner.override_create(remap_local_usages=True)
    asks[save(tmp_path / "overridden.blend")] = True
    tether.bake([owner], 1, 2)
    asks[save(tmp_path / "overridden and baked.blend")] = False
    bpy.ops.wm.read_homefile(use_empty=True)
    asks[save(tmp_path / "plain.blend")] = False
    run_in_fresh_blender(LINK, rig, tmp_path / "linked without.blend", tether=False)
    asks[tmp_path / "linked without.blend"] = True

    printed = run_in_fresh_blender(OPEN_EACH, *asks, tether=False).split("OPENING")[1:]
    errors = [[line for line in each.splitlines() if "error" in line.lower()] for each in printed]
    assert dict(zip(asks, map(bool, errors), strict=True)) == asks
    assert all("Tether" in line for lines in errors for line in lines)
    assert "error" not in run_in_fresh_blender(OPEN_EACH, *asks).lower()


def test_with_tether_saving_and_opening_leave_no_trace(scene, tmp_path):
    leash(empty("Owner", (5, 0, 0)))
    bpy.context.view_layer.update()
    before = names()
    for _ in range(2):
        path = save(tmp_path / "rig.blend")
        assert names() == before
    bpy.ops.wm.open_mainfile(filepath=str(path))
    assert names() == before
    assert_near(position(bpy.data.objects["Owner"]), (1, 0, 0))
    with pytest.raises(TypeError):
        bpy.context.scene.render.engine = "TETHER"
