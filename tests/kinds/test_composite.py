from dataclasses import replace

import numpy as np
import pytest
from kinds_support import by_row, make_poses, make_step, run, run_steps
from limb_reference import share_of_turn
from numpy.testing import assert_allclose
from rotation_support import euler_poses, solved
from tether.addon.kinds.composite import Composite
from tether.addon.kinds.core.kind import Kind
from tether.addon.kinds.rotation.limit_cone import LimitCone
from tether.addon.kinds.rotation.limit_rotation import LimitRotation
from tether.addon.kinds.rotation.lock_axes import LockAxes
from tether.addon.kinds.rotation.snap_angle import SnapAngle

ANGLES = np.random.default_rng(0).uniform(-7, 7, (8, 3))
SHARES = np.linspace(0, 1, 8)


class Grow(Kind):
    kind, label = "GROW", "Grow"

    def prepare(self, step):
        return lambda pose: replace(
            pose, position=tuple(each + 4 for each in pose.position), linear=tuple(3 * each for each in pose.linear)
        )


def test_it_equals_its_steps_run_in_its_place_and_nests():
    poses = euler_poses(ANGLES, "YZX")
    steps = [make_step(LimitRotation, 8), make_step(SnapAngle, 8, angle_step=0.5), make_step(Grow, 8)]
    result = solved(Composite, poses, inner=[steps[0], make_step(Composite, 8, inner=steps[1:])])
    expected = run(steps, poses)
    assert np.array_equal(result.linear, expected.linear)
    assert np.array_equal(result.position, expected.position)


@pytest.mark.parametrize("counts_turns", [True, False])
@pytest.mark.parametrize(
    ("kind", "settings"), [(LimitRotation, {}), (LimitRotation, {"reference": 0.4}), (LockAxes, {}), (LimitCone, {})]
)
def test_its_influence_over_one_step_equals_that_steps_own(kind, settings, counts_turns):
    poses = euler_poses(ANGLES, "ZXY", counts_turns=counts_turns, scale=(2, -1, 3))
    nested = make_step(Composite, 8, inner=[make_step(kind, 8, **settings)])
    result = solved(Composite, poses, influence=SHARES, inner=[nested])
    expected = solved(kind, poses, influence=SHARES, **settings)
    for name in ("linear", "euler", "counts_turns"):
        assert_allclose(getattr(result, name), getattr(expected, name), atol=1e-9)


def test_one_influence_blends_the_end_result_not_each_step():
    poses = euler_poses(ANGLES, counts_turns=False)
    inner = [make_step(LimitCone, 8), make_step(SnapAngle, 8, angle_step=0.5)]
    rows = zip(poses.linear, run(inner, poses).linear, SHARES, strict=True)
    expected = [share_of_turn(end @ start.T, share) @ start * (1 + 2 * share) for start, end, share in rows]
    result = solved(Composite, poses, influence=SHARES, inner=[*inner, make_step(Grow, 8)])
    assert_allclose(result.linear, expected, atol=1e-8)
    assert_allclose(result.position[:, 0], 4 * SHARES)


def test_what_its_steps_leave_alone_stays_bit_for_bit():
    poses = euler_poses([(0.1, 0.2, 0.3), (2, 0, 0)])
    assert solved(Composite, poses, influence=0.5).linear is poses.linear
    result = solved(Composite, poses, influence=0.5, inner=[make_step(LimitRotation, 2)])
    assert np.array_equal(result.linear[0], poses.linear[0])
    assert result.counts_turns.tolist() == [True, False]


def test_a_problem_in_one_step_leaves_the_others_working():
    broken, lock = make_step(LimitRotation, angle_min=2), make_step(LockAxes)
    result = run_steps([make_step(Composite, inner=[broken, lock])], euler_poses((1, 2, 3)))
    assert [fault.code for fault in broken.faults] == ["MIN_ABOVE_MAX"]
    assert_allclose(result.linear[0], np.eye(3), atol=1e-12)


def test_room_is_the_least_of_the_steps_that_act():
    inner = [make_step(LimitCone, 3, swing_max=0.5, active=(1, 1, 0)), make_step(LimitCone, 3, swing_max=0.2)]
    inner[1].active[1:] = False
    rooms = by_row(Composite().room_left, make_poses(np.zeros((3, 3))), make_step(Composite, 3, inner=inner))
    assert_allclose(rooms, (0.2, 0.5, np.inf))
