"""The pointer in a 3D view: its ray, and the owners that it grabs."""

from typing import Any

import bpy
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from ...addon.data.stacks import Owner
from ..selection import active_owner, selected_owners, set_selected

_PRECISE = 0.1  # The share of its speed that the pointer keeps with Shift, as in Blender's own transforms.


class Pointer:
    """Where the drag aims, in the view's pixels. With Shift it falls behind the mouse."""

    def __init__(self, context: Any, event: Any) -> None:
        regions = list(context.area.regions)
        views = [region for region in regions if region.type == "WINDOW"]
        view = context.region if context.region in views else views[-1]  # A button is in another region.
        self._region_index = regions.index(view)
        self.pressed_at = self._mouse = Vector((event.mouse_x, event.mouse_y))
        self.place: Any = self._mouse - Vector((view.x, view.y))

    def follow(self, event: Any) -> None:
        before, self._mouse = self._mouse, Vector((event.mouse_x, event.mouse_y))
        self.place = self.place + (self._mouse - before) * (_PRECISE if event.shift else 1)

    def ray(self, context: Any) -> tuple[Vector, Vector]:
        region = context.area.regions[self._region_index]
        origin = region_2d_to_origin_3d(region, region.data, self.place)
        direction = region_2d_to_vector_3d(region, region.data, self.place)
        if region.data.view_perspective == "CAMERA":
            # An orthographic camera's rays start half way to its far clip, with the scene behind them.
            origin -= (origin - region.data.view_matrix.inverted().translation).project(direction)
        return origin, direction

    def view_axis(self, context: Any) -> Any:
        return -context.area.regions[self._region_index].data.view_matrix[2].xyz


def grabbed_owners(context: Any) -> list[Owner]:
    """Return the selection, with the active owner first."""
    active = active_owner(context)
    return sorted(selected_owners(context), key=lambda owner: owner != active)


def pick_owners(context: Any, place: Vector) -> list[Owner]:
    """Select what is at this place, and return it first. If it was selected, the rest of the selection comes too."""
    before = selected_owners(context)
    # Blender picks what lies behind a selected thing when the same pixel is clicked twice.
    _select(before, is_selected=False)
    bpy.ops.view3d.select(location=(round(place.x), round(place.y)))
    picked = selected_owners(context)
    if picked and picked[0] not in before:
        return picked
    _select(before, is_selected=True)
    return grabbed_owners(context) if picked else []


def _select(owners: list[Any], *, is_selected: bool) -> None:
    for owner in owners:
        set_selected(owner, is_selected)
