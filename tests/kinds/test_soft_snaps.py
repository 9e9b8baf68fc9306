"""Snaps as detents, and what a stack of snaps costs where none has a place."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kinds_support import by_row, link, make_poses, make_step, run, solve_positions, step_at
from numpy.testing import assert_allclose
from shape_samples import scatter
from tether.addon.kinds.arrays.position import PositionConstraint
from tether.addon.kinds.core.run import prepare_stack
from tether.addon.kinds.core.step import Pose
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape
from tether.addon.kinds.position.snap_to_grid import SnapToGrid
from tether.addon.kinds.position.snap_to_points import SnapToPoints
from tether.addon.maths.detents import detent, undetent

WHOLE_NUMBERS = {
    "grid": (SnapToGrid, {"geometry": {"size": (3, 3, 3)}, "cells": (3, 3, 3)}),
    "points": (SnapToPoints, {"points": np.outer(range(-3, 4), (1, 0, 0))}),
}
SNAPS = {
    **WHOLE_NUMBERS,
    "ball of cells": (SnapToGrid, {"geometry": {"type": "SPHERE", "rotation": (0.3, 0.2, 0)}, "cells": (4, 4, 0)}),
    "cloud": (SnapToPoints, {"points": scatter(6, seed=3)}),
    "magnets": (SnapToPoints, {"points": scatter(6, seed=3), "snap_range": 1.2}),
    "twins": (SnapToPoints, {"points": [(1, 0, 0), (1, 0, 0)]}),
}


@given(st.floats(0, 1), st.floats(0.01, 1))
def test_a_detent_pulls_towards_its_stop_and_can_be_undone(shown, softness):
    offset = undetent(shown, softness)
    assert shown - 1e-12 <= offset <= 1
    assert detent(offset, softness) == pytest.approx(shown, abs=1e-9)


@pytest.mark.parametrize("name", WHOLE_NUMBERS)
def test_half_soft_holds_for_a_quarter_step_and_catches_up_halfway(name):
    kind, options = WHOLE_NUMBERS[name]
    found = solve_positions(kind, np.outer((1, 1.25, 1.375, 1.5, 1.625, 1.8), (1, 0, 0)), snap_softness=0.5, **options)
    assert_allclose(found[:, 0], (1, 1, 1 + 0.5**2.5, 1.5, 2 - 0.5**2.5, 2), atol=1e-9)


@pytest.mark.parametrize("name", SNAPS)
def test_softness_runs_from_the_hard_snap_to_none(name):
    (kind, options), points = SNAPS[name], scatter(30, 0.3)
    hard, nearly, free = (solve_positions(kind, points, snap_softness=each, **options) for each in (0, 1e-7, 1))
    assert_allclose(nearly, hard, atol=1e-5)
    assert_allclose(free, points, atol=1e-9)


@pytest.mark.parametrize("name", SNAPS)
def test_a_soft_snap_never_jumps_and_can_be_undone(name):
    kind, options = SNAPS[name]
    path = np.linspace((-2.5, -1, 0.3), (2.5, 1.3, -0.4), 1500)
    found = solve_positions(kind, path, snap_softness=0.4, **options)
    assert np.linalg.norm(np.diff(found, axis=0), axis=1).max() < 8 * np.linalg.norm(path[1] - path[0])
    shown, step = make_poses(found[600:900:30]), make_step(kind, 10, snap_softness=0.4, **options)
    assert_allclose(run([step], by_row(step.kind.input_for, shown, step)).position, shown.position, atol=1e-5)


@pytest.mark.parametrize("name", WHOLE_NUMBERS)
def test_a_soft_snap_stays_within_the_limits_above_without_a_jump(name):
    kind, options = WHOLE_NUMBERS[name]
    steps = [make_step(KeepInVolume, 300, geometry={"radius": 1.8}), make_step(kind, 300, snap_softness=0.6, **options)]
    found = run(steps, make_poses(np.linspace((0, 0, 0), (3, 0, 0), 300))).position[:, 0]
    assert 1 < found.max() <= 1.8
    assert -1e-9 <= np.diff(found).min() <= np.diff(found).max() < 0.03


def test_detents_on_a_dial_stay_on_its_rim():
    angles = np.linspace(0, 2 * np.pi, 40)
    rim = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    snap = make_step(SnapToPoints, 40, points=[(1, 0, 0), (0, 1, 0), (-1, 0, 0), (0, -1, 0)], snap_softness=0.5)
    found = run([make_step(KeepOnShape, 40, geometry={"type": "CIRCLE"}), snap], make_poses(rim)).position
    assert_allclose(np.linalg.norm(found, axis=1), 1, atol=1e-6)
    assert_allclose(found[:3], [(1, 0, 0)] * 3)


def test_a_stack_pays_for_one_long_search_that_fails():
    class Pinhole(PositionConstraint):
        kind = label = "PINHOLE"
        asked = 0

        def constrain(self, positions, step):
            Pinhole.asked += len(positions)
            return np.clip(positions, -0.01, 0.01)

    def cost(count):
        Pinhole.asked, steps = 0, [step_at(make_step(kind)) for kind in (Pinhole, *[SnapToGrid] * count)]
        link(steps)
        prepare_stack(steps)(Pose((1.0, 0.0, 0.0)))
        assert [[fault.code for fault in step.faults] for step in steps[1:]] == [["NO_PLACE"]] * count
        return Pinhole.asked

    assert cost(16) < 2 * cost(2)
