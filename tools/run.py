"""Run a script in Blender, with this checkout turned on as Tether."""

import argparse
import sys
from pathlib import Path

from toolkit.blender import add_blender_options, chosen_blender


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_blender_options(parser)
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="passed to the script as sys.argv")
    options = parser.parse_args()
    if not options.script.is_file():
        parser.error(f"there is no file {options.script}")
    return chosen_blender(options).run(options.script.absolute(), *options.arguments).returncode


if __name__ == "__main__":
    sys.exit(main())
