"""Work out the order and the joints of pieces that were picked in any order."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...data.stacks import TransformRef
from ...engine.graph.parenting import read_local_frame, read_pose
from ...engine.graph.relations import ancestors_of, parent_of
from ...maths.arrays import Floats, Points, invert, norm, transform
from ...maths.limb.joints import Bounds, chain_through, depth_axis_for, joints_of, spines_of
from .art import box_of

_WIDEST_GAP = 0.75  # Between neighbours, as a share of the longer one.


class Layout(NamedTuple):
    """A limb from its base to its tip."""

    pieces: list[TransformRef]
    joints: Points  # In the world.
    top: TransformRef  # The piece whose parent is the limb's root.

    def reversed(self) -> "Layout":
        return Layout(self.pieces[::-1], self.joints[::-1], self.top)


def lay_out(pieces: Sequence[TransformRef], depsgraph: Any) -> Layout:
    """Return the limb that these objects, or these bones of one armature, form as they are shown."""
    if len({piece.object if piece.bone else None for piece in pieces}) > 1:
        raise ValueError("A limb's bones must be in one armature; select one limb at a time")
    # Sorted, so that ties never depend on the order of selection.
    pieces = sorted(pieces, key=lambda piece: (_depth(piece, pieces), str(piece)))
    return (_lay_out_bones if pieces[0].bone else _lay_out_objects)(pieces, depsgraph)


def _lay_out_bones(bones: list[TransformRef], depsgraph: Any) -> Layout:
    rig = bones[0].object.evaluated_get(depsgraph)
    spines = transform(np.array(rig.matrix_world), np.array([(b.within(rig).head, b.within(rig).tail) for b in bones]))
    # Imported bones point anywhere, so a plain line of descent outranks their tails.
    if _depth(bones[-1], bones) < len(bones) - 1:
        bones, spines = _chained(bones, list(spines[:, None]))
    return Layout(bones, np.vstack([spines[:, 0], spines[-1, 1]]), _top(bones))


def _lay_out_objects(pieces: list[TransformRef], depsgraph: Any) -> Layout:
    # The art is measured as it was drawn: a root with uneven scale shears it.
    space = read_local_frame(pieces[0], pieces[0].object.evaluated_get(depsgraph))
    boxes = [_box(piece, pieces, depsgraph, invert(space[None])[0]) for piece in pieces]
    pieces, spines = _chained(pieces, spines_of(boxes))
    joints = joints_of(spines)
    axis = depth_axis_for(joints, boxes)
    if all(np.abs(box.axes[:, axis]) @ box.sizes < 1e-3 * box.sizes[0] for box in boxes):
        # Cut-outs lie in layers. With its points at one depth, each stays in its own.
        joints[:, axis] = joints[:, axis].mean()
    joints = transform(space, joints)
    layout = Layout(pieces, joints, _top(pieces))
    if _runs_backwards(layout, depsgraph):
        return Layout(pieces[::-1], joints[::-1], _top(pieces[::-1]))
    return layout


def _box(piece: TransformRef, pieces: Sequence[TransformRef], depsgraph: Any, to_space: Floats) -> Bounds:
    if piece.object.type == "ARMATURE":
        raise ValueError(f"{piece} is an armature. Select the limb's bones in Pose Mode.")
    if box := box_of(piece, pieces, depsgraph, to_space):
        return box
    raise ValueError(f"{piece} has no shape to find joints in, or zero scale. Deselect it, or give it a size.")


def _chained(pieces: list[TransformRef], ways: list[Floats]) -> tuple[list[TransformRef], Floats]:
    order, spines = chain_through(ways)
    pieces, lengths = [pieces[index] for index in order], norm(spines[:, 1] - spines[:, 0])
    apart = norm(spines[1:, 0] - spines[:-1, 1]) > _WIDEST_GAP * np.maximum(lengths[1:], lengths[:-1])
    for (first, second), is_apart in zip(pairwise(pieces), apart, strict=True):
        if is_apart:
            raise ValueError(f"The pieces form no chain: {first} does not lead to {second}. Select one limb at a time.")
    return pieces, spines


def _runs_backwards(layout: Layout, depsgraph: Any) -> bool:
    """A limb starts at its parent piece; else near the body it hangs from; else high up and near the middle."""
    pieces, ends = layout.pieces, layout.joints[[0, -1]]
    if descent := _depth(pieces[0], pieces) - _depth(pieces[-1], pieces):
        return descent > 0
    root = parent_of(layout.top)
    if root and not root.bone and root.object.type != "EMPTY" and (body := box_of(root, pieces, depsgraph)):
        return bool(norm(ends - body.center).argmin())
    if root:
        ends = ends - read_pose(root, root.object.evaluated_get(depsgraph))[:3, 3]
    return bool((norm(ends[:, :2]) - ends[:, 2] / 2).argmin())


def _depth(piece: TransformRef, pieces: Sequence[TransformRef]) -> int:
    return len(set(pieces).intersection(ancestors_of(piece)))


def _top(pieces: Sequence[TransformRef]) -> TransformRef:
    return next(piece for piece in pieces if not _depth(piece, pieces))
