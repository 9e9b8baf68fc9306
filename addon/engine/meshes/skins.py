"""An owner's skin: the objects and layers that it carries, and the parts of meshes that it deforms."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...data.animation import animated_paths
from ...data.grease_pencil import GREASE_PENCIL, layers_in, modifiers_of, name_of, parent_of_layer
from ...data.stacks import TransformRef, stacks_in
from ...maths.arrays import Floats
from .followers import Followers, Look
from .weights import Weights

SHAPED = {"MESH", "CURVE", "SURFACE", "FONT", *GREASE_PENCIL}


class Skin(NamedTuple):
    """How one object goes with a set of objects and bones."""

    object: Any
    is_carried: bool  # Whether the vertices that no bone deforms go with them.
    own: frozenset[str]  # The bones among them that may deform it,
    bones: frozenset[str]  # and all that may.
    layers: frozenset[str] = frozenset()  # Of a drawing, those that go with them.

    def shares(self, weights: Weights) -> Floats:
        """Return how much of each vertex's motion is theirs, from 0 to 1."""
        total = weights.total(self.bones)
        return np.where(total > 0, weights.total(self.own) / np.where(total > 0, total, 1), float(self.is_carried))


def armatures_of(shaped: Any) -> list[Any]:
    """Return the armatures that deform a mesh by its vertex groups."""
    if shaped.type != "MESH":
        return []
    found = [each.object for each in shaped.modifiers if each.type == "ARMATURE" and each.use_vertex_groups]
    found += [shaped.parent] if shaped.parent and shaped.parent_type == "ARMATURE" else []
    return [each for each in dict.fromkeys(found) if each and each.type == "ARMATURE"]


def deforming_bones(shaped: Any, look: Look) -> list[TransformRef]:
    """Return the bones that have a vertex group in a mesh, and may deform it."""
    if not (armatures := armatures_of(shaped)):
        return []
    groups = set(look(shaped, lambda evaluated: evaluated.vertex_groups.keys()))
    return [
        TransformRef(armature, name)
        for armature in armatures
        for name in look(armature.data, lambda data: [bone.name for bone in data.bones if bone.use_deform])
        if name in groups
    ]


def skin_in(shaped: Any, moved: Collection[TransformRef], look: Look) -> Skin:
    if shaped.type in GREASE_PENCIL:
        return _drawing_in(shaped, moved)
    bones = deforming_bones(shaped, look)
    own = frozenset(ref.bone for ref in bones if ref in moved)
    return Skin(shaped, TransformRef(shaped) in moved, own, frozenset(ref.bone for ref in bones))


def _drawing_in(drawing: Any, moved: Collection[TransformRef]) -> Skin:
    """A layer goes with its parent; else with the bones that deform the drawing, or else with the object."""
    rigs = [each.object for each in modifiers_of(drawing) if each.type.endswith("ARMATURE") and each.use_vertex_groups]
    named = (TransformRef.referred(rig, group.name) for rig in filter(None, rigs) for group in drawing.vertex_groups)
    leaders = [bone for bone in named if bone.bone and bone.exists()] or [TransformRef(drawing)]
    goes_along = all(each in moved for each in leaders)
    parents = {name_of(layer): parent_of_layer(layer)[0] for layer in layers_in(drawing)}
    layers = frozenset(name for name, parent in parents.items() if (parent in moved if parent else goes_along))
    return Skin(drawing, bool(layers), frozenset(), frozenset(), layers)


def skins_of(owner: TransformRef, followers: Followers, *, less: TransformRef | None = None) -> list[Skin]:
    """Return all of an owner's skin. What is never rendered, such as a spare shoe, counts only if nothing else does.

    What `less` carries is left out.
    """
    moved = followers.of([owner], only_rigid=True) - followers.of([less] if less else [], only_rigid=True)
    objects = {ref.object for ref in moved}
    candidates = objects.union(*(followers.users(each) for each in objects if each.type == "ARMATURE"))
    candidates.update(each for each in bpy.data.objects if each.type in GREASE_PENCIL)  # Their data names the parents.
    skins = [
        skin_in(each, moved, followers.look) for each in candidates if each.type in SHAPED and each.users_collection
    ]
    skins = sorted((skin for skin in skins if skin.is_carried or skin.own), key=lambda skin: skin.object.name_full)
    # Drawings that are swapped all count, or the skin would depend on the frame at which it was asked for.
    return [
        each for each in skins if not each.object.hide_render or "hide_render" in animated_paths(each.object)
    ] or skins


def measured_skins(holders: Iterable[Any]) -> dict[Any, set[TransformRef]]:
    """Return, by holder, the objects that its constraints measure as skin. They must be evaluated even if hidden."""
    owners = [
        ref
        for holder in holders
        for ref, _, stack in stacks_in(holder)
        if any(constraint.extent == "SKIN" for constraint in stack.slots) and ref.exists()
    ]
    found: dict[Any, set[TransformRef]] = {}
    if owners:
        followers = Followers()
        for owner in owners:
            skins = {skin.object for skin in skins_of(owner, followers)} - {owner.object}
            found.setdefault(owner.object, set()).update(map(TransformRef, skins))
    return found
