"""Turn a copy of a bone's constraint into its mirror image on the other side."""

from typing import Any

import numpy as np

from ..kinds.core.reorientation import Reorientation
from ..kinds.core.step import EULER_ORDERS
from ..kinds.core.stored import Constraint
from ..maths.arrays import IDENTITY_3, IDENTITY_4, Floats, affine
from ..maths.axes import nearest_quarter_turns, spanned_by
from ..maths.tolerances import NOTICEABLE
from .groups import stack_of
from .references import StoredReference, references_of
from .registry import entries
from .sides import flipped, flipped_object, mirror_between, twin_of
from .stacks import TransformRef, ref_of

_ACROSS_X = np.diag([-1.0, 1, 1, 1])


def mirror_constraint(constraint: Constraint, source: TransformRef) -> bool:
    """Mirror a constraint that was copied from the bone `source`. Tell whether the result is exact."""
    carrier = _geometry_carrier(constraint)
    for reference in list(references_of(constraint)):
        _flip_reference(reference)
    if (entry := entries.get(constraint.kind)) is None:
        return False
    entry.kind.mirror(entry.view(constraint))
    shaped = entry.kind.geometry_types and constraint.geometry.object
    if shaped and (group := flipped(constraint.geometry.vertex_group)) in shaped.vertex_groups:
        constraint.geometry.vertex_group = group
    change = _reorientation(constraint, source, carrier)
    is_mirror_image = np.array_equal(change.owner, IDENTITY_3) and len(set(change.euler_orders)) == 1
    if is_mirror_image and all(np.array_equal(each, IDENTITY_4) for each in (change.space, change.geometry)):
        return True
    return entry.kind.reorient(entry.view(constraint), change)


def mirror_direction(direction: Any, bone: Any, twin: Any) -> list[float]:
    """Return the mirror image of a direction in a bone's axes, in those of its twin."""
    turn = (_between(bone, twin, mirror_between(bone, twin)) @ _ACROSS_X)[:3, :3]
    return list((turn @ np.array(direction)).tolist())


def _flip_reference(reference: StoredReference) -> None:
    target = reference.target
    if target != reference.group.id_data and (other_side := flipped_object(target)):
        setattr(reference.group, reference.name, other_side)
    ref = reference.ref
    if reference.bone_setting and ref.bone:
        bones = ref.object.data.bones
        if twin := twin_of(bones[ref.bone]) if ref.bone in bones else bones.get(flipped(ref.bone)):
            setattr(reference.group, reference.bone_setting, twin.name)


def _geometry_carrier(constraint: Constraint) -> TransformRef | None:
    if constraint.source == "TARGET" and constraint.target:
        return TransformRef.referred(constraint.target, constraint.subtarget)
    return None


def _reorientation(constraint: Constraint, source: TransformRef, old_carrier: TransformRef | None) -> Reorientation:
    stack = stack_of(constraint)
    bones = source.owner, ref_of(stack).owner
    mirror = mirror_between(*(each.bone for each in bones))
    space = geometry = own = _between(bones[0].bone, bones[1].bone, mirror)
    if stack.space == "WORLD" or entries[constraint.kind].kind.is_in_world:
        world = np.array(source.object.matrix_world)
        across = world @ mirror @ np.linalg.pinv(world) @ _ACROSS_X
        shift = np.where(np.abs(across[:3, 3]) > NOTICEABLE, across[:3, 3], 0)
        space = geometry = affine(_tidied(across), shift[None])[0]
    if constraint.source != "INLINE":
        carriers = old_carrier, _geometry_carrier(constraint)
        rests = [each.owner.bone for each in carriers if each and each.bone and each.exists()]
        geometry = _between(rests[0], rests[1], mirror) if len(rests) == 2 else IDENTITY_4
    old, new = (EULER_ORDERS.index(each.rotation_mode) if each.rotation_mode in EULER_ORDERS else 0 for each in bones)
    return Reorientation(space, geometry, own[:3, :3], (old, new))


def _between(bone: Any, twin: Any, mirror: Floats) -> Floats:
    """Return the turn from a bone's axes, flipped across their X, to where their mirror image lies in the twin's."""
    turn = np.linalg.inv(twin.matrix_local) @ mirror @ np.array(bone.matrix_local) @ _ACROSS_X
    matrix: Floats = affine(_tidied(turn), np.zeros((1, 3)))[0]
    return matrix


def _tidied(matrix: Floats) -> Floats:
    """Return a matrix's rotation, as whole quarter turns if it is that near to some."""
    rotation = spanned_by(matrix[:3, 0], matrix[:3, 1])
    square = nearest_quarter_turns(rotation)
    return square if np.allclose(square, rotation, atol=NOTICEABLE) else rotation
