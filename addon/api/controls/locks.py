"""A resized owner is placed by its track. Its own channels are locked, since they would leave the handle behind."""

from typing import Any

from ...data.stacks import Owner

_BEFORE = "tether_locks"  # On the owner: a bit for each lock that it had.
_LOCKS = ("lock_location", "lock_rotation", "lock_scale")


def lock_channels(owner: Owner) -> None:
    owner[_BEFORE] = sum(
        lock << bit for bit, lock in enumerate(lock for name in _LOCKS for lock in getattr(owner, name))
    )
    for name in _LOCKS:
        setattr(owner, name, (True,) * 3)


def restore_locks(owner: Owner) -> None:
    bits: Any = owner.pop(_BEFORE, None)
    if bits is not None:
        for index, name in enumerate(_LOCKS):
            setattr(owner, name, [bool(bits >> 3 * index + axis & 1) for axis in range(3)])
