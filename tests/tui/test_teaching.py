"""From a correction to a live lesson, by keyboard."""

import json
import os

from morrow_tui.common.settings import load_settings
from morrow_tui.domain import Example, reminding_on
from morrow_tui.lessons.triggers import chosen_ids, describe_trigger
from morrow_tui.tui.teach.welcome import SUGGESTIONS
from tests.support.commands import files_holding
from tests.support.fake_models import Fault
from tests.support.packs import SOURDOUGH
from tests.tui.driving import SMALL, open_app

RECIPES = "when I ask for a recipe, give the quantities in ounces"
REWRITE = {"rule": "Assume rye flour.", "when": "tending a sourdough starter", "always": False}
WRITTEN = {side: SOURDOUGH[side] for side in ("positives", "negatives")}


def only_draft(core):
    (draft,) = core.catalog.list_drafts(None)
    return draft


def sourdough_draft(core):
    examples = [Example(text, side == "positives") for side, texts in WRITTEN.items() for text in texts]
    return core.drafts.create_draft(SOURDOUGH["correction"], origin="app", examples=examples, written=True)


async def test_a_first_run_teaches_pauses_and_erases_with_no_model(core, home, monkeypatch):
    monkeypatch.setenv("PATH", os.devnull)
    async with open_app(core, size=SMALL) as user:
        assert "Correct your assistant once" in user.text
        await user.press("enter")
        assert "correction is empty" in user.toasts

        await user.type(RECIPES)
        await user.press("enter")
        assert "Who writes the examples?" in user.text
        await user.press("enter")
        draft = only_draft(core)
        assert load_settings().writer == "bank"
        assert "from the built-in bank" in user.text
        assert draft.lesson.examples[0].text[:30] in user.text

        await user.press("a")
        assert "It is live" in user.text
        assert core.catalog.gate_reports()[draft.id].summary[:40] in user.boxed("#findings")

        await user.press("t")
        await user.type(prompt := draft.lesson.examples[0].text)
        assert "● fires" in user.row_with("━")
        assert RECIPES in user.boxed("#injected")

        await user.press("escape", "p")
        assert core.selector.select(prompt).selected == []
        assert "‖ paused" in user.boxed("Scores")
        await user.press("p")
        assert core.selector.select(prompt).selected == [draft.id]

        await user.press("x", "enter", "escape")
        assert [entry.id for entry in core.catalog.list_lessons()] == [draft.id]
        await user.press("x", "y")
        assert "No lessons yet" in user.text
        await user.press("1")
        assert "Correct your assistant once" in user.text
    assert files_holding(home, "quantities in ounces") == []


async def test_examples_stream_in_and_escape_keeps_those_that_came(core, server):
    unfinished = json.dumps({"positives": WRITTEN["positives"][:3]})[:-2] + ', "'
    server.script = [REWRITE, Fault(unfinished, end="hang"), WRITTEN]
    async with open_app(core) as user:
        await user.type("for sourdough starters assume rye flour")
        await user.press("enter", wait=False)
        await user.sees(WRITTEN["positives"][2])
        await user.sees("Writing examples with openai:fake-70b")
        assert "Assume rye flour." in user.text
        await user.press("a", wait=False)
        await user.until(lambda: "still being written" in user.toasts)

        await user.press("escape")
        assert server.client_left.wait(20)
        assert len(only_draft(core).lesson.examples) == 3
        await user.click("Go on writing")
        assert WRITTEN["negatives"][1] in user.text
        assert only_draft(core).written


async def test_a_failing_writer_says_why_and_another_can_take_over(core, server):
    server.script = [Fault(status=401, message="bad key")]
    async with open_app(core, size=SMALL) as user:
        await user.type(RECIPES)
        await user.press("enter")
        assert "✗" in user.boxed("#findings")
        assert "key" in user.boxed("#findings")
        await user.press("ctrl+o")
        await user.type("ban")
        await user.press("enter", "m")
        assert only_draft(core).lesson.examples
        assert "✗" not in user.boxed("#findings")


async def test_every_edit_is_saved_and_the_draft_is_back_after_a_quit(core, bank):
    first, second, third = sourdough_draft(core).lesson.examples[:3]
    async with open_app(core) as user:
        await user.press("escape", "d", "p", "enter", "ctrl+u")
        await user.type("My levain smells odd")
        await user.press("enter", "down", "f", "minus")
        await user.type("Starter homes in Leeds")
        await user.press("enter", "e", "ctrl+u", "enter")
        assert "The rule is empty" in user.text
        await user.type("Assume spelt.")
        await user.press("enter", "c")
        await user.type("bread/*.md\nstarter.log")
        await user.press("tab")
        await user.type("feed --now")
        await user.press("enter", "ctrl+q")

    lesson = only_draft(core).lesson
    assert (lesson.rule, reminding_on(lesson.guards, "write"), reminding_on(lesson.guards, "command")) == (
        "Assume spelt.",
        ("bread/*.md", "starter.log"),
        ("feed --now",),
    )
    assert lesson.examples[:2] == (
        Example("My levain smells odd", True, pinned=True),
        Example(third.text, False),
    )
    assert lesson.examples[-1] == Example("Starter homes in Leeds", False)
    assert not {first.text, second.text} & {example.text for example in lesson.examples}
    async with open_app(core, size=SMALL) as user:
        assert "Assume spelt." in user.text
        await user.press("d", "a")
        assert only_draft(core).lesson == lesson, "letters typed at once belong to a new correction"
        await user.press("escape", "x", "y")
        assert core.catalog.list_drafts() == []


async def test_a_standing_constraint_shows_its_topics_and_one_key_widens_or_narrows(core, bank):
    async with open_app(core, size=SMALL) as user:
        await user.type("my daughter has coeliac disease")
        await user.press("enter")
        first = only_draft(core).lesson
        assert describe_trigger(first)[:30] in user.boxed("#wording")
        await user.press("greater_than_sign")
        wider = set(only_draft(core).lesson.topics)
        assert wider > set(first.topics) > set()
        await user.press("less_than_sign")
        assert set(only_draft(core).lesson.topics) < wider

        await user.press("s")
        await user.type("dockerfile")
        await user.press("enter", "escape")
        assert any("docker" in name for name in chosen_ids(only_draft(core).lesson))


async def test_a_correction_without_a_trigger_is_always_on_until_flipped(core, bank):
    async with open_app(core, size=SMALL) as user:
        await user.type("be brief")
        await user.press("enter")
        assert "goes with every prompt" in user.text
        await user.press("w")
        assert not only_draft(core).lesson.always
        await user.press("w", "a")
        assert core.selector.select("Anything at all").selected == ["brief"]


async def test_a_clash_and_the_prompts_it_would_take_are_shown_and_it_can_replace(taught, bank):
    for prompt in ("Give me a recipe for leek soup", "What is the capital of Namibia?"):
        taught.selector.select(prompt, source="proxy")
    async with open_app(taught) as user:
        await user.type("when I ask for a recipe, give recipe quantities in cups, never grams")
        await user.press("enter")
        findings = user.boxed("#findings")
        assert "“Give recipe quantities in grams, never cups”" in findings
        assert "1 of 2 recent prompts: Give me a recipe for leek soup" in findings
        await user.click("Replace the old one")
        assert "It is live, as revision 2" in user.text
    assert "never grams" in taught.catalog.get_lesson("grams").rule
    assert taught.catalog.list_drafts() == []


async def test_a_lesson_taught_in_a_workspace_stays_there_unless_moved(core, bank):
    async with open_app(core) as user:
        await user.press("ctrl+g")
        await user.type("kitchen")
        await user.press("enter")
        await user.type("be brief")
        await user.press("enter")
        assert only_draft(core).lesson.workspace == "kitchen"


def test_the_corrections_that_the_first_screen_suggests_go_live_with_no_model(core):
    drafts = [core.drafts.create_draft(text, origin="app").id for text in SUGGESTIONS]
    core.teacher.write_queue(drafts)
    assert [outcome.passed for outcome in core.approver.approve(drafts, cause="app")] == [True] * len(drafts)
