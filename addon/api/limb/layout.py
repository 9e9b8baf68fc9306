"""Work out the order and the joints of pieces that were picked in any order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from ...data.grease_pencil import layers_in, name_of
from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.graph.relations import ancestors_of
from ...maths.arrays import IDENTITY_3, IDENTITY_4, Floats, Points, invert, norm, transform, unit
from ...maths.limb.joints import chain_through, joints_of, normal_of, spines_of, tip_of
from ...maths.limb.pivots import Paint, pivots_of, seat_of
from ...maths.tolerances import NOTICEABLE
from .art import Piece, box_of, box_round_paint, paint_of
from .layers import Layer

_WIDEST_GAP = 0.75  # Between neighbours, as a share of the longer one.
_LYING = 2  # A level piece that is this many times longer than it is high turns at an end, as a tail does.

Part = TypeVar("Part", TransformRef, Piece)


class Layout(NamedTuple, Generic[Part]):
    """A limb from its base to its tip, in the world."""

    pieces: list[Part]
    joints: Points
    normal: Floats  # Of the plane that its art lies in, or that it bends in.
    is_flat: bool = False  # Whether all of its art is.

    @property
    def top(self) -> Part:
        """The piece whose parent is the limb's root."""
        return next(piece for piece in self.pieces if not _depth(piece, self.pieces))


def lay_out_bones(bones: Sequence[TransformRef], depsgraph: Any, *, reverse: bool = False) -> Layout[TransformRef]:
    """Return the limb that these bones of one armature form as they are shown."""
    bones, rig = _sorted(bones), bones[0].object.evaluated_get(depsgraph)
    world = np.array(rig.matrix_world)
    spines = transform(world, np.array([(bone.within(rig).head, bone.within(rig).tail) for bone in bones]))
    # Imported bones point anywhere, so a plain line of descent outranks their tails.
    if not is_line(bones):
        bones, spines = _chained(bones, list(spines[:, None]))
    last = bones[-1].within(rig)
    children = [child for child in last.children if child.bone.use_deform >= last.bone.use_deform]
    heads = transform(world, np.reshape([child.head for child in children], (-1, 3)))
    joints = np.vstack([spines[:, 0], tip_of(spines, heads)])
    order = -1 if reverse else 1
    return Layout(bones[::order], joints[::order], normal_of(joints, []))


def lay_out_art(pieces: Sequence[Part], depsgraph: Any, *, reverse: bool = False, hinged: bool = False) -> Layout[Part]:
    """Return the limb that these objects or layers form as they are shown.

    A `hinged` limb has its joints where the pieces turn; any other has them where their axes meet and end.
    """
    ordered = _sorted(pieces)
    # The art is measured as it was drawn: a root with uneven scale shears it.
    space = read_local_frame(TransformRef(ordered[0].object), ordered[0].object.evaluated_get(depsgraph))
    to_space = invert(space[None])[0]
    paints = {piece: _paint(piece, ordered, depsgraph, to_space) for piece in ordered}
    boxes = [box_round_paint(paints[piece], piece, depsgraph, to_space) for piece in ordered]
    ordered, spines = _chained(ordered, spines_of(boxes))
    joints = joints_of(spines)
    normal, is_flat = normal_of(joints, boxes), all(box.is_flat for box in boxes)
    if all(np.abs(box.axes @ normal) @ box.sizes < NOTICEABLE * box.sizes[0] for box in boxes):
        # Cut-outs lie in layers. With its joints at one depth, each stays in its own.
        joints -= np.outer((joints - joints.mean(axis=0)) @ normal, normal)
    world_normal = unit(normal @ to_space[:3, :3], IDENTITY_3[1])
    if _runs_backwards(Layout(ordered, transform(space, joints), world_normal), depsgraph, hinged) != reverse:
        ordered, joints = ordered[::-1], joints[::-1]
    if hinged:
        origins = [None if each is None else transform(to_space, each) for each in _moved_origins(ordered, depsgraph)]
        joints = pivots_of([paints[piece] for piece in ordered], joints, normal, origins, is_flat=is_flat)
    return Layout(ordered, transform(space, joints), world_normal, is_flat)


def lay_out_fk(pieces: Sequence[Piece], depsgraph: Any, *, reverse: bool) -> tuple[Layout[Piece], Piece | None]:
    """Return pieces that turn where they sit on other art, or else on their lower end. Also return that other art."""
    layout = lay_out_art(pieces, depsgraph, hinged=True)
    paints = {piece: _paint(piece, pieces, depsgraph, IDENTITY_4) for piece in layout.pieces}
    others = {each: paint for each in _neighbours(layout) if (paint := paint_of(each, pieces, depsgraph))}
    hips = np.array(layout.top.object.evaluated_get(depsgraph).matrix_world.translation)
    seat = seat_of(
        Paint(*map(np.concatenate, zip(*paints.values(), strict=True))), [*others.values()], layout.normal, hips
    )
    ends = np.array([paints[layout.pieces[at]].points.mean(axis=0) for at in (0, -1)])
    is_parented = any(_depth(piece, pieces) for piece in pieces)
    if (not is_parented and bool((norm(ends - seat[1]) if seat else ends[:, 2]).argmin())) != reverse:
        layout = lay_out_art(pieces, depsgraph, reverse=True, hinged=True)

    first, joints = layout.pieces[0], layout.joints.copy()
    paint = paints[first]
    box = box_round_paint(paint, first, depsgraph)
    reach, origin = box.sizes / 2 + paint.radii.max(), _moved_origins(layout.pieces, depsgraph)[0]
    if origin is not None and (np.abs(box.axes @ (origin - box.center)) < reach + reach[1] / 2).all():
        joints[0] = origin
    elif seat:
        joints[0] = seat[1] if not reverse else joints[0] if len(pieces) > 1 else 2 * box.center - seat[1]
    elif len(pieces) == 1 and (reach[0] < _LYING * reach[1] or abs(box.axes[0, 2]) > 0.5):
        upright = np.abs(box.axes[:2, 2]).argmax()
        joints[0] = box.center + box.axes[upright] * np.copysign(reach[upright], box.axes[upright, 2]) * (
            2 * reverse - 1
        )
    if len(pieces) == 1:
        way = box.center - joints[0]
        way = unit(way - (way @ layout.normal) * layout.normal, box.axes[0])
        joints[1] = joints[0] + way * ((paint.points - joints[0]) @ way + paint.radii).max()
    return layout._replace(joints=joints), [*others][seat[0]] if seat else None


def _neighbours(layout: Layout[Piece]) -> list[Piece]:
    """Return the art that a limb may sit on: the other layers of its drawing, or what it is parented to."""
    if not isinstance(top := layout.top, Layer):
        return [*carriers_above(top)[:1]]
    own = {name_of(layer) for piece in layout.pieces if isinstance(piece, Layer) for layer in piece.members}
    return [Layer(top.object, name) for name in map(name_of, layers_in(top.object)) if name not in own]


def is_line(bones: Sequence[TransformRef]) -> bool:
    """Tell whether each descends from all those before it."""
    return _depth(bones[-1], bones) == len(bones) - 1


def carriers_above(piece: Piece) -> list[TransformRef]:
    """Return what a piece hangs from, the nearest first. A layer hangs from its object."""
    if isinstance(piece, Layer):
        return [TransformRef(piece.object), *ancestors_of(TransformRef(piece.object))]
    return list(ancestors_of(piece))


def _sorted(pieces: Sequence[Part]) -> list[Part]:
    """Sort parents first, so that ties never depend on the order of selection."""
    return sorted(pieces, key=lambda piece: (_depth(piece, pieces), str(piece)))


def _depth(piece: Piece, pieces: Sequence[Piece]) -> int:
    return len(set(pieces).intersection(carriers_above(piece)))


def _paint(piece: Piece, pieces: Sequence[Piece], depsgraph: Any, to_space: Floats) -> Paint:
    if piece.object.type == "ARMATURE":
        raise ValueError(
            f"{piece} is an armature. Deselect it, and pick any part that it covers in the Outliner. "
            "To rig its bones, select them in Pose Mode."
        )
    if paint := paint_of(piece, pieces, depsgraph, to_space):
        return paint
    raise ValueError(
        f"{piece} has no paint or shape to find joints in. Draw on it, show it, give it a size, or deselect it."
    )


def _chained(pieces: list[Part], ways: list[Floats]) -> tuple[list[Part], Floats]:
    order, spines = chain_through(ways)
    pieces, lengths = [pieces[index] for index in order], norm(spines[:, 1] - spines[:, 0])
    apart = norm(spines[1:, 0] - spines[:-1, 1]) > _WIDEST_GAP * np.maximum(lengths[1:], lengths[:-1])
    for (first, second), is_apart in zip(pairwise(pieces), apart, strict=True):
        if is_apart:
            raise ValueError(f"The pieces form no chain: {first} does not lead to {second}. Select one limb at a time.")
    return pieces, spines


def _runs_backwards(layout: Layout[Part], depsgraph: Any, has_end: bool) -> bool:
    """A limb starts at its parent piece; else near the body it hangs from; else high up and near the middle."""
    pieces, ends = layout.pieces, layout.joints[[0, -1]]
    if descent := _depth(pieces[0], pieces) - _depth(pieces[-1], pieces):
        return descent > 0
    root = next(iter(carriers_above(layout.top)), None)
    if root and not root.bone and root.object.type != "EMPTY" and (body := box_of(root, pieces, depsgraph)):
        remoteness = norm(ends - body.center) - ends[:, 2] / 4 * has_end
    else:
        if root:
            ends = ends - read_pose(root, root.object.evaluated_get(depsgraph))[:3, 3]
        remoteness = (norm(ends[:, :2]) - ends[:, 2] / 2) / (5 if has_end and not root else 1)
    # A hand that hangs beside the hip is as near the body as the shoulder is, but it is the shorter piece.
    return bool((remoteness - norm(np.diff(layout.joints, axis=0))[[0, -1]] * has_end).argmin())


def _moved_origins(pieces: Sequence[Piece], depsgraph: Any) -> list[Floats | None]:
    """Return each piece's origin, or None where it is still the middle of its canvas, or another's origin too."""
    shown = [piece.object.evaluated_get(depsgraph) for piece in pieces]
    origins = np.array([each.matrix_world.translation for each in shown])
    moved: list[Floats | None] = []
    for piece, evaluated, origin in zip(pieces, shown, origins, strict=True):
        corners = transform(np.array(evaluated.matrix_world), np.array(evaluated.bound_box))
        near = norm(np.ptp(corners, axis=0)) / 20
        is_default = norm(origin - corners.mean(axis=0)) < near or (norm(origins - origin) <= near).sum() > 1
        moved.append(None if is_default or isinstance(piece, Layer) else origin)
    return moved
