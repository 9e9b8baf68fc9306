"""Import the checkout as `tether`, and give each Blender test a clean file with the add-on on."""

import os
import sys
import tempfile

import pytest
from hypothesis import settings
from printed import assert_no_errors
from toolkit import ROOT, flush_output
from toolkit.blender import executable
from toolkit.checkout import import_checkout

# tools/test.py provides a profile; a bare pytest must keep out of the user's own too.
profile = None
if "BLENDER_USER_RESOURCES" not in os.environ:
    profile = tempfile.TemporaryDirectory(prefix="tether-profile-")
    os.environ["BLENDER_USER_RESOURCES"] = profile.name

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

tether = import_checkout()


class RootIsNoPackage:
    """Stops pytest importing the root's __init__.py again, under the name of the checkout's folder."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_collect_directory(self, path, parent):
        return pytest.Dir.from_parent(parent, path=path) if path.resolve() == ROOT else None


def pytest_addoption(parser):
    parser.addoption("--window", type=executable, metavar="PATH", help="the Blender that runs tests/window")


def pytest_configure(config):
    # This file's own hooks reach only the folders below it.
    config.pluginmanager.register(RootIsNoPackage())


@pytest.hookimpl(wrapper=True)
def pytest_sessionfinish(session):
    yield
    bpy = sys.modules.get("bpy")
    if bpy and bpy.app.version < (5, 0) and not bpy.app.binary_path:
        # A 4.x wheel crashes in an ordinary exit if anything still refers to `bpy`, as any update callback does.
        session.config.add_cleanup(lambda: leave(session.exitstatus))


def leave(status):
    if profile:
        profile.cleanup()
    flush_output()
    os._exit(status)


@pytest.fixture(scope="session")
def addon():
    tether.register()
    yield tether
    tether.unregister()


@pytest.fixture
def scene(addon, capfd):
    """An empty scene. An error that Blender only prints fails the test too."""
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True)
    yield bpy.context.scene
    printed = "".join(capfd.readouterr())
    print(printed)
    assert_no_errors(printed)
