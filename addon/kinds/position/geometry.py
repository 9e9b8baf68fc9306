"""Turn a step's geometry into shapes and volumes that stand in the stack's space."""

from collections.abc import Callable, Mapping
from typing import cast

import numpy as np

from ...maths.arrays import IDENTITY_3, Points, norm, turn, unit
from ...maths.geometry.arcs import Arc, Sector, circle
from ...maths.geometry.meshes import ClosedMesh, Curve, Mesh, Surface
from ...maths.geometry.placement import Placement
from ...maths.geometry.shape import Everywhere, Shape, Volume
from ...maths.geometry.shapes import Disc, Line, Plane, Rectangle
from ...maths.geometry.volumes import Box, Capsule, Cylinder, Sphere
from ...maths.rotation.euler import from_euler
from ...maths.tolerances import LEAST_RATIO
from ..core import common
from ..core.old_step import Step
from ..core.step import EULER_ORDERS

# Each takes a placement, then the type's other settings by name.
_PRIMITIVES: dict[str, Callable[..., Shape]] = {
    "SPHERE": Sphere,
    "BOX": Box,
    "CYLINDER": Cylinder,
    "CAPSULE": Capsule,
    "PLANE": Plane,
    "RECTANGLE": Rectangle,
    "LINE": Line,
    "CIRCLE": circle,
    "DISC": Disc,
    "ARC": Arc,
    "SECTOR": Sector,
}


def shape_of(step: Step) -> Shape:
    """Return the step's geometry. A primitive is built once for as long as its settings and frames stay."""
    name = step.menus["geometry.type"]
    if name not in _PRIMITIVES:
        return _evaluated(step, name)
    inputs = step.frames.get("geometry"), step.frames.get("space"), *step.values.values()
    return step.kept(name, lambda: _primitive(step, name), *inputs)


def is_filled(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape is a flat area within an outline."""
    name = menus.get("geometry.type")
    return name in ("RECTANGLE", "DISC", "SECTOR") or (name == "CURVE" and menus.get("curve_part") == "AREA")


def is_flat(menus: Mapping[str, str]) -> bool:
    """Tell whether a shape lies in its own XY plane."""
    return menus.get("geometry.type") in ("PLANE", "CIRCLE", "ARC") or is_filled(menus)


def volume_of(step: Step) -> Volume:
    """Return the geometry of a step that takes only volumes."""
    return cast(Volume, shape_of(step))


def _evaluated(step: Step, name: str) -> Shape:
    """Return the step's curve or mesh. One that cannot serve is reported, and a stand-in limits nothing."""
    surface: Surface = step.surface
    count, is_volume = len(step.active), set(step.kind.geometry_types) <= set(common.VOLUMES)
    placement = _placement(step, np.broadcast_to(surface.center, (count, 3)), np.zeros(3))
    if surface.is_hidden_by_bevel:
        problem = "BEVELLED_CURVE", "The curve's bevel hides how its modifiers bend it. Turn on their Apply on Spline."
    elif not len(surface.elements):
        problem = "EMPTY_GEOMETRY", f"The {name.lower()} is empty or broken. Give it some geometry, or pick another."
    elif is_volume and not surface.is_closed:
        problem = "OPEN_MESH", "The mesh is a sheet, so it has no inside. To stay on top of it, use Keep Above."
    else:
        return (ClosedMesh if is_volume else Curve if name == "CURVE" else Mesh)(placement, surface)
    if all(fault.code != problem[0] for fault in step.faults):
        step.report(True, *problem)
    return Everywhere(placement)


def _primitive(step: Step, name: str) -> Shape:
    sizes = {setting: step.values[f"geometry.{setting}"] for setting in common.GEOMETRY_SETTINGS[name]}
    return _PRIMITIVES[name](_placement(step, sizes.pop("center"), sizes.pop("rotation")), **sizes)


def _placement(step: Step, center: Points, rotation: Points) -> Placement:
    turned = from_euler(rotation, np.full(len(center), EULER_ORDERS.index("XYZ"))) if rotation.any() else None
    frame = step.frames.get("geometry")
    if frame is None:
        return Placement(np.repeat(IDENTITY_3[None], len(center), axis=0) if turned is None else turned, center)
    if step.to_space is not None:
        frame = step.to_space @ frame
    linear, origin = frame[:, :3, :3], frame[:, :3, 3]
    if center.any():
        origin = origin + turn(linear, center)
    return Placement(linear if turned is None else linear @ turned, origin)


def place_under_ray(origins: Points, directions: Points, near: Points, step: Step) -> Points:
    """Return the places on the step's shape, or on its volume's surface, under or nearest to rays."""
    return shape_of(step).under_ray(origins, unit(directions, IDENTITY_3[2]), near)


def onto_shape(positions: Points, shape: Shape) -> Points:
    """Return the nearest points on a shape. Positions that only rounding parts from it stay as they are."""
    nearest = shape.nearest(positions)
    return np.where((norm(nearest - positions) <= LEAST_RATIO * norm(positions))[:, None], positions, nearest)
