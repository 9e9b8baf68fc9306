"""Rays and whole drags, for tests of dragging."""

import runpy
from pathlib import Path

import bpy
import numpy as np
import tether
from mathutils import Matrix
from scenes import armature, cube, empty, position

TOP, FRONT = (0, 0, -1), (0, 1, 0)


def ortho(direction):
    """A view: a function from a point to the ray through it."""
    return lambda point: (np.subtract(point, np.multiply(direction, 50)), direction)


def perspective(*eye):
    return lambda point: (eye, np.subtract(point, eye))


def grab(owner, view=None, at=None, **options):
    """Start a drag. The result's `to` moves the pointer through points, and returns where the owner shows."""
    view = view or ortho(TOP)
    first = owner[0] if isinstance(owner, list) else owner
    drag = tether.Drag(owner, *view(position(first) if at is None else at), **options)

    def to(*points, **timing):
        for point in points:
            drag.move(*view(point), **timing)
        return position(first)

    drag.to = to
    return drag


def round_z(start, end, radius=1.0, center=(0, 0, 0)):
    """Points on the way from one angle to another, in degrees."""
    angles = np.radians(np.linspace(start, end, int(abs(end - start) // 40) + 2))
    return np.stack((np.cos(angles), np.sin(angles), 0 * angles), axis=1) * radius + center


def channels(owner):
    names = "location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale"
    return np.concatenate([getattr(owner, name)[:] for name in names]).tobytes()


def playground():
    handles = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "playground.py"))["build"]()
    bpy.context.view_layer.update()
    return handles


def odd_parent():
    return empty("Parent", (1, 2, 3), rotation_euler=(0.3, -0.5, 1), scale=(-2, 0.5, 1.5))


def odd_object():
    owner = empty(location=(0.1, 0.2, 0.3), parent=odd_parent(), delta_location=(0.2, 0, -0.1), scale=(1, 1, 0))
    owner.matrix_parent_inverse = Matrix.Rotation(0.7, 4, "X") @ Matrix.Translation((0, 1, 0))
    return owner


def odd_bone(**options):
    rig = armature({"Root": ((0, 0, 0), (0.3, 0.2, 1)), "Tip": ((1, 0, 1), (2, 1, 1.5), "Root")}, parent=odd_parent())
    root, tip = rig.pose.bones
    root.rotation_quaternion, root.scale = (0.8, 0.2, -0.4, 0.4), (1, 2, 0.5)
    for name, value in options.items():
        setattr(tip.bone, name, value)
    return tip


def with_native(kind, **settings):
    owner = empty(location=(0.1, 0.2, 0.3))
    constraint = owner.constraints.new(kind)
    for name, value in {"target": odd_parent(), **settings}.items():
        setattr(constraint, name, value)
    return owner


ODD_OWNERS = {
    "object": odd_object,
    "vertex parent": lambda: empty(parent=cube(rotation_euler=(1, 2, 3)), parent_type="VERTEX"),
    "bone parent": lambda: empty(parent=odd_bone().id_data, parent_type="BONE", parent_bone="Tip"),
    "bone": odd_bone,
    "no local location": lambda: odd_bone(use_local_location=False),
    "hinge": lambda: odd_bone(use_inherit_rotation=False),
    "unscaled": lambda: odd_bone(inherit_scale="NONE"),
    "child of": lambda: with_native("CHILD_OF", set_inverse_pending=False),
    "half copy": lambda: with_native("COPY_LOCATION", influence=0.5),
    "track": lambda: with_native("DAMPED_TRACK"),
}
