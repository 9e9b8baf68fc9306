"""The parts of a limb between two points: its length, its width and its axes.

A limb's axes are the columns of a rotation: along the limb, across its width, and through it.
"""

import numpy as np

from ..arrays import IDENTITY_3, Floats, Linears, Mask, Matrices, Points, cross, dot, norm
from ..tolerances import ROUNDING, TINY

SHORTEST = 0.001  # As a share of the rest length; a limb squashed to nothing would have no inverse.

_AXIS_CROSS = np.cross(IDENTITY_3[:, None], IDENTITY_3)  # `v @ _AXIS_CROSS[i]` is axis i crossed with v.


def level(starts: Points, ends: Points, depth_axis: int) -> Points:
    """Return the ends at the depth of the starts."""
    levelled = ends.copy()
    levelled[:, depth_axis] = starts[:, depth_axis]
    return levelled


def project(starts: Points, ends: Points, cameras: Matrices, orthographic: Mask) -> tuple[Points, Mask]:
    """Slide the ends along the cameras' rays onto the planes through the starts that face the cameras.

    Also return the rows whose ray misses its plane; their ends stay.
    """
    # Not the camera's Z: a root with uneven scale shears the camera as the rig sees it.
    normals = cross(cameras[:, :3, 0], cameras[:, :3, 1])
    rays = np.where(orthographic[:, None], cameras[:, :3, 2], ends - cameras[:, :3, 3])
    rates = dot(rays, normals)
    grazes = np.abs(rates) <= ROUNDING * norm(rays) * norm(normals)
    slides = dot(starts - ends, normals) / np.where(grazes, 1, rates)
    misses = grazes | (~orthographic & (slides <= -1))
    return ends + np.where(misses, 0, slides)[:, None] * rays, misses


def taper(excess: Floats, smoothing: Floats) -> Floats:
    """Return the stretch gained from `excess` past the maximum, at a slope that falls from 1 to 0."""
    used = np.clip(excess, 0, smoothing)
    return used - used**2 / np.maximum(2 * smoothing, TINY)


def widths_for(
    stretch: Floats, volume: Floats, is_round: bool, narrowest: Floats, widest: Floats, shares: Floats
) -> Floats:
    """Return `stretch.width_for` for each row."""
    if shares.min() < 1:
        narrowest = narrowest - (1 - shares) * np.maximum(narrowest - 1, 0)
        widest = widest + (1 - shares) * np.maximum(1 - widest, 0)
    return np.minimum(np.maximum(stretch ** (volume * (-0.5 if is_round else -1)), narrowest), widest)


def side_towards(directions: Points, offsets: Points) -> tuple[Points, Floats]:
    """Return the unit part of each offset that lies across its direction, and the sine of their angle."""
    across = offsets - dot(offsets, directions)[:, None] * directions
    lengths = norm(across)
    return across / np.maximum(lengths, TINY)[:, None], lengths / np.maximum(norm(offsets), TINY)


def side_in_plane(directions: Points, depth_axis: int) -> tuple[Points, Floats]:
    """Return the unit vector across each direction in the drawing plane, and the sine of its angle to the depth."""
    across = directions @ _AXIS_CROSS[depth_axis]
    sines = norm(across)
    return across / np.maximum(sines, TINY)[:, None], sines


def side_after_swing(directions: Points, rest_axes: Linears) -> Points:
    """Return the rest side after the shortest turn to these directions. Half a turn reverses it."""
    rest_sides = rest_axes[:, :, 1]
    halfway = directions + rest_axes[:, :, 0]
    halfway = np.where((norm(halfway) > ROUNDING)[:, None], halfway, rest_sides)
    return rest_sides - (2 * dot(rest_sides, halfway) / np.maximum(dot(halfway, halfway), TINY))[:, None] * halfway


def axes_of(directions: Points, sides: Points) -> Linears:
    """Return the axes of limbs with these unit directions and sides."""
    axes = np.empty((len(directions), 3, 3))
    axes[:, :, 0], axes[:, :, 1], axes[:, :, 2] = directions, sides, cross(directions, sides)
    return axes
