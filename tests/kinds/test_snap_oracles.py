"""The position snaps give what their oracles give, on stretched, sheared and mirrored grids and below limits."""

from dataclasses import replace

import numpy as np
import pytest
from kernel_support import COUNT, influences, random_frames, random_poses, some_of
from kinds_support import link, make_poses, make_step, run_steps
from numpy.testing import assert_allclose
from oracles import snaps
from oracles.position import kinds as limits
from oracles.steps import run_oracles
from tether.addon.kinds.core import common
from tether.addon.kinds.position import HoldPosition, KeepInVolume, SnapToGrid, SnapToPoints


@pytest.fixture(params=range(2))
def rng(request):
    return np.random.default_rng(request.param)


def assert_agrees(steps, poses):
    kinds = vars(limits) | vars(snaps)
    oracles = [replace(step, kind=kinds[type(step.kind).__name__](), faults=[], memory={}) for step in steps]
    link(steps), link(oracles)
    found, expected = run_steps(steps, poses), run_oracles(oracles, poses)
    missed, wanted = (
        {(fault.code, row) for step in each for fault in step.faults for row in np.flatnonzero(fault.rows)}
        for each in (steps, oracles)
    )
    assert missed == wanted
    assert_allclose(found.position, expected.position, atol=1e-6)


def softness(rng):
    return {"snap_softness": some_of(rng, [0, 0, 0, 1], rng.random(COUNT), 0.7), "influence": influences(rng)}


def grid(rng, name, fewest=0):
    """A turned grid on a stretched target is sheared."""
    sizes = {
        "center": rng.normal(size=(COUNT, 3)) * 0.3,
        "rotation": rng.normal(size=(COUNT, 3)) * rng.choice([0, 1], (COUNT, 1)),
        "size": rng.uniform(0.5, 3, (COUNT, 3)),
        "radius": rng.uniform(0.5, 2, COUNT),
        "length": rng.uniform(0.3, 3, COUNT),
    }
    geometry = {"type": name, **{each: sizes[each] for each in common.GEOMETRY_SETTINGS[name]}}
    frames = {}
    while "geometry" not in frames:
        frames = random_frames(rng, is_stretched=True)
    cells = rng.integers(fewest, 7, (COUNT, 3))
    return make_step(SnapToGrid, COUNT, geometry=geometry, frames=frames, cells=cells, **softness(rng))


def ball(rng, region):
    geometry = {"center": rng.normal(size=(COUNT, 3)) * 0.3, "radius": rng.uniform(0.8, 1.6, COUNT)}
    return make_step(KeepInVolume, COUNT, geometry=geometry, region=region, influence=influences(rng))


@pytest.mark.parametrize("name", ["BOX", "SPHERE", "CYLINDER", "CAPSULE"])
def test_a_grid(name, rng):
    assert_agrees([grid(rng, name)], random_poses(rng))


@pytest.mark.parametrize("region", ["INSIDE", "OUTSIDE"])
@pytest.mark.parametrize("name", ["BOX", "SPHERE"])
def test_a_grid_below_a_limit(name, region, rng):
    assert_agrees([ball(rng, region), grid(rng, name, fewest=3)], random_poses(rng, 1))


def test_a_floor_grid_below_a_box(rng):
    limit = make_step(KeepInVolume, COUNT, geometry={"type": "BOX", "size": rng.uniform(1, 3, (COUNT, 3))})
    assert_agrees([limit, make_step(SnapToGrid, COUNT, cells=(4, 5, 0), **softness(rng))], random_poses(rng))


def test_a_lone_cell_that_is_far_away_is_found():
    hold = make_step(HoldPosition, position=(4.25, -3.25, 0.25), influence=0.01)
    assert_agrees([hold, make_step(SnapToGrid)], make_poses())


def test_cells_that_tie_after_a_refusal():
    hole = make_step(KeepInVolume, geometry={"center": (0.25,) * 3, "radius": 0.2}, region="OUTSIDE", influence=1e-12)
    assert_agrees([hole, make_step(SnapToGrid)], make_poses((0.25,) * 3))


@pytest.mark.parametrize("count", [1, 8, 100])
@pytest.mark.parametrize("is_limited", [False, True])
def test_points(count, is_limited, rng):
    chosen = {"points": rng.normal(size=(COUNT, count, 3)), "snap_range": some_of(rng, [0], rng.uniform(0.3, 2, COUNT))}
    snap = make_step(SnapToPoints, COUNT, stay_within_limits=rng.random(COUNT) < 0.8, **chosen, **softness(rng))
    assert_agrees([*[ball(rng, "INSIDE")] * is_limited, snap], random_poses(rng, 0.7))
