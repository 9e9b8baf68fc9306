"""Limit more than an origin: a margin, an extent and the turning response; and on a surface, offset and alignment."""

from abc import abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from math import hypot, nan
from typing import ClassVar

import numpy as np

from ...maths.arrays import Floats, norm
from ...maths.geometry import wires
from ...maths.geometry.wires import Wire
from ...maths.rotation.rotations import from_vector, to_vector
from ...maths.scalar import IDENTITY, ZERO, Linear, Vector, add, compose, multiply, scaled
from ...maths.shapes.bodies import Body, Extent, Field
from ...maths.shapes.clearance import Clearance
from ...maths.shapes.flat import Plane
from ...maths.shapes.regions import BARE, Everywhere
from ...maths.shapes.shape import Region, Shape, Volume
from ...maths.soft import easing
from ...maths.tolerances import TINY
from ..core import common
from ..core.arrival import Arrival
from ..core.settings import Number, Section, Setting
from ..core.sketch import BAND, BAND_END, FAINT, NEEDLE, Sketch, Style
from ..core.step import Pose, Solve, Step, UnsolvableError
from ..core.stored import Constraint, stored_geometry
from .align import aligned, mirrored_axis, turned
from .kind import Regions
from .shaped import ShapedKind, keeping_last, shape_of, shapes, sketch_shape

SETTINGS: dict[str, Setting] = common.since(
    2,
    {
        **common.CONTACT,
        "offset": Number("Offset", "Stand this far off the surface, on its outer side", 0.0, unit="LENGTH"),
        **common.ALIGN,
    },
)
TOO_THIN = "The volume is too thin for this offset. Bring Offset nearer to 0."
NOWHERE: Vector = (nan, nan, nan)  # A sketch leaves such a place out.

_NO_TURN = "No turn about its origin keeps the owner within the limit. Move it, or set Response to Move."
_NO_LEVER = "Turning cannot move the origin. Choose another Extent, or set Response to Move."
_FORMS = {"BONE": "BONE", "BOUNDS": "BOX"}
_TESTED = Style(NEEDLE.color, 1.5)
_JUST_OUTSIDE = 1e-4  # As a share of the way from the center. From there, the way out of an edge or corner is plain.

Contour = tuple[Style, Floats]  # Segments; or for `BAND_END`, markers.


class ContactKind(ShapedKind):
    """A limit with an inside takes a margin and an extent; one that is a surface, an offset and alignment."""

    sections: ClassVar[tuple[Section, ...]] = (Section("Contact", tuple(SETTINGS)), common.SOFT_SECTION)

    @abstractmethod
    def has_inside(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def has_surface(self, menus: Mapping[str, str]) -> bool: ...

    @abstractmethod
    def region(self, shape: Shape, step: Step, body: Body = BARE) -> Region:
        """Return where the origin of a body may be, when it is moved."""

    def field(self, shape: Shape, step: Step) -> Field:
        """Return where the points of a body may be, when it is turned."""
        return shape.inside()

    def swings(self, step: Step) -> bool:
        """Tell whether the step turns its owner, and leaves its origin alone."""
        return step.menus["response"] == "TURN" and self.has_inside(step.menus)

    def measures(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return extent_measures(menus) if self.has_inside(menus) else ()

    def regions(self, step: Step) -> Regions:
        if self.swings(step):
            return lambda _pose: Everywhere()
        if "extent" not in step.measured:
            return super().regions(step)
        return lambda pose: self.region(shape_of(step), step, body_of(step, pose.linear))

    def prepare(self, step: Step) -> Solve:
        solve, shape_now = self._swinging(step) if self.swings(step) else self.holding(step), step.kept(shapes)
        axis, share = step.menus["align_axis"], step.values["align"] * step.influence
        if not (share and self.has_surface(step.menus)):
            return solve
        if self.has_inside(step.menus):  # It is flat, and the extent must be tested as it will stand.
            return lambda pose: solve(aligned(pose, axis, shape_now(), pose.position, share))
        return lambda pose: aligned(solve(pose), axis, shape_now(), pose.position, share)

    def _swinging(self, step: Step) -> Solve:
        swing, margin = swinging(step), step.margin
        field_of = keeping_last(lambda shape: self.field(shape, step))

        def solve(pose: Pose) -> Pose:
            clearance = Clearance(body_of(step, pose.linear), field_of(shape_of(step)), margin)
            return turned(pose, swing(clearance, pose.position))

        return solve

    def room_left(self, pose: Pose, step: Step) -> float:
        if not self.swings(step):
            return super().room_left(pose, step)
        clearance = Clearance(body_of(step, pose.linear), self.field(shape_of(step), step), step.margin)
        return clearance.room(pose.position, swings=True)[0]

    def holds_to_shape(self, step: Step) -> bool:
        return self.has_surface(step.menus) and not self.swings(step)

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name not in SETTINGS:
            return super().shows(name, constraint)
        menus = self.menus_of(constraint)
        if name in common.CONTACT:
            has_lever = constraint.extent != "ORIGIN" or constraint.response == "TURN"
            return self.has_inside(menus) and (name != "response" or has_lever)
        return self.has_surface(menus) and (name != "align_axis" or constraint.align > 0)

    def menus_of(self, constraint: Constraint) -> dict[str, str]:
        """Return the menus of a stored constraint that say what sort of limit it is."""
        names = {"region", "curve_part"} & self.settings.keys()
        return {name: getattr(constraint, name) for name in names} | {"geometry.type": stored_geometry(constraint).type}

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        """Leave room for the extent and the margin too."""
        arrival, geometry = _moving(arrival), constraint.geometry
        pose, step = arrival.pose, arrival.step
        if step and self.has_inside(step.menus) and step.menus.get("region") != "OUTSIDE":
            needed = (body_of(step, pose.linear).reach + step.margin) * (3 if geometry.type == "SECTOR" else 1.5)
            least = [needed / (hypot(*pose.linear[axis::3]) + TINY) for axis in range(3)]
            arrival = arrival._replace(extents=np.maximum(arrival.extents, least))
        super().fit(constraint, arrival)
        is_leash = constraint.source == "TARGET" and geometry.type == "SPHERE" and not any(geometry.center)
        if is_leash and (step := arrival.again().step):  # It has been sized to reach the bare origin.
            lacking = max(-self.room_left(pose, step), 0.0)
            growth = {"INSIDE": lacking, "OUTSIDE": -lacking, "ON_SURFACE": -step.offset}[step.region]
            geometry.radius += growth * norm(arrival.to_geometry[:3, :3].T).min()

    def mirror(self, constraint: Constraint) -> None:
        super().mirror(constraint)
        # A mirrored arc still runs from +X towards +Y, so against its image.
        axis = mirrored_axis(constraint.align_axis, is_reversed=constraint.geometry.type in ("ARC", "CIRCLE"))
        if axis != constraint.align_axis and constraint.align:
            constraint.align_axis = axis

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        if (wire := sketch_shape(sketch, step, shown.position, size)) is not None:
            shape, (drawn, bare) = shape_of(step), step.kept(_contour_cache)
            if shape not in drawn or isinstance(shape, Plane):  # A plane's wire follows the owner.
                drawn.clear()
                drawn[shape] = self.contours(shape, wire, bare, step.margin * self.has_inside(step.menus))
            for style, places in drawn[shape]:
                (sketch.add_markers if style is BAND_END else sketch.add_lines)(style, places, step.frames.get("space"))
        sketch_extent(sketch, step, shown)

    def contours(self, shape: Shape, wire: Wire, step: Step, margin: float) -> list[Contour]:
        """Return how far the tested points may go, and where they start to slow. The step has no margin of its own."""
        contours, is_soft = [], step.limit_behaviour != "HARD_STOP"
        has_offset = step.offset and self.has_surface(step.menus)
        if not (margin or is_soft or has_offset):
            return []
        if step.menus["geometry.type"] != "LINE":
            wire = wire + (wire - shape.placement.origin) * _JUST_OUTSIDE
        thin = self.region(shape, step.varied(max_distance=0.0))
        if margin:
            contours.append(_inset(thin, wire, step, margin, FAINT))
        if is_soft:
            contours.append(_inset(self.region(shape, step), wire, step, margin + step.limit_distance, BAND))
        if has_offset and isinstance(shape, Volume):
            contours.append((FAINT, mapped(lambda point: add(*shape.contact(point)[:2], step.offset), wire)))
        elif has_offset:
            contours.append((FAINT, mapped(thin.nearest, wire)))
        return contours


def _contour_cache(step: Step) -> tuple[dict[Shape, list[Contour]], Step]:
    return {}, step.varied(margin=0.0)


def _inset(region: Region, wire: Wire, step: Step, band: float, style: Style) -> Contour:
    """Slide an outline to where it has a band's room, by the very walls that slow the owner."""

    def slid(point: Vector) -> Vector:
        place = held = region.nearest(point)
        for wall in region.walls(point, band):
            place = wall.slide(place, max(min(band, wall.depth) - max(wall.room, 0.0), 0.0))
        return NOWHERE if place == held else place

    if (name := step.menus["geometry.type"]) in ("LINE", "ARC"):
        return BAND_END, mapped(slid, wire[[0, -1], [0, 1]])
    is_bent = name == "SECTOR" or step.menus.get("region") == "OUTSIDE"  # Straight edges do not stay so.
    return style, mapped(slid, wires.divided(wire, 4) if is_bent else wire)


def mapped(move: Callable[[Vector], Vector], places: Floats) -> Floats:
    """Return (..., 3) places, each moved by itself."""
    once = cache(move)
    return np.reshape([once((x, y, z)) for x, y, z in places.reshape(-1, 3).tolist()], places.shape)


def _moving(arrival: Arrival) -> Arrival:
    """Return an arrival whose step moves the owner as it is turned, whatever its response."""
    step = arrival.step and arrival.step.varied(response="MOVE")
    return arrival._replace(step=step, again=lambda: _moving(arrival.again()))


# Keep Above shares the rest.


def extent_measures(menus: Mapping[str, str]) -> tuple[str, ...]:
    return () if menus["extent"] == "ORIGIN" else ("extent",)


def body_of(step: Step, linear: Linear) -> Body:
    """Return what a step tests of an owner that has this linear map."""
    points = step.measured.get("extent")
    return BARE if points is None or not len(points) else Body(step.kept(_extents)(points), linear)


def _extents(step: Step) -> Callable[[Floats], Extent]:
    form = _FORMS.get(step.menus["extent"], "POINTS")
    return keeping_last(lambda points: Extent(points, form))


def swinging(step: Step) -> Callable[[Clearance, Vector], Vector]:
    """Return what gives the rotation vector that swings a body clear, with soft limits and influence."""
    if step.extent == "ORIGIN":
        raise UnsolvableError("NOTHING_TO_TURN", _NO_LEVER)
    (band, ease), is_bone = (
        easing(step.limit_behaviour, step.limit_distance, step.limit_strength),
        step.extent == "BONE",
    )

    def eased(clearance: Clearance, origin: Vector) -> tuple[Vector, float]:
        """A soft limit is a margin that widens by the room which the input would be left with."""
        if not band:
            return clearance.swing(origin)
        if (room := clearance.room(origin, swings=True)[0]) >= band:
            return ZERO, 0.0
        vector, overlap = clearance.swing(origin, extra := ease(room, band))
        if not (extra and overlap):
            return vector, overlap
        # The limit itself may still be met where the band cannot.
        first, body = from_vector(vector), clearance.body
        vector, overlap = replace(clearance, body=Body(body.extent, multiply(first, body.linear))).swing(origin)
        return to_vector(multiply(from_vector(vector), first)), overlap

    def swing(clearance: Clearance, origin: Vector) -> Vector:
        if clearance.is_far(origin, band):
            return ZERO
        vector, overlap = eased(clearance, origin)
        if is_bone:
            overlap = max(overlap, clearance.margin - clearance.limit.room(origin))
        if not clearance.is_slight(overlap, origin):
            step.warn("CANNOT_FIT", _NO_TURN)
        return scaled(vector, step.influence)

    return swing


def sketch_extent(sketch: Sketch, step: Step, shown: Pose) -> None:
    """Sketch what is tested of the owner."""
    if "extent" in step.measured:
        extent, frame = body_of(step, shown.linear).extent, compose(step.frames.get("space", IDENTITY), shown.matrix)
        if len(extent.edges):
            sketch.add_lines(NEEDLE, extent.edges, frame)
        else:
            sketch.add_markers(_TESTED, extent.array, frame)
