"""What the commands in tools/ and the tests share."""

import ctypes
import os
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SHIPPED_CODE = ("__init__.py", "addon", "operators", "panels")


def flush_output() -> None:
    """Flush what Python printed, and what Blender's C code did."""
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if os.name == "nt" else None).fflush(None)
