"""Weigh the evidence for the side that each joint of a limb folds to, and for how the joints share a fold."""

from math import radians

import numpy as np

from ..arrays import Floats, cross, dot, norm, unit
from ..tolerances import TINY
from .bends import NO_SIDE, SLIGHT, across, bends_in_clips, side_at_rest, side_in_clips, side_of_toes
from .body import Body
from .joints import BENT, LimbJoints
from .skeleton import Skeleton, bends_at, is_heap

_AGREES = 0.7  # The cosine within which two sides are the same.
_FOOT = 0.5  # The sine of the least angle between a foot and its leg.
_BOWED = (radians(10), radians(30))  # A knee that rests bent sideways by this much is only built so.
_LEAST_SHARE = 0.3  # Of the joint that folds most. A stiff joint has to give too, for the limb to fold far.


def side_of_joint(skeleton: Skeleton, body: Body | None, limb: LimbJoints, joint: int) -> tuple[Floats, str]:
    """Return the side that a joint sticks out to, and what says so: "CLIPS", "REST", "ANATOMY" or nothing."""
    shown = limb._replace(joints=limb.shown_in(skeleton))
    if _has_heap(limb.joints) and not _has_heap(shown.joints):  # Only the pose sets these joints apart, so it is asked.
        turns = skeleton.shown[:, :3, :3]
        if body:
            usuals = {bone: unit(turns[skeleton.parents[bone]] @ way, NO_SIDE) for bone, way in body.usual.items()}
            body = body._replace(usual=usuals)
        side, source = side_of_joint(skeleton.posed(skeleton.shown), body, shown, joint)
        return unit(np.linalg.pinv(turns[skeleton.parents[limb.bones[joint]]]) @ side, NO_SIDE), source
    usual = _usual_side(skeleton, body, limb, joint)
    is_knee = body and any(leg.bones == limb.bones for leg in body.legs)
    if is_knee and (bowed := _side_of_bowed(skeleton, limb, usual)):
        return bowed
    if (side := side_in_clips(skeleton, limb, joint)).any():
        return side, "CLIPS"
    if (side := side_at_rest(limb, joint, BENT)).any():
        return side, "REST"
    slight = side_at_rest(limb, joint, SLIGHT)
    # An animal's leg may be cut into segments at any of its joints, so there the slight bend is believed either way,
    # unless a clip bends the joint to its usual side too.
    is_open = body and len(body.legs) > 2 and not (bends_in_clips(skeleton, limb, joint) @ usual > SLIGHT).any()
    agreement = abs(slight @ usual) if is_open else slight @ usual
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


def sides_of(skeleton: Skeleton, body: Body | None, limb: LimbJoints, first: Floats) -> Floats:
    """Return the side of each joint, given the first's. Its length is how far the joint folds against that one.

    They share a fold as in the clips' most bent poses, or else as at rest.
    """
    joints = range(1, len(limb.bones) - 1)
    sides = np.array([first, *(side_of_joint(skeleton, body, limb, joint)[0] for joint in joints[1:])])
    played = np.stack([bends_in_clips(skeleton, limb, joint) for joint in joints], axis=1)
    folds = np.vstack([np.maximum(dot(played, sides), 0), bends_at(limb.joints)])
    shares = np.maximum(np.average(folds, axis=0, weights=dot(folds, folds) + TINY), BENT)
    shares = np.maximum(shares, _LEAST_SHARE * shares.max())
    return np.asarray(sides * shares[:, None] / shares[0])


def _side_of_bowed(skeleton: Skeleton, limb: LimbJoints, usual: Floats) -> tuple[Floats, str] | None:
    """Return the side of a knock knee or a bow leg, and its source. None if the knee is meant to bend sideways."""
    angle, own = bends_at(limb.joints)[0], side_at_rest(limb, 1, 0)
    if len(limb.joints) > 3 or not _BOWED[0] < angle < _BOWED[1] or abs(own @ usual) > _AGREES:
        return None
    bends = bends_in_clips(skeleton, limb, 1)
    sideways = cross(unit(limb.joints[1] - limb.joints[0], NO_SIDE), usual)
    along, aside = (np.abs((bends - angle * own) @ way).max(initial=0) for way in (usual, sideways))
    if aside > max(along, SLIGHT):
        return None
    furthest = max(bends @ usual, key=abs, default=0)
    return (np.sign(furthest) * usual, "CLIPS") if abs(furthest) > BENT else (usual, "ANATOMY")


def _has_heap(joints: Floats) -> bool:
    return any(is_heap(joints[at : at + 2]) for at in range(len(joints) - 1))
