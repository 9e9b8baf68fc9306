"""Give the other side the control bones that a mirrored limb needs."""

from contextlib import ExitStack
from itertools import permutations
from typing import Any

import numpy as np
from mathutils import Matrix

from ..data.animation import animated_paths
from ..data.references import references_of
from ..data.sides import flipped, flipped_object, mirror_between, twin_of
from ..data.stacks import TransformRef
from ..engine.graph.relations import parent_of
from ..engine.helpers.members import chain_members
from ..kinds.core.stored import Constraint
from ..maths.arrays import IDENTITY_3, Floats
from ..maths.tolerances import NOTICEABLE
from .limb.changes import add_bones, change_bones, check_bones_editable
from .limb.controls import LEFT, RIGHT, free_name, hide, paint
from .limb.pieces import constraints_of
from .limb_parts import is_limb, parts_used_by

Pair = tuple[TransformRef, TransformRef]

_BONE_SETTINGS = ("use_deform", "use_local_location", "use_inherit_rotation", "inherit_scale", "show_wire")
_POSE_SETTINGS = (
    *("custom_shape", "custom_shape_scale_xyz", "use_custom_shape_bone_size", "custom_shape_wire_width"),
    *("rotation_mode", "lock_location", "lock_rotation", "lock_scale"),
)
_OTHER_COLOR = {"THEME01": "THEME04", "THEME04": "THEME01"}  # Red and blue.


def missing_controls(refs: list[TransformRef]) -> dict[TransformRef, Pair]:
    """Return the helpers of these bones' limbs that need a twin made, each with a bone of its limb and that one's twin.

    Raises ValueError if a limb follows something that can have no twin.
    """
    missing: dict[TransformRef, Pair] = {}
    for ref, limb in _limbs(refs):
        bones = [ref, *chain_members(ref, limb)[::-1]]
        if not (pairs := [(bone, twin) for bone in bones if (twin := twin_ref(bone))]):
            continue
        parts = parts_used_by(limb)
        # An end that only marks a tip is a helper too, and so is what carries a pole with its limb.
        parts += [ref] * (not ref.owner.bone.use_deform and not ref.owner.children)
        parts += [above for part in parts if (above := parent_of(part)) and _follows(above, ref)]
        missing |= {part: _namesake(part, pairs) for part in parts if _lacks_twin(part, _namesake(part, pairs))}
    return missing


def twin_ref(ref: TransformRef) -> TransformRef | None:
    bone = twin_of(ref.owner.bone)
    return TransformRef(ref.object, bone.name) if bone else None


def prepare_twins(refs: list[TransformRef], missing: dict[TransformRef, Pair]) -> None:
    """Add the missing controls, and disconnect the bones of limbs that are free on the first side."""
    moved = [each for ref, limb in _limbs(refs) for each in (ref, *chain_members(ref, limb))]
    connected = list(filter(None, map(_twin_to_disconnect, moved)))
    for rig in {ref.object for ref in (*missing, *connected)}:
        check_bones_editable(rig)
    with ExitStack() as rollback:
        for ref in connected:
            change_bones(rollback, ref.object, {ref.bone: {"use_connect": False}})
        for control in sorted(missing, key=lambda each: len(each.owner.parent_recursive)):
            _add_twin(control, missing[control], rollback)
        rollback.pop_all()


def _limbs(refs: list[TransformRef]) -> list[tuple[TransformRef, Constraint]]:
    return [(ref, each) for ref in refs for each in constraints_of(ref) if is_limb(each)]


def _follows(helper: TransformRef, end: TransformRef) -> bool:
    referred = (each.ref for constraint in constraints_of(helper) for each in references_of(constraint))
    return bool(helper.bone) and end in referred


def _namesake(part: TransformRef, pairs: list[Pair]) -> Pair:
    """Return the bone that a control was named after, or else the first."""
    return max(pairs, key=lambda pair: len(pair[0].bone) * part.bone.startswith(pair[0].bone))


def _twin_name(part: TransformRef, pair: Pair) -> str:
    """Return a name for the other side: flipped, or made from the twin's as this was from its bone's."""
    name, (bone, twin) = part.bone or part.object.name, pair
    is_named_after = flipped(name) == name and name.startswith(bone.bone)
    return twin.bone + name.removeprefix(bone.bone) if is_named_after else flipped(name)


def _lacks_twin(part: TransformRef, pair: Pair) -> bool:
    """Tell whether a limb's control needs a twin made. One in the middle serves both sides."""
    name, rig = part.bone or part.object.name, pair[0].object
    if not part.exists() or (part.bone and twin_of(part.owner.bone)):
        return False
    if part.object != rig and flipped_object(part.object):
        return False
    if part.bone and part.object == rig and _twin_name(part, pair) != name:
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
    rig, bone, name, mirror = control.object, control.owner.bone, _twin_name(control, pair), _mirror(pair)
    name = free_name(name, "", rig.data.bones)
    owner, twin = (np.array(ref.owner.bone.matrix_local) for ref in pair)
    rest, parent = mirror @ np.array(bone.matrix_local), bone.parent and (twin_of(bone.parent) or bone.parent)
    if np.allclose(np.array(bone.matrix_local)[:3, :3], owner[:3, :3], atol=NOTICEABLE):
        rest[:3, :3] = twin[:3, :3]  # A goal that is turned like its hand.
    elif np.allclose(np.array(bone.matrix_local)[:3, :3], _axes(bone.parent), atol=NOTICEABLE):
        rest[:3, :3] = _axes(parent)  # A control that moves in the axes of what it hangs from.
    else:
        rest[:3, 0] *= -1
    settings: dict[str, Any] = {key: getattr(bone, key) for key in _BONE_SETTINGS}
    add_bones(rollback, rig, {name: (Matrix(rest.tolist()), bone.length, parent.name if parent else "")}, **settings)
    old, new = control.owner, rig.pose.bones[name]
    for key in _POSE_SETTINGS:
        setattr(new, key, getattr(old, key))
    new.bone.color.palette = _OTHER_COLOR.get(old.bone.color.palette, old.bone.color.palette)
    if old.bone.color.palette == "CUSTOM":
        shade = old.bone.color.custom.normal[:]
        paint(new, next((b for a, b in permutations((LEFT, RIGHT)) if np.allclose(shade, a, atol=0.01)), shade))
    if getattr(old, "hide", old.bone.hide):
        hide(TransformRef(rig, name))
    for collection in old.bone.collections:
        collection.assign(new)


def _axes(bone: Any) -> Floats:
    return np.array(bone.matrix_local)[:3, :3] if bone else IDENTITY_3
