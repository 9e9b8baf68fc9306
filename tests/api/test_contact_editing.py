"""Outlines, fitting, mirroring and dragging with margins, extents, offsets, alignment, detents and Meet All."""

import bpy
import numpy as np
import pytest
import tether
from drag_support import grab, perspective
from numpy.testing import assert_allclose
from scenes import armature, cube, empty, position, shown
from tether.addon.api.fitting import fit
from tether.addon.api.mirror import mirror
from tether.addon.data.registry import entries
from tether.addon.kinds.core import sketch as styles
from tether.panels.overlay.outlines import sketch_scene

pytestmark = pytest.mark.usefixtures("scene")


def sketched(style):
    bpy.context.window_manager.tether.outlines = "ALL"
    bpy.context.view_layer.update()
    sketch = sketch_scene(bpy.context)
    return np.concatenate([part.reshape(-1, 3) for part in (*sketch.lines[style], *sketch.markers[style])])


@pytest.mark.parametrize(("region", "side"), [("INSIDE", -1), ("OUTSIDE", 1)])
def test_the_outline_shows_the_margin_the_band_past_it_and_what_is_tested(region, side):
    crate = cube(half=0.1, location=(0.75, 0, 0))
    tether.add(crate, "KEEP_IN_VOLUME", region=region, margin=0.1, extent="BOUNDS", limit_behaviour="ELASTIC")
    assert_allclose(np.linalg.norm(sketched(styles.FAINT), axis=1), 1 + side * 0.1, atol=5e-3)
    assert_allclose(np.linalg.norm(sketched(styles.BAND), axis=1), 1 + side * 0.3, atol=5e-3)
    assert_allclose(np.abs(sketched(styles.NEEDLE) - position(crate)), 0.1, atol=1e-6)


def test_the_outline_shows_the_offset():
    tether.add(empty(), "KEEP_IN_VOLUME", region="ON_SURFACE", offset=0.25)
    tether.add(empty(), "KEEP_ON_SHAPE", geometry={"type": "CIRCLE"}, offset=0.75)
    assert_allclose(np.linalg.norm(sketched(styles.FAINT), axis=1), 1.25, atol=1e-3)


@pytest.mark.parametrize("source", ["INLINE", "TARGET"])
@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("KEEP_IN_VOLUME", "SPHERE", {"extent": "BOUNDS", "margin": 2}),
        ("KEEP_IN_VOLUME", "SPHERE", {"extent": "BOUNDS", "margin": 0.2, "region": "OUTSIDE"}),
        ("KEEP_IN_VOLUME", "BOX", {"extent": "SKIN", "region": "OUTSIDE", "response": "TURN"}),
        ("KEEP_IN_VOLUME", "SPHERE", {"offset": 0.3, "region": "ON_SURFACE"}),
        ("KEEP_ON_SHAPE", "SECTOR", {"extent": "BOUNDS", "margin": 0.5}),
        ("KEEP_ON_SHAPE", "DISC", {"offset": 0.3}),
    ],
)
def test_fitting_leaves_the_owner_where_it_is(kind, name, options, source):
    crate = cube(half=0.3, location=(4, 1, 2), rotation_euler=(0.5, 0.2, 1), scale=(1, 2, 1))
    before, target = np.array(shown(crate)), empty(scale=(0.5, 0.5, 0.5))
    fit(crate, tether.add(crate, kind, source=source, target=target, geometry={"type": name}, **options))
    assert_allclose(shown(crate), before, atol=1e-4)
    assert tether.problems(crate) == []


@pytest.mark.parametrize("axis", ["X", "Y", "NEG_Z"])
@pytest.mark.parametrize("name", ["ARC", "LINE", "DISC"])
def test_a_mirrored_twin_is_the_mirror_image(name, axis):
    bones = {f"Cart.{side}": ((x, 0, 0), (x, 1, 0)) for side, x in (("L", 1), ("R", -1))}
    left, right = armature(bones).pose.bones
    more = {"offset": 0.2, "margin": 0.1, "extent": "BONE"} if name == "DISC" else {}
    geometry = {"type": name, "rotation": (0.1, 0.2, 0.3), "center": (0.2, 0, 0.1), "end": (1, 1, 0.3)}
    tether.add(left, "KEEP_ON_SHAPE", geometry=geometry, align=1, align_axis=axis, **more)
    mirror(left)
    left.location, right.location, flip = (0.9, 0.7, 0.2), (-0.9, 0.7, 0.2), np.diag((-1, 1, 1, 1))
    assert_allclose(shown(right), flip @ np.array(shown(left)) @ flip, atol=1e-5)


def test_a_drag_stops_at_the_extent_and_stores_what_it_shows():
    crate = cube(half=0.5, rotation_euler=(0, 0, np.pi / 4))
    tether.add(crate, "KEEP_IN_VOLUME", geometry={"type": "BOX", "size": (4, 4, 4)}, extent="BOUNDS", margin=0.1)
    drag, wall = grab(crate), (1.9 - np.sqrt(0.5), 0.5, 0)
    assert_allclose(drag.to((5, 0.5, 0)), wall, atol=1e-5)
    drag.confirm()
    assert_allclose(crate.location, wall, atol=1e-5)


def test_a_drag_keeps_an_offset_owner_under_the_pointer():
    owner, view = empty(location=(0, 0, 1.5)), perspective(0.5, -1, 9)
    tether.add(owner, "KEEP_IN_VOLUME", region="ON_SURFACE", offset=0.5, align=1)
    drag = grab(owner, view)
    assert_allclose(drag.to((0.9, 0, 1.2)), (0.9, 0, 1.2), atol=2e-3)
    before = np.array(shown(owner))
    drag.confirm()
    assert_allclose(shown(owner), before, atol=1e-5)


@pytest.mark.parametrize("start", [1, 1.4])
def test_a_drag_through_detents_neither_jumps_at_the_press_nor_at_the_release(start):
    owner = empty(location=(start, 0, 0))
    tether.add(owner, "SNAP_TO_GRID", geometry={"size": (3, 3, 3)}, cells=(3, 3, 3), snap_softness=0.5)
    first = np.array(position(owner))
    drag = grab(owner)
    assert_allclose(drag.to(first), first, atol=1e-5)
    assert_allclose(drag.to((2.05, 0, 0)), (2, 0, 0), atol=1e-5)
    last = np.array(drag.to((2.4, 0, 0)))
    drag.confirm()
    assert 2.1 < last[0] < 2.5
    assert_allclose(position(owner), last, atol=1e-5)


def test_a_drag_stops_where_all_limits_meet():
    owner = empty()
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "LINE", "infinite": True})
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"center": (0, 0.6, 0)})
    tether.stack(owner).meet_all = True
    drag = grab(owner)
    assert_allclose(drag.to((0.5, 1, 0)), (0.5, 0, 0), atol=1e-5)
    assert_allclose(drag.to((3, 1, 0)), (0.8, 0, 0), atol=1e-5)
    drag.confirm()
    assert_allclose(owner.location, (0.8, 0, 0), atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("KEEP_IN_VOLUME", {}, "margin extent"),
        ("KEEP_IN_VOLUME", {"extent": "BOUNDS"}, "margin extent response"),
        ("KEEP_IN_VOLUME", {"region": "ON_SURFACE", "align": 1}, "offset align align_axis"),
        ("KEEP_ON_SHAPE", {"geometry": {"type": "LINE"}, "max_distance": 1}, "align"),
        ("KEEP_ON_SHAPE", {"geometry": {"type": "MESH"}, "max_distance": 1}, "offset align one_sided"),
        (
            "KEEP_ON_SHAPE",
            {"geometry": {"type": "CURVE"}, "curve_part": "AREA"},
            "margin extent offset align curve_part",
        ),
    ],
)
def test_settings_show_only_where_they_act(kind, options, expected):
    constraint, declared = tether.add(cube(), kind, **options), entries[kind].kind
    names = ["margin", "extent", "response", "offset", "align", "align_axis", "one_sided", "curve_part"]
    assert [
        name for name in names if name in declared.settings and declared.shows(name, constraint)
    ] == expected.split()
