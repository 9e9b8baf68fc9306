"""The types of what files store. Blender makes the real classes; declared settings read as their attributes."""

from collections.abc import Iterator
from typing import Any, Protocol


class Group(Protocol):
    """Any of Tether's property groups."""

    id_data: Any  # The object that stores it.

    def path_from_id(self, name: str = "") -> str: ...
    def is_property_set(self, name: str) -> bool: ...
    def property_unset(self, name: str) -> None: ...
    def __getattr__(self, name: str) -> Any: ...
    def __setattr__(self, name: str, value: Any) -> None: ...


class Geometry(Group, Protocol):
    """A shape or volume."""

    type: str


class Constraint(Group, Protocol):
    """One constraint of a stack."""

    name: str
    kind: str
    order: int
    enabled: bool
    influence: float
    geometry: Geometry


class ConstraintList(Protocol):
    """A stack's constraints, top to bottom."""

    def values(self) -> list[Constraint]: ...
    def keys(self) -> list[str]: ...
    def get(self, name: str) -> Constraint | None: ...
    def find(self, name: str) -> int: ...
    def __getitem__(self, key: int | str) -> Constraint: ...
    def __iter__(self) -> Iterator[Constraint]: ...
    def __len__(self) -> int: ...


class Stack(Group, Protocol):
    """The constraints of one object or bone."""

    enabled: bool
    influence: float
    space: str
    constraints: ConstraintList


def stored_geometry(constraint: Constraint) -> Geometry:
    """Return the geometry that a stored constraint uses; its own while it has no shared one."""
    shared = constraint.source == "SHARED" and constraint.target
    return constraint.target.tether.geometry if shared else constraint.geometry
