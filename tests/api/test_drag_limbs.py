"""Pieces, members and art hand a drag over to the handles that move them."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, channels, grab, ortho
from hand_support import ik_arm, points_arm
from limb_scenes import card, parent_in_place
from mathutils import Matrix
from scenes import armature, assert_near, empty, key, leash, position, shown, skin, upright
from tether.addon.api.drag.owners import suited_mode

pytestmark = pytest.mark.usefixtures("scene")
VIEW = ortho(FRONT)


def swing(owner, start, end):
    drag = grab(owner, VIEW, at=start, mode="ROTATE")
    drag.to(end)
    drag.confirm()
    return drag


def test_a_shoe_moves_its_point_but_art_with_a_stack_or_a_plain_parent_moves_itself():
    _, _, (_, _, wrist) = points_arm()
    shoe, lace, charm, door = (card(name, (0, 0, 0), (0.3, 0, 0)) for name in ("Shoe", "Lace", "Charm", "Door"))
    shoe.parent, lace.parent, charm.parent, door.parent = wrist, shoe, wrist, empty("House")
    leash(charm)
    assert [grab(each).owners for each in (shoe, lace, charm, door)] == [[wrist], [wrist], [charm], [door]]
    before = channels(shoe)
    grab(shoe, VIEW).to((2, 0, 1))
    assert_near(position(wrist), (2, 0, 1))
    assert channels(shoe) == before


@pytest.mark.parametrize("scale", [1, -1])
def test_turning_a_piece_swings_the_limb_from_its_joint(scale):
    upper, fore, points = points_arm()
    root = empty("Root", scale=(scale, 1, 1))
    for point in points:
        parent_in_place(point, root)
    shoe = card("Shoe", (0, 0, 0), (0.3, 0, 0), parent=points[2])
    before = channels(upper)
    swing(fore, (1.5, 0, 0), (1, 0, 1))
    assert_near([position(each) for each in points], [(0, 0, 0), (1, 0, 0), (1, 0, 1)])
    assert_near(shown(shoe)[:3, 0], (0, 0, 1))
    swing([upper, fore], (0.5, 0, 0), (0, 0, -1))
    assert_near([position(each) for each in points], [(0, 0, 0), (0, 0, -1), (1, 0, -1)])
    assert channels(upper) == before


def test_three_points_give_the_nearest():
    torso, points = empty("Torso"), [empty(location=each) for each in ((0, 0, 0), (1, 0, 2), (-1, 0, 2))]
    tether.add(torso, "THREE_POINTS", target=points[0], second_target=points[1], third_target=points[2])
    assert [grab(torso, VIEW, at=position(each) * 0.7).owners[0] for each in points] == points


def test_another_add_ons_kind_names_its_own_handles():
    class Shadow(tether.PositionConstraint):
        kind, label, settings = "SHADOW", "Shadow", {"caster": tether.Reference("Caster", "What casts it")}

        def constrain(self, positions, step):
            return step.frames["caster"][:, :3, 3] * (1, 1, 0)

        def drag_handles(self, constraint):
            return ("caster",)

    tether.register_kind(Shadow)
    try:
        shadow, caster = empty("Shadow"), empty("Caster", (0, 0, 3))
        tether.add(shadow, "SHADOW", caster=caster)
        assert_near(grab(shadow).to((1, 2, 0)), (1, 2, 0))
        assert_near(caster.location, (1, 2, 3))
    finally:
        tether.unregister_kind(Shadow)


@pytest.mark.parametrize("part", ["Upper", "Fore", "Hand"])
def test_any_part_of_an_ik_limb_and_its_art_move_the_goal(part):
    bones, art = ik_arm()
    for grabbed in (bones[part], art[part]):
        assert suited_mode(grabbed) == "MOVE"
        drag = grab(grabbed, VIEW, at=(1, 0, 0))
        drag.to((0.5, 0, 0.5))
        assert drag.owners == [bones["Goal"]]
        assert_near(position(bones["Hand"]), (1.5, 0, 0.5), 1e-4)
        drag.cancel()


def test_in_fk_a_piece_swings_from_its_joint():
    bones, art = ik_arm(ik=0)
    assert {suited_mode(each) for each in (*art.values(), bones["Upper"])} == {"ROTATE"}
    assert swing(art["Upper"], (1, 0, 0), (0, 0, 1)).owners == [bones["Upper"]]
    assert_near([position(bones[name]) for name in ("Upper", "Hand", "Goal")], [(0, 0, 0), (0, 0, 2), (2, 0, 0)])


def test_in_ik_turning_a_piece_swings_the_goal_and_pole():
    bones, _ = ik_arm()
    swing(bones["Upper"], (1, 0, 0), (0, 0, 1))
    assert_near([position(bones[name]) for name in ("Fore", "Hand")], [(0.3, 0, 1), (0, 0, 2)], 1e-4)


@pytest.mark.parametrize("end_rotation", ["KEEP", "TARGET", "FOLLOW"])
def test_a_hand_on_a_bent_arm_turns_with_the_pointer(end_rotation):
    bones, _ = ik_arm(end_rotation=end_rotation)
    bones["Goal"].location = (-1.2, 0.9, 0.6)
    before, wrist = shown(bones["Hand"]), position(bones["Hand"])
    swing(bones["Hand"], np.add(wrist, (1, 0, 0)), np.add(wrist, (0, 0, 1)))
    assert_near(shown(bones["Hand"])[:3, :3], np.array(Matrix.Rotation(-math.pi / 2, 3, "Y")) @ before[:3, :3], 1e-4)


def test_a_skin_hands_over_where_a_limb_deforms_it():
    bones, _ = ik_arm()
    rig = bones["Hand"].id_data
    body = card("Body", (-2, 0, 0), (2, 0, 0), 1)
    skin(body, rig, {"Pole": (0, 3), "Fore": (1, 2)})
    assert [grab(body, VIEW, at=(x, 0, 0)).owners for x in (1.5, -1.5)] == [[bones["Goal"]], [body]]


def test_art_turns_the_bone_that_it_hangs_from():
    bone = armature({"Head": upright(0, 0, 1)}).pose.bones[0]
    parent_in_place(hat := card("Hat", (0, 0, 2), (1, 0, 2)), bone)
    assert swing(hat, (0, 0, 2), (1, 0, 1)).owners == [bone]


def test_clamp_keys_stops_a_limited_knee_in_fk_and_leaves_a_bent_limb_alone():
    for ik, expected in ((0, 1), (1, 0)):
        bones, _ = ik_arm(ik=ik)
        fore = bones["Fore"]
        fore.rotation_mode = "XYZ"
        key(fore, "rotation_euler", {1: (1.5, 0, 0)})
        bones["Goal"].location = (-1.2, 0, 0)
        tether.add(fore, "LIMIT_ROTATION")
        bpy.context.scene.frame_set(1)
        before = [shown(each) for each in bones]
        assert tether.clamp_keys(fore) == expected
        assert_near([shown(each) for each in bones], before, 1e-4)
