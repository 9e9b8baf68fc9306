"""The position kinds in Blender, on objects and bones, against its own constraints where it has them."""

import bmesh
import bpy
import numpy as np
import pytest
import tether
from mathutils import Matrix, Vector
from numpy.testing import assert_allclose
from shape_samples import assert_nearest, frame, samples, scatter
from surface_support import add_cube, dense_samples, hooked_loop, l_prism, linked, mesh_object, modelled

pytestmark = pytest.mark.usefixtures("scene")
PARENT = frame((1.5, 1.5, 1.5), (0.3, -0.4, 0.8), (1, 0.5, -0.2))


def empty(location=(0, 0, 0)):
    made = bpy.data.objects.new("Empty", None)
    bpy.context.scene.collection.objects.link(made)
    made.location = location
    return made


def armature(*names):
    """Return a rig whose bones rest in its own frame."""
    rig = bpy.context.view_layer.objects.active = linked(bpy.data.armatures.new("Rig"))
    bpy.ops.object.mode_set(mode="EDIT")
    for name in names:
        rig.data.edit_bones.new(name).tail = (0, 1, 0)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def owners(owner_type, count):
    """Return owners whose channels are relative to PARENT."""
    parent = armature(*map(str, range(count))) if owner_type == "bone" else empty()
    parent.matrix_world = Matrix(PARENT.tolist())
    made = list(parent.pose.bones) if owner_type == "bone" else [empty() for _ in range(count)]
    for owner in made if owner_type == "object" else ():
        owner.parent = parent
    return made


def shown(owner):
    evaluated = owner.id_data.evaluated_get(bpy.context.evaluated_depsgraph_get())
    if isinstance(owner, bpy.types.PoseBone):
        return evaluated.matrix_world @ evaluated.pose.bones[owner.name].matrix
    return evaluated.matrix_world.copy()


def place(owner):
    bpy.context.view_layer.update()
    return np.array(shown(owner).translation)


def assert_same_places(ours, native, tolerance=1e-5):
    moved = 0
    for location in scatter(8):
        ours.location = native.location = location
        assert_allclose(place(ours), place(native), atol=tolerance)
        moved += not np.allclose(place(ours), PARENT[:3] @ (*location, 1), atol=1e-3)
    assert moved and not tether.problems(ours)


@pytest.mark.parametrize("owner_type", ["object", "bone"])
@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("KEEP_ON_SHAPE", {"geometry": {"type": "RECTANGLE"}}, (0, 1, 0)),
        ("KEEP_ON_SHAPE", {"geometry": {"type": "PLANE"}, "max_distance": 0.5}, (0, 3, 0.5)),
        ("KEEP_IN_VOLUME", {"geometry": {"type": "CYLINDER"}}, (0, 1, 1)),
        ("KEEP_IN_VOLUME", {"geometry": {"radius": 5}, "limit_behaviour": "ELASTIC"}, (0, 2.94, 3.92)),
        ("SNAP_TO_GRID", {"cells": (1, 0, 5), "geometry": {"size": (2, 2, 1.5)}}, (0, 3, 3.9)),
        ("SNAP_TO_POINTS", {"points": [(0, 0, 0), (1, 2, 3)]}, (1, 2, 3)),
        ("HOLD_POSITION", {"position": (2, 1, 0), "influence": 0.5}, (1, 2, 2)),
        ("ORBIT", {"face_center": True}, (0, 0.6, 0.8)),
    ],
)
def test_every_kind_works_in_its_stacks_space(owner_type, space, kind, settings, expected):
    (owner,) = owners(owner_type, 1)
    parent = Matrix(PARENT.tolist())
    to_world = parent if space == "LOCAL" else Matrix()
    owner.location = parent.inverted() @ to_world @ Vector((0, 3, 4))
    tether.add(owner, kind, **settings)
    tether.stack(owner).space = space
    assert_allclose(place(owner), to_world @ Vector(expected), atol=1e-5)
    facing = to_world.to_3x3() @ -Vector(expected) if kind == "ORBIT" else parent.col[1].xyz
    assert_allclose(shown(owner).col[1].xyz, 1.5 * facing.normalized(), atol=1e-5)
    assert not tether.problems(owner)


@pytest.mark.parametrize("owner_type", ["object", "bone"])
@pytest.mark.parametrize("space", ["LOCAL", "WORLD"])
class TestAgainstBlender:
    @pytest.mark.parametrize("region", ["INSIDE", "OUTSIDE", "ON_SURFACE"])
    def test_a_leash_is_limit_distance(self, owner_type, space, region):
        (ours, native), target = owners(owner_type, 2), empty((0.5, 0.2, 0))
        tether.add(ours, "KEEP_IN_VOLUME", source="TARGET", target=target, region=region, geometry={"radius": 2.5})
        tether.stack(ours).space = space
        limit = native.constraints.new("LIMIT_DISTANCE")
        limit.target, limit.distance, limit.limit_mode = target, 2.5, "LIMITDIST_" + region.replace("_", "")
        assert_same_places(ours, native)

    def test_a_box_on_a_target_is_limit_location_in_its_space(self, owner_type, space):
        (ours, native), target = owners(owner_type, 2), empty((0.5, 0.2, 0))
        target.rotation_euler, target.scale = (0.2, 0.9, -0.5), (2, 1, 0.5)
        tether.add(ours, "KEEP_IN_VOLUME", source="TARGET", target=target, geometry={"type": "BOX"})
        tether.stack(ours).space = space
        limit = native.constraints.new("LIMIT_LOCATION")
        limit.owner_space, limit.space_object = "CUSTOM", target
        for axis in "xyz":
            for bound, value in ("min", -1), ("max", 1):
                setattr(limit, f"use_{bound}_{axis}", True)
                setattr(limit, f"{bound}_{axis}", value)
        assert_same_places(ours, native)

    def test_a_hidden_mesh_is_shrinkwrap(self, owner_type, space):
        (ours, native), head = owners(owner_type, 2), modelled(bmesh.ops.create_monkey)
        head.rotation_euler, head.scale, head.hide_viewport = (0.2, 0.9, -0.5), (2, 2, 2), True
        tether.add(ours, "KEEP_ON_SHAPE", geometry={"type": "MESH", "object": head})
        tether.stack(ours).space = space
        native.constraints.new("SHRINKWRAP").target = head
        assert_same_places(ours, native, 1e-4)


def test_an_owner_stays_inside_a_concave_mesh():
    owner = empty((1.5, 1.2, 0.5))
    limit = tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "MESH", "object": l_prism()})
    assert_allclose(place(owner), (1.5, 1, 0.5), atol=1e-6)
    owner.location = (0.5, 0.25, 0.5)
    place(owner)
    assert tether.distance_to_limit(owner, limit) == pytest.approx(0.25, abs=1e-6)


def test_a_keyed_mesh_pushes_an_owner_out_on_the_same_frame(scene):
    owner, cube = empty(), modelled(add_cube)
    positions = {1: -3, 2: -1.2, 3: -0.8, 4: -0.5, 5: -0.1}
    for number, x in positions.items():
        cube.location.x = x
        cube.keyframe_insert("location", frame=number)
    tether.add(owner, "KEEP_IN_VOLUME", region="OUTSIDE", geometry={"type": "MESH", "object": cube})
    for number in (4, 1, 5, 2, 3):
        scene.frame_set(number)
        assert_allclose(shown(owner).translation, (max(positions[number] + 1, 0), 0, 0), atol=1e-6)


def test_a_bone_rides_a_mesh_that_its_own_armature_skins(scene):
    rig, floor = armature("Lift", "Rider"), mesh_object([(-2, -2, 0), (2, -2, 0), (0, 2, 0)], faces=[(0, 1, 2)])
    floor.vertex_groups.new(name="Lift").add([0, 1, 2], 1, "REPLACE")
    floor.modifiers.new("Skin", "ARMATURE").object = rig
    lift, rider = rig.pose.bones["Lift"], rig.pose.bones["Rider"]
    for number in (1, 2, 3):
        lift.location.z = number / 2
        lift.keyframe_insert("location", frame=number)
    tether.add(rider, "KEEP_ON_SHAPE", geometry={"type": "MESH", "object": floor})
    for number in (3, 1, 2):
        scene.frame_set(number)
        assert_allclose(shown(rider).translation, (0, 0, number / 2), atol=1e-6)


@pytest.mark.parametrize("bevel", [0, 0.2])
def test_a_bead_keeps_to_a_hooked_loop_across_its_seam(bevel):
    loop, bead = hooked_loop(), empty()
    tether.add(bead, "KEEP_ON_SHAPE", geometry={"type": "CURVE", "object": loop})
    for height in (0.5, -0.3):
        bpy.data.objects["Hook"].location.z, loop.data.bevel_depth = height, 0
        dense = dense_samples(loop, 40)
        loop.data.bevel_depth = bevel
        for location in (2, 0.05, 0.4), (2, -0.05, 0.4), dense[7], dense[-7]:
            bead.location = location
            assert_nearest(place(bead)[None], np.array([location]), dense, spacing=0.005)


def test_a_snap_never_breaks_the_limit_above_it():
    owner = empty((5, 0, 0))
    tether.add(owner, "KEEP_IN_VOLUME", geometry={"radius": 1.7})
    snap = tether.add(owner, "SNAP_TO_POINTS", points=[(0, 0, 0), empty((1, 0, 0)), (2, 0, 0)])
    assert_allclose(place(owner), (1, 0, 0), atol=1e-6)
    snap.stay_within_limits = False
    assert_allclose(place(owner), (2, 0, 0), atol=1e-6)


def test_a_circle_on_a_stretched_target_is_an_ellipse():
    owner, target, circle = empty((1, 2, 0)), empty(), {"type": "CIRCLE", "radius": 1}
    target.scale = (3, 1, 1)
    tether.add(owner, "KEEP_ON_SHAPE", source="TARGET", target=target, geometry=circle)
    assert_nearest(place(owner)[None], np.array([(1, 2, 0)]), samples(circle, frame((3, 1, 1))), spacing=0.003)


def test_an_open_mesh_is_named_and_the_rest_of_the_stack_works():
    owner = empty((5, 0, 3))
    tether.add(
        owner,
        "KEEP_IN_VOLUME",
        geometry={"type": "MESH", "object": modelled(lambda mesh: bmesh.ops.create_grid(mesh, size=1))},
    )
    tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "PLANE"})
    assert_allclose(place(owner), (5, 0, 0), atol=1e-6)
    assert [problem.code for problem in tether.problems(owner)] == ["OPEN_MESH"]


def test_every_icon_exists():
    icons = bpy.types.UILayout.bl_rna.functions["label"].parameters["icon"].enum_items.keys()
    assert {kind.icon for kind in tether.addon.kinds.BUILT_IN if kind.group == "Position"} <= set(icons)
