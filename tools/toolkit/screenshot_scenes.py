"""The scenarios that tools/screenshots.py plays. Each builds a scene and saves the 3D view."""

import runpy
from collections.abc import Iterator
from math import radians
from typing import Any

import bpy
import tether

from toolkit import ROOT


def interface(window: Any, path: str) -> Iterator[None]:
    with window.context():
        bpy.ops.mesh.primitive_monkey_add(size=1, location=(-1.4, -1.1, 1.1), rotation=(0, 0, 0.5))
    owner = bpy.context.view_layer.objects.active
    box = {"type": "BOX", "center": (0, 0, 1.5), "size": (5, 4, 3)}
    tether.add(owner, "KEEP_IN_VOLUME", geometry=box, limit_behaviour="SLOW_DOWN", limit_distance=0.4)
    bpy.context.window_manager.tether.inspect = True
    yield from save_view(window, path, "PERSP", eye=(4.6, -7.4, 4.6), target=(0.7, 0.3, 1.2))


def limb(window: Any, path: str) -> Iterator[None]:
    for name, x, size in (
        ("Upper Arm.L", 1, (1.1, 0.4, 0.4)),
        ("Forearm.L", 3, (1.1, 0.33, 0.33)),
        ("Hand.L", 4.4, (0.5, 0.2, 0.35)),
    ):
        with window.context():
            bpy.ops.mesh.primitive_uv_sphere_add(location=(x, 0, 0), scale=size)
            bpy.ops.object.shade_smooth()
        bpy.context.view_layer.objects.active.name = name
    with window.context():
        bpy.ops.object.select_all(action="SELECT")
        bpy.ops.tether.rig_limb(control="IK")
        bpy.context.active_pose_bone.location = (-0.9, 0, 1)
    yield from save_view(window, path, "ORTHO", eye=(2.8, -7, 0), target=(2.8, 0, 0))


def face_board(window: Any, path: str) -> Iterator[None]:
    toys = runpy.run_path(str(ROOT / "examples" / "playground.py"))["build"]()
    yield
    stick = bpy.context.view_layer.objects.active = toys["Face Board"]
    stick.select_set(True)
    stick.location, bpy.data.objects["Smile"].location.y = (0.6, 0.4, 0), 0.6
    yield from save_view(window, path, "ORTHO", eye=(-1.6, -1.71, 9.5), target=(-1.6, -1.7, 0))


def playground(window: Any, path: str) -> Iterator[None]:
    toys = runpy.run_path(str(ROOT / "examples" / "playground.py"))["build"]()
    yield
    slider = bpy.context.view_layer.objects.active = toys["Clip Scrubber"]
    slider.select_set(True)
    slider.location.x, toys["Dial"].rotation_euler.z, toys["Resizer"].location = 0.7, radians(180), (0.5, 0.3, 0)
    yield from save_view(window, path, "ORTHO", eye=(1.6, -0.01, 21), target=(1.6, 0, 0))


def bone(window: Any, path: str) -> Iterator[None]:
    with window.context():
        bpy.ops.object.armature_add(radius=2)
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.pose.select_all(action="SELECT")
    rig = bpy.context.view_layer.objects.active
    rig.data.bones.active = rig.data.bones[0]
    head = rig.pose.bones[0]
    head.name, head.rotation_quaternion = "Head", (1, 0.12, 0.1, -0.15)
    swing, twist = (radians(30), radians(50)), {"twist_min": radians(-60), "twist_max": radians(60)}
    cone = tether.add(head, "LIMIT_CONE", swing_max=swing, limit_behaviour="ELASTIC", limit_angle=radians(8), **twist)
    cone.keyframe_insert("swing_max")
    yield from save_view(window, path, "PERSP", eye=(1.2, -4, 4.6), target=(0.45, 0.1, 0.9))


def outlines(window: Any, path: str) -> Iterator[None]:
    soft = {"limit_behaviour": "SLOW_DOWN", "limit_distance": 0.2}
    ranges = {"axes": (True, False, True), "angle_min": (-0.5, 0, -1.2), "angle_max": (1, 0, 0.6)}
    samples = [
        ("KEEP_IN_VOLUME", {"type": "SPHERE"}, {}),
        ("KEEP_IN_VOLUME", {"type": "CYLINDER", "length": 1.5}, soft),
        ("KEEP_IN_VOLUME", {"type": "CAPSULE", "radius": 0.6, "length": 1.2}, {}),
        ("SNAP_TO_GRID", {"type": "BOX"}, {"cells": (2, 2, 2)}),
        ("KEEP_ON_SHAPE", {"type": "PLANE"}, {}),
        ("KEEP_ON_SHAPE", {"type": "SECTOR", "radius": 1.3, "angle_start": 0.3, "angle_end": 4.4}, soft),
        ("KEEP_ON_SHAPE", {"type": "CIRCLE"}, {"max_distance": 0.2}),
        ("KEEP_ON_SHAPE", {"type": "LINE"}, soft),
        ("SNAP_TO_POINTS", None, {"points": [(-1, 0, 0), (0, 0, 0), (1, 0.5, 0), (0, -1, 0)], "snap_range": 0.5}),
        ("LIMIT_ROTATION", None, {**ranges, "limit_behaviour": "SLOW_DOWN"}),
        ("LIMIT_CONE", None, {}),
        ("SNAP_ANGLE", None, {"angle_step": (0, 0, radians(30))}),
    ]
    for number, (kind, geometry, settings) in enumerate(samples):
        stand = _empty("Stand", (3.4 * (number % 4 - 1.5), 0, 2.9 * (1 - number // 4)))
        stand.rotation_euler = (0.45, 0, 0)
        turned = _empty("Turned", (0, 0, 0), stand)
        turned.rotation_euler.z = 0.5
        owner = _empty(kind, (0, 0, 0), turned)
        owner.empty_display_size = 0.8 if kind == "KEEP_ON_SHAPE" else 1.2
        tether.add(owner, kind, **settings, **({"geometry": geometry} if geometry else {}))
    bpy.context.window_manager.tether.outlines = "ALL"
    overlay = window.area.spaces.active.overlay
    overlay.show_extras = overlay.show_ortho_grid = overlay.show_text = False
    overlay.show_axis_x = overlay.show_axis_z = False
    window.area.spaces.active.show_gizmo = False
    yield from save_view(window, path, "ORTHO", eye=(-0.2, -11, 0.5), target=(-0.2, 0, 0.5), has_sidebar=False)


def _empty(name: str, location: tuple, parent: Any = None) -> Any:
    made = bpy.data.objects.new(name, None)
    made.location, made.parent, made.empty_display_type, made.empty_display_size = location, parent, "SPHERE", 0.15
    bpy.context.scene.collection.objects.link(made)
    return made


def save_view(window: Any, path: str, projection: str, *, has_sidebar: bool = True, **view: Any) -> Iterator[None]:
    overlay = window.area.spaces.active.overlay
    overlay.show_cursor = overlay.show_relationship_lines = False
    window.set_view(projection, **view)
    window.move((window.area.x + 200, window.area.y + 20))
    if has_sidebar:
        yield from window.open_sidebar("Tether")
    yield
    yield
    window.screenshot(path, window.area)
