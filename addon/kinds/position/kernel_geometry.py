"""A constraint's geometry in plain floats: its shape, and the frame in which that stands in the stack's space."""

from collections.abc import Callable
from contextlib import suppress
from math import hypot
from typing import Any, Generic, TypeVar

from ...maths.geometry import scalar_meshes as meshes
from ...maths.geometry import scalar_shapes as shapes
from ...maths.geometry import scalar_volumes as volumes
from ...maths.geometry.scalar_regions import Region
from ...maths.rotation.scalar import from_euler
from ...maths.scalar import IDENTITY, Affine, RareCaseError, Vector, affine, compose, invert
from ...maths.tolerances import LEAST_RATIO, UNSCALED
from ..core import common
from ..core.kernel import Settings

Built = TypeVar("Built")

# Each takes the scales along its axes, then the type's other settings in their order.
_PRIMITIVES: dict[str, Callable[..., Region]] = {
    "SPHERE": volumes.sphere,
    "BOX": volumes.Box,
    "CYLINDER": volumes.Cylinder,
    "CAPSULE": volumes.Capsule,
    "PLANE": shapes.Plane,
    "RECTANGLE": shapes.Rectangle,
    "LINE": shapes.Line,
    "CIRCLE": shapes.Arc,
    "DISC": shapes.Disc,
    "ARC": shapes.Arc,
    "SECTOR": shapes.Sector,
}
_SIZES = {
    name: [f"geometry.{each}" for each in common.GEOMETRY_SETTINGS[name] if each not in ("center", "rotation")]
    for name in _PRIMITIVES
}


class Placed(Generic[Built]):
    """What `build` makes of a constraint's shape, kept for as long as its frames and its surface stay."""

    def __init__(self, settings: Settings, build: Callable[[Any], Built], *, is_volume: bool = False) -> None:
        name, values = settings.menus["geometry.type"], settings.values
        self._frames, self._surface, self._build = settings.frames, None, build
        self._seen: tuple[object, object] | None = None
        self._vertices: object = None
        self._shape: Callable[..., Region]
        self._inline = IDENTITY
        if name in _PRIMITIVES:
            self._shape, self._sizes = _PRIMITIVES[name], [values[each] for each in _SIZES[name]]
            center, rotation = values["geometry.center"], values["geometry.rotation"]
            if any(center) or any(rotation):
                self._inline = affine(from_euler(rotation, 0), center)
        else:
            self._shape = meshes.ClosedMesh if is_volume else meshes.Curve if name == "CURVE" else meshes.Mesh
            self._surface, self._sizes = settings.surface, [settings.surface]

    def now(self) -> tuple[Affine, Built]:
        """Return the shape's frame, whose axes have length 1, and what was built."""
        frame, surface = self._frames.get("geometry"), self._surface
        space = frame and self._frames.get("space")
        if (frame, space) != self._seen or (surface and surface.vertices is not self._vertices):
            if frame is None:
                rigid, scales = self._inline, volumes.UNSCALED_AXES
            else:
                rigid, scales = _split(self._in_space(frame, space))
            self._known = rigid, self._build(self._shape(scales, *self._sizes))
            self._seen, self._vertices = (frame, space), surface and surface.vertices
        return self._known

    def if_fixed(self) -> tuple[Affine, Built] | None:
        """Return what `now` always will, if the shape is inline and a kernel can take it."""
        with suppress(RareCaseError):
            return None if self._surface or "geometry" in self._frames else self.now()
        return None

    def _in_space(self, frame: Affine, space: Affine | None) -> Affine:
        if space is not None:
            if (to_space := invert(space)) is None:
                raise RareCaseError
            frame = compose(to_space, frame)
        return frame if self._inline is IDENTITY else compose(frame, self._inline)


def _split(frame: Affine) -> tuple[Affine, Vector]:
    """Take the scales out of a frame that is neither sheared nor flat."""
    a, b, c, x, d, e, f, y, g, h, i, z = frame
    u, v, w = hypot(a, d, g), hypot(b, e, h), hypot(c, f, i)
    if not u * v * w > LEAST_RATIO * (u + v + w + LEAST_RATIO) ** 3:
        raise RareCaseError
    a, b, c, d, e, f, g, h, i = a / u, b / v, c / w, d / u, e / v, f / w, g / u, h / v, i / w
    if hypot(a * b + d * e + g * h, a * c + d * f + g * i, b * c + e * f + h * i) > UNSCALED:
        raise RareCaseError
    return (a, b, c, x, d, e, f, y, g, h, i, z), (u, v, w)


def to_own(frame: Affine, point: Vector) -> Vector:
    """Return a point of the stack's space in a frame from `Placed.now`."""
    a, b, c, x, d, e, f, y, g, h, i, z = frame
    x, y, z = point[0] - x, point[1] - y, point[2] - z
    return a * x + d * y + g * z, b * x + e * y + h * z, c * x + f * y + i * z
