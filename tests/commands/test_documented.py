"""The manual names every command, option, setting and variable."""

import re
from dataclasses import fields
from pathlib import Path

from evals.tools import commands_page
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.common.settings import Settings
from morrow_tui.upkeep.tasks import CONNECTIONS
from tests.support.commands import run, statuses

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()


def test_the_page_of_commands_is_their_own_help():
    assert commands_page.PAGE.read_text("utf-8") == commands_page.page(), (
        "python -m evals.tools.commands_page"
    )


def test_every_option_has_a_meaning():
    found = [(c.command_path, *row) for c in commands_page.commands() for row in commands_page.options(c)]
    assert [row for row in found if not row[2] or row[2].startswith("[")] == []


def test_every_link_in_the_manual_leads_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), ROOT / "evals/README.md"):
        for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append((page.name, path, anchor))
    assert broken == []


def test_every_setting_connection_and_variable_is_in_the_reference():
    source = "\n".join(path.read_text() for path in (ROOT / "morrow_tui").rglob("*.py"))
    names = {entry.name for entry in fields(Settings)} | {
        *CONNECTIONS,
        *re.findall(r"(?<=\")MORROW_[A-Z_]+(?=\")", source),
    }
    assert [name for name in names if f"`{name}`" not in REFERENCE and f"`{name}." not in REFERENCE] == []
    assert set(HOSTS) <= set(CONNECTIONS)


def test_the_sample_pack_imports():
    run("import", "-", stdin=re.search(r"```json\n(.*?)```", REFERENCE, re.DOTALL)[1])
    assert statuses() == {"grams": "live", "brief": "live"}
