"""Sampling other frames gives what playing them shows, and leaves no trace."""

import threading

import bpy
import numpy as np
import pytest
from scenes import armature, assert_near, at_frame, empty, key, leash, position, upright
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.frames import private_scene
from tether.addon.engine.upkeep.probes import Uses, probes

FRAMES = [7, -3, 2, 12]


@pytest.fixture
def hand(scene):
    """A bone under a limited parent and an NLA strip, held near a hidden post that a native constraint moves."""
    rig = armature({"Arm": upright(0, 0, 0), "Hand": (*upright(0, 1, 0), "Arm")})
    arm, hand = rig.pose.bones
    key(arm, "location", {1: (0, 0, 0), 10: (4, 0, 2)})
    animation = rig.animation_data
    animation.nla_tracks.new().strips.new("Clip", 1, animation.action)
    animation.action = None
    key(lead := empty("Lead"), "location", {1: (0, 5, 0), 10: (0, -5, 3)})
    (post := empty("Post", hide_viewport=True)).constraints.new("COPY_LOCATION").target = lead
    leash(arm, radius=2)
    leash(hand, post)
    scene.frame_set(4)
    return hand


def hand_in(plan):
    hand_in.count += 1
    return plan.nodes.world[plan.nodes.index[TransformRef(bpy.data.objects["Rig"], "Hand")]].copy()


def prepare():
    scene, hand_in.count = bpy.context.scene, 0
    bpy.context.view_layer.update()
    probes["test", scene.session_uid] = Uses(scene).probe([bpy.data.objects["Rig"]])
    private_scene.match_probes()
    return scene


def sampled(frames=FRAMES):
    return private_scene.samples("test", prepare(), frames, hand_in)


def as_played(hand):
    return [at_frame(frame, hand)[0] for frame in FRAMES]


def test_samples_equal_playback_and_are_taken_once(hand):
    found = sampled()
    assert bpy.context.scene.frame_current == 4
    assert_near(found, as_played(hand))
    assert_near(sampled(), found, 0)
    assert hand_in.count == 0


def test_on_another_thread(hand):
    scene, found = prepare(), []
    thread = threading.Thread(target=lambda: found.extend(private_scene.samples("test", scene, FRAMES, hand_in)))
    thread.start()
    thread.join()
    assert_near(found, as_played(hand))


def test_an_unkeyed_pose_stays(hand):
    bpy.data.objects["Lead"].location.x = 9
    before = position(hand)
    sampled()
    assert_near([*position(hand), bpy.data.objects["Lead"].location.x], [*before, 9])


EDITS = {
    "key": lambda hand: key(bpy.data.objects["Lead"], "location", {8: (6, 0, 0)}),
    "setting": lambda hand: setattr(hand.id_data.tether.bones[1].constraints[0].geometry, "radius", 0.2),
    "strip": lambda hand: setattr(hand.id_data.animation_data.nla_tracks[0].strips[0], "scale", 3),
    "muted track": lambda hand: setattr(hand.id_data.animation_data.nla_tracks[0], "mute", True),
    "deletion": lambda hand: bpy.data.objects.remove(bpy.data.objects["Lead"]),
    "time stretching": lambda hand: setattr(bpy.context.scene.render, "frame_map_new", 50),
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_drops_the_samples(hand, edit):
    before = sampled()
    EDITS[edit](hand)
    after = sampled()
    assert_near(after, as_played(hand))
    assert np.abs(np.subtract(after, before)).max() > 0.01


def test_a_track_that_is_unmuted_counts(hand):
    track = hand.id_data.animation_data.nla_tracks[0]
    track.mute = True
    sampled()
    track.mute = False
    assert_near(sampled(), as_played(hand))


def test_memory_is_bounded(hand, monkeypatch):
    monkeypatch.setattr(private_scene, "MOST_SAMPLES", 3)
    for frame in (1, 2, 3, 1, 4):
        sampled([frame])
    sampled([1, 3, 4])
    assert hand_in.count == 0
    sampled([2])
    assert hand_in.count == 1


@pytest.mark.parametrize("event", ["frame_change_pre", "frame_change_post", "depsgraph_update_post"])
def test_other_handlers_see_none_of_it(hand, event):
    scene, seen = prepare(), []
    bpy.context.view_layer.update()
    (listed := getattr(bpy.app.handlers, event)).append(look := lambda scene: seen.append(scene))
    try:
        for _ in range(2):
            private_scene.samples("test", scene, FRAMES, hand_in)
        assert listed[-1] is look
    finally:
        listed.remove(look)
    assert not seen
    assert bpy.data.scenes[:] == [scene]


def test_a_purge_of_the_probe_gives_no_samples_and_no_crash(hand):
    sampled()
    bpy.data.orphans_purge()
    assert private_scene.samples("test", bpy.context.scene, FRAMES, hand_in) is None
    assert_near(sampled(), as_played(hand))
