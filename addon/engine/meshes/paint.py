"""Find where art is painted: the opaque part of an image plane, and the strokes of a drawing."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...maths.arrays import IDENTITY_3, Floats, Indices, Mask, Points, cross, norm, unit
from ...maths.limb.joints import box_round
from .buffers import read_all
from .mesh_reader import positions
from .strokes import Stroke

_SAMPLES = 500_000
_OPAQUE = 0.5  # Of an image's greatest alpha, so that a ghost has paint too.
_ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])


class Canvas:
    """The outline of the paint on one object's mesh. It is found once, and then goes with the vertices."""

    def __init__(self) -> None:
        self._counts: tuple[int, ...] = ()
        self._is_flat = False
        self._images: dict[int, Any] = {}
        self._uvs: Floats = np.empty(0)
        self._spots: tuple[Indices, Floats] | None = None  # For each point, three vertices and their weights.

    @property
    def has_clear_parts(self) -> bool:
        return self._spots is not None

    def refresh(self, shaped: Any, mesh: Any, *, is_repainted: bool = False) -> bool:
        """Look at a mesh of the object, and tell whether the outline was found afresh."""
        if is_new := (counts := (len(mesh.vertices), len(mesh.loops))) != self._counts:
            drawn = positions(shaped.original.data if shaped.type == "MESH" else mesh)
            # The textures of a solid have clear parts that mean nothing.
            self._is_flat = bool(len(drawn) and np.isfinite(drawn).all() and box_round(drawn, IDENTITY_3).is_flat)
        images = images_of(shaped) if self._is_flat and mesh.polygons and mesh.uv_layers else {}
        uvs = read_all(uv_map_of(mesh).uv, "vector", 2) if images else np.empty(0)
        if is_new := is_new or is_repainted or images != self._images or not np.array_equal(uvs, self._uvs):
            self._counts, self._images, self._uvs = counts, images, uvs
            self._spots = _outline(mesh, uvs, images) if images else None
        return is_new

    def at(self, values: Floats) -> Floats:
        """Return what each vertex has, such as its place, along the outline; as it is if the whole mesh is painted."""
        if self._spots is None:
            return values
        vertices, weights = self._spots
        return np.asarray(np.einsum("ni,ni...->n...", weights, values[vertices]))


def painted_points(shaped: Any, mesh: Any) -> Points:
    """Return points round the paint on a mesh of an object, in its frame. A blank canvas has none."""
    canvas = Canvas()
    canvas.refresh(shaped, mesh)
    return canvas.at(positions(mesh))


def points_round(strokes: Iterable[Stroke], axes: Floats) -> Points:
    """Return points on the edge of strokes, in their plane. If they lie in line, that is the XZ of these axes."""
    if not (strokes := list(strokes)):
        return np.empty((0, 3))
    points, radii = np.concatenate([each.points for each in strokes]), np.concatenate([each.radii for each in strokes])
    is_finite = np.isfinite(points).all(axis=1)
    points, radii = points[is_finite], radii[is_finite]
    if not len(points):
        return points
    offsets, front = points - points.mean(axis=0), unit(axes.T, IDENTITY_3[0])[[0, 2]]
    spread = offsets.T @ offsets / len(points) + (radii.max() / 4) ** 2 * front.T @ front
    normal, apart = np.linalg.eigh(spread)[1][:, 0], norm(points - points[0])
    # The ring turns with the strokes, so each point keeps its number from frame to frame.
    along = unit(points[(apart >= apart.max() * 0.9).argmax()] - points[0], front[0])
    across = unit(cross(normal * np.copysign(1, normal @ axes[:, 1]), along), front[1])
    ring = _RING @ np.array([unit(along - normal * (along @ normal), front[0]), across])
    foremost = (points @ ring.T + radii[:, None]).argmax(axis=0)
    # The hull is exact. Four sides of every point give the hollows.
    sides = points[:, None] + radii[:, None, None] * ring[:: len(ring) // 4]
    return np.concatenate([points[foremost] + radii[foremost, None] * ring, sides.reshape(-1, 3)])


def images_of(shaped: Any) -> dict[int, Any]:
    """Return, by material slot, the image that decides where it is transparent."""
    found = {index: _image_of(slot.material) for index, slot in enumerate(shaped.material_slots)}
    return {index: image for index, image in found.items() if image}


def uv_map_of(mesh: Any) -> Any:
    return next((each for each in mesh.uv_layers if each.active_render), mesh.uv_layers[0])


def is_painted(image: Any, u: Floats, v: Floats) -> Mask:
    """Tell at which of these texture coordinates an image is opaque."""
    width, height = image.size
    image.pixels.foreach_get(pixels := np.empty(height * width * 4, np.float32))
    # The far edge of a canvas belongs to its last pixel, and not to the next repeat.
    x, y = (np.floor(each * (size - 0.01)).astype(np.int32) for each, size in ((u, width), (v, height)))
    return np.asarray(pixels.take((y % height * width + x % width) * 4 + 3) > _OPAQUE * pixels[3::4].max())


def _image_of(material: Any) -> Any:
    nodes = material.original.node_tree.nodes if material and material.node_tree else ()
    textures = [node for node in nodes if node.type == "TEX_IMAGE" and node.image]
    images = [node.image for socket in ("Alpha", "Color") for node in textures if node.outputs[socket].is_linked]
    # A missing file has no size.
    return next((each for each in images if each.size[0] and each.channels == 4 and each.alpha_mode != "NONE"), None)


def _outline(mesh: Any, uvs: Floats, images: dict[int, Any]) -> tuple[Indices, Floats] | None:
    """Sample each triangle on a grid, and keep the painted samples beside clear ones. None if none is clear."""
    triangles = mesh.loop_triangles
    corners, vertices = (read_all(triangles, name, 3, np.int32) for name in ("loops", "vertices"))
    slots = read_all(triangles, "material_index", 1, np.int32)
    pixels = max(image.size[0] * image.size[1] for image in images.values())
    steps = max(math.isqrt(2 * min(16 * pixels, _SAMPLES) // len(triangles)), 1)
    # A row leads from the first corner towards the second, and a column from there towards the third.
    shares, is_inside = np.linspace(0, 1, steps + 1, dtype=np.float32), np.tri(steps + 1, dtype=bool)
    painted = np.tile(is_inside, (len(triangles), 1, 1))
    for index, image in images.items():
        first, second, third = np.nan_to_num(uvs)[corners[slots == index]].transpose(1, 2, 0)[..., None, None]
        places = first + (second - first) * shares[:, None] + (third - second) * shares
        painted[slots == index] &= is_painted(image, *places)
    if (painted == is_inside).all():
        return None
    grid = np.pad(painted, ((0, 0), (1, 1), (1, 1)))
    is_inner = grid[:, :-2, 1:-1] & grid[:, 2:, 1:-1] & grid[:, 1:-1, :-2] & grid[:, 1:-1, 2:]
    triangle, rows, columns = np.nonzero(painted & ~is_inner)
    return vertices[triangle], np.column_stack([steps - rows, rows - columns, columns]) / steps
