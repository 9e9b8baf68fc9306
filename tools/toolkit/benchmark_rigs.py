"""The benchmark's characters: dozens of different constraints, and chains, on the bones of one armature.

Each builder fills the present scene, with Tether or with one native constraint on each owner. Every owner is keyed
in and out of its limit.
"""

import math
import random
from itertools import cycle
from typing import Any

import bpy
import tether
from mathutils import Euler

from .benchmark_scenes import LAST_FRAME, add_object
from .rigify_human import generate_human

Limit = tuple[str, dict[str, Any]]
_BEAT = 14  # Frames between keys.
_SIZE = 0.3  # Of a shape. Owners stray up to one and a half times as far along each axis.


def _shaped(kind: str, name: str, size: float = _SIZE, **settings: Any) -> Limit:
    sizes = {"radius": size, "size": (2 * size,) * 3, "length": size, "start": (-size, 0, 0), "end": (size, 0, 0)}
    return kind, {"geometry": {"type": name, **sizes}, **settings}


def position_limits(size: float) -> list[Limit]:
    soft = {"limit_distance": size / 4}
    return [
        _shaped("KEEP_IN_VOLUME", "SPHERE", size),
        _shaped("KEEP_IN_VOLUME", "BOX", size, limit_behaviour="ELASTIC", **soft),
        _shaped("KEEP_IN_VOLUME", "CYLINDER", size),
        _shaped("KEEP_IN_VOLUME", "CAPSULE", size, limit_behaviour="SLOW_DOWN", **soft),
        _shaped("KEEP_IN_VOLUME", "SPHERE", size, region="OUTSIDE"),
        _shaped("KEEP_IN_VOLUME", "BOX", size, margin=size / 10),
        _shaped("KEEP_IN_VOLUME", "SPHERE", size, limit_behaviour="DAMPED", **soft),
        _shaped("KEEP_ON_SHAPE", "RECTANGLE", size),
        _shaped("KEEP_ON_SHAPE", "DISC", size, limit_behaviour="ELASTIC", **soft),
        _shaped("KEEP_ON_SHAPE", "LINE", size),
        _shaped("KEEP_ON_SHAPE", "ARC", size),
        _shaped("KEEP_ON_SHAPE", "SECTOR", size),
        _shaped("KEEP_ON_SHAPE", "CIRCLE", size, max_distance=size / 3),
        _shaped("ORBIT", "SPHERE", size, face_center=True),
        _shaped("SNAP_TO_GRID", "BOX", size),
        ("SNAP_TO_POINTS", {"points": [(0, 0, 0), (size, 0, 0), (0, size, 0), (0, 0, size)]}),
        ("HOLD_POSITION", {"influence": 0.5}),
        ("KEEP_ABOVE", {"geometry": {"type": "PLANE"}}),
    ]


ROTATION_LIMITS: list[Limit] = [
    ("LIMIT_ROTATION", {}),
    ("LIMIT_CONE", {}),
    ("LIMIT_ROTATION", {"limit_behaviour": "ELASTIC"}),
    ("LIMIT_CONE", {"swing_max": (0.3, 0.7), "limit_behaviour": "SLOW_DOWN"}),
    ("LOCK_AXES", {"axes": (False, True, True)}),
    ("SNAP_ANGLE", {}),
]


def new_rig(bones: dict[str, tuple[Any, Any, str]]) -> Any:
    """Make an armature from each bone's head, tail and parent."""
    rig = add_object("Rig", data=bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name, (head, tail, parent) in bones.items():
        bone = rig.data.edit_bones.new(name)
        bone.head, bone.tail, bone.parent = head, tail, rig.data.edit_bones.get(parent)
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def sway(bone: Any, *, reach: float = 0.0, angle: float = 0.0) -> None:
    """Key a bone's location or rotation to come and go."""
    draw = random.Random(bone.name).uniform
    for frame in range(0, LAST_FRAME // 2, _BEAT):
        if reach:
            bone.location = [draw(-reach, reach) for _ in "xyz"]
            bone.keyframe_insert("location", frame=frame)
        if angle:
            turn = Euler([draw(-angle, angle) for _ in "xyz"])
            bone.rotation_euler, bone.rotation_quaternion = turn, turn.to_quaternion()
            name = "rotation_quaternion" if bone.rotation_mode == "QUATERNION" else "rotation_euler"
            bone.keyframe_insert(name, frame=frame)


def limit(bone: Any, kind: str, settings: dict[str, Any], with_tether: bool, *, reach: float = 1.5 * _SIZE) -> None:
    turns = any(kind == each for each, _ in ROTATION_LIMITS)
    if with_tether:
        tether.add(bone, kind, **settings)
    else:
        native = bone.constraints.new("LIMIT_ROTATION" if turns else "LIMIT_LOCATION")
        native.owner_space = "LOCAL"
        for name in (
            f"{stem}_{axis}" for axis in "xyz" for stem in (("use_limit",) if turns else ("use_min", "use_max"))
        ):
            setattr(native, name, True)
    sway(bone, reach=reach * (not turns), angle=1.3 * turns)


def face_board(with_tether: bool, *, head_moves: bool = False) -> list[Any]:
    """26 bones, each with a different kind, shape or softness."""
    limits = [*position_limits(_SIZE), *ROTATION_LIMITS]
    names = [*map(str, range(len(limits))), "Piece", "Patch"]
    bones = {"Head": ((0, 0, -1), (0, 0, 0), "")}
    rig = new_rig(
        bones | {name: ((index, 0, index % 2), (index, 1, index % 2), "Head") for index, name in enumerate(names)}
    )
    posed = rig.pose.bones
    points = {"target": posed["0"], "second_target": posed["1"]}
    for name, kind, more in (("Piece", "TWO_POINTS", {}), ("Patch", "THREE_POINTS", {"third_target": posed["2"]})):
        if with_tether:
            tether.add(posed[name], kind, **points, **more)
        else:
            native = posed[name].constraints.new("STRETCH_TO")
            native.target, native.subtarget = rig, "1"
    for name, (kind, settings) in zip(names, limits, strict=False):
        limit(posed[name], kind, settings, with_tether)
    sway(posed["Head"], angle=0.3 * head_moves)
    return []


def chains(with_tether: bool, count: int, length: int, kind: str, **settings: Any) -> list[Any]:
    """Chains of bones that all have one rotation limit."""
    rig = new_rig(
        {
            f"{chain} {link}": ((chain, link, 0), (chain, link + 1, 0), f"{chain} {link - 1}")
            for chain in range(count)
            for link in range(length)
        }
    )
    for bone in rig.pose.bones:
        limit(bone, kind, settings, with_tether)
    return []


def limbs(with_tether: bool) -> list[Any]:
    """Four limbs of two segments on keyed hips, each with a keyed goal and a pole."""
    bones = {"Hips": ((0, 0, 2), (0, 0, 3), "")}
    for x in range(4):
        joints = (x, 0, 2), (x, -0.3, 1), (x, 0, 0), (x, -0.4, 0)
        for name, parent, head, tail in zip(
            ("Thigh", "Shin", "Foot"), ("Hips", f"Thigh {x}", f"Shin {x}"), joints, joints[1:], strict=False
        ):
            bones[f"{name} {x}"] = head, tail, parent
        bones |= {f"Goal {x}": (*joints[2:], ""), f"Pole {x}": ((x, -3, 1), (x, -4, 1), "")}
    rig = new_rig(bones)
    posed = rig.pose.bones
    sway(posed["Hips"], reach=0.2)
    for x in range(4):
        goal, pole = posed[f"Goal {x}"], posed[f"Pole {x}"]
        if with_tether:
            tether.add(posed[f"Foot {x}"], "REACH", target=goal, pole_target=pole, stretch=1)
        else:
            native = posed[f"Shin {x}"].constraints.new("IK")
            native.target = native.pole_target = rig
            native.subtarget, native.pole_subtarget, native.chain_count, native.pole_angle = (
                goal.name,
                pole.name,
                2,
                -math.pi / 2,
            )
        sway(goal, reach=0.6)
    return []


def skinned_human(with_tether: bool) -> list[Any]:
    """A Rigify human with 20,000 skinned vertices, and 40 limits from its feet to its face. The peer has none."""
    rig = generate_human()
    _skin(rig)
    both = [
        *(f"{name}_ik" for name in ("hand", "foot")),
        *(f"{name}_ik_target" for name in ("upper_arm", "thigh")),
        "eye", "lips", "chin", "brow.T",
    ]  # fmt: skip
    moved = ["torso", "eyes", *(name + side for name in both for side in (".L", ".R"))]
    fingers = [f"f_{name}.0{joint}.{side}" for name in ("index", "middle") for joint in (1, 2, 3) for side in "LR"]
    turned = [
        "hips",
        "chest",
        "neck",
        "head",
        "jaw_master",
        "shoulder.L",
        "shoulder.R",
        "toe_ik.L",
        "toe_ik.R",
        "thumb.01.L",
    ]
    for names, limits in ((moved, position_limits(0.02)[:-1]), (turned + fingers, ROTATION_LIMITS)):
        for name, (kind, settings) in zip(names, cycle(limits)):
            bone = rig.pose.bones[name]
            if with_tether:
                tether.add(bone, kind, **settings)
            sway(bone, reach=0.03 * (names is moved), angle=1.3 * (names is not moved))
    return []


def _skin(rig: Any) -> None:
    """Give each deforming bone a share of a mesh, with two weights to a vertex."""
    bpy.ops.mesh.primitive_uv_sphere_add(segments=200, ring_count=101)
    body, bones = bpy.context.object, [bone for bone in rig.data.bones if bone.use_deform]
    count = len(body.data.vertices)
    for index, bone in enumerate(bones):
        vertices = range(index * count // len(bones), min((index + 2) * count // len(bones), count))
        body.vertex_groups.new(name=bone.name).add(list(vertices), 0.5, "REPLACE")
    body.modifiers.new("Armature", "ARMATURE").object = rig
