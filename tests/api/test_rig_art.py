"""Rig Limb with IK on art: meshes, image planes, Grease Pencil objects and layers."""

import itertools

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import card, layer_points, layered, painted_canvas, parent_in_place, pill, select, tube, under
from mathutils import Matrix, Vector
from scenes import assert_near, at_frame, codes, cube, empty, key, position, save_and_reload, shown, shown_vertices
from tether.addon.api.limb.carried import bones_carrying
from tether.addon.api.limb.layers import bone_of_layer

pytestmark = pytest.mark.usefixtures("scene")

ARM = np.array([(0.8, 0, 3), (1.6, 0, 2.4), (2.5, 0, 2.6), (2.8, 0, 2.6)])
LEG = np.array([(0.6, 0, 2), (0.6, 0, 1.1), (0.6, 0, 0.3), (0.95, 0, 0.3)])
SPINE = np.array([(0.6, 0, 2.1), (0.6, 0, 3)])
NAMES = "Upper.L", "Lower.L", "End.L"


def thick_stroke(name, start, end):
    return layered(name, {"Lines": (start, end)})


def overlapping_card(name, start, end):
    return card(name, start, end, overlap=0.15)


def drawn(joints, make=pill, body=None):
    pieces = [make(name, *ends) for name, ends in zip(NAMES, itertools.pairwise(joints), strict=True)]
    for piece in pieces if body else ():
        parent_in_place(piece, body)
    return pieces


def joints_of(limb):
    return np.array([position(bone) for bone in limb.pieces])


def move(control, offset):
    """Move a control through the world."""
    rig = control.id_data
    matrix = Matrix((np.linalg.inv(shown(rig)) @ np.array(Matrix.Translation(offset)) @ shown(control)).tolist())
    control.matrix = matrix
    bpy.context.view_layer.update()


def state():
    objects = [(each.name, each.parent, each.parent_type, len(each.modifiers)) for each in bpy.data.objects]
    return objects, len(bpy.data.armatures), len(bpy.data.meshes), [shown(each).tolist() for each in bpy.data.objects]


@pytest.mark.parametrize("joints", [ARM, LEG], ids=["arm", "leg"])
@pytest.mark.parametrize("make", [pill, painted_canvas, thick_stroke])
def test_joints_are_at_the_centers_of_the_caps_and_the_art_holds_on_to_them(make, joints):
    pieces = drawn(joints, make)
    resting = np.array([shown(piece) for piece in pieces])
    limb = tether.rig_pieces(pieces[::-1], "IK")
    found = joints_of(limb)
    assert_near(found, joints[:3], 0.025)
    assert_near([shown(piece) for piece in pieces], resting, 1e-4)
    assert (limb.constraints[0].planar, limb.constraints[0].volume_mode, limb.warning) == (True, "FLAT", "")
    assert [bones_carrying(piece)[0].bone for piece in pieces] == list(NAMES)
    for offset in ((-0.3, 0, 0.4), (2, 0, -2)):
        move(limb.controls[0], offset)
        changes = [shown(piece) for piece in pieces] @ np.linalg.inv(resting)
        assert_near(under(changes[0], found[:2]), [found[0], under(changes[1], found[1])], 1e-4)
        assert_near([under(change, found[2]) for change in changes[1:]], [position(limb.controls[0])] * 2, 1e-4)
        assert_near(changes[2][:3, :3], np.eye(3), 1e-4)


def test_square_pieces_hinge_in_the_middle_of_their_overlap_or_where_they_meet():
    assert_near(joints_of(tether.rig_pieces(drawn(ARM, overlapping_card), "IK"))[1:], ARM[1:3], 0.02)
    assert_near(joints_of(tether.rig_pieces(drawn(ARM, card), "IK")), ARM[:3], 0.02)


def test_an_origin_that_was_moved_to_a_joint_is_the_joint():
    origins = [ARM[0] + (0.05, 0, 0.08), ARM[1:3].mean(axis=0), (9, 0, 9)]
    ends = zip(NAMES, itertools.pairwise(ARM), origins, strict=True)
    limb = tether.rig_pieces([pill(name, *each, location=origin) for name, each, origin in ends], "IK")
    assert_near(joints_of(limb), [origins[0], *ARM[1:3]], 0.01)


def test_round_art_gets_a_round_limb_whose_knee_points_at_its_toes():
    joints = [*LEG[:3], LEG[2] + (0, -0.6, 0)]
    limb = tether.rig_pieces(drawn(joints, tube), "IK")
    assert (limb.constraints[0].planar, limb.constraints[0].volume_mode) == (False, "ROUND")
    move(limb.controls[0], (0, 0, 0.5))
    assert_near(joints_of(limb)[1, 0], 0.6, 1e-3)
    assert joints_of(limb)[1, 1] < -0.4


@pytest.mark.parametrize("toes", [-1, 1])
def test_a_straight_drawn_leg_bends_towards_its_toes(toes):
    limb = tether.rig_pieces(drawn(np.array([*LEG[:3], LEG[2] + (0.35 * toes, 0, 0)])), "IK")
    move(limb.controls[0], (0, 0, 0.5))
    assert toes * (joints_of(limb)[1, 0] - 0.6) > 0.4


@pytest.mark.parametrize("turn", [0, 0.6, np.pi / 2])
def test_every_piece_stays_at_its_depth_whichever_way_the_art_faces(turn):
    pieces, facing = drawn(LEG), Matrix.Rotation(turn, 4, "Z")
    for layer, piece in enumerate(pieces):
        piece.matrix_world = facing @ Matrix.Translation((0, -0.02 * layer, 0))
    limb = tether.rig_pieces(pieces, "IK")
    for offset in ((0, 0, 0.6), (-2, 0, 2)):
        move(limb.controls[0], facing @ Vector(offset))
        for layer, piece in enumerate(pieces):
            assert_near(under(facing.inverted(), shown_vertices(piece))[:, 1], -0.02 * layer, 1e-4)


@pytest.mark.parametrize("scale", [None, (1, 1, 1), (-1, 1, 1), (0.01, 0.01, 0.01), (2, 1, 0.5)], ids=str)
def test_limbs_share_one_armature_and_feet_stay_down_as_the_body_moves(scale):
    body = pill("Body", *SPINE, radius=0.4, location=SPINE[0])
    arm, leg = drawn(ARM, body=body), drawn(LEG, body=body)
    if scale:
        body.parent = empty("Character", (1, 2, 3), scale=scale)
    resting = np.array([shown(each) for each in (body, *arm, *leg)])
    limbs = [tether.rig_pieces(pieces, "IK") for pieces in (arm, leg)]
    assert_near([shown(each) for each in (body, *arm, *leg)], resting, 1e-4)
    (rig,) = {limb.pieces[0].id_data for limb in limbs}
    rig.pose.bones["Body"].location.z = -0.5
    assert_near(position(body) - resting[0, :3, 3], (0, 0, -0.5 * (scale or (1, 1, 1))[2]))
    assert_near(shown(leg[2]), resting[-1], 1e-4)
    assert_near(under(shown(leg[0]) @ np.linalg.inv(resting[4]), under(resting[4], LEG[0])),
                under(shown(body) @ np.linalg.inv(resting[0]), under(resting[4], LEG[0])), 0.01)  # fmt: skip


def test_a_limb_can_be_added_while_the_body_is_posed():
    body = pill("Body", *SPINE, radius=0.4)
    arm, leg = drawn(ARM, body=body), drawn(LEG, body=body)
    hips = tether.rig_pieces(arm, "IK").pieces[0].parent
    hips.location.z, hips.rotation_euler.y = -0.3, 0.4
    resting = [shown(piece) for piece in leg]
    assert tether.rig_pieces(leg, "IK").constraints[0].ik == 1
    assert_near([shown(piece) for piece in leg], resting, 1e-4)


def test_a_keyed_body_keeps_its_keys_and_carries_its_limbs():
    body = pill("Body", *SPINE, radius=0.4)
    arm, leg = drawn(ARM, body=body), drawn(LEG, body=body)
    key(body, "location", {1: (0, 0, 0), 9: (0, 0, -0.5)})
    before = [at_frame(frame, body, *arm, *leg) for frame in (9, 1)]
    limbs = [tether.rig_pieces(pieces, "IK") for pieces in (arm, leg)]
    assert len(bpy.data.armatures) == 1
    assert_near([at_frame(frame, body, *arm, *leg) for frame in (9, 1)], before, 1e-4)
    tether.stack(limbs[1].pieces[-1]).constraints[0].ik = 1
    assert_near(at_frame(9, leg[2])[0], before[1][-1], 1e-4)


def test_loose_limbs_join_the_character_beside_them_and_no_other():
    rigs = [tether.rig_pieces(drawn(joints), "IK").pieces[0].id_data for joints in (ARM, LEG, np.add(LEG, (20, 0, 0)))]
    assert rigs[0] == rigs[1] != rigs[2]


@pytest.mark.parametrize("is_placed", [False, True])
def test_layers_of_one_object_become_limbs(is_placed, tmp_path):
    strokes = {"Body": SPINE}
    for part, joints in (("Arm", ARM), ("Leg", LEG)):
        strokes |= {f"{part} {index}": joints[index : index + 2] for index in range(3)}
    drawing = layered("Drawing", strokes)
    if is_placed:
        drawing.location, drawing.scale, drawing.rotation_euler.y = (1, 2, 3), (2, 2, 2), 0.3
        if not (4, 3) <= bpy.app.version < (4, 5):
            drawing.data.layers["Leg 1"].scale = (1, 1, 1.001)
    resting = np.array([layer_points(drawing, name) for name in strokes])
    select(drawing)
    bpy.ops.tether.rig_limb(control="IK", layers=[{"name": f"Arm {index}"} for index in (1, 0, 2)])
    assert [bone.name for bone in bpy.context.selected_pose_bones] == ["Arm 2 Goal"]
    leg = tether.rig_pieces([drawing], "IK", layers=[f"Leg {index}" for index in range(3)])
    assert_near([layer_points(drawing, name) for name in strokes], resting, 1e-4)
    assert_near(joints_of(leg), resting[4:, 0], 0.02)
    move(leg.pieces[0].parent, (0, 0, -0.5))
    assert_near(layer_points(drawing, "Body"), resting[0] - (0, 0, 0.5), 1e-4)
    assert_near(layer_points(drawing, "Leg 0")[0], resting[4, 0] - (0, 0, 0.5), 0.02)
    assert_near(layer_points(drawing, "Leg 0")[1], layer_points(drawing, "Leg 1")[0], 0.02)
    assert_near(layer_points(drawing, "Leg 2"), resting[6], 1e-4)
    drawing.location.y += 1
    assert_near(layer_points(drawing, "Leg 2"), resting[6], 1e-4)
    save_and_reload(tmp_path / "drawing.blend")
    assert_near(layer_points(bpy.data.objects["Drawing"], "Leg 2"), resting[6], 1e-4)


def layered_arm():
    drawing = layered("Drawing", {f"Arm {index}": ARM[index : index + 2] for index in range(3)})
    return drawing, tether.rig_pieces([drawing], "IK", layers=[f"Arm {index}" for index in range(3)])


def test_layers_follow_their_bones_through_a_rename():
    drawing, arm = layered_arm()
    move(arm.controls[0], (0, 0, 0.4))
    posed = [layer_points(drawing, f"Arm {index}") for index in range(3)]
    for piece in arm.pieces:
        piece.bone.name += ".L"
    assert_near([layer_points(drawing, f"Arm {index}") for index in range(3)], posed, 1e-4)
    move(arm.controls[0], (0, 0, -0.1))
    assert_near(layer_points(drawing, "Arm 2")[0], posed[2][0] - (0, 0, 0.1), 0.02)


def test_layers_let_go_of_a_rig_that_is_removed(tmp_path):
    layered_arm()
    save_and_reload(tmp_path / "drawing.blend")
    drawing = bpy.data.objects["Drawing"]
    strokes, rig = drawing.data, drawing.parent
    bpy.data.objects.remove(drawing)
    bpy.data.objects.remove(rig)
    assert [layer.parent for layer in strokes.layers] == [None] * 3


@pytest.mark.skipif(bpy.app.version < (4, 4), reason="Python can group layers from Blender 4.4 on")
def test_a_group_of_layers_is_one_piece():
    drawing = layered("Drawing", {"Lines": ARM[:2], "Fill": ARM[:2], "Fore": ARM[1:3], "Hand": ARM[2:]})
    group = drawing.data.layer_groups.new("Upper")
    for name in ("Lines", "Fill"):
        drawing.data.layers.move_to_layer_group(drawing.data.layers[name], group)
    tether.rig_pieces([drawing], "IK", layers=["Upper", "Fore", "Hand"])
    assert [bone_of_layer(drawing.data.layers[name]).bone for name in ("Lines", "Fill", "Fore")] == [
        "Upper",
        "Upper",
        "Fore",
    ]


def test_bendy_art_curves_through_the_elbow_with_no_gap():
    pieces = drawn(LEG, card)
    corners = [shown_vertices(piece) for piece in pieces]
    limb = tether.rig_pieces(pieces, "IK", bendy=True)
    assert_near([shown_vertices(piece)[:4] for piece in pieces], corners, 1e-4)
    move(limb.controls[0], (0, 0, 0.5))
    upper, lower = (shown_vertices(piece) for piece in pieces[:2])
    assert_near(upper[[1, 2]], lower[[0, 3]], 0.02)  # Rigid cards would open by 0.2 here.
    assert codes(limb.pieces[-1]) == []


def test_bendy_strokes_curve():
    pieces = drawn(LEG, thick_stroke)
    move(tether.rig_pieces(pieces, "IK", bendy=True).controls[0], (0, 0, 0.5))
    steps = np.diff(layer_points(pieces[0], "Lines"), axis=0)
    steps /= np.linalg.norm(steps, axis=1)[:, None]
    assert steps[0] @ steps[-1] < 0.9


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda pieces: tether.rig_pieces(pieces[:1], "IK"), "select the hand or foot too"),
        (lambda pieces: tether.rig_pieces(pieces, "SPLINE"), "choose from POINTS, IK"),
        (lambda pieces: tether.rig_pieces(pieces, "IK", skew=1), "Unknown setting 'skew'"),
        (lambda pieces: tether.rig_pieces(pieces, "IK", chain_length=1), "comes from the pieces"),
        (lambda pieces: tether.rig_pieces(pieces, "IK", point_size=0), "above 0"),
        (lambda pieces: tether.rig_pieces(pieces, "IK", layers=["A"]), "one Grease Pencil object"),
        (lambda pieces: tether.rig_pieces(pieces, "IK", bendy=True, volume_min=3), "Min Width is above"),
    ],
)
def test_a_refused_limb_names_its_cause_and_changes_nothing(call, cause):
    body = pill("Body", *SPINE, radius=0.4, location=(1, 2, 3))
    pieces = drawn(ARM, body=body)
    before = state()
    with pytest.raises(ValueError, match=cause):
        call(pieces)
    assert state() == before


def test_refused_layers_are_left_as_they_were():
    drawing = layered("Drawing", dict(zip("ABC", itertools.pairwise(ARM), strict=True)), location=(1, 2, 3))
    before = state(), [layer_points(drawing, name).tolist() for name in "ABC"]
    for cause, options in (
        ("There is no layer", {"layers": ["A", "D"]}),
        ("twice", {"layers": ["A", "A"]}),
        ("list of names", {"layers": "AB"}),
        ("Min Width is above", {"layers": list("ABC"), "volume_min": 3}),
    ):
        with pytest.raises(ValueError, match=cause):
            tether.rig_pieces([drawing], "IK", **options)
        assert (state(), [layer_points(drawing, name).tolist() for name in "ABC"]) == before


def test_art_that_is_keyed_or_rigged_already_is_refused():
    pieces = drawn(ARM)
    tether.rig_pieces(pieces, "IK")
    with pytest.raises(ValueError, match="already hang from bones"):
        tether.rig_pieces(pieces, "IK")
    pieces = drawn(LEG)
    key(pieces[1], "rotation_euler", {1: (0, 0, 0), 9: (0, 1, 0)})
    with pytest.raises(ValueError, match="has keys"):
        tether.rig_pieces(pieces, "IK")


@pytest.mark.parametrize(
    "joints",
    [
        [(0, 0, 3), (0.5, 0, 2.2), (-0.2, 0, 1.5), (0.1, 0, 0.6), (0.4, 0, 0.6)],
        [(0, 0, 3), (0.1, 0, 2.2), (-0.2, 0, 1.5), (0.9, 0, 0.9), (1.2, 0, 0.8)],
        [(0, 0, 3), (0, 0, 2.3), (0, 0, 1.6), (0, 0, 0.9), (0.3, 0, 0.9)],
        [(0, 0, 3), (0.5, 0, 2.2), (0.8, 0, 2.2)],
    ],
    ids=["dog", "crossing", "straight", "one segment"],
)
def test_limbs_of_any_length_stay_as_they_are_drawn_and_then_follow(joints):
    pieces = [pill('Pa"rt]', *ends) for ends in itertools.pairwise(joints)]
    pieces[1].hide_set(True)
    limb = tether.rig_pieces(pieces, "IK")
    assert_near(joints_of(limb), joints[:-1], 0.02)
    assert_near([shown(piece) for piece in pieces], [np.eye(4)] * len(pieces), 1e-4)
    move(limb.controls[0], (1, 0, 0.5))
    assert_near(position(pieces[-1]), (1, 0, 0.5), 1e-4)


@pytest.mark.parametrize("depths", [(1, 0, 0.4), (0.1, 1.5, 0.6), (0.5, 0.5, 0.5)], ids=str)
def test_roughly_placed_boxes_are_joined_inside_their_overlaps_with_the_small_one_as_the_hand(depths):
    spans = ((-5, -2.8), (-3.1, -1), (-1.2, -0.5))
    pieces = [
        cube(name, 0.5, location=((left + right) / 2, -depth / 2, 1 + 0.1 * index), scale=(right - left, depth, 0.5))
        for index, (name, (left, right), depth) in enumerate(zip(NAMES, spans, depths, strict=True))
    ]
    bpy.context.view_layer.update()
    pieces[1].data.transform(pieces[1].matrix_world)
    pieces[1].matrix_world = Matrix()
    limb = tether.rig_pieces(pieces, "IK")
    assert [bone.name for bone in limb.pieces] == list(NAMES)
    assert_near(joints_of(limb)[1:, ::2], [(-2.95, 1.05), (-1.1, 1.15)], 0.1)
