"""Alignment in plain floats."""

from math import dist
from typing import Any

from ...maths.geometry.one_rider import UP, ride_on_circle, ride_on_curve, smooth_normal, turn_onto
from ...maths.rotation.scalar import partial_turn
from ...maths.scalar import IDENTITY, Affine, RareCaseError, Vector, linear_of, multiply, transposed, turn
from ...maths.tolerances import LEAST_RATIO
from ..core.kernel import Kernel, Settings
from ..core.step import Pose
from .align import axis_of, faced
from .kernel_geometry import Placed, to_own


def aligning(settings: Settings, hold: Kernel) -> Kernel:
    """Return a kernel that turns what another holds on a shape."""
    name, share = settings.menus["geometry.type"], settings.values["align"] * settings.influence
    surface, axis, is_volume = settings.surface, settings.menus["align_axis"], "region" in settings.menus
    placed = Placed[Any](settings, lambda shape: shape)

    def direction(shape: Any, point: Vector) -> Vector:
        if name == "MESH":
            if not surface.has_faces:
                raise RareCaseError
            return smooth_normal(surface, *shape.search(shape.to_tree(point)))
        found: Vector = shape.direction if name == "LINE" else shape.contact(point)[1] if is_volume else UP
        return found

    def ridden(held: Pose, frame: Affine, shape: Any) -> Pose | None:
        point, axes = to_own(frame, held.position), linear_of(frame)
        if name == "CURVE":
            point = shape.to_tree(point)
            ride = ride_on_curve(surface, point, shape.search(point)[1])
        else:
            ride = ride_on_circle(shape.nearest(point))
        own = partial_turn(turn_onto(*ride, turn(transposed(axes), axis_of(held, axis))), share)
        if own is None:
            return None
        if dist(own, linear_of(IDENTITY)) <= LEAST_RATIO:
            return held
        return held.turned(multiply(multiply(axes, multiply(own, transposed(axes))), held.linear), held.euler)

    def kernel(pose: Pose) -> Pose | None:
        if (held := hold(pose)) is None or (surface and is_volume and surface.capped is not surface):
            return None
        try:
            frame, shape = placed.now()
            if name in ("ARC", "CIRCLE", "CURVE"):
                return ridden(held, frame, shape)
            return faced(held, axis, turn(linear_of(frame), direction(shape, to_own(frame, pose.position))), share)
        except RareCaseError:
            return None

    return kernel
