"""A limb's joints, and the line of bones that they are chosen from."""

from itertools import pairwise
from math import radians
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, dot, invert_linear, norm, transform, turn, unit
from .ends import fingers_of, tip_of
from .skeleton import NO_BONE, Skeleton, angles_between, bends_at

_SAME_JOINT = 0.01  # Of the line's length. Exporters leave dummy bones that share a joint with the next.
BENT = radians(15)  # A joint that is bent this far, at rest or in a clip, was meant to be.


class LimbJoints(NamedTuple):
    """An arm or a leg."""

    bones: list[int]  # Its joints, from the base on. The last is the end, or `NO_BONE` if that has yet to be made.
    joints: Floats
    last: int  # The bone before the end, which a twist bone may be.

    @property
    def carriers(self) -> list[int]:
        """The bone that each joint goes with."""
        return [self.last if bone == NO_BONE else bone for bone in self.bones]

    def shown_in(self, skeleton: Skeleton) -> Floats:
        """Return where the present pose has the joints."""
        return transform(skeleton.shown[self.carriers], self.joints)


class Line:
    """The joints from a bone of the trunk to the tip of a toe, or to the knuckles."""

    def __init__(self, skeleton: Skeleton, bones: list[int]) -> None:
        hand = next((at for at, bone in enumerate(bones) if at and fingers_of(skeleton, bone)), None)
        self.skeleton, self.top, self.has_fingers = skeleton, bones[0], hand is not None
        bones = bones if hand is None else bones[: hand + 1]
        if (
            len(bones) > 1
            and skeleton.is_leaf(bones[-1])
            and tip_of(skeleton, bones[-2]).bone not in (bones[-1], NO_BONE)
        ):
            bones = bones[:-1]  # A foot stands where this leaf does.
        self.members = bones
        places, is_known = skeleton.heads[bones], True
        if not skeleton.is_leaf(bones[-1]):
            place, after, is_known = tip_of(skeleton, bones[-1])
            bones, places = [*bones, after], np.vstack([places, place])
            if after != NO_BONE and not skeleton.is_leaf(after):
                place, _, is_known = tip_of(skeleton, after)
                bones, places = [*bones, NO_BONE], np.vstack([places, place])
        lengths = norm(np.diff(places, axis=0))
        kept = np.flatnonzero([*(lengths > _SAME_JOINT * lengths.sum()), True])
        carriers = [before if bone == NO_BONE else bone for before, bone in pairwise([NO_BONE, *bones])]
        self.bones, self.places = [bones[at] for at in kept], places[kept]
        # Of bones that share a joint, the last bends the most, and the first carries the most.
        shared = [bones[start + 1 : at + 1] for start, at in pairwise([-1, *kept])]
        self.ends = [each[0] for each in shared]  # The bone to take, if the limb ends at each joint.
        self.hints = [{hint for bone in each if bone != NO_BONE for hint in skeleton.hints[bone]} for each in shared]
        self.distances = np.cumsum([0, *norm(np.diff(self.places, axis=0))])
        self.known = self.places[: len(kept) - (not is_known)]
        self.length = float(self.distances[len(self.known) - 1])
        self.bends = np.array([0, *bends_at(self.places), 0])
        self.swings, self.wobbles = self._in_clips([carriers[at] for at in kept])
        skin = np.concatenate(
            [skeleton.skins[each] for top in {self.top, *bones} - {NO_BONE} for each in skeleton.family(top)]
        )
        self.flesh = skin if skeleton.has_skin and len(skin) else self.known

    def _in_clips(self, carriers: list[int]) -> tuple[Floats, Floats]:
        """Return how far the clips swing each joint, and how far out of any one plane."""
        swings, wobbles = np.zeros((2, len(carriers)))
        if len(carriers) > 2 and len(self.skeleton.motions):
            ways = unit(np.diff(self.places, axis=0), np.zeros(3))
            turned = unit(segments_in_clips(self.skeleton, carriers, self.places), ways[1:])
            swings[:-1] = self.skeleton.swing_of(carriers[0], ways[0]), *angles_between(turned, ways[1:]).max(axis=0)
            turned -= turned.mean(axis=0)
            turned -= dot(turned, ways[:-1])[..., None] * ways[:-1]
            spreads = np.linalg.eigvalsh(np.einsum("pji,pjk->jik", turned, turned) / len(turned))
            wobbles[1:-1] = np.sqrt(np.abs(spreads[:, 1]))
        return swings, wobbles

    def is_named(self, hint: str) -> bool:
        return any(hint in each for each in self.hints)

    def limb(self, choice: tuple[int, ...]) -> LimbJoints:
        bones = [*(self.bones[at] for at in choice[:-1]), self.ends[choice[-1]]]
        last = self.skeleton.parents[bones[-1]] if bones[-1] in self.members else self.members[-1]
        return LimbJoints(bones, self.places[list(choice)], last)


def bends_at_ankle(skeleton: Skeleton, leg: LimbJoints, up: Floats) -> bool:
    """Tell whether a leg's one joint is named as a foot, and turns off like one from an upright shin."""
    first, second, *rest = np.diff(leg.joints, axis=0)
    is_named = not rest and "end" in skeleton.hints[leg.bones[1]] - skeleton.hints[leg.bones[0]]
    return bool(is_named and -first @ up > 0.8 * norm(first) and angles_between(first, second) > 3 * BENT)


def segments_in_clips(skeleton: Skeleton, carriers: list[int], joints: Floats) -> Floats:
    """Return (poses, inner joints, 3): the segment after each joint, as if the one before stayed at rest."""
    after = np.diff(skeleton.played(carriers, joints), axis=1)[:, 1:]
    to_rest = invert_linear(skeleton.motions[:, carriers[:-2], :3, :3].reshape(-1, 3, 3))
    return turn(to_rest, after.reshape(-1, 3)).reshape(after.shape)
