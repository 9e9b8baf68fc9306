"""A limb that follows points keeps its pose when its rig is edited, or names a problem that one click repairs."""

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import card, follow, limb_of, parent_in_place, points_of, select
from mathutils import Matrix, Vector
from reach_scenes import activate
from scenes import armature, assert_near, codes, empty, position, save_and_reload, shown, shown_vertices
from tether.addon.api.limb.rigging import rig_pieces

pytestmark = pytest.mark.usefixtures("scene")
NAMES = ("Upper", "Fore", "Hand")
JOINTS = np.array([(0, 0, 0), (1, 0, 0.08), (2, 0, 0), (2.3, 0, 0)])


class Arm:
    """Three bones of which two follow points. Bones are found by name, since Edit Mode ends references to them."""

    def __init__(self, has_empties=False, joints=JOINTS, **settings):
        bones = {name: (joints[i], joints[i + 1], (("Root", *NAMES))[i]) for i, name in enumerate(NAMES)}
        self.rig = armature({"Root": ((0, 0, -1), (0, 0, 0)), **bones})
        settings = {"volume_mode": "FLAT", "roll": "PLANE"} | settings
        if has_empties:
            tether.rig_limb(
                [empty("Point", joint, parent=self.rig) for joint in joints[:3]], self.bones[:2], **settings
            )
        else:
            rig_pieces(self.bones[:2], **settings)

    @property
    def bones(self):
        return [self.rig.pose.bones[name] for name in NAMES]

    @property
    def points(self):
        return [*points_of(self.bones[0]), points_of(self.bones[1])[1]]

    def pose(self, elbow=(0.1, 0, 0.5), wrist=(0.4, 0, -0.6)):
        for point, offset in zip(self.points[1:], (elbow, wrist), strict=True):
            frame = shown(point) @ np.linalg.inv(point.matrix_basis)
            point.location = point.location[:] + np.linalg.solve(frame[:3, :3], offset)
        bpy.context.view_layer.update()

    def ends(self):
        """The heads and tails of the two pieces."""
        return np.array([shown(bone)[:3] @ (0, y, 0, 1) for bone in self.bones[:2] for y in (0, bone.bone.length)])

    def assert_on_its_points(self):
        assert [codes(bone) for bone in self.bones] == [[]] * 3
        assert_near(self.ends(), np.array([position(point) for point in self.points])[[0, 1, 1, 2]], 1e-4)

    def move_elbow(self, offset, *, with_point):
        point = self.points[1].name
        select(self.rig)
        bpy.ops.object.mode_set(mode="EDIT")
        bones = self.rig.data.edit_bones
        bones["Upper"].tail = bones["Fore"].head = JOINTS[1] + offset
        if with_point:
            bones[point].translate(Vector(offset))
        bpy.ops.object.mode_set(mode="OBJECT")


@pytest.mark.parametrize("has_empties", [False, True])
def test_apply_pose_as_rest_keeps_the_pose(has_empties):
    arm = Arm(has_empties)
    arm.pose()
    before = arm.ends()
    activate(arm.bones[0])
    bpy.ops.pose.armature_apply()
    assert_near(arm.ends(), before, 1e-4)
    arm.assert_on_its_points()
    for bone in arm.bones:
        assert_near(shown(bone), bone.bone.matrix_local, 1e-4)
    arm.pose()
    arm.assert_on_its_points()


@pytest.mark.parametrize("has_empties", [False, True])
@pytest.mark.parametrize(
    "transform",
    [{"scale": (2, 2, 2)}, {"scale": (0.01,) * 3, "rotation_euler": (1.57, 0, 0.4), "location": (1, 2, 3)}],
    ids=["scale", "all"],
)
def test_applying_the_armatures_transform_changes_nothing(has_empties, transform):
    arms = edited, untouched = Arm(has_empties), Arm(has_empties)
    for arm in arms:
        for name, value in transform.items():
            setattr(arm.rig, name, value)
    select(edited.rig)
    bpy.ops.object.transform_apply()
    size = transform["scale"][0]
    for _ in range(2):
        edited.assert_on_its_points()
        for ours, theirs in zip(edited.bones, untouched.bones, strict=True):
            assert_near(shown(ours)[:3, :3], shown(theirs)[:3, :3] / size, 1e-3)
        for arm in arms:
            arm.pose(size * np.array((0.1, 0.2, 0.5)), size * np.array((0.4, 0, -0.6)))


def test_applying_the_scale_of_a_posed_armature_leaves_the_limb_on_its_points():
    arm = Arm()
    arm.rig.scale = (2, 2, 2)
    arm.pose()
    select(arm.rig)
    bpy.ops.object.transform_apply()
    arm.assert_on_its_points()
    # Blender leaves a posed bone's location as it is, so the point is now half as far from its rest.
    assert_near(position(arm.points[2]), 2 * JOINTS[2] + (0.2, 0, -0.3))


def test_a_limb_from_before_edits_were_followed_learns_how_it_hangs(tmp_path):
    arm = Arm()
    for bone in arm.bones:
        for name in ("owner", "target", "second_target"):
            limb_of(bone).property_unset(f"hung_{name}")
    save_and_reload(tmp_path / "arm.blend")
    arm.rig = bpy.data.objects["Rig"]
    arm.move_elbow((0.2, 0, 0.25), with_point=True)
    arm.assert_on_its_points()


@pytest.mark.parametrize("is_posed", [False, True])
def test_a_joint_that_is_moved_with_its_point_is_as_if_rigged_there(is_posed):
    offset = np.array((0.2, 0, 0.25))
    arms = edited, expected = Arm(), Arm(joints=JOINTS + np.outer([0, 1, 0, 0], offset))
    for arm in arms if is_posed else ():
        arm.pose()
    edited.move_elbow(offset, with_point=True)
    for _ in range(2):
        edited.assert_on_its_points()
        for ours, theirs in zip(edited.bones, expected.bones, strict=True):
            changes = [shown(each) @ np.linalg.inv(each.bone.matrix_local) for each in (ours, theirs)]
            assert_near(*changes, 1e-4)
        for arm in arms:
            arm.pose()


@pytest.mark.parametrize("has_empties", [False, True])
def test_a_point_that_is_left_behind_is_named_and_fetched(has_empties):
    arm = Arm(has_empties)
    arm.move_elbow((0.2, 0, 0.25), with_point=False)
    assert codes(arm.bones[0]) == codes(arm.bones[1]) == ["POINT_LEFT_BEHIND"]
    activate(arm.bones[0])
    assert bpy.ops.tether.repair_limb() == {"FINISHED"}
    arm.assert_on_its_points()
    for bone in arm.bones:
        assert_near(shown(bone), bone.bone.matrix_local, 1e-4)
    arm.pose()
    arm.assert_on_its_points()


def test_a_rest_that_was_bound_in_a_pose_outlasts_an_edit():
    arm = Arm()
    arm.pose(wrist=(0, 0, 0))
    for bone in arm.bones:
        tether.bind(bone, limb_of(bone))
    before = [shown(bone) for bone in arm.bones]
    select(arm.rig)
    bpy.ops.object.mode_set(mode="EDIT")
    for bone in arm.rig.data.edit_bones:
        bone.translate(Vector((0, 0, 1)))
    bpy.ops.object.mode_set(mode="OBJECT")
    arm.rig.location.z = -1
    assert_near([shown(bone) for bone in arm.bones], before, 1e-4)


def test_an_applied_visual_transform_is_named_until_it_is_taken_back(tmp_path):
    arm = Arm()
    arm.pose()
    before = [shown(bone) for bone in arm.bones]
    select(*arm.bones)
    bpy.ops.pose.visual_transform_apply()
    assert_near(position(arm.bones[1]), before[1][:3, 3], 0.01)  # It is not moved twice, but Blender drops its shear.
    save_and_reload(tmp_path / "arm.blend")
    arm.rig = bpy.data.objects["Rig"]
    assert [codes(bone) for bone in arm.bones] == [["APPLIED_POSE"]] * 3
    activate(arm.points[2])
    assert bpy.ops.tether.repair_limb() == {"FINISHED"}
    assert_near([shown(bone) for bone in arm.bones], before, 1e-4)
    arm.assert_on_its_points()


def test_posing_a_piece_is_no_problem():
    arm = Arm()
    arm.pose()
    arm.bones[1].location, arm.bones[1].scale = (0, 0.1, 0), (1, 2, 1)
    assert codes(arm.bones[1]) == []


def cut_out(is_chained):
    root = empty("Root", (1, 0, 2), scale=(2, 2, 2), rotation_euler=(0, 0.3, 0))
    pieces = [card(name, *JOINTS[i : i + 2], origin=JOINTS[i]) for i, name in enumerate(NAMES[:2])]
    points = [empty("Point", joint) for joint in JOINTS[:3]]
    for each in (*pieces, *points):
        parent_in_place(each, pieces[0] if is_chained and each == pieces[1] else root)
    for index, piece in enumerate(pieces):
        follow(piece, *points[index : index + 2])
    return root, pieces, points


@pytest.mark.parametrize("is_chained", [False, True])
@pytest.mark.parametrize("applied", ["root", "all", "pieces"])
def test_applying_the_scale_of_objects_changes_nothing(is_chained, applied):
    edited, untouched = cut_out(is_chained), cut_out(is_chained)
    for root, *_ in (edited, untouched):
        root.scale = (3, 3, 3)
    root, pieces, points = edited
    select(*{"root": [root], "all": [*pieces, *points, root], "pieces": pieces}[applied])
    bpy.ops.object.transform_apply(location=False, rotation=False)
    for _ in range(2):
        assert_near(*([shown_vertices(piece) for piece in pieces] for _, pieces, _ in (edited, untouched)), 1e-4)
        for _, _, points in (edited, untouched):
            points[1].matrix_world = Matrix.Translation((0.3, 0, 0.5)) @ points[1].matrix_world


@pytest.mark.parametrize(
    ("applied", "is_chained"), [("root", False), ("root", True), ("all", False), ("pieces", False)]
)
def test_applying_the_scale_of_posed_objects_keeps_the_pose_or_is_repaired(is_chained, applied):
    root, pieces, points = cut_out(is_chained)
    root.scale = (3, 3, 3)
    points[1].location.z += 0.3
    before = [shown_vertices(piece) for piece in pieces]
    select(*{"root": [root], "all": [*pieces, *points, root], "pieces": pieces}[applied])
    bpy.ops.object.transform_apply(location=False, rotation=False)
    if troubled := [piece for piece in pieces if codes(piece) == ["APPLIED_POSE"]]:
        select(troubled[0])
        bpy.ops.tether.repair_limb()
    assert [codes(piece) for piece in pieces] == [[], []]
    assert_near([shown_vertices(piece) for piece in pieces], before, 1e-4)


def test_a_stretch_that_is_applied_to_a_parent_piece_leaves_its_child_on_its_points():
    _, pieces, points = cut_out(True)
    points[1].location.z += 0.3
    select(*pieces)
    bpy.ops.object.transform_apply(location=False, rotation=False)
    assert codes(pieces[1]) == ["APPLIED_POSE"]
    bpy.ops.tether.repair_limb()
    corners = shown_vertices(pieces[1])
    assert_near(corners[[0, 3]].mean(axis=0), position(points[1]), 1e-4)
    assert_near(corners[[1, 2]].mean(axis=0), position(points[2]), 0.02)  # Its channels cannot hold the shear.


def test_parenting_a_posed_piece_keeps_its_rest():
    _, (piece, _), points = cut_out(False)
    rest = shown_vertices(piece)
    points[1].location.z += 1
    posed = shown_vertices(piece)
    parent_in_place(piece, empty("Other", (4, 5, 6)))
    assert_near(shown_vertices(piece), posed)
    points[1].location.z -= 1
    assert_near(shown_vertices(piece), rest)


def test_an_objects_visual_transform_is_named_too():
    _, (piece, _), points = cut_out(False)
    points[1].location.z += 1
    posed = shown(piece)
    select(piece)
    bpy.ops.object.visual_transform_apply()
    assert codes(piece) == ["APPLIED_POSE"]
    bpy.ops.tether.repair_limb()
    assert codes(piece) == []
    assert_near(shown(piece), posed)
