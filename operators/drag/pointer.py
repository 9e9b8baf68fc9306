"""The pointer in a 3D view: its place and its ray."""

from typing import Any

import numpy as np
from bpy_extras.view3d_utils import region_2d_to_origin_3d, region_2d_to_vector_3d
from mathutils import Vector

from ...addon.maths.geometry.rays import Ray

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
        self._first_place = self.place

    def follow(self, event: Any, *, is_precise: bool) -> None:
        before, self._mouse = self._mouse, Vector((event.mouse_x, event.mouse_y))
        self.place = self.place + (self._mouse - before) * (_PRECISE if is_precise else 1)

    def region(self, context: Any) -> Any:
        return context.area.regions[self._region_index]

    def ray(self, context: Any, *, is_at_press: bool = False) -> Ray:
        region = self.region(context)
        place: Any = self._first_place if is_at_press else self.place
        origin = region_2d_to_origin_3d(region, region.data, place)
        direction = region_2d_to_vector_3d(region, region.data, place)
        if region.data.view_perspective == "CAMERA":
            # An orthographic camera's rays start half way to its far clip, with the scene behind them.
            origin -= (origin - region.data.view_matrix.inverted().translation).project(direction)
        return Ray(np.array(origin), np.array(direction))

    def view_axis(self, context: Any) -> Any:
        return -self.region(context).data.view_matrix[2].xyz
