"""The public names, defaults and menu numbers. After adding some: python3 tools/run.py tests/stored/snapshot.py

That only adds to snapshot.json. Nothing in it may ever change: scripts and files depend on it. It also records the
whole under the manifest's version, once: other names or another format need a new version, or Blender offers no update.
"""

import hashlib
import inspect
import json
import tomllib
from pathlib import Path

import bpy
import tether
from tether.addon.data.registry import entries
from toolkit import ROOT

PINNED = Path(__file__).with_name("snapshot.json")
VERSIONS = PINNED.with_name("versions.json")
VERSION = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))["version"]


def describe_properties(prefix, rna):
    for each in rna.properties:
        name = f"{prefix}.{each.identifier}"
        if each.identifier == "rna_type":
            continue
        if each.type in {"POINTER", "COLLECTION"}:
            yield name, f"{each.type} {each.fixed_type.identifier}"
            if each.fixed_type.identifier.startswith("Tether") and each.fixed_type.identifier not in DESCRIBED:
                DESCRIBED.add(each.fixed_type.identifier)
                yield from describe_properties(each.fixed_type.identifier, each.fixed_type)
            continue
        values = each.default_array if getattr(each, "array_length", 0) else [each.default]
        yield name, " ".join([each.type, *(f"{value:.6g}" if each.type == "FLOAT" else str(value) for value in values)])
        for item in each.enum_items if each.type == "ENUM" else ():
            yield f"{name}.{item.identifier}", str(item.value)


def describe_callable(name, function):
    for position, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = position if parameter.kind == parameter.POSITIONAL_OR_KEYWORD else parameter.kind.name
        default = "required" if parameter.default is parameter.empty else repr(parameter.default)
        yield f"{name}({parameter.name})", f"{place} {default}"


def describe():
    DESCRIBED.clear()
    yield from describe_properties("TetherObjectStack", bpy.types.Object.bl_rna.properties["tether"].fixed_type)
    for kind, entry in entries.items():
        yield from ((f"{kind}.{name}", "setting") for name in entry.settings)
        yield from ((f"{kind}.geometry.{name}", "type") for name in entry.kind.geometry_types)
        yield from [(f"{kind}.geometry", entry.kind.geometry_types[0])] if entry.kind.geometry_types else []
    for name in tether.__all__:
        value = getattr(tether, name)
        yield f"tether.{name}", "public"
        if callable(value):
            yield from describe_callable(f"tether.{name}", value)
    for base in (tether.Drag, tether.PositionConstraint, tether.RotationConstraint):
        for name in ("move", "confirm", "cancel", "constrain", "distance_to_limit", "shows"):
            if hasattr(base, name):
                yield from describe_callable(f"tether.{base.__name__}.{name}", getattr(base, name))
    for name in dir(bpy.ops.tether):
        yield f"bpy.ops.tether.{name}", "operator"
        yield from describe_properties(f"bpy.ops.tether.{name}", getattr(bpy.ops.tether, name).get_rna_type())


def fingerprint():
    names = json.dumps(dict(describe()), sort_keys=True).encode()
    return {"format": tether.FORMAT_VERSION, "names": hashlib.sha256(names).hexdigest()}


DESCRIBED = set()

if __name__ == "__main__":
    pinned = json.loads(PINNED.read_text()) if PINNED.exists() else {}
    PINNED.write_text(json.dumps(dict(describe()) | pinned, indent=0, sort_keys=True) + "\n")
    VERSIONS.write_text(json.dumps({VERSION: fingerprint()} | json.loads(VERSIONS.read_text()), indent=1) + "\n")
