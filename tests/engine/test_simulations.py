"""Each simulation equals the same scene with its owner keyed where it shows."""

import bpy
import numpy as np
import pytest
import simulation_scenes as sims
import tether
from render_scenes import make_linear
from scenes import armature, assert_near, empty, key, leash, rendered, save_and_reload, skin, upright
from simulation_scenes import FRAMES, build, cache_of, played, points_of
from tether.addon.api import cautions
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.frames import private_scene
from tether.addon.engine.helpers import anchors

pytestmark = pytest.mark.usefixtures("scene")
SIMULATIONS = [sims.cloth, sims.skinned_cloth, sims.soft_body, sims.struck_cloth, sims.rigid_body]
SIMULATIONS += [sims.particles, sims.skinned_particles, sims.blown_particles]
SHUFFLED = [3, 9, 5, 10, 2, 8, 1, 7, 4, 6]


def played_and_scrubbed(simulated):
    return np.concatenate([played(simulated), played(simulated, SHUFFLED)])


def baked(simulated):
    bpy.ops.ptcache.bake_all()
    return played(simulated, SHUFFLED)


def render(simulated):
    return np.array(list(rendered(FRAMES, simulated, read=points_of).values()))


def played_and_rendered(simulated):
    played(simulated, [*FRAMES, 1])
    return render(simulated)


def rendered_with_persistent_data(simulated):
    bpy.context.scene.render.use_persistent_data = True
    return render(simulated)


def assert_as_keyed(simulation, how, way):
    expected = way(build(simulation, "keyed"))
    assert_near(way(simulated := build(simulation, how)), expected, 1e-4)
    assert np.ptp(expected, axis=0).max() > 0.1
    return simulated


def is_warned(owner):
    return cautions.SEEN_LATE in cautions.cautions(TransformRef.of(owner), bpy.context.view_layer.depsgraph)


@pytest.mark.parametrize("how", ["limited", "following", "constrained natively"])
@pytest.mark.parametrize("simulation", SIMULATIONS)
def test_in_playback_and_the_cache_lasts(simulation, how):
    assert not cache_of(assert_as_keyed(simulation, how, played_and_scrubbed)).is_outdated


@pytest.mark.parametrize("way", [baked, played_and_rendered])
@pytest.mark.parametrize("simulation", SIMULATIONS)
def test_in_its_own_bake_and_rendered_from_its_cache(simulation, way):
    assert not cache_of(assert_as_keyed(simulation, "constrained natively", way)).is_outdated


@pytest.mark.parametrize("way", [render, rendered_with_persistent_data])
@pytest.mark.parametrize("simulation", [sims.skinned_cloth, sims.particles])
def test_stepped_by_a_render_which_leaves_the_carriers_as_they_were(simulation, way):
    assert_as_keyed(simulation, "limited", way)
    owner = bpy.data.objects["Rig"].pose.bones[0] if simulation is sims.skinned_cloth else bpy.data.objects["Sheet"]
    assert not owner.id_data.animation_data.drivers
    assert owner.constraints[-1].mute
    assert_near(owner.constraints[-1].inverse_matrix, np.eye(4), 0)


@pytest.mark.parametrize("mode", ["XYZ", "ZXY"])
def test_particles_born_between_frames_leave_a_turret_that_is_held_at_its_limit(mode):
    def turret(how):
        owner = empty("Owner", (1, 2, 0), rotation_mode=mode)
        limit = 0.6 if how == "keyed" else 9
        key(owner, "rotation_euler", {frame: (0, 0, min(0.3 * (frame - 1), limit)) for frame in range(12)})
        make_linear(owner)
        if how == "limited":
            tether.add(owner, "LIMIT_ROTATION", angle_min=[-0.6] * 3, angle_max=[0.6] * 3)
        return sims.spray(sims.sheet(location=(2, 0, 0), parent=owner))

    assert_as_keyed(turret, "limited", played)


@pytest.mark.parametrize("start", [2, -3], ids=["held throughout", "stopped between two frames"])
def test_particles_born_between_frames_leave_an_easing_emitter_where_a_native_limit_has_it(start):
    def emitter(how):
        key(owner := empty("Owner"), "location", {1: (0, start, 0), 10: (6, 6, 0)})
        bpy.context.scene.frame_set(1)  # Keying has left it in its last pose.
        if how == "limited":
            tether.add(owner, "KEEP_IN_VOLUME", geometry={"type": "BOX", "size": (99, 2, 2)})
        else:
            limit = owner.constraints.new("LIMIT_LOCATION")
            limit.use_min_y, limit.use_max_y, limit.min_y, limit.max_y = True, True, -1, 1
        return sims.spray(sims.sheet(parent=owner))

    assert_as_keyed(emitter, "limited", played)


def test_particles_born_on_whole_frames_from_an_emitter_that_is_limited_from_the_start():
    def emitter(how):
        settings = (made := sims.spray(sims.sheet())).particle_systems[0].settings
        settings.count, settings.object_factor = 18, 0.5
        sims.move(made, how)
        return made

    def all_places(made):
        played(made, [1, 2])
        particles = made.evaluated_get(bpy.context.view_layer.depsgraph).particle_systems[0].particles
        assert made.particle_systems[0].settings.count == len(particles) == 18
        return np.array([each.location[:] for each in particles])

    assert_as_keyed(emitter, "following", all_places)


@pytest.mark.parametrize("way", [played, render])
def test_particles_leave_an_emitter_that_is_held_still_against_keys_that_ease(way):
    def emitter(how):
        owner = empty("Owner", (1, 0, 0))
        if how == "limited":
            key(owner, "location", {1: (2, 0, 0), 10: (9, 0, 0)})
            leash(owner)
        (made := sims.spray(sims.sheet(parent=owner))).particle_systems[0].settings.object_factor = 0.5
        return made

    assert_as_keyed(emitter, "limited", way)


def test_a_rigid_body_does_not_strike_what_it_is_never_seen_to_touch():
    assert_near(np.ptp(played(build(sims.rigid_body, "limited", place=2.4)), axis=0), 0)


def test_an_edit_that_only_tether_carries_outdates_the_cache():
    def after_widening(is_played_first):
        simulated = build(sims.cloth, "following")
        before = played(simulated) if is_played_first else 0
        key(bpy.data.objects["Post"], "location", {6: (0, 1, 0)})
        bpy.context.view_layer.update()
        return before, played(simulated)

    before, after = after_widening(is_played_first=True)
    assert_near(after, after_widening(is_played_first=False)[1])
    assert np.abs(after - before).max() > 0.1


def test_an_edit_that_reaches_a_cloth_through_a_pose_outdates_its_cache():
    def cape(_how):
        sims.move(owner := empty("Owner"), "following")
        rig = armature({"Root": upright(0, 0, 0), "Bone": (*upright(0, 0, 0), "Root"), "Other": upright(0, 0, 1)})
        rig.pose.bones["Root"].constraints.new("COPY_LOCATION").target = owner
        for bone in rig.pose.bones:
            leash(bone, radius=9)
        skin(made := sims.sheet(), rig, {"Bone": range(16)})
        made.modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
        return made

    before = played(simulated := build(cape, "following"), [*FRAMES, *FRAMES])
    bpy.data.objects["Owner"].tether.constraints[0].geometry.radius = 2
    bpy.context.view_layer.update()
    assert_near(played(simulated)[-1, 0] - before[-1, 0], (1, 0, 0), 1e-4)


@pytest.mark.parametrize("simulation", [sims.particles, sims.cloth, sims.skinned_cloth])
def test_played_again_after_an_edit_that_changes_no_pose(simulation):
    def played_around_an_edit(simulated):
        played(simulated, [*FRAMES, 1])
        (simulated.parent or simulated.find_armature() or simulated).update_tag()
        bpy.context.view_layer.update()
        return played_and_scrubbed(simulated)

    assert not cache_of(assert_as_keyed(simulation, "limited", played_around_an_edit)).is_outdated


@pytest.mark.parametrize("is_persistent", [False, True])
@pytest.mark.parametrize("is_shared", [False, True], ids=["two owners", "one owner"])
def test_a_render_that_steps_particles_keeps_a_rigid_bodys_cache_until_an_edit(is_shared, is_persistent):
    ball, owner = build(sims.rigid_body, "keyed" if is_shared else "limited"), bpy.data.objects["Ram"]
    sims.move(car := empty("Car"), "limited")
    sims.spray(sims.sheet(parent=car))
    if is_shared:
        owner.animation_data_clear()
        owner.location, owner.parent, owner = (0, 0, 0), car, car
    bpy.context.scene.render.use_persistent_data = is_persistent
    expected = played(ball)[4:7]
    for _ in range(2):  # A shorter range cuts the particles' cache.
        assert_near(np.array([*rendered(range(5, 8), ball, read=points_of).values()])[:, 0], expected, 1e-4)
        bpy.context.view_layer.update()
        assert not cache_of(ball).is_outdated
    tether.stack(owner).constraints[0].geometry.radius = 0.2
    bpy.context.view_layer.update()
    assert cache_of(ball).is_outdated


@pytest.mark.parametrize("edit", ["limit", "target", "first key"])
@pytest.mark.parametrize("edited", [sims.particles, sims.cloth])
@pytest.mark.parametrize("simulation", [sims.skinned_cloth, sims.cloth, sims.particles, sims.rigid_body])
def test_an_edit_of_one_limit_keeps_the_caches_that_it_does_not_reach(simulation, edited, edit):
    kept, other = build(simulation, "limited"), edited("following")
    post = bpy.data.objects["Post"]
    post.animation_data_clear()
    expected = played(kept)[7]
    bpy.context.scene.frame_set(1)
    if edit == "limit":
        tether.stack(other.parent or other).constraints[0].geometry.radius = 0.2
    else:
        post.location.y = 1
        if edit == "first key":
            post.keyframe_insert("location")
    bpy.context.view_layer.update()
    assert not cache_of(kept).is_outdated
    assert not cache_of(other).info.startswith(str(len(FRAMES)))
    assert_near(played(kept, [8])[0], expected, 1e-4)


def test_in_a_crowd_an_edit_of_one_limit_keeps_the_cache_of_another(monkeypatch):
    monkeypatch.setattr(anchors, "ANCHORS_BEFORE_SHARING", 1)
    ball, other = build(sims.rigid_body, "limited"), sims.cloth("limited")
    played(ball)
    tether.stack(other.parent).constraints[0].geometry.radius = 0.2
    bpy.context.view_layer.update()
    assert not cache_of(ball).is_outdated


def test_an_unrelated_edit_keeps_the_cache():
    played(simulated := build(sims.skinned_cloth, "limited"))
    empty("Bystander").select_set(True)
    bpy.context.view_layer.update()
    assert not cache_of(simulated).is_outdated


def test_a_bake_lasts_through_saving_and_opening(tmp_path):
    expected = baked(build(sims.skinned_cloth, "limited"))
    save_and_reload(tmp_path / "baked.blend")
    assert_near(played(simulated := bpy.data.objects["Sheet"], SHUFFLED), expected)
    assert not cache_of(simulated).is_outdated


@pytest.mark.parametrize("is_override", [False, True])
def test_a_shots_cloth_on_a_librarys_rig(tmp_path, is_override):
    expected = played(build(sims.cloth, "keyed"))
    build(sims.cloth, "constrained natively")  # Its solve needs passes, and so the relay.
    bpy.data.objects.remove(bpy.data.objects["Sheet"])
    bpy.context.view_layer.update()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "rig.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "rig.blend"), link=True) as (_, linked):
        linked.objects = ["Owner"]
    bpy.context.scene.collection.objects.link(owner := linked.objects[0])
    owner = owner.override_create(remap_local_usages=True) if is_override else owner
    sims.sheet(parent=owner).modifiers.new("Cloth", "CLOTH").settings.vertex_group_mass = "Pin"
    for _ in range(2):
        bpy.ops.ed.undo_push()
    assert_near(played(bpy.data.objects["Sheet"]), expected, 1e-4)
    assert not cache_of(bpy.data.objects["Sheet"]).is_outdated
    bpy.ops.ed.undo()
    bpy.data.objects["Sheet"].update_tag()
    bpy.context.view_layer.update()
    assert_near(played(bpy.data.objects["Sheet"]), expected, 1e-4)


@pytest.mark.parametrize("way", [played, baked])
@pytest.mark.parametrize("simulation", [sims.particles, sims.soft_body])
def test_an_override_that_is_both_limited_and_simulated(tmp_path, simulation, way):
    def overridden(how):
        simulation(how)
        bpy.ops.wm.save_as_mainfile(filepath=(path := str(tmp_path / f"{how}.blend")))
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(path, link=True) as (_, linked):
            linked.objects = ["Sheet"]
        bpy.context.scene.collection.objects.link(linked.objects[0])
        return linked.objects[0].override_create(remap_local_usages=True)

    assert not is_warned(assert_as_keyed(overridden, "limited", way))


@pytest.mark.parametrize("is_bone", [False, True])
def test_the_first_particles_forget_a_pose_that_was_tried_and_never_keyed(is_bone):
    def emitter(how):
        owner = sims.carrier_for(made := sims.sheet(), is_bone)
        sims.move(owner, how)
        bpy.context.scene.frame_set(1)
        played(sims.spray(made), [*FRAMES, 1])
        if how == "limited":
            owner.location.y = 0.7
            assert points_of(made, bpy.context.evaluated_depsgraph_get())[0, 1] > 0.5
            bpy.context.scene.frame_set(2)
        return made

    assert not cache_of(assert_as_keyed(emitter, "limited", played_and_scrubbed)).is_outdated


def test_an_owner_that_follows_one_simulation_and_feeds_another_disturbs_neither_and_is_named():
    expected = played(build(sims.cloth, "keyed"))
    first = build(sims.cloth, "limited")
    leash(button := empty("Button", parent=first, parent_type="VERTEX", parent_vertices=(15, 0, 0)), radius=0.7)
    sims.sheet("Second", parent=button).modifiers.new("Cloth", "CLOTH")
    bpy.context.view_layer.update()
    assert_near(played(first), expected, 1e-4)
    assert [is_warned(owner) for owner in (first.parent, button)] == [False, True]


def test_an_owner_that_follows_a_rigid_body_is_shown_right_and_named():
    ball = build(sims.rigid_body, "keyed")
    leash(owner := empty("Owner", (-9, 0, 0)), ball)
    sims.sheet(parent=owner).modifiers.new("Cloth", "CLOTH")
    played(ball)
    assert_near((owner.matrix_world.translation - ball.matrix_world.translation).length, 1)
    assert is_warned(owner)


def test_without_a_simulation_nothing_is_made_or_sampled():
    build(sims.cloth, "limited")
    bpy.data.objects.remove(bpy.data.objects["Sheet"])
    leash(sims.sheet("Furry")).id_data.modifiers.new("Fur", "PARTICLE_SYSTEM").particle_system.settings.type = "HAIR"
    bpy.context.view_layer.update()
    assert not private_scene._samplers
    assert not bpy.data.objects["Owner"].tether.anchor.animation_data


@pytest.mark.parametrize("deleted", [["Post"], ["Owner"], ["Owner", "Post", "Sheet"]])
def test_deleting_and_then_changing_frame_raises_nothing(deleted):
    played(build(sims.cloth, "following"), [1, 2])
    bpy.data.batch_remove([bpy.data.objects[name] for name in deleted])
    bpy.context.scene.frame_set(3)
    assert bool(private_scene._samplers) == ("Owner" not in deleted)


def test_removing_the_last_constraint_leaves_no_helper_behind():
    owner = build(sims.cloth, "limited").parent
    tether.remove(owner, owner.tether.constraints[0])
    assert sorted(bpy.data.objects.keys()) == ["Owner", "Sheet"]
    assert not bpy.data.armatures


def turned_under(parent_kind, mode="XYZ", is_delta_keyed=False):
    """An emitter's parent, which swings past a limit of its rotation: Tether's, or in place of keys Blender's."""

    def emitter(how):
        owner = empty("Owner", (0.5, 0, 0), rotation_mode=mode)
        if parent_kind == "object":
            owner.parent = above = empty("Above", scale=(2, 0.5, 1))
        elif parent_kind == "bone":
            owner.parent, owner.parent_type, owner.parent_bone = armature({"B": upright(0, 0, 0)}), "BONE", "B"
            (above := owner.parent.pose.bones[0]).rotation_mode = "XYZ"
        if parent_kind:
            key(above, "rotation_euler", {1: (0, 0, 0), 10: (0.4, 0, 1.5)})
        if is_delta_keyed:
            key(owner, "delta_location", {1: (0, 0, 0), 10: (0, 2, 1)})
        if mode == "AXIS_ANGLE":
            key(owner, "rotation_axis_angle", {1: (0, 0.2, 1, 0), 10: (1.3, 0.2, 1, 0)})
        else:
            key(owner, "rotation_euler", {1: (0, 0, 0), 10: (0.2, 1.3, 0)})
        bpy.context.scene.frame_set(1)
        if how == "limited":
            tether.add(owner, "LIMIT_ROTATION", angle_min=[-0.5] * 3, angle_max=[0.5] * 3)
        else:
            limit = owner.constraints.new("LIMIT_ROTATION")
            limit.owner_space = "LOCAL" if parent_kind == "object" else "WORLD"
            if parent_kind == "bone":  # Blender's Local Space leaves the bone out.
                limit.owner_space, limit.space_object, limit.space_subtarget = "CUSTOM", owner.parent, "B"
            for axis in "xyz":
                for name, value in (("use_limit", True), ("min", -0.5), ("max", 0.5)):
                    setattr(limit, f"{name}_{axis}", value)
        made = sims.spray(sims.sheet(location=(1, 0, 0), parent=owner))
        made.particle_systems[0].settings.object_factor = 0.2
        return made

    return emitter


@pytest.mark.parametrize("way", [played, render])
@pytest.mark.parametrize("build_up", [("object",), ("bone",), (None, "AXIS_ANGLE"), (None, "XYZ", True)], ids=str)
def test_particles_born_between_frames_follow_a_limited_turn_however_the_emitter_is_built(build_up, way):
    assert_as_keyed(turned_under(*build_up), "limited", way)


@pytest.mark.parametrize("way", [played, baked])
@pytest.mark.parametrize("simulation", [each for each in SIMULATIONS if each is not sims.particles])
def test_an_owner_that_a_handler_edits_before_each_frame_is_seen_where_it_shows(simulation, way):
    """Blender itself starts an emitter afresh whenever it is edited."""

    def edit(scene, *_):
        bpy.data.objects[name].color[0] = scene.frame_current / 10

    found = []
    for how in ("keyed", "limited"):
        simulated = build(simulation, how)
        name = next(each.name for each in bpy.data.objects if each.animation_data and each.animation_data.action)
        bpy.app.handlers.frame_change_pre.insert(0, edit)
        found.append(way(simulated))
    assert_near(*found, 1e-4)
    holder = bpy.data.objects[name]
    assert (holder.pose.bones[0] if holder.pose else holder).constraints[-1].mute


@pytest.mark.parametrize("way", [render, rendered_with_persistent_data])
def test_particles_play_as_before_after_a_render_that_stepped_them(way):
    def emitter(how):
        sims.move(made := sims.sheet(location=(0, 0, 0)), how)
        made.delta_location.x = 2  # It is limited from the first frame on.
        return sims.spray(made)

    before = played(simulated := build(emitter, "limited"))
    played(simulated, [1])
    assert_near(way(simulated)[:, 0], before, 1e-4)
    assert_near(played(simulated), before, 1e-4)
