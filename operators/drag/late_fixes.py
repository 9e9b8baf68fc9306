"""When a transform's last input comes with its confirmation, Blender keys it and stores the undo step unclamped."""

from typing import Any, NamedTuple

import bpy
import numpy as np

from ...addon.api.drag.channels import read_channel
from ...addon.api.drag.clamp_keys import clamp_keys_at, editable_curves, keys_of
from ...addon.data.stacks import TransformRef, holders
from ...addon.maths.arrays import Floats
from .keys import key_options

MOST_FIXES = 256  # Blender keeps no more undo steps.


class _LateFix(NamedTuple):
    """A channel that was clamped only after Blender had keyed it, and stored the undo step."""

    session_uid: int
    bone: str
    name: str
    frame: float
    before: Floats
    after: Floats
    key_options: set[str] | None
    is_recorded: bool = False  # Whether it is a key from playback, and not the channel itself.


_fixes: list[list[_LateFix]] = []  # By transform.


def fix_late(context: Any, changes: list[tuple[TransformRef, str, Floats]]) -> None:
    """Put the keys of these clamped channels right, given the values that Blender had left in them."""
    frame, fixes = context.scene.frame_current_final, []
    for ref, name, before in changes:
        is_keyed = context.scene.tool_settings.use_keyframe_insert_auto and frame in dict(keys_of(ref, name))
        options = key_options(context) | {"INSERTKEY_NEEDED"} if is_keyed else None
        fixes.append(_LateFix(ref.object.session_uid, ref.bone, name, frame, before, read_channel(ref, name), options))
        _apply(fixes[-1], ref)
    _remember(fixes)


def fix_recording(refs: list[TransformRef], frames: set[float]) -> None:
    """Clamp the keys of a transform during playback, where each new frame came before the clamp."""
    _remember(
        [
            _LateFix(ref.object.session_uid, ref.bone, name, frame, before, after, set(), is_recorded=True)
            for frame, (ref, name, before, after) in clamp_keys_at(refs, frames.__contains__, adds_keys=True)
        ]
    )


def _remember(fixes: list[_LateFix]) -> None:
    _fixes[:] = [*_fixes[-MOST_FIXES:], fixes]


def repeat_late_fixes() -> None:
    """An undo step cannot be changed, so whenever one with those very values comes back, it is fixed again."""
    if not _fixes:
        return
    objects = {each.session_uid: each for each in holders(bpy.data.objects)}
    for fixes in reversed(_fixes):
        found = [(fix, TransformRef(objects.get(fix.session_uid), fix.bone)) for fix in fixes]
        if all(ref.object and ref.exists() and _is_back(fix, ref) for fix, ref in found):
            for fix, ref in found:
                present = read_channel(ref, fix.name)
                _apply(fix, ref)
                if fix.is_recorded:
                    setattr(ref.owner, fix.name, present.tolist())


def _is_back(fix: _LateFix, ref: TransformRef) -> bool:
    if not fix.is_recorded:
        scene: Any = bpy.context.scene
        return bool(fix.frame == scene.frame_current_final and (read_channel(ref, fix.name) == fix.before).all())
    keyed = {curve.array_index: curve.evaluate(fix.frame) for curve in editable_curves(ref, fix.name)}
    return all(keyed.get(index) == fix.before[index] for index in np.flatnonzero(fix.before != fix.after).tolist())


def _apply(fix: _LateFix, ref: TransformRef) -> None:
    setattr(ref.owner, fix.name, fix.after.tolist())
    if fix.key_options is not None:
        for index in np.flatnonzero(fix.before != fix.after).tolist():
            group = ref.bone or "Object Transforms"
            ref.owner.keyframe_insert(fix.name, index=index, frame=fix.frame, group=group, options=fix.key_options)


def forget_late_fixes() -> None:
    _fixes.clear()
