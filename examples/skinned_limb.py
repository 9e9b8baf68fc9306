"""A skinned arm that winds up and throws a rubbery punch. Rig Limb gives its bones an IK goal.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, or pose the goal.
"""

import math

import bpy
from bpy.types import Material, Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Vector

SHOULDER, ELBOW, WRIST = Vector((0, 0, 0)), Vector((1, 0, -0.1)), Vector((2, 0, 0))
RINGS, SIDES, RADIUS = 48, 24, 0.24
# By frame: where the goal is, and how far it is rolled. Nothing else is keyed.
KEYS = {
    1: (WRIST, 0),
    14: ((1.05, -0.2, 0.35), 0),
    22: ((3.8, -0.5, 0.8), 1.4),
    32: ((1.7, -0.5, 0.2), 0.5),
    48: (WRIST, 0),
}


def build() -> Scene:
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Skinned Limb"
    scene.frame_end = max(KEYS)
    rig = add_skeleton()
    add_sleeve(rig)
    add_props(scene, rig)

    # The whole of the Tether rig: select the bones, and press Rig Limb.
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")
    bpy.ops.tether.rig_limb(control="IK", bendy=True, volume=1)

    goal = bpy.context.active_pose_bone
    goal.rotation_mode = "XYZ"
    for frame, (place, roll) in KEYS.items():
        goal.location, goal.rotation_euler.y = Vector(place) - WRIST, roll
        goal.keyframe_insert("location", frame=frame)
        goal.keyframe_insert("rotation_euler", frame=frame)
    bpy.ops.object.mode_set(mode="OBJECT")
    scene.frame_set(1)
    return scene


def add_skeleton() -> Object:
    bpy.ops.object.armature_add(enter_editmode=True, location=(0, 0, 0))
    rig = bpy.context.object
    rig.name, rig.show_in_front = "Arm Rig", True
    bones = rig.data.edit_bones
    upper, lower, hand = bones[0], bones.new("Forearm.L"), bones.new("Hand.L")
    upper.name, upper.head, upper.tail = "Upper Arm.L", SHOULDER, ELBOW
    lower.tail, lower.parent, lower.use_connect = WRIST, upper, True
    hand.tail, hand.parent, hand.use_connect = WRIST + Vector((0.5, 0, 0)), lower, True
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_sleeve(rig: Object) -> None:
    """Skin a striped tube to the two bones, with weights that blend round the elbow."""
    turns = [math.tau * side / SIDES for side in range(SIDES)]
    places = [WRIST.x * ring / RINGS for ring in range(RINGS + 1)]
    middles = [(x, ELBOW.z * (1 - abs(x - ELBOW.x))) for x in places]
    vertices = [(x, RADIUS * math.cos(turn), z + RADIUS * math.sin(turn)) for x, z in middles for turn in turns]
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
    """Add a shoulder and a glove, then light and a camera."""
    red = cloth("Red", (0.85, 0.05, 0.04))
    for name, bone, place, radius, material in (
        ("Shoulder", "", (-0.1, 0, 0), 0.42, bpy.data.objects["Sleeve"].data.materials[0]),
        ("Glove", "Hand.L", (2.18, 0, 0.03), 0.42, red),
        ("Thumb", "Hand.L", (2.05, 0, 0.38), 0.19, red),
    ):
        bpy.ops.mesh.primitive_uv_sphere_add(radius=radius, location=place)
        prop = bpy.context.object
        prop.name, prop.active_material = name, material
        prop.data.shade_smooth()
        world = prop.matrix_world.copy()
        prop.parent, prop.parent_type, prop.parent_bone = rig, "BONE" if bone else "OBJECT", bone
        prop.matrix_world = world
    bpy.ops.object.light_add(type="SUN", rotation=(0.9, 0, -0.4))
    bpy.context.object.data.energy = 3
    bpy.ops.object.camera_add(location=(1.9, -8.2, 0.3), rotation=(math.pi / 2, 0, 0))
    scene.camera, scene.world = bpy.context.object, bpy.data.worlds.new("Dusk")
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 480, 240
    scene.cycles.samples, scene.cycles.use_denoising, scene.view_settings.view_transform = 24, False, "Standard"


if __name__ == "__main__":
    build()
