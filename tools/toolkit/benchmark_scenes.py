"""The benchmark's scenes. Each builder fills the present scene, with Tether or with its peer, and returns the
objects whose poses the two must agree on."""

import math
import random
from collections.abc import Iterable
from typing import Any

import bpy
import tether

from .rigify_human import generate_human

LAST_FRAME = 400
_HANDS_AND_FEET = [f"{name}.{side}" for name in ("hand_ik", "foot_ik") for side in "LR"]
# Rigify's own constraints lead from none of these to another.
LIMB_CONTROLS = [*_HANDS_AND_FEET, "torso", "hips", "chest", "foot_heel_ik.L", "foot_heel_ik.R", "foot_spin_ik.L"]
# From the torso they lead to the chest, and from there to the shoulders and the head.
NESTED_CONTROLS = [*_HANDS_AND_FEET, "torso", "hips", "chest", "head", "shoulder.L", "shoulder.R"]


def add_object(name: str, location: Iterable[float] = (0, 0, 0), data: Any = None) -> Any:
    made = bpy.data.objects.new(name, data)
    made.location = location
    bpy.context.scene.collection.objects.link(made)
    return made


def wander(owner: Any, seed: int, *, is_flat: bool = False, reach: float = 1.0) -> None:
    """Key an owner to move on every frame."""
    draw, start = random.Random(seed).uniform, owner.location.copy()
    for frame in (0, LAST_FRAME + 1):
        owner.location = [value + reach * draw(-1, 1) * (axis != 1 or not is_flat) for axis, value in enumerate(start)]
        owner.keyframe_insert("location", frame=frame)
    owner.location = start


def leash(owner: Any, target: Any, with_tether: bool) -> None:
    if with_tether:
        tether.add(owner, "KEEP_IN_VOLUME", source="TARGET", target=target, geometry={"radius": 1})
    else:
        native = owner.constraints.new("LIMIT_DISTANCE")
        native.target, native.distance = target, 1


def leashes(with_tether: bool, count: int, *, moving: bool = True) -> list[Any]:
    """Owners that are all held at the end of their leash."""
    pairs = [(add_object("Owner", (index, 5, 0)), add_object("Post", (index, 0, 0))) for index in range(count)]
    for index, (owner, post) in enumerate(pairs):
        leash(owner, post, with_tether)
        if moving:
            wander(post, index)
    return [owner for owner, _ in pairs]


def chain(count: int) -> list[Any]:
    links = [add_object("Link", (0, 3 * index, 0)) for index in range(count + 1)]
    for owner, target in zip(links[1:], links, strict=False):
        leash(owner, target, with_tether=True)
    wander(links[0], 0)
    return links


def stretchy_bones(with_tether: bool, count: int) -> list[Any]:
    """Each limb has its own keyed end. Tether's also needs a bone at its start, which both rigs have."""
    rig = add_object("Rig", data=bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for index in range(count):
        for name, height in (("Limb", 0), ("Start", 0), ("End", 2)):
            bone = rig.data.edit_bones.new(f"{name} {index}")
            bone.head, bone.tail = (index, 0, height), (index, 0, height + 2)
    bpy.ops.object.mode_set(mode="OBJECT")
    bones = rig.pose.bones
    for index in range(count):
        limb, start, end = (bones[f"{name} {index}"] for name in ("Limb", "Start", "End"))
        if with_tether:
            tether.add(limb, "TWO_POINTS", target=start, second_target=end, roll="SWING")
        else:
            native = limb.constraints.new("STRETCH_TO")
            native.target, native.subtarget, native.rest_length = rig, end.name, 2
            native.volume, native.bulge, native.keep_axis = "VOLUME_X", 0.75, "SWING_Y"
    for index in range(count):
        wander(bones[f"End {index}"], index, reach=0.7)
    return [rig]


def limb_segments(with_tether: bool, count: int, *, with_drivers: bool = True) -> list[Any]:
    """Cut-out segments with volume, limits and smoothing. The peer has nine drivers each, or a plain Stretch To."""
    pieces = []
    for index in range(count):
        start, end = add_object("Start", (4 * index, 0, 0)), add_object("End", (4 * index + 2, 0, 0))
        pieces.append(piece := add_object("Piece", start.location))
        if with_tether:
            limits = {"distance_min": 0.7, "distance_max": 1.2, "smoothing": 0.3}
            tether.add(piece, "TWO_POINTS", target=start, second_target=end, **limits)
        elif with_drivers:
            _drive_segment(piece, start, end)
        else:
            piece.constraints.new("COPY_LOCATION").target = start
            piece.constraints.new("STRETCH_TO").target = end
        wander(start, -index - 1, is_flat=True, reach=0.3)
        wander(end, index, is_flat=True)
    return pieces if with_drivers else []


def _drive_segment(piece: Any, start: Any, end: Any) -> None:
    piece["ratio"] = piece["excess"] = piece["length"] = 1.0
    distance = "sqrt((bx - ax) * (bx - ax) + (by - ay) * (by - ay) + (bz - az) * (bz - az))"
    expressions = {
        ('["ratio"]', -1): f"{distance} / 2",
        ('["excess"]', -1): "min(max(ratio - 1.2, 0), 0.3)",
        ('["length"]', -1): "max(min(ratio, 1.2) + excess - excess * excess / 0.6, 0.7)",
        **{("location", index): f"a{axis}" for index, axis in enumerate("xyz")},
        ("rotation_euler", 1): "-atan2(bz - az, bx - ax)",
        ("scale", 0): "length",
        ("scale", 2): "min(max(pow(length, -0.75), 0.25), 2)",
    }
    for (path, index), expression in expressions.items():
        driver = piece.driver_add(path, index).driver
        driver.expression = expression
        for name in compile(expression, "", "eval").co_names:
            if name in piece:
                variable = driver.variables.new()
                variable.name, variable.targets[0].id, variable.targets[0].data_path = name, piece, f'["{name}"]'
            elif len(name) == 2:
                variable = driver.variables.new()
                variable.name, variable.type = name, "TRANSFORMS"
                variable.targets[0].id = start if name[0] == "a" else end
                variable.targets[0].transform_type = f"LOC_{name[1].upper()}"


def riders(with_tether: bool, count: int, *, deforming: bool) -> list[Any]:
    """Keyed owners on a ball of 100,000 triangles."""
    bpy.ops.mesh.primitive_uv_sphere_add(segments=250, ring_count=201, radius=5)
    ball = bpy.context.object
    if deforming:
        swell = ball.modifiers.new("Swell", "DISPLACE")
        for frame, swell.strength in ((0, 0), (LAST_FRAME + 1, 1)):
            swell.keyframe_insert("strength", frame=frame)
    owners = []
    for index in range(count):
        height, angle = 5.5 * (2 * (index + 0.5) / count - 1), 2.4 * index
        across = math.sqrt(5.5**2 - height**2)
        owners.append(owner := add_object("Rider", (across * math.cos(angle), across * math.sin(angle), height)))
        wander(owner, index, reach=0.3)
        if with_tether:
            tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "MESH", "object": ball})
        else:
            owner.constraints.new("SHRINKWRAP").target = ball
    return owners


def human(with_tether: bool, controls: list[str]) -> list[Any]:
    """A generated Rigify human with ten keyed controls; with Tether, each is held at a limit."""
    rig = generate_human()
    for index, name in enumerate(controls):
        bone = rig.pose.bones[name]
        bone.location = (0.1, 0, 0)
        wander(bone, index, reach=0.03)
        if with_tether:
            tether.add(bone, "KEEP_IN_VOLUME", geometry={"radius": 0.05})
    return []


def idle_owners(with_tether: bool, count: int) -> list[Any]:
    """Owners that are held at a limit but do not move, beside one keyed object. The peer has no constraints."""
    wander(add_object("Busy"), 0)
    for index in range(count):
        owner = add_object("Idle", (index, 5, 0))
        if with_tether:
            tether.add(owner, "KEEP_IN_VOLUME", geometry={"center": (index, 0, 0)})
    return []


def one_among_many(with_tether: bool, count: int, *, is_keyed: bool) -> list[Any]:
    """Keyed objects, and one more that is held at a limit. The peer has no constraint."""
    for index in range(count):
        wander(add_object(f"Mover {index}", (0, 5, 0)), index)
    owner = add_object("Owner", (0, 5, 0))
    if is_keyed:
        wander(owner, count)
    if with_tether:
        tether.add(owner, "KEEP_IN_VOLUME")
    return []
