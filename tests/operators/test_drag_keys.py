"""The keys of a drag under Only Active Keying Set."""

import bpy
import pytest
from hand_support import keys_on
from scenes import empty, key, leash, position
from tether.addon.data.stacks import TransformRef
from tether.operators.drag.keys import auto_key


@pytest.fixture
def visual_keying():
    preferences = bpy.context.preferences.edit
    preferences.use_visual_keying = True
    yield
    preferences.use_visual_keying = False


@pytest.mark.parametrize(
    ("mode", "frame", "keys"),
    [("REPLACE_KEYS", 5, {1: 0}), ("REPLACE_KEYS", 1, {1: 3}), ("ADD_REPLACE_KEYS", 5, {1: 0, 5: 3})],
)
def test_it_follows_replace_and_never_keys_visually(scene, visual_keying, mode, frame, keys):
    owner, settings = empty(), scene.tool_settings
    leash(owner, limit_behaviour="ELASTIC")
    key(owner, "location", {1: (0, 0, 0)})
    scene.frame_set(frame)
    settings.use_keyframe_insert_auto = settings.use_keyframe_insert_keyingset = True
    scene.keying_sets_all.active = scene.keying_sets_all["Location"]
    settings.auto_keying_mode, owner.location.x = mode, 3
    assert position(owner)[0] < 2
    with bpy.context.temp_override(area=bpy.context.screen.areas[0]):
        assert not auto_key(bpy.context, [(TransformRef(owner), "location")])
    assert keys_on(owner, "location") == keys
    assert not keys_on(owner, "scale")
