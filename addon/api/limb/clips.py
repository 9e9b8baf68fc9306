"""Tell whether something other than a user's hand moves an object or bone."""

from collections.abc import Iterable, Iterator
from typing import Any

import bpy

from ...data.animation import animated_paths
from ...data.stacks import TransformRef
from ...engine.helpers.carriers import carriers_of

_CHANNELS = ("location", "rotation_euler", "rotation_quaternion", "rotation_axis_angle", "scale")


def moves_itself(ref: TransformRef) -> bool:
    """Tell whether an owner is keyed, driven or constrained."""
    return bool(ref.owner.constraints) or not animated_paths(ref.object).isdisjoint(_paths(ref))


def animated_among(bones: Iterable[TransformRef]) -> list[TransformRef]:
    """Return the bones of one armature that are driven, natively constrained, or keyed in any of its clips."""
    bones = list(bones)
    rig = bones[0].object
    paths = animated_paths(rig)
    for action in bpy.data.actions:
        # A clip that nothing plays just now is this armature's if it keys no bone that the armature lacks.
        keyed = {curve.data_path for curve in _curves_of(action) if curve.data_path.startswith("pose.bones[")}
        if action.users == action.use_fake_user and all(_resolves(rig, path) for path in keyed):
            paths |= keyed
    return [
        bone
        for bone in bones
        if not paths.isdisjoint(_paths(bone)) or len(bone.owner.constraints) > len(carriers_of(bone.owner))
    ]


def _paths(ref: TransformRef) -> list[str]:
    names = _CHANNELS if ref.bone else (*_CHANNELS, "delta_location", "delta_rotation_euler", "delta_scale")
    return [ref.owner.path_from_id(name) for name in names]


def _curves_of(action: Any) -> Iterator[Any]:
    strips = [strip for layer in getattr(action, "layers", ()) for strip in layer.strips]
    for holder in [bag for strip in strips for bag in strip.channelbags] or [action]:
        yield from getattr(holder, "fcurves", ())


def _resolves(rig: Any, path: str) -> bool:
    try:
        rig.path_resolve(path)
    except ValueError:
        return False
    return True
