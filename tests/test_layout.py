"""Rules that the shipped code keeps, read from its source."""

import ast
import tomllib
from graphlib import TopologicalSorter
from importlib.util import resolve_name

import pytest
from tether.addon.kinds import BUILT_IN
from toolkit import ROOT, SHIPPED_CODE

ENGINE = "rests results frames solver plan runtime upkeep graph read meshes helpers model handler_lists threads state"
# The engine's other modules take Blender's calls, and stand above its layers.
LAYERS = ["panels", "operators", "addon.api", "addon.engine", *(f"addon.engine.{name}" for name in ENGINE.split())]
LAYERS += ["addon.data", "addon.kinds", "addon.maths"]
WITHOUT_BLENDER = ("addon.kinds", "addon.maths")
BLENDER_MODULES = {"bpy", "bpy_extras", "mathutils", "bmesh", "gpu", "gpu_extras", "blf", "bl_ui", "idprop"}
# Asking which thread is running is fine; starting one is not.
BARRED_NAMES = ("sys.path", "site", "_thread", "threading.Thread", "threading.Timer", "concurrent", "multiprocessing")
# On 4.x these leave `bpy.context` pointing to the scene, even once that is freed. See docs/engine.md.
BARRED_NAMES += tuple(f"{at}context.{name}" for at in ("", "bpy.") for name in ("tool_settings", "layer_collection"))
BARRED_CALLS = ("eval", "exec")
MAY_NAME_KINDS = ("addon/kinds/", *(f"addon/api/{tools}/" for tools in ("limb", "time", "controls")))
MAY_NAME_KINDS += ("operators/rig_limb", "operators/time")

FILES = sorted(
    file.relative_to(ROOT)
    for name in SHIPPED_CODE
    for file in ((ROOT / name).rglob("*.py") if (ROOT / name).is_dir() else [ROOT / name])
)


def within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def package_of(file):
    return ".".join(("tether", *file.parts[:-1]))


def module_of(file):
    return f"{package_of(file)}.{file.stem}"


def layer_of(name):
    """Return a module's place in LAYERS. What is in none of them stands above all, with the root."""
    return max((index for index, layer in enumerate(LAYERS) if within(name, f"tether.{layer}")), default=-1)


def imports(tree, package):
    """Yield the full name of each thing imported, and whether the import is relative."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, False) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((f"{module}.{alias.name}", node.level > 0) for alias in node.names)


def breaches(source, module):
    tree, package = ast.parse(source), module.rpartition(".")[0]
    for name, is_relative in imports(tree, package):
        if is_relative and layer_of(name) < layer_of(module):
            yield f"imports {name} from a layer above"
        if not is_relative and within(name, "tether", "bl_ext", *SHIPPED_CODE):
            yield f"imports {name} by an absolute name"
        if within(name, *BLENDER_MODULES) and within(package.removeprefix("tether."), *WITHOUT_BLENDER):
            yield f"imports {name}, but must run without Blender"
        if within(name, *BARRED_NAMES):
            yield f"imports {name}"
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and ast.unparse(node) in BARRED_NAMES:
            yield f"uses {ast.unparse(node)}"
        if isinstance(node, ast.Name) and node.id in BARRED_CALLS:
            yield f"uses {node.id}"


def test_shipped_code_keeps_the_rules():
    assert FILES
    found = [f"{file} {breach}" for file in FILES for breach in breaches((ROOT / file).read_bytes(), module_of(file))]
    assert not found, "\n".join(found)


@pytest.mark.parametrize(
    ("package", "source"),
    [
        ("addon.maths", "from ..kinds import step"),
        ("addon.data", "from .. import engine"),
        ("addon.engine.read", "from ..upkeep import repair"),
        ("addon.engine.model", "if TYPE_CHECKING:\n    from ..plan.plan import Plan"),
        ("addon.engine.solver", "from .. import handlers"),
        ("operators", "from ..panels.stack import draw"),
        ("panels", "from .. import add"),
        ("panels", "import tether"),
        ("addon.kinds", "def late():\n    from mathutils.bvhtree import BVHTree"),
        ("addon.api", "sys.path.append('.')"),
        ("addon.engine", "from threading import Thread"),
        ("addon.engine", "threading.Timer(1, print)"),
        ("addon.data", "eval('1')"),
        ("operators", "context.tool_settings.keyframe_type"),
    ],
)
def test_a_breach_is_noticed(package, source):
    assert len(list(breaches(source, f"tether.{package}.module"))) == 1


def test_no_modules_of_the_engine_import_each_other_in_a_circle():
    engine = {module_of(file): file for file in FILES if within(module_of(file), "tether.addon.engine")}
    uses = {}
    for module, file in engine.items():
        names = [name for name, _ in imports(ast.parse((ROOT / file).read_bytes()), package_of(file))]
        uses[module] = engine.keys() & {*names, *(name.rpartition(".")[0] for name in names)}
    assert uses["tether.addon.engine.handlers"]
    TopologicalSorter(uses).prepare()


def kinds_named_in(source):
    """Return the built-in kinds that source asks for, by their stored name or their class."""
    names = {name for kind in BUILT_IN for name in (kind.kind, kind.__name__)}
    words = {
        getattr(node, field, None) for node in ast.walk(ast.parse(source)) for field in ("value", "id", "attr", "name")
    }
    return sorted(names & words)


def test_only_kinds_and_the_rigging_tools_ask_for_a_kind_by_name():
    assert kinds_named_in("from x import Orbit\nif kind == 'TWO_POINTS': pass") == ["Orbit", "TWO_POINTS"]
    others = [file for file in FILES if not file.as_posix().startswith(MAY_NAME_KINDS)]
    assert {file: named for file in others if (named := kinds_named_in((ROOT / file).read_bytes()))} == {}


def test_one_module_asks_whether_an_object_has_data():
    """On Blender 4, asking deletes a user's custom property of the same name."""
    asking = [file.as_posix() for file in FILES if 'is_property_set("tether")' in (ROOT / file).read_text("utf-8")]
    assert set(asking) <= {"addon/data/presence.py"}


def test_wheel_lists_every_package_and_has_the_version_of_the_zip():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    manifest = tomllib.loads((ROOT / "blender_manifest.toml").read_text(encoding="utf-8"))
    assert set(project["tool"]["setuptools"]["packages"]) == {package_of(file) for file in FILES}
    assert project["project"]["version"] == manifest["version"]
