"""Seeded scenes in which owners feed each other through Blender, against the same with the feeding ones keyed."""

import random

import bpy
import numpy as np
import pytest
import tether
from mechanisms import MECHANISMS, height_into
from scenes import assert_near, at_frame, codes, empty, key, leash, rendered
from tether.addon.engine.graph.schedule import Schedule

FRAMES = (1, 2, 3)
LINKS = 2


def build(first, keyed):
    """Return a chain of owners. The first few are not constrained, but keyed to these places."""
    bpy.ops.wm.read_homefile(use_empty=True)
    draw, owners = random.Random(first), []
    for number in range(LINKS + 1):
        name = first if number == 1 else draw.choice(sorted(MECHANISMS))
        use, start = (
            draw.choice(("target", "surface", "setting", "channels", "parent")),
            [draw.uniform(2, 5) for _ in "xyz"],
        )
        owner = empty(f"Owner {number}", start)
        moved = MECHANISMS[name](owners[-1]) if owners else None
        owners.append(owner)
        if number < len(keyed):
            key(owner, "location", dict(zip(FRAMES, keyed[number], strict=True)))
        elif moved is None:
            key(leash(owner).geometry, "radius", dict(zip(FRAMES, (0.5, 1.4, 0.9), strict=True)))
        else:
            follow(owner, moved, use)
    return owners


def follow(owner, moved, use):
    if use == "surface" and "surface" in moved:
        tether.add(owner, "KEEP_ON_SHAPE", geometry={"object": bpy.data.objects[moved["surface"]]}, influence=0.8)
    elif use in ("setting", "channels"):
        limit = leash(owner, radius=0.4, influence=0.8)
        struct, name = (limit.geometry, "center") if use == "setting" else (owner, "location")
        for axis in range(3):
            height_into(struct, name, moved, axis)
            driver = owner.animation_data.drivers[-1].driver
            driver.variables[0].targets[0].data_path = f"matrix_world[3][{axis}]"
    elif use == "parent":
        owner.parent, owner.tether.space = moved, "WORLD"
        leash(owner, radius=0.4, influence=0.8)
    else:
        leash(owner, moved, 0.4)


def places(owners, frames):
    found = {frame: at_frame(frame, *owners)[:, :3, 3] for frame in frames}
    return np.array([found[frame] for frame in FRAMES]).transpose(1, 0, 2)


@pytest.mark.parametrize("derives", [True, False], ids=["derived", "learned"])
@pytest.mark.parametrize("first", sorted(MECHANISMS))
def test_an_owner_feeds_the_next_as_if_it_were_keyed_where_it_shows(scene, monkeypatch, first, derives):
    monkeypatch.setattr(Schedule, "derives_dependencies", derives)
    owners = build(first, [])
    shown = places(owners, (3, 1, 2))
    assert np.ptp(shown[1], axis=0).max() > 1e-3, "the mechanism carries nothing"
    assert_near(places(owners, (2, 3, 1)), shown)
    assert_near(np.array(list(rendered(FRAMES, *owners).values()))[..., :3, 3].transpose(1, 0, 2), shown)
    assert [code for owner in owners for code in codes(owner)] == []
    for count in range(1, LINKS + 1):
        assert_near(places(build(first, shown[:count]), FRAMES)[count], shown[count], 1e-4)
