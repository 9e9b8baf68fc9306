"""Limbs are drawn round known joints, shuffled and turned; the joints must be found again."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from limb_reference import about
from tether.addon.maths.limb.joints import box_round, chain_through, depth_axis_for, joints_of, spines_of

CIRCLE = np.array([(np.cos(angle), 0, np.sin(angle)) for angle in np.radians(range(0, 360, 10))])
CORNERS = np.array([(x, y, z) for x in (-0.5, 0.5) for y in (-0.5, 0.5) for z in (-0.5, 0.5)])


def pill(start, end, radii=(0.15, 0.15)):
    return np.vstack([start + radii[0] * CIRCLE, end + radii[1] * CIRCLE])


def found(shapes):
    """The order and joints, running from the first shape."""
    order, spines = chain_through(spines_of([box_round(shape, np.eye(3)) for shape in shapes]))
    forwards = 1 if order[0] < order[-1] else -1
    return order[::forwards].tolist(), joints_of(spines)[::forwards]


@given(st.integers(0, 2**32), st.integers(2, 8), st.sampled_from([1e-3, 1, 500]))
def test_tapering_overlapping_pills_give_back_their_order_and_joints(seed, count, scale):
    random = np.random.default_rng(seed)
    headings = np.cumsum(random.uniform(-1, 1, count) * 4 / count)
    steps = np.column_stack([np.cos(headings), 0 * headings, np.sin(headings)]) * random.uniform(0.7, 1.3, (count, 1))
    joints, radii = np.vstack([np.zeros(3), np.cumsum(steps, axis=0)]), random.uniform(0.1, 0.18, count + 1)
    turn = about(random.normal(size=3), random.uniform(0, 7)) * scale
    shuffled = random.permutation(count)
    order, places = found([pill(*joints[index : index + 2], radii[index : index + 2]) @ turn.T for index in shuffled])
    forwards = 1 if shuffled[order[0]] == 0 else -1
    assert shuffled[order][::forwards].tolist() == list(range(count))
    errors = np.linalg.norm(places[::forwards] @ np.linalg.inv(turn).T - joints, axis=1)
    assert errors[1:-1].max() < 0.06
    np.testing.assert_allclose(errors[[0, -1]], radii[[0, -1]], atol=0.02)


def test_a_small_round_hand_that_overlaps_the_wrist_carries_the_limb_on():
    along = np.array((0.6, 0, -0.8))
    order, joints = found([pill(0 * along, along), 1.1 * along + 0.2 * CIRCLE])
    assert order == [0, 1]
    np.testing.assert_allclose(joints[1:], np.outer((1.025, 1.3), along), atol=0.02)


def test_slabs_wider_than_they_are_long_are_joined_through_their_faces():
    _, joints = found([CORNERS * (2, 1, 0.8) + (0, 0, 0.8 * index + 0.4) for index in range(4)])
    np.testing.assert_allclose(joints, np.outer(range(5), (0, 0, 0.8)), atol=1e-9)


def test_dense_detail_does_not_tilt_a_box():
    turn = about((1, 2, 3), 1)
    detail = np.random.default_rng(1).uniform(0.2, 0.5, (5000, 3))
    box = box_round(np.vstack([CORNERS, detail]) * (3, 1, 0.1) @ turn.T, np.eye(3))
    np.testing.assert_allclose(box.sizes, (3, 1, 0.1))
    assert box.is_flat


def test_the_depth_axis_of_bare_joints_is_the_normal_of_their_bend_or_else_y():
    assert depth_axis_for(np.array([(0, 0, 2), (0, -0.3, 1), (0, 0, 0)]), []) == 0
    assert depth_axis_for(np.array([(0, 0, 2), (0, 0, 0.0)]), []) == 1
