"""The kernels of the position kinds give what `solve` gives, and take every ordinary pose."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from kernel_support import COUNT, declined, generators, influences, random_frames, random_poses, soft_limits, some_of
from kinds_support import make_poses, make_step
from tether.addon.kinds.composite import Composite
from tether.addon.kinds.core import common
from tether.addon.kinds.core.kernel import pose_of, settings_of
from tether.addon.kinds.position import HoldPosition, KeepInVolume, KeepOnShape, Orbit, SnapToGrid, SnapToPoints

VOLUMES = ["SPHERE", "BOX", "CYLINDER", "CAPSULE"]
REGIONS = ["INSIDE", "OUTSIDE", "ON_SURFACE"]
SHAPES = ["PLANE", "RECTANGLE", "LINE", "CIRCLE", "DISC", "ARC", "SECTOR"]
ROUND = {"SPHERE", "CYLINDER", "CIRCLE", "DISC", "ARC", "SECTOR"}
few = settings(max_examples=4)


def placed(rng, kind, name, **chosen):
    """Return a step with random geometry, inline or on a target. Shapes that are not round may be stretched."""
    sizes = {
        "center": rng.normal(size=(COUNT, 3)) * rng.choice([0, 0.3], (COUNT, 1)),
        "rotation": rng.normal(size=(COUNT, 3)) * rng.choice([0, 1], (COUNT, 1)),
        "size": some_of(rng, [0], rng.uniform(0.3, 4, (COUNT, 3)), 0.05),
        "radius": rng.uniform(0.3, 2, COUNT),
        "length": some_of(rng, [0], rng.uniform(0.3, 3, COUNT), 0.05),
        "start": rng.normal(size=(COUNT, 3)),
        "end": rng.normal(size=(COUNT, 3)),
        "infinite": rng.random(COUNT) < 0.3,
        "angle_start": rng.uniform(-4, 4, COUNT),
        "angle_end": rng.uniform(-4, 4, COUNT),
    }
    is_stretched = name not in ROUND and rng.random() < 0.5
    sizes["rotation"] *= not is_stretched
    geometry = {"type": name, **{each: sizes[each] for each in common.GEOMETRY_SETTINGS[name]}}
    frames = random_frames(rng, is_stretched)
    return make_step(kind, COUNT, geometry=geometry, frames=frames, **{**soft_limits(rng, "limit_distance"), **chosen})


@pytest.mark.parametrize("name", VOLUMES)
@pytest.mark.parametrize("region", REGIONS)
@few
@given(generators)
def test_keep_in_volume(name, region, rng):
    assert declined([placed(rng, KeepInVolume, name, region=region)], random_poses(rng)) == []


@pytest.mark.parametrize("name", SHAPES)
@few
@given(generators)
def test_keep_on_shape(name, rng):
    reach, one_sided = some_of(rng, [0], rng.uniform(0.1, 1, COUNT), 0.6), rng.random(COUNT) < 0.5
    assert declined([placed(rng, KeepOnShape, name, max_distance=reach, one_sided=one_sided)], random_poses(rng)) == []


@pytest.mark.parametrize("name", VOLUMES + SHAPES)
@few
@given(generators)
def test_a_margin_and_an_offset(name, rng):
    margin, offset = (some_of(rng, [0], rng.uniform(0, 0.1, COUNT), 0.3) for _ in range(2))
    if name in VOLUMES:
        steps = [placed(rng, KeepInVolume, name, region=region, margin=margin, offset=offset) for region in REGIONS]
    else:
        thick = {"max_distance": some_of(rng, [0], rng.random(COUNT)), "one_sided": rng.random(COUNT) < 0.5}
        steps = [placed(rng, KeepOnShape, name, margin=margin * (name != "SECTOR"), offset=offset - 0.05, **thick)]
    for step in steps:
        assert declined([step], random_poses(rng)) == []


@pytest.mark.parametrize("name", VOLUMES)
@few
@given(generators)
def test_an_offset_to_the_inner_side(name, rng):
    step = placed(rng, KeepInVolume, name, region="ON_SURFACE", offset=-0.05)
    assert len(declined([step], random_poses(rng, 0.3))) < COUNT / 2


@pytest.mark.parametrize("name", ["BOX", "SPHERE", "POINTS"])
@pytest.mark.parametrize("is_limited", [False, True])
@few
@given(generators)
def test_a_soft_snap(name, is_limited, rng):
    softness = some_of(rng, [0, 1], rng.random(COUNT), 0.2)
    if name == "POINTS":
        chosen = {"points": rng.normal(size=(COUNT, 8, 3)), "snap_range": some_of(rng, [0], rng.uniform(1, 2, COUNT))}
        step = make_step(SnapToPoints, COUNT, snap_softness=softness, **chosen)
    else:
        step = placed(rng, SnapToGrid, name, cells=rng.integers(3, 7, (COUNT, 3)), snap_softness=softness)
    limits = [make_step(KeepInVolume, COUNT, geometry={"radius": 1.5})] * is_limited
    left = declined([*limits, step], random_poses(rng, 0.7))
    assert len(left) <= (COUNT / 2 if is_limited or name == "SPHERE" else 0)


@pytest.mark.parametrize("name", Orbit.geometry_types)
@few
@given(generators)
def test_orbit(name, rng):
    axis = rng.choice([option.identifier for option in Orbit.settings["face_axis"].options])
    step = placed(rng, Orbit, name, face_center=rng.random(COUNT) < 0.7, face_axis=axis)
    assert declined([step], random_poses(rng)) == []


@few
@given(generators)
def test_hold_position_in_a_composite(rng):
    hold = make_step(HoldPosition, COUNT, position=rng.normal(size=(COUNT, 3)), influence=influences(rng))
    step = make_step(Composite, COUNT, inner=[hold], influence=influences(rng))
    assert declined([step], random_poses(rng)) == []


@pytest.mark.parametrize("name", VOLUMES)
@few
@given(generators)
def test_snap_to_grid(name, rng):
    step = placed(rng, SnapToGrid, name, cells=rng.integers(0, 6, (COUNT, 3)))
    # Far outside a round volume, the nearest cell inside it may take a longer search.
    assert len(declined([step], random_poses(rng, 1))) <= (0 if name == "BOX" else 3)


@few
@given(generators)
def test_snap_to_grid_below_a_limit(rng):
    limit = placed(rng, KeepInVolume, "SPHERE")
    limit.values["geometry.radius"] += 1.5
    step = placed(rng, SnapToGrid, "BOX", cells=rng.integers(4, 7, (COUNT, 3)), limit_behaviour="HARD_STOP")
    limit.influence = np.ones(COUNT)
    step.frames = limit.frames
    assert len(declined([limit, step], random_poses(rng))) <= 3


@few
@given(generators)
def test_a_floor_grid_below_a_box(rng):
    limit = make_step(KeepInVolume, COUNT, geometry={"type": "BOX", "size": rng.uniform(1, 3, (COUNT, 3))})
    assert declined([limit, make_step(SnapToGrid, COUNT, cells=(4, 5, 0))], random_poses(rng)) == []


@few
@given(generators)
def test_snap_to_points_below_a_limit_in_a_composite(rng):
    limit = make_step(Composite, COUNT, inner=[placed(rng, KeepInVolume, "CAPSULE")])
    chosen = {
        "snap_range": some_of(rng, [0], rng.uniform(0.3, 2, COUNT)),
        "stay_within_limits": rng.random(COUNT) < 0.7,
    }
    step = make_step(SnapToPoints, COUNT, points=rng.normal(size=(COUNT, 8, 3)), influence=influences(rng), **chosen)
    assert declined([limit, step], random_poses(rng)) == []


@pytest.mark.parametrize("name", VOLUMES + SHAPES)
@pytest.mark.parametrize("behaviour", ["HARD_STOP", "ELASTIC"])
def test_ties_are_settled_as_solve_does_or_left_to_it(name, behaviour):
    places = np.stack(np.meshgrid(*[(-2, -0.5, 0, 0.5, 1)] * 3), axis=-1).reshape(-1, 3)
    shared = {"count": len(places), "geometry": {"type": name}, "limit_behaviour": behaviour}
    steps = [make_step(KeepOnShape, **shared)] if name in SHAPES else [make_step(SnapToGrid, **shared)]
    if name in VOLUMES:
        steps += [make_step(KeepInVolume, region=region, **shared) for region in REGIONS]
    for step in steps:
        assert len(declined([step], make_poses(places))) < len(places) / 2


@pytest.mark.parametrize("linear", [np.diag([1, 2, 1]), np.diag([1, 1, 0]), [[1, 0.3, 0], [0, 1, 0], [0, 0, 1]]])
def test_a_stretched_flat_or_sheared_sphere_is_left_to_solve(linear):
    frame = np.eye(4)
    frame[:3, :3] = linear
    assert declined([make_step(KeepInVolume, frames={"geometry": frame})], make_poses((3, 1, 0))) == [0]


def test_a_margin_that_leaves_no_sector_or_nothing_at_all_is_left_to_solve():
    assert declined([make_step(KeepOnShape, geometry={"type": "SECTOR"}, margin=0.1)], make_poses()) == [0]
    assert declined([step := make_step(KeepInVolume, margin=2)], make_poses()) == []
    assert step.faults


def test_a_kernel_follows_frames_that_are_renewed():
    one = settings_of(make_step(KeepInVolume, frames={"geometry": np.eye(4), "space": np.eye(4)}), 0)
    kernel, pose = one.kind.kernel(one), pose_of(make_poses((9, 0, 0)), 0)
    assert kernel(pose).position == pytest.approx((1, 0, 0))
    one.frames["geometry"] = (2, 0, 0, 3, 0, 2, 0, 0, 0, 0, 2, 0)
    assert kernel(pose).position == pytest.approx((5, 0, 0))
    one.frames["space"] = (1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0)
    assert kernel(pose).position == pytest.approx((4, 0, 0))


def test_a_newer_setting_that_no_kernel_knows_is_left_to_solve():
    class Later(KeepInVolume):
        format_1_values = {"novelty": 0.0}

    one = settings_of(make_step(Later), 0)
    assert one.kind.kernel(replace(one, values={**one.values, "novelty": 0.0}))
    assert one.kind.kernel(replace(one, values={**one.values, "novelty": 0.5})) is None
