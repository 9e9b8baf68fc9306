"""Choose, along a line of bones, the base, the joints and the end of a limb.

Every choice has a cost, which says how unlike a limb it is: half the square of each measure's deviation from the
usual, less what the names add. A plain arm or leg costs about 0.
"""

from itertools import combinations, pairwise
from math import inf, log, radians
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, invert_linear, norm, transform, turn
from .ends import fingers_of, tip_of
from .skeleton import NO_BONE, Skeleton, angles_between, bends_at

_SAME_JOINT = 0.01  # Of the line's length. Exporters leave dummy bones that share a joint with the next.
BENT = radians(15)  # A joint that is bent this far, at rest or in a clip, was meant to be.
_STILL = radians(3)
_STUB = 0.15  # Of the leg above it: a last segment this short is a foot, whichever way it points.
_SOFT = 5  # How many times further an elbow swings than the bones beside it may.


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


class Stance(NamedTuple):
    """What is known of a limb before its joints are."""

    middle: Floats  # A place on the body's plane of symmetry,
    across: Floats  # and that plane's normal.
    up: Floats | None = None  # For a limb that stands on the ground.
    is_quadruped: bool = False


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
        self._members = bones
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
        self._ends = [each[0] for each in shared]
        self.hints = [{hint for bone in each if bone != NO_BONE for hint in skeleton.hints[bone]} for each in shared]
        self.distances = np.cumsum([0, *norm(np.diff(self.places, axis=0))])
        self.known = self.places[: len(kept) - (not is_known)]
        self.length = float(self.distances[len(self.known) - 1])
        turned = segments_in_clips(skeleton, [carriers[at] for at in kept], self.places)
        swings = angles_between(turned, np.diff(self.places, axis=0)[1:]).max(axis=0, initial=0)
        self._bends, self._swings = [0, *bends_at(self.places)], [0, *swings]

    @property
    def is_mute(self) -> bool:
        """Whether only its shape tells anything."""
        return max(self._swings) < BENT and not any(self.hints)

    def is_named(self, hint: str) -> bool:
        return any(hint in each for each in self.hints)

    def limb(self, choice: tuple[int, ...]) -> LimbJoints:
        bones = [*(self.bones[at] for at in choice[:-1]), self._ends[choice[-1]]]
        last = self.skeleton.parents[bones[-1]] if bones[-1] in self._members else self._members[-1]
        return LimbJoints(bones, self.places[list(choice)], last)

    def costs(self, stance: Stance) -> dict[tuple[int, ...], float]:
        """Return each way to make a limb of two segments, or a leg of three, by the numbers of its joints."""
        members = sum(bone in self._members for bone in self.bones)
        ends = range(min(members + 1, len(self.bones)))
        choices = [each for count in ((3,) if stance.up is None else (3, 4)) for each in combinations(ends, count)]
        return {each: self._shape(each, stance) + self._joints(each) + self._names(each, stance) for each in choices}

    def _shape(self, choice: tuple[int, ...], stance: Stance) -> float:
        base, end = choice[0], choice[-1]
        lengths = np.diff(self.distances[list(choice)])
        length, is_leg = lengths.sum(), stance.up is not None
        cost = sum(_past(abs(log(a / b)), 0, 0.4 if len(lengths) == 2 else 0.6) for a, b in pairwise(lengths))
        # Little is left over for the collar bone, or for the hand. A foot may be long, but is not high.
        named_base = next((at for at, hints in enumerate(self.hints) if "upper" in hints), None)
        most = 3 if stance.is_quadruped or base == named_base else inf
        cost += min(_past(self.distances[base] / length, 0.2 if is_leg else 0.3, 0.2), most)
        if stance.up is None:
            # What a hand holds is no part of it: that turns off sharply, or is longer than a segment.
            held = next((at for at, bend in enumerate(self._bends) if at > end and bend > 4 * BENT), len(self.known))
            beyond = np.minimum(norm(np.diff(self.known[end : held + 1], axis=0)), lengths.max()).sum()
            cost += _past(beyond / length, 0.45, 0.18) + 4 * self._starts_at_trunk(choice, stance)
        else:
            # The tail of a toe may point into the ground, so the tip counts only where no joint comes first.
            below = self.known[end : -1 if self.bones[-1] == NO_BONE and end < len(self.bones) - 2 else None]
            most = 4 if "end" in self.hints[end] and not stance.is_quadruped else 8  # A cartoon's shoe may be high.
            cost += min(_past(((self.places[end] - below) @ stance.up).max(initial=0) / length, 0.22, 0.08), most)
            cost += 20 * self._lacks_knee(choice, stance)
        # A collar bone starts at the spine, and a limb beside it.
        cost += 2 * (abs((self.places[base] - stance.middle) @ stance.across) < (0.03 if is_leg else 0.12) * length)
        if self._ends[end] == NO_BONE or self.skeleton.is_leaf(self._ends[end]):
            cost += len(lengths)
        elif self._ends[end] not in self._members:
            cost -= 2  # Someone has put a foot there.
        return float(cost + (self._third_segment(choice, stance) if len(lengths) == 3 else 0))

    def _starts_at_trunk(self, choice: tuple[int, ...], stance: Stance) -> bool:
        """Tell whether the first segment is a collar or hip bone: it leaves the spine, and the next turns off."""
        base, joint, end = self.places[[*choice[:2], choice[-1]]]
        first = joint - base
        is_central = abs((base - stance.middle) @ stance.across) < 0.1 * norm(first)
        is_sideways = abs(first @ stance.across) > 0.8 * norm(first)
        return bool(is_central and is_sideways and angles_between(first, end - joint) > 3 * BENT)

    def _lacks_knee(self, choice: tuple[int, ...], stance: Stance) -> bool:
        """Tell whether this is a leg of one bone, together with its hip bone or its foot."""
        assert stance.up is not None
        base, joint, end = self.places[[*choice[:2], choice[-1]]]
        first, second = joint - base, end - joint
        is_tip = self._ends[choice[-1]] == NO_BONE or self.skeleton.is_leaf(self._ends[choice[-1]])
        is_foot = is_tip and -first @ stance.up > 0.8 * norm(first) and -second @ stance.up < 0.5 * norm(second)
        is_foot |= not stance.is_quadruped and bends_at_ankle(self.skeleton, self.limb(choice), stance.up)
        return bool(is_foot and angles_between(first, second) > 3 * BENT) or self._starts_at_trunk(choice, stance)

    def _third_segment(self, choice: tuple[int, ...], stance: Stance) -> float:
        """An animal's leg zigzags. Its first segment is no collar bone, and a biped's last is no flat foot."""
        assert stance.up is not None
        first, second, third = np.diff(self.places[list(choice)], axis=0)
        # A crab's whole leg runs sideways. Above an upright leg, a level bone can only be a collar or hip bone.
        is_upright = abs((second + third) @ stance.up) > 0.85 * norm(second + third)
        is_bent = min(float(angles_between(second, other)) for other in (first, third)) > BENT
        is_bowed = is_upright and abs(cross(first, second) @ stance.across) < norm(cross(first, second)) / 2
        is_bent &= not (is_bowed and angles_between(first, second) < 2 * BENT)  # Knock knees are no zigzag.
        is_bent &= bool(norm(third) > _STUB * (norm(first) + norm(second)))
        zigzags = is_bent and self.bones[choice[-1]] != NO_BONE and cross(first, second) @ cross(second, third) < 0
        is_rigid = max(self._bends[at] + self._swings[at] for at in choice[1:-1]) < BENT
        is_level = -first @ stance.up < 0.3 * norm(first)
        girdle = (1.5 + 3 * (is_upright and is_level)) * (abs(first @ stance.across) > norm(first) / 2)
        girdle += 3 * (second @ stance.up > 0 > first @ stance.up)  # No leg goes down and then up again.
        is_foot = abs(third @ stance.up) < 0.75 * norm(third)
        return float((0.5 if stance.is_quadruped else 3 + 2 * is_foot) - 2 * zigzags + girdle + is_rigid)

    def _joints(self, choice: tuple[int, ...]) -> float:
        """Joints bend. The twist bones between them do not."""
        # Where one segment has a twist bone, the next tends to have one too.
        cost, is_played = 0.7 * (len(set(np.diff(choice))) > 1), max(self._swings) > BENT
        if is_played and choice[-1] - choice[-2] < choice[1] - choice[0] and self._is_rigid(choice[-1]):
            cost += 2  # That is the twist bone of the last segment, and not yet its end.
        # In a soft limb of many bones they all give a little, though far less than the elbow.
        give = max(BENT / 2, min(self._swings[at] for at in choice[1:-1]) / _SOFT)
        for at in range(choice[0] + 1, choice[-1]):
            is_still, is_twist = is_played and self._swings[at] < _STILL, "twist" in self.hints[at]
            if at in choice:
                cost += 3 * is_still + (inf if is_twist and self._is_rigid(at) else 4 * is_twist)
            else:
                cost += min(max(_past(self._bends[at], 0, BENT / 2), _past(self._swings[at], 0, give)), 12)
                cost += -1 if is_twist else 0.2 if is_still else 0.7
                # So near to the end, or so named, it is a wrist.
                is_near = (
                    self.distances[choice[-1]] - self.distances[at]
                    < (self.distances[at] - self.distances[choice[-2]]) / 2
                )
                cost += 0 if is_twist else is_near + 2 * ("end" in self.hints[at] - self.hints[choice[-2]])
        return cost

    def _is_rigid(self, at: int) -> bool:
        """Tell whether the line runs straight through a joint, at rest and in all the clips."""
        return at < len(self._bends) and max(self._bends[at], self._swings[at]) < _STILL

    def _names(self, choice: tuple[int, ...], stance: Stance) -> float:
        base, *middles, end = (self.hints[at] for at in choice)
        inner = set().union(*middles)
        fitting = ("upper" in base) + ("lower" in inner) + ("end" in end)
        # Modellers call an animal's hock its ankle or its foot.
        is_past_end = not stance.is_quadruped and "end" in inner
        misfits = (
            is_past_end,
            is_past_end and "digit" in end,
            "end" not in end and any("end" in each for each in self.hints[choice[-1] :]),
            "lower" not in inner and any("lower" in each for each in self.hints[choice[0] + 1 : choice[-1]]),
            "girdle" in base | inner or ("upper" in inner and not base & {"upper", "leg"}),
            "end" in base and self.is_named("upper"),  # A clown's shoe is as long as a leg.
            "digit" in inner and self.is_named("upper"),
            "twist" in base,
            "twist" in end,
        )
        return 2.0 * sum(misfits) - fitting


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


def _past(value: float, usual: float, deviation: float) -> float:
    return (max(value - usual, 0) / deviation) ** 2 / 2
