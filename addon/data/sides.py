"""Find what stands on the other side of a rig, and how its axes lie."""

import re
from typing import Any

import bpy
import numpy as np

from ..maths.arrays import IDENTITY_3, Floats, norm
from ..maths.tolerances import NOTICEABLE

# Blender looks only at a name's ends. Imported rigs also have "mixamorig:LeftArm" and "leg_L_1".
_SIDE = re.compile(r"(?<![A-Za-z])(?:[LlRr](?![A-Za-z])|left|right|LEFT|RIGHT)|Left|Right")
_OPPOSITES = {"l": "r", "r": "l", "left": "right", "right": "left"}
_NUMBER = re.compile(r"_*\d+_*")


def flipped(name: str) -> str:
    """Return a name with left and right swapped: the same name if it has no side."""
    if (by_blender := str(bpy.utils.flip_name(name))) != name:
        return by_blender
    return _SIDE.sub(_opposite, name)


def side_of(name: str) -> str:
    """Return "L", "R", or nothing for a name without a side."""
    pairs = zip(name.upper(), flipped(name).upper(), strict=False)
    return next((letter for letter, other in pairs if letter != other), "")


def flipped_object(target: Any) -> Any:
    """Return the object on the other side, or None."""
    return bpy.data.objects.get(name) if (name := flipped(target.name)) != target.name else None


def _opposite(side: re.Match[str]) -> str:
    word = _OPPOSITES[side[0].lower()]
    return word.upper() if side[0].isupper() else word.title() if side[0].istitle() else word


def twin_of(bone: Any) -> Any:
    """Return the bone on the other side, or None. Exporters number bones, so the two names may differ in that too."""
    name = flipped(bone.name)
    if (named := _named_twin(bone)) or name == bone.name:
        return named
    parent, stem = bone.parent and (twin_of(bone.parent) or bone.parent), _NUMBER.sub("", name)
    siblings = parent.children if parent else [each for each in bone.id_data.bones if not each.parent]
    alike = [each for each in siblings if _NUMBER.sub("", each.name) == stem and not _named_twin(each)]
    return alike[0] if len(alike) == 1 else None


def _named_twin(bone: Any) -> Any:
    """Return the bone with the flipped name, unless that is only numbered alike and stands elsewhere in its limb."""
    twin = bone.id_data.bones.get(flipped(bone.name))
    if twin in (None, bone):
        return None
    is_blenders = bpy.utils.flip_name(bone.name) == twin.name
    return twin if is_blenders or len(bone.parent_recursive) == len(twin.parent_recursive) else None


def mirror_between(bone: Any, twin: Any) -> Floats:
    """Return the 4x4 reflection, in the armature, that lies between two bones. It is across X unless they say no."""
    head, other = np.array(bone.head_local), np.array(twin.head_local)
    is_apart = norm(head - other) > NOTICEABLE * bone.length
    axis = int(np.abs(head - other).argmax()) if is_apart else 0
    reflection = np.eye(4)
    reflection[:3, :3] -= 2 * np.diag(IDENTITY_3[axis])
    reflection[axis, 3] = head[axis] + other[axis]
    return reflection
