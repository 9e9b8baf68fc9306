"""What Rig Limb guesses about the bones that a user chose: their end and their twist bones."""

from math import log

import numpy as np

from ..arrays import norm
from .bends import SLIGHT
from .body import Body
from .ends import tip_of
from .joints import LimbJoints
from .skeleton import NO_BONE, Skeleton, bends_at

_FOREARM = 0.55  # Against the bone before it, a hand is shorter than this and a forearm is longer.
_ALIKE = log(1.7)  # An upper arm and a forearm differ by less.


def is_segment(skeleton: Skeleton, body: Body | None, line: list[int]) -> bool:
    """Tell whether the last bone of a line is a forearm or a shin, and not yet the hand or foot."""
    last, hints = line[-1], skeleton.hints[line[-1]]
    for limb in body.limbs if body else ():
        if last in (limb.last, limb.bones[-1]):
            return last == limb.last
    if hints & {"end", "lower"}:
        return "end" not in hints
    tip = tip_of(skeleton, last)
    is_loose = tip.bone != NO_BONE and skeleton.parents[tip.bone] != last
    is_long = norm(tip.place - skeleton.heads[last]) > _FOREARM * skeleton.length_to(last)
    return bool(is_loose or (len(line) == 2 and is_long))


def has_hand(skeleton: Skeleton, last: int) -> bool:
    """Tell whether a bone has a child at its tip that could have been chosen as the end."""
    child = tip_of(skeleton, last).bone
    return child != NO_BONE and skeleton.parents[child] == last and not skeleton.is_leaf(child)


def without_twists(skeleton: Skeleton, body: Body | None, limb: LimbJoints, *, is_forced: bool = False) -> LimbJoints:
    """Take out the joints that only twist. If `is_forced`, all but the one nearest the middle go."""
    inner = range(1, len(limb.bones) - 1)
    if len(inner) < 2:
        return limb
    rest = bends_at(limb.joints)
    played = bends_at(skeleton.played(limb.carriers, limb.joints))
    bends = np.array([0, *np.maximum(rest, played.max(axis=0, initial=0))])
    distances = np.cumsum([0, *norm(np.diff(limb.joints, axis=0))])
    bent = [at for at in inner if bends[at] > SLIGHT]
    kept = [at for at in inner if at in bent or "twist" not in skeleton.hints[limb.bones[at]]]
    for found in body.limbs if body else ():
        if (found.bones[0], found.bones[-1]) == (limb.bones[0], limb.bones[-1]) and set(found.bones) <= {*limb.bones}:
            kept = [at for at in inner if limb.bones[at] in found.bones]
            break
    else:
        if len(bent) == 1 < len(kept) and 0 < distances[bent[0]] < distances[-1]:
            kept = bent if abs(log(distances[-1] / distances[bent[0]] - 1)) < _ALIKE else kept
    if not kept or (is_forced and len(kept) == len(inner)):
        kept = [min(inner, key=lambda at: abs(distances[at] - distances[-1] / 2))]
    joints = [0, *kept, len(limb.bones) - 1]
    return LimbJoints([limb.bones[at] for at in joints], limb.joints[joints], limb.last)
