"""Find the branches of a skeleton that are each other's mirror images, and the plane between them."""

from functools import cache
from itertools import combinations, product
from math import cos, radians
from typing import NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, Mask, norm, unit
from .skeleton import NO_BONE, Skeleton

_LEAST = 0.04  # Of the skeleton's size: a shorter branch is no limb.
_MOST_BRANCHES = 24  # Of one bone; and
_MOST_JOINTS = 16  # along one line. Only hair and cloth have more.
_ACROSS = cos(radians(35))
_SQUARE = cos(radians(10))  # A plane this near to facing an axis does face it.
_NEAR = 0.03  # Of the skeleton's size.


class Pair(NamedTuple):
    first: list[int]  # A line of bones down from the trunk,
    second: list[int]  # and as many on the other side.
    likeness: float  # Their length, less a multiple of the differences in it.


class Symmetry(NamedTuple):
    pairs: list[Pair]
    middle: Floats
    across: Floats


def symmetry_of(skeleton: Skeleton) -> Symmetry | None:
    """Branches are matched by the lengths of their bones, since a rest pose may be in mid stride."""
    alike = sorted(_alike_branches(skeleton), key=lambda pair: -pair.likeness)
    # A pair whose names say one side may be misnamed, so it can follow the plane but not set it.
    twins = [pair for pair in alike if not skeleton.sides[pair.first[0]] == skeleton.sides[pair.second[0]] != ""]
    if not twins:
        return None
    leading = max(twins[:8], key=lambda pair: _support(skeleton, pair) + pair.likeness / twins[0].likeness / 2)
    middle, across = _plane_of(skeleton, leading)
    pairs: list[Pair] = []
    taken: set[int] = set()
    for pair in sorted(alike, key=lambda pair: -pair.likeness * abs(_plane_of(skeleton, pair)[1] @ across) ** 4):
        place, normal = _plane_of(skeleton, pair)
        is_across = abs(normal @ across) > _ACROSS and abs((place - middle) @ across) < 2 * _NEAR * skeleton.size
        if is_across and taken.isdisjoint(tops := (pair.first[0], pair.second[0])):
            pairs.append(pair)
            taken.update(*map(skeleton.family, tops))
    # What pairs up within a limb, as fingers do, is part of that.
    inner = {bone for pair in pairs for top in (pair.first[0], pair.second[0]) for bone in skeleton.family(top)[1:]}
    return Symmetry([pair for pair in pairs if pair.first[0] not in inner], middle, across)


def _alike_branches(skeleton: Skeleton) -> list[Pair]:
    lengths = [skeleton.length_to(bone) for bone in range(len(skeleton.parents))]
    spans = skeleton.reaches + lengths
    longest = [sorted(each, key=lambda bone: -spans[bone]) for each in skeleton.children]
    # A sleeve may be longer than the hand beside it.
    onwards = [
        [bone for bone in each if skeleton.leads_to_hand[bone] and spans[bone] > spans[each[0]] / 2] or each
        for each in longest
    ]

    @cache
    def matched(first: int, second: int, joints: int) -> Pair:
        best = Pair([], [], 0.0)
        for a, b in product(onwards[first][:3], onwards[second][:3]) if joints > 1 else ():
            below, strictness = matched(a, b, joints - 1), 1 if _are_named_twins(skeleton, a, b) else 3
            gain = below.likeness + min(lengths[a], lengths[b]) - strictness * abs(lengths[a] - lengths[b])
            best = below._replace(likeness=gain) if gain > best.likeness else best
        return Pair([first, *best.first], [second, *best.second], best.likeness)

    found = []
    for branches in longest:
        tops = [bone for bone in branches if skeleton.reaches[bone] > _LEAST * skeleton.size][:_MOST_BRANCHES]
        for a, b in combinations(tops, 2):
            pair, shorter = matched(a, b, _MOST_JOINTS), min(skeleton.reaches[a], skeleton.reaches[b])
            if pair.likeness > 0.4 * shorter:
                found.append(pair)
    return found


def _are_named_twins(skeleton: Skeleton, first: int, second: int) -> bool:
    return {skeleton.sides[first], skeleton.sides[second]} == {"L", "R"}


def _plane_of(skeleton: Skeleton, pair: Pair) -> tuple[Floats, Floats]:
    """Go by the first joints that are apart: hips and shoulders stay level when hands and feet do not."""
    first, second = skeleton.heads[pair.first], skeleton.heads[pair.second]
    apart = norm(first - second)
    at = (apart >= min(float(apart.max()) / 2, 0.15 * pair.likeness)).argmax()
    normal = unit(first[at] - second[at], IDENTITY_3[0])
    axis = IDENTITY_3[np.abs(normal).argmax()]
    return (first[at] + second[at]) / 2, axis if abs(normal @ axis) > _SQUARE else normal


def mirrored_share(skeleton: Skeleton, bones: Mask, middle: Floats, normal: Floats) -> float:
    """Return the share of these bones that have one of them at their mirror image."""
    heads = skeleton.heads[bones]
    heads = heads[:: len(heads) // 300 + 1]
    images = heads - 2 * np.outer((heads - middle) @ normal, normal)
    return float((norm(images[:, None] - heads).min(axis=1) < _NEAR * skeleton.size).mean())


def _support(skeleton: Skeleton, pair: Pair) -> float:
    """Return how well the whole skeleton agrees with a pair's plane."""
    middle, normal = _plane_of(skeleton, pair)
    mirrored = mirrored_share(skeleton, skeleton.in_body, middle, normal)
    parent = skeleton.parents[pair.first[0]]
    is_central = parent == NO_BONE or abs((skeleton.heads[parent] - middle) @ normal) < _NEAR * skeleton.size
    is_named = _are_named_twins(skeleton, pair.first[0], pair.second[0])
    return float(mirrored + (is_central + is_named) / 2 + abs(normal @ skeleton.world[0]) / 20)
