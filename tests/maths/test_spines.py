"""The line down the middle of a drawn hose, against the line that it was drawn round."""

import numpy as np
import pytest
from tether.addon.maths.limb.pivots import Paint
from tether.addon.maths.limb.spines import spine_of

ALONG = np.linspace(0, 1, 201)
HEADINGS = {"bow": ALONG, "wave": np.cos(6.3 * ALONG) / 3, "elbow": 0.7 * np.clip(10 * ALONG - 4.5, 0, 1)}


def outline_round(line, radii, pixel):
    places = np.stack(np.meshgrid(*map(np.arange, line.min(axis=0) - 0.2, line.max(axis=0) + 0.2, [pixel] * 2)), -1)
    painted = (np.linalg.norm(places[:, :, None] - line[::2], axis=-1) < radii[::2]).any(axis=-1)
    return places[painted & ~np.all([np.roll(painted, step, axis) for step in (1, -1) for axis in (0, 1)], axis=0)]


@pytest.mark.parametrize("name", HEADINGS)
def test_it_runs_from_cap_to_cap_of_a_fat_or_tapering_hose(name):
    random = np.random.default_rng(0)
    for radius, taper in ((0.04, 1), (0.15, 1), (0.08, 0.4), (0.14, 0.5)):
        headings = HEADINGS[name] * random.uniform(0.5, 2.5) + random.uniform(0, 6)
        line = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) / len(ALONG)
        points = np.insert(outline_round(line, radius * (1 + (taper - 1) * ALONG), 0.008), 1, 0, axis=1)
        ends = np.insert(line[[0, -1]], 1, 0, axis=1)
        joints = spine_of(Paint(points, np.zeros(len(points))), ends, np.array((0, 1.0, 0)), 16)
        assert np.abs(joints[[0, -1]] - ends).max() < 0.03
        assert np.linalg.norm(joints[:, None, ::2] - line, axis=-1).min(axis=1).mean() < 0.008


@pytest.mark.parametrize("degrees", [110, 115, 120])
def test_it_keeps_to_the_middle_round_a_sharp_elbow_of_a_fat_hose(degrees):
    headings = HEADINGS["elbow"] / 0.7 * np.radians(degrees)
    line = np.cumsum(np.column_stack([np.cos(headings), np.sin(headings)]), axis=0) / len(ALONG)
    points = np.insert(outline_round(line, np.full(len(line), 0.14), 0.004), 1, 0, axis=1)
    ends = np.insert(line[[0, -1]], 1, 0, axis=1)
    joints = spine_of(Paint(points, np.zeros(len(points))), ends, np.array((0, 1.0, 0)), 16)
    assert np.linalg.norm(joints[:, None, ::2] - line, axis=-1).min(axis=1).mean() < 0.015
