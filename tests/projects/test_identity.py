"""Lessons follow their repository, and reach no other."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from morrow_tui import Morrow
from morrow_tui.scopes import project_root
from tests.projects.machines import git, repository
from tests.support.packs import always


@pytest.fixture(autouse=True)
def _one_lesson(ann):
    ann.learn(always("pnpm", "Use pnpm."))


def reaches(person, folder):
    """Through the library, which records nothing about a move."""
    with Morrow(person.store, workspace=folder) as memory:
        return "Use pnpm." in memory.select("hello").text


@pytest.mark.parametrize("place", ["../beside", ".claude/worktrees/w"])
def test_a_work_tree_shares_the_projects_lessons_both_ways(ann, place):
    git(ann.folder, "worktree", "add", place)
    there = replace(ann, folder=(ann.folder / place).resolve())
    assert reaches(ann, there.folder / "db")
    assert project_root(str(there.folder / "db")) == str(there.folder)
    there.learn(always("tabs"))
    assert set(ann.lessons()) == {"pnpm", "tabs"}


def test_the_work_trees_of_a_bare_repository_are_one_project(ann, tmp_path):
    git(tmp_path, "clone", "--bare", ann.folder, "bare.git")
    for name in ("one", "two"):
        git(tmp_path / "bare.git", "worktree", "add", tmp_path / name)
    replace(ann, folder=tmp_path / "one").learn(always("tabs"))
    assert set(replace(ann, folder=tmp_path / "two").lessons()) == {"tabs"}


@pytest.mark.parametrize("newcomer_first", [True, False])
def test_lessons_follow_a_move_and_a_new_repository_at_the_old_path_gets_none(ann, tmp_path, newcomer_first):
    moved = replace(ann, folder=ann.folder.rename(tmp_path / "store"))
    repository(ann.folder)
    assert reaches(ann, moved.folder) and not reaches(ann, ann.folder)
    if not newcomer_first:
        moved.lessons()
    ann.learn(always("bun"))
    assert [(e["id"], e["workspace"]) for e in moved.json("list", "--here")] == [("pnpm", str(moved.folder))]
    assert set(ann.lessons()) == {"bun"}


def test_two_projects_can_swap_names(ann, tmp_path):
    other = replace(ann, folder=repository(tmp_path / "blog"))
    other.learn(always("bun"))
    ann.folder.rename(tmp_path / "aside")
    other.folder.rename(ann.folder)
    (tmp_path / "aside").rename(other.folder)
    assert (set(ann.lessons()), set(other.lessons())) == ({"bun"}, {"pnpm"})


def test_a_clone_a_copy_and_a_repository_inside_are_other_projects(ann, tmp_path):
    git(tmp_path, "clone", ann.folder, "fork")
    shutil.copytree(ann.folder, tmp_path / "copy")
    for folder in (tmp_path / "fork", tmp_path / "copy", repository(ann.folder / "vendor" / "lib")):
        assert not reaches(ann, folder) and not replace(ann, folder=folder).lessons()
    assert reaches(ann, ann.folder)


def test_a_submodule_is_part_of_its_project(ann, tmp_path):
    git(ann.folder, "-c", "protocol.file.allow=always", "submodule", "add", repository(tmp_path / "lib"))
    assert reaches(ann, ann.folder / "lib")


def test_cloning_again_into_the_same_folder_keeps_the_lessons(ann, bob, tmp_path):
    ann.lessons()
    shutil.rmtree(ann.folder)
    git(tmp_path, "clone", tmp_path / "hub.git", ann.folder)
    assert reaches(ann, ann.folder) and set(ann.lessons()) == {"pnpm"}


def test_lessons_that_lost_their_folder_are_reported_and_can_be_adopted(ann, tmp_path):
    shutil.rmtree(ann.folder)
    ann.folder.mkdir()
    assert not reaches(ann, ann.folder)
    new = replace(ann, folder=repository(tmp_path / "again"))
    assert new.json("project")["stranded"] == [str(ann.folder)]
    assert "morrow project --adopt" in new.morrow("doctor", status=1).output
    assert new.json("project", "--adopt", ann.folder)["stranded"] == []
    assert reaches(ann, new.folder)


def test_a_project_from_an_earlier_release_is_marked_when_first_seen(ann, tmp_path):
    (ann.folder / ".git" / "morrow-project").unlink()
    with closing(sqlite3.connect(ann.store)) as connection, connection:
        connection.execute("DELETE FROM repositories")
    ann.morrow("list")
    assert reaches(ann, ann.folder.rename(tmp_path / "store"))


def test_a_script_keeps_its_meaning_and_gets_a_hint(ann):
    result = ann.morrow("select", "hello", "--json")
    assert "Use pnpm" not in result.stdout and "has 1 lesson" in result.stderr and "--here" in result.stderr
    assert ann.morrow("list", "--global", "--json").stderr == ann.morrow("list", "--all").stderr == ""
    ann.morrow("list", "--here", "--global", status=2)


def test_a_command_at_a_terminal_opens_on_the_project(ann, monkeypatch):
    monkeypatch.setattr("morrow_tui.cli.shared.at_terminal", lambda: True)
    assert "Use pnpm." in ann.morrow("list").stdout
    assert ann.json("list") == []


def test_a_lesson_moves_between_project_and_global(ann, tmp_path):
    assert "everywhere" in ann.morrow("move", "pnpm").stdout and reaches(ann, tmp_path)
    assert "in shop only" in ann.morrow("move", "pnpm").stdout
    assert reaches(ann, ann.folder) and not reaches(ann, tmp_path)


@pytest.mark.parametrize(("correction", "in_project"), [("in this repo be brief", True), ("be brief", False)])
def test_a_script_teaches_the_project_only_if_the_correction_says_so(ann, correction, in_project):
    lesson_id = ann.json("teach", correction, "--always", "--yes")["id"]
    assert (lesson_id not in {lesson["id"] for lesson in ann.json("list")}) == in_project
