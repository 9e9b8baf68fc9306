"""What the dependency graph is made of."""

from typing import Any, NamedTuple

from ...data.stacks import TransformRef


class GeometryOf(NamedTuple):
    """An object's evaluated geometry, in its own space."""

    object: Any


class Value(NamedTuple):
    """A property that may be driven."""

    holder: Any
    path: str
    is_value: bool = True  # Tuples compare by content, and this tells a Value from a TransformRef.


Vertex = TransformRef | GeometryOf | Value
