"""Give the art of a rubber hose a chain of short bones, and have it bend with them."""

from contextlib import ExitStack
from math import ceil, log2
from typing import Any

import bmesh
import bpy
import numpy as np
from mathutils import Matrix

from ...data.grease_pencil import OLD_GREASE_PENCIL, filter_of, layers_in, modifiers_of, name_of
from ...data.stacks import TransformRef
from ...engine.meshes.mesh_reader import positions
from ...engine.results.owner import solved
from ...maths.arrays import IDENTITY_3, Floats, Points, invert, mean_scale, norm, transform, unit
from ...maths.limb.joints import box_round, hinged
from ...maths.limb.pivots import Paint
from ...maths.limb.spines import spine_of, weights_along
from ...maths.tolerances import NOTICEABLE
from .art import Piece, paint_of
from .bendy import add_modifier, check_bendable, crop_to_paint, editable_mesh
from .changes import link_beside
from .controls import free_name, name_of_piece
from .layers import Layer
from .layout import Layout
from .skeleton import add_chain, bone_above, elbow_side, hang_object, hang_piece, to_rest_under

BONES = 16
_CELLS = 48  # Along the hose, in which its art bends.
_MOST_CELLS = 63  # Blender's limit for a lattice.
_MOST_CUTS = 6  # Levels of subdivision, for a stroke of two points.
_MARGIN = 0.15  # Of the length: room in a lattice for drawings that are made later.
_STUBBY = 1.25  # Art that is no longer than this many widths is a blob.


def add_hose(layout: Layout[Piece], parent: str | None, rollback: ExitStack, *, has_hand: bool) -> list[TransformRef]:
    """Return the new bones. A hand, which is the last piece, gets one more."""
    pieces = layout.pieces
    bent = pieces[: len(pieces) - has_hand]
    ends = layout.joints[[0, len(bent)]]
    _check_length(bent[0], _paint(bent, pieces), ends)
    root = bone_above(layout, parent, rollback)
    for piece in bent:
        _prepare(piece, ends, layout.normal, rollback)
    paint = _paint(bent, pieces)  # The cuts have given a plain shape points along its sides.

    # All from here on is as it rests in the armature.
    to_rest = to_rest_under(root)
    normal = unit(layout.normal @ np.linalg.pinv(to_rest[:3, :3]), IDENTITY_3[1])
    paint = Paint(transform(to_rest, paint.points), paint.radii * mean_scale(to_rest))
    joints = spine_of(paint, transform(to_rest, ends), normal, BONES)
    hand = to_rest[:3, :3] @ (layout.joints[-1] - ends[1]) if has_hand else joints[-1] - joints[-2]
    tip = joints[-1] + hand
    hinge = hinged(np.vstack([joints[:: BONES // 2], tip]), normal, elbow_side(root, joints))[1]
    names = [free_name(name_of_piece(bent[0]), f"{number + 1}") for number in range(BONES)]
    names += [name_of_piece(pieces[-1])] * has_hand
    bones = add_chain(root, names, np.vstack([joints, tip])[: len(names) + 1], hinge, rollback, connected=True)

    if has_hand:
        hang_piece(pieces[-1], bones[-1], rollback)
    for piece in bent:
        if not isinstance(piece, Layer):
            _hand_over_children(piece, pieces, bones, to_rest, rollback)
            is_mesh = piece.object.type == "MESH"
            hang_object(piece, TransformRef(root.object) if is_mesh else root, rollback, carried_by=root)
        if piece.object.type == "MESH":
            _skin_mesh(piece.object, bones[:BONES], joints, rollback)
        else:
            _skin_strokes(piece, paint, bones[:BONES], joints, normal, to_rest, rollback)
    return bones


def bones_bending(drawing: Any) -> dict[str, list[TransformRef]]:
    """Return the bones of a Grease Pencil object's hoses, by the name of the layer that they bend."""
    found: dict[str, list[TransformRef]] = {}
    for modifier in modifiers_of(drawing) if layers_in(drawing) else ():
        cage: Any = modifier.object if modifier.type.endswith("LATTICE") else None
        for rig in (each.object for each in cage.modifiers if each.type == "ARMATURE") if cage else ():
            bones = [TransformRef(rig, name) for name in cage.vertex_groups.keys() if rig and name in rig.data.bones]  # noqa: SIM118
            only = getattr(modifier, filter_of(modifier))
            found |= dict.fromkeys([only] if only else map(name_of, layers_in(drawing)), bones)
    return found


def _paint(bent: list[Piece], pieces: list[Piece]) -> Paint:
    with solved(*(TransformRef(piece.object) for piece in bent)) as depsgraph:
        paints = [paint for piece in bent if (paint := paint_of(piece, pieces, depsgraph))]
    return Paint(*map(np.concatenate, zip(*paints, strict=True)))


def _check_length(piece: Piece, paint: Paint, ends: Points) -> None:
    length, width, _ = box_round(paint.points, IDENTITY_3).sizes + 2 * paint.radii.max()
    # A bow is about as long as it is wide, but its middle is empty.
    middle = norm(paint.points - paint.points.mean(axis=0)) - paint.radii
    is_blob = length <= _STUBBY * width and (middle.min() < width / 8 or np.ptp(middle) < width / 4)
    if is_blob or norm(ends[1] - ends[0]) <= NOTICEABLE * length:
        raise ValueError(f"{piece} has no length to bend as a hose. Draw it longer than it is wide, or choose FK.")


def _prepare(piece: Piece, ends: Points, normal: Floats, rollback: ExitStack) -> None:
    """Refuse art that cannot bend, and cut up a mesh whose faces are too large to."""
    art = piece.object
    if not isinstance(piece, Layer):
        check_bendable(art)
    for layer in piece.members if isinstance(piece, Layer) else layers_in(art):
        if layer.parent or (art.type != OLD_GREASE_PENCIL and layer.matrix_local != Matrix()):
            raise ValueError(f'Layer "{name_of(layer)}" has a parent or a transform, so it cannot bend. Clear that.')
    if art.type != "MESH":
        return
    with solved(TransformRef(art)) as depsgraph:
        world = np.array(art.evaluated_get(depsgraph).matrix_world)
        if not (paint := paint_of(piece, [piece], depsgraph)):
            return
    crop_to_paint(art, rollback)  # Or the cuts would leave strips as long as the canvas, in which paint is missed.
    cut = editable_mesh(art, rollback)
    along, cell = unit(ends[1] - ends[0], IDENTITY_3[0]), float(norm(ends[1] - ends[0])) / _CELLS
    edges = np.reshape([edge.verts[1].co - edge.verts[0].co for edge in cut.edges], (-1, 3)) @ world[:3, :3].T
    for axis in (along, np.cross(normal, along)):
        heights = paint.points @ axis
        count = min(ceil(np.ptp(heights) / cell), _MOST_CELLS) * (np.abs(edges @ axis).max(initial=0) > 2 * cell)
        for height in np.linspace(heights.min(), heights.max(), count + 1)[1:-1]:
            elements: Any = [*cut.verts, *cut.edges, *cut.faces]
            place = transform(invert(world[None])[0], axis * height)
            bmesh.ops.bisect_plane(cut, geom=elements, plane_co=place, plane_no=axis @ world[:3, :3])
    cut.to_mesh(art.data)
    art.data.update()


def _hand_over_children(
    piece: TransformRef, pieces: list[Piece], bones: list[TransformRef], to_rest: Floats, rollback: ExitStack
) -> None:
    """Hang a cuff or a watch from the bone that it lies on."""
    heads = np.array([bone.owner.bone.head_local for bone in bones])
    for child in (each for each in map(TransformRef, piece.object.children) if each not in pieces):
        with solved(child) as depsgraph:
            paint = paint_of(child, pieces, depsgraph)
            place = (
                paint.points.mean(axis=0) if paint else child.object.evaluated_get(depsgraph).matrix_world.col[3][:3]
            )
        hang_object(child, bones[norm(heads - transform(to_rest, np.array(place))).argmin()], rollback)


def _skin_mesh(art: Any, bones: list[TransformRef], joints: Points, rollback: ExitStack) -> None:
    points = transform(np.array(art.matrix_parent_inverse @ art.matrix_basis), positions(art.data))
    _weigh(art, bones, weights_along(joints, points), rollback)


def _skin_strokes(
    piece: Piece,
    paint: Paint,
    bones: list[TransformRef],
    joints: Points,
    normal: Floats,
    to_rest: Floats,
    rollback: ExitStack,
) -> None:
    """Bend strokes by a lattice. Python cannot weigh their points, and a lattice also bends what is drawn later."""
    drawing, rig, length = piece.object, bones[0].object, float(norm(np.diff(joints, axis=0)).sum())
    along = unit(joints[-1] - joints[0], IDENTITY_3[0])
    axes = np.array([along, np.cross(normal, along), normal])
    seen = paint.points @ axes.T
    sizes = np.ptp(seen, axis=0) + 2 * _MARGIN * length
    data: Any = bpy.data.lattices.new(free_name(name_of_piece(piece), "Cage"))
    rollback.callback(bpy.data.lattices.remove, data)
    data.points_u, data.points_v = (min(ceil(size / length * _CELLS), _MOST_CELLS) + 1 for size in sizes[:2])
    data.points_w = 1
    data.interpolation_type_u = data.interpolation_type_v = data.interpolation_type_w = "KEY_LINEAR"
    grid, rest = np.array([point.co for point in data.points]), np.eye(4)
    rest[:3, :3] = axes.T * sizes / (*np.ptp(grid, axis=0)[:2], 1)
    rest[:3, 3] = (seen.min(axis=0) + seen.max(axis=0)) / 2 @ axes

    cage = link_beside(rollback, data.name, data, drawing)
    with solved(TransformRef(drawing)) as depsgraph:
        drawn = to_rest @ np.array(drawing.evaluated_get(depsgraph).matrix_world)
    cage.parent, cage.hide_viewport = drawing, True
    cage.matrix_parent_inverse = Matrix((invert(drawn[None])[0] @ rest).tolist())
    # The cage goes with the drawing, which a bone may carry. The hook takes that back before the bones act.
    hook = cage.modifiers.new("Rest", "HOOK")
    hook.object, hook.falloff_type = rig, "NONE"
    hook.vertex_indices_set(range(len(grid)))
    hook.matrix_inverse = Matrix(rest.tolist())
    _weigh(cage, bones, weights_along(joints, transform(rest, grid)), rollback)

    longest = norm(np.diff(paint.points, axis=0)).max(initial=length / _CELLS)
    cuts = {"subdivision_type": "SIMPLE", "level": min(ceil(log2(longest / length * _CELLS)), _MOST_CUTS)}
    prefix = "GP" if drawing.type == OLD_GREASE_PENCIL else "GREASE_PENCIL"
    for layer in map(name_of, piece.members) if isinstance(piece, Layer) else [""]:
        for name, kind, settings in (("Subdivide", "SUBDIV", cuts), ("Hose", "LATTICE", {"object": cage})):
            add_modifier(drawing, f"{name} {layer}".strip(), f"{prefix}_{kind}", rollback, **settings)
            setattr(modifier := modifiers_of(drawing)[-1], filter_of(modifier), layer)


def _weigh(art: Any, bones: list[TransformRef], weights: Floats, rollback: ExitStack) -> None:
    for bone, column in zip(bones, weights.T, strict=True):
        group = art.vertex_groups.new(name=bone.bone)
        rollback.callback(art.vertex_groups.remove, group)
        for index in np.flatnonzero(column).tolist():
            group.add([index], column[index], "REPLACE")
    add_modifier(art, "Armature", "ARMATURE", rollback, object=bones[0].object, use_deform_preserve_volume=True)
