"""Meshes with holes as volumes."""

import bmesh
import bpy
import numpy as np
import pytest
import tether
from mathutils import Matrix
from scenes import assert_near, codes, empty, position
from surface_support import add_cube, modelled

pytestmark = pytest.mark.usefixtures("scene")


def kept(shaped, places, region):
    owners = [empty(location=place) for place in places]
    for owner in owners:
        tether.add(owner, "KEEP_IN_VOLUME", region=region, geometry={"object": shaped})
    assert codes(owners[0]) == []
    return np.array([position(owner) for owner in owners])


def remove_faces(mesh, is_removed):
    bmesh.ops.delete(mesh, geom=[face for face in mesh.faces if is_removed(face.calc_center_median())], context="FACES")


def add_sheet(mesh, size=3, bumps=0.0):
    for vertex in bmesh.ops.create_grid(mesh, x_segments=12, y_segments=12, size=size)["verts"]:
        vertex.co.z = bumps * np.sin(2 * vertex.co.x) * np.cos(2 * vertex.co.y)


@pytest.mark.parametrize("flaw", ["no lid", "flipped", "some flipped", "split", "tube", "fin", "card", "inner wall"])
def test_a_flawed_box_holds_what_the_whole_box_does(flaw):
    def build(mesh):
        add_cube(mesh)
        if flaw == "inner wall":
            cut = bmesh.ops.bisect_plane(mesh, geom=[*mesh.edges, *mesh.faces], plane_no=(1, 0, 0))["geom_cut"]
            bmesh.ops.contextual_create(mesh, geom=cut)
        else:
            remove_faces(mesh, lambda center: center.z > 0.9 or (flaw == "tube" and center.z < -0.9))
        bmesh.ops.reverse_faces(mesh, faces=mesh.faces[: {"flipped": 5, "some flipped": 2}.get(flaw, 0)])
        bmesh.ops.split_edges(mesh, edges=mesh.edges[:] if flaw == "split" else [])
        if flaw == "fin":
            base = [vertex for vertex in mesh.verts if vertex.co.z < 0 and vertex.co.x > 0]
            mesh.faces.new([*base, mesh.verts.new((2, 0, -1.5))])
        if flaw == "card":
            bmesh.ops.create_grid(mesh, size=1.5, matrix=Matrix.Translation((0, 0, 1.2)))

    places = np.random.default_rng(0).uniform(-1.6, 1.6, (40, 3))
    assert_near(kept(modelled(build), places, "INSIDE"), places.clip(-1, 1))


def test_an_owner_leaves_a_box_by_its_hole_if_that_is_nearest():
    box = modelled(lambda mesh: (add_cube(mesh), remove_faces(mesh, lambda center: center.z > 0.9)))
    assert_near(kept(box, [(0.2, 0, 0.7), (0.7, 0, 0.2)], "OUTSIDE"), [(0.2, 0, 1), (1, 0, 0.2)])


def test_keep_on_shape_sees_no_cap():
    box = modelled(lambda mesh: (add_cube(mesh), remove_faces(mesh, lambda center: center.z > 0.9)))
    kept(box, [(0, 0, 0)], "INSIDE")
    tether.add(owner := empty(location=(0.2, 0, 1)), "KEEP_ON_SHAPE", geometry={"object": box})
    assert_near(position(owner), (1, 0, 1))


def test_a_head_with_eye_sockets_has_an_inside():
    head, places = modelled(bmesh.ops.create_monkey), [(0, 0, 0.2), (0.3, -0.3, 0.25), (0, 3, 0.3), (0.35, -3, 0.25)]
    moved = [np.linalg.norm(kept(head, places, region) - places, axis=1) > 1e-3 for region in ("OUTSIDE", "INSIDE")]
    assert np.array_equal(moved, [(True, True, False, False), (False, False, True, True)])


@pytest.mark.parametrize("extra", ["flat", "bumpy", "pierced", "with a rock"])
def test_a_sheet_has_no_inside(extra):
    def build(mesh):
        add_sheet(mesh, bumps=0.5 * (extra != "flat"))
        if extra == "pierced":
            remove_faces(mesh, lambda center: center.xy.length < 1)
        if extra == "with a rock":
            add_cube(mesh, size=1)

    tether.add(owner := empty(), "KEEP_IN_VOLUME", geometry={"object": modelled(build)})
    assert codes(owner) == ["OPEN_MESH"]


def test_caps_follow_an_edit():
    box = modelled(lambda mesh: (add_cube(mesh), remove_faces(mesh, lambda center: center.z > 0.9)))
    assert_near(kept(box, [(0, 0, 5)], "INSIDE"), [(0, 0, 1)])
    box.data.transform(Matrix.Diagonal((1, 1, 2, 1)))
    box.data.update()
    assert_near(position(bpy.data.objects["Empty"]), (0, 0, 2))
