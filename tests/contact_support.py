"""Second methods for contact: exact distances to plain volumes, and points all over an owner."""

from itertools import product

import numpy as np
from shape_samples import apply

HEAD_AND_TAIL = np.array([(0, 0, 0), (0, 0.6, 0)])
CORNERS = np.array(list(product((-0.2, 0.3), (-0.1, 0.1), (0, 0.35))))
SKIN = np.random.default_rng(5).normal(size=(40, 3)) * (0.08, 0.15, 0.05) + (0, 0.2, 0)
TESTED = {"ORIGIN": None, "TAIL": HEAD_AND_TAIL[1:], "BONE": HEAD_AND_TAIL, "BOUNDS": CORNERS, "SKIN": SKIN}


def all_over(extent):
    """Return points all over an extent, in its owner's frame."""
    if extent == "BONE":
        return np.linspace(*HEAD_AND_TAIL, 201)
    if extent == "BOUNDS":
        shares = np.array(list(product(np.linspace(0, 1, 13), repeat=3)))
        return CORNERS[0] + shares[(shares % 1 == 0).any(axis=1)] * (CORNERS[-1] - CORNERS[0])
    return np.zeros((1, 3)) if extent == "ORIGIN" else TESTED[extent]


def depth_in(geometry, matrix, points):
    """Return how deep points lie in a volume, or within a flat shape's outline. The matrix has an even scale."""
    own, name = apply(np.linalg.inv(matrix), points), geometry["type"]
    x, y, z = np.moveaxis(own, -1, 0)
    if name in ("BOX", "RECTANGLE"):
        past = (np.abs(own) - np.divide(geometry["size"], 2))[..., : 3 if name == "BOX" else 2]
    elif name == "CYLINDER":
        past = np.stack([np.hypot(x, y) - geometry["radius"], np.abs(z) - geometry["length"] / 2], axis=-1)
    elif name == "SECTOR":
        return _depth_in_sector(geometry, x + 1j * y) * np.linalg.norm(matrix[:3, 0])
    else:
        height = np.maximum(np.abs(z) - geometry.get("length", 0) / 2, 0) * (name != "DISC")
        past = (np.hypot(np.hypot(x, y), height) - geometry["radius"])[..., None]
    outside = np.linalg.norm(np.maximum(past, 0), axis=-1) + np.minimum(past.max(axis=-1), 0)
    return -outside * np.linalg.norm(matrix[:3, 0])


def _depth_in_sector(geometry, places):
    radius, start, end = geometry["radius"], geometry["angle_start"], geometry["angle_end"]
    between = (np.angle(places) - start) % (2 * np.pi) <= end - start
    along = [places * np.exp(-1j * angle) for angle in (start, end)]
    gaps = [np.abs(each - np.clip(each.real, 0, radius)) for each in along]
    gap = np.min([*gaps, np.where(between, np.abs(np.abs(places) - radius), np.inf)], axis=0)
    return np.where(between & (np.abs(places) <= radius), gap, -gap)


def angle_between(first, second):
    return np.arctan2(np.linalg.norm(np.cross(first, second), axis=-1), (first * second).sum(axis=-1))


def turn_angle(before, after):
    """Return the angle of the rotation from one linear map to another."""
    turns = after @ np.linalg.inv(before)
    sines = np.linalg.norm(turns - np.swapaxes(turns, -1, -2), axis=(-1, -2)) / np.sqrt(8)
    return np.arctan2(sines, (np.trace(turns, axis1=-2, axis2=-1) - 1) / 2)
