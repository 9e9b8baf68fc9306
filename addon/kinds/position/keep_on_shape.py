"""Keep on Shape: on it, or within a distance of it."""

from collections.abc import Callable, Mapping
from math import dist, hypot
from typing import Any

import numpy as np

from ...maths import arrays
from ...maths.geometry.wires import Wire
from ...maths.scalar import Vector, dot, scaled, subtract
from ...maths.shapes.bodies import Body
from ...maths.shapes.clearance import Clearance
from ...maths.shapes.meshes import Curve, FilledCurve, Mesh
from ...maths.shapes.paths import Path, Spline
from ...maths.shapes.regions import BARE, Clear, Near, OnSurface, within
from ...maths.shapes.shape import Region, Shape
from ...maths.tolerances import SAME_VALUE
from ..core import common
from ..core.run import nested
from ..core.settings import Menu, Number, Option, Toggle
from ..core.sketch import FAINT
from ..core.step import Pose, Solve, Step
from ..core.stored import Constraint, stored_geometry
from . import contact
from .contact import NOWHERE, ContactKind, Contour, mapped
from .kind import moved
from .shaped import PATHS, keeping_last, shapes

_WITHOUT_ENDS = ("PLANE", "CIRCLE", "MESH")
_NO_SIDES = "A line, a curve or a mesh without faces has no sides. Turn off One Sided, and set Offset to 0."
_NO_NORMAL = "A mesh without faces has no normal to align to. Convert it to a curve, or set Align to 0."


class KeepOnShape(ContactKind):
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
        "use_path_progress": Toggle(
            "Use Path Progress",
            "Place the owner by one number, whatever its location, so that motion between keys stays on the track",
            since_format=3,
        ),
        "path_progress": Number(
            "Path Progress", "How far along the track the owner stands: 1 is the end, or one lap", since_format=3
        ),
        "max_distance": common.length("Max Distance", "How far the owner may leave the shape", 0.0),
        "one_sided": Toggle("One Sided", "The owner may leave only to a flat shape's +Z side, or a mesh's outer side"),
        **contact.SETTINGS,
    }

    def has_inside(self, menus: Mapping[str, str]) -> bool:
        return _is_filled(menus)

    def has_surface(self, menus: Mapping[str, str]) -> bool:
        return True

    def has_limit(self, constraint: Constraint) -> bool:
        geometry = stored_geometry(constraint)
        endless = geometry.type in _WITHOUT_ENDS or (geometry.type == "LINE" and geometry.infinite)
        return bool(constraint.max_distance > 0 or not endless)

    def holds_to_shape(self, step: Step) -> bool:
        return not step.max_distance and super().holds_to_shape(step)

    def region(self, shape: Shape, step: Step, body: Body = BARE) -> Region:
        menus, values = step.menus, step.values
        offset, margin, reach = values["offset"], values["margin"], values["max_distance"]
        mesh = shape if isinstance(shape, Mesh) and shape.surface.has_faces else None
        if offset and _is_flat(menus):
            shape = shape.shifted(scaled(shape.placement.up, offset))
        region: Region = OnSurface(mesh, offset) if mesh else shape
        if isinstance(shape, FilledCurve) and menus["limit_behaviour"] != "HARD_STOP":
            region = Clear(shape, Clearance(body, shape.inside(), margin))  # Its wall takes corners smoothly.
        elif _is_filled(menus):
            region = within(shape, margin, body)
        if not reach:
            return region

        def floor(point: Vector) -> tuple[float, Vector]:
            if not mesh:
                return dot(subtract(point, shape.placement.origin), shape.placement.up), shape.placement.up
            ((_, up, depth),) = mesh.sides([point])
            return -depth - offset, up

        return Near(region, reach, floor if values["one_sided"] and (mesh or _is_flat(menus)) else None)

    def misfit_message(self, step: Step) -> str:
        return super().misfit_message(step) if _is_filled(step.menus) else contact.TOO_THIN

    def holding(self, step: Step) -> Solve:
        if not is_riding(step):
            return super().holding(step)
        path_now, progress, influence = step.kept(_paths), step.path_progress, step.influence
        return lambda pose: moved(pose, path_now().place(progress), influence)

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        if name == "PROGRESS" and is_riding(step):  # Where a curve crosses itself, the place alone cannot tell.
            path = path_of(step)
            if dist(path.place(step.path_progress), pose.position) <= SAME_VALUE * (1 + hypot(*pose.position)):
                return min(max(path.share(step.path_progress), 0.0), 1.0)
        return super().value(name, pose, step)

    def prepare(self, step: Step) -> Solve:
        solve, values = super().prepare(step), step.values
        needs_sides = values["offset"] or (values["one_sided"] and values["max_distance"] > 0)
        needs_normal = values["align"] > 0 and step.menus["geometry.type"] == "MESH"
        if not (needs_sides or needs_normal) or _is_flat(step.menus):
            return solve

        def checked(pose: Pose) -> Pose:
            solved = solve(pose)
            if not (step.surface and step.surface.has_faces):
                if needs_sides:
                    step.warn("NO_SIDES", _NO_SIDES)
                if needs_normal:
                    step.warn("NO_NORMAL", _NO_NORMAL)
            return solved

        return checked

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "curve_part":
            return stored_geometry(constraint).type == "CURVE"
        if name in ("use_path_progress", "path_progress"):
            return _is_track(self.menus_of(constraint)) and (name != "path_progress" or constraint.use_path_progress)
        is_slack = name in ("max_distance", "one_sided", *common.SOFT_LENGTH)
        if is_slack and constraint.use_path_progress and _is_track(self.menus_of(constraint)):
            return False
        if name in ("one_sided", "offset"):  # Where it cannot act, it is shown only so that it can be cleared.
            menus = self.menus_of(constraint)
            is_of_use = _is_flat(menus) or menus["geometry.type"] == "MESH" or getattr(constraint, name)
            return bool(is_of_use and (name == "offset" or constraint.max_distance > 0))
        return super().shows(name, constraint)

    def draw_setting(self, layout: Any, name: str, constraint: Constraint) -> bool:
        """The bare checkbox would send the owner to wherever the number points."""
        if name != "use_path_progress" or constraint.use_path_progress:
            return False
        layout.operator("tether.use_path_progress", icon="CHECKBOX_DEHLT")
        return True

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        if constraint.use_path_progress and constraint.geometry.type in ("ARC", "CIRCLE"):
            # The mirrored one still runs from +X towards +Y, and a circle still starts at +X.
            constraint.path_progress = (1 if constraint.geometry.type == "ARC" else 0.5) - constraint.path_progress

    def contours(self, shape: Shape, wire: Wire, step: Step, margin: float) -> list[Contour]:
        """Also push the outline away to four sides, and draw where Max Distance stops it."""
        contours = super().contours(shape, wire, step, margin)
        if step.max_distance:
            region, up, along = self.region(shape, step), np.array(shape.placement.up), wire[:, 1] - wire[:, 0]
            wire = wire + up * step.offset * _is_flat(step.menus)
            side = arrays.unit(arrays.cross(along, up), arrays.unit(arrays.cross(along, np.roll(up, 1)), up))
            up = arrays.unit(arrays.cross(side, along), up)
            pushed = wire + 1.01 * step.max_distance * np.array([up, -up, side, -side])[:, :, None]
            stops = mapped(lambda point: NOWHERE if (held := region.nearest(point)) == point else held, pushed)
            contours.append((FAINT, stops))
        return contours


def is_track(step: Step) -> bool:
    """Tell whether a step keeps its owner on a line, arc, circle or curve."""
    return isinstance(step.kind, KeepOnShape) and _is_track(step.menus)


def is_riding(step: Step) -> bool:
    """Tell whether a step places its owner by Path Progress."""
    return bool(step.values.get("use_path_progress")) and is_track(step)


def track_above(step: Step) -> Step | None:
    return next((each for each in reversed(list(nested(step.above))) if is_track(each)), None)


def path_of(step: Step) -> Path:
    """Return a step's track in the stack's space: the very same one for as long as nothing changes it."""
    return step.kept(_paths)()


def _paths(step: Step) -> Callable[[], Path]:
    def lay(shape: Shape) -> Any:
        if isinstance(shape, Curve):
            return Spline(shape.placement, shape.surface)
        return shape.shifted(scaled(shape.placement.up, step.offset * _is_flat(step.menus))).path()

    shape_now, laid = step.kept(shapes), keeping_last(lay)
    return lambda: laid(shape_now())


def _is_track(menus: Mapping[str, str]) -> bool:
    return menus["geometry.type"] in PATHS and not _is_filled(menus)


def _is_filled(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape is a flat area within an outline."""
    name = menus["geometry.type"]
    return name in ("RECTANGLE", "DISC", "SECTOR") or (name == "CURVE" and menus["curve_part"] == "AREA")


def _is_flat(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape lies in its own XY plane."""
    return menus["geometry.type"] in ("PLANE", "CIRCLE", "ARC") or _is_filled(menus)
