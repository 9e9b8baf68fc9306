"""An IK arm as an animator meets it: rigged with one key, posed with the mouse, and undone."""

import bpy
import numpy as np
import tether
from mathutils import Vector
from numpy.testing import assert_allclose
from tether.addon.api.limb.layers import bone_of_layer

JOINTS = [Vector(each) for each in ((-2, 0, 1), (0, 0, 0), (2, 0, 0.5), (3, 0, 0.5))]
NAMES = "Upper.L", "Fore.L", "Hand.L"


def run_from_key(window, operator, **properties):
    """Start an operator as a key or button does, so that it pushes an undo step and can be redone."""
    items = bpy.context.window_manager.keyconfigs.addon.keymaps.new("3D View", space_type="VIEW_3D").keymap_items
    item = items.new(operator, "F19", "PRESS")
    for name, value in properties.items():
        setattr(item.properties, name, value)
    yield
    window.tap("F19")
    yield
    items.remove(item)


def add_art(window):
    with window.context():
        for name, start, end in zip(NAMES, JOINTS, JOINTS[1:], strict=False):
            bpy.ops.mesh.primitive_cylinder_add(radius=0.25, depth=(end - start).length, location=(start + end) / 2)
            piece = bpy.context.object
            piece.name, piece.rotation_euler = name, (end - start).to_track_quat("Z", "Y").to_euler()
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.ed.undo_push(message="Pieces")
    window.set_view("ORTHO")


def transform(window, key, start, end):
    window.move(window.pixel(start))
    yield
    window.tap(key)
    yield
    window.move(window.pixel(end))
    yield
    window.tap()
    yield


def shown_joints():
    """The shoulder, elbow and wrist, as the art shows them."""
    depsgraph, joints = bpy.context.evaluated_depsgraph_get(), []
    for name, start, end in zip(NAMES, JOINTS, JOINTS[1:], strict=False):
        matrix = bpy.data.objects[name].evaluated_get(depsgraph).matrix_world
        joints.append(matrix @ Vector((0, 0, -(end - start).length / 2)))
    return np.array(joints)


def reach():
    return tether.stack(bpy.context.object.pose.bones["Hand.L"]).constraints[0]


def test_an_arm_is_rigged_posed_in_ik_and_fk_and_undone(window):
    add_art(window)
    yield from run_from_key(window, "tether.rig_limb")
    assert (bpy.context.mode, bpy.context.active_pose_bone.name) == ("POSE", "Hand Goal.L")
    poses = [shown_joints()]
    assert_allclose(poses[0], JOINTS[:3], atol=1e-4)

    yield from transform(window, "G", JOINTS[2], (0.5, 0, 1))
    poses.append(shown_joints())
    assert_allclose(poses[1][2], (0.5, 0, 1), atol=0.03)
    lengths = [np.linalg.norm(np.diff(pose, axis=0), axis=1) for pose in poses]
    assert_allclose(lengths[1], lengths[0], atol=0.02)

    yield from run_from_key(window, "tether.match", to="FK")
    assert reach().ik == 0
    assert_allclose(shown_joints(), poses[1], atol=1e-4)
    window.move(window.pixel(poses[1][:2].mean(axis=0)))
    yield
    window.tap()
    yield
    assert bpy.context.active_pose_bone.name == "Upper.L"
    yield from transform(window, "R", JOINTS[0] + Vector((2, 0, 0)), JOINTS[0] + Vector((0, 0, 2)))
    across, _, up = (poses[1] - JOINTS[0]).T
    assert_allclose(shown_joints() - JOINTS[0], np.column_stack([-up, 0 * up, across]), atol=0.06)

    for pose, ik in ((1, 0), (1, 0), (1, 1), (0, 1)):  # The turn, the click, the match, the move.
        window.tap("Z", ctrl=True)
        yield
        assert_allclose(shown_joints(), poses[pose], atol=1e-4)
        assert reach().ik == ik
    window.tap("Z", ctrl=True)
    yield
    assert (bpy.context.mode, sorted(bpy.data.objects.keys())) == ("OBJECT", sorted(NAMES))
    assert not any(each.parent for each in bpy.data.objects)


def test_the_redo_panel_changes_the_control(window):
    add_art(window)
    yield from run_from_key(window, "tether.rig_limb")
    bpy.context.window_manager.operators[-1].control = "POINTS"
    with window.context():
        bpy.ops.ed.undo_redo()
    yield
    assert not bpy.data.armatures
    assert (bpy.context.mode, bpy.context.object.name) == ("OBJECT", "Hand End.L")


def test_a_drawing_asks_which_layers_are_the_limb(window):
    with window.context():
        bpy.ops.object.grease_pencil_add(type="EMPTY")
        drawing = bpy.context.object
        for name, *ends in zip(NAMES, JOINTS, JOINTS[1:], strict=False):
            strokes = drawing.data.layers.new(name).frames.new(1).drawing
            strokes.add_strokes([2])
            for point, place in zip(strokes.strokes[0].points, ends, strict=True):
                point.position, point.radius, point.opacity = place, 0.25, 1
    window.set_view("ORTHO")
    yield from run_from_key(window, "tether.rig_limb")
    assert not bpy.data.armatures
    left, bottom = window.center[0] - 144, window.center[1] - 77  # The box of the third layer from the top.
    for row in range(3):
        window.move((left, bottom + 21 * row))
        yield
        window.tap()
    yield
    window.tap("RET")
    yield
    assert [bone_of_layer(drawing.data.layers[name]).bone for name in NAMES] == list(NAMES)
    assert bpy.context.active_pose_bone.name == "Hand Goal.L"
