"""Run Python source in a new process of the Blender under test."""

import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

import bpy
from printed import assert_no_errors
from toolkit.blender import Blender


def run_in_fresh_blender(source, *arguments, tether=True, timeout=120):
    """Return what the source printed. It starts in the factory scene, with `arguments` in sys.argv[1:].

    A traceback, a dependency cycle, a crash or running past the time limit fails the test.
    """
    program = bpy.app.binary_path  # Empty in the wheels.
    blender = Blender(program or sys.executable, is_wheel=not program)
    with tempfile.TemporaryDirectory() as temp:
        script = Path(temp, "script.py")
        with_helpers = f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
        script.write_text(with_helpers + textwrap.dedent(source), encoding="utf-8")
        done = blender.run(
            script,
            *map(str, arguments),
            tether="checkout" if tether else "none",
            timeout=timeout,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        )
    assert done.returncode == 0, f"Blender exited with status {done.returncode}:\n{done.stdout}"
    assert_no_errors(done.stdout)
    return done.stdout
