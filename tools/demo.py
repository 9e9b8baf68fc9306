"""Build the extension, install it in a throwaway profile, rig a stretchy arm and render a strip of its frames."""

import subprocess
import sys

from build import build_zip, parse_options
from toolkit import ROOT
from toolkit.blender import chosen_blender


def main() -> None:
    options = parse_options(__doc__)
    blender = chosen_blender(options)
    print("[1/4] Building the extension", flush=True)
    archive = build_zip(blender, options.output)
    print("[2/4] Installing it in a throwaway profile", flush=True)
    blend, strip = options.output / "arm.blend", options.output / "arm.png"
    script = ROOT / "tools" / "toolkit" / "demo_strip.py"
    # Blender's hundreds of render statistics go to stdout; the script's progress, and errors, go to stderr.
    done = blender.run(script, blend, strip, tether=archive, stdout=subprocess.PIPE, errors="replace")
    if done.returncode:
        sys.exit(f"{done.stdout}\nThe demo failed; Blender's messages are above.")
    print(
        f"\nThe rendered strip:  {strip}\nThe animated arm:    {blend}\nThe extension:       {archive}\n\n"
        "To install it, drag the zip into Blender, or choose Edit > Preferences > Get Extensions >\n"
        "Install from Disk (in the menu at the top right). Then open the arm and press play.\n"
        "In a Blender older than the one above, run examples/arm.py from the Text Editor instead."
    )


if __name__ == "__main__":
    main()
