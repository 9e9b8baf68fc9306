from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kinds_support import fault_codes, make_poses, make_step, run, run_steps, step_at
from limb_reference import DEFAULTS, about, limb_matrix
from numpy.testing import assert_allclose
from tether.addon.kinds.core.step import Pose
from tether.addon.kinds.limb.two_points import TwoPoints
from tether.addon.maths.arrays import as_affine, as_matrix

EYE = np.eye(4)
seeds = st.integers(0, 2**32 - 1)
MENUS = {
    "primary": ("FIRST", "SECOND"),
    "volume_mode": ("FLAT", "ROUND"),
    "flatten": ("ALLOW_3D", "IGNORE_3D", "PROJECT"),
    "depth_axis": ("X", "Y", "Z"),
    "roll": ("PLANE", "SWING", "POLE"),
    "transform_type": ("TRANSLATE", "TRANSFORM", "LOCAL_TRANSFORM"),
}
menus = st.fixed_dictionaries({name: st.sampled_from(options) for name, options in MENUS.items()})


def at(position=(0, 0, 0), linear=EYE[:3, :3]):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = linear, position
    return matrix


def scaled(*scale):
    return at(linear=np.diag(scale))


def limb(first, second, **others):
    return {"target": at(first), "second_target": at(second), **others}


ALONG_X = limb((0, 0, 0), (1, 0, 0))
FRONT_CAMERA = at((0, -10, 0), about((1, 0, 0), np.pi / 2))


def random_frame(rng):
    return at(rng.normal(size=3), about(rng.normal(size=3), rng.uniform(0, 3)) * rng.uniform(0.5, 2, 3))


def random_scene(rng):
    turn = about(rng.normal(size=3), rng.uniform(0, 3))
    frames = {name: random_frame(rng) for name in ("target", "second_target", "pole_target")}
    return {**frames, "camera": at(turn[:, 2] * 12, turn), "orthographic": bool(rng.integers(2))}


def random_numbers(rng):
    ranges = {
        "distance_min": (0.2, 0.95),
        "distance_max": (1, 1.5),
        "smoothing": (0, 1),
        "point_balance": (0, 1),
        "volume": (-1, 2),
        "volume_min": (0.2, 1),
        "volume_max": (1, 2),
        "skew": (0, 1),
    }
    return {name: rng.uniform(*span) * (rng.random() < 0.7) for name, span in ranges.items()}


def bound(rest, frame=EYE):
    return TwoPoints().bind({**rest, "at_rest": frame, "input": EYE}, rest.get("orthographic", False))


def limb_step(stored, now, count=1, **settings):
    frames = {name: frame for name, frame in now.items() if name != "orthographic"}
    step = make_step(TwoPoints, count, frames={"at_rest": EYE, **frames}, **stored, **settings)
    step.frames.setdefault("local", step.frames["at_rest"])
    step.values["camera.orthographic"] = np.broadcast_to(now.get("orthographic", False), count)
    return step


def shown(step, piece=EYE):
    pieces = np.broadcast_to(piece, (len(step.active), 4, 4))
    poses = run([step], make_poses(pieces[:, :3, 3], pieces[:, :3, :3]))
    return np.squeeze([at(*pose) for pose in zip(poses.position, poses.linear, strict=True)])


def posed(rest, now, count=1, **settings):
    return shown(limb_step(bound(rest), now, count, **settings))


def carried(root, frames):
    return {name: frame if name == "orthographic" else root @ frame for name, frame in frames.items()}


def stacked(rows):
    return {name: np.array([row[name] for row in rows]) for name in rows[0]}


def test_a_doubled_limb_stretches_and_thins():
    matrix = posed(ALONG_X, limb((0, 0, 0), (2, 0, 0)))
    assert_allclose(matrix @ (0.5, 0.3, 0.1, 1), (1, 0.3, 0.05946, 1), atol=1e-6)


def test_defaults_are_the_documented_ones():
    assert {name: TwoPoints.settings[name].default for name in DEFAULTS} == DEFAULTS


@pytest.mark.parametrize("roll", MENUS["roll"])
def test_every_menu_with_random_numbers_agrees_with_the_plain_method(roll):
    rng = np.random.default_rng(len(roll))
    for choices in product(*{**MENUS, "roll": (roll,)}.values()):
        chosen = dict(zip(MENUS, choices, strict=True))
        rests, nows = ([random_scene(rng) for _ in range(2)] for _ in range(2))
        numbers = [{**random_numbers(rng), "influence": min(rng.uniform(0, 2), 1)} for _ in rests]
        step = limb_step(stacked([bound(rest) for rest in rests]), stacked(nows), 2, **chosen, **stacked(numbers))
        expected = [limb_matrix(rests[row], nows[row], **chosen, **numbers[row]) for row in range(2)]
        assert_allclose(shown(step), expected, atol=1e-8, err_msg=str(chosen))


@given(seeds, menus)
def test_nothing_changes_at_rest_or_without_influence(seed, chosen):
    rng = np.random.default_rng(seed)
    rest, piece, settings = random_scene(rng), random_frame(rng), {**chosen, **random_numbers(rng)}
    assert_allclose(shown(limb_step(bound(rest), rest, **settings), piece), piece, atol=1e-10)
    assert_allclose(shown(limb_step(bound(rest), random_scene(rng), influence=0, **settings), piece), piece, atol=1e-10)


@pytest.mark.parametrize("limits", [{"volume_min": 1.5}, {"volume_max": 0.5}])
def test_width_limits_that_shut_out_the_rest_width_fade_with_the_influence(limits):
    widths = posed(ALONG_X, ALONG_X, 3, influence=(0, 0.5, 1), **limits)[:, 2, 2]
    assert_allclose(widths, np.linspace(1, *limits.values(), 3))


@pytest.mark.parametrize("scale", [(-1, 1, 1), (2, 1, 0.5), (0.01, 0.01, 0.01)])
@given(seeds, menus)
def test_a_root_carries_the_result_in_either_space(scale, seed, chosen):
    rng = np.random.default_rng(seed)
    rest, now, settings = random_scene(rng), random_scene(rng), {**chosen, **random_numbers(rng), "influence": 0.8}
    parent, piece, root = random_frame(rng), random_frame(rng), random_frame(rng) @ scaled(*scale)
    expected = root @ limb_matrix(rest, now, **settings) @ parent @ piece
    frames = carried(root, {**now, "at_rest": parent})
    assert_allclose(
        shown(limb_step(bound(rest, parent), frames, **settings), root @ parent @ piece), expected, atol=1e-7
    )
    local_step = limb_step(bound(rest, parent), {**frames, "space": root @ parent}, **settings)
    assert_allclose(root @ parent @ shown(local_step, piece), expected, atol=1e-7)


@pytest.mark.parametrize("influence", [0, 0.4, 1])
def test_a_piece_under_a_piece_equals_its_sibling(influence):
    rng = np.random.default_rng(3)
    rest, now, parent, piece = random_scene(rng), random_scene(rng), random_frame(rng), random_frame(rng)
    moved_parent = limb_matrix(random_scene(rng), random_scene(rng), skew=0.3) @ parent
    step = limb_step(bound(rest, parent), {**now, "at_rest": parent, "local": moved_parent}, influence=influence)
    assert_allclose(shown(step, moved_parent @ piece), limb_matrix(rest, now, influence) @ parent @ piece, atol=1e-9)


@pytest.mark.parametrize("roll", MENUS["roll"])
def test_points_that_meet_keep_the_rest_direction(roll):
    pole = {"pole_target": at((0, 0, 5))}
    matrix = posed({**ALONG_X, **pole}, limb((3, 0, 0), (3, 0, 0), **pole), roll=roll)
    assert_allclose(matrix, at((3, 0, 0), np.diag((0.001, 1, 2))), atol=1e-12)


@pytest.mark.parametrize("roll", ["PLANE", "SWING"])
def test_half_a_turn_does_not_flip(roll):
    assert_allclose(posed(ALONG_X, limb((0, 0, 0), (-1, 0, 0)), roll=roll), scaled(-1, 1, -1), atol=1e-12)


@pytest.mark.parametrize(("roll", "depth"), [("PLANE", 0), ("PLANE", 0.8), ("PLANE", -3), ("SWING", 0)])
def test_a_sweep_twice_round_never_pops_or_shows_its_back(roll, depth):
    angles = np.radians(np.arange(721))
    ends = np.array([at((np.cos(angle), depth, np.sin(angle))) for angle in angles])
    matrices = posed(ALONG_X, {"target": EYE, "second_target": ends}, len(angles), roll=roll)
    assert np.abs(np.diff(matrices, axis=0)).max() < 0.02
    assert (np.cross(matrices[:, :3, 2], matrices[:, :3, 0])[:, 1] > 0.1).all()


def test_a_limb_aimed_along_the_depth_axis_or_at_its_pole_swings_there():
    pole = {"pole_target": at((0, 5, 0))}
    rest, now = {**ALONG_X, **pole}, limb((0, 0, 0), (0, 1, 0), **pole)
    for roll in ("PLANE", "POLE"):
        assert_allclose(posed(rest, now, roll=roll)[:3, :3], about((0, 0, 1), np.pi / 2), atol=1e-12)


def test_a_round_limb_that_rests_along_the_depth_axis_does_not_spin():
    ends = np.array([at((0.01 * np.cos(angle), 1, 0.01 * np.sin(angle))) for angle in range(7)])
    matrices = posed(limb((0, 0, 0), (0, 1, 0)), {"target": EYE, "second_target": ends}, 7, volume_mode="ROUND")
    assert np.abs(matrices - EYE).max() < 0.011


def test_skew_flattens_then_mirrors_and_stays_finite():
    ends = np.array([at(end) for end in [(1, 0, 1), (0, 0, 1), (-1, 0, 1)]])
    matrices = posed(ALONG_X, {"target": EYE, "second_target": ends}, 3, skew=1, volume=0)
    assert_allclose(np.linalg.det(matrices), (1, 0, -1), atol=1e-12)


def test_a_mirrored_primary_fades_through_flat_without_turning():
    now = {**ALONG_X, "target": scaled(1, 1, -1)}
    matrices = posed(ALONG_X, now, 3, influence=(0.25, 0.5, 1), transform_type="TRANSFORM")
    assert_allclose(matrices, [scaled(1, 1, z) for z in (0.5, 0, -1)], atol=1e-12)


def test_a_root_scaled_to_nothing_leaves_the_piece_on_it():
    root = at((1, 2, 3), np.zeros((3, 3)))
    assert_allclose(shown(limb_step(bound(ALONG_X), carried(root, {**ALONG_X, "at_rest": EYE})), root), root)


@pytest.mark.parametrize("name", ["pole_target", "camera"])
def test_a_pole_or_camera_chosen_after_the_root_moved_is_stored_in_rig_space(name):
    rng = np.random.default_rng(5)
    rest, now, parent, root = random_scene(rng), random_scene(rng), random_frame(rng), random_frame(rng)
    stored = bound({key: frame for key, frame in rest.items() if key != name} | {"orthographic": False}, parent)
    frames = {name: root @ rest[name], "at_rest": root @ parent}
    stored |= TwoPoints().bind_late(SimpleNamespace(**stored), name, frames, True)
    settings = {"roll": "POLE", "flatten": "PROJECT"}
    expected = limb_matrix(rest | {"orthographic": name == "camera"}, now, **settings)
    assert_allclose(shown(limb_step(stored, {**now, "at_rest": parent}, **settings)), expected, atol=1e-9)


def test_without_a_camera_at_bind_the_present_one_flattens_the_rest_on_every_frame():
    rest = limb((0, 0, 0), (1, 2, 0))
    step = limb_step(bound(rest), {**rest, "camera": FRONT_CAMERA}, flatten="PROJECT")
    solve = step.kind.prepare(live := step_at(step))
    for camera in (FRONT_CAMERA, at((3, 0, 4)) @ FRONT_CAMERA):
        live.frames["camera"] = as_affine(camera)
        assert_allclose(as_matrix(solve(Pose()).matrix), EYE, atol=1e-12)


def test_what_is_remembered_follows_a_new_menu_number_rest_or_root():
    rng = np.random.default_rng(8)
    rest, now = random_scene(rng), random_scene(rng)
    step = limb_step(bound(random_scene(rng)), now)
    shown(step)
    step.values.update({name: np.array([value]) for name, value in bound(rest).items()})
    assert_allclose(shown(step), limb_matrix(rest, now), atol=1e-9)
    step.menus["primary"], step.values["skew"] = "SECOND", np.array([0.5])
    assert_allclose(shown(step), limb_matrix(rest, now, primary="SECOND", skew=0.5), atol=1e-9)
    solve, root = step.kind.prepare(live := step_at(step)), random_frame(rng)
    before = as_matrix(solve(Pose()).matrix)
    live.frames |= {name: as_affine(root @ as_matrix(frame)) for name, frame in live.frames.items()}
    assert_allclose(as_matrix(solve(Pose().placed(as_affine(root))).matrix), root @ before, atol=1e-9)


DEEP = limb((0, 0, 0), (0, 1, 0))
SEEN = {**ALONG_X, "camera": FRONT_CAMERA, "pole_target": at((0, 0, 1))}
BEHIND = {**SEEN, "second_target": at((1, -11, 0))}


@pytest.mark.parametrize(
    ("code", "stored", "now", "settings"),
    [
        ("NOT_BOUND", {}, SEEN, {}),
        ("NOT_BOUND", bound(ALONG_X), SEEN, {"roll": "POLE"}),
        ("POINTS_COINCIDE", bound(limb((0, 0, 0), (0, 0, 0))), SEEN, {}),
        ("POINTS_COINCIDE", bound(limb((100, 0, 0), (100.00001, 0, 0))), SEEN, {}),
        ("POINTS_COINCIDE", bound(DEEP), SEEN, {"flatten": "IGNORE_3D"}),
        ("ALONG_DEPTH_AXIS", bound(DEEP), SEEN, {}),
        ("ZERO_SCALE_AT_BIND", bound(ALONG_X, scaled(1, 0, 1)), SEEN, {}),
        ("ZERO_SCALE_AT_BIND", bound({**ALONG_X, "target": scaled(0, 0, 0)}), SEEN, {"transform_type": "TRANSFORM"}),
        ("POLE_IN_LINE", bound({**ALONG_X, "pole_target": at((4, 0, 0))}), SEEN, {"roll": "POLE"}),
        ("BEHIND_CAMERA", bound(BEHIND), SEEN, {"flatten": "PROJECT"}),
        ("BEHIND_CAMERA", bound(SEEN), BEHIND, {"flatten": "PROJECT"}),
        ("BEHIND_CAMERA", bound(SEEN), {**SEEN, "second_target": at((1, -10, 0))}, {"flatten": "PROJECT"}),
        ("MIN_ABOVE_MAX", bound(SEEN), SEEN, {"distance_min": 2, "distance_max": 1.5}),
        ("MIN_ABOVE_MAX", bound(SEEN), SEEN, {"volume_min": 3}),
    ],
)
def test_a_limb_that_cannot_be_solved_is_named_once_on_every_frame(code, stored, now, settings):
    step = limb_step(stored, now, **settings)
    for _ in range(2):
        step.faults.clear()
        assert fault_codes(step, make_poses((1, 2, 3))) == [code]


def test_a_broken_row_leaves_its_neighbour_working():
    stored = stacked([bound(limb((0, 0, 0), (0, 0, 0))), bound(ALONG_X)])
    step = limb_step(stored, limb((0, 0, 0), (2, 0, 0)), 2, influence=0.5)
    solved = run_steps([step], make_poses([(1, 0, 0)] * 2))
    assert [fault.rows.tolist() for fault in step.faults] == [[True, False]]
    assert_allclose(solved.position[1], (1.5, 0, 0))


def test_the_panel_and_the_engine_ask_only_for_what_acts():
    def hidden(**settings):
        constraint = SimpleNamespace(**{**DEFAULTS, **settings})
        return {name for name in TwoPoints.settings if not TwoPoints().shows(name, constraint)}

    assert hidden() == {"smoothing", "point_balance", "camera", "pole_target"}
    assert hidden(distance_max=1, flatten="PROJECT", roll="POLE") == {"depth_axis"}
    assert TwoPoints().references(DEFAULTS) == ("target", "second_target")
    assert TwoPoints().references({"roll": "POLE", "flatten": "PROJECT"})[2:] == ("pole_target", "camera")
