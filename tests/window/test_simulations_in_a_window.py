"""Simulations on the threads of the Bake button and of a render, and through undo."""

import threading
import time

import bpy
import numpy as np
import simulation_scenes as sims
from scenes import assert_near


def rebuilt(window, simulation, how):
    bpy.data.batch_remove(bpy.data.objects[:])
    bpy.context.scene.frame_set(1)
    with window.context():
        simulated = simulation(how)
    bpy.context.scene.frame_end = sims.cache_of(simulated).frame_end = sims.FRAMES[-1]
    return simulated


def test_the_bake_button(window):
    for simulation in (sims.skinned_cloth, sims.particles):
        found = []
        for how in ("keyed", "constrained natively"):
            simulated = rebuilt(window, simulation, how)
            yield
            with window.context():
                assert bpy.ops.ptcache.bake_all("INVOKE_DEFAULT", bake=True) == {"RUNNING_MODAL"}
            while not sims.cache_of(simulated).is_baked or bpy.context.window_manager.is_interface_locked:
                yield
            yield
            found.append(sims.played(simulated, sims.FRAMES[::-1]))
            assert not sims.cache_of(simulated).is_outdated
        assert_near(*found, 1e-4)


def test_the_window_plays_no_frame_while_particles_are_baked(window):
    simulated, played = rebuilt(window, sims.particles, "limited"), []
    yield

    def note(scene, _depsgraph):
        if threading.current_thread() is not threading.main_thread():
            time.sleep(0.15)  # As in a heavy scene, the window gets turns between the frames.
        elif not sims.cache_of(simulated).is_baked:
            played.append(scene.frame_current)

    bpy.app.handlers.frame_change_pre.append(note)
    try:
        with window.context():
            bpy.ops.ptcache.bake_all("INVOKE_DEFAULT", bake=True)
        while not sims.cache_of(simulated).is_baked or bpy.context.window_manager.is_interface_locked:
            yield
    finally:
        bpy.app.handlers.frame_change_pre.remove(note)
    assert played == []


def test_a_threaded_render(window):
    seen = []

    class Recorder(bpy.types.RenderEngine):
        bl_idname = bl_label = "SIMULATION_RECORDER"

        def render(self, depsgraph):
            seen.append(sims.points_of(bpy.data.objects["Sheet"], depsgraph))

    scene, view = bpy.context.scene, bpy.context.preferences.view
    bpy.utils.register_class(Recorder)
    engine, display, view.render_display_type = scene.render.engine, view.render_display_type, "NONE"
    try:
        for simulation in (sims.skinned_cloth, sims.particles):
            seen.clear()
            for how in ("keyed", "limited"):
                rebuilt(window, simulation, how)
                scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
                scene.render.engine, scene.render.filepath = Recorder.bl_idname, bpy.app.tempdir + "recorded"
                scene.render.resolution_x = scene.render.resolution_y = 4
                yield
                with window.context():
                    assert bpy.ops.render.render("INVOKE_DEFAULT", animation=True) == {"RUNNING_MODAL"}
                yield
                while bpy.app.is_job_running("RENDER"):
                    yield
            assert_near(*np.split(np.array(seen), [len(sims.FRAMES)]), 1e-4)
    finally:
        scene.render.engine, view.render_display_type = engine, display
        bpy.utils.unregister_class(Recorder)


def test_a_bake_and_a_render_go_on_while_a_panel_is_drawn(window):
    def draw_slowly(_panel, _context):
        time.sleep(0.3)  # Blender refuses assignments meanwhile, on every thread.

    bpy.types.STATUSBAR_HT_header.append(draw_slowly)
    rate, bpy.context.scene.render.fps = bpy.context.scene.render.fps, 30
    try:
        yield from test_the_bake_button(window)
        yield from test_a_threaded_render(window)
    finally:
        bpy.types.STATUSBAR_HT_header.remove(draw_slowly)
        bpy.context.scene.render.fps = rate


def test_cloth_that_is_added_in_pose_mode_lasts_through_undo_and_redo(window):
    expected = sims.played(rebuilt(window, sims.skinned_cloth, "keyed"))
    sheet = rebuilt(window, sims.skinned_cloth, "limited")
    sheet.modifiers.remove(sheet.modifiers["Cloth"])
    with window.context():
        bpy.ops.object.mode_set(mode="POSE")
        bpy.ops.ed.undo_push(message="Before")
    yield
    sheet.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    yield
    assert bpy.context.mode == "POSE"
    with window.context():
        bpy.ops.ed.undo_push(message="Cloth")
    assert_near(sims.played(sheet), expected, 1e-4)
    for shift in (False, True):
        window.tap("Z", ctrl=True, shift=shift)
        yield
        yield
        assert ("Cloth" in bpy.data.objects["Sheet"].modifiers) == shift
    assert_near(sims.played(bpy.data.objects["Sheet"]), expected, 1e-4)
    assert len(bpy.data.scenes) == 1
