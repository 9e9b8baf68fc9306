"""Shear helpers. Channels cannot hold shear, but a turned child of an unevenly scaled parent shows any."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import product
from typing import Any

import bpy
from mathutils import Matrix

from ...data.stacks import TransformRef
from ...engine.graph.relations import parent_of
from ...engine.helpers.members import SHEAR_HELPER
from .controls import put_away
from .edit_bones import disconnect, editing_bones
from .journal import Journal

MARK = SHEAR_HELPER
PREFIX = "Shear "  # In front, so that ".L" and ".R" stay at the end.
ASIDE = "tether_helper"  # On an object that is live for a while: the helper that it does not hang from meanwhile.
BONE_COLLECTION = "Tether Shear"
INHERITS_FULLY = {"use_inherit_rotation": True, "use_local_location": True, "inherit_scale": "FULL"}
_ON_OBJECT = {"parent": None, "parent_type": "OBJECT", "matrix_parent_inverse": Matrix.Identity(4).freeze()}
_HANGING = ("parent", "parent_type", "parent_bone", "parent_vertices", "parent_bone_head_tail_factor")


def helper_of(ref: TransformRef) -> TransformRef | None:
    """Return the helper that an earlier bake gave this owner, unless others have come to hang from it too."""
    if not ref.bone and (aside := ref.object.get(ASIDE)) and not aside.children:
        return TransformRef(aside)
    parent = parent_of(ref)
    if parent is None or bool(parent.bone) != bool(ref.bone) or parent.object.library:
        return None
    marked = parent.owner.bone if parent.bone else parent.object
    return parent if MARK in marked and len(marked.children) == 1 else None


def add_helpers(
    refs: Iterable[TransformRef], spare: Mapping[TransformRef, TransformRef], journal: Journal
) -> dict[TransformRef, TransformRef]:
    """Put a helper between each of these and its parent. `spare` are those that some of them had before."""
    helpers, bones = {}, dict[Any, list[TransformRef]]()
    for ref in refs:
        if ref.bone:
            bones.setdefault(ref.object, []).append(ref)
        else:
            helper = spare[ref].object if ref in spare else _new_parent(ref.object, journal)
            hang_like(helper, ref.object, journal)
            _hang(ref.object, _ON_OBJECT | {"parent": helper}, journal)
            helpers[ref] = TransformRef(helper)
    for armature, own in bones.items():
        with editing_bones(armature, journal) as data:
            collection = data.collections_all.get(BONE_COLLECTION) or data.collections.new(BONE_COLLECTION)
            for ref in own:
                name = _add_bone(data.edit_bones, ref.bone, spare[ref].bone if ref in spare else "", collection)
                helpers[ref] = TransformRef(armature, name)
        data.collections_all[BONE_COLLECTION].is_visible = False
    for helper in set(helpers.values()):
        helper.owner.rotation_mode = "QUATERNION"
    return helpers


def remove_helpers(helpers: Iterable[TransformRef], journal: Journal) -> None:
    """On commit, delete helpers that nothing hangs from, and put controls away. No edit of bones may follow."""
    bones = dict[Any, list[str]]()
    for helper in helpers:
        if helper.bone:
            bones.setdefault(helper.object, []).append(helper.bone)
        else:
            journal.on_commit.append(partial(bpy.data.objects.remove, helper.object))
    for armature, names in bones.items():
        journal.on_commit.append(partial(_remove_bones, armature, names))


def hang_like(child: Any, model: Any, journal: Journal) -> None:
    """Hang an object as another hangs."""
    _hang(child, _hanging_of(model), journal)


def set_aside(child: Any, helper: Any) -> None:
    """Hang an object as it hung before it had this helper."""
    _hang(child, _hanging_of(helper))
    child[ASIDE] = helper


def take_up(child: Any, helper: Any) -> None:
    """Put a helper that was set aside between an object and its present parent."""
    if child.pop(ASIDE, None):
        _hang(helper, _hanging_of(child))
        _hang(child, _ON_OBJECT | {"parent": helper})


def _new_parent(child: Any, journal: Journal) -> Any:
    if child.parent and child.parent_type in {"ARMATURE", "LATTICE"}:
        raise ValueError(
            f'Cannot bake "{child.name}": its shear needs a helper parent, but its own parent deforms it. '
            f"Use a plain parent and a modifier of type {child.parent_type.title()}"
        )
    helper: Any = bpy.data.objects.new(PREFIX + child.name, None)
    journal.callback(bpy.data.objects.remove, helper)
    helper[MARK] = True
    helper.empty_display_size = 0.1 * child.empty_display_size
    scene: Any = bpy.context.scene
    simulated = scene.rigidbody_world and scene.rigidbody_world.collection
    homes = [
        each for each in child.users_collection if not (each.library or each.override_library or each == simulated)
    ]
    for collection in homes or [scene.collection]:
        collection.objects.link(helper)
    return helper


def _hanging_of(child: Any) -> dict[str, Any]:
    hanging = {name: getattr(child, name) for name in _HANGING if hasattr(child, name)}
    # Setting any of the others resets the parent inverse, so that comes last.
    return hanging | {
        "parent_vertices": tuple(child.parent_vertices),
        "matrix_parent_inverse": child.matrix_parent_inverse.copy(),
    }


def _hang(child: Any, hanging: dict[str, Any], journal: Journal | None = None) -> None:
    if journal:
        journal.callback(_hang, child, _hanging_of(child))
    for name, value in hanging.items():
        if getattr(child, name) != value:
            setattr(child, name, value)


def _add_bone(edit_bones: Any, name: str, spare: str, collection: Any) -> str:
    bone, helper = edit_bones[name], edit_bones[spare] if spare else edit_bones.new(PREFIX + name)
    helper.head, helper.tail, helper.roll, helper.parent = bone.head, bone.tail, bone.roll, bone.parent
    helper.use_deform = helper.select = helper.select_head = helper.select_tail = False
    helper[MARK] = True
    collection.assign(helper)
    disconnect(bone)
    bone.parent = helper
    for each, (setting, value) in product((bone, helper), INHERITS_FULLY.items()):
        setattr(each, setting, value)
    return str(helper.name)


def _remove_bones(armature: Any, names: list[str]) -> None:
    with Journal() as journal:
        with editing_bones(armature, journal) as data:
            if controls := [name for name in names if MARK not in data.edit_bones[name]]:
                put_away(armature, data, controls)
            for name in names:
                data.edit_bones.remove(data.edit_bones[name])
        if (collection := data.collections_all.get(BONE_COLLECTION)) and not collection.bones:
            data.collections.remove(collection)
        journal.commit()
