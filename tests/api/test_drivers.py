"""Values of constraints drive other properties."""

import math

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
    empty,
    key,
    leash,
    position,
    rendered,
    save_and_reload,
    upright,
)
from tether.addon.api.drivers import ranged_expression, shown_values
from tether.addon.data.animation import drivers_of
from tether.addon.data.stacks import TransformRef

LINE = {"type": "LINE", "start": (0, 0, 0), "end": (4, 0, 0)}


def slider(owner):
    return tether.add(owner, "KEEP_ON_SHAPE", name="Slider", geometry=LINE)


def gauge(owner, constraint, value):
    """An Empty whose X is driven by a value."""
    tether.add_driver(owner, constraint, value, driven := empty("Gauge"), "location", 0)
    return driven


def reads(driven):
    return position(driven)[0]


def face(name="Face"):
    shaped = cube(name)
    shaped.shape_key_add(name="Basis")
    return shaped, shaped.shape_key_add(name='Sm"ile')


def smile_of(shaped):
    keys = shaped.data.shape_keys.evaluated_get(bpy.context.evaluated_depsgraph_get())
    return keys.key_blocks['Sm"ile'].value


def board():
    rig = armature({"Knob": upright(0, 0, 0)})
    shaped, smile = face()
    shaped.parent, knob = rig, rig.pose.bones["Knob"]
    knob.location = (1, 3, 0)
    tether.add_driver(knob, slider(knob), "PROGRESS", smile, "value")
    return rig, shaped


def helpers():
    return [each.name for each in bpy.data.objects if each.name.startswith(".Tether Value")]


def test_progress_is_right_on_the_same_frame_in_any_order_and_in_a_render(scene):
    owner = empty("Knob", hide_render=True, hide_viewport=True)
    driven = gauge(owner, slider(owner), "PROGRESS")
    key(owner, "location", {1: (1, 2, 0), 2: (9, 0, 0), 3: (3, 0, 5)})
    assert_near([at_frame(frame, driven)[0, 0, 3] for frame in (3, 1, 2, 1, 3)], (0.75, 0.25, 1, 0.25, 0.75))
    assert_near([seen[0, 0, 3] for seen in rendered([1, 3], driven).values()], (0.25, 1, 0.75))
    assert drivers_of(driven)[0].driver.is_simple_expression


def test_x_and_y_run_across_a_turned_and_scaled_board(scene):
    panel = empty("Board", (5, 0, 1), rotation_euler=(0.4, 1, 0.2), scale=(-2, 0.5, 3))
    knob = empty("Knob", (1.5, 0.7, -0.5), parent=panel)
    placed = {"center": (1, 0, 0), "rotation": (math.pi / 2, 0, 0)}
    stick = tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "RECTANGLE", "size": (4, 2), **placed})
    gauges = [gauge(knob, stick, value) for value in "XY"]
    assert_near(list(map(reads, gauges)), (0.25, -0.5))
    stick.geometry.type, knob.location = "DISC", (-5, 0, 0)
    assert_near(list(map(reads, gauges)), (-1, 0))


@pytest.mark.parametrize(
    ("shape", "value"), [("LINE", "PROGRESS"), ("RECTANGLE", "X"), ("RECTANGLE", "Y"), ("SECTOR", "Y")]
)
def test_the_route_in_floats_agrees_with_the_arrays(scene, shape, value):
    random = np.random.default_rng(2)
    knob = empty("Knob", parent=empty("Board", (5, 0, 1), rotation_euler=(0.4, 1, 0.2), scale=(-2, 0.5, 3)))
    constraint = tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": shape}, influence=0.7)
    driven, geometry = gauge(knob, constraint, value), constraint.geometry
    for _ in range(15):
        knob.location, geometry.center, geometry.rotation, geometry.start, geometry.end = random.uniform(-1, 1, (5, 3))
        geometry.radius, *geometry.size = random.choice([0, 0.5, 2, 3], 4)
        assert_near(
            reads(driven), shown_values(TransformRef(knob), constraint.name, bpy.context.view_layer.depsgraph)[value]
        )


def test_room_follows_a_limit_that_moves_while_its_owner_does_not(scene):
    owner, post = empty("Owner"), empty("Post", (0.25, 0, 0))
    constraint = leash(owner, post)
    driven = gauge(owner, constraint, "ROOM")
    assert_near(reads(driven), 0.75)
    post.location.x = 0.5
    assert_near(reads(driven), 0.5)
    constraint.geometry.radius = 3
    assert_near(reads(driven), 2.5)


def test_room_counts_whole_turns(scene):
    wheel = empty("Wheel", rotation_euler=(0, 0, 7))
    limit = tether.add(wheel, "LIMIT_ROTATION", axes=(False, False, True), angle_min=(0, 0, -9), angle_max=(0, 0, 8))
    driven = gauge(wheel, limit, "ROOM")
    assert_near(reads(driven), 1)
    wheel.rotation_euler.z = 30
    assert_near(reads(driven), 0)


def test_stretch_of_a_reach_and_of_a_piece_under_a_scaled_root(scene):
    joints = {
        "Upper": upright(0, 0, 0),
        "Fore": (*upright(0.6, 0.8, 0), "Upper"),
        "Hand": (*upright(1.2, 0, 0), "Fore"),
    }
    rig = armature(joints, scale=(3, 3, 3))
    start, goal, piece = (empty(location=(x, 0, 0), parent=rig) for x in (0, 1.2, 0.5))
    reach = gauge(
        rig.pose.bones["Hand"], tether.add(rig.pose.bones["Hand"], "REACH", target=goal, stretch=1), "STRETCH"
    )
    points = gauge(piece, tether.add(piece, "TWO_POINTS", target=start, second_target=goal, distance_max=2), "STRETCH")
    assert_near((reads(reach), reads(points)), (1, 1))
    goal.location, rig.scale, piece.scale = (0, 0, 3), (0.5, 0.5, 0.5), (4, 1, 1)
    assert_near((reads(reach), reads(points)), (1.5, 2))
    rig.data.pose_position = "REST"
    assert_near(reads(reach), 1)


def test_a_slider_drives_another_constraint_of_its_own_rig_on_the_same_frame(scene):
    bones = armature({"Knob": upright(0, 0, 0), "Hand": upright(0, 0, 0)}).pose.bones
    bones["Hand"].location.x = 9
    slider(bones["Knob"])
    tether.add_driver(bones["Knob"], "Slider", "PROGRESS", leash(bones["Hand"]).geometry, "radius")
    key(bones["Knob"], "location", {1: (1, 0, 0), 2: (3, 0, 0)})
    assert_near([at_frame(frame, bones["Hand"])[0, 0, 3] for frame in (2, 1)], (0.75, 0.25))


def test_it_survives_renames_reordering_copies_and_saving(scene, tmp_path):
    rig, shaped = board()
    knob = rig.pose.bones["Knob"]
    tether.copy(knob, "Slider").geometry.start = (-4, 0, 0)
    tether.move(knob, "Slider", 1)
    tether.stack(knob).constraints["Slider"].name, knob.bone.name, rig.name = "Mouth", "Dial", "Renamed"
    assert_near(smile_of(shaped), 0.25)
    assert_near(reads(gauge(knob, "Slider.001", "PROGRESS")), 0.625)
    tether.remove(knob, "Slider.001")
    save_and_reload(tmp_path / "board.blend")
    bpy.data.objects["Renamed"].pose.bones["Dial"].location.x = 2
    assert_near(smile_of(bpy.data.objects["Face"]), 0.5)


def test_a_duplicated_character_follows_its_own_slider(scene):
    _, shaped = board()
    bpy.ops.object.select_all(action="SELECT")
    bpy.ops.object.duplicate()
    bpy.data.objects["Rig.001"].pose.bones["Knob"].location.x = 3
    assert_near((smile_of(shaped), smile_of(bpy.data.objects["Face.001"])), (0.25, 0.75))


def character_from_library(scene, tmp_path, *, link=True):
    character = bpy.data.collections.new("Character")
    scene.collection.children.link(character)
    for each in board():
        character.objects.link(each)
        scene.collection.objects.unlink(each)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=link) as (_, loaded):
        loaded.collections = ["Character"]
    bpy.context.scene.collection.children.link(loaded.collections[0])
    return loaded.collections[0]


@pytest.mark.parametrize("way", ["link", "override", "append"])
def test_it_comes_along_from_a_library(scene, tmp_path, way):
    character, scene = character_from_library(scene, tmp_path, link=way != "append"), bpy.context.scene
    if way == "override":
        linked = character
        character = linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
        scene.collection.children.unlink(linked)
    if way != "link":
        character.objects["Rig"].pose.bones["Knob"].location.x = 3
    for _ in range(2):
        shaped = next(each for each in bpy.context.scene.objects if each.type == "MESH")
        assert_near(smile_of(shaped), 0.25 if way == "link" else 0.75)
        assert way == "override" or {each.name for each in bpy.context.scene.objects} == {"Rig", "Face"}
        save_and_reload(tmp_path / "shot.blend")


def test_two_overrides_follow_their_own_sliders_and_a_shot_can_add_a_driver(scene, tmp_path):
    character, context = character_from_library(scene, tmp_path), bpy.context
    for x in (2, 3):
        copy = character.override_hierarchy_create(context.scene, context.view_layer, do_fully_editable=True)
        knob = next(each for each in copy.objects if each.pose).pose.bones["Knob"]
        knob.location.x = x
    context.scene.collection.children.unlink(character)
    gauge(knob, leash(knob, radius=5), "ROOM")
    gauge(knob, "Slider", "ROOM")
    for _ in range(2):
        objects = bpy.context.scene.objects
        assert_near([smile_of(objects[name]) for name in ("Face", "Face.001")], (0.5, 0.75))
        assert_near([reads(objects[name]) for name in ("Gauge", "Gauge.001")], (2, 1))
        save_and_reload(tmp_path / "shot.blend")


@pytest.mark.parametrize("drives", ["bone", "object", "shape key"])
def test_an_override_follows_its_keyed_sliders_also_when_the_library_reorders_its_drivers(scene, tmp_path, drives):
    def driven(objects, name):
        if drives == "shape key":
            return objects["Face"].data.shape_keys.key_blocks[name], "value", -1
        if drives == "bone":
            return objects["Rig"].pose.bones[name], "location", 0
        return objects["Face"], "location", "AB".index(name)

    def connect(names):
        for name in names:
            knob = bpy.data.objects["Rig"].pose.bones[f"Knob {name}"]
            tether.add_driver(knob, "Slider", "PROGRESS", *driven(bpy.data.objects, name))
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))

    def check():
        for frame, expected in ((1, (0.25, 0.5)), (2, (0.75, 1))):
            bpy.context.scene.frame_set(frame)
            depsgraph = bpy.context.evaluated_depsgraph_get()
            shown = {each.name: each.evaluated_get(depsgraph) for each in bpy.context.scene.objects}
            values = [(getattr(data, path), index) for data, path, index in (driven(shown, name) for name in "AB")]
            assert_near([value if index < 0 else value[index] for value, index in values], expected)

    character = bpy.data.collections.new("Character")
    scene.collection.children.link(character)
    rig = armature({name: upright(0, 0, 0) for name in ("Knob A", "Knob B", "A", "B")}, collection=character)
    shaped = cube("Face", collection=character)
    shaped.shape_key_add(name="Basis")
    for name in "AB":
        slider(rig.pose.bones[f"Knob {name}"])
        shaped.shape_key_add(name=name)
    connect("AB")

    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.collections = ["Character"]
    bpy.context.scene.collection.children.link(linked := loaded.collections[0])
    linked.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer, do_fully_editable=True)
    if linked in bpy.context.scene.collection.children.values():
        bpy.context.scene.collection.children.unlink(linked)
    for name, first in (("Knob A", 1), ("Knob B", 2)):
        key(bpy.data.objects["Rig", None].pose.bones[name], "location", {1: (first, 0, 0), 2: (first + 2, 0, 0)})
    check()
    save_and_reload(tmp_path / "shot.blend")
    check()

    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "library.blend"))
    connect("BA")
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    check()


def test_a_value_outlasts_a_bake(scene):
    rig, shaped = board()
    knob = rig.pose.bones["Knob"]
    key(knob, "location", {1: (1, 2, 0), 3: (9, 0, 0)})
    tether.bake([knob], 1, 3)
    scene.frame_set(3)
    assert_near(smile_of(shaped), 1)


def test_removing_the_constraint_takes_its_drivers_and_helpers_but_no_driver_that_reads_more(scene):
    rig, shaped = board()
    knob = rig.pose.bones["Knob"]
    mixed = gauge(knob, "Slider", "PROGRESS")
    drivers_of(mixed)[0].driver.variables.new().targets[0].id = shaped
    assert len(helpers()) == 1
    tether.remove(knob, "Slider")
    assert (len(drivers_of(shaped.data.shape_keys)), len(drivers_of(mixed))) == (0, 1)
    assert {each.name for each in bpy.data.objects} == {"Rig", "Face", "Gauge"}


@pytest.mark.parametrize("gone", ["driver", "rig"])
def test_nothing_is_saved_once_the_driver_or_the_owner_is_gone(scene, tmp_path, gone):
    rig, shaped = board()
    if gone == "driver":
        shaped.data.shape_keys.key_blocks[1].driver_remove("value")
    else:
        bpy.ops.object.select_all(action="DESELECT")
        rig.select_set(True)
        bpy.ops.object.delete()
    save_and_reload(tmp_path / "tidy.blend")
    assert helpers() == [] and not drivers_of(bpy.data.objects["Face"].data.shape_keys)
    assert ("Rig" in bpy.data.objects) == (gone == "driver")


def test_a_material_is_driven_and_keeps_its_helper(scene, tmp_path):
    owner, material = empty("Knob", (2, 0, 0)), bpy.data.materials.new("Paint")
    cube().data.materials.append(material)
    if material.node_tree is None:
        material.use_nodes = True
    socket = material.node_tree.nodes.new("ShaderNodeValue").outputs[0]
    tether.add_driver(owner, slider(owner), "PROGRESS", socket, "default_value")
    save_and_reload(tmp_path / "paint.blend")
    shown = bpy.data.materials["Paint"].evaluated_get(bpy.context.evaluated_depsgraph_get())
    assert_near(shown.node_tree.nodes["Value"].outputs[0].default_value, 0.5)


@pytest.mark.parametrize(("space", "seen"), [("WORLD_SPACE", 4), ("LOCAL_SPACE", 4), ("TRANSFORM_SPACE", 9)])
def test_which_of_blenders_own_variables_see_the_limited_value(scene, space, seen):
    knob, driven = armature({"Knob": upright(0, 0, 0)}).pose.bones["Knob"], empty()
    slider(knob)
    key(knob, "location", {1: (0, 0, 0), 2: (9, 0, 0)})
    driver = driven.driver_add("location", 0).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, target = "TRANSFORMS", variable.targets[0]
    target.id, target.bone_target, target.transform_space = knob.id_data, knob.name, space
    assert_near([at_frame(frame, driven)[0, 0, 3] for frame in (1, 2)], (0, seen))


@pytest.mark.parametrize(("has_parent", "seen"), [(True, 0.7), (False, 0.7 - 1)])
def test_a_local_space_variable_sees_an_objects_limited_turn_only_under_a_parent(scene, has_parent, seen):
    knob, driven = empty("Knob", parent=empty() if has_parent else None, rotation_euler=(0, 0, 1)), empty()
    tether.add(knob, "LIMIT_ROTATION", angle_max=(0.7, 0.7, 0.7))
    driver = driven.driver_add("location", 0).driver
    driver.type, variable = "SUM", driver.variables.new()
    variable.type, target = "TRANSFORMS", variable.targets[0]
    target.id, target.transform_type, target.transform_space = knob, "ROT_Z", "LOCAL_SPACE"
    assert_near(reads(driven), seen)


def test_a_slider_chooses_the_frame_of_a_grease_pencil_drawing(scene):
    is_legacy = bpy.app.version < (4, 3)
    (bpy.ops.object.gpencil_add if is_legacy else bpy.ops.object.grease_pencil_add)(type="EMPTY")
    art, knob = bpy.context.object, empty("Knob", (3.1, 0, 0))
    modifiers = art.grease_pencil_modifiers if is_legacy else art.modifiers
    timing = modifiers.new("Time", "GP_TIME" if is_legacy else "GREASE_PENCIL_TIME")
    timing.mode = "FIX"
    tether.add_driver(knob, slider(knob), "PROGRESS", timing, "offset").driver.expression = "1 + round(progress * 4)"
    assert art.evaluated_get(bpy.context.evaluated_depsgraph_get()).path_resolve(timing.path_from_id("offset")) == 4


def test_a_value_that_drives_its_own_source_is_a_named_loop(scene):
    owner = empty("Knob")
    tether.add_driver(owner, slider(owner), "PROGRESS", owner.tether.constraints[0].geometry, "end", 0)
    assert "DEPENDENCY_LOOP" in codes(owner)


@pytest.mark.parametrize(
    ("value", "path", "index", "named"),
    [
        ("SPEED", "location", 0, "choose from"),
        ("X", "location", 0, "rectangle or disc"),
        ("STRETCH", "location", 0, "a limb"),
        ("PROGRESS", "nothing", 0, "no property"),
        ("PROGRESS", "location", 3, "index"),
        ("PROGRESS", "name", -1, "cannot be driven"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(scene, value, path, index, named):
    owner, driven = empty("Knob"), empty("Gauge")
    with pytest.raises(ValueError, match=named):
        tether.add_driver(owner, slider(owner), value, driven, path, index)
    assert helpers() == [] and not drivers_of(driven)


@pytest.mark.parametrize(("start", "end"), [(0, 1), (0, -1), (1, 0), (1, 2), (-1, 1), (0.2, 0), (0, -0.5), (-0.5, -1)])
def test_a_range_runs_from_0_to_1(start, end):
    expression = ranged_expression("X", start, end)
    assert_near([eval(expression, {"x": x}) for x in np.linspace(start, end, 3)], (0, 0.5, 1))


def test_the_shape_key_button_drives_a_half_of_a_joystick(scene):
    shaped, _ = face()
    knob = bpy.context.view_layer.objects.active = empty("Knob", (-0.4, 0, 0))
    tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "DISC"})
    bpy.ops.tether.drive_shape_key(value="X", object="Face", shape_key='Sm"ile', end=-1)
    assert_near(smile_of(shaped), 0.4)
    knob.location.x = 0.5
    assert smile_of(shaped) == 0
