"""The owners that the user means: bones in Pose Mode, and objects otherwise."""

from typing import Any

from bpy.types import Object

from ..addon.data.stacks import Owner


def active_owner(context: Any) -> Owner | None:
    owner: Owner | None = context.active_pose_bone if context.mode == "POSE" else context.active_object
    return owner


def selected_owners(context: Any) -> list[Owner]:
    return list((context.selected_pose_bones if context.mode == "POSE" else context.selected_objects) or ())


def set_selected(owner: Any, is_selected: bool) -> None:
    if isinstance(owner, Object):
        owner.select_set(is_selected)
    else:  # Blender 5 moved selection from the bone to the pose bone.
        (owner if hasattr(owner, "select") else owner.bone).select = is_selected
