"""The pose of every object and bone that a plan needs, as arrays. One's row in them is its node."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from struct import Struct
from typing import Any

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.step import EULER_ORDERS
from ...maths import scalar
from ...maths.arrays import (
    IDENTITY_3,
    IDENTITY_4,
    Floats,
    Indices,
    Mask,
    Matrices,
    as_floats,
    identities,
    invert,
    invert_linear,
    out_of_range,
    turn,
)
from ...maths.scalar import Affine
from ...maths.tolerances import UNSCALED
from ..graph.parenting import Parenting, pose_bone_from, read_local_frame
from ..graph.schedule import Slot
from ..model.rules import WORLD
from ..model.vertices import Node, ref_in
from .rna_buffers import RnaBuffer

# One matrix of a table as floats, by the table and 128 times the node.
_ROWS = Struct("12d")
unpack: Callable[[Any, int], Affine] = _ROWS.unpack_from
pack: Callable[..., None] = _ROWS.pack_into


def reader(table: Matrices, node: int) -> Callable[[], Affine]:
    """Return what gives a node's matrix in a table, in plain floats."""
    return partial(unpack, table, node * table.strides[0])


def writer(table: Matrices, node: int) -> Callable[..., None]:
    """Return what takes the twelve entries of that matrix."""
    return partial(pack, table, node * table.strides[0])


@dataclass
class ParentGroup:
    """Nodes of one wave, whose frames are worked out from their parents' poses."""

    nodes: Indices
    is_computed: bool  # Their input follows from their channels; otherwise it is read from Blender.
    has_parents: bool
    has_offsets: bool
    has_inverses: bool
    has_irregular: bool
    under_pieces: Indices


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
        self.memories = [each.data for each in self.poses]  # Of those three, for `pack` and `unpack`.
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
        self._depsgraph = depsgraph
        self.parentings = parentings
        self._lone_groups: dict[int, ParentGroup] = {}
        self.offset = identities(count)
        self.parent_rest = identities(count)
        self.is_irregular, self.inherits_rotation = np.zeros((2, count), bool)
        self.moves_as_parent = np.zeros(count, bool)  # Without Local Location, a bone moves along its parent's axes.
        self.inherit_scale: dict[int, str] = {}  # Of the bones that do not inherit all of it.
        self.armature = np.zeros(count, np.intp)
        self.buffer, rows = RnaBuffer(depsgraph), np.zeros((5, count), np.intp)
        self.pose_row, self._base_row, self.inverse_row, self.euler_row, self.scale_row = rows
        for node, key in enumerate(self.refs[1:], 1):
            ref = ref_in(key)
            self._ask_for_pose(node, ref, slots[key].is_computed)
            if key in parentings:
                self._set_parent(node, ref, *parentings[key], piece_rests)
            if key in reading_angles:
                self.buffer.ask(ref, "scale", self.scale_row, node)
                if ref.within(ref.object.evaluated_get(depsgraph)).rotation_mode in EULER_ORDERS:
                    self.buffer.ask(ref, "rotation_euler", self.euler_row, node)
        self.watched = set(self.buffer.allocate())
        self._other_rows = [each for each in rows[1:] if each.any()]

    def parent_group(self, nodes: list[int], *, is_computed: bool) -> ParentGroup:
        parentings = [self.parentings[self.refs[node]][1] for node in nodes]
        array = np.array(nodes, np.intp)
        return ParentGroup(
            array,
            is_computed,
            has_parents=any(parenting.parent for parenting in parentings),
            has_offsets=any(parenting.offset is not None for parenting in parentings),
            has_inverses=bool(self.inverse_row[array].any()),
            has_irregular=bool(self.is_irregular[array].any()),
            under_pieces=array[self.is_under_piece[array]],
        )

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

    def may_hang_simply(self, node: int) -> bool:
        """Tell whether a node's pose is its parent's, its offset and its channels, unless its parent is stretched."""
        return not self.is_under_piece[node] and (not self.is_irregular[node] or self.inherits_rotation[node])

    def reading(self, nodes: Indices) -> Callable[[], None]:
        """Return what takes the poses of these nodes from Blender, if any has changed."""
        read = self.buffer.product_reader(self._base_row[nodes], self.pose_row[nodes])
        watched = itemgetter(0, *nodes.tolist())

        def show() -> None:
            if any(watched(self.flags)):
                self.world[nodes] = self._checked(nodes, read())

        return show

    def take_input_as_read(self, nodes: Indices) -> None:
        """Take the input of these owners from Blender, which has evaluated them without a correction."""
        self.input[nodes] = self.world[nodes] = self._checked(nodes, self._read_poses(nodes))
        self.changed[nodes] = True

    def follow_parents(self, group: ParentGroup) -> None:
        """Work out the frames and inputs of those nodes that changed, or whose parent did."""
        nodes = group.nodes[self.changed[group.nodes] | self.changed[self.parent[group.nodes]]]
        if not len(nodes):
            return
        self.changed[nodes] = True
        local = None
        if group.has_parents:
            local = self.world.take(self.parent[nodes], axis=0)
            local = local @ self.offset.take(nodes, axis=0) if group.has_offsets else local
            local = local @ self.buffer.take(self.inverse_row[nodes]) if group.has_inverses else local
            self.local[nodes] = local
        # For owners that are read from Blender these are no channels, and the poses made of them go unused.
        channels = self.buffer.take(self.pose_row[nodes])
        poses = channels if local is None else local @ channels
        if group.has_irregular:
            self._fix_irregular(nodes, channels, poses)
        if group.is_computed:
            self.input[nodes] = self.world[nodes] = self._checked(nodes, poses)
        if len(under := group.under_pieces):
            parents = self.rest_frames(self.parent[under]) @ self.parent_rest[under]
            self.at_rest[under] = parents @ self.offset[under] @ self.buffer.take(self.inverse_row[under])
            for row in np.flatnonzero(self.is_irregular[under]):
                self.at_rest[under[row]] = self._ask_blender(under[row], parents[row], [IDENTITY_4])[0]

    def follow_parent(self, node: int, *, is_computed: bool) -> None:
        """Do so for one node."""
        if node not in self._lone_groups:
            self._lone_groups[node] = self.parent_group([node], is_computed=is_computed)
        self.follow_parents(self._lone_groups[node])

    def _fix_irregular(self, nodes: Indices, channels: Matrices, poses: Matrices) -> None:
        """Correct the frames and poses of those nodes that do not simply inherit their parent's pose."""
        rows = np.flatnonzero(self.is_irregular[nodes])
        nodes = nodes[rows]
        parents = self.world[self.parent[nodes]]
        # Under a parent without scale all ways to inherit scale agree, and asking Blender is slow.
        posed = invert_linear(self.world[self.armature[nodes], :3, :3]) @ parents[:, :3, :3]
        errors = np.abs(posed.transpose(0, 2, 1) @ posed - IDENTITY_3).max(axis=(1, 2))
        is_simple = self.inherits_rotation[nodes] & (errors < UNSCALED) & (np.linalg.det(posed) > 0)
        moved = self.local[nodes, :3, 3] + turn(parents[:, :3, :3], channels[rows, :3, 3])
        poses[rows, :3, 3] = np.where(self.moves_as_parent[nodes, None], moved, poses[rows, :3, 3])
        for row, node, parent in zip(rows[~is_simple], nodes[~is_simple], parents[~is_simple], strict=True):
            self.local[node], poses[row] = self._ask_blender(node, parent, [IDENTITY_4, channels[row]])

    def _ask_blender(self, node: int, parent: Floats, channels: list[Floats]) -> Matrices:
        ref = ref_in(self.refs[node])
        evaluated = ref.object.evaluated_get(self._depsgraph)
        if not ref.bone:
            return np.asarray(read_local_frame(ref, evaluated) @ np.array(channels))
        armature = self.world[self.armature[node], None]
        poses: Matrices = armature @ pose_bone_from(ref.within(evaluated).bone, invert(armature)[0] @ parent, channels)
        return poses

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
        self,
        node: int,
        ref: TransformRef,
        parent: Node | None,
        parenting: Parenting,
        piece_rests: Mapping[TransformRef, Any],
    ) -> None:
        if parent is None:
            return
        self.parent[node] = self.index[parent]
        if parenting.offset is not None:
            self.offset[node] = parenting.offset
        self.is_irregular[node] = not parenting.is_regular
        if ref.bone:
            bone = ref.owner.bone
            self.armature[node] = self.index[TransformRef(ref.object)]
            self.inherits_rotation[node] = bone.use_inherit_rotation
            self.moves_as_parent[node] = not bone.use_local_location
            if bone.inherit_scale != "FULL":
                self.inherit_scale[node] = bone.inherit_scale
        else:
            self.buffer.ask(ref, "matrix_parent_inverse", self.inverse_row, node)
        if isinstance(parent, TransformRef) and parent in piece_rests:
            self.is_under_piece[node] = True
            self.parent_rest[node] = np.reshape(piece_rests[parent], (4, 4))

    def _read_poses(self, nodes: Indices) -> Matrices:
        poses, bases = self.buffer.take(self.pose_row[nodes]), self._base_row[nodes]
        return self.buffer.take(bases) @ poses if bases.any() else poses

    def _checked(self, nodes: Indices, poses: Matrices) -> Matrices:
        broken = out_of_range(poses)
        if broken is not None or self.any_broken:
            self.broken[nodes] = self.broken[self.parent[nodes]] | (False if broken is None else broken)
            poses[self.broken[nodes]] = IDENTITY_4
            self.any_broken = bool(self.broken.any())
        return poses
