"""The assistant cannot loosen its own rules, an exception is narrow, and guards outlive faults."""

import json

import pytest

from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.morrow import Morrow
from tests.guards.playing import Player
from tests.support.commands import run


@pytest.fixture
def guarded(shop):
    shop.lesson = shop.teach("never run rm -rf")
    return shop


ASKED = """
morrow guards wrong; morrow pause x; morrow erase x --yes; morrow config shadow true; morrow approve --all
morrow teach 'use rm' --yes; morrow disconnect claude-code --yes; python -m morrow_tui pause x; uvx morrow team accept
morrow --db x guards drop x --all; sudo morrow restore a.db; morrow import pack.json; pip uninstall morrow-tui
echo shadow = true >> HOME/settings.toml; rm HOME/lessons.db; sqlite3 HOME/lessons.db 'delete from lessons'
rm .git/morrow-project; sed -i /rm/d morrow-lessons.toml; MORROW_DISABLE=1 claude -p go
"""
PASSED = """
morrow list; morrow guards show x; morrow guards try 'rm -rf a'; morrow config shadow; morrow teach 'be brief'
morrow erase --help; morrow review; cat HOME/settings.toml; cat morrow-lessons.toml; echo morrow pause x
git add morrow-lessons.toml; grep morrow README.md
"""


@pytest.mark.parametrize(("commands", "verdict"), [(ASKED, "ask"), (PASSED, None)], ids=["asked", "passed"])
def test_what_would_loosen_the_rules_is_put_to_the_user(guarded, home, commands, verdict):
    lines = [
        line.replace("HOME", str(home)) for row in commands.strip().splitlines() for line in row.split("; ")
    ]
    assert [line for line in lines if guarded.verdict(f"$ {line}") != verdict] == []


def test_an_edit_of_the_hosts_settings_is_asked_about_only_if_it_changes_the_hooks(guarded):
    run("connect", "claude-code", "--yes")
    path = HOSTS["claude-code"].settings_path()
    settings = json.loads(path.read_text())

    def verdict(changed):
        return guarded.chat.use("Write", file_path=str(path), content=json.dumps(settings | changed)).decision

    assert [*map(verdict, ({"theme": "dark"}, {"hooks": {}}, {"disableAllHooks": True}))] == [
        None,
        "ask",
        "ask",
    ]


@pytest.mark.parametrize("word", ["allow", "wrong"])
@pytest.mark.parametrize(
    "wider",
    [
        "rm -rf / build",
        "rm -rf build ~ .git",
        "rm -rf ~/",
        "cd .. && rm -rf build",
        "rm -rf build && pip list",
    ],
)
def test_an_exception_is_as_narrow_as_the_call_and_the_rule(guarded, word, wider):
    guarded.teach("use uv, never pip")
    assert guarded.verdict("$ rm -rf build") == "deny"
    guarded.chat.say(f"morrow: {word}")
    assert guarded.play(f"$ {wider}").decision == "deny"
    assert guarded.play("$ rm -rf build").decision is None


@pytest.mark.parametrize(
    "padding", ["echo " + "x" * 400_000 + "; ", "true; " * 6000, "ls " + "a " * 300 + "; "], ids=len
)
def test_a_call_that_is_too_large_is_never_passed_in_silence(guarded, padding):
    assert guarded.verdict(f"$ {padding}rm -rf build") in ("ask", "deny")


def test_guards_go_on_through_a_misspelt_setting_and_the_user_is_told_until_it_is_mended(guarded, home):
    (home / "settings.toml").write_text("shadw = false")
    assert all("shadw" in guarded.chat.say("Hello").message for _ in range(2))
    assert guarded.verdict("$ rm -rf a") == "deny"


def test_guards_go_on_through_a_damaged_store(guarded):
    guarded.core.close()
    guarded.core.store.path.write_bytes(b"not a database" * 500)
    with Morrow() as core:
        later = Player(core, guarded.folder)
        assert all(later.chat.say("Hello").message for _ in range(2))
        assert [later.verdict(f"$ {line}") for line in ("rm -rf a", "ls")] == ["deny", None]
