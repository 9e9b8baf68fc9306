"""Points limbs on characters as they arrive: keyed, imported, bendy, painted, and with hands."""

import itertools

import bpy
import numpy as np
import pytest
import tether
from limb_scenes import (
    card,
    layer_points,
    layered,
    limb_of,
    painted_canvas,
    parent_in_place,
    pill,
    points_of,
    rig_selected,
    under,
)
from scenes import armature, assert_near, codes, empty, key, position, shown, shown_vertices

pytestmark = pytest.mark.usefixtures("scene")

JOINTS = np.array([(0, 0, 0), (1, 0.08, 0), (2, 0, 0), (2.3, 0, 0)])
FLAT = np.array([(0.5, 0, 3), (1.4, 0, 2.4), (2.4, 0, 2.6), (2.7, 0, 2.6)])
NAMES = "Upper", "Fore", "Hand"


def arm(tails=JOINTS[1:], connected=True, **attributes):
    bones = {"Chest": ((0, 0, -1), JOINTS[0])}
    for name, parent, head, tail in zip(NAMES, ("Chest", *NAMES), JOINTS, tails, strict=False):
        bones[name] = (head, tail, parent, connected)
    rig = armature(bones, **attributes)
    return rig, [rig.pose.bones[name] for name in NAMES]


def test_keyed_bones_get_a_warning_that_offers_offset():
    _, bones = arm()
    assert tether.rig_pieces(arm()[1][:2]).warning == ""
    key(bones[0], "rotation_quaternion", {1: (1, 0, 0, 0), 9: (0.87, 0, 0, 0.5)})
    assert "Control to Offset" in tether.rig_pieces(bones[:2]).warning


@pytest.mark.parametrize("tails", [np.add(JOINTS[:3], (0, 0, 0.3)), JOINTS[:3] + 100 * np.diff(JOINTS, axis=0)])
def test_the_tip_is_at_the_childs_head_wherever_an_importer_put_the_tail(tails):
    _, bones = arm(tails, connected=False, scale=(0.01,) * 3)
    assert_near([position(point) * 100 for point in tether.rig_pieces(bones[:2]).controls], JOINTS[:3], 1e-4)


def test_a_twist_bone_does_not_shorten_a_forearm():
    rig = armature({"Fore": JOINTS[1:3], "Twist": (JOINTS[1:3].mean(axis=0), JOINTS[2], "Fore")})
    assert_near(position(tether.rig_pieces([rig.pose.bones["Fore"]]).controls[1]), JOINTS[2])


@pytest.mark.parametrize("longest", [0, 1.5])
@pytest.mark.parametrize("connected", [False, True])
def test_a_hand_bone_stays_on_the_wrist_and_turns_without_stretching(connected, longest):
    rig, bones = arm(connected=connected)
    limb = tether.rig_pieces(bones[:2], distance_max=longest)
    limb.controls[-1].location = (1.5, 1, 0)
    fore, hand = shown(bones[1]), shown(bones[2])
    assert np.linalg.norm(fore[:3, 1]) > 1.49
    assert_near(hand[:3, 3], under(fore, (0, bones[1].bone.length, 0)))
    at_rest = np.array(bones[1].bone.matrix_local.inverted() @ bones[2].bone.matrix_local)[:3, :3]
    assert_near(hand[:3, :3], fore[:3, :3] / np.linalg.norm(fore[:3, :3], axis=0) @ at_rest)
    assert codes(bones[2]) == []
    rig.scale = (2, -1, 0.5)
    assert_near(shown(bones[2]), np.diag((2, -1, 0.5, 1)) @ hand, 1e-4)


def test_a_shoe_follows_the_end_of_its_piece_and_a_stripe_stretches_with_it():
    pieces = [card(name, *ends) for name, ends in zip(NAMES, itertools.pairwise(FLAT), strict=True)]
    stripe = card("Stripe", *(FLAT[1] + np.outer((0.4, 0.6), FLAT[2] - FLAT[1])))
    for child in (pieces[2], stripe):
        parent_in_place(child, pieces[1])
    tip = tether.rig_pieces(pieces[:2], distance_max=2).controls[-1]
    wrist = position(tip)
    tip.location += 3 * (tip.location - points_of(pieces[1])[0].location).orthogonal()
    assert_near(under(shown(pieces[2]), wrist), under(shown(pieces[1]), wrist))
    assert_near(np.linalg.svd(shown(pieces[2])[:3, :3])[1], 1)
    turned = shown(pieces[1])[:3, :3] @ (FLAT[2] - FLAT[1])
    assert_near(shown(pieces[2])[:3, :3] @ (FLAT[2] - FLAT[1]), turned / 2, 1e-3)
    assert_near(shown(stripe), shown(pieces[1]))


def test_a_hand_can_still_become_a_piece_later():
    _, bones = arm()
    tether.rig_pieces(bones[:2])
    tether.rig_pieces(bones[2:])
    assert [each.kind for each in tether.stack(bones[2]).constraints] == ["TWO_POINTS"]


def curve_of(bone):
    evaluated = bone.id_data.evaluated_get(bpy.context.evaluated_depsgraph_get()).pose.bones[bone.name]
    return np.array([evaluated.matrix @ evaluated.bbone_segment_matrix(index, rest=False) for index in range(9)])


def test_b_bones_curve_as_they_did_while_they_were_connected():
    (_, plain), (_, bones) = arm(), arm()
    for bone in (*plain[:2], *bones[:2]):
        bone.bone.bbone_segments = 8
    plain[1].rotation_quaternion = (1, 0, 0, 1)
    wanted = [curve_of(bone) for bone in plain[:2]]
    assert wanted[0][0, :3, 1] @ wanted[0][-1, :3, 1] < 0.9
    tether.rig_pieces(bones[:2]).controls[-1].location = position(plain[2]) - JOINTS[2]
    assert_near([curve_of(bone) for bone in bones[:2]], wanted, 1e-3)


def test_points_stand_on_the_paint_and_not_on_the_canvas():
    pieces = [painted_canvas(name, *ends) for name, ends in zip(NAMES, itertools.pairwise(FLAT[:3]), strict=False)]
    found = np.array([position(point) for point in tether.rig_pieces(pieces).controls])
    assert_near(np.linalg.norm(found - FLAT[:3], axis=1), (0.15, 0, 0.15), 0.03)


def test_bones_that_carry_layers_are_flat():
    rig = armature({"Upper": FLAT[:2], "Fore": (*FLAT[1:3], "Upper")})
    drawing = layered("Drawing", {"Upper": FLAT[:2], "Fore": FLAT[1:3]})
    for name in NAMES[:2]:
        layer = drawing.data.layers[name]
        layer.parent, layer.parent_bone = rig, name
    rig_selected(*rig.pose.bones)
    limb = limb_of(rig.pose.bones["Fore"])
    assert (limb.volume_mode, limb.roll, limb.depth_axis) == ("FLAT", "PLANE", "Y")


def test_layers_follow_points_through_bones():
    drawing = layered("Drawing", {"Upper": FLAT[:2], "Fore": FLAT[1:3]})
    limb = tether.rig_pieces([drawing], layers=["Fore", "Upper"])
    limb.controls[1].location = (0.2, 0, -0.7)
    assert_near(layer_points(drawing, "Fore"), (FLAT[1] + (0.2, 0, -0.7), FLAT[2]), 0.02)


@pytest.mark.parametrize("is_bone", [False, True])
def test_a_two_points_that_was_added_by_hand_gets_its_points(is_bone):
    piece = arm()[1][1] if is_bone else card("Sleeve", *JOINTS[1:3], normal=(0, 0, 1))
    resting = shown(piece)
    first, second = tether.add_points(piece, tether.add(piece, "TWO_POINTS"))
    assert_near([position(first), position(second)], JOINTS[1:3])
    assert_near(shown(piece), resting)
    second.location.x += 1
    assert_near(under(shown(piece) @ np.linalg.inv(resting), JOINTS[2]), JOINTS[2] + (1, 0, 0))
    with pytest.raises(ValueError, match="has both its points"):
        tether.add_points(piece, "Two Points")


def test_only_the_missing_point_is_made_and_at_the_other_end():
    piece, wrist = pill("Sleeve", *FLAT[1:3], radius=0.01), empty("Wrist", FLAT[2])
    bpy.context.view_layer.objects.active = piece
    tether.add(piece, "TWO_POINTS", target=wrist)
    resting = shown_vertices(piece)
    assert bpy.ops.tether.add_points() == {"FINISHED"}
    assert points_of(piece)[0] == wrist
    assert_near(position(points_of(piece)[1]), FLAT[1], 0.011)
    assert_near(shown_vertices(piece), resting)
    assert codes(piece) == []
