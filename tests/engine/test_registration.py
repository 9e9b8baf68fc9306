"""Turning the add-on on and off."""

import bpy
import tether
from scenes import assert_near, at_frame, empty, leash, position


def traces():
    handlers = [each for event in dir(bpy.app.handlers) if isinstance(each := getattr(bpy.app.handlers, event), list)]
    bases = bpy.types.PropertyGroup, bpy.types.Operator, bpy.types.Panel, bpy.types.Menu, bpy.types.UIList
    classes = [each for base in (*bases, bpy.types.GizmoGroup) for each in base.__subclasses__() if each.is_registered]
    ours = [each for each in (*sum(handlers, []), *classes) if each.__module__.startswith(tether.__name__)]  # noqa: RUF017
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
    assert tether.addon.engine.inspection.plan_of(bpy.context.view_layer.depsgraph) is None
