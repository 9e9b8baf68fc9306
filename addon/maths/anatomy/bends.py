"""The evidence for which way a joint bends. A side is the direction in which the knee or elbow sticks out, at rest."""

from math import radians

import numpy as np

from ..arrays import Floats, cross, invert_linear, norm, turn, unit
from .ends import tip_of
from .joints import BENT, LimbJoints
from .skeleton import NO_BONE, Skeleton, angles_between, bends_at

NO_SIDE = np.zeros(3)
SLIGHT = radians(4)  # Less of a bend than this may be an accident of modelling.
_APART = 1.5  # A clip that makes a segment this much longer has left a loose foot behind.
_ONE_WAY = 0.5  # How much of the clips' bends must be left when they are added up.


def bends_in_clips(skeleton: Skeleton, limb: LimbJoints, joint: int) -> Floats:
    """Return for each pose the side that a joint sticks out to, as long as its angle. Its upper member is at rest."""
    upper = skeleton.parents[limb.bones[joint]]
    places = skeleton.played(limb.carriers, limb.joints)[:, joint - 1 : joint + 2]
    to_rest = invert_linear(skeleton.motions[:, upper, :3, :3])
    before, after = (turn(to_rest, places[:, at + 1] - places[:, at]) for at in (0, 1))
    is_whole = norm(after) < _APART * norm(limb.joints[joint + 1] - limb.joints[joint])
    sides = unit(cross(before, cross(before, after)), NO_SIDE)
    return np.asarray(sides * (angles_between(before, after) * is_whole)[:, None])


def side_in_clips(skeleton: Skeleton, limb: LimbJoints, joint: int) -> Floats:
    """Return the side that the clips bend a joint to, if they bend it clearly and mostly one way."""
    bends = bends_in_clips(skeleton, limb, joint)
    bends = bends[norm(bends) > BENT]
    # A deep fold says the most about a hinge; the more so against many poses in which a wrist only rests overextended.
    for weights in (norm(bends), norm(bends) ** 3):
        if norm(total := weights @ bends) > _ONE_WAY * weights @ norm(bends):
            return unit(total, NO_SIDE)
    return NO_SIDE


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
