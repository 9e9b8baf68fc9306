"""The pose of every object and bone that a plan needs, as arrays. One's row in them is its node."""

from collections.abc import Callable, Collection, Iterable, Mapping
from functools import partial
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ...maths import scalar
from ...maths.arrays import (
    IDENTITY_4,
    Indices,
    Mask,
    Matrices,
    as_floats,
    identities,
    out_of_range,
)
from ...maths.scalar import Affine
from ..graph.parenting import Parenting
from ..graph.schedule import Slot
from ..model.rules import WORLD
from ..model.vertices import Node, ref_in
from .rna_buffers import RnaBuffer

# One matrix as floats, by the array that holds it and its offset in bytes.
_ROWS = Struct("12d")
unpack: Callable[[Any, int], Affine] = _ROWS.unpack_from
pack: Callable[..., None] = _ROWS.pack_into


def reader(table: Matrices, node: int) -> Callable[[], Affine]:
    """Return what gives a node's matrix in a table, in plain floats."""
    return partial(unpack, table, node * table.strides[0])


def writer(table: Matrices, node: int) -> Callable[..., None]:
    """Return what takes the twelve entries of that matrix."""
    return partial(pack, table, node * table.strides[0])


class PoseTable:
    """Node 0 is the world. `changed` marks what has to be worked out again in the present update."""

    def __init__(
        self,
        depsgraph: Any,
        slots: Mapping[Node, Slot],
        parentings: Mapping[Node, tuple[Node | None, Parenting]],
        reading_angles: Collection[TransformRef],
        piece_rests: Mapping[TransformRef, Any],
    ) -> None:
        self.refs: list[Node] = [WORLD, *(ref for ref in slots if ref != WORLD)]
        self.index = {ref: node for node, ref in enumerate(self.refs)}
        count = len(self.refs)
        self.poses = np.stack([identities(count)] * 3)
        self.world: Matrices = self.poses[0]  # The shown pose.
        self.input: Matrices = self.poses[1]  # An owner's pose without Tether.
        self.local: Matrices = self.poses[2]  # The frame of its channels.
        self.at_rest = identities(count)  # That frame if the pieces above were at rest; only for nodes under pieces.
        self.flags = bytearray([True]) * count  # The memory of `changed`, which is quicker for one node.
        self.changed = np.frombuffer(self.flags, bool)
        # Marks new channels or settings until a family has solved for them, which may be early in an update.
        self.unsolved_flags = self.flags.copy()
        self.unsolved = np.frombuffer(self.unsolved_flags, bool)
        self.editions = [0] * count  # Counts the changes of an owner's settings.
        self.broken = np.zeros(count, bool)  # The pose holds NaN or a huge number, and stands in as the identity.
        self.any_broken = False
        self.parent = np.zeros(count, np.intp)
        self.is_under_piece = np.zeros(count, bool)
        self.depsgraph = depsgraph
        self.offset = identities(count)
        self._has_offset = np.zeros(count, bool)
        self.parent_rests: dict[int, Affine] = {}  # For each node under a piece: that piece's input at bind.
        # Not a bone without Inherit Rotation, nor an object on vertices, on a path or relative to a bone.
        self.takes_parents_turn = np.ones(count, bool)
        self.moves_as_parent = np.zeros(count, bool)  # Without Local Location, a bone moves along its parent's axes.
        self.inherit_scale: dict[int, str] = {}  # Of the bones that do not inherit all of it.
        self.armature = np.zeros(count, np.intp)
        self.buffer, rows = RnaBuffer(depsgraph), np.zeros((5, count), np.intp)
        self.pose_row, self._base_row, self.inverse_row, self.euler_row, self.scale_row = rows
        for node, key in enumerate(self.refs[1:], 1):
            ref = ref_in(key)
            self._ask_for_pose(node, ref, slots[key].is_computed)
            if key in parentings:
                self._set_parent(node, *parentings[key], piece_rests)
            if key in reading_angles:
                self.buffer.ask(ref, "scale", self.scale_row, node)
                if ref.within(ref.object.evaluated_get(depsgraph)).rotation_mode in EULER_ORDERS:
                    self.buffer.ask(ref, "rotation_euler", self.euler_row, node)
        self.watched = set(self.buffer.allocate())
        self._other_rows = [each for each in rows[1:] if each.any()]

    def note_edit(self, node: int) -> None:
        """Mark an owner whose settings have changed."""
        self.flags[node] = self.unsolved_flags[node] = True
        self.editions[node] += 1

    def read(self, updated: Iterable[Any]) -> Mask:
        """Read these evaluated objects again. Mark the nodes that this changes, and return them."""
        self.buffer.read(updated)
        changes = self.buffer.changes()
        fresh: Mask = changes.take(self.pose_row)
        for rows in self._other_rows:
            fresh |= changes.take(rows)
        self.changed |= fresh
        self.unsolved |= fresh
        return fresh

    def channels_reader(self, node: int) -> Callable[[], Affine]:
        """Return what gives the matrix of a computed node's channels, with the location along their frame's axes."""
        read = partial(self.buffer.affine, int(self.pose_row[node]))
        if not self.moves_as_parent[node]:
            return read
        from_parent = as_floats(self.offset[node, :3, :3].T)

        def turned() -> Affine:
            a, b, c, x, d, e, f, y, g, h, i, z = read()
            x, y, z = scalar.turn(from_parent, (x, y, z))
            return a, b, c, x, d, e, f, y, g, h, i, z

        return turned

    def offsets_reader(self, nodes: Indices) -> Callable[[], Matrices]:
        """Return what gives the offsets from their parents of nodes that hang simply."""
        offsets: Any = self.offset[nodes]
        inverse_rows = self.inverse_row[nodes]
        return (lambda: offsets @ self.buffer.take(inverse_rows)) if inverse_rows.any() else lambda: offsets

    def hanging(self, node: int) -> Callable[[Affine], Affine]:
        """Return what gives the frame in which a node's channels move it, for a pose of its parent."""
        offset, row = reader(self.offset, node), int(self.inverse_row[node])
        has_offset, read = bool(self._has_offset[node]), self.buffer.affine

        def hung(frame: Affine) -> Affine:
            frame = scalar.compose(frame, offset()) if has_offset else frame
            return scalar.compose(frame, read(row)) if row else frame

        return hung

    def moving_frame(self, node: int) -> Callable[[], Affine] | None:
        """Return what gives that frame, if it may differ from the one in which a bone's channels turn it."""
        if not (ref_in(self.refs[node]).bone and (node in self.inherit_scale or not self.takes_parents_turn[node])):
            return None
        hung, above = self.hanging(node), reader(self.world, int(self.parent[node]))
        return lambda: hung(above())

    def may_hang_simply(self, node: int) -> bool:
        """Tell whether a node's pose is its parent's, its offset and its channels, unless its parent is stretched."""
        return bool(self.takes_parents_turn[node] and not self.is_under_piece[node])

    def reading(self, nodes: Indices) -> Callable[[], None]:
        """Return what takes the poses of these nodes from Blender, if any has changed."""
        read = self.buffer.product_reader(self._base_row[nodes], self.pose_row[nodes])
        watched = itemgetter(0, *nodes.tolist())

        def show() -> None:
            if any(watched(self.flags)):
                self.world[nodes] = self.checked(nodes, read())

        return show

    def take_input_as_read(self, nodes: Indices) -> None:
        """Take the input of these owners from Blender, which has evaluated them without a correction."""
        self.input[nodes] = self.world[nodes] = self.checked(nodes, self._read_poses(nodes))
        self.changed[nodes] = True

    def rest_frames(self, nodes: Indices) -> Matrices:
        """Return what the frames of these owners' channels would be if the pieces above them were at rest."""
        return np.where(self.is_under_piece[nodes, None, None], self.at_rest[nodes], self.local[nodes])

    def _ask_for_pose(self, node: int, ref: TransformRef, is_computed: bool) -> None:
        if is_computed:
            self.buffer.ask(ref, "matrix_basis", self.pose_row, node)
        elif ref.bone:
            self.buffer.ask(ref, "matrix", self.pose_row, node)
            self.buffer.ask(TransformRef(ref.object), "matrix_world", self._base_row, node)
        else:
            self.buffer.ask(ref, "matrix_world", self.pose_row, node)

    def _set_parent(
        self, node: int, parent: Node | None, parenting: Parenting, piece_rests: Mapping[TransformRef, Any]
    ) -> None:
        if parent is None:
            return
        ref, self.parent[node] = ref_in(self.refs[node]), self.index[parent]
        if parenting.offset is not None:
            self.offset[node], self._has_offset[node] = parenting.offset, True
        if ref.bone:
            # These can be keyed, and a render's keys never reach the original.
            bone = ref.within(ref.object.evaluated_get(self.depsgraph)).bone
            self.armature[node] = self.index[TransformRef(ref.object)]
            self.takes_parents_turn[node] = bone.use_inherit_rotation or not bone.parent
            self.moves_as_parent[node] = not bone.use_local_location
            if bone.inherit_scale != "FULL" and bone.parent:
                self.inherit_scale[node] = bone.inherit_scale
        else:
            self.takes_parents_turn[node] = parenting.is_regular
            self.buffer.ask(ref, "matrix_parent_inverse", self.inverse_row, node)
        if isinstance(parent, TransformRef) and parent in piece_rests:
            self.is_under_piece[node], self.parent_rests[node] = True, tuple(piece_rests[parent][:12])

    def _read_poses(self, nodes: Indices) -> Matrices:
        poses, bases = self.buffer.take(self.pose_row[nodes]), self._base_row[nodes]
        return self.buffer.take(bases) @ poses if bases.any() else poses

    def checked(self, nodes: Indices, poses: Matrices) -> Matrices:
        """Note which of these poses are broken, and return them with the identity in their place."""
        broken = out_of_range(poses)
        if broken is not None or self.any_broken:
            self.broken[nodes] = self.broken[self.parent[nodes]] | (False if broken is None else broken)
            poses[self.broken[nodes]] = IDENTITY_4
            self.any_broken = bool(self.broken.any())
        return poses
