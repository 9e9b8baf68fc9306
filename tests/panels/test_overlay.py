"""What the overlay sketches, checked against where the solver really stops an owner."""

import math

import bpy
import numpy as np
import pytest
import tether
from fresh_process import run_in_fresh_blender
from scenes import armature, assert_near, cube, drive, empty, leash, position, shown, upright
from tether.addon.data.registry import entries
from tether.addon.kinds.core import common
from tether.addon.kinds.core import sketch as styles
from tether.panels.overlay.outlines import sketch_scene
from tether.panels.sidebar.widgets import wrap

PRIMITIVES = [name for name, settings in common.GEOMETRY_SETTINGS.items() if "object" not in settings]
PLACED = {"center": (1, 2, 0), "rotation": (0.3, 0.5, 1), "size": (2, 3, 4), "angle_start": 2, "angle_end": -1}


def sketched(style, outlines="ALL"):
    """The places of a style's lines and markers."""
    bpy.context.window_manager.tether.outlines = outlines
    bpy.context.view_layer.update()
    sketch = sketch_scene(bpy.context)
    parts = [np.empty((0, 3)), *sketch.lines[style], *sketch.markers[style]]
    return np.concatenate([part.reshape(-1, 3) for part in parts])


def some(places, count=8):
    assert len(places)
    return places[np.linspace(0, len(places) - 1, count).astype(int)]


def on_stretched_target(name, **settings):
    target = empty("Target", (0, 1, 2), rotation_euler=(1, 0, 0.4), scale=(2, -1, 1.5))
    kind = "KEEP_IN_VOLUME" if name in common.VOLUMES else "KEEP_ON_SHAPE"
    owner = empty()
    return owner, tether.add(owner, kind, source="TARGET", target=target, geometry={"type": name, **PLACED}, **settings)


@pytest.mark.parametrize("name", PRIMITIVES)
def test_an_outline_lies_on_its_shape(scene, name):
    owner, _ = on_stretched_target(name, **({"region": "ON_SURFACE"} if name in common.VOLUMES else {}))
    for place in some(sketched(styles.LIMIT)):
        owner.location = place
        assert_near(position(owner), place, 1e-4)


@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in ("SPHERE", "BOX", "CYLINDER", "CAPSULE", "DISC", "RECTANGLE", "LINE", "ARC")]
    + [("BOX", {"region": "OUTSIDE"})],
)
def test_a_band_lies_where_slowing_starts(scene, name, settings):
    owner, constraint = on_stretched_target(name, limit_behaviour="ELASTIC", limit_distance=0.2, **settings)
    places = some(sketched(styles.BAND_END if name in ("LINE", "ARC") else styles.BAND))
    constraint.limit_behaviour = "HARD_STOP"
    for place in places:
        owner.location = place
        assert_near(tether.distance_to_limit(owner, constraint), 0.2, 2e-3)


def test_a_tube_is_drawn_at_its_distance(scene):
    tether.add(empty(), "KEEP_ON_SHAPE", geometry={"type": "CIRCLE"}, max_distance=0.25)
    x, y, z = sketched(styles.FAINT).T
    assert len(x)
    assert_near(np.hypot(np.hypot(x, y) - 1, z), 0.25)


@pytest.mark.parametrize(("name", "count"), [("BOX", 48), ("CYLINDER", 36)])
def test_grid_markers_are_the_places_that_an_owner_snaps_to(scene, name, count):
    owner = empty(parent=empty("Root", (1, 2, 3), scale=(1, 2, 1)))
    tether.add(owner, "SNAP_TO_GRID", geometry={"type": name, **PLACED}, cells=(4, 4, 3))
    places = sketched(styles.CELL)
    assert len(places) == count
    for place in some(places):
        owner.location = (place - (1, 2, 3)) / (1, 2, 1) + 0.01
        assert_near(position(owner), place)


@pytest.mark.parametrize(
    ("kind", "settings", "style"),
    [
        ("LIMIT_ROTATION", {"axes": (True, False, False), "angle_max": (1, 0, 0)}, styles.AXES[0]),
        ("LIMIT_CONE", {"swing_max": (0.4, 0.9), "reference": (0.2, 0, 0)}, styles.LIMIT),
    ],
)
def test_a_bones_tail_stops_on_its_angle_outline(scene, kind, settings, style):
    bone = armature({"Bone": ((1, 0, 0), (1, 1, 1))}, scale=(2, 2, 2)).pose.bones["Bone"]
    bone.rotation_quaternion = (math.cos(1), math.sin(1), 0, 0)
    tether.add(bone, kind, **settings)
    tail = (shown(bone) @ (0, bone.bone.length, 0, 1))[:3]
    assert np.linalg.norm(sketched(style) - tail, axis=1).min() < 1e-4


def test_a_limb_shows_when_its_piece_or_one_of_its_points_is_selected(scene):
    start, end, piece = empty("Start"), empty("End", (2, 0, 1)), empty("Piece")
    tether.add(piece, "TWO_POINTS", target=start, second_target=end)
    assert not len(sketched(styles.LIMB, "SELECTED"))
    for selected in (piece, end):
        selected.select_set(True)
        assert_near(sketched(styles.LIMB_POINT, "SELECTED"), [(0, 0, 0), (2, 0, 1)])
        assert not len(sketched(styles.LIMB, "NONE"))
        selected.select_set(False)


def test_a_composite_and_unused_shared_geometry_are_outlined(scene):
    rules, holder = empty("Rules"), empty("Holder", (0, 0, 9))
    leash(rules, radius=2)
    rules.tether.enabled = False
    tether.add(empty(), "COMPOSITE", target=rules)
    assert_near(np.linalg.norm(sketched(styles.LIMIT), axis=1).max(), 2)
    holder.tether.geometry.radius = 3
    assert_near(sketched(styles.LIMIT)[:, 2].max(), 12)


def test_hidden_muted_and_broken_owners_are_left_out(scene):
    hidden, muted, broken, source = empty(), empty(), empty(), empty()
    bone = armature({"Bone": upright(0, 0, 0)}).pose.bones["Bone"]
    leash(hidden), leash(muted, enabled=False), leash(bone)
    source["radius"] = 1e30
    drive(leash(broken).geometry, "center", source, '["radius"]', 0)
    broken.location.x = math.nan
    hidden.hide_set(True)
    (bone if bpy.app.version >= (5, 0) else bone.bone).hide = True
    assert not len(sketched(styles.LIMIT))


@pytest.mark.parametrize("scale", [1, 0])
def test_every_kind_and_type_sketches_finite_places_in_a_crowd(scene, scale):
    root, mesh = empty("Root", scale=(1, scale, scale)), cube()
    bpy.ops.curve.primitive_bezier_circle_add()
    objects = {"MESH": mesh, "CURVE": bpy.context.active_object}
    for kind, entry in entries.items():
        for name in entry.kind.geometry_types or [None]:
            for radius in (0, 1):
                geometry = {"type": name, "radius": radius, "object": objects.get(name), "size": (radius, 1, 0)}
                constraint = tether.add(empty(parent=root), kind, **({"geometry": geometry} if name else {}))
                constraint.limit_behaviour, constraint.max_distance, constraint.twist_max = "DAMPED", radius, radius
    places = sketched(styles.LIMIT)
    assert len(places) and np.isfinite(places).all()


def test_wrapping_loses_nothing_and_breaks_a_long_name():
    text = 'The target "A_very_long_name_without_spaces" was deleted.'
    lines = list(wrap(text, lambda line: len(line) <= 12))
    assert lines[0] == "The target" and max(map(len, lines)) == 12
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")


OFF_SCREEN = """
import bpy, gpu, numpy as np, tether
from mathutils import Matrix
from tether.panels.overlay.paint import paint
from tether.panels.overlay.outlines import sketch_scene

gpu.init()
start, end, piece = (bpy.data.objects.new(name, None) for name in "ABC")
start.location.x, end.location.x = -0.5, 0.5
for each in (start, end, piece):
    bpy.context.scene.collection.objects.link(each)
tether.add(piece, "TWO_POINTS", target=start, second_target=end)
tether.add(start, "KEEP_ON_SHAPE", geometry={"type": "DISC", "radius": 0.75})
bpy.context.window_manager.tether.outlines = "ALL"
bpy.context.view_layer.update()
screen = gpu.types.GPUOffScreen(200, 200)
for scale in (1, 2):
    with screen.bind():
        buffer = gpu.state.active_framebuffer_get()
        buffer.clear(color=(0, 0, 0, 1))
        gpu.matrix.load_matrix(Matrix())
        gpu.matrix.load_projection_matrix(Matrix())
        paint(sketch_scene(bpy.context), scale)
        red, green, blue, _ = np.array(buffer.read_color(0, 0, 200, 200, 4, 0, "FLOAT").to_list()).transpose(2, 0, 1)
    squares = (blue > 0.9) & (green < 0.5)
    assert squares[100, 50] and squares[100, 150] and squares.sum() == 2 * (10 * scale) ** 2, squares.sum()
    assert green[100, 100] > 0.5 > blue[100, 100]
    assert np.minimum(green, blue)[173:178, 100].max() > 0.4 and not green[140, 100]
screen.free()
print("painted")
"""


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="Before 5.0 the gpu module needs a window")
def test_the_overlay_paints_off_screen_at_any_ui_scale():
    assert "painted" in run_in_fresh_blender(OFF_SCREEN)
