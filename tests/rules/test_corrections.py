import json
import zipfile
from pathlib import Path

import pytest

from evals.benchmarks.rulefiles.corrections import flagged, read_replies
from morrow_tui.common.settings import save_settings
from morrow_tui.domain import Entry
from morrow_tui.projects.rulefiles import chats
from morrow_tui.selection.injection import compose
from tests.hooks.driving import Chat
from tests.rules.files import (
    answering,
    ban,
    chatgpt_chat,
    claude_call,
    claude_chat,
    claude_line,
    transcript,
    write,
)
from tests.support.commands import files_holding, run, run_json
from tests.support.fake_models import FakeModelServer

REJECTED = (
    "The user doesn't want to proceed with this tool use. The tool use was rejected (eg. if it was a file edit, the "
    "new_string was NOT written to the file). To tell you how to proceed, the user said:\n"
)
CHAT = ("Install lodash for the web app", "I ran npm install.", "no, use pnpm not npm")


def kept_of(*said):
    transcript("said", claude_chat(*said))
    return [found["text"] for found in run_json("rules", "find")]


def complaints(project):
    here = {"cwd": str(project)}
    transcript(
        "a",
        [
            claude_line("user", "Fix the rounding in the cart", **here),
            *claude_call("git push origin fix", "Pushed.", **here),
            *claude_call("git status", "Clean.", **here),
            claude_line("user", "why did you push??", **here),
            *claude_call(
                "mv a.py b.py", f"{REJECTED}git mv, so that the history follows", is_error=True, **here
            ),
            claude_line("user", "ok, carry on", **here),
        ],
    )


def test_most_corrections_are_found_and_few_other_replies():
    labelled = read_replies(Path(__file__).parents[2] / "evals" / "fixtures" / "rules" / "chats.txt")
    found = [labelled[at] for at in flagged([reply for _, reply in labelled])]
    right = sum(is_correction for is_correction, _ in found)
    assert right >= 24 and len(found) - right <= 7
    assert (False, "no worries, carry on") in set(labelled) - set(found)


@pytest.mark.parametrize(
    ("message", "kept"),
    [
        ("Thanks. Don’t use `var` in this repo. Now add the login page.", "Don’t use `var` in this repo."),
        ("No! You force-pushed. Never do that again.", "You force-pushed. Never do that again."),
        ("You keep using `any`. Type it properly.", "You keep using `any`. Type it properly."),
    ],
)
def test_only_the_correcting_sentences_are_kept_as_typed(message, kept):
    assert kept_of("Hi", "Hello", message) == [kept]


def test_an_opening_message_counts_only_if_it_is_meant_to_last():
    assert not kept_of("Sort this list, don't use recursion")
    assert kept_of("From now on, don't use recursion")


def test_nothing_but_the_persons_own_words_is_offered():
    order = "No, never use {} again."
    injected = compose([Entry("x", order.format("injections"), "", "live")]).text
    result = [{"type": "tool_result", "content": order.format("results")}]
    transcript(
        "a",
        [
            *claude_chat("Tidy the repo", order.format("answers")),
            claude_line("user", result),
            claude_line("user", f"{injected}\n\nno worries, carry on"),
            claude_line("user", f"<system-reminder>{order.format('reminders')}</system-reminder>go on"),
            claude_line("user", order.format("skills"), isMeta=True),
            claude_line("user", order.format("subagents"), isSidechain=True),
            claude_line("user", order.format("peers"), origin={"kind": "peer"}),
            claude_line("user", f"> {order.format('quotes')}\n\nIs that so?"),
            claude_line("user", order.format("sudo")),
        ],
    )
    assert [found["text"] for found in run_json("rules", "find")] == ["never use sudo again."]


def test_a_correction_becomes_a_draft_of_its_project_with_the_prompt_before_it(project, core):
    transcript("a", claude_chat(*CHAT, cwd=str(project / "web")))
    run("rules", "find", "--yes")
    (draft,) = core.catalog.list_drafts(None)
    assert (draft.lesson.rule, draft.lesson.workspace) == ("use pnpm not npm", str(project))
    assert draft.lesson.texts(positive=True) == [CHAT[0]]
    assert run_json("rules", "find") == []


def test_nothing_is_saved_unless_it_is_picked(terminal, core, home):
    transcript("a", claude_chat(*CHAT, "Done.", "Stop saying quibbit"))
    run("rules", "find", stdin="\n")
    assert not home.exists()
    number = [found["text"] for found in run_json("rules", "find")].index("use pnpm not npm") + 1
    run("rules", "find", stdin=f"7\n{number}\n")
    assert [draft.lesson.rule for draft in core.catalog.list_drafts()] == ["use pnpm not npm"]
    assert files_holding(home, "quibbit") == []


def test_repeats_come_first_and_a_resumed_session_is_no_repeat():
    for name, day in (("a", 1), ("a-resumed", 1), ("b", 2)):
        transcript(name, claude_chat(*CHAT, session=name, timestamp=f"2025-01-0{day}T10:00:00Z"))
    transcript("c", claude_chat("Hi", "Sorry!", "Stop apologising", session="c", timestamp="2025-02-01"))
    assert [(found["text"], found["times"]) for found in run_json("rules", "find")] == [
        ("use pnpm not npm", 2),
        ("Stop apologising", 1),
    ]


def test_a_chatgpt_export_is_read_from_its_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as export:
        export.writestr("conversations.json", json.dumps([chatgpt_chat("a", *CHAT)]))
    [found] = run_json("rules", "find", tmp_path / "export.zip")
    assert [found[key] for key in ("text", "times", "workspace", "prompt")] == [
        "use pnpm not npm",
        1,
        "",
        CHAT[0],
    ]


def test_one_bad_transcript_is_reported_and_the_rest_are_read():
    write(transcript("a", []), b'{"type": "user", "sessionId": "caf\xe9"}\n')
    transcript("b", claude_chat(*CHAT))
    result = run("rules", "find")
    assert "use pnpm not npm" in result.stdout and "a.jsonl, line 1: byte 0xe9" in result.stderr


def test_the_number_kept_in_memory_is_bounded_and_repeats_survive(monkeypatch):
    monkeypatch.setattr(chats, "MAX_KEPT", 5)
    said = ["Never use tabs"] * 2 + [f"Never use tool{number}" for number in range(40)]
    found = kept_of(*(text for correction in said for text in (correction, "OK")))
    assert (len(found), found[0]) == (5, "Never use tabs")


@pytest.mark.parametrize(
    "lead", ["Proofread this leaflet.\n\n", "My notes on Kim:\n- ", "She wrote: ", "```\n"]
)
def test_pasted_orders_are_not_the_users(lead):
    assert kept_of("Hi", "Hello", f"{lead}Never use the lift, always take the stairs.") == []


def test_chats_are_not_sent_to_a_server_that_is_set_as_the_encoder():
    transcript("a", claude_chat(*CHAT))
    with FakeModelServer() as server:
        save_settings({"encoder": "openai:fake", "openai_base_url": f"{server.url}/v1"})
        assert len(run_json("rules", "find")) == 1
        assert server.requests == []


def test_an_empty_export_is_an_error_and_not_a_clean_record(tmp_path):
    assert "holds no messages" in run("rules", "find", write(tmp_path / "a.json", ""), status=1).stderr


@pytest.mark.parametrize(
    ("reply", "warns"),
    [
        ("不对，用 pnpm", True),
        ("нет, use pnpm instead of npm", True),
        ("no, use pnpm 🙂 in the café app", False),
    ],
)
def test_a_reply_in_another_language_draws_a_warning(reply, warns):
    transcript("a", claude_chat("Add axios", "Done.", reply))
    assert ("Not in English" in run("rules", "find").stderr) == warns


def test_complaints_go_to_the_writer_with_what_happened_and_their_offence_is_stopped(
    project, core, large_writer
):
    complaints(project)
    misses = ban("git push --force", rule="Never force push.")
    push, move = (
        ban("git push", rule="Never push unless I ask."),
        ban("mv", stop="mv x y", rule="Move with git mv."),
    )
    server = large_writer(
        answering({"said: why did": [misses], "said: git mv": [move]}), answering({"said: why did": [push]})
    )
    assert len(run_json("rules", "find")) == 2 and server.chats == []
    run("rules", "find", "--yes")
    first, second = (chat["messages"][-1]["content"] for chat in server.chats)
    assert (
        "user: Fix the rounding in the cart\n$ git push origin fix\n$ git status\nThe user said: why did"
        in first
    )
    assert "$ mv a.py b.py\nThe user rejected that call and said: git mv" in first
    assert "Its guards stop none of the recent calls" in second
    assert {draft.lesson.rule for draft in core.catalog.list_drafts(None)} == {push["rule"], move["rule"]}
    run("approve", "--all", "--here")
    chat = Chat(core, folder=project)
    assert [chat.run(call).decision for call in ("git push origin fix", "mv a.py b.py")] == ["deny", "deny"]
    assert run_json("rules", "find") == []


def test_a_message_of_which_the_writer_makes_nothing_is_not_saved_or_sent_again(
    project, core, home, large_writer
):
    complaints(project)
    large_writer({"lessons": []})
    run("rules", "find", "--yes")
    assert core.catalog.list_drafts(None) == [] and run_json("rules", "find") == []
    assert files_holding(home, "why did you") == []


def test_with_no_model_a_complaint_is_never_kept_as_typed(project, core, terminal):
    complaints(project)
    assert "only you or a large --writer" in run("rules", "find", "--yes").stderr
    assert "why did" not in str(core.catalog.list_drafts(None))
    assert "after $ git status" in run("rules", "find", stdin="all\nnever push unless I ask\n").stdout
    assert "never push unless I ask" in [draft.lesson.rule for draft in core.catalog.list_drafts(None)]
