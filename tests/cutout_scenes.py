"""A cut-out character, as shapes, as full-canvas pictures and as the layers of one drawing."""

import bpy
import numpy as np
import tether
from limb_scenes import layer_points, layered, painted_canvas, parent_in_place, pill, under
from mathutils import Matrix
from scenes import shown, shown_vertices

# From the back to the front: the two ends of each piece's stroke.
PIECES = {
    "Thigh": ((2, 0, 1.5), (2, 0, 0.9)),
    "Shin": ((2, 0, 0.9), (2, 0, 0.3)),
    "Shoe": ((2, 0, 0.3), (2.35, 0, 0.3)),
    "Body": ((2, 0, 1.6), (2, 0, 2.5)),
    "Head": ((2, 0, 2.65), (2, 0, 2.95)),
    "Arm": ((2.1, 0, 2.4), (3.3, 0, 2.4)),
    "Hand": ((3.3, 0, 2.4), (3.55, 0, 2.4)),
}
FORMS = ("shapes", "pictures", "layers")


class Cutout:
    def __init__(self, form, pieces=PIECES, *, is_parented=True):
        self.form, self.pieces = form, pieces
        if form == "layers":
            self.drawing = layered("Body", {name: np.subtract(ends, (2, 0, 1.6)) for name, ends in pieces.items()})
            self.drawing.location = 2, 0, 1.6
            return
        for depth, (name, ends) in enumerate(pieces.items()):
            art = pill(name, *ends) if form == "shapes" else painted_canvas(name, *ends, pixels=128)
            art.location.y = -0.01 * depth
        for name in pieces.keys() - {"Body"} if is_parented else ():
            parent_in_place(bpy.data.objects[name], bpy.data.objects["Body"])

    def rig(self, control, *names, **options):
        if self.form == "layers":
            return tether.rig_pieces([self.drawing], control, layers=names, **options)
        return tether.rig_pieces([bpy.data.objects[name] for name in names], control, **options)

    def rig_all(self):
        """Return the armature's bones."""
        self.rig("HOSE", "Arm", "Hand")
        self.rig("IK", "Thigh", "Shin", "Shoe")
        return self.rig("FK", "Head").pieces[0].id_data.pose.bones

    def points(self, name):
        """Return places on a piece as it is shown. For all but the hose, they are the two ends of its stroke."""
        if self.form == "layers":
            return layer_points(self.drawing, name)
        art = bpy.data.objects[name]
        return shown_vertices(art) if art.modifiers else under(shown(art), self.pieces[name])

    def all_points(self):
        return np.concatenate([self.points(name) for name in self.pieces])


def move(control, offset):
    """Move a bone through the world."""
    matrix = np.linalg.inv(shown(control.id_data)) @ np.array(Matrix.Translation(offset)) @ shown(control)
    scale, rotation = control.scale.copy(), control.rotation_euler.copy()
    control.matrix = Matrix(matrix.tolist())
    control.scale, control.rotation_euler = scale, rotation
    bpy.context.view_layer.update()


def state():
    """Return all that a refusal must leave as it was."""
    objects = [
        (each.name, each.parent, each.parent_type, len(each.modifiers), len(each.vertex_groups), shown(each).tolist())
        for each in bpy.data.objects
    ]
    counts = [len(getattr(bpy.data, name)) for name in ("armatures", "lattices", "node_groups", "actions")]
    return objects, counts, [len(each.vertices) for each in bpy.data.meshes]
