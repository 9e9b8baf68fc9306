"""Edit what a stack holds beside its constraints' settings: snap points and shared geometry."""

from collections.abc import Sequence
from typing import Any

from ..data import edits
from ..data.animation import curves_in, drivers_of, is_shared, played_actions, remove_animation
from ..data.overrides import is_from_library
from ..data.references import listed_points
from ..data.stacks import Owner, has_shared_geometry, stacks_in
from ..engine.helpers import rename_tracker
from ..engine.read.reader import MAX_SNAP_POINTS
from ..engine.rests import binding
from ..kinds.core.stored import Constraint
from .arguments import checked_points, constraint_in, editable_ref, entry_for
from .editing import holds_settings


def add_snap_points(owner: Owner, constraint: Constraint | str, points: Sequence[Any]) -> None:
    """Add locations and objects to a constraint's snap points."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    if (count := len(constraint.points) + len(points)) > MAX_SNAP_POINTS:
        raise ValueError(f"That would make {count} snap points; the limit is {MAX_SNAP_POINTS}")
    checked = checked_points(entry_for(constraint.kind).kind, points)
    with edits.quietly():
        for settings in checked:
            point = constraint.points.add()
            for name, value in settings.items():
                setattr(point, name, value)
    rename_tracker.record(listed_points(constraint).values())
    edits.note_structure_edit(ref.object)
    if checked and entry_for(constraint.kind).kind.least_points and binding.can_bind(constraint):
        binding.bind(ref, constraint)


def add_empty_point(owner: Owner, constraint: Constraint | str) -> None:
    """Add a row to a list of points that are bound to, for the user to fill."""
    ref = editable_ref(owner)
    constraint_in(ref, constraint).points.add()
    edits.note_structure_edit(ref.object)


def remove_snap_point(owner: Owner, constraint: Constraint | str, index: int) -> None:
    """Remove a snap point with its keys and drivers. Those of the later points stay with them."""
    ref = editable_ref(owner)
    constraint = constraint_in(ref, constraint)
    holder, prefix = ref.object, f"{constraint.path_from_id()}.points["
    if not 0 <= index < len(constraint.points):
        raise ValueError(f'"{constraint.name}" has {len(constraint.points)} snap points, and none at index {index}')
    linked = is_from_library(constraint) and holder.override_library.reference.path_resolve(constraint.path_from_id())
    if linked and index < len(linked.points):
        raise ValueError(f"This point belongs to the library of {ref}; remove it there")
    later = {f"{prefix}{number}].location": number for number in range(index, len(constraint.points))}
    curves = [curve for curve in drivers_of(holder) if curve.data_path in later]
    for action, user in dict(played_actions(holder)).items():
        keyed = [curve for curve in curves_in(action, user) if curve.data_path in later]
        if keyed and is_shared(action, user):
            raise ValueError(f'The points are keyed in "{action.name}", which others use; make it single-user first')
        curves += keyed
    moved = [(curve, later[curve.data_path] - 1) for curve in curves if later[curve.data_path] > index]
    remove_animation(holder, f"{prefix}{index}].")
    for curve, number in moved:
        curve.data_path = f"{prefix}{number}].location"
    was_complete = binding.can_bind(constraint)
    constraint.points.remove(index)
    edits.note_structure_edit(holder)
    # A point that was chosen while another row stood empty has no rest yet.
    if entry_for(constraint.kind).kind.least_points and not was_complete and binding.can_bind(constraint):
        binding.bind(ref, constraint)


def shared_geometry(holder: Any) -> Any:
    """Return an object's shared geometry, or None if it was given none. Drawing may call this."""
    return holder.tether.geometry if has_shared_geometry(holder) else None


def clear_shared_geometry(holder: Any) -> None:
    """Remove an object's shared geometry with its keys and drivers."""
    ref = editable_ref(holder)
    if holder.override_library and shared_geometry(holder.override_library.reference):
        raise ValueError(f"The shared geometry belongs to the library of {ref}; remove it there")
    remove_animation(holder, "tether.geometry")
    holder.tether.property_unset("geometry")
    holder.tether.property_unset("geometry_follows")
    is_needed = holds_settings(holder) or any(stack.constraints for *_, stack in stacks_in(holder))
    if not (is_needed or holder.override_library):
        holder.property_unset("tether")
    edits.note_structure_edit(holder)
