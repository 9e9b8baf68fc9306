"""The base of every position kind that has a shape or volume."""

from collections.abc import Mapping

import numpy as np

from ...maths.arrays import Floats, Points
from ..core import common
from ..core.arrival import Arrival
from ..core.kernel import Settings
from ..core.old_kind import as_old
from ..core.old_step import Poses, Step
from ..core.reorientation import Reorientation
from ..core.sketch import Sketch
from ..core.step import Pose
from ..core.stored import Constraint
from .base import PositionConstraint
from .fit import fit_geometry, mirror_geometry
from .geometry import onto_shape, shape_of
from .outlines import sketch_geometry


class GeometryConstraint(PositionConstraint):
    """A position kind with geometry. The engine finds the frame that `source` and `target` name."""

    ignores_space = True

    def references(self, menus: Mapping[str, str]) -> tuple[str, ...]:
        return ()

    def shows(self, name: str, constraint: Constraint) -> bool:
        if name == "target":
            on_object = constraint.geometry.type in ("CURVE", "MESH")
            return bool(constraint.source == "SHARED" or (constraint.source == "TARGET" and not on_object))
        return super().shows(name, constraint)

    def value(self, name: str, pose: Pose, step: Settings) -> float | None:
        if name not in ("X", "Y"):
            return super().value(name, pose, step)
        if (shape := step.menus["geometry.type"]) not in ("RECTANGLE", "DISC", "CIRCLE", "SECTOR", "ARC"):
            return None
        axis = "XY".index(name)
        half = step.values["geometry.size"][axis] / 2 if shape == "RECTANGLE" else step.values["geometry.radius"]
        own = shape_of(as_old(step)).placement.flat.own(np.array([pose.position]))[0, axis]
        return float(np.clip(own / half, -1, 1)) if half > 0 else 0.0

    def can_fit(self, constraint: Constraint) -> bool:
        return constraint.source != "SHARED" and "center" in common.GEOMETRY_SETTINGS[constraint.geometry.type]

    def fit(self, constraint: Constraint, arrival: Arrival) -> None:
        fit_geometry(constraint, arrival)

    def mirror(self, constraint: Constraint) -> None:
        mirror_geometry(constraint.geometry)

    def reorient(self, constraint: Constraint, change: Reorientation) -> bool:
        change.move(constraint.geometry)
        for name in self.settings.keys() & {"face_axis", "align_axis"}:
            setattr(constraint, name, change.axis(getattr(constraint, name)))
        return True

    def outline(self, sketch: Sketch, step: Step, shown: Poses, sizes: Floats) -> None:
        sketch_geometry(sketch, step, shown.position, sizes)


class SharedGeometry(GeometryConstraint):
    """Stands for an object's shared geometry where it is outlined or edited on its own. It is not registered."""

    kind, label = "SHARED_GEOMETRY", "Shared Geometry"

    def constrain(self, positions: Points, step: Step) -> Points:
        return onto_shape(positions, shape_of(step))
