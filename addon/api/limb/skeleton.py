"""Give art bones, in one armature for the character, and hang the art from them without moving it."""

import re
from contextlib import ExitStack
from itertools import pairwise
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector

from ...data.stacks import TransformRef, stacks_in
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.graph.relations import ancestors_of, parent_of
from ...engine.results.owner import solved
from ...kinds.limb.reach import Reach
from ...maths.arrays import IDENTITY_3, IDENTITY_4, Floats, Points, invert, mean_scale, norm, transform, unit
from ...maths.limb.joints import hinged
from ...maths.tolerances import SAME_POSE
from .art import Piece, box_round_paint, paint_of
from .bendy import skin
from .carried import bones_skinning
from .changes import add_bones, change, change_bones, check_bones_editable, copy_parent, link_beside
from .clips import moves_itself
from .controls import dress, free_name, name_of_piece
from .layers import Layer, hang_layer, is_animated
from .layout import Layout, carriers_above
from .pieces import constraints_of
from .roots import CHARACTER, add_root, facing_of, is_cutout

HIPS = re.compile(r"hip|pelvis|torso|body|(?<![a-z])cog", re.IGNORECASE)
_NEAR = 2  # In its own lengths, how far a limb with no parent may be from the character that it joins.
_FLOOR = 0.1  # Of a character's height.
_UPRIGHT = 0.7  # The cosine within which a shin points down, and a foot ahead.
_IN_LINE_WITH_BODY = 0.2  # Of an arm's length: a shoulder that is nearer to the spine is seen from the side.


def add_skeleton(
    layout: Layout[Piece], parent: str | None, rollback: ExitStack, *, connected: bool, bent: int
) -> list[TransformRef]:
    """Return a new bone for each piece. The first `bent` pieces bend with theirs, and the others are parented."""
    root = bone_above(layout, parent, rollback)
    to_rest = to_rest_under(root)
    normal = unit(layout.normal @ np.linalg.pinv(to_rest[:3, :3]), IDENTITY_3[1])
    joints = transform(to_rest, layout.joints)
    joints, hinge = hinged(joints, normal, elbow_side(root, joints))
    bones = add_chain(root, list(map(name_of_piece, layout.pieces)), joints, hinge, rollback, connected=connected)
    for index, (piece, bone) in enumerate(zip(layout.pieces, bones, strict=True)):
        if index < bent and not isinstance(piece, Layer):
            for child in (each for each in map(TransformRef, piece.object.children) if each not in layout.pieces):
                hang_object(child, bone, rollback)
            hang_object(piece, TransformRef(root.object), rollback, carried_by=root)
            skin(piece.object, bone, rollback)
        else:
            hang_piece(piece, bone, rollback)
    return bones


def bone_above(layout: Layout[Piece], name: str | None, rollback: ExitStack) -> TransformRef:
    """Return the bone that a limb is to hang from, making the armature and the body's bones if need be."""
    for piece in layout.pieces:
        _check_still(piece)
    carriers = carriers_above(layout.top)
    rig = _armature_for(layout, carriers, rollback)
    check_bones_editable(rig)
    body = _bone_for(carriers, rig, layout, rollback) or _hips(rig, layout, rollback)
    if name and name not in rig.data.bones:
        raise ValueError(f"There is no {TransformRef(rig, name)} for the limb to hang from")
    return TransformRef(rig, name) if name else body


def elbow_side(body: TransformRef, joints: Points) -> float:
    """Return the way along X that a straight arm bends: outwards, or in a side view away from the toes."""
    offset = float(joints[0, 0] - body.owner.bone.head_local.x)
    ends = [end.owner.bone for end, *_ in stacks_in(body.object) if end.exists() and constraints_of(end, Reach.kind)]
    feet = [end for end in ends if end.parent and end.parent.matrix_local[2][1] < -_UPRIGHT]
    toes = {np.sign(foot.matrix_local[0][1]) for foot in feet if abs(foot.matrix_local[0][1]) > _UPRIGHT}
    is_side_view = len(toes) == 1 and abs(offset) < _IN_LINE_WITH_BODY * norm(joints[-1] - joints[0])
    return -float(toes.pop()) if is_side_view else float(np.sign(offset) or 1)


def add_chain(
    root: TransformRef, names: list[str], joints: Points, hinge: Floats, rollback: ExitStack, *, connected: bool
) -> list[TransformRef]:
    """Add a line of bones that fold about a hinge. The joints are in the armature at rest."""
    rig, parent = root.object, root.bone
    rests: dict[str, tuple[Matrix, float, str]] = {}
    for wanted, (head, tail) in zip(names, pairwise(joints), strict=True):
        name = free_name(wanted, "", rig.data.bones, rests)
        rests[name], parent = (_rest(head, tail - head, hinge), float(norm(tail - head)), parent), name
    add_bones(rollback, rig, rests)
    change_bones(rollback, rig, {name: {"use_connect": True} for name in list(rests)[1:] if connected})
    for name in rests:
        rig.pose.bones[name].rotation_mode = "XYZ"
    return [TransformRef(rig, name) for name in rests]


def hang_piece(piece: Piece, bone: TransformRef, rollback: ExitStack) -> None:
    if isinstance(piece, Layer):
        with solved(bone, TransformRef(piece.object)) as depsgraph:
            for layer in piece.members:
                hang_layer(piece.object, layer, bone, depsgraph, rollback)
    else:
        hang_object(piece, bone, rollback)


def to_rest_under(parent: TransformRef) -> Floats:
    """Return the map from the world to the rests which a bone's present pose takes there. An armature will do too."""
    with solved(parent) as depsgraph:
        pose = read_pose(parent, parent.object.evaluated_get(depsgraph))
    rest = np.array(parent.owner.bone.matrix_local) if parent.bone else IDENTITY_4
    return np.asarray(rest @ invert(pose[None])[0])


def _check_still(piece: Piece) -> None:
    if any(map(is_animated, piece.members)) if isinstance(piece, Layer) else moves_itself(piece):
        raise ValueError(
            f"{piece} has keys, drivers or constraints that move it, so a bone cannot take it over. Clear them first."
        )
    if skinning := bones_skinning(piece.object):
        raise ValueError(f"{piece} is already deformed by {skinning[0]}. Select the limb's bones in Pose Mode.")


def _armature_for(layout: Layout[Piece], carriers: list[TransformRef], rollback: ExitStack) -> Any:
    """Return the armature that the limb's body hangs from, or else the character's own, or else a new one."""
    if above := [each.object for each in carriers if each.object.type == "ARMATURE"]:
        return above[0]
    bodies = [each for each in carriers if not _is_root(each)]
    top = bodies[-1].object if bodies else layout.top.object
    scene: Any = bpy.context.scene
    for rig in filter(is_cutout, scene.objects):
        is_sibling = rig.parent == top.parent and (top.parent or (not bodies and _is_near(rig, layout)))
        if is_sibling or any(_bone_following(rig, body) for body in bodies):
            return rig
    data = bpy.data.armatures.new(free_name((top.parent or top).name if carriers else "Character", "Rig"))
    rollback.callback(bpy.data.armatures.remove, data)
    data[CHARACTER], data.display_type = True, "STICK"
    rig = link_beside(rollback, data.name, data, top)
    rig.show_in_front = True
    copy_parent(top, rig)
    normal = unit(layout.normal @ np.linalg.pinv(to_rest_under(TransformRef(rig))[:3, :3]), IDENTITY_3[1])
    if layout.is_flat and np.abs(normal).max() < 1 - SAME_POSE:  # Flat limbs bend about an axis of the armature.
        rig.rotation_euler = Vector((0, 1, 0)).rotation_difference(Vector(normal.tolist())).to_euler()
    to_rest = to_rest_under(TransformRef(rig))
    place, height = _footing(bodies[-1] if bodies else None, layout, to_rest)
    add_root(rig, place, height / 4, layout.normal @ np.linalg.pinv(to_rest[:3, :3]), rollback)
    return rig


def _footing(body: TransformRef | None, layout: Layout[Piece], to_rest: Floats) -> tuple[Floats, float]:
    """Return the place on the floor below the hips, in the armature, and the height of the character."""
    parts = [body, *map(TransformRef, body.object.children_recursive)] if body else []
    with solved(*parts, TransformRef(layout.top.object)) as depsgraph:
        paints = list(filter(None, (paint_of(part, parts, depsgraph, to_rest) for part in parts)))
    place = transform(to_rest, _pivot(body, layout) if body else layout.joints[0])
    up = 1 if np.abs(layout.normal @ np.linalg.pinv(to_rest[:3, :3])).argmax() == 2 else 2
    joints = transform(to_rest, layout.joints)
    heights = np.concatenate([joints[:, up], *(paint.points[:, up] - paint.radii for paint in paints)])
    place[up] = heights.min()
    return place, float(max(np.ptp(heights), norm(np.ptp(joints, axis=0))))


def _is_root(carrier: TransformRef) -> bool:
    """Tell whether an object stands for a whole character, and so stays above its armature."""
    each = carrier.object
    return bool(each.type == "ARMATURE" or (each.type == "EMPTY" and not each.parent and not HIPS.search(each.name)))


def _is_near(rig: Any, layout: Layout[Piece]) -> bool:
    heads = transform(np.array(rig.matrix_world), np.reshape([bone.head for bone in rig.pose.bones], (-1, 3)))
    return bool((norm(heads - layout.joints[0]) < _NEAR * _length(layout)).any())


def _bone_for(
    carriers: list[TransformRef], rig: Any, layout: Layout[Piece], rollback: ExitStack
) -> TransformRef | None:
    """Return the bone that stands for the first of these, giving it and those above it one if need be."""
    if not carriers or (body := carriers[0]).bone:
        return next(iter(carriers), None)
    if _is_root(body):
        return None
    above = parent_of(body)
    if moves_itself(body):  # It keeps its place and its keys, and the bone goes with it.
        return _bone_following(rig, body) or _add_follower(rig, body, layout, rollback)
    if above and above.bone:
        return above
    parent = _bone_for(list(ancestors_of(body)), rig, layout, rollback) or _top(rig)
    bone = _add_body_bone(parent, body.object.name, _pivot(body, layout), _length(layout), rollback)
    hang_object(body, bone, rollback)
    return bone


def _top(rig: Any) -> TransformRef:
    return facing_of(rig) or TransformRef(rig)


def _hips(rig: Any, layout: Layout[Piece], rollback: ExitStack) -> TransformRef:
    """Return the bone for limbs that have no body."""
    if (hips := TransformRef(rig, "Hips")).exists():
        return hips
    return _add_body_bone(_top(rig), hips.bone, layout.joints[0], _length(layout), rollback)


def _bone_following(rig: Any, body: TransformRef) -> TransformRef | None:
    bones = (bone for bone in rig.pose.bones for each in bone.constraints if _marks(each, body))
    return next((TransformRef(rig, bone.name) for bone in bones), None)


def _marks(constraint: Any, body: TransformRef) -> bool:
    marker = constraint.type == "COPY_TRANSFORMS" and constraint.target
    return bool(marker and marker.parent == body.object)


def _add_follower(rig: Any, body: TransformRef, layout: Layout[Piece], rollback: ExitStack) -> TransformRef:
    bone = _add_body_bone(_top(rig), body.object.name, _pivot(body, layout), _length(layout), rollback)
    with solved(body, bone) as depsgraph:
        world, pose = (read_pose(each, each.object.evaluated_get(depsgraph)) for each in (body, bone))
    # Unlike a Child Of, this does not take twice what moves both the body and the armature.
    marker = link_beside(rollback, f"{body.object.name} Pivot", None, body.object)
    marker.parent, marker.hide_viewport = body.object, True
    marker.matrix_parent_inverse = Matrix((invert(world[None])[0] @ pose).tolist())
    bone.owner.constraints.new("COPY_TRANSFORMS").target = marker
    return bone


def _pivot(body: TransformRef, layout: Layout[Piece]) -> Floats:
    """Return a body's origin if that is on its art, and else the middle of the art."""
    with solved(body) as depsgraph:
        origin = read_pose(body, body.object.evaluated_get(depsgraph))[:3, 3]
        if body.object.type == "EMPTY" or not (paint := paint_of(body, layout.pieces, depsgraph)):
            return origin
        box = box_round_paint(paint, body, depsgraph)
    is_inside = np.abs(box.axes[:2] @ (origin - box.center)) < 0.45 * box.sizes[:2] + paint.radii.max()
    # A whole drawing often has its origin between its feet, which is no place to lean from.
    heights = paint.points[:, 2]
    is_on_floor = isinstance(layout.top, Layer) and origin[2] < heights.min() + _FLOOR * np.ptp(heights)
    return origin if is_inside.all() and not is_on_floor else box.center


def _add_body_bone(parent: TransformRef, name: str, pivot: Floats, size: float, rollback: ExitStack) -> TransformRef:
    """Add a bone with the armature's own axes, so that its channels read as an object's do."""
    rig, to_rest = parent.object, to_rest_under(parent)
    bone = TransformRef(rig, free_name(name, "", rig.data.bones))
    length = size / 3 * mean_scale(to_rest)
    add_bones(rollback, rig, {bone.bone: (Matrix.Translation(transform(to_rest, pivot).tolist()), length, parent.bone)})
    dress(bone, "Body", rollback)
    bone.owner.rotation_mode = "XYZ"
    return bone


def _length(layout: Layout[Piece]) -> float:
    return float(norm(np.diff(layout.joints, axis=0)).sum())


def _rest(head: Floats, along: Floats, hinge: Floats) -> Matrix:
    """Return the matrix of a bone that folds about its X."""
    y = unit(along, IDENTITY_3[1])
    z = unit(np.cross(hinge, y), IDENTITY_3[2])
    return Matrix([*np.column_stack([np.cross(y, z), y, z, head]).tolist(), (0, 0, 0, 1)])


def hang_object(
    child: TransformRef, parent: TransformRef, rollback: ExitStack, carried_by: TransformRef | None = None
) -> None:
    """Parent an object as Ctrl P does: its channels stay. `carried_by` is a bone whose pose its skin will add again."""
    with solved(child, parent) as depsgraph:
        local = read_local_frame(child, child.object.evaluated_get(depsgraph))
    # An object hangs from a bone's tail.
    bone = parent.owner.bone if parent.bone else None
    socket = bone.matrix_local @ Matrix.Translation((0, bone.length, 0)) if bone else Matrix()
    inverse = socket.inverted() @ Matrix((to_rest_under(carried_by or parent) @ local).tolist())
    old = {name: getattr(child.object, name) for name in ("parent", "parent_bone", "parent_type")}
    # Each of these clears the parent inverse, so on the way back that comes last.
    change(rollback, child.object, matrix_parent_inverse=inverse)
    rollback.callback(change, ExitStack(), child.object, **old)
    new = {"parent": parent.object, "parent_bone": parent.bone, "parent_type": "BONE" if bone else "OBJECT"}
    change(ExitStack(), child.object, **new, matrix_parent_inverse=inverse)
