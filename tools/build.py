"""Build the extension zip."""

import argparse
import re
import sys
from pathlib import Path

from toolkit import ROOT
from toolkit.blender import Blender, add_blender_options, chosen_blender


def parse_options(description: str) -> argparse.Namespace:
    """Read the choice of Blender and the output folder, and make that folder."""
    parser = argparse.ArgumentParser(description=description)
    add_blender_options(parser)
    parser.add_argument("--output", type=Path, default=ROOT / "build", metavar="DIR", help="default: build/")
    options = parser.parse_args()
    options.output = options.output.expanduser().absolute()
    try:
        options.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        parser.error(f"cannot use {options.output} as the output folder: {error.strerror}")
    return options


def build_zip(blender: Blender, folder: Path) -> Path:
    manifest = (ROOT / "blender_manifest.toml").read_text(encoding="utf-8")
    version = re.search(r'^version = "(.+)"', manifest, re.MULTILINE)[1]  # Python 3.9 has no tomllib.
    archive = folder / f"tether-{version}.zip"
    archive.unlink(missing_ok=True)  # An earlier build must not pass for this one.
    packed = blender.run(ROOT / "tools" / "toolkit" / "pack.py", ROOT, archive, tether="none")
    if packed.returncode or not archive.exists():
        sys.exit(f"Could not build {archive} with {blender.program}.")
    return archive


if __name__ == "__main__":
    options = parse_options(__doc__)
    print(build_zip(chosen_blender(options), options.output))
