"""Art for limbs, and the points that rigged pieces follow."""

import math

import bpy
import numpy as np
import tether
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from mathutils import Matrix, Vector
from scenes import empty, link, mesh

FACING_FRONT = (math.pi / 2, 0, 0)


def follow(piece, first, second, **settings):
    return tether.add(piece, "TWO_POINTS", target=first, second_target=second, **settings)


def unit_limb(**settings):
    """A piece that follows points at the origin and at 1 on X."""
    piece, first, second = empty("Piece"), empty("First"), empty("Second", (1, 0, 0))
    follow(piece, first, second, **settings)
    return piece, first, second


def limb_of(piece):
    return tether.stack(piece).constraints[0]


def points_of(piece):
    limb = limb_of(piece)
    references = (limb.target, limb.subtarget), (limb.second_target, limb.second_subtarget)
    return [target.pose.bones[bone] if bone else target for target, bone in references]


def under(matrix, points):
    return np.asarray(points) @ np.asarray(matrix)[:3, :3].T + np.asarray(matrix)[:3, 3]


def camera(name, location, rotation=FACING_FRONT, kind="PERSP"):
    made = link(name, bpy.data.cameras.new(name), location, rotation_euler=rotation)
    made.data.type = kind
    return made


def card(name, start, end, width=0.3, overlap=0.0, origin=(0, 0, 0), normal=(0, 1, 0), **attributes):
    """A rectangle from start to end, with its rotation applied and its origin anywhere."""
    start, end = Vector(start) - Vector(origin), Vector(end) - Vector(origin)
    along = (end - start).normalized()
    start, end, side = start - along * overlap, end + along * overlap, along.cross(Vector(normal)) * width / 2
    corners = [start - side, end - side, end + side, start + side]
    return mesh(name, corners, [(0, 1, 2, 3)], location=origin, **attributes)


def tube(name, start, end, radius=0.15):
    start, end = Vector(start), Vector(end)
    bpy.ops.mesh.primitive_cylinder_add(radius=radius, depth=(end - start).length, location=(start + end) / 2)
    made = bpy.context.object
    made.name, made.rotation_euler = name, (end - start).to_track_quat("Z", "Y").to_euler()
    return made


def image_plane(name, start, end):
    made = card(name, start, end)
    made.data.uv_layers.new()
    made.data.materials.append(material := bpy.data.materials.new(name))
    PrincipledBSDFWrapper(material, is_readonly=False).base_color_texture.image = bpy.data.images.new(name, 8, 2)
    return made


def curve(name, start, end):
    data = bpy.data.curves.new(name, "CURVE")
    data.dimensions, data.bevel_depth = "3D", 0.1
    spline = data.splines.new("POLY")
    spline.points.add(1)
    spline.points.foreach_set("co", (*start, 1, *end, 1))
    return link(name, data)


def grease_pencil(name, start, end):
    return layered(name, {"Lines": (start, end)}, radius=0.01)


def layered(name, strokes, radius=0.15, **attributes):
    """A Grease Pencil object. `strokes` maps the name of each layer to the points of its one stroke."""
    drawings = bpy.data.grease_pencils_v3 if (4, 3) <= bpy.app.version < (5, 0) else bpy.data.grease_pencils
    made = link(name, drawings.new(name), **attributes)
    for layer, places in strokes.items():
        frame = made.data.layers.new(layer).frames.new(1)
        if bpy.app.version < (4, 3):
            stroke = frame.strokes.new()
            stroke.line_width = round(2000 * radius)
            stroke.points.add(len(places), pressure=1)
            stroke.points.foreach_set("co", np.ravel(places))
        else:
            frame.drawing.add_strokes([len(places)])
            for point, place in zip(frame.drawing.strokes[0].points, places, strict=True):
                point.position, point.radius = place, radius
    return made


def parent_in_place(child, parent):
    """Parent an object to an object or a pose bone, as Ctrl P does."""
    bpy.context.view_layer.update()
    child.parent, frame = parent.id_data, parent.id_data.evaluated_get(bpy.context.view_layer.depsgraph)
    matrix = frame.matrix_world
    if parent != parent.id_data:
        child.parent_type, child.parent_bone = "BONE", parent.name
        matrix = matrix @ frame.pose.bones[parent.name].matrix @ Matrix.Translation((0, parent.bone.length, 0))
    child.matrix_parent_inverse = matrix.inverted()


def select(*owners):
    """Select these objects, or in Pose Mode these bones, and make the last active."""
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in [owner.id_data for owner in owners])
    active = bpy.context.view_layer.objects.active = owners[-1].id_data
    if active != owners[-1]:
        bpy.ops.object.mode_set(mode="POSE")
        for bone in active.pose.bones:
            (bone if hasattr(bone, "select") else bone.bone).select = bone in owners


def rig_selected(*pieces, **options):
    select(*pieces)
    assert bpy.ops.tether.rig_limb(**options) == {"FINISHED"}


def pill(name, start, end, radius=0.15, **attributes):
    """A flat shape in the front view, with a round cap about each end."""
    start, end = np.array(start, float), np.array(end, float)
    turns = math.atan2(end[2] - start[2], end[0] - start[0]) + np.linspace(-math.pi / 2, math.pi / 2, 25)
    cap = radius * np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)])
    outline = np.vstack([end + cap, start - cap]) - attributes.get("location", (0, 0, 0))
    return mesh(name, outline.tolist(), [range(len(outline))], **attributes)


def painted_canvas(name, start, end, radius=0.15, size=4, pixels=256, **attributes):
    """An image plane that fills a canvas in the front view, and is transparent but for a pill."""
    made = mesh(name, [(0, 0, 0), (size, 0, 0), (size, 0, size), (0, 0, size)], [range(4)], **attributes)
    made.data.uv_layers.new().uv.foreach_set("vector", (0, 0, 1, 0, 1, 1, 0, 1))
    middles = (np.arange(pixels) + 0.5) * size / pixels
    places = np.stack(np.meshgrid(middles, middles), axis=-1) - np.array(start)[::2]
    span = np.subtract(end, start)[::2]
    along = np.clip(places @ span / (span @ span), 0, 1)[..., None]
    colors = np.ones((pixels, pixels, 4), np.float32)
    colors[..., 3] = np.linalg.norm(places - along * span, axis=-1) < radius
    image = bpy.data.images.new(name, pixels, pixels, alpha=True)
    made.data.materials.append(material := bpy.data.materials.new(name))
    shader = PrincipledBSDFWrapper(material, is_readonly=False)
    shader.base_color_texture.image = image
    alpha = shader.base_color_texture.node_image.outputs["Alpha"]
    material.node_tree.links.new(alpha, shader.node_principled_bsdf.inputs["Alpha"])
    image.pixels.foreach_set(colors.ravel())
    return made


def layer_points(drawing, name):
    """Where a layer's stroke is shown. Later Blenders apply a layer's parent only as they draw."""
    evaluated = drawing.evaluated_get(bpy.context.evaluated_depsgraph_get())
    layer = evaluated.data.layers[name]
    if bpy.app.version < (4, 3):
        return under(evaluated.matrix_world, [point.co for point in layer.active_frame.strokes[0].points])
    above = evaluated.matrix_world
    if parent := layer.parent:
        above = parent.matrix_world @ parent.pose.bones[layer.parent_bone].matrix @ layer.matrix_parent_inverse
    return under(
        above @ layer.matrix_local, [each.position for each in layer.current_frame().drawing.strokes[0].points]
    )
