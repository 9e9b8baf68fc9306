"""Import the checkout as `tether`, whatever its folder is called."""

import importlib.util
import sys
from pathlib import Path
from types import ModuleType

from . import ROOT


def import_checkout(folder: Path = ROOT) -> ModuleType:
    """Without bpy the package's own code is not run, so that its maths and kinds can still be imported."""
    spec = importlib.util.spec_from_file_location("tether", folder / "__init__.py")
    tether = sys.modules["tether"] = importlib.util.module_from_spec(spec)
    if "bpy" in sys.modules or importlib.util.find_spec("bpy"):
        spec.loader.exec_module(tether)
        offer_as_extension(tether)
    return tether


def offer_as_extension(tether: ModuleType) -> None:
    """Make `from bl_ext.user_default import tether` work, as it does once the zip is installed."""
    importlib.import_module("bpy")  # Blender makes bl_ext as it starts.
    importlib.import_module("bl_ext.user_default").tether = tether
