"""A whole cut-out is rigged and posed with the pointer: from full-canvas pictures, and from one drawing."""

import bpy
import numpy as np
import tether
from cutout_scenes import PIECES, Cutout
from hand_support import start_posing
from limb_scenes import layered, parent_in_place, pill
from scenes import assert_near, position, shown
from sidebar_support import click, click_tool

ART = PIECES | {"Hat": ((2, 0, 3.15), (2, 0, 3.55)), "Fist": ((3.3, 0, 2.4), (3.35, 0, 2.15))}
LIMBS = ("Thigh", "Shin", "Shoe"), ("Hand", "Arm"), ("Head",), ("Hat",)
ON_ART = {name: np.transpose(ends) @ (0.3, 0.7) for name, ends in ART.items()}
ON_ART |= {"Hand": (3.58, 0, 2.5), "Fist": (3.35, 0, 2.07)}  # Clear of the bones, which are drawn in front.
ON_CUP, ON_HILL, ON_BODY = (4.4, 0, 1.3), (5, 0, 0.7), (1.9, 0, 2)


def bone(name):
    return bpy.data.objects["Body Rig"].pose.bones[name]


def pick(window, *places, is_added=False):
    """Click the first place, and shift-click the others."""
    for index, place in enumerate(places):
        window.move(window.pixel(place))
        window.tap(shift=is_added or index > 0)
        yield


def choose_mode(window, mode):
    """Use the menu in the header."""
    header = window.region("HEADER")
    yield from click(window, (header.x + 110, header.y + header.height // 2))
    yield from click(window, (window.pointer[0], window.pointer[1] - {"OBJECT": 25, "POSE": 65}[mode]))
    assert bpy.context.mode == mode


def drag(window, start, offset):
    window.move(window.pixel(start))
    window.press()
    for share in (0.1, 1):
        yield
        window.move(window.pixel(np.add(start, np.multiply(offset, share))))
    yield
    window.release()
    yield


def use_tool(window, form, label, names, listed):
    """Select some pieces and press a button. A drawing asks for them in a dialog, where these are `listed`."""
    if bpy.context.mode == "POSE":
        yield from choose_mode(window, "OBJECT")
    places = [ON_BODY] if form == "layers" else [ON_ART[name] for name in names]
    yield from pick(window, *places)
    yield from click_tool(window, label)
    if form == "layers":
        (x, y), (left, row) = window.pointer, (144, 21) if label == "Rig Limb" else (273, 23)
        for name in names:
            yield from click(window, (x - left, y - 35 - row * listed.index(name)))
        yield from click(window, (x - 45, y - 45 - row * len(listed)))


def rig_and_pose(window, form):
    with window.context():
        cutout = Cutout(form, ART)
        if form != "layers":
            parent_in_place(bpy.data.objects["Hat"], bpy.data.objects["Head"])
        cup = pill("Cup", (4.4, 0.1, 1.2), (4.4, 0.1, 1.4))
        layered("Hill", {"Lines": [(x, 0.2, 0.2 + 0.1 * x) for x in (-2, 6)]}, radius=0.05)
    scene = bpy.context.scene
    scene.frame_end = 6
    yield from start_posing(window, auto_key=False)
    window.set_view("ORTHO", (3.4, -7, 2), (3.4, 0, 2))
    yield from window.open_sidebar("Tether")
    resting, free = cutout.points("Hat"), list(ART)[::-1]

    for names in LIMBS:
        yield from use_tool(window, form, "Rig Limb", names, free)
        free = [name for name in free if name not in names]
        assert bpy.context.active_pose_bone.name == {"Thigh": "Shoe Goal", "Hand": "Hand Goal"}.get(names[0], names[0])
    assert tether.stack(bone("Hand")).constraints[0].hose
    assert bone("Hat").parent.name == "Head"
    yield from click_tool(window, "Move Joint")
    yield from pick(window, (2.1, 0, 3.1))
    assert_near(position(bone("Hat"))[::2], (2.1, 3.1), 0.02)
    assert_near(cutout.points("Hat"), resting, 1e-4)
    yield from click_tool(window, "Add Spring")
    assert tether.stack(bone("Hat")).constraints[0].kind == "SPRING"
    yield from use_tool(window, form, "Swap Drawings", ("Hand", "Fist"), list(ART))

    def is_fist_hidden():
        if form == "layers":
            return cutout.drawing.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.layers["Fist"].hide
        return bpy.data.objects["Fist"].hide_render

    yield from choose_mode(window, "POSE")
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="tether.drag_tool")
    was_hidden = is_fist_hidden()
    knob = next(each for each in bone("Root").children_recursive if "Swap" in each.name and not each.children)
    yield from drag(window, position(knob), (0.9 if knob.location.x == 0 else -0.9, 0, 0))
    assert is_fist_hidden() != was_hidden
    yield from drag(window, position(bone("Hand Goal")), (0.9, 0, -0.4))
    assert_near(position(bone("Hand"))[::2], (4.2, 2), 0.15)
    with window.context():
        bpy.ops.wm.tool_set_by_id(name="builtin.select_box")

    yield from choose_mode(window, "OBJECT")
    yield from pick(window, ON_CUP, is_added=True)
    assert (bpy.context.object.name, len(bpy.context.selected_objects)) == ("Cup", 2)
    yield from click_tool(window, "Attach Here")
    yield from pick(window, ON_HILL, position(bone("Shin")))
    assert {each.name for each in bpy.context.selected_objects} == {"Hill", "Body Rig"}
    yield from click_tool(window, "Plant Feet")
    assert_near(cutout.points("Shoe")[0, 2], 0.4 + 0.15, 0.03)  # The line of the hill, and half the shoe.
    held = shown(cup)
    scene.frame_set(4)
    yield from click_tool(window, "Turn Round")
    assert cutout.points("Shoe")[1, 0] < 1.7
    assert_near((shown(cup) @ np.linalg.inv(held) @ (*ON_CUP, 1))[0], 2 * position(bone("Body"))[0] - 4.4, 0.05)


def without_antialiasing(scenario):
    """It is slow to draw without a graphics card."""
    system = bpy.context.preferences.system
    before, system.viewport_aa = system.viewport_aa, "OFF"
    try:
        yield from scenario
    finally:
        system.viewport_aa = before


def test_from_pictures(window):
    yield from without_antialiasing(rig_and_pose(window, "pictures"))


def test_from_one_drawing(window):
    yield from without_antialiasing(rig_and_pose(window, "layers"))
