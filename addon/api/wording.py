"""Numbers and lists, as messages put them."""

from collections.abc import Iterable

_MOST_NAMED = 5


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def listed(names: Iterable[str]) -> str:
    """Quote these names, or the first few of many."""
    quoted = [f'"{name}"' for name in names]
    if len(quoted) > _MOST_NAMED + 1:
        quoted[_MOST_NAMED:] = [f"{len(quoted) - _MOST_NAMED} more"]
    return " and ".join(filter(None, [", ".join(quoted[:-1]), *quoted[-1:]]))
