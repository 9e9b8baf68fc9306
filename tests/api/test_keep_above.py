from unittest.mock import Mock

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, odd_parent, ortho
from ground_support import clearance, heights, surface_points, terrain
from mathutils import Euler, Matrix, Vector
from scenes import armature, assert_near, at_frame, codes, cube, empty, key, mesh, position, shown, shown_vertices
from tether.addon.api.fitting import add_fitted, fit
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.meshes import surfaces
from tether.addon.engine.results.groups import outlined
from tether.addon.kinds.core.sketch import NEEDLE, Sketch
from tether.addon.kinds.position.keep_above import KeepAbove

pytestmark = pytest.mark.usefixtures("scene")
PLACES = np.random.default_rng(0).uniform(-1.2, 1.2, (25, 3)) * (1, 1, 0.3)


def above(owner, ground=None, **settings):
    tether.add(owner, "KEEP_ABOVE", **({"geometry": {"object": ground}} if ground else {}), **settings)
    return owner


def sheets(*levels):
    corners = [(x, y, z) for z in levels for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    return mesh("Sheets", corners, np.arange(len(corners)).reshape(-1, 4).tolist())


def flap(head=0.3):
    """A bone of length 1 that hangs 53 degrees below level."""
    bones = {"Wall": ((-1, 0, head), (0, 0, head)), "Flap": ((0, 0, head), (0.6, 0, head - 0.8), "Wall", True)}
    return armature(bones).pose.bones["Flap"]


def tail_of(bone):
    return (shown(bone) @ (0, bone.bone.length, 0, 1))[:3]


@pytest.mark.parametrize(
    "placement",
    [
        {},
        {"rotation_euler": (0.3, -0.2, 1), "scale": (0.5, -1.5, 3), "location": (0.2, 0, -0.2)},
        {"rotation_euler": (np.pi, 0, 0), "hide_viewport": True},
        {"scale": (1, 1, 0)},
    ],
)
def test_owners_are_lifted_straight_on_to_a_mesh_however_it_is_placed(placement):
    ground = terrain(cells=10, **placement)
    owners = [above(empty(location=place), ground, margin=0.05) for place in PLACES]
    expected = np.column_stack([PLACES[:, :2], np.maximum(PLACES[:, 2], heights(ground, PLACES) + 0.05)])
    assert 3 < np.count_nonzero(expected[:, 2] > PLACES[:, 2]) < len(PLACES)
    assert_near([position(owner) for owner in owners], expected)


def test_it_agrees_with_shrinkwrap_and_floor():
    ground, floor = terrain(), empty("Floor", (0, 0, 0.1))
    for place in PLACES[:8]:
        sunk, wrapped = above(empty(location=place - (0, 0, 1)), ground), empty(location=place - (0, 0, 1))
        wrap = wrapped.constraints.new("SHRINKWRAP")
        wrap.target, wrap.shrinkwrap_type, wrap.project_axis = ground, "PROJECT", "POS_Z"
        assert_near(position(sunk), position(wrapped))
        ours, native = above(empty(location=place), source="TARGET", target=floor, margin=0.05), empty(location=place)
        limit = native.constraints.new("FLOOR")
        limit.target, limit.offset = floor, 0.05
        assert_near(position(ours), position(native))


@pytest.mark.parametrize(
    ("place", "step_height", "height"),
    [((0, 0, -1), 0, 2), ((0, 0, -0.2), 0.5, 0), ((0, 0, -0.6), 0.5, -0.6), ((0, 0, 1.7), 0.5, 2), ((3, 0, -1), 0, -1)],
)
def test_the_ground_is_the_highest_crossing_within_a_step(place, step_height, height):
    assert_near(position(above(empty(location=place), sheets(0, 2), step_height=step_height)), (*place[:2], height))


def test_a_tall_owner_passes_under_a_roof_that_it_nearly_touches():
    owner = above(cube(half=0.9, location=(0, 0, 0.8)), sheets(0, 2), step_height=0.5, extent="BOUNDS")
    assert_near(position(owner), (0, 0, 0.9))


def test_its_plane_axis_and_lengths_are_the_worlds_in_a_local_stack():
    owner = empty(location=(0, 0, -4), parent=odd_parent())
    x, y, _ = position(owner)
    above(owner, geometry={"center": (0, 0, 3), "rotation": (0.5, 0, 0)}, margin=0.25)
    assert tether.stack(owner).space == "LOCAL"
    assert_near(position(owner), (x, y, 3.25 + y * np.tan(0.5)))


@pytest.mark.parametrize("tilt", [(0, 0, 0), (0.3, 0.1, 0.5)])
@pytest.mark.parametrize("height", [1, 0])
def test_a_box_rests_on_a_peak_between_its_corners(tilt, height):
    ground = terrain(lambda x, y: 0.6 * np.exp(-20 * (x * x + y * y)), cells=10, size=1)
    ground.location.z, box = height, cube(half=0.5, location=(0.05, -0.1, 0.55), rotation_euler=tilt)
    above(box, ground, extent="BOUNDS")
    assert clearance(ground, surface_points(box, 10)) > -1e-5
    assert_near((np.linalg.inv(shown(box)) @ (0, 0, height + 0.6, 1))[2], -0.5)
    assert_near(position(box)[:2], (0.05, -0.1))


def test_a_whole_bone_rests_on_a_ridge_that_its_tail_would_miss():
    ridge = terrain(lambda x, y: 0.5 - np.abs(x), cells=4)
    bones = armature(dict.fromkeys(("BONE", "TAIL"), ((-0.7, 0.3, 0), (0.9, 0.1, 0.16)))).pose.bones
    for bone in bones:
        above(bone, ridge, extent=bone.name)
    assert_near([position(bones[name])[2] for name in ("BONE", "TAIL")], (0.43, 0))


@pytest.mark.parametrize("extent", ["TAIL", "BONE"])
@pytest.mark.parametrize("on_mesh", [False, True])
def test_a_connected_flap_swings_up_until_its_tip_touches(extent, on_mesh):
    bone = flap()
    bone.id_data.scale = (2, 2, 2)
    above(bone, terrain(lambda x, y: 0, cells=2, size=3) if on_mesh else None, extent=extent, response="TURN")
    assert_near([position(bone), tail_of(bone)], [(0, 0, 0.6), (2 * 0.91**0.5, 0, 0)])
    assert codes(bone) == []


def test_a_flap_that_cannot_clear_the_ground_is_steady_and_named():
    bone = above(flap(head=-2), extent="TAIL", response="TURN")
    assert_near(tail_of(bone), (0, 0, -1), 1e-2)
    assert codes(bone) == ["CANNOT_FIT"]


@pytest.mark.parametrize("on_mesh", [False, True])
@pytest.mark.parametrize(
    ("height", "share"), [(-0.3, 1), (0, 1), (0.05, 27 / 32), (0.1, 0.5), (0.15, 5 / 32), (0.2, 0), (1, 0)]
)
def test_align_tilts_by_the_slope_and_fades_smoothly_with_height(on_mesh, height, share):
    owner = empty(location=(0.3, 0, height), rotation_euler=(0.1, 0.2, 0.3), scale=(1, -2, 3))
    before = shown(owner)[:3, :3]
    slope = (
        {"object": terrain(lambda x, y: np.tan(0.4) * y, scale=(-1, 1, 1))} if on_mesh else {"rotation": (0.4, 0, 0)}
    )
    above(owner, geometry=slope, align=1)
    assert_near(shown(owner)[:3, :3], np.array(Matrix.Rotation(0.4 * share, 3, "X")) @ before, 1e-4)
    assert_near(position(owner), (0.3, 0, max(height, 0)))


def test_an_aligned_box_lies_flat_on_a_slope():
    slope = terrain(lambda x, y: 0.3 * x - 0.2 * y, cells=4)
    corners = shown_vertices(above(cube(half=0.3, location=(0, 0, 0.25)), slope, extent="BOUNDS", align=1))[::2]
    assert_near(corners[:, 2], heights(slope, corners))


def test_align_never_lowers_an_owner_nor_tilts_it_off_the_ground():
    slope = terrain(lambda x, y: 0.3 * x, cells=2)
    box = above(cube(half=0.3), slope, extent="BOUNDS", align=1, limit_distance=0.1)
    key(box, "location", {0: (0, 0, 0.55), 40: (0, 0, 0.25)})
    leans = []
    for frame in range(41):
        leans.append(-at_frame(frame, box)[0, 0, 2])
        assert position(box)[2] > box.location.z - 1e-6
        assert -1e-5 < clearance(slope, shown_vertices(box)) < max(box.location.z - 0.39, 0) + 0.005
    assert_near([leans[0], leans[-1]], (0, 0.3 / 1.09**0.5))
    assert -0.005 < np.diff(leans).min() < np.diff(leans).max() < 0.05


def test_align_does_not_pop_at_an_edge_or_tilt_on_stairs():
    owner = above(empty(), terrain(lambda x, y: 1 - 0.5 * np.abs(x), cells=4), align=1)
    key(owner, "location", {0: (-0.2, 0, 0), 40: (0.2, 0, 0)})
    leans = [at_frame(frame, owner)[0, 0, 2] for frame in range(41)]
    assert_near([leans[0], leans[-1]], np.array([-1, 1]) / 5**0.5)
    assert np.abs(np.diff(leans)).max() < 0.1
    stairs = mesh("Stairs", [(x, y, z) for x, z in ((-1, 0), (0, 0), (0, 0.2), (1, 0.2)) for y in (-1, 1)],
                  [(0, 2, 3, 1), (2, 4, 5, 3), (4, 6, 7, 5)])  # fmt: skip
    assert_near(shown(above(empty(location=(0.02, 0, 0)), stairs, align=1)), Matrix.Translation((0.02, 0, 0.2)))


def test_a_soft_limit_eases_as_it_does_for_a_box():
    ground = terrain(lambda x, y: 0, cells=2)
    for behaviour in ("SLOW_DOWN", "ELASTIC", "DAMPED"):
        for height in (0.3, 0.1, -0.4):
            ours, boxed = empty(location=(0, 0, height)), empty(location=(0, 0, height))
            soft = {"limit_behaviour": behaviour, "limit_strength": 0.1, "influence": 0.9}
            tether.add(boxed, "KEEP_IN_VOLUME", geometry={"type": "BOX", "center": (0, 0, 1)}, **soft)
            assert_near(position(above(ours, ground, **soft)), position(boxed))


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        (lambda: {"up_axis": "X"}, "NO_GROUND"),
        (lambda: {"geometry": {"object": mesh("Wire", [(0, 0, 0)])}}, "EMPTY_GEOMETRY"),
        (lambda: {"geometry": {"object": terrain(cells=2), "vertex_group": "Path"}}, "MISSING_GROUP"),
        (lambda: {"extent": "TAIL"}, "NO_EXTENT"),
        (lambda: {"extent": "BOUNDS"}, "NO_EXTENT"),
        (lambda: {"extent": "SKIN"}, "NO_SKIN"),
        (lambda: {"response": "TURN"}, "NOTHING_TO_TURN"),
    ],
)
def test_what_cannot_be_solved_is_named_and_passed_on(settings, code):
    owner = above(empty(location=(-1, 0, -1)), **settings())
    assert_near(position(owner), (-1, 0, -1))
    assert codes(owner) == [code]


def test_a_still_terrain_is_read_once_and_a_moved_one_builds_no_tree(monkeypatch):
    ground = terrain()
    owner = above(empty(), ground)
    key(owner, "location", {1: (-1, 0, 0), 9: (1, 0.5, 0)})
    key(ground, "rotation_euler", {5: (0, 0, 0), 9: (0.2, 0, 1)})
    key(ground, "scale", {5: (1, 1, 1), 9: (1, 2, 3)})
    position(owner)
    reads, builds = (Mock(wraps=each) for each in (surfaces.fingerprint, surfaces.Tree))
    monkeypatch.setattr(surfaces, "fingerprint", reads)
    monkeypatch.setattr(surfaces, "Tree", builds)
    for frame in range(1, 10):
        place = at_frame(frame, owner)[0, :3, 3]
        assert_near(place[2], max(heights(ground, place)[0], 0))
    assert reads.call_count == builds.call_count == 0
    ground.data.transform(Matrix.Translation((0, 0, 1)))
    ground.data.update()
    assert_near(position(owner)[2], heights(ground, position(owner)))
    assert builds.call_count == 1


@pytest.mark.parametrize("up_axis", ["Z", "NEG_X", "Y"])
def test_fitting_lays_the_plane_against_the_owner(up_axis):
    owner = cube(half=0.5, location=(1, 2, 3), parent=odd_parent(), rotation_euler=Euler((0.3, 0.2, 0)))
    before, up = shown(owner), {"Z": (0, 0, 1), "NEG_X": (-1, 0, 0), "Y": (0, 1, 0)}[up_axis]
    constraint = add_fitted(owner, "KEEP_ABOVE")
    assert_near(constraint.geometry.center, before[:3, 3])
    constraint.extent, constraint.up_axis, constraint.margin = "BOUNDS", up_axis, 0.1
    fit(owner, constraint)
    assert_near(shown(owner), before)
    assert_near(constraint.geometry.center.dot(Vector(up)), (shown_vertices(owner) @ up).min() - 0.1)


def test_mirroring_keeps_a_floor_and_flips_a_wall():
    constraints = [
        tether.add(empty(), "KEEP_ABOVE", up_axis=axis, geometry={"center": (1, 0, 0), "rotation": (0, 0.5, 0)})
        for axis in "ZX"
    ]
    for constraint in constraints:
        KeepAbove().mirror(constraint)
    assert [(each.up_axis, each.geometry.center.x, each.geometry.rotation.y) for each in constraints] == [
        ("Z", 1, 0.5),
        ("NEG_X", -1, -0.5),
    ]


def test_its_outline_drops_a_line_from_the_lowest_corner():
    box = above(
        cube(half=0.5, location=(0, 0, 2), rotation_euler=(0.3, 0.2, 0)), terrain(lambda x, y: 0.1), extent="BOUNDS"
    )
    corners, sketch = shown_vertices(box), Sketch()
    [(_, shown, [step])] = outlined([TransformRef(box)], bpy.context.evaluated_depsgraph_get())
    step.kind.sketch(sketch, step, shown, 1.0)
    lowest = corners[corners[:, 2].argmin()]
    assert_near(sketch.lines[NEEDLE][-1][0], [lowest, (*lowest[:2], 0.1)])


@pytest.mark.parametrize("behaviour", ["HARD_STOP", "ELASTIC"])
def test_a_dragged_box_slides_on_the_ground_and_leaves_it_at_once(behaviour):
    ground = terrain(lambda x, y: 0.25 * x, cells=2)
    box = cube(half=0.2, location=(0, 0, 1), rotation_euler=(0, 0, np.pi / 4))
    above(box, ground, extent="BOUNDS", limit_behaviour=behaviour, limit_strength=0.5)
    drag = grab(box, ortho(FRONT))
    rest = (1, 0, 0.45 + 0.05 * 2**0.5)
    assert_near(drag.to((1, 0, -2)), rest)
    drag.confirm()
    assert_near(grab(box, ortho(FRONT)).to(np.add(rest, (0, 0, 0.05))), np.add(rest, (0, 0, 0.05)), 1e-4)
