"""Find the painted part of an image plane, whose canvas may be mostly transparent."""

import math
from typing import Any

import numpy as np

from ...maths.arrays import Floats, Points
from .layers import read_all

_SAMPLES = 400_000
OPAQUE = 0.5


def painted_points(mesh: Any, materials: list[Any]) -> Points | None:
    """Return points round the opaque part of a mesh; None if all of it is opaque, or none of it."""
    images = {index: image for index, material in enumerate(materials) if (image := image_of(material))}
    if not images or not mesh.uv_layers or not (triangles := mesh.loop_triangles):
        return None
    corners, vertices, slots = (np.empty(len(triangles) * width, np.int32) for width in (3, 3, 1))
    for name, values in (("loops", corners), ("vertices", vertices), ("material_index", slots)):
        triangles.foreach_get(name, values)
    uv_map = next((each for each in mesh.uv_layers if each.active_render), mesh.uv_layers[0])
    pixels = max(image.size[0] * image.size[1] for image in images.values())
    weights = _spread(min(2 * pixels, _SAMPLES) // len(triangles))
    uvs = weights @ read_all(uv_map.uv, "vector", 2)[corners.reshape(-1, 3)]
    is_opaque = np.ones(uvs.shape[:2], dtype=bool)
    for index, image in images.items():
        is_opaque[slots == index] = alpha_at(image, uvs[slots == index]) > OPAQUE
    if is_opaque.all() or not is_opaque.any():
        return None
    is_inner = np.roll(is_opaque, 1, axis=1) & np.roll(is_opaque, -1, axis=1) & weights.all(axis=1)
    triangle, sample = np.nonzero(is_opaque & ~is_inner)
    places = read_all(mesh.vertices, "co", 3)[vertices.reshape(-1, 3)[triangle]]
    return np.asarray(np.einsum("ni,nij->nj", weights[sample], places))


def image_of(material: Any) -> Any:
    """Return the image that decides where a material is transparent."""
    nodes = material.node_tree.nodes if material and material.node_tree else ()
    textures = [node for node in nodes if node.type == "TEX_IMAGE" and node.image]
    images = [node.image for socket in ("Alpha", "Color") for node in textures if node.outputs[socket].is_linked]
    # A missing file has no size.
    return next((each for each in images if each.size[0] and each.channels == 4 and each.alpha_mode != "NONE"), None)


def _spread(count: int) -> Floats:
    """Return about this many barycentric weights, spread evenly over a triangle."""
    steps = max(math.isqrt(2 * count), 1)
    rows, columns = np.tril_indices(steps + 1)
    return np.column_stack([steps - rows, rows - columns, columns]) / steps


def alpha_at(image: Any, uvs: Floats) -> Floats:
    """Return an image's alpha at these texture coordinates."""
    width, height = image.size
    pixels = np.empty((height, width, 4), np.float32)
    image.pixels.foreach_get(pixels.ravel())
    # The far edge of a canvas belongs to its last pixel, and not to the next repeat.
    places = np.floor(np.nan_to_num(uvs) * (width - 0.01, height - 0.01)).astype(int)
    return np.asarray(pixels[places[..., 1] % height, places[..., 0] % width, 3])
