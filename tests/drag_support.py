"""Rays and whole drags, for tests of dragging."""

import runpy
from pathlib import Path

import bpy
import numpy as np
import tether
from scenes import position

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
