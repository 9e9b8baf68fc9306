"""A setting that some clip keys rests wherever nothing keys it, and its keys find it on any rig."""

import random

import bpy
import pytest
import tether
from clip_files import as_library, hero, reach_of
from reach_scenes import play
from scenes import armature, assert_near, drive, empty, key, leash, position, rendered, save_and_reload, upright
from tether import resting_value, set_resting_value
from tether.addon.data import resting
from tether.addon.data.animation import LABELS, all_curves

pytestmark = pytest.mark.usefixtures("scene")


def far_owner(radius=2.0):
    """Its X shows its leash's radius."""
    owner = empty("Owner", (50, 0, 0))
    return owner, leash(owner, radius=radius)


def clip(holder, struct, name, values):
    holder.animation_data_create().action = None
    key(struct, name, values)
    action = holder.animation_data.action
    action.use_fake_user = True
    return action


def x_at(owner, frame):
    bpy.context.scene.frame_set(frame)
    return position(owner)[0]


def strip_of(holder, action, start, track=None, **settings):
    holder.animation_data.action = None
    strip = (track or holder.animation_data.nla_tracks.new()).strips.new(action.name, start, action)
    for name, value in settings.items():
        setattr(strip, name, value)
    return strip


@pytest.mark.parametrize("is_looked_at", [False, True])
def test_another_clip_plays_at_rest_whichever_played_last(is_looked_at, tmp_path):
    owner, limit = far_owner()
    other = clip(owner, owner, "scale", {1: (1, 1, 1)})
    keyed = clip(owner, limit.geometry, "radius", {1: 5, 9: 7})
    if is_looked_at:
        assert_near(x_at(owner, 9), 7)
    play(owner, other)
    assert_near([x_at(owner, 3), limit.geometry.radius], [2, 2])
    play(owner, keyed)
    assert_near(x_at(owner, 9), 7)
    name = other.name
    save_and_reload(tmp_path / "rests.blend")
    play(owner := bpy.data.objects["Owner"], bpy.data.actions[name])
    assert_near(rendered([2], owner)[2][0, 0, 3], 2)


def test_an_edit_that_is_not_keyed_becomes_the_resting_value_and_one_that_is_keyed_does_not():
    owner, limit = far_owner()
    other = clip(owner, owner, "scale", {1: (1, 1, 1)})
    keyed = clip(owner, limit.geometry, "radius", {1: 5})
    x_at(owner, 1)
    limit.geometry.radius = 6
    assert_near([position(owner)[0], x_at(owner, 2), resting_value(limit.geometry, "radius")], [6, 5, 2])
    play(owner, other)
    limit.geometry.radius = 3
    assert_near([position(owner)[0], x_at(owner, 3), resting_value(limit.geometry, "radius")], [3, 3, 3])
    for radius in (3.5, 4):  # A drag of the slider.
        limit.geometry.radius = radius
        assert_near(position(owner)[0], radius)
    limit.geometry.keyframe_insert("radius")
    owner.animation_data.action = None
    assert_near(x_at(owner, 4), 3)
    play(owner, keyed)
    set_resting_value(limit.geometry, "radius", 1.5)
    assert_near(position(owner)[0], 5)
    all_curves(keyed)[0].mute = True
    assert_near(x_at(owner, 5), 1.5)


def test_toggles_menus_and_single_components_rest():
    owner, limit = far_owner()
    limit.geometry.center = (1, 0, 0)
    x_at(owner, 2)
    limit.enabled, limit.when, limit.geometry.center = False, "DRAG", (9, 0, 0)
    limit.keyframe_insert("when")
    limit.keyframe_insert("enabled")
    limit.geometry.keyframe_insert("center", index=0)
    assert_near(x_at(owner, 3), 50)
    limit.geometry.center[1] = 0.5
    x_at(owner, 4)
    owner.animation_data.action = None
    x_at(owner, 5)
    assert (limit.enabled, limit.when, limit.geometry.center[:]) == (True, "ALWAYS", (1, 0.5, 0))


def test_it_rests_between_strips_and_blends_from_there_in_a_render_too():
    owner, limit = far_owner()
    action = clip(owner, limit.geometry, "radius", {1: 6, 9: 6})
    strip_of(owner, action, 11, extrapolation="NOTHING", blend_in=4)
    frames, wanted = [1, 11, 12, 13, 17, 21], [2, 2, 3, 4, 6, 2]
    assert_near([x_at(owner, frame) for frame in frames], wanted)
    assert limit.geometry.radius == 2
    x_at(owner, 17)
    for is_muted, x in ((True, 2), (False, 6)):
        owner.animation_data.nla_tracks[0].mute = is_muted
        assert_near(position(owner)[0], x)
    seen = rendered(frames, owner)
    assert_near([seen[frame][0, 0, 3] for frame in frames], wanted)


@pytest.mark.parametrize("is_override", [False, True])
def test_drivers_read_the_resting_value_between_strips(is_override, tmp_path):
    """One is on another object, one on the keyed object itself, and one moves the target of a constraint."""
    owner, _ = far_owner()
    leash(empty("Follower"), gauge := empty("Gauge"), radius=0)
    drive(gauge, "location", owner, "tether.slots[0].geometry.radius", 0)
    drive(owner, "location", owner, "tether.slots[0].geometry.radius", 2)
    objects = as_library(tmp_path / "prop.blend") if is_override else bpy.data.objects
    owner, gauge, follower = objects["Owner"], objects["Gauge"], objects["Follower"]
    x_at(owner, 1)
    action = clip(owner, tether.stack(owner).constraints[0].geometry, "radius", {1: 6, 9: 6})
    key(owner, "location", {1: (0, 0, 0), 9: (0, 0.8, 0)})
    strip_of(owner, action, 11, extrapolation="NOTHING", blend_in=4)
    frames, wanted = [10, 12, 13, 17, 21, 22, 10], [2, 3, 4, 6, 2, 2, 2]
    for each in (gauge, follower):
        assert_near([x_at(each, frame) for frame in frames], wanted)
    places = [(x_at(owner, frame), position(owner))[1] for frame in frames]
    assert_near([places[0], places[-2]], [(0, 0, 2)] * 2)
    seen = rendered(frames, gauge, follower, owner)
    assert_near([seen[frame][:2, 0, 3] for frame in frames], [[each] * 2 for each in wanted])
    assert_near([seen[frame][2, :3, 3] for frame in frames], places)


def test_a_shape_key_reads_a_bones_resting_value_without_outdating_its_cloth(scene):
    rig, body, (kick, *_) = hero()
    scene.frame_set(2)
    key(reach_of(rig), "ik", {1: 1})
    strip_of(rig, kick, 3, extrapolation="NOTHING")
    body.shape_key_add()
    drive(shape := body.shape_key_add(), "value", rig, reach_of(rig).path_from_id("ik"))
    cloth = body.modifiers.new("Cloth", "CLOTH")
    assert [(scene.frame_set(frame), shape.value)[1] for frame in (1, 2, 3)] == [0, 0, 1]
    assert not cloth.point_cache.is_outdated


@pytest.mark.parametrize("seed", range(12))
def test_strips_blend_as_they_do_over_a_bottom_strip_that_holds_the_resting_value(seed, scene):
    """The second route is Blender's own, on a custom property."""
    draw = random.Random(seed)
    owner, limit = far_owner()
    owner["radius"] = 2.0
    owner.keyframe_insert('["radius"]', frame=1)
    strip_of(owner, owner.animation_data.action, 1)
    for _ in range(draw.randint(1, 3)):
        track = owner.animation_data.nla_tracks.new()
        for start in (5, 40):
            for frame in (1, 4, 9):
                limit.geometry.radius = owner["radius"] = draw.uniform(1, 9)
                limit.geometry.keyframe_insert("radius", frame=frame)
                owner.keyframe_insert('["radius"]', frame=frame)
            strip = strip_of(owner, owner.animation_data.action, start + draw.randint(0, 5), track)
            strip.repeat, strip.scale, strip.use_reverse = (
                draw.choice([1, 1.5, 2]),
                draw.uniform(0.5, 1.4),
                seed % 3 == 0,
            )
            strip.extrapolation = draw.choice(["NOTHING", "NOTHING", "HOLD", "HOLD_FORWARD"])
            strip.blend_in, strip.blend_out, strip.mute = draw.choice([0, 2]), draw.choice([0, 2]), draw.random() < 0.2
            if draw.random() < 0.4:
                strip.use_animated_influence = True
                key(strip, "influence", {start: 0.2, start + 20: 0.9})
    for frame in range(1, 75, 2):
        assert_near(x_at(owner, frame), owner["radius"], 1e-4)


def test_a_key_on_a_combine_layer_plays_as_it_was_set():
    owner, limit = far_owner()
    strip_of(owner, clip(owner, owner, "scale", {1: (1, 1, 1)}), 1)
    owner.animation_data.action_blend_type = "COMBINE"
    key(limit.geometry, "radius", {1: 5})
    assert_near(x_at(owner, 2), 5)


def test_undo_loses_neither_a_resting_value_nor_an_edit_of_it():
    def step_and_undo():
        bpy.ops.ed.undo_push()
        x_at(bpy.data.objects["Owner"], bpy.context.scene.frame_current + 1)
        bpy.ops.ed.undo_push()
        bpy.ops.ed.undo()
        position(owner := bpy.data.objects["Owner"])
        return owner, tether.stack(owner).constraints[0]

    owner, limit = far_owner()
    position(owner)
    bpy.ops.ed.undo_push()
    clip(owner, limit.geometry, "radius", {1: 5})
    owner, limit = step_and_undo()
    owner.animation_data.action = None
    assert_near(x_at(owner, 2), 2)
    limit.geometry.radius = 3
    owner, limit = step_and_undo()
    assert_near(x_at(owner, 7), 3)


def test_a_setting_that_an_older_release_keyed_plays_as_it_did(tmp_path):
    owner, limit = far_owner()
    strip_of(owner, clip(owner, limit.geometry, "radius", {1: 6, 9: 6}), 11, extrapolation="NOTHING")
    x_at(owner, 12)
    limit.geometry.property_unset("resting")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "old.blend"))
    geometry = tether.stack(owner := bpy.data.objects["Owner"]).constraints[0].geometry
    assert_near([x_at(owner, 12), x_at(owner, 1)], [6, geometry.bl_rna.properties["radius"].default])
    assert resting_value(geometry, "radius") is None


def test_a_shot_keys_an_override_and_its_resting_value_is_saved(tmp_path):
    far_owner()
    owner = as_library(tmp_path / "prop.blend")["Owner"]
    x_at(owner, 1)
    clip(owner, tether.stack(owner).constraints[0].geometry, "radius", {1: 5})
    assert_near(x_at(owner, 2), 5)
    save_and_reload(tmp_path / "shot.blend")
    owner = bpy.data.objects["Owner", None]
    assert_near(x_at(owner, 1), 5)
    owner.animation_data.action = None
    assert_near(x_at(owner, 1), 2)


def test_a_resting_channel_goes_back_on_a_change_of_clip_and_is_free_until_then():
    rig = armature({"Goal": upright(0, 0, 0), "Other": upright(1, 0, 0)})
    goal, other = rig.pose.bones
    resting.store(tether.stack(goal), "location", (0, 0, 0))
    plain, offset = clip(rig, other, "scale", {1: (1, 1, 1)}), clip(rig, goal, "location", {1: (3, 0, 0)})
    assert_near(x_at(goal, 1), 3)
    play(rig, plain)
    assert_near(x_at(goal, 1), 0)
    goal.location.x = 2
    assert_near([position(goal)[0], x_at(goal, 5)], [2, 2])
    strip_of(rig, offset, 1)
    assert_near(x_at(goal, 1), 3)
    rig.animation_data.nla_tracks[0].mute = True
    assert_near(x_at(goal, 1), 0)


@pytest.mark.parametrize(
    ("name", "value"), [("target", None), ("nothing", 1), ("influence", "high"), ("influence", float("nan"))]
)
def test_a_bad_resting_value_is_refused(name, value):
    _, limit = far_owner()
    with pytest.raises(ValueError, match=name):
        set_resting_value(limit, name, value)
    assert (limit.influence, limit.resting) == (1, "")


def twin(*order):
    """Both bones stand at X = 50, and are leashed to 2 in this order."""
    rig = armature({name: upright(50, 0, 0) for name in ("Left", 'Ri"ght')})
    for name in order:
        leash(rig.pose.bones[name], radius=2)
        tether.stack(rig.pose.bones[name]).space = "WORLD"
    rig.animation_data_create()
    return rig


def reaches(rig, frame=1):
    return [x_at(bone, frame) for bone in rig.pose.bones]


def limit_of(rig, bone="Left"):
    return tether.stack(rig.pose.bones[bone]).constraints[0]


def twins_and_clip():
    first, second = twin("Left", 'Ri"ght'), twin('Ri"ght', "Left")
    action = clip(first, limit_of(first).geometry, "radius", {1: 5})
    assert_near(reaches(first), [5, 2])
    return first, second, action


def test_a_clip_plays_alike_on_a_twin_that_was_rigged_in_another_order():
    first, second, action = twins_and_clip()
    first.animation_data.action = None
    play(second, action)
    assert_near([reaches(first), reaches(second)], [[2, 2], [5, 2]])
    # Blender's own buttons and keying know the curve.
    assert [curve.data_path for curve in all_curves(action)] == [limit_of(second).geometry.path_from_id("radius")]
    assert not limit_of(second, 'Ri"ght').geometry.resting


def test_both_twins_play_it_at_once_through_keying_renames_and_a_reload(tmp_path):
    first, second, action = twins_and_clip()
    play(second, action)
    assert_near([reaches(first), reaches(second)], [[5, 2]] * 2)
    key(limit_of(second).geometry, "radius", {9: 7})
    assert_near([reaches(first, 9), reaches(second, 9)], [[7, 2]] * 2)
    assert len(all_curves(action)) == 1
    for rig in (first, second):
        limit_of(rig).name = "Tight"
        rig.data.bones["Left"].name = "Left.001"
    assert_near([reaches(first), reaches(second)], [[5, 2]] * 2)
    save_and_reload(tmp_path / "twins.blend")
    assert_near([reaches(each, 9) for each in bpy.data.objects if each.pose], [[7, 2]] * 2)


def test_a_rename_on_one_of_two_players_costs_neither_its_keys():
    first, _, action = twins_and_clip()
    play(alike := twin("Left", 'Ri"ght'), action)
    for name in ("Tight", "Tighter"):
        limit_of(first).name = name
        assert_near([reaches(first), reaches(alike)], [[5, 2]] * 2)


@pytest.mark.parametrize(("renamed", "is_alike"), [(0, False), (1, False), (1, True)])
def test_twins_whose_names_part_keep_their_keys(renamed, is_alike):
    *rigs, action = twins_and_clip()
    rigs[1] = twin("Left", 'Ri"ght') if is_alike else rigs[1]
    play(rigs[1], action)
    for rig, name in ((None, ""), (rigs[renamed], "Tight"), (rigs[renamed], "Tighter"), (rigs[1 - renamed], "Tighter")):
        if rig:
            limit_of(rig).name = name
        assert_near(list(map(reaches, rigs)), [[5, 2]] * 2)
        assert len(all_curves(action)) <= 2


def test_a_linked_clip_suits_a_twin_too(tmp_path):
    *_, action = twins_and_clip()
    bpy.data.libraries.write(str(tmp_path / "clips.blend"), {action})
    bpy.ops.wm.read_homefile(use_empty=True)
    rig = twin('Ri"ght', "Left")
    with bpy.data.libraries.load(str(tmp_path / "clips.blend"), link=True) as (there, here):
        here.actions = there.actions
    play(rig, here.actions[0])
    assert_near(reaches(rig), [5, 2])
    save_and_reload(tmp_path / "shot.blend")
    assert_near(reaches(bpy.data.objects["Rig"]), [5, 2])


def test_a_spare_clip_follows_names_that_are_swapped():
    first, _, action = twins_and_clip()
    first.animation_data.action = None
    left, right = first.data.bones
    left.name, right.name, left.name = "Other", "Left", 'Ri"ght'
    limit_of(first, 'Ri"ght').name = "Tight"
    play(first, action)
    assert_near(reaches(first), [5, 2])


@pytest.mark.parametrize("is_labelled", [True, False])
def test_a_key_whose_constraint_is_gone_acts_on_nothing(is_labelled):
    rig = twin("Left")
    action = clip(rig, limit_of(rig), "influence", {1: 0})
    if is_labelled:
        reaches(rig)
    rig.animation_data.action = None
    assert (LABELS in action) == is_labelled
    tether.remove(rig.pose.bones["Left"], limit_of(rig))
    leash(rig.pose.bones[1], radius=2)
    tether.stack(rig.pose.bones[1]).space = "WORLD"
    play(rig, action)
    assert_near(reaches(rig), [50, 2])


def test_a_new_constraint_in_the_place_of_a_keyed_one_takes_keys_of_its_own():
    owner, limit = far_owner()
    clip(owner, limit.geometry, "radius", {1: 5})
    x_at(owner, 1)
    tether.remove(owner, limit)
    limit = leash(owner, radius=3, name="Second")
    key(limit.geometry, "radius", {1: 4})
    assert_near(x_at(owner, 1), 4)
    owner.animation_data.action = None
    assert_near(x_at(owner, 1), 3)


def test_the_button_sets_one_component_or_a_menu():
    owner, limit = far_owner()
    for path, field in (("geometry.center", {"index": 1, "length": 4}), ("when", {"option": "DRAG"})):
        bpy.ops.tether.set_resting_value(holder=owner.session_uid, path=f"tether.slots[0].{path}", **field)
    assert (resting_value(limit.geometry, "center"), limit.when) == ((0, 4, 0), "DRAG")
