"""What the engine makes of a stack: rules, with the problems and conditions that come with them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...data.stacks import TransformRef
from ...kinds.core.kind import Kind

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


class Condition(NamedTuple):
    """Something a plan takes for granted. It is checked whenever Blender updates `watched`."""

    watched: Any  # An evaluated ID.
    read: Callable[[Any], Any]
    value: Any


@dataclass
class Rule:
    """One constraint, as it applies to one owner."""

    name: str  # Of the constraint in the owner's own stack: for a composite's steps, the composite's.
    kind: Kind
    menus: dict[str, str] = field(default_factory=dict)
    cells: dict[str, Cell] = field(default_factory=dict)
    frames: dict[str, TransformRef] = field(default_factory=dict)
    surface: Any = None  # The original curve or mesh object.
    points: list[tuple[Cell, TransformRef | None]] = field(default_factory=list)
    inner: list["Rule"] = field(default_factory=list)

    @property
    def signature(self) -> tuple[Any, ...]:
        """Rules with equal signatures can be solved in one call."""
        inner = tuple(rule.signature for rule in self.inner)
        return self.kind, tuple(self.menus.values()), tuple(self.frames), self.surface, len(self.points), inner

    def walk(self) -> Iterator["Rule"]:
        yield self
        for rule in self.inner:
            yield from rule.walk()


def plain(value: Any) -> Any:
    """Return a property's value as a number or a tuple, which outlives Blender's data."""
    return value if isinstance(value, float | int) else tuple(value)
