"""Give the other side the control bones that a mirrored limb needs."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from mathutils import Matrix

from ..data.animation import animated_paths
from ..data.sides import flipped, flipped_object, mirror_between, twin_of
from ..data.stacks import TransformRef, existing_stack
from ..engine.helpers.members import chain_members
from ..kinds.core.stored import Constraint
from ..maths.arrays import Floats
from ..maths.tolerances import NOTICEABLE
from .limb.changes import add_bones, change_bones, check_bones_editable
from .limb_parts import is_limb, parts_used_by

Pair = tuple[TransformRef, TransformRef]

_BONE_SETTINGS = ("use_deform", "use_local_location", "use_inherit_rotation", "inherit_scale", "show_wire")
_POSE_SETTINGS = (
    *("custom_shape", "custom_shape_scale_xyz", "use_custom_shape_bone_size", "rotation_mode"),
    *("lock_location", "lock_rotation", "lock_scale"),
)
_OTHER_COLOR = {"THEME01": "THEME04", "THEME04": "THEME01"}  # Red and blue.


def missing_controls(pairs: list[Pair]) -> dict[TransformRef, Pair]:
    """Return the goals, poles and points of these bones' limbs that need a twin made, each with its limb's pair.

    Raises ValueError if a limb follows something that can have no twin.
    """
    return {part: pair for pair, limb in _limbs(pairs) for part in parts_used_by(limb) if _lacks_twin(part, pair)}


def prepare_twins(pairs: list[Pair], missing: dict[TransformRef, Pair]) -> None:
    """Add the missing controls, and disconnect the bones of limbs that are free on the first side."""
    moved = [each for (ref, _), limb in _limbs(pairs) for each in (ref, *chain_members(ref, limb))]
    connected = list(filter(None, map(_twin_to_disconnect, moved)))
    for rig in {ref.object for ref in (*missing, *connected)}:
        check_bones_editable(rig)
    with ExitStack() as rollback:
        for ref in connected:
            change_bones(rollback, ref.object, {ref.bone: {"use_connect": False}})
        for control in sorted(missing, key=lambda each: len(each.owner.parent_recursive)):
            _add_twin(control, missing[control], rollback)
        rollback.pop_all()


def _limbs(pairs: list[Pair]) -> list[tuple[Pair, Constraint]]:
    return [(pair, each) for pair in pairs for each in existing_stack(pair[0]).constraints if is_limb(each)]


def _lacks_twin(part: TransformRef, pair: Pair) -> bool:
    """Tell whether a limb's control needs a twin made. One in the middle serves both sides."""
    name, rig = part.bone or part.object.name, pair[0].object
    if not part.exists() or (part.bone and twin_of(part.owner.bone)):
        return False
    if part.object != rig and flipped_object(part.object):
        return False
    if part.bone and part.object == rig and flipped(name) != name:
        return True
    place = rig.matrix_world.inverted_safe() @ part.object.matrix_world
    head = np.array((place @ part.owner.bone.matrix_local if part.bone else place).col[3])
    if np.allclose(_mirror(pair) @ head, head, atol=NOTICEABLE * pair[0].owner.bone.length):
        return False
    fix = f'Add "{flipped(name)}"' if flipped(name) != name else "End its name in .L or .R"
    raise ValueError(f"The limb of {pair[0]} follows {part}, which has no twin on the other side. {fix}")


def _twin_to_disconnect(ref: TransformRef) -> TransformRef | None:
    """Return a free bone's connected twin, unless that has a location which would then begin to move it."""
    bone = twin_of(ref.owner.bone)
    if ref.owner.bone.use_connect or not (bone and bone.use_connect):
        return None
    twin = TransformRef(ref.object, bone.name)
    is_still = not any(twin.owner.location) and twin.owner.path_from_id("location") not in animated_paths(ref.object)
    return twin if is_still else None


def _mirror(pair: Pair) -> Floats:
    return mirror_between(*(ref.owner.bone for ref in pair))


def _add_twin(control: TransformRef, pair: Pair, rollback: ExitStack) -> None:
    rig, bone, name, mirror = control.object, control.owner.bone, flipped(control.bone), _mirror(pair)
    owner, twin = (np.array(ref.owner.bone.matrix_local) for ref in pair)
    rest = mirror @ np.array(bone.matrix_local)
    if np.allclose(np.array(bone.matrix_local)[:3, :3], owner[:3, :3], atol=NOTICEABLE):
        rest[:3, :3] = twin[:3, :3]  # A goal that is turned like its hand.
    else:
        rest[:3, 0] *= -1
    parent = bone.parent and (twin_of(bone.parent) or bone.parent)
    settings: dict[str, Any] = {key: getattr(bone, key) for key in _BONE_SETTINGS}
    add_bones(rollback, rig, {name: (Matrix(rest.tolist()), bone.length, parent.name if parent else "")}, **settings)
    old, new = control.owner, rig.pose.bones[name]
    for key in _POSE_SETTINGS:
        setattr(new, key, getattr(old, key))
    new.bone.color.palette = _OTHER_COLOR.get(old.bone.color.palette, old.bone.color.palette)
    for collection in old.bone.collections:
        collection.assign(new)
