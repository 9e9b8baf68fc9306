"""A skinned arm that winds up, squashes, and throws a rubbery punch. Rig Limb turns its two bones into the limb.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, or pose a point.
"""

import math

import bpy
from bl_ext.user_default import tether
from bpy.types import Material, Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Vector

SHOULDER, ELBOW, WRIST = Vector((0, 0, 0)), Vector((1, 0, 0)), Vector((2, 0, 0))
RINGS, SIDES, RADIUS = 48, 24, 0.24
# By frame: where the elbow and the wrist are.
KEYS = {
    1: (ELBOW, WRIST),
    14: ((0.55, -0.1, -0.3), (0.95, -0.2, 0.25)),
    22: ((1.9, -0.2, 0.3), (3.8, -0.5, 0.8)),
    32: ((1.2, 0.1, -0.55), (2.2, -0.6, 0.5)),
    48: (ELBOW, WRIST),
}


def build() -> Scene:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Tether Skinned Limb")
    scene.frame_end = max(KEYS)
    rig = add_skeleton()
    add_sleeve(rig)

    # The whole of the Tether rig: select the bones, press Rig Limb, and change a setting or two.
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.tether.rig_limb(volume=1)
    bpy.ops.object.mode_set(mode="OBJECT")
    for name in ("Upper Arm.L", "Forearm.L"):
        tether.stack(rig.pose.bones[name]).constraints[0].volume_max = 1.3

    points = rig.pose.bones["Forearm Start.L"], rig.pose.bones["Forearm End.L"]
    for frame, places in KEYS.items():
        for point, place in zip(points, places, strict=True):
            point.location = Vector(place) - point.bone.head_local
            point.keyframe_insert("location", frame=frame)
    add_props(scene, rig)
    scene.frame_set(1)
    return scene


def add_skeleton() -> Object:
    bpy.ops.object.armature_add(enter_editmode=True, location=(0, 0, 0))
    rig = bpy.context.object
    rig.name, rig.show_in_front = "Arm Rig", True
    upper, lower = rig.data.edit_bones[0], rig.data.edit_bones.new("Forearm.L")
    upper.name, upper.head, upper.tail = "Upper Arm.L", SHOULDER, ELBOW
    lower.tail, lower.parent, lower.use_connect = WRIST, upper, True
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_sleeve(rig: Object) -> None:
    """Skin a striped tube to the two bones, with weights that blend round the elbow."""
    turns = [math.tau * side / SIDES for side in range(SIDES)]
    places = [WRIST.x * ring / RINGS for ring in range(RINGS + 1)]
    vertices = [(x, RADIUS * math.cos(turn), RADIUS * math.sin(turn)) for x in places for turn in turns]
    edges = [(index, index - index % SIDES + (index + 1) % SIDES) for index in range(RINGS * SIDES)]
    mesh = bpy.data.meshes.new("Sleeve")
    mesh.from_pydata(vertices, [], [(a, b, b + SIDES, a + SIDES) for a, b in edges], shade_flat=False)
    mesh.materials.append(cloth("Blue", (0.05, 0.3, 0.85)))
    mesh.materials.append(cloth("White", (0.9, 0.88, 0.8)))
    for face in mesh.polygons:
        face.material_index = face.index // (4 * SIDES) % 2
    sleeve = bpy.data.objects.new("Sleeve", mesh)
    bpy.context.scene.collection.objects.link(sleeve)
    upper, lower = (sleeve.vertex_groups.new(name=name) for name in ("Upper Arm.L", "Forearm.L"))
    for vertex in mesh.vertices:
        share = (1 + math.tanh(6 * (vertex.co.x - ELBOW.x))) / 2
        upper.add([vertex.index], 1 - share, "REPLACE")
        lower.add([vertex.index], share, "REPLACE")
    sleeve.parent = sleeve.modifiers.new("Armature", "ARMATURE").object = rig


def cloth(name: str, color: tuple[float, float, float]) -> Material:
    material = bpy.data.materials.new(name)
    material.diffuse_color = (*color, 1)
    PrincipledBSDFWrapper(material, is_readonly=False).base_color = color
    return material


def add_props(scene: Scene, rig: Object) -> None:
    """Add a shoulder and a glove, which follow the points without stretching, then light and a camera."""
    red = cloth("Red", (0.85, 0.05, 0.04))
    for name, point, offset, radius, material in (
        ("Shoulder", "Upper Arm Start.L", (-0.1, 0, 0), 0.42, bpy.data.objects["Sleeve"].data.materials[0]),
        ("Glove", "Forearm End.L", (0.18, 0, 0.03), 0.42, red),
        ("Thumb", "Forearm End.L", (0.05, 0, 0.38), 0.19, red),
    ):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=offset)
        prop = bpy.context.object
        prop.name, prop.active_material = name, material
        prop.data.shade_smooth()
        follow = prop.constraints.new("COPY_LOCATION")
        follow.target, follow.subtarget, follow.use_offset = rig, point, True
    bpy.ops.object.light_add(type="SUN", rotation=(0.9, 0, -0.4))
    bpy.context.object.data.energy = 3
    bpy.ops.object.camera_add(location=(1.9, -8.2, 0.3), rotation=(math.pi / 2, 0, 0))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Dusk")
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 480, 240
    scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = 24, False, "Standard"


if __name__ == "__main__":
    build()
