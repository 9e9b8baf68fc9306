"""The Inspect toggle's handles. Each starts an operator, so that a pull can be cancelled and undone."""

from itertools import product
from typing import Any

import bpy
import numpy as np
from bpy.types import Gizmo, GizmoGroup
from mathutils import Matrix

from ...addon.kinds.core.sketch import LIMIT
from ...addon.maths.arrays import IDENTITY_3, Floats, affine, norm, transform, unit
from ...addon.maths.geometry.handles import Handle, own_frame
from ...operators.handles import inspected

_SIDES = 12


def _tube(path: Floats, radii: Any, across: Floats, up: Floats) -> Floats:
    """Return the triangles of a tube round a path, which `across` and `up` are at right angles to."""
    angles = np.linspace(0, 2 * np.pi, _SIDES + 1)[:, None, None]
    rings = path + np.reshape(radii, (-1, 1)) * (np.cos(angles) * across + np.sin(angles) * up)
    corners = rings[:-1, :-1], rings[1:, :-1], rings[1:, 1:], rings[:-1, 1:]
    return np.stack([corners[index] for index in (0, 1, 2, 0, 2, 3)], axis=2).reshape(-1, 3)


def _turned(heights: Any, radii: Any) -> Floats:
    return _tube(np.outer(heights, IDENTITY_3[2]), radii, IDENTITY_3[0], IDENTITY_3[1])


_LATITUDES = np.linspace(0, np.pi, 9)
_QUARTER = np.stack([turn(np.linspace(0.25, np.pi / 2 - 0.25, 9)) for turn in (np.cos, np.sin, np.zeros_like)], axis=1)
_FACE = np.array([(-1, -1, 1), (1, -1, 1), (1, 1, 1), (-1, -1, 1), (1, 1, 1), (-1, 1, 1)])
# In shares of Blender's gizmo size, with the handle's axis as Z.
_SHAPES = {
    "BALL": _turned(0.09 * np.cos(_LATITUDES), 0.09 * np.sin(_LATITUDES)),
    "ARROW": _turned((0.2, 0.95, 0.95, 1.2), (0.018, 0.018, 0.07, 0)),
    "CUBE": 0.065 * np.concatenate([np.roll(_FACE * side, axis, axis=1) for side, axis in product((1, -1), range(3))]),
    "BOW": _tube(-0.7 * _QUARTER, 0.025, _QUARTER, IDENTITY_3[2]),  # Opposite the arrows.
}


class TETHER_GT_handle(Gizmo):
    bl_idname = "TETHER_GT_handle"
    __slots__ = ("shape",)
    shape: Any

    def draw(self, _context: Any) -> None:
        self.draw_custom_shape(self.shape)

    def draw_select(self, _context: Any, select_id: Any) -> None:  # type: ignore[override]
        self.draw_custom_shape(self.shape, select_id=select_id)


class TETHER_GGT_geometry(GizmoGroup):
    bl_idname = "TETHER_GGT_geometry"
    bl_label = "Tether Geometry"
    bl_space_type = "VIEW_3D"
    bl_region_type = "WINDOW"
    bl_options = {"3D", "PERSISTENT"}

    @classmethod
    def poll(cls, context: Any) -> bool:
        return bool(context.window_manager.tether.inspect and inspected(context))

    def setup(self, _context: Any) -> None:
        self.by_name: dict[str, Any] = {}

    def draw_prepare(self, context: Any) -> None:
        found = inspected(context)
        for name, gizmo in self.by_name.items():
            gizmo.hide = found is None or name not in found.handles
        if found is None:
            return
        own, view = own_frame(found.settings, found.frame), np.array(context.region_data.view_matrix)[2, :3]
        axes = unit(own[:3, :3].T, IDENTITY_3)
        for name, handle in found.handles.items():
            gizmo = self.by_name.get(name) or self._add(context, name, handle)
            index = int(np.abs(handle.axis).argmax())
            gizmo.matrix_basis = Matrix(
                affine(np.roll(axes, 2 - index, axis=0).T, transform(own, handle.place)[None])[0]
            )
            # As with Blender's own, a handle that the view leaves no way to pull is put away.
            facing = abs(view @ own[:3, :3] @ handle.axis) / max(float(norm(own[:3, :3] @ handle.axis)), 1e-30)
            is_useless = facing < 0.1 if handle.motion == "TURN" else handle.motion != "FREE" and facing > 0.98
            gizmo.hide = bool(is_useless) and not gizmo.is_modal

    def _add(self, context: Any, name: str, handle: Handle) -> Any:
        gizmo: Any = self.gizmos.new(TETHER_GT_handle.bl_idname)
        shape = (
            "BOW" if handle.setting == "rotation" else {"SLIDE": "ARROW", "STRETCH": "CUBE"}.get(handle.motion, "BALL")
        )
        gizmo.shape = gizmo.new_custom_shape("TRIS", _SHAPES[shape].tolist())
        gizmo.color, gizmo.alpha, gizmo.color_highlight, gizmo.alpha_highlight = LIMIT.color[:3], 0.9, (1, 1, 1), 1
        if shape in ("ARROW", "BOW"):
            gizmo.color = getattr(context.preferences.themes[0].user_interface, f"axis_{name[-1]}")
        gizmo.use_draw_modal = True
        gizmo.target_set_operator("tether.pull_handle").handle = name
        self.by_name[name] = gizmo
        return gizmo


register, unregister = bpy.utils.register_classes_factory((TETHER_GT_handle, TETHER_GGT_geometry))
