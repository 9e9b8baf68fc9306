"""Runs inside Blender: turn Tether on, run a script as __main__, and exit with its status.

After `--` come the source of Tether, the script and the script's arguments. The source is `checkout`,
`pip` (the package in this Python), `none`, the folder of another checkout, or an extension zip to install.
"""

import importlib
import os
import runpy
import sys
import traceback
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parents[1]))

from toolkit import flush_output
from toolkit.checkout import import_checkout, offer_as_extension


def turn_on(source: str) -> None:
    if source == "checkout":
        import_checkout().register()
    elif source == "pip":
        tether = importlib.import_module("tether")
        offer_as_extension(tether)
        tether.register()
    elif Path(source, "__init__.py").exists():
        import_checkout(Path(source)).register()
    elif source != "none":
        bpy.ops.extensions.package_install_files(filepath=source, repo="user_default", enable_on_install=True)
        # The operator reports success whatever happened.
        if "bl_ext.user_default.tether" not in bpy.context.preferences.addons:
            sys.exit(f"Blender {bpy.app.version_string} could not install and enable {source}.")


def run(source: str, script: str, *arguments: str) -> int:
    try:
        if bpy.app.version < (4, 2):
            sys.exit(f"Tether needs Blender 4.2 or newer, and this is {bpy.app.version_string}.")
        turn_on(source)
        sys.argv = [script, *arguments]
        sys.path.insert(0, str(Path(script).absolute().parent))
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    status = run(*sys.argv[sys.argv.index("--") + 1 :])
    flush_output()
    # The 4.x wheels hang in an ordinary exit while a script's classes or handlers are registered.
    os._exit(status)
