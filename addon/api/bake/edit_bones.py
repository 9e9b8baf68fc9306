"""Edit an armature's bones so that the edit can be taken back exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import bpy

from .journal import Journal

_STAND_IN = "Tether Bake"


@contextmanager
def editing_bones(armature: Any, need: str, journal: Journal) -> Iterator[Any]:
    """Give an armature's data in Edit Mode. `need` starts the refusal of one that cannot be edited."""
    if armature.override_library or armature.data.library or armature.data.override_library:
        raise ValueError(f"{need}, and the armature comes from a library. Make the armature and its data local")
    # A copy is edited: Edit Mode rounds every bone, so only the untouched data can be given back exactly.
    earlier, edited = armature.data, armature.data.copy()
    journal.callback(bpy.data.armatures.remove, edited)
    edited.use_mirror_x = False
    with _in_edit_mode(edited):
        yield edited
    edited.use_mirror_x = earlier.use_mirror_x
    journal.assign(armature, "data", edited)
    journal.on_commit.append(partial(_replace, earlier, edited))


def disconnect(bone: Any) -> None:
    if bone.use_connect:
        # Bendy bones find their neighbours through the connection that is about to go.
        _name_handle(bone, "start", bone.parent)
        if bone == [child for child in bone.parent.children if child.use_connect][-1]:
            _name_handle(bone.parent, "end", bone)
    bone.use_connect = False


def free_handle(bone: Any, end: str, neighbour: Any) -> None:
    """Make a handle automatic again, if it is as `disconnect` left it."""
    if getattr(bone, f"bbone_custom_handle_{end}") == neighbour:
        setattr(bone, f"bbone_handle_type_{end}", "AUTO")
        setattr(bone, f"bbone_custom_handle_{end}", None)


def _name_handle(bone: Any, end: str, neighbour: Any) -> None:
    if bone.bbone_segments > 1 and getattr(bone, f"bbone_handle_type_{end}") == "AUTO":
        setattr(bone, f"bbone_handle_type_{end}", "ABSOLUTE")
        setattr(bone, f"bbone_custom_handle_{end}", neighbour)


@contextmanager
def _in_edit_mode(data: Any) -> Iterator[None]:
    """Edit bones in a scene of their own, whatever the user's mode, selection and hiding."""
    context: Any = bpy.context
    scene: Any = bpy.data.scenes.new(_STAND_IN)
    stand_in = bpy.data.objects.new(_STAND_IN, data)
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
