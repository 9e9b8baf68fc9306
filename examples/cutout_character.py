"""A cut-out who walks, crouches and reaches for a star: once as image planes, and once as one Grease Pencil object.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene for each. Play or pose them.
"""

import math

import bpy
import numpy as np
from bpy.types import Material, Object, PoseBone, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix

tether = bpy.context.window_manager.tether.api

Place = tuple[float, float]  # Across and up, as seen from the front.
Stroke = tuple[Place, Place, float, str]  # Its two ends, its radius and its color.

COLORS = {
    "Night": (0.016, 0.025, 0.09),
    "Hill": (0.03, 0.16, 0.17),
    "Jumper": (0.9, 0.16, 0.1),
    "Near Sleeve": (1, 0.3, 0.13),
    "Far Sleeve": (0.55, 0.07, 0.05),
    "Trousers": (0.12, 0.42, 0.75),
    "Far Trousers": (0.06, 0.22, 0.48),
    "Cream": (0.95, 0.86, 0.68),
    "Far Shoe": (0.55, 0.48, 0.38),
    "Skin": (1, 0.62, 0.4),
    "Blush": (1, 0.32, 0.26),
    "Hair": (0.12, 0.035, 0.02),
    "Gold": (1, 0.72, 0.08),
}
HIPS, STAR = (0, 0, 1.25), (3.45, 4.15)
CANVAS, PIXELS = ((-0.8, 0.8), (-0.1, 3.5)), 120  # What each picture covers, and its pixels to the metre.
LIMBS = {"Arm": ("Upper Arm", "Forearm", "Hand"), "Leg": ("Thigh", "Shin", "Shoe")}
# By frame, from where they are drawn: the hips and the two feet (across, up, tilt), then the two hands (across, up).
KEYS = {
    1: ((0, 0, 0), (0, 0, 0), (0, 0, 0), (0, 0), (0, 0)),
    7: ((0.15, -0.02, 0.04), (0.3, 0.25, 0.3), (0, 0, 0), (0, 0.03), (0.35, 0.05)),
    13: ((0.5, -0.14, 0.06), (1.05, 0, 0), (0, 0, 0), (0.05, 0.08), (1.05, 0.15)),
    19: ((0.95, -0.02, 0.06), (1.05, 0, 0), (0.7, 0.3, 0.5), (1, 0.02), (1, 0.02)),
    25: ((1.35, -0.12, 0.06), (1.05, 0, 0), (1.75, 0, 0), (1.95, 0.2), (0.85, 0.1)),
    31: ((1.7, -0.02, 0.03), (1.5, 0.28, 0.4), (1.75, 0, 0), (1.85, 0.05), (1.65, 0.03)),
    37: ((1.8, 0, 0), (1.75, 0, 0), (1.75, 0, 0), (1.8, 0), (1.8, 0)),
    47: ((1.55, -0.62, 0.4), (1.75, 0, 0), (1.75, 0, 0), (1.35, -0.4), (2.35, -0.3)),
    53: ((1.8, -0.1, 0.15), (1.75, 0, 0), (1.75, 0, 0), (2.75, 1), (1.7, 0)),
    59: ((2, 0.55, -0.05), (1.75, 0, 0), (1.75, 0, 0), (3.4, 2.7), (1.3, 0.9)),
    67: ((2.02, 0.6, -0.06), (1.75, 0, 0), (1.75, 0, 0), (3.42, 2.72), (1.25, 1)),
    74: ((1.85, 0, 0.05), (1.75, 0, 0), (1.75, 0, 0), (2.6, 0.7), (1.7, 0.05)),
    82: ((1.8, 0, 0), (1.75, 0, 0), (1.75, 0, 0), (1.8, 0), (1.8, 0)),
}


def build(is_grease_pencil: bool = False) -> Scene:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Tether Drawing" if is_grease_pencil else "Tether Cut-out")
    scene.frame_end = max(KEYS)
    add_scenery(scene)
    art = draw_layers(artwork()) if is_grease_pencil else draw_planes(artwork())

    # The whole of the Tether rig: Rig Limb on each arm and leg.
    goals = []
    for part, side in (("Leg", ".R"), ("Leg", ".L"), ("Arm", ".R"), ("Arm", ".L")):
        names = [name + side for name in LIMBS[part]]
        settings = {"volume": 0.5, "end_rotation": "FOLLOW" if part == "Arm" else "TARGET"}
        if is_grease_pencil:
            limb = tether.rig_pieces([art], "IK", layers=names, **settings)
        else:
            limb = tether.rig_pieces([art[name] for name in names], "IK", **settings)
        # He would walk past his poles. Without one, a limb bends to the side that it is drawn on.
        limb.constraints[0].pole_target = None
        goals.append(limb.controls[0].name)

    bones = limb.pieces[0].id_data.pose.bones
    animate([limb.pieces[0].parent, *(bones[name] for name in goals)])
    scene.frame_set(1)
    return scene


def animate(controls: list[PoseBone]) -> None:
    for frame, poses in KEYS.items():
        for control, (across, up, *tilt) in zip(controls, poses, strict=True):
            control.location = across, 0, up
            control.keyframe_insert("location", frame=frame)
            if tilt:  # The hips' Y points into the picture, and a goal's X does.
                axis = int(control == controls[0])
                control.rotation_euler[axis] = tilt[0]
                control.keyframe_insert("rotation_euler", index=axis, frame=frame)


def artwork() -> dict[str, list[Stroke]]:
    """Return the strokes of each layer, from the back to the front."""
    body = [((0, 1.42), (0, 1.88), 0.38, "Jumper")]
    body += [((-0.33, height), (0.33, height), 0.045, "Cream") for height in (1.45, 1.67)]
    body += [((-0.06, 2.76), (0.02, 2.78), 0.52, "Hair"), ((-0.05, 3.2), (-0.22, 3.4), 0.06, "Hair")]
    body += [((0.1, 2.62), (0.18, 2.62), 0.41, "Skin"), ((0.02, 2.5), (0.06, 2.5), 0.075, "Blush")]
    body += [((x, 2.66), (x, 2.74), 0.045, "Hair") for x in (0.17, 0.44)]
    body += [((0.23, 2.46), (0.31, 2.42), 0.02, "Hair"), ((0.31, 2.42), (0.4, 2.46), 0.02, "Hair")]
    far = arm(".L", 0.1, "Far Sleeve") | leg(".L", 0.12, "Far Trousers", "Far Shoe")
    return far | leg(".R", -0.12, "Trousers", "Cream") | {"Body": body} | arm(".R", -0.08, "Near Sleeve")


def arm(side: str, x: float, color: str) -> dict[str, list[Stroke]]:
    return {
        f"Upper Arm{side}": [((x, 1.98), (x - 0.07, 1.55), 0.11, color)],
        f"Forearm{side}": [((x - 0.07, 1.55), (x, 1.16), 0.11, color)],
        f"Hand{side}": [((x, 1.13), (x + 0.02, 1.03), 0.15, "Skin")],
    }


def leg(side: str, x: float, color: str, shoe: str) -> dict[str, list[Stroke]]:
    return {
        f"Thigh{side}": [((x, 1.25), (x + 0.06, 0.72), 0.135, color)],
        f"Shin{side}": [((x + 0.06, 0.72), (x, 0.2), 0.135, color)],
        f"Shoe{side}": [((x, 0.16), (x + 0.24, 0.16), 0.16, shoe)],
    }


def draw_planes(layers: dict[str, list[Stroke]]) -> dict[str, Object]:
    """Make an image plane for each layer, as large as the whole canvas, as a paint program's export gives."""
    (left, right), (bottom, top) = CANVAS
    planes = {}
    for index, (name, strokes) in enumerate(layers.items()):
        corners = [(left, bottom), (right, bottom), (right, top), (left, top)]
        planes[name] = plane = cut(name, corners, "Cream", -index)
        plane.data.uv_layers.new().uv.foreach_set("vector", (0, 0, 1, 0, 1, 1, 0, 1))
        plane.data.materials[0] = picture(name, strokes)
    body = planes["Body"]
    body.data.transform(Matrix.Translation(HIPS).inverted())
    body.location = HIPS  # The body leans about its origin.
    for plane in (each for each in planes.values() if each != body):
        plane.parent, plane.matrix_parent_inverse = body, body.matrix_basis.inverted()
    return planes


def picture(name: str, strokes: list[Stroke]) -> Material:
    """Paint strokes on a transparent image, and return a material that shows it."""
    places = np.stack(np.meshgrid(*(np.arange(low + 0.5 / PIXELS, high, 1 / PIXELS) for low, high in CANVAS)), axis=-1)
    pixels = np.full((*places.shape[:2], 4), (*np.power(COLORS[strokes[0][3]], 1 / 2.2), 0), dtype=np.float32)
    for start, end, radius, color in strokes:
        span = np.subtract(end, start)
        along = np.clip((places - start) @ span / (span @ span), 0, 1)[..., None]
        cover = np.clip((radius - np.linalg.norm(places - start - along * span, axis=-1)) * PIXELS + 0.5, 0, 1)
        pixels += cover[..., None] * ((*np.power(COLORS[color], 1 / 2.2), 1) - pixels)
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], alpha=True)
    image.pixels.foreach_set(pixels.ravel())
    image.pack()
    material = paper(name, (1, 1, 1))
    nodes, links = material.node_tree.nodes, material.node_tree.links
    texture, shader = nodes.new("ShaderNodeTexImage"), PrincipledBSDFWrapper(material).node_principled_bsdf
    texture.image = image
    links.new(texture.outputs["Color"], shader.inputs["Emission Color"])
    links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
    return material


def draw_layers(layers: dict[str, list[Stroke]]) -> Object:
    """Make one Grease Pencil object with a layer for each."""
    is_old = bpy.app.version < (4, 3)
    (bpy.ops.object.gpencil_add if is_old else bpy.ops.object.grease_pencil_add)(type="EMPTY", location=HIPS)
    drawing = bpy.context.object
    drawing.name = "Body"
    drawing.data.materials.clear()
    for name, color in COLORS.items():
        drawing.data.materials.append(ink := bpy.data.materials.new(f"{name} Ink"))
        bpy.data.materials.create_gpencil_data(ink)
        ink.grease_pencil.color = (*color, 1)
    for name, strokes in layers.items():
        layer = drawing.data.layers.new(name)
        layer.use_lights, frame = False, layer.frames.new(1)
        for *ends, radius, color in strokes:
            places = [(x, 0, z - HIPS[2]) for x, z in ends]
            if is_old:
                stroke = frame.strokes.new()
                stroke.line_width = round(2000 * radius)
                stroke.points.add(2)
                stroke.points.foreach_set("co", np.ravel(places))
            else:
                frame.drawing.add_strokes([2])
                stroke = frame.drawing.strokes[-1]
                for point, place in zip(stroke.points, places, strict=True):
                    point.position, point.radius, point.opacity = place, radius, 1
            stroke.material_index = list(COLORS).index(color)
    return drawing


def add_scenery(scene: Scene) -> None:
    cut("Sky", pill((0, 2), (0, 2), 9), "Night", 20)
    cut("Ground", pill((-9, -1), (9, -1), 1.02), "Hill", 15)
    cut("Star", star(STAR, 0.4), "Gold", 10)
    for x, z, size in ((-0.5, 4.2, 0.13), (0.7, 4.5, 0.08), (1.1, 3.7, 0.07), (3.6, 2.4, 0.1), (1.7, 4.4, 0.06)):
        cut("Far Star", star((x, z), size), "Cream", 15)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler.x = (1.65, -10, 2.25), math.pi / 2
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 5.3
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x, scene.render.resolution_y = 440, 480
    scene.cycles.max_bounces, scene.cycles.transparent_max_bounces = 0, 16
    scene.cycles.samples, scene.cycles.use_denoising = 12, False


def arc(center: Place, radius: float, start: float) -> list[Place]:
    """Return half a circle, anticlockwise from an angle."""
    angles = (start + math.pi * step / 24 for step in range(25))
    return [(center[0] + radius * math.cos(angle), center[1] + radius * math.sin(angle)) for angle in angles]


def pill(start: Place, end: Place, radius: float) -> list[Place]:
    heading = math.atan2(end[1] - start[1], end[0] - start[0])
    return arc(end, radius, heading - math.pi / 2) + arc(start, radius, heading + math.pi / 2)


def star(center: Place, radius: float) -> list[Place]:
    tips = ((radius / (1 + step % 2), math.pi * step / 5 + 0.2) for step in range(10))
    return [(center[0] + reach * math.sin(angle), center[1] + reach * math.cos(angle)) for reach, angle in tips]


def cut(name: str, outline: list[Place], color: str, layer: float, parent: Object | None = None) -> Object:
    """Cut a shape out of coloured paper. Higher layers lie further back."""
    mesh = bpy.data.meshes.new(name)
    mesh.from_pydata([(x, layer / 100, z) for x, z in outline], [], [range(len(outline))])
    mesh.materials.append(bpy.data.materials.get(f"{color} Paper") or paper(color, COLORS[color]))
    shape = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(shape)
    shape.parent = parent
    return shape


def paper(name: str, color: tuple[float, float, float]) -> Material:
    """Make a material that shows its color whatever the light."""
    material = bpy.data.materials.new(f"{name} Paper")
    shader = PrincipledBSDFWrapper(material, is_readonly=False)
    shader.base_color, shader.emission_color, shader.emission_strength, shader.specular = (0, 0, 0), color, 1, 0
    material.diffuse_color, material.cycles.emission_sampling = (*color, 1), "NONE"
    return material


if __name__ == "__main__":
    build(is_grease_pencil=True)
    build()
