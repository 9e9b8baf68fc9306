"""What a drag grabs, and what it leaves selected."""

from typing import Any

import bpy
from bpy.types import Object

from ...addon.api.drag.handles import Handles
from ...addon.api.drag.picking import can_be_hit, hit_on, is_on_canvas
from ...addon.data.stacks import Owner, TransformRef
from ...addon.engine.graph.parenting import read_pose
from ...addon.maths.geometry.rays import Ray
from ..selection import active_owner, selected_owners, set_selected
from .pointer import Pointer

_ON = 3  # A control this many pixels from the pointer is under it.


def grabbed_owners(context: Any) -> list[Owner]:
    """Return the selection, with the active owner first."""
    active = active_owner(context)
    return sorted(selected_owners(context), key=lambda owner: owner != active)


def pick_owners(context: Any, pointer: Pointer) -> list[Owner]:
    """Select what is seen under the pointer, and return it first. If it was selected, the rest comes too."""
    before, active = selected_owners(context), active_owner(context)
    picked = _seen(context, pointer)
    _select(selected_owners(context), is_selected=False)
    if picked is None or picked in before:
        _select(before, is_selected=True)
    if picked:
        _activate(context, TransformRef.of(picked))
    elif active in before:
        _activate(context, TransformRef.of(active))
    return grabbed_owners(context) if picked else []


def _seen(context: Any, pointer: Pointer) -> Owner | None:
    """Blender alone takes a control from far off, and a canvas where it is clear. This spoils the selection."""
    x, y = round(pointer.place.x), round(pointer.place.y)
    ray, depsgraph, handles = pointer.ray(context), context.evaluated_depsgraph_get(), Handles()
    # Blender picks what lies behind a selected thing when the same pixel is clicked twice.
    _select(selected_owners(context), is_selected=False)
    bpy.ops.view3d.select(location=(x, y))
    picked = next(iter(selected_owners(context)), None)
    is_art = isinstance(picked, Object) and can_be_hit(picked)
    if not (found := _nearest_art(context, ray, depsgraph, handles)):
        # Small art may be missed by a few pixels, but a canvas would have been hit.
        return None if is_art and is_on_canvas(picked, ray, depsgraph) else picked
    depth, art, is_carried = found
    if picked is None or is_art:
        return art
    bpy.ops.view3d.select_box(xmin=x - _ON, xmax=x + _ON, ymin=y - _ON, ymax=y + _ON, wait_for_input=False, mode="SET")
    if picked not in selected_owners(context):
        return art
    ref = TransformRef.of(picked)
    if is_carried and not ref.bone and ref.object.type == "ARMATURE":  # Its bones run through their own art.
        return art
    is_nearer = (read_pose(ref, ref.object.evaluated_get(depsgraph))[:3, 3] - ray.origin) @ ray.direction < depth
    # A limb's points are drawn in front of every piece, but each can be had through its own.
    return picked if ref.bone or is_nearer or (ref.object.show_in_front and not is_carried) else art


def _nearest_art(context: Any, ray: Ray, depsgraph: Any, handles: Handles) -> tuple[float, Owner, bool] | None:
    """Return the depth of the art that is seen, what to select for it, and whether a bone or a limb carries it."""
    shown = [each for each in context.visible_objects if can_be_hit(each)]
    hits = [(hit, art) for art in shown if (hit := hit_on(art, ray, depsgraph))]
    for hit, art in sorted(hits, key=lambda each: (not each[1].show_in_front, each[0].depth)):
        carrier = handles.carrier_of(TransformRef(art), hit)
        chosen = carrier if context.mode == "POSE" else TransformRef(art)
        if _can_select(context, chosen):
            return hit.depth, chosen.owner, bool(carrier.bone) or handles.is_part(carrier)
        if context.mode == "POSE":
            break
    return None


def hand_selection_over(context: Any, grabbed: list[TransformRef], held: list[Owner]) -> None:
    """Select what was moved in the place of pieces and art, so that the timeline shows its keys."""
    refs = list(map(TransformRef.of, held))
    handles = [ref for ref in refs if ref not in grabbed and _can_select(context, ref)]
    if handles:
        select_only(context, [ref for ref in refs if ref in handles or ref in grabbed])


def select_only(context: Any, refs: list[TransformRef]) -> None:
    """The first becomes the active one."""
    _select(selected_owners(context), is_selected=False)
    for rig in {ref.object for ref in refs if ref.bone}:
        _select(rig.pose.bones, is_selected=False)
    for ref in reversed(refs):
        _activate(context, ref)


def _can_select(context: Any, ref: TransformRef) -> bool:
    """A hidden handle cannot be selected, nor an object in Pose Mode."""
    is_hidden = ref.bone and getattr(ref.owner, "hide", ref.owner.bone.hide)
    is_in_mode = context.mode != "POSE" or (ref.bone and ref.object.mode == "POSE")
    return bool(is_in_mode and ref.object.visible_get() and not ref.object.hide_select and not is_hidden)


def _activate(context: Any, ref: TransformRef) -> None:
    _select([ref.object, ref.owner], is_selected=True)
    context.view_layer.objects.active = ref.object
    if ref.bone:
        ref.object.data.bones.active = ref.owner.bone


def _select(owners: list[Any], *, is_selected: bool) -> None:
    for owner in owners:
        set_selected(owner, is_selected)
