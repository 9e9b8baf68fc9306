"""Bake the values that drivers read from constraints, which end when a stack is switched off.

A value is keyed as a custom property of the constraint's object, so that each clip has its own. Its readout then
follows that, and the user's drivers stay as they are.
"""

from collections.abc import Iterable
from typing import Any

from ...data.animation import drivers_of
from ...data.stacks import TransformRef
from ...engine.upkeep.readouts import all_readouts, reading
from ...kinds.readout import RESTING
from .journal import Journal

PREFIX = "tether_value_"


def readouts_of(refs: Iterable[TransformRef]) -> dict[Any, TransformRef]:
    """Return the readouts of these owners that this file may change, each with its owner."""
    own = {ref for ref in refs if not ref.object.override_library}  # That would lose the property on saving.
    editable = [each for each in all_readouts() if not (each.library or each.override_library)]
    return {each: owner for each in editable if (owner := reading(each)[0]) and owner in own}


def path_for(readout: Any) -> str:
    return f'["{_name_for(readout)}"]'


def follow_keys(readout: Any, holder: Any, journal: Journal) -> None:
    """Have a readout follow its custom property."""
    if _name_for(readout) not in holder:
        journal.store(holder, _name_for(readout), float(readout.location.x))
    journal.assign(readout.tether, "enabled", False)
    if not drivers_of(readout):
        journal.callback(setattr, readout, "location", readout.location.copy())
        journal.callback(readout.animation_data_clear)
        _drive(readout, holder)


def follow_constraint(readout: Any, holder: Any, journal: Journal) -> None:
    """Take back `follow_keys`."""
    if drivers_of(readout):
        journal.callback(_drive, readout, holder)
        readout.animation_data_clear()
        readout.location.x = RESTING.get(reading(readout)[2], 0.0)
        journal.assign(readout.tether, "enabled", True)
        journal.store(holder, _name_for(readout), None)


def _name_for(readout: Any) -> str:
    _, key, value = reading(readout)
    return f"{PREFIX}{value.lower()}_{key}"


def _drive(readout: Any, holder: Any) -> None:
    curve = readout.driver_add("location", 0)
    curve.keyframe_points.clear()
    curve.driver.type = "SUM"
    target = curve.driver.variables.new().targets[0]
    target.id, target.data_path = holder, path_for(readout)
