import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from limb_reference import about, shortest_arc
from numpy.testing import assert_allclose
from oracles import rotation_maths as oracle
from rotation_support import random_rotations, spelt
from tether.addon.kinds.core.step import EULER_ORDERS
from tether.addon.maths.arrays import as_floats
from tether.addon.maths.rotation import rotations

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
SQUARE_ANGLES = np.stack(np.meshgrid(*[np.arange(-2, 3) * np.pi / 2] * 3), axis=-1).reshape(-1, 3)


def each(function, *arrays, **named):
    """Return what a function gives for each row of some arrays, with nine entries as a matrix."""
    found = np.array([function(*map(as_floats, row), **named) for row in zip(*arrays, strict=True)])
    return found.reshape(-1, 3, 3) if found.shape[1] == 9 else found


def orientation(linears, mirrored, hints):
    hints = each(rotations.to_euler, hints, order=0)
    return each(rotations.orientation, linears, np.broadcast_to(mirrored, hints.shape), hints)


def awkward_angles():
    rng = np.random.default_rng(0)
    nearly_square = SQUARE_ANGLES + rng.normal(size=SQUARE_ANGLES.shape) * 1e-7
    return np.concatenate([SQUARE_ANGLES, nearly_square, rng.uniform(-9, 9, (50, 3))])


@pytest.mark.parametrize("order", EULER_ORDERS)
def test_both_spellings_give_the_rotation_and_the_nearest_keeps_whole_turns(order):
    angles = awkward_angles()
    orders, expected = np.full(len(angles), EULER_ORDERS.index(order)), spelt(angles, order)
    assert_allclose(each(rotations.from_euler, angles, orders), expected, atol=1e-12)
    tilts, first = [], each(rotations.to_euler, expected, orders)
    for spelling in (first, each(rotations.other_spelling, first, orders)):
        assert_allclose(each(rotations.from_euler, spelling, orders), expected, atol=1e-7)
        tilts.append(np.abs(spelling[:, "XYZ".index(order[1])]))
    assert (tilts[0] <= np.pi / 2).all()
    assert_allclose(tilts[0] + tilts[1], np.pi)
    assert_allclose(each(rotations.nearest_euler, expected, orders, angles), angles, atol=1e-6)


@pytest.mark.parametrize("angle", [0, 1e-9, 1, np.pi - 1e-9])
@given(generators)
def test_rotation_vectors_and_shares_of_a_turn(angle, rng):
    axis, share = rng.normal(size=3), rng.random(1)
    turn = about(axis, angle)[None]
    assert_allclose(each(rotations.to_vector, turn)[0], axis / np.linalg.norm(axis) * angle, atol=1e-12)
    assert_allclose(each(rotations.partial_turn, turn, share)[0], about(axis, angle * share[0]), atol=1e-12)


def test_half_turns_and_square_turns_go_the_way_of_the_oracle():
    turns = np.rint(spelt(SQUARE_ANGLES))
    assert_allclose(each(rotations.to_vector, turns), oracle.to_vectors(turns), atol=1e-12)
    gaps = each(rotations.to_swing_twist, turns) - oracle.to_swing_twist(turns)
    gaps[:, 1] = oracle.wrap(gaps[:, 1])  # Half a twist is the same either way.
    assert_allclose(gaps, 0, atol=1e-12)


@given(generators)
def test_swing_is_the_shortest_arc_of_y_and_twist_is_the_rest(rng):
    turn = random_rotations(rng, 1)
    angles = each(rotations.to_swing_twist, turn)
    swing = angles[0] * (1, 0, 1)
    assert_allclose(about(swing, np.linalg.norm(swing)), shortest_arc(np.eye(3)[1], turn[0, :, 1]), atol=1e-9)
    assert_allclose(each(rotations.from_swing_twist, angles), turn, atol=1e-9)


def test_swing_and_twist_of_square_turns():
    turns = spelt(SQUARE_ANGLES)
    assert_allclose(each(rotations.from_swing_twist, each(rotations.to_swing_twist, turns)), turns, atol=1e-12)


@pytest.mark.parametrize("scale", [(2, 3, 1e-9), (1, -1, 1), (-1, -2, 1), (-1, -1, -1), (0, -1, 2), (2, 0, 1)])
def test_orientation_sees_through_scale(scale):
    turns, hints = np.split(random_rotations(np.random.default_rng(1), 20), 2)
    mirrored = np.where(np.less(scale, 0), -1.0, 1.0)[None]
    assert_allclose(orientation(turns * scale, mirrored, hints), turns, atol=1e-7)


@pytest.mark.parametrize("scale", [(0, 0, 0), (0, 0, -2)])
def test_the_hint_settles_what_zero_scale_leaves_open(scale):
    turns = random_rotations(np.random.default_rng(2), 10)
    assert_allclose(orientation(turns * scale, np.where(np.less(scale, 0), -1.0, 1.0)[None], turns), turns, atol=1e-6)


def test_x_takes_the_blame_for_a_mirror_that_the_channels_do_not_explain():
    turns = random_rotations(np.random.default_rng(3), 10)
    assert_allclose(orientation(turns * (-1, 1, 1), np.ones((10, 3)), turns), turns, atol=1e-12)


@given(generators)
def test_under_shear_orientation_keeps_y_and_turns_with_the_pose(rng):
    linear, turn, signs = rng.normal(size=(1, 3, 3)), random_rotations(rng, 1), np.ones((1, 3))
    found = orientation(linear, signs, turn)
    assert_allclose(found[0].T @ found[0], np.eye(3), atol=1e-9)
    assert_allclose(found[0, :, 1] * np.linalg.norm(linear[0, :, 1]), linear[0, :, 1], atol=1e-9)
    assert_allclose(orientation(turn @ linear, signs, turn), turn @ found, atol=1e-9)
