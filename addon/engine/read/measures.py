"""Measure what rules need: the part of an owner that a limit holds, a curve or mesh, or another rule's value."""

from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from mathutils import Matrix

from ...data.animation import animated_paths
from ...data.grease_pencil import GREASE_PENCIL, modifiers_of
from ...data.stacks import TransformRef, find_stack
from ...kinds.core.step import UnsolvableError
from ...kinds.core.stored import Constraint, Geometry
from ...kinds.readout import RESTING
from ...maths.arrays import Indices, Mask, Points, as_affine, invert, norm, transform
from ...maths.scalar import Affine, linear_of, transposed
from ...maths.tolerances import TINY
from ..meshes.followers import Followers
from ..meshes.mesh_reader import positions
from ..meshes.paint import Canvas, points_round
from ..meshes.skins import SHAPED, Skin, armatures_of, deforming_bones, skin_in, skins_of
from ..meshes.strokes import strokes_in
from ..meshes.surfaces import Surface
from ..meshes.weights import Weights
from ..model.measure import Measure, Solved
from ..model.rules import Rule
from ..model.vertices import GeometryOf, ref_in
from .conditions import SceneReader
from .resizing import measure_resizing
from .scales import measure_target_scale

MOST_POINTS = 200  # A skin with more is thinned.
_OWN_SHARE = 0.5  # A vertex is an owner's if at least this much of its motion is.
_DIRECTIONS = np.array([way for way in product(range(-2, 3), repeat=3) if np.gcd.reduce(way) == 1], np.float32)
_CORNERS = np.array([(x, y, y != z) for x, y, z in product((0, 1), repeat=3)], bool)  # In the order of `bound_box`.
_CELLS = 5  # Along each side of a skin's box.
_MIXER = np.array([1.0, np.e, np.pi**2])  # Distinct places have distinct products with this.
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


class Extent(Measure):
    """Its value is a (K, 3) array of points in the owner's own frame."""

    def points(self, depsgraph: Any) -> Points:
        raise NotImplementedError

    def refresh(self, plan: Solved) -> bool:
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
    """The box round an object; of a canvas or a drawing, round its paint."""

    def __init__(self, shaped: Any) -> None:
        self._shaped, self._canvas = shaped, Canvas()
        self.needs, self.watched_geometry = [GeometryOf(shaped)], [shaped]
        # What a modifier makes of another object, or an armature's pose, may depend on where the owner stands.
        self.is_uncorrected = bool(modifiers_of(shaped) or shaped.pose)

    def points(self, depsgraph: Any) -> Points:
        if (paint := self.paint(depsgraph, shown := self._shaped.evaluated_get(depsgraph))) is None:
            return np.array(shown.bound_box, float)
        low, high = (paint.min(axis=0), paint.max(axis=0)) if len(paint) else np.zeros((2, 3))
        return np.where(_CORNERS, high, low)

    def paint(self, depsgraph: Any, shown: Any) -> Points | None:
        """Return points round the paint in the object's frame, or None if it is solid."""
        if shown.type in GREASE_PENCIL and shown.is_evaluated:
            world = np.array(shown.matrix_world)
            return transform(invert(world[None])[0], points_round(strokes_in(shown, depsgraph), world[:3, :3]))
        if shown.type == "MESH" and shown.mode != "EDIT":
            self._canvas.refresh(shown, shown.data, is_repainted=depsgraph.id_type_updated("IMAGE"))
            return self._canvas.at(positions(shown.data)) if self._canvas.has_clear_parts else None
        return None


def mesh_readers(shaped: Any) -> tuple[Weights, Canvas]:
    return Weights(shaped), Canvas()


class SkinExtent(Extent):
    """The paint or the vertices as Blender itself has posed them, with shape keys, B-Bones and every modifier."""

    is_uncorrected = True

    def __init__(
        self,
        owner: TransformRef,
        skins: list[Skin],
        *,
        is_relative: bool = False,
        readers: Callable[[Any], tuple[Weights, Canvas]] = mesh_readers,
    ) -> None:
        """With `is_relative`, a vertex needs only half the greatest share that the owner has of any.

        Extents that are measured only once may share `readers`, since reading a mesh is slow.
        """
        self._is_relative = is_relative
        self.watched = list({owner.object, *(skin.object for skin in skins)})
        self._owner, self._skins = owner, skins
        self._readers = {skin: readers(skin.object) for skin in skins}
        self._picked: dict[Skin, Indices] = {}

    def is_shown(self, skin: Skin, depsgraph: Any, evaluated: Any) -> bool:
        """Tell whether an evaluated object has any of the skin, posed."""
        if not evaluated.is_evaluated or skin.object.mode == "EDIT":
            return False
        if skin.layers:
            return any(strokes_in(evaluated, depsgraph, skin.layers))
        if skin.object.type != "MESH":
            return True
        flag = "show_render" if depsgraph.mode == "RENDER" else "show_viewport"
        if skin.own and not all(getattr(each, flag) for each in evaluated.modifiers if each.type == "ARMATURE"):
            return False
        return bool(len(self._pick(skin, evaluated, depsgraph)))

    def frame(self, depsgraph: Any) -> Any:
        """Return the owner's matrix in the world."""
        evaluated = self._owner.object.evaluated_get(depsgraph)
        return (
            evaluated.matrix_world @ self._owner.within(evaluated).matrix
            if self._owner.bone
            else evaluated.matrix_world
        )

    def points(self, depsgraph: Any) -> Points:
        to_own = invert(np.array([self.frame(depsgraph)], float))[0]
        points = self.places(depsgraph) @ to_own[:3, :3].T + to_own[:3, 3]
        points = points[np.isfinite(points @ _MIXER)]
        return thinned(points) if len(points) else np.zeros((1, 3))

    def places(self, depsgraph: Any) -> Points:
        """Return all of the skin's points in the world, in the same order on every frame."""
        parts: list[Points] = [np.empty((0, 3))]
        for skin in self._skins:
            if not self.is_shown(skin, depsgraph, shown := skin.object.evaluated_get(depsgraph)):
                continue
            world = np.array(shown.matrix_world)
            if skin.layers:
                parts.append(points_round(strokes_in(shown, depsgraph, skin.layers), world[:3, :3]))
                continue
            is_mesh = shown.type == "MESH"
            own = self._readers[skin][1].at(positions(shown.data))[self._picked[skin]] if is_mesh else shown.bound_box
            parts.append(np.asarray(own) @ world[:3, :3].T + world[:3, 3])
        return np.concatenate(parts)

    def _pick(self, skin: Skin, shown: Any, depsgraph: Any) -> Indices:
        """Return which of the points round a mesh's paint are the owner's."""
        (weights, canvas), mesh = self._readers[skin], shown.data
        is_new = canvas.refresh(shown, mesh, is_repainted=depsgraph.id_type_updated("IMAGE"))
        if (skin.bones and weights.refresh(mesh, depsgraph)) or is_new or skin not in self._picked:
            shares = canvas.at(skin.shares(weights) if skin.bones else np.ones(len(mesh.vertices)))
            most = shares.max(initial=TINY) if self._is_relative else 1.0
            self._picked[skin] = np.flatnonzero(shares >= _OWN_SHARE * most)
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


def measure_extent(reader: SceneReader, owner: TransformRef, rule: Rule, _constraint: Constraint) -> Measure:
    """Return the measure of a rule's extent, which is not its origin."""
    extent = rule.menus["extent"]
    if extent == "SKIN":
        return _measure_skin(reader, owner, may_lack=bool(getattr(rule.measures.get("shin"), "has_skin", False)))
    if extent == "BOUNDS":
        if owner.bone:
            raise UnsolvableError("NO_EXTENT", "A bone has no bounds. Set Extent to Whole Bone or Skin.")
        if owner.object.type not in {*SHAPED, "ARMATURE", "LATTICE", "META", "CURVES", "POINTCLOUD", "VOLUME"}:
            raise UnsolvableError("NO_EXTENT", f"{owner} has no bounds. Set Extent to Skin, for what it carries.")
        return _measure_bounds(reader, owner)
    if not owner.bone:
        raise UnsolvableError("NO_EXTENT", "Only a bone has a tail. Set Extent to Bounds or Skin.")
    length = reader.assume(owner.object.data, lambda armature: armature.bones[owner.bone].length)
    return BoneExtent(length, has_head=extent == "BONE")


def _measure_bounds(reader: SceneReader, owner: TransformRef) -> Measure:
    measure = BoundsExtent(owner.object)

    def is_blank(evaluated: Any) -> bool:
        return (paint := measure.paint(reader.depsgraph, evaluated)) is not None and not len(paint)

    if owner.object.type in ("MESH", *GREASE_PENCIL) and reader.assume(owner.object, is_blank):
        raise UnsolvableError("NO_EXTENT", f"{owner} has no paint. Draw on it, or choose another Extent.")
    return measure


def _measure_skin(reader: SceneReader, owner: TransformRef, *, may_lack: bool) -> Measure:
    skins = skins_of(owner, reader.once(Followers))
    key = "skin", owner.object.session_uid, owner.bone, *((skin.object.session_uid, *skin[1:]) for skin in skins)
    measure = reader.shared(key, lambda: SkinExtent(owner, skins))
    assert isinstance(measure, SkinExtent)

    def is_shown(skin: Skin, evaluated: Any) -> bool:
        return measure.is_shown(skin, reader.depsgraph, evaluated)

    if not any(reader.assume(skin.object, partial(is_shown, skin)) for skin in skins) and not may_lack:
        message = f"No posed mesh or paint follows {owner}. Weight or parent some to it, or choose another Extent."
        raise UnsolvableError("NO_SKIN", message)
    return measure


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

    def refresh(self, plan: Solved) -> bool:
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


def measure_surface(reader: SceneReader, owner: TransformRef, rule: Rule, geometry: Geometry) -> Measure:
    """Return the measure of a rule's curve or mesh. Rules on the same one share its search trees."""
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


def source_of(owner: TransformRef, key: int) -> Constraint | None:
    """Return the constraint that readouts with this key read. A copy of it has the key too, in a later slot."""
    stack = find_stack(owner)
    return next((each for each in stack.slots if each.readout_key == key), None) if stack and key else None


class _ConstraintValue(Measure):
    def __init__(self, owner: TransformRef, constraint: str, name: str) -> None:
        self._owner, self._constraint, self._name = owner, constraint, name
        self.needs = [owner]
        self.value = self._resting = RESTING.get(name, 0.0)

    def refresh(self, plan: Solved) -> bool:
        earlier, value = self.value, plan.value(self._owner, self._constraint, self._name)
        self.value = self._resting if value is None else value
        return bool(self.value != earlier)


def measure_value(_reader: SceneReader, _owner: TransformRef, rule: Rule, readout: Constraint) -> Measure:
    owner = ref_in(rule.frames["target"])
    source = source_of(owner, readout.readout_key)
    return _ConstraintValue(owner, source.name if source else "", readout.readout_value)


class _BoneAtRest(Measure):
    """Its value is itself, or None for an object."""

    def __init__(self, bone: Any) -> None:
        if bone:
            self.value, self.length = self, bone.length
            self.from_rest = transposed(linear_of(as_affine(bone.matrix_local)))

    def refresh(self, plan: Solved) -> bool:
        return False


def measure_bone(reader: SceneReader, owner: TransformRef, _rule: Rule, _constraint: Constraint) -> Measure:
    return _BoneAtRest(owner.bone and owner.within(reader.evaluated(owner.object)).bone)


class _RestPose(Measure):
    """Its value has the frames of a chain's bones and of its points, in the armature at rest.

    A point has such a frame only if one of the bones carries it, and it has no animation of its own.
    """

    def __init__(self, _reader: SceneReader, owner: TransformRef, rule: Rule, _constraint: Constraint) -> None:
        self._rig, self._points = owner.object, [ref_in(each) for each in rule.points if each and owner.bone]
        self.watched = [ref.object for ref in self._points]
        self._links = [as_affine(ref.owner.bone.matrix_local) for ref in (*rule.members, owner) if ref.bone]

    def refresh(self, plan: Solved) -> bool:
        before = self.value
        if self._points:
            self.value = self._links, [None if ref.bone else self._frame(ref.object, plan) for ref in self._points]
        return bool(self.value != before)

    def _frame(self, child: Any, plan: Solved) -> Affine | None:
        is_carried = child.parent == self._rig and child.parent_type == "BONE" and not animated_paths(child)
        if not (bone := is_carried and self._rig.data.bones.get(child.parent_bone)):
            return None
        shown = child.evaluated_get(plan.depsgraph)
        return as_affine(hanging_at_rest(bone) @ shown.matrix_parent_inverse @ shown.matrix_basis)


def hanging_at_rest(bone: Any) -> Any:
    """Return the frame that a bone's child objects hang from, in the armature at rest."""
    return Matrix() if bone.use_relative_parent else bone.matrix_local @ Matrix.Translation((0, bone.length, 0))


# By the names in `Kind.measures`. Each takes the owner, the rule as read so far and the evaluated constraint.
# The handlers add "past", which needs a solver of its own.
MEASURES: dict[str, Callable[[SceneReader, TransformRef, Rule, Constraint], Measure]] = {
    "bone": measure_bone,
    "extent": measure_extent,
    "resizing": measure_resizing,
    "rest_pose": _RestPose,
    "target_scale": measure_target_scale,
    "value": measure_value,
}
