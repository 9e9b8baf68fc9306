"""Margin, extent and response on primitives, against exact distances at points all over the owner."""

import numpy as np
import pytest
from contact_support import CORNERS, HEAD_AND_TAIL, TESTED, all_over, depth_in, turn_angle
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds_support import by_row, fault_codes, make_poses, make_step, run, run_steps, solve_positions
from numpy.testing import assert_allclose
from oracles.rotation_maths import from_vectors
from rotation_support import random_rotations
from shape_samples import SCALES, SHAPES, VOLUMES, frame, gaps, inside, on_target, samples, scatter
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape

MARGIN = 0.05
LIMITS = [(name, region) for name in VOLUMES for region in ("INSIDE", "OUTSIDE")]
LIMITS += [(name, None) for name in ("rectangle", "disc", "sector", "wide sector")]
FLOOR = {"geometry": {"type": "BOX", "size": (40, 40, 20), "center": (0, 0, 10)}}
FLAP = {"extent": "BONE", "tested": [(0, 0, 0), (0, 1, 0)], "response": "TURN"}


class Scene:
    """Some owners near a limit."""

    def __init__(self, name, region, extent, response="MOVE", count=3, seed=0):
        self.rng, self.extent, self.response, self.region = np.random.default_rng(seed), extent, response, region
        self.geometry = (VOLUMES | SHAPES)[name]
        self.placed, self.matrix = on_target(self.geometry, SCALES["even"])
        places = self.rng.normal(size=(3000, 3)) * 0.9 + self.matrix[:3, 3]
        low, high = (0.25, 0.45) if response == "TURN" else (-0.2, 0.2)
        places = places[(self.depth(places) > low) & (self.depth(places) < high)][:100]
        linears = random_rotations(self.rng, len(places))
        past = self.room(places, linears).argsort()[:: 100 // (4 * count)][:count]
        self.poses = make_poses(places[past], linears[past])

    def depth(self, points):
        return depth_in(self.geometry, self.matrix, points) * (-1 if self.region == "OUTSIDE" else 1)

    def room(self, places, linears):
        return self.depth(places[..., None, :] + all_over(self.extent) @ np.swapaxes(linears, -1, -2)).min(-1) - MARGIN

    def solve(self, poses, **more):
        more |= {"margin": MARGIN, "extent": self.extent, "tested": TESTED[self.extent], "response": self.response}
        kind, more = (KeepInVolume, more | {"region": self.region}) if self.region else (KeepOnShape, more)
        return run([make_step(kind, len(poses.position), **self.placed, **more)], poses)

    def nudges(self):
        """Return small shifts or turns that a flat shape allows too."""
        nudges, normal = self.rng.normal(size=(100, 3)) * 0.03, self.matrix[:3, 2] / SCALES["even"][0]
        along = np.outer(nudges @ normal, normal)
        return nudges if self.region else along if self.response == "TURN" else nudges - along


@pytest.mark.parametrize("extent", TESTED)
@pytest.mark.parametrize(("name", "region"), LIMITS)
def test_an_owner_is_moved_the_least_way_to_where_all_of_it_is_clear(name, region, extent):
    scene = Scene(name, region, extent)
    before, after = scene.poses, scene.solve(scene.poses)
    assert after.linear is before.linear
    assert region or np.allclose((after.position - scene.matrix[:3, 3]) @ scene.matrix[:3, 2], 0)
    assert_allclose(scene.room(after.position, after.linear), 0, atol=0.02 if extent in ("BONE", "BOUNDS") else 1e-8)
    assert scene.room(after.position, after.linear).min() > -1e-7
    for start, found, linear in zip(before.position, after.position, after.linear, strict=True):
        others = found + scene.nudges()
        others = others[np.linalg.norm(others - start, axis=1) < np.linalg.norm(found - start) - 0.01]
        assert len(others)
        assert scene.room(others, linear).max() < 0


@pytest.mark.parametrize("extent", ["TAIL", "BONE", "BOUNDS", "SKIN"])
@pytest.mark.parametrize(("name", "region"), LIMITS)
def test_an_owner_is_swung_the_least_way_to_where_all_of_it_is_clear(name, region, extent):
    scene = Scene(name, region, extent, "TURN", count=2)
    before, after = scene.poses, scene.solve(scene.poses)
    assert after.position is before.position
    assert_allclose(np.linalg.svd(after.linear)[1], 1)
    assert scene.room(after.position, after.linear).min() > -1e-7
    for place, start, found in zip(before.position, before.linear, after.linear, strict=True):
        others = from_vectors(2 * scene.nudges()) @ found
        others = others[turn_angle(start, others) < turn_angle(start, found) - 0.02]
        assert scene.room(place[None], others).max(initial=-1) < 1e-3


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from(LIMITS), st.sampled_from(list(TESTED)), st.sampled_from(["MOVE", "TURN"]), st.integers(0, 999))
def test_a_result_is_legal_and_stays_and_follows_its_input_smoothly(limit, extent, response, seed):
    scene = Scene(*limit, extent, "MOVE" if extent == "ORIGIN" or limit[0] == "sector" else response, 1, seed)
    shifts = np.outer((-1, 0, 1), scene.rng.normal(size=3)) * 1e-4
    found = scene.solve(make_poses(scene.poses.position + shifts, scene.poses.linear[0]))
    again = scene.solve(found)
    assert scene.room(found.position, found.linear).min() > -1e-7
    for name in ("position", "linear"):
        assert_allclose(getattr(again, name), getattr(found, name), atol=1e-7)
        assert_allclose(np.diff(getattr(found, name), 2, axis=0), 0, atol=1e-4)


@pytest.mark.parametrize("extent", TESTED)
@pytest.mark.parametrize("name", VOLUMES)
def test_an_owner_that_is_clear_does_not_move_at_all(name, extent):
    for region, place in (("INSIDE", (0.05, -0.1, 0)), ("OUTSIDE", (6, 1, 0))):
        options = {"geometry": VOLUMES[name], "frames": {"geometry": frame((3, 2, 2))}, "region": region}
        found = solve_positions(KeepInVolume, place, margin=0.1, extent=extent, tested=TESTED[extent], **options)
        assert found.tolist() == [list(place)]


@pytest.mark.parametrize("region", ["INSIDE", "OUTSIDE"])
@pytest.mark.parametrize("name", VOLUMES)
def test_a_margin_is_a_true_distance_under_uneven_scale_and_shear(name, region):
    placed, matrix = on_target(VOLUMES[name], SCALES["uneven"])
    points, dense = scatter(25, 0.8), samples(VOLUMES[name], matrix)
    found = solve_positions(KeepInVolume, points, margin=0.2, region=region, **placed)
    moved = (found != points).any(axis=1)
    assert np.all(inside(VOLUMES[name], matrix, found) == (region == "INSIDE"))
    assert_allclose(gaps(found[moved], dense), 0.2, atol=4e-3)
    assert moved.any()
    assert gaps(found, dense).min() >= 0.2 - 1e-6


def test_a_row_gives_the_same_whichever_rows_it_is_solved_with():
    targets = np.array([frame(scale) for scale in ((1, 1, 1), (2, 1, 1), (1, 1, 1), (1, 3, 1))])
    margins, points = (0.2, 0.2, 0, 0), scatter(4, 2)
    options = {"geometry": VOLUMES["cylinder"], "limit_behaviour": "ELASTIC"}
    together = solve_positions(KeepInVolume, points, margin=margins, frames={"geometry": targets}, **options)
    for point, margin, target, found in zip(points, margins, targets, together, strict=True):
        alone = solve_positions(KeepInVolume, point, margin=margin, frames={"geometry": target}, **options)
        assert_allclose(alone, [found], atol=1e-9)


def test_a_ball_cannot_poke_through_a_face_or_between_a_bone_s_ends():
    options = {"region": "OUTSIDE", "geometry": {"radius": 0.05}}
    plate = CORNERS * (4, 0, 4)
    found = solve_positions(KeepInVolume, (-0.1, 0.02, -0.3), extent="BOUNDS", tested=plate, **options)
    assert_allclose(found, [(-0.1, 0.05, -0.3)], atol=1e-6)
    found = solve_positions(KeepInVolume, (0.01, -0.263, 0), extent="BONE", tested=HEAD_AND_TAIL * 10, **options)
    assert_allclose(found, [(0.05, -0.263, 0)], atol=1e-5)


def hanging(*angles):
    return make_poses((0, 0, 0.3), np.array([frame(rotation=(-angle, 0, 0))[:3, :3] for angle in angles]))


def test_a_flap_swings_in_its_own_plane_until_its_tip_touches():
    angles = np.radians([10, 20, 60, 89.99, 90, 120])
    found = run([make_step(KeepInVolume, 6, **FLOOR, **FLAP)], hanging(*angles)).linear
    touching = np.arcsin(0.3)
    assert_allclose(found, hanging(angles[0], *[touching] * 4, np.pi - touching).linear, atol=1e-6)


def test_a_swing_blends_by_influence_and_slows_by_the_tip_s_room():
    half = run([make_step(KeepInVolume, influence=0.5, **FLOOR, **FLAP)], hanging(1)).linear
    assert_allclose(half, hanging((1 + np.arcsin(0.3)) / 2).linear, atol=1e-9)
    angles = np.array([0.05, 0.2, 0.3, 0.6])
    soft = run([make_step(KeepInVolume, 4, limit_behaviour="SLOW_DOWN", **FLOOR, **FLAP)], hanging(*angles)).linear
    rooms = 0.3 - np.sin(angles)
    assert_allclose(0.3 + soft[:, 2, 1], np.where(rooms < 0.2, 0.2 * np.exp(rooms / 0.2 - 1), rooms), atol=1e-9)
    assert_allclose(
        by_row(KeepInVolume().room_left, hanging(*angles), make_step(KeepInVolume, 4, **FLOOR, **FLAP)), rooms
    )


def test_a_swing_that_cannot_help_does_its_best_and_is_named():
    step, sunk = make_step(KeepInVolume, **FLOOR, **FLAP), make_poses((0, 0, -2), hanging(0.3).linear)
    assert_allclose(run_steps([step], sunk).linear[0, :, 1], (0, 0, 1), atol=1e-5)
    assert [fault.code for fault in step.faults] == ["CANNOT_FIT"]
    assert fault_codes(make_step(KeepInVolume, response="TURN"), sunk) == ["NOTHING_TO_TURN"]


@pytest.mark.parametrize("name", VOLUMES)
def test_what_is_too_long_for_its_volume_is_named_and_stays_in_the_middle(name):
    inputs = np.outer(np.linspace(-3, 3, 7), (1, 0.3, 0.1)) + np.array((0, 0, 0.05))
    step = make_step(KeepInVolume, 7, geometry=VOLUMES[name], extent="BONE", tested=[(0, 0, 0), (4, 0, 0)])
    found = run_steps([step], make_poses(inputs)).position
    assert [(fault.code, fault.rows.all()) for fault in step.faults] == [("CANNOT_FIT", True)]
    assert_allclose(found[:, 0], -2, atol=1e-4)
    # Along what is still free, it follows its input.
    expected = {"box": np.clip(inputs[:, 1:], -0.6, 0.6), "sphere": 0}.get(name, inputs[:, 1:] * (0, 1))
    assert_allclose(found[:, 1:], expected, atol=1e-4)


@pytest.mark.parametrize("scale", ["even", "uneven"])
def test_a_margin_that_leaves_nothing_is_named_and_holds_the_center(scale):
    placed, matrix = on_target(VOLUMES["sphere"], SCALES[scale])
    step = make_step(KeepInVolume, 3, margin=5, **placed)
    assert_allclose(run_steps([step], make_poses(scatter(3))).position, [matrix[:3, 3]] * 3, atol=0.01)
    assert [fault.code for fault in step.faults] == ["CANNOT_FIT"]


@pytest.mark.parametrize("geometry", [{"type": "BOX", "size": (4, 4, 4)}, {"type": "CYLINDER", "radius": 2}])
def test_a_soft_limit_slows_the_foremost_point_and_can_be_undone(geometry):
    options = {"margin": 0.1, "extent": "BONE", "tested": [(0, 0, 0), (0.5, 0, 0)], "limit_behaviour": "ELASTIC"}
    inputs = make_poses(np.outer((1.1, 1.3, 1.4, 2.4), (1, 0, 0)))
    step = make_step(KeepInVolume, 4, geometry=geometry, **options)
    shown = run([step], inputs)
    assert_allclose(shown.position[:, 0] - 0.4, (0.7, 0.8667, 0.9, 0.9714), atol=1e-4)
    assert_allclose(by_row(step.kind.input_for, shown, step).position, inputs.position, atol=1e-4)
    assert_allclose(by_row(step.kind.room_left, inputs, step), (0.3, 0.1, 0, -1), atol=1e-9)


def test_a_thick_shape_is_thick_round_what_its_margin_leaves():
    found = solve_positions(
        KeepOnShape, [(3, 0, 0), (0, 0, 3)], geometry={"type": "DISC"}, margin=0.4, max_distance=0.1
    )
    assert_allclose(found, [(0.7, 0, 0), (0, 0, 0.1)])


@pytest.mark.parametrize("scale", [(0, 0, 0), (1, 0, 1)])
@pytest.mark.parametrize("response", ["MOVE", "TURN"])
@pytest.mark.parametrize(("name", "region"), LIMITS[:4] + LIMITS[-3:])
def test_owners_and_limits_without_size_give_numbers(name, region, response, scale):
    kind, options = (KeepInVolume, {"region": region}) if region else (KeepOnShape, {})
    options |= {"geometry": (VOLUMES | SHAPES)[name], "frames": {"geometry": [frame(scale), frame()]}}
    step = make_step(kind, 2, extent="BOUNDS", tested=CORNERS, response=response, margin=0.1, **options)
    assert set(fault_codes(step, make_poses((0.1, 0, 0), [np.eye(3), np.diag(scale)]))) <= {"CANNOT_FIT"}
