"""Center, size and mirror stored geometry."""

from math import pi

import numpy as np

from ...maths.arrays import Floats, as_floats, invert, norm, transform
from ...maths.rotation.rotations import nearest_euler
from ...maths.scalar import ZERO
from ...maths.tolerances import ROUNDING
from ..core import common
from ..core.arrival import Arrival, fitting_radius, tidy
from ..core.run import run_steps
from ..core.stored import Constraint, Geometry

_BAND_SHARE = 0.2  # Of the radius, as in the defaults.


def fit_geometry(constraint: Constraint, arrival: Arrival) -> None:
    """Center and size geometry on its owner. A sphere on a target is sized to reach the owner."""
    geometry, linear = constraint.geometry, np.reshape(arrival.pose.linear, (3, 3))
    if constraint.source == "TARGET" and geometry.type == "SPHERE" and norm(arrival.place) > ROUNDING:
        geometry.center, geometry.radius = common.ORIGIN, norm(arrival.place)
    else:
        resize(geometry, fitting_radius(arrival.extents, arrival.to_geometry[:3, :3] @ linear))
        constraint.limit_distance = _BAND_SHARE * fitting_radius(arrival.extents, linear)
        face_view(geometry, arrival)
        center(geometry, arrival)


def face_view(geometry: Geometry, arrival: Arrival) -> None:
    """Turn a line or a flat shape to the view. A kind that takes a plane but no circle has it for a ground."""
    types = arrival.step.kind.geometry_types if arrival.step else ()
    if arrival.facing is not None and geometry.type in common.SHAPES and "CIRCLE" in types:
        geometry.rotation = geometry_angles(arrival.facing)


def geometry_angles(rotation: Floats) -> Floats:
    """Return the smallest XYZ Euler angles of a rotation."""
    return tidy(np.array(nearest_euler(as_floats(rotation), 0, ZERO)))


def resize(geometry: Geometry, radius: float, keeping: tuple[str, ...] = ()) -> None:
    """Give every type of geometry the sizes that go with a radius."""
    sizes = {"radius": radius, "size": (2 * radius,) * 3, "length": 2 * radius}
    for name, value in (sizes | {"start": (-radius, 0, 0), "end": (radius, 0, 0)}).items():
        if name not in keeping:
            setattr(geometry, name, value)


def center(geometry: Geometry, arrival: Arrival) -> None:
    """Center geometry on its owner. Where its center is not allowed, as on a circle, slide it until the owner is."""
    geometry.center = tidy(arrival.place)
    middle = np.array(geometry.center)
    geometry.center = tidy(arrival.place + middle - held(arrival.again(), middle))


def held(arrival: Arrival, place: Floats) -> Floats:
    """Return where a hard stop would put a place in the geometry's frame, whatever the limits above allow."""
    if arrival.step is None:
        return place
    in_space = as_floats(transform(invert(arrival.to_geometry[None])[0], place))
    position = run_steps([arrival.step.hard()], arrival.pose.moved(in_space)).position
    return transform(arrival.to_geometry, np.array(position))


def mirror_geometry(geometry: Geometry) -> None:
    """Flip geometry across X."""
    for place in (geometry.center, geometry.start, geometry.end):
        place[0] = -place[0]
    geometry.rotation[1:] = -geometry.rotation[1], -geometry.rotation[2]
    geometry.angle_start, geometry.angle_end = pi - geometry.angle_end, pi - geometry.angle_start
