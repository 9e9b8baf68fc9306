import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles.rotation_maths import from_vectors
from tether.addon.maths.rotation import channels

generators = st.integers(0, 2**32 - 1).map(np.random.default_rng)
TIMES = np.linspace(0, 1, 40)[:, None, None]
OWNERS = 4
few = settings(max_examples=10)


def spinning(rng):
    """Rotations that start at none and make more than a whole turn, in small steps."""
    axes = rng.normal(size=(OWNERS, 3))
    vectors = TIMES * 8 * axes / np.linalg.norm(axes, axis=1, keepdims=True)
    return from_vectors(vectors.reshape(-1, 3)).reshape(-1, OWNERS, 3, 3)


def largest_step(curves):
    return np.abs(np.diff(curves, axis=0)).max()


@few
@given(generators)
def test_squaring_leaves_the_singular_values_on_square_axes(rng):
    linears = rng.normal(size=(5, OWNERS, 3, 3)) * rng.choice([0, 1e-3, 1, 1], (5, OWNERS, 1, 3))
    turns = channels.squaring_turns(linears)
    assert_allclose(np.linalg.det(turns), 1)
    assert channels.shear_of(linears @ turns).max() < 2e-6
    lengths = np.sort(np.linalg.norm(linears @ turns, axis=-2))[..., ::-1]
    assert_allclose(lengths, np.linalg.svd(linears, compute_uv=False), atol=1e-5)


@few
@given(generators)
def test_squaring_keeps_its_axes_while_stretches_overtake_each_other(rng):
    axes = from_vectors(rng.normal(size=(OWNERS, 3)))
    stretches = 1 + np.sin(TIMES * rng.uniform(2, 9, (OWNERS, 3))) / 2
    linears = spinning(rng) @ (axes * stretches[..., None, :]) @ axes.transpose(0, 2, 1)
    assert largest_step(channels.squaring_turns(linears)) < 1e-3


@few
@given(generators)
def test_an_axis_that_passes_through_zero_takes_the_mirror(rng):
    rotations, scales = spinning(rng), np.ones((len(TIMES), OWNERS, 3))
    scales[:, np.arange(OWNERS), rng.integers(0, 3, OWNERS)] = np.round(1 - 2 * TIMES[:, 0], 1)
    found = channels.rotations_and_scales(rotations * scales[..., None, :], np.ones_like(scales), rotations[0])
    assert_allclose(found[0], rotations, atol=1e-6)
    assert_allclose(found[1], scales, atol=1e-6)


@few
@given(generators)
def test_axis_angle_curves_count_whole_turns(rng):
    rotations = spinning(rng)
    curves = channels.axis_angle_curves(rotations, np.tile([0.0, 0, 1, 0], (OWNERS, 1)))
    spelt = from_vectors((curves[..., :1] * curves[..., 1:]).reshape(-1, 3))
    assert_allclose(spelt.reshape(rotations.shape), rotations, atol=1e-6)
    assert_allclose(np.abs(curves[-1, :, 0]), 8)
    assert largest_step(curves) < 0.21
