"""Whose channels a drag writes, and what happens when they go away."""

import math

import bpy
import pytest
import tether
from drag_support import FRONT, channels, grab, ortho, perspective, round_z
from limb_scenes import unit_limb
from scenes import armature, assert_near, empty, leash, position, shown, upright
from tether.addon.api.drag.owners import suited_mode

pytestmark = pytest.mark.usefixtures("scene")
RAY = (0, 0, 10), (0, 0, -1)


def test_a_piece_moves_its_nearer_point_under_that_points_stack():
    piece, first, second = unit_limb()
    leash(second, radius=2)
    before = channels(piece)
    for grabbed, point, expected in ((0.7, second, (2, 0, 0)), (0.3, first, (5, 0, 0))):
        drag = grab(piece, ortho(FRONT), at=(grabbed, 0, 0))
        drag.to((grabbed + 5, 0, 0))
        drag.confirm()
        assert drag.owners == [point]
        assert_near(point.location, expected)
    assert channels(piece) == before


def test_a_piece_whose_limb_is_off_moves_itself():
    piece, _, _ = unit_limb(enabled=False)
    assert grab(piece).owners == [piece]


def test_a_piece_among_other_owners_brings_both_points():
    piece, first, second = unit_limb()
    grab([empty("Body"), piece, first]).to((0, 2, 0))
    assert_near([first.location, second.location], [(0, 2, 0), (1, 2, 0)])


def test_a_turned_piece_turns_with_the_pointer():
    piece, _, second = unit_limb(volume=0)
    second.location = (0, 0, 2)
    drag = grab(piece, ortho(FRONT), at=(0, 0, 1), mode="ROTATE")
    drag.to((1, 0, 0))
    drag.confirm()
    assert_near(shown(piece)[:3, 0], (2, 0, 0))
    assert_near(second.location, (2, 0, 0))


def test_owners_move_together_at_any_depth_each_under_its_own_stack():
    near, far, held = empty("Near"), empty("Far", (1, 9, 0)), empty("Held")
    child = empty("Child", (0, 0, 1), parent=empty("Between", parent=near))
    leash(held)
    grab([near, far, held, child], perspective(0, -10, 0)).to((3, 0, 0))
    assert_near([position(each) for each in (near, far, held, child)], [(3, 0, 0), (4, 9, 0), (1, 0, 0), (3, 0, 1)])


def test_a_child_of_a_locked_parent_still_moves():
    parent = empty("Parent", lock_location=(True,) * 3)
    child = empty("Child", parent=parent)
    assert_near(grab([child, parent]).to((1, 2, 0)), (1, 2, 0))


def test_a_bead_goes_along_with_its_dragged_rail():
    rail, bead = empty("Rail"), empty("Bead", (0.5, 0, 0))
    tether.add(bead, "KEEP_ON_SHAPE", source="TARGET", target=rail, geometry={"type": "LINE"})
    drag = grab([rail, bead])
    drag.to((5, 3, 0))
    drag.confirm()
    assert_near([position(bead), bead.location], [(5.5, 3, 0)] * 2)


def test_owners_turn_the_same_way_on_the_screen():
    first, flipped = empty("First"), empty("Flipped", parent=empty("Mirror", (4, 0, 0), scale=(-1, 1, 1)))
    grab([first, flipped], at=(1, 0, 0), mode="ROTATE").to(*round_z(0, 90))
    assert_near([shown(first)[:3, 1], shown(flipped)[:3, 1]], [(-1, 0, 0)] * 2)


def test_the_suited_mode_turns_hinges_and_what_cannot_move():
    free, wheel, pinned, knob = (empty(name) for name in ("Free", "Wheel", "Pinned", "Knob"))
    for owner in (wheel, knob):
        tether.add(owner, "LOCK_AXES", axes=(True, True, False))
    leash(knob)
    tether.add(pinned, "HOLD_POSITION")
    bones = armature({"Upper": upright(0, 0, 0), "Lower": (*upright(0, 1, 0), "Upper", True)}).pose.bones
    assert {suited_mode(each) for each in (free, knob, bones["Upper"], unit_limb()[0])} == {"MOVE"}
    assert {suited_mode(each) for each in (wheel, pinned, bones["Lower"])} == {"ROTATE"}


@pytest.mark.parametrize("mode", ["MOVE", "ROTATE"])
@pytest.mark.parametrize("end", ["confirm", "cancel"])
def test_a_deleted_owner_drops_out(mode, end):
    lost, kept = empty("Lost"), empty("Kept")
    leash(lost, when="DRAG")
    drag = tether.Drag([lost, kept], (1, 0, 10), RAY[1], mode)
    drag.move((1, 1, 10), RAY[1])
    bpy.data.objects.remove(lost)
    drag.move((0, 1, 10), RAY[1])
    assert drag.owners == [kept]
    getattr(drag, end)()
    assert len(drag.changed_channels()) == (end == "confirm")


@pytest.mark.parametrize("is_bone", [False, True])
def test_a_drag_outlives_undo(is_bone):
    def owner():
        return bpy.data.objects["Owner"].pose.bones[0] if is_bone else bpy.data.objects["Owner"]

    armature({"Bone": upright(0, 0, 0)}, "Owner")
    tether.add(owner(), "KEEP_ON_SHAPE", when="DRAG", geometry={"type": "LINE"})
    bpy.ops.ed.undo_push()
    drag = tether.Drag(owner(), *RAY)
    drag.move((0.5, 0, 10), RAY[1])
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    drag.move((3, 2, 10), RAY[1])
    drag.confirm()
    assert_near(owner().location, (1, 0, 0))


def test_a_stack_may_be_removed_during_a_drag():
    owner = empty()
    tether.add(owner, "KEEP_ON_SHAPE", name="Rail", when="DRAG", geometry={"type": "LINE"})
    drag = grab(owner)
    drag.to((3, 2, 0))
    tether.remove(owner, "Rail")
    assert_near(drag.to((3, 3, 0)), (3, 3, 0))
    drag.confirm()
    assert not owner.is_property_set("tether")


@pytest.mark.parametrize(
    ("argument", "value"),
    [
        ("owner", "Cube"),
        ("owner", []),
        ("ray_origin", (0, 0)),
        ("ray_origin", None),
        ("ray_origin", "abc"),
        ("ray_direction", (0, 0, 0)),
        ("ray_direction", (0, math.nan, 1)),
        ("mode", "SCALE"),
        ("follow_speed", -1),
        ("view_axis", (0, 0, 0)),
    ],
)
def test_a_bad_argument_is_named(argument, value):
    with pytest.raises(ValueError, match=argument):
        tether.Drag(**{"owner": empty(), "ray_origin": RAY[0], "ray_direction": RAY[1], argument: value})


def test_misuse_is_refused_and_changes_nothing():
    rig = armature({"Bone": upright(0, 0, 0)})
    drag = tether.Drag(rig, *RAY)
    with pytest.raises(ValueError, match="dt"):
        drag.move((1, 0, 10), RAY[1], dt=math.inf)
    assert rig.location.x == 0
    drag.move((1, 0, 10), RAY[1])
    drag.confirm()
    drag.cancel()
    with pytest.raises(ValueError, match="has ended"):
        drag.move(*RAY)
    assert rig.location.x == 1
    rig.data.pose_position = "REST"
    with pytest.raises(ValueError, match="Rest Position"):
        tether.Drag(rig.pose.bones[0], *RAY)


def test_an_override_is_dragged_only_once_it_is_editable(tmp_path):
    path = str(tmp_path / "library.blend")
    bpy.data.libraries.write(path, {empty("Prop")})
    with bpy.data.libraries.load(path, link=True) as (_, loaded):
        loaded.objects = ["Prop"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    prop = loaded.objects[0].override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
    with pytest.raises(ValueError, match="make it editable"):
        tether.Drag(prop, *RAY)
    prop.override_library.is_system_override = False
    drag = grab(prop)
    assert_near(drag.to((1, 2, 0)), (1, 2, 0))
    drag.confirm()
