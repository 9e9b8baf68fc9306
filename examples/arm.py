"""A stretchy two-segment arm whose hand follows a goal, but never leaves a sphere round the shoulder.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, or move the Goal.
"""

import math

import bpy
from bl_ext.user_default import tether
from bpy.types import Material, Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix, Vector

SHOULDER, ELBOW, HAND = Vector((0, 0, 0)), Vector((0.6, 0, -0.35)), Vector((1.2, 0, 0.05))
REACH = 2.8
VOLUME = 1.5  # 1 would keep the volume; more exaggerates the thinning.
# By frame: where the goal is, and how far the elbow hangs below the line from shoulder to hand.
KEYS = {
    1: (HAND, 0.375),
    13: ((1.9, 0, 0.55), 0.3),
    25: ((2.56, 0, 1.134), 0.1),
    37: ((3.55, 0, 1.7), 0.05),
    49: ((3.65, 0, -1.0), 0.05),
    73: (HAND, 0.375),
}


def build() -> Scene:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Tether Arm")
    scene.frame_end = max(KEYS)
    skin, dark = paint("Skin", (1, 0.62, 0.36)), paint("Dark", (0.02, 0.025, 0.05))
    stripes = paint("Red", (0.9, 0.1, 0.09)), paint("White", (0.95, 0.92, 0.85))
    shoulder = ball("Shoulder", SHOULDER, 0.15, skin)
    elbow = ball("Elbow", ELBOW, 0.1, skin)
    hand = ball("Hand", HAND, 0.17, skin)
    upper_arm = segment("Upper Arm", SHOULDER, ELBOW, stripes)
    forearm = segment("Forearm", ELBOW, HAND, stripes)
    goal = ring("Goal", 0.27, 0.03, paint("Goal", (1, 0.7, 0.05), flat=True))
    animate(goal, elbow, hand)
    scene.frame_set(1)

    # The whole of the Tether rig.
    tether.add(hand, "KEEP_IN_VOLUME", source="TARGET", target=shoulder, geometry={"type": "SPHERE", "radius": REACH})
    tether.add(upper_arm, "TWO_POINTS", target=shoulder, second_target=elbow, volume=VOLUME, volume_mode="ROUND")
    tether.add(forearm, "TWO_POINTS", target=elbow, second_target=hand, volume=VOLUME, volume_mode="ROUND")

    add_body(skin, dark)
    add_stage(scene)
    return scene


def animate(goal: Object, elbow: Object, hand: Object) -> None:
    hand.constraints.new("COPY_LOCATION").target = goal
    # The elbow stands half way between its own location and the hand, wherever Tether has put that.
    halfway = elbow.constraints.new("COPY_LOCATION")
    halfway.target, halfway.influence = hand, 0.5
    for frame, (place, hang) in KEYS.items():
        goal.location, elbow.location = place, (0, 0, -2 * hang)
        goal.keyframe_insert("location", frame=frame)
        elbow.keyframe_insert("location", frame=frame)


def paint(name: str, color: tuple[float, float, float], *, flat: bool = False) -> Material:
    """Make a material. A flat one shows its colour whatever the light."""
    material = bpy.data.materials.new(name)
    shader = PrincipledBSDFWrapper(material, is_readonly=False)
    shader.base_color, shader.specular = (0, 0, 0) if flat else color, 0
    shader.emission_color, shader.emission_strength = color, 1 if flat else 0.3
    material.cycles.emission_sampling = "NONE"  # It glows, but lights nothing else.
    material.diffuse_color = (*color, 1)
    return material


def finish(name: str, *materials: Material) -> Object:
    """Name and paint the object that was just added."""
    added = bpy.context.object
    added.name = name
    for material in materials:
        added.data.materials.append(material)
    return added


def ball(name: str, place: Vector | tuple[float, ...], radius: float, *materials: Material) -> Object:
    bpy.ops.mesh.primitive_uv_sphere_add(segments=48, ring_count=28, radius=radius, location=place)
    bpy.ops.object.shade_smooth()
    return finish(name, *materials)


def segment(name: str, start: Vector, end: Vector, stripes: tuple[Material, Material]) -> Object:
    """Make a striped sleeve that lies from start to end."""
    sleeve = ball(name, (start + end) / 2, 1, *stripes)
    for face in sleeve.data.polygons:
        face.material_index = math.floor(math.acos(face.center.z) / math.pi * 14 + 1) // 2 % 2
    sleeve.data.transform(Matrix.Diagonal((0.22, 0.22, (end - start).length / 2, 1)))
    sleeve.rotation_euler = (end - start).to_track_quat("Z", "Y").to_euler()
    return sleeve


def ring(name: str, radius: float, thickness: float, material: Material) -> Object:
    bpy.ops.mesh.primitive_torus_add(
        major_radius=radius, minor_radius=thickness, major_segments=128, rotation=(math.pi / 2, 0, 0)
    )
    return finish(name, material)


def add_body(skin: Material, dark: Material) -> None:
    ball("Body", (-0.38, 0.3, -0.55), 0.55, paint("Shirt", (0.12, 0.3, 0.9))).scale.z = 1.55
    ball("Head", (-0.38, 0.2, 0.68), 0.45, skin)
    for x in (-0.3, -0.08):
        ball("Eye", (x, -0.25, 0.76), 0.045, dark).scale.z = 1.6


def add_stage(scene: Scene) -> None:
    """Add a picture of the limit, a backdrop, a light and a camera."""
    facing_camera = (math.pi / 2, 0, 0)
    ring("Limit", REACH, 0.018, paint("Limit", (0.1, 0.8, 0.65), flat=True)).location.y = 0.9
    bpy.ops.mesh.primitive_circle_add(
        vertices=128, radius=REACH, fill_type="NGON", location=(0, 1, 0), rotation=facing_camera
    )
    finish("Reach", paint("Reach", (0.018, 0.06, 0.075), flat=True))
    bpy.ops.mesh.primitive_plane_add(size=14, location=(0, 1.1, 0), rotation=facing_camera)
    finish("Backdrop", paint("Backdrop", (0.012, 0.016, 0.03), flat=True))
    bpy.ops.object.light_add(type="SUN", location=(0, -4, 4), rotation=(0.95, 0, 0.5))
    sun = bpy.context.object.data
    sun.energy, sun.use_shadow = 2.4, False
    bpy.ops.object.camera_add(location=(1.55, -10, 0.4), rotation=facing_camera)
    scene.camera = bpy.context.object
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 5.5
    scene.render.resolution_x = scene.render.resolution_y = 400
    scene.render.engine = "CYCLES"
    scene.cycles.samples, scene.cycles.max_bounces, scene.cycles.use_denoising = 16, 0, False
    scene.view_settings.view_transform = "Standard"


if __name__ == "__main__":
    build()
