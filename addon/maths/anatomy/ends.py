"""Find where a line of bones ends, when its last bone is a forearm or a shin."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, invert, norm, transform
from ..tolerances import SAME_POSE, TINY
from .skeleton import NO_BONE, Skeleton, angles_between

_FAR_SKIN = 0.85  # The share of a bone's skin, by its length, beyond which the tip is measured.
_AGREES = 0.25  # Two places this near, as a share of their distance from the head, bear each other out.
_SEGMENT = (0.3, 3.0)  # How long a limb's last segment may be, against the one before.
_RIGID = 0.15  # How far a foot strays from a shin's tip in the clips, against how far that tip moves.
_FINGER = 0.75  # Fingers reach at least this share as far as the longest,
_SPREAD = 0.04  # and off its line by this share, which twist bones do not.


class Tip(NamedTuple):
    place: Floats
    bone: int = NO_BONE  # What stands there, if anything: a child, or a foot that hangs from something else.
    is_known: bool = True  # If not, it only carries on the line of the bone before.


def tip_of(skeleton: Skeleton, last: int) -> Tip:
    """Return what comes after a bone: its child, the knuckles, a loose foot, or the end of its tail or skin."""
    if fingers := fingers_of(skeleton, last):
        return Tip(skeleton.heads[fingers].mean(axis=0))
    children = [each for each in skeleton.children[last] if "twist" not in skeleton.hints[each]]
    child = max(children, key=lambda each: skeleton.length_to(each) + skeleton.reaches[each], default=NO_BONE)
    has_child = child != NO_BONE and skeleton.length_to(child) > _AGREES * skeleton.length_to(last)
    if has_child and not skeleton.is_leaf(child):
        return Tip(skeleton.heads[child], child)
    tail, flesh = skeleton.heads[child] if has_child else _likely_tail(skeleton, last), _far_skin(skeleton, last)
    onwards = 2 * skeleton.heads[last] - skeleton.heads[skeleton.parents[last]]
    if (foot := _loose_foot(skeleton, last, onwards if tail is None else tail, flesh)) != NO_BONE:
        return Tip(skeleton.heads[foot], foot)
    if has_child:
        return Tip(skeleton.heads[child], child)
    if flesh is None:
        return Tip(onwards, is_known=False) if tail is None else Tip(tail)
    return Tip(_skin_end(skeleton, last, onwards if tail is None else tail, flesh))


def standing_shift(skeleton: Skeleton, last: int, foot: int) -> Floats | None:
    """Return how far from its rest a loose foot is on its shin's tip, in the poses that leave it at rest.

    None if the tip does not stand still in those.
    """
    head, parent = skeleton.heads[foot], skeleton.parents[foot]
    motions = skeleton.motions[:, [last, foot]]
    if parent != NO_BONE:
        motions = invert(skeleton.motions[:, parent])[:, None] @ motions
    tips, own = (transform(motions[:, at], head) - head for at in range(2))
    length = norm(head - skeleton.heads[last])
    if not len(tips := tips[norm(own) <= SAME_POSE * length]):
        return None
    shift: Floats = np.median(tips, axis=0)
    return shift if norm(tips - shift).max() < _RIGID * length else None


def fingers_of(skeleton: Skeleton, bone: int) -> list[int]:
    """Return the children that fan out from a bone, if several do."""
    if len(children := [each for each in skeleton.children[bone] if "twist" not in skeleton.hints[each]]) < 2:
        return []
    offsets = [skeleton.heads[skeleton.family(child)] - skeleton.heads[bone] for child in children]
    tips = np.array([each[norm(each).argmax()] for each in offsets])
    longest = int(norm(tips).argmax())
    if skeleton.hints[children[longest]] & {"lower", "end"} or skeleton.leads_to_hand[children].any():
        return []  # The hand is yet to come, so the others are a sleeve or a skirt.
    is_long = (norm(tips) >= _FINGER * norm(tips[longest])) & (tips @ tips[longest] > 0)
    is_spread = is_long & (angles_between(tips, offsets[longest][(norm(offsets[longest]) > 0).argmax()]) > _SPREAD)
    is_spread[longest] = False
    others = [child for child, counts in zip(children, is_spread, strict=True) if counts]
    is_fan = len(others) > 1 or any(skeleton.children[child] for child in others)
    return [child for child, counts in zip(children, is_long, strict=True) if counts and is_fan]


def _far_skin(skeleton: Skeleton, bone: int) -> Floats | None:
    """Return the far end of a bone's skin, if that lies to one side of its head."""
    if not len(offsets := skeleton.skins[bone] - skeleton.heads[bone]):
        return None
    heights = offsets @ offsets.mean(axis=0)
    is_aside = heights.max() > max(-2 * heights.min(), 0)
    return skeleton.skins[bone][heights > _FAR_SKIN * heights.max()].mean(axis=0) if is_aside else None


def _skin_end(skeleton: Skeleton, bone: int, tail: Floats, flesh: Floats) -> Floats:
    """Return a bone's tail if its skin ends there, and else that end. A shin's toes are off its line, and no end."""
    head = skeleton.heads[bone]
    along, far = tail - head, flesh - head
    level = head + along * (far @ along) / (along @ along + TINY)
    length = norm(level - head)
    is_in_line = far @ along > 0 and norm(skeleton.skins[bone] - level).min() < _AGREES * length
    if norm(flesh - tail) < _AGREES * norm(far) or (is_in_line and norm(level - tail) < _AGREES * norm(along)):
        return tail
    return np.asarray(level) if is_in_line else flesh


def _likely_tail(skeleton: Skeleton, bone: int) -> Floats | None:
    """Formats such as glTF have no tails, so a tail counts only as far as that of the bone before is right."""
    head, tail, parent = skeleton.heads[bone], skeleton.tails[bone], skeleton.parents[bone]
    if parent == NO_BONE or not (length := skeleton.length_to(bone)):
        return np.asarray(tail)
    before, pointed = head - skeleton.heads[parent], skeleton.tails[parent] - skeleton.heads[parent]
    if angles_between(before, pointed) > _AGREES:
        return None
    return np.asarray(head + (tail - head) * min(length / norm(pointed), 1))


def _loose_foot(skeleton: Skeleton, last: int, tail: Floats, flesh: Floats | None) -> int:
    """Return the bone that stands at a shin's tip without being its child, as where IK was baked."""
    head, above = skeleton.heads[last], skeleton.ancestors(last)
    before = max(map(skeleton.length_to, [last, *above[:1]]))
    # It hangs from the trunk or from nothing, perhaps through controls, and never from another limb.
    loose = [child for parent in (NO_BONE, *above[1:]) for child in skeleton.children[parent] if child not in above]
    for bone in loose:
        loose += skeleton.children[bone] if skeleton.has_skin and not len(skeleton.skins[bone]) else []
    misses = {}
    for bone in loose:
        offset = skeleton.heads[bone] - head
        length = float(norm(offset))
        if not _SEGMENT[0] * before < length < _SEGMENT[1] * before or skeleton.reaches[bone] > length + before:
            continue
        miss = float(angles_between(offset, tail - head))
        if flesh is not None:
            far = norm(flesh - head)
            is_astray = far > before / 2 and offset @ (flesh - head) < length * far / 2  # The skin runs another way.
            is_held = len(skeleton.motions) and skeleton.drift(bone, last, skeleton.heads[bone]) < length / 100
            if is_astray and not is_held:
                continue
            miss = min(miss, float(norm(skeleton.heads[bone] - flesh)) / length / 2)
        if len(skeleton.motions):
            # Clips that swing the shin, and always take the bone along, settle it.
            carried, own = skeleton.played([last, bone], skeleton.heads[[bone, bone]]).transpose(1, 0, 2)
            parent = skeleton.parents[bone]
            left = (
                skeleton.heads[bone] if parent == NO_BONE else skeleton.played([parent], skeleton.heads[[bone]])[:, 0]
            )
            # An exporter leaves out the keys of a foot that stands still, so a clip without any says nothing.
            is_keyed = norm(own - left) > SAME_POSE * length
            is_keyed |= not is_keyed.any()
            strays, swings = (float(norm(each - carried)[is_keyed].mean()) / length for each in (own, left))
            miss = np.inf if strays > 2 * _AGREES else miss / 100 if max(strays, 0.01) < _RIGID * swings else miss
        misses[bone] = miss
    foot = min((bone for bone, miss in misses.items() if miss < _AGREES), key=misses.__getitem__, default=NO_BONE)
    # A finger may be nearer to the tip than a palm without skin is, but would leave the other fingers behind.
    while foot != NO_BONE and (palm := skeleton.parents[foot]) in loose and len(skeleton.children[palm]) > 1:
        if skeleton.length_to(foot) > norm(skeleton.heads[foot] - head) / 2:
            break
        foot = palm
    return foot
