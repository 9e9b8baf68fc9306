"""Find what stands on the other side of a rig, and how its axes lie."""

import re
from typing import Any

import bpy
import numpy as np

from ..maths.arrays import Floats, norm, transform
from ..maths.tolerances import NOTICEABLE

# Blender looks only at a name's ends. Imported rigs also have "mixamorig:LeftArm" and "leg_L_1".
_SIDE = re.compile(r"(?<![A-Za-z])(?:[LlRr](?![A-Za-z])|left|right|LEFT|RIGHT)|Left|Right")
_OPPOSITES = {"l": "r", "r": "l", "left": "right", "right": "left"}
_NUMBER = re.compile(r"_*\d+_*")
_IN_PLACE = 0.1  # How far a twin may be from the mirror image, against how far apart the two are.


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
    """Return the bone on the other side, or None: by its name, whatever numbers an exporter added, or by its place."""
    if named := _named_twin(bone):
        return named
    parent, stem = bone.parent and (twin_of(bone.parent) or bone.parent), _NUMBER.sub("", name := flipped(bone.name))
    siblings = parent.children if parent else [each for each in bone.id_data.bones if not each.parent]
    single = [each for each in siblings if each != bone and not _named_twin(each)]
    alike = [each for each in single if _NUMBER.sub("", each.name) == stem and name != bone.name]
    return alike[0] if len(alike) == 1 else _placed_twin(bone, parent, single)


def _placed_twin(bone: Any, parent: Any, others: list[Any]) -> Any:
    """Return the one that is a bone's mirror image: across the plane between their parents, or through the one."""
    marks, misses = _marks(bone), {}
    for other in (each for each in others if each.use_deform == bone.use_deform):
        if parent == bone.parent:
            reflection = _reflection(marks, _marks(other), np.array(parent.head_local if parent else (0, 0, 0)))
        else:
            reflection = mirror_between(bone.parent, parent)
        apart, miss = (norm(each - _marks(other)).max() for each in (marks, transform(reflection, marks)))
        if miss < _IN_PLACE * apart and apart > NOTICEABLE * bone.length:
            misses[other] = miss / apart + _IN_PLACE * (reflection[0, 0] > 0)  # Of two planes, that across X wins.
    return min(misses, key=misses.__getitem__, default=None)


def _marks(bone: Any) -> Floats:
    """Return a bone's head, and the middle of the joints that it leads. Collar bones may share a head."""
    heads = np.array([bone.head_local, *(each.head_local for each in bone.children_recursive if each.use_deform)])
    return np.array([heads[0], heads.mean(axis=0)])


def _named_twin(bone: Any) -> Any:
    """Return the bone with the flipped name, unless that is only numbered alike and stands elsewhere in its limb."""
    twin = bone.id_data.bones.get(flipped(bone.name))
    if twin in (None, bone):
        return None
    is_blenders = bpy.utils.flip_name(bone.name) == twin.name
    return twin if is_blenders or len(bone.parent_recursive) == len(twin.parent_recursive) else None


def mirror_between(bone: Any, twin: Any) -> Floats:
    """Return the 4x4 reflection, in the armature, that lies between two bones. It is across X unless they say no."""
    marks, others = _marks(bone), _marks(twin)
    apart = np.flatnonzero(norm(marks - others) > NOTICEABLE * bone.length)[:1]
    return _reflection(marks[apart], others[apart], (marks[0] + others[0]) / 2)


def _reflection(places: Floats, others: Floats, middle: Floats) -> Floats:
    """Return the reflection through `middle`, across the axis along which these places lie furthest apart."""
    axis, reflection = np.abs(places - others).sum(axis=0).argmax(), np.eye(4)
    reflection[axis, axis], reflection[axis, 3] = -1, 2 * middle[axis]
    return reflection
