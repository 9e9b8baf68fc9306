"""Find the arms and legs of a biped or a quadruped, which way it faces, and what its goals should hang from."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, invert, norm, transform, unit
from .bends import NO_SIDE, SLIGHT, across, side_at_rest, side_in_clips, side_of_toes
from .joints import LimbJoints, Line, bends_at_ankle
from .likeness import UNLIKE, Stance, costs_of
from .pairs import Symmetry, symmetry_of
from .skeleton import NO_BONE, Skeleton

_SURE = 0.8  # The chance, by their costs, from which joints are taken without a word.
_POOR = 7.0  # The cost at which they are as likely to be wrong as right, for want of better ones.
_NAMED = 3.0  # What a line gains if it is named as a limb, however oddly it is built.
_ON_GROUND = 0.2  # Of the height that a leg hangs from: how far above the lowest joint it may end.
_SHORT_ARM = 0.2  # Of a leg's length.
_CLEAR = 0.5  # The lead, in votes, by which a character is known to face one way.
_POSES = 6  # Of the clips, to try where the rest says too little.
_OUT_OF_SHAPE = 0.3  # A change in a segment's share of its limb.
_WORTH_NAMING = 0.5  # Of the shortest limb's length;
_SPARE_LIMB = 0.8  # and the same where four limbs were found.
_ASTRAY = 0.1  # The share of a limb's skin that may lie across the middle.

Lines = tuple[Line, Line]


class Body(NamedTuple):
    legs: list[LimbJoints]
    arms: list[LimbJoints]
    sides: dict[int, str]  # By each limb's base: "L" or "R".
    usual: dict[int, Floats]  # By the bone of each knee and elbow: where such a joint sticks out.
    holder: int  # The topmost bone above the hips.
    knows_front: bool  # If not, it is taken to face the front view.
    doubtful: list[int]  # The bases of limbs whose joints might as well be others.
    others: list[int]  # The first bones of branches that are as long as a limb, and were not taken for one.

    @property
    def limbs(self) -> list[LimbJoints]:
        return [*self.arms, *self.legs]


@dataclass(eq=False)
class _Choice:
    lines: Lines
    limbs: list[LimbJoints]
    cost: float
    is_tie: bool

    @property
    def length(self) -> float:
        return float(norm(np.diff(self.limbs[0].joints, axis=0)).sum())

    def place(self, joint: int) -> Floats:
        return np.asarray((self.limbs[0].joints[joint] + self.limbs[1].joints[joint]) / 2)


def body_of(skeleton: Skeleton) -> Body | None:
    """Return None for a skeleton that is no character.

    Motion capture may rest with its bones in a heap, and an importer may guess a rest wrongly. So where the rest shows
    too few limbs, the poses are asked, and the limbs that most of them agree on are taken.
    """
    if (resting := _body_at_rest(skeleton)) and len(resting.limbs) >= 4 and _is_as_shown(skeleton, resting):
        return resting
    votes = defaultdict(list)
    for motion in (skeleton.shown, *skeleton.motions[:: len(skeleton.motions) // _POSES + 1]):
        if (found := _body_at_rest(skeleton.posed(motion))) and len(found.limbs) >= 4:
            votes[frozenset(tuple(limb.bones) for limb in found.limbs)].append((found, invert(motion)))
    if not votes:
        return resting
    agreeing = max(votes.values(), key=len)
    (found, back), doubtful = agreeing[0], min((each.doubtful for each, _ in agreeing), key=len)
    legs, arms = (
        [limb._replace(joints=transform(back[limb.carriers], limb.joints)) for limb in limbs]
        for limbs in (found.legs, found.arms)
    )
    if len(legs) == 2 and any(bends_at_ankle(skeleton, leg, skeleton.world[2]) for leg in legs):
        return resting  # A pointed foot looks like a shin.
    usual = {bone: unit(back[skeleton.parents[bone], :3, :3] @ side, NO_SIDE) for bone, side in found.usual.items()}
    return found._replace(legs=legs, arms=arms, usual=usual, doubtful=doubtful)


def _is_as_shown(skeleton: Skeleton, body: Body) -> bool:
    """Tell whether the limbs have about the same proportions at rest as in the present pose."""
    for limb in body.limbs:
        whole = limb.bones[-1] == NO_BONE or limb.last == skeleton.parents[limb.bones[-1]]
        rest, shown = (
            norm(np.diff(each, axis=0))[: None if whole else -1] for each in (limb.joints, limb.shown_in(skeleton))
        )
        if np.abs(unit(rest, rest) - unit(shown, rest)).max() > _OUT_OF_SHAPE:
            return False
    return True


def _body_at_rest(skeleton: Skeleton) -> Body | None:
    if (symmetry := symmetry_of(skeleton)) is None:
        return None
    pairs = [(Line(skeleton, pair.first), Line(skeleton, pair.second)) for pair in symmetry.pairs]
    pairs = [lines for lines in pairs if min(len(line.bones) for line in lines) > 2 and not _is_something_else(lines)]
    feet = {bone for lines in pairs for line in lines for bone in line.bones[1:]}
    if not (pairs := [lines for lines in pairs if feet.isdisjoint(line.top for line in lines)]):
        return None
    up, is_upright = _up(skeleton, pairs, symmetry.across)
    stance = Stance(symmetry.middle, symmetry.across, up)
    legs = _facing(skeleton, _legs(skeleton, pairs, stance), stance)
    free = [lines for lines in pairs if all(lines is not leg.lines for leg in legs)]
    arms = _arms(skeleton, free, stance, legs[0] if legs else None) if len(legs) < 2 else []
    # Fingers, branches and fins come in pairs too, so one pair alone needs feet or names to speak for it.
    has_feet = any(leg.lines[0].is_named("leg") or _has_toes(skeleton, leg, stance) for leg in legs)
    if legs and not (has_feet or (len(legs + arms) > 1 and (is_upright or arms))):
        return None
    if not (chosen := legs + arms):
        return None
    forward, knows_front = _forward(skeleton, legs, chosen, stance)
    front = arms or [max(legs, key=lambda leg: leg.place(0) @ forward)] * (len(legs) == 2)
    left, limbs = cross(up, forward), [(choice, limb) for choice in chosen for limb in choice.limbs]
    return Body(
        legs=[limb for leg in legs for limb in leg.limbs],
        arms=[limb for arm in arms for limb in arm.limbs],
        sides={limb.bones[0]: "LR"[int((limb.joints.mean(axis=0) - stance.middle) @ left < 0)] for _, limb in limbs},
        usual={
            bone: _usual_side(limb, at, forward * (-1) ** (at + (choice in front) - 1), up)
            for choice, limb in limbs
            for at, bone in enumerate(limb.bones[1:-1], 1)
        },
        holder=_above_hips(skeleton, legs[0], chosen, up) if legs else NO_BONE,
        knows_front=knows_front,
        doubtful=[limb.bones[0] for choice, limb in limbs if choice.is_tie],
        others=_others(skeleton, chosen, symmetry),
    )


def _usual_side(limb: LimbJoints, joint: int, way: Floats, up: Floats) -> Floats:
    """Knees point forwards and elbows back, or down if the arm is held out in front. An animal's joints take turns."""
    side = across(way, segment := limb.joints[joint] - limb.joints[joint - 1])
    return unit(side if norm(side) > 0.5 else across(-up, segment), NO_SIDE)


def _above_hips(skeleton: Skeleton, legs: _Choice, chosen: list[_Choice], up: Floats) -> int:
    """The top bone is itself the hips if the limbs meet there, if it has flesh, or if it sits between the legs."""
    lines = [skeleton.ancestors(limb.bones[0]) for choice in chosen for limb in choice.limbs]
    if not lines[0]:
        return NO_BONE
    top, hip, foot = lines[0][-1], legs.place(0) @ up, legs.place(-1) @ up
    hints, is_between = skeleton.hints[top], norm(skeleton.heads[top] - legs.place(0)) < legs.length / 4
    is_hips = not set(lines[0][:-1]).intersection(*(line for line in lines if top in line))
    is_hips = is_hips or ("root" not in hints and bool(len(skeleton.skins[top]) or is_between or "hips" in hints))
    return NO_BONE if is_hips and skeleton.heads[top] @ up > foot + _ON_GROUND * (hip - foot) else top


def holder_of(skeleton: Skeleton, body: Body | None, limb: LimbJoints) -> int:
    """Return the topmost bone above a limb, unless that is the hips: feet stay down when those move."""
    if not (above := skeleton.ancestors(limb.bones[0])):
        return NO_BONE
    top = above[-1]
    if body and body.legs and top in skeleton.ancestors(body.legs[0].bones[0]):
        return body.holder
    length, hints = norm(np.diff(limb.joints, axis=0)).sum(), skeleton.hints[top]
    limbs = [child for child in skeleton.children[top] if child in above or skeleton.reaches[child] > length / 2]
    return NO_BONE if "root" not in hints and ("hips" in hints or len(limbs) > 1 or len(above) == 1) else top


def _is_something_else(lines: Lines) -> bool:
    line = lines[0]
    if "control" in line.hints[0] & line.hints[1]:
        return True
    return bool({"other", "trimming"} & (line.hints[0] | line.hints[1])) and not any(map(line.is_named, ("arm", "leg")))


def _up(skeleton: Skeleton, pairs: list[Lines], normal: Floats) -> tuple[Floats, bool]:
    """Return the world's up if the skeleton stands on something, and else the way up its likeliest legs."""
    # An importer may leave the rest lying on its back, and every pose then stands it up.
    poses = np.concatenate([skeleton.shown[None], skeleton.motions])[:, skeleton.parents[pairs[0][0].top]]
    posed = unit(skeleton.world[2] @ poses[:, :3, :3], NO_SIDE).mean(axis=0)
    is_laid = skeleton.parents[pairs[0][0].top] != NO_BONE and norm(posed) > 0.7 > posed @ skeleton.world[2]
    ups = [
        unit(across(up, normal), up) for up in (skeleton.world[2], *[posed] * bool(is_laid)) if abs(up @ normal) < 0.5
    ]
    standing = [sum(_stands(skeleton, pairs, lines, up) and not _are_arms(lines) for lines in pairs) for up in ups]
    if any(standing):
        return ups[int(np.argmax(standing))], True
    up = skeleton.world[2]
    spans = np.array(
        [sum(line.places[0] - line.places[max(len(line.bones) - 2, 2)] for line in each) for each in pairs]
    )
    spans -= np.outer(spans @ normal, normal)
    weights = [0.0 if _are_arms(lines) else 1.0 + lines[0].is_named("leg") for lines in pairs]
    if not any(weights):
        return skeleton.world[2], True
    return unit(spans[(norm(spans) * weights).argmax()], up), False


def _are_arms(lines: Lines) -> bool:
    return lines[0].is_named("arm") and not lines[0].is_named("leg")


def _stands(skeleton: Skeleton, pairs: list[Lines], lines: Lines, up: Floats) -> bool:
    # A root bone may lie anywhere, and a tail may hang below the feet, so only the pairs say where the ground is.
    ground = min((line.known @ up).min() for each in pairs for line in each)
    heights = min((line.known @ up for line in lines), key=min)
    drop = heights[: heights.argmin() + 1].max() - heights.min()
    return bool(drop > 0.25 * lines[0].length and heights.min() - ground < _ON_GROUND * (heights.max() - ground))


def _choose(lines: Lines, stance: Stance) -> _Choice:
    """Both sides get the same joints, so that a clip which bends one elbow speaks for the other too."""
    costs = [costs_of(line, stance) for line in lines]
    if costs[0].keys() == costs[1].keys():
        costs = [{choice: (cost + costs[1][choice]) / 2 for choice, cost in costs[0].items()}] * 2
    if not all(costs):
        return _Choice(lines, [], np.inf, False)
    best = [min(each, key=each.__getitem__) for each in costs]
    cost, taken = costs[0][best[0]], best[0]
    # An animal's leg is as good with its last segment as without.
    odds = {choice: np.exp(cost - each) for choice, each in costs[0].items()}
    alike = sum(each for choice, each in odds.items() if choice[: len(taken)] == taken[: len(choice)])
    cost -= _NAMED * all(line.is_named(hint) for line in lines for hint in ("upper", "lower"))
    is_tie = alike < _SURE * (sum(odds.values()) + np.exp(cost - _POOR))
    return _Choice(lines, [line.limb(choice) for line, choice in zip(lines, best, strict=True)], cost, is_tie)


def _legs(skeleton: Skeleton, pairs: list[Lines], stance: Stance) -> list[_Choice]:
    assert stance.up is not None
    standing = [_choose(lines, stance) for lines in pairs if _stands(skeleton, pairs, lines, stance.up)]
    standing = [each for each in standing if each.cost < 2 * UNLIKE]
    up, ahead = stance.up, cross(stance.across, stance.up)
    legs: list[_Choice] = []

    def rank(choice: _Choice) -> tuple[bool, bool, float]:
        lowest, top = min((line.known @ up).min() for line in choice.lines), choice.lines[0].places[0] @ up
        cost = choice.cost + (20 * lowest + 10 * top) / skeleton.size - 2 * np.log(choice.length)
        return _are_arms(choice.lines), not choice.lines[0].is_named("leg"), cost

    # An ape's arms and a long coat reach the ground too, but not a body's length from the feet.
    for each in sorted(standing, key=rank):
        gaps = [abs((each.place(-1) - leg.place(-1)) @ ahead) / max(each.length, leg.length) for leg in legs]
        is_apart = min(gaps, default=1) > (0.3 if len(legs) < 2 else 0.05)
        if is_apart and (each.length > legs[0].length / 3 if legs else not _are_arms(each.lines)):
            legs.append(each)
    return [_choose(leg.lines, stance._replace(is_quadruped=True)) for leg in legs] if len(legs) > 1 else legs


def _facing(skeleton: Skeleton, legs: list[_Choice], stance: Stance) -> list[_Choice]:
    """Choose the joints again, now that the legs tell the front. A knee points to that, and a foreleg's elbow away."""
    if 0 < len(legs) <= 2:
        forward, knows_front = _forward(skeleton, legs, legs, stance)
        hind, stance = min(legs, key=lambda leg: leg.place(0) @ forward), stance._replace(is_quadruped=len(legs) > 1)
        knees = [forward * (1 if leg is hind else -1) * knows_front for leg in legs]
        legs = [_choose(leg.lines, stance._replace(knee=knee)) for leg, knee in zip(legs, knees, strict=True)]
    return [leg for leg in legs if leg.cost < UNLIKE]


def _arms(skeleton: Skeleton, pairs: list[Lines], stance: Stance, legs: _Choice | None) -> list[_Choice]:
    """Return the pair that is most like arms, if any is."""
    choices = [choice for lines in pairs if (choice := _choose(lines, stance._replace(up=None))).limbs]
    if legs:  # A skirt starts no higher than the legs.
        choices = [each for each in choices if each.length > _SHORT_ARM * legs.length or _are_arms(each.lines)]
        middle = (legs.limbs[0].joints[:2] + legs.limbs[1].joints[:2]) / 2
        choices = [each for each in choices if norm(each.place(0) - middle).min() > legs.length / 4]

    def cost(arms: _Choice) -> float:
        line = arms.lines[0]
        signs = line.has_fingers + line.is_named("arm")
        if not legs:
            has_hands = all(each.has_fingers or (each.is_named("arm") and each.is_named("end")) for each in arms.lines)
            return arms.cost if has_hands else np.inf
        # Ears and plaits hang from the head, which is where the spine ends, and past any other long pair.
        is_on_head = len(skeleton.children[skeleton.parents[line.top]]) == 2
        below = [each for each in choices if skeleton.parents[each.lines[0].top] in skeleton.ancestors(line.top)[1:]]
        is_past_arms = any(each.length > 0.4 * legs.length for each in below)
        shortness = 2 * max(np.log(0.6 * legs.length / arms.length), 0)
        return float(arms.cost - 2 * signs + 3 * (is_on_head + is_past_arms) + shortness)

    return [each for each in sorted(choices, key=cost)[:1] if cost(each) < UNLIKE]


def _has_toes(skeleton: Skeleton, legs: _Choice, stance: Stance) -> bool:
    first, second = (side_of_toes(skeleton, limb) for limb in legs.limbs)
    return bool(first @ second > 0.1 and abs(unit(first + second, stance.across) @ stance.across) < 0.3)


def _forward(skeleton: Skeleton, legs: list[_Choice], chosen: list[_Choice], stance: Stance) -> tuple[Floats, bool]:
    """Let the toes, the knees and the names vote, and return the way that wins and whether it wins clearly."""
    assert stance.up is not None
    ahead, is_biped = cross(stance.across, stance.up), len(legs) < 2
    limbs = [(1 if choice in legs else -1, limb) for choice in chosen for limb in choice.limbs]
    knees = [limb for way, limb in limbs if way > 0]
    votes = [np.clip(2 * side_of_toes(skeleton, limb) @ ahead, -1, 1) / len(legs) for limb in knees]
    if is_biped:
        votes += [way * side_in_clips(skeleton, limb, 1) @ ahead / 2 for way, limb in limbs]
        votes += [side_at_rest(limb, 1, SLIGHT) @ ahead / 2 for limb in knees]
    elif len(legs) == 2:  # An animal's spine is rooted at its hips.
        first, second = (len(skeleton.ancestors(leg.lines[0].top)) for leg in legs)
        votes.append(0.6 * np.sign((first - second) * (legs[0].place(0) - legs[1].place(0)) @ ahead))
    for limb in chosen[0].limbs:
        named = {"L": 0.4, "R": -0.4, "": 0}[skeleton.sides[limb.bones[0]]]
        votes.append(named * np.sign((limb.joints.mean(axis=0) - stance.middle) @ stance.across))
    total = float(np.sum(votes))
    return ahead * (1 if total >= _CLEAR * ahead @ skeleton.world[1] else -1), abs(total) > _CLEAR


def _others(skeleton: Skeleton, chosen: list[_Choice], symmetry: Symmetry) -> list[int]:
    """Return the long, jointed branches that lie to one side of the trunk, and were not taken for limbs."""
    limbs, least = [limb for choice in chosen for limb in choice.limbs], min(each.length for each in chosen)
    taken = {bone for limb in limbs for bone in (limb.bones[0], limb.bones[-1])}  # A foot may hang from the trunk.
    carrying = {NO_BONE, *(bone for limb in limbs for bone in skeleton.ancestors(limb.bones[0]))}
    found: list[int] = []
    trunk = [NO_BONE]
    for parent in trunk:
        for bone in (each for each in skeleton.children[parent] if each not in taken):
            if bone in carrying:
                trunk.append(bone)
                continue
            family, hints = skeleton.family(bone), skeleton.hints[bone]
            if skeleton.reaches[bone] <= _WORTH_NAMING * least or hints & {"control", "trimming"}:
                continue
            joints, flesh = (
                (places - symmetry.middle) @ symmetry.across
                for places in (skeleton.heads[family[1:]], np.concatenate([skeleton.skins[each] for each in family]))
            )
            way = np.sign(joints[0])  # A head may lean, and have ears, but its flesh is on both sides.
            is_aside = (way * joints).min() > 0.05 * least and (way * flesh < 0).sum() <= _ASTRAY * len(flesh)
            if not (is_aside and taken.isdisjoint(family)):
                trunk.append(bone)
            elif not all(map(skeleton.is_leaf, family[1:])):
                # What hangs from a head or a tail is hair or an ear, and what is short is clothing, unless
                # its names say otherwise.
                is_named = any(skeleton.hints[each] & {"arm", "leg", "other"} for each in family)
                is_long = len(limbs) < 4 or skeleton.reaches[bone] > _SPARE_LIMB * least
                found += [bone] * bool(is_named or (parent in carrying and is_long))
    return found
