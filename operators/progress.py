"""Show how far a long run has come."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def showing_progress(context: Any) -> Iterator[Callable[[float], None]]:
    """Give a function that shows a share, from 0 to 1, at the pointer."""
    manager = context.window_manager
    manager.progress_begin(0, 1)
    try:
        yield manager.progress_update
    finally:
        manager.progress_end()
