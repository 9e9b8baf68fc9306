"""The kernels for extents and alignment give what `solve` gives, and take the ordinary poses."""

import numpy as np
import pytest
from contact_support import TESTED
from kernel_support import COUNT, declined, influences, random_frames, random_poses, soft_limits
from kinds_support import make_step
from shape_samples import PLACED, SHAPES, VOLUMES
from tether.addon.kinds.position import KeepInVolume, KeepOnShape

LIMITS = [(name, region) for name in VOLUMES for region in ("INSIDE", "OUTSIDE")] + [("rectangle", ""), ("disc", "")]


def step_for(rng, name, region, **options):
    options |= {"geometry": (VOLUMES | SHAPES)[name] | PLACED, "frames": random_frames(rng)}
    return (
        make_step(KeepInVolume, COUNT, region=region, **options) if region else make_step(KeepOnShape, COUNT, **options)
    )


@pytest.mark.parametrize("response", ["MOVE", "TURN"])
@pytest.mark.parametrize("extent", ["TAIL", "BONE"])
@pytest.mark.parametrize(("name", "region"), LIMITS)
def test_bones(name, region, extent, response):
    rng = np.random.default_rng(len(name) + len(region))
    soft = soft_limits(rng, "limit_distance") if (extent, response) != ("BONE", "MOVE") else {}
    options = {"extent": extent, "response": response, "tested": TESTED[extent] / 2, "margin": 0.02, **soft}
    step = step_for(rng, name, region, **options | ({"limit_distance": 0.1} if soft else {}))
    poses = random_poses(rng, 1.5 if region == "OUTSIDE" else 0.4)
    assert len(declined([step], poses, 1e-4)) <= COUNT / 3


@pytest.mark.parametrize("extent", ["BOUNDS", "SKIN"])
@pytest.mark.parametrize(
    ("name", "region"), [("sphere", "INSIDE"), ("box", "INSIDE"), ("capsule", "OUTSIDE"), ("disc", "")]
)
def test_bodies(name, region, extent):
    rng = np.random.default_rng(len(name))
    step = step_for(rng, name, region, extent=extent, tested=TESTED[extent] / 4, influence=influences(rng))
    left = declined([step], random_poses(rng, 2 if region == "OUTSIDE" else 0.5), 1e-4)
    assert left == [] if extent == "BOUNDS" and region != "OUTSIDE" else len(left) < COUNT


@pytest.mark.parametrize("axis", ["Z", "NEG_X"])
@pytest.mark.parametrize("name", [*VOLUMES, "rectangle", "line", "sector", "arc", "circle"])
def test_alignment(name, axis):
    rng = np.random.default_rng(len(name))
    options = {
        "align": rng.random(COUNT),
        "align_axis": axis,
        "offset": 0.1 * (name != "line"),
        "influence": influences(rng),
    }
    assert declined([step_for(rng, name, "ON_SURFACE" * (name in VOLUMES), **options)], random_poses(rng)) == []
