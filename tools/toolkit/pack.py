"""Runs inside Blender: build an extension zip with Blender's own tool, which first validates the manifest."""

import subprocess
import sys
from pathlib import Path

import bl_pkg

source, archive = sys.argv[1:]
tool = Path(bl_pkg.__file__).parent / "cli" / "blender_ext.py"
command = [sys.executable, tool, "build", "--source-dir", source, "--output-filepath", archive]
built = subprocess.run(command, capture_output=True, text=True)
if built.returncode:
    sys.exit(built.stdout + built.stderr)
