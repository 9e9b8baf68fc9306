"""Run the tests. Arguments that are not listed here go to pytest."""

from __future__ import annotations

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from toolkit import ROOT
from toolkit.blender import CLEAN_START, Blender, add_blender_options, chosen_blender, executable, variables_for
from toolkit.environments import FOLDER, environment, install


def python_without_bpy() -> Path:
    return environment("no-bpy", ">=3.11", "test", "numpy")


def through_pytest_blender(blender: Blender, arguments: list[str]) -> list[str | Path]:
    """Return the command that runs pytest in the user's Blender, lending it pytest from a folder of ours."""
    python = python_without_bpy()
    probe = ROOT / "tools" / "toolkit" / "python_version.py"
    with tempfile.TemporaryDirectory() as temp:
        answer = Path(temp, "version")
        if blender.run(probe, answer, tether="none").returncode or not answer.exists():
            sys.exit(f"{blender.program} did not run a script. Is it Blender 4.2 or newer?")
        version = answer.read_text()
    packages = FOLDER / f"pytest-for-{version}"
    install(("test",), "--python", python, "--python-version", version, "--target", packages)
    lend = f"import sys; sys.path.insert(0, {str(packages)!r})"
    plugin = ["-p", "pytest-blender", "--blender-executable", blender.program]
    return [python, "-m", "pytest", *plugin, *arguments, "--", *CLEAN_START, "--python-expr", lend]


def pytest_command(options: argparse.Namespace, arguments: list[str]) -> list[str | Path]:
    if options.window:
        selection = ["-o", "testpaths=tests/window", f"--window={options.window}"]
        return [python_without_bpy(), "-m", "pytest", *selection, *arguments]
    if options.no_bpy:
        selection = ["-o", "testpaths=tests/maths tests/kinds tests/test_layout.py"]
        return [python_without_bpy(), "-m", "pytest", *selection, *arguments]
    blender = chosen_blender(options)
    if blender.is_wheel:
        return [blender.program, "-m", "pytest", *arguments]
    return through_pytest_blender(blender, arguments)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    choice = add_blender_options(parser)
    choice.add_argument("--window", type=executable, metavar="PATH", help="run the window tests in this Blender")
    choice.add_argument("--no-bpy", action="store_true", help="run the tests that need no Blender")
    command = pytest_command(*parser.parse_known_args())
    with tempfile.TemporaryDirectory(prefix="tether-profile-") as profile:
        return subprocess.call(command, cwd=ROOT, env=variables_for(profile))


if __name__ == "__main__":
    sys.exit(main())
