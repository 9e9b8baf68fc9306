"""A bake that cannot be done says why, and changes nothing. Also the operator, and linked rigs."""

import bpy
import pytest
import tether
from bake_support import character, cut_out_arm, keys_of, leashed, motion, skewed_limb, skinned_arm
from clip_files import as_library
from mathutils import Matrix
from scenes import armature, assert_near, cube, drive, empty, key, save_and_reload, upright
from tether.addon.api.bake.clips import bake_clips
from tether.addon.api.bake.unbake import unbake
from tether.addon.api.channel_names import name_groups
from tether.addon.data.animation import curves_in, played_actions, slot_in_use
from tether.addon.data.stacks import holders, stacks_in

pytestmark = pytest.mark.usefixtures("scene")


def values_of(struct):
    """Every plain property, and the name of whatever each pointer leads to."""
    found = {}
    for description in struct.bl_rna.properties:
        name = description.identifier
        if description.type == "POINTER" and name not in {"tether", "geometry"}:  # Reading these would make them.
            found[name] = getattr(getattr(struct, name), "name", None)
        elif description.type not in {"COLLECTION", "POINTER"} and not name.startswith("error_"):
            value = getattr(struct, name)
            is_matrix = isinstance(value, Matrix)
            found[name] = repr(value if is_matrix or not getattr(description, "is_array", False) else value[:])
    found.pop("bound_box", None)
    return found


def state_of_file(frame=4):
    bpy.context.evaluated_depsgraph_get() if frame is None else bpy.context.scene.frame_set(frame)
    data, structs = bpy.data, []
    for holder in holders(data.objects):
        name_groups(holder)  # Any update may do this.
    for each in data.objects:
        owners = [each, *(each.pose.bones if each.pose else ())]
        structs += [*owners, *(constraint for owner in owners for constraint in owner.constraints)]
        if animation := each.animation_data:
            structs += [animation, *animation.drivers, *animation.nla_tracks]
    structs += [*data.actions, *data.armatures, *(bone for each in data.armatures for bone in each.bones)]
    structs += [stack for holder in holders(data.objects) for *_, stack in stacks_in(holder)]
    played = [
        (
            action.name,
            slot_in_use(user),
            [[point.co[:] for point in c.keyframe_points] for c in curves_in(action, user)],
        )
        for each in data.objects
        for action, user in played_actions(each)
    ]
    stored = [
        {name for name, _ in each.items() if name.startswith("tether_")}
        for each in structs
        if isinstance(each, bpy.types.ID | bpy.types.PoseBone)
    ]
    # A value that was never set follows its default, so setting it to that is a change too.
    stored += [
        {name for name, _ in stack.items() if stack.is_property_set(name)}
        for holder in holders(data.objects)
        for *_, stack in stacks_in(holder)
    ]
    counts = [len(getattr(data, name)) for name in ("scenes", "node_groups", "lattices")]
    return [values_of(struct) for struct in structs], played, stored, counts, bpy.context.scene.frame_current


def busy_scene():
    """Owners that between them need every kind of edit."""
    (upper, lower, _), (rig, _) = cut_out_arm(empty("Root")), skinned_arm()
    upper.matrix_parent_inverse = Matrix.Translation((0, 0.1, 0))
    ball = leashed()
    animation = ball.animation_data
    animation.nla_tracks.new().strips.new("Below", 1, animation.action)
    animation.action_blend_type = "ADD"
    ball.constraints.new("TRACK_TO").target = rig
    drive(ball, "scale", rig, "scale.x", 0)
    return [ball, upper, lower, rig]


@pytest.mark.parametrize("share", [0.3, 0.7, 1.0])
def test_an_interrupted_bake_changes_nothing(share):
    owners = busy_scene()
    shown, before = motion(*owners, *owners[-1].pose.bones), state_of_file()

    def interrupt(done):
        if done >= share:
            assert ("Shear Upper" in bpy.data.objects) == (share > 0.5)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        tether.bake(owners, 1, 6, on_progress=interrupt)
    assert state_of_file(frame=None) == before
    assert_near(motion(*owners, *owners[-1].pose.bones), shown, 0)
    assert tether.bake(owners, 1, 6).error < 1e-4


@pytest.mark.parametrize("keep_skeleton", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.7])
def test_an_interrupted_second_bake_leaves_the_first(share, keep_skeleton):
    owners = busy_scene()
    tether.bake(owners, 1, 6)
    shown, before = motion(*owners, *owners[-1].pose.bones), state_of_file()
    with pytest.raises(KeyboardInterrupt):
        tether.bake(owners, 1, 6, on_progress=interrupt_at(share), keep_skeleton=keep_skeleton)
    assert state_of_file(frame=None) == before
    assert_near(motion(*owners, *owners[-1].pose.bones), shown, 0)


@pytest.mark.parametrize("keep_skeleton", [False, True])
@pytest.mark.parametrize("share", [0.3, 0.9])
def test_an_interrupted_bake_of_clips_changes_nothing(share, keep_skeleton):
    rig = character()
    before = state_of_file()
    with pytest.raises(KeyboardInterrupt):
        bake_clips(rig, keep_skeleton=keep_skeleton, on_progress=interrupt_at(share))
    assert state_of_file(frame=None) == before


def interrupt_at(share):
    def interrupt(done):
        if done >= share:
            raise KeyboardInterrupt

    return interrupt


def test_a_refusal_after_other_owners_got_their_helpers_changes_nothing():
    owners = busy_scene()
    skewed_limb([deformed := cube("Deformed", parent=owners[-1], parent_type="ARMATURE")])
    before = state_of_file()
    with pytest.raises(ValueError, match=r'"Deformed".*parent deforms it'):
        tether.bake([*owners, deformed], 1, 6)
    assert state_of_file(frame=None) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda owner: ("Ball", 1, 6), "owners must be a list"),
        (lambda owner: (None, 1, 6), "owners must be a list"),
        (lambda owner: ([owner, owner.data], 1, 6), "Object or a PoseBone"),
        (lambda owner: ([], 1, 6), "nothing to bake"),
        (lambda owner: ([empty()], 1, 6), "nothing to bake"),
        (lambda owner: ([gone := empty(), bpy.data.objects.remove(gone)][:1], 1, 6), "deleted"),
        (lambda owner: ([owner], 1.5, 6), "frame_start must be a whole number"),
        (lambda owner: ([owner], 1, "6"), "frame_end must be a whole number"),
        (lambda owner: ([owner], 1, 10**12), "frame_end must be a whole number from"),
        (lambda owner: ([owner], 6, 1), r"frame_end \(1\) is before frame_start \(6\)"),
        (lambda owner: ([owner], -1_000_000, 1_000_000), "20,000,010 keys, and the limit is 20,000,000"),
    ],
)
def test_bad_arguments(arguments, cause):
    owner = leashed()
    with pytest.raises(ValueError, match=cause):
        tether.bake(*arguments(owner))
    assert tether.stack(owner).enabled


def overflow(rig):
    for bone in rig.pose.bones:
        key(bone, "scale", {1: (1e30,) * 3})


def tweak(rig):
    track = rig.animation_data.nla_tracks[0]
    rig.animation_data.nla_tracks.active, track.select, track.strips[0].select = track, True, True
    rig.animation_data.use_tweak_mode = True


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda rig: setattr(rig.data, "pose_position", "REST"), "Rest Position"),
        (lambda rig: bpy.ops.object.mode_set(mode="EDIT"), "Edit Mode"),
        (lambda rig: setattr(rig.animation_data.nla_tracks[0], "is_solo", True), "soloed"),
        (tweak, "Tweak Mode"),
        (lambda rig: rig.pose.bones["bone"].keyframe_insert("rotation_mode"), "rotation mode"),
        (lambda rig: bpy.context.scene.collection.objects.unlink(rig), "not in the scene"),
        (overflow, "not finite at frame 1"),
    ],
)
def test_states_that_cannot_be_baked(spoil, cause):
    rig = armature({"top": upright(0, 0, 0), "bone": (*upright(0, 1, 0), "top")})
    leashed(rig.pose.bones["bone"])
    rig.animation_data.nla_tracks.new().strips.new("Below", 1, rig.animation_data.action)
    spoil(rig)
    with pytest.raises(ValueError, match=f'bone "bone" of "Rig".*{cause}'):
        tether.bake(rig, 1, 6)
    assert len(bpy.data.actions) == 1


def test_linked_owners_are_refused(tmp_path):
    leashed()
    with pytest.raises(ValueError, match="make a library override"):
        tether.bake(as_library(tmp_path / "library.blend", overridden=False)["Ball"], 1, 6)


def test_overrides_stay_baked_through_a_reload(tmp_path):
    cut_out_arm(empty("Root"))[0].matrix_parent_inverse = Matrix.Translation((0, 0.1, 0))
    rig = armature({"bone": upright(0, 0, 0)})
    for owner in (leashed(), leashed(rig.pose.bones[0])):
        copying = owner.constraints.new("COPY_LOCATION")
        copying.target, copying.use_offset = bpy.data.objects["Point 1"], True
        drive(owner, "location", rig, "scale.x", 0)

    def owners():
        objects = bpy.context.scene.objects
        return [objects["Ball"], objects["Upper"], objects["Lower"], objects["Rig"].pose.bones[0]]

    before = motion(*owners())
    as_library(tmp_path / "library.blend")
    assert tether.bake(owners(), 1, 6).error < 1e-4
    save_and_reload(tmp_path / "shot.blend")
    assert not any(tether.stack(owner).enabled for owner in owners())
    assert_near(motion(*owners()), before, 1e-4)
    unbake(owners())
    save_and_reload(tmp_path / "shot.blend")
    assert all(tether.stack(owner).enabled for owner in owners())
    assert_near(motion(*owners()), before, 1e-4)


def test_the_operator_bakes_the_selection_over_the_scenes_range(scene):
    chosen, other, plain = leashed(), leashed(cube("Other")), empty()
    assert not bpy.ops.tether.bake.poll()
    chosen.select_set(True)
    plain.select_set(True)
    scene.frame_start, scene.frame_end = 2, 5
    assert bpy.ops.tether.bake() == {"FINISHED"}
    assert (len(keys_of(chosen, "location")), tether.stack(other).enabled, plain.animation_data) == (4, True, None)
    with pytest.raises(RuntimeError, match="is before frame_start"):
        bpy.ops.tether.bake(frame_start=9)


def test_the_operator_in_pose_mode_is_one_undo_step():
    skinned_arm()
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="SELECT")

    def state():
        rig = bpy.data.objects["Rig"]
        return rig.mode, len(rig.pose.bones), tether.stack(rig.pose.bones["upper"]).enabled

    before = motion(bpy.data.objects["Rig"].pose.bones["hand"])
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    bpy.ops.tether.bake("EXEC_DEFAULT", True, frame_start=1, frame_end=6)
    assert state() == ("POSE", 5, False)
    for step, expected in ((bpy.ops.ed.undo, ("POSE", 3, True)), (bpy.ops.ed.redo, ("POSE", 5, False))):
        step()
        assert state() == expected
        assert_near(motion(bpy.data.objects["Rig"].pose.bones["hand"]), before, 1e-4)


@pytest.mark.parametrize("size", [0.01, 1, 5000])
@pytest.mark.parametrize("keep_skeleton", [False, True])
def test_the_operator_warns_of_an_error_that_shows_at_the_rigs_size(size, keep_skeleton, capfd):
    rig = character()
    rig.parent = bpy.data.objects["Ground"].parent = empty("Root", scale=(size,) * 3)
    rig.select_set(True)
    bpy.ops.tether.bake(frame_start=1, frame_end=6, keep_skeleton=keep_skeleton)
    assert ("Warning: Baked" in capfd.readouterr().out) == keep_skeleton
