"""All the evidence that an armature gives: its shape at rest, its skin, its clips and its names."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from ..arrays import Floats, Mask, Points, cross, dot, invert, norm, transform
from ..tolerances import LEAST_SIZE, SAME_VALUE

NO_BONE = -1
_SKINNED = 6  # With fewer bones than this, and fewer than half, what they carry is a prop and not the body.
_ADRIFT = 0.5  # Of its distance from its parent: a bone that is posed this far from its rest does not belong there.

# Names are only hints. Each is looked for in a name's words, in lower case and joined by spaces.
_HINTS = {
    "girdle": r"clavicle|collar|scapula|pelvis",
    "upper": r"up(per)? ?(arm|leg)|(arm|leg) up|thigh|femur|humerus",
    "lower": r"(fore|low(er)?) ?(arm|leg)|(arm|leg) low|elbow|calf|\bshin|knee|tibia",
    "end": r"hand|wrist|foot|ankle|paw|hoof",
    "digit": r"\btoe|\bball|finger|thumb|index|middle|\bring|pinky",
    "twist": r"twist|\broll",
    "leaf": r"\b(end|nub|leaf|tip)\b",
    "arm": r"arm(?!ature|ou?r)|hand|wrist|elbow",
    "leg": r"leg|thigh|calf|\bshin|knee|foot|ankle",
    "other": r"\b(wings?|fins?|tentacle|finger)\b",
    "trimming": r"\b(ears?|hair|bun|braid|(pony|pig)?tail|skirt|dress|coat|cape|cloth|scarf|sleeve|horn|antenna)\b",
    "control": r"\b(ik|pole)\b",
    "hips": r"hip|pelvis|torso|body|\bcog",
    "root": r"root|master|world|global",
}
_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=4096)
def hints_in(name: str) -> set[str]:
    """Return the parts of a body that a name suggests."""
    words = " ".join(_WORDS.findall(name.rpartition(":")[2])).lower()
    found = {hint for hint, pattern in _HINTS.items() if re.search(pattern, words)}
    return found - {"end"} if "digit" in found else found  # As in "LeftHandIndex1".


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

    @cached_property
    def hints(self) -> list[set[str]]:
        return [hints_in(name) for name in self.names]

    @cached_property
    def has_skin(self) -> bool:
        return sum(len(skin) > 0 for skin in self.skins) >= min(_SKINNED, max(self.deforms.sum() / 2, 1))

    @cached_property
    def in_body(self) -> Mask:
        """Which bones are the body's, and not controls, sockets or what is left of another program's rig."""
        fleshed = np.array([len(skin) > 0 for skin in self.skins]) if self.has_skin else self.deforms.copy()
        fleshed &= ["trimming" not in each for each in self.hints]  # A coat on a shin is no second foot.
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
    def size(self) -> float:
        return float(norm(np.ptp(self.heads[self.in_body], axis=0)))

    @property
    def is_flattened(self) -> bool:
        """Whether no bone of a body hangs two joints below another, or the skin of a thigh has no shin below it."""
        bones = range(len(self.parents))
        thighs = [
            bone for bone in bones if self.hints[bone] & {"upper", "twist"} == {"upper"} and len(self.skins[bone])
        ]
        is_shallow = len(bones) > _SKINNED and all(len(self.ancestors(bone)) < 2 for bone in bones)
        return is_shallow or sum(not self.children[bone] for bone in thighs) > 1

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
        return is_bare and not self.children[bone]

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
