"""Soft limits, influence and their inverse, as every position kind gets them."""

from types import SimpleNamespace

import numpy as np
import pytest
from kinds_support import by_row, make_poses, make_step, run, solve_positions
from numpy.testing import assert_allclose
from position_support import progress
from shape_samples import FLATTENING, SCALES, SHAPES, VOLUMES, frame, on_target, scatter
from tether.addon.kinds.arrays.position import PositionConstraint
from tether.addon.kinds.position.hold_position import HoldPosition
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape
from tether.addon.kinds.position.orbit import Orbit

SOFT = {"limit_behaviour": "ELASTIC", "limit_distance": 0.2}
# What SOFT shows for inputs of 0.7, 0.9, 1 and 2 against a limit at 1.
INPUTS, EASED = np.array([0.7, 0.9, 1, 2]), np.array([0.7, 0.8667, 0.9, 0.9714])
REGIONS = {
    **{name: (KeepInVolume, geometry, {}) for name, geometry in VOLUMES.items()},
    **{name: (KeepOnShape, SHAPES[name], {}) for name in ("rectangle", "line", "disc", "arc", "sector")},
    "outside": (KeepInVolume, VOLUMES["cylinder"], {"region": "OUTSIDE"}),
    "tube": (KeepOnShape, SHAPES["line"], {"max_distance": 0.4}),
    "slab": (KeepOnShape, SHAPES["disc"], {"max_distance": 0.5, "one_sided": True}),
}


class Ball(PositionConstraint):
    """A kind as another add-on would write it."""

    kind = label = "BALL"

    def constrain(self, positions, step):
        return positions / np.maximum(np.linalg.norm(positions, axis=1, keepdims=True), 1)

    def distance_to_limit(self, positions, step):
        return 1 - np.linalg.norm(positions, axis=1)


def region(name, scale):
    kind, geometry, extra = REGIONS[name]
    return kind, {**on_target(geometry, scale)[0], **extra}


@pytest.mark.parametrize("kind", [KeepInVolume, Ball])
@pytest.mark.parametrize(
    ("behaviour", "strength", "expected"),
    [
        ("SLOW_DOWN", 0, (0.7, 0.8787, 0.9264, 0.9995)),
        ("ELASTIC", 0, EASED),
        ("DAMPED", 0, (0.7, 0.8586, 0.8845, 0.9445)),
        ("SLOW_DOWN", 0.5, (0.7, 0.8885, 0.9574, 1)),
        ("DAMPED", 1, (0.7, 0.9, 1, 1)),
    ],
)
def test_a_sphere_eases_by_the_documented_figures(kind, behaviour, strength, expected):
    direction = (0.6, 0, -0.8)
    found = solve_positions(kind, np.outer(INPUTS, direction), limit_behaviour=behaviour, limit_strength=strength)
    assert_allclose(found, np.outer(expected, direction), atol=5e-5)


@pytest.mark.parametrize(
    ("kind", "settings", "direction"),
    [
        (KeepInVolume, {"geometry": {"type": "BOX"}}, (1, -1, 1)),
        (KeepInVolume, {"geometry": {"type": "CYLINDER"}}, (0.6, 0.8, -1)),
        (KeepInVolume, {"geometry": {"type": "CAPSULE"}}, (0.6, 0.8, 0)),
        (KeepInVolume, {"frames": {"geometry": frame((5, 1, 3))}}, (0, 1, 0)),
        (KeepOnShape, {"geometry": {"type": "RECTANGLE"}}, (1, -1, 0)),
        (KeepOnShape, {"geometry": {"type": "DISC"}}, (0.6, 0.8, 0)),
        (KeepOnShape, {"geometry": {"type": "SECTOR"}}, (0.6, 0.8, 0)),
        (KeepOnShape, {"geometry": {"type": "LINE"}}, (-1, 0, 0)),
        (KeepOnShape, {"geometry": {"type": "PLANE"}, "max_distance": 1}, (0, 0, -1)),
        (KeepOnShape, {"geometry": {"type": "PLANE"}, "max_distance": 1, "one_sided": True}, (0, 0, 1)),
    ],
)
def test_each_wall_eases_apart_so_that_corners_stay_in_reach(kind, settings, direction):
    found = solve_positions(kind, np.outer(INPUTS, direction), **SOFT, **settings)
    assert_allclose(found, np.outer(EASED, direction), atol=5e-5)


def test_an_arc_eases_along_itself_and_a_volume_from_outside():
    def on_circle(angles):
        return np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)

    found = solve_positions(KeepOnShape, on_circle(INPUTS), geometry={"type": "ARC", "angle_end": 1}, **SOFT)
    assert_allclose(found, on_circle(EASED), atol=5e-5)
    found = solve_positions(
        KeepInVolume, np.outer(4 - INPUTS, (0, 1, 0)), geometry={"radius": 3}, region="OUTSIDE", **SOFT
    )
    assert_allclose(found[:, 1], 4 - EASED, atol=5e-5)


@pytest.mark.parametrize("name", ["PLANE", "CIRCLE"])
def test_a_shape_without_ends_has_nothing_to_ease(name):
    hard = solve_positions(KeepOnShape, scatter(20), geometry={"type": name})
    assert np.array_equal(solve_positions(KeepOnShape, scatter(20), geometry={"type": name}, **SOFT), hard)


@pytest.mark.parametrize("kind", [KeepInVolume, Ball])
def test_a_band_deeper_than_the_region_shrinks_to_fit(kind):
    found = solve_positions(kind, np.outer(INPUTS, (1, 0, 0)), limit_behaviour="SLOW_DOWN", limit_distance=7)
    assert_allclose(found[:, 0], 1 - np.exp(-INPUTS), atol=1e-6)


@pytest.mark.parametrize("name", REGIONS)
def test_soft_results_are_legal_and_tend_to_the_hard_stop(name):
    points = scatter(60)
    for scale in (*SCALES.values(), *FLATTENING.values()):
        kind, settings = region(name, scale)
        eased = solve_positions(kind, points, **SOFT, **settings)
        assert_allclose(solve_positions(kind, eased, **settings), eased, atol=1e-6)
        nearly_hard = solve_positions(kind, points, limit_strength=1 - 1e-9, **SOFT, **settings)
        assert_allclose(nearly_hard, solve_positions(kind, points, **settings), atol=1e-4)


@pytest.mark.parametrize("name", [name for name in REGIONS if name not in ("arc", "outside")])
@pytest.mark.parametrize("band", [0.2, 5])
def test_soft_limits_of_convex_regions_are_continuous(name, band):
    times = np.linspace(0, 2 * np.pi, 3000)[:, None]
    path = np.sin(times * (2, 3, 5) + (0, 1, 2)) * np.sin(times) * 2 + (0.2, 0, 0.1)
    for scale in SCALES.values():
        kind, settings = region(name, scale)
        eased = solve_positions(kind, path, limit_behaviour="DAMPED", limit_distance=band, **settings)
        assert np.abs(np.diff(eased, axis=0)).max() < 2.5 * np.abs(np.diff(path, axis=0)).max()


@pytest.mark.parametrize("name", VOLUMES)
def test_pulling_further_out_never_gives_more_room(name):
    kind, settings = region(name, SCALES["uneven"])
    center = on_target(VOLUMES[name], SCALES["uneven"])[1][:3, 3]
    step = make_step(kind, 200, **SOFT, **settings)
    for direction in scatter(5):
        shown = run([step], make_poses(center + np.outer(np.linspace(0, 5, 200), direction)))
        assert np.all(np.diff(by_row(step.kind.room_left, shown, step)) < 1e-9)


@pytest.mark.parametrize("name", REGIONS)
@pytest.mark.parametrize(
    "settings", [SOFT, {**SOFT, "limit_strength": 0.4}, {**SOFT, "influence": 0.6}, {"influence": 0.6}]
)
def test_unsolve_gives_an_input_that_shows_the_same_pose(name, settings):
    for scale in ("even", "uneven"):
        kind, placed = region(name, SCALES[scale])
        step = make_step(kind, 30, **settings, **placed)
        shown = run([step], make_poses(scatter(30)))
        assert_allclose(run([step], by_row(step.kind.input_for, shown, step)).position, shown.position, atol=1e-5)


@pytest.mark.parametrize("kind", [KeepInVolume, Ball])
def test_unsolve_overshoots_no_further_than_it_must(kind):
    poses = make_poses([(0.5, 0, 0), (0.9, 0, 0), (1, 0, 0)])
    assert all(by_row(lambda pose, step: kind().input_for(pose, step) is pose, poses, make_step(kind, 3)))
    step = make_step(kind, 3, limit_behaviour="SLOW_DOWN", limit_strength=0.5)
    inputs = by_row(step.kind.input_for, poses, step).position
    assert_allclose(inputs[:, 0], (0.5, 0.8 + 0.4 * np.log(4 / 3), 0.8 + 0.4 * np.log(2)))


def test_influence_blends_the_position_and_leaves_the_rest():
    poses = make_poses([(3, 0, 0)] * 3)
    solved = run([make_step(HoldPosition, 3, position=(1, 2, 0), influence=(0, 0.25, 1))], poses)
    assert np.array_equal(solved.position, [(3, 0, 0), (2.5, 0.5, 0), (1, 2, 0)])
    assert solved.linear is poses.linear


@pytest.mark.parametrize("axis", ["X", "Y", "Z", "NEG_X", "NEG_Y", "NEG_Z"])
def test_an_orbit_faces_its_center_and_keeps_scale_and_mirroring(axis):
    linear = np.diag([2, -1, 0.5])
    poses = make_poses(np.concatenate([scatter(10), np.eye(3), -np.eye(3)]), linear)
    solved = run([make_step(Orbit, 16, face_center=True, face_axis=axis, geometry={"radius": 2})], poses)
    facing = solved.linear[:, :, "XYZ".index(axis[-1])] * (-1 if "NEG" in axis else 1)
    assert_allclose(-2 * facing / np.linalg.norm(facing, axis=1, keepdims=True), solved.position, atol=1e-9)
    rotations = solved.linear @ np.linalg.inv(linear)
    assert_allclose(rotations @ rotations.transpose(0, 2, 1), [np.eye(3)] * 16, atol=1e-9)
    assert_allclose(np.linalg.det(rotations), 1)


def test_an_orbit_turns_by_its_influence_and_stays_upright_all_the_way_round():
    step = make_step(Orbit, 3, face_center=True, geometry={"type": "CIRCLE"}, influence=(0.5, 1, 1))
    solved = run([step], make_poses([(3, 0, 0), (0, 3, 0), (0, -3, 0)]))
    assert_allclose(solved.linear, [frame(rotation=(0, 0, z))[:3, :3] for z in (np.pi / 4, np.pi, 0)], atol=1e-9)
    assert_allclose(progress(solved, step), (0, 0.25, 0.75), atol=1e-9)


def test_soft_limit_settings_show_only_where_they_act():
    def shown(kind, shape="SPHERE", **settings):
        defaults = {"source": "INLINE", "limit_behaviour": "DAMPED", "region": "INSIDE", "max_distance": 0}
        defaults = {name: each.default for name, each in kind.settings.items() if hasattr(each, "default")} | defaults
        stored = SimpleNamespace(**{**defaults, **settings}, geometry=SimpleNamespace(type=shape, infinite=False))
        return [name for name in kind.family_settings if kind().shows(name, stored)]

    assert len(shown(KeepInVolume)) == len(shown(KeepOnShape, "ARC")) == len(shown(Ball)) == 3
    assert shown(KeepOnShape, "PLANE", max_distance=1, limit_behaviour="HARD_STOP") == ["limit_behaviour"]
    assert shown(KeepOnShape, "PLANE") == shown(KeepInVolume, region="ON_SURFACE") == shown(HoldPosition) == []
