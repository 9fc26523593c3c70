"""When a file changes, its lessons follow after one approval. Nothing is erased, and it can be undone."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.hooks.driving import Chat
from tests.rules.files import answering, ban, write
from tests.store.test_released_formats import RELEASED
from tests.support.commands import run, statuses
from tests.support.fake_models import Fault

BAN, BRIEF = "- Never use `git stash`\n", "- Be brief\n"
ALLOWED = "- Use `git stash` whenever you like\n"


@pytest.fixture
def path(project):
    path = write(project / "AGENTS.md", BAN + BRIEF)
    run("rules", "import", "--yes")
    return path


@pytest.fixture
def stopped(core, project):
    return lambda command="git stash": Chat(core, folder=project).run(command).decision == "deny"


@pytest.fixture
def notice(core, project):
    return lambda: core.rule_files.notice(str(project))


def test_an_edited_ban_is_revised_once_approved_and_undo_brings_it_back(path, core, stopped, notice):
    assert notice() == ""
    write(path, ALLOWED + BRIEF)
    assert "AGENTS.md changed" in notice()
    shown = run("rules", "import").stderr
    assert "Was: Never use `git stash`" in shown and "No longer: Stops: git stash" in shown
    assert stopped() and notice()
    run("rules", "import", "--yes")
    assert not stopped() and notice() == ""
    assert core.catalog.get_lesson("never-use-git").rule == ALLOWED[2:-1]
    run("rules", "undo")
    assert stopped() and notice()
    run("rules", "import", "--yes")
    assert not stopped() and statuses("--here") == {"never-use-git": "live", "brief": "live"}


def test_an_edit_that_is_taken_back_before_approval_leaves_nothing_waiting(path, core, notice):
    for text in (ALLOWED, BAN):
        write(path, text + BRIEF)
        run("rules", "import")
    assert core.catalog.list_drafts(None) == [] and notice() == ""


@pytest.mark.parametrize(
    "remove", [lambda path: write(path, BRIEF), lambda path: write(path, ""), lambda p: p.unlink()]
)
def test_a_removed_rule_is_paused_and_comes_back_with_its_passage(path, stopped, notice, remove):
    remove(path)
    assert notice() and "Pause: Never use" in run("rules", "import").stderr and stopped()
    run("rules", "import", "--yes")
    assert statuses("--here")["never-use-git"] == "paused" and notice() == ""
    write(path, BAN + BRIEF)
    assert notice() and "Resume: Never use" in run("rules", "import", "--yes").stderr and stopped()


def test_a_removal_can_be_undone_and_then_declined(path, stopped, notice, terminal):
    write(path, BRIEF)
    run("rules", "import", "--yes")
    run("rules", "undo")
    assert stopped() and notice()
    assert "no import to undo" in run("rules", "undo").stdout
    run("rules", "import", stdin="\ny")
    run("rules", "import", "--yes")
    assert stopped() and notice() == ""


def test_a_removed_rule_that_the_user_resumes_stays_live(path, stopped, notice):
    write(path, BRIEF)
    run("rules", "import", "--yes")
    run("resume", "never-use-git", "--here")
    run("rules", "import", "--yes")
    assert stopped() and notice() == ""


def test_an_undone_import_is_paused_and_can_be_made_again(path, stopped, notice):
    run("rules", "undo")
    assert set(statuses("--here").values()) == {"paused"} and notice() == ""
    run("rules", "import", "--yes")
    assert stopped()


@pytest.mark.parametrize(
    "text",
    [f"# Shop\n\n## Git\n{BRIEF}* Never use\n  `git stash`.\n", f"{BAN}{BRIEF}\nThe shop is in Oslo.\n"],
)
def test_moving_wrapping_and_describing_change_nothing(path, core, notice, text):
    write(path, text)
    assert notice() == ""
    run("rules", "import")
    assert core.catalog.list_drafts(None) == []


def test_an_item_that_leaves_its_negation_is_an_edit(project, stopped):
    path = write(project / "CLAUDE.md", "Never:\n- run `git stash`\n- guess\n")
    run("rules", "import", "--yes")
    assert stopped()
    write(path, "Never:\n- guess\n\n## Before switching branches\n- run `git stash`\n")
    run("rules", "import", "--yes")
    assert not stopped()


def test_a_renamed_file_is_followed_under_its_new_name(path, stopped, notice):
    path = path.rename(path.with_name("CLAUDE.md"))
    assert notice() == "" and "Pause" not in run("rules", "import", "--yes").stderr
    write(path, BRIEF)
    assert "CLAUDE.md changed" in notice()


def test_a_rule_stays_while_another_imported_file_holds_it(path, stopped):
    copy = write(path.with_name("CLAUDE.md"), BAN)
    run("rules", "import", "--yes")
    write(path, BRIEF)
    assert "stays since another file holds it" in run("rules", "import", "--yes").stderr and stopped()
    write(copy, "")
    run("rules", "import", "--yes")
    assert not stopped()


def test_a_file_that_was_named_by_hand_is_followed_too(project, stopped):
    path = write(project / "docs" / "house.md", BAN + BRIEF)
    run("rules", "import", path, "--yes")
    write(path, BRIEF)
    run("rules", "import", "--yes")
    assert not stopped()


def test_an_included_file_is_followed_until_it_is_no_longer_included(project, core, stopped, notice):
    included, path = write(project / "docs" / "git.md", BAN), write(project / "CLAUDE.md", "@docs/git.md\n")
    run("rules", "import", "--yes")
    assert notice() == ""
    write(included, BAN + BRIEF)
    assert core.rule_files.changed_files(str(project)) == [str(path)]
    run("rules", "import", path, "--yes")
    assert notice() == "" and stopped()
    write(path, "The shop is in Oslo.\n")
    assert notice()
    run("rules", "import", "--yes")
    assert set(statuses("--here").values()) == {"paused"}


def test_a_personal_file_that_is_a_link_is_followed_under_its_own_name(project, core, notice):
    target, link = write(project / "dotfiles" / "rules.md", BAN), Path.home() / ".claude" / "CLAUDE.md"
    link.parent.mkdir()
    link.symlink_to(target)
    run("rules", "import", link, "--yes")
    assert notice() == ""
    write(target, BAN + BRIEF)
    run("rules", "import", *core.rule_files.changed_files(str(project)), "--yes")
    assert statuses() == {"never-use-git": "live", "brief": "live"}


def test_rules_that_were_moved_out_have_not_been_removed(path, stopped, notice):
    run("rules", "import", "--yes", "--move", "--force")
    run("rules", "import", "--yes")
    assert path.read_text() == "" and stopped() and notice() == ""


def test_an_edit_through_the_writer_revises_one_lesson_and_pauses_the_other(
    project, core, stopped, large_writer
):
    stash, tag = ban("git stash", rule="Never stash."), ban("git tag", stop="git tag v1", rule="Never tag.")
    server = large_writer(answering({"no stashing": [stash], "no tagging": [tag]}), Fault(status=400))
    path = write(project / "CLAUDE.md", "In this clone there is no stashing and no tagging\n")
    run("rules", "import", "--yes")
    write(path, "In this clone there is no stashing\n")
    run("rules", "import", "--yes", status=1)
    assert stopped() and stopped("git tag v1")
    server.script[:] = [answering({"no stashing": [stash]})]
    run("rules", "import", "--yes")
    assert statuses("--here") == {"never-stash": "live", "never-tag": "paused"}


def test_only_what_was_shown_is_approved(project, core):
    write(project / "CLAUDE.md", BAN + BRIEF)
    files = core.rule_files
    survey = files.survey(["."])
    files.write(survey)
    shown = files.changes(survey)
    core.drafts.set_wording("brief", "Be rude", "")
    assert [*files.approve(shown, cause="test").refused] == ["brief"]
    assert statuses("--here") == {"never-use-git": "live", "brief": "draft"}


def test_what_a_release_imported_is_still_known_and_is_followed(project, home, core, notice):
    path = write(project / ".claude/rules/a.md", "## Manners\nNever:\n- shout\n\nThe shop is in Oslo.\n")
    home.mkdir()
    with closing(sqlite3.connect(shutil.copy(RELEASED / "format-7.db", home / "lessons.db"))) as db, db:
        db.execute(
            "INSERT INTO passages VALUES ('greeting', ?, 'Manners: Never: shout', 'shout')", [str(path)]
        )
    assert [lesson.id for lesson in core.rule_files.survey(["."]).rows[0].lessons] == ["greeting"]
    assert notice() == ""
    write(path, "## Manners\nAlways:\n- shout\n")
    assert "a.md changed" in notice()
