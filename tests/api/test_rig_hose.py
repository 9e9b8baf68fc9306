"""Rubber hoses from strokes, meshes and pictures."""

import bpy
import numpy as np
import pytest
import tether
from cutout_scenes import FORMS, Cutout, move, state
from limb_scenes import card, layer_points, layered, painted_canvas, pill, rig_selected, tube
from scenes import armature, assert_near, codes, key, mesh, position, save_and_reload, shown, shown_vertices
from tether.addon.api.limb.rigging import suggested_control
from tether.addon.data.stacks import TransformRef

pytestmark = pytest.mark.usefixtures("scene")

START, END = np.array([(1, 0, 3), (2.6, 0, 1.8)])


def length_of(line):
    return np.linalg.norm(np.diff(line, axis=0), axis=1).sum()


def ribbon(name, line, half=0.1):
    """A strip of faces along a line. Its vertices come in pairs."""
    sides = np.cross(np.gradient(line, axis=0), (0, 1, 0))
    sides *= half / np.linalg.norm(sides, axis=1)[:, None]
    faces = [(at, at + 1, at + 3, at + 2) for at in range(0, 2 * len(line) - 2, 2)]
    return mesh(name, np.stack([line - sides, line + sides], axis=1).reshape(-1, 3).tolist(), faces)


def middle_line(art):
    if art.type != "MESH":
        return layer_points(art, "Lines")
    return shown_vertices(art)[:130].reshape(-1, 2, 3).mean(axis=1)


def arc(turn):
    angles = np.linspace(0, turn, 65)
    return START + np.column_stack([np.sin(angles), 0 * angles, np.cos(angles) - 1]) * 2 / turn


@pytest.mark.parametrize("line", [np.linspace(START, END, 65), arc(1), arc(2.8)], ids=["straight", "bow", "hook"])
@pytest.mark.parametrize("is_stroke", [False, True])
def test_the_art_rests_as_drawn_and_keeps_its_length_while_bent(line, is_stroke):
    art = layered("Arm", {"Lines": line}, radius=0.1) if is_stroke else ribbon("Arm", line)
    limb = tether.rig_pieces([art], "HOSE")
    (goal,), (reach,) = limb.controls, limb.constraints
    assert (goal.name, limb.warning, reach.roundness) == ("Arm Goal", "", 1)
    assert_near(middle_line(art)[[0, -1]], line[[0, -1]], 1e-4)
    base, tip = position(limb.pieces[0]), position(goal)
    assert_near([base, tip], line[[0, -1]], 0.11)
    for roundness, place in ((1, (1.2, 0, 0)), (1, (0, 0, 0.4)), (0.5, (-1, 0, 0.5)), (0, (0, 0, -1.2))):
        reach.roundness = roundness
        move(goal, base + place - position(goal))
        assert_near(length_of(middle_line(art)), 2, 0.02)
        assert_near(np.linalg.norm(middle_line(art)[-1] - base - place), np.linalg.norm(line[-1] - tip), 0.01)


def test_the_bones_run_down_the_middle_of_a_thin_curved_arm_on_a_large_canvas():
    art, center = painted_canvas("Arm", START, END, pixels=1024), 0.7 + 2.1j
    x, z = np.meshgrid(*[(np.arange(1024) + 0.5) / 256] * 2)
    places = x + 1j * z - center
    is_painted = np.abs(places - 1.4 * np.exp(1j * np.clip(np.angle(places), -0.36, 0.36))) < 0.07
    bpy.data.images["Arm"].pixels.foreach_set(is_painted.astype(np.float32).repeat(4))
    joints = np.array([position(bone) for bone in tether.rig_pieces([art], "HOSE").pieces])
    # Off by 0.003, a hose of this length would gain 1 % in a half turn.
    assert_near(np.abs(joints @ (1, 0, 1j) - center), 1.4, 0.002)


def test_a_stretched_hose_thins_as_a_two_points_piece_does():
    art, piece = card("Arm", START, END), card("Piece", START, END)
    move(tether.rig_pieces([art], "HOSE").controls[0], END - START)
    tether.rig_pieces([piece]).controls[-1].location = 2 * END - START
    assert_near(shown_vertices(art)[:4], shown_vertices(piece), 2e-3)


@pytest.mark.parametrize("form", FORMS)
def test_a_hose_and_its_hand_hold_together_under_a_posed_body_and_flip(form):
    cutout = Cutout(form)
    limb = cutout.rig("HOSE", "Hand", "Arm")
    body, goal = limb.pieces[0].parent, limb.controls[0]
    assert_near([position(limb.pieces[0])[::2], position(goal)[::2]], [(2.1, 2.4), (3.3, 2.4)], 0.03)
    move(body, (0.5, 0, 0))
    body.rotation_euler.y = 0.3
    shoulder = position(limb.pieces[0])
    move(goal, (shoulder + np.array((0.8, 0, 0)) - position(goal)) * (1, 0, 1))
    for flip, side in ((False, 1), (True, -1)):
        limb.constraints[0].flip = flip
        arm = cutout.points("Arm")
        assert_near(cutout.points("Hand")[0, ::2], position(goal)[::2], 0.03)
        assert 0.35 < (side * (shoulder[2] - arm[:, 2])).max() < 0.6
        assert shoulder[0] - 0.25 < arm[:, 0].min() < shoulder[0] + 0.03
        assert shoulder[0] + 0.77 < arm[:, 0].max() < shoulder[0] + 1.05


def test_a_tube_and_a_chain_of_bones_reach_in_depth():
    heads = np.linspace((0, 0, 3), (0, 0, 1), 7)
    rig = armature({f"B{at}": (heads[at], heads[at + 1], *[f"B{at - 1}"] * (at > 0)) for at in range(6)})
    for pieces in ([tube("Arm", START, END)], list(rig.pose.bones)):
        limb = tether.rig_pieces(pieces, "HOSE")
        move(limb.controls[0], (-0.5, 0.4, 0.7))
        assert_near(position(limb.pieces[-1]), position(limb.controls[0]), 1e-4)
        assert codes(limb.pieces[-1]) == []


def test_ik_and_bendy_make_a_hose_of_one_piece_and_a_hand():
    rig_selected(pill("Arm", START, END), pill("Hand", END, 1.1 * END), control="IK", bendy=True)
    assert tether.stack(bpy.context.object.pose.bones["Hand"]).constraints[0].hose


@pytest.mark.parametrize("form", ["shapes", "layers"])
def test_a_baked_hose_plays_with_its_stacks_off(form, tmp_path):
    cutout = Cutout(form)
    limb = cutout.rig("HOSE", "Arm", "Hand")
    key(limb.controls[0], "location", {1: (-0.7, 0, 0.2), 4: (0.6, 0, 0)})
    key(limb.controls[0], "scale", {1: (1, 1, 1), 4: (2, 2, 2)})

    def played():
        return [bpy.context.scene.frame_set(frame) or cutout.all_points() for frame in range(1, 5)]

    live = played()
    assert tether.bake([limb.pieces[0].id_data], 1, 4).error < 1e-3
    assert not tether.stack(limb.pieces[-1]).enabled
    save_and_reload(tmp_path / "hose.blend")
    cutout.drawing = bpy.data.objects["Body"]
    assert_near(played(), live, 1e-3)


@pytest.mark.parametrize("is_rigged", [False, True])
@pytest.mark.parametrize("is_layered", [False, True])
def test_mirror_gives_the_other_arm_the_same_hose(is_layered, is_rigged):
    arm = {"Arm": ((0.3, 0, 2), (1.2, 0, 1.2)), "Hand": ((1.2, 0, 1.2), (1.4, 0, 1))}
    ends = {
        name + side: np.multiply(each, (x, 1, 1)) for name, each in arm.items() for side, x in ((".L", 1), (".R", -1))
    }
    drawing = layered("Drawing", ends) if is_layered else None
    art = {} if is_layered else {name: pill(name, *each) for name, each in ends.items()}

    def rig(side, **settings):
        names = [name + side for name in arm]
        pieces = [drawing] if is_layered else [art[name] for name in names]
        return tether.rig_pieces(pieces, "HOSE", layers=names * is_layered, **settings)

    bones = rig(".L", roundness=0.4, flip=True).pieces[0].id_data.pose.bones
    if is_rigged:
        rig(".R")
    tether.mirror(bones["Hand.L"])
    move(bones["Hand Goal.L"], (-0.3, 0, 0.4))
    move(bones["Hand Goal.R"], (0.3, 0, 0.4))
    for number in (1, 5, 9, 14):
        assert_near(position(bones[f"Arm {number}.R"]), position(bones[f"Arm {number}.L"]) * (-1, 1, 1), 0.01)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: painted_canvas("Blank", (9, 0, 9), (9, 0, 8)), "has no paint"),
        (lambda: layered("Blank", {}), "has no paint"),
        (lambda: layered("Dot", {"Lines": (START, START)}), "has no length"),
        (lambda: pill("Ball", START, 1.003 * START), "has no length"),
        (lambda: painted_canvas("Ball", START, 1.003 * START), "has no length"),
    ],
)
def test_what_is_no_hose_is_refused_and_left_as_it_was(make, cause):
    art = make()
    before = state()
    with pytest.raises(ValueError, match=cause):
        tether.rig_pieces([art], "HOSE")
    assert state() == before


@pytest.mark.parametrize("form", FORMS)
def test_a_late_refusal_takes_back_the_cuts_and_a_hose_is_rigged_once(form):
    cutout = Cutout(form)
    before = state()
    with pytest.raises(ValueError, match="Min Width is above"):
        cutout.rig("HOSE", "Arm", "Hand", volume_min=3)
    assert state() == before
    resting = shown(cutout.rig("HOSE", "Arm").pieces[3])
    with pytest.raises(ValueError, match="already"):
        cutout.rig("HOSE", "Arm")
    assert_near(shown(bpy.data.objects[bpy.data.armatures[0].name].pose.bones["Arm 4"]), resting)


@pytest.mark.parametrize(("control", "names"), [("HOSE", ("Arm", "Hand")), ("IK", ("Thigh", "Shin", "Shoe"))])
def test_the_clip_of_a_deleted_rig_does_not_turn_off_a_new_limb(control, names):
    for bone in (old := Cutout("shapes").rig(control, *names)).pieces:
        key(bone, "scale", {1: (1, 1, 1)})
    old.pieces[0].id_data.animation_data.action.use_fake_user = True
    bpy.data.batch_remove(bpy.context.scene.objects[:])
    limb = Cutout("shapes").rig(control, *names)
    assert (limb.warning, limb.constraints[0].ik) == ("", 1)


@pytest.mark.parametrize(
    ("length", "width", "control"), [(0.3, 0.25, "HOSE"), (0.6, 0.5, "HOSE"), (0.9, 0.25, "POINTS")]
)
def test_an_arm_with_a_hand_of_any_size_starts_as_a_hose_but_not_one_with_a_forearm(length, width, control):
    art = card("Arm", (0, 0, 2), (0, 0, 1), 0.25), card("Other", (0, 0, 1), (0, 0, 1 - length), width)
    assert suggested_control(list(map(TransformRef, art))) == control
