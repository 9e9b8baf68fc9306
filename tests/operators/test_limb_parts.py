"""Any part of a limb stands for it."""

import bpy
import tether
from scenes import armature, assert_near, cube, empty, leash, shown, skin, upright
from tether.operators.stack_operator import active_limbs


def limbs_with(owner):
    bpy.context.view_layer.objects.active = owner.id_data
    is_bone = isinstance(owner, bpy.types.PoseBone)
    bpy.ops.object.mode_set(mode="POSE" if is_bone else "OBJECT")
    if is_bone:
        owner.id_data.data.bones.active = owner.bone
    bpy.context.view_layer.update()
    names = [limb.name for limb in active_limbs(bpy.context)]
    bpy.ops.object.mode_set(mode="OBJECT")
    return names


def test_a_reach_is_found_from_its_goal_pole_bones_and_art_and_from_nothing_else(scene):
    names = ("Body", "Upper", "Fore", "Hand", "Finger")
    bones = {name: (*upright(x, x % 2, 0), *names[x - 1 : x]) for x, name in enumerate(names)}
    rig = armature(bones | {"Goal": upright(3, 1, 0), "Switch": upright(9, 0, 0)})
    bones, pole, sleeve = rig.pose.bones, empty("Pole", (2, -3, 0)), cube("Sleeve")
    art = cube("Art", parent=rig, parent_type="BONE", parent_bone="Fore")
    skin(sleeve, rig, {"Upper": range(8)})
    leash(bones["Goal"], radius=9)
    tether.add(bones["Hand"], "REACH", name="Arm", target=bones["Goal"], pole_target=pole, switch=bones["Switch"])
    parts = [*(bones[name] for name in ("Goal", "Upper", "Fore", "Hand")), pole, art, empty(parent=art), sleeve]
    assert [limbs_with(part) for part in parts] == [["Arm"]] * len(parts)
    assert not any(limbs_with(other) for other in (bones["Body"], bones["Finger"], bones["Switch"], rig))
    tether.stack(bones["Hand"]).constraints[0].chain_length = 3
    assert limbs_with(bones["Body"]) == ["Arm"]


def test_rebind_on_a_point_takes_the_rest_of_the_pieces_that_follow_it(scene):
    points, pieces = [empty(location=(x, 0, 0)) for x in (0, 2, 4, 6)], [cube(location=(x, 0, 0)) for x in (1, 3, 5)]
    tether.rig_limb(points, pieces)
    rests = list(map(shown, pieces))
    points[1].location.z = points[3].location.z = 1
    posed = shown(pieces[2])
    assert len(limbs_with(points[1])) == 2
    bpy.ops.tether.rebind()
    assert_near(list(map(shown, pieces)), [*rests[:2], posed])
