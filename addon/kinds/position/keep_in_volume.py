"""Keep in Volume: inside it, outside it or on its surface."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from ...maths.arrays import Floats, Points
from ...maths.geometry.clearance import Field
from ...maths.geometry.fields import volume_field
from ...maths.geometry.meshes import ClosedMesh
from ...maths.geometry.regions import Inside, Offset, Outside, shifted
from ...maths.geometry.shape import Everywhere, Shape, Volume
from ...maths.geometry.volumes import ConvexVolume
from ...maths.geometry.walls import Wall
from ..core import common
from ..core.kernel import Kernel, Settings
from ..core.old_step import Step
from ..core.settings import Menu, Option
from ..core.stored import Constraint
from . import contact
from .contact import ContactConstraint, tests_more
from .contact_kernels import contact_kernel
from .extent import body_of
from .geometry import volume_of
from .kernels import keep_in_volume


class KeepInVolume(ContactConstraint):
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
        **contact.SETTINGS,
    }

    def has_inside(self, menus: Mapping[str, str]) -> bool:
        return menus["region"] != "ON_SURFACE"

    def has_surface(self, menus: Mapping[str, str]) -> bool:
        return menus["region"] == "ON_SURFACE"

    def region_of(self, step: Step) -> Shape:
        volume = volume_of(step)
        if isinstance(volume, Everywhere):
            return Inside(volume.placement, volume)
        if step.region == "ON_SURFACE":
            return Offset(volume.placement, _solid(volume), step.offset) if step.offset.any() else volume
        rows = tests_more(step)
        if step.region == "INSIDE":
            if rows.any():
                smaller, rows = self.shrunk(volume, step)
                return self.cleared(volume, step, rows, Inside(volume.placement, cast(Volume, smaller)))
            return Inside(volume.placement, volume)
        if isinstance(volume, ClosedMesh) or step.extent not in ("ORIGIN", "TAIL"):
            return self.cleared(volume, step, rows, Outside(volume.placement, volume, np.zeros_like(step.margin)))
        if step.extent == "TAIL":
            volume = shifted(volume, -np.array([body_of(step, row).offsets[0] for row in range(len(rows))]))
        return Outside(volume.placement, volume, step.margin)

    def field_of(self, step: Step, row: int) -> Field:
        return volume_field(_solid(volume_of(step)), row, is_inside=step.region == "INSIDE")

    def kernel(self, settings: Settings) -> Kernel | None:
        return contact_kernel(settings, keep_in_volume, self.has_inside(settings.menus))

    def distance_to_limit(self, positions: Points, step: Step) -> Floats:
        if step.region == "ON_SURFACE":
            return np.full(len(positions), np.inf)
        return super().distance_to_limit(positions, step)

    def walls(self, positions: Points, step: Step) -> list[Wall]:
        return [] if step.region == "ON_SURFACE" else super().walls(positions, step)

    def has_limit(self, constraint: Constraint) -> bool:
        return bool(constraint.region != "ON_SURFACE")


def _solid(volume: Volume) -> ConvexVolume | ClosedMesh:
    return cast(ConvexVolume | ClosedMesh, volume)
