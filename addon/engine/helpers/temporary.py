"""Data that is in no file: users do not see it, and saving, undo and loading pass it by."""

import ctypes
from typing import Any

import bpy


class TemporaryData:
    """Make it on the main thread, and not while the add-on is being registered."""

    def __init__(self) -> None:
        data: Any = bpy.data  # The type stubs are wrong about this method.
        self._context = data.temp_data()
        self.data: Any = self._context.__enter__()
        if bpy.app.version < (5, 0):  # There it is handed out one reference short, and Python would free it twice.
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(self.data))

    def free(self) -> None:
        self._context.__exit__(None, None, None)
