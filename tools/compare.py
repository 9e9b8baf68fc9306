"""Run rows of the benchmark on this checkout and on an earlier commit, in turn.

Each side is timed against its own peer, frame by frame, so the quotient of the two ratios holds on a busy machine.
"""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

from toolkit import ROOT
from toolkit.blender import Blender, add_blender_options, chosen_blender

_ROW = re.compile(r"^(\S+) +([\d.]+) +[\d.]+ +([\d.]+)", re.MULTILINE)


def unpack(commit: str, folder: Path) -> None:
    archive = folder / "source.tar"
    subprocess.run(["git", "archive", "--output", archive, commit], cwd=ROOT, check=True)
    shutil.unpack_archive(archive, folder)


def measure(blender: Blender, source: Path, rows: list[str]) -> dict[str, tuple[float, float]]:
    """Return each row's time and ratio."""
    done = blender.run(ROOT / "tools" / "benchmark.py", *rows, tether=source, stdout=subprocess.PIPE, text=True)
    if done.returncode:
        sys.exit(f"The benchmark failed on {source}.")
    return {row: (float(time), float(ratio)) for row, time, ratio in _ROW.findall(done.stdout)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_blender_options(parser)
    parser.add_argument("--runs", type=int, default=3, help="how many to take the median of")
    parser.add_argument("commit")
    parser.add_argument("rows", nargs="+")
    options = parser.parse_args()
    blender, figures = chosen_blender(options), defaultdict(list)
    with tempfile.TemporaryDirectory() as earlier:
        unpack(options.commit, Path(earlier))
        for source in [ROOT, Path(earlier)] * options.runs:
            for row, found in measure(blender, source, options.rows).items():
                figures[row, source == ROOT].append(found)
    print(f"{'row':20}{'ms now':>10}{'then':>10}{'ratio now':>11}{'then':>8}{'now/then':>10}")
    for row in options.rows:
        (time, ratio), (old_time, old_ratio) = (map(median, zip(*figures[row, side])) for side in (True, False))
        print(f"{row:20}{time:10.3f}{old_time:10.3f}{ratio:11.2f}{old_ratio:8.2f}{ratio / old_ratio:10.2f}")


if __name__ == "__main__":
    main()
