"""Turning the add-on on and off."""

import shutil

import bpy
import tether
from fresh_process import run_in_fresh_blender
from scenes import assert_near, at_frame, empty, leash, position
from toolkit import ROOT, SHIPPED_CODE


def subclasses(base):
    return {each for child in type.__subclasses__(base) for each in (child, *subclasses(child))}


def traces():
    events = [getattr(bpy.app.handlers, name) for name in dir(bpy.app.handlers)]
    handlers = [handler for event in events if isinstance(event, list) for handler in event]
    classes = [each for each in subclasses(bpy.types.bpy_struct) if "bl_rna" in vars(each)]
    ours = [each for each in (*handlers, *classes) if each.__module__.startswith(tether.__name__)]
    return sorted(each.__name__ for each in ours) + ["Object.tether"] * hasattr(bpy.types.Object, "tether")


def test_disabling_leaves_nothing_behind_and_enabling_again_works(scene):
    owner = empty("Owner", (3, 0, 0))
    leash(owner)
    assert_near(position(owner), (1, 0, 0))
    enabled = traces()
    assert {"after_frame_change", "TetherConstraint", "Object.tether"} <= set(enabled)
    tether.unregister()
    try:
        assert traces() == []
        assert_near(position(owner), (3, 0, 0))
    finally:
        tether.register()
    assert traces() == enabled
    assert_near(at_frame(2, owner)[0, :3, 3], (1, 0, 0))


def test_a_file_without_tether_data_gets_none_and_no_plan(scene):
    bystander = empty("Bystander")
    at_frame(2, bystander)
    assert tether.problems(bystander) == []
    assert not bystander.is_property_set("tether")
    assert tether.addon.engine.results.owner.plan_of(bpy.context.view_layer.depsgraph) is None


def test_a_script_finds_tether_in_any_repository(tmp_path):
    for name in SHIPPED_CODE:
        copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy2
        (tmp_path / "tether").mkdir(exist_ok=True)
        copy(ROOT / name, tmp_path / "tether" / name)
    shutil.copy2(ROOT / "blender_manifest.toml", tmp_path / "tether")
    source = """
        import bpy, runpy, sys
        bpy.context.preferences.extensions.repos.new(name="Studio", module="studio", custom_directory=sys.argv[1])
        bpy.ops.preferences.addon_enable(module="bl_ext.studio.tether")
        example = runpy.run_path(sys.argv[2])
        example["build"]()
        print(example["tether"].__name__)
    """
    assert "bl_ext.studio.tether" in run_in_fresh_blender(source, tmp_path, ROOT / "examples/arm.py", tether=False)
