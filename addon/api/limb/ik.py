"""Give a chain of bones a Reach, with a goal and a pole."""

from contextlib import ExitStack
from typing import Any

import numpy as np
from mathutils import Matrix

from ...data.stacks import TransformRef, existing_stack
from ...engine.graph.parenting import read_pose
from ...engine.graph.relations import ancestors_of, parent_of
from ...engine.results.owner import solved
from ...kinds.limb.reach import Reach
from ...maths.arrays import IDENTITY_3, Floats, norm, unit
from ...maths.limb.joints import normal_of, pole_for
from ...maths.tolerances import SAME_VALUE
from .art import box_of
from .changes import add_bones, check_bones_editable
from .clips import animated_among
from .controls import color_for, dress, free_name
from .match import match
from .pieces import add_checked
from .skeleton import HIPS, to_rest_under

_GOAL_SIZE = 1.8  # Against the pole's, so that it stands clear of the hand.


def chain_of(bones: list[TransformRef]) -> list[TransformRef]:
    """Return the bones from the highest of these down to the lowest, with any that lie between."""
    end = max(bones, key=lambda bone: len(bone.owner.parent_recursive))
    line = [end, *ancestors_of(end)]
    if stray := [bone for bone in bones if bone not in line]:
        raise ValueError(
            f"The bones form no chain: {end} does not descend from {stray[0]}. "
            "Select one limb at a time, and parent each of its bones to the one before."
        )
    return line[max(map(line.index, bones)) :: -1]


def rig_with_ik(
    chain: list[TransformRef], size: float, settings: dict[str, Any], rollback: ExitStack
) -> tuple[TransformRef, TransformRef]:
    """Add a Reach to the last of these bones, and return its goal and pole. Nothing moves, in any clip."""
    end, rig = chain[-1], chain[-1].object
    check_bones_editable(rig)
    holder = _above_hips(chain[0])
    moving = [*chain, *(each for each in ancestors_of(chain[0]) if each.bone and each not in _from(holder))]
    is_keyed = bool(animated_among(moving))
    settings = _suitable_settings(chain) | {"stretch": 1.0, "end_rotation": "TARGET"} | settings
    goal, pole = _add_controls(chain, holder, size, rollback)

    references = {"target": goal.owner, "pole_target": pole.owner, "chain_length": len(chain) - 1}
    name = add_checked({end: settings | references | {"ik": 0.0}}, Reach.kind, rollback)[end]
    reach, before = existing_stack(end).constraints[name], _shown(chain)
    reach.ik = 1
    # Controls that hold the pose from their rests keep channels of zero.
    if not np.allclose(_shown(chain), before, SAME_VALUE, SAME_VALUE):
        reach.ik = 0
        match(end.owner, "IK")
    reach.ik = settings.get("ik", float(not is_keyed))
    return goal, pole


def _shown(chain: list[TransformRef]) -> Floats:
    with solved(*chain) as depsgraph:
        return np.array([bone.within(bone.object.evaluated_get(depsgraph)).matrix for bone in chain])


def _from(ref: TransformRef) -> list[TransformRef]:
    return [ref, *ancestors_of(ref)]


def _above_hips(base: TransformRef) -> TransformRef:
    """Return the parent of the highest bone that is named as hips are or has limbs, or else the armature."""
    line = [each for each in ancestors_of(base) if each.bone][::-1]
    for each in line:
        bone = each.owner.bone
        branches = [child for child in bone.children if any(b.use_deform for b in (child, *child.children_recursive))]
        if HIPS.search(bone.name) or ("root" not in bone.name.lower() and (len(branches) > 1 or each == line[-1])):
            return parent_of(each) or TransformRef(base.object)
    return line[0] if line else TransformRef(base.object)


def _suitable_settings(chain: list[TransformRef]) -> dict[str, Any]:
    """Bones that carry flat art stay in its plane."""
    with solved(*chain) as depsgraph:
        boxes = [box for bone in chain if (box := box_of(bone, chain, depsgraph))]
        joints = np.array([read_pose(bone, bone.object.evaluated_get(depsgraph))[:3, 3] for bone in chain])
    if not boxes or not all(box.is_flat for box in boxes):
        return {"volume_mode": "ROUND"}
    to_rest = to_rest_under(parent_of(chain[0]) or TransformRef(chain[0].object))
    normal = normal_of(joints, boxes) @ np.linalg.pinv(to_rest[:3, :3])
    return {"volume_mode": "FLAT", "planar": True, "depth_axis": "XYZ"[np.abs(normal).argmax()]}


def _add_controls(
    chain: list[TransformRef], holder: TransformRef, size: float, rollback: ExitStack
) -> tuple[TransformRef, TransformRef]:
    """Add a goal and a pole that rest where they hold the chain at its own rest."""
    rig, rests = holder.object, [bone.owner.bone.matrix_local.copy() for bone in chain]
    joints: Floats = np.array([rest.translation for rest in rests])
    middle = (len(chain) - 1) // 2
    length = size * float(norm(np.diff(joints, axis=0)).mean())
    goal = free_name(chain[-1].bone, "Goal", rig.data.bones)
    pole = free_name(chain[middle].bone, "Pole", rig.data.bones)
    place = pole_for(joints, unit(np.array(rests[middle])[:3, 0], IDENTITY_3[0]))
    controls = {
        goal: (rests[-1], _GOAL_SIZE * length, holder.bone),
        pole: (Matrix.Translation(place.tolist()), length, holder.bone),
    }
    # Without Local Location, a foot's curves run along the ground however its bone points.
    add_bones(rollback, rig, controls, use_deform=False, use_local_location=False)
    for name, shape in ((goal, "Goal"), (pole, "Pole")):
        dress(TransformRef(rig, name), shape, rollback, color_for(chain), beside=chain[-1])
    rig.pose.bones[goal].rotation_mode = chain[-1].owner.rotation_mode
    rig.pose.bones[pole].lock_rotation = rig.pose.bones[pole].lock_scale = (True,) * 3
    return TransformRef(rig, goal), TransformRef(rig, pole)
