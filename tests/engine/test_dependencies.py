"""Order of solving, through everything that can tie one owner to another, and the loops that makes possible."""

from itertools import pairwise

import bpy
import numpy as np
import pytest
import tether
from scenes import (
    armature,
    assert_near,
    at_frame,
    codes,
    cube,
    drive,
    empty,
    key,
    leash,
    link,
    mesh,
    position,
    rendered,
    shown,
    shown_vertices,
    skin,
    upright,
)
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.graph.parenting import read_local_frame
from tether.addon.engine.graph.schedule import Schedule
from tether.addon.engine.results.owner import inspect, plan_of

pytestmark = pytest.mark.usefixtures("scene")
FLOOR = [(-9, -9, 0), (9, -9, 0), (9, 9, 0), (-9, 9, 0)], [(0, 1, 2, 3)]


@pytest.fixture(autouse=True, params=["derived", "learned"])
def dependencies(request, monkeypatch):
    """Every test runs a second time with nothing derived, so that all has to be found by checking."""
    monkeypatch.setattr(Schedule, "derives_dependencies", request.param == "derived")
    return request.param


# A loop that moves nothing, or that stands still, can only be derived.
only_derived = pytest.mark.parametrize("dependencies", ["derived"], indirect=True)


def held_back(name="Held"):
    """Keyed far up, but held at a height of 1 on frame 1 and of 2 on frame 2."""
    owner = empty(name, (0, 0, 50))
    key(leash(owner).geometry, "radius", {1: 1, 2: 2})
    return owner


def on_surface(owner, surface):
    return tether.add(owner, "KEEP_ON_SHAPE", geometry={"type": "MESH", "object": surface})


def heights(owner):
    return [at_frame(frame, owner)[0, 2, 3] for frame in (2, 1, 2)]


def test_an_owner_with_native_constraints_takes_their_result_as_input():
    owner = empty("Owner")
    leash(owner, radius=0, influence=0.5)
    owner.constraints.new("COPY_LOCATION").target = held_back()
    assert_near(heights(owner), (1, 0.5, 1))
    assert [constraint.type for constraint in owner.constraints] == ["COPY_LOCATION", "CHILD_OF"]


def test_a_driver_carries_a_result_into_channels():
    owner = empty("Owner")
    leash(owner, radius=0, influence=0.5)
    drive(owner, "location", held_back(), "matrix_world[3][2]", 2)
    assert_near(heights(owner), (1, 0.5, 1))


def test_a_driver_carries_a_result_into_a_setting_through_a_custom_property():
    between = empty("Between")
    between["height"] = 0.0
    variable = drive(between, '["height"]', held_back(), "").variables[0]
    variable.type, variable.targets[0].transform_type = "TRANSFORMS", "LOC_Z"
    owner = empty("Owner", (0, 0, 9))
    drive(leash(owner).geometry, "radius", between, '["height"]')
    assert_near(heights(owner), (2, 1, 2))


def test_a_hook_carries_a_result_into_a_surface():
    floor, owner = mesh("Floor", *FLOOR), empty("Owner", (0, 0, 9))
    on_surface(owner, floor)
    hook = floor.modifiers.new("Hook", "HOOK")
    hook.object = held_back()
    hook.vertex_indices_set(range(4))
    hook.matrix_inverse.identity()
    assert_near(heights(owner), (2, 1, 2))


def test_geometry_nodes_carry_a_result_into_a_surface():
    floor, owner = mesh("Floor", *FLOOR), empty("Owner", (0, 0, 9))
    on_surface(owner, floor)
    tree = bpy.data.node_groups.new("Lift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    socket = tree.interface.new_socket("Object", socket_type="NodeSocketObject")
    kinds = "NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeSetPosition", "NodeGroupOutput"
    source, info, lift, result = map(tree.nodes.new, kinds)
    tree.links.new(source.outputs["Geometry"], lift.inputs["Geometry"])
    tree.links.new(source.outputs["Object"], info.inputs["Object"])
    tree.links.new(info.outputs["Location"], lift.inputs["Offset"])
    tree.links.new(lift.outputs[0], result.inputs[0])
    modifier = floor.modifiers.new("Lift", "NODES")
    modifier.node_group = tree
    if hasattr(modifier, "properties"):
        getattr(modifier.properties.inputs, socket.identifier).value = held_back()
    else:
        modifier[socket.identifier] = held_back()
    assert_near(heights(owner), (2, 1, 2))


def test_a_bone_stays_on_a_mesh_that_its_own_armature_skins(dependencies):
    rig = armature({"Floor": upright(0, 0, 0), "Rider": upright(0, 0, 9)})
    floor, bones = mesh("Floor", *FLOOR), rig.pose.bones
    skin(floor, rig, {"Floor": range(4)})
    bones["Floor"].location.z = 50
    key(leash(bones["Floor"]).geometry, "radius", {1: 1, 2: 2})
    on_surface(bones["Rider"], floor)
    assert_near(heights(bones["Rider"]), (2, 1, 2))
    floor.vertex_groups.new(name="Rider")
    assert codes(bones["Rider"]) == ["DEPENDENCY_LOOP"] * (dependencies == "derived")


def ik_arm():
    rig = armature(
        {
            "Upper": ((0, 0, 0), (0.1, 0, 2)),
            "Lower": ((0.1, 0, 2), (0, 0, 4), "Upper", True),
            "Hand": ((0, 0, 4), (0, 0, 5), "Lower", True),
            "Goal": upright(0, 0, 0),
        }
    )
    solver = rig.pose.bones["Lower"].constraints.new("IK")
    solver.target, solver.subtarget, solver.chain_count = rig, "Goal", 2
    return rig, solver


def test_ik_follows_a_constrained_goal_and_is_followed_on_the_same_frame():
    rig, _ = ik_arm()
    rig.pose.bones["Goal"].location.z = 50
    key(leash(rig.pose.bones["Goal"]).geometry, "radius", {1: 1, 2: 2})
    follower = empty("Follower")
    leash(follower, rig.pose.bones["Hand"], 0)
    assert_near(heights(follower), (2, 1, 2), 1e-3)


def test_a_bone_in_an_ik_chain_is_reported_only_while_ik_is_on():
    rig, solver = ik_arm()
    upper = rig.pose.bones["Upper"]
    upper.location.x = 5
    leash(upper)
    key(solver, "influence", {1: 1, 2: 0})
    bpy.context.scene.frame_set(1)
    assert codes(upper) == ["IK_OVERRIDE"]
    assert_near(np.linalg.norm(at_frame(2, upper)[0, :3, 3]), 1)
    assert codes(upper) == []


def test_a_connected_bone_is_reported_when_it_would_have_to_move():
    bone = armature({"A": upright(0, 0, 0), "B": (*upright(0, 1, 0), "A", True)}).pose.bones["B"]
    constraint = leash(bone)
    assert codes(bone) == []
    constraint.geometry.center = (5, 0, 0)
    assert codes(bone) == ["CONNECTED_BONE"]
    assert_near(position(bone), (0, 1, 0))


def test_rest_position_shows_and_gives_the_rest_pose():
    rig = armature({"Bone": upright(0, 0, 0)})
    bone, follower = rig.pose.bones["Bone"], empty("Follower")
    tether.add(bone, "HOLD_POSITION", position=(1, 2, 3))
    leash(follower, bone, 0)
    for pose, expected in (("POSE", (1, 2, 3)), ("REST", (0, 0, 0)), ("POSE", (1, 2, 3))):
        rig.data.pose_position = pose
        assert_near([position(bone), position(follower)], [expected, expected])


@pytest.mark.parametrize(
    "setting", [("inherit_scale", "NONE"), ("inherit_scale", "ALIGNED"), ("use_inherit_rotation", False)]
)
def test_a_bone_that_inherits_only_in_part_is_held_where_that_location_puts_it(setting):
    rig = armature({"Parent": ((0, 0, 0), (1, 1, 0)), **dict.fromkeys("AB", ((1, 2, 3), (1, 3, 4), "Parent"))})
    parent, owner, control = (rig.pose.bones[name] for name in ("Parent", "A", "B"))
    parent.rotation_quaternion, parent.scale = (0.8, 0.2, 0.4, 0.4), (2, 2, 2)
    owner.location, control.location = (1, 3, 0), (0, 1, 0)
    tether.add(owner, "HOLD_POSITION", position=(0, 1, 0))
    shown(owner)
    for bone in (owner, control):
        setattr(bone.bone, *setting)
    assert_near(shown(owner), shown(control))


@pytest.mark.parametrize("scale", [(1, 1, 1), (2, 2, 2), (1, 2, 3), (-1, 1, 1)])
@pytest.mark.parametrize("inherit_scale", ["FULL", "FIX_SHEAR", "ALIGNED", "AVERAGE", "NONE", "NONE_LEGACY"])
def test_a_bones_computed_input_is_the_pose_that_blender_gives_it(inherit_scale, scale):
    names = {f"{turns} {local}": (turns, local) for turns in (True, False) for local in (True, False)}
    rig = armature({"Parent": ((0, 0, 0), (1, 1, 0))} | dict.fromkeys(names, ((1, 2, 3), (2, 3, 5), "Parent")))
    rig.rotation_euler, rig.scale = (0.1, 0.2, 0.3), (1, -2, 0.5)
    for bone in rig.pose.bones:
        bone.location, bone.rotation_quaternion, bone.scale = (1, 2, -1), (0.8, 0.2, 0.4, 0.4), scale
        bone.bone.inherit_scale = inherit_scale
        bone.bone.use_inherit_rotation, bone.bone.use_local_location = names.get(bone.name, (True, False))
    expected = [shown(bone) for bone in rig.pose.bones]
    for bone in rig.pose.bones:
        tether.add(bone, "FREE_ROTATION")
    depsgraph = bpy.context.evaluated_depsgraph_get()
    assert_near([inspect(TransformRef.of(bone), depsgraph).input for bone in rig.pose.bones], expected, 1e-4)


@pytest.mark.parametrize("parenting", ["OBJECT", "BONE", "VERTEX", "VERTEX_3", "PATH"])
def test_local_space_is_the_frame_of_the_channels_under_any_parent(parenting):
    if parenting == "BONE":
        parent = armature({"Bone": ((0, 0, 0), (1, 1, 0))})
    elif parenting == "PATH":
        bpy.ops.curve.primitive_bezier_circle_add()
        parent = bpy.context.object
        parent.data.use_path, parent.data.eval_time = True, 30
    else:
        parent = cube("Parent")
    parent.location, parent.rotation_euler, parent.scale = (1, 2, 3), (0.2, 0.4, 0.6), (1, -2, 3)
    owner, control = empty("Owner", (0, 3, 0), parent=parent), empty("Control", (0, 1, 0), parent=parent)
    for child in (owner, control):
        child.parent_type = parenting.replace("PATH", "OBJECT")
        child.parent_bone, child.parent_vertices = "Bone", (0, 1, 2)
        child.matrix_parent_inverse.translation = (1, 0, 0)
    leash(owner)
    assert_near(shown(owner), shown(control))


@pytest.mark.parametrize("tie", ["self", "mutual", "child", "native", "driver"])
def test_a_loop_is_reported_and_passes_its_input_on(tie, dependencies):
    owner, other = empty("Owner", (5, 0, 0)), empty("Other", (-9, 0, 0))
    looping = leash(owner, owner if tie == "self" else other, name="Looping")
    if tie == "mutual":
        leash(other, owner)
    elif tie == "child":
        other.parent = owner
    elif tie == "native":
        other.constraints.new("COPY_ROTATION" if dependencies == "derived" else "CHILD_OF").target = owner
    elif tie == "driver":
        drive(looping.geometry, "radius", owner, "matrix_world[3][0]")
    leash(owner, radius=4)
    assert [(problem.code, problem.constraint) for problem in tether.problems(owner)] == [
        ("DEPENDENCY_LOOP", "Looping")
    ]
    assert_near(position(owner), (4, 0, 0))


def test_two_constraints_that_take_turns_make_no_loop():
    left, right = empty("Left", (-5, 0, 0)), empty("Right", (5, 0, 0))
    key(leash(left, right), "enabled", {1: True, 2: False})
    key(leash(right, left), "enabled", {1: False, 2: True})
    assert_near(at_frame(1, left, right)[:, 0, 3], (4, 5))
    assert_near(at_frame(2, left, right)[:, 0, 3], (-5, -4))
    assert codes(left) == codes(right) == []


def test_a_keyed_menu_switches_on_its_frame():
    owner = empty("Owner", (0, 0, 0.5))
    key(leash(owner), "region", {1: "INSIDE", 2: "ON_SURFACE"})
    assert_near(heights(owner), (1, 0.5, 1))


def test_a_switch_fades_constraints_and_needs_no_constraints_itself():
    rig = armature({"Owner": upright(0, 0, 0), "Slider": (*upright(0, 1, 0), "Owner")})
    owner, slider = rig.pose.bones["Owner"], rig.pose.bones["Slider"]
    tether.add(owner, "HOLD_POSITION", position=(0, 0, 8), switch=slider, influence=0.5)
    assert_near(position(owner), (0, 0, 4))
    key(tether.stack(slider), "influence", {1: 0.25, 2: 0.5})
    assert_near(heights(owner), (2, 1, 2))


def hide(hidden, how):
    if how in {"hide_viewport", "hide_render"}:
        setattr(hidden, how, True)
    elif how == "keyed":
        key(hidden, "hide_viewport", {0: False, 1: True})
    else:
        collection = bpy.data.collections.new("Away")
        bpy.context.scene.collection.children.link(collection)
        hidden.users_collection[0].objects.unlink(hidden)
        collection.objects.link(hidden)
        if how == "excluded":
            bpy.context.view_layer.layer_collection.children[collection.name].exclude = True
        else:
            collection.hide_viewport = True


@pytest.mark.parametrize("how", ["hide_viewport", "keyed", "excluded", "collection"])
@pytest.mark.parametrize("target", ["owner", "bone", "mesh", "shared geometry"])
def test_a_hidden_target_is_still_followed(target, how):
    owner = empty("Owner", (0, 0, 9))
    if target == "owner":
        leash(owner, hidden := held_back(), 0)
    elif target == "bone":
        hidden = armature({"Bone": upright(0, 0, 0)})
        key(hidden.pose.bones["Bone"], "location", {1: (0, 0, 1), 2: (0, 0, 2)})
        leash(owner, hidden.pose.bones["Bone"], 0)
    elif target == "mesh":
        hidden = mesh("Floor", *FLOOR)
        lift = hidden.modifiers.new("Lift", "DISPLACE")
        lift.mid_level = 0
        key(lift, "strength", {1: 1, 2: 2})
        on_surface(owner, hidden)
    else:
        hidden = empty("Shared")
        key(hidden.tether.geometry, "radius", {1: 1, 2: 2})
        tether.add(owner, "KEEP_IN_VOLUME", source="SHARED", target=hidden)
    hide(hidden, how)
    assert_near(heights(owner), (2, 1, 2))


@pytest.mark.parametrize("how", ["hide_viewport", "keyed", "excluded"])
def test_a_hidden_owner_still_moves_its_child(how):
    owner = held_back()
    child = empty("Child", parent=owner)
    hide(owner, how)
    assert_near(heights(child), (2, 1, 2))


def test_problems_reaches_a_hidden_owner():
    owner = empty("Owner", hide_viewport=True)
    tether.add(owner, "KEEP_IN_VOLUME", source="TARGET")
    assert codes(owner) == ["MISSING_TARGET"]
    assert not bpy.data.node_groups


def test_an_instanced_owner_is_solved():
    owner, collection = held_back(), bpy.data.collections.new("Rig")
    bpy.context.scene.collection.objects.unlink(owner)
    collection.objects.link(owner)
    link("Instance", location=(0, 0, 10), instance_type="COLLECTION", instance_collection=collection)
    for frame in (2, 1):
        bpy.context.scene.frame_set(frame)
        instances = bpy.context.view_layer.depsgraph.object_instances
        assert_near([each.matrix_world[2][3] for each in instances if each.is_instance], [10 + frame])


def test_what_an_earlier_handler_moves_is_followed_on_the_same_frame():
    owner, target = empty("Owner"), empty("Target")
    leash(owner, target, 0)

    def move_target(scene, _depsgraph):
        target.location.z = scene.frame_current

    bpy.app.handlers.frame_change_post.insert(0, move_target)
    try:
        assert_near(heights(owner), (2, 1, 2))
    finally:
        bpy.app.handlers.frame_change_post.remove(move_target)


def test_a_later_handler_still_sees_what_was_updated():
    owner, bystander, seen = empty("Owner"), empty("Bystander"), []
    leash(owner, radius=0, influence=0.5)
    owner.constraints.new("COPY_LOCATION").target = held_back()
    key(bystander, "location", {1: (0, 0, 0), 2: (1, 0, 0)})
    heights(owner)

    def look(_scene, depsgraph):
        seen.extend(update.id.name for update in depsgraph.updates if update.is_updated_transform)

    bpy.app.handlers.frame_change_post.append(look)
    try:
        at_frame(1, owner)
    finally:
        bpy.app.handlers.frame_change_post.remove(look)
    assert "Bystander" in seen


@pytest.mark.parametrize("switch", ["influence", "enabled", "weight"])
@only_derived
def test_a_native_constraint_makes_a_loop_only_while_it_is_on(switch):
    owner, rig = empty("Owner", (0, 0, 9)), armature({"Hand": upright(0, 0, 0)})
    follower = empty("Follower")
    leash(owner, follower)
    rig.parent = owner
    native = follower.constraints.new("ARMATURE")
    target = native.targets.new()
    target.target, target.subtarget = rig, "Hand"
    key(target if switch == "weight" else native, switch, {1: False, 2: True})
    for frame in (1, 2, 1, 2):
        assert_near(at_frame(frame, owner)[0, 2, 3], 1 if frame == 1 else 9)
        assert codes(owner) == ["DEPENDENCY_LOOP"] * (frame - 1)


def test_a_native_constraint_that_comes_on_is_followed_on_that_frame():
    owner, follower = empty("Owner", (0, 0, 9)), empty("Follower")
    leash(owner, follower, 0)
    native = follower.constraints.new("COPY_LOCATION")
    native.target = held_back()
    key(native, "influence", {1: 0, 2: 1})
    assert_near([at_frame(frame, owner)[0, 2, 3] for frame in (1, 2, 1, 2)], (0, 2, 0, 2))


def test_scrubbing_an_animated_instance_keeps_the_plan_and_parenting_does_not():
    owner, collection = held_back(), bpy.data.collections.new("Rig")
    key(cube("Spinner", collection=collection), "location", {1: (0, 0, 0), 9: (1, 0, 0)})
    link("Instance", instance_type="COLLECTION", instance_collection=collection)
    bystander = empty("Bystander", (0, 0, 5))
    plan = plan_of(bpy.context.evaluated_depsgraph_get())
    bpy.context.scene.frame_current = 2
    assert_near(position(owner), (0, 0, 2))
    assert plan_of(bpy.context.view_layer.depsgraph) is plan
    owner.parent = bystander
    assert_near(position(owner), (0, 0, 7))


def test_a_simulation_zone_sees_the_correction_of_its_own_frame():
    tree = bpy.data.node_groups.new("Climb", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("SimulationInput", "SetPosition", "SimulationOutput", "ObjectInfo")
    start, lift, end, info = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds)
    start.pair_with_output(end)
    for source, sink in pairwise(
        (tree.nodes.new("NodeGroupInput"), start, lift, end, tree.nodes.new("NodeGroupOutput"))
    ):
        tree.links.new(source.outputs["Geometry"], sink.inputs["Geometry"])
    tree.links.new(info.outputs["Location"], lift.inputs["Offset"])
    info.inputs["Object"].default_value = held_back()
    climber = mesh("Climber", [(0, 0, 0)])
    climber.modifiers.new("Climb", "NODES").node_group = tree
    for frame, total in ((1, 1), (2, 3), (3, 5)):
        bpy.context.scene.frame_set(frame)
        assert_near(shown_vertices(climber), [(0, 0, total)])


@pytest.mark.parametrize("parenting", ["NONE", "OBJECT", "BONE"])
def test_the_frame_of_a_flat_objects_channels_is_that_of_a_sibling_at_rest(parenting):
    rig = armature({"Bone": ((0, 0, 0), (1, 1, 0))}, location=(1, 2, 3), scale=(1, -2, 3))
    flat, sibling = empty("Flat", (4, 5, 6), scale=(1, 0, 1)), empty("Sibling")
    for child in (flat, sibling):
        if parenting != "NONE":
            child.parent, child.parent_type, child.parent_bone = rig, parenting, "Bone"
        child.matrix_parent_inverse.translation = (1, 0, 0)
    evaluated = flat.evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert_near(read_local_frame(TransformRef(flat), evaluated), shown(sibling))


@pytest.mark.parametrize("mode", ["custom property of data", "context"])
def test_a_route_that_nothing_derives_is_right_on_every_frame_and_in_a_render(mode):
    owner, target, source = empty("Owner", (0, 0, 9)), link("Target", bpy.data.cameras.new("Target")), held_back()
    leash(owner, target, 0)
    if mode == "custom property of data":
        target.data["p"] = 0.0
        drive(target.data, '["p"]', source, "matrix_world[3][2]")
        drive(target, "location", target, 'data["p"]', 2)
    else:
        bpy.context.scene.camera = camera = link("Camera", bpy.data.cameras.new("Camera"), parent=source)
        variable = drive(target, "location", camera, "", 2).variables[0]
        variable.type = "CONTEXT_PROP"
        variable.targets[0].data_path = "camera.matrix_world[3][2]"
    assert_near(heights(owner), (2, 1, 2))
    assert_near([poses[0, 2, 3] for poses in rendered((1, 2), owner).values()], (1, 2))
    assert codes(owner) == []


def test_a_hidden_loop_is_reported_until_it_is_opened():
    owner, target = empty("Owner", (0, 0, 9)), link("Target", bpy.data.cameras.new("Target"))
    leash(owner, target)
    target.data["p"] = 0.0
    drive(target.data, '["p"]', owner, "matrix_world[3][2]")
    driver = drive(target, "location", target, 'data["p"]', 2)
    driver.type, driver.expression = "SCRIPTED", "var / 2"
    assert_near(heights(owner), (9, 9, 9))
    assert codes(owner) == ["DEPENDENCY_LOOP"]
    driver.expression = "3"
    assert_near(heights(owner), (4, 4, 4))
    assert codes(owner) == []


def test_a_scene_of_plain_parents_and_references_is_not_checked():
    root = empty("Root")
    leash(empty("Owner", parent=root), target := cube("Target", parent=root))
    assert not plan_of(bpy.context.evaluated_depsgraph_get()).needs_checks
    target["source"] = empty("Something")
    bpy.context.view_layer.update()
    target.parent = None
    assert plan_of(bpy.context.evaluated_depsgraph_get()).needs_checks


def test_an_ik_goal_is_leashed_to_its_own_chain_as_by_limit_distance():
    rigs = [ik_arm()[0] for _ in range(2)]
    leash(rigs[0].pose.bones["Goal"], rigs[0].pose.bones["Upper"], 3)
    native = rigs[1].pose.bones["Goal"].constraints.new("LIMIT_DISTANCE")
    native.target, native.subtarget, native.distance = rigs[1], "Upper", 3
    for rig in rigs:
        key(rig.pose.bones["Goal"], "location", {1: (1, 0, 9), 2: (5, 1, 0)})
    for frame in (2, 1):
        ours, blenders = (at_frame(frame, *rig.pose.bones) for rig in rigs)
        assert_near(ours, blenders, 1e-4)
    assert codes(rigs[0].pose.bones["Goal"]) == []


def test_a_constraint_below_a_composite_of_too_many_steps_still_works():
    rules = [empty(f"Rules {depth}") for depth in range(4)]
    leash(rules[0])
    for inner, outer in pairwise(rules):
        for _ in range(11 if outer is not rules[-1] else 0):
            tether.add(outer, "COMPOSITE", target=inner)
    middle, owner = rules[-1], empty("Owner")
    for _ in range(5):
        tether.add(middle, "COMPOSITE", target=rules[-2])
    tether.add(owner, "COMPOSITE", target=middle)
    tether.add(owner, "HOLD_POSITION", position=(1, 2, 3))
    assert codes(owner) == ["TOO_MANY_STEPS"]
    assert_near(position(owner), (1, 2, 3))


def test_a_bone_that_starts_to_deform_a_surface_is_followed():
    rig = armature({"Floor": upright(0, 0, 0)})
    floor, bone, rider = mesh("Floor", *FLOOR), rig.pose.bones["Floor"], empty("Rider", (0, 0, 9))
    skin(floor, rig, {"Floor": range(4)})
    bone.location.z, bone.bone.use_deform = 50, False
    key(leash(bone).geometry, "radius", {1: 1, 2: 2})
    on_surface(rider, floor)
    assert_near(heights(rider), (0, 0, 0))
    bone.bone.use_deform = True
    assert_near(heights(rider), (2, 1, 2))
