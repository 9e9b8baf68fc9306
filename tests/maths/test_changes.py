"""The change between two matrices, against LAPACK's inverse."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tether.addon.maths.arrays import affine, identities
from tether.addon.maths.changes import change_finder


def matrices(rng, count, size=1.0):
    turns = np.linalg.qr(rng.normal(size=(2, count, 3, 3)))[0]
    linears = turns[0] * rng.uniform(0.1, 10, (count, 1, 3)) @ turns[1]
    return affine(size * linears, 100 * rng.normal(size=(count, 3)))


@given(st.integers(0, 2**32 - 1), st.integers(0, 9), st.sampled_from([1e-4, 1, 1e4]))
def test_it_gives_the_changes_of_what_the_arrays_hold_when_asked(seed, count, size):
    rng, before, after = np.random.default_rng(seed), identities(count), identities(count)
    changes = change_finder(before, after)
    for _ in range(2):
        before[:], after[:] = matrices(rng, count, size), matrices(rng, count, size)
        after[::2] = before[::2]
        np.testing.assert_allclose(changes(), after @ np.linalg.inv(before), rtol=1e-8, atol=1e-7)
        assert changes()[::2].tobytes() == identities(count)[::2].tobytes()


@pytest.mark.parametrize("factor", [0, 1e-9, np.nan, np.inf])
@pytest.mark.parametrize("axis", range(3))
def test_a_flat_or_broken_matrix_has_none(axis, factor):
    before = matrices(np.random.default_rng(1), 3)
    before[1, :3, axis] *= factor
    with np.errstate(all="ignore"):
        assert change_finder(before, identities(3))() is None
