"""A constraint's curve or mesh, as something that the engine keeps measured."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.kernel import UnsolvableError
from ...kinds.core.stored import Geometry
from ...maths.arrays import Mask
from ..meshes.followers import Followers
from ..meshes.skins import Skin, armatures_of, deforming_bones, skin_in
from ..meshes.surfaces import Surface
from ..meshes.weights import Weights
from ..model.measure import Measure
from ..model.rules import Rule
from ..model.vertices import GeometryOf

if TYPE_CHECKING:
    from .reader import StackReader

# Automatic weights leave traces of a limb far into the body. A vertex with no more than this of it is the body's.
_TRACE = 0.1
_WEIGHING = {
    "DATA_TRANSFER",
    "DYNAMIC_PAINT",
    "NODES",
    "VERTEX_WEIGHT_EDIT",
    "VERTEX_WEIGHT_MIX",
    "VERTEX_WEIGHT_PROXIMITY",
}


class SurfaceMeasure(Measure):
    """Its value is a `Surface`, which stays the same object: the faces of a group, less an owner's own skin."""

    def __init__(self, shaped: Any, group: str, own_skin: Skin | None) -> None:
        self.value = Surface()
        self.needs, self.watched_geometry = [GeometryOf(shaped)], [shaped]
        # The rest of a body must not answer to the limb that is kept out of it.
        self.is_uncorrected = own_skin is not None
        self._shaped, self._group, self._own_skin = shaped, group, own_skin
        self._weights = Weights(shaped)
        self._kept: Mask = np.empty(0, bool)

    def refresh(self, plan: Any) -> bool:
        known = self.value.vertices, self.value.is_hidden_by_bevel
        part = partial(self._part, plan.depsgraph) if self._group or self._own_skin else None
        self.value.refresh(self._shaped.evaluated_get(plan.depsgraph), plan.depsgraph, part)
        return known[0] is not self.value.vertices or known[1] != self.value.is_hidden_by_bevel

    def _part(self, depsgraph: Any, mesh: Any) -> Mask:
        may_vary = bool(self._group) and any(each.type in _WEIGHING for each in self._shaped.modifiers)
        if self._weights.refresh(mesh, depsgraph, may_vary=may_vary):
            self._kept = self._weights.total([self._group]) > 0 if self._group else np.ones(len(mesh.vertices), bool)
            if self._own_skin:
                self._kept &= self._own_skin.shares(self._weights) <= _TRACE
        return self._kept


def measure_surface(reader: "StackReader", owner: TransformRef, rule: Rule, geometry: Geometry) -> Measure:
    """Return the measure of a rule's curve or mesh. Rules that get the same one can be solved together."""
    shaped = geometry.object.original
    group = geometry.vertex_group if shaped.type == "MESH" else ""
    if group and not reader.assume(shaped, lambda evaluated: group in evaluated.vertex_groups):
        message = f'"{shaped.name}" has no vertex group "{group}". Choose another, or clear it.'
        raise UnsolvableError("MISSING_GROUP", message)
    own_skin = None
    if armatures_of(shaped):
        skin = skin_in(shaped, moved := reader.once(Followers).of([owner], only_rigid=False), reader.assume)
        own_skin = skin if skin.own and not skin.is_carried else None
    key = "surface", shaped.session_uid, group, own_skin and own_skin[1:]
    measure = reader.shared(key, lambda: SurfaceMeasure(shaped, group, own_skin))
    if own_skin:
        measure.needs = [bone for bone in deforming_bones(shaped, reader.assume) if bone not in moved]
    return measure
