"""Disconnect bones, so that their heads can move, and leave all else as it was."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

from mathutils import Vector

from ...data.animation import curves_in, drivers_of, played_actions
from ...data.stacks import TransformRef
from ...maths.tolerances import SAME_POSE
from .changes import change, change_bones, check_bones_editable


def disconnect_bones(bones: Iterable[TransformRef], rollback: ExitStack) -> None:
    """Turn Connected off on bones of one armature. Raises ValueError, before any change, if that would move one."""
    if not (connected := [each for each in bones if each.owner.bone.use_connect]):
        return
    check_bones_editable(connected[0].object)
    if moved := next(filter(has_animated_offset, connected), None):
        raise ValueError(
            f"Cannot disconnect {moved}: its location is keyed or driven, and would then move it. "
            "Clear those keys or drivers, which Blender ignores now."
        )
    changes = _handles_kept(connected)
    for each in connected:
        changes.setdefault(each.bone, {})["use_connect"] = False
    change_bones(rollback, connected[0].object, changes)
    for each in connected:
        change(rollback, each.owner, location=Vector())  # Blender ignored it while the bone was connected.


def has_animated_offset(bone: TransformRef) -> bool:
    path, noise = bone.owner.path_from_id("location"), SAME_POSE * bone.owner.bone.length
    curves = [curve for action, user in played_actions(bone.object) for curve in curves_in(action, user)]
    keys = [key for curve in curves if curve.data_path == path and not curve.mute for key in curve.keyframe_points]
    is_driven = any(curve.data_path == path and not curve.mute for curve in drivers_of(bone.object))
    return is_driven or any(abs(key.co.y) > noise for key in keys)


def _handles_kept(connected: list[TransformRef]) -> dict[str, dict[str, Any]]:
    """Return the changes that keep B-Bones curved once these bones are disconnected, which ends automatic handles."""
    changes: dict[str, dict[str, Any]] = {}
    for child in (each.owner.bone for each in connected):
        # Of several connected children, Blender takes the last.
        follower = [each for each in child.parent.children if each.use_connect][-1]
        for bone, side, handle in ((child, "start", child.parent), (child.parent, "end", follower)):
            if bone.bbone_segments > 1 and getattr(bone, f"bbone_handle_type_{side}") == "AUTO":
                kept = {f"bbone_handle_type_{side}": "ABSOLUTE", f"bbone_custom_handle_{side}": handle.name}
                changes.setdefault(bone.name, {}).update(kept)
    return changes
