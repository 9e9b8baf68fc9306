"""What the engine makes of a stack: rules, with the problems and conditions that come with them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from bpy.types import bpy_prop_collection

from ...data.stacks import TransformRef
from ...kinds.core.kind import Kind
from .measure import Measure
from .vertices import Bend, Node, Unbent, Vertex

WORLD = TransformRef(None)


class Problem(NamedTuple):
    """Why a constraint is not being solved."""

    code: str
    constraint: str  # Its name; empty if the whole stack is concerned.
    message: str  # The cause, then the fix.


class Cell(NamedTuple):
    """Where a number or toggle is stored, and what it held when the rule was read."""

    holder: Any  # The original object; None for a constant.
    path: str
    value: Any


@dataclass
class Rule:
    """One constraint, as it applies to one owner."""

    name: str  # Of the constraint in the owner's own stack: for a composite's steps, the composite's.
    kind: Kind
    menus: dict[str, str] = field(default_factory=dict)
    cells: dict[str, Cell] = field(default_factory=dict)
    frames: dict[str, Node] = field(default_factory=dict)
    measures: dict[str, Measure] = field(default_factory=dict)  # With a curve or mesh, also "surface".
    points: list[TransformRef | None] = field(default_factory=list)  # Each snap point's object.
    moved_parents: int = 0
    members: list[TransformRef] = field(default_factory=list)  # Those parents that there are, from the base on.
    inner: list["Rule"] = field(default_factory=list)
    is_idle: bool = False  # It waits for a drag, so its owner need not wait for what it reads.

    @property
    def toggles(self) -> list[Cell]:
        """What must be on for a rule of the owner's own stack to act."""
        return [self.cells["enabled"], self.cells["stack.enabled"]]

    def walk(self) -> Iterator["Rule"]:
        yield self
        for rule in self.inner:
            yield from rule.walk()


class ChainRule(NamedTuple):
    """A rule that moves its owner's parents, with its members from the base on, and last the owner."""

    rule: Rule
    unbent: tuple[Unbent, ...]


@dataclass
class Stacks:
    """What a plan solves. Every member of a chain is among the owners, if with no rules."""

    rules: dict[TransformRef, list[Rule]] = field(default_factory=dict)
    spaces: dict[TransformRef, str] = field(default_factory=dict)
    piece_rests: dict[TransformRef, Any] = field(default_factory=dict)  # Each bound piece's input at bind.
    chains: dict[TransformRef, ChainRule] = field(default_factory=dict)  # By their end.
    ends: dict[TransformRef, TransformRef] = field(default_factory=dict)  # By member, the end included.
    before_ik: set[Unbent] = field(default_factory=set)  # Bones of native IK chains, as their own goal sees them.
    has_dropped_rules: bool = False
    goes_by_drags: bool = False  # Whether another plan is due when a drag starts or ends.

    def rules_at(self, vertex: Vertex) -> list[Rule]:
        """Return the rules that run there. A chain's end has those below the chain's, and its bend the others."""
        owner = vertex.end if isinstance(vertex, Bend) else vertex
        if not isinstance(owner, TransformRef):
            return []
        rules, chain = self.rules.get(owner, []), self.chains.get(owner)
        if chain is None:
            return rules
        count = 1 + next(index for index, rule in enumerate(rules) if rule is chain.rule)
        return rules[count:] if vertex is owner else rules[:count]

    def goes_by_channels(self, owner: TransformRef) -> bool:
        """Tell whether a stack gives the same result in the frame of its owner's channels wherever that stands."""
        is_local = self.spaces[owner] == "LOCAL" or not (owner.bone or owner.object.parent)
        steps = [rule for outer in self.rules[owner] for rule in outer.walk()]
        is_alone = all(
            rule.kind.ignores_space and not (rule.frames or rule.measures or any(rule.points)) for rule in steps
        )
        return is_local and is_alone and owner not in self.ends

    def drop(self, owner: TransformRef, rule: Rule) -> None:
        self.has_dropped_rules = True
        self.rules[owner] = [other for other in self.rules[owner] if other is not rule]


def plain(value: Any) -> Any:
    """Return a property's value as a number or a tuple, which outlives Blender's data. Snap points give locations."""
    if isinstance(value, float | int):
        return value
    if isinstance(value, bpy_prop_collection):
        locations = np.empty(3 * len(value), np.float32)
        value.foreach_get("location", locations)
        return tuple(locations.tolist())
    return value[:]


def cell_path(path: str) -> str:
    """Return the path of the cell that holds a property. All the locations of snap points are one cell."""
    return re.sub(r"(?<=\.points)\[\d+\]\.location$", "", path)
