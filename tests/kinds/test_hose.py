"""Reach as a rubber hose, against circles and triangles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reach_support import bends_of, joints_of, lengths_of, poses_at, reach

COUNT = 16
STRAIGHT = np.outer(np.linspace(0, 2, COUNT + 1), (1, 0, 0))
ALONG = np.linspace(0, 1, COUNT)
DRAWN = {"straight": 0 * ALONG, "bow": 2 * ALONG, "corner": 1.4 * (ALONG > 0.4), "wave": 0.6 * np.cos(6 * ALONG + 0.3)}


def drawn(headings):
    steps = np.column_stack([np.cos(headings), 0 * headings, np.sin(headings)]) * 2 / COUNT
    return np.vstack([(0, 0, 0), np.cumsum(steps, axis=0)])


def hose(joints, target, **settings):
    poses = poses_at(joints)
    settings = {"hose": True, "planar": True, "stretch": 1, "bend_side": (0, 0, -1)} | settings
    return reach(poses, target, rests=poses, **settings)


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize("name", DRAWN)
def test_it_reaches_any_place_and_keeps_its_length(name, planar):
    random = np.random.default_rng(1)
    for _ in range(40):
        way = random.normal(size=3) * (1, not planar, 1)
        target = way / np.linalg.norm(way) * (distance := random.uniform(0.05, 3))
        settings = {"roundness": random.choice([0, 1, random.random()]), "flip": random.random() < 0.5}
        shown = hose(drawn(DRAWN[name]), target, planar=planar, **settings)
        assert_allclose(joints_of(shown)[-1], target, atol=1e-5)
        assert_allclose(lengths_of(shown), max(distance, 2) / COUNT, rtol=1e-5)


@pytest.mark.parametrize("distance", [1.9, 1.2, 0.3])
def test_it_is_a_circle_when_round_and_a_triangle_when_not(distance):
    places = joints_of(hose(STRAIGHT, (distance, 0, 0)))[:, ::2]
    center = np.linalg.lstsq(np.column_stack([2 * places, np.ones(len(places))]), (places**2).sum(axis=1), rcond=None)[
        0
    ]
    assert np.ptp(np.linalg.norm(places - center[:2], axis=1)) < 1e-6
    assert places[COUNT // 2, 1] < -0.2
    for flip, side in ((False, -1), (True, 1)):
        elbow = joints_of(hose(STRAIGHT, (distance, 0, 0), roundness=0, flip=flip))[COUNT // 2]
        assert_allclose(elbow, (distance / 2, 0, side * np.sqrt(1 - distance**2 / 4)), atol=1e-5)
    assert (bends_of(hose(STRAIGHT, (distance, 0, 0), roundness=0.5)) > 1e-3).sum() == COUNT // 2 + 1


@pytest.mark.parametrize("name", DRAWN)
def test_it_rests_as_drawn_and_never_jumps_on_the_way_through_straight(name):
    joints = drawn(DRAWN[name])
    assert_allclose(joints_of(hose(joints, joints[-1])), joints, atol=1e-5)
    chord = joints[-1] / np.linalg.norm(joints[-1])
    # A bow's height grows as the root of its slack, so the steps are even in that.
    spans = 2 + np.linspace(-1.39, 0.4, 300) * np.abs(np.linspace(-1.39, 0.4, 300))
    shapes = np.array([joints_of(hose(joints, span * chord)) for span in spans])
    assert np.linalg.norm(np.diff(shapes, axis=0), axis=-1).max() < 0.04


def test_it_keeps_its_side_all_the_way_round_unless_a_pole_says_otherwise():
    for angle in np.linspace(0, 2 * np.pi, 25):
        way, side = np.array([(np.cos(angle), 0, np.sin(angle)), (np.sin(angle), 0, -np.cos(angle))])
        assert joints_of(hose(STRAIGHT, way))[COUNT // 2] @ side > 0.5
    for planar, pole in ((True, (0, 0, 1)), (False, (0, 1, 0))):
        poses = poses_at(STRAIGHT)
        shown = reach(poses, (1, 0, 0), pole, rests=poses, hose=True, planar=planar, bend_side=(0, 0, -1))
        assert joints_of(shown)[COUNT // 2] @ pole > 0.5
