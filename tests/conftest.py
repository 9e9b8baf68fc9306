"""Import the checkout as `tether`, and give each Blender test a clean file with the add-on on."""

import importlib.util
import os
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parents[1]

os.environ.setdefault("BLENDER_USER_RESOURCES", tempfile.mkdtemp(prefix="tether-profile-"))
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

spec = importlib.util.spec_from_file_location("tether", ROOT / "__init__.py")
sys.modules["tether"] = tether = importlib.util.module_from_spec(spec)
spec.loader.exec_module(tether)


@pytest.fixture(scope="session")
def addon():
    tether.register()
    yield tether
    # The 4.x wheels hang at exit while anything is still registered.
    tether.unregister()


@pytest.fixture
def scene(addon, capfd):
    """An empty scene. Blender prints what a handler raises and carries on, so that fails the test here."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    yield bpy.context.scene
    printed = "".join(capfd.readouterr())
    print(printed)
    assert "Traceback" not in printed
    assert "Dependency cycle" not in printed
