"""The gait on made-up samples: random grounds, sizes and frame orders."""

import numpy as np
import pytest
from tether.addon.maths.arrays import as_matrix
from tether.addon.maths.gait.feet import Style
from tether.addon.maths.gait.gait import Gait
from tether.addon.maths.gait.samples import sample_of
from tether.addon.maths.geometry.ground import Ground, PlaneGround
from tether.addon.maths.scalar import IDENTITY

UP, LAP = (0.0, 0.0, 1.0), 20
SOLE = np.array([(x, y, z) for x in (-0.1, 0.15) for y in (-0.05, 0.05) for z in (-0.1, 0)])


class Stairs(Ground):
    """They run along X for ever."""

    up, climbs, noise = UP, True, 1e-9

    def __init__(self, rise, start):
        self.rise, self.start = rise, start

    def gaps(self, points, ceiling):
        return points[:, 2] - self.rise * np.floor((points[:, 0] - self.start) / 0.4)

    def probe(self, point, ceiling):
        return float(self.gaps(np.array([point]), ceiling)[0]), UP


def sample(frame, size, way, share, lift=0.15):
    """Flat feet that are down for half of each lap of 0.8, under a body that goes at a share of that speed."""
    joints, soles, origin = [], [], np.array((share * 0.8 * frame / LAP, 0, 0))
    turn = size * np.array([(way.real, -way.imag, 0), (way.imag, way.real, 0), UP]).T
    for side, lead in ((0.1, 0), (-0.1, 0.5)):
        phase = (frame / LAP + lead) % 1
        ankle = np.array((0.8 * (abs(phase - 0.5) - 0.25), side, 0.1 + lift * max(-np.sin(2 * np.pi * phase), 0)))
        places = np.array([(0, side, 0.85), (0.2, side, 0.5), ankle])
        joints.append(list(map(tuple, ((places + origin) @ turn).tolist())))
        soles.append((SOLE + ankle + origin) @ turn)
    return sample_of(joints, soles, [np.empty((0, 3))] * 2, [(0.0, 0.0, 0.0)], UP, IDENTITY)


@pytest.mark.parametrize("seed", range(4))
def test_feet_hold_on_any_slope_at_any_size_and_in_any_order(seed):
    random = np.random.default_rng(seed)
    size, way, share = 10 ** random.uniform(-2, 2), np.exp(1j * random.uniform(0, 7)), random.uniform(0.7, 1.3)
    ground = PlaneGround((0.0, 0.0, size), (*random.uniform(-0.25, 0.25, 2), 1.0), UP, climbs=True)
    samples = {frame: sample(frame, size, way, share) for frame in range(-120, 140)}

    def soles(frames):
        gait = Gait(lambda wanted: [samples[each] for each in wanted], lambda _: ground, 24, 0, Style(True, True, 1.0))
        matrices = {frame: as_matrix(gait.at(frame).feet[0].matrix()) for frame in frames}
        return np.array([samples[at].legs[0].sole @ matrices[at][:3, :3].T + matrices[at][:3, 3] for at in range(LAP)])

    played = soles(range(LAP))
    np.testing.assert_array_equal(soles(random.permutation(LAP).tolist()), played)
    down = played[: LAP // 2 + 1]
    np.testing.assert_allclose((down - down[0]) / size, 0, atol=1e-6)
    np.testing.assert_allclose(ground.gaps(down[0, ::2], np.inf) / size, 0, atol=1e-6)


@pytest.mark.parametrize(("pause", "pace"), [(0, 1), (6, 0.6), (10, 1)])
def test_hips_do_not_lurch_where_a_walk_turns_back_on_a_slope(pause, pace):
    ground = PlaneGround((0.0, 0.0, 0.0), (-0.3, 0.0, 1.0), UP, climbs=True)

    def read(frames):
        return [sample(min(frame, 0) - pace * max(frame - pause, 0), 1, 1, 1) for frame in frames]

    gait = Gait(read, lambda _: ground, 24, -40, Style(True, True, 1.0))
    shifts = np.array([gait.at(frame).body.move.shift.real for frame in range(-30, 40)])
    assert shifts[[0, -1]].max() < -0.02  # Downhill both ways, so that there is a change to be smooth.
    assert np.abs(np.diff(shifts, 2)).max() < 0.01


def walked(read, ground, frames, rate=24):
    """Return the first leg's sole, and its span as a share of its length."""
    gait = Gait(lambda wanted: list(map(read, wanted)), lambda _: ground, rate, 0, Style(True, True, 1.0))
    soles, spans = [], []
    for frame in frames:
        leg, stride = read(frame).legs[0], gait.at(frame)
        body, foot = as_matrix(stride.body.matrix()), as_matrix(stride.feet[0].matrix())
        soles.append(leg.sole @ foot[:3, :3].T + foot[:3, 3])
        spans.append(np.linalg.norm(body @ (*leg.hip, 1) - foot @ (*leg.ankle, 1)) / leg.length)
    return np.array(soles), np.array(spans)


@pytest.mark.parametrize(("seed", "rise", "slowness"), [(0, 0.17, 1), (1, -0.17, 1), (2, 0.17, 3), (3, -0.17, 3)])
def test_a_knee_turns_smoothly_on_stairs_from_setting_out_to_stopping_in_mid_step(seed, rise, slowness):
    ground, frames = Stairs(rise, np.random.default_rng(seed).uniform(0, 0.4)), range(LAP * slowness * 2)

    def read(frame):
        return sample(np.clip(frame, 0, len(frames)) / slowness + 13, 1, 1, 1)

    soles, spans = walked(read, ground, frames)
    legs = [read(frame).legs[0] for frame in frames]
    lifts = np.array([leg.low for leg in legs])
    gaps = np.array([ground.gaps(sole, np.inf).min() for sole in soles])
    assert (gaps > lifts / 2 - 1e-6).all()
    assert gaps[lifts < 1e-6].max() < 1e-3
    own = [np.linalg.norm(np.subtract(leg.hip, leg.ankle)) / leg.length for leg in legs]
    jerks = [np.abs(np.diff(np.degrees(2 * np.arccos(each)), 2)).max() for each in (spans, own)]
    assert jerks[0] < jerks[1] + 20, jerks


def test_a_foot_that_the_clip_drags_along_the_floor_clears_it():
    ground = PlaneGround((0.0, 0.0, 0.0), UP, UP, climbs=True)
    soles, _ = walked(lambda frame: sample(frame, 1, 1, 1, 0.15 * (frame % LAP != 15)), ground, [15])
    assert 0.005 < soles[..., 2].min() < 0.02


@pytest.mark.parametrize("rise", [0.17, -0.17])
def test_a_foot_that_shuffles_does_not_jump_a_stair_in_one_frame(rise):
    ground = Stairs(rise, 0.1)
    soles, _ = walked(lambda frame: sample(frame / 1.5, 1, 1, 1, lift=0.002), ground, range(3 * LAP))
    assert np.abs(np.diff(soles[:, 0, 2], 2)).max() < 0.9 * abs(rise)
    assert ground.gaps(soles.reshape(-1, 3), np.inf).min() > -1e-6


def test_the_frame_rate_has_little_say():
    ground = Stairs(0.17, 0.1)
    coarse, _ = walked(lambda frame: sample(frame, 1, 1, 1), ground, range(LAP))
    fine, _ = walked(lambda frame: sample(frame / 4, 1, 1, 1), ground, range(0, 4 * LAP, 4), rate=96)
    np.testing.assert_allclose(fine, coarse, atol=0.06)
