"""Rule files through a large writer. Its answers are scripted, so these test what Morrow makes of them."""

import json

import pytest

from tests.hooks.driving import Chat
from tests.rules.files import answering, ban, write
from tests.support.commands import files_holding, run, run_json
from tests.support.fake_models import Fault

FILE = """# Shop

## Overview

The importer never overwrites an order.

## Housekeeping

- Leave other people's stashes alone, and keep zanthor off the registry
- Explain things the way a patient teacher would
"""
STASH = ban("git stash drop", rule="Never drop a stash.")
PUBLISH = ban("npm publish", rule="Never publish zanthor.")
ANSWERS = {"stashes": [STASH, PUBLISH], "teacher": [{"rule": ""}]}
TEACHER = "Housekeeping: Explain things the way a patient teacher would"


def lessons(core):
    return {entry.rule: entry.status for entry in core.catalog.list_lessons(None)}


def asked(server):
    return [chat["messages"][-1]["content"] for chat in server.chats]


def test_one_request_gives_guards_at_full_strength_and_leaves_descriptions_out(project, core, large_writer):
    server = large_writer(answering(ANSWERS))
    write(project / "CLAUDE.md", FILE)
    result = run("rules", "import", "--yes")
    [request] = asked(server)
    assert "# CLAUDE.md › Shop › Housekeeping\n[2] Leave other" in request and str(project) not in request
    assert "1  not a rule   Overview: The importer" in result.stdout and "Stops: npm publish" in result.stderr
    assert lessons(core) == dict.fromkeys([STASH["rule"], PUBLISH["rule"], TEACHER], "live")
    assert Chat(core, folder=project).run("git stash drop").decision == "deny"
    run("rules", "import", "--yes")
    assert len(server.chats) == 1


@pytest.mark.parametrize(
    ("text", "is_kept"),
    [
        ("Our users never run `sudo`.", False),
        ("## What we dropped in 2024\n- Never use `git rebase`.", False),
        ("## Git\n- Never use `git rebase`.", True),
    ],
)
def test_only_a_plain_order_outweighs_a_writer_that_leaves_it_out(project, core, large_writer, text, is_kept):
    large_writer({"lessons": []})
    write(project / "CLAUDE.md", text)
    run("rules", "import", "--yes")
    assert bool(lessons(core)) == is_kept


def test_a_writers_guard_is_not_widened_past_its_heading(project, core, large_writer):
    own = ban("git commit =~ WIP", stop="git commit -m WIP", allow="git commit -m Fix")
    large_writer(answering({"WIP": [own]}))
    write(project / "CLAUDE.md", "## Commit messages\n- Never use `WIP`.")
    run("rules", "import", "--yes")
    [lesson] = core.catalog.list_lessons(None)
    assert [guard.kind for guard in lesson.guards if guard.stops] == ["command"]


def test_only_what_failed_is_mended(project, core, large_writer):
    wrong = ban("git stash", stop="git stash drop", allow="git stash pop", rule=STASH["rule"])
    server = large_writer(answering(ANSWERS | {"stashes": [wrong]}), answering({"stashes": [STASH]}))
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes")
    assert "[2] This should pass, and is stopped: git stash pop" in asked(server)[1]
    assert lessons(core) == {STASH["rule"]: "live", TEACHER: "live"}


@pytest.mark.parametrize(
    "bad",
    [
        ban("git", allow="git status"),
        {"rule": "", "ready": ["no-such-guard"]},
        ban("git") | {"stop": [], "allow": []},
    ],
)
def test_a_guard_that_never_passes_is_dropped_and_its_rule_is_kept(project, core, large_writer, bad):
    server = large_writer(answering({"stashes": [bad]}))
    write(project / "CLAUDE.md", FILE)
    assert "did not pass the gates" in run("rules", "import", "--yes").stderr
    [lesson] = core.catalog.list_lessons(None)
    assert len(server.chats) == 3 and "stashes alone" in lesson.rule
    assert Chat(core, folder=project).run("git status").decision is None


def test_an_answer_without_numbers_leaves_nothing_out(project, core, large_writer):
    server = large_writer({"lessons": [STASH]}, answering(ANSWERS))
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes")
    assert "Each lesson needs `passage`" in asked(server)[1] and len(lessons(core)) == 3


@pytest.mark.parametrize("fault", [Fault(status=400), "I cannot help with that."])
def test_a_second_run_asks_only_for_what_is_left(project, core, large_writer, fault):
    every = answering({"Keep": [{"rule": ""}]})
    server = large_writer(lambda body: fault if "part24" in json.dumps(body) else every(body))
    write(project / "CLAUDE.md", "".join(f"- Keep part{number} tidy\n" for number in range(25)))
    assert "Not read yet: 5 passages" in run("rules", "import", "--yes", status=1).stderr
    assert len(lessons(core)) == 20
    server.script[:], server.requests[:] = [every], []
    run("rules", "import", "--yes")
    assert [request.count("Keep part") for request in asked(server)] == [5] and len(lessons(core)) == 25


def test_a_writer_takes_over_what_was_read_literally(project, core, large_writer):
    write(project / "CLAUDE.md", FILE + "- Never mind the gap in the changelog\n")
    run("rules", "import", "--yes")
    ids = {entry.id for entry in core.catalog.list_lessons(None)}
    large_writer(answering(ANSWERS))
    shown = run("rules", "import").stderr
    assert "Pause: Housekeeping: Never mind" in shown and "Changed: Never" in shown
    assert Chat(core, folder=project).run("git stash drop").decision is None
    run("rules", "import", "--yes")
    assert Chat(core, folder=project).run("git stash drop").decision == "deny"
    assert ids < {entry.id for entry in core.catalog.list_lessons(None)}


def test_the_user_can_keep_what_the_writer_left_out_and_drop_what_it_kept(
    project, core, large_writer, terminal
):
    large_writer(answering(ANSWERS))
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", stdin="a 1\nn 2\n\nyn")
    assert lessons(core) == {"Overview: The importer never overwrites an order.": "live", TEACHER: "live"}


def test_a_writer_that_finds_nothing_loses_no_plain_ban_and_can_be_asked_again(project, core, large_writer):
    large_writer({"lessons": []}, answering(ANSWERS))
    write(project / "CLAUDE.md", f"- Never use `git clean`\n\n{FILE}")
    run("rules", "import", "--yes")
    assert [*lessons(core)] == ["Never use `git clean`"]
    run("rules", "import", "--yes", "--again")
    assert len(lessons(core)) == 4


def test_a_preview_and_a_small_model_send_nothing(project, core, large_writer):
    server = large_writer(answering(ANSWERS))
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--preview")
    assert "is a small model" in run("rules", "import", "--yes", "--writer", "openai:fake-3b").stderr
    assert server.chats == [] and TEACHER in lessons(core)


def test_the_writer_is_told_a_files_limit_and_no_secret(project, core, large_writer):
    server = large_writer(answering({"staging": [{"rule": "", "when": "always"}]}))
    write(
        project / ".claude/rules/db.md",
        "---\npaths: db/**\n---\nReach staging with DB_PASSWORD=hunter2zz only\n",
    )
    [row] = run_json("rules", "import", "--yes")
    assert "(only for db/**)" in asked(server)[0] and "hunter2zz" not in asked(server)[0]
    assert (row["when"], row["globs"]) == ("working on db/**", ["db/**"])


def test_erasing_one_lesson_of_a_passage_leaves_none_of_its_words(project, core, home, large_writer):
    large_writer(answering(ANSWERS))
    write(project / "CLAUDE.md", FILE)
    run("rules", "import", "--yes")
    run("--here", "erase", "never-publish-zanthor", "--yes")
    assert files_holding(home, "zanthor") == [] and STASH["rule"] in lessons(core)
