"""A cut-out who walks over a hill for a cup, and turns back: once as image planes, and once as one drawing.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene for each. Play or pose them.
"""

import math
from itertools import accumulate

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
HIPS, CUP = (0, 0, 1.25), (5.8, 1.42)
CANVAS, PIXELS = ((-0.8, 0.8), (-0.1, 3.9)), 100  # What each picture covers, and its pixels to the metre.
HILL = [(x / 10, 0.55 * math.exp(-(((x / 10 - 2.4) / 1.3) ** 2))) for x in range(-30, 91)]
STEP, STEP_FRAMES = 0.8, 8
GRAB, TURN, BACK = 68, 84, 90  # The frames at which he takes the cup, turns round and sets off again.


def build(is_grease_pencil: bool = False) -> Scene:
    bpy.ops.scene.new()
    scene = bpy.context.scene
    scene.name = "Tether Drawing" if is_grease_pencil else "Tether Cut-out"
    add_scenery(scene)
    hill = cut("Hill", [*HILL, (9, -2), (-3, -2)], "Hill", 15)
    cup = add_cup()
    art = draw_layers(artwork()) if is_grease_pencil else draw_planes(artwork())

    def pieces(*names: str) -> tuple[list[Object], tuple[str, ...]]:
        return ([art], names) if is_grease_pencil else ([art[name] for name in names], ())

    named = {}  # Bones are named after the art, which Blender numbers if the file has such names already.

    def rig_limb(control: str, *names: str, **settings: object) -> Object:
        objects, layers = pieces(*names)
        limb = tether.rig_pieces(objects, control, layers=layers, **settings)
        named[names[-1]], named[names[-1].replace(".", " Goal.")] = limb.pieces[-1].name, limb.controls[0].name
        named.setdefault("Body", limb.pieces[0].parent.name)
        return limb.pieces[0].id_data

    # The whole rig. Each call is one button in the sidebar.
    for side in (".L", ".R"):
        rig_limb("IK", f"Thigh{side}", f"Shin{side}", f"Shoe{side}")
    for side in (".L", ".R"):
        rig_limb("HOSE", f"Arm{side}", f"Hand{side}", end_rotation="FOLLOW")
    rig_limb("FK", "Head")
    rig = rig_limb("FK", "Hat")
    knob = tether.swap_drawings(*pieces("Hand.R", "Fist.R"))
    bones = {part: rig.pose.bones[name] for part, name in named.items()}
    tether.add_spring(bones["Hat"], "TAIL", frequency=1.6, damping=0.25)

    animate(bones, knob)
    scene.frame_set(GRAB)
    tether.attach_here(cup, bones["Hand.R"])
    scene.frame_set(TURN)
    tether.turn_round(rig)
    scene.frame_set(1)
    tether.plant_feet(rig, hill, follow=True, lock=True)
    return scene


def animate(bones: dict[str, PoseBone], knob: PoseBone) -> None:
    """Key him as if the ground were flat, and as if he never turned: forwards is the way that he faces."""
    there = walk(bones, start=1, place=0, steps=6)
    near, far = bones["Hand Goal.R"], bones["Hand Goal.L"]
    for frame, lean, hand in ((GRAB - 2, 0.12, (0.88, 0.5)), (GRAB, 0.12, (0.88, 0.5)), (GRAB + 10, -0.05, (0.7, 1))):
        key(near, frame, there + hand[0], hand[1])
        key(far, frame, there - 2 * lean, 0.15)
        for name in ("Body", "Head"):
            key(bones[name], frame, tilt=lean)
    for frame, stop in ((GRAB - 1, 0), (GRAB, tether.stack(knob).constraints[0].geometry.end[0])):
        knob.location.x = stop
        knob.keyframe_insert("location", index=0, frame=frame)
    walk(bones, start=BACK, place=there, steps=3, has_cup=True)
    bpy.context.scene.frame_end = BACK + 6 * STEP_FRAMES


def walk(bones: dict[str, PoseBone], start: int, place: float, steps: int, has_cup: bool = False) -> float:
    """Key some steps from a stand to a stand, and return where they end."""
    prints = [place, *accumulate([STEP] * steps, initial=place), place + steps * STEP]
    for index in range(len(prints) - 1):
        frame, (back, front) = start + index * STEP_FRAMES, prints[index : index + 2]
        swinging, standing = (".R", ".L") if index % 2 else (".L", ".R")
        poses = [(frame, back, 0, 0, (back + front) / 2, (back - front) / 6 - 0.03)]
        if ahead := prints[index + 2 : index + 3]:
            passing = (back + 2 * front + ahead[0]) / 4
            poses.append((frame + STEP_FRAMES // 2, (back + ahead[0]) / 2, 0.22, 0.3, passing, -0.02))
        for time, foot, lift, tilt, hips, dip in poses:
            key(bones[f"Shoe Goal{swinging}"], time, foot, lift, tilt)
            key(bones[f"Shoe Goal{standing}"], time, front, 0, 0)
            key(bones["Body"], time, hips, dip, 0)
            key(bones["Head"], time, tilt=-dip)
            for side, other in ((swinging, front), (standing, foot)):  # An arm swings with the other side's leg.
                across, up = (0.7, 0.9) if has_cup and side == ".R" else (1.2 * (other - hips), 0.12 - dip)
                key(bones[f"Hand Goal{side}"], time, hips + across, up)
    return prints[-1]


def key(control: PoseBone, frame: int, across: float | None = None, up: float = 0, tilt: float | None = None) -> None:
    """Key a control, from where it is drawn. It tilts forwards."""
    if across is not None:
        control.location = across, 0, up
        control.keyframe_insert("location", frame=frame)
    if tilt is not None:
        into_picture = control.bone.matrix_local[1]  # The body's Y points that way, and any other bone's X.
        axis = int(abs(into_picture[1]) > 0.5)
        control.rotation_euler[axis] = tilt * into_picture[axis]
        control.keyframe_insert("rotation_euler", index=axis, frame=frame)


def artwork() -> dict[str, list[Stroke]]:
    """Return the strokes of each layer, from the back to the front."""
    body = [((0, 1.42), (0, 1.88), 0.38, "Jumper")]
    body += [((-0.33, height), (0.33, height), 0.045, "Cream") for height in (1.45, 1.67)]
    head = [((-0.06, 2.7), (0.02, 2.72), 0.5, "Hair")]
    head += [((0.1, 2.58), (0.18, 2.58), 0.41, "Skin"), ((0.02, 2.46), (0.06, 2.46), 0.075, "Blush")]
    head += [((x, 2.62), (x, 2.7), 0.045, "Hair") for x in (0.17, 0.44)]
    head += [((0.23, 2.42), (0.31, 2.38), 0.02, "Hair"), ((0.31, 2.38), (0.4, 2.42), 0.02, "Hair")]
    hat = [((0, 3.3), (0, 3.6), 0.24, "Gold"), ((-0.2, 3.28), (0.2, 3.28), 0.06, "Jumper")]
    hat += [((-0.45, 3.15), (0.45, 3.15), 0.08, "Gold")]
    fist = {"Fist.R": [((-0.08, 0.97), (-0.08, 0.95), 0.15, "Skin"), ((-0.1, 0.94), (-0.02, 0.94), 0.012, "Blush")]}
    legs = leg(".L", 0.12, "Far Trousers", "Far Shoe") | leg(".R", -0.12, "Trousers", "Cream")
    middle = {"Body": body, "Head": head, "Hat": hat}
    return arm(".L", 0.1, "Far Sleeve") | legs | middle | arm(".R", -0.08, "Near Sleeve") | fist


def arm(side: str, x: float, color: str) -> dict[str, list[Stroke]]:
    fingers = [((x, 0.97), (x + spread, 0.74 + abs(spread) / 2), 0.045, "Skin") for spread in (-0.11, 0, 0.11)]
    return {
        f"Arm{side}": [((x, 2), (x, 1.02), 0.09, color)],
        f"Hand{side}": [((x, 1.01), (x, 0.95), 0.115, "Skin"), *fingers],
    }


def leg(side: str, x: float, color: str, shoe: str) -> dict[str, list[Stroke]]:
    return {
        f"Thigh{side}": [((x, 1.25), (x, 0.72), 0.135, color)],
        f"Shin{side}": [((x, 0.72), (x, 0.2), 0.135, color)],
        f"Shoe{side}": [((x, 0.16), (x + 0.24, 0.16), 0.16, shoe)],
    }


def add_cup() -> Object:
    x, z = CUP
    cut("Post", [(x - 0.15, 0), (x + 0.15, 0), (x + 0.22, z - 0.17), (x - 0.22, z - 0.17)], "Far Shoe", 16)
    return cut(
        "Cup", [(x - 0.12, z - 0.17), (x + 0.12, z - 0.17), (x + 0.2, z + 0.22), (x - 0.2, z + 0.22)], "Cream", 1
    )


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
    for name, plane in planes.items():
        if parent := {"Body": None, "Hat": planes["Head"]}.get(name, body):
            plane.parent, plane.matrix_parent_inverse = parent, parent.matrix_basis.inverted()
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
    cut("Sky", pill((3, 2), (3, 2), 9), "Night", 20)
    for x, z, size in ((-0.5, 4.2, 0.13), (0.9, 4.5, 0.08), (3.7, 3.9, 0.07), (6.2, 3.2, 0.1), (5.4, 4.5, 0.16)):
        cut("Star", star((x, z), size), "Cream", 17)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler.x = (2.8, -10, 2.25), math.pi / 2
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 7.8
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x, scene.render.resolution_y = 640, 440
    scene.cycles.max_bounces, scene.cycles.transparent_max_bounces = 0, 32
    scene.cycles.samples, scene.cycles.use_denoising = 12, False


def face_the_art(scene: Scene, x: float) -> None:
    for space in (area.spaces.active for screen in bpy.data.screens for area in screen.areas if area.type == "VIEW_3D"):
        space.shading.light, space.shading.color_type = "FLAT", "TEXTURE"  # Or the pictures are blank cards.
        view = space.region_3d
        view.view_perspective, view.view_rotation = "ORTHO", scene.camera.rotation_euler.to_quaternion()
        view.view_location, view.view_distance = (x, 0, 1.8), 7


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
    face_the_art(build(), 2.8)
