"""The benchmark's terrain: two feet that cross a still sheet of a million triangles."""

from typing import Any

import bpy
import numpy as np
import tether

from .benchmark_rigs import new_rig
from .benchmark_scenes import LAST_FRAME, add_object

_SIDE = 708  # Vertices, 5 cm apart.
_ANKLE = 0.1
_CYCLE = 24  # Frames to two steps.


def add_terrain(side: int = _SIDE) -> Any:
    x, y = (each.ravel() for each in np.meshgrid(*[(np.arange(side) - side / 2) / 20 * _SIDE / side] * 2))
    firsts = np.arange(side**2).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    corners = (firsts + np.array((0, 1, side + 1, side))).astype(np.int32)
    mesh = bpy.data.meshes.new("Terrain")
    mesh.vertices.add(len(x))
    mesh.loops.add(corners.size)
    mesh.polygons.add(len(corners))
    mesh.vertices.foreach_set("co", np.stack([x, y, 0.15 + 0.08 * np.sin(3 * x) * np.cos(4 * y)], axis=1).ravel())
    mesh.loops.foreach_set("vertex_index", corners.ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, corners.size, 4, dtype=np.int32))
    mesh.update(calc_edges=True)
    return add_object("Terrain", data=mesh)


def _add_legs() -> Any:
    bones = {}
    for side, x in (("L", 0.1), ("R", -0.1)):
        hip, knee, ankle, toe = (x, 0, 1), (x, -0.03, 0.55), (x, 0, _ANKLE), (x, -0.2, _ANKLE)
        bones |= {f"Thigh.{side}": (hip, knee, ""), f"Shin.{side}": (knee, ankle, f"Thigh.{side}")}
        bones |= {f"Foot.{side}": (ankle, toe, f"Shin.{side}"), f"Goal.{side}": (ankle, toe, "")}
    return new_rig(bones)


def walk_on_terrain(with_tether: bool, side: int = _SIDE) -> list[Any]:
    """The legs take steps, with Follow and Lock. The peer's are only kept out of the ground, by plain Plant Feet."""
    terrain, rig = add_terrain(side), _add_legs()
    for name, lead in (("L", 0), ("R", np.pi)):
        thigh, shin, foot = (rig.pose.bones[f"{part}.{name}"] for part in ("Thigh", "Shin", "Foot"))
        _add_shoe(rig, foot)
        for frame in range(0, LAST_FRAME, 2):
            phase = 2 * np.pi * frame / _CYCLE + lead
            swing, bend = 0.4 * np.sin(phase), 0.9 * max(-np.cos(phase), 0) ** 2
            for bone, angle in ((thigh, swing - bend / 2), (shin, bend), (foot, -swing - bend / 2)):
                axis = bone.bone.matrix_local.to_3x3()[0]
                bone.rotation_quaternion = np.cos(angle / 2), *(axis * np.sin(angle / 2))
                bone.keyframe_insert("rotation_quaternion", frame=frame)
            if name == "L":
                rig.location = 0, 15 - 1.75 * frame / _CYCLE, 0.9 * (np.cos(swing) - 1)
                rig.keyframe_insert("location", frame=frame)
    tether.plant_feet([rig.pose.bones[f"Foot.{name}"] for name in "LR"], terrain, follow=with_tether, lock=with_tether)
    return []


def feet_on_terrain(with_tether: bool, *, is_planted: bool = False) -> list[Any]:
    """Each foot's head is lifted on to the ground. Planted, its skin is, and the peer's legs have native IK."""
    terrain, rig = add_terrain(), _add_legs()
    for frame, y in ((0, 15), (LAST_FRAME, -15)):
        rig.location.y = y
        rig.keyframe_insert("location", frame=frame)
    for side in "LR":
        shin, foot, goal = (rig.pose.bones[f"{name}.{side}"] for name in ("Shin", "Foot", "Goal"))
        if is_planted:
            _add_shoe(rig, foot)
        if with_tether and is_planted:
            tether.plant_feet(foot, terrain)
        elif with_tether:
            tether.add(goal, "KEEP_ABOVE", geometry={"object": terrain}, margin=_ANKLE)
        else:
            wrap = goal.constraints.new("SHRINKWRAP")
            wrap.target, wrap.shrinkwrap_type, wrap.distance = terrain, "PROJECT", _ANKLE
            wrap.project_axis, wrap.project_axis_space, wrap.use_project_opposite = "POS_Z", "WORLD", True
            wrap.wrap_mode = "OUTSIDE_SURFACE"
            if is_planted:
                solver = shin.constraints.new("IK")
                solver.target, solver.subtarget, solver.chain_count = rig, goal.name, 2
    return [] if is_planted else [rig]


def _add_shoe(rig: Any, foot: Any) -> None:
    bpy.ops.mesh.primitive_uv_sphere_add(
        location=(foot.bone.head_local + foot.bone.tail_local) / 2, scale=(0.05, 0.15, _ANKLE)
    )
    shoe = bpy.context.object
    shoe.vertex_groups.new(name=foot.name).add(range(len(shoe.data.vertices)), 1, "REPLACE")
    shoe.parent = shoe.modifiers.new("Armature", "ARMATURE").object = rig
