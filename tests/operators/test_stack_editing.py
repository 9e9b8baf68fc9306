"""The operators behind the sidebar's buttons."""

import bpy
import pytest
import tether
from scenes import armature, assert_near, codes, cube, empty, key, leash, position, shown, upright
from tether.addon.api import cautions
from tether.addon.data.stacks import TransformRef
from toolkit import flush_output

ops = bpy.ops.tether


def select(*objects):
    """Select these, with the last one active."""
    bpy.context.view_layer.update()
    for each in bpy.context.view_layer.objects:
        each.select_set(each in objects)
    bpy.context.view_layer.objects.active = objects[-1]
    return objects[-1]


def cautions_on(owner):
    return list(cautions.cautions(TransformRef.of(owner), bpy.context.evaluated_depsgraph_get()))


def test_reordering_duplicating_and_removing_follow_the_active_constraint(scene):
    owner = select(empty())
    for name in "ABC":
        leash(owner, name=name)
    ops.move_constraint(direction="TOP")
    ops.move_constraint(direction="UP")
    assert owner.tether.constraints.keys() == ["C", "A", "B"]
    ops.duplicate_constraint()
    ops.move_constraint(direction="DOWN")
    assert owner.tether.constraints.keys() == ["C", "A", "C.001", "B"]
    ops.remove_constraint()
    assert owner.tether.constraints.keys() == ["C", "A", "B"]
    for _ in range(3):
        ops.remove_constraint()
    assert not owner.is_property_set("tether")


def test_copy_to_selected_keeps_the_space_and_can_fit_each_copy(scene):
    root = empty("Root", (0, 0, 10))
    near, far = empty("Near", (5, 0, -10), parent=root), empty("Far", (0, 7, 0))
    owner = select(near, empty())
    leash(owner, radius=2)
    tether.add(owner, "LOCK_AXES")
    owner.tether.space = "WORLD"
    ops.copy_to_selected(whole_stack=True)
    assert near.tether.constraints.keys() == owner.tether.constraints.keys()
    assert_near(position(near), (2, 0, 0))
    select(far, owner).tether.active_slot = 0
    ops.copy_to_selected(fit=True)
    assert [each.kind for each in far.tether.constraints] == ["KEEP_IN_VOLUME"]
    assert_near(position(far), (0, 7, 0))


def test_a_refused_copy_changes_nothing(scene):
    plain, newer = empty("A"), empty("B")
    newer.tether.format_version = tether.FORMAT_VERSION + 1
    leash(select(plain, newer, empty()))
    with pytest.raises(RuntimeError, match="newer Tether"):
        ops.copy_to_selected()
    assert not plain.is_property_set("tether")


def test_each_refusal_says_why(scene):
    with pytest.raises(RuntimeError, match="Select an object"):
        ops.add_constraint()
    owner = select(empty())
    with pytest.raises(RuntimeError, match="Add a Tether constraint first"):
        ops.remove_constraint()
    with pytest.raises(RuntimeError, match="Unknown kind 'NOPE'"):
        ops.add_constraint(kind="NOPE")
    assert not owner.is_property_set("tether")
    ops.add_constraint(kind="TWO_POINTS")
    refusals = {
        ops.rebind: "Choose all its points",
        ops.add_snap_point: "no snap points",
        ops.set_source: "no geometry",
        ops.fit_constraint: "no place, size or angles",
        ops.copy_to_selected: "Select the objects or bones",
        ops.move_constraint: "only one constraint",
        ops.clear_shared_geometry: "no shared geometry",
        ops.add_switch_slider: "Choose a switch",
    }
    for operator, reason in refusals.items():
        with pytest.raises(RuntimeError, match=reason):
            operator()


def test_keys_stay_with_their_snap_point_when_an_earlier_one_is_removed(scene):
    peg = empty("Peg", (0, 9, 0))
    owner = select(peg, empty(location=(1, 0, 0)))
    ops.add_constraint(kind="SNAP_TO_POINTS")
    owner.location = (5, 0, 0)
    ops.add_snap_point()
    ops.add_selected_snap_points()
    ops.add_selected_snap_points()
    points = owner.tether.constraints[0].points
    assert [point.object for point in points] == [None, None, peg]
    key(points[0], "location", {1: (1, 0, 0)})
    key(points[1], "location", {1: (5, 0, 0), 10: (6, 0, 0)})
    ops.remove_snap_point(index=0)
    scene.frame_set(10)
    assert_near(position(owner), (6, 0, 0))
    owner.location = (0, 8, 0)
    assert_near(position(owner), (0, 9, 0))
    with pytest.raises(RuntimeError, match="none at index 2"):
        ops.remove_snap_point(index=2)


def test_shared_geometry_is_sized_on_its_object_and_cleared_without_a_trace(scene):
    owner, holder = empty(location=(9, 0, 0)), select(cube(half=1.5))
    tether.add(owner, "KEEP_IN_VOLUME", source="SHARED", target=holder)
    ops.add_shared_geometry()
    assert_near(position(owner), (3, 0, 0))
    ops.clear_shared_geometry()
    assert codes(owner) == ["NO_GEOMETRY"]
    assert not holder.is_property_set("tether")


def test_rebind_takes_the_present_pose_for_one_limb_or_all_selected(scene):
    start, end = empty("Start"), empty("End", (1, 0, 0))
    pieces = [empty(f"Piece {number}", (0.5, 0, 0)) for number in range(3)]
    for piece in pieces:
        tether.add(piece, "TWO_POINTS", target=start, second_target=end)
    end.location.x = 2
    select(*pieces[:2])
    ops.rebind()
    assert_near([shown(piece)[0, 3] for piece in pieces], (1, 0.5, 1))
    ops.rebind(selected=True)
    assert_near([shown(piece)[0, 3] for piece in pieces], (0.5, 0.5, 1))


def test_a_bone_without_constraints_can_be_given_a_switch_slider(scene):
    switch = armature({"Switch": upright(0, 0, 0)}).pose.bones["Switch"]
    owner = select(empty(location=(3, 0, 0)))
    leash(owner, switch=switch)
    ops.add_switch_slider()
    switch.id_data.tether.bones[0].influence = 0.5
    assert_near(position(owner), (2, 0, 0))


def test_lock_interface_is_announced_and_warned_about_while_off(scene, capfd):
    owner = select(empty())
    ops.add_constraint()
    flush_output()
    assert "Turned on Render > Lock Interface" in capfd.readouterr().out
    assert cautions_on(owner) == []
    scene.render.use_lock_interface = False
    assert cautions_on(owner) == [cautions.UNLOCKED]
    ops.lock_interface()
    assert cautions_on(owner) == []


def test_a_motion_path_is_warned_about_where_blender_ignores_tether(scene):
    leash(owner := select(empty()))
    key(owner, "location", {1: (0, 0, 0), 3: (5, 0, 0)})
    bpy.ops.object.paths_calculate()
    assert cautions_on(owner) == [cautions.MOTION_PATHS] * (bpy.app.version >= (5, 0))


def test_a_linked_owner_is_read_only_and_an_override_is_warned_about(scene, tmp_path):
    path = str(tmp_path / "library.blend")
    leash(empty("Owner"))
    bpy.ops.wm.save_as_mainfile(filepath=path, copy=True)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.use_lock_interface = True
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.objects = ["Owner"]
    bpy.context.scene.collection.objects.link(owner := linked.objects[0])
    bpy.context.view_layer.update()
    assert cautions_on(select(owner)) == [cautions.LINKED]
    assert not owner.tether.is_property_readonly("active_slot"), "its list can still be looked through"
    with pytest.raises(RuntimeError, match="make a library override"):
        ops.add_constraint()
    assert cautions_on(owner.override_create(remap_local_usages=True)) == []
