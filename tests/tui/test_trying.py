"""Trying a line as it is typed: scores, verdicts, why, what is sent, and weights to act on."""

import math
import re

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.selection.injection import compose
from morrow_tui.tui.home.weights import FOR, highlighted
from morrow_tui.tui.text import figure
from tests.support.packs import EXAMPLES, always, write_pack
from tests.tui.driving import LARGE, open_app
from tests.tui.lessons import FORCE, pinned, stops, teach

COMPOUND = "Write a migration that adds an email column to users. Then write a commit message for this diff."
MIGRATION = "Please write a migration for the orders table"


async def try_as(user, connection):
    await user.press("ctrl+r")
    await user.type(connection, "enter")


def term(text, label):
    return float(re.search(rf"{label} ([+−][\d.]+)", text)[1].replace("−", "-"))


async def test_scores_follow_typing_and_show_the_exact_text_that_is_sent(taught):
    async with open_app(taught, size=LARGE) as user:
        await try_as(user, "local")
        await user.press("escape", "t", *"Greet me")
        assert (
            "would get 1 of 6 rules" in user.boxed("#first") and "Reply with" in user.lines_of("#lessons")[0]
        )

        await user.press("ctrl+u")
        await user.type(COMPOUND)
        selection = taught.selector.select(COMPOUND)
        assert set(selection.selected) >= {"migrations", "commit-style"}
        assert (
            f"would get {len(selection.selected)} of 6 rules" in user.boxed("#first")
            and "●● ." in user.lines_of("#live")[0]
        )
        assert re.findall(r"[━─] (\.\d\d)", user.boxed("#lessons")) == [
            *map(figure, selection.scores.values())
        ]
        assert user.boxed("#first").endswith(" ".join(compose(selection.rules).text.split()))

        assert taught.activity.recent() == [], "half-typed prompts are not logged"
        await user.press("enter")
        assert [(row.source, row.prompt) for row in taught.activity.recent()] == [("app", COMPOUND)]


async def test_why_is_a_sentence_and_the_weights_add_up_and_name_the_nearest_examples(taught):
    expected = taught.inspector.why("commit-style", COMPOUND)
    async with open_app(taught, size=LARGE) as user:
        await user.type(COMPOUND)
        await user.choose("Write commit subjects")
        why, weights = user.boxed("#first"), user.boxed("#second")
    total = term(weights, "=")
    parts = [
        term(weights, name)
        for name in ("bias", "meaning", "words", "partial")
        if re.search(f"{name} [+−]", weights)
    ]
    assert abs(sum(parts) - total) < 0.03
    assert (
        f"Fires at {figure(1 / (1 + math.exp(-total)))}, because this is like “{expected.nearest_positive.text}”"
        in why
    )
    assert f"«{expected.breakdown.view.text}»" in why and "migration" not in expected.breakdown.view.text
    assert re.search(rf"\+ like \S+ {re.escape(expected.nearest_positive.text)}", weights)
    assert re.search(rf"− like \S+ {re.escape(expected.nearest_negative.text)}", weights)


def test_the_words_that_counted_are_marked_where_they_stand(taught):
    prompt = f"\x1b\x07\t{MIGRATION}"
    text = highlighted(prompt, taught.inspector.why("migrations", prompt).breakdown)
    assert "migration" in [text.plain[span.start : span.end] for span in text.spans if span.style == FOR]
    assert "\x1b" not in text.plain


@pytest.mark.parametrize(
    ("score", "shown"), [(0.0, ".00"), (0.5, ".50"), (0.5001, ".51"), (0.4999, ".50"), (1.0, ".99")]
)
def test_a_figure_is_above_the_threshold_only_if_the_lesson_fires(score, shown):
    assert figure(score) == shown


async def test_a_near_miss_is_quiet_whoever_is_sent_it_and_a_false_friend_is_named(taught):
    prompts = [COMPOUND, *(text for lesson in EXAMPLES.values() for text in lesson["negatives"])]
    scores = [
        (prompt, taught.snapshot().entries[name], score, cosine)
        for prompt in prompts
        for name, score in taught.selector.select(prompt).scores.items()
        for cosine in [taught.inspector.cosines(prompt, "")[name]]
    ]
    near, missed, score, _ = next(found for found in scores if 0.07 < found[2] < 0.5)
    alike, friend, _, cosine = next(found for found in scores if found[2] <= 0.5 and found[3] > 0.35)
    async with open_app(taught, size=LARGE) as user:
        await user.type(near)
        await user.choose(missed.rule[:15])
        assert f"○ Quiet at {figure(score)}" in user.boxed("#first") and "might" not in user.text
        await user.press("2")
        assert "A hosted model would get 6 of 6 rules" in user.boxed("#first")

        await user.press("t", "ctrl+u")
        await user.type(alike)
        await user.choose(friend.rule[:15])
        assert f"{cosine:.2f}: a false friend" in user.boxed("#second")


async def test_the_connections_own_budget_is_used_and_what_was_not_sent_is_named(core, tmp_path):
    pack = write_pack(tmp_path, always("brief"), always("long", "Mention the weather. " * 20))
    core.packs.import_pack(pack, cause="test")
    save_settings({"connections.codex.budget": 300})
    async with open_app(core, size=LARGE) as user:
        await user.type("Plan my week")
        await try_as(user, "codex")
        sent = user.boxed("#first")
    assert "Codex would get 1 of 2 rules" in sent and "Not sent: “Mention the weather" in sent
    assert "the budget had no room for it" in sent
    assert f"[{core.snapshot().entries['brief'].tag}] Be brief." in sent


async def test_mending_puts_a_prompt_right_and_the_newest_word_holds(taught):
    prompt = "Get the usual gear ready for the weekend"
    async with open_app(taught) as user:
        await user.type(prompt)
        assert taught.selector.select(prompt).selected == []
        await user.choose("Use pnpm")
        await user.press("+")
        assert "Use pnpm" in user.lines_of("#lessons")[0] and "● Fires at" in user.boxed("#first")
        await user.press("-")
        assert taught.selector.select(prompt).selected == []
    assert pinned(taught.catalog.get_lesson("pnpm")) == {prompt: False}


async def test_a_command_or_a_path_gets_its_verdict_and_one_key_mends_it(core):
    teach(core, "NEVER force push to main")
    teach(core, "never edit files in vendor/")
    async with open_app(core) as user:
        await user.type("vendor/lib.go")
        assert "edit would be stopped by “never edit files in vendor/”" in user.boxed("#first")
        await user.press("ctrl+u")
        await user.type(FORCE)
        assert "command would be stopped by “NEVER force push to main”" in user.boxed("#first")
        assert "■ stops" in user.lines_of("#live")[0] and "NEVER" in user.row_with("■ stops", "#lessons")
        await user.press("enter", "-")
        assert not stops(core, FORCE) and "would be stopped" not in user.text
        await user.press("z")
    assert stops(core, FORCE) and core.activity.recent(steps=True) == []


async def test_a_word_and_an_example_that_push_the_score_are_each_mended_with_a_key(taught):
    def push():
        found = taught.inspector.why("migrations", MIGRATION)
        return {word.text: word.contribution for word in found.breakdown.words}, found.nearest_positive

    before, nearest = push()
    async with open_app(taught, size=LARGE) as user:
        await user.type(MIGRATION)
        await user.click(" table ", within="#second")
        await user.press("-")
        await user.type(" for two at eight", "enter")
        assert push()[0]["table"] < before["table"]
        assert pinned(taught.catalog.get_lesson("migrations")) == {"table for two at eight": False}

        await user.click(nearest.text[:30], within="#second")
        await user.press("d")
        assert nearest not in taught.catalog.get_lesson("migrations").examples
        await user.press("z", "z")
    assert push()[1] == nearest and not pinned(taught.catalog.get_lesson("migrations"))


async def test_an_example_is_flipped_and_a_guard_dropped_from_their_tabs(taught):
    ban = teach(taught, "never force push to main")
    async with open_app(taught) as user:
        await user.choose("Give recipe")
        await user.press("4", "4")
        example = user.app.focused.item
        await user.press("f")
        assert pinned(taught.catalog.get_lesson("grams")) == {example.text: False}
        await user.choose("never force")
        await user.press("5", "5", "v")
        assert "deny on command" in user.text
        await user.press("escape", "d")
        assert "Not enforced" in user.boxed("#second") and not taught.catalog.get_lesson(ban).guards


async def test_the_whole_vector_is_one_key_away_on_a_small_screen(taught):
    weights = taught.inspector.weights_of("migrations")
    async with open_app(taught) as user:
        await user.choose("Give every database")
        await user.press("v")
        shown = user.boxed("Panel")
    assert "migration" in [word.text for word in weights.words_for], "words are spelt out, not left as stems"
    assert weights.words_for[0].text in shown and weights.words_against[0].text in shown
    assert f"norm {weights.norm:.1f} · {weights.parameters:,} parameters" in shown
    assert f"{len(weights.dense):,} weights · encoder builtin" in shown
    assert re.search(r"\+ trained ·+│[·●]*●", shown) and re.search(r"− held out [·○]*○[·○]*│", shown)
