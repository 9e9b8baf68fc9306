"""Bend one chain, and then place its members one by one. `kinds/core/chain.py` gives the order of events."""

import traceback
from math import hypot
from typing import NamedTuple, cast

import numpy as np

from ...data.stacks import TransformRef
from ...kinds.core.chain import Bent, Chain, ChainConstraint
from ...kinds.core.kernel import Settings, UnsolvableError, as_floats, as_matrix
from ...kinds.core.settings import LARGEST
from ...maths import arrays
from ...maths.scalar import IDENTITY, Affine, affine, compose, invert, linear_of, origin_of
from ..model.rules import Problem
from .batches import Batch
from .corrections import Corrections
from .pose_table import pack, unpack
from .rows import LoneStack, Row


class ChainResult(NamedTuple):
    """A chain as it was last bent. All but the last two are in rig space."""

    chain: Chain
    aimed: Affine  # The end as the constraints above saw it,
    wanted: Affine  # and as they left it.
    bent: Bent | None
    to_rig: Affine
    from_rig: Affine


class ChainSolver:
    """`batches` has one for each member, on `nodes.bent`; and last the end's whole stack, on `nodes.aimed`."""

    def __init__(
        self, refs: list[TransformRef], unbent: list[int], batches: list[Batch], index: int, *, uses_kernels: bool
    ) -> None:
        whole = batches[-1]
        self.refs, self.name = refs, whole.plans[index].names[0]
        self.result: ChainResult | None = None  # None while the constraint is off.
        self._nodes, self._unbent = whole.nodes, unbent
        self._kind = cast(ChainConstraint, whole.plans[index].kind)
        self._whole = LoneStack(whole, uses_kernels=uses_kernels)
        self._own = Row(whole.part(slice(index, index + 1), whole.inputs, is_pinned=False), 0, keeps_settings=True)
        self._above = LoneStack(whole.part(slice(index), whole.inputs, is_pinned=False), uses_kernels=uses_kernels)
        below = whole.part(slice(index + 1, None), whole.nodes.bent, is_pinned=whole.is_pinned)
        self._stacks = [LoneStack(batch, uses_kernels=uses_kernels) for batch in (*batches[:-1], below)]
        self._members = whole.joints = [stack.row.node for stack in self._stacks]
        self._member_needs = [tuple(set(batch.needs.ravel().tolist()) - {0}) for batch in batches]
        self._needs = tuple({*unbent, *whole.needs.ravel().tolist()} - {0})
        self.measures = self._above.batch.measures
        self._references = tuple(whole.plans[index].frames)
        bones = [ref.owner.bone for ref in refs if ref.bone]
        self._rests = tuple(as_floats(np.array(bone.matrix_local)[:3]) for bone in bones) or None
        self._from_rest = invert(self._rests[0]) if self._rests else None
        self._connected = tuple(bool(ref.bone and ref.owner.bone.use_connect) for ref in refs)
        self._refusal: list[Problem] = []
        # For each member, what the own stacks above it have done to the bent chain, in the world.
        self._carried: list[Affine | None] = [None] * (len(refs) + 1)

    def bend(self) -> None:
        """Bend the chain if anything that this reads has changed."""
        changed = self._nodes.flags
        if not any(map(changed.__getitem__, self._needs)):
            return
        for member in self._members:
            changed[member] = True
        self.result, self._refusal = None, []
        if (listed := self._own.settings()) and (settings := listed[0]):
            base = unpack(self._nodes.local, 128 * self._unbent[0])
            from_rig = compose(base, self._from_rest) if self._from_rest else base
            if to_rig := invert(from_rig):
                self.result = self._bent(settings, to_rig, from_rig)

    def place(self, index: int, corrections: Corrections) -> None:
        """Show a member, once its parent is shown and its input is known."""
        nodes, node, result = self._nodes, self._members[index], self.result
        if not any(map(nodes.flags.__getitem__, self._member_needs[index])):
            return
        nodes.flags[node], here, is_end = True, 128 * node, node == self._members[-1]
        matrix, stack = unpack(nodes.input, here), self._stacks[index]
        if result and result.bent:
            shown = self._place_bent(index, result, result.bent)
        else:
            shown = (self._whole if is_end and not result else stack).solve(matrix, unpack(nodes.local, here))
        if is_end and result:
            found = [*self._above.batch.problems.get(0, ()), *self._refusal, *stack.batch.problems.get(0, ())]
            self._whole.batch.problems[0] = found
        pack(nodes.world, here, *shown)
        corrections.want_one(node, IDENTITY if shown is matrix else _change(matrix, shown))

    def _bent(self, settings: Settings, to_rig: Affine, from_rig: Affine) -> ChainResult:
        world, last = self._nodes.world, 128 * self._unbent[-1]
        poses = tuple([compose(to_rig, unpack(world, 128 * node)) for node in self._unbent])
        frames = {name: compose(to_rig, settings.frames[name]) for name in self._references}
        chain = Chain(poses, self._rests, self._connected, frames)
        aimed = wanted = poses[-1]
        bent = None
        try:
            aimed = wanted = self._kind.aim(chain, settings)
            start = unpack(world, last) if aimed is poses[-1] else compose(from_rig, aimed)
            if (limited := self._above.solve(start, unpack(self._nodes.local, last))) is not start:
                wanted = compose(to_rig, limited)
            bent = self._kind.bend(chain, wanted, settings)
            if bent and not sum([hypot(*pose) for pose in bent.poses]) <= LARGEST:
                bent = None
                raise UnsolvableError(
                    "BAD_RESULT", "The result is not a usable number. Check the settings and targets."
                )
        except UnsolvableError as error:
            self._refusal = [Problem(error.args[0], self.name, error.args[1])]
        except Exception as error:  # Another add-on's kind may raise anything.
            traceback.print_exc()
            self._refusal = [Problem("KIND_FAILED", self.name, f"{self._kind.label} failed with {error!r}.")]
        return ChainResult(chain, aimed, wanted, bent, to_rig, from_rig)

    def _place_bent(self, index: int, result: ChainResult, bent: Bent) -> Affine:
        carried, stack = self._carried[index], self._stacks[index]
        to_world = compose(carried, result.from_rig) if carried else result.from_rig
        shown = compose(to_world, bent.poses[index])
        self._carried[index + 1] = carried
        if not stack.batch.plans:
            pack(stack.batch.inputs.input, 128 * stack.row.node, *shown)
            pack(stack.batch.inputs.local, 128 * stack.row.node, *unpack(self._nodes.local, 128 * stack.row.node))
            return shown
        # Limits read angles between the bones as if they were not stretched, but where the stretch has put them.
        unstretched = bent.unstretched or bent.poses
        start = _standing_at(compose(to_world, unstretched[index]), shown)
        space = unpack(self._nodes.local, 128 * self._unbent[index])
        if index:
            hung = _relative(unpack(self._nodes.world, 128 * self._unbent[index - 1]), space)
            spaces = (compose(to_world, compose(poses[index - 1], hung)) for poses in (unstretched, bent.poses))
            space = _standing_at(*spaces)
        if (limited := stack.solve(start, space)) is start:
            return shown
        change = _change(start, limited)
        self._carried[index + 1] = compose(change, carried) if carried else change
        return compose(change, shown)


def _standing_at(matrix: Affine, other: Affine) -> Affine:
    return affine(linear_of(matrix), origin_of(other))


def _inverse(matrix: Affine) -> Affine:
    return invert(matrix) or as_floats(arrays.invert(as_matrix(matrix)[None])[0, :3])


def _relative(frame: Affine, matrix: Affine) -> Affine:
    return compose(_inverse(frame), matrix)


def _change(before: Affine, after: Affine) -> Affine:
    """Return what takes one pose to another. What a flat pose leaves open stays as it is."""
    if inverse := invert(before):
        return compose(after, inverse)
    start = as_matrix(before)
    return cast(Affine, as_floats((arrays.IDENTITY_4 + (as_matrix(after) - start) @ as_matrix(_inverse(before)))[:3]))
