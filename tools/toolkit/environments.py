"""Python environments under .tools/, made by uv from the dependency groups of pyproject.toml."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

from . import ROOT

FOLDER = ROOT / ".tools"


class UnavailableError(SystemExit):
    """uv could not get a Python version or a package. Uncaught, it ends the command with its message."""


def environment(name: str, python_version: str, *groups: str) -> Path:
    """Make or update an environment, and return its Python. The version is a request such as 3.13 or >=3.11."""
    folder = FOLDER / name
    python = program(folder, "python")
    if not python.exists():
        command = [uv_program(), "venv", "--quiet", "--clear", "--no-project", "--python", python_version, folder]
        made = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        if made.returncode:
            raise UnavailableError(f"Python {python_version} is needed; install it and try again.\n{made.stderr}")
        print(f"Setting up {folder} (first run only)", flush=True)
    # The 4.2 wheel has a wrong tag, so uv would install it afresh every time, even while another command uses it.
    stamp, wanted = folder / "installed-for.txt", f"{groups}\n".encode() + (ROOT / "pyproject.toml").read_bytes()
    if not (stamp.exists() and stamp.read_bytes() == wanted):
        install(groups, "--python", python)
        stamp.write_bytes(wanted)
    return python


def install(groups: tuple[str, ...], *options: str | Path) -> None:
    command = [uv_program(), "pip", "install", "--quiet", *options, *(f"--group={group}" for group in groups)]
    done = subprocess.run(command, cwd=ROOT, stderr=subprocess.PIPE, text=True)
    if done.returncode:
        listed = " and ".join(groups)
        raise UnavailableError(f"Could not install the {listed} packages listed in pyproject.toml.\n{done.stderr}")


def uv_program() -> Path:
    folder = FOLDER / "uv"
    uv = program(folder, "uv")
    if not uv.exists():
        print(f"Installing uv into {folder} (first run only)", flush=True)
        run_or_exit([sys.executable, "-m", "venv", folder], "Could not make a virtual environment.")
        run_or_exit([program(folder, "python"), "-m", "pip", "install", "-q", "uv>=0.9"], "Could not install uv.")
    return uv


def program(folder: Path, name: str) -> Path:
    return folder / "Scripts" / f"{name}.exe" if os.name == "nt" else folder / "bin" / name


def run_or_exit(command: list[str | Path], failure: str) -> None:
    if subprocess.call(command, cwd=ROOT):
        sys.exit(failure)
