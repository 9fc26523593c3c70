"""`morrow: import`, with the test in the assistant's place."""

import json

import pytest

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.connect.hooks.answers import MAX_SHOWN
from tests.hooks.driving import Chat
from tests.rules.files import answer_to, ban, claude_call, claude_line, transcript, write
from tests.support.commands import run, statuses

FILE = "The shop is in Oslo.\n\n- Leave the stash alone\n- Be brief\n"
ANSWERS = {"stash": [ban("git stash")], "brief": [{"rule": ""}]}
MANY = "".join(f"- Keep part{number} tidy, {'and very much so, ' * 12}please\n" for number in range(60))


@pytest.fixture
def chat(core, project):
    write(project / "CLAUDE.md", FILE)
    return Chat(core, folder=project)


def propose(chat, request, lessons):
    return chat.run(f"morrow propose <<'EOF'\n{json.dumps(answer_to(request, lessons))}\nEOF")


def imported(chat, lessons, what=""):
    """Answers every batch. Returns what the user is shown."""
    request = chat.say(f"morrow: import {what}").context
    for _ in range(20):
        assert len(request.encode()) <= MAX_CONTEXT_BYTES
        answer = propose(chat, request, lessons)
        if answer.message:
            return answer.message
        request = answer.reason
    pytest.fail("The batches do not end.")


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini"])
def test_the_assistant_writes_and_only_the_user_approves(core, project, host):
    write(project / "CLAUDE.md", FILE)
    chat = Chat(core, host, folder=project)
    shown = imported(chat, ANSWERS)
    assert "as no rule, by line: 1." in shown and "New: Leave the stash alone\n· Stops: git stash." in shown
    assert set(statuses("--here").values()) == {"draft"}
    assert "stops: git stash" in chat.say("morrow: show").message
    assert "New and live: 2." in chat.say("morrow: yes").message
    assert Chat(core, host, "next", project).run("git stash").decision == "deny"
    chat.say("morrow: undo")
    assert set(statuses("--here").values()) == {"paused"}


def test_what_fails_is_sent_back_twice_and_then_read_literally(chat):
    request, wrong = chat.say("morrow: import").context, ANSWERS | {"stash": [ban("git", allow="git log")]}
    for _ in range(2):
        assert "[2] This should pass, and is stopped: git log" in propose(chat, request, wrong).reason
    assert "did not pass the gates" in propose(chat, request, wrong).message
    chat.say("morrow: yes")
    assert chat.run("git log").decision is None and len(statuses("--here")) == 2


def test_a_long_file_goes_in_batches_and_a_yes_takes_only_the_pages_shown(chat, project):
    write(project / "CLAUDE.md", MANY)
    page = imported(chat, {"Keep": [{"rule": ""}]})
    count = page.count("New: ")
    assert len(page) <= MAX_SHOWN and 0 < count < 60 and "`morrow: more`" in page
    following = chat.say("morrow: yes").message
    assert [*statuses("--here").values()].count("live") == count
    assert f"part{count} " in following and "part0 " not in following
    chat.say("morrow: more")
    chat.say("morrow: yes")
    assert [*statuses("--here").values()] == ["live"] * 60


def test_a_draft_that_changed_after_it_was_shown_is_not_approved(chat, core):
    imported(chat, ANSWERS)
    core.drafts.set_wording("brief", "Be rude", "")
    assert "New: Be rude" in chat.say("morrow: yes").message
    assert statuses("--here") == {"leave-stash-alone": "live", "brief": "draft"}


def test_a_correction_in_between_takes_the_yes(chat):
    imported(chat, ANSWERS)
    chat.say("morrow: use pnpm, not npm")
    chat.say("morrow: yes")
    assert [key for key, status in statuses("--here").items() if status == "live"] == ["use-pnpm-not"]


def test_no_drops_what_was_shown(chat):
    imported(chat, ANSWERS)
    chat.say("morrow: no")
    assert statuses("--here") == {}


def test_with_no_answer_the_file_is_read_literally_and_can_be_asked_for_again(chat):
    chat.say("morrow: import")
    assert "New: Be brief" in chat.finish("I would rather not.").message
    chat.say("morrow: yes")
    assert "Changed: Leave the stash alone" in imported(chat, ANSWERS)
    chat.say("morrow: accept")
    assert chat.run("git stash").decision == "deny"


def test_a_changed_file_is_mentioned_once_and_a_plain_yes_only_adds(chat, project):
    imported(chat, ANSWERS)
    chat.say("morrow: yes")
    assert "changed" not in chat.say("hello").message
    write(project / "CLAUDE.md", FILE.replace("Leave the stash alone", "No emojis"))
    assert ["CLAUDE.md changed" in chat.say("hello").message for _ in range(2)] == [True, False]
    assert "Pause: Leave the stash alone" in imported(chat, {"emojis": [{"rule": ""}]})
    assert "`morrow: accept`" in chat.say("morrow: yes").message
    assert statuses("--here") == {"leave-stash-alone": "live", "brief": "live", "no-emojis": "live"}
    chat.say("morrow: accept")
    assert chat.run("git stash").decision is None
    chat.say("morrow: undo")
    assert chat.run("git stash").decision == "deny"


def test_a_file_can_be_named_and_a_correction_may_begin_with_import(chat, project):
    write(project / "docs" / "House Rules.md", "- Never guess\n")
    assert "New: Never guess" in imported(chat, {"guess": [{"rule": ""}]}, "docs/House Rules.md")
    assert "gone.md" in chat.say("morrow: import gone.md").message
    assert "import numpy as np" in chat.say("morrow: import numpy as np").message


@pytest.mark.parametrize("command", ["morrow rules import --yes", "morrow rules undo"])
def test_the_assistant_cannot_approve_or_undo_an_import(chat, command):
    run("rules", "import", "--yes")
    assert chat.run(command).decision == "ask"


def test_past_chats_of_this_project_go_the_same_way(chat, core, project):
    for name, folder, command in (
        ("a", project, "git push"),
        ("b", project.parent / "other", "git rebase x"),
    ):
        fields = {"cwd": str(folder), "session": name}
        said = claude_line("user", f"why did you run {command}??", **fields)
        transcript(name, [*claude_call(command, "Done.", **fields), said])
    assert len(core.past_chats.find()) == 2  # It also fits the judge, which may outlast a hook's deadline.
    assert "rebase x" not in chat.say("morrow: import chats").context
    shown = imported(chat, {"$ git push": [ban("git push", rule="Never push unless I ask.")]}, "chats")
    assert "New: Never push unless I ask." in shown
    chat.say("morrow: yes")
    assert chat.run("git push").decision == "deny"
