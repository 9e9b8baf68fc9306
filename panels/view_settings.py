"""What the user has chosen to look at. It stands on the window manager, so looking stores nothing on an owner."""

import sys
from types import ModuleType
from typing import Any

from bpy.props import BoolProperty, EnumProperty, IntProperty, PointerProperty
from bpy.types import PropertyGroup, WindowManager

# Not `import bpy`: Blender 4 never frees update callbacks, and its wheels crash at exit if one keeps `bpy` alive.
from bpy.utils import register_class, unregister_class

from ..operators.translation import in_own_context


def _redraw(_settings: Any, context: Any) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            area.tag_redraw()


class TetherViewSettings(PropertyGroup):
    outlines: EnumProperty(
        name="Outlines",
        description="Whose limits the viewport shows, while its overlays are on",
        items=[
            ("SELECTED", "Selected", "The selected objects or bones, and the limbs that follow them", 0),
            ("ALL", "All", "Every visible object and bone", 1),
            ("NONE", "None", "Show no outlines", 2),
        ],
        update=_redraw,
    )
    inspect: BoolProperty(name="Inspect", description="Edit the active geometry with handles", update=_redraw)
    active_point: IntProperty(name="Active Snap Point", min=0)

    @property
    def api(self) -> ModuleType:
        """Tether's public names. The package's own name depends on the repository that it was installed from."""
        return sys.modules[__name__.removesuffix(".panels.view_settings")]


def register() -> None:
    register_class(in_own_context(TetherViewSettings))
    setattr(WindowManager, "tether", PointerProperty(type=TetherViewSettings, name="Tether"))  # noqa: B010


def unregister() -> None:
    delattr(WindowManager, "tether")
    unregister_class(TetherViewSettings)
