"""Runs inside Blender: write the version of its Python to a file."""

import sys
from pathlib import Path

Path(sys.argv[1]).write_text(f"{sys.version_info.major}.{sys.version_info.minor}")
