"""Keep in Volume: inside it, outside it or on its surface."""

from collections.abc import Mapping
from typing import cast

from ...maths.shapes.bodies import Body, Field
from ...maths.shapes.regions import BARE, OnSurface, outside, within
from ...maths.shapes.shape import Region, Shape, Volume
from ..core import common
from ..core.settings import Menu, Option
from ..core.step import Step
from ..core.stored import Constraint
from . import contact
from .contact import ContactKind


class KeepInVolume(ContactKind):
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

    def has_limit(self, constraint: Constraint) -> bool:
        return bool(constraint.region != "ON_SURFACE")

    def region(self, shape: Shape, step: Step, body: Body = BARE) -> Region:
        if (name := step.menus["region"]) == "INSIDE":
            return within(shape, step.values["margin"], body)
        if name == "OUTSIDE":
            return outside(cast(Volume, shape), step.values["margin"], body)
        return OnSurface(shape, step.values["offset"])

    def field(self, shape: Shape, step: Step) -> Field:
        return shape.inside() if step.region == "INSIDE" else shape.outside()

    def misfit_message(self, step: Step) -> str:
        return contact.TOO_THIN if step.region == "ON_SURFACE" else super().misfit_message(step)
