"""What a scenario does to a Blender window. Pixels count from the window's bottom left corner.

Input is queued: Blender acts on it, and redraws, at the scenario's next `yield`.
"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

from . import flush_output
from .window_process import MESSAGE_MARK


def tell(*message: str) -> None:
    """Send a message to the process that started this Blender, after all that was printed so far."""
    flush_output()
    print(MESSAGE_MARK + json.dumps(message), flush=True)


class Window:
    """Looks Blender's window up at each use, because undo and loading a file replace it."""

    def __init__(self) -> None:
        self.pointer = self.center

    @property
    def native(self) -> bpy.types.Window:
        return bpy.context.window_manager.windows[0]

    @property
    def area(self) -> bpy.types.Area:
        """The 3D view."""
        return next(area for area in self.native.screen.areas if area.type == "VIEW_3D")

    def region(self, kind: str = "WINDOW") -> bpy.types.Region:
        """Return a region of the 3D view: WINDOW, UI (the sidebar), TOOLS, HEADER and so on."""
        return next(region for region in self.area.regions if region.type == kind)

    @property
    def center(self) -> tuple[int, int]:
        region = self.region()
        return region.x + region.width // 2, region.y + region.height // 2

    def context(self) -> AbstractContextManager:
        """Return a context in which operators run as if called from the 3D view."""
        return bpy.context.temp_override(window=self.native, area=self.area, region=self.region())

    def set_view(
        self,
        projection: str = "PERSP",
        eye: Sequence[float] = (0, -10, 0),
        target: Sequence[float] = (0, 0, 0),
    ) -> None:
        """Look from eye to target with Z up, in PERSP or ORTHO; or with CAMERA, through the scene's camera."""
        space = self.area.spaces.active
        space.camera = bpy.context.scene.camera
        view = space.region_3d
        backwards = Vector(eye) - Vector(target)
        view.view_location = target
        view.view_distance = backwards.length
        view.view_rotation = backwards.to_track_quat("Z", "Y")
        view.view_perspective = projection
        view.update()

    def pixel(self, point: Sequence[float]) -> tuple[int, int]:
        """Return where a world point shows."""
        region = self.region()
        place = location_3d_to_region_2d(region, region.data, point)
        if place is None:
            raise ValueError(f"{tuple(point)} is behind the view")
        return region.x + round(place.x), region.y + round(place.y)

    def move(self, pixel: Sequence[int], **modifiers: bool) -> None:
        """Move the pointer. Modifiers, here and below, are shift, ctrl and alt."""
        self.pointer = tuple(pixel)
        self.send("MOUSEMOVE", "NOTHING", **modifiers)

    def press(self, key: str = "LEFTMOUSE", **modifiers: bool) -> None:
        self.send(key, "PRESS", **modifiers)

    def release(self, key: str = "LEFTMOUSE", **modifiers: bool) -> None:
        self.send(key, "RELEASE", **modifiers)

    def tap(self, key: str = "LEFTMOUSE", **modifiers: bool) -> None:
        """Press and release a key or a mouse button, named as in Blender's events: G, ESC, RET, RIGHTMOUSE."""
        self.press(key, **modifiers)
        self.release(key, **modifiers)

    def send(self, key: str, value: str, **details: object) -> None:
        self.native.event_simulate(key, value, x=self.pointer[0], y=self.pointer[1], **details)

    def open_sidebar(self, tab: str) -> Iterator[None]:
        """Use with `yield from`: a tab exists only once the sidebar has been drawn."""
        with self.context():
            self.area.spaces.active.show_region_ui = True
        yield
        self.region("UI").active_panel_category = tab
        self.area.tag_redraw()
        yield

    def screenshot(self, path: str | Path, part: bpy.types.Area | bpy.types.Region | None = None) -> None:
        """Save the window, or one area or region of it, as it was drawn at the last `yield`."""
        box = part or self.native
        left, bottom = (part.x, part.y) if part else (0, 0)
        top = self.native.height - bottom - box.height
        tell("screenshot", str(Path(path).absolute()), f"{box.width}x{box.height}+{left}+{top}")
        sys.stdin.readline()
