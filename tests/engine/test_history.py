"""What reads other frames shows the same however a frame is reached, and follows every edit."""

import random

import bpy
import numpy as np
import pytest
import tether
from fresh_process import run_in_fresh_blender
from render_scenes import FRAMES as SHOT_FRAMES
from render_scenes import build_shot, render
from scenes import assert_near, at_frame, codes, empty, key, leash, position, rendered, save_and_reload, shown
from tether.addon.data.animation import curves_in
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.frames import ahead, history, private_scene
from tether.addon.engine.upkeep.probes import probes
from time_support import played, tail_rig

FRAMES = list(range(6, 14))


def build(**attributes):
    """A tail under a limit, and a bell that is attached to its end by way of a native constraint."""
    rig, tail = tail_rig(**attributes)
    leash(rig.pose.bones["Root"], radius=0.8)
    tether.add_spring(tail, frequency=4, damping=0.6)
    hook = empty("Hook", hide_viewport=True, **attributes).constraints.new("COPY_TRANSFORMS")
    hook.target, hook.subtarget = rig, "Tail3"
    tether.add(empty("Bell", (0, 1, 1), **attributes), "ATTACH", target=hook.id_data, frame_start=7)


def owners():
    objects = bpy.context.scene.objects
    return objects["Rig"].pose.bones["Tail3"], objects["Bell"]


def test_any_order_a_reopened_file_a_render_and_a_farm_worker_agree(scene, tmp_path):
    build()
    forwards = played(FRAMES, *owners())
    grips = np.linalg.inv(forwards[1:, 0]) @ forwards[1:, 1]
    assert_near(grips - grips[0], 0)
    for order in (FRAMES[::-1], random.Random(1).sample(FRAMES, len(FRAMES))):
        save_and_reload(tmp_path / "shot.blend")
        assert_near(played(order, *owners()), forwards[np.subtract(order, FRAMES[0])], 1e-6)
    assert_near(list(rendered(FRAMES, *owners()).values()), forwards, 1e-6)
    worker = """
        import bpy, sys, numpy, scenes
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        objects = bpy.data.objects
        numpy.save(sys.argv[2], scenes.rendered([12], objects["Rig"].pose.bones["Tail3"], objects["Bell"])[12])
    """
    run_in_fresh_blender(worker, tmp_path / "shot.blend", tmp_path / "farm.npy")
    assert_near(np.load(tmp_path / "farm.npy"), forwards[FRAMES.index(12)], 1e-6)


def test_motion_blur_sees_what_the_viewport_shows_between_frames(scene, tmp_path):
    build_shot(is_tethered=False)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter, scene.cycles.samples = True, 1.0, 4
    ball, runner = scene.objects["Ball"], scene.objects["Runner"]
    plain = render(tmp_path / "plain")
    tether.add(runner, "SPRING", spring_mode="MOVE", frequency=5)
    sprung, places = render(tmp_path / "sprung"), {}
    for frame in np.arange(SHOT_FRAMES[0] - 0.5, SHOT_FRAMES[-1] + 1, 0.5).tolist():
        scene.frame_set(int(frame), subframe=frame % 1)
        places[frame] = position(runner)
    ball.parent = empty("Keyed")
    key(ball.parent, "location", places)
    assert np.abs(sprung - render(tmp_path / "keyed")).max() < 0.02 < 0.1 < np.abs(sprung - plain).max()


def move_the_first_key(rig):
    curves_in(rig.animation_data.action, rig.animation_data)[0].keyframe_points[0].co.y = -2


def push_down_and_slow(rig):
    animation = rig.animation_data
    animation.nla_tracks.new().strips.new("Clip", 1, animation.action).scale = 2
    animation.action = None


EDITS = {
    "earlier key": move_the_first_key,
    "driver": lambda rig: setattr(rig.driver_add("location", 2).driver, "expression", "sin(frame / 2)"),
    "strip": push_down_and_slow,
    "setting": lambda rig: setattr(tether.stack(rig.pose.bones["Tail3"]).constraints[0], "frequency", 3),
    "limit above": lambda rig: setattr(tether.stack(rig.pose.bones["Root"]).constraints[0].geometry, "radius", 0.3),
    "frame rate": lambda rig: setattr(bpy.context.scene.render, "fps", 12),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_shows_at_once(scene, tmp_path, edit):
    build()
    before = at_frame(9, *owners())
    EDITS[edit](scene.objects["Rig"])
    after = [shown(each) for each in owners()]
    save_and_reload(tmp_path / "shot.blend")
    assert_near(after, at_frame(9, *owners()))
    assert np.abs(after - before).max() > 0.01


@pytest.fixture
def sampled(monkeypatch):
    frames, visit = [], private_scene.visit
    monkeypatch.setattr(private_scene, "visit", lambda *given: frames.extend(given[2]) or visit(*given))
    return frames


def test_playing_samples_each_frame_once_and_memory_is_bounded(scene, sampled, monkeypatch):
    _, tail = tail_rig()
    for chain in (tail[:1], [empty(parent=tail[0].id_data)]):
        tether.add_spring(chain)
    played([1])
    sampled.clear()
    played([*range(2, 9), *range(1, 9)])
    assert sampled == list(range(3, 10))
    monkeypatch.setattr(history, "MOST_KEPT", 50)
    played([1000, 2000, 3000, 4000])
    assert [len(each._notes) < 100 for each in history._histories.values()] == [True]


@pytest.mark.parametrize("is_override", [False, True])
def test_a_linked_rig_plays_as_in_its_library(scene, tmp_path, is_override):
    scene.collection.children.link(collection := bpy.data.collections.new("Asset"))
    build(collection=collection)
    expected = played(FRAMES[::3], *owners())
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.collections = ["Asset"]
    scene, linked = bpy.context.scene, loaded.collections[0]
    scene.collection.children.link(linked)
    if is_override:
        linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
        if linked in scene.collection.children.values():
            scene.collection.children.unlink(linked)
    assert_near(played(FRAMES[::3], *owners()), expected)
    save_and_reload(tmp_path / "shot.blend")
    assert_near(list(rendered([9], *owners()).values()), expected[1:2])


def test_a_simulation_downstream_is_solved_ahead(scene):
    build()
    expected = played(FRAMES, *owners())
    bpy.ops.mesh.primitive_plane_add()
    bpy.context.object.parent = owners()[1]
    bpy.context.object.modifiers.new("Cloth", "CLOTH")
    bpy.context.view_layer.update()
    assert_near(played(FRAMES, *owners()), expected)
    assert not ahead.is_seen_late(TransformRef(owners()[1]), scene)


def test_undo_and_deleting_leave_nothing_behind(scene):
    build()
    expected = at_frame(9, *owners())
    bpy.ops.ed.undo_push()
    bpy.data.objects.remove(scene.objects["Rig"])
    at_frame(12)
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo()
    assert_near(at_frame(9, *owners()), expected)
    assert not any(map(codes, owners()))
    for owner in owners():
        tether.remove(owner, tether.stack(owner).constraints[0])
    at_frame(9)
    assert not probes and not private_scene._samplers


@pytest.fixture(params=["frame_change_pre", "frame_change_post"])
def handlers(request):
    listed = getattr(bpy.app.handlers, request.param)
    before = list(listed)
    yield listed
    listed[:] = before


@pytest.mark.parametrize("settings", [{"kind": "SPRING", "spring_mode": "MOVE"}, {"kind": "ATTACH"}])
def test_motion_that_a_handler_makes_is_named_though_it_pauses(scene, handlers, settings):
    key(ball := empty("Ball", parent=(cart := empty("Cart"))), "location", {1: (0, 0, 0), 9: (0, 2, 0)})
    tether.add(ball, **settings)
    sound = at_frame(8, ball)
    handlers.append(lambda scene, _: setattr(cart, "location", (min(scene.frame_current, 6), 0, 0)))
    for frame in (5, 6, 9):
        assert at_frame(frame, ball)[0, 0, 3] == min(frame, 6)
        assert codes(ball) == ["UNTRUSTED_HISTORY"]
    assert_near(rendered([9], ball)[9][0, :3, 3], (6, 2, 0))
    cart.pass_index = 1  # An edit during the pause.
    for frame in (7, 8):
        assert at_frame(frame, ball)[0, 0, 3] == 6
        assert codes(ball) == ["UNTRUSTED_HISTORY"]
    ball.parent = None
    assert_near(at_frame(8, ball), sound)
    ball.parent = cart
    del handlers[-1 if handlers[-1].__name__ == "<lambda>" else -2]
    cart.location.x = 0
    assert_near(at_frame(8, ball), sound)
    assert codes(ball) == []


def test_a_render_alone_notices_a_handler(scene, handlers):
    key(ball := empty("Ball", parent=(cart := empty("Cart"))), "location", {1: (0, 0, 0), 9: (0, 2, 0)})
    tether.add_spring(ball, "LAG")
    bpy.context.view_layer.update()
    handlers.append(lambda scene, _: setattr(cart, "location", (scene.frame_current, 0, 0)))
    assert_near(rendered([9], ball)[9][0, :3, 3], (9, 2, 0))


def test_a_handler_that_moves_nothing_of_it_and_the_users_edits_are_no_problem(scene, handlers):
    rig, tail = tail_rig()
    tether.add_spring(tail, frequency=8)
    expected = played([7, 8], *tail)
    handlers.append(lambda scene, _: setattr(rig, "pass_index", scene.frame_current))
    for frame, poses in zip((7, 8), expected, strict=True):
        rig.location.z += 1
        poses[:, 2, 3] += rig.location.z
        assert_near(at_frame(frame, *tail), poses, 1e-4)
        assert codes(tail[-1]) == []


def test_selecting_bones_and_changing_mode_keep_the_samples_and_hide_no_edit(scene, sampled, tmp_path):
    build()
    rig, size = scene.objects["Rig"], empty("Size")
    driver = rig.driver_add("location", 2).driver
    variable = driver.variables.new()
    variable.targets[0].id, variable.targets[0].data_path = size, "empty_display_size"
    driver.expression = "var * sin(frame / 2)"
    expected = at_frame(9, *owners())
    sampled.clear()
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="POSE")
    assert_near([shown(each) for each in owners()], expected)
    assert set(sampled) == {9}
    bpy.ops.pose.select_all(action="SELECT")
    assert_near([shown(each) for each in owners()], expected)
    assert (set(sampled) == {9}) == (bpy.app.version < (5, 3))  # From then on it looks like an edit of the pose.
    for edit in (move_the_first_key, push_down_and_slow, lambda _: setattr(size, "empty_display_size", 2)):
        sampled.clear()
        edit(rig)
        rig.data.bones.active = rig.data.bones[1]
        shown(rig)
        assert len(set(sampled)) > 10


def test_looped_playback_leaves_the_private_scene_alone(scene, monkeypatch):
    _, tail = tail_rig()
    tether.add_spring(tail)
    expected = played(FRAMES, *tail)
    monkeypatch.setattr(private_scene._Sampler, "_working", None)
    assert_near(played(FRAMES, *tail), expected)
