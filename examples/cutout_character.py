"""A paper cut-out who stretches up to pick a star. Rig Limb makes each arm and leg.

With Tether installed, open this in Blender's Text Editor and run it: it adds a scene. Play it, or move a point.
"""

import math

import bpy
from bl_ext.user_default import tether
from bpy.types import Object, Scene
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix, Vector

Place = tuple[float, float]  # Across and up, as seen from the front.

COLORS = {
    "Night": (0.016, 0.025, 0.09),
    "Hill": (0.03, 0.16, 0.17),
    "Jumper": (0.9, 0.16, 0.1),
    "Cream": (0.95, 0.86, 0.68),
    "Trousers": (0.12, 0.42, 0.75),
    "Skin": (1, 0.62, 0.4),
    "Blush": (1, 0.32, 0.26),
    "Hair": (0.12, 0.035, 0.02),
    "Gold": (1, 0.72, 0.08),
}
# The joints of the left side. The right is their mirror image.
ARM = (0.36, 1.82), (0.7, 1.5), (0.82, 1.08)
LEG = (0.2, 1.05), (0.27, 0.6), (0.25, 0.16)
STAR = (1.75, 4.45)
# By frame: how far the body rises and leans, then the two hands and the height of the feet.
KEYS = {
    1: (0, 0, ARM[2], (-0.82, 1.08), 0),
    12: (-0.38, -0.12, (0.75, 0.9), (-1.05, 0.95), 0),
    26: (0.85, 0.2, (1.62, 4.2), (-1.2, 2.2), 0),
    32: (0.9, 0.22, (1.62, 4.2), (-1.25, 2.3), 0),
    44: (-0.3, -0.05, (1.0, 1.75), (-0.95, 1.1), 0),
    54: (0.75, 0, (1.0, 3.35), (-1.0, 3.3), 0.85),
    64: (-0.25, 0, (1.05, 1.9), (-1.0, 1.4), 0),
    72: (0, 0.04, (1.0, 2.15), (-0.82, 1.08), 0),
}
PICKED = 32  # The frame from which the star goes with the hand.


def build() -> Scene:
    scene = bpy.context.window.scene = bpy.data.scenes.new("Tether Cut-out")
    scene.frame_end = max(KEYS)
    root = bpy.data.objects.new("Character", None)
    scene.collection.objects.link(root)
    body = add_body(root)
    arms, legs = ([add_limb(part, side, root, body) for side in (1, -1)] for part in ("Arm", "Leg"))
    animate(body, arms, legs, add_scenery(scene))
    scene.frame_set(1)
    return scene


def add_limb(part: str, side: int, root: Object, body: Object) -> list[Object]:
    """Draw and rig an arm or a leg, and return its three points."""
    is_arm, suffix = part == "Arm", ".L" if side > 0 else ".R"
    joints = [(side * x, z) for x, z in (ARM if is_arm else LEG)]
    color, layer, radius = ("Jumper", 1, 0.13) if is_arm else ("Trousers", 5, 0.15)
    # The lower piece stops short, or stretching would push its cap out through the hand or shoe.
    cuff = Vector(joints[2]) + (Vector(joints[1]) - Vector(joints[2])).normalized() * radius / 2
    pieces = [
        cut(f"Upper {part}{suffix}", pill(joints[0], joints[1], radius), color, layer + side / 4, root),
        cut(f"Lower {part}{suffix}", pill(joints[1], cuff, radius), color, layer + 1 + side / 4, root),
    ]

    # The whole of the Tether rig: select the pieces, and press Rig Limb.
    for each in bpy.context.scene.objects:
        each.select_set(each in pieces)
    bpy.ops.tether.rig_limb(volume=0.5)

    upper, lower = (tether.stack(piece).constraints[0] for piece in pieces)
    base, middle, tip = upper.target, upper.second_target, lower.second_target
    # Rig Limb put the outer points on the art's very ends. Move them to the joints as drawn, and rebind.
    for point, (x, z) in zip((base, middle, tip), joints, strict=True):
        point.location.x, point.location.z = x, z
    for piece in pieces:
        tether.bind(piece, "Two Points")

    # Hands and shoes hang from the points, so they do not stretch.
    x, z = joints[2]
    hang(base, body)
    if is_arm:
        cut(f"Hand{suffix}", pill((x, z), (x, z), 0.17), "Skin", -5 + side / 4, tip)
    else:
        cut(f"Shoe{suffix}", pill((x, z - 0.02), (x + side * 0.2, z - 0.02), 0.16), "Cream", 4 + side / 4, tip)
    return [base, middle, tip]


def add_body(root: Object) -> Object:
    body = cut("Body", pill((0, 1.25), (0, 1.65), 0.45), "Jumper", 3, root)
    body.data.transform(Matrix.Translation((0, 0, -1.05)))
    body.location.z = 1.05  # It leans from the hips.
    for z in (1.2, 1.42):
        cut("Stripe", pill((-0.4, z), (0.4, z), 0.05), "Cream", 2.6, body)
    cut("Hair", pill((-0.04, 2.62), (0.04, 2.62), 0.56), "Hair", 0.5, body)
    cut("Tuft", pill((0.02, 3.1), (0.2, 3.3), 0.07), "Hair", 0.4, body)
    cut("Face", pill((-0.07, 2.48), (0.07, 2.48), 0.47), "Skin", 0, body)
    for side in (1, -1):
        cut("Eye", pill((side * 0.2, 2.5), (side * 0.2, 2.58), 0.05), "Hair", -1, body)
        cut("Cheek", pill((side * 0.33, 2.35), (side * 0.37, 2.35), 0.075), "Blush", -1, body)
    cut("Smile", arc((0, 2.35), 0.14, math.pi), "Hair", -1, body)
    return body


def add_scenery(scene: Scene) -> Object:
    """Add the night and a camera, and return the star to pick."""
    cut("Sky", pill((0, 2), (0, 2), 9), "Night", 20)
    cut("Hill", pill((-1, -5), (1, -5), 5.08), "Hill", 15)
    for x, z, size in ((-1.7, 4.2, 0.13), (-0.5, 4.6, 0.08), (-1.95, 2.9, 0.07), (2.3, 3, 0.1), (0.55, 4.3, 0.06)):
        cut("Far Star", star((x, z), size), "Cream", 15)
    scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
    scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.rotation_euler.x = (0.25, -10, 2.3), math.pi / 2
    scene.camera.data.type, scene.camera.data.ortho_scale = "ORTHO", 5.5
    scene.render.engine, scene.view_settings.view_transform = "CYCLES", "Standard"
    scene.render.resolution_x, scene.render.resolution_y = 420, 480
    scene.cycles.max_bounces, scene.cycles.samples, scene.cycles.use_denoising = 0, 12, False
    return cut("Star", star(STAR, 0.4), "Gold", -3)


def animate(body: Object, arms: list[list[Object]], legs: list[list[Object]], prize: Object) -> None:
    for frame, (rise, lean, *hands, lift) in KEYS.items():
        body.location.z, body.rotation_euler.y = 1.05 + rise, lean
        body.keyframe_insert("location", frame=frame)
        body.keyframe_insert("rotation_euler", frame=frame)
        for side, arm, leg, hand in zip((1, -1), arms, legs, hands, strict=True):
            foot = side * (LEG[2][0] + lift / 3), LEG[2][1] + lift
            for (_, middle, tip), rests, end in ((arm, ARM, hand), (leg, LEG, foot)):
                start = body.location.xz + Matrix.Rotation(-lean, 2) @ Vector((side * rests[0][0], rests[0][1] - 1.05))
                span = Vector(end) - start
                # An elbow or a knee bends outwards by whatever slack the limb has.
                length = math.dist(*rests[:2]) + math.dist(*rests[1:])
                bend = math.sqrt(max(length**2 - span.length**2, 0.04)) / 2
                outwards = span.orthogonal().normalized()
                outwards *= math.copysign(1, outwards.dot((side, -0.3)))
                key_place(middle, start + span / 2 + outwards * bend, frame)
                key_place(tip, Vector(end), frame)
        if frame >= PICKED:
            key_place(prize, Vector(hands[0]) - Vector(KEYS[PICKED][2]), frame)


def key_place(mover: Object, place: Vector, frame: int) -> None:
    mover.location.xz = place
    mover.keyframe_insert("location", frame=frame)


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
    if (paper := bpy.data.materials.get(f"{color} Paper")) is None:
        paper = bpy.data.materials.new(f"{color} Paper")
        shader = PrincipledBSDFWrapper(paper, is_readonly=False)
        shader.base_color, shader.emission_color, shader.emission_strength = (0, 0, 0), COLORS[color], 1
        shader.specular = 0
        paper.diffuse_color, paper.cycles.emission_sampling = (*COLORS[color], 1), "NONE"
    mesh.materials.append(paper)
    shape = bpy.data.objects.new(name, mesh)
    bpy.context.scene.collection.objects.link(shape)
    if parent:
        hang(shape, parent)
    return shape


def hang(child: Object, parent: Object) -> None:
    """Parent without moving. The character's root is still at the origin."""
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_basis.inverted()


if __name__ == "__main__":
    build()
