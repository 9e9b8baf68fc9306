"""Turn a step's geometry into the ground that it stands for."""

from collections.abc import Callable

from ...maths import scalar
from ...maths.geometry.ground import Ground, MeshGround, PlaneGround, is_upright
from ...maths.geometry.skyline import Skyline, is_backdrop
from ...maths.rotation.rotations import from_euler
from ...maths.scalar import IDENTITY, Affine, Vector, linear_of, multiply
from ..core.step import EULER_ORDERS, Step, UnsolvableError
from .shaped import shape_of

GROUND_TYPES = ("PLANE", "MESH", "CURVE")


def grounds(step: Step, up: Vector, *, climbs: bool) -> Callable[[], Ground]:
    """Return what gives the ground as it now stands: the very same one for as long as nothing changes it."""
    known: tuple[Affine, object, Ground] | None = None

    def ground_now() -> Ground:
        nonlocal known
        surface, frame = step.surface, step.frames.get("geometry", IDENTITY)
        vertices = surface and surface.vertices
        if known is None or known[0] != frame or known[1] is not vertices:
            known = frame, vertices, ground_at(step, frame, up, climbs=climbs)
        return known[2]

    return ground_now


def ground_at(step: Step, frame: Affine, up: Vector, *, climbs: bool) -> Ground:
    """Return the ground with its geometry in this frame."""
    return (_evaluated if step.surface else _plane)(step, frame, up, climbs=climbs)


def _plane(step: Step, frame: Affine, up: Vector, *, climbs: bool) -> Ground:
    turned = multiply(linear_of(frame), from_euler(step.values["geometry.rotation"], EULER_ORDERS.index("XYZ")))
    normal = scalar.cross((turned[0], turned[3], turned[6]), (turned[1], turned[4], turned[7]))
    if is_upright(normal, up):
        message = "The plane stands on edge, so nothing is above it. Turn it, or choose another Up Axis."
        raise UnsolvableError("NO_GROUND", message)
    return PlaneGround(scalar.transform(frame, step.values["geometry.center"]), normal, up, climbs=climbs)


def _evaluated(step: Step, frame: Affine, up: Vector, *, climbs: bool) -> Ground:
    surface = step.surface
    if is_backdrop(surface, frame, up):
        return Skyline(surface, frame, up, climbs=climbs)
    if surface.has_faces:
        return MeshGround(surface, frame, up, climbs=climbs)
    if step.menus["geometry.type"] == "MESH":
        raise UnsolvableError("EMPTY_GEOMETRY", "The mesh has no faces to stand on. Give it some, or pick another.")
    shape_of(step)  # It names a curve that is empty, or cannot be read.
    raise UnsolvableError(
        "NO_GROUND", "The curve is no ground, since it is not flat and upright. Draw it from the side."
    )
