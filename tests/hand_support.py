"""Keys, typing and undo, for scenarios in which an animator poses by hand."""

import bpy
from tether.addon.data.animation import curves_in

_KEYS = dict(zip("0123456789", "ZERO ONE TWO THREE FOUR FIVE SIX SEVEN EIGHT NINE".split(), strict=True))
_KEYS |= {".": "PERIOD", "-": "MINUS", "\n": "RET", "\t": "TAB", "\b": "BACK_SPACE"}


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
    return {key.co.x: key.co.y for each in curves if (each.data_path, each.array_index) == wanted for key in each.keyframe_points}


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
