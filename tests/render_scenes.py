"""A tiny shot for Cycles, rigged with Tether or keyed natively to the same effect."""

import bpy
import numpy as np
from scenes import cube, empty, key, leash, link

FRAMES = (1, 2, 3)


def build_shot(is_tethered):
    """A ball, keyed in scale, crosses from x = -1 to 1 under a keyed light.

    With Tether it hangs from a runner that stops short of a goal, and the way there leads through a native
    constraint, so the solve needs passes of its own.
    """
    scene = bpy.context.scene
    targets = bpy.data.collections.new("Targets")
    scene.collection.children.link(targets)
    goal, post = empty("Goal", collection=targets), empty("Post", collection=targets)
    runner = empty("Runner", (-50, 0, 0))
    key(cube("Ball", 0.4, parent=runner), "scale", {1: (1, 1, 1), 3: (1, 1, 2)})
    if is_tethered:
        key(goal, "location", {0: (3, 0, 0), 4: (7, 0, 0)})
        leash(post, goal, 1)
        follower = empty("Follower", collection=targets)
        follower.constraints.new("COPY_LOCATION").target = post
        leash(runner, follower, 4)
    else:
        key(runner, "location", {0: (-2, 0, 0), 4: (2, 0, 0)})
    for moved in (goal, runner):
        make_linear(moved)
    sun = link("Sun", bpy.data.lights.new("Sun", "SUN"), rotation_euler=(1.2, 0, 0))
    key(sun.data, "energy", {1: 1, 3: 4})
    scene.camera = link("Camera", bpy.data.cameras.new("Camera"), (0, -6, 0), rotation_euler=(np.pi / 2, 0, 0))
    scene.render.engine, scene.render.resolution_x, scene.render.resolution_y = "CYCLES", 48, 32
    scene.cycles.samples, scene.cycles.use_denoising, scene.render.dither_intensity = 1, False, 0
    scene.view_settings.view_transform = "Standard"
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    return scene


def make_linear(animated):
    from tether.addon.data.animation import curves_in, played_actions

    for action, user in played_actions(animated):
        for curve in curves_in(action, user):
            for point in curve.keyframe_points:
                point.interpolation = "LINEAR"


def render(stem, stills=()):
    """Render the shot as an animation, or as these stills, and return its pixels by frame."""
    scene = bpy.context.scene
    for frame in stills:
        scene.frame_set(frame)
        scene.render.filepath = f"{stem}{frame:04}"
        bpy.ops.render.render(write_still=True)
    if not stills:
        scene.render.filepath = str(stem)
        bpy.ops.render.render(animation=True)
    return pixels(stem)


def pixels(stem):
    return np.array([bpy.data.images.load(f"{stem}{frame:04}.png").pixels[:] for frame in FRAMES])


def render_on_a_thread(window):
    """Render the animation as the menu does, and yield until that is done."""
    preferences = bpy.context.preferences.view
    display, preferences.render_display_type = preferences.render_display_type, "NONE"
    with window.context():
        assert bpy.ops.render.render("INVOKE_DEFAULT", animation=True) == {"RUNNING_MODAL"}
    preferences.render_display_type = display
    yield
    while bpy.app.is_job_running("RENDER"):
        yield
