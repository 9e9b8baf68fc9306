"""Work the sidebar with the pointer, in a scenario. Blender tells which property is under it, but not which button."""

import bpy

ROW = 26  # Pixels from one setting to the next.
TOOLS = {
    "Rig Limb": (0, 0),
    "Plant Feet": (1, 0),
    "Mirror": (2, 0),
    "Drag": (0, 1),
    "Clamp Keys": (1, 1),
    "Bake": (2, 1),
}


def pixel(window, across, depth):
    """Return the pixel at a share of the sidebar's width, and this far below its top."""
    region = window.region("UI")
    return region.x + int(across * region.width), region.y + region.height - depth


def hover(window, name, depth=280):
    """Move down the sidebar's values, by default from the active constraint's first, until over a property."""
    region = window.region("UI")
    x, y = pixel(window, 0.6, depth)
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
    column, row = TOOLS[label]
    yield from click(window, pixel(window, 0.19 + 0.27 * column, 47 + 20 * row))


def undo(window):
    window.move(window.center)
    yield
    window.tap("Z", ctrl=True)
    yield
