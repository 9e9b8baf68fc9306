"""The base of every position kind that has a shape or a volume: where that stands, and how it is drawn."""

from collections.abc import Callable, Mapping
from math import hypot
from typing import Any, TypeVar

import numpy as np

from ...maths.geometry import wires
from ...maths.geometry.wires import Wire
from ...maths.rotation.rotations import from_euler
from ...maths.scalar import IDENTITY, Affine, Vector, add, affine, compose, inverse, unit
from ...maths.shapes.flat import Line, Plane
from ...maths.shapes.meshes import ClosedMesh, Curve, FilledCurve, Mesh
from ...maths.shapes.placement import AXES, Placement
from ...maths.shapes.primitives import PRIMITIVES
from ...maths.shapes.regions import OnSurface
from ...maths.shapes.shape import Region, Shape
from ...maths.tolerances import SAME_POSE
from ..core import common
from ..core.arrival import Arrival
from ..core.reorientation import Reorientation
from ..core.sketch import FAINT, LIMIT, Sketch
from ..core.step import Pose, Step, UnsolvableError
from ..core.stored import Constraint, stored_geometry
from .fit import fit_geometry, mirror_geometry
from .kind import PositionKind, Regions

Given, Made = TypeVar("Given"), TypeVar("Made")

MOST_EDGES = 3_000  # A heavier mesh is drawn as its bounding box.
_CROWD = 50  # After so many outlines, circles get coarser.
_ENDLESS = 1_000  # How many times its length an infinite line is drawn.
PATHS = ("LINE", "ARC", "CIRCLE", "CURVE")
_BOARDS = ("RECTANGLE", "DISC", "CIRCLE", "SECTOR", "ARC")
_SIZES = {
    name: [f"geometry.{each}" for each in common.GEOMETRY_SETTINGS[name] if each not in ("center", "rotation")]
    for name in PRIMITIVES
}


class ShapedKind(PositionKind):
    """The engine finds the frame that `source` and `target` name. By default the owner is held on the shape."""

    ignores_space = True

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ()

    def region(self, shape: Shape, step: Step) -> Region:
        """Return the legal places, given the step's shape."""
        return OnSurface(shape)

    def regions(self, step: Step) -> Regions:
        shape_now, region_of = step.kept(shapes), keeping_last(lambda shape: self.region(shape, step))
        if _is_fixed(step):
            region = region_of(shape_now())
            return lambda _pose: region
        return lambda _pose: region_of(shape_now())

    def holds_to_shape(self, step: Step) -> bool:
        """Tell whether the legal places have no thickness, so that a drag takes the one under the pointer."""
        return False

    def place_under_ray(self, origin: Vector, direction: Vector, near: Pose, step: Step) -> Vector | None:
        if not self.holds_to_shape(step):
            return None
        return step.kept(self.regions)(near).under_ray(origin, unit(direction, AXES[2]), near.position)

    def offers(self, name: str, constraint: Constraint) -> bool:
        types = {"PROGRESS": PATHS, "X": _BOARDS, "Y": _BOARDS}.get(name)
        return stored_geometry(constraint).type in types if types else super().offers(name, constraint)

    def value(self, name: str, pose: Pose, step: Step) -> float | None:
        if name == "PROGRESS":
            return shape_of(step).progress(pose.position)
        if name not in ("X", "Y") or step.menus["geometry.type"] not in _BOARDS:
            return super().value(name, pose, step)
        axis, size = "XY".index(name), step.values.get("geometry.size")
        half = size[axis] / 2 if size else step.values["geometry.radius"]
        return min(max(shape_of(step).placement.flat.own(pose.position)[axis] / half, -1.0), 1.0) if half > 0 else 0.0

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "target":
            on_object = constraint.geometry.type in ("CURVE", "MESH")
            return bool(constraint.source == "SHARED" or (constraint.source == "TARGET" and not on_object))
        return super().shows(name, constraint)

    def can_fit(self, constraint: Constraint) -> bool:
        return constraint.source != "SHARED" and "center" in common.GEOMETRY_SETTINGS[constraint.geometry.type]

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        fit_geometry(constraint, arrival)

    def mirror(self, constraint: Constraint) -> None:
        mirror_geometry(constraint.geometry)

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        change.move(constraint.geometry)
        is_exact = True
        for name, switch in (("face_axis", "face_center"), ("align_axis", "align")):
            if name in self.settings:
                axis = getattr(constraint, name)
                setattr(constraint, name, change.axis(axis))
                # Under an odd roll the twin has no axis that points as this one does.
                is_square = np.abs(change.owner[:, "XYZ".index(axis[-1])]).max() > 1 - SAME_POSE
                is_exact &= bool(is_square or not getattr(constraint, switch))
        return is_exact

    def sketch(self, sketch: Sketch, step: Step, shown: Pose, size: float) -> None:
        sketch_shape(sketch, step, shown.position, size)


class SharedGeometry(ShapedKind):
    """Stands for an object's shared geometry where it is outlined or edited on its own. It is not registered."""

    kind, label = "SHARED_GEOMETRY", "Shared Geometry"


def keeping_last(make: Callable[[Given], Made]) -> Callable[[Given], Made]:
    """Return `make`, which gives its last answer again for the very same argument."""
    last: Any = keeping_last  # No caller has this to give.
    made: Any = None

    def answer(given: Given) -> Made:
        nonlocal last, made
        if given is not last:
            made, last = make(given), given
        return made  # type: ignore[no-any-return]

    return answer


def shape_of(step: Step) -> Shape:
    """Return a step's geometry in the stack's space: the very same one for as long as nothing changes it."""
    return step.kept(shapes)()


def shapes(step: Step) -> Callable[[], Shape]:
    """Return what does the work of `shape_of`."""
    name, values, frames = step.menus["geometry.type"], step.values, step.frames
    primitive, inline, sizes = PRIMITIVES.get(name), IDENTITY, [values[each] for each in _SIZES.get(name, ())]
    if primitive and any((*values["geometry.center"], *values["geometry.rotation"])):
        inline = affine(from_euler(values["geometry.rotation"], 0), values["geometry.center"])
    if primitive and _is_fixed(step):
        fixed = primitive(Placement.of(inline), *sizes)
        return lambda: fixed
    seen: tuple[Affine, Affine | None] | None = None
    vertices: object = None
    shape: Shape

    def shape_now() -> Shape:
        nonlocal seen, vertices, shape
        now = frame, space = (frames["geometry"], frames.get("space")) if "geometry" in frames else (IDENTITY, None)
        if now != seen or not (primitive or step.surface.vertices is vertices):
            frame = frame if space is None else compose(inverse(space), frame)
            if primitive:
                shape = primitive(Placement.of(frame if inline is IDENTITY else compose(frame, inline)), *sizes)
            else:
                shape, vertices = _evaluated(step, Placement.of(frame)), step.surface.vertices
            seen = now
        return shape

    return shape_now


def _is_fixed(step: Step) -> bool:
    """Tell whether the shape follows from the settings alone."""
    return step.menus["geometry.type"] in PRIMITIVES and "geometry" not in step.frames


def _evaluated(step: Step, frame: Placement) -> Shape:
    surface, name = step.surface, step.menus["geometry.type"]
    placement = Placement(frame.axes, frame.place(surface.center.tolist()))
    if surface.is_hidden_by_bevel:
        message = "The curve's bevel hides how its modifiers bend it. Turn on their Apply on Spline."
        raise UnsolvableError("BEVELLED_CURVE", message)
    if not len(surface.elements):
        message = f"The {name.lower()} is empty or broken. Give it some geometry, or pick another."
        raise UnsolvableError("EMPTY_GEOMETRY", message)
    if "PLANE" not in step.kind.geometry_types:  # It takes only volumes.
        if not surface.is_closed:
            message = "The mesh is a sheet, so it has no inside. To stay on top of it, use Keep Above."
            raise UnsolvableError("OPEN_MESH", message)
        return ClosedMesh(placement, surface.capped)
    if name == "CURVE" and step.menus.get("curve_part") == "AREA":
        if not (area := FilledCurve(placement, surface)).is_fillable:
            message = "The curve encloses no flat area. Make it 2D and close a spline, or set Part to Line."
            raise UnsolvableError("NO_AREA", message)
        return area
    return (Curve if name == "CURVE" else Mesh)(placement, surface)


def sketch_shape(sketch: Sketch, step: Step, position: Vector, size: float) -> Wire | None:
    """Sketch a step's geometry, for an owner at this position and of this size. Returns a primitive's wire."""
    shape, space = shape_of(step), step.frames.get("space")
    placement = shape.placement
    if isinstance(shape, Mesh):
        _sketch_surface(sketch, shape.surface, compose(space or IDENTITY, placement.matrix))
        return None
    if isinstance(shape, Plane):  # Large enough to reach under the owner.
        away, sizes = max(map(abs, placement.own(position)[:2])), size / np.array([hypot(*x) for x in placement.axes])
        wire = placement.place_all(wires.SQUARE_EDGES * (np.maximum(away, sizes) + sizes / 2))
        tips = np.array([*wire.mean(axis=1), add(placement.origin, placement.up, size)])
        sketch.add_lines(FAINT, wires.spokes(tips - placement.origin) + placement.origin, space)
    else:
        wire = shape.wire(16 if len(sketch.lines[LIMIT]) >= _CROWD else 64)
    sketch.add_lines(LIMIT, wire, space)
    if isinstance(shape, Line) and shape.infinite:
        sketch.add_lines(FAINT, wire + (wire[:, ::-1] - wire) * _ENDLESS, space)
    return wire


def _sketch_surface(sketch: Sketch, surface: Any, frame: Affine) -> None:
    drawn, rounded = sketch.surfaces[surface], tuple(round(entry, 5) for entry in frame)
    if rounded in drawn:
        return
    drawn.add(rounded)
    if not surface.has_faces:
        edges = surface.vertices[surface.elements[:, :2]]
    elif 3 * len(surface.elements) * len(drawn) <= MOST_EDGES:
        edges = wires.polyline(surface.vertices[surface.elements[:, [0, 1, 2, 0]]])
    else:
        edges = wires.BOX_EDGES * surface.half_size
    sketch.add_lines(FAINT if surface.has_faces else LIMIT, edges, frame)
