"""Record what an owner shows, as the matrices that its channels would need in order to show it alone."""

from typing import Any

import numpy as np
from mathutils import Euler, Matrix, Quaternion

from ...data.stacks import TransformRef
from ...engine.graph.parenting import parenting_of, read_pose
from ...kinds.core.step import EULER_ORDERS
from ...maths.arrays import Floats, Matrices, affine, identities, invert
from ...maths.rotation.channels import evening_factors, without_shear
from ...maths.tolerances import SAME_POSE, SAME_VALUE
from .shear_helpers import helper_of


def rotation_channel(mode: str) -> str:
    return "rotation_euler" if mode in EULER_ORDERS else f"rotation_{mode.lower()}"


class Motion:
    """One owner over a range. Call `record` at each frame, in order, before anything else."""

    def __init__(self, ref: TransformRef, count: int) -> None:
        self.ref = ref
        self.helper = helper_of(ref)
        self.mode: str = ref.owner.rotation_mode
        self.first_values: dict[str, tuple[float, ...]] = {}  # Of its channels.
        self.signs = np.ones((count, 3), np.float32)  # Of its own scale channels.
        # An object's delta transforms, which stay as they are. Bones have none.
        deltas = 1 if ref.bone else count
        self.delta_turns, self.delta_scales = identities(deltas), np.ones((deltas, 3))  # The first holds location too.
        self._parenting = parenting_of(self.helper or ref)
        self.parent = self._parenting.parent
        self._space = np.zeros((count if ref.bone else 0, 4, 4), np.float32)  # A bone's armature, in the world.
        self._kept: Matrices | None = None
        self._shown, self._above, self._channels, self._irregular = np.zeros((4, count, 4, 4), np.float32)

    def record(self, row: int, depsgraph: Any) -> None:
        evaluated = self.ref.object.evaluated_get(depsgraph)
        owner = self.ref.within(evaluated)
        top = owner.parent if self.helper else owner
        self._channels[row] = top.matrix_basis @ owner.matrix_basis if self.helper else owner.matrix_basis
        self.signs[row] = [-1 if factor < 0 else 1 for factor in owner.scale]
        if not row:
            names = ("location", rotation_channel(self.mode), "scale")
            self.first_values = {name: tuple(getattr(owner, name)) for name in names}
        if self.ref.bone:
            self._space[row] = evaluated.matrix_world
            self._record_bone(row, owner, top)
        else:
            self._record_object(row, owner, top, depsgraph)

    def first_broken_row(self) -> int | None:
        """Return the first row that holds NaN or infinity."""
        recorded = np.concatenate([self._shown, self._above, self._channels, self._irregular], axis=1)
        return next(iter(np.flatnonzero(~np.isfinite(recorded).all(axis=(1, 2))).tolist()), None)

    def first_channels(self) -> Floats:
        """Return the matrix that the channels gave at the first frame, before baking."""
        return np.array(self._channels[0], np.float64)

    def is_changed(self) -> bool:
        """Tell whether the owner needs other channels than those that it had."""
        change = np.abs(self.needed() - self._channels)[:, :3]
        is_moved = change[..., 3].max() > SAME_VALUE * np.abs(self._shown[:, :3, 3]).max()
        return bool(is_moved or change[..., :3].max() > SAME_POSE * np.abs(self._channels[:, :3, :3]).max())

    def is_resized(self) -> bool:
        """Tell whether the owner needs another scale than its channels had."""
        needed, own = (np.linalg.norm(each[:, :3, :3], axis=1) for each in (self.needed(), self._channels))
        return not np.allclose(needed, own, SAME_POSE, 0)

    def needed(self, *, by_helper: bool = False) -> Matrices:
        """Return the matrices for the owner's channels, or for a helper's: a helper bone inherits fully."""
        if self._kept is not None:
            return self._kept
        if not (self._parenting.is_regular or (by_helper and self.ref.bone)):
            return self._irregular.astype(np.float64)
        above, channels = self._above.astype(np.float64), self._channels.astype(np.float64)
        if self._parenting.offset is not None and self.ref.bone:
            above = above @ np.array(self._parenting.offset)
        # Solved as a change, so that whatever a flattened parent leaves open stays as it was.
        return channels + invert(above) @ (self._shown - above @ channels)

    @property
    def shown(self) -> Matrices:
        """A bone's poses in its armature's space, or an object's in the world."""
        return self._shown.astype(np.float64)

    def in_world(self, change: Matrices) -> Matrices:
        """Return a change of `shown`, which multiplies it from the left, as one in the world."""
        space = self._space.astype(np.float64)
        return space @ change @ invert(space) if self.ref.bone else change

    def fit(self, parent_change: Matrices | None, axis: int, *, is_evened: bool) -> Matrices:
        """Take the shear out of what is `needed` under a parent that is changed so. Return the poses that result.

        The origin and the direction of `axis` stay. With `is_evened`, the poses' axes get one length.
        """
        if parent_change is not None:
            self._above[:] = parent_change @ self._above
        is_converted = bool(self.ref.bone) and not self._parenting.is_regular
        local = self._converted(self._shown, is_inverted=True) if is_converted else self.needed()
        kept = self._kept = affine(without_shear(local[:, :3, :3], axis), local[:, :3, 3])
        if is_converted:
            poses = self._converted(kept, is_inverted=False)
        elif self._parenting.is_regular:
            poses = self._above @ np.array(self._parenting.offset if self.ref.bone else Matrix()) @ kept
        else:
            poses = self.shown @ invert(local) @ kept
        if is_evened:
            factors = evening_factors(poses[:, :3, :3])[:, None]
            kept[:, :3, :3] *= factors
            poses[:, :3, :3] *= factors
        return poses

    def _converted(self, matrices: Floats, *, is_inverted: bool) -> Matrices:
        bone = self.ref.owner.bone
        rest = {"parent_matrix_local": bone.parent.matrix_local} if bone.parent else {}
        return np.array(
            [
                bone.convert_local_to_pose(
                    Matrix(matrix), bone.matrix_local, parent_matrix=Matrix(above), invert=is_inverted, **rest
                )
                for matrix, above in zip(matrices.tolist(), self._above.tolist(), strict=True)
            ]
        )

    def _record_bone(self, row: int, owner: Any, top: Any) -> None:
        parent = top.parent
        self._shown[row], self._above[row] = owner.matrix, parent.matrix if parent else Matrix()
        if not self._parenting.is_regular:
            above = {"parent_matrix": parent.matrix, "parent_matrix_local": parent.bone.matrix_local} if parent else {}
            self._irregular[row] = top.bone.convert_local_to_pose(
                owner.matrix, top.bone.matrix_local, invert=True, **above
            )

    def _record_object(self, row: int, owner: Any, top: Any, depsgraph: Any) -> None:
        parent, offset, is_regular = self._parenting
        self._shown[row], self._above[row] = owner.matrix_world, Matrix()
        if not is_regular:
            local = top.matrix_parent_inverse.inverted_safe() @ top.matrix_local
            self._irregular[row] = local @ owner.matrix_local if self.helper else local
        elif parent:
            below = top.matrix_parent_inverse if offset is None else offset @ top.matrix_parent_inverse
            self._above[row] = read_pose(parent, parent.object.evaluated_get(depsgraph)) @ np.array(below)
        if self.mode in EULER_ORDERS:
            self.delta_turns[row, :3, :3] = Euler(owner.delta_rotation_euler, owner.rotation_mode).to_matrix()
        elif self.mode == "QUATERNION":
            self.delta_turns[row, :3, :3] = Quaternion(owner.delta_rotation_quaternion).normalized().to_matrix()
        self.delta_turns[row, :3, 3], self.delta_scales[row] = owner.delta_location, owner.delta_scale
