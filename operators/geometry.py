"""Edit geometry, snap points and shared geometry."""

from functools import cache
from typing import Any

from bpy.props import EnumProperty, IntProperty

from ..addon.api import fitting, parts
from ..addon.api.arguments import entry_for
from ..addon.api.drag.ride import start_riding
from ..addon.data.edits import note_structure_edit
from ..addon.data.groups import stack_of
from ..addon.data.registry import entries
from ..addon.data.stacks import Owner, TransformRef, ref_of
from ..addon.engine.results.sizes import own_extents
from ..addon.kinds.core import common
from ..addon.kinds.core.arrival import fitting_radius
from ..addon.kinds.core.stored import Constraint
from ..addon.kinds.position.fit import resize
from ..addon.maths.arrays import IDENTITY_3
from .selection import selected_owners
from .stack_operator import StackOperator, active_constraint, require_trait, view_rotation


@cache  # Blender needs the items of a dynamic menu kept alive.
def _items(menu: Any, identifiers: tuple[str, ...] | None = None) -> Any:
    items = {each.identifier: (each.identifier, each.label, each.description, each.number) for each in menu.options}
    return [items[identifier] for identifier in identifiers or items]


def _suitable_types(_operator: Any, context: Any) -> Any:
    constraint = context and active_constraint(context)
    entry = entries.get(constraint.kind) if constraint else None
    return _items(common.GEOMETRY["type"], entry.kind.geometry_types if entry else None)


class GeometryOperator(StackOperator):
    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        require_trait(constraint, "geometry_types", "geometry")


class TETHER_OT_set_geometry_type(GeometryOperator):
    """Change the shape or volume, and keep its size. If it was centered on the owner, it stays so"""

    bl_idname = "tether.set_geometry_type"
    bl_label = "Set Geometry Type"

    type: EnumProperty(name="Type", items=_suitable_types)

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        fitting.set_geometry_type(owner, constraint, self.type, view_rotation(context))
        if getattr(context.area, "type", None) == "VIEW_3D":
            fitting.ride_if_round(owner, constraint)  # Not for a script, which goes on to set the location.


class TETHER_OT_set_source(GeometryOperator):
    """Change where the geometry lives, and center it on the target or the owner"""

    bl_idname = "tether.set_source"
    bl_label = "Set Geometry Source"

    source: EnumProperty(name="Source", items=_items(common.PLACEMENT["source"]))

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        fitting.set_source(owner, constraint, self.source)


class TETHER_OT_use_path_progress(GeometryOperator):
    """Place the owner by one number, which G and the drag set, so that motion between keys stays on the track"""

    bl_idname = "tether.use_path_progress"
    bl_label = "Use Path Progress"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        start_riding(owner, constraint)


class PointsOperator(StackOperator):
    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        require_trait(constraint, "has_points", "snap points")


class TETHER_OT_add_snap_point(PointsOperator):
    """Add an item to the list, where the owner would be without this constraint"""

    bl_idname = "tether.add_snap_point"
    bl_label = "Add Point"

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        is_followed = entry_for(constraint.kind).kind.least_points
        (parts.add_empty_point if is_followed else fitting.add_snap_point)(owner, constraint)
        context.window_manager.tether.active_point = len(constraint.points) - 1


def _selected_points(context: Any, constraint: Constraint) -> list[TransformRef]:
    """Only a piece follows bones."""
    owner = ref_of(stack_of(constraint))
    if entry_for(constraint.kind).kind.least_points:
        return [ref for ref in map(TransformRef.of, selected_owners(context)) if ref != owner]
    return [TransformRef(each) for each in context.selected_objects if each != owner.object]


class TETHER_OT_add_selected_snap_points(PointsOperator):
    """Add each other selected object to the list"""

    bl_idname = "tether.add_selected_snap_points"
    bl_label = "Add Selected"

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        super().require(context, constraint)
        if not _selected_points(context, constraint):
            raise ValueError("Select the objects to add, and the owner last")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        known = {TransformRef.referred(each.object, each.subtarget) for each in constraint.points if each.object}
        new = [ref.owner for ref in _selected_points(context, constraint) if ref not in known]
        parts.add_snap_points(owner, constraint, new)
        context.window_manager.tether.active_point = len(constraint.points) - 1


class TETHER_OT_remove_snap_point(PointsOperator):
    """Remove the active item from the list, with its keys and drivers"""

    bl_idname = "tether.remove_snap_point"
    bl_label = "Remove Point"

    index: IntProperty(name="Index", min=0, options={"HIDDEN"})

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        super().require(context, constraint)
        if not constraint.points:
            raise ValueError("There are no snap points")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        parts.remove_snap_point(owner, constraint, self.index)
        context.window_manager.tether.active_point = max(min(self.index, len(constraint.points) - 1), 0)


class TETHER_OT_add_shared_geometry(StackOperator):
    """Give the active object a shape or volume that many constraints can use"""

    bl_idname = "tether.add_shared_geometry"
    bl_label = "Add Shared Geometry"
    needs_constraint = False

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if parts.shared_geometry(context.active_object):
            raise ValueError("The object has shared geometry already")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        holder = context.active_object
        resize(holder.tether.geometry, fitting_radius(own_extents(TransformRef(holder)), IDENTITY_3))
        note_structure_edit(holder)


class TETHER_OT_clear_shared_geometry(StackOperator):
    """Remove the active object's shared geometry, with its keys and drivers"""

    bl_idname = "tether.clear_shared_geometry"
    bl_label = "Clear Shared Geometry"
    needs_constraint = False

    @classmethod
    def require(cls, context: Any, constraint: Constraint) -> None:
        if not parts.shared_geometry(context.active_object):
            raise ValueError("The object has no shared geometry")

    def edit(self, context: Any, owner: Owner, constraint: Constraint) -> None:
        parts.clear_shared_geometry(context.active_object)


CLASSES = (
    TETHER_OT_set_geometry_type,
    TETHER_OT_set_source,
    TETHER_OT_use_path_progress,
    TETHER_OT_add_snap_point,
    TETHER_OT_add_selected_snap_points,
    TETHER_OT_remove_snap_point,
    TETHER_OT_add_shared_geometry,
    TETHER_OT_clear_shared_geometry,
)
