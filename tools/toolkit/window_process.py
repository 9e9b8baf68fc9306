"""A real Blender window on a virtual screen, which plays scenarios on request. Needs Xvfb and ImageMagick.

The other end is window_player.py. They exchange one line of JSON at a time over Blender's stdin and stdout.
"""

from __future__ import annotations

import json
import subprocess
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from . import ROOT
from .blender import CLEAN_START, variables_for

MESSAGE_MARK = "@window "
PLAYER = ROOT / "tools" / "toolkit" / "window_player.py"


class ScenarioError(Exception):
    """A scenario raised, or its Blender crashed or hung. The message is all that Blender printed."""


class WindowProcess:
    """Starts Blender for the first scenario, and again after a crash. Close it when done."""

    def __init__(self, program: str | Path, size: tuple[int, int] = (1440, 900)) -> None:
        self.program = program
        self.size = size
        self.blender: subprocess.Popen | None = None
        self.cleanup = ExitStack()

    def play(self, file: Path, function: str, *arguments: str, timeout: float = 400) -> str:
        """Play a generator function of a file, in an empty scene. Return what Blender printed."""
        if self.blender is None:
            self.start()
        watchdog = threading.Timer(timeout, self.blender.kill)
        watchdog.start()
        try:
            self.send([str(file), function, *arguments])
            outcome, printed = self.serve()
        finally:
            watchdog.cancel()
        if outcome == "gone":
            self.close()
            raise ScenarioError(f"Blender crashed, or was stopped after {timeout} s.\n{printed}")
        if outcome == "failed":
            raise ScenarioError(printed)
        return printed

    def serve(self) -> tuple[str, str]:
        """Take the screenshots that a scenario asks for. Return how it ended, and what was printed."""
        printed = ""
        for line in self.blender.stdout:
            text, _, message = line.partition(MESSAGE_MARK)
            printed += text
            if message:
                subject, *details = json.loads(message)
                if subject != "screenshot":
                    return subject, printed
                self.screenshot(*details)
                self.send("saved")
        return "gone", printed

    def start(self) -> None:
        self.folder = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory(prefix="tether-window-")))
        width, height = self.size
        screen = ["-screen", "0", f"{width}x{height}x24", "-nocursor", "-fbdir", self.folder]
        xvfb = self.spawn(["Xvfb", "-displayfd", "1", "-nolisten", "tcp", *screen], stderr=subprocess.DEVNULL)
        display = xvfb.stdout.readline().strip()  # Xvfb picks a free number, and prints it once it is ready.
        if not display:
            raise ScenarioError("Xvfb did not start.")
        variables = {**variables_for(self.folder / "profile"), "DISPLAY": f":{display}", "WAYLAND_DISPLAY": ""}
        window = ["--enable-event-simulate", "--window-geometry", "0", "0", str(width), str(height)]
        command = [self.program, *CLEAN_START, *window, "-noaudio", "--python", PLAYER]
        self.blender = self.spawn(command, env=variables, stdin=subprocess.PIPE, stderr=subprocess.STDOUT)

    def spawn(self, command: list, **options: object) -> subprocess.Popen:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", errors="replace", **options)
        self.cleanup.enter_context(process)
        self.cleanup.callback(process.terminate)
        return process

    def send(self, message: object) -> None:
        print(json.dumps(message), file=self.blender.stdin, flush=True)

    def screenshot(self, path: str, crop: str) -> None:
        # Blender's own screenshot is black on a virtual screen.
        source = f"xwd:{self.folder / 'Xvfb_screen0'}"
        subprocess.run(["convert", source, "-crop", crop, "+repage", "-strip", path], check=True)

    def close(self) -> None:
        self.cleanup.close()
        self.blender = None
