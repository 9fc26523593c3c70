"""A store of format 7 with some of everything in it, and the team file beside it, open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from copy import deepcopy
from pathlib import Path

import pytest

from tests.projects.machines import repository
from tests.store.furnishing import HOME_FILES, PROJECT_FILES, RULES, SECRET, WEBHOOK, answers, history
from tests.support.commands import files_holding, run, run_json

FURNISHED = Path(__file__).with_name("released") / "furnished-7"
SAID = json.loads((FURNISHED / "answers.json").read_text())


@pytest.fixture(autouse=True)
def shop(home, tmp_path, monkeypatch):
    home.mkdir()
    (home / "settings.toml").write_text("activity_days = 36500")
    monkeypatch.chdir(shop := repository(tmp_path / "shop"))
    for folder, files in ((home, HOME_FILES), (shop, PROJECT_FILES)):
        for name, kept_as in files.items():
            shutil.copyfile(FURNISHED / kept_as, folder / name)
    return shop


def test_it_gives_the_answers_that_its_release_gave(home, core):
    assert not core.store.integrity_problems()
    assert history(home / "lessons.db") == SAID["history"]
    expected = deepcopy(SAID["answers"])
    expected["shop"]["verdicts"]["rm -rf build"] = {}  # An excused call now brings no reminder either.
    assert answers() == expected


def test_its_log_its_drafts_and_the_history_of_its_facts_are_there(core, shop):
    assert "npm ci" in run("guards", "log", "--here").stdout
    assert core.tally.counts()["never-run-rm"].stopped == 1
    assert "I live in Oslo" in run("facts", "list", "--history").stdout
    run("approve", "--all", "--here")
    assert "stopped" in run("guards", "try", "git push --force origin main", "--here").stdout


def test_its_moved_rules_go_back_and_import_as_the_same_lessons(core, shop):
    run("rules", "restore", "--yes")
    assert (shop / "CLAUDE.md").read_text() == RULES
    before = run_json("list", "--here")
    run("rules", "import", "CLAUDE.md", "--yes")
    assert run_json("list", "--here") == before


def test_its_team_file_shows_no_change_and_loses_only_the_exceptions(shop):
    path = shop / "morrow-lessons.toml"
    before = path.read_text()
    assert not any(found["changes"] for found in run_json("team"))
    same = [table for table in before.split("\n\n")[1:] if "unless" not in table]
    assert len(same) == 4 and all(table in path.read_text() for table in same)
    assert "unless" not in path.read_text() and "Wren" not in path.read_text()


def test_a_teammate_can_accept_the_file_that_the_release_wrote(tmp_path):
    run("--db", tmp_path / "bob.db", "team", "accept")
    tried = run("--db", tmp_path / "bob.db", "guards", "try", "npm ci", "--here").stdout
    assert "stopped" in tried and len(run_json("--db", tmp_path / "bob.db", "list", "--here")) == 6


def test_rules_of_a_personal_file_stay_personal_though_they_were_not_marked(home, shop):
    with closing(sqlite3.connect(home / "lessons.db")) as db:
        db.executescript("DELETE FROM sharing; DELETE FROM team_files; DELETE FROM team_blocks")
    (shop / "morrow-lessons.toml").unlink()
    run("team", "share")
    shared = (shop / "morrow-lessons.toml").read_text()
    assert "pnpm" in shared and "Wren" not in shared


def test_its_exceptions_become_exact():
    assert "stopped" in run("guards", "try", "rm -rf / build", "--here").stdout


@pytest.mark.parametrize("secret", [SECRET, WEBHOOK[-20:]])
def test_the_secrets_that_it_captured_go(home, secret):
    assert len(files_holding(home, secret)) == 2
    run("guards", "log")
    assert files_holding(home, secret) == []
