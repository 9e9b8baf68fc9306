"""A whole cut-out is rigged and walked with the pointer and keys: from full-canvas pictures, and from one drawing."""

import bpy
import numpy as np
import tether
from cutout_scenes import PIECES, Cutout
from hand_support import keys_on, start_posing
from limb_scenes import layered, pill, under
from scenes import assert_near, position, shown
from sidebar_support import click, click_tool

LEG, APART = ("Thigh", "Shin", "Shoe"), np.array((-0.75, 0, 0))
FAR_LEG = {f"Far {name}": PIECES[name] + APART for name in LEG}
ART = FAR_LEG | PIECES | {"Hat": ((2, 0, 3.15), (2, 0, 3.55)), "Fist": ((3.3, 0, 2.4), (3.35, 0, 2.15))}
LIMBS = LEG, tuple(FAR_LEG), ("Hand", "Arm"), ("Head",), ("Hat",)
ON_ART = {name: np.transpose(ends) @ (0.3, 0.7) for name, ends in ART.items()}
ON_ART |= {"Hand": (3.58, 0, 2.5), "Fist": (3.35, 0, 2.07)}  # Clear of the bones, which are drawn in front.
ON_CUP, ON_HILL, ON_BODY = (4.4, 0, 1.3), (5, 0, 0.7), (1.9, 0, 2)
STEPS = {5: "Shoe", 9: "Far Shoe"}  # The foot that has come forward by each frame.
STRIDE, LIFT = 0.5, 0.2


def bone(name):
    return bpy.data.objects["Body Rig"].pose.bones[name]


def pick(window, *places, is_added=False):
    """Click the first place, and shift-click the others."""
    for index, place in enumerate(places):
        window.move(window.pixel(place))
        window.tap(shift=is_added or index > 0)
        yield


def toggle_mode(window, mode):
    window.move(window.center)
    window.tap("TAB", ctrl=True)
    window.release("LEFT_CTRL")
    yield
    assert bpy.context.mode == mode


def choose_tool(window, name):
    toolbar = window.region("TOOLS")
    window.move(
        (toolbar.x + 28, toolbar.y + toolbar.height - {"builtin.select_box": 25, "tether.drag_tool": 255}[name])
    )
    window.tap()
    yield
    assert bpy.context.workspace.tools.from_space_view3d_mode(bpy.context.mode).idname == name


def timeline(window, kind):
    area = next(area for area in window.native.screen.areas if area.ui_type == "TIMELINE")
    return next(region for region in area.regions if region.type == kind)


def go_to(window, frame):
    """Click the timeline's ruler."""
    region = timeline(window, "WINDOW")
    window.move((region.x + region.view2d.view_to_region(frame, 0, clip=False)[0], region.y + region.height - 10))
    window.tap()
    yield
    assert bpy.context.scene.frame_current == frame


def drag(window, start, offset):
    window.move(window.pixel(start))
    window.press()
    for share in (0.1, 1):
        yield
        window.move(window.pixel(np.add(start, np.multiply(offset, share))))
    yield
    window.release()
    yield


def grab(window, name, offset):
    """Click the left edge of a control's shape, and move it with G."""
    control = bone(name)
    edge = position(control) - (control.length, 0, 0)
    yield from pick(window, edge)
    assert bpy.context.active_pose_bone == control
    window.tap("G")
    yield
    window.move(window.pixel(edge + offset))
    window.tap()
    yield


def parent_to_last(window):
    window.tap("P", ctrl=True)
    window.release("LEFT_CTRL")
    yield
    window.tap("RET")
    yield


def use_tool(window, form, label, names, listed):
    """Select some pieces and press a button. A drawing asks for them in a dialog, where these are `listed`."""
    if bpy.context.mode == "POSE":
        yield from toggle_mode(window, "OBJECT")
    places = [ON_BODY] if form == "layers" else [ON_ART[name] for name in names]
    yield from pick(window, *places)
    yield from click_tool(window, label)
    if form == "layers":
        (x, y), (left, row) = window.pointer, (144, 21) if label == "Rig Limb" else (273, 23)
        for name in names:
            yield from click(window, (x - left, y - 35 - row * listed.index(name)))
        yield from click(window, (x - 45, y - 45 - row * len(listed)))


def rig(window, cutout):
    form, resting, free = cutout.form, cutout.points("Hat"), list(ART)[::-1]
    if form != "layers":
        yield from drag(window, (0.6, 0, 2.9), (3.2, 0, -2.1))  # A box that takes all but the hat and the shoes.
        yield from pick(window, ON_ART["Shoe"], ON_ART["Far Shoe"], ON_BODY, is_added=True)
        yield from parent_to_last(window)
        yield from pick(window, ON_ART["Hat"], (2, 0, 2.75))
        yield from parent_to_last(window)
        assert {each.name for each in bpy.data.objects["Body"].children} == ART.keys() - {"Body", "Hat"}
    for names in LIMBS:
        yield from use_tool(window, form, "Rig Limb", names, free)
        free = [name for name in free if name not in names]
        assert bpy.context.active_pose_bone.name.removesuffix(" Goal") in names
    assert tether.stack(bone("Hand")).constraints[0].hose
    assert bone("Hat").parent.name == "Head"
    yield from click_tool(window, "Move Joint")
    yield from pick(window, (2.1, 0, 3.1))
    assert_near(position(bone("Hat"))[::2], (2.1, 3.1), 0.02)
    assert_near(cutout.points("Hat"), resting, 1e-4)
    yield from click_tool(window, "Add Spring")
    assert tether.stack(bone("Hat")).constraints[0].kind == "SPRING"
    yield from use_tool(window, form, "Swap Drawings", ("Hand", "Fist"), list(ART))


def key_a_walk(window):
    """Key all, so that one foot stands, and then move the other and the body under Auto Keying."""
    header = timeline(window, "HEADER")
    yield from click(window, (header.x + 507, header.y + header.height // 2))
    assert bpy.context.scene.tool_settings.use_keyframe_insert_auto
    for frame in (1, *STEPS):
        if frame in STEPS:
            yield from go_to(window, frame - 2)
            yield from grab(window, f"{STEPS[frame]} Goal", (STRIDE / 2, 0, LIFT))
            yield from go_to(window, frame)
        window.move(window.center)
        window.tap("A")
        window.tap("I")
        yield
        if frame in STEPS:
            yield from grab(window, f"{STEPS[frame]} Goal", (STRIDE / 2, 0, -LIFT))
            yield from grab(window, "Body", (STRIDE / 2, 0, -0.1))
    assert_near([*keys_on(bone("Far Shoe Goal"), "location").values()], np.multiply((0, 0, 0.5, 1), STRIDE), 0.03)


def rig_and_walk(window, form):
    with window.context():
        cutout = Cutout(form, ART, is_parented=False)
        cup = pill("Cup", (4.4, 0.1, 1.2), (4.4, 0.1, 1.4))
        layered("Hill", {"Lines": [(x, 0.2, 0.2 + 0.1 * x) for x in (-2, 6)]}, radius=0.05)
    scene = bpy.context.scene
    scene.frame_end = 12
    yield from start_posing(window, auto_key=False)
    window.set_view("ORTHO", (3.4, -7, 2), (3.4, 0, 2))
    yield from window.open_sidebar("Tether")
    yield from rig(window, cutout)
    yield from toggle_mode(window, "POSE")
    yield from key_a_walk(window)

    def is_fist_hidden():
        if cutout.form == "layers":
            return cutout.drawing.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.layers["Fist"].hide
        return bpy.data.objects["Fist"].hide_render

    yield from choose_tool(window, "tether.drag_tool")
    was_hidden = is_fist_hidden()
    knob = next(each for each in bone("Root").children_recursive if "Swap" in each.name and not each.children)
    yield from drag(window, position(knob), (0.9 if knob.location.x == 0 else -0.9, 0, 0))
    yield from drag(window, position(bone("Hand Goal")), (0.9, 0, -0.4))
    assert_near(position(bone("Hand"))[::2], (4.2, 2), 0.15)
    yield from choose_tool(window, "builtin.select_box")

    yield from toggle_mode(window, "OBJECT")
    yield from pick(window, ON_CUP, is_added=True)
    assert {each.name for each in bpy.context.selected_objects} == {"Cup", "Body Rig"}
    yield from click_tool(window, "Attach Here")
    yield from pick(window, ON_HILL, position(bone("Shin")))
    assert {each.name for each in bpy.context.selected_objects} == {"Hill", "Body Rig"}
    yield from click_tool(window, "Plant Feet")
    yield from go_to(window, 12)
    yield from click_tool(window, "Turn Round")
    assert np.diff(cutout.points("Shoe")[:, 0]) < -0.3
    assert_near(under(shown(cup), ON_CUP)[0], 2 * position(bone("Body"))[0] - ON_CUP[0], 0.1)

    for standing, frames, ahead in (("Far Shoe", (1, 3, 5), APART[0]), ("Shoe", (5, 7, 9), STRIDE)):
        heels = np.array([scene.frame_set(frame) or cutout.points(standing)[0] for frame in frames])
        assert_near(heels[:, 0], 2 + ahead, 0.04)
        assert_near(heels[:, 2], 0.2 + 0.1 * heels[:, 0] + 0.05 + 0.15, 0.03)  # With half the line, and half the shoe.
    assert [scene.frame_set(frame) or is_fist_hidden() == was_hidden for frame in (8, 9)] == [True, False]


def without_antialiasing(scenario):
    """It is slow to draw without a graphics card."""
    system = bpy.context.preferences.system
    before, system.viewport_aa = system.viewport_aa, "OFF"
    try:
        yield from scenario
    finally:
        system.viewport_aa = before


def test_from_pictures(window):
    yield from without_antialiasing(rig_and_walk(window, "pictures"))


def test_from_one_drawing(window):
    yield from without_antialiasing(rig_and_walk(window, "layers"))
