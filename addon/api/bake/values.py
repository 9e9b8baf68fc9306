"""Bake the values that drivers read from constraints, which end when a stack is switched off.

A value is keyed as a custom property of the constraint's object, so that each clip has its own. Its readout then
follows that, and the user's drivers stay as they are.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ...data.animation import drivers_of
from ...data.stacks import TransformRef
from ...engine.upkeep.readouts import all_readouts, reading
from ...kinds.readout import RESTING
from .edit_bones import editing_bones
from .journal import Journal

PREFIX = "tether_value_"


class Home(NamedTuple):
    """Where a value is keyed."""

    keyed: Any  # The object whose action keys it.
    struct: Any  # What has the custom property.
    name: str

    @property
    def path(self) -> str:
        return f'{"" if self.struct == self.keyed else "data"}["{self.name}"]'


def readouts_of(refs: Iterable[TransformRef]) -> dict[Any, TransformRef]:
    """Return the readouts of these owners that this file may change, each with its owner."""
    own, editable = set(refs), [each for each in all_readouts() if not (each.library or each.override_library)]
    return {each: owner for each in editable if (owner := reading(each)[0]) and owner in own}


def home_of(readout: Any) -> Home:
    """Blender saves no new custom property on a library override, so its bones' local copy or the readout has it."""
    owner, key, value = reading(readout)
    assert owner is not None
    holder, name = owner.object, f"{PREFIX}{value.lower()}_{key}"
    if not holder.override_library:
        return Home(holder, holder, name)
    return Home(holder, holder.data, name) if holder.pose else Home(readout, readout, name)


def follow_keys(readout: Any, journal: Journal) -> None:
    """Have a readout follow its custom property."""
    if (home := home_of(readout)).struct.library or home.struct.override_library:
        with editing_bones(home.keyed, journal):
            pass
        home = home_of(readout)
    if home.name not in home.struct:
        journal.store(home.struct, home.name, float(readout.location.x))
    journal.assign(readout.tether, "enabled", False)
    if not drivers_of(readout):
        journal.callback(setattr, readout, "location", readout.location.copy())
        journal.animation_of(readout)
        journal.callback(readout.driver_remove, "location", 0)
        _drive(readout, home)


def follow_constraint(readout: Any, journal: Journal) -> None:
    """Take back `follow_keys`."""
    if drivers_of(readout):
        home = home_of(readout)
        journal.callback(_drive, readout, home, is_muted=drivers_of(readout)[0].mute)
        readout.driver_remove("location", 0)
        journal.play(readout.animation_data, None, None)
        readout.location.x = RESTING.get(reading(readout)[2], 0.0)
        journal.assign(readout.tether, "enabled", True)
        journal.store(home.struct, home.name, None)


def switch(readout: Any, is_live: bool) -> None:
    """Have a baked readout follow its constraint for a while, or its custom property again."""
    for curve in drivers_of(readout):
        curve.mute = readout.tether.enabled = is_live
        readout.location.x = RESTING.get(reading(readout)[2], 0.0)


def _drive(readout: Any, home: Home, *, is_muted: bool = False) -> None:
    curve = readout.driver_add("location", 0)
    curve.mute = is_muted
    curve.keyframe_points.clear()
    curve.driver.type = "SUM"
    target = curve.driver.variables.new().targets[0]
    target.id, target.data_path = home.keyed, home.path
