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
    if bpy.app.version < (4, 3):
        made = link(name, bpy.data.grease_pencils.new(name))
        points = made.data.layers.new("Lines").frames.new(1).strokes.new().points
        points.add(2)
        points.foreach_set("co", (*start, *end))
        return made
    made = link(name, getattr(bpy.data, "grease_pencils_v3", bpy.data.grease_pencils).new(name))
    drawing = made.data.layers.new("Lines").frames.new(1).drawing
    drawing.add_strokes([2])
    drawing.attributes["position"].data.foreach_set("vector", (*start, *end))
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
