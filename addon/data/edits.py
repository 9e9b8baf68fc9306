"""Tell the layers above that a setting was edited. Blender tags nothing when an add-on's property is set."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from .presence import has_data

FORMAT_VERSION = 3


@dataclass
class EditLog:
    """Counts edits, so that each depsgraph can catch up from the count it last saw."""

    count: int = 0
    last_structure_edit: int = 0  # A menu, a reference or the stack itself: what depends on what may differ.
    last_number_edit: dict[int, int] = field(default_factory=dict)  # By the object's `session_uid`.
    reference_listeners: list[Callable[[Any, str], None]] = field(default_factory=list)
    migrations: list[Callable[[Any], None]] = field(default_factory=list)  # Run before an object's format is raised.
    is_quiet: bool = False


log = EditLog()


@contextmanager
def quietly() -> Iterator[None]:
    """Set properties without their callbacks. The caller notes one edit at the end."""
    was_quiet, log.is_quiet = log.is_quiet, True
    try:
        yield
    finally:
        log.is_quiet = was_quiet


def note_number_edit(holder: Any) -> None:
    """Have the holder's numbers and toggles read again at the next update."""
    if has_data(holder) and not holder.tether.format_version:
        note_structure_edit(holder)  # Its first data, which a switch may have been waiting for.
    _note_edit(holder)
    log.last_number_edit[holder.session_uid] = log.count


def note_structure_edit(holder: Any) -> None:
    """Have all stacks read again at the next update."""
    _note_edit(holder)
    log.last_structure_edit = log.count


def _note_edit(holder: Any) -> None:
    log.count += 1
    if has_data(holder) and holder.tether.format_version < FORMAT_VERSION:
        for migrate in log.migrations:
            migrate(holder)
        holder.tether.format_version = FORMAT_VERSION
    holder.update_tag(refresh={"OBJECT"})
