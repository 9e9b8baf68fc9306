"""Mirror, the Limb panel, driver values and worded limits, by the pointer."""

import bpy
import tether
from scenes import armature, assert_near, cube, empty, position
from sidebar_support import ROW, click, click_beside, click_tool, hover, undo
from tether.addon.data.animation import drivers_of
from tether.operators.selection import set_selected


def bone(name):
    return bpy.data.objects["Rig"].pose.bones[name]


def checkpoint(window):
    with window.context():
        bpy.ops.ed.undo_push()


def test_a_goal_mirrors_its_limb_and_matches_it_and_each_undoes(window):
    bones = {}
    for side, x in (("L", 1), ("R", -1)):
        joints = [(x * 0.3, 0, 0), (x * 1.2, 0.3, 0), (x * 2, 0, 0), (x * 2.4, 0, 0)]
        names = [f"{name}.{side}" for name in ("upper", "fore", "hand")]
        bones |= {name: (*joints[index : index + 2], *names[:index][-1:]) for index, name in enumerate(names)}
    rig = armature(bones | {"goal.L": ((2, 0, 0), (2.4, 0, 0))})
    with window.context():
        bpy.ops.object.mode_set(mode="POSE")
    tether.add(bone("hand.L"), "REACH", target=bone("goal.L"))
    for each in rig.pose.bones:
        set_selected(each, each.name == "goal.L")
    rig.data.bones.active, bone("goal.L").location = rig.data.bones["goal.L"], (0, -0.7, 0.5)
    checkpoint(window)
    yield from window.open_sidebar("Tether")
    yield from click_tool(window, "Mirror")
    assert tether.stack(bone("hand.R")).constraints[0].subtarget == "goal.R"
    yield from undo(window)
    assert "goal.R" not in bpy.data.objects["Rig"].data.bones and not bone("hand.R").constraints

    held = position(bone("hand.L"))
    yield from hover(window, "flip", 230)
    yield from click_beside(window, 0.25, 2 * ROW)  # Below Pole: Match to FK
    assert tether.stack(bone("hand.L")).constraints[0].ik == 0
    assert_near(position(bone("hand.L")), held, 1e-4)
    yield from undo(window)
    assert tether.stack(bone("hand.L")).constraints[0].ik == 1


def test_progress_drives_a_shape_key_and_is_pasted_on_a_property_and_undoes(window):
    shaped = cube("Face", location=(0, 0, 3))
    shaped.shape_key_add(name="Basis")
    shaped.shape_key_add(name="Smile")
    knob = bpy.context.view_layer.objects.active = empty("Knob", (0.5, 0, 0))
    tether.add(knob, "KEEP_ON_SHAPE", geometry={"type": "LINE"})
    lamp = empty("Lamp")
    tether.add(lamp, "KEEP_ON_SHAPE", geometry={"type": "LINE"})
    checkpoint(window)
    yield from window.open_sidebar("Tether")
    yield from hover(window, "influence")
    influence = window.pointer
    yield from click_beside(window, 0.75, ROW)  # Drive
    window.tap("ONE")  # Shape Key
    yield
    yield from click_beside(window, 0.7, 118)  # OK
    assert_near(shaped.data.shape_keys.key_blocks["Smile"].value, 0.75)
    yield from undo(window)
    assert not drivers_of(bpy.data.objects["Face"].data.shape_keys)
    assert not any(each.name.startswith(".Tether Value") for each in bpy.data.objects)

    window.move(influence)
    yield from click_beside(window, 0.75, ROW)
    window.tap("FOUR")  # Copy for Any Property
    yield
    lamp = bpy.context.view_layer.objects.active = bpy.data.objects["Lamp"]
    window.area.tag_redraw()
    yield from click(window, influence, "RIGHTMOUSE")
    window.tap("UP_ARROW")  # The last entry
    yield
    window.tap("RET")
    yield
    bpy.data.objects["Knob"].location.x = -0.5
    yield
    assert_near(lamp.evaluated_get(bpy.context.view_layer.depsgraph).tether.constraints[0].influence, 0.25)


def test_a_limit_that_is_off_is_a_checkbox_and_the_constraints_tab_draws_the_stack(window):
    owner = bpy.context.view_layer.objects.active = empty("Owner")
    tether.add(owner, "SNAP_TO_POINTS", points=[(1, 0, 0)], snap_range=2)
    checkpoint(window)
    yield from window.open_sidebar("Tether")
    properties = next(area for area in window.native.screen.areas if area.type == "PROPERTIES")
    properties.spaces.active.context, drawn = "CONSTRAINT", []
    note = lambda *_: drawn.append(True)  # noqa: E731
    bpy.types.TETHER_PT_object_constraints.append(note)
    yield from hover(window, "snap_range")
    bpy.types.TETHER_PT_object_constraints.remove(note)
    assert drawn
    yield from click_beside(window, 0.41)
    assert owner.tether.constraints[0].snap_range == 0
    yield from click_beside(window, 0.6)
    assert owner.tether.constraints[0].snap_range == 1
    yield from undo(window)
    assert bpy.data.objects["Owner"].tether.constraints[0].snap_range == 0


def test_another_language_leaves_tethers_words_alone(window):
    view = bpy.context.preferences.view
    language, view.language, view.use_translate_interface = view.language, "fr_FR", True
    try:
        owner = empty("Owner")
        limb = tether.add(owner, "TWO_POINTS")
        operator = bpy.ops.tether.rig_limb.get_rna_type()
        for described in (limb.bl_rna.properties["flatten"], operator.properties["reverse"], operator):
            assert described.translation_context == "Tether"
        assert bpy.app.translations.pgettext_iface("Flatten") != "Flatten"
        assert bpy.types.UILayout.enum_item_name(limb, "roll", "PLANE") == "Plane"
        yield
    finally:
        view.language = language
