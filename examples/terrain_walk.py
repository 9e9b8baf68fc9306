"""A robot whose walk was keyed on the spot crosses a hill and a flight of stairs, and its tail follows through.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, then sculpt the ground.
"""

import math
from itertools import pairwise

import bpy
from bpy.types import Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix, Vector

CYCLE, CYCLES = 24, 7  # Frames to two steps, and how many of those.
SIDES = {"L": 0.13, "R": -0.13}
COLORS = {"Orange": (0.9, 0.3, 0.04), "Steel": (0.55, 0.6, 0.65), "Navy": (0.02, 0.04, 0.15), "Moss": (0.2, 0.36, 0.12)}
# Each bone's head and tail as (x, z), its parent, and the size, lift and color of the block that it wears.
BODY = {
    "Hips": ((0, 0.92), (0, 1.4), None, (0.28, 0.42, 0.5), 0, "Orange"),
    "Head": ((0, 1.44), (0, 1.7), "Hips", (0.3, 0.28, 0.26), 0, "Steel"),
}
TAIL = [f"Tail.{link}" for link in range(4)]
for link, (parent, name) in enumerate(pairwise(["Hips", *TAIL])):
    BODY[name] = ((-0.14 - 0.15 * link, 1), (-0.29 - 0.15 * link, 1), parent, (0.14, 0.06, 0.06), 0, "Navy")
LIMBS = {
    "Thigh": ((0, 0.92), (0.02, 0.52), "Hips", (0.15, 0.15, 0.42), 0, "Steel"),
    "Shin": ((0.02, 0.52), (0, 0.1), "Thigh", (0.12, 0.12, 0.42), 0, "Orange"),
    "Foot": ((0, 0.1), (0.1, 0.1), "Shin", (0.3, 0.15, 0.1), -0.05, "Navy"),
    "Arm": ((0, 1.36), (0, 0.86), "Hips", (0.1, 0.09, 0.52), 0, "Steel"),
}
# The left side's forward swing in degrees, on every third frame of the cycle. The right is half a cycle behind.
WALK = {
    "Thigh": (21, 17, 5, -9, -15, -2, 22, 28),
    "Shin": (-3, -14, -8, -4, -14, -50, -58, -24),
    "Foot": (-6, -3, 3, 13, 12, 10, 22, 4),
    "Arm": (-22, -16, 0, 16, 22, 16, 0, -16),
}
HIP_DROPS = (-0.035, -0.02, -0.005, -0.015)


def build() -> Scene:
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Terrain Walk"
    scene.frame_end = CYCLE * CYCLES
    ground, rig = add_ground(), add_robot()
    key_walk(rig)

    # The whole of the Tether rig: Travel, Plant Feet and Add Spring.
    tether = bpy.context.window_manager.tether.api
    tether.travel(rig)
    tether.plant_feet(rig, ground, follow=True, lock=True)
    tether.add_spring([rig.pose.bones[name] for name in TAIL], frequency=1.4, damping=0.3, gravity=0.3)

    add_view(scene, rig)
    scene.frame_set(1)
    return scene


def add_ground() -> Object:
    """Add a strip that leads up a hill of 20 degrees, and down a flight of stairs."""
    outline = [(-3, 0), *((0.5 + step / 10, 0.34 * (1 - math.cos(math.pi * step / 30))) for step in range(31))]
    outline += [(4 + 0.4 * step, 0.68 - 0.17 * (step + drop)) for step in range(4) for drop in (0, 1)] + [(12, 0)]
    points = [(x, y, z) for x, height in outline for y, z in ((-1, -0.5), (-1, height), (1, height))]
    faces = [(at, at + 3, at + 4, at + 1) for at in range(len(points) - 3) if at % 3 < 2]
    ground = bpy.data.objects.new("Ground", bpy.data.meshes.new("Ground"))
    ground.data.from_pydata(points, [], faces)
    ground.active_material = paint("Moss")
    bpy.context.collection.objects.link(ground)
    return ground


def add_robot() -> Object:
    """Add a skeleton that faces +X, and one mesh of blocks that is skinned to it."""
    parts = {name: (0, *part) for name, part in BODY.items()}
    for side, y in SIDES.items():
        for name, (head, tail, parent, *block) in LIMBS.items():
            parent_name = parent if parent in BODY else f"{parent}.{side}"
            parts[f"{name}.{side}"] = (2 * y if name == "Arm" else y, head, tail, parent_name, *block)
    bpy.ops.object.armature_add(enter_editmode=True, location=(0, 0, 0))
    rig = bpy.context.object
    rig.name, bones = "Robot Rig", rig.data.edit_bones
    bones.remove(bones[0])
    for name, (y, head, tail, parent, *_) in parts.items():
        bone = bones.new(name)
        bone.head, bone.tail, bone.parent = (head[0], y, head[1]), (tail[0], y, tail[1]), bones.get(parent or "")
        bone.align_roll(Vector((0, -1, 0)).cross(bone.vector))  # So that a turn about X swings it forwards.
        bone.use_connect = bool(parent) and bone.head == bone.parent.tail
    bpy.ops.object.mode_set(mode="OBJECT")

    blocks = []
    for name, (*_, size, lift, color) in parts.items():
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 0))
        block, bone = bpy.context.object, rig.data.bones[name]
        middle = (bone.head_local + bone.tail_local) / 2 + Vector((0, 0, lift))
        block.data.transform(Matrix.LocRotScale(middle, None, size))
        block.vertex_groups.new(name=name).add(range(8), 1, "REPLACE")
        block.active_material = paint(color)
        blocks.append(block)
    for block in blocks:
        block.select_set(True)
    bpy.ops.object.join()
    robot = bpy.context.object
    robot.name = "Robot"
    bevel = robot.modifiers.new("Bevel", "BEVEL")
    bevel.width, bevel.segments = 0.025, 2
    robot.parent = robot.modifiers.new("Armature", "ARMATURE").object = rig
    robot.select_set(False)
    bpy.context.view_layer.objects.active = rig
    return rig


def key_walk(rig: Object) -> None:
    """Key one cycle of a plain FK walk on the spot, which knows nothing of the ground."""
    for count in range(9):
        frame, hips = 1 + count * CYCLE // 8, rig.pose.bones["Hips"]
        hips.location.y = HIP_DROPS[count % 4]
        hips.keyframe_insert("location", frame=frame)
        for name, angles in WALK.items():
            for side, delay in (("L", 0), ("R", 4)):
                bone = rig.pose.bones[f"{name}.{side}"]
                bone.rotation_mode, bone.rotation_euler.x = "XYZ", math.radians(angles[(count + delay) % 8])
                bone.keyframe_insert("rotation_euler", index=0, frame=frame)


def paint(name: str) -> bpy.types.Material:
    if (material := bpy.data.materials.get(f"Robot {name}")) is None:
        material = bpy.data.materials.new(f"Robot {name}")
        material.diffuse_color = (*COLORS[name], 1)
        PrincipledBSDFWrapper(material, is_readonly=False).base_color = COLORS[name]
    return material


def add_view(scene: Scene, rig: Object) -> None:
    """Add light, and a camera that travels with the robot."""
    bpy.ops.object.light_add(type="SUN", rotation=(0.8, 0.5, -0.2))
    bpy.context.object.data.energy = 4
    bpy.ops.object.camera_add(location=(-0.1, -4.6, 1.3), rotation=(math.radians(84), 0, 0))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Sky")
    follow = scene.camera.constraints.new("COPY_LOCATION")
    follow.target, follow.use_offset = rig, True
    scene.camera.data.lens = 70
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 240, 320
    scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = 24, False, "Standard"


if __name__ == "__main__":
    build()
