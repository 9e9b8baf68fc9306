"""Pieces are drawn round known pivots, in any plane; the pivots must be found again."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from limb_reference import about
from tether.addon.maths.limb.joints import tip_of
from tether.addon.maths.limb.pivots import Paint, pivots_of

Y = np.array((0.0, 1, 0))


@settings(max_examples=20)
@given(st.integers(0, 2**32), st.sampled_from([1e-3, 1, 500]))
def test_tapering_strokes_hinge_at_the_centers_of_their_caps(seed, scale):
    random = np.random.default_rng(seed)
    headings = np.cumsum(random.uniform(-1.5, 1.5, 3))
    steps = np.column_stack([np.cos(headings), 0 * headings, np.sin(headings)]) * random.uniform(0.7, 1.3, (3, 1))
    joints, radii = np.vstack([np.zeros(3), np.cumsum(steps, axis=0)]), random.uniform(0.12, 0.18, 4)
    turn, offset = about(random.normal(size=3), random.uniform(0, 7)), random.normal(size=3)

    def placed(points):
        return (points @ turn.T + offset) * scale

    paints = [Paint(placed(joints[index : index + 2]), radii[index : index + 2] * scale) for index in range(3)]
    rough = joints + random.uniform(-0.1, 0.1, (4, 3)) * (1, 0, 1)
    found = pivots_of(paints, placed(rough), turn @ Y, [None] * 3)
    np.testing.assert_allclose(found[:3], placed(joints[:3]), atol=0.02 * scale)


def test_a_round_cap_is_the_joint_where_pieces_only_touch():
    sleeve = Paint(np.array([(0, 0, 0), (1.0, 0, 0)]), np.full(2, 0.2))
    block = Paint(np.array([(x, 0, z) for x in (1.19, 2) for z in (-0.2, 0.2)]), np.zeros(4))
    found = pivots_of([sleeve, block], np.outer((-0.2, 1.2, 2), (1, 0, 0)), Y, [None] * 2)
    np.testing.assert_allclose(found, np.outer((0, 1, 2), (1, 0, 0)), atol=1e-6)


def test_a_last_bone_keeps_its_tail_unless_that_is_wild():
    def tip(tail):
        return tip_of(np.array([[(0, 0, 0), (1, 0, 0)], [(1, 0, 0), tail]], dtype=float), np.empty((0, 3))).tolist()

    assert (tip((1, 0, 2)), tip((1, 0, 90))) == ([1, 0, 2], [1.5, 0, 0])
