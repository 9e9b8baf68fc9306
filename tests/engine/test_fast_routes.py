"""Each shortcut of the solver shows what the plain route does, and is taken where it should be."""

import random

import bpy
import numpy as np
import pytest
import tether
from scenes import armature, assert_near, at_frame, codes, drive, empty, key, leash, position, rendered, upright
from tether.addon.engine.results.owner import plan_of
from tether.addon.engine.runtime.families import Family
from tether.addon.engine.solver.passes import Passes
from tether.addon.engine.solver.solver import Solver
from toolkit import benchmark_rigs as rigs

pytestmark = pytest.mark.usefixtures("scene")
FRAMES = (9, 20, 3, 9, 20, 33)


def plan():
    return plan_of(bpy.context.evaluated_depsgraph_get())


def assert_as_plain(owners, frames=FRAMES, tolerance=2e-5):
    fast = [at_frame(frame, *owners) for frame in frames]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Solver, "is_plain", True)
        plain = {frame: at_frame(frame, *owners) for frame in set(frames)}
    bpy.context.scene.frame_set(frames[0])
    assert_near(fast, [plain[frame] for frame in frames], tolerance)


def hopping_rig(links=5):
    """Controls that each hang from a bone which copies the control before, as in a generated rig."""
    bones = {}
    for link in range(links):
        bones[f"Copy {link}"] = upright(0, link, 0)
        bones[f"Control {link}"] = ((0, link + 1, 0), (0.3, link + 2, 0.2), f"Copy {link}")
    rig = armature(bones, rotation_euler=(1, 0, 0.3), scale=(0.5,) * 3)
    controls = [rig.pose.bones[f"Control {link}"] for link in range(links)]
    for link, control in enumerate(controls):
        if link:
            native = control.parent.constraints.new("COPY_TRANSFORMS")
            native.target, native.subtarget = rig, f"Control {link - 1}"
        control.rotation_mode = ("QUATERNION", "ZXY", "AXIS_ANGLE")[link % 3]
        control.bone.use_local_location = link != 2
        tether.add(control, "LIMIT_CONE", swing_max=(0.3, 0.5))
        leash(control, radius=0.2)
        rigs.sway(control, reach=0.3, angle=1.2)
    return rig, controls


@pytest.mark.parametrize(
    "build",
    [rigs.face_board, rigs.limbs, lambda on: rigs.chains(on, 3, 4, "LIMIT_ROTATION", limit_behaviour="ELASTIC")],
    ids=["face board", "limbs", "fingers"],
)
def test_a_mixed_rig_shows_what_the_plain_route_does(build):
    build(True)
    rig = bpy.data.objects["Rig"]
    rig.rotation_euler, rig.scale = (1, 2, 3), (-0.5, 0.5, 0.5)
    assert_as_plain(list(rig.pose.bones))
    assert [code for bone in rig.pose.bones for code in codes(bone)] == []


@pytest.mark.parametrize("seed", range(4))
def test_a_family_follows_random_edits_as_the_plain_route_does(seed, monkeypatch):
    rigs.chains(True, 2, 6, "LIMIT_CONE")
    bones, draw, composed = list(bpy.data.objects["Rig"].pose.bones), random.Random(seed), []
    compose = Family._compose
    monkeypatch.setattr(Family, "_compose", lambda *given: composed.append(compose(*given)) or composed[-1])
    for _ in range(6):
        bone = draw.choice(bones)
        bone.scale = draw.choice([(1, 1, 1), (1, 2, 0.5), (-1, 1, 1), (2, 2, 2)])
        bone.location = [draw.uniform(-1, 1) for _ in "xyz"]
        tether.stack(draw.choice(bones)).constraints[0].influence = draw.choice((0, 0.5, 1))
        assert_as_plain(bones, (9, 20), 1e-3)
    assert any(composed)


def test_a_family_recovers_from_a_flat_and_a_broken_bone():
    rigs.chains(True, 1, 9, "LIMIT_CONE")
    bones = list(bpy.data.objects["Rig"].pose.bones)
    before = at_frame(9, *bones)
    for scale in ((0, 1, 1), (np.nan, 1, 1)):
        bones[4].scale = scale
        assert_near(at_frame(9, *bones[:4]), before[:4])
        bones[4].scale = (1, 1, 1)
        assert_near(at_frame(9, *bones), before, 0)


@pytest.mark.parametrize("how", ["edited", "keyed"])
@pytest.mark.parametrize(
    ("part", "name", "value"),
    [("bone", "use_inherit_rotation", False), ("bone", "use_local_location", False), ("pose", "rotation_mode", "ZXY")],
)
def test_a_bones_setting_is_noticed_by_the_very_next_frame(part, name, value, how):
    rigs.chains(True, 1, 9, "LIMIT_ROTATION")
    bones = list(bpy.data.objects["Rig"].pose.bones)
    bones[4].rotation_mode, bones[4].rotation_euler, bones[4].location = "XYZ", (1.2, -1, 1.1), (0.3, 0.2, 0.1)
    bones[4].keyframe_insert("rotation_euler", frame=1)
    holder = bones[4].bone if part == "bone" else bones[4]
    if how == "keyed":
        for frame, each in ((10, getattr(holder, name)), (20, value)):
            setattr(holder, name, each)
            holder.keyframe_insert(name, frame=frame)
    at_frame(8)
    at_frame(9)
    if how == "edited":
        setattr(holder, name, value)
    assert_as_plain(bones, (20,))


def test_an_owner_is_not_solved_again_when_only_its_parent_moves(monkeypatch):
    kind, solved = tether.addon.data.registry.entries["LIMIT_CONE"].kind, []
    prepare = kind.prepare
    monkeypatch.setattr(kind, "prepare", lambda step: lambda pose: solved.append(1) or prepare(step)(pose))
    rigs.chains(True, 1, 9, "LIMIT_CONE")
    rig = bpy.data.objects["Rig"]
    before = at_frame(9, *rig.pose.bones)
    assert solved
    solved.clear()
    rig.location.x = 2
    assert_near(position(rig.pose.bones[-1]) - before[-1, :3, 3], (2, 0, 0))
    assert solved == []


def test_hops_through_native_constraints_take_one_pass_and_none_when_looped(monkeypatch):
    def passes_for(frame):
        calls.clear()
        bpy.context.scene.frame_set(frame)
        return sum(calls)

    calls, settle = [], Passes.settle
    monkeypatch.setattr(Passes, "settle", lambda self: calls.append(bool(self.untagged)) or settle(self))
    rig, controls = hopping_rig()
    assert len(plan().previews) == len(controls) - 1
    assert [passes_for(frame) for frame in (9, 20, 9, 20)] == [1, 1, 0, 0]
    assert len(plan().previews) == len(controls) - 1
    assert_as_plain(list(rig.pose.bones))
    seen = rendered((8, 9), *controls)
    assert_near(seen[9], at_frame(9, *controls))


def test_a_preview_leaves_the_evaluated_channels_and_later_passes_right():
    rig, controls = hopping_rig()
    shown = at_frame(9, *controls)
    evaluated = rig.evaluated_get(bpy.context.view_layer.depsgraph)
    for control in controls:
        assert evaluated.pose.bones[control.name].matrix_basis == control.matrix_basis
    rig.tether.anchor.update_tag()
    assert_near([position(control) for control in controls], shown[:, :3, 3])


def test_a_preview_notices_a_mirror_that_leaves_the_matrix_as_it_is():
    rig, controls = hopping_rig()
    rig.animation_data_clear()
    cone, controls[3].rotation_quaternion = tether.stack(controls[3]).constraints[0], (1, 0, 0, 0)
    cone.twist_min, cone.twist_max = -0.2, 0.3
    before = at_frame(9, controls[3])
    controls[3].rotation_quaternion, controls[3].scale = (0, 0, 1, 0), (-1, 1, -1)
    mirrored = at_frame(9, controls[3])
    controls[3].rotation_quaternion, controls[3].scale = (1, 0, 0, 0), (1, 1, 1)
    assert np.abs(mirrored - before).max() > 0.1
    assert_near(at_frame(9, controls[3]), before)


@pytest.mark.parametrize("variable", ["path", "transform space"])
def test_a_driver_that_reads_channels_never_sees_a_preview(variable):
    rig, controls = hopping_rig()
    reader = empty("Reader")
    driver = drive(reader, "location", rig, controls[3].path_from_id("location") + "[0]", 0)
    if variable == "transform space":
        driver.variables[0].type = "TRANSFORMS"
        target = driver.variables[0].targets[0]
        target.id, target.bone_target, target.transform_space = rig, controls[3].name, "TRANSFORM_SPACE"
    for frame in FRAMES:
        assert_near(at_frame(frame, reader)[0, 0, 3], controls[3].location.x)
    assert controls[3].name not in [each.ref.bone for each in plan().previews]


def test_a_preview_that_blender_does_not_bear_out_is_given_up():
    rig, controls = hopping_rig()
    controls[0].scale, controls[1].bone.inherit_scale = (3, 3, 3), "NONE"
    assert_as_plain(list(rig.pose.bones))
    assert controls[1].name not in [each.ref.bone for each in plan().previews]


def test_a_tie_that_a_key_turns_on_gives_a_new_plan_and_no_preview_is_given_up():
    _, controls = hopping_rig()
    beacon, tie = empty("Beacon"), controls[4].parent.constraints.new("COPY_LOCATION")
    leash(beacon, radius=0.1)
    key(beacon, "location", {8: (1, 0, 0), 10: (0, 1, 0)})
    tie.target, tie.influence = beacon, 0
    key(tie, "influence", {9: 0, 10: 1})
    for frame in (7, 8):  # A plan's first look at a copy reads every condition anyway.
        at_frame(frame)
    first, count = plan(), len(plan().previews)
    fast = at_frame(10, *controls)
    assert plan() is not first
    assert len(plan().previews) == count
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Solver, "is_plain", True)
        assert_near(fast, at_frame(10, *controls))


def test_a_keyed_menu_is_noticed_on_a_checked_rig_where_nothing_else_changes():
    rig, controls = hopping_rig()
    rig.animation_data_clear()
    limit, controls[4].location = tether.stack(controls[4]).constraints[1], (0.1, 0, 0)
    for frame, region in ((9, "INSIDE"), (10, "OUTSIDE")):
        limit.region = region
        limit.keyframe_insert("region", frame=frame)
    *_, inside, outside = (at_frame(frame, controls[4])[0, :3, 3] for frame in (7, 8, 9, 10))
    assert plan().needs_checks
    assert_near(np.linalg.norm(outside - inside), 0.1 * rig.scale.x)


def test_an_unrelated_object_keeps_the_plan_and_each_related_edit_ends_it():
    owner, target = empty("Owner", (5, 0, 0)), empty("Target")
    limit = leash(owner, target)
    first = plan()
    root = empty("Root", (0, 0, 0))
    assert plan() is first
    root.location.x, target.parent = 1, root
    assert_near(position(owner), (2, 0, 0))
    key(limit.geometry, "radius", {1: 1, 2: 2})
    assert_near([at_frame(frame, owner)[0, 0, 3] for frame in (1, 2)], (2, 3))
    target.constraints.new("COPY_LOCATION").target = empty("Far", (9, 0, 0))
    assert_near(position(owner), (7, 0, 0))
    target.constraints.clear()
    assert_near(position(owner), (3, 0, 0))
    target.users_collection[0].objects.unlink(target)
    assert codes(owner) == ["MISSING_TARGET"]


def test_one_owner_among_many_moving_objects_follows_its_keys_and_edits():
    for number in range(120):
        key(empty(f"Mover {number}"), "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    owner = empty("Owner")
    limit = leash(owner)
    key(owner, "location", {1: (5, 0, 0), 2: (0, 5, 0)})
    key(limit.geometry, "radius", {1: 1, 2: 2})
    assert_near([at_frame(frame, owner)[0, :3, 3] for frame in (1, 2)], [(1, 0, 0), (0, 2, 0)])


def test_a_keyed_snap_point_moves_on_its_frame():
    owner = empty("Owner")
    snap = tether.add(owner, "SNAP_TO_POINTS", points=[(9, 9, 9), (1, 0, 0)])
    key(snap.points[1], "location", {1: (1, 0, 0), 2: (0, 2, 0)})
    assert_near([at_frame(frame, owner)[0, :3, 3] for frame in (2, 1)], [(0, 2, 0), (1, 0, 0)])


def test_an_owner_with_native_constraints_takes_one_pass_while_it_moves_and_none_at_rest(monkeypatch):
    owner, target = empty("Owner"), empty("Target")
    owner.constraints.new("COPY_LOCATION").target = target
    leash(owner)
    key(target, "location", {1: (5, 0, 0), 6: (0, 5, 0)})
    for frame in (1, 2):
        at_frame(frame, owner)
    calls, settle = [], Passes.settle
    monkeypatch.setattr(Passes, "settle", lambda self: calls.append(bool(self.untagged)) or settle(self))
    for frame in (3, 4, 5):
        assert_near(at_frame(frame, owner)[0, :3, 3], target.location.normalized())
    assert sum(calls) == 3
    target.animation_data_clear()
    for frame in (6, 7, 8, 9):
        calls.clear()
        assert_near(at_frame(frame, owner)[0, :3, 3], target.location.normalized())
    assert not any(calls)
