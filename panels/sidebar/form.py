"""Draw the parts of one constraint, in whichever panel."""

from collections.abc import Iterable
from math import degrees
from typing import Any

import numpy as np

from ...addon.api.drivers import shown_values
from ...addon.data.groups import stack_of
from ...addon.data.registry import entries
from ...addon.data.stacks import ref_of
from ...addon.engine.results.owner import inspect, problems_of
from ...addon.kinds.core.stored import Constraint
from ...addon.kinds.rotation.kind import RotationKind
from ...addon.maths.arrays import Floats, as_matrix, norm
from ...operators.drag.status import length_text
from .widgets import draw_message, draw_setting, draw_with_menu, draw_world_length, is_length

_READOUTS = {"PROGRESS": "Progress {:.0%}", "X": "X {:.2f}", "Y": "Y {:.2f}", "STRETCH": "Length {:.0%}"}


class Form:
    """A constraint of a registered kind, with how it was last solved."""

    def __init__(self, context: Any, constraint: Constraint) -> None:
        self.context, self.constraint, self.entry = context, constraint, entries[constraint.kind]
        ref, depsgraph = ref_of(stack_of(constraint)), context.view_layer.depsgraph
        result, self._values = inspect(ref, depsgraph), shown_values(ref, constraint.name, depsgraph)
        step = result.step(constraint.name) if result else None
        self._frames = step.frames if step else {}

    def scales(self, *frames: str) -> Floats:
        """Return the length in the world of each axis of the first of these frames that the constraint has."""
        frames = tuple(name for name in frames if name != "space" or not self.entry.kind.is_in_world)
        return next(
            (norm(as_matrix(self._frames[name])[:3, :3].T) for name in frames if name in self._frames), np.ones(3)
        )

    def draw_settings(self, layout: Any, names: Iterable[str]) -> None:
        entry, constraint = self.entry, self.constraint
        for name in names:
            if entry.kind.draw_setting(layout, name, constraint):
                continue
            is_placement = entry.kind.geometry_types and name not in entry.own_names
            if is_placement and name == "source":
                draw_with_menu(layout, constraint, name, "TETHER_MT_source")
            elif is_placement and name == "target" and constraint.source == "SHARED":
                layout.prop(constraint, name)  # Only objects have shared geometry.
            else:
                draw_setting(layout, group := entry.group(constraint, name), name, entry.settings[name])
                if is_length(entry.settings[name]):
                    draw_world_length(layout, self.context, getattr(group, name), self.scales("space"))

    def draw_values(self, layout: Any, names: Iterable[str]) -> None:
        """Draw those of these values that the constraint has, each with the button that drives something by it."""
        for name in filter(self._values.__contains__, names):
            value, split = self._values[name], layout.split(factor=0.55, align=True)
            if name == "ROOM":
                is_angle = isinstance(self.entry.kind, RotationKind)
                split.label(text=f"Room {f'{degrees(value):.1f}°' if is_angle else length_text(self.context, value)}")
            elif name == "ANGLE":
                split.label(text=f"Angle {degrees(value):z.1f}°")
            else:
                split.label(text=_READOUTS[name].format(round(value, 2) + 0))
            split.operator_menu_enum("tether.drive", "what", text="Drive", icon="DRIVER").value = name


def draw_problems(layout: Any, context: Any, constraint: Constraint) -> None:
    """Draw why a constraint is not solved, with the buttons that its kind offers as fixes."""
    fixes = entries[constraint.kind].kind.fixes if constraint.kind in entries else {}
    for problem in problems_of(ref_of(stack_of(constraint)), context.view_layer.depsgraph):
        if problem.constraint == constraint.name:
            box = draw_message(layout, context, problem.message, "ERROR")
            if problem.code in fixes:
                box.operator(fixes[problem.code])


def draw_rebind(layout: Any) -> None:
    row = layout.row(align=True)
    row.operator("tether.rebind", icon="FILE_REFRESH")
    row.operator("tether.rebind", text="", icon="RESTRICT_SELECT_OFF").selected = True
