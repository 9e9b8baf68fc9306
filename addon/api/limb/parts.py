"""The bones of the Reach limb that a bone is a part of."""

from typing import NamedTuple

import bpy

from ...data.groups import stack_of
from ...data.stacks import TransformRef, ref_of
from ...engine.helpers.members import chain_members
from ...kinds.core.stored import Constraint
from ...kinds.limb.reach import Reach
from ..limb_parts import limbs_of


class LimbBones(NamedTuple):
    reach: Constraint
    chain: list[TransformRef]  # From the base to the end.
    goal: TransformRef | None  # The controls, if they are bones of the same armature.
    pole: TransformRef | None


def limb_at(bone: TransformRef) -> LimbBones | None:
    """Drawing may call this."""
    for reach in (each for each in limbs_of(bone, bpy.context.view_layer.depsgraph) if each.kind == Reach.kind):
        if (end := ref_of(stack_of(reach))).object == bone.object:
            given = (reach.target, reach.subtarget), (reach.pole_target, reach.pole_subtarget)
            goal, pole = (TransformRef(*each) if each[0] == end.object and each[1] else None for each in given)
            return LimbBones(reach, [*chain_members(end, reach), end], goal, pole)
    return None
