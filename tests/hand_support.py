"""Arms, keys, typing and undo, for tests in which an animator poses by hand."""

import bpy
import tether
from bpy_extras.node_shader_utils import PrincipledBSDFWrapper
from limb_scenes import card, follow, image_plane, parent_in_place
from scenes import armature, empty, upright
from tether.addon.data.animation import curves_in

_KEYS = dict(
    zip("0123456789", ["ZERO", "ONE", "TWO", "THREE", "FOUR", "FIVE", "SIX", "SEVEN", "EIGHT", "NINE"], strict=True)
)
_KEYS |= {".": "PERIOD", "-": "MINUS", "/": "SLASH", "\n": "RET", "\t": "TAB", "\b": "BACK_SPACE"}


def type_in(window, text):
    for letter in text:
        name = _KEYS.get(letter, letter.upper())
        window.send(name, "PRESS", **({"unicode": letter} if letter.isprintable() else {}))
        window.release(name)


def undo(window, *, redo=False):
    window.tap("Z", ctrl=True, shift=redo)
    window.release("LEFT_CTRL")  # Blender remembers the modifiers of the last key event.
    yield


def keys_on(owner, name, index=0):
    """The values of one F-curve's keys, by frame."""
    animation = owner.id_data.animation_data
    curves = curves_in(animation.action, animation) if animation and animation.action else ()
    wanted = owner.path_from_id(name), index
    return {
        key.co.x: key.co.y
        for each in curves
        if (each.data_path, each.array_index) == wanted
        for key in each.keyframe_points
    }


def start_posing(window, *selected, auto_key=True):
    """Look from the front, with these selected and an undo step to return to."""
    overlay = window.area.spaces.active.overlay
    overlay.show_floor = overlay.show_ortho_grid = False  # Slow to draw without a graphics card.
    window.set_view("ORTHO")
    bpy.context.scene.tool_settings.use_keyframe_insert_auto = auto_key
    for owner in selected:
        owner.id_data.select_set(True)
        bpy.context.view_layer.objects.active = owner.id_data
        if isinstance(owner, bpy.types.PoseBone):
            with window.context():
                bpy.ops.object.mode_set(mode="POSE")
            for bone in owner.id_data.pose.bones:
                (bone if hasattr(bone, "select") else bone.bone).select = bone in selected
            owner.id_data.data.bones.active = owner.bone
    with window.context():
        bpy.ops.ed.undo_push()
    window.move(window.center)
    yield


def points_arm():
    """Two pieces along X, and their three points."""
    points = [empty(name, (x, 0, 0)) for x, name in enumerate(("Shoulder", "Elbow", "Wrist"))]
    upper, fore = card("Upper", (0, 0, 0), (1, 0, 0)), card("Fore", (1, 0, 0), (2, 0, 0))
    follow(upper, *points[:2])
    follow(fore, *points[1:])
    return upper, fore, points


def ik_arm(**settings):
    """The bones of an arm from the origin to 2 on X, and by name the art on three of them."""
    joints = (0, 0, 0), (1, 0, -0.3), (2, 0, 0), (2.5, 0, 0)
    limb = {"Upper": joints[:2], "Fore": (*joints[1:3], "Upper", True), "Hand": (*joints[2:], "Fore", True)}
    bones = armature({**limb, "Goal": upright(2, 0, 0), "Pole": upright(1, 0, -2)}).pose.bones
    art = {name: card(name, *ends[:2], width=0.5) for name, ends in limb.items()}
    for name, piece in art.items():
        parent_in_place(piece, bones[name])
    tether.add(bones["Hand"], "REACH", target=bones["Goal"], pole_target=bones["Pole"], **settings)
    return bones, art


def half_painted(name, start, end):
    """An image plane that is opaque in the half at its start."""
    made = image_plane(name, start, end)
    surface = PrincipledBSDFWrapper(made.data.materials[0], is_readonly=False)
    image = surface.base_color_texture.image = bpy.data.images.new(name, 2, 1, alpha=True)
    image.pixels = (1, 1, 1, 1, 1, 1, 1, 0)
    return made
