"""Tracing, against closed forms."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from tether.addon.maths.tracing import slide_along_walls, trace_shape


def at(angle):
    return np.array([np.cos(angle), np.sin(angle), 0])


@settings(max_examples=60, derandomize=True)
@given(st.floats(2, 3.14), st.floats(0, 1), st.floats(-2.8, 2.8), st.floats(0.3, 3))
def test_an_arc_is_followed_the_short_way_up_to_its_end(end, share, turn, radius):
    def project(points):
        angles = np.clip(np.arctan2(points[:, 1], points[:, 0]), -end, end)
        return np.column_stack((np.cos(angles), np.sin(angles), 0 * angles, angles / (2 * end) + 0.5))

    start = end * share
    _, place = trace_shape(project, at(start), lambda _: radius * at(start + turn))
    assert_allclose(place, at(min(max(start + turn, -end), end)), atol=2e-3)


@settings(max_examples=60, derandomize=True)
@given(st.floats(0.01, 1), st.floats(0, 3), st.floats(-20, 20), st.floats(-5, 5))
def test_an_endless_wall_takes_only_the_way_across_it(half, room, x, y):
    place = slide_along_walls(
        [lambda points: np.abs(points[:, 0]) - half],
        lambda point: np.array([-np.sign(point[0]), 0, 0]),
        np.array([-half - room, 0, 0]),
        np.array([x, y, 0]),
    )
    assert_allclose(place, (min(x, -half), y, 0), atol=5e-3)
