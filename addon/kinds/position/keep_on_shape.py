"""Keep on Shape: on it, or within a distance of it."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from ...maths.arrays import Floats, Points, cross, dot, norm, unit
from ...maths.geometry.clearance import Field
from ...maths.geometry.fields import Filled, area_field
from ...maths.geometry.fills import FilledCurve
from ...maths.geometry.meshes import Curve, Mesh
from ...maths.geometry.normals import side_contact
from ...maths.geometry.regions import Offset, shifted
from ...maths.geometry.shape import Everywhere, Shape
from ...maths.geometry.volumes import clamp_to_balls
from ...maths.geometry.walls import Wall, straight_wall
from ...maths.tolerances import TINY
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.old_step import Poses, Step
from ..core.settings import Menu, Option, Toggle
from ..core.sketch import Sketch
from ..core.stored import Constraint, stored_geometry
from . import contact
from .contact import ContactConstraint, bare, tests_more
from .contact_kernels import contact_kernel
from .geometry import is_filled, is_flat, shape_of
from .kernels import keep_on_shape
from .outlines import Wires, sketch_thickness

_WITHOUT_ENDS = ("PLANE", "CIRCLE", "MESH")
_NO_AREA = "The curve encloses no flat area. Make it 2D and close a spline, or set Part to Line."
_NO_SIDES = "A line, a curve or a mesh without faces has no sides. Turn off One Sided, and set Offset to 0."
_NO_NORMAL = "A mesh without faces has no normal to align to. Convert it to a curve, or set Align to 0."


class KeepOnShape(ContactConstraint):
    kind = "KEEP_ON_SHAPE"
    label = "Keep on Shape"
    description = "Keep the owner on a plane, line, circle, curve or mesh, or within a distance of it"
    icon = "CON_CLAMPTO"
    geometry_types = common.SHAPES
    settings = {
        **common.PLACEMENT,
        "curve_part": Menu(
            "Part",
            "The part of the curve that the owner is kept on",
            (
                Option("LINE", 0, "Line", "Its splines"),
                Option("AREA", 1, "Area", "All that the closed splines of a 2D curve enclose"),
            ),
            since_format=2,
        ),
        "max_distance": common.length("Max Distance", "How far the owner may leave the shape", 0.0),
        "one_sided": Toggle("One Sided", "The owner may leave only to a flat shape's +Z side, or a mesh's outer side"),
        **contact.SETTINGS,
    }

    def has_inside(self, menus: Mapping[str, str]) -> bool:
        return is_filled(menus)

    def has_surface(self, menus: Mapping[str, str]) -> bool:
        return True

    def geometry_of(self, step: Step) -> Shape:
        shape = shape_of(step)
        if isinstance(shape, Curve) and is_filled(step.menus):
            shape = FilledCurve(shape.placement, shape.surface)
            if not shape.is_fillable:
                step.report(step.solvable(), "NO_AREA", _NO_AREA)
                return Everywhere(shape.placement)
        return shape

    def region_of(self, step: Step) -> Shape:
        shape = self.geometry_of(step)
        if isinstance(shape, Everywhere):
            return shape
        if step.offset.any() and (mesh := _sided_mesh(shape)):
            return Offset(shape.placement, mesh, step.offset)
        if step.offset.any() and is_flat(step.menus):
            shape = shifted(shape, shape.placement.normals[:, 2] * step.offset[:, None])
        if isinstance(shape, FilledCurve):
            return self.cleared(shape, step, tests_more(step) | (step.limit_behaviour != "HARD_STOP"), shape)
        if is_filled(step.menus) and tests_more(step).any():
            smaller, rows = self.shrunk(shape, step)
            return self.cleared(shape, step, rows, smaller)
        return shape

    def field_of(self, step: Step, row: int) -> Field:
        return area_field(cast(Filled, self.geometry_of(step)), row)

    def solve(self, poses: Poses, step: Step) -> Poses:
        if step.one_sided.any() or step.offset.any() or step.align.any():
            shape = self.geometry_of(step)
            if not (is_flat(step.menus) or _sided_mesh(shape) or isinstance(shape, Everywhere)):
                step.warn((step.one_sided & (step.max_distance > 0)) | (step.offset != 0), "NO_SIDES", _NO_SIDES)
                step.warn((step.align > 0) & (step.menus["geometry.type"] == "MESH"), "NO_NORMAL", _NO_NORMAL)
        return super().solve(poses, step)

    def constrain(self, positions: Points, step: Step) -> Points:
        if not step.max_distance.any() or self.swings(step):
            return super().constrain(positions, step)
        lifted = _lifted(positions, self._floor(positions, step))
        return clamp_to_balls(lifted, super().constrain(lifted, step), step.max_distance)

    def kernel(self, settings: Settings) -> Kernel | None:
        return contact_kernel(settings, keep_on_shape, self.has_inside(settings.menus))

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        thick = step.max_distance > 0
        walls = [] if thick.all() else [wall.only(~thick) for wall in super().walls(positions, step)]
        return [*walls, *self._thick_walls(positions, step)]

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        is_thick = (step.max_distance > 0) & (not self.swings(step))
        along = np.where(is_thick, np.inf, super().distance_to_limit(positions, step))
        return np.min([along, *(wall.room for wall in self._thick_walls(positions, step))], axis=0)

    def progress(self, poses: Poses, step: Step) -> Floats | None:
        return self.geometry_of(step).progress(poses.position)

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        return None if step.max_distance.all() else super().under_ray(origins, directions, near, step)

    def outline_wires(self, sketch: Sketch, step: Step, wires: Wires) -> None:
        super().outline_wires(sketch, step, wires)
        if step.max_distance.any():
            lift = shape_of(step).placement.normals[:, 2] * step.offset[:, None] * is_flat(step.menus)
            sketch_thickness(sketch, bare(step), wires.exact + lift[:, None, None])

    def has_limit(self, constraint: Constraint) -> bool:
        geometry = stored_geometry(constraint)
        endless = geometry.type in _WITHOUT_ENDS or (geometry.type == "LINE" and geometry.infinite)
        return bool(constraint.max_distance > 0 or not endless)

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "curve_part":
            return stored_geometry(constraint).type == "CURVE"
        if name in ("one_sided", "offset"):  # Where it cannot act, it is shown only so that it can be cleared.
            menus = self.menus_of(constraint)
            is_of_use = is_flat(menus) or menus["geometry.type"] == "MESH" or getattr(constraint, name)
            return bool(is_of_use and (name == "offset" or constraint.max_distance > 0))
        return super().shows(name, constraint)

    def _floor(self, positions: Points, step: Step) -> Wall | None:
        """Return the surface of a one-sided shape as a wall."""
        if not step.one_sided.any():
            return None
        shape = self.geometry_of(step)
        if mesh := _sided_mesh(shape):
            _, up, depth = side_contact(mesh, positions)
            height = -depth
        elif is_flat(step.menus) and not isinstance(shape, Everywhere):
            up = shape.placement.normals[:, 2]
            height = dot(positions - shape.placement.origin, up)
        else:
            return None
        floor = straight_wall(height - step.offset, step.max_distance / 2, -up)
        return floor.only(step.one_sided & (step.max_distance > 0))

    def _thick_walls(self, positions: Points, step: Step) -> list[Wall]:
        """Return the walls of the tube or slab round the shape."""
        reach = step.max_distance
        if not reach.any() or self.swings(step):
            return []
        floor = self._floor(positions, step)
        lifted = _lifted(positions, floor)
        offsets = lifted - super().constrain(lifted, step)
        depth = reach if floor is None else np.where(step.one_sided, reach / 2, reach)
        skin = straight_wall(reach - norm(offsets), depth, unit(offsets, np.zeros(3))).only(reach > 0)
        if floor is None:
            return [skin]
        # Past the shape's edge the slab gets thinner, and so must the floor's band.
        sideways = norm(cross(offsets, floor.normal)) * reach / np.maximum(norm(offsets), np.maximum(reach, TINY))
        return [skin, floor._replace(depth=np.maximum(floor.depth - sideways / 2, 0))]


def _sided_mesh(shape: Shape) -> Mesh | None:
    return shape if isinstance(shape, Mesh) and shape.surface.has_faces else None


def _lifted(positions: Points, floor: Wall | None) -> Points:
    """Return the positions, with those under a one-sided shape raised to it."""
    return positions if floor is None else floor.slide(positions, np.maximum(-floor.room, 0))
