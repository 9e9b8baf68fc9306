"""Limits that hold together, against closed forms and dense samples."""

import numpy as np
import pytest
from contact_support import depth_in
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds_support import make_poses, make_step, run, run_steps, solve_positions
from numpy.testing import assert_allclose
from shape_samples import SHAPES, VOLUMES, frame, gaps, samples, scatter
from tether.addon.kinds.composite import Composite
from tether.addon.kinds.position.hold_position import HoldPosition
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape
from tether.addon.kinds.position.orbit import Orbit
from tether.addon.kinds.position.snap_to_grid import SnapToGrid
from tether.addon.kinds.rotation.lock_axes import LockAxes

X_AXIS = KeepOnShape, {"geometry": {"type": "LINE", "infinite": True}}


def ball(center, radius=1.0, **options):
    return KeepInVolume, {"geometry": {"center": center, "radius": radius}, **options}


def stack(count, *limits, meet_all=True):
    return [make_step(kind, count, meet_all=meet_all, **options) for kind, options in limits]


def met(points, *limits):
    poses = make_poses(points)
    return run(stack(len(poses.position), *limits), poses).position


def piston(angles):
    return X_AXIS, ball(np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1), 3, region="ON_SURFACE")


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("start", [(3, 0, 0), (1.1, 2, -1), (40, 0, 0)])
def test_a_piston_follows_its_crank(order, start):
    angles = np.linspace(0, 2 * np.pi, 13)
    found = met([start] * 13, *piston(angles)[::order])
    assert_allclose(found, np.outer(np.cos(angles) + np.sqrt(9 - np.sin(angles) ** 2), (1, 0, 0)), atol=1e-6)


def test_rows_without_it_run_in_turn():
    limits = piston(np.ones(2))
    found = run(stack(2, *limits, meet_all=[True, False]), make_poses([(3, 0, 0)] * 2)).position
    assert_allclose(found[:, 1], (0, np.sin(1) * (1 - 3 / np.hypot(3 - np.cos(1), np.sin(1)))), atol=1e-6)


def test_two_spheres_meet_in_a_circle():
    points = scatter(12, 2)
    found = met(points, ball((-0.8, 0, 0), region="ON_SURFACE"), ball((0.8, 0, 0), region="ON_SURFACE"))
    assert_allclose(found, 0.6 * points * (0, 1, 1) / np.hypot(*points.T[1:])[:, None], atol=1e-4)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(list(SHAPES)), st.sampled_from(list(VOLUMES)), st.booleans(), st.integers(0, 999))
def test_the_result_is_the_nearest_place_that_meets_all_and_stays(shape, volume, is_outside, seed):
    rng = np.random.default_rng(seed)
    placed = frame(rotation=rng.normal(size=3), origin=rng.normal(size=3) * 0.4)
    region, side = ("OUTSIDE", -1) if is_outside else ("INSIDE", 1)
    limits = (
        (KeepOnShape, {"geometry": SHAPES[shape]}),
        (KeepInVolume, {"geometry": VOLUMES[volume], "frames": {"geometry": placed}, "region": region}),
    )
    dense = samples(SHAPES[shape], np.eye(4))
    legal = dense[side * depth_in(VOLUMES[volume], placed, dense) > 0]
    if len(legal) < len(dense) / 10:
        return
    points = scatter(3, 1, seed)
    found = met(points, *limits)
    assert (side * depth_in(VOLUMES[volume], placed, found)).min() > -1e-6
    assert gaps(found, dense).max() < 0.025
    assert np.all(np.linalg.norm(found - points, axis=1) <= gaps(points, legal) + 1e-5)
    assert_allclose(met(found, *limits), found, atol=1e-6)


def test_limits_with_no_common_place_are_named_and_the_pose_carries_on_from_where_they_parted():
    heights = np.array([0.99999, 1.00001, 1.5, 4])
    steps = stack(4, ball(np.outer(heights, (0, 1, 0))), X_AXIS)
    assert_allclose(run_steps(steps, make_poses(scatter(4, 3))).position, 0, atol=0.01)
    assert [(fault.code, fault.rows.any()) for fault in steps[0].faults] == []
    assert {fault.code for fault in steps[1].faults} == {"CONFLICT"}
    assert np.any([fault.rows for fault in steps[1].faults], axis=0).tolist()[::2] == [False, True]


def test_a_conflict_leaves_free_what_is_free():
    planes = [(KeepOnShape, {"geometry": {"center": (0, 0, height)}}) for height in (0, 1)]
    steps, points = stack(3, *planes), scatter(3)
    assert_allclose(run_steps(steps, make_poses(points)).position, points * (1, 1, 0) + np.array((0, 0, 1)), atol=1e-7)
    steps = stack(3, (HoldPosition, {"position": (3, 0, 0)}), ball((0, 0, 0)))
    assert_allclose(run_steps(steps, make_poses(points)).position, [(1, 0, 0)] * 3, atol=1e-6)
    assert {fault.code for fault in steps[1].faults} == {"CONFLICT"}


def test_influence_blends_from_where_the_others_meet():
    found = met([(5, 1, 0)] * 3, X_AXIS, ball((0, 0.6, 0), influence=(0, 0.25, 1)))
    assert_allclose(found, np.outer((5, 3.95, 0.8), (1, 0, 0)), atol=1e-6)


def test_a_soft_limit_slows_the_owner_along_the_other():
    points = np.outer((0.7, 0.9, 1, 2), (1, 0, 0)) + np.array((0, 3, 0))
    found = met(points, ball((0, 0, 0), limit_behaviour="ELASTIC"), X_AXIS)
    assert_allclose(found, np.outer((0.7, 0.8667, 0.9, 0.9714), (1, 0, 0)), atol=1e-4)


def test_a_limit_that_is_met_anyway_changes_nothing_of_a_soft_one():
    points, (kind, options) = scatter(5), ball((0, 0, 0), limit_behaviour="DAMPED", influence=0.7)
    assert_allclose(
        met(points, (kind, options), ball((0, 0, 0), 50)), solve_positions(kind, points, **options), atol=1e-5
    )


def test_a_snap_chooses_among_the_places_that_limits_below_it_allow_too():
    grid = SnapToGrid, {"geometry": {"size": (3, 3, 3)}, "cells": (3, 3, 3), "stay_within_limits": False}
    assert_allclose(met((5, 0.2, 0), grid, ball((0, 0, 0), 2.7)), [(2, 0, 0)])


def test_limits_in_a_composite_and_an_extent_take_part():
    bar = ball((0, 0.6, 0), extent="BONE", tested=[(0, 0, 0), (0.5, 0, 0)])
    assert_allclose(
        met((5, 1, 0), (Composite, {"inner": stack(1, bar, meet_all=False)}), X_AXIS), [(0.3, 0, 0)], atol=5e-5
    )


def test_the_owner_is_turned_for_the_place_where_it_ends():
    limits = (Orbit, {"face_center": True}), (KeepOnShape, {"geometry": {"center": (0, 0, 0.6)}})
    solved = run(stack(1, *limits), make_poses((3, 0, 0)))
    assert_allclose([solved.position[0], solved.linear[0, :, 1]], [(0.8, 0, 0.6), (-0.8, 0, -0.6)], atol=1e-5)


def test_steps_that_only_turn_or_are_met_anyway_leave_the_place_alone():
    angles = np.linspace(0, 6, 8)
    limits = *piston(angles), (LockAxes, {}), (KeepOnShape, {"max_distance": 9})
    poses = make_poses(scatter(8) + np.array((4, 0, 0)), frame(rotation=(0.3, 0.2, 0.1))[:3, :3])
    solved = run(stack(8, *limits), poses)
    assert_allclose(solved.position, np.outer(np.cos(angles) + np.sqrt(9 - np.sin(angles) ** 2), (1, 0, 0)), atol=1e-6)
    assert_allclose(solved.linear, [np.eye(3)] * 8, atol=1e-9)
