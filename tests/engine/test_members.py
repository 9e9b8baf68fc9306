"""The parents that a chain constraint moves have a carrier for just as long as it moves them."""

import bpy
import pytest
import tether
from scenes import armature, empty, leash, save_and_reload
from tether.addon.data.stacks import TransformRef
from tether.addon.engine.helpers import carriers
from tether.addon.engine.helpers.members import chain_members
from tether.addon.kinds.core.chain import ChainConstraint


class Still(ChainConstraint):
    kind, label = "STILL", "Still"
    settings = {"count": tether.Integer("Count", "", default=2, is_structural=True)}

    def moved_parents(self, constraint):
        return constraint.count

    def aim(self, chain, settings):
        return chain.poses[-1]

    def bend(self, chain, wanted, settings):
        return None


@pytest.fixture(autouse=True)
def still(scene):
    tether.register_kind(Still)
    yield
    tether.unregister_kind(Still)


def leg(side=".L"):
    names = [name + side for name in ("hip", "thigh", "shin", "foot")]
    bones = {name: ((1, 0, -index), (1, 0, -index - 1), *names[:index][-1:]) for index, name in enumerate(names)}
    return list(armature(bones).pose.bones)


def objects():
    made = [empty("hip")]
    for name in ("thigh", "shin", "foot"):
        made.append(empty(name, (0, 0, -1), parent=made[-1]))
    return made


def carried(owners):
    return [carriers.is_sound(owner) for owner in owners]


def assert_no_trace():
    for each in bpy.data.objects:
        assert not each.is_property_set("tether")
        assert not (each.name.startswith(".Tether") and each.users)
        assert not any(owner.constraints for owner in (each, *(each.pose.bones if each.pose else ())))


@pytest.mark.parametrize("build", [leg, objects])
def test_members_have_carriers_until_the_chain_is_removed(build):
    chain = build()
    constraint = tether.add(chain[3], "STILL")
    assert chain_members(TransformRef.of(chain[3]), constraint) == [TransformRef.of(each) for each in chain[1:3]]
    assert carried(chain) == [False, True, True, True]
    bpy.context.view_layer.update()
    assert carried(chain) == [False, True, True, True]
    tether.remove(chain[3], "Still")
    assert_no_trace()


@pytest.mark.parametrize("build", [leg, objects])
def test_members_follow_the_length_of_the_chain(build):
    chain = build()
    tether.add(chain[3], "STILL")
    for count, expected in [(9, [True] * 4), (1, [False, False, True, True])]:
        tether.stack(chain[3]).constraints[0].kind_still.count = count
        bpy.context.view_layer.update()
        assert carried(chain) == expected
    tether.remove(chain[3], "Still")
    assert_no_trace()


@pytest.mark.parametrize("build", [leg, objects])
def test_a_member_keeps_its_carrier_when_it_loses_its_last_constraint(build):
    chain = build()
    leash(chain[2], name="Leash")
    leash(chain[1], name="Leash")
    tether.add(chain[3], "STILL")
    tether.remove(chain[2], "Leash")
    assert carried(chain) == [False, True, True, True]
    tether.remove(chain[3], "Still")
    assert carried(chain) == [False, True, False, False]


def test_a_chain_of_objects_ends_at_a_bone():
    rig = leg()[0].id_data
    shoe = empty("Shoe", parent=rig, parent_type="BONE", parent_bone="foot.L")
    lace = empty("Lace", parent=shoe)
    assert chain_members(TransformRef(lace), tether.add(lace, "STILL")) == [TransformRef(shoe)]


def test_members_are_let_go_when_the_end_is_deleted_and_a_copy_is_no_member(scene):
    chain = objects()
    tether.add(chain[3], "STILL")
    scene.collection.objects.link(copy := chain[2].copy())
    bpy.context.view_layer.update()
    assert not copy.constraints
    assert not copy.is_property_set("tether")
    bpy.data.objects.remove(chain[3])
    bpy.context.view_layer.update()
    assert not any(each.constraints or each.is_property_set("tether") for each in chain[:3])


@pytest.mark.parametrize(("copied", "count"), [(4, 6), (3, 3)])
def test_mirrored_bones_are_members_only_if_the_end_came_along(copied, count):
    rig = (chain := leg())[0].id_data
    tether.add(chain[3], "STILL")
    bpy.ops.object.mode_set(mode="EDIT")
    for index, bone in enumerate(rig.data.edit_bones):
        bone.select = bone.select_head = bone.select_tail = index < copied
    bpy.ops.armature.symmetrize(direction="POSITIVE_X")
    bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.update()
    assert len(rig.pose.bones) == 4 + copied
    assert sum(carried(rig.pose.bones)) == count == sum(bool(stack.bone) for stack in rig.tether.bones)


def test_a_chain_that_a_shot_adds_to_an_override_survives_loading(tmp_path):
    leg()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "library.blend"))
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(tmp_path / "library.blend"), link=True) as (_, loaded):
        loaded.objects = ["Rig"]
    bpy.context.scene.collection.objects.link(loaded.objects[0])
    rig = loaded.objects[0].override_create(remap_local_usages=True)
    bpy.context.view_layer.update()
    tether.add(rig.pose.bones["foot.L"], "STILL")
    save_and_reload(tmp_path / "shot.blend")
    rig = bpy.data.objects["Rig", None]
    assert carried(rig.pose.bones) == [False, True, True, True]
    tether.remove(rig.pose.bones["foot.L"], "Still")
    assert not any(bone.constraints for bone in rig.pose.bones)
