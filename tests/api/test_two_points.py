"""Two Points as Blender shows it, against a plain second implementation and Blender's own Stretch To."""

import itertools
import math

import bpy
import numpy as np
import pytest
import tether
from limb_reference import about, limb_matrix
from limb_scenes import (
    camera,
    curve,
    follow,
    grease_pencil,
    image_plane,
    limb_of,
    parent_in_place,
    under,
    unit_limb,
)
from mathutils import Matrix
from scenes import (
    armature,
    assert_near,
    at_frame,
    codes,
    cube,
    empty,
    key,
    leash,
    position,
    rendered,
    save_and_reload,
    shown,
    shown_vertices,
    skin,
    upright,
)

pytestmark = pytest.mark.usefixtures("scene")

MENUS = {
    "primary": ("FIRST", "SECOND"),
    "volume_mode": ("FLAT", "ROUND"),
    "flatten": ("ALLOW_3D", "IGNORE_3D", "PROJECT"),
    "depth_axis": "XYZ",
    "roll": ("PLANE", "SWING", "POLE"),
    "transform_type": ("TRANSLATE", "TRANSFORM", "LOCAL_TRANSFORM"),
}
RANGES = {
    "distance_min": (0.3, 0.9),
    "distance_max": (1, 1.6),
    "smoothing": (0, 1),
    "point_balance": (0, 1),
    "volume": (-1, 2),
    "volume_min": (0, 0.9),
    "volume_max": (1.1, 2),
    "skew": (0, 1),
    "influence": (0.1, 1),
}
SHOULDER, ELBOW, HAND = (0, 0, 2), (1, 0, 1.5), (2, 0, 1.8)


def random_settings(random):
    menus = {name: options[random.integers(len(options))] for name, options in MENUS.items()}
    return menus | {name: random.uniform(*bounds) for name, bounds in RANGES.items() if random.random() < 0.6}


def pose_at_random(owner, random):
    owner.rotation_mode = "XYZ"
    owner.location, owner.rotation_euler = random.uniform(-1, 1, (2, 3))
    owner.scale = random.uniform(0.6, 1.5, 3)


def frames_of(**owners):
    return {name: shown(owner) for name, owner in owners.items()}


def expected(rest, now, **settings):
    """The reference's matrix for points at these places."""
    rest, now = ([np.array(Matrix.Translation(place)) for place in places] for places in (rest, now))
    names = "target", "second_target"
    return limb_matrix(dict(zip(names, rest, strict=True)), dict(zip(names, now, strict=True)), **settings)


@pytest.mark.parametrize("bones", list(itertools.product((False, True), repeat=3)), ids=str)
def test_random_settings_match_the_reference_for_any_mix_of_objects_and_bones(bones):
    random = np.random.default_rng([*map(int, bones), 1])
    rig = armature({str(index): random.uniform(-1, 1, (2, 3)) for index in range(4)})
    pose_at_random(rig, random)
    piece, first, second, pole = (
        rig.pose.bones[index] if is_bone else empty() for index, is_bone in enumerate((*bones, bones[0]))
    )
    lens = camera("Camera", (1, -15, 2), (1.5, 0.1, 0.05))
    references = {"target": first, "second_target": second, "pole_target": pole, "camera": lens}
    for _ in range(12):
        for owner in (piece, first, second, pole):
            pose_at_random(owner, random)
        lens.data.type = ("PERSP", "ORTHO")[random.integers(2)]
        is_orthographic = {"orthographic": lens.data.type == "ORTHO"}
        settings, rest, resting = random_settings(random), frames_of(**references) | is_orthographic, shown(piece)
        limb = tether.add(piece, "TWO_POINTS", **references, **settings)
        assert_near(shown(piece), resting, 1e-4)

        for owner in (first, second, pole):
            pose_at_random(owner, random)
        lens.location.x = random.uniform(-3, 3)
        now = frames_of(**references) | is_orthographic
        assert_near(shown(piece), limb_matrix(rest, now, **settings) @ resting, 2e-4)
        assert codes(piece) == []
        tether.remove(piece, limb)


def test_swing_matches_stretch_to():
    rig = armature({"Ours": upright(0, 0, 0), "Native": upright(0, 0, 0)})
    ours, native = rig.pose.bones["Ours"], rig.pose.bones["Native"]
    first, second = empty(), empty("Second", (0, 1, 0))
    limb = follow(ours, first, second, roll="SWING", depth_axis="Z", volume_min=0, volume_max=0)
    stretch = native.constraints.new("STRETCH_TO")
    stretch.target, stretch.rest_length, stretch.keep_axis = second, 1, "SWING_Y"
    random = np.random.default_rng(2)
    for limb.volume_mode, stretch.volume in (("FLAT", "VOLUME_X"), ("ROUND", "VOLUME_XZX")):
        for _ in range(15):
            limb.volume = stretch.bulge = random.uniform(0, 1.5)
            swing = about((math.cos(turn := random.uniform(0, 7)), 0, math.sin(turn)), random.uniform(0, 2.9))
            second.location = swing[:, 1] * random.uniform(0.3, 3)
            assert_near(shown(ours), shown(native), 1e-4)


def test_a_limb_twice_as_long_thins_by_the_default_volume():
    piece, _, second = unit_limb()
    second.location.x = 2
    assert_near(under(shown(piece), (0.5, 0, 0.1)), (1, 0, 0.05946))


def test_its_own_channels_still_offset_a_piece():
    piece, _, second = unit_limb(volume=0)
    second.location, piece.location = (0, 0, 2), (0.5, 0, 0.1)
    assert_near(position(piece), (-0.1, 0, 1))


@pytest.mark.parametrize("make", [image_plane, curve, grease_pencil])
def test_any_kind_of_art_is_a_piece_in_the_viewport_and_in_renders(make):
    piece, first, second = make("Art", SHOULDER, ELBOW), empty("First", SHOULDER), empty("Second", ELBOW)
    follow(piece, first, second, skew=0.5)
    key(second, "location", {1: ELBOW, 2: HAND})
    wanted = expected((SHOULDER, ELBOW), (SHOULDER, HAND), skew=0.5)
    assert_near(at_frame(2, piece)[0], wanted)
    if make is not grease_pencil:  # Rendering that needs a GPU context, which a headless Blender may lack.
        assert_near(rendered([1, 2], piece)[2][0], wanted)


def test_shear_reaches_children_and_skins():
    rig = armature({"Arm": ((0, 0, 0), (1, 0, 0))})
    bone, piece, first, second = rig.pose.bones["Arm"], empty("Piece"), empty(), empty("Second", (1, 0, 0))
    child, bone_child, skinned = cubes = [cube() for _ in range(3)]
    parent_in_place(child, piece)
    parent_in_place(bone_child, bone)
    skin(skinned, rig, {"Arm": range(8)})
    corners = shown_vertices(child)
    for owner in (piece, bone):
        follow(owner, first, second, skew=1, volume=0)
    second.location = (1, 0, 1)
    for each in cubes:
        assert_near(shown_vertices(each), corners + np.outer(corners[:, 0], (0, 0, 1)))


class Arm:
    """Three pieces that can be parented in a line, and unparented twins that follow the same points."""

    JOINTS = SHOULDER, ELBOW, HAND, (2.5, 0, 1.6)

    def __init__(self, kinds):
        self.root = empty("Root", (0.3, 0, 0.2), rotation_euler=(0, 0.4, 0))
        self.points = [empty("Point", joint) for joint in self.JOINTS]
        bones = {
            f"{side}{index}": (*self.JOINTS[index : index + 2], *[f"{side}{index - 1}"] * (side == "A" and index > 0))
            for side in "AB"
            for index in range(kinds.count("B"))
        }
        self.rig = armature(bones)
        self.pieces, self.twins = (
            [
                self.rig.pose.bones[f"{side}{index}"]
                if kind == "B"
                else empty(side, self.JOINTS[index], rotation_euler=(0.2, index, 0), scale=(1.5, 1, 0.7))
                for index, kind in enumerate(kinds)
            ]
            for side in "AB"
        )
        for each in bpy.data.objects:
            if each != self.root:
                parent_in_place(each, self.root)

    def parent(self):
        for parent, child in itertools.pairwise(self.pieces):
            if child == child.id_data:
                parent_in_place(child, parent)

    def bind(self, order):
        for index in order:
            for piece in (self.pieces[index], self.twins[index]):
                follow(piece, *self.points[index : index + 2], skew=0.3)

    def pose(self, seed):
        offsets = np.random.default_rng(seed).uniform(-0.4, 0.4, (4, 3))
        for point, joint, offset in zip(self.points, self.JOINTS, offsets, strict=True):
            point.location = joint + offset

    def assert_twins_agree(self):
        for seed, self.root.scale in enumerate([(1, 1, 1), (-2, 1, 0.5)]):
            self.pose(seed)
            for piece, twin in zip(self.pieces, self.twins, strict=True):
                assert_near(shown(piece), shown(twin), 1e-4)
                assert codes(piece) == []
        self.root.scale = (1, 1, 1)


OBJECTS_AND_BONES = pytest.mark.parametrize("kinds", ["OOO", "BBB", "BOO"])


@OBJECTS_AND_BONES
@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0), (2, 0, 1)], ids=str)
def test_a_piece_under_a_piece_equals_its_sibling_in_any_bind_order(kinds, order):
    arm = Arm(kinds)
    arm.parent()
    arm.bind(order)
    arm.assert_twins_agree()


@OBJECTS_AND_BONES
@pytest.mark.parametrize("rebound", [(0,), (1,), (0, 1, 2), (2, 1, 0)], ids=str)
def test_a_piece_under_a_piece_equals_its_sibling_after_a_rebind_in_a_pose(kinds, rebound):
    arm = Arm(kinds)
    arm.parent()
    arm.bind(range(3))
    arm.pose(7)
    for index in rebound:
        for piece in (arm.pieces[index], arm.twins[index]):
            tether.bind(piece, "Two Points")
    arm.assert_twins_agree()


@pytest.mark.parametrize("kinds", ["OOO", "BOO"])
def test_a_piece_parented_to_a_piece_after_bind_equals_its_sibling(kinds):
    arm = Arm(kinds)
    arm.bind(range(3))
    arm.parent()
    arm.assert_twins_agree()


@OBJECTS_AND_BONES
def test_a_parent_pieces_channels_and_influence_leave_its_child_alone(kinds):
    arm = Arm(kinds)
    arm.parent()
    arm.bind(range(3))
    for piece in (arm.pieces[0], arm.twins[0]):
        pose_at_random(piece, np.random.default_rng(3))
        limb_of(piece).influence = 0.5
    arm.assert_twins_agree()


@pytest.mark.parametrize(
    "flag", [("inherit_scale", "NONE"), ("use_inherit_rotation", False), ("use_local_location", False)], ids=str
)
def test_a_bone_that_inherits_only_part_of_a_posed_piece_stays_at_bind_and_follows(flag):
    rig = armature({"Upper": (SHOULDER, ELBOW), "Lower": (ELBOW, HAND, "Upper")})
    upper, lower = rig.pose.bones["Upper"], rig.pose.bones["Lower"]
    setattr(lower.bone, *flag)
    pose_at_random(upper, np.random.default_rng(4))
    pose_at_random(lower, np.random.default_rng(5))
    points, offset = [empty("Point", joint) for joint in (SHOULDER, ELBOW, HAND)], lower.location.copy()
    lower.location = (0, 0, 0)
    resting, lower.location = shown(lower), offset
    at_bind = shown(lower)
    follow(upper, *points[:2])
    follow(lower, *points[1:])
    assert_near(shown(lower), at_bind)
    points[1].location, lower.location = (0.5, 0, 0.5), (0, 0, 0)
    assert_near(shown(lower), expected((ELBOW, HAND), ((0.5, 0, 0.5), HAND)) @ resting)


def test_a_child_piece_survives_its_parent_being_squashed_flat():
    arm = Arm("OOO")
    arm.parent()
    arm.bind(range(3))
    arm.points[1].location = SHOULDER
    assert_near(shown(arm.pieces[1]), shown(arm.twins[1]), 2e-3)
    arm.assert_twins_agree()


def test_points_that_meet_leave_a_finite_limb_that_recovers():
    piece, _, second = unit_limb()
    second.location.x = 0
    assert_near(shown(piece), np.diag((0.001, 1, 2, 1)))
    second.location.x = 1
    assert_near(shown(piece), np.eye(4))


@pytest.mark.parametrize("roll", ["PLANE", "SWING"])
def test_a_limb_swept_twice_round_never_pops_or_shows_its_back(roll):
    piece, _, second = unit_limb(roll=roll)
    for angle in np.radians(range(0, 721, 15)):
        turn = about((0, 1, 0), angle)
        second.location = turn[:, 0]
        assert_near(shown(piece)[:3, :3], turn)


def test_a_limb_swept_twice_round_off_its_plane_keeps_facing_front():
    piece, _, second = unit_limb(volume=0)
    poses = []
    for angle in np.radians(range(0, 721, 10)):
        second.location = math.cos(angle), 0.3, math.sin(angle)
        poses.append(shown(piece))
    assert np.abs(np.diff(poses, axis=0)).max() < 0.2
    assert min(pose[1, 1] for pose in poses) > 0.9


@OBJECTS_AND_BONES
def test_a_mirrored_uneven_or_tiny_root_does_the_same_to_the_limb_and_nothing_else(kinds):
    arm = Arm(kinds)
    arm.parent()
    arm.bind(range(3))
    arm.pose(8)
    plain = [np.linalg.inv(shown(arm.root)) @ shown(piece) for piece in arm.pieces]
    for arm.root.scale in ((-1, 1, 1), (2, 1, 0.5), (0.01, 0.01, 0.01)):
        assert_near([np.linalg.inv(shown(arm.root)) @ shown(piece) for piece in arm.pieces], plain, 1e-4)


@pytest.mark.parametrize(("kind", "seen_at"), [("PERSP", (2, 0, 1)), ("ORTHO", (3, 0, 1.5))])
def test_a_projected_limb_ends_where_the_scenes_camera_sees_its_point(scene, kind, seen_at):
    scene.camera = camera("Camera", (0, -10, 0), kind=kind)
    piece, _, second = unit_limb(flatten="PROJECT")
    second.location = (3, 5, 1.5)
    assert_near(under(shown(piece), (1, 0, 0)), seen_at)


def test_a_projected_limb_follows_changes_of_lens_and_of_the_scenes_camera(scene):
    scene.camera, other = camera("Near", (0, -5, 0)), camera("Far", (0, -15, 0))
    piece, _, second = unit_limb(flatten="PROJECT")
    second.location = (4, 5, 0)
    assert_near(shown(piece)[0, 0], 2)
    scene.camera = other
    assert_near(shown(piece)[0, 0], 3)
    other.data.type = "ORTHO"
    assert_near(shown(piece)[0, 0], 4)


def test_a_projected_limb_cuts_with_camera_markers_on_the_same_frame(scene):
    for frame, distance in ((1, 5), (3, 15)):
        scene.timeline_markers.new("Cut", frame=frame).camera = camera("Camera", (0, -distance, 0))
    scene.frame_set(1)
    piece, _, second = unit_limb(flatten="PROJECT")
    second.location = (4, 5, 0)
    assert_near([at_frame(frame, piece)[0, 0, 0] for frame in (1, 2, 2, 3, 4, 4, 0)], (2, 2, 2, 3, 3, 3, 2))
    assert_near([poses[0, 0, 0] for poses in rendered([1, 4], piece).values()], (2, 2, 3, 3))


@pytest.mark.parametrize("name", ["pole_target", "camera"])
def test_a_pole_or_camera_chosen_after_bind_rests_where_it_is_then(name):
    root, piece, first, second = empty("Root"), empty("Piece"), empty("First"), empty("Second", (1, 0.5, 0))
    late = camera("Late", (1, -6, 2))
    for each in (piece, first, second, late):
        each.parent = root
    rest = frames_of(target=first, second_target=second, **{name: late})
    settings = {"roll": "POLE"} if name == "pole_target" else {"flatten": "PROJECT"}
    limb = follow(piece, first, second, **settings)
    root.location, root.rotation_euler.z, second.location = (3, 1, 0), 0.7, (1.5, 1, 1)
    setattr(limb, name, late)
    late.location.z = -1
    to_rig = np.linalg.inv(shown(root))
    now = {key: to_rig @ each for key, each in frames_of(target=first, second_target=second, **{name: late}).items()}
    assert_near(to_rig @ shown(piece), limb_matrix(rest, now, **settings))


def test_a_scene_camera_set_after_bind_is_used(scene):
    piece, _, second = unit_limb(flatten="PROJECT")
    second.location = (4, 5, 0)
    assert codes(piece) == ["MISSING_CAMERA"]
    scene.camera = camera("Camera", (0, -5, 0))
    assert_near(shown(piece)[0, 0], 2)


def test_a_limb_binds_when_its_second_point_is_set():
    rig = armature({"Hand": upright(2, 0, 0)})
    piece, first = empty("Piece"), empty("First", (5, 0, 0))
    limb = tether.add(piece, "TWO_POINTS", volume=0)
    limb.target = first
    assert not limb.is_bound
    first.location.x = 0
    limb.second_target, limb.second_subtarget = rig, "Hand"
    assert_near(shown(piece), np.eye(4))
    rig.pose.bones["Hand"].location.x = 2
    assert_near(shown(piece), np.diag((2, 1, 1, 1)))


def test_frames_renders_settings_and_reloading_never_bind(tmp_path):
    piece, _, second = unit_limb()
    key(second, "location", {1: (1, 0, 0), 3: (3, 0, 0)})
    at_frame(3, piece)
    limb_of(piece).primary, limb_of(piece).volume = "SECOND", 0
    rendered([2, 3], piece)
    save_and_reload(tmp_path / "limb.blend")
    assert_near(at_frame(3, bpy.data.objects["Piece"])[0], np.diag((3, 1, 1, 1)))


def test_a_limb_without_a_rest_stays_so_until_it_is_bound():
    piece, _, second = unit_limb(volume=0)
    limb_of(piece).is_bound, second.location.x = False, 2
    assert_near(at_frame(2, piece)[0], np.eye(4))
    assert codes(piece) == ["NOT_BOUND"]
    tether.bind(piece, "Two Points")
    second.location.x = 3
    assert_near(shown(piece), np.diag((1.5, 1, 1, 1)))


def test_a_point_binds_and_is_followed_where_its_own_stack_shows_it():
    piece, shoulder, hand = empty("Piece"), empty("Shoulder"), empty("Hand", (9, 0, 0))
    leash(hand, shoulder, radius=2)
    follow(piece, shoulder, hand, volume=0)
    key(hand, "location", {1: (9, 0, 0), 2: (1, 0, 0), 3: (0, 0, 7)})
    for frame, place in ((3, (0, 0, 2)), (1, (2, 0, 0)), (2, (1, 0, 0))):
        assert_near(under(at_frame(frame, piece)[0], (2, 0, 0)), place)


def test_one_keyed_switch_fades_limbs():
    rig = armature({"Switch": upright(0, 0, 5)})
    switch = rig.pose.bones["Switch"]
    key(tether.stack(switch), "influence", {1: 1, 2: 0.5, 3: 0})
    piece, first, second = unit_limb(switch=switch)
    follow(other := empty("Other"), first, second, switch=switch, influence=0.5)
    second.location = (0, 0, 3)
    for frame, share in ((2, 0.5), (3, 0), (1, 1)):
        places = ((0, 0, 0), (1, 0, 0)), ((0, 0, 0), (0, 0, 3))
        assert_near(at_frame(frame, piece, other), [expected(*places, influence=each) for each in (share, share / 2)])


def assert_problem(piece, code, mend):
    (problem,) = tether.problems(piece)
    assert (problem.code, problem.constraint) == (code, "Two Points")
    assert mend in problem.message


def test_points_that_coincide_at_bind_are_named_and_mended_by_a_rebind():
    piece, first, second = empty("Piece"), empty("First", (1, 2, 3)), empty("Second", (1, 2, 3))
    follow(piece, first, second)
    second.location.x = 2
    assert_problem(piece, "POINTS_COINCIDE", "Rebind")
    assert_near(shown(piece), np.eye(4))
    tether.bind(piece, "Two Points")
    assert codes(piece) == []


def test_a_deleted_point_is_named_and_its_piece_rests():
    piece, _, second = unit_limb()
    second.location.x = 2
    shown(piece)
    bpy.data.objects.remove(second)
    assert_problem(piece, "MISSING_TARGET", "Second Point")
    assert_near(shown(piece), np.eye(4))


def test_a_missing_camera_is_named():
    assert_problem(unit_limb(flatten="PROJECT")[0], "MISSING_CAMERA", "Choose one")


def test_a_point_parented_to_its_own_piece_is_named_and_mended_by_unparenting():
    piece, _, second = unit_limb(volume=0)
    second.parent, second.location.x = piece, 2
    assert_problem(piece, "DEPENDENCY_LOOP", "Unparent")
    assert_near(shown(piece), np.eye(4))
    second.parent = None
    assert_near(shown(piece), np.diag((2, 1, 1, 1)))


def test_a_connected_bone_is_named_and_mended_by_disconnecting():
    rig = armature({"Upper": (SHOULDER, ELBOW), "Lower": (ELBOW, HAND, "Upper", True)})
    follow(rig.pose.bones["Lower"], elbow := empty("Elbow", ELBOW), empty("Hand", HAND))
    elbow.location = (1, 0, 0)
    assert_problem(rig.pose.bones["Lower"], "CONNECTED_BONE", "Turn off Connected")
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Lower"].use_connect = False
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_near(position(rig.pose.bones["Lower"]), (1, 0, 0))
