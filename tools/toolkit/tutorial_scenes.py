"""The scenarios that follow the tutorials, for tools/screenshots.py. Each saves two pictures in a folder."""

import runpy
from collections.abc import Iterator
from math import radians
from typing import Any

import bpy
import tether
from tether.operators.selection import set_selected

from toolkit import ROOT
from toolkit.screenshot_scenes import save_view


def character(window: Any, folder: str) -> Iterator[None]:
    """The example's robot stands in for an import, with elbows and hands."""
    example = runpy.run_path(str(ROOT / "examples" / "terrain_walk.py"))
    example["LIMBS"] |= {
        "Arm": ((0, 1.36), (-0.02, 1.1), "Hips", (0.1, 0.09, 0.28), 0, "Steel"),
        "Forearm": ((-0.02, 1.1), (0, 0.84), "Arm", (0.08, 0.08, 0.26), 0, "Steel"),
        "Hand": ((0, 0.84), (0, 0.72), "Forearm", (0.11, 0.09, 0.12), 0, "Navy"),
    }
    with window.context():
        example["key_walk"](rig := example["add_robot"]())
        rig.select_set(True)
        bpy.ops.tether.rig_character()
    for frame, shift in ((1, (0, 0, 0)), (25, (0, 0, 0)), (13, (0.5, 0, 0.35))):
        bpy.context.scene.frame_set(frame)
        yield from _pose(window, "Hand Goal.R", shift)
        rig.pose.bones["Hand Goal.R"].keyframe_insert("location")
    view = {"eye": (1.3, -2.6, 1.3), "target": (0.4, 0.1, 0.9)}
    yield from save_view(window, f"{folder}/tutorial_character_hand.png", "PERSP", **view)

    with window.context():
        _select(rig.name)
        bpy.context.scene.frame_end = 150
        bpy.ops.tether.travel()
        _select(example["add_ground"]().name, rig.name)
        bpy.ops.tether.plant_feet("INVOKE_DEFAULT")
    bpy.context.scene.frame_set(50)
    view = {"eye": (2.9, -4.2, 1.8), "target": (3, 0, 1.2)}
    yield from save_view(window, f"{folder}/tutorial_character_hill.png", "PERSP", **view)


def cutout(window: Any, folder: str) -> Iterator[None]:
    runpy.run_path(str(ROOT / "examples" / "cutout_art.py"))["build"]()
    yield
    limbs = "Thigh.R Shin.R Shoe.R", "Thigh.L Shin.L Shoe.L", "Arm.R Hand.R", "Arm.L Hand.L", "Head", "Hat"
    view = {"eye": (1, -7, 1.8), "target": (1, 0, 1.8)}
    for limb in limbs:
        with window.context():
            _select(*limb.split())
            bpy.ops.tether.rig_limb("INVOKE_DEFAULT")
        if limb == limbs[0]:
            yield from _pose(window, "Shoe Goal.R", (0.5, 0, 0.4))
            yield from save_view(window, f"{folder}/tutorial_cutout_leg.png", "ORTHO", **view)
            yield from _pose(window, "Shoe Goal.R", (-0.5, 0, -0.4))
    with window.context():
        bpy.ops.tether.add_spring()
        _select("Hand.R", "Fist.R")
        bpy.ops.tether.swap_drawings("INVOKE_DEFAULT")
        bpy.ops.object.mode_set(mode="POSE")
    for name, shift in (("Body", (0, 0, -0.35)), ("Swap Hand.R", (-1, 0, 0)), ("Hand Goal.R", (0.85, 0, 0.7))):
        yield from _pose(window, name, shift)
    yield from save_view(window, f"{folder}/tutorial_cutout_pose.png", "ORTHO", **view)


def board(window: Any, folder: str) -> Iterator[None]:
    view = {"eye": (3, -10, 1.2), "target": (3, 0, 1.2)}
    window.set_view("ORTHO", **view)
    with window.context():
        bpy.ops.mesh.primitive_monkey_add()
        head = bpy.context.object
        head.shape_key_add(name="Basis")
        for vertex in (squash := head.shape_key_add(name="Key 1")).data:
            vertex.co.z /= 2
        slider = _control("SLIDER", (2, 0, 0.5))
        bpy.ops.tether.drive_shape_key(value="PROGRESS", object=head.name, shape_key=squash.name)
    slider.location.x = 0.8
    yield from save_view(window, f"{folder}/tutorial_board_slider.png", "ORTHO", **view)

    with window.context():
        stick = _control("JOYSTICK", (2.5, 0, -0.8))
        for value, channel in (("X", "rotation_euler"), ("Y", "location")):
            tether.add_driver(stick, "Keep on Shape", value, head, channel, 2)
        bpy.ops.mesh.primitive_cone_add(location=(0, 0, 0))
        for frame, height in ((1, 4), (20, 1.8)):
            bpy.context.object.location.z = height
            bpy.context.object.keyframe_insert("location", frame=frame)
        dial = _control("DIAL", (2.5, 0, 1.8))
        bpy.ops.tether.drive_clip(value="ANGLE", object="Cone", clip="ConeAction", end=270)
    slider.location.x, stick.location.x, dial.rotation_euler.z = 0.1, 0.25, radians(230)
    yield from save_view(window, f"{folder}/tutorial_board.png", "ORTHO", **view)


def _select(*names: str) -> None:
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for each in bpy.context.view_layer.objects:
        each.select_set(each.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[-1]]


def _pose(window: Any, name: str, shift: tuple[float, float, float]) -> Iterator[None]:
    """Select one bone, and move it as G does."""
    with window.context():
        rig = bpy.context.object
        for bone in rig.pose.bones:
            set_selected(bone, bone.name == name)
        rig.data.bones.active = rig.data.bones[name]
        bpy.ops.transform.translate(value=shift)
    yield


def _control(kind: str, place: tuple[float, float, float]) -> Any:
    bpy.context.scene.cursor.location = place
    bpy.ops.tether.add_control(type=kind)
    return bpy.context.object
