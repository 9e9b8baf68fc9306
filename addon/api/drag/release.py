"""End a drag: swap the pointer's raw input for the nearest channels that show the same pose."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from ...engine.results.owner import OwnerResult, inspect
from ...kinds.core.run import run_steps
from ...maths.arrays import Floats
from ...maths.tolerances import NOISE
from .grip import Grip, pose_error
from .limits import Limits, input_of, unsolved


def release(grip: Grip, mode: str, depsgraph: Any) -> None:
    """Let go of an owner. Blender itself checks each choice, since locks and native constraints have a say too."""
    result = inspect(grip.ref, depsgraph)
    grip.mark_dragged(False)
    if result is None or grip.carry:
        return
    if grip.ride and (mode == "MOVE" or grip.joint is not None):
        grip.ride.stop_at(grip.ref, result.shown[:3, 3])
        return
    raw = {name: grip.read(name) for name in ("location", grip.rotation.name)}
    nearest = _nearest_channels(grip, result, raw, depsgraph)
    dragged, other = raw if mode == "MOVE" or grip.joint is not None else reversed(raw)
    # The other channels change only where a `DRAG` constraint has changed what they show.
    choices = [
        {dragged: first[dragged], other: second[other]} for first, second in product((nearest, raw), (raw, nearest))
    ]
    errors = []
    for choice in choices:
        errors.append(pose_error(_show(grip, choice, depsgraph).shown, result.shown))
        if errors[-1] <= 5 * NOISE:
            return
    _show(grip, choices[int(np.argmin(errors))], depsgraph)


def _nearest_channels(grip: Grip, result: OwnerResult, raw: dict[str, Floats], depsgraph: Any) -> dict[str, Floats]:
    limits, inputs, name = Limits(result, dragging=False), result.pose(input_of(result)), grip.rotation.name
    shown = replace(run_steps(Limits(result).steps, inputs), counts_turns=inputs.counts_turns)
    position = limits.in_world(unsolved(limits.positions, shown).position)
    location, rotation = raw["location"], raw[name]
    if shown.linear is not inputs.linear:
        rotation = grip.rotation.with_locks(grip.rotation_for(unsolved(limits.rotations, shown), rotation))
    if shown.position is not inputs.position:
        location = _towards(grip, location, position - input_of(result)[:3, 3])
        # The way back from a far pointer magnifies single precision's errors, so it is measured again.
        given = input_of(_show(grip, {"location": location}, depsgraph))
        location = _towards(grip, location, position - given[:3, 3])
    return {"location": location, name: rotation}


def _towards(grip: Grip, location: Floats, shift: Floats) -> Floats:
    return np.where(grip.locked, grip.location, location + grip.to_location @ shift)


def _show(grip: Grip, channels: dict[str, Floats], depsgraph: Any) -> OwnerResult:
    for name, values in channels.items():
        grip.write(name, values)
    depsgraph.update()
    result = inspect(grip.ref, depsgraph)
    assert result
    return result
