"""Run ruff on all the code, and strict mypy on the code that ships."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from toolkit import ROOT, SHIPPED_CODE
from toolkit.environments import FOLDER, environment


def check_types(python: Path) -> int:
    # mypy names a package after its folder, and the checkout's may have any name.
    with tempfile.TemporaryDirectory() as temp:
        package = Path(temp, "tether")
        package.mkdir()
        for name in SHIPPED_CODE:
            copy = shutil.copytree if (ROOT / name).is_dir() else shutil.copy2
            copy(ROOT / name, package / name)
        options = ["--config-file", ROOT / "pyproject.toml", "--cache-dir", FOLDER / "mypy-cache"]
        return subprocess.call([python, "-m", "mypy", *options, "."], cwd=package)


def main() -> int:
    argparse.ArgumentParser(description=__doc__).parse_args()
    python = environment("lint", "3.13", "lint")
    statuses = [
        subprocess.call([python, "-m", "ruff", "check"], cwd=ROOT),
        subprocess.call([python, "-m", "ruff", "format", "--check"], cwd=ROOT),
        check_types(python),
    ]
    return int(any(statuses))


if __name__ == "__main__":
    sys.exit(main())
