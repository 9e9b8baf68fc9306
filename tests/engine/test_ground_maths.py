"""Keep Above's laws, on random owners over random grounds."""

import bpy
import numpy as np
import pytest
from ground_support import bumps, heights, terrain
from hypothesis import HealthCheck, given, settings
from kernel_support import generators
from kinds_support import by_row, make_poses, make_step, run
from numpy.testing import assert_allclose
from rotation_support import random_rotations
from tether.addon.engine.meshes.surfaces import Surface
from tether.addon.kinds.position.keep_above import KeepAbove
from tether.addon.maths.arrays import affine

quickly = settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
CORNERS = np.array([(x, y, z) for x in (-0.2, 0.3) for y in (-0.1, 0.1) for z in (0, 0.15)])
EXTENTS = {"ORIGIN": np.zeros((1, 3)), "TAIL": np.array([(0, 0.5, 0)]), "BONE": np.array([(0, 0, 0), (0, 0.5, 0)])}
EXTENTS |= {"BOUNDS": CORNERS, "SKIN": CORNERS[:5]}
COUNT = 4


@pytest.fixture
def ground(scene):
    return terrain(lambda x, y: 2 * bumps(x, y), cells=16, size=1.6)


def samples(extent):
    """Return points all over an extent."""
    own = EXTENTS[extent]
    if extent == "BONE":
        return np.linspace(*own, 200)
    if extent != "BOUNDS":
        return own
    shares = np.stack(np.meshgrid(*[np.linspace(0, 1, 13)] * 3), axis=-1).reshape(-1, 3)
    return own[0] + shares[(shares % 1 == 0).any(axis=1)] * (own[-1] - own[0])


def step_on(ground, extent, spaces, **more):
    surface, depsgraph = Surface(), bpy.context.evaluated_depsgraph_get()
    surface.refresh(ground.evaluated_get(depsgraph), depsgraph)
    frames = {"geometry": np.eye(4), "space": spaces}
    step = make_step(KeepAbove, COUNT, geometry={"type": "MESH"}, surface=surface, frames=frames, extent=extent, **more)
    step.measured = {} if extent == "ORIGIN" else {"extent": [EXTENTS[extent]] * COUNT}
    return step


def owners(rng, lowest=-0.3):
    """Return world matrices, and the same as poses in random spaces."""
    world = affine(random_rotations(rng, COUNT), rng.uniform((-0.8, -0.8, lowest), (0.8, 0.8, 0.7), (COUNT, 3)))
    spaces = affine(random_rotations(rng, COUNT) * rng.choice([-2, 0.5, 1], (COUNT, 1, 3)), rng.normal(size=(COUNT, 3)))
    own = np.linalg.inv(spaces) @ world
    return world, spaces, make_poses(own[:, :3, 3], own[:, :3, :3])


def nearest(pose, step):
    """Return the place that a snap below the step is told of."""
    return step.kind.regions(step)(pose).nearest(pose.position)


def gaps(ground, extent, matrices):
    points = [samples(extent) @ matrix[:3, :3].T + matrix[:3, 3] for matrix in matrices]
    return np.array([(each[:, 2] - heights(ground, each)).min() for each in points])


@pytest.mark.parametrize("extent", EXTENTS)
@quickly
@given(rng=generators)
def test_the_lift_is_the_least_that_is_legal_and_a_second_changes_nothing(ground, extent, rng):
    world, spaces, poses = owners(rng)
    step = step_on(ground, extent, spaces, margin=0.03)
    solved = run([step], poses)
    shown, rooms = spaces @ affine(solved.linear, solved.position), gaps(ground, extent, world) - 0.03
    lifts, spacing = (shown - world)[:, 2, 3], {"BONE": 0.005, "BOUNDS": 0.03}.get(extent, 1e-5)
    assert_allclose(shown[:, :2], world[:, :2], atol=1e-12)
    assert (lifts >= np.maximum(-rooms, 0) - 1e-5).all()
    assert (lifts <= np.maximum(spacing - rooms, 0) + 1e-12).all()
    assert np.array_equal(solved.position[rooms > spacing], poses.position[rooms > spacing])
    assert np.array_equal(run([step], solved).position, solved.position)
    assert_allclose(by_row(step.kind.room_left, poses, step), rooms, atol=spacing)
    assert_allclose(by_row(nearest, poses, step), solved.position, atol=1e-5)


@pytest.mark.parametrize("extent", ["TAIL", "BONE", "SKIN"])
@quickly
@given(rng=generators)
def test_a_turn_clears_the_ground_by_no_more_than_it_must(ground, extent, rng):
    world, spaces, poses = owners(rng, lowest=0.4)
    solved = run([step_on(ground, extent, spaces, response="TURN", margin=0.03)], poses)
    shown, before = spaces @ affine(solved.linear, solved.position), gaps(ground, extent, world)
    assert_allclose(shown[:, :, 3], world[:, :, 3], atol=1e-12)
    assert_allclose(shown[:, :3, :3] @ shown[:, :3, :3].transpose(0, 2, 1), [np.eye(3)] * COUNT, atol=1e-9)
    assert_allclose(gaps(ground, extent, shown), np.maximum(before, 0.03), atol=0.005 if extent == "BONE" else 1e-4)
