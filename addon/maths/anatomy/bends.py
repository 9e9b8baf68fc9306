"""Tell which way a joint bends. A side is the direction in which the knee or elbow sticks out, at rest."""

from math import radians

import numpy as np

from ..arrays import Floats, cross, norm, unit
from ..limb.directions import is_bow
from .ends import tip_of
from .joints import BENT, LimbJoints, segments_in_clips
from .skeleton import NO_BONE, Skeleton, bends_at

NO_SIDE = np.zeros(3)
SLIGHT = radians(4)  # Less of a bend than this may be an accident of modelling.
_APART = 1.5  # A clip that makes a segment this much longer has left a loose foot behind.


def side_in_clips(skeleton: Skeleton, limb: LimbJoints, joint: int) -> Floats:
    """Return the side that the clips bend a joint to, if they bend it clearly and mostly one way."""
    joints = skeleton.played(limb.carriers, limb.joints)[:, joint - 1 : joint + 2]
    after = segments_in_clips(skeleton, limb.carriers, limb.joints)[:, joint - 1]
    is_whole = norm(after) < _APART * norm(limb.joints[joint + 1] - limb.joints[joint])
    is_bent = is_whole & (bends_at(joints)[:, 0] > BENT)
    if not is_bent.any():
        return NO_SIDE
    sides = across(-unit(after[is_bent], NO_SIDE), limb.joints[joint] - limb.joints[joint - 1])
    return unit(sides.sum(axis=0), NO_SIDE) if norm(sides.sum(axis=0)) > norm(sides).sum() / 2 else NO_SIDE


def is_bowed(limb: LimbJoints, side: Floats) -> bool:
    """Tell whether the one joint of a limb rests a little bent across this side, as a knock knee does."""
    return len(limb.joints) == 3 and is_bow(bends_at(limb.joints)[0], float(side_at_rest(limb, 1, 0) @ side))


def side_of_bowed(skeleton: Skeleton, limb: LimbJoints, usual: Floats) -> tuple[Floats, str] | None:
    """Return the side of a knock knee or a bow leg, and its source. None if the knee is meant to bend sideways."""
    if not is_bowed(limb, usual):
        return None
    first, second = unit(np.diff(limb.joints, axis=0), NO_SIDE)
    played = unit(segments_in_clips(skeleton, limb.carriers, limb.joints)[:, 0], NO_SIDE)
    along, aside = (np.abs((played - second) @ way).max(initial=0) for way in (usual, cross(first, usual)))
    if aside > max(along, SLIGHT):
        return None
    furthest = max(-played @ usual, key=abs, default=0)
    return (np.sign(furthest) * usual, "CLIPS") if abs(furthest) > BENT else (usual, "ANATOMY")


def side_at_rest(limb: LimbJoints, joint: int, least: float) -> Floats:
    before, middle, after = limb.joints[joint - 1 : joint + 2]
    is_bent = bends_at(limb.joints)[joint - 1] > least
    return unit(across(middle - after, middle - before), NO_SIDE) if is_bent else NO_SIDE


def side_of_toes(skeleton: Skeleton, limb: LimbJoints) -> Floats:
    """Return where the end points, across the limb. Its length is the sine of the angle, so near 0 for a hand."""
    end = limb.last if limb.bones[-1] == NO_BONE else limb.bones[-1]
    family = skeleton.family(end)
    skin = np.concatenate([skeleton.skins[bone] for bone in family])
    chord = limb.joints[-1] - limb.joints[0]
    if len(skin):  # The heel is nearer to the ankle than the toes are.
        offsets = skin - limb.joints[-1]
        offsets = offsets[offsets @ chord > -0.1 * (chord @ chord)]
        toes = (offsets * norm(offsets)[:, None] ** 2).sum(axis=0)
    elif limb.bones[-1] == NO_BONE:
        return NO_SIDE
    else:
        toes = (skeleton.heads[family[1:]].mean(axis=0) if family[1:] else tip_of(skeleton, end).place) - limb.joints[
            -1
        ]
    return across(unit(toes, NO_SIDE), chord)


def across(vectors: Floats, line: Floats) -> Floats:
    """Return the part of each vector that is square to a line."""
    along = unit(line, NO_SIDE)
    return np.asarray(vectors - (vectors @ along)[..., None] * along)
