"""What Rig Limb guesses about the bones that a user chose: their end, their twist bones and how they bend."""

from math import log

import numpy as np

from ..arrays import Floats, norm, unit
from .bends import NO_SIDE, SLIGHT, across, side_at_rest, side_in_clips, side_of_bowed, side_of_toes
from .body import Body
from .ends import tip_of
from .joints import BENT, LimbJoints
from .skeleton import NO_BONE, Skeleton, bends_at, is_heap

_FOREARM = 0.55  # Against the bone before it, a hand is shorter than this and a forearm is longer.
_ALIKE = log(1.7)  # An upper arm and a forearm differ by less.
_AGREES = 0.7  # The cosine within which two sides are the same.
_FOOT = 0.5  # The sine of the least angle between a foot and its leg.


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


def side_of_joint(skeleton: Skeleton, body: Body | None, limb: LimbJoints, joint: int) -> tuple[Floats, str]:
    """Return the side that a joint sticks out to, and what says so: "CLIPS", "REST", "ANATOMY" or nothing."""
    shown = limb._replace(joints=limb.shown_in(skeleton))
    if is_heap(limb.joints) and not is_heap(shown.joints):  # Only the pose sets these joints apart, so it is asked.
        turns = skeleton.shown[:, :3, :3]
        if body:
            usuals = {bone: unit(turns[skeleton.parents[bone]] @ way, NO_SIDE) for bone, way in body.usual.items()}
            body = body._replace(usual=usuals)
        side, source = side_of_joint(skeleton.posed(skeleton.shown), body, shown, joint)
        return unit(np.linalg.pinv(turns[limb.bones[joint - 1]]) @ side, NO_SIDE), source
    usual, is_knee = (
        _usual_side(skeleton, body, limb, joint),
        body and any(leg.bones == limb.bones for leg in body.legs),
    )
    if is_knee and (bowed := side_of_bowed(skeleton, limb, usual)):
        return bowed
    if (side := side_in_clips(skeleton, limb, joint)).any():
        return side, "CLIPS"
    if (side := side_at_rest(limb, joint, BENT)).any():
        return side, "REST"
    slight = side_at_rest(limb, joint, SLIGHT)
    # An animal's leg may be cut into segments at any of its joints, so there the slight bend is believed either way.
    agreement = abs(slight @ usual) if body and len(body.legs) > 2 else slight @ usual
    if slight.any() and (agreement > _AGREES or not usual.any()):
        is_guess = body and not body.knows_front and len(body.legs) <= 2 and usual.any()
        return slight, "ANATOMY" if is_guess else "REST"  # It only agrees with a front that is itself a guess.
    return usual, "ANATOMY" * bool(usual.any())


def _usual_side(skeleton: Skeleton, body: Body | None, limb: LimbJoints, joint: int) -> Floats:
    """Without a body to tell its front, a knee points to its toes."""
    if body and limb.bones[joint] in body.usual:
        return body.usual[limb.bones[joint]]
    segment = limb.joints[joint] - limb.joints[joint - 1]
    toes, hints = side_of_toes(skeleton, limb), set().union(*(skeleton.hints[each] for each in limb.bones[:-1]))
    is_leg = "leg" in hints or ("arm" not in hints and unit(segment, NO_SIDE) @ skeleton.world[2] < -_AGREES)
    return unit(across(toes, segment), NO_SIDE) if is_leg and len(limb.bones) == 3 and norm(toes) > _FOOT else NO_SIDE
