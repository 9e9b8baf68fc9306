"""Every code block of the docs runs, every link leads somewhere, and the zip holds just what the help needs."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from zipfile import ZipFile

import bpy
import pytest
import tether
import walk_support
from scenes import armature, codes, cube, empty, key, leash, skin, upright
from tether.addon.data.registry import entries
from tether.addon.data.stacks import holders, stacks_in
from tether.panels.manual import PAGES as HELP
from toolkit import ROOT, SHIPPED_CODE

PAGES = {path: path.read_text("utf-8") for path in (*ROOT.glob("*.md"), *sorted((ROOT / "docs").rglob("*.md")))}


def blocks(language):
    fenced = [(page, *each) for page, text in PAGES.items() for each in re.findall(r"```(\w*)\n(.*?)```", text, re.S)]
    assert {found for _, found, _ in fenced} == {"python", "sh"}
    return [(page.name, source) for page, found, source in fenced if found == language]


def links(page):
    """Yield the file and the heading that each link of a page leads to."""
    for file, heading in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", PAGES[page]):
        yield ((page.parent / file).resolve() if file else page), heading


def headings(page):
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", PAGES[page])}


def test_every_link_leads_to_a_file_and_its_heading():
    found = [(page.name, *link) for page in PAGES for link in links(page)]
    assert len(found) > 100
    assert [each for each in found if not each[1].exists() or (each[2] and each[2] not in headings(each[1]))] == []


def reached_from(pages):
    found = list(pages)
    for page in found:
        found += {file for file, _ in links(page)} - set(found) if page in PAGES else ()
    return set(found)


def test_the_readme_leads_to_every_page_and_picture():
    assert {path for path in (ROOT / "docs").rglob("*") if path.is_file()} - reached_from([ROOT / "README.md"]) == set()


def test_the_page_of_problems_names_every_code():
    source = "".join(file.read_text("utf-8") for file in (ROOT / "addon").rglob("*.py"))
    raised = set(re.findall(r'(?:UnsolvableError|warn|Issue)\(\s*"([A-Z_]+)"', source))
    assert len(raised) > 20
    assert {code for code in raised if f"`{code}`" not in PAGES[ROOT / "docs/reference/problems.md"]} == set()


def stage(folder):
    """Build what the fragments speak of."""
    rig, _ = walk_support.walker()
    arm = {"Arm": upright(3, 0, 0), "Forearm": (*upright(3, 0.1, 1), "Arm"), "Hand": (*upright(3, 0, 2), "Forearm")}
    tail = {"Hips": upright(5, 0, 0), "Thigh": upright(7, 0, 0), "Tail": (*upright(5, 0, 1), "Hips")}
    beast = armature(arm | tail, "Beast")
    key(beast.pose.bones["Hips"], "location", {1: (0, 0, 0), 5: (1, 0, 0), 9: (0, 0, 0)})
    for bone in beast.pose.bones:
        skin(cube(bone.name, 0.2, location=bone.head), beast, {bone.name: range(8)})
    bones = {name.lower(): bone for name, bone in beast.pose.bones.items()}
    props = {name: cube(name, 0.2, location=(-5, 0, 1)) for name in ("piston", "crate", "cup", "body", "post")}
    return (
        bones
        | props
        | {
            "tether": tether,
            "rig": rig,
            "ground": (ground := walk_support.strip(walk_support.HILL)),
            "terrain": ground,
            "tail_bones": [bones["tail"]],
            "flap": armature({"Flap": upright(0, 3, 1)}, "Hatch").pose.bones[0],
            "pin": empty("Pin", (0, 1, 0)),
            "path": save(folder / "staged.blend"),
        }
    )


def save(path):
    bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
    return path


@pytest.mark.parametrize(("page", "source"), blocks("python"), ids=lambda each: each if each.endswith(".md") else "")
def test_a_block_of_python_runs_and_leaves_no_problem(scene, tmp_path, page, source):
    known = set(entries)
    if "selected_objects" in source:
        walk_support.walker()[0].select_set(True)
    exec(source, {} if source.startswith("import bpy") else stage(tmp_path))
    owners = [ref.owner for holder in holders(bpy.data.objects) for ref, *_ in stacks_in(holder)]
    assert [(owner.name, found) for owner in owners if (found := codes(owner))] == []
    for added in set(entries) - known:
        tether.unregister_kind(type(entries[added].kind))


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    path = tmp_path_factory.mktemp("zip") / "tether.zip"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["", str(ROOT), str(path)])
        runpy.run_path(str(ROOT / "tools/toolkit/pack.py"))
    return path


def test_the_zip_holds_the_code_and_what_the_help_leads_to_and_no_more(archive):
    with ZipFile(archive) as opened:
        held = {ROOT / name for name in opened.namelist() if not name.endswith("/")}
    code = {file for name in (*SHIPPED_CODE, "examples") for file in (*(ROOT / name).rglob("*.py"), ROOT / name)}
    helping = reached_from(ROOT / page for pages in HELP.values() for page in pages.values())
    assert held == set(filter(os.path.isfile, code | helping)) | {ROOT / "LICENSE", ROOT / "blender_manifest.toml"}


def commands(page):
    lines = [line for name, source in blocks("sh") if name == page for line in source.replace("\\\n", "").splitlines()]
    return [shlex.split(line, comments=True) for line in lines]


def test_ci_runs_the_readmes_commands_and_the_only_others_are_the_farms():
    assert {page for page, _ in blocks("sh")} == {"README.md", "production.md"}
    assert [each for each in commands("README.md") if shlex.join(each) not in (ROOT / ".ci/run").read_text()] == []


@pytest.mark.skipif(not bpy.app.binary_path, reason="A wheel has no command line")
def test_the_farms_commands_install_tether_and_render_only_with_it(scene, tmp_path, archive):
    def run(command):
        environment = os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile"), "PWD": str(tmp_path)}
        command = [bpy.app.binary_path, *command[1:]]
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, timeout=300).returncode

    install, render = commands("production.md")
    version = re.search(r'(?m)^version = "(.+)"', (ROOT / "blender_manifest.toml").read_text())[1]
    (tmp_path / f"tether-{version}.zip").write_bytes(archive.read_bytes())
    leash(cube())
    scene.camera = scene.collection.objects[0]
    scene.render.engine, scene.render.filepath, scene.render.resolution_percentage = "CYCLES", "//frames/", 1
    scene.cycles.samples, scene.cycles.use_denoising = 1, False
    save(tmp_path / "shot.blend")
    assert run(render) == 1
    assert not (tmp_path / "frames").exists()
    assert (run(install), run(render)) == (0, 0)
    assert len(list((tmp_path / "frames").iterdir())) == 3
