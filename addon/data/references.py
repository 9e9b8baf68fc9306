"""List every place where a stack refers to an object or bone."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from ..kinds.core.settings import Reference
from ..kinds.core.stored import Constraint, Stack
from .groups import CONSTRAINT_SETTINGS, TetherObjectStack
from .registry import entries
from .stacks import TransformRef

_ANY_REFERENCES = [(name, each) for name, each in CONSTRAINT_SETTINGS.items() if isinstance(each, Reference)]


class StoredReference(NamedTuple):
    """A reference that is set."""

    group: Any
    name: str
    bone_setting: str | None

    @property
    def target(self) -> Any:
        return getattr(self.group, self.name)

    @property
    def bone(self) -> str:
        return str(getattr(self.group, self.bone_setting)) if self.bone_setting else ""

    @property
    def ref(self) -> TransformRef:
        return TransformRef.referred(self.target, self.bone)


def references_in(stack: Stack) -> Iterator[StoredReference]:
    """Yield the references of a stack's constraints, and of its shared geometry."""
    for constraint in stack.slots:
        yield from references_of(constraint)
    if isinstance(stack, TetherObjectStack):
        yield from _geometry_reference(stack)


def references_of(constraint: Constraint) -> Iterator[StoredReference]:
    """Yield the references of one constraint."""
    entry = entries.get(constraint.kind)
    for name, setting in entry.references if entry else _ANY_REFERENCES:
        group = entry.group(constraint, name) if entry else constraint
        if getattr(group, name):
            yield StoredReference(group, name, setting.bone)
    yield from _geometry_reference(constraint)
    if entry is None or entry.kind.has_points:
        yield from (StoredReference(each, "object", "subtarget") for each in constraint.points if each.object)


def listed_points(constraint: Constraint) -> dict[str, TransformRef]:
    """Return the points in its list that a constraint binds to, by their names in `Kind.point_names`."""
    points = enumerate(constraint.points if entries[constraint.kind].kind.least_points else ())
    return {f"point.{at}": TransformRef.referred(each.object, each.subtarget) for at, each in points if each.object}


def _geometry_reference(group: Any) -> Iterator[StoredReference]:
    if group.is_property_set("geometry") and group.geometry.object:
        yield StoredReference(group.geometry, "object", None)
