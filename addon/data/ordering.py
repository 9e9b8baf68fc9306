"""A stack's constraints in the order they run.

Keys and drivers find a constraint by its index in `stack.slots`, and may live in actions that are
shared, unassigned or in other files. So a constraint never leaves its slot, and a slot is never
used twice: order is a number on the constraint, and a removed one leaves a slot without a kind.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

from ..kinds.core.stored import Stack


class Constraints:
    """The value of `stack.constraints`: reads like a Blender collection, by position or by name."""

    def __init__(self, stack: Stack) -> None:
        self._stack = stack

    def values(self) -> list[Any]:
        return sorted((slot for slot in self._stack.slots if slot.kind), key=attrgetter("order"))

    def keys(self) -> list[str]:
        return [constraint.name for constraint in self]

    def items(self) -> list[tuple[str, Any]]:
        return [(constraint.name, constraint) for constraint in self]

    def get(self, name: str, default: Any = None) -> Any:
        return next((constraint for constraint in self if constraint.name == name), default)

    def find(self, name: str) -> int:
        """Return the position of the constraint with this name, or -1."""
        return next((position for position, constraint in enumerate(self) if constraint.name == name), -1)

    def __getitem__(self, key: int | slice | str) -> Any:
        if not isinstance(key, str):
            return self.values()[key]
        if (constraint := self.get(key)) is None:
            raise KeyError(f"No constraint is named {key!r}; this stack has {self.keys()}")
        return constraint

    def __iter__(self) -> Iterator[Any]:
        return iter(self.values())

    def __len__(self) -> int:
        return len(self.values())

    def __contains__(self, item: object) -> bool:
        return item in (self.keys() if isinstance(item, str) else self.values())

    def __repr__(self) -> str:
        return f"<Tether constraints {self.keys()}>"


def unique_name(wanted: str, taken: set[str]) -> str:
    """Return `wanted`, numbered as Blender would if it is taken."""
    stem, dot, digits = wanted.rpartition(".")
    if not (dot and digits.isdigit()):
        stem = wanted
    name, number = wanted, 0
    while name in taken:
        number += 1
        name = f"{stem}.{number:03}"
    return name
