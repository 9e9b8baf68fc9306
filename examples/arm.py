"""A stretchy IK arm whose hand follows a goal, but never leaves a sphere round the shoulder.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, or pose the goal.
"""

import math

import bpy
from bpy.types import Material, Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix, Vector

tether = bpy.context.window_manager.tether.api

SHOULDER, ELBOW, WRIST = Vector((0, 0, 0)), Vector((0.8, 0, -0.2)), Vector((1.6, 0, 0))
REACH = 2.8
VOLUME = 1.5  # 1 would keep the volume; more exaggerates the thinning.
# Where the goal is, by frame. Nothing else is keyed.
KEYS = {1: WRIST, 13: (1, 0, 0.4), 25: (2.3, 0, 0.9), 37: (3.55, 0, 1.7), 49: (3.65, 0, -1), 73: WRIST}


def build() -> Scene:
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Arm"
    scene.frame_end = max(KEYS)
    skin, dark = paint("Skin", (1, 0.62, 0.36)), paint("Dark", (0.02, 0.025, 0.05))
    stripes = paint("Red", (0.9, 0.1, 0.09)), paint("White", (0.95, 0.92, 0.85))
    shoulder = ball("Shoulder", SHOULDER, 0.22, stripes[0])
    upper_arm, forearm = sleeve("Upper Arm", SHOULDER, ELBOW, stripes), sleeve("Forearm", ELBOW, WRIST, stripes)
    hand = ball("Hand", WRIST, 0.2, skin)
    hand.data.transform(Matrix.Translation((0.06, 0, 0)))
    upper_arm.parent = forearm.parent = hand.parent = shoulder

    # The whole of the Tether rig. The limit stands above Reach, so the arm bends to where it lets the hand go.
    arm = tether.rig_pieces([upper_arm, forearm, hand], "IK", bendy=True, volume=VOLUME, end_rotation="FOLLOW")
    wrist, goal = arm.pieces[-1], arm.controls[0]
    sphere = {"type": "SPHERE", "radius": REACH}
    tether.move(wrist, tether.add(wrist, "KEEP_IN_VOLUME", source="TARGET", target=shoulder, geometry=sphere), 0)

    for frame, place in KEYS.items():
        goal.location = Vector(place) - WRIST
        goal.keyframe_insert("location", frame=frame)
    follow = ring("Goal", 0.32, 0.03, paint("Goal", (1, 0.7, 0.05), flat=True)).constraints.new("COPY_LOCATION")
    follow.target, follow.subtarget = goal.id_data, goal.name
    add_body(skin, dark)
    add_stage(scene)
    scene.frame_set(1)
    return scene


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


def sleeve(name: str, start: Vector, end: Vector, stripes: tuple[Material, Material]) -> Object:
    """Make a striped tube from start to end, with its origin at the start."""
    rings, sides = 24, 32
    turns = [math.tau * side / sides for side in range(sides)]
    square, vertices = (end - start).normalized().cross(Vector((0, 1, 0))), []
    for index in range(rings + 1):
        middle = start.lerp(end, index / rings)
        # The rings stand upright at the elbow, so that the two tubes meet.
        up = square.lerp(Vector((0, 0, 1)), 1 - (middle - ELBOW).length / (end - start).length)
        vertices += [middle - start + 0.17 * (Vector((0, math.cos(turn), 0)) + up * math.sin(turn)) for turn in turns]
    edges = [(index, index - index % sides + (index + 1) % sides) for index in range(rings * sides)]
    bpy.ops.object.add(type="MESH", location=start)
    tube = finish(name, *stripes)
    tube.data.from_pydata(vertices, [], [(a, b, b + sides, a + sides) for a, b in edges], shade_flat=False)
    for face in tube.data.polygons:
        face.material_index = face.index // (4 * sides) % 2
    return tube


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
