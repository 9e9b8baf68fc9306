"""The keys of a knob that swaps drawings are cuts: between two of them it would show every drawing on its way."""

from itertools import pairwise
from typing import Any

import bpy

from ...data.animation import curves_in, played_actions
from ...data.stacks import holders, stacks_in
from ...engine.threads import is_users_update

SWAP = "tether_swap"  # On the knob.


def hold_swap_keys(*_: Any) -> None:
    context: Any = bpy.context
    depsgraph = is_users_update() and context.view_layer and context.view_layer.depsgraph
    for holder in holders(bpy.data.objects) if depsgraph and depsgraph.id_type_updated("ACTION") else ():
        cut_keys(holder)


def cut_keys(holder: Any) -> None:
    """Make keys Constant that have the interpolation of a new key. Any other was chosen, as for a flipbook."""
    context: Any = bpy.context
    unchosen = {"BEZIER", context.preferences.edit.keyframe_new_interpolation_type} - {"CONSTANT"}
    knobs = [ref.owner for ref, _, stack in stacks_in(holder) if stack.constraints and ref.exists()]
    paths = {knob.path_from_id(name) for knob in knobs if SWAP in knob for name in ("location", "rotation_euler")}
    for action, user in played_actions(holder) if paths else ():
        for curve in curves_in(action, user) if action.is_editable else ():
            for key, following in pairwise(curve.keyframe_points if curve.data_path in paths else ()):
                # A bake has a key on every frame, and must not look edited.
                if key.interpolation in unchosen and following.co.x - key.co.x > 1:
                    key.interpolation = "CONSTANT"
