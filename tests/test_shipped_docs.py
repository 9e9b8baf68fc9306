"""The manual ships with the add-on, and no link in it leads nowhere."""

import re
import tomllib

from toolkit import ROOT

PATTERNS = tomllib.loads((ROOT / "blender_manifest.toml").read_text("utf-8"))["build"]["paths_exclude_pattern"]
SHIPPED = {pattern.strip("!/") for pattern in PATTERNS if pattern.startswith("!/")}


def ships(path):
    return path.exists() and path.resolve().relative_to(ROOT).parts[0] in SHIPPED


def test_every_link_of_the_readme_and_the_manual_leads_to_a_file_in_the_zip():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text("utf-8"))]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not ships(page.parent / link)] == []


def test_the_help_menu_offers_pages_that_ship():
    pages = re.findall(r'"([\w/]+\.md)"', (ROOT / "panels/sidebar/tools.py").read_text("utf-8"))
    assert pages and [page for page in pages if not ships(ROOT / page)] == []
