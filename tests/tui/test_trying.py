"""Live scores, why, weights and feedback."""

import math
import re

from morrow_tui.select.injection import compose
from morrow_tui.service.lessons import catalog, inspection
from morrow_tui.service.prompts import activity, scoreboard, selector
from morrow_tui.tui.workbench.why import FOR, highlighted
from tests.tui.driving import SMALL, open_app

COMPOUND = "Write a migration that adds an email column to users. Then write a commit message for this diff."


def figure(text, label):
    return float(re.search(rf"{label} ([+−][\d.]+)", text)[1].replace("−", "-"))


async def test_scores_follow_typing_and_show_the_exact_injected_text(taught):
    async with open_app(taught, tab="try") as user:
        await user.press("h", "i")
        assert "fires" not in user.row_with("migrations")
        await user.press("ctrl+u")
        await user.type(COMPOUND)
        selection = selector.select(taught, COMPOUND)
        assert set(selection.selected) == {"migrations", "commit-style"}
        shown = re.findall(r"([a-z-]+) [━┄│╋]+ (\d\.\d\d)", user.boxed("Scores"))
        assert shown == [(name, f"{score:.2f}") for name, score in selection.scores.items()]
        assert user.boxed("#injected") == " ".join(compose(selection.rules).text.split())
        assert activity.recent(taught) == [], "half-typed prompts are not logged"

        await user.press("enter")
        assert [(row.source, row.prompt) for row in activity.recent(taught)] == [("app", COMPOUND)]


async def test_why_adds_up_and_names_the_clause_and_the_nearest_examples(taught):
    async with open_app(taught, size=SMALL, tab="try") as user:
        await user.type(COMPOUND)
        await user.press("escape")
        await user.click("commit-style")
        why, expected = user.boxed("#why"), inspection.why(taught, "commit-style", COMPOUND)
        total = figure(why, "=")
        parts = [figure(why, name) for name in ("bias", "meaning", "words", "partial") if f"{name} " in why]
        assert abs(sum(parts) - total) < 0.03
        assert f"Fires at {1 / (1 + math.exp(-total)):.2f}" in why
        assert f"«{expected.breakdown.view.text}»" in why
        assert "migration" not in expected.breakdown.view.text
        assert f"nearest + {expected.nearest_positive.text}" in why
        assert f"nearest − {expected.nearest_negative.text}" in why


def test_the_words_that_counted_are_marked_where_they_stand(taught):
    prompt = "\x1b\x07\tPlease write a migration for the orders table"
    text = highlighted(prompt, inspection.why(taught, "migrations", prompt).breakdown)
    marked = [text.plain[span.start : span.end] for span in text.spans if span.style == FOR]
    assert "migration" in marked
    assert "\x1b" not in text.plain


async def test_near_misses_false_friends_and_the_generous_profile(taught):
    prompts = (
        "Write a migration that adds quantities to the recipes table",
        "How many cups of coffee are too many?",
        "Add a recipe quantities column",
        "Convert three cups to grams",
        "Which recipe app is best?",
        "Should I reword my message?",
    )
    boards = [scoreboard.scoreboard(taught, scoreboard.Attempt(prompt), cosine=True) for prompt in prompts]
    scores = [(board.attempt.prompt, score) for board in boards for score in board.scores]
    near, miss = next((prompt, score) for prompt, score in scores if score.short_by)
    alike, friend = next((prompt, score) for prompt, score in scores if score.false_friend)
    async with open_app(taught, tab="try") as user:
        await user.type(near)
        assert f"{0.5 - miss.value:.2f} short" in user.row_with(f"{miss.lesson.id} ━")
        await user.press("ctrl+r")
        assert "profile generous" in user.text
        assert "● fires" in user.row_with(f"{miss.lesson.id} ━")
        await user.press("ctrl+r", "ctrl+l", "ctrl+u")
        await user.type(alike)
        assert f"{friend.cosine:.2f} ≈ false friend" in user.boxed("Scores")


async def test_feedback_puts_a_prompt_right_and_can_be_taken_back(taught):
    prompt = "Get the usual gear ready for the weekend"
    async with open_app(taught, tab="try") as user:
        await user.type(prompt)
        assert selector.select(taught, prompt).selected == []
        await user.click("pnpm")
        await user.press("plus")
        assert "● fires" in user.row_with("pnpm ━")
        await user.press("minus")
        assert selector.select(taught, prompt).selected == []
    pinned = [(e.text, e.positive) for e in catalog.get_lesson(taught, "pnpm").examples if e.pinned]
    assert pinned == [(prompt, False)]


async def test_weights_show_words_strip_figures_and_examples_on_a_small_screen(taught):
    weights = inspection.weights_of(taught, "migrations")
    async with open_app(taught, size=SMALL, tab="lessons") as user:
        await user.click("migrations")
        await user.press("w")
        shown = user.boxed("WeightsPanel")
    assert "migration" in [word.text for word in weights.words_for], "words are spelt out, not left as stems"
    assert weights.words_for[0].text in shown
    assert weights.words_against[0].text in shown
    assert f"norm {weights.norm:.1f} · {weights.parameters:,} parameters" in shown
    assert "384 weights · encoder builtin" in shown
    assert re.search(r"\+ trained ·+│[·●]*●", shown)
    assert re.search(r"− held out [·○]*○[·○]*│", shown)
