from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as hypothesis_settings
from hypothesis import strategies as st

from morrow_tui.common.errors import InputError
from morrow_tui.common.user_files import Document
from morrow_tui.projects.rulefiles.cuts import cut_out, put_back
from morrow_tui.projects.rulefiles.files import gather
from morrow_tui.projects.rulefiles.passages import read_passages
from tests.rules.files import ENCODINGS, write
from tests.support.commands import files_holding, run, statuses

pytestmark = pytest.mark.usefixtures("connected")
HERE = ("--workspace", ".")
FILE = """\
# Notes

This is a shop.

## Tone of Wexlorn

- Be brief with zanthor
- No emojis, quibbit

## Communication

- Avoid flarnish jargon

The team is in Oslo.
"""
MOVED = "# Notes\n\nThis is a shop.\n\n## Communication\n\nThe team is in Oslo.\n"


@pytest.fixture
def moved(project):
    path = write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes", "--move")
    return path


def restored(path):
    run("rules", "restore", "--yes")
    return path.read_text()


def test_moving_shows_a_diff_and_takes_emptied_headings_along(project):
    path = write(project / "CLAUDE.md", FILE)
    result = run("rules", "import", "--yes", "--move")
    assert "\n-- Be brief with zanthor\n" in result.stdout
    assert path.read_text() == MOVED
    assert sorted(item.name for item in project.iterdir()) == [".git", "CLAUDE.md"]


@pytest.mark.parametrize("form", ENCODINGS)
def test_restoring_gives_back_the_same_bytes_and_permissions(project, core, form):
    path = write(project / "CLAUDE.md", original := ENCODINGS[form](FILE))
    path.chmod(0o640)
    run("rules", "import", "--yes", "--move")
    assert path.read_bytes() == ENCODINGS[form](MOVED)
    assert core.rule_files.moves.restore(path, cause="test") == 3
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (original, 0o640)
    assert core.rule_files.moves.backups() == []


def test_restoring_keeps_later_edits(moved):
    def edited(text):
        return "Read me first.\n\n" + text.replace("a shop", "a big shop") + "\n## New\n\n- Use tabs\n"

    write(moved, edited(MOVED))
    assert restored(moved) == edited(FILE)


def test_a_rule_returns_to_its_heading_when_sections_have_changed_places(project):
    first, second = "## Tone\n- Be brief\n\nOslo is cold.\n\n", "## Links\n\nOne.\n\nTwo.\n\nThree.\n\n"
    path = write(project / "CLAUDE.md", first + second)
    run("rules", "import", "--yes", "--move")
    write(path, second + first.replace("- Be brief\n", ""))
    assert restored(path) == second + first


def test_restored_lines_take_the_endings_that_the_file_has_now(moved):
    write(moved, ENCODINGS["crlf"](MOVED))
    restored(moved)
    assert moved.read_bytes() == ENCODINGS["crlf"](FILE)


def test_rules_that_are_back_already_are_not_added_twice(moved):
    write(moved, FILE)
    assert restored(moved) == FILE


def test_two_moves_are_both_undone(moved):
    write(moved, MOVED + "\nNever guess.\n")
    run("rules", "import", "--yes", "--move")
    assert "guess" not in moved.read_text()
    assert restored(moved) == FILE + "\nNever guess.\n"


def test_a_deleted_file_comes_back_with_its_front_matter(project):
    path = write(project / ".cursor/rules/a.mdc", text := "---\nalwaysApply: true\n---\n- Use tabs\n")
    run("rules", "import", "--yes", "--move", "--force")
    path.unlink()
    assert restored(path) == text


def test_the_backup_outlasts_a_restore_that_cannot_be_made(moved, core):
    write(moved, b"caf\xe9")
    assert "The backup is kept" in run("rules", "restore", "--yes", status=1).stderr
    write(moved, MOVED)
    assert "Add --yes" in run("rules", "restore", status=1).stderr
    assert restored(moved) == FILE


def test_erasing_takes_a_rule_out_of_the_backup_and_out_of_every_file(moved, home):
    assert files_holding(home, "zanthor") and files_holding(home, "wexlorn")
    run(*HERE, "erase", "brief-zanthor", "--yes")
    assert files_holding(home, "zanthor") == []
    run(*HERE, "erase", "no-emojis-quibbit", "--yes")
    assert files_holding(home, "quibbit") == files_holding(home, "wexlorn") == []
    assert restored(moved) == MOVED.replace("The team", "- Avoid flarnish jargon\n\nThe team")


def test_erasing_a_draft_or_the_last_lesson_leaves_nothing_of_its_file(project, home, core):
    write(project / "zorblat.md", "Never guess at quillions.\n")
    for flags in ((), ("--yes", "--move")):
        run("rules", "import", "zorblat.md", *flags)
        run(*HERE, "erase", *statuses("--all"), "--yes")
        assert files_holding(home, "quillions") == files_holding(home, "zorblat") == []


def test_a_file_edited_after_the_diff_was_shown_is_left_alone(project, core):
    path = write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes")
    (plan,) = core.rule_files.moves.plans(core.rule_files.survey(["."]))
    write(path, FILE + "More.\n")
    with pytest.raises(InputError, match="changed meanwhile"):
        core.rule_files.moves.move_out(plan, cause="test")
    assert (path.read_text(), core.rule_files.moves.backups()) == (FILE + "More.\n", [])


def test_a_linked_file_stays_a_link(project):
    target = write(project / "AGENTS.md", FILE)
    (project / "CLAUDE.md").symlink_to("AGENTS.md")
    run("rules", "import", "--yes", "--move")
    assert (project / "CLAUDE.md").is_symlink() and target.read_text() == MOVED


def test_disconnecting_restores_the_files_of_that_host(moved):
    run("connect", "gemini", "--yes")
    run("disconnect", "gemini", "--yes")
    assert moved.read_text() == MOVED
    run("disconnect", "claude-code", "--yes")
    assert moved.read_text() == FILE


def test_importing_warns_that_the_project_would_lose_the_rules_of_a_folder_above(project):
    run("rules", "import", str(write(project.parent / "AGENTS.md", FILE)), "--yes")
    write(project / "AGENTS.md", "- Be polite\n")
    assert f"no longer gets those of {project.parent}" in run("rules", "import", "--yes").stderr
    assert "no longer gets" not in run("rules", "import", "--yes").stderr


@pytest.mark.parametrize("name", ["caf\udce9.md", "caf\udce9/CLAUDE.md"])
def test_a_path_that_is_not_utf8_is_refused(project, name):
    with pytest.raises(InputError, match="not UTF-8"):
        gather([name])


def test_pausing_and_erasing_warn_while_the_rule_stands_in_its_file(project):
    path = write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes")
    assert f"still stands in {path}, line 7" in run(*HERE, "pause", "brief-zanthor").stderr
    assert f"still stands in {path}, line 8" in run(*HERE, "erase", "no-emojis-quibbit", "--yes").stderr


def test_a_moved_rule_draws_no_warning_until_it_is_back(moved):
    assert run(*HERE, "pause", "brief-zanthor").stderr == ""
    assert "Paused, but in force again" in run("rules", "restore", "--yes").stderr


def test_a_rule_is_recognised_in_a_file_that_it_never_came_from(moved, core):
    personal = write(
        Path.home() / ".codex" / "AGENTS.md", "<!-- No emojis, quibbit -->\n* be **brief**\n  with Zanthor!"
    )
    assert [
        f"{personal}, line 2" in warning for warning in core.rule_files.still_standing("brief-zanthor")
    ] == [True]
    assert core.rule_files.still_standing("no-emojis-quibbit") == []


LINES = st.sampled_from(
    [
        *(
            "",
            "",
            "",
            "# Top",
            "## A",
            "### B",
            "**C**",
            "Never:",
            "---",
            "```",
            "<!--",
            "-->",
            "| a |",
            "<x>",
        ),
        *(
            "- Use {}",
            "  - Keep {}",
            "1. Run {}",
            "Always do {}.",
            "It is {}.",
            "    {}",
            "> No {} here",
            "- ",
        ),
    ]
)


@hypothesis_settings(max_examples=200)
@given(st.lists(LINES, max_size=25), st.data())
def test_any_choice_of_passages_goes_back_exactly_and_no_added_line_is_lost(shapes, data):
    before = Document(Path("x.md"), tuple(f"{shape.format(f'w{at}')}\n" for at, shape in enumerate(shapes)))
    named = [passage for passage in read_passages(before) if "w" in passage.body.replace("Always", "")]
    after, move = cut_out(before, {passage: "id" for passage in named if data.draw(st.booleans())})
    assert put_back(after, move) == before
    at = data.draw(st.integers(0, len(after.lines)))
    edited = after.with_lines([*after.lines[:at], "- Mine\n", *after.lines[at:]])
    assert sorted(put_back(edited, move).lines) == sorted([*before.lines, "- Mine\n"])
