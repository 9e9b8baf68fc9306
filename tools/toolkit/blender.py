"""The Blender that a command works with: a bpy wheel in an environment of ours, or the user's own program."""

from __future__ import annotations

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

from . import ROOT
from .environments import UnavailableError, environment

PYTHON_OF_WHEEL = {"4.2": "3.11", "4.5": "3.11", "5.2": "3.13", "5.3": "3.13"}
DEFAULT_WHEEL, FALLBACK_WHEEL = "5.2", "4.5"
CLEAN_START = ("--factory-startup", "--python-exit-code", "1")
LAUNCHER = ROOT / "tools" / "toolkit" / "launch.py"


class Blender(NamedTuple):
    program: str | Path  # Blender itself, or the Python that has the wheel.
    is_wheel: bool

    def run(
        self, script: Path, *arguments: str | Path, tether: str | Path = "checkout", **options: Any
    ) -> subprocess.CompletedProcess:
        """Run a script in a throwaway profile. launch.py lists what `tether` may be; options go to subprocess.run."""
        start = [LAUNCHER] if self.is_wheel else ["--background", *CLEAN_START, "--python", LAUNCHER]
        with tempfile.TemporaryDirectory(prefix="tether-profile-") as profile:
            command = [self.program, *start, "--", tether, script, *arguments]
            return subprocess.run(command, env=variables_for(profile), **options)


def variables_for(profile: str | Path) -> dict[str, str]:
    """Return the environment variables that keep Blender out of the user's own preferences and extensions."""
    return {**os.environ, "BLENDER_USER_RESOURCES": str(profile)}


def add_blender_options(parser: argparse.ArgumentParser) -> argparse._MutuallyExclusiveGroup:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--bpy", choices=PYTHON_OF_WHEEL, help=f"use this bpy wheel (default: {DEFAULT_WHEEL})")
    choice.add_argument("--blender", type=executable, metavar="PATH", help="use your own Blender, 4.2 or newer")
    return choice


def executable(name: str) -> Path:
    found = shutil.which(Path(name).expanduser() if name.startswith("~") else name)
    if not found:
        raise argparse.ArgumentTypeError(
            f"{name} is not a program. Name Blender's executable (on macOS, Blender.app/Contents/MacOS/Blender)."
        )
    return Path(found).absolute()


def chosen_blender(options: argparse.Namespace) -> Blender:
    if options.blender:
        return Blender(options.blender, is_wheel=False)
    if options.bpy:
        return wheel(options.bpy)
    try:
        return wheel(DEFAULT_WHEEL)
    except UnavailableError:  # Its Python is missing, or it has no wheel for this machine, as on Intel Macs.
        print(f"Blender {DEFAULT_WHEEL} cannot be installed here, so using {FALLBACK_WHEEL}.", end=" ", file=sys.stderr)
        print(f"To see why, add --bpy {DEFAULT_WHEEL}.", file=sys.stderr)
        return wheel(FALLBACK_WHEEL)


def wheel(version: str) -> Blender:
    group = "blender" + version.replace(".", "")
    return Blender(environment(f"bpy-{version}", PYTHON_OF_WHEEL[version], "test", group), is_wheel=True)
