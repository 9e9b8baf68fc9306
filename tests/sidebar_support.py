"""Work the sidebar with the pointer, in a scenario. Blender tells which property is under it, but not which button."""

import bpy
from tether.panels.sidebar.tools import shown_tools

ROW = 26  # Pixels from one setting to the next.
_TOOL_ROW, _JOB_GAP = 20, 5


def pixel(window, across, depth):
    """Return the pixel at a share of the sidebar's width, and this far below its top."""
    region = window.region("UI")
    return region.x + int(across * region.width), region.y + region.height - depth


def hover(window, name, depth=280):
    """Move down the sidebar's values, by default from the active constraint's first, until over a property."""
    region = window.region("UI")
    x, y = pixel(window, 0.6, depth + _tools(window)[1])
    for height in range(y, region.y, -19):
        window.move((x, height))
        yield
        with bpy.context.temp_override(window=window.native, area=window.area, region=region):
            if bpy.context.property and bpy.context.property[1].endswith(name):
                return
    raise AssertionError(f"The sidebar shows no {name}")


def click(window, place, button="LEFTMOUSE"):
    window.move(place)
    yield
    window.tap(button)
    yield


def click_beside(window, across, down=0):
    """Click at a share of the sidebar's width, some pixels below the pointer."""
    yield from click(window, (pixel(window, across, 0)[0], window.pointer[1] - down))


def click_tool(window, label):
    yield from click(window, pixel(window, *_tools(window)[0][label]))


def _tools(window):
    """Return the place of each tool that is shown, and how far those push down the panels below, against two rows."""
    with window.context():
        jobs = shown_tools(bpy.context)
    places, depth = {}, 47
    for rows in jobs.values():
        for row in rows:
            places |= {label: (0.27 + 0.6 * (at + 0.5) / len(row), depth) for at, label in enumerate(row.values())}
            depth += _TOOL_ROW
        depth += _JOB_GAP
    return places, depth - 47 - 2 * _TOOL_ROW - _JOB_GAP


def undo(window):
    window.move(window.center)
    yield
    window.tap("Z", ctrl=True)
    yield
