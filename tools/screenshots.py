"""Take the pictures of the interface in docs/images, in a real Blender window. Needs Xvfb and ImageMagick."""

import argparse
from contextlib import closing

from toolkit import ROOT
from toolkit.blender import executable
from toolkit.window_process import WindowProcess

SCENES, IMAGES = ROOT / "tools" / "toolkit", ROOT / "docs" / "images"
PICTURES = ("interface", "limb", "bone", "face_board", "playground", "outlines")
TUTORIALS = ("character", "cutout", "board")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("blender", type=executable, help="Blender's executable")
    parser.add_argument("--only", nargs="+", choices=PICTURES + TUTORIALS, help="take these pictures, or tutorials'")
    options = parser.parse_args()
    wanted = options.only or PICTURES + TUTORIALS
    with closing(WindowProcess(options.blender, size=(1200, 800))) as process:
        for name in filter(wanted.__contains__, TUTORIALS):
            print(name, process.play(SCENES / "tutorial_scenes.py", name, str(IMAGES), timeout=600), flush=True)
    with closing(WindowProcess(options.blender, size=(1560, 1010))) as process:
        for name in filter(wanted.__contains__, PICTURES):
            path = IMAGES / f"screenshot_{name}.png"
            print(name, process.play(SCENES / "screenshot_scenes.py", name, str(path), timeout=600), flush=True)


if __name__ == "__main__":
    main()
