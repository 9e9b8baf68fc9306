"""How large an owner looks, which is what new limits and outlines are sized by."""

from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...maths.arrays import Floats
from ...maths.tolerances import SAME_POSE

_OVERSHOOT = 3  # A bone that is this many times longer than the way to its next joint has a tail that was guessed.


def own_extents(ref: TransformRef) -> Floats:
    """Return how large an owner looks along each of its own axes, before its scale."""
    if ref.bone:
        return np.full(3, bone_size(ref.owner.bone))
    corners = ref.object.bound_box
    extents: Floats = np.subtract(corners[6], corners[0])
    return extents if extents.any() else np.full(3, ref.object.empty_display_size)


def bone_size(bone: Any) -> float:
    """Return a bone's length; or the way to its next joint, if an importer has made its tail and a neighbour's up."""
    if _overshoots(bone) and any(map(_overshoots, filter(None, (bone.parent, *bone.children)))):
        return _joint_span(bone)
    return float(bone.length)


def _overshoots(bone: Any) -> bool:
    return bool(SAME_POSE * bone.length < _joint_span(bone) < bone.length / _OVERSHOOT)


def _joint_span(bone: Any) -> float:
    joints = filter(None, (bone.parent, *bone.children))
    return max((float((joint.head_local - bone.head_local).length) for joint in joints), default=0.0)
