"""Three Points, and all the kinds that bind a piece against their oracles."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from kernel_support import COUNT, generators, influences, random_poses, some_of
from kinds_support import fault_codes, make_poses, make_step, run, run_steps
from limb_reference import about
from numpy.testing import assert_allclose
from oracles import pieces
from oracles.steps import run_oracles
from reach_support import placed
from tether.addon.kinds.core.settings import Menu
from tether.addon.kinds.limb.follow_end import FollowEnd
from tether.addon.kinds.limb.three_points import ThreePoints
from tether.addon.kinds.limb.two_points import TwoPoints

EYE = np.eye(4)
CORNERS = np.array([(0, 0, 0), (2, 0, 0), (0, 0, 1.0)])
RANGES = {
    "distance_min": (0.2, 0.95),
    "distance_max": (1, 1.5),
    "smoothing": (0, 1),
    "point_balance": (0, 1),
    "volume": (-1, 2),
    "volume_min": (0.2, 1.1),
    "volume_max": (0.9, 2),
    "skew": (0, 1),
}


def any_frames(rng, spread=1.0):
    turns = [about(rng.normal(size=3), rng.uniform(0, 3)) for _ in range(COUNT)]
    scales = rng.uniform(0.6, 1.6, (COUNT, 3)) * rng.choice([1, 1, 1, -1], (COUNT, 3))
    return np.array(
        [placed(spread * rng.normal(size=3), turn * scale) for turn, scale in zip(turns, scales, strict=True)]
    )


def any_step(rng, kind, **settings):
    """Return pieces that are bound anyhow, in any space, and perhaps under other pieces."""
    names = [*kind.bind_points, *(("pole_target", "camera") if kind is TwoPoints else ())]
    rests, frames = ({name: any_frames(rng) for name in (*names, "at_rest")} for _ in range(2))
    if kind is TwoPoints:
        for each in (rests, frames):
            each["camera"][:, :3, 3] = 30 * each["camera"][:, :3, 2]
    is_orthographic = bool(rng.integers(2))
    rows = [{name: each[row] for name, each in rests.items()} | {"input": EYE} for row in range(COUNT)]
    stored = [kind().bind(row, is_orthographic) for row in rows]
    frames |= {"local": any_frames(rng) if rng.integers(2) else frames["at_rest"]}
    frames |= {"space": any_frames(rng)} if rng.integers(2) else {}
    step = make_step(
        kind, COUNT, frames=frames, **{name: [each[name] for each in stored] for name in stored[0]}, **settings
    )
    step.values["camera.orthographic"] = np.full(COUNT, is_orthographic)
    return step


def assert_agrees_with_oracle(step, poses):
    oracle = replace(step, kind=getattr(pieces, type(step.kind).__name__)(), faults=[])
    solved, expected = run_steps([step], poses), run_oracles([oracle], poses)
    assert np.array_equal(step.solvable(), oracle.solvable())
    assert step.solvable().sum() > COUNT / 2
    for name, values in vars(expected).items():
        assert_allclose(getattr(solved, name), values, atol=1e-7, err_msg=name)


@given(generators)
def test_two_points_agrees_with_its_oracle(rng):
    menus = {name: each for name, each in TwoPoints.settings.items() if isinstance(each, Menu)}
    settings = {name: str(rng.choice([option.identifier for option in menu.options])) for name, menu in menus.items()}
    settings |= {name: some_of(rng, [0], rng.uniform(*span, COUNT), 0.3) for name, span in RANGES.items()}
    step = any_step(rng, TwoPoints, influence=some_of(rng, [0], influences(rng), 0.1), **settings)
    assert_agrees_with_oracle(step, random_poses(rng))


@pytest.mark.parametrize("kind", [FollowEnd, ThreePoints])
@given(generators)
def test_the_other_pieces_agree_with_their_oracles(kind, rng):
    assert_agrees_with_oracle(any_step(rng, kind, influence=influences(rng)), random_poses(rng))


def test_an_end_on_a_piece_that_is_squashed_flat_keeps_its_turn():
    turn = about((1, 2, 3), 1.0)
    stored = FollowEnd().bind({"target": placed((1, 0, 0)), "at_rest": EYE, "input": EYE}, False)
    step = make_step(FollowEnd, frames={"at_rest": EYE, "local": placed((0, 0, 0), turn * (2, 1, 0))}, **stored)
    solved = run([step], make_poses(2 * turn[:, 0], turn * (2, 1, 0)))
    assert_allclose(placed(solved.position[0], solved.linear[0]), placed(2 * turn[:, 0], turn * (1, 1, 0)), atol=1e-9)


def triangle_step(rest, now, root=EYE, **settings):
    rests, frames = (dict(zip(ThreePoints.bind_points, map(placed, each), strict=True)) for each in (rest, now))
    stored = ThreePoints().bind(rests | {"at_rest": EYE, "input": EYE}, False)
    frames = {name: root @ frame for name, frame in frames.items()} | {"at_rest": root, "local": root}
    return make_step(ThreePoints, frames=frames, **stored | settings)


def triangle_map(rest, now, root=EYE, **settings):
    poses = run([triangle_step(rest, now, root, **settings)], make_poses(root[:3, 3], root[:3, :3]))
    return placed(poses.position[0], poses.linear[0])


@given(generators)
def test_three_points_takes_each_point_to_its_place_and_leaves_depth_unscaled(rng):
    rest, now = rng.normal(size=(2, 3, 3))
    matrix = triangle_map(rest, now)
    assert_allclose(rest @ matrix[:3, :3].T + matrix[:3, 3], now, atol=1e-9)
    before, after = (np.cross(each[1] - each[0], each[2] - each[0]) for each in (rest, now))
    assert_allclose(matrix[:3, :3] @ before / np.linalg.norm(before), after / np.linalg.norm(after), atol=1e-9)
    root = any_frames(rng)[0]
    assert_allclose(triangle_map(rest, now, root), root @ matrix, atol=1e-8)


def test_influence_turns_a_triangle_part_way_and_does_not_shrink_it():
    center = CORNERS.mean(axis=0)
    matrix = triangle_map(CORNERS, (CORNERS - center) @ about((0, 1, 0), 2.4).T + center, influence=0.5)
    turn = about((0, 1, 0), 1.2)
    assert_allclose(matrix, placed(center - turn @ center, turn), atol=1e-9)
    assert_allclose(triangle_map(CORNERS, 3 * CORNERS + 1, influence=0), EYE, atol=1e-9)


@pytest.mark.parametrize("now", [[(0, 0, 0), (2, 0, 0), (5, 0, 0)], [(1, 1, 1)] * 3])
def test_points_that_come_into_line_flatten_the_piece(now):
    matrix = triangle_map(CORNERS, now)
    assert_allclose(CORNERS @ matrix[:3, :3].T + matrix[:3, 3], now, atol=1e-9)
    assert_allclose(matrix[:3, 1], (0, 1, 0), atol=1e-9)


@pytest.mark.parametrize(
    ("rest", "settings", "code"),
    [
        ([(0, 0, 0), (2, 0, 0), (5, 0, 1e-4)], {}, "POINTS_IN_LINE"),
        ([(1, 1, 1)] * 3, {}, "POINTS_IN_LINE"),
        (CORNERS, {"is_bound": False}, "NOT_BOUND"),
        (CORNERS, {"rest_frame": np.diag([1, 0, 1, 1]).ravel()}, "ZERO_SCALE_AT_BIND"),
    ],
)
def test_a_bad_rest_is_named(rest, settings, code):
    assert fault_codes(triangle_step(rest, 2 * CORNERS, **settings), make_poses((1, 2, 3))) == [code]
