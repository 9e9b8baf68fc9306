"""Find the arms and legs of a biped or a quadruped, which way it faces, and what its goals should hang from."""

from typing import NamedTuple

import numpy as np

from ..arrays import Floats, cross, norm, unit
from .bends import SLIGHT, side_at_rest, side_in_clips, side_of_toes
from .joints import LimbJoints, Line, Stance
from .pairs import Symmetry, symmetry_of
from .skeleton import NO_BONE, Skeleton

_UNLIKE = 7.0  # The cost from which a line is no limb.
_TIE = 0.4  # Choices whose costs are this near cannot be told apart.
_ON_GROUND = 0.2  # Of the height that a leg hangs from: how far above the lowest joint it may end.
_SHORT_ARM = 0.2  # Of a leg's length.
_WORTH_NAMING = 0.5  # Of the shortest limb's length.

Lines = tuple[Line, Line]


class Body(NamedTuple):
    legs: list[LimbJoints]
    arms: list[LimbJoints]
    fore_legs: list[LimbJoints]  # Those of `legs` that are a quadruped's front ones.
    middle: Floats
    up: Floats
    forward: Floats
    knows_front: bool  # If not, it is taken to face the front view.
    doubtful: list[LimbJoints]  # Limbs whose joints might as well be others.
    others: list[int]  # The first bones of branches that are as long as a limb, and were not taken for one.

    @property
    def limbs(self) -> list[LimbJoints]:
        return [*self.arms, *self.legs]


class _Choice(NamedTuple):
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
    """Return None for a skeleton that is no character."""
    if (symmetry := symmetry_of(skeleton)) is None:
        return None
    pairs = [(Line(skeleton, pair.first), Line(skeleton, pair.second)) for pair in symmetry.pairs]
    pairs = [lines for lines in pairs if min(len(line.bones) for line in lines) > 2 and not _is_something_else(lines)]
    feet = {bone for lines in pairs for line in lines for bone in line.bones[1:]}
    if not (pairs := [lines for lines in pairs if feet.isdisjoint(line.top for line in lines)]):
        return None
    up, is_upright = _up(skeleton, pairs, symmetry.across)
    stance = Stance(symmetry.middle, symmetry.across, up)
    legs = _legs(skeleton, pairs, stance)
    free = [lines for lines in pairs if all(lines is not leg.lines for leg in legs)]
    arms = _arms(skeleton, free, stance, legs[0] if legs else None) if len(legs) < 2 else []
    # Fingers, branches and fins come in pairs too, so one pair alone needs feet or names to speak for it.
    has_feet = any(leg.lines[0].is_named("leg") or _has_toes(skeleton, leg, stance) for leg in legs)
    if legs and not (has_feet or (len(legs + arms) > 1 and (is_upright or arms))):
        return None
    if not (chosen := legs + arms):
        return None
    forward, knows_front = _forward(skeleton, legs, chosen, stance)
    fore = max(legs, key=lambda leg: leg.place(0) @ forward).limbs if len(legs) == 2 else []
    legs_found, arms_found, doubtful = (
        [limb for choice in choices for limb in choice.limbs]
        for choices in (legs, arms, [choice for choice in chosen if choice.is_tie])
    )
    others = _others(skeleton, chosen, symmetry)
    return Body(legs_found, arms_found, fore, symmetry.middle, up, forward, knows_front, doubtful, others)


def holder_of(skeleton: Skeleton, body: Body | None, limb: LimbJoints) -> int:
    """Return the topmost bone above a limb, unless that is the hips: feet stay down when those move."""
    if not (above := skeleton.ancestors(limb.bones[0])):
        return NO_BONE
    top = above[-1]
    if body and body.legs:
        meet = [{limb.bones[0], *skeleton.ancestors(limb.bones[0])} for limb in body.limbs]
        hip, foot = body.legs[0].joints[[0, -1]] @ body.up
        is_low = skeleton.heads[top] @ body.up < foot + _ON_GROUND * (hip - foot)
        is_hips = set.intersection(*meet) <= {top} and any(top in each for each in meet[len(body.arms) :])
        return NO_BONE if is_hips and not is_low else top
    length, hints = norm(np.diff(limb.joints, axis=0)).sum(), skeleton.hints[top]
    limbs = [child for child in skeleton.children[top] if child in above or skeleton.reaches[child] > length / 2]
    return NO_BONE if "root" not in hints and ("hips" in hints or len(limbs) > 1 or len(above) == 1) else top


def _is_something_else(lines: Lines) -> bool:
    line = lines[0]
    return "other" in line.hints[0] | line.hints[1] and not (line.is_named("arm") or line.is_named("leg"))


def _up(skeleton: Skeleton, pairs: list[Lines], across: Floats) -> tuple[Floats, bool]:
    """Return the world's up if the skeleton stands on something, and else the way up its likeliest legs."""
    if abs((up := skeleton.world[2]) @ across) < 0.5:
        up = unit(up - (up @ across) * across, up)
        if any(_stands(skeleton, pairs, lines, up) and not _are_arms(lines) for lines in pairs):
            return up, True
    spans = np.array(
        [sum(line.places[0] - line.places[max(len(line.bones) - 2, 2)] for line in each) for each in pairs]
    )
    spans -= np.outer(spans @ across, across)
    weights = [0.0 if _are_arms(lines) else 1.0 + lines[0].is_named("leg") for lines in pairs]
    if not any(weights):
        return skeleton.world[2], True
    return unit(spans[(norm(spans) * weights).argmax()], up), False


def _are_arms(lines: Lines) -> bool:
    return lines[0].is_named("arm") and not lines[0].is_named("leg")


def _stands(skeleton: Skeleton, pairs: list[Lines], lines: Lines, up: Floats) -> bool:
    # A root bone may lie anywhere, and a tail may hang below the feet, so only the pairs say where the ground is.
    ground = min((line.known @ up).min() for each in pairs for line in each)
    heights = np.concatenate([line.known for line in lines]) @ up
    drop = max((line.known[:2] @ up).max() for line in lines) - heights.min()
    return bool(drop > 0.3 * lines[0].length and heights.min() - ground < _ON_GROUND * (heights.max() - ground))


def _choose(lines: Lines, stance: Stance) -> _Choice:
    """Both sides get the same joints, so that a clip which bends one elbow speaks for the other too."""
    costs = [line.costs(stance) for line in lines]
    if costs[0].keys() == costs[1].keys():
        costs = [{choice: (cost + costs[1][choice]) / 2 for choice, cost in costs[0].items()}] * 2
    if not all(costs):
        return _Choice(lines, [], np.inf, False)
    best = [min(each, key=each.__getitem__) for each in costs]
    cost = costs[0][best[0]]
    is_tie = any(other < cost + _TIE and choice[-2:] != best[0][-2:] for choice, other in costs[0].items())
    return _Choice(lines, [line.limb(choice) for line, choice in zip(lines, best, strict=True)], cost, is_tie)


def _legs(skeleton: Skeleton, pairs: list[Lines], stance: Stance) -> list[_Choice]:
    assert stance.up is not None
    standing = [_choose(lines, stance) for lines in pairs if _stands(skeleton, pairs, lines, stance.up)]
    standing = [each for each in standing if each.cost < 2 * _UNLIKE]
    ahead = cross(stance.across, stance.up)
    legs: list[_Choice] = []
    # An ape's arms and a long coat reach the ground too, but not a body's length from the feet.
    for each in sorted(
        standing, key=lambda each: (_are_arms(each.lines), not each.lines[0].is_named("leg"), each.cost)
    ):
        gaps = [abs((each.place(-1) - leg.place(-1)) @ ahead) / max(each.length, leg.length) for leg in legs]
        if min(gaps, default=1) > 0.3 and (each.length > legs[0].length / 3 if legs else not _are_arms(each.lines)):
            legs.append(each)
    if len(legs) > 1:
        legs = [_choose(leg.lines, stance._replace(is_quadruped=True)) for leg in legs]
    return [leg for leg in legs if leg.cost < _UNLIKE]


def _arms(skeleton: Skeleton, pairs: list[Lines], stance: Stance, legs: _Choice | None) -> list[_Choice]:
    """Return the pair that is most like arms, if any is."""
    costs = {}
    for at, arms in enumerate(choices := [_choose(lines, stance._replace(up=None)) for lines in pairs]):
        line = arms.lines[0]
        signs = line.has_fingers + line.is_named("arm")
        if not arms.limbs or (not signs if legs is None else arms.length < _SHORT_ARM * legs.length):
            continue
        costs[at] = arms.cost - 2 * signs
        if legs:
            # Skirts start no higher than legs. Ears and plaits hang from the head, where the spine ends.
            rise = norm(arms.place(0) - legs.place(0)) / legs.length
            trunk = skeleton.children[skeleton.parents[line.top]]
            has_neck = any(each not in (line.top, arms.lines[1].top) for each in trunk)
            costs[at] += 9 * (rise < 0.25) + 3 * (not has_neck) - 2 * np.log(min(arms.length / legs.length, 0.6) / 0.6)
            costs[at] += 3 * any(
                skeleton.parents[other.top] in skeleton.ancestors(line.top)[1:]
                and other.length > 0.4 * legs.length
                and norm(other.places[0] - legs.place(0)) > 0.3 * legs.length
                for other, _ in pairs
            )
    return [choices[at] for at in sorted(costs, key=costs.__getitem__)[:1] if costs[at] < _UNLIKE]


def _has_toes(skeleton: Skeleton, legs: _Choice, stance: Stance) -> bool:
    first, second = (side_of_toes(skeleton, limb) for limb in legs.limbs)
    return bool(first @ second > 0.1 and abs(unit(first + second, stance.across) @ stance.across) < 0.3)


def _forward(skeleton: Skeleton, legs: list[_Choice], chosen: list[_Choice], stance: Stance) -> tuple[Floats, bool]:
    """Let the toes, the knees and the names vote, and return the way that wins and whether it wins clearly."""
    assert stance.up is not None
    ahead, votes = cross(stance.across, stance.up), 0.0
    for limb in (limb for leg in legs for limb in leg.limbs):
        votes += np.clip(2 * side_of_toes(skeleton, limb) @ ahead, -1, 1) / len(legs)
    for choice in chosen if len(legs) < 2 else ():
        way = 1 if choice in legs else -1
        votes += way * sum(side_in_clips(skeleton, limb, 1) @ ahead for limb in choice.limbs) / 2
    for limb in legs[0].limbs if len(legs) == 1 else ():
        votes += side_at_rest(limb, 1, SLIGHT) @ ahead / 2
    for line in chosen[0].lines:
        side = next(filter(None, (skeleton.sides[bone] for bone in line.bones if bone != NO_BONE)), "")
        votes += (
            0.4 * {"L": 1, "R": -1, "": 0}[side] * np.sign((line.places.mean(axis=0) - stance.middle) @ stance.across)
        )
    if len(legs) == 2:  # An animal's spine is rooted at its hips.
        depths = [len(skeleton.ancestors(leg.lines[0].top)) for leg in legs]
        votes += 0.6 * np.sign((depths[0] - depths[1]) * (legs[0].place(0) - legs[1].place(0)) @ ahead)
    return ahead * (1 if votes - 0.2 * ahead @ skeleton.world[1] >= 0 else -1), bool(abs(votes) > 0.5)


def _others(skeleton: Skeleton, chosen: list[_Choice], symmetry: Symmetry) -> list[int]:
    """Return the long branches that leave the trunk sideways, and are no limbs."""
    taken, least = {line.top for choice in chosen for line in choice.lines}, min(each.length for each in chosen)
    found, trunk = [], [NO_BONE]
    for parent in trunk:
        for bone in (each for each in skeleton.children[parent] if each not in taken):
            if skeleton.reaches[bone] > _WORTH_NAMING * least:
                sideways = (skeleton.heads[skeleton.family(bone)[1:]] - symmetry.middle) @ symmetry.across
                is_aside = taken.isdisjoint(skeleton.family(bone)) and np.abs(sideways).min() > 0.05 * least
                (found if is_aside else trunk).append(bone)
    return found
