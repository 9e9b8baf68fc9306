"""A constraint's list of snap points."""

import numpy as np

from ...maths.arrays import Points
from ...maths.scalar import IDENTITY, inverse, origin_of, transform
from .step import Step


def snap_points(step: Step) -> Points:
    """Return the points in the stack's space, each that has an object where that is now. Never write into them."""
    points = step.kept(_locations)
    if objects := {int(name[6:]): frame for name, frame in step.frames.items() if name.startswith("point.")}:
        points, to_space = points.copy(), inverse(step.frames.get("space", IDENTITY))
        points[list(objects)] = [transform(to_space, origin_of(frame)) for frame in objects.values()]
    return points


def _locations(step: Step) -> Points:
    return np.reshape(step.values["points"], (-1, 3))
