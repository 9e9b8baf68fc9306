from itertools import product

import numpy as np
import pytest
from kinds_support import fault_codes, make_poses, make_step, run, solve_positions, step_at
from numpy.testing import assert_allclose
from shape_samples import FLATTENING, SCALES, VOLUMES, apply, gaps, inside, on_target, scatter
from tether.addon.kinds.arrays.position import PositionConstraint
from tether.addon.kinds.composite import Composite
from tether.addon.kinds.core.step import Fault, Pose
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape
from tether.addon.kinds.position.snap_to_grid import SnapToGrid
from tether.addon.kinds.position.snap_to_points import SnapToPoints

PEGS = [(0, 0, 0), (1, 0, 0), (2, 0, 0)]
HALVES = {"sphere": (1.1, 1.1, 1.1), "box": (1, 0.6, 0.8), "cylinder": (0.9, 0.9, 0.75), "capsule": (0.5, 0.5, 1.1)}


def centers(half, cells, beyond=0):
    numbers = np.array(list(product(*(range(-beyond, count + beyond) for count in cells))))
    return ((numbers + 0.5) / cells * 2 - 1) * half


def leash(count=1, radius=1.7, **settings):
    return make_step(KeepInVolume, count, geometry={"radius": radius}, **settings)


def assert_nearest_among(found, points, candidates):
    assert gaps(found, candidates).max() < 1e-7
    assert_allclose(np.linalg.norm(found - points, axis=1), gaps(points, candidates), atol=1e-4)


@pytest.mark.parametrize(("name", "scale"), [*product(["sphere", "box", "cylinder"], SCALES), ("capsule", "even")])
def test_a_grid_offers_the_cells_that_its_volume_contains_and_a_box_repeats(name, scale):
    placed, matrix = on_target(VOLUMES[name], SCALES[scale])
    cells, points = (6, 3, 7), scatter(40, 1.0)
    candidates = apply(matrix, centers(HALVES[name], cells, 20 if name == "box" else 0))
    if name != "box":
        candidates = candidates[inside(VOLUMES[name], matrix, candidates)]
    found = solve_positions(SnapToGrid, points, cells=cells, **placed)
    assert_nearest_among(found, points, candidates)
    assert_allclose(solve_positions(SnapToGrid, found, cells=cells, **placed), found, atol=1e-9)


@pytest.mark.parametrize("name", VOLUMES)
def test_a_flattened_grid_stays_flat(name):
    for scale in FLATTENING.values():
        placed, matrix = on_target(VOLUMES[name], scale, turned=False)
        found = solve_positions(SnapToGrid, scatter(5), cells=(3, 3, 3), **placed) - matrix[:3, 3]
        off_plane = found - found @ (matrix[:3, :3] @ np.linalg.pinv(matrix[:3, :3]))
        assert np.abs(off_plane).max() < (0.8 if name == "capsule" else 1e-6)  # A capsule stays round.


def test_an_axis_without_cells_is_free():
    assert_allclose(solve_positions(SnapToGrid, (7.3, 0.1, -0.37), cells=(2, 1, 0)), [(7.5, 0, -0.37)])
    assert np.array_equal(solve_positions(SnapToGrid, scatter(3), cells=(0, 0, 0)), scatter(3))
    placed, matrix = on_target(VOLUMES["box"], SCALES["uneven"])
    lines = centers(HALVES["box"], (2, 2, 1), 8)
    lines = lines[lines[:, 2] == 0] + np.linspace(-8, 8, 801)[:, None, None] * (0, 0, 1)
    found, dense = (
        solve_positions(SnapToGrid, scatter(10), cells=(2, 2, 0), **placed),
        apply(matrix, lines.reshape(-1, 3)),
    )
    assert gaps(found, dense).max() < 0.03
    assert np.all(np.linalg.norm(found - scatter(10), axis=1) <= gaps(scatter(10), dense) + 1e-9)


def test_noise_does_not_decide_between_cells_or_points():
    noise = scatter(20, 1e-7)
    assert_allclose(solve_positions(SnapToGrid, noise), np.full((20, 3), 0.25))
    assert_allclose(solve_positions(SnapToPoints, np.add(noise, (0.5, 0, 0)), points=PEGS), 0)


def test_a_grid_stays_within_the_limits_above():
    poses = make_poses(scatter(40, 2))
    limits = [leash(40, 1.2), leash(40, 0.9, region="OUTSIDE")]
    limited = run(limits, poses).position
    candidates = centers((1, 1, 1), (4, 4, 4), 3)
    candidates = candidates[np.abs(np.linalg.norm(candidates, axis=1) - 1.05) <= 0.15]
    assert_nearest_among(run([*limits, make_step(SnapToGrid, 40)], poses).position, limited, candidates)


def test_a_free_axis_follows_a_slope_above():
    slope = make_step(KeepOnShape, geometry={"rotation": (0, -np.pi / 4, 0)})
    solved = run([slope, make_step(SnapToGrid, cells=(2, 2, 0))], make_poses((1.2, 0.4, 1.2)))
    assert_allclose(solved.position, [(1.5, 0.5, 1.5)])


def test_a_very_fine_grid_is_no_burden():
    found = solve_positions(SnapToGrid, (3, 4, 0), geometry={"type": "SPHERE"}, cells=(10**6,) * 3)
    assert_allclose(found, [(0.6, 0.8, 0)], atol=1e-4)


def test_a_snap_never_breaks_the_limit_above_unless_told_to():
    snap = make_step(SnapToPoints, 2, points=PEGS, stay_within_limits=(True, False))
    assert_allclose(run([leash(2), snap], make_poses([(5, 0, 0)] * 2)).position, PEGS[1:])


def test_a_point_on_the_limit_is_within_it():
    steps = [leash(radius=np.float32(2**0.5)), make_step(SnapToPoints, points=[(0, 0, 0), (1, 1, 0)])]
    assert_allclose(run(steps, make_poses((5, 5, 0))).position, [(1, 1, 0)])


def test_only_constraints_that_act_are_limits():
    limit = leash(3, influence=(1, 0, 1), active=(True, True, False))
    solved = run([limit, make_step(SnapToPoints, 3, points=PEGS)], make_poses([(5, 0, 0)] * 3))
    assert_allclose(solved.position[:, 0], (1, 2, 2))
    broken, snap = step_at(leash()), step_at(make_step(SnapToPoints, points=PEGS))
    snap.above = (broken,)
    solve = snap.kind.prepare(snap)
    assert solve(Pose((5.0, 0.0, 0.0))).position == PEGS[1]
    broken.faults.append(Fault("BROKEN", "", passes_input=True))
    assert solve(Pose((5.0, 0.0, 0.0))).position == PEGS[2]


def test_limits_inside_composites_and_from_other_add_ons_count():
    class Fence(PositionConstraint):
        kind = label = "FENCE"

        def constrain(self, positions, step):
            return np.minimum(positions, 1.6)

    composite = make_step(Composite, 2, inner=[make_step(Fence, 2)], influence=(1, 0))
    solved = run([composite, make_step(SnapToPoints, 2, points=PEGS)], make_poses([(5, 0, 0)] * 2))
    assert_allclose(solved.position, PEGS[1:])


def test_a_range_lets_go_of_an_owner_that_is_far_from_every_point():
    found = solve_positions(SnapToPoints, [(1.1, 0.1, 0), (1.4, 0, 0)], points=PEGS, snap_range=0.2)
    assert np.array_equal(found, [(1, 0, 0), (1.4, 0, 0)])


def test_a_snap_with_nowhere_to_go_is_a_problem():
    poses, tight = make_poses((0.05, 0, 0)), [leash(radius=0.1)]
    assert fault_codes(make_step(SnapToPoints), poses) == ["NO_POINTS"]
    assert fault_codes(make_step(SnapToPoints, points=PEGS[1:], above=tight), poses) == ["NO_PLACE"]
    assert fault_codes(make_step(SnapToGrid, above=tight), poses) == ["NO_PLACE"]
