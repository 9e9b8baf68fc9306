"""What the dependency graph is made of."""

from dataclasses import dataclass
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


@dataclass(frozen=True, slots=True)
class Unbent:
    """A member of a chain as it would stand if nothing bent the chain, from its base on."""

    ref: TransformRef
    base: TransformRef

    def __str__(self) -> str:
        return str(self.ref)


@dataclass(frozen=True, slots=True)
class Bend:
    """The bending of the chain that ends here."""

    end: TransformRef


Node = TransformRef | Unbent  # What has a pose.
Vertex = Node | Bend | GeometryOf | Value


def ref_in(node: Node) -> TransformRef:
    return node.ref if isinstance(node, Unbent) else node
