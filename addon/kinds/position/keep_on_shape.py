"""Keep on Shape: on it, or within a distance of it."""

import numpy as np

from ...maths.arrays import Floats, Points, cross, dot, norm, unit
from ...maths.geometry.volumes import clamp_to_balls
from ...maths.geometry.walls import Wall, straight_wall
from ...maths.tolerances import TINY
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.settings import Toggle
from ..core.sketch import Sketch
from ..core.step import Poses, Step
from ..core.stored import Constraint
from .geometry import onto_shape, place_under_ray, shape_of, stored_geometry
from .kernels import keep_on_shape
from .outlines import sketch_band, sketch_geometry, sketch_thickness
from .with_geometry import GeometryConstraint

_FLAT = ("PLANE", "RECTANGLE", "CIRCLE", "DISC", "ARC", "SECTOR")
_WITHOUT_ENDS = ("PLANE", "CIRCLE", "MESH")


class KeepOnShape(GeometryConstraint):
    kind = "KEEP_ON_SHAPE"
    label = "Keep on Shape"
    description = "Keep the owner on a plane, line, circle, curve or mesh, or within a distance of it"
    icon = "CON_CLAMPTO"
    geometry_types = common.SHAPES
    settings = {
        **common.PLACEMENT,
        "max_distance": common.length("Max Distance", "How far the owner may leave the shape", 0.0),
        "one_sided": Toggle("One Sided", "The owner may leave a flat shape only on its +Z side"),
    }

    def constrain(self, positions: Points, step: Step) -> Points:
        if not step.max_distance.any():
            return onto_shape(positions, shape_of(step))
        lifted = _lifted(positions, step)
        return clamp_to_balls(lifted, onto_shape(lifted, shape_of(step)), step.max_distance)

    def kernel(self, settings: Settings) -> Kernel | None:
        return keep_on_shape(settings)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        shape, thick = shape_of(step), step.max_distance > 0
        walls = [] if thick.all() else [wall.only(~thick) for wall in shape.walls(positions, step.limit_distance)]
        return [*walls, *_thick_walls(positions, step)]

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        along = np.where(step.max_distance > 0, np.inf, shape_of(step).room(positions))
        return np.min([along, *(wall.room for wall in _thick_walls(positions, step))], axis=0)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return shape_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        return None if step.max_distance.all() else place_under_ray(origins, directions, near, step)

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        if wires := sketch_geometry(sketch, step, shown.position, sizes):
            sketch_band(sketch, step, wires.outside)
            if step.max_distance.any():
                sketch_thickness(sketch, step, wires.exact)

    def has_limit(self, constraint: Constraint) -> bool:
        geometry = stored_geometry(constraint)
        endless = geometry.type in _WITHOUT_ENDS or (geometry.type == "LINE" and geometry.infinite)
        return bool(constraint.max_distance > 0 or not endless)

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "one_sided":
            return bool(constraint.max_distance > 0 and stored_geometry(constraint).type in _FLAT)
        return super().shows(name, constraint)


def _floor(positions: Points, step: Step) -> Wall | None:
    """Return the plane of a one-sided shape as a wall."""
    if step.menus["geometry.type"] not in _FLAT or not step.one_sided.any():
        return None
    placement = shape_of(step).placement
    up = placement.normals[:, 2]
    floor = straight_wall(dot(positions - placement.origin, up), step.max_distance / 2, -up)
    return floor.only(step.one_sided & (step.max_distance > 0))


def _lifted(positions: Points, step: Step) -> Points:
    """Return the positions, with those under a one-sided shape's plane raised to it."""
    floor = _floor(positions, step)
    return positions if floor is None else floor.slide(positions, np.maximum(-floor.room, 0))


def _thick_walls(positions: Points, step: Step) -> list[Wall]:
    """Return the walls of the tube or slab round the shape."""
    reach = step.max_distance
    if not reach.any():
        return []
    floor, lifted = _floor(positions, step), _lifted(positions, step)
    offsets = lifted - onto_shape(lifted, shape_of(step))
    depth = reach if floor is None else np.where(step.one_sided, reach / 2, reach)
    skin = straight_wall(reach - norm(offsets), depth, unit(offsets, np.zeros(3))).only(reach > 0)
    if floor is None:
        return [skin]
    # Past the shape's edge the slab gets thinner, and so must the floor's band.
    sideways = norm(cross(offsets, floor.normal)) * reach / np.maximum(norm(offsets), np.maximum(reach, TINY))
    return [skin, floor._replace(depth=np.maximum(floor.depth - sideways / 2, 0))]
