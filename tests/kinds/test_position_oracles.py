"""The position limits give what their oracles on arrays give, in the rare cases too."""

import zlib

import numpy as np
import pytest
from contact_support import TESTED
from kernel_support import COUNT, influences, random_poses, soft_limits, some_of
from kinds_support import by_row, make_poses, make_step, pose_at, run_steps, step_at
from numpy.testing import assert_allclose
from position_support import FRAMES, assert_agrees, assert_rays_agree, frames_that_are, oracle_of
from shape_samples import SHAPES as SAMPLE_SHAPES
from shape_samples import VOLUMES as SAMPLE_VOLUMES
from shape_samples import frame
from tether.addon.kinds.core import common
from tether.addon.kinds.position import HoldPosition, KeepInVolume, KeepOnShape, Orbit

VOLUMES = ["SPHERE", "BOX", "CYLINDER", "CAPSULE"]
REGIONS = ["INSIDE", "OUTSIDE", "ON_SURFACE"]
SHAPES = ["PLANE", "RECTANGLE", "LINE", "CIRCLE", "DISC", "ARC", "SECTOR"]
LIMITS = [(name, region) for name in SAMPLE_VOLUMES for region in ("INSIDE", "OUTSIDE")]
LIMITS += [(name, "") for name in ("rectangle", "disc", "sector")]
SOLID_FRAMES = FRAMES[:3]


@pytest.fixture
def rng(request):
    return np.random.default_rng(zlib.crc32(request.node.name.encode()))


def placed(rng, name, sort, kind=None, **chosen):
    """Return a step with random geometry and soft limits. A volume's holds its owners on the surface."""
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
    geometry = {"type": name, **{each: sizes[each] for each in common.GEOMETRY_SETTINGS[name]}}
    if kind is None:
        kind, chosen = (KeepOnShape, chosen) if name in SHAPES else (KeepInVolume, {"region": "ON_SURFACE"} | chosen)
    chosen = soft_limits(rng, "limit_distance") | chosen
    return make_step(kind, COUNT, geometry=geometry, frames=frames_that_are(sort, rng), **chosen)


def behaviours(sort):
    """Between the faces of a flattened shape the room is only rounding, so no two methods ease it alike."""
    return ["HARD_STOP"] if sort == "flat" else ["HARD_STOP", "SLOW_DOWN", "ELASTIC", "DAMPED"]


def tolerance(sort):
    return 1e-5 if sort == "flat" else 1e-7


@pytest.mark.parametrize("sort", FRAMES)
@pytest.mark.parametrize("name", VOLUMES)
def test_keep_in_volume(name, sort, rng):
    for region in REGIONS:
        for behaviour in behaviours(sort)[:: rng.integers(1, 4)]:
            step = placed(rng, name, sort, region=region, limit_behaviour=behaviour)
            assert_agrees(step, random_poses(rng), tolerance(sort))


@pytest.mark.parametrize("sort", FRAMES)
@pytest.mark.parametrize("name", SHAPES)
def test_keep_on_shape(name, sort, rng):
    for behaviour in behaviours(sort):
        thick = {"max_distance": some_of(rng, [0], rng.uniform(0.1, 1, COUNT)), "one_sided": rng.random(COUNT) < 0.5}
        assert_agrees(placed(rng, name, sort, limit_behaviour=behaviour, **thick), random_poses(rng), tolerance(sort))


@pytest.mark.parametrize("sort", SOLID_FRAMES)
@pytest.mark.parametrize("name", VOLUMES + SHAPES)
def test_a_margin_and_an_offset(name, sort, rng):
    margin, offset = (some_of(rng, [0], rng.uniform(low, 0.1, COUNT), 0.3) for low in (0, -0.1))
    thick = {"max_distance": some_of(rng, [0], rng.random(COUNT)), "one_sided": rng.random(COUNT) < 0.5}
    for chosen in [{"region": region} for region in REGIONS] if name in VOLUMES else [thick]:
        assert_agrees(placed(rng, name, sort, margin=margin, offset=offset, **chosen), random_poses(rng), 1e-4)


@pytest.mark.parametrize("sort", SOLID_FRAMES)
@pytest.mark.parametrize("name", VOLUMES + SHAPES)
def test_alignment(name, sort, rng):
    for axis in ("Z", "NEG_X"):
        step = placed(rng, name, sort, align=rng.random(COUNT), align_axis=axis, offset=0.1 * (name != "LINE"))
        assert_agrees(step, random_poses(rng))


@pytest.mark.parametrize("sort", SOLID_FRAMES)
@pytest.mark.parametrize("name", VOLUMES + SHAPES)
def test_the_place_under_a_ray(name, sort, rng):
    assert_rays_agree(placed(rng, name, sort, offset=some_of(rng, [0], np.full(COUNT, 0.1))), rng, 1e-4)


@pytest.mark.parametrize("sort", ["even", "sheared"])
@pytest.mark.parametrize("name", [*VOLUMES, "RECTANGLE", "LINE", "DISC", "ARC", "SECTOR"])
def test_the_input_that_shows_a_pose(name, sort, rng):
    chosen = {"limit_behaviour": "ELASTIC", "limit_strength": 0.3} | ({"region": "INSIDE"} if name in VOLUMES else {})
    step = placed(rng, name, sort, **chosen)
    shown = run_steps([step], random_poses(rng, 1))
    with np.errstate(all="ignore"):
        expected = (oracle := oracle_of(step, shown)).kind.unsolve(shown, oracle)
    assert_allclose(by_row(step.kind.input_for, shown, step).position, expected.position, atol=1e-4)


@pytest.mark.parametrize("response", ["MOVE", "TURN"])
@pytest.mark.parametrize("extent", ["TAIL", "BONE", "BOUNDS", "SKIN"])
@pytest.mark.parametrize(("name", "region"), LIMITS)
def test_extents(name, region, extent, response, rng):
    count, sort = 5, rng.choice(SOLID_FRAMES)
    frames = {key: each[:count] for key, each in frames_that_are(sort, rng).items()}
    options = {"extent": extent, "response": response, "tested": TESTED[extent] / 2, "margin": 0.02, "frames": frames}
    options |= {"geometry": (SAMPLE_VOLUMES | SAMPLE_SHAPES)[name], "influence": influences(rng)[:count]}
    options |= {"limit_behaviour": rng.choice(["HARD_STOP", "HARD_STOP", "ELASTIC"]), "limit_distance": 0.05}
    kind, options = (KeepInVolume, options | {"region": region}) if region else (KeepOnShape, options)
    step, poses = make_step(kind, count, **options), random_poses(rng).take(np.arange(count))
    # Start them near the limit, where a turn can help.
    bare = options | {"extent": "ORIGIN", "tested": None, "response": "MOVE", "margin": 0.08, "influence": 1}
    near = run_steps([make_step(kind, count, **bare)], make_poses(poses.position * (0.1 if region == "OUTSIDE" else 3)))
    assert_agrees(step, make_poses(near.position, poses.linear), 1e-3 if extent == "BOUNDS" else 1e-4)


@pytest.mark.parametrize("sort", FRAMES)
@pytest.mark.parametrize("name", Orbit.geometry_types)
def test_orbit(name, sort, rng):
    axis = rng.choice([option.identifier for option in Orbit.settings["face_axis"].options])
    step = placed(rng, name, sort, Orbit, face_center=rng.random(COUNT) < 0.7, face_axis=axis)
    assert_agrees(step, random_poses(rng), tolerance(sort))


def test_hold_position(rng):
    step = make_step(HoldPosition, COUNT, position=rng.normal(size=(COUNT, 3)), influence=influences(rng))
    assert_agrees(step, random_poses(rng))


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 1, 1), (1, 2, 3), (-1, 1, 2)])
@pytest.mark.parametrize("name", VOLUMES + SHAPES)
def test_ties_on_axes_and_in_the_middle(name, scale):
    places = np.stack(np.meshgrid(*[(-2.5, -0.5, 0, 1)] * 3), axis=-1).reshape(-1, 3)
    shared = {"count": len(places), "geometry": {"type": name}, "frames": {"geometry": frame(scale)}, "align": 1}
    for behaviour in ("HARD_STOP", "ELASTIC"):
        for chosen in [{"region": region} for region in REGIONS] if name in VOLUMES else [{}]:
            step = make_step(KeepInVolume if chosen else KeepOnShape, limit_behaviour=behaviour, **shared, **chosen)
            assert_agrees(step, make_poses(places))


def test_a_plane_whose_z_is_scaled_to_nothing_keeps_its_upper_side(rng):
    frames = np.array([frame((1, 1, 0), angles) for angles in rng.normal(size=(COUNT, 3))])
    ups = np.cross(frames[:, :3, 0], frames[:, :3, 1])
    step = make_step(KeepOnShape, COUNT, frames={"geometry": frames}, offset=1)
    assert_allclose(run_steps([step], make_poses(np.zeros((COUNT, 3)))).position, ups, atol=1e-6)


def test_a_solve_follows_frames_that_are_renewed():
    step = step_at(make_step(KeepInVolume, frames={"geometry": np.eye(4), "space": np.eye(4)}))
    solve, pose = step.kind.prepare(step), pose_at(make_poses((9, 0, 0)))
    assert solve(pose).position == pytest.approx((1, 0, 0))
    step.frames["geometry"] = (2, 0, 0, 3, 0, 2, 0, 0, 0, 0, 2, 0)
    assert solve(pose).position == pytest.approx((5, 0, 0))
    step.frames["space"] = (1, 0, 0, 1, 0, 1, 0, 0, 0, 0, 1, 0)
    assert solve(pose).position == pytest.approx((4, 0, 0))


def test_a_misfit_is_named_on_each_solve_and_only_while_it_lasts():
    step = step_at(make_step(KeepInVolume, margin=2, frames={"geometry": np.eye(4)}))
    solve, pose = step.kind.prepare(step), pose_at(make_poses())
    solve(pose), solve(pose)
    step.frames["geometry"] = (3, 0, 0, 0, 0, 3, 0, 0, 0, 0, 3, 0)
    assert solve(pose) is pose
    assert [fault.code for fault in step.faults] == ["CANNOT_FIT"] * 2
