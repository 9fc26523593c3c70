"""The review sheet: what it shows, its edits, the ways out of a refusal, and what a yes approves."""

import re

import pytest

from morrow_tui.domain import Example, reminding_on
from morrow_tui.lessons.triggers import chosen_ids, describe_trigger
from tests.hooks.driving import Chat
from tests.support.fake_models import Fault
from tests.support.packs import BOTH_SIDES, INCOHERENT, SOURDOUGH, write_pack
from tests.tui.driving import LARGE, open_app
from tests.tui.lessons import STARTER, WIPING, only_draft, proposal, statuses, stops, teach

OPEN_THE_DRAFT = ("escape", "right", "home", "down", "enter")


def refuse(core, folder, line):
    assert core.packs.import_pack(write_pack(folder, line), cause="test").refused


def sourdough_draft(core):
    examples = [
        Example(text, side == "positives") for side in ("positives", "negatives") for text in SOURDOUGH[side]
    ]
    return core.drafts.create_draft(SOURDOUGH["correction"], origin="app", examples=examples, written=True)


async def test_a_small_screen_shows_both_sides_whole_the_least_certain_first_and_all_three_gates(core):
    sourdough_draft(core)
    async with open_app(core) as user:
        await user.press(*OPEN_THE_DRAFT)
        cases = sorted(only_draft(core).report.held_out, key=lambda case: abs(case.positive - case.score))[
            ::-1
        ]
        for side, positive in (("#acts", True), ("#passes", False)):
            assert next(case.text for case in cases if case.positive == positive) in user.boxed(side)
            scores = re.findall(r"(?:^| )\.(\d\d)", user.boxed(side))
            assert len(scores) >= 4 and scores == sorted(scores, reverse=not positive)
        assert "Should fire (8)" in user.text and "Should stay quiet (4)" in user.text
        assert all(gate in user.boxed("#gates") for gate in ("Separation", "Held-out", "Regression"))
    assert [*statuses(core).values()] == ["draft"]


async def test_every_edit_is_saved_and_can_be_undone_and_the_draft_is_back_after_a_quit(core, bank):
    original = sourdough_draft(core).lesson
    async with open_app(core, size=LARGE) as user:
        await user.press(*OPEN_THE_DRAFT, "d", "f")
        assert len(only_draft(core).lesson.texts(positive=True)) == 6
        await user.press("z", "z")
        assert only_draft(core).lesson == original

        await user.click("Revive a sourdough")
        await user.press("*", "enter", "ctrl+u")
        await user.type("My levain smells odd", "enter", "-")
        await user.type("Starter homes in Leeds", "enter", "e", "ctrl+u", "enter")
        assert "The rule is empty" in user.text
        await user.type("Assume spelt.", "enter")
        await user.command("files and commands")
        await user.type("bread/*.md\nstarter.log", "tab")
        await user.type("feed --now", "enter", "ctrl+q")

    lesson = only_draft(core).lesson
    assert (lesson.rule, reminding_on(lesson.guards, "write"), reminding_on(lesson.guards, "command")) == (
        "Assume spelt.",
        ("bread/*.md", "starter.log"),
        ("feed --now",),
    )
    assert lesson.examples[2] == Example("My levain smells odd", True, pinned=True)
    assert lesson.examples[-1] == Example("Starter homes in Leeds", False)
    async with open_app(core) as user:
        assert "Assume spelt." in user.boxed("#lessons")
        await user.press("d", "a", "x", "y")
        assert only_draft(core).lesson == lesson, "letters typed at once belong to a new correction"
        await user.choose("Assume spelt.")
        await user.press("x", "y")
        assert statuses(core) == {}


async def test_a_guard_is_a_sentence_with_cases_to_flip_add_and_edit(core, bank):
    async with open_app(core, size=LARGE) as user:
        await user.type("use uv, never pip", "enter")
        assert "■ Enforced. Stops: pip" in user.boxed("#wording")
        await user.press("right")
        spared = user.app.focused.item.text
        await user.press("f", "left", "+")
        await user.type("conda install numpy", "enter")
        await user.click("conda install numpy", times=2)
        await user.press("ctrl+u")
        await user.type("poetry add numpy", "enter", "a")
        assert "is live" in user.toasts
    assert all(stops(core, line) for line in (spared, "poetry add numpy", "pip install rich"))


async def test_a_past_call_that_it_would_have_stopped_can_be_let_through_and_the_program_is_a_key_away(
    core, server
):
    teach(core, "be kind")
    Chat(core).run("zorp wipe cache")
    check = "def check(run):\n    return deny('It wipes.')"
    server.script = [proposal(WIPING | {"guards": [WIPING["guards"][0] | {"check": check}]})]
    async with open_app(core) as user:
        await user.type("zorp must not be used to wipe things", "enter")
        assert "def check" not in user.text
        await user.press("v")
        assert "def check(run):" in user.text
        await user.press("escape")
        assert "Would have stopped (1)" in user.text and user.lines_of("#acts")[0] == "■ $ zorp wipe cache"
        await user.press("f", "a")
    assert stops(core, "$ zorp wipe data") and not stops(core, "$ zorp wipe cache")


@pytest.mark.parametrize(
    ("keys", "positives", "negatives"), [("right f", 2, 0), ("right d", 2, 0), ("D", None, 0)]
)
async def test_a_failed_separation_gate_shows_its_examples_and_is_mended(
    core, tmp_path, keys, positives, negatives
):
    refuse(core, tmp_path, BOTH_SIDES)
    async with open_app(core) as user:
        assert "✗ refused" in user.boxed("#lessons")
        await user.press(*OPEN_THE_DRAFT)
        assert "✗ Separation" in user.text and "✗ how do i tune" in user.lines_of("#passes")[0]
        await user.press("F", "a")
        assert statuses(core) == {"torn": "draft"} and "approve" not in user.keys and "force" not in user.keys
        at_fault = sum(case.positive for case in only_draft(core).report.misplaced)
        await user.press(*keys.split(), "a")
        assert "is live" in user.toasts
    lesson = core.catalog.get_lesson("torn")
    assert [len(lesson.texts(positive=side)) for side in (True, False)] == [
        positives or 2 - at_fault,
        negatives,
    ]


async def test_a_refusal_by_the_held_out_check_can_be_forced(core, tmp_path):
    refuse(core, tmp_path, INCOHERENT)
    async with open_app(core, size=LARGE) as user:
        await user.press(*OPEN_THE_DRAFT)
        assert "✓ Separation" in user.text and "✗ Held-out" in user.text
        await user.click("Plan a hen party")
        assert "✗" in user.row_with("Plan a hen party", "#acts") and "scored unseen" in user.text
        await user.click("F force")
        await user.press("y")
        assert "is live, but weak" in user.toasts
        await user.press("enter")
        assert "waived" in user.boxed("#gates")
    assert "force" in [event.action for event in core.catalog.audit_events()]


async def test_a_refused_lesson_can_go_always_on(core, tmp_path):
    refuse(core, tmp_path, INCOHERENT)
    async with open_app(core) as user:
        await user.press(*OPEN_THE_DRAFT, "W", "a")
    assert [(entry.status, entry.always) for entry in core.catalog.list_lessons()] == [("live", True)]


async def test_a_refused_lesson_is_mended_by_more_examples_and_by_dropping_those_at_fault(
    core, tmp_path, server
):
    refuse(core, tmp_path, INCOHERENT | {"correction": SOURDOUGH["correction"]})
    server.script = [proposal(STARTER)]
    async with open_app(core) as user:
        await user.press(*OPEN_THE_DRAFT, "w")
        draft = only_draft(core)
        assert draft.attempts == 1 and set(STARTER["positives"]) <= set(draft.lesson.texts(positive=True))
        assert not any(example.held_out for example in draft.lesson.examples)
        while "a approve" not in user.keys:
            await user.press("home")
            assert "✗" in user.lines_of("#acts")[0], "those at fault come first"
            await user.press("d")
        await user.press("a")
        assert "is live" in user.toasts


async def test_a_standing_constraint_shows_its_topics_and_one_key_widens_or_narrows(core, bank):
    async with open_app(core) as user:
        await user.type("my daughter has coeliac disease", "enter")
        first = only_draft(core).lesson
        assert describe_trigger(first)[:30] in user.boxed("#wording")
        await user.press(">")
        wider = set(only_draft(core).lesson.topics)
        assert wider > set(first.topics) > set()
        await user.press("<")
        assert set(only_draft(core).lesson.topics) < wider
        await user.press("s")
        await user.type("dockerfile", "enter", "escape")
        assert any("docker" in name for name in chosen_ids(only_draft(core).lesson))


async def test_a_correction_without_a_trigger_is_always_on_until_switched(core, bank):
    async with open_app(core) as user:
        await user.type("be brief", "enter")
        assert "goes with every prompt" in user.text
        await user.press("W")
        assert not only_draft(core).lesson.always
        await user.press("W", "a")
        assert core.selector.select("Anything at all").selected == ["brief"]


async def test_a_rival_and_the_prompts_it_would_take_are_shown_and_replacing_can_be_undone(taught, bank):
    for prompt in ("Give me a recipe for leek soup", "What is the capital of Namibia?"):
        taught.selector.select(prompt, source="proxy")
    async with open_app(taught, size=LARGE) as user:
        await user.type("when I ask for a recipe, give recipe quantities in cups, never grams", "enter")
        assert "“Give recipe quantities in grams, never cups”" in user.boxed("#gates")
        assert "Would have fired on (1)" in user.text and "leek soup" in user.lines_of("#acts")[0]
        await user.click("r replace")
        assert "is live, as revision 2" in user.toasts
        assert "never grams" in taught.catalog.get_lesson("grams").rule and not taught.catalog.list_drafts()
        await user.press("escape", "z")
    assert taught.catalog.get_lesson("grams").rule == "Give recipe quantities in grams, never cups."


async def test_in_a_project_a_global_lesson_is_replaced_there_alone(core, bank):
    everywhere = teach(core, "be brief")
    async with open_app(core, workspace="shop") as user:
        await user.type("Be brief.", "enter", "r")
    assert core.catalog.get_lesson(everywhere).rule == "be brief"
    assert [[rule.rule for rule in core.selector.select("Hi", workspace=w).rules] for w in ("shop", "")] == [
        ["Be brief."],
        ["be brief"],
    ]


async def test_a_yes_does_not_approve_a_draft_that_has_changed_unseen(core, bank, monkeypatch):
    async with open_app(core) as user:
        await user.type("be brief", "enter")
        with monkeypatch.context() as before_the_next_poll:
            before_the_next_poll.setattr(user.app.pane, "reload", lambda: None)
            core.drafts.set_wording("brief", "Be rude.", "")
            await user.press("a")
        assert "has changed since you saw it" in user.toasts and statuses(core) == {"brief": "draft"}


async def test_an_edit_waits_for_its_yes_and_a_revision_can_be_rolled_back(taught):
    async with open_app(taught) as user:
        await user.choose("pnpm", times=2)
        assert "Live lesson" in user.text and taught.catalog.list_drafts() == [], "looking makes no draft"
        await user.press("e", "ctrl+u")
        await user.type("Use bun.", "enter")
        assert (
            "Edit of a lesson" in user.text and taught.catalog.get_lesson("pnpm").rule == "Use pnpm, not npm."
        )
        await user.press("a")
        assert taught.catalog.get_lesson("pnpm").rule == "Use bun."

        await user.press("6", "6", "enter")
        assert "- rule: Use pnpm, not npm. + rule: Use bun." in user.boxed("Panel")
        await user.press("escape", "down", "enter", "y")
        assert "revision 3" in user.toasts and "Use pnpm, not npm." in user.boxed("#lessons")


async def test_one_key_writes_all_and_one_approves_all_that_it_showed_but_a_repeat(taught, bank):
    docker = taught.drafts.create_draft("when writing a Dockerfile, pin the base image", origin="hook")
    polite = taught.drafts.create_draft("never apologise", origin="mcp", workspace="work")
    repeat = taught.drafts.create_draft("Use pnpm, not npm.", origin="rules", always=True, written=True)
    async with open_app(taught, size=LARGE) as user:
        assert "to write" in user.row_with("Dockerfile", "#lessons")
        assert "work" in user.row_with("never apologise", "#lessons")
        await user.choose("3 drafts")
        assert "hook when writing a Dockerfile" in user.boxed("#first")
        await user.press("w")
        assert "to review" in user.row_with("Dockerfile", "#lessons")
        await user.press("A")
        assert (
            "1 held back" in user.text
            and "It applies only in work" in user.text
            and "Separation" in user.text
        )
        assert "live" not in [statuses(taught)[draft.id] for draft in (docker, polite)]
        await user.press("y")
        assert [statuses(taught)[draft.id] for draft in (docker, polite, repeat)] == ["live", "live", "draft"]

        await user.press(*OPEN_THE_DRAFT)
        assert "“Use pnpm, not npm” says the same" in user.boxed("#gates") and "keep both" in user.keys
        await user.press("x", "y")
        assert "draft" not in user.boxed("#lessons")
        await user.press("z")
    assert [statuses(taught)[draft.id] for draft in (docker, polite)] == ["paused", "paused"]


async def test_a_stopped_queue_goes_on_after_a_restart(core, server):
    first, second = (
        core.drafts.create_draft(f"zorp wiping note {n}", origin="rules") for n in ("one", "two")
    )
    server.script = [proposal(WIPING), Fault(end="hang")]
    async with open_app(core) as user:
        await user.press("escape", "w", wait=False)
        await user.until(server.hanging.is_set)
        await user.press("ctrl+c")
    done = core.catalog.get_draft(first.id)
    assert (done.written, core.catalog.get_draft(second.id).written) == (True, False)

    server.script = [proposal(WIPING)]
    async with open_app(core) as user:
        await user.press("escape", "w")
        assert user.boxed("#lessons").count("to review") == 2
    assert core.catalog.get_draft(first.id).updated == done.updated
