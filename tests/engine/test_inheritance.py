"""Limits on bones that inherit only part of their parent's pose, against Blender's own limits on a twin rig."""

import random
from itertools import product
from math import radians

import numpy as np
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, key, rendered, shown

pytestmark = pytest.mark.usefixtures("scene")
SCALE_MODES = ("FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY")
FLAGS = ("inherit_scale", "use_inherit_rotation", "use_local_location")
MIXES = list(product(SCALE_MODES, (True, False), (True, False), (True, False)))  # The flags, and Connected.
FRAMES = (1, 2, 3)
ANGLE, REACH = radians(45), 0.3


def limit_rotation(bone, is_tethered):
    if is_tethered:
        tether.add(bone, "LIMIT_ROTATION", angle_min=[-ANGLE] * 3, angle_max=[ANGLE] * 3)
        return
    native = bone.constraints.new("LIMIT_ROTATION")
    native.owner_space = "LOCAL"
    for axis in "xyz":
        for name, value in (("use_limit", True), ("min", -ANGLE), ("max", ANGLE)):
            setattr(native, f"{name}_{axis}", value)


def limit_location(bone, is_tethered):
    if bone.bone.use_connect:
        return
    if is_tethered:
        # Tether lays a shape out along the bone's own axes. Without Local Location the channels have the parent's.
        axes = (0, 0, 0) if bone.bone.use_local_location else bone.bone.matrix.inverted().to_euler()
        tether.add(bone, "KEEP_IN_VOLUME", geometry={"type": "BOX", "size": [2 * REACH] * 3, "rotation": axes})
        return
    native = bone.constraints.new("LIMIT_LOCATION")
    native.owner_space = "LOCAL"
    for axis in "xyz":
        for name, value in (("use_min", True), ("use_max", True), ("min", -REACH), ("max", REACH)):
            setattr(native, f"{name}_{axis}", value)


def generated(seed, limits, is_tethered, is_keyed):
    """Chains of three with every mix in them, posed at random and unevenly scaled on each frame."""
    draw = random.Random(seed)

    def vector(low, high):
        return [draw.uniform(low, high) for _ in "xyz"]

    mixes, bones = draw.sample(MIXES, len(MIXES)), {"Root": ((0, 0, 0), (0.3, 1, 0.2))}
    for index, (*_, is_connected) in enumerate(mixes):
        bones[str(index)] = vector(-2, 2), vector(-2, 2), str(index - 1) if index % 3 else "Root", is_connected
    rig = armature(bones, scale=(1, -2, 0.5), rotation_euler=(0.3, 0.2, 0.1))
    for bone in rig.pose.bones:
        bone.rotation_mode = "XYZ"
        for name, (low, high) in {"location": (-0.6, 0.6), "rotation_euler": (-1.2, 1.2), "scale": (0.6, 1.6)}.items():
            key(bone, name, {frame: vector(low, high) for frame in FRAMES})
    for index, mix in enumerate(mixes):
        bone = rig.pose.bones[str(index)]
        for name, value in zip(FLAGS, mix, strict=False):
            setattr(bone.bone, name, value)
        if is_keyed:
            key(bone.bone, "inherit_scale", {1: mix[0], 2: draw.choice(SCALE_MODES)})
            key(bone.bone, "use_inherit_rotation", {1: mix[1], 3: not mix[1]})
            if limit_location not in limits:
                key(bone.bone, "use_local_location", {1: mix[2], 2: not mix[2]})
        for limit in limits:
            limit(bone, is_tethered)
    return list(rig.pose.bones)


@pytest.mark.parametrize("is_keyed", [False, True])
@pytest.mark.parametrize(
    "limits", [[limit_rotation], [limit_location], [limit_location, limit_rotation], [limit_rotation, limit_location]]
)
def test_every_mix_agrees_with_native_limits_in_the_viewport_and_in_a_render(limits, is_keyed):
    ours, native = (generated(len(limits) + is_keyed, limits, is_tethered, is_keyed) for is_tethered in (True, False))
    for seen in (
        *(at_frame(frame, *ours, *native) for frame in FRAMES[::-1]),
        *rendered(FRAMES, *ours, *native).values(),
    ):
        assert_near(*np.split(seen, 2), 2e-4)
    assert not any(map(codes, ours))


@pytest.mark.parametrize(("given", "expected"), [(30, 30), (60, 45)])
def test_an_aligned_forearm_under_a_stretched_arm_keeps_its_angle_and_gets_no_shear(given, expected):
    rig = armature({"Arm": ((0, 0, 0), (0, 1, 0)), "Forearm": ((0, 1, 0), (0, 2, 0), "Arm", True)})
    arm, forearm = rig.pose.bones
    arm.scale, forearm.bone.inherit_scale, forearm.rotation_mode = (1, 2, 1), "ALIGNED", "XYZ"
    forearm.rotation_euler.x = radians(given)
    limit_rotation(forearm, is_tethered=True)
    cos, sin = np.cos(radians(expected)), np.sin(radians(expected))
    assert_near(shown(forearm)[:3, :3], [[1, 0, 0], [0, 2 * cos, -sin], [0, 2 * sin, cos]])
