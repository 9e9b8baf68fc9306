"""Move Joint: have a cut-out's bone turn about another place, and leave its art where it was drawn."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import PoseBone
from mathutils import Matrix, Vector

from ...data import resting
from ...data.grease_pencil import HOOKS_LAYERS, OLD_GREASE_PENCIL, layers_in, parent_of_layer
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_pose
from ...engine.results.owner import solved
from ...kinds.limb.reach import Reach
from ...maths.anatomy.joints import BENT
from ...maths.anatomy.skeleton import bends_at
from ...maths.arrays import IDENTITY_3, Floats, unit
from ...maths.limb.joints import pole_for
from ...maths.tolerances import NOTICEABLE
from ..arguments import editable_ref
from ..limb_parts import limbs_of
from .art import box_of
from .changes import check_bones_editable, editing
from .layers import bone_of_layer
from .parts import LimbBones, limb_at
from .pieces import checked_vector, constraints_of
from .skeleton import to_rest_under

_AT_JOINT = 1e-3  # Of its length, how near a tail is to the head that it leads to.


@resting.rigging()
def move_joint(bone: PoseBone, place: Sequence[float]) -> None:
    """Put a bone's joint at a place in the world, on its art as that is shown now. A goal stands for its hand.

    Flat art keeps its depth. The art rests as before, and poses and keys then turn it about the new joint. Raises
    ValueError, and changes nothing, if the joint cannot go there.
    """
    if not (ref := editable_ref(bone)).bone:
        raise ValueError(f"{ref} is no bone. Select the bone whose joint is to move, in Pose Mode.")
    check_bones_editable(rig := ref.object)
    wanted = checked_vector(place, "place")
    with solved(ref) as depsgraph:
        if not (limb := limb_at(ref)) and limbs_of(ref, depsgraph):
            raise ValueError(f"{ref} is part of a Points limb. Move its point instead, and press Rebind.")
        if limb:
            ref = {limb.goal: limb.chain[-1], limb.pole: limb.chain[(len(limb.chain) - 1) // 2]}.get(ref, ref)
        box, head = box_of(ref, [], depsgraph), read_pose(ref, rig.evaluated_get(depsgraph))[:3, 3]
    to_rest = to_rest_under(ref)
    way = to_rest[:3, :3] @ (wanted - head)
    if limb and limb.reach.planar:
        way *= 1 - IDENTITY_3["XYZ".index(limb.reach.depth_axis)]
    elif box and box.is_flat:
        normal = unit(box.axes[2] @ np.linalg.pinv(to_rest[:3, :3]), IDENTITY_3[1])
        way -= (way @ normal) * normal

    moves: dict[str, Floats] = {ref.bone: way}
    if limb and limb.reach.hose:  # Its bones stay evenly spread.
        at, last = limb.chain.index(ref), len(limb.chain) - 1
        knots = sorted({0, at, last})
        shares = np.interp(range(last + 1), knots, np.equal(knots, at))
        moves = {each.bone: share * way for each, share in zip(limb.chain, shares, strict=True)}
    if limb:
        moves |= _moves_of_controls(limb, moves)
    _move_bones(rig, {name: Vector(move.tolist()) for name, move in moves.items()})
    if limb and limb.pole and any((reach := constraints_of(limb.chain[-1], Reach.kind)[0]).bend_side):
        base, middle = (limb.chain[at].owner.bone for at in (0, (len(limb.chain) - 1) // 2))
        reach.bend_side = (
            limb.pole.owner.bone.head_local - middle.head_local
        ).normalized() @ base.matrix_local.to_3x3()
        reach.second_side = reach.third_side = (0, 0, 0)  # These joints now fold as they rest.


def _moves_of_controls(limb: LimbBones, moves: dict[str, Floats]) -> dict[str, Floats]:
    """Keep the goal on the end, and the pole where it leaves the resting limb as it is."""
    (reach, chain, goal, pole), still = limb, np.zeros(3)
    old = np.array([each.owner.bone.head_local for each in chain])
    new = old + [moves.get(each.bone, still) for each in chain]
    found = {goal.bone: new[-1] - old[-1]} if goal else {}
    if pole:
        place, middle = np.array(pole.owner.bone.head_local), (len(chain) - 1) // 2
        wanted = pole_for(new, np.cross(place - old[middle], old[-1] - old[0]))
        # A flat knee that is a little past straight still bends to its own side, and stays as drawn meanwhile.
        is_slight = reach.planar and bends_at(new).max() < BENT
        found[pole.bone] = new[middle] - old[middle] if is_slight else wanted - place
    return found


def _move_bones(rig: Any, moves: dict[str, Vector]) -> None:
    """Move heads. A bone that leads to another, or from one, keeps its other end; any other keeps its direction."""
    bones, heads, tails = rig.data.bones, {}, {}
    for name, move in moves.items():
        bone = bones[name]
        heads[name] = bone.head_local + move
        if not any(_leads_to(bone, child) for child in bone.children):
            tails[name] = bone.tail_local + move
        if bone.parent and _leads_to(bone.parent, bone):
            tails[bone.parent.name] = heads[name]
    ends = {
        name: (heads.get(name, bones[name].head_local.copy()), tails.get(name, bones[name].tail_local.copy()))
        for name in heads | tails
    }
    for name, (head, tail) in ends.items():
        if (tail - head).length <= 10 * NOTICEABLE * bones[name].length:
            raise ValueError(
                f'That is where the next joint is, so "{name}" would have no length. Choose another place.'
            )

    rests = {name: (bones[name].matrix_local.copy(), bones[name].length) for name in ends}
    with editing(rig) as edited:
        for name, (head, tail) in ends.items():
            edited[name].head, edited[name].tail = head, tail
        for name, (head, tail) in ends.items():  # By the shortest arc, so that a hinge stays one.
            axes = rests[name][0].to_3x3()
            edited[name].align_roll(axes.col[1].rotation_difference(tail - head) @ axes.col[2])
    for name, (rest, length) in rests.items():
        bone = rig.data.bones[name]
        back = bone.matrix_local.inverted() @ rest
        # An object hangs from a bone's tail, and a layer from its head.
        for child in (each for each in rig.children if each.parent_type == "BONE" and each.parent_bone == name):
            shift = Matrix.Translation((0, -bone.length, 0)) @ back @ Matrix.Translation((0, length, 0))
            child.matrix_parent_inverse = shift @ child.matrix_parent_inverse
        for drawing in bpy.data.objects:
            for layer in (each for each in layers_in(drawing) if bone_of_layer(each) == TransformRef(rig, name)):
                _rehang(drawing, layer, back)


def _rehang(drawing: Any, layer: Any, back: Matrix) -> None:
    inverse = parent_of_layer(layer)[1]
    if HOOKS_LAYERS or drawing.type == OLD_GREASE_PENCIL:
        inverse[:] = back @ inverse
    else:  # There the parent inverse is read-only.
        place, turn, size = (inverse.inverted_safe() @ back @ inverse @ layer.matrix_local).decompose()
        layer.translation, layer.rotation, layer.scale = place, turn.to_euler(), size


def _leads_to(bone: Any, child: Any) -> bool:
    return bool(child.use_connect or (bone.tail_local - child.head_local).length < _AT_JOINT * bone.length)
