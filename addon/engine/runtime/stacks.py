"""Solve one owner's stack: hand its kinds their settings and frames, and turn their result into a correction."""

from collections.abc import Callable, Iterator, Sequence
from math import hypot, isfinite
from typing import Any, NamedTuple

from ...kinds.core.chain import ChainConstraint
from ...kinds.core.kind import Kind
from ...kinds.core.run import prepare_stack, value_of
from ...kinds.core.step import EULER_ORDERS, Fault, Pose, Solve, Step
from ...maths import scalar
from ...maths.scalar import IDENTITY, ONES, ZERO, Affine, Linear, Rotation, compose, invert, linear_of, origin_of
from ...maths.tolerances import LARGEST
from ..model.measure import Measure
from ..model.rules import Problem
from .corrections import Corrections
from .pose_table import PoseTable, reader, writer

_BAD_TRANSFORM = "The transform of the owner or a target is NaN, infinite or huge. Check its keys and drivers."


class Source(NamedTuple):
    """Where one step's settings, frames and measures come from."""

    name: str  # Of the constraint in the owner's own stack.
    kind: Kind
    menus: dict[str, str]
    values: dict[str, Any]  # The `SettingsTable` keeps these up to date.
    frames: dict[str, int]  # Their nodes.
    measures: dict[str, Measure]
    inner: list["Source"]

    def walk(self) -> Iterator["Source"]:
        yield self
        for source in self.inner:
            yield from source.walk()


class StackSolver:
    """One owner. Matrices are in the world, except those named `own`, which are in the stack's space."""

    def __init__(
        self,
        table: PoseTable,
        node: int,
        sources: list[Source],
        *,
        has_space: bool,
        is_pinned: bool,
        euler_mode: str,
        is_local: bool,
    ) -> None:
        self.node, self.sources = node, sources
        self.has_space = has_space  # Whether the stack's space differs from the world.
        self.is_pinned = is_pinned  # Whether it is a connected bone.
        self.is_dragged = False
        # For a member of a chain: the input and the frame of the channels that its stack last saw.
        self.in_chain: tuple[Affine, Affine] | None = None
        every = [each for source in sources for each in source.walk()]
        self.measures = list(dict.fromkeys(measure for each in every for measure in each.measures.values()))
        self.needs = tuple({node, *(frame for each in every for frame in each.frames.values())} - {0})
        self._table = table
        self._input, self._local = reader(table.input, node), reader(table.local, node)
        # A bone that inherits only part of its parent's pose moves in one frame and turns in another.
        moves = has_space and any(not each.kind.reads_angles for each in every)
        self._moving = table.moving_frame(node) if moves else None
        self._show = writer(table.world, node)
        self._euler, self._scale = (
            table.buffer.vector_reader(int(rows[node])) if rows[node] else None
            for rows in (table.euler_row, table.scale_row)
        )
        self._euler_order = EULER_ORDERS.index(euler_mode) if euler_mode else 0
        self._counts_turns = bool(euler_mode) and is_local
        # What follows is made anew when a setting changes, or a pose breaks or is mended.
        self._edition, self._broken = -1, list[int]()
        self._steps: list[Step] = []
        self._solve: Solve | None = None
        self._renewals = _Renewals()
        self._inverted: tuple[Affine, Affine | None] = IDENTITY, IDENTITY  # An input, and its inverse.

    def update(self, corrections: Corrections) -> None:
        """Solve the owner if its inputs changed, and show the result."""
        changed = self._table.flags
        if any(map(changed.__getitem__, self.needs)):
            matrix = self._input()
            self.show(matrix, self.solve(matrix, self._local()), corrections)

    def solve(self, matrix: Affine, local: Affine, part: Solve | None = None) -> Affine:
        """Return what is shown for an input, whose channels have the frame `local`: itself if nothing changes."""
        space = self.space(local)
        self._renew(local, space)
        own = compose(scalar.inverse(space), matrix) if self.has_space else matrix
        pose = self.pose(own)
        solved = (part or self._solve or self._prepare())(pose)
        if solved is pose or not self.has_space:
            return matrix if solved is pose else solved.matrix
        # The change goes back to the world, not the result: what a flat space hides, or no step touched, stays.
        shift = scalar.turn(linear_of(space), scalar.subtract(solved.position, pose.position))
        linear = linear_of(matrix)
        if solved.linear is not pose.linear:
            gaps = tuple([new - old for old, new in zip(pose.linear, solved.linear, strict=True)])
            more = scalar.multiply(linear_of(space), gaps)
            linear = tuple([entry + gain for entry, gain in zip(linear, more, strict=True)])
        return scalar.affine(linear, scalar.add(origin_of(matrix), shift))

    def limit_channels(self, own: Affine, is_bone: bool) -> Affine:
        """Do what `solve` does, for a stack that goes by its owner's channels alone."""
        if self._edition != self._table.editions[self.node] or self._broken or self._moving:
            self._renew(IDENTITY, IDENTITY)
        pose = self.pose(own, is_bone)
        solved = (self._solve or self._prepare())(pose)
        return own if solved is pose else solved.matrix

    def show(self, matrix: Affine, shown: Affine, corrections: Corrections) -> None:
        """Ask for the correction that takes the input to what is shown."""
        if shown[:3] == matrix[:3] and shown[4:7] == matrix[4:7] and shown[8:11] == matrix[8:11]:
            x, y, z = shown[3] - matrix[3], shown[7] - matrix[7], shown[11] - matrix[11]
            correction: Affine = 1.0, 0.0, 0.0, x, 0.0, 1.0, 0.0, y, 0.0, 0.0, 1.0, z
        elif inverse := self._inverse_of(matrix):
            correction = compose(shown, inverse)
        else:  # No correction gives a flat input its thickness back.
            correction = scalar.change_between(matrix, shown)
            shown = compose(correction, matrix)
        self._table.flags[self.node] = True
        self._show(*shown)
        corrections.want_one(self.node, correction)

    def pose(self, own: Affine, is_bones_channels: bool = False) -> Pose:
        """Return a matrix as kinds see it. A bone's channels hold a plain rotation, unless it is scaled."""
        a, b, c, x, d, e, f, y, g, h, i, z = own
        linear: Linear = a, b, c, d, e, f, g, h, i
        euler, mirrored = ZERO, ONES
        if self._euler and not hypot(*(euler := self._euler())) <= LARGEST:
            euler = ZERO
        if self._scale:
            if (scale := self._scale()) == ONES:
                linear = Rotation(linear) if is_bones_channels else linear
            else:
                mirrored = -1.0 if scale[0] < 0 else 1.0, -1.0 if scale[1] < 0 else 1.0, -1.0 if scale[2] < 0 else 1.0
        return Pose((x, y, z), linear, mirrored, self._euler_order, euler, self._counts_turns)

    def space(self, local: Affine) -> Affine:
        """Return the stack's space, for an owner whose channels have this frame."""
        return IDENTITY if not self.has_space else self._moving() if self._moving and not self.in_chain else local

    def steps(self, local: Affine) -> list[Step]:
        """Return the steps that it is solved by, with their present frames. The list is new when they are."""
        self._renew(local, self.space(local))
        return self._steps

    def fresh_steps(self, *, dragging: bool) -> list[Step]:
        """Return steps that are the caller's to keep. Those for `DRAG` constraints are on only if `dragging`."""
        renewals = _Renewals()
        steps = self._make_steps(self.sources, dragging, (), renewals)
        renewals.renew(local := self.given()[1], self.space(local))
        return steps

    def given(self) -> tuple[Affine, Affine]:
        """Return the input that it was last solved from, and the frame of the channels."""
        return self.in_chain or (self._input(), self._local())

    def shown_pose(self) -> Pose:
        """Return what is shown, in the stack's space."""
        matrix, local = self.given()
        self.steps(local)
        to_space = scalar.inverse(self.space(local))
        pose = self.pose(compose(to_space, reader(self._table.world, self.node)()))
        if pose.counts_turns:  # Only the stack knows the whole turns that a limit has left.
            pose.euler = (self._solve or self._prepare())(self.pose(compose(to_space, matrix))).euler
        return pose

    def value(self, constraint: str, name: str) -> float | None:
        """Return one of the values that drivers read, or None if the constraint has none or cannot be solved."""
        pose = self.shown_pose()
        for source, step in zip(self.sources, self._steps, strict=True):
            if source.name == constraint:
                value = value_of(name, pose, step)
                return value if value is not None and isfinite(value) else None
        return None

    def problems(self) -> list[Problem]:
        """Return one fault for each step of its last solve: what stopped it, or else its first warning."""
        pairs = zip(self.sources, self._steps, strict=False)
        return [Problem(fault.code, source.name, fault.message) for source, step in pairs for fault in _faults(step)]

    def set_dragged(self, is_dragged: bool) -> None:
        if is_dragged != self.is_dragged:
            self.is_dragged = is_dragged
            self._table.note_edit(self.node)

    def _renew(self, local: Affine, space: Affine) -> None:
        table = self._table
        if self._edition != table.editions[self.node] or table.any_broken or self._broken:
            broken = [node for node in self.needs if table.broken[node]]
            if self._edition != table.editions[self.node] or broken != self._broken:
                self._edition, self._broken = table.editions[self.node], broken
                self._solve, self._renewals = None, _Renewals()
                self._steps = self._make_steps(self.sources, self.is_dragged, (), self._renewals)
                for step in [step for step in self._steps if step.is_on][-1:]:
                    step.is_last = True
        self._renewals.renew(local, space)

    def _inverse_of(self, matrix: Affine) -> Affine | None:
        """An owner that follows its targets often has an input that stands still."""
        if matrix != self._inverted[0]:
            self._inverted = matrix, invert(matrix)
        return self._inverted[1]

    def _prepare(self) -> Solve:
        self._solve = prepare_stack(self._steps, is_pinned=self.is_pinned)
        return self._solve

    def _make_steps(
        self, sources: Sequence[Source], dragging: bool, above: tuple[Step, ...], renewals: "_Renewals"
    ) -> list[Step]:
        steps = []
        for source in sources:
            steps.append(step := self._make_step(source, dragging, renewals))
            inner = self._make_steps(source.inner, dragging, above, renewals)
            step.above, step.inner = above, tuple([each for each in inner if each.is_on or each.faults])
            if step.is_on:  # What stands above a chain's step limits another pose than what stands below it.
                above = () if isinstance(step.kind, ChainConstraint) else (*above, step)
        return steps

    def _make_step(self, source: Source, dragging: bool, renewals: "_Renewals") -> Step:
        table, kind, values = self._table, source.kind, dict(source.values)
        influence = values["influence"] * values["stack.influence"] * values["switch.influence"]
        step = Step(kind, source.menus, values, influence)
        step.is_on = (
            values["enabled"]
            and values.get("stack.enabled", True)
            and (dragging or source.menus["when"] != "DRAG")
            # Pieces and chains act at no influence too: they undo the pieces above, and limit their end.
            # What reads time takes its notes.
            and (not influence <= 0 or kind.is_piece or kind.reads_time or isinstance(kind, ChainConstraint))
        )
        if step.is_on and (fault := self._bad_input(source)):
            step.faults.append(fault)
            step.is_on = False
        renewals.frames.extend((step.frames, key, reader(table.world, node)) for key, node in source.frames.items())
        renewals.measures.extend((step.measured, key, measure) for key, measure in source.measures.items())
        if self._moving and kind.reads_angles and not kind.has_inner_stack:
            renewals.locals.append((step.frames, "space"))
            renewals.spaces.append((step.frames, "stack_space"))
        elif self.has_space:
            renewals.spaces.append((step.frames, "space"))
        if kind.is_piece or kind.reads_time:
            renewals.locals.append((step.frames, "local"))
        if kind.is_piece:
            if table.is_under_piece[self.node]:
                renewals.frames.append((step.frames, "at_rest", reader(table.at_rest, self.node)))
            else:
                renewals.locals.append((step.frames, "at_rest"))
        return step

    def _bad_input(self, source: Source) -> Fault | None:
        for key, value in source.values.items():
            if not (hypot(*value) if type(value) is tuple else abs(value)) <= LARGEST:
                return Fault("BAD_SETTING", f'The setting "{key}" is not a usable number. Check its driver.', True)
        if self._broken and not {self.node, *source.frames.values()}.isdisjoint(self._broken):
            return Fault("BAD_TRANSFORM", _BAD_TRANSFORM, True)
        return None


class _Renewals:
    """What steps are given anew before each solve: a dictionary of theirs, a key, and where the value comes from."""

    __slots__ = ("frames", "locals", "measures", "spaces")

    def __init__(self) -> None:
        self.frames: list[tuple[dict[str, Affine], str, Callable[[], Affine]]] = []
        self.locals: list[tuple[dict[str, Affine], str]] = []
        self.spaces: list[tuple[dict[str, Affine], str]] = []
        self.measures: list[tuple[dict[str, Any], str, Measure]] = []

    def renew(self, local: Affine, space: Affine) -> None:
        for frames, key, read in self.frames:
            frames[key] = read()
        for frames, key in self.locals:
            frames[key] = local
        for frames, key in self.spaces:
            frames[key] = space
        for measured, key, measure in self.measures:
            measured[key] = measure.value


def _faults(step: Step) -> Iterator[Fault]:
    yield from sorted(step.faults, key=lambda fault: not fault.passes_input)[:1]
    for inner in step.inner if step.is_on and not step.faults else ():
        yield from _faults(inner)
