"""All the evidence that an armature gives: its shape at rest, its skin, its clips and its names."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import radians

import numpy as np

from ..arrays import Floats, Mask, Points, cross, dot, invert, invert_linear, norm, transform, unit
from ..tolerances import LEAST_SIZE, SAME_VALUE
from .names import hints_in

NO_BONE = -1
_SKINNED = 6  # With fewer bones than this, and fewer than half, what they carry is a prop and not the body.
_ADRIFT = 0.5  # Of its distance from its parent: a bone that is posed this far from its rest does not belong there.
_BESIDE = 0.1, 0.8  # Of a segment: how far off it a twist bone may lie, and how far along.
_DEEP = 0.06  # Of its height.
_FINGERS = 4
_TURNED = radians(15)
_MOST_CHILDREN = 12  # Of a limb's segment.


@dataclass(frozen=True)
class Skeleton:
    """Bones by number, parents first. Places are in the armature, at rest."""

    names: list[str]
    sides: list[str]  # "L", "R" or nothing, as the names say.
    parents: list[int]
    heads: Points
    tails: Points
    deforms: Mask
    skins: list[Points]  # Some of the vertices that each bone moves most.
    motions: Floats  # (poses, bones, 4, 4): where poses from all the clips take what a bone carries.
    shown: Floats  # (bones, 4, 4): the same for the present pose.
    world: Floats  # The world's axes, as rows.
    clips: tuple[str, ...] = ()  # The name of the clip that each pose is from.

    @cached_property
    def hints(self) -> list[set[str]]:
        return [hints_in(name) for name in self.names]

    @cached_property
    def has_skin(self) -> bool:
        return sum(len(skin) > 0 for skin in self.skins) >= min(_SKINNED, max(self.deforms.sum() / 2, 1))

    @cached_property
    def fleshed(self) -> Mask:
        return np.array([len(skin) > 0 for skin in self.skins]) if self.has_skin else self.deforms

    @cached_property
    def is_trunk(self) -> Mask:
        """Which bones are topmost, or carry over half of those with flesh. The entry at `NO_BONE` is true."""
        carried = np.append(self.fleshed, 0)
        for bone in reversed(range(len(self.parents))):
            carried[self.parents[bone]] += carried[bone]
        return np.asarray((2 * carried > carried[NO_BONE]) | (np.array([*self.parents, NO_BONE]) == NO_BONE))

    @cached_property
    def in_body(self) -> Mask:
        """Which bones are the body's, and not controls, sockets or what is left of another program's rig."""
        fleshed = self.fleshed & ["trimming" not in each for each in self.hints]  # A coat on a shin is no second foot.
        fleshed |= not fleshed.any()
        leads_on = np.zeros(len(fleshed) + 1, bool)
        for bone in reversed(range(len(fleshed))):
            leads_on[self.parents[bone]] |= fleshed[bone] or leads_on[bone]
        found: Mask = fleshed | leads_on[:-1]
        for bone, parent in enumerate(self.parents):  # Bones past the last flesh still mark where it ends.
            if not found[bone] and parent != NO_BONE and found[parent] and not leads_on[parent]:
                # A file need not say where a bone without skin rests. It then rests anywhere, and is posed into place.
                own, carried = transform(self.shown[[bone, parent]], self.heads[[bone, bone]])
                found[bone] = norm(own - carried) <= _ADRIFT * self.length_to(bone) + LEAST_SIZE
        return found

    @cached_property
    def children(self) -> list[list[int]]:
        """Each bone's children in the body. The entry at `NO_BONE` has the topmost bones."""
        found: list[list[int]] = [[] for _ in range(len(self.parents) + 1)]
        for bone in np.flatnonzero(self.in_body).tolist():
            found[self.parents[bone]].append(bone)
        return found

    @cached_property
    def reaches(self) -> Floats:
        """The length of the longest line of joints from each bone down."""
        found = np.zeros(len(self.parents))
        for bone in reversed(range(len(found))):
            found[bone] = max((found[child] + self.length_to(child) for child in self.children[bone]), default=0.0)
        return found

    @cached_property
    def leads_to_hand(self) -> Mask:
        """Which bones have a hand's worth of children, or hang above one that has."""
        found = np.array([len(each) >= _FINGERS for each in self.children])
        for bone in reversed(range(len(self.parents))):
            found[self.parents[bone]] |= found[bone]
        return found

    @cached_property
    def size(self) -> float:
        return float(norm(np.ptp(self.heads[self.fleshed if self.has_skin else self.in_body], axis=0)))

    @property
    def is_solid(self) -> bool:
        """Whether the skin has depth every way, as a drawing's has not."""
        skin = np.concatenate(self.skins)
        spreads = np.linalg.svd(skin - skin.mean(axis=0), compute_uv=False) if len(skin) > 3 else np.zeros(3)
        return bool(self.has_skin and spreads[2] > _DEEP * spreads[0])

    @property
    def is_flattened(self) -> bool:
        """Whether no bone of a body hangs two joints below another."""
        return len(self.parents) > _SKINNED and all(len(self.ancestors(bone)) < 2 for bone in range(len(self.parents)))

    def length_to(self, bone: int) -> float:
        """Return a joint's distance from its parent's."""
        parent = self.parents[bone]
        return 0.0 if parent == NO_BONE else float(norm(self.heads[bone] - self.heads[parent]))

    def ancestors(self, bone: int) -> list[int]:
        """Return the bones above one, the nearest first."""
        found = []
        while (bone := self.parents[bone]) != NO_BONE:
            found.append(bone)
        return found

    def family(self, bone: int) -> list[int]:
        """Return a bone and all of the body that hangs from it."""
        found = [bone]
        for each in found:
            found += self.children[each]
        return found

    def is_leaf(self, bone: int) -> bool:
        """Tell whether a bone only marks where its parent ends."""
        is_bare = not len(self.skins[bone]) if self.has_skin else "leaf" in self.hints[bone] or not self.deforms[bone]
        if not is_bare or self.children[bone]:
            return False
        is_named = self.hints[bone] & {"lower", "end"} and "leaf" not in self.hints[bone]
        return not is_named and self.swing_of(bone, self.tails[bone] - self.heads[bone]) < _TURNED

    def swing_of(self, bone: int, way: Floats) -> float:
        """Return the widest angle that the clips swing a direction of a bone through, against its parent."""
        if not len(turns := self.motions[:, bone, :3, :3]):
            return 0.0
        if (parent := self.parents[bone]) != NO_BONE:
            turns = invert_linear(self.motions[:, parent, :3, :3]) @ turns
        ways = unit(turns @ way, way)
        return float(angles_between(ways, ways[(ways @ ways.mean(axis=0)).argmin()]).max())

    def without_helpers(self) -> "Skeleton":
        """Give the skin of each twist or muscle bone that hangs beside a limb's line to the segment that it lies on."""
        skins, deforms, fleshed = list(self.skins), self.deforms.copy(), self.fleshed
        families = [[bone] for bone in range(len(skins))]
        children: list[list[int]] = [[] for _ in range(len(skins) + 1)]
        for bone in reversed(range(len(skins))):
            for child in children[bone] if len(children[bone]) <= _MOST_CHILDREN and not self.is_trunk[bone] else ():
                others = (each for each in children[bone] if each != child and fleshed[[bone, *families[each]]].any())
                if any(self._lies_on(families[child], other) for other in others):
                    skins[bone] = np.concatenate([skins[each] for each in (bone, *families[child])])
                    for each in families[child]:
                        skins[each], deforms[each] = np.empty((0, 3)), False
            families[bone] += [each for child in children[bone] for each in families[child]]
            children[self.parents[bone]].append(bone)
        return replace(self, skins=skins, deforms=deforms)

    def _lies_on(self, family: list[int], sibling: int) -> bool:
        """Tell whether a branch lies along the way from its parent to a sibling, and stays there in the clips."""
        bone, parent = family[0], self.parents[sibling]
        # A leaf at a twist bone's tip may be as far along as the sibling.
        family = list({bone, *(each if len(self.skins[each]) else self.parents[each] for each in family[1:])})
        segment, offsets = self.heads[sibling] - self.heads[parent], self.heads[family] - self.heads[parent]
        if (length := float(norm(segment))) < SAME_VALUE:
            return False
        off, along = _BESIDE
        if norm(offsets - np.outer((offsets @ segment / length**2).clip(0, along), segment)).max() > off * length:
            return False
        is_joint = self.hints[bone] & {"lower", "end"} and self.length_to(bone) > off * length
        is_still = self.drift(bone, parent, self.heads[sibling]) < 2 * off * length
        return "twist" in self.hints[bone] or (is_still and not is_joint)

    def drift(self, bone: int, other: int, place: Floats) -> float:
        """Return how far apart the clips mostly take one place, as two bones carry it."""
        if not len(self.motions):
            return 0.0
        carried = place if other == NO_BONE else transform(self.motions[:, other], place)
        return float(np.quantile(norm(transform(self.motions[:, bone], place) - carried), 0.9))

    def posed(self, motion: Floats) -> "Skeleton":
        """Return the skeleton as if it rested in one of its poses."""
        heads, tails = transform(motion, self.heads), transform(motion, self.tails)
        skins = list(map(transform, motion, self.skins))
        back = invert(motion)
        return replace(
            self, heads=heads, tails=tails, skins=skins, motions=self.motions @ back, shown=self.shown @ back
        )

    def played(self, bones: list[int], places: Points) -> Floats:
        """Return (poses, bones, 3): where the clips take a place on each of these bones."""
        return transform(self.motions[:, bones], places)


def angles_between(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.arctan2(norm(cross(first, second)), dot(first, second)))


def is_heap(joints: Floats) -> bool:
    """Tell whether a line's joints are all in one place, as where a file leaves it to its clips to set them apart."""
    return bool(norm(joints - joints[0]).max() < SAME_VALUE)


def bends_at(joints: Floats) -> Floats:
    """Return how far a line of joints turns off at each inner one."""
    segments = np.diff(joints, axis=-2)
    return angles_between(segments[..., :-1, :], segments[..., 1:, :])
