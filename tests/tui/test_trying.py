"""Live scores, why, weights and feedback."""

import math
import re

from morrow_tui.common.settings import save_settings
from morrow_tui.conversation import scoreboard
from morrow_tui.selection.injection import compose
from morrow_tui.tui.workbench.why import FOR, highlighted
from tests.support.packs import always, write_pack
from tests.tui.driving import SMALL, open_app

COMPOUND = "Write a migration that adds an email column to users. Then write a commit message for this diff."


async def try_as(user, connection):
    await user.press("ctrl+r")
    await user.type(connection)
    await user.press("enter")


def figure(text, label):
    return float(re.search(rf"{label} ([+−][\d.]+)", text)[1].replace("−", "-"))


async def test_scores_follow_typing_and_show_the_exact_injected_text(taught):
    async with open_app(taught, tab="try") as user:
        await try_as(user, "local")
        await user.press("h", "i")
        assert "would get 1 of 6 rules. “Reply with exactly" in user.boxed("#outcome")
        await user.press("ctrl+u")
        await user.type(COMPOUND)
        selection = taught.selector.select(COMPOUND)
        assert set(selection.selected) == {"migrations", "commit-style"}
        assert "would get 2 of 6 rules. 2 apply to it." in user.boxed("#outcome")
        shown = re.findall(r"[━┄│╋]+ (\d\.\d\d)", user.boxed("Scores"))
        assert shown == [f"{score:.2f}" for score in selection.scores.values()]
        assert user.boxed("#injected") == " ".join(compose(selection.rules).text.split())
        assert taught.activity.recent() == [], "half-typed prompts are not logged"

        await user.press("enter")
        assert [(row.source, row.prompt) for row in taught.activity.recent()] == [("app", COMPOUND)]


async def test_why_adds_up_and_names_the_clause_and_the_nearest_examples(taught):
    async with open_app(taught, size=SMALL, tab="try") as user:
        await user.type(COMPOUND)
        await user.press("escape")
        await user.click("Write commit subjects")
        expected = taught.inspector.why("commit-style", COMPOUND)
        assert f"It applies, because this is like “{expected.nearest_positive.text}”" in user.boxed("#why")
        assert not re.search(r"\d", user.boxed("#why"))
        await user.press("ctrl+l")
        why = user.boxed("#why")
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
    text = highlighted(prompt, taught.inspector.why("migrations", prompt).breakdown)
    marked = [text.plain[span.start : span.end] for span in text.spans if span.style == FOR]
    assert "migration" in marked
    assert "\x1b" not in text.plain


async def test_near_misses_false_friends_and_other_connections(taught):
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
        assert "A hosted model would get all 6 rules" in user.boxed("#outcome")
        assert f"{miss.value:.2f} ◐ might apply" in user.boxed("Scores")
        await try_as(user, "local")
        assert f"{miss.value:.2f} ◐ {0.5 - miss.value:.2f} short" in user.boxed("Scores")
        await user.press("ctrl+l", "ctrl+u")
        await user.type(alike)
        assert f"{friend.cosine:.2f} ≈ false friend" in user.boxed("Scores")


async def test_try_uses_the_connections_own_budget_and_says_what_was_not_sent(core, tmp_path):
    pack = write_pack(tmp_path, always("brief"), always("long", "Mention the weather. " * 20))
    core.packs.import_pack(pack, cause="test")
    save_settings({"connections.codex.budget": 300})
    async with open_app(core, size=SMALL, tab="try") as user:
        await user.type("Plan my week")
        await try_as(user, "codex")
        assert "Codex would get 1 of 2 rules" in user.boxed("#outcome")
        assert "▲ no room" in user.row_with("Mention the weather")
        assert "the budget had no room for it" in user.boxed("#injected")
        assert f"[{core.snapshot().entries['brief'].tag}] Be brief." in user.boxed("#injected")


async def test_feedback_puts_a_prompt_right_and_can_be_taken_back(taught):
    prompt = "Get the usual gear ready for the weekend"
    async with open_app(taught, tab="try") as user:
        await user.type(prompt)
        assert taught.selector.select(prompt).selected == []
        await user.click("Use pnpm")
        await user.press("plus")
        assert "● fires" in user.row_with("Use pnpm, not npm. ━")
        await user.press("minus")
        assert taught.selector.select(prompt).selected == []
    pinned = [(e.text, e.positive) for e in taught.catalog.get_lesson("pnpm").examples if e.pinned]
    assert pinned == [(prompt, False)]


async def test_weights_show_words_strip_figures_and_examples_on_a_small_screen(taught):
    weights = taught.inspector.weights_of("migrations")
    async with open_app(taught, size=SMALL, tab="lessons") as user:
        await user.click("Give every database")
        await user.press("w")
        shown = user.boxed("WeightsPanel")
    assert "migration" in [word.text for word in weights.words_for], "words are spelt out, not left as stems"
    assert weights.words_for[0].text in shown
    assert weights.words_against[0].text in shown
    assert f"norm {weights.norm:.1f} · {weights.parameters:,} parameters" in shown
    assert f"{len(weights.dense):,} weights · encoder builtin" in shown
    assert re.search(r"\+ trained ·+│[·●]*●", shown)
    assert re.search(r"− held out [·○]*○[·○]*│", shown)
