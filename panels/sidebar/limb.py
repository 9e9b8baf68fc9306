"""What an animator needs of a limb, shown while any of its parts is active."""

from typing import Any

from ...addon.api.limb.draw_order import ORDERS, PROPERTY, control_and_base
from ...addon.data.groups import stack_of
from ...addon.data.registry import entries
from ...addon.data.stacks import TransformRef, ref_of
from ...addon.kinds.core.settings import Reference
from ...addon.kinds.core.stored import Constraint
from ...operators.stack_operator import active_constraint, active_limbs, active_ref
from .form import Form, draw_problems, draw_rebind
from .sections import sections_of
from .stack import icon_of
from .widgets import SidebarPanel, sub_panel


class TETHER_PT_limb(SidebarPanel):
    bl_label = "Limb"
    bl_order = 1

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(_limbs(context) or _ordered(context))

    def draw(self, context: Any) -> None:
        layout, limbs = self.form(), _limbs(context)
        if found := _ordered(context):
            _draw_order(layout, found[0].owner)
        pieces = [limb for limb in limbs if entries[limb.kind].kind.bind_points]
        for piece in pieces:
            column = _column_for(layout, piece)
            column.label(text=_owner_name(piece), icon=icon_of(piece.kind), translate=False)
            draw_problems(column, context, piece)
        if pieces:
            draw_rebind(layout)
        chains = [limb for limb in limbs if limb not in pieces]
        for chain in chains:
            if body := sub_panel(layout, _owner_name(chain), is_closed=len(chains) > 1, icon=icon_of(chain.kind)):
                _draw_sliders(_column_for(body, chain), context, chain)


def _limbs(context: Any) -> list[Constraint]:
    """Return the limbs that the active owner is a part of, but for one that has the constraint's own panel."""
    limbs = active_limbs(context) if context.mode in ("OBJECT", "POSE") else []
    return [limb for limb in limbs if limb != active_constraint(context)]


def _ordered(context: Any) -> tuple[TransformRef, TransformRef] | None:
    ref = active_ref(context)
    return control_and_base(ref) if ref else None


def _draw_order(layout: Any, control: Any) -> None:
    """A limb gets its property when it first leaves the place where it was drawn."""
    if PROPERTY in control:
        layout.prop(control, f'["{PROPERTY}"]')
        return
    split = layout.split(factor=0.4)
    split.alignment = "RIGHT"
    split.label(text=PROPERTY)
    row = split.row(align=True)
    for order in ("BEHIND", "FRONT"):
        row.operator("tether.set_order", text=ORDERS[order][0]).order = order


def _owner_name(constraint: Constraint) -> str:
    return str(ref_of(stack_of(constraint)).owner.name)


def _column_for(layout: Any, constraint: Constraint) -> Any:
    """Return a layout whose buttons act on this constraint."""
    column = layout.column()
    column.context_pointer_set("tether_constraint", constraint)
    return column


def _draw_sliders(layout: Any, context: Any, constraint: Constraint) -> None:
    form = Form(context, constraint)
    settings = form.entry.settings
    draw_problems(layout, context, constraint)
    for section in sections_of(form.entry, constraint):
        if section.label in ("", "Limb"):
            keyable = [name for name in section.settings if not isinstance(settings[name], Reference)]
            form.draw_settings(layout, [name for name in keyable if not settings[name].is_structural])
    form.draw_settings(layout, settings.keys() & {"pole_target"})
    form.entry.kind.draw_buttons(layout, constraint)


CLASSES = (TETHER_PT_limb,)
