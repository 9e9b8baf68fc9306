"""Rig Limb as a rigger meets it: with undo, the redo panel and points to click."""

import bpy
from mathutils import Vector
from numpy.testing import assert_allclose

JOINTS = (-2, 0, 1), (0, 0, 0), (2, 0, 0.5)


def run_from_key(window):
    """Start the operator as a key or button does, so that it pushes an undo step and can be redone."""
    items = bpy.context.window_manager.keyconfigs.addon.keymaps.new("3D View", space_type="VIEW_3D").keymap_items
    item = items.new("tether.rig_limb", "F19", "PRESS")
    with window.context():
        bpy.ops.ed.undo_push(message="Pieces")
    yield
    window.tap("F19")
    yield
    items.remove(item)


def add_pieces(window):
    with window.context():
        for name, start, end in zip(("Upper.L", "Fore.L"), map(Vector, JOINTS), map(Vector, JOINTS[1:]), strict=False):
            bpy.ops.mesh.primitive_cylinder_add(radius=0.25, depth=(end - start).length, location=(start + end) / 2)
            piece = bpy.context.object
            piece.name, piece.rotation_euler = name, (end - start).to_track_quat("Z", "Y").to_euler()
        bpy.ops.object.select_all(action="SELECT")
    window.set_view("ORTHO")


def add_bones(window):
    with window.context():
        bpy.ops.object.armature_add(enter_editmode=True)
        bones = bpy.context.object.data.edit_bones
        upper, fore = bones[0], bones.new("Fore.L")
        upper.name, upper.head, upper.tail = "Upper.L", *JOINTS[:2]
        fore.tail, fore.parent, fore.use_connect = JOINTS[2], upper, True
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
    window.set_view("ORTHO")


def click_and_move(window, radius, goal):
    """Click the rim of the elbow's point, and grab it."""
    rim = Vector((0, 0, -radius))
    window.move(window.pixel(rim))
    yield
    window.tap()
    yield
    window.tap("G")
    yield
    window.move(window.pixel(rim + Vector(goal)))
    yield
    window.tap()
    yield


def evaluated(name):
    return bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())


def test_objects_are_rigged_in_one_undo_step_and_their_points_can_be_clicked(window):
    add_pieces(window)
    yield from run_from_key(window)
    yield from click_and_move(window, bpy.data.objects["Fore Start.L"].empty_display_size, (0, 0, -2))
    assert_allclose(evaluated("Fore.L").matrix_world.translation, (1, 0, -0.75), atol=0.03)
    for count in (5, 5, 2):  # The move, the click, then the rigging.
        window.tap("Z", ctrl=True)
        yield
        assert len(bpy.context.scene.objects) == count
    assert len(bpy.data.objects) == 2
    assert not any(each.constraints for each in bpy.data.objects)


def test_an_option_changed_in_the_redo_panel_rigs_again(window):
    add_pieces(window)
    yield from run_from_key(window)
    bpy.context.window_manager.operators[-1].reverse = True
    with window.context():
        bpy.ops.ed.undo_redo()
    yield
    assert len(bpy.context.scene.objects) == 5
    assert_allclose(bpy.data.objects["Upper End.L"].location, JOINTS[0], atol=1e-4)


def test_connected_bones_are_disconnected_once_the_user_agrees(window):
    add_bones(window)
    yield from run_from_key(window)
    assert bpy.data.armatures[0].bones["Fore.L"].use_connect
    window.tap("RET")
    yield
    yield from click_and_move(window, bpy.data.armatures[0].bones["Fore Start.L"].length, (0, 0, -2))
    assert_allclose(evaluated("Armature").pose.bones["Fore.L"].head, (0, 0, -2), atol=0.03)
    for count in (5, 5, 2):
        window.tap("Z", ctrl=True)
        yield
        assert len(bpy.data.armatures[0].bones) == count
    assert bpy.data.armatures[0].bones["Fore.L"].use_connect
