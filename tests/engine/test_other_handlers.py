"""Other add-ons' handlers, before or after Tether's, may edit owners and targets and read solved poses."""

from contextlib import contextmanager

import bpy
import pytest
from scenes import armature, assert_near, at_frame, empty, key, leash, position, rendered, shown, upright

handlers = bpy.app.handlers
either_side = pytest.mark.parametrize("is_before", [True, False])


@contextmanager
def handling(listed, handler, is_before=False):
    listed.insert(0 if is_before else len(listed), handler)
    try:
        yield
    finally:
        listed.remove(handler)


@pytest.fixture(params=["object", "bone", "constrained natively"])
def owner(scene, request):
    """It is keyed far out along X, then along -X, and held within 1 of the post."""
    made = armature({"Hand": upright(0, 0, 0)}).pose.bones[0] if request.param == "bone" else empty("Owner")
    if request.param == "constrained natively":
        made.constraints.new("LIMIT_SCALE")
    key(made, "location", {1: (50, 0, 0), 2: (-50, 0, 0)})
    leash(made, empty("Post"))
    scene.frame_set(1)
    return made


def played(owner):
    return [at_frame(frame, owner)[0, 0, 3] for frame in (1, 2, 2, 1)]


@either_side
def test_a_frame_handler_edits_the_owner(owner, is_before):
    def paint(scene, _depsgraph):
        owner.id_data.color = (scene.frame_current / 9, 0, 0, 1)

    with handling(handlers.frame_change_post, paint, is_before):
        assert_near(played(owner), (1, -1, -1, 1))
        if owner == owner.id_data:  # In a render Blender drops the keyed pose of an armature that a handler edits.
            assert_near([poses[0, 0, 3] for poses in rendered((1, 2), owner).values()], (1, -1))


@either_side
def test_a_frame_handler_moves_the_target(owner, is_before):
    def move(scene, _depsgraph):
        bpy.data.objects["Post"].location.x = 10 * scene.frame_current

    with handling(handlers.frame_change_post, move, is_before):
        assert_near(played(owner), (11, 19, 19, 11))
        assert_near([poses[0, 0, 3] for poses in rendered((1, 2), owner).values()], (11, 19))


@either_side
@pytest.mark.parametrize("event", ["frame_change_post", "depsgraph_update_post"])
def test_a_handler_reads_solved_poses_and_is_called_no_more_than_without_tether(owner, event, is_before):
    seen = []

    def look(_scene, depsgraph):
        seen.append(shown(owner, depsgraph)[0, 3])

    with handling(getattr(handlers, event), look, is_before):
        played(owner)
        bpy.data.objects["Post"].location.x = 5
        bpy.context.view_layer.update()
    assert_near(seen, (1, -1, -1, 1) if event == "frame_change_post" else (6,))


@either_side
def test_an_update_handler_edits_the_owner_and_the_target(owner, is_before):
    cue = empty("Cue")

    def follow(_scene, _depsgraph):
        owner.id_data.color = (0.5, 0, 0, 1)
        bpy.data.objects["Post"].location.x = cue.location.x

    with handling(handlers.depsgraph_update_post, follow, is_before):
        for place in (3, 7):
            cue.location.x = place
            bpy.context.view_layer.update()
            assert_near(shown(owner, bpy.context.view_layer.depsgraph)[0, 3], place + 1)
        assert_near(played(owner), (8, 6, 6, 8))


def test_a_handler_that_updates_the_scene_reads_what_follows_from_its_edit(owner):
    seen = []

    def move_and_look(scene, _depsgraph):
        bpy.data.objects["Post"].location.x = 10 * scene.frame_current
        seen.append(position(owner)[0])

    with handling(handlers.frame_change_post, move_and_look):
        assert_near(played(owner), seen)
    assert_near(seen, (11, 19, 19, 11))


@pytest.mark.parametrize("event", ["frame_change_pre", "frame_change_post", "depsgraph_update_post", "load_post"])
def test_tether_carries_on_after_a_script_has_cleared_a_list(owner, event):
    before = set(listed := getattr(handlers, event))
    ours = {each for each in before if "tether.addon" in each.__module__}
    listed.clear()
    try:
        bpy.data.objects["Post"].location.x = 5
        assert_near(position(owner)[0], 6)
        listed.clear()
        assert_near(played(owner), (6, 4, 4, 6))
        bpy.data.objects["Post"].location.x = 0
        assert_near(position(owner)[0], 1)
        assert ours <= set(listed)
    finally:
        listed.extend(before - set(listed))


def test_with_no_other_handler_a_frame_runs_no_pass_of_tethers(scene, monkeypatch):
    key(owner := empty("Owner"), "location", {1: (50, 0, 0), 2: (-50, 0, 0)})
    leash(owner)
    at_frame(1, owner)
    passes = []
    monkeypatch.setattr("tether.addon.engine.solver.solver.Solver.note_pass", passes.append)
    assert_near(played(owner), (1, -1, -1, 1))
    assert not passes


@pytest.mark.parametrize("event", ["frame_change_pre", "frame_change_post", "depsgraph_update_post"])
@pytest.mark.parametrize("is_cleared", [False, True])
def test_in_a_file_without_tether_data_handlers_stay_as_they_were_put(scene, event, is_cleared):
    listed, seen = getattr(handlers, event), []
    others = [each for each in listed if "tether" not in each.__module__]
    listed[:] = others if is_cleared else listed
    listed.append(theirs := lambda *_: seen.append(listed[-1]))
    try:
        empty("Bystander")
        bpy.context.view_layer.update()
        scene.frame_set(2)
        assert listed.pop() is theirs
        assert seen == [theirs]
    finally:
        listed[:] = [each for each in listed if each is not theirs]
