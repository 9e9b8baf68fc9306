"""What the names in `Kind.measures` stand for."""

from collections.abc import Callable
from typing import Any

from ...data.stacks import TransformRef
from ...kinds.core.stored import Constraint
from ..model.measure import Measure
from ..model.rules import Rule
from .extents import measure_extent
from .values import measure_value

# Each takes the `StackReader`, the owner, the rule as read so far and the evaluated constraint.
MEASURES: dict[str, Callable[[Any, TransformRef, Rule, Constraint], Measure]] = {
    "extent": measure_extent,
    "value": measure_value,
}
