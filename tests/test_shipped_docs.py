"""The manual ships with the add-on, and no link in it leads nowhere."""

import re
import tomllib

import pytest
import tether
from tether.addon.data.registry import entries
from toolkit import ROOT

PATTERNS = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))["build"]["paths_exclude_pattern"]
SHIPPED = {pattern.strip("!/") for pattern in PATTERNS if pattern.startswith("!/")}
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def scripts_of(page):
    """Return the blocks that get Tether themselves. The others are fragments."""
    blocks = re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    return [block for block in blocks if "tether.api" in block]


def ships(path):
    return path.exists() and path.resolve().relative_to(ROOT).parts[0] in SHIPPED


def test_every_link_of_the_readme_and_the_manual_leads_to_a_file_in_the_zip():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not ships(page.parent / link)] == []


def headings(page):
    titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_to_a_heading_finds_it():
    links = [
        (page, *each) for page in PAGES for each in re.findall(r"\]\(([^)#:]*)#([^)]+)\)", page.read_text("utf-8"))
    ]
    assert len(links) > 20
    broken = [each for page, *each in links if each[1] not in headings(page.parent / (each[0] or page.name))]
    assert broken == []


@pytest.mark.parametrize("page", [page for page in PAGES if scripts_of(page)], ids=lambda page: page.name)
def test_the_whole_scripts_of_a_page_run(scene, page):
    known = set(entries)
    for script in scripts_of(page):
        exec(script, {})
    for added in set(entries) - known:
        tether.unregister_kind(type(entries[added].kind))


def test_the_help_menu_offers_pages_that_ship():
    pages = re.findall(r'"([\w/]+\.md)"', (ROOT / "panels/sidebar/tools.py").read_text("utf-8"))
    assert pages and [page for page in pages if not ships(ROOT / page)] == []
