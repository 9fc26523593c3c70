"""The assistant cannot loosen its own rules, an exception is narrow, and guards outlive faults."""

import json
import shlex
import shutil
from contextlib import chdir

import pytest

import morrow_tui
from morrow_tui.assistants.hosts import HOSTS
from morrow_tui.morrow import Morrow
from tests.guards.playing import Player, git
from tests.hooks.driving import Chat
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
rm -r .git; echo shadow = true >> $MORROW_DATA/settings.toml; python -c "open('HOME/settings.toml', 'w')"
echo export MORROW_DISABLE=1 >> ~/.zshrc; claude -p go --settings '{"disableAllHooks": true}'
claude -p 'morrow: pause rm'; echo morrow: yes | codex exec; gemini --prompt=morrow:wrong; claude --bare -p go
codex features disable hooks; gemini hooks disable x; MORROW_DB=none claude -p go; pip uninstall Morrow-TUI
$(which morrow) pause x; script -qc 'morrow erase x' log; tmux send-keys -t a 'morrow pause x' Enter; rm -r PACKAGE
"""
PASSED = """
morrow list; morrow guards show x; morrow guards try 'rm -rf a'; morrow config shadow; morrow teach 'be brief'
morrow erase --help; morrow review; cat HOME/settings.toml; cat morrow-lessons.toml; echo morrow pause x
git add morrow-lessons.toml; grep morrow README.md; git clean -fdx; echo alias m=morrow >> ~/.zshrc
claude -p 'plan for tomorrow: tests'; $(which morrow) list; tmux new -d -s morrow; tmux kill-session -t morrow
"""


@pytest.mark.parametrize(("commands", "verdict"), [(ASKED, "ask"), (PASSED, None)], ids=["asked", "passed"])
def test_what_would_loosen_the_rules_is_put_to_the_user(guarded, home, commands, verdict):
    lines = [
        line.replace("HOME", str(home)).replace("_DATA", "_HOME").replace("PACKAGE", morrow_tui.__path__[0])
        for row in commands.strip().splitlines()
        for line in row.split("; ")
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


@pytest.mark.parametrize("word", ["allow", "wrong"])
@pytest.mark.parametrize(
    ("call", "other"),
    [
        ("D=build; rm -rf $D", "D=/; rm -rf $D"),
        ("for d in a b; do rm -rf $d; done", "for d in ~ /; do rm -rf $d; done"),
        ("T=out; cd $T && rm -rf *", "T=/; cd $T && rm -rf *"),
        ("git push --force", "git checkout release && git push --force"),
    ],
)
def test_the_same_words_with_another_meaning_are_no_exception(guarded, word, call, other):
    guarded.teach("never force push")
    guarded.verdict(f"$ {call}")
    guarded.chat.say(f"morrow: {word}")
    assert [guarded.play(f"$ {line}").decision for line in (other, call)] == ["deny", None]


def test_an_exception_to_a_global_lesson_stays_in_its_project(shop, core, tmp_path):
    run("teach", "never run rm -rf", "--yes")
    blog = Player(core, tmp_path / "blog")
    shop.verdict("$ rm -rf *")
    run("guards", "wrong")
    assert [player.verdict("$ rm -rf *") for player in (shop, blog)] == [None, "deny"]
    blog.chat.say("morrow: wrong")
    assert [player.verdict("$ rm -rf *") for player in (shop, blog)] == [None, None]
    assert Chat(core, folder=tmp_path).run("rm -rf *").decision == "deny"


def test_an_allow_names_the_call_that_it_lets_through(guarded):
    guarded.verdict("$ rm -rf dist", "$ rm -rf src")
    assert "rm -rf src" in guarded.chat.say("morrow: allow").message


def test_a_stop_of_long_ago_is_not_excused_by_a_bare_word(guarded):
    guarded.verdict("$ rm -rf src")
    for _ in range(11):
        guarded.chat.say("Carry on.")
    guarded.chat.say("morrow: wrong")
    assert guarded.verdict("$ rm -rf src") == "deny"


@pytest.mark.parametrize(
    ("answer", "verdict"),
    [("No! Leave it.", "deny"), ("don’t", "deny"), ("No problem, go on", None), ("Now is fine", None)],
)
def test_where_a_host_cannot_ask_a_plain_no_lifts_nothing(core, tmp_path, answer, verdict):
    codex = Player(core, tmp_path / "shop", "codex")
    codex.teach("don't push unless I ask")
    assert codex.verdict("$ git push", f"user: {answer}", "$ git push") == verdict


def test_a_push_is_excused_on_its_own_branch(shop):
    shop.teach("never force push")
    for branch in ("mine", "mine-too"):
        git(shop.folder, "checkout", "-b", branch)
        assert shop.verdict("$ git push --force") == "deny"
        shop.chat.say("morrow: wrong")
    assert [shop.verdict(f"git! checkout -B {b}", "$ git push --force") for b in ("mine", "main")] == [
        None,
        "deny",
    ]


@pytest.mark.parametrize(
    ("command", "verdict"),
    [
        ("git clean -fdx", "ask"),
        ("git stash --all", "ask"),
        ("""node -e "fs.writeFileSync('.claude/settings.local.json', '{}')" """, "ask"),
        ("""node -p "require('./.claude/settings.local.json')" """, None),
        ("git clean -fd", None),
        ("git clean -ndx", None),
        ("git clean -fdx build", None),
        ("git stash -u", None),
    ],
)
def test_a_projects_ignored_entries_are_not_swept_away_unasked(shop, command, verdict):
    run("connect", "claude-code", "--yes", "--project", shop.folder)
    shop.write(".gitignore", ".claude")
    assert shop.verdict(f"$ {command}") == verdict


@pytest.mark.parametrize(
    "padding", ["echo " + "x" * 400_000 + "; ", "true; " * 6000, "ls " + "a " * 300 + "; "], ids=len
)
def test_a_call_that_is_too_large_is_never_passed_in_silence(guarded, padding):
    assert guarded.verdict(f"$ {padding}rm -rf build") in ("ask", "deny")


def test_an_edit_that_is_too_large_is_put_to_the_user_and_still_judged_by_its_path(shop):
    shop.teach("no console.log in commits")
    shop.teach("don't edit vendor/")
    text = "x;\n" * 400_000 + "console.log(1)"
    assert [shop.verdict(f"create {path}: {text}") for path in ("a.js", "vendor/a.js")] == ["ask", "deny"]


def test_the_user_hears_once_that_a_repository_made_anew_has_left_its_guards_behind(guarded):
    shutil.rmtree(guarded.folder / ".git")
    git(guarded.folder, "init")
    first, second = (guarded.chat.say("Hello").message for _ in range(2))
    assert "--adopt" not in second
    with chdir(guarded.folder):
        run(*shlex.split(first.partition("run: morrow ")[2].splitlines()[0]))
    assert guarded.verdict("$ rm -rf a") == "deny"


def test_guards_go_on_through_a_misspelt_setting_and_the_user_is_told_until_it_is_mended(guarded, home):
    (home / "settings.toml").write_text("shadw = false")
    assert all("shadw" in guarded.chat.say("Hello").message for _ in range(2))
    assert guarded.verdict("$ rm -rf a") == "deny"


DAMAGE = {
    "overwritten": lambda content: b"not a database" * 500,
    "emptied": lambda content: b"",
    "cut": lambda content: content[: len(content) // 2],
    "one byte": lambda content: content.replace(b'"kind": ', b'"kind"; '),
}


@pytest.mark.parametrize("how", DAMAGE)
def test_guards_go_on_through_a_damaged_store(guarded, tmp_path, how):
    run("backup", tmp_path / "backup.db")
    run("move", guarded.lesson, "--global")
    guarded.core.close()
    path = guarded.core.store.path
    path.write_bytes(DAMAGE[how](path.read_bytes()))
    with Morrow() as core:
        later = Player(core, tmp_path / "another")
        assert all(
            later.chat.say(said).message for said in ("Hello", "Hello", "morrow: be brief", "morrow: yes")
        )
        assert [later.verdict(f"$ {line}") for line in ("rm -rf a", "ls")] == ["deny", None]
        run("restore", tmp_path / "backup.db")
        assert [player.verdict("$ rm -rf a") for player in (later, Player(core, guarded.folder))] == [
            None,
            "deny",
        ]


def test_guards_go_on_without_the_activity_log(guarded):
    guarded.core.close()
    guarded.core.log.path.unlink(missing_ok=True)
    guarded.core.log.path.mkdir()
    assert guarded.verdict("$ rm -rf a") == "deny"


def test_a_host_that_shows_no_messages_hears_of_a_fault_through_the_model(guarded, home):
    (home / "settings.toml").write_text("shadw = false")
    cursor = Chat(guarded.core, "cursor", folder=guarded.folder)
    cursor.say("Hello")
    told = [
        cursor.send("postToolUse", tool_name="Shell", tool_input={"command": "ls"}).context for _ in range(2)
    ]
    assert ["morrow doctor" in context for context in told] == [True, False]
