"""Being on changes nothing else: not other objects, nor the user's own properties and constraints."""

import bpy
import pytest
import tether
from scenes import armature, assert_near, codes, empty, key, leash, position, rendered, save_and_reload, upright


@pytest.mark.parametrize("is_linked", [True, False])
def test_loading_shows_animation_at_the_files_frame(scene, tmp_path, is_linked):
    key(empty("Keyed"), "location", {1: (0, 0, 0), 5: (4, 0, 0)})
    if is_linked:
        scene.frame_set(1)
        bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
        bpy.ops.wm.read_homefile(use_empty=True)
        with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
            loaded.objects = ["Keyed"]
        bpy.context.scene.collection.objects.link(loaded.objects[0])
    leash(empty("Owner", (3, 0, 0)))
    bpy.context.scene.frame_set(5)
    bpy.data.objects["Keyed"].location.x = 9  # Blender drops a change that was not keyed.
    save_and_reload(tmp_path / "shot.blend")
    assert [bpy.data.objects[name].matrix_world[0][3] for name in ("Keyed", "Owner")] == pytest.approx([4, 1])


def test_loading_evaluates_nothing_before_later_handlers_have_run(scene, tmp_path):
    leash(empty("Owner", (3, 0, 0)))
    seen = []

    @bpy.app.handlers.persistent
    def look(*_):
        seen.append(bpy.data.objects["Owner"].evaluated_get(bpy.context.view_layer.depsgraph).is_evaluated)

    bpy.app.handlers.load_post.append(look)
    try:
        save_and_reload(tmp_path / "shot.blend")
    finally:
        bpy.app.handlers.load_post.remove(look)
    assert seen == [False]


@pytest.mark.parametrize("value", [0.75, "rope", [1, 2], {"length": 3}])
@pytest.mark.parametrize("name", ["tether", "tether_anchor"])
def test_a_custom_property_with_one_of_our_names_is_left_alone(scene, tmp_path, name, value):
    def stored():
        found = bpy.data.objects["Post"][name]
        return found.to_dict() if isinstance(value, dict) else list(found) if isinstance(value, list) else found

    post, owner = empty("Post", (0, 0, 5)), empty("Owner")
    post[name] = value
    leash(owner, post, switch=post)
    assert_near(position(owner), (0, 0, 4))
    assert codes(post) == []
    assert_near(rendered([1], owner)[1][0, 2, 3], 4)
    save_and_reload(tmp_path / "shot.blend")
    assert stored() == value
    assert "Post" in bpy.context.scene.objects
    if name == "tether" and bpy.app.version < (5, 0):
        for edit in (leash, tether.stack):
            with pytest.raises(ValueError, match="custom property"):
                edit(bpy.data.objects["Post"])
    else:
        leash(bpy.data.objects["Post"])
    assert stored() == value


@pytest.mark.parametrize("name", ["Tether", "Tether point", "Tether.001", "Tether 0123abcd"])
@pytest.mark.parametrize("is_muted", [False, True])
def test_the_users_own_child_of_is_left_alone(scene, name, is_muted):
    rig = armature({"Hand": upright(0, 0, 0), "Free": upright(0, 0, 0)})
    owners = [empty("Owner"), rig, *rig.pose.bones]
    for owner in owners:
        own = owner.constraints.new("CHILD_OF")
        own.name, own.mute, own.influence = name, is_muted, 0.5
    for owner in owners[::2]:
        owner.location.x = 3
        leash(owner, name="Leash")
        assert_near(position(owner), (1, 0, 0))
    for owner in owners[::2]:
        tether.remove(owner, "Leash")
    for owner in owners:
        assert [(own.name, own.target, own.influence) for own in owner.constraints] == [(name, None, 0.5)]


@pytest.mark.parametrize("role", ["target", "rig", "rig that targets itself"])
def test_deleting_what_tether_points_to_frees_its_children(scene, role):
    rig = armature({"Hand": upright(0, 0, 0), "Goal": upright(0, 0, 0)}, location=(0, 0, 3))
    child, (hand, goal) = empty("Child", parent=rig), rig.pose.bones
    leash(owner := empty("Owner") if role == "target" else hand, None if role == "rig" else goal)
    bpy.context.view_layer.update()
    for each in scene.objects:
        each.select_set(each == rig)
    bpy.ops.object.delete("EXEC_DEFAULT", True)  # As the user's own, which Blender records.
    assert_near(position(child), (0, 0, 0))
    assert child.parent is None
    if role == "target":
        assert [problem.message for problem in tether.problems(owner)] == ['Target "Rig" was deleted. Choose another.']
    else:
        assert "Rig" not in bpy.data.objects


def test_an_object_that_a_script_unlinks_after_a_deletion_is_kept(scene):
    leash(empty("Owner"), post := empty("Post"))
    child = empty("Child", parent=post)
    empty("Doomed").select_set(True)
    bpy.ops.object.delete("EXEC_DEFAULT", True)
    scene.collection.objects.unlink(post)
    bpy.context.view_layer.update()
    assert child.parent == post
