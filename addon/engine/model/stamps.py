"""Tell one evaluated copy of a holder from the next.

Any edit of an object or of its data makes Blender copy it to the depsgraph afresh, with all inside it at new
addresses. A stamp on the evaluated copy goes with them. While it is there, only keys and drivers have changed it.
"""

from collections.abc import Callable
from itertools import count
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from ...data.presence import has_data
from ..threads import mark_as_seen

Found = TypeVar("Found")
Moved = Callable[[Any], Any]  # Gives, for an evaluated ID of a freed depsgraph, the same ID in the next one.
_STAMP = "evaluation_stamp"
_stamps = count(1)


def put_stamp(evaluated: Any) -> int:
    stamp = next(_stamps) % 2**31
    evaluated.tether.id_properties_ensure()[_STAMP] = stamp
    return stamp


def stamp_of(evaluated: Any) -> int | None:
    stamp: int | None = evaluated.tether.get(_STAMP)
    return stamp


def once_per_copy(original: Any, find: Callable[[Any], Found]) -> Callable[[Any], Found]:
    """Return `find` for one evaluated object, kept under its stamp. It may hold references into the copy."""
    if not has_data(original):
        return find
    known: int | None = None
    found: Any = None

    def kept(evaluated: Any) -> Found:
        nonlocal known, found
        if (stamp := stamp_of(evaluated)) is None or stamp != known:
            found, known = find(evaluated), stamp
        return found  # type: ignore[no-any-return]

    return kept


class Edition:
    """Stands for a depsgraph's copy of any ID, until Blender copies that afresh."""


_editions: WeakValueDictionary[int, Edition] = WeakValueDictionary()


def edition_of(copy: Any) -> Edition:
    """Any edit makes a fresh copy, untagged; playing does not. A stamped property would pass into exports."""
    if not copy.tag or (edition := _editions.get(copy.as_pointer())) is None:
        mark_as_seen(copy)
        edition = _editions[copy.as_pointer()] = Edition()
    return edition
