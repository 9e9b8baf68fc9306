"""One owner in a drag: how it stood at the press, and how its channels place it."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ...data.stacks import TransformRef
from ...engine.graph.parenting import follows_channels, read_local_frame, read_pose
from ...engine.results.owner import inspect, set_dragged
from ...kinds.core.chain import ChainRider
from ...kinds.core.step import Pose, Step
from ...maths.arrays import IDENTITY_3, Floats, Mask, as_floats, invert_linear, norm, out_of_range
from ...maths.tolerances import SAME_VALUE, TINY
from .channels import RotationChannels, read_channel
from .held import Carry
from .limits import Limits, input_of
from .ride import Ride

_PROBE_REACH = 0.1  # In the world. It grows far from the origin, where single precision is coarse.
_PROBE_AGREEMENT = 1e-2


class Grip:
    """Keeps numbers and a TransformRef, so the owner may be deleted or undone under it. Matrices are in the world."""

    def __init__(
        self, ref: TransformRef, depsgraph: Any, joint: Floats | None = None, limits: Limits | None = None
    ) -> None:
        """`limits` are for a caller that does not drag, and has the lasting ones already."""
        self.ref, owner = ref, ref.owner
        self.joint = joint  # For a handle that swings round a piece's joint: that, with the piece's axes.
        self._session_uid = ref.object.session_uid
        evaluated, result = ref.object.evaluated_get(depsgraph), inspect(ref, depsgraph)
        self.shown = result.shown if result else read_pose(ref, evaluated)
        self.carry = None if limits else Carry.of(ref, result)
        if self.carry:  # Its limits are not where it is shown, so it is dragged like one with no stack.
            result = None
        self.input = input_of(result) if result else self.shown
        rides = result and any(isinstance(step.kind, ChainRider) and step.acts for step in result.steps())
        self.ride = None if limits else Ride.of(ref, result)
        if self.ride:
            self.input[:3, 3] = self.shown[:3, 3]
        self.location: Floats = np.array(owner.location[:])
        self._scale = read_channel(ref, "scale")
        self.rotation = RotationChannels(owner)
        if any(out_of_range(each[None]) is not None for each in (self.input, self.location, self.rotation.start)):
            raise ValueError(f"The transform of {ref} is NaN, infinite or huge; check its keys and drivers")
        self.limits, self.lasting_limits = limits or Limits(result), limits or Limits(result, dragging=False)
        self.pose = result.pose(self.input) if result else None
        self.locked: Mask = np.array(owner.lock_location[:]) | bool(ref.bone and owner.bone.use_connect)
        if self.ride:  # Its location stays, so a lock on some of the axes has nothing to hold.
            self.locked[:] = self.locked.all()
        self.has_drag_steps = bool(result and not limits and _has_drag_step(result.steps()))
        # What a change of location does in the world, and the frame in which the rotation channels act.
        is_bent_end = bool(result and result.chain and result.chain.bent and result.chain_refs[-1] == ref)
        # Whether a limb turns it after its channels.
        self.is_carried = (self.limits.is_piece and not rides) or is_bent_end
        if result and is_bent_end:  # Its channels act in the chain as it was before the bend.
            self.moving = result.local[:3, :3]
            self.turning = self.moving if ref.bone else self.moving @ _delta_rotation(owner)
        elif ref.bone:
            self.moving, self.turning = _bone_frames(ref, evaluated)
        else:
            self.moving = read_local_frame(ref, ref.object.evaluated_get(depsgraph))[:3, :3]
            self.turning = self.moving @ _delta_rotation(owner)
        self.has_native_constraints = not follows_channels(ref)
        if self.carry:
            self.moving, self.turning = self.carry.moving @ self.moving, self.carry.turning @ self.turning
        elif self.has_native_constraints and not self.ride:
            self._allow_for_native_constraints(depsgraph)
        self.to_location, self.to_turning = invert_linear(np.stack((self.moving, self.turning)))

    def is_present(self) -> bool:
        """Tell whether the owner still exists. Undo may have replaced its object."""
        try:
            return bool(self.ref.object.name) and self.ref.exists()
        except ReferenceError:
            heir = next((each for each in bpy.data.objects if each.session_uid == self._session_uid), None)
            self.ref = self.ref._replace(object=heir or self.ref.object)
            return heir is not None and self.ref.exists()

    def is_free(self, mode: str) -> bool:
        return not (self.locked if mode == "MOVE" or self.joint is not None else self.rotation.locked).all()

    def mark_dragged(self, is_dragged: bool) -> None:
        if self.has_drag_steps:
            set_dragged(self.ref, is_dragged)

    def location_for(self, position: Floats) -> Floats:
        """Return the location that gives the input this position, as far as locks allow."""
        return np.where(self.locked, self.location, self.location + self.to_location @ (position - self.input[:3, 3]))

    def position_for(self, location: Floats) -> Floats:
        return self.input[:3, 3] + self.moving @ (location - self.location)

    def pose_for(self, rotation: Floats, location: Floats | None = None) -> Pose:
        """Return the stack's input for these values of the rotation channels, at this location or the first."""
        assert self.pose
        channels, pose = self.rotation, self.pose
        turn = channels.matrix(rotation) @ channels.matrix(channels.start).T
        linear = self.limits.to_space[:3, :3] @ self.turning @ turn @ self.to_turning @ self.input[:3, :3]
        if location is not None:
            pose = pose.moved(self.limits.at(self.position_for(location)).position)
        return replace(pose, linear=as_floats(linear), euler=as_floats(rotation) if channels.is_euler else pose.euler)

    def rotation_for(self, pose: Pose, near: Floats) -> Floats:
        """Return the rotation channels that come nearest to giving the stack this input, whatever is locked."""
        channels = self.rotation
        wanted = self.to_turning @ self.limits.space[:3, :3] @ np.reshape(pose.linear, (3, 3))
        fit = wanted @ (self.to_turning @ self.input[:3, :3]).T
        left, _, right = np.linalg.svd(np.nan_to_num(fit) + IDENTITY_3 * 1e-12)
        left[:, 2] *= np.linalg.det(left @ right)
        matrix = left @ right @ channels.matrix(channels.start)
        for values in (np.array(pose.euler), near) if channels.is_euler else (near,):
            if np.abs(channels.matrix(values) - matrix).max() < SAME_VALUE:
                return values
        return channels.spell(matrix, near)

    def uncarried(self, name: str, start: Floats) -> Floats:
        """Return the values that show what Blender meant by its change from `start`. It knows nothing of holds."""
        assert self.carry
        if name == "location":
            shift = self.to_location @ np.linalg.pinv(self.carry.moving) @ self.moving @ (self.location - start)
            return np.where(self.locked, start, start + shift)
        channels = self.rotation
        left, _, right = np.linalg.svd(self.to_turning @ np.linalg.pinv(self.carry.turning) @ self.turning)
        back, before = left @ right, channels.matrix(start)
        turn = back @ channels.matrix(channels.start) @ before.T @ back.T
        return channels.with_locks(channels.spell(turn @ before, start))

    def read(self, name: str) -> Floats:
        return read_channel(self.ref, name)

    def write(self, name: str, values: Floats) -> None:
        if np.isfinite(values).all():
            setattr(self.ref.owner, name, values.tolist())

    def move_to(self, location: Floats) -> None:
        """Write a location; or for a rider, the progress that stands for it."""
        if not self.ride:
            self.write("location", location)
        elif not self.locked.all():
            self.ride.go_to(self.ref, self.position_for(location))

    def changed_channels(self) -> list[str]:
        return [name for name, values in self._start().items() if self.read(name).tobytes() != values.tobytes()]

    def restore(self) -> None:
        for name in self.changed_channels():
            self.write(name, self._start()[name])
        if self.ride:
            self.ride.write(self.ref, self.ride.start)

    def _start(self) -> dict[str, Floats]:
        return {"location": self.location, self.rotation.name: self.rotation.start, "scale": self._scale}

    def _allow_for_native_constraints(self, depsgraph: Any) -> None:
        """Measure what constraints such as Child Of do to a move. One that clamps or overrides it has no say."""
        sizes = norm(self.moving.T)
        if self.locked.all() or not sizes.all():
            return
        reaches = _PROBE_REACH * max(1, float(norm(self.input[:3, 3])) / 3) / sizes
        try:
            ahead, behind = (
                np.transpose([self._probe(step, depsgraph) for step in np.diag(reaches * sign)]) / (reaches * sign)
                for sign in (1, -1)
            )
        finally:
            self.restore()
            depsgraph.update()
        change = np.nan_to_num(ahead @ np.linalg.pinv(self.moving))
        is_even = np.abs(ahead - behind).max() < _PROBE_AGREEMENT * np.abs(ahead).max()
        is_changed = np.abs(change - IDENTITY_3).max() > _PROBE_AGREEMENT / 10
        if is_even and is_changed and np.linalg.cond(change) < 1 / _PROBE_AGREEMENT:
            self.moving, self.turning = ahead, change @ self.turning

    def _probe(self, step: Floats, depsgraph: Any) -> Floats:
        self.write("location", self.location + step)
        depsgraph.update()
        result = inspect(self.ref, depsgraph)
        matrix = input_of(result) if result else read_pose(self.ref, self.ref.object.evaluated_get(depsgraph))
        return matrix[:3, 3] - self.input[:3, 3]


def pose_error(matrix: Floats, wanted: Floats) -> float:
    """Return the difference between two poses, as a share of their size."""
    gaps, sizes = np.abs(matrix - wanted)[:3], np.abs(wanted)[:3]
    return float(max(gaps[:, 3].max() / (1 + sizes[:, 3].max()), gaps[:, :3].max() / max(sizes[:, :3].max(), TINY)))


def _has_drag_step(steps: Iterable[Step]) -> bool:
    return any(step.when == "DRAG" or _has_drag_step(step.inner) for step in steps)


def _bone_frames(ref: TransformRef, evaluated: Any) -> tuple[Floats, Floats]:
    """A bone that does not inherit everything, or has no local location, moves in one frame and turns in another."""
    bone = ref.within(evaluated)
    still, *moved = (
        np.array(
            evaluated.convert_space(
                pose_bone=bone, matrix=Matrix.Translation(step), from_space="LOCAL", to_space="POSE"
            )
        )
        for step in ((0, 0, 0), *IDENTITY_3.tolist())
    )
    world = np.array(evaluated.matrix_world)[:3, :3]
    return world @ np.transpose([each[:3, 3] - still[:3, 3] for each in moved]), world @ still[:3, :3]


def _delta_rotation(owner: Any) -> Floats:
    if owner.rotation_mode == "AXIS_ANGLE":
        return IDENTITY_3
    delta = owner.delta_rotation_quaternion.normalized() if owner.rotation_mode == "QUATERNION" else None
    return np.array((delta or owner.delta_rotation_euler).to_matrix())
