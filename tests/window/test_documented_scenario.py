"""The scenario that docs/development.md shows."""

import re
from pathlib import Path


def test_the_scenario_in_the_docs(window):
    page, names = (Path(__file__).parents[2] / "docs/development.md").read_text("utf-8"), {}
    exec(re.search(r"```python\n(import bpy\n.*?)```", page, re.DOTALL)[1], names)
    yield from names["test_grab"](window)
