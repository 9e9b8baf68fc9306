"""The PropertyGroups under `object.tether`. Their names, defaults and menu numbers are the stored format."""

from math import atan2, cos, sin
from typing import Any, cast

import bpy
from bpy import props
from bpy.types import NodeTree, Object, PropertyGroup
from mathutils import Vector

from ..kinds import BUILT_IN
from ..kinds.core import common
from ..kinds.core.settings import Setting
from ..kinds.core.stored import Constraint, Stack
from . import edits
from .ordering import Constraints, unique_name
from .properties import BROWSABLE, HIDDEN, INSERTABLE, OVERRIDABLE, declare, structure_edited
from .stacks import forget_bone_indices

# The settings that stand directly on a constraint: those of every built-in kind.
CONSTRAINT_SETTINGS: dict[str, Setting] = dict(common.CONSTRAINT)
for _kind in BUILT_IN:
    CONSTRAINT_SETTINGS |= {**_kind.family_settings, **_kind.settings}


def stack_of(constraint: Constraint) -> Stack:
    """Return the stack that holds a constraint."""
    return cast(Stack, constraint.id_data.path_resolve(constraint.path_from_id().rpartition(".slots[")[0]))


def _renamed(constraint: Any, context: Any) -> None:
    if edits.log.is_quiet:
        return
    taken = {other.name for other in stack_of(constraint).constraints if other != constraint}
    with edits.quietly():
        constraint.name = unique_name(constraint.name or constraint.kind.replace("_", " ").title(), taken)
    structure_edited(constraint, context)


def _bone_changed(stack: Any, _context: Any) -> None:
    if stack.key:
        stack.name = stack.bone
    forget_bone_indices()


def _span(line: Any) -> Any:
    return line.end - line.start


def _set_line_length(line: Any, length: float) -> None:
    span = _span(line)
    line.end = line.start + (span.normalized() if span.length else Vector((1, 0, 0))) * length


def _set_line_angle(line: Any, angle: float) -> None:
    line.end = line.start + Vector((cos(angle), sin(angle), 0)) * line.line_length


class TetherGeometry(PropertyGroup):
    """A shape or volume."""

    # A line's length and angle are not stored: they move its end round its start.
    __annotations__ = declare(common.GEOMETRY) | {
        "line_length": props.FloatProperty(
            name="Length",
            description="How far the line's end is from its start",
            subtype="DISTANCE",
            min=1e-4,
            options={"SKIP_SAVE"},
            get=lambda line: _span(line).length,
            set=_set_line_length,
        ),
        "line_angle": props.FloatProperty(
            name="Angle",
            description="The way from the line's start to its end, from +X towards +Y",
            subtype="ANGLE",
            step=100,
            precision=1,
            options={"SKIP_SAVE"},
            get=lambda line: atan2(*_span(line).yx),
            set=_set_line_angle,
        ),
    }


class TetherSnapPoint(PropertyGroup):
    """A place to snap to."""

    __annotations__ = declare(common.SNAP_POINT)


class TetherConstraint(PropertyGroup):
    """One constraint of a stack."""

    __annotations__ = declare(CONSTRAINT_SETTINGS) | {
        "name": props.StringProperty(
            name="Name", description="Unique in its stack", override=OVERRIDABLE, update=_renamed
        ),
        "kind": props.StringProperty(name="Kind", options=HIDDEN, update=structure_edited),
        "key": props.StringProperty(options=HIDDEN),  # By which clips know it, whatever it is renamed to.
        "order": props.IntProperty(options=HIDDEN, override=OVERRIDABLE, update=structure_edited),
        "added_in_override": props.BoolProperty(options=HIDDEN),
        "geometry": props.PointerProperty(type=TetherGeometry, name="Geometry", override=OVERRIDABLE),
        "points": props.CollectionProperty(type=TetherSnapPoint, name="Points", override=INSERTABLE),
    }


class _Stack:
    """What an object's stack and a bone's have in common."""

    __annotations__ = declare(common.STACK) | {
        "slots": props.CollectionProperty(type=TetherConstraint, options=HIDDEN, override=INSERTABLE),
        "active_slot": props.IntProperty(name="Active Constraint", options=BROWSABLE, override=OVERRIDABLE),
    }

    @property
    def constraints(self) -> Constraints:
        """The constraints, top to bottom."""
        return Constraints(cast(Stack, self))


class TetherBoneStack(_Stack, PropertyGroup):
    """A bone's stack. The bone's carrier repeats its fixed key, `key_of`."""

    __annotations__ = {
        "name": props.StringProperty(name="Name", options=HIDDEN, override=OVERRIDABLE),
        "key": props.StringProperty(options=HIDDEN, override=OVERRIDABLE),
        "bone": props.StringProperty(name="Bone", options=HIDDEN, override=OVERRIDABLE, update=_bone_changed),
        "added_in_override": props.BoolProperty(options=HIDDEN),
    }


class TetherObjectStack(_Stack, PropertyGroup):
    """An object's stack, with everything else that Tether stores on the object."""

    __annotations__ = declare({"geometry_follows": common.GEOMETRY_FOLLOWS}) | {
        "geometry": props.PointerProperty(type=TetherGeometry, name="Shared Geometry", override=OVERRIDABLE),
        # Blender cannot key what is nested on a pose bone, so bones' stacks stand here.
        "bones": props.CollectionProperty(type=TetherBoneStack, options=HIDDEN, override=INSERTABLE),
        "format_version": props.IntProperty(options=HIDDEN, override=OVERRIDABLE),
        "anchor": props.PointerProperty(type=Object, options=HIDDEN, override=OVERRIDABLE),
        "lookout": props.PointerProperty(type=NodeTree, options=HIDDEN, override=OVERRIDABLE),
    }


_register_classes, _unregister_classes = bpy.utils.register_classes_factory(
    (TetherGeometry, TetherSnapPoint, TetherConstraint, TetherBoneStack, TetherObjectStack)
)


def register() -> None:
    _register_classes()
    pointer = props.PointerProperty(type=TetherObjectStack, name="Tether", override=OVERRIDABLE)
    setattr(Object, "tether", pointer)  # noqa: B010


def unregister() -> None:
    delattr(Object, "tether")
    _unregister_classes()
