"""Runs inside a Blender window: turn Tether on, and step each requested scenario from a timer."""

import json
import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parents[1]))
sys.path.append(str(Path(__file__).parents[2] / "tests"))

from toolkit.checkout import import_checkout
from toolkit.window import Window, tell

# One pass of Blender's main loop handles the events, the next follows the redraw, and the third follows
# whatever that redraw asked for.
PASSES_PER_STEP = 3


def play(file: str, function: str, *arguments: str) -> Iterator[None]:
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.preferences.edit.use_keyframe_insert_available = False  # Blender 5.2 starts with it on.
    yield
    window = Window()
    window.move(window.center)  # Keys go to the area under the pointer.
    yield
    folder = str(Path(file).parent)
    if folder not in sys.path:
        sys.path.insert(0, folder)
    yield from runpy.run_path(file)[function](window, *arguments)
    yield  # An error in the last redraw belongs to this scenario.


def play_requests() -> Iterator[float]:
    for request in sys.stdin:
        try:
            for _ in play(*json.loads(request)):
                yield from [0.001] * PASSES_PER_STEP
        except Exception as error:
            traceback.print_exc()
            print_scenario_variables(error, json.loads(request)[0])
            tell("failed")
        else:
            tell("passed")
    os._exit(0)


def print_scenario_variables(error: Exception, file: str) -> None:
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if frame.f_code.co_filename == file and frame.f_code.co_name != "<module>":
            for name, value in frame.f_locals.items():
                print(f"  {name} = {value!r}", file=sys.stderr)


if __name__ == "__main__":
    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.smooth_view = 0
    bpy.context.preferences.view.show_tooltips = False
    import_checkout().register()
    bpy.app.timers.register(play_requests().__next__, persistent=True)
