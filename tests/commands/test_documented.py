"""The manual names every command, option, setting and variable."""

import re
from dataclasses import fields
from pathlib import Path

import click

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.cli.root import morrow
from morrow_tui.common.settings import Settings
from morrow_tui.upkeep.tasks import CONNECTIONS
from tests.support.commands import run, statuses

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference.md").read_text()
PAGES = [page.read_text() for page in (ROOT / "docs").glob("*.md")]


def commands(command=morrow, name="morrow"):
    yield name, command
    if isinstance(command, click.Group):
        for child in command.list_commands(None):
            yield from commands(command.get_command(None, child), f"{name} {child}")


def test_every_command_has_help_and_is_in_the_manual():
    found = dict(commands())
    assert [name for name, command in found.items() if not command.help] == []
    for name in found:
        parent, _, last = name.rpartition(" ")
        assert any(name in page or (parent in page and f"`{last}" in page) for page in PAGES), name
    assert [name for name in morrow.list_commands(None) if f"`morrow {name}" not in REFERENCE] == []


def test_every_option_is_in_the_manual():
    options = [
        (name, p.opts) for name, command in commands() for p in command.params if isinstance(p, click.Option)
    ]
    documented = set(re.findall(r"(?<![\w-])--?[a-z-]+", "\n".join(PAGES)))
    assert [(name, flags) for name, flags in options if not documented & set(flags)] == []


def test_every_setting_connection_and_variable_is_in_the_reference():
    source = "\n".join(path.read_text() for path in (ROOT / "morrow_tui").rglob("*.py"))
    names = {entry.name for entry in fields(Settings)} | {
        *CONNECTIONS,
        *re.findall(r"MORROW_[A-Z_]+", source),
    }
    assert [name for name in names if f"`{name}`" not in REFERENCE and f"`{name}." not in REFERENCE] == []
    assert set(HOSTS) <= set(CONNECTIONS)


def test_the_sample_pack_imports():
    run("import", "-", stdin=re.search(r"```json\n(.*?)```", REFERENCE, re.DOTALL)[1])
    assert statuses() == {"grams": "live", "brief": "live"}
