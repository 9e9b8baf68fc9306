"""The sidebar in a real window. A traceback in any panel fails its scenario."""

from contextlib import contextmanager

import bpy
import tether
from sidebar_support import ROW, hover
from tether.addon.data.animation import animated_paths, curves_in
from tether.addon.data.registry import entries
from tether.panels.sidebar import constraint, limb, owner, tools, widgets


class Floor(tether.PositionConstraint):
    kind, label, icon, group = "TEST_FLOOR", "Floor", "NO_SUCH_ICON", "Test"
    settings = {"height": tether.Number("Height", "The lowest Z", 0.0), "volume": tether.Toggle("Volume", "Its own")}

    def constrain(self, positions, step):
        return positions


def add_bone(window):
    with window.context():
        bpy.ops.object.armature_add()
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
    rig = bpy.context.view_layer.objects.active
    rig.data.bones.active = rig.data.bones[0]
    return rig.pose.bones[0]


@contextmanager
def panels_drawn():
    """Open every panel, and collect the labels of those that finish drawing."""
    drawn = set()

    def note(panel, _context):
        drawn.add(panel.bl_label)

    modules = tools, limb, constraint, owner
    panels = [each for module in modules for each in module.CLASSES if issubclass(each, bpy.types.Panel)]
    options = [getattr(panel, "bl_options", set()) for panel in panels]
    draws = [panel.draw for panel in panels]

    def register_again(all_options, all_draws):
        for panel, each, draw in zip(panels, all_options, all_draws, strict=True):
            bpy.utils.unregister_class(panel)
            panel.bl_options, panel.draw = each, draw
            bpy.utils.register_class(panel)

    def noting(draw):
        return lambda panel, context: (draw(panel, context), note(panel, context))[0]

    def open_sub_panel(layout, label, **_):
        drawn.add(label)
        return widgets.sub_panel(layout, label)

    constraint.sub_panel = limb.sub_panel = open_sub_panel
    register_again([set()] * len(panels), [noting(draw) for draw in draws])
    try:
        yield drawn
    finally:
        constraint.sub_panel = limb.sub_panel = widgets.sub_panel
        register_again(options, draws)


def test_every_kind_draws_the_sub_panels_that_act(window):
    expected = {
        "KEEP_ON_SHAPE": {"Geometry", "Contact"},
        "KEEP_IN_VOLUME": {"Geometry", "Contact", "Limit Behaviour"},
        "KEEP_ABOVE": {"Geometry", "Ground", "Limit Behaviour"},
        "REACH": {"Length", "Volume", "Bending", "Members"},
        "SPRING": {"Colliders", "Bounds"},
        "SNAP_TO_GRID": {"Geometry"},
        "SNAP_TO_POINTS": {"Points"},
        "MULTI_POINTS": {"Points"},
        "ORBIT": {"Geometry"},
        "LIMIT_ROTATION": {"Limit Behaviour", "Reference"},
        "LIMIT_CONE": {"Limit Behaviour", "Reference"},
        "SNAP_ANGLE": {"Reference"},
        "LOCK_AXES": {"Reference"},
        "TWO_POINTS": {"Length", "Volume", "Orientation"},
    }
    bone = add_bone(window)
    tether.register_kind(Floor)
    with panels_drawn() as drawn:
        yield from window.open_sidebar("Tether")
        assert not bone.id_data.is_property_set("tether"), "looking must store nothing"
        for kind in [kind for kind, entry in entries.items() if entry.kind.group]:
            with window.context():
                bpy.ops.tether.add_constraint(kind=kind)
            tether.stack(bone).constraints[-1].switch = bone.id_data
            drawn.clear()
            yield
            assert drawn - {"", "Activation", "Stack", "Tools", "Display"} == expected.get(kind, set()), kind
            assert {"", "Activation"} <= drawn
            if kind != Floor.kind:
                tether.remove(bone, tether.stack(bone).constraints[-1])
        with window.context():
            bpy.ops.wm.call_menu(name="TETHER_MT_add")
        yield
        window.tap("ESC")
        tether.unregister_kind(Floor)
        drawn.clear()
        window.area.tag_redraw()
        yield
        assert drawn == {"", "Stack", "Tools", "Display"}
        bone.id_data.tether.format_version += 1
        drawn.clear()
        window.area.tag_redraw()
        yield
        assert drawn == {"Tools", "Display"}


def test_shared_geometry_draws_and_looking_gives_the_target_none(window):
    with window.context():
        bpy.ops.object.empty_add()
        holder = bpy.context.view_layer.objects.active
        bpy.ops.mesh.primitive_cube_add()
    tether.add(bpy.context.view_layer.objects.active, "KEEP_ON_SHAPE", source="SHARED", target=holder, max_distance=1)
    with panels_drawn() as drawn:
        yield from window.open_sidebar("Tether")
        assert not holder.is_property_set("tether")
        holder.tether.geometry.type = "LINE"
        yield
        assert "Limit Behaviour" in drawn
        bpy.context.view_layer.objects.active = holder
        drawn.clear()
        window.area.tag_redraw()
        yield
        assert "Shared Geometry" in drawn


def test_a_bones_key_button_keys_and_the_type_menu_undoes_in_one_step(window):
    bone = add_bone(window)
    with window.context():
        bpy.ops.tether.add_constraint(kind="KEEP_IN_VOLUME")
    yield from window.open_sidebar("Tether")
    yield from hover(window, "influence")
    region = window.region("UI")
    window.move((region.x + region.width - 48, window.pointer[1]))
    yield
    window.tap()
    yield
    assert animated_paths(bone.id_data) == {"tether.bones[0].slots[0].influence"}
    animation = bone.id_data.animation_data
    assert curves_in(animation.action, animation)[0].group.name == bone.name
    yield from hover(window, "radius", 380)
    window.move((window.pointer[0], window.pointer[1] + 2 * ROW))  # Type stands above Source.
    yield
    window.tap()
    yield
    window.tap("B")
    yield
    assert tether.stack(bone).constraints[0].geometry.type == "BOX"
    window.move(window.center)
    yield
    window.tap("Z", ctrl=True)
    yield
    assert bpy.data.objects["Armature"].tether.bones[0].constraints[0].geometry.type == "SPHERE"
    bpy.ops.wm.read_homefile(use_empty=True)  # Some kinds of button crash Blender here.
    yield
