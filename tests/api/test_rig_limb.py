"""Rigging a whole limb: from given points with `tether.rig_limb`, and from the selection with the operator."""

import itertools

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import (
    card,
    curve,
    grease_pencil,
    image_plane,
    limb_of,
    parent_in_place,
    points_of,
    rig_selected,
    select,
    tube,
    under,
)
from mathutils import Vector
from scenes import armature, assert_near, codes, cube, drive, empty, key, position, shown, shown_vertices, skin

pytestmark = pytest.mark.usefixtures("scene")

BENT = np.array([(0.5, 0, 2), (1.3, 0, 1.4), (2.1, 0, 1.9), (2.7, 0, 1.9)])
STRAIGHT = np.array([(0.5, 0, 2), (0.5, 0, 1), (0.5, 0, 0.2)])
FOLDED = np.array([(0.5, 0, 2), (1.7, 0, 1.6), (0.9, 0, 1.1)])
NAMES = "Upper.L", "Fore.L", "Hand.L"


def pieces_along(joints, make=card, **options):
    return [make(name, *ends, **options) for name, ends in zip(NAMES, itertools.pairwise(joints), strict=False)]


def bone_chain(connected=True, **attributes):
    bones = {"Chest": ((0, 0, 1), BENT[0])}
    for name, parent, ends in zip(NAMES, ("Chest", *NAMES), itertools.pairwise(BENT), strict=False):
        bones[name] = (*ends, parent, connected)
    rig = armature(bones, **attributes)
    return rig, [rig.pose.bones[name] for name in NAMES]


def points_along(pieces):
    pairs = [points_of(piece) for piece in pieces]
    assert all(before[1] == after[0] for before, after in itertools.pairwise(pairs))
    return [pairs[0][0], *(pair[1] for pair in pairs)]


def joints_along(pieces):
    return np.array([position(point) for point in points_along(pieces)])


def rig_and_check(pieces, **options):
    """Rig the pieces, and check that they stay where they were, then hold on to their points."""
    resting = np.array([shown(piece) for piece in pieces])
    rig_selected(*pieces, **options)
    assert_near([shown(piece) for piece in pieces], resting, 1e-4)
    assert [codes(piece) for piece in pieces] == [[]] * len(pieces)
    joints, points = joints_along(pieces), points_along(pieces)
    for index, point in enumerate(points):
        point.location += Vector((0.1, 0, -0.2)) * (index + 1) * float(np.linalg.norm(joints[1] - joints[0]))
    moved = joints_along(pieces)
    assert np.abs(moved - joints).max() > 1e-3
    for index, piece in enumerate(pieces):
        change = shown(piece) @ np.linalg.inv(resting[index])
        assert_near(under(change, joints[index : index + 2]), moved[index : index + 2], 1e-4)
    return joints


def state():
    bones = [(bone.name, bone.use_connect) for data in bpy.data.armatures for bone in data.bones]
    carriers = [len(bone.constraints) for each in bpy.data.objects if each.pose for bone in each.pose.bones]
    objects = [(each.name, each.is_property_set("tether"), len(each.constraints)) for each in bpy.data.objects]
    return objects, bones, carriers, bpy.context.scene.render.use_lock_interface


def test_given_points_join_neighbours_and_take_the_settings():
    rig = armature({"Elbow": (BENT[1], BENT[1] + 1)})
    pieces, points = pieces_along(BENT[:3]), [empty("A", BENT[0]), rig.pose.bones["Elbow"], empty("B", BENT[2])]
    limbs = tether.rig_limb(iter(points), tuple(pieces), skew=0.5, volume_mode="ROUND", name="Arm")
    assert limbs == [limb_of(piece) for piece in pieces]
    assert points_along(pieces) == points
    assert [(limb.name, limb.skew, limb.volume_mode) for limb in limbs] == [("Arm", 0.5, "ROUND")] * 2


def test_given_points_along_y_get_another_depth_axis():
    (limb,) = tether.rig_limb([empty(), empty("End", (0, 1, 0))], [piece := empty("Piece")])
    assert (limb.volume_mode, codes(piece)) == ("FLAT", [])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda points, pieces: tether.rig_limb(points[:2], pieces), "one entry more than pieces, not 2 for 2"),
        (lambda points, pieces: tether.rig_limb(points[:1], []), "from 1 to 200 pieces"),
        (lambda points, pieces: tether.rig_limb(points, pieces[0]), "pieces must be a list"),
        (lambda points, pieces: tether.rig_limb([*points[:2], "Hand"], pieces), "not 'Hand'"),
        (lambda points, pieces: tether.rig_limb(points, pieces[:1] * 2), "twice"),
        (lambda points, pieces: tether.rig_limb([*points[:2], pieces[0]], pieces), "both a point and a piece"),
        (lambda points, pieces: tether.rig_limb(points, pieces, skwe=1), "Unknown setting 'skwe'"),
        (lambda points, pieces: tether.rig_limb(points, pieces, target=points[0]), "comes from points"),
        (lambda points, pieces: tether.rig_limb([*points[:2], points[1]], pieces), "Fore.L.*same place"),
        (lambda points, pieces: tether.rig_limb(points, pieces, flatten="PROJECT"), "Camera is not set"),
        (lambda points, pieces: tether.rig_limb([*points[:2], *pieces[1].children], pieces), "Unparent"),
    ],
)
def test_a_refused_limb_names_its_cause_and_changes_nothing(call, cause):
    pieces, points = pieces_along(BENT[:3]), [empty("Point", joint) for joint in BENT[:3]]
    empty("Child", BENT[2], parent=pieces[1])
    before = state()
    with pytest.raises(ValueError, match=cause):
        call(points, pieces)
    assert state() == before


def test_given_connected_bones_are_refused():
    _, bones = bone_chain()
    points = [empty("Point", joint) for joint in BENT]
    before = state()
    with pytest.raises(ValueError, match="Turn off Connected"):
        tether.rig_limb(points, bones)
    assert state() == before


@pytest.mark.parametrize("joints", [BENT, STRAIGHT, FOLDED, BENT[:2]], ids=["bent", "straight", "folded", "single"])
@pytest.mark.parametrize("overlap", [0, 0.15])
def test_joints_are_found_whatever_the_names_and_origins(joints, overlap):
    random = np.random.default_rng(len(joints))
    ends = zip("BCA", itertools.pairwise(joints), strict=False)
    pieces = [card(name, *each, overlap=overlap, origin=random.uniform(-3, 3, 3)) for name, each in ends]
    found = rig_and_check(pieces)
    assert_near(found[1:-1], joints[1:-1], 0.02)
    assert_near(np.linalg.norm(found - joints, axis=1)[[0, -1]], overlap, 1e-4)


@pytest.mark.parametrize(
    ("make", "mode", "roll"),
    [
        (image_plane, "FLAT", "PLANE"),
        (grease_pencil, "FLAT", "PLANE"),
        (curve, "ROUND", "SWING"),
        (tube, "ROUND", "SWING"),
    ],
)
def test_each_kind_of_art_gets_its_joints_and_a_volume_mode(make, mode, roll):
    pieces = pieces_along(BENT, make)
    assert_near(rig_and_check(pieces), BENT, 0.01)
    assert {(limb_of(piece).volume_mode, limb_of(piece).roll) for piece in pieces} == {(mode, roll)}


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize("joints", [BENT, STRAIGHT], ids=["bent", "straight"])
def test_the_depth_axis_is_the_one_that_the_art_faces(axis, joints):
    pieces = pieces_along(np.roll(joints, axis - 1, axis=1), normal=np.eye(3)[axis])
    rig_selected(*pieces)
    assert {limb_of(piece).depth_axis for piece in pieces} == {"XYZ"[axis]}


def test_layered_art_stays_in_its_layers():
    pieces = pieces_along(BENT)
    for layer, piece in enumerate(pieces):
        piece.location.y = -0.05 * layer
    rig_and_check(pieces)
    assert_near([shown_vertices(piece)[:, 1] for piece in pieces], np.outer((0, -0.05, -0.1), np.ones(4)))


def test_an_empty_is_measured_by_the_art_that_it_carries():
    pegs = [empty("Peg") for _ in NAMES]
    for peg, art, parent in zip(pegs, pieces_along(BENT), [None, *pegs], strict=False):
        art.parent, peg.parent = peg, parent
    assert_near(rig_and_check(pegs), BENT)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (2, 1, 0.5), (0.01, 0.01, 0.01)], ids=str)
@pytest.mark.parametrize("is_nested", [False, True])
def test_points_go_under_the_root_of_the_pieces(scale, is_nested):
    root, pieces = empty("Root", (3, 1, 0), scale=scale), pieces_along(BENT)
    for piece, above in zip(pieces, [root, *pieces], strict=False):
        piece.parent = above if is_nested else root
    assert_near(under(np.linalg.inv(shown(root)), rig_and_check(pieces)), BENT, 1e-3)
    assert {point.parent for point in points_along(pieces)} == {root}
    plain = np.linalg.inv(shown(root)) @ shown(pieces[2])
    root.scale, root.rotation_euler.y = (1, 2, -3), 1
    assert_near(shown(pieces[2]), shown(root) @ plain, 1e-3)


def test_points_go_under_the_bone_that_carries_the_pieces():
    rig, pieces = armature({"Chest": ((0, 0, 1), (0.2, 0, 2))}, scale=(2, 2, 2)), pieces_along(BENT)
    for piece in pieces:
        parent_in_place(piece, rig.pose.bones["Chest"])
    assert_near(rig_and_check(pieces), BENT)
    assert {(point.parent, point.parent_bone) for point in points_along(pieces)} == {(rig, "Chest")}


def test_a_limb_starts_at_its_parent_piece():
    pieces = pieces_along(BENT)[::-1]
    for parent, child in itertools.pairwise(pieces):
        parent_in_place(child, parent)
    assert_near(rig_and_check(pieces), BENT[::-1])


def test_a_limb_starts_at_the_body_that_it_hangs_from():
    body, pieces = cube("Body", 0.3, location=(0.5, 0, 0)), pieces_along(STRAIGHT)[::-1]
    for piece in pieces:
        parent_in_place(piece, body)
    assert_near(rig_and_check(pieces), STRAIGHT[::-1])


def test_options_outrank_what_is_worked_out():
    pieces = pieces_along(BENT)[::-1]
    options = {"volume_mode": "ROUND", "depth_axis": "X", "roll": "PLANE", "volume": 1.5, "skew": 0.25}
    assert_near(rig_and_check(pieces, reverse=True, **options), BENT[::-1])
    assert {name: getattr(limb_of(pieces[0]), name) for name in options} == options


def test_points_are_named_clickable_and_beside_their_pieces(scene):
    scene.collection.children.link(collection := bpy.data.collections.new("Character"))
    pieces = pieces_along(BENT, collection=collection)
    pieces[1].name, pieces[2].name = "Fore_left.001", "ü" * 30 + ".R"
    empty("Upper Start.L")
    rig_selected(*pieces)
    points = points_along(pieces)
    names = ["Upper Start 2.L", "Fore.001 Start_left", "ü" * 27 + " Start.R", "ü" * 28 + " End.R"]
    assert [point.name for point in points] == names
    assert all(point.show_in_front and point.users_collection == (collection,) for point in points)
    assert bpy.context.selected_objects == [bpy.context.object] == points[-1:]


@pytest.mark.parametrize("scale", [(1, 1, 1), (-2, 1, 0.5)], ids=str)
@pytest.mark.parametrize("is_posed", [False, True])
def test_a_chain_of_bones_is_disconnected_and_gets_control_bones(scale, is_posed):
    rig, bones = bone_chain(scale=scale, location=(1, 2, 3))
    for bone in rig.pose.bones if is_posed else ():
        bone.rotation_quaternion, bone.location = (1, 0.1, 0.2, 0), (0.1, 0.2, 0)
    joints = [*(position(bone) for bone in bones), under(shown(bones[-1]), (0, bones[-1].bone.length, 0))]
    assert_near(rig_and_check(bones), joints)
    points = points_along(bones)
    assert [point.name for point in points] == ["Upper Start.L", "Fore Start.L", "Hand Start.L", "Hand End.L"]
    assert {(point.parent.name, point.bone.use_deform) for point in points} == {("Chest", False)}
    assert [bone.parent.name for bone in bones] == ["Chest", *NAMES[:2]]
    assert (rig.mode, bpy.context.selected_pose_bones) == ("POSE", points[-1:])
    assert limb_of(bones[0]).volume_mode == "ROUND"


def test_bones_without_parents_are_put_in_order():
    rig = armature(dict(zip("BCA", itertools.pairwise(BENT), strict=True)))
    assert_near(rig_and_check([rig.pose.bones[name] for name in "BCA"]), BENT)


def test_bones_that_skin_a_drawing_are_flat():
    rig, bones = bone_chain()
    skin(card("Sleeve", BENT[0], BENT[-1]), rig, {"Fore.L": range(4)})
    rig_selected(*bones)
    assert (limb_of(bones[0]).volume_mode, limb_of(bones[0]).depth_axis) == ("FLAT", "Y")


def test_rigging_one_side_leaves_the_other_alone_under_x_mirror():
    rig = armature({"Arm.L": BENT[:2], "Arm.R": -BENT[1:3]})
    rig.data.use_mirror_x = True
    for name in ("Arm.L", "Arm.R"):
        rig_selected(rig.pose.bones[name])
    assert_near(joints_along([rig.pose.bones["Arm.L"]]), BENT[:2])
    assert rig.data.use_mirror_x


def assert_refused(owners, cause, **options):
    select(*owners)
    before = state()
    with pytest.raises(RuntimeError, match=cause):
        bpy.ops.tether.rig_limb(**options)
    assert state() == before


def test_objects_that_make_no_limb_are_refused():
    pieces = pieces_along(BENT)
    assert_refused([*pieces, empty("Root")], '"Root" has no paint or shape')
    assert_refused([*pieces, card("Leg", (9, 0, 0), (9, 0, 1))], "no chain")
    assert_refused([card("Floor", (0, 0, 0), (2, 0, 0))], "along its depth axis", depth_axis="X")
    rig_selected(*pieces)
    assert_refused(pieces, "already follows")


def test_bones_that_cannot_follow_are_refused():
    rig, bones = bone_chain()
    assert_refused([rig], "in Pose Mode")
    assert_refused(bones, "Turn Disconnect on", disconnect=False)
    solver = bones[-1].constraints.new("IK")
    solver.target, solver.chain_count = empty("Goal", BENT[-1]), 2
    assert_refused(bones, "IK constraint")
    assert rig.mode == "POSE"


def test_a_fork_of_bones_is_refused():
    rig = armature({"Palm": BENT[:2], "Thumb": (BENT[1], (1, 0, 0), "Palm"), "Finger": (*BENT[1:3], "Palm")})
    assert_refused(list(rig.pose.bones), "no chain")


@pytest.mark.parametrize("is_driven", [False, True])
def test_a_connected_bone_whose_ignored_location_is_animated_is_refused(is_driven):
    _, bones = bone_chain()
    if is_driven:
        drive(bones[1], "location", empty("Slider", (0.3, 0, 0)), "location.x", 0)
    else:
        key(bones[1], "location", {1: (0, 0, 0), 9: (0, 0.3, 0)})
    select(*bones)
    before = state()
    with pytest.raises(RuntimeError, match=r"Fore\.L.*keyed or driven"):
        bpy.ops.tether.rig_limb()
    assert state() == before


def test_a_connected_bone_may_have_location_keys_of_zero():
    _, bones = bone_chain()
    key(bones[1], "location", {1: (0, 0, 0), 9: (1e-7, 0, 0)})
    rig_and_check(bones)
