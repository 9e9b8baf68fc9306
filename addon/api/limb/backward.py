"""Name the joints that a clip bends backwards. An offset brings such a joint round to its usual side."""

from collections.abc import Iterable
from math import radians

import numpy as np

from ...maths.anatomy.bends import NO_SIDE, across, bends_in_clips
from ...maths.anatomy.joints import LimbJoints
from ...maths.anatomy.sides import sides_of
from ...maths.arrays import Floats, norm, unit
from ..wording import listed
from .anatomy import Anatomy

_BACKWARDS = radians(30)
_SIDEWAYS = radians(75)  # A leg of three segments that is folded this far sideways comes round too.
_OPPOSITE = 0.5  # The cosine within which a bend is backwards, and not sideways.


def bent_backwards(anatomy: Anatomy, limb: LimbJoints, side: Floats) -> list[tuple[str, str]]:
    """Return each such joint with each such clip. `side` is that of the limb's first joint."""
    skeleton, found = anatomy.skeleton, []
    if not (side.any() and skeleton.clips and len(limb.bones) in (3, 4)):
        return []
    clips = np.array(skeleton.clips)
    for joint, usual in enumerate(unit(sides_of(skeleton, anatomy.body, limb, side), NO_SIDE), 1):
        along = (bends := bends_in_clips(skeleton, limb, joint)) @ usual
        is_backwards = -along > np.maximum(_BACKWARDS, _OPPOSITE * norm(bends))
        is_off_hinge = (len(limb.bones) == 4) & (norm(across(bends, usual)) > _SIDEWAYS)
        backwards = clips[is_backwards | is_off_hinge]
        found += [(skeleton.names[limb.bones[joint]], clip) for clip in np.unique(backwards).tolist()]
    return found


def backward_warning(found: Iterable[tuple[str, str]]) -> list[str]:
    if not (columns := [listed(dict.fromkeys(each)) for each in zip(*found, strict=True)]):
        return []
    return [
        f"An offset may swing {columns[0]} round in {columns[1]}, "
        "where the clip bends backwards or far sideways: clear Bend Side to follow it."
    ]
