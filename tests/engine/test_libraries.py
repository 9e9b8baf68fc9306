"""Rigs that come from other files: appended, linked, instanced and overridden."""

from functools import partial

import bpy
import pytest
import tether
from fresh_process import run_in_fresh_blender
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
    rendered,
    save_and_reload,
    upright,
)


@pytest.fixture
def library(scene, tmp_path):
    """A collection in which Ball and the bone Hand are held within 1 of a hidden post, 5 then 6 high."""
    collection = bpy.data.collections.new("Asset")
    scene.collection.children.link(collection)
    post = empty("Post", collection=collection, hide_viewport=True, hide_render=True)
    key(post, "location", {1: (0, 0, 5), 2: (0, 0, 6)})
    leash(cube("Ball", collection=collection), post)
    rig = armature(
        {"Hand": upright(0, 0, 0), "Free": upright(0, 0, 0), "Spare": upright(0, 0, 0)}, collection=collection
    )
    leash(rig.pose.bones["Hand"], post)
    empty("Plain", collection=collection)
    bpy.context.view_layer.update()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    return tmp_path / "library.blend"


def bring(operator, library, **options):
    operator(directory=f"{library}/Collection/", filename="Asset", **options)


def override(library):
    with bpy.data.libraries.load(str(library), link=True) as (_, loaded):
        loaded.collections = ["Asset"]
    scene, linked = bpy.context.scene, loaded.collections[0]
    scene.collection.children.link(linked)
    linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    if linked in scene.collection.children.values():
        scene.collection.children.unlink(linked)


def local(name):
    return bpy.data.objects[name, None]


def test_appending_twice_gives_two_rigs_and_no_stray_helper(library):
    for _ in range(2):
        bring(bpy.ops.wm.append, library)
    local("Ball.001").tether.constraints[0].geometry.radius = 2
    owners = local("Ball"), local("Ball.001"), local("Rig").pose.bones["Hand"], local("Rig.001").pose.bones["Hand"]
    assert_near(at_frame(2, *owners)[:, 2, 3], (5, 4, 5, 5))
    assert not [each.name for each in bpy.context.scene.objects if "Tether" in each.name]


def test_a_plainly_linked_rig_plays_renders_and_is_read_only(library, tmp_path):
    bring(bpy.ops.wm.link, library, instance_collections=False)
    for _ in range(2):
        owners = bpy.data.objects["Ball"], bpy.data.objects["Rig"].pose.bones["Hand"]
        assert_near([at_frame(frame, *owners)[:, 2, 3] for frame in (2, 1)], [(5, 5), (4, 4)])
        assert_near(rendered((1, 2), *owners)[2][:, 2, 3], (5, 5))
        assert codes(owners[0]) == codes(owners[1]) == []
        with pytest.raises(ValueError, match="library override"):
            leash(owners[0])
        save_and_reload(tmp_path / "shot.blend")


def test_a_linked_rig_renders_in_a_new_background_process(library, tmp_path):
    bring(bpy.ops.wm.link, library, instance_collections=False)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    source = """
import bpy, sys
from scenes import rendered
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
print("height", round(float(rendered([2], bpy.data.objects["Ball"])[2][0, 2, 3]), 3))
"""
    assert "height 5.0" in run_in_fresh_blender(source, tmp_path / "shot.blend")


def test_a_linked_collection_instance_is_solved(library):
    bring(bpy.ops.wm.link, library, instance_collections=True)
    link("Second", location=(0, 0, 10), instance_type="COLLECTION", instance_collection=bpy.data.collections["Asset"])
    for frame in (2, 1):
        bpy.context.scene.frame_set(frame)
        instances = bpy.context.view_layer.depsgraph.object_instances
        heights = sorted(each.matrix_world[2][3] for each in instances if each.object.name == "Ball")
        assert_near(heights, (3 + frame, 13 + frame))


def test_an_override_keeps_edits_keys_order_and_new_constraints(library, tmp_path):
    untouched = library.read_bytes()
    override(library)
    ball, bones = local("Ball"), local("Rig").pose.bones
    ball.tether.constraints[0].geometry.radius = 2
    key(tether.stack(bones["Hand"]).constraints[0].geometry, "radius", {1: 1, 2: 3})
    tether.add(ball, "HOLD_POSITION", position=(0, 0, 20))
    tether.move(ball, "Hold Position", 0)
    tether.add(bones["Free"], "HOLD_POSITION", position=(0, 0, 7))
    tether.add(local("Plain"), "HOLD_POSITION", position=(0, 0, 9))
    for _ in range(3):
        bones = local("Rig").pose.bones
        owners = local("Ball"), bones["Hand"], bones["Free"], local("Plain")
        assert_near([at_frame(frame, *owners)[:, 2, 3] for frame in (2, 1)], [(8, 3, 7, 9), (7, 4, 7, 9)])
        assert [codes(owner) for owner in owners] == [[]] * 4
        save_and_reload(tmp_path / "shot.blend")
    assert library.read_bytes() == untouched


def test_an_override_can_remove_only_its_own_constraints(library, tmp_path):
    override(library)
    tether.add(local("Ball"), "HOLD_POSITION")
    with pytest.raises(ValueError, match="belongs to the library"):
        tether.remove(local("Ball"), "Keep in Volume")
    tether.remove(local("Ball"), "Hold Position")
    save_and_reload(tmp_path / "shot.blend")
    assert local("Ball").tether.constraints.keys() == ["Keep in Volume"]
    assert_near(at_frame(2, local("Ball"))[0, 2, 3], 5)


def test_a_shots_keys_survive_the_library_being_reordered(library, tmp_path):
    override(library)
    key(local("Ball").tether.constraints[0].geometry, "radius", {1: 1, 2: 3})
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(library))
    tether.move(local("Ball"), leash(local("Ball"), radius=50), 0)
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    assert len(local("Ball").tether.constraints) == 2
    assert_near(at_frame(2, local("Ball"))[0, 2, 3], 3)


def edit_library(library, tmp_path, edit):
    """Save the shot, change its library, and open the shot again twice over."""
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(library))
    edit()
    bpy.ops.wm.save_mainfile()
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    yield
    save_and_reload(tmp_path / "shot.blend")
    yield


def owner_named(name):
    return local(name) if name in {"Ball", "Plain"} else local("Rig").pose.bones[name]


@pytest.mark.parametrize(
    ("in_shot", "in_library"),
    [("Ball", "Ball"), ("Hand", "Hand"), ("Free", "Spare"), ("Free", "Free"), ("Plain", "Plain")],
)
def test_the_shot_and_then_the_library_add_keyed_constraints(library, tmp_path, in_shot, in_library):
    def add_in_library():
        later = tether.add(owner_named(in_library), "HOLD_POSITION", name="Later", position=(8, 0, 0))
        drive(later, "influence", local("Post"), "location.x")

    override(library)
    key(tether.add(owner_named(in_shot), "HOLD_POSITION", name="Mine"), "position", {1: (0, 0, 20), 2: (0, 0, 30)})
    for _ in edit_library(library, tmp_path, add_in_library):
        assert_near([at_frame(frame, owner_named(in_shot))[0, :3, 3] for frame in (2, 1)], [(0, 0, 30), (0, 0, 20)])
        assert tether.stack(owner_named(in_library)).constraints["Later"].influence == 0
        assert tether.stack(owner_named(in_shot)).constraints[-1].name == "Mine"
        assert codes(owner_named(in_shot)) == []


def test_a_shots_edits_survive_a_rename_in_either_file(library, tmp_path):
    def rename():
        local("Ball").tether.constraints[0].name = "Theirs"

    override(library)
    local("Ball").tether.constraints[0].geometry.radius = 2
    tether.stack(owner_named("Hand")).constraints[0].name = "Mine"
    for _ in edit_library(library, tmp_path, rename):
        assert [tether.stack(owner_named(name)).constraints.keys() for name in ("Ball", "Hand")] == [
            ["Theirs"],
            ["Mine"],
        ]
        assert_near(at_frame(2, local("Ball"))[0, 2, 3], 4)


def test_an_override_keeps_added_points_and_the_keys_behind_removed_constraints(library, tmp_path):
    override(library)
    ball = local("Ball")
    for name in "XY":
        leash(ball, name=name)
    snap = tether.add(ball, "SNAP_TO_POINTS", points=[(0, 0, -9), (0, 0, -8), (0, 0, 7)], stay_within_limits=False)
    key(snap, "influence", {1: 1, 2: 0.5})
    for name in "XY":
        tether.remove(ball, name)
    save_and_reload(tmp_path / "shot.blend")
    assert_near([at_frame(frame, local("Ball"))[0, 2, 3] for frame in (1, 2)], (7, 6))


def test_a_shots_constraint_outlives_one_that_the_library_replaces(library, tmp_path):
    def replace():
        leash(local("Ball"), name="New")
        tether.remove(local("Ball"), "Keep in Volume")

    override(library)
    tether.add(local("Ball"), "HOLD_POSITION", position=(0, 0, 20))
    for _ in edit_library(library, tmp_path, replace):
        assert local("Ball").tether.constraints.keys() == ["New", "Hold Position"]
        assert_near(at_frame(2, local("Ball"))[0, 2, 3], 20)


def test_a_shots_first_constraint_locks_the_interface(library):
    override(library)
    leash(local("Ball"))
    assert bpy.context.scene.render.use_lock_interface


@pytest.mark.parametrize("replaced", [False, True])
@pytest.mark.parametrize(("in_shot", "in_library"), [("Ball", "Ball"), ("Hand", "Hand"), ("Free", "Hand")])
def test_a_shots_constraints_outlive_the_last_of_the_library(library, tmp_path, in_shot, in_library, replaced):
    def remove():
        tether.remove(owner_named(in_library), "Keep in Volume")
        if replaced:
            leash(owner_named("Spare"), name="Theirs")

    override(library)
    key(tether.add(owner_named(in_shot), "HOLD_POSITION", name="Mine"), "position", {1: (0, 0, 20), 2: (0, 0, 30)})
    snap = {"points": [local("Post")], "influence": 0.5, "stay_within_limits": False}
    tether.add(owner_named(in_shot), "SNAP_TO_POINTS", name="Also", **snap)
    for _ in edit_library(library, tmp_path, remove):
        assert tether.stack(owner_named(in_shot)).constraints.keys() == ["Mine", "Also"]
        assert_near([at_frame(frame, owner_named(in_shot))[0, 2, 3] for frame in (2, 1)], (18, 12.5))
        assert codes(owner_named(in_shot)) == []
        assert in_library == in_shot or not owner_named(in_library).constraints
        assert "tether_additions" not in bpy.context.scene


def test_an_override_that_is_not_editable_refuses_a_constraint(library):
    override(library)
    local("Plain").override_library.is_system_override = True
    with pytest.raises(ValueError, match="cannot be edited"):
        leash(local("Plain"))
    assert not local("Plain").tether.constraints


@pytest.mark.parametrize("how", ["linked", "overridden", "not editable", "an override that is linked"])
@pytest.mark.parametrize("damage", ["removed", "edited", "doubled", "not last", "anchor moved"])
def test_a_carrier_that_was_damaged_in_its_library_is_repaired_in_the_shot(library, tmp_path, how, damage):
    bpy.ops.wm.open_mainfile(filepath=str(library))
    tether.unregister()
    for owner in map(owner_named, ("Ball", "Hand")):
        native, carrier = owner.constraints, owner.constraints[0]
        {
            "removed": partial(native.remove, carrier),
            "edited": partial(setattr, carrier, "use_location_z", False),
            "doubled": partial(native.copy, carrier),
            "not last": partial(native.new, "LIMIT_SCALE"),
            "anchor moved": partial(setattr, carrier.target, "location", (0, 0, 3)),
        }[damage]()
    bpy.ops.wm.save_mainfile()
    tether.register()
    bpy.ops.wm.read_homefile(use_empty=True)
    bring(bpy.ops.wm.link, library, instance_collections=False) if how == "linked" else override(library)
    for each in bpy.context.scene.objects if how == "not editable" else ():
        each.override_library.is_system_override = True
    if how == "an override that is linked":
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "between.blend"))
        bpy.ops.wm.read_homefile(use_empty=True)
        bring(bpy.ops.wm.link, tmp_path / "between.blend", instance_collections=False)
    for _ in range(2):
        shown = bpy.context.scene.objects
        assert_near(at_frame(2, shown["Ball"], shown["Rig"].pose.bones["Hand"])[:, 2, 3], (5, 5))
        save_and_reload(tmp_path / "shot.blend")


def test_a_shots_edits_and_additions_outlast_a_save_without_tether(library, tmp_path):
    override(library)
    local("Ball").tether.constraints[0].geometry.radius = 2
    local("Ball").tether.constraints[0].geometry.center = (0, 0, 1)
    hand = tether.stack(owner_named("Hand")).constraints[0]
    hand.name, hand.target, hand.limit_behaviour = "Mine", empty("Other", (0, 0, -3)), "HARD_STOP"
    key(tether.add(owner_named("Free"), "HOLD_POSITION"), "position", {1: (0, 0, 20), 2: (0, 0, 30)})
    tether.add(local("Plain"), "HOLD_POSITION", position=(0, 0, 9))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    source = "import bpy, sys; bpy.ops.wm.open_mainfile(filepath=sys.argv[1]); bpy.ops.wm.save_mainfile()"
    run_in_fresh_blender(source, tmp_path / "shot.blend", tether=False)
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    for _ in range(2):
        owners = [owner_named(name) for name in ("Ball", "Hand", "Free", "Plain")]
        assert_near(at_frame(2, *owners)[:, 2, 3], (5, -2, 30, 9))
        assert [len(tether.stack(owner).constraints) for owner in owners] == [1] * 4
        assert tether.stack(owners[1]).constraints.keys() == ["Mine"]
        save_and_reload(tmp_path / "shot.blend")


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="Reload calls no handler")
def test_a_shots_constraint_outlives_the_last_of_a_library_that_is_reloaded(library, tmp_path):
    bpy.ops.wm.open_mainfile(filepath=str(library))
    tether.remove(local("Ball"), "Keep in Volume")
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "later.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    override(library)
    tether.add(local("Ball"), "HOLD_POSITION", name="Mine", position=(0, 0, 20))
    (tmp_path / "later.blend").replace(library)
    bpy.data.libraries[0].reload()
    bpy.context.view_layer.update()
    assert local("Ball").tether.constraints.keys() == ["Mine"]
    assert_near(at_frame(2, local("Ball"))[0, 2, 3], 20)
