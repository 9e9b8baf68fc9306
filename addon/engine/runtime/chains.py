"""Bend one chain, and then place its members one by one. `kinds/core/chain.py` gives the order of events."""

from math import dist, hypot
from typing import NamedTuple, cast

from ...data.stacks import TransformRef
from ...kinds.core.chain import Bent, Chain, ChainConstraint
from ...kinds.core.run import BAD_RESULT, fail, prepare_stack
from ...kinds.core.step import Step, UnsolvableError
from ...maths.arrays import as_affine
from ...maths.scalar import Affine, affine, change_between, compose, inverse, invert, linear_of, origin_of, transform
from ...maths.tolerances import LARGEST, NOTICEABLE
from ..graph.relations import ancestors_of
from .corrections import Corrections
from .pose_table import PoseTable, reader
from .stacks import StackSolver


class ChainResult(NamedTuple):
    """A chain as it was last bent. All but the last two are in rig space."""

    chain: Chain
    aimed: Affine  # The end as the constraints above saw it,
    wanted: Affine  # and as they left it.
    bent: Bent | None
    to_rig: Affine
    from_rig: Affine


class ChainSolver:
    """The lists run from the base to the end. `index` is the place of the chain's constraint in the end's stack."""

    def __init__(
        self, table: PoseTable, refs: list[TransformRef], unbent: list[int], stacks: list[StackSolver], index: int
    ) -> None:
        self.refs, self.stacks, self._end = refs, stacks, stacks[-1]
        own = self._end.sources[index]
        self.name, self._has_goal = own.name, not own.kind.reads_time
        self.result: ChainResult | None = None  # None while the constraint is off.
        above = [each for source in self._end.sources[:index] for each in source.walk()]
        self.measures = list(dict.fromkeys(measure for each in (*above, own) for measure in each.measures.values()))
        self._table, self._index, self._references = table, index, tuple(own.frames)
        self._needs = tuple({*unbent, *self._end.needs})
        self._unbent_poses = [reader(table.world, node) for node in unbent]
        self._unbent_frames = [reader(table.local, node) for node in unbent]
        self._inputs = [(reader(table.input, each.node), reader(table.local, each.node)) for each in stacks]
        bones = [ref.owner.bone for ref in refs if ref.bone]
        self._rests = tuple(as_affine(bone.matrix_local) for bone in bones) or None
        self._from_rest = invert(self._rests[0]) if self._rests else None
        self._connected = tuple(bool(ref.bone and ref.owner.bone.use_connect) for ref in refs)
        self._is_end_apart = refs[0] not in ancestors_of(refs[-1])
        self._steps: list[Step] = []
        self._above = self._below = prepare_stack(())
        # For each member, what the own stacks above it have done to the bent chain.
        self._carried: list[Affine | None] = [None] * (len(refs) + 1)

    def bend(self) -> None:
        """Bend the chain if anything that this reads has changed."""
        changed = self._table.flags
        if not any(map(changed.__getitem__, self._needs)):
            return
        for stack in self.stacks:
            changed[stack.node] = True
        if (steps := self._end.steps(self._unbent_frames[-1]())) is not self._steps:
            self._steps, self._above = steps, prepare_stack(steps[: self._index])
            self._below = prepare_stack(steps[self._index + 1 :], is_pinned=self._end.is_pinned)
        self.result, step = None, steps[self._index]
        if step.is_on:
            step.faults.clear()
            base = self._unbent_frames[0]()
            from_rig = compose(base, self._from_rest) if self._from_rest else base
            if to_rig := invert(from_rig):
                self.result = self._bent(step, to_rig, from_rig)

    def place(self, index: int, corrections: Corrections) -> None:
        """Show a member, once its parent is shown and its input is known."""
        stack, result = self.stacks[index], self.result
        changed, is_end = self._table.flags, stack is self._end
        if not (any(map(changed.__getitem__, stack.needs)) or (is_end and changed[self.stacks[-2].node])):
            return
        read_input, read_local = self._inputs[index]
        matrix, local = read_input(), read_local()
        if result and is_end and self._has_goal:
            self._name_shortfall(result, matrix, local)
        if result and result.bent:
            shown = self._place_bent(index, result, result.bent, local)
        else:
            if not (result and is_end):
                stack.in_chain = None
            shown = stack.solve(matrix, local, self._below if result and is_end else None)
        stack.show(matrix, shown, corrections)

    def _bent(self, step: Step, to_rig: Affine, from_rig: Affine) -> ChainResult:
        kind, unbent = cast(ChainConstraint, step.kind), [read() for read in self._unbent_poses]
        poses = tuple([compose(to_rig, pose) for pose in unbent])
        frames = {name: compose(to_rig, step.frames[name]) for name in self._references}
        chain = Chain(poses, self._rests, self._connected, frames, from_rig)
        aimed = wanted = poses[-1]
        bent = None
        try:
            aimed = wanted = kind.aim(chain, step)
            start = unbent[-1] if aimed is poses[-1] else compose(from_rig, aimed)
            self._end.in_chain = start, self._unbent_frames[-1]()
            if self._index and (limited := self._end.solve(*self._end.in_chain, self._above)) is not start:
                wanted = compose(to_rig, limited)
            bent = kind.bend(chain, wanted, step)
            if bent and not sum([hypot(*pose) for pose in bent.poses]) <= LARGEST:
                raise UnsolvableError(*BAD_RESULT)
        except Exception as error:
            bent = None
            fail(step, error)
        return ChainResult(chain, aimed, wanted, bent, to_rig, from_rig)

    def _name_shortfall(self, result: ChainResult, matrix: Affine, local: Affine) -> None:
        """Warn if the members' own limits keep the end from where the chain, or the constraints above, want it."""
        step, gap = self._steps[self._index], 0.0
        if step.faults:
            step.faults[:] = [fault for fault in step.faults if fault.code != "HELD_BACK"]
        if result.bent and (carried := self._carried[len(self.stacks) - 1]):
            place = transform(result.from_rig, origin_of(result.bent.poses[-1]))
            gap = dist(place, transform(carried, place))
        elif not result.bent and self._index and step.acts and any(each.sources for each in self.stacks[:-1]):
            gap = dist(origin_of(matrix), origin_of(self._end.solve(matrix, local, self._above)))
        if gap:
            joints = [origin_of(read()) for read in self._unbent_poses]
            if gap > NOTICEABLE * sum(map(dist, joints, joints[1:])):
                limited = " or ".join(
                    str(ref) for ref, each in zip(self.refs[:-1], self.stacks, strict=False) if each.sources
                )
                step.warn(
                    "HELD_BACK", f"A limit on {limited} keeps the end {gap:.3g} from its place. Loosen that limit."
                )

    def _place_bent(self, index: int, result: ChainResult, bent: Bent, local: Affine) -> Affine:
        carried, stack = self._carried[index], self.stacks[index]
        to_world = compose(carried, result.from_rig) if carried else result.from_rig
        shown, is_end = compose(to_world, bent.poses[index]), stack is self._end
        self._carried[index + 1] = carried
        if len(stack.sources) == (self._index + 1 if is_end else 0):
            stack.in_chain = stack.in_chain if is_end else (shown, local)
            return shown
        # Limits read angles between the bones as if they were not stretched, but where the stretch has put them.
        unstretched = bent.unstretched or bent.poses
        start = _standing_at(compose(to_world, unstretched[index]), shown)
        space = self._unbent_frames[index]()
        if index and not (is_end and self._is_end_apart):
            hung = compose(inverse(self._unbent_poses[index - 1]()), space)
            spaces = (compose(to_world, compose(poses[index - 1], hung)) for poses in (unstretched, bent.poses))
            space = _standing_at(*spaces)
        stack.in_chain = stack.in_chain if is_end else (start, space)
        if (limited := stack.solve(start, space, self._below if is_end else None)) is start:
            return shown
        change = change_between(start, limited)
        self._carried[index + 1] = compose(change, carried) if carried else change
        return compose(change, shown)


def _standing_at(matrix: Affine, other: Affine) -> Affine:
    return affine(linear_of(matrix), origin_of(other))
