"""Work out the channels that put objects and bones where Match wants them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...data.stacks import TransformRef
from ...engine.graph.parenting import pose_bone_from, read_local_frame, read_pose
from ...engine.graph.relations import ancestors_of
from ...engine.helpers.carriers import carriers_of
from ...engine.results.owner import inspect
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import IDENTITY_3, IDENTITY_4, Floats, as_floats, invert
from ...maths.rotation.rotations import orientation
from ..drag.channels import RotationChannels

Channels = dict[tuple[TransformRef, str], Floats]  # By an owner, and the name of its property.

_PARENTING = {"CHILD_OF", "ARMATURE"}  # The native constraints that switch a control's space.


def channels_for(
    matrices: Mapping[TransformRef, Floats], depsgraph: Any, near: Channels, given: Channels | None = None
) -> Channels:
    """Return the channels for these world matrices, with rotations spelt near those in `near`, or the present ones.

    Channels hold no shear. Y is exact all the same, and each child starts from what its parent could do, so
    every joint is. With `given`, only the turns are matched: locations and scales are those, or else stay.
    """
    channels: Channels = {}
    changes: dict[TransformRef, Floats] = {}  # In the world, from what is shown to what will be.
    for ref in sorted(matrices, key=lambda each: len(list(ancestors_of(each)))):
        evaluated = ref.object.evaluated_get(depsgraph)
        above = next((changes[each] for each in ancestors_of(ref) if each in changes), IDENTITY_4)
        frame = _Frame(ref, evaluated, above, depsgraph)
        location, rotation, scale = _split(frame.to_local(matrices[ref]), ref.within(evaluated))
        owner, spelling = ref.within(evaluated), RotationChannels(ref.within(evaluated))
        shift, factors = (0.0, 1.0) if ref.bone else (np.array(owner.delta_location), np.array(owner.delta_scale))
        if given is not None:
            location = given.get((ref, "location"), np.array(owner.location)) + shift
            scale = given.get((ref, "scale"), np.array(owner.scale)) * factors
        basis = IDENTITY_4.copy()
        basis[:3, :3], basis[:3, 3] = rotation * scale, location
        changes[ref] = frame.to_world(basis) @ _inverse(read_pose(ref, evaluated))

        if not ref.bone:
            location, scale = location - shift, scale / np.where(factors, factors, 1)
            rotation = _delta_turn(owner).T @ rotation
        if not (ref.bone and owner.bone.use_connect):
            channels[ref, "location"] = location
        channels[ref, "scale"] = scale
        channels[ref, spelling.name] = spelling.spell(rotation, near.get((ref, spelling.name), spelling.start))
    return channels


class _Frame:
    """Between an owner's channels and the world, once `above` has changed its parent."""

    def __init__(self, ref: TransformRef, evaluated: Any, above: Floats, depsgraph: Any) -> None:
        self._bone, self._carried = ref.bone and ref.within(evaluated).bone, IDENTITY_4
        self._hang(ref, evaluated, IDENTITY_4)
        own = carriers_of(ref.owner)
        if any(each.type in _PARENTING and not each.mute and each not in own for each in ref.owner.constraints):
            result = inspect(ref, depsgraph)
            placed = result.input if result else read_pose(ref, evaluated)
            self._carried = placed @ _inverse(self.to_world(np.array(ref.within(evaluated).matrix_basis)))
        self._hang(ref, evaluated, above)

    def to_world(self, basis: Floats) -> Floats:
        pose = pose_bone_from(self._bone, self._parent, [basis])[0] if self._bone else basis
        return np.asarray(self._carried @ self._world @ pose)

    def to_local(self, matrix: Floats) -> Floats:
        pose, bone = _inverse(self._carried @ self._world) @ matrix, self._bone
        if not bone:
            return pose
        above = (
            {"parent_matrix": Matrix(self._parent.tolist()), "parent_matrix_local": bone.parent.matrix_local}
            if bone.parent
            else {}
        )
        return np.array(bone.convert_local_to_pose(Matrix(pose.tolist()), bone.matrix_local, invert=True, **above))

    def _hang(self, ref: TransformRef, evaluated: Any, above: Floats) -> None:
        if not ref.bone:
            self._world = above @ read_local_frame(ref, evaluated)
            return
        self._world, parent = np.array(evaluated.matrix_world), ref.within(evaluated).parent
        if parent:
            self._parent = _inverse(self._world) @ above @ self._world @ np.array(parent.matrix)
        else:
            self._world, self._parent = above @ self._world, IDENTITY_4


def _inverse(matrix: Floats) -> Floats:
    return np.asarray(invert(matrix[None])[0])


def _split(local: Floats, owner: Any) -> tuple[Floats, Floats, Floats]:
    """Return a location, a rotation and a scale, with the signs that the owner's scale has."""
    deltas = getattr(owner, "delta_scale", (1, 1, 1))
    x, y, z = (-1.0 if factor * delta < 0 else 1.0 for factor, delta in zip(owner.scale, deltas, strict=True))
    hint = owner.matrix_basis.to_quaternion().to_euler()[:]
    rotation = np.reshape(orientation(as_floats(local[:3, :3]), (x, y, z), hint), (3, 3))
    return local[:3, 3], rotation, np.einsum("ij,ij->j", rotation, local[:3, :3])


def _delta_turn(owner: Any) -> Floats:
    if owner.rotation_mode in EULER_ORDERS:
        return np.array(Euler(owner.delta_rotation_euler, owner.rotation_mode).to_matrix())
    if owner.rotation_mode == "QUATERNION":
        return np.array(Quaternion(owner.delta_rotation_quaternion).normalized().to_matrix())
    return IDENTITY_3
