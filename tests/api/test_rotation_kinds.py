"""The rotation kinds and Composite on real objects and bones."""

from math import pi, radians

import bpy
import numpy as np
import pytest
import tether
from mathutils import Euler, Matrix, Quaternion, Vector
from numpy.testing import assert_allclose

ORDERS = ("XYZ", "XZY", "YXZ", "YZX", "ZXY", "ZYX")
MODES = (*ORDERS, "QUATERNION", "AXIS_ANGLE")
LOW, HIGH = (-0.3, -0.5, -0.2), (0.4, 0.1, 0.6)
LIMITS = {"angle_min": LOW, "angle_max": HIGH}
owner_types = pytest.mark.parametrize("owner_type", ["OBJECT", "BONE"])
spaces = pytest.mark.parametrize("space", ["LOCAL", "WORLD"])


def empty(scene, name="Empty"):
    created = bpy.data.objects.new(name, None)
    scene.collection.objects.link(created)
    return created


def make_owners(scene, owner_type, count, root_scale=(1, 1, 1)):
    """Return owners whose channels all start from one turned frame, and that frame."""
    root = empty(scene, "Root")
    root.location, root.rotation_euler, root.scale = (1, 2, 3), (0.1, -0.15, 0.2), root_scale
    if owner_type == "OBJECT":
        owners = [empty(scene) for _ in range(count)]
        for owner in owners:
            owner.parent = root
        return owners, root.matrix_basis.copy()
    rig = bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig"))
    scene.collection.objects.link(rig)
    rig.parent = root
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for _ in range(count):
        bone = rig.data.edit_bones.new("Bone")
        bone.tail, bone.roll = (0.1, 1, -0.1), 0.1
    bpy.ops.object.mode_set(mode="OBJECT")
    return list(rig.pose.bones), root.matrix_basis @ rig.data.bones[0].matrix_local


def order_of(mode):
    return mode if mode in ORDERS else "XYZ"


def pose(owner, mode, angles, scale=(1, 1, 1)):
    owner.rotation_mode = order_of(mode)
    owner.location, owner.rotation_euler, owner.scale = (0.3, 0.2, 0.1), angles, scale
    owner.rotation_mode = mode


def shown(owner):
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = owner.id_data.evaluated_get(depsgraph)
    if isinstance(owner, bpy.types.Object):
        return evaluated.matrix_world.copy()
    return evaluated.matrix_world @ evaluated.pose.bones[owner.name].matrix


def assert_shows(owner, expected):
    assert not tether.problems(owner)
    assert_allclose(shown(owner), expected, atol=2e-5, err_msg=owner.rotation_mode)


def by_angle(change):
    return lambda turn, order: Euler(change(np.array(turn.to_euler(order))), order).to_quaternion()


def in_cone(turn, order):
    swing, twist = turn.to_swing_twist("Y")
    return Quaternion(swing.axis, min(swing.angle, 0.3)) @ Quaternion((0, 1, 0), np.clip(twist, -0.1, 0.2))


KINDS = {
    "LIMIT_ROTATION": (LIMITS, by_angle(lambda angles: np.clip(angles, LOW, HIGH))),
    "LIMIT_CONE": ({"swing_max": (0.3, 0.3), "twist_min": -0.1, "twist_max": 0.2}, in_cone),
    "SNAP_ANGLE": ({"angle_step": (0.25, 0.25, 0.25)}, by_angle(lambda angles: np.round(angles * 4) / 4)),
    "LOCK_AXES": ({"axes": (True, False, True)}, by_angle(lambda angles: angles * (0, 1, 0))),
    "FREE_ROTATION": ({}, lambda turn, order: turn),
}


@owner_types
@spaces
@pytest.mark.parametrize("scale", [(1, 1, 1), (2, -1, 0.5), (-1, -1, 3)])
def test_every_kind_in_every_rotation_mode(scene, owner_type, space, scale):
    cases = [(kind, mode) for kind in KINDS for mode in MODES]
    owners, local = make_owners(scene, owner_type, len(cases))
    frame = local if space == "LOCAL" else Matrix()
    rng, expected = np.random.default_rng(0), []
    for owner, (kind, mode) in zip(owners, cases, strict=True):
        angles, (settings, constrain) = rng.uniform(-0.9, 0.9, 3), KINDS[kind]
        pose(owner, mode, angles, scale)
        tether.add(owner, kind, **settings)
        tether.stack(owner).space = space
        unscaled = frame.inverted() @ local @ Matrix.LocRotScale(owner.location, Euler(angles, order_of(mode)), None)
        turn = constrain(unscaled.to_quaternion(), order_of(mode))
        expected.append(frame @ Matrix.LocRotScale(unscaled.translation, turn, Vector(scale)))
    for owner, matrix in zip(owners, expected, strict=True):
        assert_shows(owner, matrix)


@owner_types
@spaces
def test_limit_rotation_agrees_with_blenders_own(scene, owner_type, space):
    owners, _ = make_owners(scene, owner_type, 2 * len(MODES))
    rng = np.random.default_rng(1)
    for mode, ours, native in zip(MODES, owners[::2], owners[1::2], strict=True):
        angles = rng.uniform(-1, 1, 3)
        pose(ours, mode, angles, (1, 2, 3))
        pose(native, mode, angles, (1, 2, 3))
        tether.add(ours, "LIMIT_ROTATION", **LIMITS)
        tether.stack(ours).space = space
        limit = native.constraints.new("LIMIT_ROTATION")
        limit.owner_space = space
        for axis, low, high in zip("xyz", LOW, HIGH, strict=True):
            for name, value in (("use_limit", True), ("min", low), ("max", high)):
                setattr(limit, f"{name}_{axis}", value)
        assert_shows(ours, shown(native))


@owner_types
@pytest.mark.parametrize("root_scale", [(-1, 1, 1), (2, 1, 0.5)])
def test_a_lever_keyed_past_its_stop_holds_under_any_root(scene, owner_type, root_scale):
    (lever,), local = make_owners(scene, owner_type, 1, root_scale)
    lever.rotation_mode = "XYZ"
    limit = tether.add(lever, "LIMIT_ROTATION", axes=(False, False, True), angle_min=(0, 0, 0), angle_max=(0, 0, pi))
    for frame, degrees in enumerate((0, 100, 200, 300, 400)):
        lever.rotation_euler.z = radians(degrees)
        lever.keyframe_insert("rotation_euler", frame=frame)
    for frame, degrees in ((4, 180), (1, 100), (3, 180), (0, 0), (2, 180)):
        scene.frame_set(frame)
        assert_shows(lever, local @ Matrix.Rotation(radians(degrees), 4, "Z"))
        assert tether.distance_to_limit(lever, limit) == pytest.approx(radians(min(degrees, 180 - degrees)), abs=1e-5)


@owner_types
@spaces
def test_a_composite_runs_a_rule_set_as_if_it_were_the_owners_own(scene, owner_type, space):
    owners, _ = make_owners(scene, owner_type, 2 * len(MODES))
    rules, nested = empty(scene, "Rules"), empty(scene, "Nested")
    tether.add(nested, "SNAP_ANGLE")
    tether.add(rules, "LIMIT_ROTATION", **LIMITS)
    tether.add(rules, "COMPOSITE", target=nested)
    tether.stack(rules).enabled = False
    for mode, borrower, direct in zip(MODES, owners[::2], owners[1::2], strict=True):
        tether.add(borrower, "COMPOSITE", target=rules)
        tether.add(direct, "LIMIT_ROTATION", **LIMITS)
        tether.add(direct, "SNAP_ANGLE")
        for owner in (borrower, direct):
            pose(owner, mode, (1, -0.9, 0.35), (1, -2, 1))
            tether.stack(owner).space = space
        assert_shows(borrower, shown(direct))


@owner_types
def test_a_composites_influence_counts_whole_turns(scene, owner_type):
    (owner,), local = make_owners(scene, owner_type, 1)
    rules = empty(scene, "Rules")
    tether.add(rules, "LOCK_AXES")
    owner.rotation_mode, owner.rotation_euler = "XYZ", (8, 0, 0)
    tether.add(owner, "COMPOSITE", target=rules, influence=0.25)
    assert_shows(owner, local @ Matrix.Rotation(6, 4, "X"))
