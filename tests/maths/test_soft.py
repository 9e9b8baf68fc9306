import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles.position import soft as oracle
from tether.addon.maths.soft import easing, uneasing

powers = st.sampled_from([1, 2, 3])
strengths = st.floats(0, 1) | st.sampled_from([0.0, 1e-20, 1e-9, 1 - 1e-7, 1.0])
bands = st.floats(0.01, 10)
BEHAVIOURS = {power: name for name, power in oracle.POWERS.items()}


def ease(rooms, band, strength, power):
    band, shown = easing(BEHAVIOURS[power], band, strength)
    return np.array([shown(room, band) if room < band else room for room in rooms.tolist()])


def unease(rooms, band, strength, power):
    band, given = uneasing(BEHAVIOURS[power], band, strength)
    return np.array([given(room, band) if room < band else room for room in rooms.tolist()])


@given(bands, strengths, powers)
def test_both_ways_agree_with_the_oracle(band, strength, power):
    room = band * np.linspace(-3, 1.5, 46)
    np.testing.assert_allclose(ease(room, band, strength, power), oracle.ease(room, band, strength, power), atol=1e-8)
    found, expected = unease(room, band, strength, power), oracle.unease(room, band, strength, power)
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("power", [1, 2, 3])
@pytest.mark.parametrize("strength", [0, 1e-12, 1e-6, 0.01, 0.5, 0.999999])
def test_output_follows_the_integral_of_the_slope(power, strength):
    band = 0.4
    shown = np.geomspace(band, band / 50, 20001)
    slowness = 1 / (strength + (1 - strength) * (shown / band) ** power)
    gone = np.append(0, np.cumsum((slowness[1:] + slowness[:-1]) / 2 * -np.diff(shown)))
    np.testing.assert_allclose(ease(band - gone, band, strength, power), shown, atol=1e-7)


@given(powers, st.sampled_from([(0.0, 0.3), (0.2, 1.0)]))
def test_no_band_or_full_strength_is_exactly_a_hard_stop(power, settings):
    room = np.array([-1e9, -0.3, 0, 0.1, 5, np.inf])
    assert np.array_equal(ease(room, *settings, power), np.maximum(room, 0))
    assert np.array_equal(unease(room, *settings, power), room)


@given(bands, strengths, powers)
def test_easing_is_continuous_monotonic_and_idle_outside_the_band(band, strength, power):
    room = band * np.append(-np.geomspace(1e12, 10, 200), np.linspace(-9, 2, 1000))
    shown = ease(room, band, strength, power)
    assert np.all(shown >= 0)
    assert np.all(np.diff(shown) >= -1e-9 * band)
    assert np.all(np.diff(shown) <= np.diff(room) + 1e-9 * band)
    assert np.array_equal(shown[room >= band], room[room >= band])


@given(bands, strengths, powers)
def test_the_inverse_shows_the_room_again(band, strength, power):
    shown = band * np.linspace(0.002, 1.5, 300)
    again = ease(unease(shown, band, strength, power), band, strength, power)
    np.testing.assert_allclose(again, shown, atol=1e-8 * band)


@pytest.mark.parametrize("power", [1, 2, 3])
def test_the_inverse_of_no_room_is_the_least_overshoot(power):
    overshoot = unease(np.zeros(1), 0.2, 0.5, power)
    assert ease(overshoot, 0.2, 0.5, power) < 1e-9
    assert ease(overshoot + 1e-3, 0.2, 0.5, power) > 4e-4
    assert -1e6 < unease(np.zeros(1), 0.2, 0.0, power) < -1
