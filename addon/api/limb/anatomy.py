"""Turn what a skeleton tells about a limb into its bones and the settings of its Reach."""

from typing import Any, NamedTuple

import numpy as np

from ...data.mirroring import mirror_direction
from ...data.stacks import TransformRef
from ...engine.helpers.members import chain_members
from ...engine.results.owner import solved
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ...kinds.limb.reach.hinges import SIDES
from ...kinds.limb.reach.solve import joints_among
from ...maths.anatomy.bends import NO_SIDE, across
from ...maths.anatomy.body import Body, body_of
from ...maths.anatomy.ends import tip_of
from ...maths.anatomy.guesses import has_hand, is_segment, without_twists
from ...maths.anatomy.joints import LimbJoints
from ...maths.anatomy.sides import side_of_joint, sides_of
from ...maths.anatomy.skeleton import NO_BONE, Skeleton
from ...maths.arrays import Floats, norm, unit
from .evidence import read_skeleton

_FLAGS = 16  # As many members as a Reach can mark as twist bones.
_MOST_SEGMENTS = 3  # Of a limb. A tail has more, and no side unless its clips give it one.


class Anatomy(NamedTuple):
    """An armature, with what was read from it before any bone was added."""

    rig: Any
    skeleton: Skeleton
    body: Body | None

    @classmethod
    def of(cls, rig: Any) -> "Anatomy":
        with solved(TransformRef(rig)):  # Objects' matrices are read.
            skeleton = read_skeleton(rig)
        return cls(rig, skeleton, body_of(skeleton))

    def ref(self, bone: int) -> TransformRef:
        """Return a bone by its number. No bone is the armature itself."""
        return TransformRef(self.rig, "" if bone == NO_BONE else self.skeleton.names[bone])

    def members(self, limb: LimbJoints) -> list[int]:
        """Return the bones that a limb bends, twist bones too, base first."""
        line = [limb.last, *self.skeleton.ancestors(limb.last)]
        return line[line.index(limb.bones[0]) :: -1]

    def limb_among(self, bones: list[TransformRef], end: str | None, twists: bool | None) -> LimbJoints:
        """Return the limb that a user means by these bones. `end` and `twists` are guessed where they are None."""
        skeleton, (line, foot) = self.skeleton, self._line(bones)
        if end is None and foot == NO_BONE:
            end = "TIP" if is_segment(skeleton, self.body, line) and not has_hand(skeleton, line[-1]) else "LAST"
        if foot != NO_BONE:
            limb = LimbJoints([*line, foot], skeleton.heads[[*line, foot]], line[-1])
        elif end == "TIP":
            tip = tip_of(skeleton, line[-1])
            limb = LimbJoints([*line, tip.bone], np.vstack([skeleton.heads[line], tip.place]), line[-1])
        else:
            limb = LimbJoints(line, skeleton.heads[line], skeleton.parents[line[-1]])
        if len(limb.bones) == 2:  # Only the two ends were chosen, so the joints are among the bones between.
            every = self.members(limb)
            limb = LimbJoints([*every, limb.bones[-1]], np.vstack([skeleton.heads[every], limb.joints[-1]]), limb.last)
        self._check_is_limb(limb)
        return limb if twists is False else without_twists(skeleton, self.body, limb, is_forced=bool(twists))

    def leg_of(self, foot: TransformRef, segments: int) -> LimbJoints | None:
        """Return the last few segments of the leg that ends in this bone, or None if it has too few."""
        skeleton, end = self.skeleton, self.skeleton.names.index(foot.bone)
        for limb in self.body.limbs if self.body else ():
            if limb.bones[-1] == end and len(limb.bones) > segments:
                return LimbJoints(limb.bones[-segments - 1 :], limb.joints[-segments - 1 :], limb.last)
        tips = (bone for bone, children in enumerate(skeleton.children[:-1]) if skeleton.in_body[bone] and not children)
        last = next((bone for bone in tips if tip_of(skeleton, bone).bone == end), skeleton.parents[end])
        line = [last, *skeleton.ancestors(last)][segments - 1 :: -1] if last != NO_BONE else []
        return LimbJoints([*line, end], skeleton.heads[[*line, end]], last) if len(line) == segments else None

    def side_of(self, limb: LimbJoints, normal: Floats | None = None) -> tuple[Floats, str]:
        """Return the side that a limb's first joint sticks out to, and its source. A flat limb has a `normal`."""
        if not 2 < len(limb.bones) <= len(SIDES) + 2:
            return NO_SIDE, ""
        # A drawing faces the viewer, so its symmetry says nothing of how it bends in its plane.
        side, source = side_of_joint(self.skeleton, self.body if normal is None else None, limb, 1)
        side = side if normal is None else across(side, normal)
        is_limb = len(limb.bones) <= _MOST_SEGMENTS + 1 or source == "CLIPS"
        return (unit(side, NO_SIDE), source) if is_limb and norm(side) > 0.5 else (NO_SIDE, "")

    def chain_settings(self, limb: LimbJoints, side: Floats) -> dict[str, Any]:
        """Return the settings that tell a Reach which bones are this limb, and how it bends."""
        members = self.members(limb)[::-1]
        settings: dict[str, Any] = {"chain_length": len(members)}
        if twists := [bone for bone in members if bone not in limb.bones]:
            settings["twist_bones"] = self._flags(members, twists)
        if limb.bones[-1] != NO_BONE and self.skeleton.parents[limb.bones[-1]] != limb.last:
            settings["last_member"] = self.ref(limb.last).owner
        if side.any():
            sides = sides_of(self.skeleton, self.body, limb, side) if 2 < len(limb.bones) <= len(SIDES) + 2 else [side]
            for name, joint, each in zip(SIDES, limb.bones[1:], sides, strict=False):
                upper = self.ref(limb.last if joint == limb.bones[-1] else self.skeleton.parents[joint])
                settings[name] = (each @ np.array(upper.owner.bone.matrix_local)[:3, :3]).tolist()
        return settings

    def _flags(self, members: list[int], marked: list[int]) -> list[bool]:
        if far := [bone for bone in members[_FLAGS:] if bone in marked]:
            raise ValueError(f"{self.ref(far[0])} is over {_FLAGS} bones from the end, too far to be a twist bone")
        return [bone in marked for bone in (members + [NO_BONE] * _FLAGS)[:_FLAGS]]

    def _line(self, bones: list[TransformRef]) -> tuple[list[int], int]:
        """Return the bones that descend from one another, and the foot that stands at their tip without doing so."""
        skeleton = self.skeleton
        chosen = sorted(skeleton.names.index(bone.bone) for bone in bones)
        lines = [[each for each in chosen if each == bone or each in skeleton.ancestors(bone)] for bone in chosen]
        line = max(lines, key=len)
        if not (strays := [bone for bone in chosen if bone not in line]):
            return line, NO_BONE
        tip, foot = tip_of(skeleton, line[-1]).place, strays[0]
        is_at_tip = norm(skeleton.heads[foot] - tip) < norm(skeleton.heads[line[-1]] - tip) / 3
        if len(strays) == 1 < len(line) and is_at_tip and line[0] not in skeleton.ancestors(foot):
            return line, foot
        raise ValueError(
            f"The bones form no chain: {self.ref(line[-1])} does not descend from {self.ref(foot)}. "
            "Select one limb at a time, and parent each of its bones to the one before."
        )

    def _check_is_limb(self, limb: LimbJoints) -> None:
        """A spine or a tail may be given a Reach, but a limb together with its trunk is a slip of the mouse."""
        members, limbs = self.members(limb), self.body.limbs if self.body else []
        if any(each.bones[0] in members for each in limbs):
            for other in (each.bones[0] for each in limbs if each.bones[0] not in members):
                if trunk := [bone for bone in members if bone in self.skeleton.ancestors(other)]:
                    raise ValueError(
                        f'{self.ref(trunk[-1])} also carries "{self.skeleton.names[other]}", so it is no part of one '
                        "limb. Select from the upper arm or the thigh down."
                    )


def mirror_sides(end: TransformRef, source: Constraint, twin: TransformRef, copy: Constraint) -> None:
    """Give a mirrored Reach its sides. Each is in the axes of a member, whose roll may differ from its twin's."""
    if source.kind != Reach.kind:
        return
    members, twins = chain_members(end, source), chain_members(twin, copy)
    joints = joints_among(min(len(members), len(twins)) + 1, tuple(source.twist_bones))
    for name, joint in zip(SIDES, joints[1:], strict=False):
        if any(side := getattr(source, name)):
            setattr(copy, name, mirror_direction(side, members[joint - 1].owner.bone, twins[joint - 1].owner.bone))
