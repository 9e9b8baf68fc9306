"""Every primitive against dense samples of it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from kinds_support import by_row, make_poses, make_step, run_steps, solve_positions
from numpy.testing import assert_allclose
from position_support import progress, under_rays
from shape_samples import (
    FLATTENING,
    SCALES,
    SHAPES,
    VOLUMES,
    apply,
    assert_nearest,
    frame,
    gaps,
    inside,
    on_target,
    ray_gaps,
    samples,
    scatter,
)
from tether.addon.kinds.position.keep_in_volume import KeepInVolume
from tether.addon.kinds.position.keep_on_shape import KeepOnShape

ALL = {**SHAPES, **VOLUMES}


def holder(name):
    return (KeepOnShape, {}) if name in SHAPES else (KeepInVolume, {"region": "ON_SURFACE"})


def onto(name, points, **placed):
    kind, extra = holder(name)
    return solve_positions(kind, points, **extra, **placed)


@pytest.mark.parametrize("name", ALL)
def test_the_nearest_point_is_the_true_one_under_any_scale(name):
    points = scatter(25)
    for scale in {**SCALES, **FLATTENING}.values():
        for turned in (False, True):
            placed, matrix = on_target(ALL[name], scale, turned)
            found = onto(name, points, **placed)
            assert_nearest(found, points, samples(ALL[name], matrix))
            assert_allclose(onto(name, found, **placed), found, atol=1e-7)


@pytest.mark.parametrize("name", VOLUMES)
@pytest.mark.parametrize("region", ["INSIDE", "OUTSIDE"])
def test_legal_points_stay_bit_for_bit_and_the_rest_go_to_the_surface(name, region):
    points = scatter(200, 0.8)
    for scale in SCALES.values():
        placed, matrix = on_target(VOLUMES[name], scale)
        legal = inside(VOLUMES[name], matrix, points) == (region == "INSIDE")
        found, surface = solve_positions(KeepInVolume, points, region=region, **placed), onto(name, points, **placed)
        assert 10 < legal.sum() < 190
        assert np.array_equal(found[legal], points[legal])
        assert_allclose(found[~legal], surface[~legal], atol=1e-9)
        room = by_row(
            KeepInVolume().room_left, make_poses(points), make_step(KeepInVolume, 200, region=region, **placed)
        )
        assert_allclose(room, np.linalg.norm(surface - points, axis=1) * np.where(legal, 1, -1), atol=1e-7)


@pytest.mark.parametrize("name", ALL)
def test_a_row_does_not_depend_on_the_rows_beside_it(name):
    frames = np.array([frame(scale, (0.2, 0.4, 0.6)) for scale in {**SCALES, **FLATTENING}.values()] * 2)
    points = np.concatenate([scatter(6), np.zeros((6, 3))])
    together = onto(name, points, geometry=ALL[name], frames={"geometry": frames})
    for point, matrix, found in zip(points, frames, together, strict=True):
        assert_allclose(onto(name, point, geometry=ALL[name], frames={"geometry": matrix})[0], found, atol=1e-7)


@pytest.mark.parametrize("name", ["sphere", "box", "cylinder", "capsule", "circle", "arc"])
@pytest.mark.parametrize("scale", ["even", "uneven"])
def test_the_very_center_has_one_answer_on_the_shape(name, scale):
    placed, matrix = on_target(ALL[name], SCALES[scale])
    points = matrix[:3, 3] + scatter(20, 1e-7)
    found = onto(name, points, **placed)
    assert_allclose(found, found[[0] * 20], atol=1e-5)
    assert_nearest(found, points, samples(ALL[name], matrix))


@pytest.mark.parametrize("name", ALL)
def test_a_shape_without_size_is_its_center(name):
    empty = {key: value if key == "type" else np.zeros_like(value) for key, value in ALL[name].items()}
    for scale in SCALES.values():
        placed, matrix = on_target(empty, scale)
        found = onto(name, scatter(5), limit_behaviour="DAMPED", **placed)
        assert_allclose(found, matrix[None, :3, 3].repeat(5, 0), atol=1e-9)


@settings(max_examples=40)
@given(st.sampled_from(sorted(ALL)), st.tuples(*[st.sampled_from([-2, -0.01, 0, 1e-4, 0.5, 1, 2])] * 3), st.booleans())
def test_points_on_an_axis_or_far_away_find_their_nearest_point(name, scale, turned):
    placed, matrix = on_target(ALL[name], scale, turned)
    points = apply(matrix, np.concatenate([0.3 * np.eye(3), -2 * np.eye(3), scatter(3, 1e3)]))
    assert_nearest(onto(name, points, **placed), points, samples(ALL[name], matrix))


def test_a_stretched_circle_is_an_ellipse_and_not_a_radial_guess():
    x, y, _ = onto("circle", (1, 2, 0), geometry={"type": "CIRCLE"}, frames={"geometry": frame((3, 1, 1))})[0]
    assert (x / 3) ** 2 + y**2 == pytest.approx(1)
    assert (1 - x) * y == pytest.approx((2 - y) * x / 9)  # The offset runs along the normal.
    assert 0.8 < x < 1


def test_planes_and_infinite_lines_have_no_end():
    placed, matrix = on_target({"type": "PLANE"}, SCALES["uneven"])
    points = scatter(9, 50)
    best = np.linalg.lstsq(matrix[:3, :2], (points - matrix[:3, 3]).T, rcond=None)[0]
    assert_allclose(solve_positions(KeepOnShape, points, **placed), (matrix[:3, :2] @ best).T + matrix[:3, 3])
    found = solve_positions(KeepOnShape, points, geometry={"type": "LINE", "infinite": True})
    assert_allclose(found, points * (1, 0, 0), atol=1e-12)


def test_nearest_is_measured_in_the_stacks_space():
    frames = {"geometry": np.eye(4), "space": frame((0.5, 1, 1))}
    assert_allclose(solve_positions(KeepInVolume, (5, 0, 0), frames=frames), [(2, 0, 0)], atol=1e-9)


@pytest.mark.parametrize("name", ["disc", "arc", "rectangle", "line"])
@pytest.mark.parametrize("one_sided", [False, True])
def test_a_distance_leaves_a_tube_or_slab(name, one_sided):
    placed, matrix = on_target(SHAPES[name], SCALES["mirrored"])
    points, dense = scatter(150, 0.7), samples(SHAPES[name], matrix)
    step = make_step(KeepOnShape, len(points), max_distance=0.5, one_sided=one_sided, **placed)
    found = run_steps([step], make_poses(points)).position
    assert [fault.code for fault in step.faults] == ["NO_SIDES"] * (one_sided and name == "line")

    def legal(places, slack):
        above = apply(np.linalg.inv(matrix), places)[:, 2] >= -slack
        return (gaps(places, dense) <= 0.5 + slack) & (above | (not one_sided or name == "line"))

    assert legal(found, 1e-3).all()
    assert legal(points, 0).sum() > 3
    assert np.array_equal(found[legal(points, 0)], points[legal(points, 0)])
    others = scatter(600, 0.7, seed=1)
    assert np.all(np.linalg.norm(found - points, axis=1) <= gaps(points, others[legal(others, 0)]) + 1e-9)


@pytest.mark.parametrize("name", ["line", "arc", "long arc", "circle"])
@pytest.mark.parametrize("scale", ["even", "uneven"])
def test_progress_is_the_share_of_the_length(name, scale):
    placed, matrix = on_target(SHAPES[name], SCALES[scale])
    dense = samples(SHAPES[name], matrix)
    lengths = np.append(0, np.cumsum(np.linalg.norm(np.diff(dense, axis=0), axis=1)))
    poses = make_poses(dense[1:-1:200])
    step = make_step(KeepOnShape, len(poses.position), **placed)
    assert_allclose(progress(poses, step), lengths[1:-1:200] / lengths[-1], atol=1e-4)
    room = np.inf if name == "circle" else np.minimum(lengths, lengths[-1] - lengths)[1:-1:200]
    assert_allclose(by_row(step.kind.room_left, poses, step), room, atol=1e-3)


def under_ray(name, origins, directions, near, **placed):
    kind, extra = holder(name)
    origins, directions, near = np.broadcast_arrays(*np.atleast_2d(origins, directions, near))
    return under_rays(1.0 * origins, 1.0 * directions, 1.0 * near, make_step(kind, len(origins), **extra, **placed))


@pytest.mark.parametrize("name", ALL)
def test_no_place_on_a_shape_is_nearer_to_a_ray(name):
    for scale in ("even", "mirrored"):
        placed, matrix = on_target(ALL[name], SCALES[scale])
        dense, origins = samples(ALL[name], matrix), scatter(12, seed=2)
        origins *= 8 / np.linalg.norm(origins, axis=1, keepdims=True)
        directions = scatter(12, 0.8, seed=3) - origins
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        found = under_ray(name, origins, directions, dense[100], **placed)
        assert gaps(found, dense).max() < 0.06
        for place, *ray in zip(found, origins, directions, strict=True):
            assert ray_gaps(place[None], *ray)[0] <= ray_gaps(dense, *ray).min() + 1e-4


@pytest.mark.parametrize(
    ("name", "near", "expected"),
    [
        ("circle", (0, 1, 0), (0.6, 0.8, 0)),
        ("circle", (0, -1, 0), (0.6, -0.8, 0)),
        ("disc", (0, 0.3, 0), (0.6, 0.3, 0)),
        ("sphere", (0, 1, 0), (0.6, 0.8, 0)),
        ("sphere", (1, 0, 0), (0.6, -0.8, 0)),  # From the outline, to the side in view.
        ("capsule", (1, 0, 0), (0.6, -0.8, 0)),
        ("capsule", (0, 1, 0), (0.6, 0.8, 0)),
    ],
)
def test_of_several_places_under_a_ray_the_owner_keeps_to_its_side(name, near, expected):
    found = under_ray(name, (0.6, -9, 0), (0, 1, 1e-8), near, geometry={"type": ALL[name]["type"]})
    assert_allclose(found, [expected], atol=1e-4)


def test_a_plane_is_hit_from_a_grazing_view_and_never_behind_the_viewer():
    step = make_step(KeepOnShape, 2)
    origins, directions = np.array([(0, -10, 1.0)] * 2), np.array([(0, 20, -1.0), (0, 20, 1)])
    assert_allclose(under_rays(origins, directions, 0 * origins, step), [(0, 10, 0), (0, -10, 0)], atol=1e-3)


def test_an_owner_with_room_round_it_is_held_to_no_shape():
    ray = np.ones((1, 3))
    for step in make_step(KeepInVolume), make_step(KeepOnShape, max_distance=1):
        assert under_rays(ray, -ray, ray, step).tolist() == [None]
