"""The spring's weights against a plain simulation, and swings against measured distances."""

import numpy as np
import pytest
from tether.addon.maths.scalar import transform
from tether.addon.maths.springs import Springs
from tether.addon.maths.swinging import Collider, Swinging


def deflection(springs, path, time, fps=24):
    frames = np.array(springs.offsets(1 / fps, 0)) / fps + time
    places = path(frames)[:, None, None] * np.ones((len(springs.lengths), 3))
    return springs.deflections(places, np.ones(len(frames), bool), 1 / fps, 0, (0, 0, 0))[:, 0]


def lunge(time):
    return np.exp(-((np.asarray(time) / 0.25) ** 2))


@pytest.mark.parametrize("seed", range(4))
def test_each_point_of_a_chain_agrees_with_small_steps(seed):
    draw = np.random.default_rng(seed).uniform
    springs, step = Springs((1, 2, 0.5), draw(1, 3), draw(0.2, 1.5), draw()), 1e-4
    w, path = springs.rates(), lunge(np.arange(-1, 0.25 + step / 2, step))
    x, speed = np.zeros(3), np.zeros(3)
    for place, rate in zip(path[:-1].tolist(), (np.diff(path) / step).tolist(), strict=True):
        speed += step * (w * w * (place - x) - 2 * springs.damping * w * (speed - (1 - springs.drag) * rate))
        x += step * speed
    np.testing.assert_allclose(deflection(springs, lunge, 0.25), x - path[-1], atol=3e-3)


@pytest.mark.parametrize("frequency", [0.25, 1, 4, 30])
@pytest.mark.parametrize("damping", [0, 0.05, 1, 4])
def test_no_setting_gains_energy(frequency, damping):
    springs = Springs((1,), frequency, damping, 1)
    sizes = np.abs([deflection(springs, lunge, frame / 24)[0] for frame in range(-24, 240, 1)])
    first, second = sizes[48:].reshape(2, -1).max(axis=1)
    assert second <= first + np.finfo(np.float32).eps  # Less than that cannot be shown.
    assert sizes.max() < 2 and sizes[-1] < 1e-6


@pytest.mark.parametrize("seed", range(30))
def test_a_swing_keeps_lengths_and_leaves_a_capsule(seed):
    draw = np.random.default_rng(seed).normal
    joints, deflections = np.cumsum(draw(size=(5, 3)), axis=0), draw(size=(4, 3))
    collider = Collider(tuple(joints[2] + draw(size=3)), tuple(draw(size=3)), 0.6)
    changes = Swinging(1.0, None, [collider], 1.0).changes(*([*map(tuple, each)] for each in (joints, deflections)))
    links = np.array([[transform(each, joints[at + end]) for end in (0, 1)] for at, each in enumerate(changes)])
    np.testing.assert_allclose(links[:, 0], [joints[0], *links[:-1, 1]], atol=1e-9)
    np.testing.assert_allclose(*np.linalg.norm([links[:, 1] - links[:, 0], np.diff(joints, axis=0)], axis=-1))
    spine = np.linspace(collider.start, np.add(collider.start, collider.span), 200)
    gaps = np.linalg.norm(np.linspace(links[:, 0], links[:, 1], 200)[..., None, :] - spine, axis=-1).min(axis=-1)
    keyed = np.linalg.norm(np.linspace(joints[:-1], joints[1:], 200)[..., None, :] - spine, axis=-1)
    if keyed.min() > 0.4 * collider.radius:  # Nearer its axis, it gives way.
        assert gaps.min() > min(gaps[0, 0], collider.radius) - 0.01


def swung_joints(joints, deflections, colliders):
    changes = Swinging(np.pi / 2, None, colliders, 1.0).changes(
        *([*map(tuple, each)] for each in (joints, deflections))
    )
    return np.array([joints[0], *map(transform, changes, joints[1:])]) if changes else joints


@pytest.mark.parametrize("links", [1, 3, 10])
@pytest.mark.parametrize("radius", [0.002, 0.05])
@pytest.mark.parametrize("gap", [0, 0.1])
def test_no_swing_passes_a_thin_post(links, radius, gap):
    joints, place = np.linspace((0, 0, 0), (0, 1, 0), links + 1), (gap + radius + 1e-3, 0.62)
    post = Collider((*place, -1), (0, 0, 2), radius)
    for size in np.linspace(0, 3, 25):
        x, y, _ = swung_joints(joints, size * joints[1:, 1:2] ** 1.5 * (1, 0, 0.1), [post]).T
        assert y.max() > place[1] and np.interp(place[1], y, x) < place[0]


@pytest.mark.parametrize("seed", range(8))
def test_a_swing_slides_round_a_capsule_with_no_jump(seed):
    draw = np.random.default_rng(seed).uniform
    joints, radius = np.linspace((0, 0, 0), (0, 1, 0), seed % 5 + 2), draw(0.02, 0.2)
    ball = Collider((radius + draw(0.01, 0.2), draw(0.4, 0.9), 0), tuple(draw(0, 0.2, 3)), radius)
    ways = [joints[1:, 1:2] ** 1.5 * (0.8, 0, height) for height in np.linspace(-1.5, 1.5, 150)]
    held, free = (np.array([swung_joints(joints, way, each) for way in ways]) for each in ([ball], []))
    steps = [np.linalg.norm(np.diff(each, axis=0), axis=-1).max() for each in (held, free)]
    assert np.abs(held - free).max() > 0.1 and steps[0] < 2.5 * steps[1]


def test_a_ball_that_grazes_a_joint_moves_the_chain_about_as_far_as_it_comes_in():
    joints = np.linspace((0, 0, 0), (0, 1, 0), 5)
    for depth in (0.001, 0.005, 0.02):
        ball = Collider((0.1 - depth, 0.51, 0), (0, 0, 0), 0.1)
        assert depth / 2 < np.abs(swung_joints(joints, 0 * joints[1:], [ball]) - joints).max() < depth + 0.005


@pytest.mark.parametrize("links", [1, 4])
@pytest.mark.parametrize("along", [0.6, 1.05])  # The second meets only the tip, head on.
@pytest.mark.parametrize("swing", [0, 0.3])
def test_keys_carry_a_chain_through_a_capsule_with_no_jump(links, along, swing):
    joints = np.linspace((0, 0, 0), (0, 1, 0), links + 1)
    deflections = joints[1:, 1:2] ** 1.5 * (swing, 0, 0)

    def steepest(places):
        shown = [swung_joints(joints, deflections, [Collider((x, along, -1), (0, 0, 2), 0.15)]) for x in places]
        at = (steps := np.abs(np.diff(shown, axis=0)).max(axis=(1, 2))).argmax()
        return steps[at], np.linspace(*places[at : at + 2], 21)

    step, finer = steepest(np.linspace(-0.5, 0.5, 60))
    assert step > 0.01 and steepest(finer)[0] < step / 4


def test_a_link_that_starts_inside_swings_but_no_deeper():
    joints, ball = np.array([(0, 0, 0), (0.3, 0.3, 0), (0.6, 0.6, 0)]), Collider((0, -0.4, 0), (0, 0, 0), 1.0)
    assert swung_joints(joints, 0 * joints[1:], [ball]) is joints
    outwards, inwards = (swung_joints(joints, joints[1:] * (side, -side, 0), [ball]) for side in (-0.5, 0.9))
    assert outwards[1, 0] < 0.2
    assert (np.linalg.norm(inwards - ball.start, axis=1) > np.array([0.4, np.hypot(0.3, 0.7), 1]) - 0.002).all()
