"""From a correction to a live lesson: the first run, the writer, and what a correction takes along."""

import os
import threading

import pytest

from morrow_tui.common.settings import load_settings, save_settings
from morrow_tui.models import discovery
from morrow_tui.tui.home.lessons import SUGGESTIONS
from tests.hooks.driving import Chat
from tests.support.commands import files_holding
from tests.support.fake_models import FakeModelServer, Fault
from tests.tui.driving import LARGE, SMALL, open_app
from tests.tui.lessons import STARTER, WIPING, only_draft, proposal, statuses, stops, teach

RECIPES = "when I ask for a recipe, give the quantities in ounces"


@pytest.mark.parametrize("size", [SMALL, LARGE])
async def test_a_first_run_teaches_watches_pauses_and_erases_with_no_model(core, home, monkeypatch, size):
    monkeypatch.setenv("PATH", os.devnull)
    async with open_app(core, size=size) as user:
        assert "Correct your assistant once" in user.text
        await user.press("enter")
        assert "correction is empty" in user.toasts
        await user.type(RECIPES, "enter")
        assert "Who writes your lessons?" in user.text and "Nothing leaves this machine" in user.text
        await user.press("enter")
        draft = only_draft(core)
        assert load_settings().writer == "bank"
        assert "written by the bank" in user.text and "Not enforced" in user.text
        assert draft.report.rates in user.boxed("#gates") and "✓ Separation" in user.text

        await user.press("a")
        assert "is live" in user.toasts
        Chat(core).say(prompt := draft.lesson.examples[0].text)
        await user.looks_again()
        assert "● ." in user.row_with(prompt[:15], "#live") and "● Fires at" in user.boxed("#first")

        await user.press("escape", "p")
        assert core.selector.select(prompt).selected == []
        assert "‖" in user.row_with("paused", "#lessons")
        await user.press("p")
        assert core.selector.select(prompt).selected == [draft.id]

        await user.press("x", "enter", "escape")
        assert statuses(core) == {draft.id: "live"}
        await user.press("x", "y")
        assert "Correct your assistant once" in user.text
    assert files_holding(home, "quantities in ounces") == []


async def test_the_first_run_recommends_the_best_writer_and_says_who_gets_what_and_bills_it(
    core, monkeypatch
):
    monkeypatch.setattr(discovery.shutil, "which", lambda name: name == "claude")
    async with open_app(core) as user:
        await user.type("be brief", "enter")
        assert user.lines_of("Table")[0].startswith("cli:claude ★ recommended · hosted")
        assert "what it answers and an outline of the project are sent" in user.boxed("#about")
        assert "through Claude Code, billed to" in user.boxed("#about")
        await user.press("down")
        assert "Nothing leaves this machine, and nothing is billed" in user.boxed("#about")
        assert "…" not in user.boxed("Table")
        await user.press("escape")
        assert "not written yet" in user.text and "w write" in user.keys
    assert load_settings().writer == ""


async def test_a_remote_endpoint_is_asked_for_its_models_once_it_is_chosen(core, monkeypatch):
    monkeypatch.setattr(discovery, "is_local", lambda url: False)
    with FakeModelServer() as server:
        save_settings({"openai_base_url": f"{server.url}/v1"})
        async with open_app(core) as user:
            await user.press("ctrl+o")
            assert "for its models" in user.text and not server.requests
            await user.type("openai:", "enter", "enter")
    assert load_settings().writer == "openai:fake:latest"


async def test_the_writers_step_is_named_and_it_can_be_stopped_and_set_to_work_again(core, server):
    server.script = [Fault(end="hang"), proposal(STARTER)]
    async with open_app(core) as user:
        await user.type("for sourdough starters assume rye flour", "enter", wait=False)
        await user.until(lambda: server.hanging.is_set() and "fake-70b is writing the lesson" in user.text)
        await user.press("ctrl+c")
        assert server.client_left.wait(20) and not only_draft(core).written
        await user.click("w write")
        assert "Assume rye flour." in user.text and "written by openai:fake-70b" in user.text
        assert "from openai:fake-70b" in user.text and only_draft(core).written


@pytest.mark.parametrize(
    ("lesson", "status"), [(WIPING, "live"), (WIPING | {"allow": ["$ zorp wipe b"]}, "draft")]
)
async def test_a_yes_while_the_writer_works_holds_only_if_the_gates_pass(core, server, lesson, status):
    may_answer = threading.Event()
    server.script = [lambda body: may_answer.wait(60) and proposal(lesson)]
    async with open_app(core) as user:
        await user.type("zorp must not be used to wipe things", "enter", wait=False)
        await user.sees("is writing the lesson")
        await user.press("a", wait=False)
        assert "if the gates pass" in user.boxed("#gates") and "live" not in statuses(core).values()
        may_answer.set()
        await user.settle()
        assert ("was not approved. The gates refused it" in user.toasts) == (status == "draft")
        assert user.app.page == ("Home" if status == "live" else "Review")
    assert [*statuses(core).values()] == [status]


async def test_a_failing_writer_says_why_and_another_can_take_over(core, server):
    server.script = [Fault(status=401, message="bad key")]
    async with open_app(core) as user:
        await user.type(RECIPES, "enter")
        assert "✗" in user.boxed("#gates") and "key" in user.boxed("#gates")
        await user.press("ctrl+o")
        await user.type("ban", "enter", "w")
        assert only_draft(core).lesson.examples and "✗" not in user.boxed("#gates")


async def test_two_rules_in_one_correction_are_reviewed_one_after_the_other(core, server):
    server.script = [proposal(WIPING, {"rule": "Be brief."})]
    async with open_app(core) as user:
        await user.type("zorp must not be used to wipe things, and talk less", "enter")
        assert "1 more after it" in user.text and "Never wipe with zorp." in user.text
        await user.press("a")
        assert "Be brief." in user.boxed("#wording") and sorted(statuses(core).values()) == ["draft", "live"]
        await user.press("a")
        assert user.app.page == "Home"
    assert [*statuses(core).values()] == ["live", "live"]


async def test_a_correction_on_a_call_takes_it_along_and_must_stop_it(core, server):
    teach(core, "be kind")
    chat = Chat(core)
    chat.say("Free some disk space")
    chat.run("zorp wipe /data")
    server.script = [proposal(WIPING)]
    async with open_app(core) as user:
        await user.press("escape", "c")
        assert "about $ zorp wipe /data" in user.text
        await user.type("why did you do that??", "enter")
        sent = str(server.chats[0]["messages"])
        assert "$ zorp wipe /data" in sent and "Free some disk space" in sent
        assert "About $ zorp wipe /data" in user.boxed("#wording")
        assert "Would have stopped (1)" in user.text and "1 of 1 past call" in user.boxed("#gates")
        await user.press("a")
        assert "■ stops" in user.row_with("Never wipe", "#lessons")
    assert stops(core, "$ zorp wipe /data", "/somewhere")


async def test_a_correction_on_a_reply_takes_it_along_and_a_plain_one_takes_nothing(core, server):
    teach(core, "be kind")
    chat = Chat(core)
    chat.say("Tell the school that we are late")
    chat.finish("Dear Mr Jones, with the deepest regret")
    server.script = [proposal({"rule": "Keep notes short."})]
    async with open_app(core) as user:
        await user.press("escape", "c")
        await user.type("no, shorter than that", "enter", "escape")
        assert "deepest regret" in str(server.chats[-1]) and "Tell the school" in str(server.chats[-1])
        await user.press("right", "c")
        await user.type("talk less", "enter")
        assert "deepest regret" not in str(server.chats[-1])


async def test_a_row_that_is_deleted_while_it_is_being_corrected_reaches_no_writer(core, server):
    teach(core, "be kind")
    Chat(core).run("zorp wipe /private")
    server.script = [proposal({"rule": "Be brief."})]
    async with open_app(core) as user:
        await user.press("escape", "c")
        core.activity.delete(None)
        await user.looks_again()
        await user.type("talk less", "enter")
    assert server.chats and "/private" not in str(server.chats)


async def test_a_correction_on_a_prompt_must_fire_on_it(taught, bank):
    taught.selector.select("Plan three days in Lisbon", source="proxy")
    async with open_app(taught) as user:
        await user.press("escape", "c")
        assert "about Plan three days in Lisbon" in user.text
        await user.type("I travel by train", "enter")
    first = only_draft(taught).lesson.examples[0]
    assert (first.text, first.positive, first.pinned) == ("Plan three days in Lisbon", True, True)


async def test_a_complaint_with_no_model_is_answered_with_a_question(core, bank):
    async with open_app(core) as user:
        await user.type("why did you do that??", "enter")
        assert "What should the rule be?" in user.text and statuses(core) == {}
        await user.press("ctrl+u")
        await user.type("never force push to main", "enter", "a")
    assert [*statuses(core).values()] == ["live"]


async def test_a_command_is_not_taught_by_a_stray_enter(core, bank):
    async with open_app(core) as user:
        await user.type("git push --force is banned", "enter")
        assert statuses(core) == {}
        await user.press("t", "ctrl+t")
    assert only_draft(core).lesson.correction == "git push --force is banned"


async def test_a_lesson_taught_in_a_workspace_stays_there(core, bank):
    async with open_app(core) as user:
        await user.press("ctrl+g")
        await user.type("kitchen", "enter")
        await user.type("be brief", "enter")
        assert "Draft · only in kitchen" in user.text
    assert only_draft(core).lesson.workspace == "kitchen"


def test_the_corrections_that_the_first_screen_suggests_go_live_with_no_model(core):
    drafts = [draft.id for text in SUGGESTIONS for draft in core.teacher.teach(text, origin="app")]
    assert [outcome.passed for outcome in core.teacher.approve(drafts, cause="app")] == [True] * len(
        SUGGESTIONS
    )
