"""Turn the shown motion into plain keys, so that a file plays and exports without Tether."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...data.stacks import Owner, TransformRef
from ...maths.arrays import Floats
from ..arguments import refs_of
from ..timeline import scrubbing
from . import owners as bake_owners
from .curves import curves_for, is_sheared
from .journal import Journal
from .keys import CHANNELS, Keyer
from .motion import Motion
from .replay import Replay, followers_of
from .shear_helpers import add_helpers


@dataclass(frozen=True)
class BakeResult:
    """What `bake` did, and how well."""

    error: float  # The farthest that anything is from where it was shown before, as a length in the world.
    error_owner: Owner  # The object or bone that is that far off.
    error_frame: int
    owners: list[Owner]  # All that were keyed, helpers aside.
    helpers: list[Owner]  # The parents and bones that carry shear.


def bake(
    owners: Iterable[Owner] | Owner,
    frame_start: int,
    frame_end: int,
    *,
    on_progress: Callable[[float], object] | None = None,
) -> BakeResult:
    """Key the shown motion of these owners at every frame of a range, turn their stacks off, and replay the range.

    An armature stands for its bones too, and owners without Tether constraints are left alone. `on_progress`
    is called with the share that is done. Raises ValueError for what cannot be baked; any failure changes nothing.
    """
    numbers = bake_owners.checked_range(frame_start, frame_end)
    if on_progress is not None and not callable(on_progress):
        raise ValueError(f"on_progress must be a function, not {on_progress!r}")
    chosen = bake_owners.with_ik_chains(bake_owners.constrained(refs_of(owners)))
    recorded = bake_owners.with_ik_chains(chosen + bake_owners.pieces_below(chosen))
    bake_owners.check_size(recorded, numbers)
    bake_owners.check_bakeable(chosen)
    followers = followers_of(recorded)

    with Journal() as journal:
        journal.callback(_restore_channels, _channels_of(recorded))
        with scrubbing([*recorded, *(ref for ref in followers if not ref.bone)]) as go_to, Journal() as edits:

            def play(done: float) -> Iterator[tuple[int, Any]]:
                for row, number in enumerate(numbers):
                    yield row, go_to(number)
                    if on_progress:
                        on_progress(done + (row + 1) / len(numbers) / 2)

            motions = {ref: Motion(ref, len(numbers)) for ref in recorded}
            replay, times = Replay(recorded, followers, len(numbers)), np.empty(len(numbers))
            for row, depsgraph in play(0.0):
                times[row] = depsgraph.scene.frame_current_final  # Time stretching moves it off the frame's number.
                replay.record(row, depsgraph)
                for motion in motions.values():
                    motion.record(row, depsgraph)
            _check_finite(motions.values(), numbers)
            baked, helpers = _key(chosen, motions, times, edits)
            for row, depsgraph in play(0.5):
                replay.compare(row, depsgraph)
            edits.commit()
        journal.commit()
    worst, row = replay.worst
    return BakeResult(
        replay.error, worst.owner, numbers[row], [each.owner for each in baked], [each.owner for each in helpers]
    )


def _key(
    chosen: list[TransformRef], motions: dict[TransformRef, Motion], times: Floats, journal: Journal
) -> tuple[list[TransformRef], list[TransformRef]]:
    """Make all the edits. Return the owners that were keyed, and their helpers."""
    sheared = {ref for ref, motion in motions.items() if not motion.helper and is_sheared(motion)}
    # A live piece finds its rig space through the pieces above it, and would take a helper for the rig's root.
    below = bake_owners.pieces_below(ref for ref in chosen if ref in sheared)
    baked = bake_owners.with_ik_chains(chosen + below)
    bake_owners.check_bakeable(baked)
    helpers = {ref: helper for ref in baked if (helper := motions[ref].helper)}
    journal.callback(_restore_channels, _channels_of(helpers.values()))
    helpers |= add_helpers([ref for ref in baked if ref in sheared], journal)
    holders = dict.fromkeys(ref.object for ref in (*baked, *helpers.values()))
    keyers = {holder: Keyer(holder, times, journal) for holder in holders}
    for ref, values in curves_for([motions[ref] for ref in baked], helpers):
        keyers[ref.object].key(ref, values)
    return baked, list(helpers.values())


def _check_finite(motions: Iterable[Motion], numbers: range) -> None:
    for motion in motions:
        if (row := motion.first_broken_row()) is not None:
            raise ValueError(
                f"Cannot bake {motion.ref}: its pose is not finite at frame {numbers[row]}. "
                "Fix the keys, drivers or parent that give it NaN or infinity"
            )


def _channels_of(refs: Iterable[TransformRef]) -> list[tuple[TransformRef, str, tuple[float, ...]]]:
    """Playing keys overwrites the channels, and taking the keys away does not put them back."""
    return [(ref, name, tuple(getattr(ref.owner, name))) for ref in refs for name in CHANNELS]


def _restore_channels(saved: list[tuple[TransformRef, str, tuple[float, ...]]]) -> None:
    for ref, name, values in saved:
        setattr(ref.owner, name, values)
