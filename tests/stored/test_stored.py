"""Files and scripts of every release keep working."""

import json
import re
from pathlib import Path

import bpy
import pytest
import reference
import tether
from fresh_process import run_in_fresh_blender
from scenes import assert_near, codes, empty, leash, position, save_and_reload
from stored import make_file, snapshot
from tether.addon.data.groups import CONSTRAINT_SETTINGS
from tether.addon.data.registry import entries
from tether.addon.kinds.core import common

pytestmark = pytest.mark.usefixtures("scene")
FILES = [Path(__file__).with_name(f"format_{version}.blend") for version in range(1, tether.FORMAT_VERSION + 1)]


def assert_opens_whole(path, stored):
    bpy.ops.wm.open_mainfile(filepath=str(path))
    expected, actual = json.loads(stored.with_suffix(".json").read_text()), make_file.poses()
    assert actual.keys() == expected.keys()
    assert_near([actual[name] for name in expected], list(expected.values()), 1e-4)
    assert [problem for owner, _ in make_file.stacks().values() for problem in tether.problems(owner)] == []


@pytest.mark.parametrize("stored", FILES, ids=lambda path: path.stem)
def test_a_stored_file_shows_its_poses(stored):
    assert_opens_whole(stored, stored)


def test_the_newest_stored_file_uses_every_kind_setting_and_option():
    bpy.ops.wm.open_mainfile(filepath=str(FILES[-1]))
    assert bpy.data.version[:2] == (4, 2)
    constraints = [constraint for _, stack in make_file.stacks().values() for constraint in stack.constraints]
    assert {constraint.kind for constraint in constraints} == set(entries)
    for groups, settings in ((constraints, CONSTRAINT_SETTINGS), ([c.geometry for c in constraints], common.GEOMETRY)):
        for name, setting in settings.items():
            assert any(group.is_property_set(name) for group in groups), name
            options = {option.identifier for option in getattr(setting, "options", ())}
            assert not options or options == {getattr(group, name) for group in groups}, name


def test_a_file_saved_again_without_tether_keeps_its_data(tmp_path):
    source = """
        import bpy, sys
        bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
        bpy.ops.wm.save_as_mainfile(filepath=sys.argv[2])
    """
    run_in_fresh_blender(source, FILES[-1], tmp_path / "again.blend", tether=False)
    assert_opens_whole(tmp_path / "again.blend", FILES[-1])


def test_data_from_a_newer_format_is_left_untouched_and_reported(tmp_path):
    owner = empty("Owner", (3, 0, 0))
    leash(owner)["from_the_future"] = 7
    leash(empty("User"), owner).source = "SHARED"
    owner.tether.format_version = tether.FORMAT_VERSION + 1
    owner.constraints[-1].name = "A newer carrier"
    save_and_reload(tmp_path / "newer.blend")
    owner = bpy.data.objects["Owner"]
    assert codes(owner) == codes(bpy.data.objects["User"]) == ["NEWER_FORMAT"]
    assert_near(position(owner), (3, 0, 0))
    with pytest.raises(ValueError, match="newer Tether"):
        tether.remove(owner, "Keep in Volume")
    assert owner.tether.format_version == tether.FORMAT_VERSION + 1
    assert (owner.constraints[-1].name, owner.tether.slots[0]["from_the_future"]) == ("A newer carrier", 7)


@pytest.mark.parametrize(
    ("edit", "version"),
    [
        (lambda limit: None, 1),
        (lambda limit: setattr(limit.id_data.tether, "affect_transform", True), 1),
        (lambda limit: setattr(limit, "margin", 0.1), 2),
        (lambda limit: limit.keyframe_insert("margin"), 2),
        (lambda limit: setattr(limit.id_data.tether, "meet_all", True), 2),
        (lambda limit: tether.add(limit.id_data, "KEEP_ABOVE"), 2),
        (lambda limit: tether.remove(limit.id_data, tether.add(limit.id_data, "KEEP_ABOVE")), 1),
    ],
)
def test_an_object_is_saved_under_the_oldest_format_that_holds_it(tmp_path, edit, version):
    edit(leash(empty("Owner")))
    save_and_reload(tmp_path / "saved.blend")
    assert bpy.data.objects["Owner"].tether.format_version == version


def test_a_file_of_format_1_is_still_one_when_it_is_saved_again(tmp_path):
    assert_opens_whole(FILES[0], FILES[0])
    save_and_reload(tmp_path / "again.blend")
    assert {owner.id_data.tether.format_version for owner, _ in make_file.stacks().values()} == {1}


def test_the_scripting_page_lists_the_whole_api():
    page = reference.PAGE.with_name("scripting.md").read_text(encoding="utf-8")
    assert [name for name in (*tether.__all__, *dir(bpy.ops.tether)) if not re.search(rf"`{name}\b", page)] == []


def test_public_names_defaults_and_menu_numbers_are_pinned():
    assert dict(snapshot.describe()) == json.loads(snapshot.PINNED.read_text())


def test_the_version_is_raised_with_the_format_or_the_public_names():
    assert json.loads(snapshot.VERSIONS.read_text()).get(snapshot.VERSION) == snapshot.fingerprint()


def test_the_reference_page_is_current():
    assert reference.PAGE.read_text(encoding="utf-8") == reference.page()


def test_saving_gives_no_data_to_a_target_that_lacks_shared_geometry(tmp_path):
    tether.add(empty("Owner"), "KEEP_ON_SHAPE", source="SHARED", target=(target := empty("Target")))
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "saved.blend"))
    assert not target.is_property_set("tether")
