"""Edit an armature's bones so that the edit can be taken back exactly."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import bpy
import numpy as np

from ...engine.helpers.shared_bones import NAMES, SHARED, note_copy
from ...maths.tolerances import SAME_POSE
from .journal import Journal

_STAND_IN = "Tether Bake"


@contextmanager
def editing_bones(armature: Any, journal: Journal) -> Iterator[Any]:
    """Give an armature's data in Edit Mode. One whose data is shared or linked gets a copy of its own."""
    # A copy is edited: Edit Mode rounds every bone, so only the untouched data can be given back exactly.
    earlier, edited = armature.data, armature.data.copy()
    journal.callback(bpy.data.armatures.remove, edited)
    if earlier.library or earlier.override_library or earlier.users - earlier.use_fake_user > 1:
        note_copy(edited, earlier)
    else:
        journal.on_commit.append(partial(_replace, earlier, edited))
    edited.use_mirror_x = False
    with _in_edit_mode(edited):
        yield edited
    edited.use_mirror_x = earlier.use_mirror_x
    journal.assign(armature, "data", edited)


def return_shared_data(armature: Any) -> None:
    """Give an armature the shared or linked data that it had before a bake, unless its bones differ from those now."""
    own = armature.data
    if (shared := own.get(SHARED)) and not own.library:
        del own[SHARED], own[NAMES]
        if _has_bones_of(shared, own):
            armature.data = shared
            if not own.users:
                bpy.data.armatures.remove(own)


def _has_bones_of(data: Any, other: Any) -> bool:
    """A library may have changed its bones since, and is to be followed."""
    return all(
        (twin := data.bones.get(bone.name))
        and (data.library or data.override_library or np.allclose(_rest_of(bone), _rest_of(twin), atol=SAME_POSE))
        for bone in other.bones
    )


def _rest_of(bone: Any) -> list[Any]:
    return [*bone.matrix_local, (*bone.tail_local, len(bone.parent_recursive))]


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
    name = earlier.name
    earlier.user_remap(edited)
    bpy.data.armatures.remove(earlier)
    edited.name = name
