"""A whole cut-out: its root, Turn Round, FK, Move Joint, the size of its hands, and the order of its limbs."""

import bpy
import numpy as np
import pytest
import tether
from cutout_scenes import FORMS, PIECES, Cutout, move, state
from limb_scenes import card, layered, painted_canvas, parent_in_place, pill
from scenes import assert_near, codes, empty, key, position, save_and_reload, shown
from tether.addon.api.limb.changes import editing
from tether.addon.data.grease_pencil import name_of

pytestmark = pytest.mark.usefixtures("scene")


def mirrored(points, about):
    return points * (-1, 1, 1) + (2 * about, 0, 0)


def at(frame, cutout):
    bpy.context.scene.frame_set(frame)
    return cutout.all_points()


def knee_side(bones):
    hip, knee, ankle = (position(bones[name]) for name in ("Thigh", "Shin", "Shoe"))
    return np.cross(knee - hip, ankle - hip)[1]


@pytest.mark.parametrize("form", FORMS)
def test_the_root_carries_all_and_turn_round_mirrors_him_where_he_stands(form):
    cutout = Cutout(form)
    bones = cutout.rig_all()
    assert [bone.name for bone in bones if not bone.parent] == ["Root"]
    assert_near(position(bones["Root"])[::2], (2, 0.15), 0.03)
    for name, offset in (("Body", (1, 0, -0.2)), ("Shoe Goal", (1.2, 0, 0)), ("Hand Goal", (0.5, 0, 0.3))):
        move(bones[name], offset)
    key(bones["Root"], "location", {1: (0, 0, 0), 21: (4, 0, 1)})
    before = {frame: at(frame, cutout) for frame in (1, 10, 11, 16, 21)}
    assert_near(before[21], before[1] + (4, 0, 1), 1e-4)
    for frame in (16, 11):  # The later turn first.
        at(frame, cutout)
        tether.turn_round(bones["Root"].id_data)
    assert_near([at(frame, cutout) for frame in (1, 10, 16, 21)], [before[frame] for frame in (1, 10, 16, 21)], 1e-4)
    assert_near(at(11, cutout), mirrored(before[11], position(bones["Body"])[0]), 1e-4)
    assert not any(map(codes, bones))


def test_a_character_from_before_roots_gets_one_when_he_first_turns():
    cutout = Cutout("shapes")
    rig = cutout.rig_all()["Root"].id_data
    with editing(rig) as bones:
        for name in ("Facing", "Root"):
            bones.remove(bones[name])
    move(rig.pose.bones["Body"], (0.2, 0, -0.3))
    before = cutout.all_points()
    tether.turn_round(rig, key=False)
    assert_near(cutout.all_points(), mirrored(before, 2.2), 1e-4)
    assert not rig.animation_data


def test_rig_character_is_not_offered_for_a_cutout():
    bpy.context.view_layer.objects.active = Cutout("shapes").rig("FK", "Head").pieces[0].id_data
    assert bpy.ops.tether.turn_round.poll()
    assert not bpy.ops.tether.rig_character.poll()


def test_a_limb_can_be_rigged_after_a_turn():
    cutout = Cutout("shapes")
    rig = cutout.rig("FK", "Head").pieces[0].id_data
    tether.turn_round(rig, key=False)
    before = [cutout.points(name) for name in ("Thigh", "Shoe", "Hand")]
    cutout.rig("HOSE", "Arm", "Hand")
    move(cutout.rig("IK", "Thigh", "Shin", "Shoe").controls[0], (0, 0, 0))
    assert_near([cutout.points(name) for name in ("Thigh", "Shoe", "Hand")], before, 1e-4)
    move(rig.pose.bones["Body"], (0, 0, -0.3))
    assert position(rig.pose.bones["Shin"])[0] < 1.7


def test_a_body_that_is_scaled_by_minus_one_mirrors_its_shoes():
    cutout = Cutout("shapes")
    bones = cutout.rig_all()
    bones["Body"].location.z = -0.2
    before = [cutout.points(name) for name in ("Thigh", "Shin", "Shoe")]
    bones["Body"].scale.x = -1
    assert_near([cutout.points(name) for name in ("Thigh", "Shin", "Shoe")], mirrored(np.array(before), 2), 1e-3)


@pytest.mark.parametrize("is_turned", [False, True])
@pytest.mark.parametrize(("end", "scale"), [("Hand", (2, 2, 2)), ("Shoe", (1, 1.5, 0.5)), ("Hand", (1, 1, -1))])
def test_a_goal_scales_and_flips_its_end_and_match_keeps_that(end, scale, is_turned):
    cutout = Cutout("shapes")
    bones = cutout.rig_all()
    if is_turned:
        tether.turn_round(bones[end].id_data, key=False)
    goal = bones[f"{end} Goal"]
    move(goal, (0, 0, 0.05) if end == "Shoe" else (0.3 if is_turned else -0.3, 0, 0))
    goal.rotation_euler.x = 0.4
    above, plain = shown(bones[end].parent), shown(bones[end])
    goal.scale = scale
    for to in (None, "FK", "IK"):
        assert to is None or tether.match(bones[end], to) < 1e-3
        assert_near([shown(bones[end]), shown(bones[end].parent)], [plain @ np.diag((*scale, 1)), above], 1e-3)


@pytest.mark.parametrize("form", FORMS)
def test_a_head_turns_at_its_neck_and_the_neck_can_be_moved(form):
    cutout = Cutout(form)
    resting = cutout.all_points()
    limb = cutout.rig("FK", "Head")
    (head,) = limb.controls
    assert (limb.constraints, head.parent.name) == ([], "Body")
    assert_near(position(head)[::2], (2, 2.575), 0.02)
    tether.move_joint(head, (2.1, 5, 2.7))
    assert_near(cutout.all_points(), resting, 1e-4)
    drawn, head = cutout.points("Head"), head.id_data.pose.bones["Head"]
    head.rotation_euler.x = np.pi
    assert_near(cutout.points("Head"), drawn * (-1, 1, -1) + (4.2, 0, 5.4), 1e-4)


def test_a_hat_layer_hangs_from_the_head_and_a_tail_turns_at_its_root():
    strokes = {name: PIECES[name] for name in ("Body", "Head")} | {"Hat": ((2, 0, 3.15), (2, 0, 3.5))}
    strokes |= {"Tail": ((1.8, 0, 1.7), (1.3, 0, 1.7)), "Tip": ((1.3, 0, 1.7), (0.9, 0, 2))}
    drawing = layered("Drawing", strokes)
    tether.rig_pieces([drawing], "FK", layers=["Head"])
    hat = tether.rig_pieces([drawing], "FK", layers=["Hat"]).pieces[0]
    assert hat.parent.name == "Head"
    assert_near(position(hat), (2, 0, 3.05), 0.02)
    tail = tether.rig_pieces([drawing], "FK", layers=["Tip", "Tail"]).pieces
    assert_near([position(bone) for bone in tail], [(1.9, 0, 1.7), (1.3, 0, 1.7)], 0.05)


@pytest.mark.parametrize("form", ["shapes", "layers"])
def test_any_joint_of_a_limb_moves_without_its_art(form):
    cutout = Cutout(form)
    rig = cutout.rig_all()["Root"].id_data
    resting = cutout.all_points()
    for name, joint, offset in (
        ("Shin", "Shin", (-0.03, 0, 0.1)),
        ("Thigh", "Thigh", (0.05, 0, 0)),
        ("Shoe Goal", "Shoe", (0.05, 0, -0.05)),
        ("Shin", "Shin", (-0.2, 0, 0)),
        ("Shin Pole", "Shin", (0.3, 0, 0)),
        ("Arm 1", "Arm 1", (0.1, 0, 0.05)),
        ("Hand Goal", "Hand", (-0.1, 0, 0.05)),
        ("Body", "Body", (0, 0, 0.2)),
        ("Root", "Root", (0.3, 0, 0)),
    ):
        place = position(rig.pose.bones[joint]) + offset
        tether.move_joint(rig.pose.bones[name], place)
        assert_near(position(rig.pose.bones[joint]), place, 1e-3)
        assert_near(cutout.all_points(), resting, 2e-3)
    before = state()
    with pytest.raises(ValueError, match="would have no length"):
        tether.move_joint(rig.pose.bones["Shin"], position(rig.pose.bones["Thigh"]))
    assert state() == before


@pytest.mark.parametrize("form", FORMS)
def test_a_limb_is_keyed_in_front_and_behind(form, tmp_path):
    cutout = Cutout(form)
    bones = cutout.rig_all()
    if form == "layers" and bpy.app.version < (4, 5):
        with pytest.raises(ValueError, match="order of layers"):
            tether.set_order(bones["Hand"], "FRONT")
        return
    resting = cutout.all_points()
    for frame, orders in ((1, ("DRAWN", "DRAWN")), (5, ("BEHIND", "FRONT"))):
        for name, order in zip(("Arm 3", "Shoe Goal"), orders, strict=True):
            tether.set_order(bones[name], order).keyframe_insert('["Order"]', frame=frame)
    save_and_reload(tmp_path / "order.blend")
    cutout.drawing = bpy.data.objects["Body"]

    def stack():
        if form != "layers":
            return sorted(PIECES, key=lambda name: -cutout.points(name)[0, 1])
        return list(map(name_of, cutout.drawing.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.layers))

    assert_near(at(4, cutout), resting, 1e-4)
    assert stack() == list(PIECES)
    assert_near(at(5, cutout)[:, ::2], resting[:, ::2], 1e-4)
    assert stack() == ["Arm", "Hand", "Body", "Head", "Thigh", "Shin", "Shoe"]
    shoe = bpy.data.objects[bpy.data.armatures[0].name].pose.bones["Shoe"]
    assert max(tether.match(shoe, "FK"), tether.match(shoe, "IK")) < 1e-3


def test_knees_and_elbows_keep_their_side_on_a_walk_and_round_a_full_swing():
    cutout = Cutout("shapes")
    bones = cutout.rig_all()
    move(bones["Body"], (0, 0, -0.2))
    side = knee_side(bones)
    for _ in range(3):
        for name in ("Body", "Shoe Goal"):
            move(bones[name], (1.2, 0, 0))
        assert_near(knee_side(bones), side, 1e-3)
    for angle in np.radians(np.arange(0, 361, 15)):
        place = position(bones["Thigh"]) + np.array((np.sin(angle), 0, -np.cos(angle)))
        move(bones["Shoe Goal"], place - position(bones["Shoe Goal"]))
        assert_near(knee_side(bones), side, 1e-3)


@pytest.mark.parametrize("toes", [-1, 1])
@pytest.mark.parametrize("off", [0.03, 0.07, 0.12])
@pytest.mark.parametrize("make", [pill, card])
def test_a_straight_leg_of_untidy_pieces_bends_towards_its_toes(make, off, toes):
    thigh, shin = make("Thigh", (0, 0, 1.3), (0, 0, 0.7)), make("Shin", (-toes * off, 0, 0.8), (-toes * off, 0, 0.2))
    shoe = make("Shoe", (toes * off, 0, 0.15), (toes * 0.45, 0, 0.15))
    limb = tether.rig_pieces([thigh, shin, shoe], "IK")
    assert_near([shown(each) for each in (thigh, shin, shoe)], [np.eye(4)] * 3, 1e-4)
    move(limb.controls[0], (0, 0, 0.4))
    assert toes * position(limb.pieces[1])[0] > 0.25


def test_the_toes_of_a_picture_are_in_its_paint_and_not_in_the_middle_of_its_canvas():
    ends = {name: np.add(PIECES[name], (1, 0, 0)) for name in ("Thigh", "Shin", "Shoe")}
    limb = tether.rig_pieces([painted_canvas(name, *each, pixels=128) for name, each in ends.items()], "IK")
    move(limb.controls[0], (0, 0, 0.4))
    assert position(limb.pieces[1])[0] > 3.25


def test_a_head_sits_on_its_body_and_not_on_a_wide_hat():
    strokes = {name: PIECES[name] for name in ("Body", "Head")} | {"Hat": ((1.4, 0, 3), (2.6, 0, 3), (2, 0, 3.8))}
    head = tether.rig_pieces([layered("Drawing", strokes)], "FK", layers=["Head"]).pieces[0]
    assert_near(position(head), (2, 0, 2.575), 0.02)


def test_bad_input_names_its_cause_and_changes_nothing():
    cutout = Cutout("shapes")
    blank, other = painted_canvas("Blank", (9, 0, 9), (9, 0, 8)), empty("Other")
    parent_in_place(blank, bpy.data.objects["Body"])
    head = cutout.rig("FK", "Head").pieces[0]
    before = state()
    for cause, call in (
        ("has no paint", lambda: tether.rig_pieces([blank], "FK")),
        ("has no paint", lambda: cutout.rig("IK", "Thigh", "Shin", "Blank")),
        ("is an armature. Deselect it", lambda: tether.rig_pieces([blank, head.id_data], "FK")),
        ("no setting 'volume'", lambda: cutout.rig("FK", "Hand", volume=1)),
        ("There is no", lambda: cutout.rig("FK", "Hand", parent="Nose")),
        ("FK is for art", lambda: tether.rig_pieces([head], "FK")),
        ("rigged already", lambda: cutout.rig("FK", "Head")),
        ("must be an armature", lambda: tether.turn_round(other)),
        ("three numbers", lambda: tether.move_joint(head, (0, np.nan, 0))),
        ("is no bone", lambda: tether.move_joint(other, (0, 0, 0))),
        ("choose from BEHIND", lambda: tether.set_order(head, "UP")),
        ("no part of a cut-out's limb", lambda: tether.set_order(head.parent, "FRONT")),
    ):
        with pytest.raises(ValueError, match=cause):
            call()
        assert state() == before


def test_a_drawing_whose_origin_is_between_its_feet_leans_from_its_middle():
    drawing = layered("Body", {name: np.subtract(ends, (2.3, 0, 0.4)) for name, ends in PIECES.items()})
    thigh = tether.rig_pieces([drawing], "IK", layers=("Thigh", "Shin", "Shoe")).pieces[0]
    assert_near(position(thigh.parent)[2], 1.3, 0.3)
