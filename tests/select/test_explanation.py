import pytest

from morrow_tui.selection.explanation import break_down
from morrow_tui.store import weights


@pytest.mark.parametrize(
    "prompt",
    [
        "Book a taxi and give me a recipe for soup",
        "Adapt the recipe for a smaller tin\n```\n200 g flour, 2 eggs, bake for 30 minutes\n```",
    ],
)
def test_bias_meaning_and_words_add_up_to_the_live_score(taught, prompt):
    with taught.store.read() as connection:
        head = weights.get_head(connection, "grams")
    parts, _ = break_down(prompt, taught.selector.read(taught.snapshot().space, prompt), head)
    assert parts.bias + parts.meaning + parts.words_total - parts.view.handicap == pytest.approx(
        parts.logit, abs=1e-4
    )
    assert parts.score == pytest.approx(taught.selector.select(prompt).scores["grams"], abs=1e-5)
    (recipe,) = [word for word in parts.words if word.text == "recipe"]
    assert recipe.contribution > 0
    assert [prompt[start:end] for start, end in recipe.spans] == ["recipe"]
