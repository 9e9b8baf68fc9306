"""Keep in Volume: inside it, outside it or on its surface."""

import numpy as np

from ...maths.arrays import Floats, Points
from ...maths.geometry.walls import Wall
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.settings import Menu, Option
from ..core.sketch import Sketch
from ..core.step import Poses, Step
from ..core.stored import Constraint
from .geometry import onto_shape, place_under_ray, volume_of
from .kernels import keep_in_volume
from .outlines import sketch_band, sketch_geometry
from .with_geometry import GeometryConstraint


class KeepInVolume(GeometryConstraint):
    kind = "KEEP_IN_VOLUME"
    label = "Keep in Volume"
    description = "Keep the owner inside a volume, outside it or on its surface"
    icon = "CON_DISTLIMIT"
    geometry_types = common.VOLUMES
    settings = {
        **common.PLACEMENT,
        "region": Menu(
            "Region",
            "Where the owner may be",
            (
                Option("INSIDE", 0, "Inside", "Anywhere in the volume"),
                Option("OUTSIDE", 1, "Outside", "Anywhere but in the volume"),
                Option("ON_SURFACE", 2, "On Surface", "Only on the volume's surface"),
            ),
        ),
    }

    def constrain(self, positions: Points, step: Step) -> Points:
        volume, region = volume_of(step), step.region
        if region == "INSIDE":
            return volume.clamp(positions)
        if region == "ON_SURFACE":
            return onto_shape(positions, volume)
        contact = volume.contact(positions)
        return np.where(contact.room[:, None] > 0, contact.place, positions)

    def kernel(self, settings: Settings) -> Kernel | None:
        return keep_in_volume(settings)

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        if step.region == "ON_SURFACE":
            return super().distance_to_limit(positions, step)
        room = volume_of(step).room(positions)
        return room if step.region == "INSIDE" else -room

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        if step.region == "ON_SURFACE":
            return []
        volume = volume_of(step)
        return (volume.walls if step.region == "INSIDE" else volume.outer_walls)(positions, step.limit_distance)

    def has_limit(self, constraint: Constraint) -> bool:
        return bool(constraint.region != "ON_SURFACE")

    def under_ray(self, origins: Points, directions: Points, near: Points, step: Step) -> Points | None:
        return place_under_ray(origins, directions, near, step) if step.region == "ON_SURFACE" else None

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        if wires := sketch_geometry(sketch, step, shown.position, sizes):
            sketch_band(sketch, step, wires.outside)
