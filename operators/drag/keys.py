"""Auto-keying for a drag. Blender does it only for its own transforms."""

from contextlib import suppress
from typing import Any

from ...addon.api.drag.channels import RotationChannels
from ...addon.data.animation import animated_paths
from ...addon.data.stacks import TransformRef

_NOT_AVAILABLE = "Nothing was keyed. Insert a first key, or turn off Only Insert Available in Preferences > Animation"


def auto_key(context: Any, changed: list[tuple[TransformRef, str]]) -> str:
    """Key these properties of these frames as the auto-keying settings ask. Return a warning, or an empty text."""
    settings, preferences = context.scene.tool_settings, context.preferences.edit
    if not (settings.use_keyframe_insert_auto and changed):
        return ""
    # Path Progress is keyed alone: Blender's own keying sets know nothing of it.
    ridden = [(ref, name) for ref, name in changed if "." in name]
    changed = [each for each in changed if each not in ridden]
    refs = list(dict.fromkeys(ref for ref, _ in changed))
    if refs and settings.use_keyframe_insert_keyingset and context.scene.keying_sets_all.active:
        try:
            _key_with_keying_set(context, refs)
        except RuntimeError:
            return "Nothing was keyed, since the active keying set does not suit what was dragged"
        return auto_key(context, ridden)
    if not preferences.use_auto_keyframe_insert_needed:
        changed = [(each, name) for each in refs for name in ("location", RotationChannels(each.owner).name, "scale")]
    replaces = settings.auto_keying_mode == "REPLACE_KEYS"
    options = key_options(context)
    if replaces or preferences.use_keyframe_insert_available:
        changed = [
            (each, name) for each, name in changed if each.owner.path_from_id(name) in animated_paths(each.object)
        ]
        ridden = [(each, path) for each, path in ridden if path in animated_paths(each.object)]
    for ref, path in ridden:
        key_progress(ref, path, options=options, keytype=settings.keyframe_type)
    for ref, name in changed:
        group = ref.bone or "Object Transforms"
        ref.owner.keyframe_insert(name, group=group, options=options, keytype=settings.keyframe_type)
    return "" if changed or ridden or replaces else _NOT_AVAILABLE


def key_progress(ref: TransformRef, path: str, **how: Any) -> None:
    ref.object.keyframe_insert(path, group=ref.bone or "Object Transforms", **how)


def key_options(context: Any) -> set[str]:
    """Return the auto-keying settings as `keyframe_insert` takes them."""
    settings, preferences = context.scene.tool_settings, context.preferences.edit
    asked = {
        "INSERTKEY_NEEDED": preferences.use_auto_keyframe_insert_needed,
        "INSERTKEY_AVAILABLE": preferences.use_keyframe_insert_available,
        "INSERTKEY_REPLACE": settings.auto_keying_mode == "REPLACE_KEYS",
        "INSERTKEY_CYCLE_AWARE": settings.use_keyframe_cycle_aware,
    }
    return {option for option, is_on in asked.items() if is_on}


def _key_with_keying_set(context: Any, refs: list[TransformRef]) -> None:
    """Key its paths here: Blender's operator knows nothing of Replace, and may key visually."""
    keying_set, options = context.scene.keying_sets_all.active, key_options(context) - {"INSERTKEY_AVAILABLE"}
    # A keying set keys the selection, and a limb's point is dragged without being selected.
    objects, bones = ([ref.owner for ref in refs if bool(ref.bone) == is_bone] for is_bone in (False, True))
    with context.temp_override(selected_objects=objects, selected_pose_bones=bones):
        keying_set.refresh()
    for path in keying_set.paths:
        if path.id and ("INSERTKEY_REPLACE" not in options or path.data_path in animated_paths(path.id)):
            group = {"NAMED": path.group, "KEYINGSET": keying_set.bl_label}.get(path.group_method, "")
            index, keytype = (
                -1 if path.use_entire_array else path.array_index,
                context.scene.tool_settings.keyframe_type,
            )
            with suppress(TypeError, ValueError):  # A path that leads nowhere.
                path.id.keyframe_insert(path.data_path, index=index, group=group, options=options, keytype=keytype)
