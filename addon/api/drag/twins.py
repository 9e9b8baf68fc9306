"""X-Mirror: a dragged bone's twin takes its channels, flipped, as in Blender's own transforms."""

from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data.stacks import TransformRef
from ...maths.arrays import transform
from .grip import Grip

_FLIP = Matrix.Diagonal((-1, 1, 1, 1))
_SIGNS = {3: (1, -1, -1), 4: (1, 1, -1, -1)}  # By the number of rotation channels.


def twin_of(ref: TransformRef) -> TransformRef | None:
    """Return the bone on the other side, if X-Mirror is on."""
    if not (ref.bone and ref.object.pose.use_mirror_x):
        return None
    twin = ref._replace(bone=bpy.utils.flip_name(ref.bone))
    return twin if twin != ref and twin.exists() else None


class Twin:
    def __init__(self, leader: Grip, depsgraph: Any) -> None:
        twin = twin_of(leader.ref)
        assert twin
        self.leader, self.grip = leader, Grip(twin, depsgraph)
        self._offset = None  # With Relative Mirror, how the two differed at the press.
        if twin.object.pose.use_mirror_relative:
            self._offset = twin.owner.matrix_basis @ self._flipped().inverted_safe()

    def follow(self) -> None:
        leader, grip = self.leader, self.grip
        location, rotation, scale = leader.read("location"), leader.read(leader.rotation.name), leader.read("scale")
        location, rotation = location * (-1, 1, 1), rotation * _SIGNS[len(rotation)]
        is_alike = leader.ref.owner.rotation_mode == grip.ref.owner.rotation_mode
        if self._offset is not None or not is_alike:
            shift, turn, size = ((self._offset or Matrix()) @ self._flipped()).decompose()
            location, scale = np.array(shift), np.array(size)
            rotation = grip.rotation.spell(np.array(turn.to_matrix()), grip.read(grip.rotation.name))
        for name, values in (("location", location), (grip.rotation.name, rotation), ("scale", scale)):
            if name != "location" or not grip.ride:
                grip.write(name, values)
        if grip.ride and leader.ride and leader.ride.has_moved(leader.ref):
            rig = grip.ref.object.matrix_world
            grip.ride.go_to(grip.ref, transform(np.array(rig @ _FLIP @ rig.inverted_safe()), leader.ride.place))

    def _flipped(self) -> Any:
        return _FLIP @ self.leader.ref.owner.matrix_basis @ _FLIP
