"""A pulled handle stays under the pointer."""

import numpy as np
import pytest
from tether.addon.kinds.core import common
from tether.addon.maths.arrays import norm, transform
from tether.addon.maths.geometry.handles import Pull, handles_of, own_frame

FRAME = np.array([(2, 0.3, 0, 1), (0, -1, 0.2, 2), (0.4, 0, 1.5, -1), (0, 0, 0, 1)])
EYE = np.array((19.0, 14.0, 27.0))
PRIMITIVES = [name for name, settings in common.GEOMETRY_SETTINGS.items() if "object" not in settings]


def ray_through(place):
    return EYE, (place - EYE) / norm(place - EYE)


def settings_of(name):
    settings = {key: np.array(common.GEOMETRY[key].default, float) for key in common.GEOMETRY_SETTINGS[name]}
    return settings | {"center": np.array((1.0, 0, 2)), "rotation": np.array((0.3, -0.4, 0.9))}


@pytest.mark.parametrize("name", PRIMITIVES)
def test_every_handle_follows_a_pointer_that_goes_its_way(name):
    settings = settings_of(name)
    own = own_frame(settings, FRAME)
    for key, handle in handles_of(name, settings).items():
        # A bow has no place of its own, so a point on it is followed.
        on_bow = np.roll(handle.axis, 1) * (handle.setting == "rotation")
        start = handle.place + on_bow
        if handle.motion == "TURN":
            goal = start * np.cos(2.5) + np.cross(handle.axis, start) * np.sin(2.5)
        else:
            goal = start + 0.7 * handle.axis
        pull = Pull(handle, settings, FRAME, ray_through(transform(own, start)))
        pulled = settings | {handle.setting: pull.value(ray := ray_through(transform(own, goal)))}
        arrived = transform(own_frame(pulled, FRAME), handles_of(name, pulled)[key].place + on_bow)
        np.testing.assert_allclose(ray_through(arrived)[1], ray[1], atol=1e-9, err_msg=key)


def test_a_size_stops_at_zero_and_a_handle_seen_end_on_stays():
    settings = settings_of("SPHERE") | {"center": np.zeros(3), "rotation": np.zeros(3)}
    handle = handles_of("SPHERE", settings)["radius_x"]
    assert Pull(handle, settings, np.eye(4), ray_through(handle.place)).value(ray_through(-handle.place)) == 0
    assert Pull(handle, settings, np.eye(4), (EYE, handle.axis)).value((2 * EYE, handle.axis)) == 1
