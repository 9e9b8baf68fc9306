"""The commands fall back to the older wheel wherever the default cannot be installed."""

import argparse
import os

import pytest
from toolkit import blender, environments


@pytest.fixture
def no_default_wheel(tmp_path, monkeypatch):
    """A uv that makes any environment, but finds no 5.2 wheel."""
    uv = tmp_path / "uv"
    uv.write_text(
        '#!/bin/sh\necho "$1" >>"$0.log"; for last; do :; done\ncase "$*" in venv*) mkdir -p "$last";;\n'
        '*group=blender52*) echo "no matching platform tag" >&2; exit 1;; esac\n'
    )
    uv.chmod(0o755)
    monkeypatch.setattr(environments, "FOLDER", tmp_path)
    monkeypatch.setattr(environments, "uv_program", lambda: uv)


pytestmark = [pytest.mark.usefixtures("no_default_wheel"), pytest.mark.skipif(os.name == "nt", reason="Needs sh")]


def test_the_default_falls_back_and_says_so(capsys):
    chosen = blender.chosen_blender(argparse.Namespace(blender=None, bpy=None))
    assert "bpy-4.5" in chosen.program.parts
    assert "so using 4.5" in capsys.readouterr().err


def test_a_wheel_that_was_asked_for_is_not_replaced():
    with pytest.raises(SystemExit, match="no matching platform tag"):
        blender.chosen_blender(argparse.Namespace(blender=None, bpy="5.2"))


def test_packages_are_installed_again_only_when_others_are_wanted(tmp_path):
    for groups in (["test"], ["test"], ["test", "numpy"]):
        environments.environment("own", "3.11", *groups)
    assert (tmp_path / "uv.log").read_text().split().count("pip") == 2
