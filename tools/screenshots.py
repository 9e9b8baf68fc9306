"""Take the pictures of the interface in docs/images, in a real Blender window. Needs Xvfb and ImageMagick."""

import argparse
from contextlib import closing

from toolkit import ROOT
from toolkit.blender import executable
from toolkit.window_process import WindowProcess

SCENES = ROOT / "tools" / "toolkit" / "screenshot_scenes.py"
PICTURES = ("interface", "limb", "bone", "face_board", "playground", "outlines")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blender", type=executable, help="Blender's executable")
    parser.add_argument("--only", choices=PICTURES, help="take one picture")
    options = parser.parse_args()
    with closing(WindowProcess(options.blender, size=(1560, 1010))) as process:
        for name in [options.only] if options.only else PICTURES:
            path = ROOT / "docs" / "images" / f"screenshot_{name}.png"
            process.play(SCENES, name, str(path), timeout=600)
            print(path, flush=True)


if __name__ == "__main__":
    main()
