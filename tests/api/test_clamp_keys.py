"""Clamp Keys, which shares its rule with Affect Transform."""

import math

import bpy
import numpy as np
import pytest
import tether
from drag_support import ODD_OWNERS
from hand_support import keys_on
from limb_scenes import unit_limb
from scenes import armature, assert_near, at_frame, empty, key, leash, position, shown, upright
from tether.addon.data.animation import curves_in

pytestmark = pytest.mark.usefixtures("scene")


def far_keyed(owner=None):
    owner = owner or empty()
    key(owner, "location", {1: (4, 0, 0), 11: (0, 0, 0), 20.5: (0, -3, 0)})
    return owner


def curves(owner):
    return curves_in(owner.animation_data.action, owner.animation_data)


def test_keys_stop_at_the_limit_and_the_move_leaves_it_on_time(scene):
    owner = far_keyed()
    leash(owner)
    first = curves(owner)[0].keyframe_points[0]
    first.type, first.interpolation = "EXTREME", "LINEAR"
    scene.frame_set(7)
    assert tether.clamp_keys([owner]) == 2
    assert (scene.frame_current, first.type, first.interpolation) == (7, "EXTREME", "LINEAR")
    assert keys_on(owner, "location") == {1: 1, 11: 0, 20.5: 0}
    assert keys_on(owner, "location", 1) == {1: 0, 11: 0, 20.5: -1}
    assert_near(position(owner), (0.4, 0, 0))
    assert tether.clamp_keys(owner) == 0


@pytest.mark.parametrize(
    "settings", [{"limit_behaviour": "ELASTIC"}, {"influence": 0.9}, {"when": "DRAG"}, {"enabled": False}]
)
def test_only_hard_limits_at_full_influence_count(settings):
    owner = far_keyed()
    leash(owner, **settings)
    assert tether.clamp_keys(owner) == 0


def test_a_hard_limit_counts_above_a_soft_one_and_below_one_that_is_idle():
    above, below, spoilt = far_keyed(), far_keyed(), far_keyed()
    leash(above)
    leash(above, radius=0.9, limit_behaviour="ELASTIC")
    leash(below, radius=9, limit_behaviour="ELASTIC")
    leash(below)
    leash(spoilt, radius=1.05, limit_behaviour="ELASTIC")
    leash(spoilt)
    before = at_frame(1, above, below, spoilt)
    assert [tether.clamp_keys(each) for each in (above, below, spoilt)] == [2, 2, 0]
    assert_near(at_frame(1, above, below, spoilt), before)


def test_each_key_meets_the_limit_where_that_is_on_its_frame():
    post, owner = empty("Post"), empty()
    key(post, "location", {1: (0, 0, 0), 5: (2, 0, 0)})
    key(owner, "location", {1: (5, 0, 0), 5: (5, 0, 0)})
    leash(owner, post)
    tether.clamp_keys(owner)
    assert keys_on(owner, "location") == {1: 1, 5: 3}


def test_snaps_and_whole_turns():
    owner = empty()
    key(owner, "location", {1: (0.3, 0.3, 0.3)})
    key(owner, "rotation_euler", {1: (0, 0, math.radians(405)), 2: (0, 0, -2)})
    tether.add(owner, "SNAP_TO_GRID")
    tether.add(owner, "LIMIT_ROTATION")
    assert tether.clamp_keys(owner) == 5
    assert_near(keys_on(owner, "location")[1], 0.25)
    assert_near(list(keys_on(owner, "rotation_euler", 2).values()), (math.pi / 4, -math.pi / 4))


@pytest.mark.parametrize(
    ("mode", "name", "values"),
    [
        ("QUATERNION", "rotation_quaternion", (-0.6, -0.8, 0, 0)),
        ("AXIS_ANGLE", "rotation_axis_angle", (2, 0.6, 0, 0.8)),
        ("ZXY", "rotation_euler", (1, 0.2, 1)),
    ],
)
def test_a_bone_in_a_cone_shows_the_same_without_it(mode, name, values):
    bone = armature({'Odd "bone"': upright(0, 0, 0)}, scale=(0.01,) * 3).pose.bones[0]
    bone.rotation_mode = mode
    key(bone, name, {1: values})
    tether.add(bone, "LIMIT_CONE")
    before = at_frame(1, bone)
    assert tether.clamp_keys(bone)
    tether.stack(bone).enabled = False
    assert_near(at_frame(1, bone), before, 1e-6)
    assert np.dot(getattr(bone, name), values) > 0


@pytest.mark.parametrize("space", ["WORLD", "LOCAL"])
@pytest.mark.parametrize("name", ODD_OWNERS)
def test_any_owner_shows_the_same_without_its_limit(name, space):
    owner = ODD_OWNERS[name]()
    key(owner, "location", {1: (9, 8, -7)})
    leash(owner)
    tether.stack(owner).space = space
    before = shown(owner)
    if name == "track":  # It aims from the channels' place.
        assert tether.clamp_keys(owner) == 0
    else:
        assert tether.clamp_keys(owner) == 3
        tether.stack(owner).enabled = False
    assert_near(shown(owner), before, 1e-4)


def test_no_key_is_added_and_locked_or_noisy_curves_stay():
    sparse, locked, noisy = empty(location=(4, 3, 0)), far_keyed(), far_keyed()
    sparse.keyframe_insert("location", index=0)
    for curve in curves(locked):
        curve.lock = True
    for curve in curves(noisy):
        curve.modifiers.new("NOISE")
    for owner in (sparse, locked, noisy):
        leash(owner)
    assert tether.clamp_keys([sparse, locked, noisy, empty()]) == 0
    assert sparse.location[:] == (4, 3, 0)


def test_a_piece_keeps_its_keys():
    piece = far_keyed(unit_limb()[0])
    leash(piece)
    assert tether.clamp_keys(piece) == 0


def test_keys_that_add_to_an_nla_strip_and_stretched_time(scene):
    owner = empty()
    key(owner, "location", {1: (0.25, 0, 0), 30: (0.25, 0, 0)})
    animation = owner.animation_data
    animation.nla_tracks.new().strips.new("Base", 1, animation.action)
    animation.action, animation.action_blend_type = None, "ADD"
    key(owner, "location", {2: (0.25, 0, 0), 10: (3, 0, 0)})
    scene.render.frame_map_new = 200
    leash(owner)
    assert tether.clamp_keys(owner) == 1
    assert_near(keys_on(owner, "location")[10], 0.75)


def test_under_stretched_time_a_key_meets_the_limit_where_that_is_at_the_keys_own_time(scene):
    post, owner = empty("Post"), empty()
    key(post, "location", {2: (0, 0, 0), 10: (2, 0, 0)})
    key(owner, "location", {2: (5, 0, 0), 10: (5, 0, 0)})
    leash(owner, post)
    scene.render.frame_map_new = 250
    tether.clamp_keys(owner)
    assert keys_on(owner, "location") == {2: 1, 10: 3}


def test_an_action_that_another_object_plays_is_refused_and_nothing_changes():
    alone, limited = far_keyed(), far_keyed()
    other = limited.copy()
    bpy.context.collection.objects.link(other)
    leash(alone)
    leash(limited)
    with pytest.raises(ValueError, match=f'"{other.name}" plays the action'):
        tether.clamp_keys([alone, limited])
    assert [keys_on(each, "location")[1] for each in (alone, other)] == [4, 4]


def test_progress_runs_to_one():
    leash(owner := far_keyed())
    tether.clamp_keys(owner, on_progress=(told := []).append)
    assert (len(told), told, told[-1]) == (4, sorted(told), 1)


def test_linked_keys_are_refused(tmp_path):
    owner, path = far_keyed(), str(tmp_path / "clips.blend")
    leash(owner)
    bpy.data.libraries.write(path, {owner.animation_data.action})
    with bpy.data.libraries.load(path, link=True) as (stored, loaded):
        loaded.actions = stored.actions
    owner.animation_data.action = loaded.actions[0]
    with pytest.raises(ValueError, match="belongs to a library"):
        tether.clamp_keys(owner)


def test_the_operator_clamps_the_selection():
    chosen, other = far_keyed(), far_keyed()
    leash(chosen)
    leash(other)
    assert not bpy.ops.tether.clamp_keys.poll()
    chosen.select_set(True)
    assert bpy.ops.tether.clamp_keys() == {"FINISHED"}
    assert [keys_on(each, "location")[1] for each in (chosen, other)] == [1, 4]
