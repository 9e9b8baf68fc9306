"""Tell what each bone's skin carries on from, where an exporter has hung a limb's bones from the root instead.

Control rigs place their deforming bones with constraints, and a file keeps only the keys that those come to.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..arrays import IDENTITY_3, Floats, Mask, dot, norm, transform, unit
from .body import Body, body_of
from .joints import LimbJoints
from .pairs import mirrored_share
from .skeleton import NO_BONE, Skeleton

_GAP = 0.5  # Of a joint's distance from the bone above: how far off that it may lie,
_SLIP = 0.3  # and how far the clips may move it,
_TIGHT = 0.1  # unless it lies this near.
_FAR = 2  # How many times further than its skin a bone may reach.
_NEARER = 0.2  # What distance costs, against a gap: of bones in a row, the last is the parent.
_KEPT = 0.25  # The share of its cost that a link has if it is there already.
_ASIDE = 0.02  # Of the skeleton's size: nearer to its middle is the trunk.
_AT_END = 0.2  # Of a limb's last segment.
_POSES = 16
_MOST_BONES = 500  # With skin. Each is held against every other.


class Breaks(NamedTuple):
    parents: dict[str, str]  # By name, the new parents that would join the limbs up.
    are_clear: bool  # Whether that makes a whole character.


def strays_of(skeleton: Skeleton, body: Body) -> list[int]:
    """Return the bones whose skin carries on from below a knee or an elbow, and would not go with that limb."""
    tops = [(limb.bones[0], limb.bones[1], limb.carriers[-1]) for limb in body.limbs]
    lower = {bone for each in tops for top in each[1:] for bone in skeleton.family(top)}
    known = {bone for each in tops for top in each for bone in (*skeleton.family(top), *skeleton.ancestors(top))}
    return [bone for bone, parent in _links(skeleton).items() if parent in lower and bone not in known]


def beside_end(skeleton: Skeleton, limb: LimbJoints) -> list[int]:
    """Return the toes or fingers that start at a limb's end and hang from its last segment, so the end turns none."""
    near = _AT_END * norm(limb.joints[-1] - limb.joints[-2])
    return [
        bone
        for bone in skeleton.children[limb.last]
        if bone != limb.bones[-1]
        and norm(skeleton.heads[bone] - limb.joints[-1]) < near
        and any(len(skeleton.skins[each]) for each in skeleton.family(bone))
    ]


def breaks_of(skeleton: Skeleton, body: Body | None) -> Breaks:
    """Find the limbs that are in pieces. `body` is what the skeleton gives as it is."""
    names, count = skeleton.names, len(body.limbs) if body else 0
    parents = {names[bone]: names[parent] for bone, parent in _links(skeleton).items()}
    if not parents or not (whole := body_of(joined := _hung(skeleton, parents))):
        return Breaks({}, False)
    needed: dict[str, str] = {}
    for limb in whole.limbs:
        line = [limb.last, *joined.ancestors(limb.last)]
        # A foot may hang from anything, so only a break above that counts.
        if any(joined.names[bone] in parents for bone in line[: line.index(limb.bones[0])]):
            below = (joined.names[bone] for bone in joined.family(limb.bones[0])[1:])
            needed |= {name: parents[name] for name in below if name in parents}
    limbs = mended.limbs if needed and (mended := body_of(_hung(skeleton, needed))) else []
    is_even = all(len(a.bones) == len(b.bones) for a, b in zip(limbs[::2], limbs[1::2], strict=True))
    return Breaks(needed, is_even and len(limbs) >= max(count, 4))


def _links(skeleton: Skeleton) -> dict[int, int]:
    """Return the likelier parent of each bone that has one: that points at it, and holds it in the clips.

    The tree is grown from the trunk outwards, by the cheapest link each time.
    """
    bones = np.flatnonzero(skeleton.fleshed & skeleton.in_body).tolist()
    if not (skeleton.has_skin and 0 < len(bones) <= _MOST_BONES):
        return {}
    (gaps, distances), slips, sides = _gaps(skeleton, bones), _slips(skeleton, bones), _sides(skeleton, bones)
    costs = gaps + _NEARER * distances + np.minimum(slips, gaps + _NEARER * distances) * 2
    is_open = _are_apart(skeleton, bones) & (sides[:, None] * sides >= 0)
    for row, bone in enumerate(bones):
        if (held := next((each for each in skeleton.ancestors(bone) if each in bones), None)) is not None:
            costs[row, bones.index(held)] *= _KEPT
            is_open[row, bones.index(held)] = True
    costs[~is_open] = np.inf
    is_fit = (gaps < _GAP * distances) & ((slips < _SLIP * distances) | (gaps < _TIGHT * distances))
    is_fit &= sides[:, None] * sides > 0
    links, grown = {}, sides == 0
    while np.isfinite(offers := np.where(~grown[:, None] & grown, costs, np.inf)).any():
        # A shin may be nearer to the tail than its thigh is to the hips, so what fits another bone waits for that.
        waits = (is_fit & ~grown & (costs < offers.min(axis=1)[:, None] / 2)).any(axis=1)
        row, at = np.unravel_index((offers + waits[:, None] * skeleton.size).argmin(), offers.shape)
        grown[row] = True
        if is_fit[row, at] and bones[at] not in skeleton.ancestors(bones[row]):
            links[bones[row]] = bones[at]
    return links


def _slips(skeleton: Skeleton, bones: list[int]) -> Floats:
    """Return how far the clips take each bone's head from its place on each other bone."""
    motions, heads = skeleton.motions[:: len(skeleton.motions) // _POSES + 1, bones], skeleton.heads[bones]
    slips = sum(norm(transform(each, heads)[:, None] - transform(each, heads[:, None])) for each in motions)
    return np.zeros((len(bones),) * 2) + slips / max(len(motions), 1)


def _gaps(skeleton: Skeleton, bones: list[int]) -> tuple[Floats, Floats]:
    """Return how far each bone's head is from the length of each other, and from its head."""
    heads = skeleton.heads[bones]
    skins = [skeleton.skins[bone] - head for bone, head in zip(bones, heads, strict=True)]
    lengths, offsets = np.array([norm(skin).max() for skin in skins]), heads[:, None] - heads
    # A file may keep no tails, and a few vertices may lie anywhere, so either may say which way a bone runs.
    tails, flesh = unit(np.array([skeleton.tails[bones] - heads, [skin.mean(axis=0) for skin in skins]]), np.zeros(3))
    ways = np.array([np.where(dot(tails, flesh)[:, None] > -0.5, tails, flesh), flesh])[:, None]
    gaps = norm(offsets - ways * dot(offsets, ways).clip(0, _FAR * lengths)[..., None])
    return np.minimum(gaps[0], gaps[1] + _TIGHT * norm(offsets)), norm(offsets)


def _sides(skeleton: Skeleton, bones: list[int]) -> Floats:
    """Return 1 or -1 for bones whose skin is to one side of the body, and 0 for the trunk."""
    middle = np.median(skeleton.heads[bones], axis=0)
    # Bones that all lie in one plane are their own images in that.
    wide = [axis for axis in IDENTITY_3 if np.ptp(skeleton.heads[bones] @ axis) > skeleton.size / 10] or IDENTITY_3[:1]
    normal = max(wide, key=lambda axis: mirrored_share(skeleton, skeleton.fleshed, middle, axis))
    heads = (skeleton.heads[bones] - middle) @ normal
    flesh = np.array([(skeleton.skins[bone].mean(axis=0) - middle) @ normal for bone in bones])
    return np.asarray(np.sign(flesh) * (np.maximum(np.abs(heads), np.abs(flesh) / 2) > _ASIDE * skeleton.size))


def _are_apart(skeleton: Skeleton, bones: list[int]) -> Mask:
    """Tell which bones are joined only through the trunk. Those that meet within a limb hang as their rigger meant."""
    lines = ([bone, *skeleton.ancestors(bone)] for bone in bones)
    tops = np.array([next(each for each in line if skeleton.is_trunk[skeleton.parents[each]]) for line in lines])
    return np.asarray(tops[:, None] != tops)


def _hung(skeleton: Skeleton, parents: dict[str, str]) -> Skeleton:
    """Return the skeleton with some other parents, and so in another order."""
    numbers = {name: number for number, name in enumerate(skeleton.names)}
    above = [numbers.get(parents.get(name, ""), each) for name, each in zip(numbers, skeleton.parents, strict=True)]
    depths = list(map(len, map(replace(skeleton, parents=above).ancestors, range(len(above)))))
    order = np.argsort(depths, kind="stable")
    places = [*order.argsort().tolist(), NO_BONE]
    fields: dict[str, Any] = {"parents": [places[above[each]] for each in order]}
    fields |= {field: [getattr(skeleton, field)[each] for each in order] for field in ("names", "sides", "skins")}
    fields |= {field: getattr(skeleton, field)[order] for field in ("heads", "tails", "deforms", "shown")}
    return replace(skeleton, motions=skeleton.motions[:, order], **fields).without_helpers()
