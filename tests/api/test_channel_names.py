"""Keyed settings have a name and a group in the animation editors."""

import bpy
import tether
from scenes import armature, empty, leash, save_and_reload, upright
from tether.addon.data.animation import curves_in


def channels(holder):
    """Each curve's group, and the name that the Graph Editor shows in brackets."""
    bpy.context.view_layer.update()
    curves = curves_in(holder.animation_data.action, holder.animation_data)
    return {(curve.group and curve.group.name, name_of(holder, curve)) for curve in curves}


def name_of(holder, curve):
    return holder.path_resolve(curve.data_path.rpartition(".")[0]).name


def test_a_bones_settings_join_its_own_channels_under_their_constraints_name(scene):
    rig = armature({'Ha"nd': upright(0, 0, 0), "Foot": upright(1, 0, 0)})
    hand, foot = rig.pose.bones['Ha"nd'], rig.pose.bones["Foot"]
    hand.keyframe_insert("location", group=hand.name)
    leash(hand, name="Leash").geometry.keyframe_insert("radius")
    tether.add(foot, "SNAP_TO_POINTS", points=[(0, 0, 0), (1, 0, 0)], name="Pegs").points[1].keyframe_insert("location")
    assert channels(rig) == {(hand.name, hand.name), (hand.name, "Leash"), ("Foot", "Pegs 2")}
    tether.stack(hand).constraints["Leash"].name = "Rope"
    assert (hand.name, "Rope") in channels(rig)


def test_an_objects_settings_share_a_group_and_the_users_own_grouping_stays(scene):
    owner = bpy.context.view_layer.objects.active = empty()
    leash(owner, name="Leash").keyframe_insert("influence", group="Mine")
    owner.tether.keyframe_insert("influence")
    assert channels(owner) == {("Mine", "Leash"), ("Tether", "Stack")}
    assert tether.problems(owner) == []


def test_a_muted_group_does_not_swallow_a_setting(scene):
    rig = armature({"Hand": upright(0, 0, 0)})
    hand = rig.pose.bones["Hand"]
    hand.keyframe_insert("location", group="Hand")
    curves_in(rig.animation_data.action, rig.animation_data)[0].group.mute = True
    leash(hand, name="Leash").keyframe_insert("influence")
    assert (None, "Leash") in channels(rig)


def test_a_library_is_saved_with_the_names_that_shots_will_key(scene, tmp_path):
    leash(empty("Owner"), name="Leash")
    save_and_reload(tmp_path / "library.blend")
    assert bpy.data.objects["Owner"].tether.constraints[0].geometry.name == "Leash"
