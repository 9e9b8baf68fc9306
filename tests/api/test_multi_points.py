"""Multi Points in real Blender, and Make Points for it and for Three Points."""

import bpy
import numpy as np
import pytest
import tether
from drag_support import FRONT, grab, ortho
from limb_scenes import painted_canvas, select, under
from mathutils import Quaternion
from scenes import armature, assert_near, codes, empty, mesh, position, save_and_reload, shown, shown_vertices, upright

pytestmark = pytest.mark.usefixtures("scene")
SQUARE = np.array([(1, 0, 0), (3, 0, 0), (3, 0, 2), (1, 0, 2.0)])


def patch(rests=SQUARE, root=None, **settings):
    piece, points = mesh("Patch", rests, parent=root), [empty("Point", rest, parent=root) for rest in rests]
    tether.add(piece, "MULTI_POINTS", points=points, **settings)
    return piece, points


def least_squares(rests, places, fit):
    """Return where the best map takes the rests: by the normal equations, or by Horn's quaternions."""
    if fit == "AFFINE":
        padded = np.column_stack([rests, np.ones(len(rests))])
        return padded @ np.linalg.lstsq(padded, places, rcond=None)[0]
    start, end = rests - rests.mean(axis=0), places - places.mean(axis=0)
    sums, skew = start.T @ end, np.cross(start, end).sum(axis=0)
    horn = np.block([[np.trace(sums), skew], [skew[:, None], sums + sums.T - np.trace(sums) * np.identity(3)]])
    turned = start @ np.array(Quaternion(np.linalg.eigh(horn)[1][:, -1]).to_matrix()).T
    size = np.linalg.lstsq(turned.reshape(-1, 1), end.ravel(), rcond=None)[0] if fit == "EVEN_SCALE" else 1
    return turned * size + places.mean(axis=0)


def face(sides=("L",)):
    bones = {}
    for side, sign in zip(sides, ((1, 1, 1), (-1, 1, 1)), strict=False):
        bones |= {f"{name}.{side}": upright(*corner * sign) for name, corner in zip("ABCD", SQUARE, strict=True)}
        bones[f"Cheek.{side}"] = upright(*SQUARE.mean(axis=0) * sign)
    bones = (rig := armature(bones)).pose.bones
    tether.add(bones["Cheek.L"], "MULTI_POINTS", points=[bones[f"{name}.L"] for name in "ABCD"])
    return rig


@pytest.mark.parametrize("fit", ["RIGID", "EVEN_SCALE", "AFFINE"])
def test_it_agrees_with_a_plain_least_squares_fit_under_any_root(fit):
    random = np.random.default_rng(1)
    for count, depth in ((3, 1), (4, 0), (5, 1), (9, 0), (30, 1)):
        root, rests = empty("Root"), random.normal(size=(count, 3)) * (1, depth, 1)
        piece, points = patch(rests, root, fit=fit)
        root.location, root.rotation_euler, root.scale = random.normal(size=(3, 3))
        for _ in range(3):
            places = rests @ random.normal(size=(3, 3)) + random.normal(size=(count, 3)) / 3
            for point, place in zip(points, places, strict=True):
                point.location = place
            assert_near(shown_vertices(piece), under(shown(root), least_squares(rests, places, fit)), 1e-4)


@pytest.mark.parametrize("fit", ["RIGID", "EVEN_SCALE", "AFFINE"])
def test_layered_points_keep_a_cutout_in_its_plane_and_collapsed_ones_stay_finite(fit):
    piece, points = patch(SQUARE + np.outer((0, 0.01, 0, 0), (0, 1, 0)), fit=fit)
    points[2].location.x += 1
    assert_near(shown(piece)[::2, 1], (0, 0), 0.01)
    for point in points:
        point.location = (1, 2, 3)
    assert_near(shown_vertices(piece).mean(axis=0), (1, 2, 3))


def test_too_few_points_are_refused_or_named_and_change_nothing():
    piece, points = mesh("Patch", SQUARE), [empty("Point", (x, 0, 0)) for x in range(3)]
    with pytest.raises(ValueError, match="3 points or more, not 2"):
        tether.add(piece, "MULTI_POINTS", points=points[:2])
    assert not piece.constraints
    select(*points[:2], piece)
    bpy.ops.tether.add_constraint(kind="MULTI_POINTS")
    bpy.ops.tether.add_selected_snap_points()
    assert codes(piece) == ["TOO_FEW_POINTS"]
    bpy.ops.tether.add_snap_point()
    assert codes(piece) == ["MISSING_TARGET"]
    piece.tether.constraints[0].points[2].object = points[2]
    assert codes(piece) == ["POINTS_IN_LINE"]
    assert_near(shown_vertices(piece), SQUARE)


def test_removing_a_point_keeps_the_rest_and_a_drag_moves_the_nearest(tmp_path):
    piece, points = patch(fit="AFFINE")
    grab(piece, ortho(FRONT), at=(2.8, 0, 1.8)).to((3.8, 0, 1.8))
    assert_near(position(points[2]), (4, 0, 2))
    select(piece)
    bpy.ops.tether.remove_snap_point(index=0)
    save_and_reload(tmp_path / "patch.blend")
    assert_near(shown_vertices(bpy.data.objects["Patch"])[1:], [(3, 0, 0), (4, 0, 2), (1, 0, 2)])


def test_bones_are_followed_through_renames_and_edit_mode():
    rig = face()
    rig.data.bones["C.L"].name = "Corner"
    select(rig)
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Corner"].head.x += 1
    bpy.ops.object.mode_set(mode="OBJECT")
    assert_near(position(rig.pose.bones["Cheek.L"]), (2, 0, 1))
    rig.pose.bones["Corner"].location.z = 2
    assert codes(rig.pose.bones["Cheek.L"]) == []
    assert position(rig.pose.bones["Cheek.L"])[2] > 1.3


def test_mirror_binds_the_other_side_and_again_keeps_its_rest():
    bones = face(("L", "R")).pose.bones
    tether.mirror([bones["Cheek.L"]])
    for name in "ABCD":
        bones[f"{name}.R"].location.x = 1
    assert_near(position(bones["Cheek.R"]), (-1, 0, 1))
    tether.mirror([bones["Cheek.L"]])
    assert_near(position(bones["Cheek.R"]), (-1, 0, 1))


@pytest.mark.parametrize(
    ("kind", "corners"),
    [
        ("THREE_POINTS", [(1, 0.7), (0.7, 2.3), (1.3, 2.3)]),
        ("MULTI_POINTS", [(0.7, 0.7), (0.7, 2.3), (1.3, 0.7), (1.3, 2.3)]),
    ],
)
@pytest.mark.parametrize("is_bone", [False, True])
def test_make_points_puts_them_on_the_paint(kind, corners, is_bone):
    piece = painted_canvas("Torso", (1, 0, 1), (1, 0, 2), radius=0.3)
    if is_bone:
        piece = tether.rig_pieces([piece], bendy=True).pieces[0]
        tether.remove(piece, "Two Points")
    name, rig, bone = tether.add(piece, kind).name, piece.id_data, piece.name
    points = tether.add_points(piece, name)
    piece = rig.pose.bones[bone] if is_bone else piece
    assert {tuple(round(float(each), 1) for each in position(point)[::2]) for point in points} == set(corners)
    before = position(piece)
    for point in points:
        point.location.x += 1
    assert_near(position(piece), before + np.array((1, 0, 0)))
    with pytest.raises(ValueError, match="all its points"):
        tether.add_points(piece, name)
