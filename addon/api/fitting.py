"""Center and size a constraint on its owner, so that adding or changing it moves nothing."""

from dataclasses import replace

import numpy as np

from ..data import resting
from ..data.animation import animated_paths
from ..data.groups import stack_of
from ..data.stacks import Owner, TransformRef, existing_stack
from ..engine.graph.parenting import follows_channels, read_local_frame
from ..engine.results.owner import inspect, solved
from ..engine.results.sizes import own_extents
from ..kinds.core import common
from ..kinds.core.arrival import Arrival, tidy
from ..kinds.core.run import run_steps
from ..kinds.core.step import EULER_ORDERS, Pose
from ..kinds.core.stored import Constraint, Geometry
from ..kinds.position.fit import center, face_view, held, resize
from ..maths.arrays import IDENTITY_4, Floats, as_affine, as_floats, as_matrix, invert, norm
from ..maths.axes import nearest_quarter_turns, spanned_by
from ..maths.scalar import ZERO, inverse
from ..maths.tolerances import SAME_POSE
from .arguments import constraint_in, editable_ref, entry_for
from .drag.ride import by_location, start_riding
from .editing import add
from .parts import add_snap_points

_SQUARE_ON = np.cos(np.radians(15))  # A view this near to an axis looks along it.


@resting.rigging()
def add_fitted(owner: Owner, kind: str, view: Floats | None = None) -> Constraint:
    """Add a constraint that leaves the owner where it is shown. `view` is the rotation of the user's view."""
    constraint = add(owner, kind)
    stack = stack_of(constraint)
    if len(stack.constraints) == 1 and not stack.is_property_set("affect_transform"):
        stack.affect_transform = True
    if (added := entry_for(kind).kind).has_points and not (added.reads_time or added.least_points):
        add_snap_point(owner, constraint)
    elif can_fit(constraint):
        fit(owner, constraint, view)
    return constraint


def can_fit(constraint: Constraint) -> bool:
    """Tell whether a constraint has a place, a size or angles of its own."""
    entry = entry_for(constraint.kind)
    return entry.kind.can_fit(entry.view(constraint))


@resting.rigging()
def fit(owner: Owner, constraint: Constraint | str, view: Floats | None = None) -> None:
    """Center and size a constraint on the pose that reaches it. A sphere on a target is sized to reach the owner."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    if not can_fit(constraint):
        raise ValueError(f'"{constraint.name}" has no place, size or angles of its own to fit')
    entry = entry_for(constraint.kind)
    with by_location(ref, constraint):
        entry.kind.fit(entry.view(constraint), _arrival(ref, constraint, view))


@resting.rigging()
def set_geometry_type(owner: Owner, constraint: Constraint | str, name: str, view: Floats | None = None) -> None:
    """Change a constraint's type of geometry. If it was centered on its owner it stays so; otherwise it stays put."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    geometry, types = constraint.geometry, entry_for(constraint.kind).kind.geometry_types
    if name not in types:
        raise ValueError(f"The geometry type {name!r} does not suit {constraint.kind}; use {', '.join(types)}")
    if name != geometry.type:
        with by_location(ref, constraint):
            _change_type(ref, constraint, name, view)


@resting.rigging()
def ride_if_round(owner: Owner, constraint: Constraint) -> None:
    """Turn on Path Progress for a new arc or circle, where keys on the location would cut across it."""
    ref, has_it = editable_ref(owner), "use_path_progress" in entry_for(constraint.kind).settings
    is_moved = owner.path_from_id("location") in animated_paths(ref.object) or not follows_channels(ref)
    is_undecided = has_it and not (
        is_moved or constraint.max_distance or constraint.is_property_set("use_path_progress")
    )
    if is_undecided and constraint.geometry.type in ("ARC", "CIRCLE"):
        start_riding(owner, constraint)


def _change_type(ref: TransformRef, constraint: Constraint, name: str, view: Floats | None) -> None:
    geometry = constraint.geometry
    arrival, radius = _arrival(ref, constraint), _radius_of(geometry)
    gap = norm(held(arrival, np.array(geometry.center)) - arrival.place)
    was_centered = not can_fit(constraint) or gap <= SAME_POSE * (radius + norm(arrival.place))
    acting = common.GEOMETRY_SETTINGS[geometry.type]
    geometry.type = name
    resize(geometry, radius, keeping=acting)
    if was_centered and constraint.source == "INLINE" and can_fit(constraint):
        if not any(geometry.rotation):
            face_view(geometry, _arrival(ref, constraint, view))
        center(geometry, _arrival(ref, constraint))


@resting.rigging()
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
        center(constraint.geometry, _arrival(ref, constraint))


@resting.rigging()
def add_snap_point(owner: Owner, constraint: Constraint | str) -> None:
    """Add a snap point where the owner would be without this constraint."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    add_snap_points(owner, constraint, [tidy(_arrival(ref, constraint).place)])


def _radius_of(geometry: Geometry) -> float:
    if geometry.type == "LINE":
        return float((geometry.end - geometry.start).length / 2)
    if geometry.type in ("BOX", "RECTANGLE"):
        return float(max(geometry.size[: 3 if geometry.type == "BOX" else 2]) / 2)
    return float(geometry.radius)


def _facing(view: Floats, from_world: Floats) -> Floats | None:
    """Return the rotation in a frame that faces a view, if that looks along an axis of the world or of the frame."""
    if (square := nearest_quarter_turns(view))[:, 2] @ view[:, 2] > _SQUARE_ON:
        return spanned_by(*(from_world @ square).T[:2])
    seen = spanned_by(*(from_world @ view).T[:2])
    return square if (square := nearest_quarter_turns(seen))[:, 2] @ seen[:, 2] > _SQUARE_ON else None


def _arrival(ref: TransformRef, constraint: Constraint, view: Floats | None = None) -> Arrival:
    owner, stack, step = ref.owner, existing_stack(ref), None
    is_euler = owner.rotation_mode in EULER_ORDERS
    euler = owner.rotation_euler[:] if is_euler else ZERO
    with solved(ref) as depsgraph:
        if result := inspect(ref, depsgraph):
            steps = dict(zip(result.names, result.steps(dragging=True), strict=True))
            above = stack.constraints.values()[: stack.constraints.find(constraint.name)]
            running = [steps[each.name] for each in above if each.name in steps and each.when == "ALWAYS"]
            pose = run_steps(running, result.pose(result.input))
            local, world = result.local, result.space @ as_matrix(pose.matrix)
            if step := steps.get(constraint.name):
                step, euler = replace(step.varied(1.0), is_on=True), pose.euler if is_euler else ZERO
        else:  # An armature in Rest Position: fit the pose that it will go back to.
            local = read_local_frame(ref, ref.object.evaluated_get(depsgraph))
            world = local @ np.array(owner.matrix_basis)
    space = local if stack.space == "LOCAL" else IDENTITY_4
    if step and "space" in step.frames:  # A hinged bone moves in another frame than it turns in.
        space = as_matrix(step.frames["space"])
    to_space = invert(space[None])[0]
    pose = Pose(
        mirrored=as_floats(np.where(np.array(owner.scale) < 0, -1.0, 1.0)),
        euler_order=EULER_ORDERS.index(owner.rotation_mode) if is_euler else 0,
        euler=euler,
    ).placed(as_affine(to_space @ world))
    laid_out = step.frames.get("geometry") if step else None
    to_geometry = IDENTITY_4 if laid_out is None else as_matrix(inverse(laid_out)) @ space
    facing = None if view is None else _facing(view, (to_geometry @ to_space)[:3, :3])
    return Arrival(pose, step, to_geometry, own_extents(ref), lambda: _arrival(ref, constraint, view), facing)
