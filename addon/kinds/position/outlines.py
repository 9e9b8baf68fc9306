"""Sketch shapes and volumes, with their soft bands, thickness and grid cells."""

from typing import Any, NamedTuple

import numpy as np

from ...maths.arrays import Floats, Points, affine, cross, norm, unit
from ...maths.geometry import wires
from ...maths.geometry.shape import Everywhere, Volume
from ..core import common
from ..core.old_step import Step
from ..core.sketch import BAND, BAND_END, FAINT, LIMIT, Sketch, Style
from .geometry import shape_of

MOST_EDGES = 3_000  # A heavier mesh is drawn as its bounding box.
_CROWD = 50  # More owners than this get coarser circles.
_ENDLESS = 1_000  # How many times its length an infinite line is drawn.
_NUDGE = 1 + 1e-4


class Wires(NamedTuple):
    """A primitive's outline in the stack's space."""

    exact: Floats
    outside: Floats


def sketch_geometry(sketch: Sketch, step: Step, positions: Points, reach: Floats) -> Wires | None:
    """Sketch a step's geometry, for owners at these positions and of this size."""
    name, shape, spaces = step.menus["geometry.type"], shape_of(step), step.frames.get("space")
    if isinstance(shape, Everywhere):
        return None
    placed = affine(shape.placement.linear, shape.placement.origin)
    if step.surface is not None:
        _sketch_surface(sketch, step.surface, placed if spaces is None else spaces @ placed)
        return None
    sizes = {key: step.values[f"geometry.{key}"] for key in common.GEOMETRY_SETTINGS[name]}
    scales = norm(shape.placement.linear.transpose(0, 2, 1))
    if name == "PLANE":  # Large enough to reach under the owner.
        own = np.abs(shape.placement.own(positions)[:, :2]).max(axis=1, keepdims=True)
        sizes["size"] = 2 * np.maximum(own, reach[:, None] / scales) + reach[:, None] / scales
    if name == "CAPSULE":  # It stays round, and its caps do not stretch.
        across = np.linalg.norm(shape.placement.linear[:, :, :2], 2, axis=(1, 2))
        sizes |= {"radius": sizes["radius"] * across, "length": sizes["length"] * scales[:, 2]}
        along = shape.placement.linear[:, :, 2] / scales[:, 2:]
        side = unit(cross(shape.placement.linear[:, :, 1], along), along)
        placed = affine(np.stack((side, cross(along, side), along), axis=2), shape.placement.origin)
    own_wire = wires.outline(name, sizes, 16 if len(positions) > _CROWD else 64)
    wire = wires.carried(placed, own_wire)
    sketch.add_lines(LIMIT, wire, spaces)
    if name == "PLANE":
        up = shape.placement.normals[:, 2] * reach[:, None]
        axes = np.concatenate((wire.mean(axis=2), (shape.placement.origin + up)[:, None]), axis=1)
        sketch.add_lines(FAINT, np.stack(np.broadcast_arrays(shape.placement.origin[:, None], axes), axis=2), spaces)
    if name == "LINE":
        onwards = (wire[:, :, ::-1] - wire) * _ENDLESS * sizes["infinite"][:, None, None, None]
        sketch.add_lines(FAINT, wire + onwards, spaces)
    # Just outside an edge or a corner, the way out of the volume is plain.
    return Wires(wire, wire if name == "LINE" else wires.carried(placed, own_wire * _NUDGE))


def _sketch_surface(sketch: Sketch, surface: Any, matrices: Floats) -> None:
    distinct = np.unique(matrices.round(5), axis=0)
    is_wire = (surface.elements[:, 0] == surface.elements[:, 2]).all()
    if is_wire:
        edges = surface.vertices[surface.elements[:, :2]]
    elif 3 * len(surface.elements) * len(distinct) <= MOST_EDGES:
        edges = wires.polyline(surface.vertices[surface.elements[:, [0, 1, 2, 0]]])
    else:
        edges = wires.outline("BOX", {"size": 2 * surface.half_size[None]}, 0)
    sketch.add_lines(LIMIT if is_wire else FAINT, np.broadcast_to(edges, (len(distinct), *edges.shape)), distinct)


def _for_each_point(step: Step, wire: Floats) -> tuple[Any, Points]:
    """Return the step with a row for each point of its wire, and those points."""
    return step.take(np.arange(len(wire)).repeat(wire[0].size // 3)), wire.reshape(-1, 3)


def sketch_band(sketch: Sketch, step: Step, wire: Floats) -> None:
    """Slide the outline to where slowing starts, by the very walls that slow the owner."""
    if step.limit_behaviour != "HARD_STOP":
        sketch_inset(sketch, BAND, step, wire)


def sketch_inset(sketch: Sketch, style: Style, step: Step, wire: Floats) -> None:
    """Draw the outline where it has as much room as the step's band is wide."""
    is_path = step.menus["geometry.type"] in ("LINE", "ARC")
    if is_path:
        wire = np.stack((wire[:, 0, 0], wire[:, -1, 1]), axis=1)[:, None]
    elif step.menus.get("region") == "OUTSIDE" or step.menus["geometry.type"] == "SECTOR":
        wire = wires.divided(wire, 4)
    repeated, points = _for_each_point(step, wire)
    slid = held = repeated.kind.constrain(points, repeated)
    for wall in repeated.kind.walls(points, repeated):
        band = np.minimum(repeated.limit_distance, wall.depth)
        slid = wall.slide(slid, np.maximum(band - np.maximum(wall.room, 0), 0))
    slid = np.where((slid != held).any(axis=1)[:, None], slid, np.nan).reshape(wire.shape)
    if is_path:
        sketch.add_markers(BAND_END, slid, step.frames.get("space"))
    else:
        sketch.add_lines(style, slid, step.frames.get("space"))


def sketch_thickness(sketch: Sketch, step: Step, wire: Floats) -> None:
    """Push the outline away to four sides, and draw where the constraint stops it."""
    up = np.broadcast_to(shape_of(step).placement.normals[:, None, 2], wire[:, :, 0].shape)
    along = wire[:, :, 1] - wire[:, :, 0]
    side = unit(cross(along, up), unit(cross(along, np.roll(up, 1, axis=-1)), up))
    up = unit(cross(side, along), up)
    reach = 1.01 * step.max_distance[:, None, None, None]
    pushed = wires.joined(*(wire + reach * way[:, :, None] for way in (up, -up, side, -side)))
    repeated, points = _for_each_point(step, pushed)
    held = repeated.kind.constrain(points, repeated)
    stopped = np.where((held != points).any(axis=1)[:, None], held, np.nan)
    sketch.add_lines(FAINT, stopped.reshape(pushed.shape), step.frames.get("space"))


def sketch_offset(sketch: Sketch, step: Step, wire: Floats) -> None:
    """Draw the outline where the step holds the owner, off the surface."""
    repeated, points = _for_each_point(step, wire)
    shape = shape_of(repeated)
    if isinstance(shape, Volume):
        place, normal, _ = shape.contact(points)
        held = place + normal * repeated.offset[:, None]
    else:
        held = repeated.kind.constrain(points, repeated)
    sketch.add_lines(FAINT, held.reshape(wire.shape), step.frames.get("space"))
