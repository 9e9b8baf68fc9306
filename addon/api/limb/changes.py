"""Make the edits of rigging so that a refusal can take them back."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import bpy
from mathutils import Euler, Matrix, Vector


def change(rollback: ExitStack, struct: Any, **values: Any) -> None:
    """Set properties in this order. `struct` must outlast the rollback, which bones do not across Edit Mode."""
    for name, value in values.items():
        old = getattr(struct, name)
        rollback.callback(setattr, struct, name, old.copy() if isinstance(old, Vector | Euler | Matrix) else old)
        setattr(struct, name, value)


def change_bones(rollback: ExitStack, rig: Any, values: dict[str, dict[str, Any]]) -> None:
    """Set properties of edit bones, by the bone's name. A property that holds a bone takes its name."""
    if not values:
        return
    old: dict[str, dict[str, Any]] = {}
    with editing(rig) as bones:
        for bone_name, settings in values.items():
            bone = bones[bone_name]
            for name, value in settings.items():
                is_bone, was = bone.bl_rna.properties[name].type == "POINTER", getattr(bone, name)
                old.setdefault(bone_name, {})[name] = (was.name if was else "") if is_bone else was
                setattr(bone, name, bones.get(value) if is_bone else value)
    rollback.callback(change_bones, ExitStack(), rig, old)


def add_bones(rollback: ExitStack, rig: Any, rests: dict[str, tuple[Matrix, float, str]], **settings: Any) -> None:
    """Add bones. By name, `rests` has each one's matrix in the armature, its length and its parent."""
    rollback.callback(_remove_bones, rig, list(rests))
    with editing(rig) as bones:
        for name, (matrix, length, parent) in rests.items():
            bone = bones.new(name)
            bone.tail.y = max(length, 1e-4)  # Blender drops bones that have no length.
            bone.matrix, bone.parent = matrix, bones.get(parent)
            for setting, value in settings.items():
                setattr(bone, setting, value)


def check_bones_editable(rig: Any) -> None:
    if rig.library or rig.data.library or rig.data.override_library:
        raise ValueError(f'The bones of "{rig.name}" belong to a library; rig the limb in that file')
    if not rig.visible_get():
        raise ValueError(f'"{rig.name}" is hidden, so it cannot be given bones; show it first')


@contextmanager
def editing(rig: Any) -> Iterator[Any]:
    """Give an armature's edit bones, and then go back to the mode and the active object of before."""
    objects: Any = bpy.context.view_layer.objects
    active, mirrors, was_selected = objects.active, rig.data.use_mirror_x, rig.select_get()
    mode: Any = active.mode if active else "OBJECT"
    if mode != "OBJECT" and active != rig:
        bpy.ops.object.mode_set(mode="OBJECT")
    objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.use_mirror_x = False  # It would drag the other side's bones along.
    try:
        yield rig.data.edit_bones
    finally:
        rig.data.use_mirror_x = mirrors
        bpy.ops.object.mode_set(mode="OBJECT")
        rig.select_set(was_selected)
        objects.active = active
        if mode != "OBJECT":
            bpy.ops.object.mode_set(mode=mode)


def link_beside(rollback: ExitStack, name: str, data: Any, neighbour: Any) -> Any:
    """Add an object to another's collection, or to the scene if that cannot be edited."""
    scene: Any = bpy.context.scene
    editable = [each for each in neighbour.users_collection if not (each.library or each.override_library)]
    made = bpy.data.objects.new(name, data)
    rollback.callback(bpy.data.objects.remove, made)
    next((each for each in editable if scene.user_of_id(each)), scene.collection).objects.link(made)
    return made


def copy_parent(source: Any, to: Any) -> None:
    """Hang a new object where another hangs."""
    if source.parent:
        for name in ("parent", "parent_type", "parent_bone", "parent_vertices", "matrix_parent_inverse"):
            setattr(to, name, getattr(source, name))


def _remove_bones(rig: Any, names: list[str]) -> None:
    with editing(rig) as bones:
        for name in set(names).intersection(bones.keys()):
            bones.remove(bones[name])
