"""A constraint's curve or mesh, as something that the engine keeps measured."""

from typing import TYPE_CHECKING, Any

from ...data.stacks import TransformRef
from ...kinds.core.stored import Geometry
from ..graph.vertices import GeometryOf
from ..plan.measure import Measure
from ..plan.rules import Rule
from .surfaces import Surface

if TYPE_CHECKING:
    from ..plan.reader import StackReader


class SurfaceMeasure(Measure):
    """Its value is a `Surface`, which stays the same object."""

    def __init__(self, shaped: Any) -> None:
        self.value = Surface()
        self.needs, self.watched_geometry = [GeometryOf(shaped)], [shaped]
        self._shaped = shaped

    def refresh(self, plan: Any) -> bool:
        known = self.value.vertices, self.value.is_hidden_by_bevel
        self.value.refresh(self._shaped.evaluated_get(plan.depsgraph), plan.depsgraph)
        return known[0] is not self.value.vertices or known[1] != self.value.is_hidden_by_bevel


def measure_surface(reader: "StackReader", owner: TransformRef, rule: Rule, geometry: Geometry) -> Measure:
    """Return the measure of a rule's curve or mesh. Rules that get the same one can be solved together."""
    shaped = geometry.object.original
    return reader.shared(("surface", shaped.session_uid), lambda: SurfaceMeasure(shaped))
