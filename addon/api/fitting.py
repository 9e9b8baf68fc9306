"""Center and size a constraint on its owner, so that adding or changing it moves nothing."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..data.stacks import Owner, TransformRef, existing_stack
from ..engine.graph.parenting import read_local_frame
from ..engine.results.groups import own_extents
from ..engine.results.owner import inspect, solved
from ..kinds.core import common
from ..kinds.core.run import run_steps
from ..kinds.core.step import EULER_ORDERS, Poses, Step
from ..kinds.core.stored import Constraint, Geometry
from ..kinds.core.turning import orientation_of
from ..kinds.position.base import PositionConstraint
from ..kinds.position.hold_position import HoldPosition
from ..kinds.rotation.base import RotationConstraint
from ..kinds.rotation.limit_rotation import LimitRotation
from ..maths.arrays import IDENTITY_4, Floats, affine, invert, norm, transform
from ..maths.rotation.euler import nearest_euler
from ..maths.tolerances import ROUNDING, SAME_POSE
from .arguments import constraint_in, editable_ref, entry_for
from .editing import add
from .parts import add_snap_points

_BAND_SHARE = 0.2  # Of the radius, as in the defaults.


class Arrival(NamedTuple):
    """An owner as it reaches one of its constraints."""

    poses: Poses  # One row, in the stack's space.
    step: Step | None  # At full influence. None while the constraint has a lasting problem.
    to_geometry: Floats  # From the stack's space into the frame that the geometry is laid out in.

    @property
    def place(self) -> Floats:
        """Where the owner stands in the geometry's frame."""
        return transform(self.to_geometry, self.poses.position[0])

    def held(self, place: Floats) -> Floats:
        """Return where a hard stop would put a place in the geometry's frame."""
        if self.step is None or not isinstance(self.step.kind, PositionConstraint):
            return place
        with np.errstate(all="ignore"):
            held = self.step.kind.constrain(transform(invert(self.to_geometry[None]), place), self.step)
        return transform(self.to_geometry, held[0])


def add_fitted(owner: Owner, kind: str) -> Constraint:
    """Add a constraint that leaves the owner where it is shown."""
    constraint = add(owner, kind)
    if entry_for(kind).kind.has_points:
        add_snap_point(owner, constraint)
    elif can_fit(constraint):
        fit(owner, constraint)
    return constraint


def can_fit(constraint: Constraint) -> bool:
    """Tell whether a constraint has a place, a size or angles of its own."""
    kind = entry_for(constraint.kind).kind
    if isinstance(kind, RotationConstraint):
        return kind.shows("reference", constraint)
    if kind.geometry_types:
        return constraint.source != "SHARED" and "center" in common.GEOMETRY_SETTINGS[constraint.geometry.type]
    return isinstance(kind, HoldPosition)


def fit(owner: Owner, constraint: Constraint | str) -> None:
    """Center and size a constraint on the pose that reaches it. A sphere on a target is sized to reach the owner."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    if not can_fit(constraint):
        raise ValueError(f'"{constraint.name}" has no place, size or angles of its own to fit')
    kind, arrival = entry_for(constraint.kind).kind, _arrival(ref, constraint)
    if isinstance(kind, RotationConstraint):
        _fit_angles(constraint, arrival.poses)
    elif not kind.geometry_types:
        constraint.position = _tidy(arrival.place)
    elif constraint.source == "TARGET" and constraint.geometry.type == "SPHERE" and norm(arrival.place) > ROUNDING:
        constraint.geometry.center, constraint.geometry.radius = common.ORIGIN, norm(arrival.place)
    else:
        radius = fitting_radius(ref, arrival.to_geometry[:3, :3] @ arrival.poses.linear[0])
        resize(constraint.geometry, radius)
        constraint.limit_distance = _BAND_SHARE * fitting_radius(ref, arrival.poses.linear[0])
        _center(ref, constraint, arrival.place)


def set_geometry_type(owner: Owner, constraint: Constraint | str, name: str) -> None:
    """Change a constraint's type of geometry. If it was centered on its owner it stays so; otherwise it stays put."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    geometry, types = constraint.geometry, entry_for(constraint.kind).kind.geometry_types
    if name not in types:
        raise ValueError(f"The geometry type {name!r} does not suit {constraint.kind}; use {', '.join(types)}")
    if name == geometry.type:
        return
    arrival, radius = _arrival(ref, constraint), _radius_of(geometry)
    gap = norm(arrival.held(np.array(geometry.center)) - arrival.place)
    was_centered = not can_fit(constraint) or gap <= SAME_POSE * (radius + norm(arrival.place))
    acting = common.GEOMETRY_SETTINGS[geometry.type]
    geometry.type = name
    resize(geometry, radius, keeping=acting)
    if was_centered and constraint.source == "INLINE" and can_fit(constraint):
        _center(ref, constraint, _arrival(ref, constraint).place)


def set_source(owner: Owner, constraint: Constraint | str, source: str) -> None:
    """Change where geometry lives. Its center means something else there, so it goes to the target or the owner."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    if source == constraint.source:
        return
    constraint.source = source
    if source == "TARGET":
        constraint.geometry.center = common.ORIGIN
    elif can_fit(constraint):
        _center(ref, constraint, _arrival(ref, constraint).place)


def add_snap_point(owner: Owner, constraint: Constraint | str) -> None:
    """Add a snap point where the owner would be without this constraint."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    add_snap_points(owner, constraint, [_tidy(_arrival(ref, constraint).place)])


def fitting_radius(ref: TransformRef, linear: Floats) -> float:
    """Return a round radius that clears an owner under a linear map."""
    longest = float((norm(linear.T) * own_extents(ref)).max())
    return float(f"{longest:.2g}") if longest > ROUNDING else 1.0


def resize(geometry: Geometry, radius: float, keeping: tuple[str, ...] = ()) -> None:
    """Give every type of geometry the sizes that go with a radius."""
    sizes = {"radius": radius, "size": (2 * radius,) * 3, "length": 2 * radius}
    for name, value in (sizes | {"start": (-radius, 0, 0), "end": (radius, 0, 0)}).items():
        if name not in keeping:
            setattr(geometry, name, value)


def _radius_of(geometry: Geometry) -> float:
    if geometry.type == "LINE":
        return float((geometry.end - geometry.start).length / 2)
    if geometry.type in ("BOX", "RECTANGLE"):
        return float(max(geometry.size[: 3 if geometry.type == "BOX" else 2]) / 2)
    return float(geometry.radius)


def _center(ref: TransformRef, constraint: Constraint, place: Floats) -> None:
    """Center the geometry on a place. Where its center is not allowed, as on a circle, slide it until the place is."""
    constraint.geometry.center = _tidy(place)
    center = np.array(constraint.geometry.center)
    constraint.geometry.center = _tidy(place + center - _arrival(ref, constraint).held(center))


def _fit_angles(constraint: Constraint, poses: Poses) -> None:
    rotations, spelt = orientation_of(poses)
    angles = _tidy((poses.euler if spelt[0] else nearest_euler(rotations, poses.euler_order, poses.euler))[0])
    if constraint.kind == LimitRotation.kind:
        # Whole turns count only from a zero reference, so the range moves and the reference does not.
        half = np.abs(np.subtract(constraint.angle_max, constraint.angle_min)) / 2
        constraint.reference, constraint.angle_min, constraint.angle_max = common.ORIGIN, angles - half, angles + half
    else:
        constraint.reference = angles


def _tidy(values: Floats) -> Floats:
    """Return values without the noise round zero, which a panel would show as -0 or 3e-08."""
    return np.where(np.isfinite(values) & (np.abs(values) > ROUNDING), values, 0.0)


def _arrival(ref: TransformRef, constraint: Constraint) -> Arrival:
    owner, stack, step = ref.owner, existing_stack(ref), None
    order = EULER_ORDERS.index(owner.rotation_mode) if owner.rotation_mode in EULER_ORDERS else 0
    euler = np.array([owner.rotation_euler]) * (owner.rotation_mode in EULER_ORDERS)
    with solved(ref) as depsgraph:
        if result := inspect(ref, depsgraph):
            steps = dict(zip(result.names, result.steps(dragging=True), strict=True))
            above = stack.constraints.values()[: stack.constraints.find(constraint.name)]
            running = [steps[each.name] for each in above if each.name in steps and each.when == "ALWAYS"]
            poses = run_steps(running, result.poses(result.input))
            local, world = result.local, result.space @ affine(poses.linear, poses.position)
            if step := steps.get(constraint.name):
                step = replace(step, active=np.ones(1, bool), influence=np.ones(1))
                euler = poses.euler * (owner.rotation_mode in EULER_ORDERS)
        else:  # An armature in Rest Position: fit the pose that it will go back to.
            local = read_local_frame(ref, ref.object.evaluated_get(depsgraph))
            world = (local @ np.array(owner.matrix_basis))[None]
    space = local if stack.space == "LOCAL" else IDENTITY_4
    matrix = invert(space[None]) @ world
    mirrored = np.where(np.array([owner.scale]) < 0, -1.0, 1.0)
    poses = Poses(matrix[:, :3, 3], matrix[:, :3, :3], mirrored, np.array([order]), euler, np.zeros(1, bool))
    laid_out = step.frames.get("geometry") if step else None
    return Arrival(poses, step, IDENTITY_4 if laid_out is None else invert(laid_out)[0] @ space)
