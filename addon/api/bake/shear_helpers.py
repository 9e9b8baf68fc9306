"""Shear helpers. Channels cannot hold shear, but a turned child of an unevenly scaled parent shows any."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import bpy

from ...data.stacks import TransformRef
from ...engine.graph.relations import parent_of
from .journal import Journal

MARK = "tether_shear_helper"
PREFIX = "Shear "  # In front, so that ".L" and ".R" stay at the end.
BONE_COLLECTION = "Tether Shear"


def helper_of(ref: TransformRef) -> TransformRef | None:
    """Return the helper that an earlier bake gave this owner, unless others have come to hang from it too."""
    parent = parent_of(ref)
    if parent is None or bool(parent.bone) != bool(ref.bone) or parent.object.library:
        return None
    marked = parent.owner.bone if parent.bone else parent.object
    return parent if MARK in marked and len(marked.children) == 1 else None


def add_helpers(refs: list[TransformRef], journal: Journal) -> dict[TransformRef, TransformRef]:
    """Put a helper between each of these and its parent."""
    helpers, bones = {}, dict[Any, list[str]]()
    for ref in refs:
        holder = ref.object
        if ref.bone and (holder.override_library or holder.data.library or holder.data.override_library):
            raise ValueError(
                f"Cannot bake {ref}: its shear needs a helper bone, and the armature comes from a library. "
                "Make the armature and its data local"
            )
        if ref.bone:
            bones.setdefault(holder, []).append(ref.bone)
        else:
            helpers[ref] = TransformRef(_add_parent(holder, journal))
    for armature, names in bones.items():
        added = _add_bones(armature, names, journal)
        helpers |= {
            TransformRef(armature, name): TransformRef(armature, helper)
            for name, helper in zip(names, added, strict=True)
        }
    for helper in set(helpers.values()):
        helper.owner.rotation_mode = "QUATERNION"
    return helpers


def _add_parent(child: Any, journal: Journal) -> Any:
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
    # Setting any of the others resets the parent inverse, so that comes last.
    hanging = {
        "parent": child.parent,
        "parent_type": child.parent_type,
        "parent_bone": child.parent_bone,
        "parent_vertices": tuple(child.parent_vertices),
        "matrix_parent_inverse": child.matrix_parent_inverse.copy(),
    }
    _hang(helper, hanging)
    journal.callback(_hang, child, hanging)
    _hang(child, {"parent": helper, "parent_type": "OBJECT", "matrix_parent_inverse": helper.matrix_basis})
    return helper


def _hang(child: Any, hanging: dict[str, Any]) -> None:
    for name, value in hanging.items():
        if getattr(child, name) != value:
            setattr(child, name, value)


def _add_bones(armature: Any, names: list[str], journal: Journal) -> list[str]:
    # A copy is edited: Edit Mode rounds every bone, so only the untouched data can be given back exactly.
    earlier, edited = armature.data, armature.data.copy()
    journal.callback(bpy.data.armatures.remove, edited)
    collection = edited.collections_all.get(BONE_COLLECTION) or edited.collections.new(BONE_COLLECTION)
    edited.use_mirror_x = False
    with _in_edit_mode(edited):
        added = [_add_bone(edited.edit_bones, name, collection) for name in names]
    edited.use_mirror_x, collection.is_visible = earlier.use_mirror_x, False
    journal.assign(armature, "data", edited)
    journal.on_commit.append(partial(_replace, earlier, edited))
    return added


def _add_bone(edit_bones: Any, name: str, collection: Any) -> str:
    bone, helper = edit_bones[name], edit_bones.new(PREFIX + name)
    helper.head, helper.tail, helper.roll, helper.parent = bone.head, bone.tail, bone.roll, bone.parent
    helper.use_deform = helper.select = helper.select_head = helper.select_tail = False
    helper[MARK] = True
    collection.assign(helper)
    if bone.use_connect:
        # Bendy bones find their neighbours through the connection that is about to go.
        _name_handle(bone, "start", bone.parent)
        if bone == [child for child in bone.parent.children if child.use_connect][-1]:
            _name_handle(bone.parent, "end", bone)
    bone.use_connect = False
    bone.parent = helper
    bone.use_inherit_rotation, bone.use_local_location, bone.inherit_scale = True, True, "FULL"
    return str(helper.name)


def _name_handle(bone: Any, end: str, neighbour: Any) -> None:
    if bone.bbone_segments > 1 and getattr(bone, f"bbone_handle_type_{end}") == "AUTO":
        setattr(bone, f"bbone_handle_type_{end}", "ABSOLUTE")
        setattr(bone, f"bbone_custom_handle_{end}", neighbour)


@contextmanager
def _in_edit_mode(data: Any) -> Iterator[None]:
    """Edit bones in a scene of their own, whatever the user's mode, selection and hiding."""
    context: Any = bpy.context
    scene: Any = bpy.data.scenes.new(BONE_COLLECTION)
    stand_in = bpy.data.objects.new(BONE_COLLECTION, data)
    try:
        scene.collection.objects.link(stand_in)
        layer = scene.view_layers[0]
        layer.objects.active = stand_in
        members = dict.fromkeys(("object", "active_object", "edit_object"), stand_in)
        with context.temp_override(scene=scene, view_layer=layer, **members):
            bpy.ops.object.mode_set(mode="EDIT")
            try:
                yield
            finally:
                bpy.ops.object.mode_set(mode="OBJECT")
    finally:
        bpy.data.objects.remove(stand_in)
        bpy.data.scenes.remove(scene)


def _replace(earlier: Any, edited: Any) -> None:
    """Let the edited copy take the place of the earlier data, unless another armature still needs that."""
    if not any(other.data == earlier for other in bpy.data.objects):
        name = earlier.name
        earlier.user_remap(edited)
        bpy.data.armatures.remove(earlier)
        edited.name = name
