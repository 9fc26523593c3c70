"""`morrow review`, in a real repository."""

import json
import shutil

import pytest

from morrow_tui.domain import Guard
from tests.guards.playing import git
from tests.support.commands import run, run_json

LOGS = Guard("text", "deny", (r"console\.log",), files=("*.js",), in_code=True)
MESSAGE = Guard(
    "command", "deny", ("git commit",), check="def check(r):\n    if 'wip' in r.message: return deny('No.')"
)


@pytest.fixture
def repository(shop, monkeypatch):
    shop.write("old.js", "console.log(0)\n")
    commit(shop, "Begin")
    monkeypatch.chdir(shop.folder)
    shop.guard(LOGS, rule="No console.log.")
    return shop


def commit(shop, message):
    git(shop.folder, "add", "-A")
    git(shop.folder, "commit", "-qm", message)


def places(*arguments, status=1, key="breaches"):
    return [(found["file"], found["line"]) for found in run_json("review", *arguments, status=status)[key]]


def test_staged_breaches_are_named_by_file_and_line(repository):
    repository.write("old.js", "console.log(0)\n// console.log(1)\nf()\n")
    repository.write("src/née ü.js", "let a\r\n\r\nconsole.log(a)\r\n")
    (repository.folder / "blob.js").write_bytes(b"\0\xff")
    assert places(status=0) == []
    git(repository.folder, "add", "-A")
    repository.write("src/née ü.js", "mended, but not staged")
    assert places() == [("src/née ü.js", 3)]
    assert "src/née ü.js:3: breaks “No console.log”" in run("review", status=1).stdout


def test_a_moved_file_adds_nothing(repository):
    git(repository.folder, "mv", "old.js", "new.js")
    assert places(status=0) == []


def test_a_range_is_judged_with_its_messages(repository, tmp_path):
    repository.guard(MESSAGE, rule="No wip commits.")
    repository.write("a.js", "console.log(1)")
    commit(repository, "wip")
    found = run_json("review", "HEAD~1..HEAD", status=1)["breaches"]
    assert sorted(each["rule"] for each in found) == ["No console.log.", "No wip commits."]
    (tmp_path / "message").write_text("Fix it\n# wip\n")
    run("review", "--message", tmp_path / "message")
    (tmp_path / "message").write_text("wip")
    run("review", "--message", tmp_path / "message", status=1)


def test_what_needs_consent_is_a_doubt_and_what_needs_a_conversation_is_said_to(repository):
    repository.guard(Guard("write", "ask", ("*.toml",)))
    order = repository.teach("run the tests before you commit")
    repository.write("a.toml", "x = 1")
    git(repository.folder, "add", "-A")
    found = run_json("review")
    assert ([doubt["file"] for doubt in found["doubts"]], found["unjudged"]) == (["a.toml"], [order])


@pytest.mark.parametrize("source", ["pack", "team file"])
def test_with_a_file_of_lessons_no_store_is_needed(repository, home, tmp_path, source):
    file = tmp_path / "pack.jsonl" if source == "pack" else repository.folder / "morrow-lessons.toml"
    if source == "pack":
        run("export", file, "--here")
    else:
        repository.core.team.share(str(repository.folder), cause="test")
    repository.core.close()
    shutil.rmtree(home)
    repository.write("a.js", "console.log(1)")
    git(repository.folder, "add", "a.js")
    assert places("--lessons", file) == [("a.js", 1)] and not home.exists()


def test_bad_input_is_named(repository, tmp_path, monkeypatch):
    assert "nowhere" in run("review", "nowhere..HEAD", status=1).stderr
    (tmp_path / "pack.json").write_text(json.dumps([{"guards": 3}]))
    assert "pack.json" in run("review", "--lessons", tmp_path / "pack.json", status=1).stderr
    monkeypatch.chdir(tmp_path)
    assert "repository" in run("review", status=1).stderr


def test_a_rename_is_no_deletion_unless_it_leaves_the_guarded_place(repository):
    repository.write("tests/a.py", "x = 1")
    commit(repository, "Test")
    repository.guard(Guard("delete", patterns=("tests/",)))
    git(repository.folder, "mv", "tests/a.py", "tests/b.py")
    assert places(status=0) == []
    git(repository.folder, "mv", "tests/b.py", "b.py")
    assert places() == [("tests/a.py", 1)]


def test_a_merge_answers_only_for_what_neither_side_had(repository):
    git(repository.folder, "switch", "-qc", "topic")
    repository.write("theirs.js", "console.log(1)\n")
    commit(repository, "Log")
    git(repository.folder, "switch", "-q", "main")
    git(repository.folder, "merge", "--no-commit", "--no-ff", "topic")
    assert places(status=0) == []
    repository.write("theirs.js", "console.log(1)\n// \f\nconsole.log(2)\n")
    git(repository.folder, "add", "-A")
    assert places() == [("theirs.js", 3)]


def test_a_file_whose_name_is_no_text_is_judged(repository):
    repository.write("\udcff.js", "console.log(1)")
    git(repository.folder, "add", "-A")
    assert [line for _, line in places()] == [1]
