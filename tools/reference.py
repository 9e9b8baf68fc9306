"""Write docs/reference/settings.md from the kinds' own declarations: python3 tools/run.py tools/reference.py"""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path

from tether.addon.kinds import BUILT_IN
from tether.addon.kinds.core import common
from tether.addon.kinds.core.settings import Menu, Reference, Setting, VertexGroup
from tether.addon.kinds.rotation.kind import REFERENCE

CONTACT = common.CONTACT | common.ALIGN
PAGE = Path(__file__).parents[1] / "docs/reference/settings.md"
INTRODUCTION = """\
# Reference: kinds and settings

Every kind and setting, with its default. [How constraints behave](constraints.md) has the detail, and
[Scripting](scripting.md) says how to set them. Scripts give lengths in Blender units, angles in radians (shown here in
degrees) and shares as factors, where 1 is 100 %. `tools/reference.py` writes this page.
"""


def spelt(value: object, setting: Setting) -> str:
    if isinstance(value, tuple) and len(value) > 4 and len(set(value)) == 1:
        return f"{len(value)} times {spelt(value[0], setting)}"
    if isinstance(value, tuple):
        return f"({', '.join(spelt(each, setting) for each in value)})"
    if isinstance(value, bool | str):
        return f"`{value}`"
    return f"{math.degrees(value):g}°" if getattr(setting, "unit", "") == "ANGLE" else f"{value:g}"


def table(settings: Mapping[str, Setting]) -> Iterator[str]:
    if shown := {name: setting for name, setting in settings.items() if not setting.hidden}:
        yield "| Setting | Label | Default | Meaning |\n|---|---|---|---|"
        for name, setting in shown.items():
            label, meaning, default = f"`{name}`", f"{setting.description}.", "none"
            if isinstance(setting, Reference):
                label += f", `{setting.bone}`" if setting.bone else ""
            elif not isinstance(setting, VertexGroup):
                default = spelt(setting.default, setting)
            for option in setting.options if isinstance(setting, Menu) else ():
                meaning += f"<br>`{option.identifier}`" + (f": {option.description}" if option.description else "")
            yield f"| {label} | {setting.label} | {default} | {meaning} |"
        yield ""


def lines() -> Iterator[str]:
    yield INTRODUCTION
    yield "## The stack\n\nAn object's stack also has `geometry`, which constraints with `source` `SHARED` use.\n"
    yield from table(common.STACK | {"geometry_follows": common.GEOMETRY_FOLLOWS})
    yield "## Every constraint\n\nEach also has a `name`, unique in its stack, and a `kind`.\n"
    yield from table(common.CONSTRAINT)
    yield "## Geometry\n\nA kind that has geometry has these settings, and a group `geometry`.\n"
    yield from table(common.PLACEMENT)
    yield "In `geometry`:\n"
    yield from table(common.GEOMETRY)
    yield "| `type` | Settings that act |\n|---|---|"
    yield from (
        f"| `{name}` | {', '.join(f'`{each}`' for each in used)} |" for name, used in common.GEOMETRY_SETTINGS.items()
    )
    yield "\n## Soft limits\n\nPosition kinds have `limit_distance`, and rotation kinds `limit_angle`.\n"
    yield from table(common.SOFT_LENGTH | common.SOFT_ANGLE)
    yield "## Contact\n\nFor the kinds below that name them.\n"
    yield from table(CONTACT)
    for group in dict.fromkeys(kind.group for kind in BUILT_IN if kind.group):
        yield f"## {group}\n"
        if group == "Rotation":
            yield from table({"reference": REFERENCE})
        for kind in (kind for kind in BUILT_IN if kind.group == group):
            yield f"### {kind.label}: `{kind.kind}`\n\n{kind.description}.\n"
            if kind.geometry_types:
                types = ", ".join(f"`{each}`" for each in kind.geometry_types)
                yield f"Geometry: {types}. `add` starts with the first.\n"
            placed = [*(common.PLACEMENT if kind.geometry_types else ()), *CONTACT]
            if shared := [f"`{name}`" for name in CONTACT if name in kind.settings]:
                yield f"Contact: {', '.join(shared)}.\n"
            yield from table({name: setting for name, setting in kind.settings.items() if name not in placed})
            if kind.has_points:
                yield "Each item of `points`:\n"
                yield from table(common.SNAP_POINT)


def page() -> str:
    return "\n".join(lines()).rstrip() + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
