"""Measure the part of an owner that a limit holds, as points in the owner's own frame."""

from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.kernel import UnsolvableError
from ...kinds.core.stored import Constraint
from ...maths.arrays import Indices, Points, invert, norm
from ...maths.tolerances import TINY
from ..meshes.followers import Followers
from ..meshes.mesh_reader import positions
from ..meshes.skins import SHAPED, Skin, skins_of
from ..meshes.weights import Weights
from ..model.measure import Measure
from ..model.rules import Rule
from ..model.vertices import GeometryOf

if TYPE_CHECKING:
    from .reader import StackReader

MOST_POINTS = 200  # A skin with more is thinned.
_OWN_SHARE = 0.5  # A vertex is an owner's if at least this much of its motion is.
_DIRECTIONS = np.array([way for way in product(range(-2, 3), repeat=3) if np.gcd.reduce(way) == 1], np.float32)
_CELLS = 5  # Along each side of a skin's box.
_MIXER = np.array([1.0, np.e, np.pi**2])  # Distinct places have distinct products with this.


class Extent(Measure):
    """Its value is a (K, 3) array."""

    def points(self, depsgraph: Any) -> Points:
        raise NotImplementedError

    def refresh(self, plan: Any) -> bool:
        points = self.points(plan.depsgraph)
        is_new = not np.array_equal(points, self.value)
        if is_new:
            self.value = points
        return is_new


class BoneExtent(Extent):
    def __init__(self, length: float, *, has_head: bool) -> None:
        self.value = np.array([(0, 0, 0), (0, length, 0)][not has_head :], float)

    def points(self, depsgraph: Any) -> Points:
        points: Points = self.value
        return points


class BoundsExtent(Extent):
    def __init__(self, shaped: Any) -> None:
        self._shaped = shaped
        self.needs, self.watched_geometry = [GeometryOf(shaped)], [shaped]
        # What a modifier makes of another object, or an armature's pose, may depend on where the owner stands.
        self.is_uncorrected = bool(shaped.modifiers or shaped.pose)

    def points(self, depsgraph: Any) -> Points:
        return np.array(self._shaped.evaluated_get(depsgraph).bound_box, float)


class SkinExtent(Extent):
    """The vertices as Blender itself has posed them, with shape keys, B-Bones and every modifier."""

    is_uncorrected = True

    def __init__(self, owner: TransformRef, skins: list[Skin]) -> None:
        self.watched = list({owner.object, *(skin.object for skin in skins)})
        self._owner, self._skins = owner, skins
        self._weights = {skin: Weights(skin.object) for skin in skins if skin.bones}
        self._picked: dict[Skin, Indices] = {}

    def is_shown(self, skin: Skin, depsgraph: Any, evaluated: Any) -> bool:
        """Tell whether an evaluated object has any of the skin, posed."""
        if not evaluated.is_evaluated or skin.object.mode == "EDIT":
            return False
        if skin.object.type != "MESH":
            return True
        flag = "show_render" if depsgraph.mode == "RENDER" else "show_viewport"
        if skin.own and not all(getattr(each, flag) for each in evaluated.modifiers if each.type == "ARMATURE"):
            return False
        return bool(len(self._vertices(skin, evaluated.data, depsgraph) if skin.bones else evaluated.data.vertices))

    def points(self, depsgraph: Any) -> Points:
        evaluated = self._owner.object.evaluated_get(depsgraph)
        frame = evaluated.matrix_world @ self._owner.within(evaluated).matrix if self._owner.bone else None
        to_own = invert(np.array([frame or evaluated.matrix_world], float))[0]
        parts = [np.empty((0, 3))]
        for skin in self._skins:
            if self.is_shown(skin, depsgraph, shown := skin.object.evaluated_get(depsgraph)):
                places = positions(shown.data) if skin.object.type == "MESH" else np.array(shown.bound_box)
                places = places[self._picked[skin]] if skin.bones else places
                matrix = to_own @ np.array(shown.matrix_world)
                parts.append(places @ matrix[:3, :3].T + matrix[:3, 3])
        points = np.concatenate(parts)
        points = points[np.isfinite(points @ _MIXER)]
        return thinned(points) if len(points) else np.zeros((1, 3))

    def _vertices(self, skin: Skin, mesh: Any, depsgraph: Any) -> Indices:
        if self._weights[skin].refresh(mesh, depsgraph):
            self._picked[skin] = np.flatnonzero(skin.shares(self._weights[skin]) >= _OWN_SHARE)
        return self._picked[skin]


def thinned(points: Points) -> Points:
    """Return the distinct points; of many, the foremost in each of some directions and the outermost in each cell."""
    points = points[np.unique(points @ _MIXER, return_index=True)[1]]
    if len(points) <= MOST_POINTS:
        return points
    low, high = points.min(axis=0), points.max(axis=0)
    boxed = ((points - low) / (high - low + TINY)).astype(np.float32)
    foremost = (_DIRECTIONS @ boxed.T).argmax(axis=1)
    # The hull alone would let a stone through the middle of a flat sole.
    cells = np.minimum(boxed * _CELLS, _CELLS - 1).astype(int)
    order = np.argsort(norm(boxed - cells / (_CELLS - 1)))
    outermost = order[np.unique((cells @ (_CELLS**2, _CELLS, 1))[order], return_index=True)[1]]
    return points[np.union1d(foremost, outermost)]


def measure_extent(reader: "StackReader", owner: TransformRef, rule: Rule, _constraint: Constraint) -> Measure:
    """Return the measure of a rule's extent, which is not its origin."""
    extent = rule.menus["extent"]
    if extent == "SKIN":
        return _measure_skin(reader, owner)
    if extent == "BOUNDS":
        if owner.bone:
            raise UnsolvableError("NO_EXTENT", "A bone has no bounds. Set Extent to Whole Bone or Skin.")
        if owner.object.type not in {*SHAPED, "ARMATURE", "LATTICE", "META", "CURVES", "POINTCLOUD", "VOLUME"}:
            raise UnsolvableError("NO_EXTENT", f"{owner} has no bounds. Set Extent to Skin, for what it carries.")
        return BoundsExtent(owner.object)
    if not owner.bone:
        raise UnsolvableError("NO_EXTENT", "Only a bone has a tail. Set Extent to Bounds or Skin.")
    length = reader.assume(owner.object.data, lambda armature: armature.bones[owner.bone].length)
    return BoneExtent(length, has_head=extent == "BONE")


def _measure_skin(reader: "StackReader", owner: TransformRef) -> Measure:
    skins = skins_of(owner, reader.once(Followers))
    key = "skin", owner.object.session_uid, owner.bone, *((skin.object.session_uid, *skin[1:]) for skin in skins)
    measure = reader.shared(key, lambda: SkinExtent(owner, skins))
    assert isinstance(measure, SkinExtent)
    if not any(reader.assume(skin.object, partial(measure.is_shown, skin, reader.depsgraph)) for skin in skins):
        message = f"No posed mesh follows {owner}. Weight or parent one to it, or choose another Extent."
        raise UnsolvableError("NO_SKIN", message)
    return measure
