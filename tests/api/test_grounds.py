"""Which surface is the ground, and ground that is drawn from the side."""

import bpy
import numpy as np
import pytest
import tether
from ground_support import clearance, surface_points, terrain
from limb_scenes import layered, painted_canvas
from mathutils import Matrix
from scenes import armature, codes, cube, empty, mesh, position, shown_vertices, skin

pytestmark = pytest.mark.usefixtures("scene")
ALONG = np.linspace(-3, 3, 13)
HILL = 0.6 + 0.4 * np.sin(2 * ALONG)


def height_at(place, ground, **settings):
    owner = empty("Owner", location=place)
    tether.add(owner, "KEEP_ABOVE", geometry={"object": ground}, **settings)
    assert not codes(owner)
    return position(owner)[2]


def storeys(form, levels):
    if form == "sheets":
        corners = [(x, y, z) for z in levels for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))]
    else:
        corners = [(x, 4, z - down) for z in levels for x, down in ((-1, 0), (1, 0), (1, 0.2), (-1, 0.2))]
    return mesh("Storeys", corners, np.arange(len(corners)).reshape(-1, 4).tolist())


def line(points, *, is_closed=False):
    data = bpy.data.curves.new("Line", "CURVE")
    spline = data.splines.new("POLY")
    data.dimensions, spline.use_cyclic_u = "3D", is_closed
    spline.points.add(len(points) - 1)
    spline.points.foreach_set("co", np.insert(np.array(points, float), 3, 1, axis=1).ravel())
    made = bpy.data.objects.new("Line", data)
    bpy.context.scene.collection.objects.link(made)
    return made


def hill(form):
    """It lies in its own XY plane, as imported art does, and is stood up by its object."""
    top, count = [(x, y, 0) for x, y in zip(ALONG, HILL, strict=True)], len(ALONG)
    if form == "grid":
        rows = [(x, y * share - 1 + share, 0) for share in (0, 0.5, 1) for x, y, _ in top]
        firsts = [row * count + at for row in (0, 1) for at in range(count - 1)]
        return mesh("Hill", rows, [(at, at + 1, at + count + 1, at + count) for at in firsts])
    outline = [*top, (3, -1, 0), (-3, -1, 0)]
    if form == "ngon":
        return mesh("Hill", outline, [list(range(len(outline)))])
    return line(top) if form == "open" else line(outline, is_closed=True)


@pytest.mark.parametrize("form", ["sheets", "drawn"])
@pytest.mark.parametrize("extent", ["ORIGIN", "BOUNDS", "SKIN"])
def test_the_ground_is_the_highest_within_a_step_or_else_the_lowest_above(form, extent):
    ground = storeys(form, (0, 0.75, 2.5))
    for start, climbed, passed in ((-2, 0, -2), (-0.1, 0, 0), (0.3, 0.3, 0.3), (0.5, 0.75, 0.75), (2.3, 2.5, 2.5)):
        for climb_out, wanted in ((True, climbed), (False, passed)):
            corners = [(x, y, z) for x in (-0.1, 0.1) for y in (-0.1, 0.1) for z in (0, 0.1)]
            owner = mesh("Owner", corners, location=(0.1, 0, start))
            settings = {"extent": extent, "step_height": 0.3, "climb_out": climb_out}
            tether.add(owner, "KEEP_ABOVE", geometry={"object": ground}, **settings)
            assert position(owner)[2] == pytest.approx(wanted, abs=1e-4)


@pytest.mark.parametrize("form", ["grid", "ngon", "open", "closed"])
@pytest.mark.parametrize("mirror", [1, -1])
def test_upright_art_counts_by_its_top_edge_at_any_depth(form, mirror):
    ground, turn = hill(form), Matrix.Rotation(0.7, 4, "Z")
    ground.rotation_euler, ground.scale, ground.location.z = (np.pi / 2, 0, 0.7), (2 * mirror, 0.5, 1), 1
    for x, depth in np.random.default_rng(0).uniform(-5.9, 5.9, (5, 2)):
        place = (turn @ Matrix.Translation((x, depth, 0.6))).translation  # Inside the hill, just above its lower edge.
        wanted = 1 + 0.5 * np.interp(x / 2 * mirror, ALONG, HILL)
        assert height_at(place, ground, step_height=0.1, climb_out=True) == pytest.approx(wanted, abs=1e-4)
    assert height_at((turn @ Matrix.Translation((6.1, 0, 0))).translation, ground) == 0


@pytest.mark.parametrize("form", ["stroke", "backwards", "bevel", "picture"])
def test_a_drawn_hill_counts_by_the_top_of_its_paint(form):
    ends = np.array([(0.5, 0, 1), (3.5, 0, 2)])
    if form == "picture":
        ground = painted_canvas("Hill", *ends, radius=0.2)
    elif form == "bevel":
        (ground := line(ends)).data.bevel_depth = 0.2
    else:
        ground = layered("Hill", {"Lines": np.linspace(*ends[:: 1 if form == "stroke" else -1], 7)}, radius=0.2)
    ground.scale = -2, 2, 2
    for x in (0.7, 1.5, 2.2, 3.1):
        wanted = 2 * (1 + (x - 0.5) / 3 + 0.2 * np.hypot(1, 1 / 3))
        assert height_at((-2 * x, 1, 0), ground) == pytest.approx(wanted, abs=0.02 if form == "picture" else 1e-4)
    assert height_at((-7.8, 0, 0), ground) == 0


def test_a_box_rests_on_a_drawn_peak_between_its_corners():
    crate = cube("Crate", location=(0.2, 5, 0), rotation_euler=(0.2, 0.3, 0.4))
    ground = line([(-9, 0, -20), (0, 0, 1), (9, 0, -20)])
    tether.add(crate, "KEEP_ABOVE", geometry={"object": ground}, extent="BOUNDS")
    x, _, z = surface_points(crate, 200).T
    assert 0 <= (z - np.interp(x, (-9, 0, 9), (-20, 1, -20))).min() + 1e-5 < 0.02


def test_a_drawn_slope_tilts_its_owner_in_the_plane():
    owner = empty("Owner", location=(0, 3, -1))
    tether.add(owner, "KEEP_ABOVE", geometry={"object": line([(-2, 0, -1), (2, 0, 1)])}, align=1)
    position(owner)
    assert owner.matrix_world.to_euler()[:] == pytest.approx((0, -np.arctan(0.5), 0), abs=1e-5)


def test_a_curve_that_is_not_upright_is_named():
    owner = empty("Owner")
    tether.add(owner, "KEEP_ABOVE", geometry={"object": line([(0, 0, 1), (1, 0, 1), (1, 1, 1), (0, 1, 1)])})
    assert codes(owner) == ["NO_GROUND"]


def greatest_hop(owner, shaped, channel, values):
    places = []
    for value in values:
        setattr(owner, channel, value)
        places.append(shown_vertices(shaped) - position(owner))
    return np.linalg.norm(np.diff(places, axis=0), axis=2).max()


@pytest.mark.parametrize("extent", ["BOUNDS", "SKIN"])
def test_a_low_trailer_turns_steadily_over_bumps(extent):
    ground = terrain(cells=40, size=3)
    corners = [(x, y, z) for x in (-0.2, 0.2) for y in (0, 1) for z in (-0.1, 0.1)]
    trailer = mesh("Trailer", corners, rotation_euler=(-0.5, 0, 0))
    tether.add(trailer, "KEEP_ABOVE", geometry={"object": ground}, extent=extent, response="TURN")
    assert greatest_hop(trailer, trailer, "location", [(0.3, y, 0.2) for y in np.linspace(-0.3, 0.3, 30)]) < 0.08
    assert -1e-3 < clearance(ground, shown_vertices(trailer)[[2, 3, 6, 7]]) < 0.1


def test_a_trailer_rolls_a_corner_by_its_pivot_out_of_the_ground():
    ground = terrain(lambda x, y: 0.15 * x, cells=2, size=3)
    trailer = mesh("Trailer", [(x, y, z) for x in (-0.2, 0.2) for y in (0, 1) for z in (-0.1, 0.1)])
    trailer.rotation_euler.x = 0.1
    tether.add(trailer, "KEEP_ABOVE", geometry={"object": ground}, extent="SKIN", response="TURN")
    assert greatest_hop(trailer, trailer, "location", [(0, 0, z) for z in np.linspace(0.13, 0.105, 11)]) < 0.01
    assert (clearance(ground, shown_vertices(trailer)), codes(trailer)) == (pytest.approx(0, abs=1e-4), [])


@pytest.mark.parametrize(("behind", "cleared"), [(0.15, 24), (0.3, 72), (0.33, 72)])
def test_a_tail_at_a_capsule_turns_steadily_and_is_clear_unless_its_root_is_buried(behind, cleared):
    rig = armature({"Tail": ((0, 0, 0), (0, 1, 0))})
    rings = [(y, 0.1 - 0.07 * y) for y in np.linspace(0, 1, 9)]
    points = np.array([(r * np.cos(a), y, r * np.sin(a)) for y, r in rings for a in np.arange(8) * np.pi / 4])
    skin(body := mesh("Skin", points.tolist(), parent=rig), rig, {"Tail": list(range(len(points)))})
    (tail := rig.pose.bones["Tail"]).rotation_mode = "XYZ"
    capsule = {"type": "CAPSULE", "radius": 0.3, "length": 1, "center": (0, -behind, -0.6 if behind < 0.3 else -0.3)}
    tether.add(tail, "KEEP_IN_VOLUME", region="OUTSIDE", extent="SKIN", response="TURN", geometry=capsule)
    assert greatest_hop(tail, body, "rotation_euler", [(x, 0, 0.1) for x in np.linspace(0, -1.5, 31)]) < 0.07
    x, y, _ = shown_vertices(body)[-cleared:].T
    assert np.hypot(x, y + behind).min() > 0.299
    assert codes(tail) == ["CANNOT_FIT"] * (cleared < len(points))


def test_only_what_older_releases_cannot_solve_marks_a_later_format(tmp_path):
    hill = line([(-1, 0, 0), (1, 0, 0.2)])
    drawings = getattr(
        bpy.data, "grease_pencils" if bpy.app.version >= (5, 0) or bpy.app.version < (4, 3) else "grease_pencils_v3"
    )
    drawing, rig = bpy.data.objects.new("Drawing", drawings.new("Drawing")), armature({"Bone": ((0, 0, 0), (0, 1, 0))})
    tether.add(empty("2 mesh"), "KEEP_ABOVE", geometry={"object": terrain(cells=2)})
    tether.add(empty("3 curve"), "KEEP_ABOVE", geometry={"object": hill})
    tether.add(empty("1 track"), "KEEP_ON_SHAPE", geometry={"object": hill})
    tether.add(empty("3 drawing"), "KEEP_ON_SHAPE", geometry={"object": drawing})
    tether.add(empty("1 point"), "SNAP_TO_POINTS", points=[rig])
    tether.add(empty("3 bone"), "SNAP_TO_POINTS", points=[rig]).points[0].subtarget = "Bone"
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"), copy=True)
    found = {each.name: each.tether.format_version for each in bpy.data.objects if each.name[0].isdigit()}
    assert found == {name: int(name[0]) for name in found}
