from collections import Counter

import pytest

from morrow_tui.common.text import canonical
from morrow_tui.lessons.bank.background import background_of
from morrow_tui.lessons.bank.matching import fitting_situations, rank_situations
from morrow_tui.lessons.bank.situations import situations, with_more_examples
from morrow_tui.lessons.bank.topics import topics
from morrow_tui.lessons.bank.vectors import bank_rows, known_vectors
from morrow_tui.models.encoder import PROBE


def test_the_bank_is_wide_and_repeats_no_prompt():
    prompts = Counter(canonical(prompt) for situation in situations() for prompt in situation.prompts)
    assert len({situation.id for situation in situations()}) == len(situations()) >= 250
    assert len(prompts) >= 3000
    assert prompts.most_common(1)[0][1] <= 2


def test_every_situation_has_more_examples_and_none_on_both_sides():
    for situation in map(with_more_examples, situations()):
        assert len(situation.prompts) >= 20 and len(situation.near_misses) >= 12, situation.id
        assert not {*map(canonical, situation.prompts)} & {*map(canonical, situation.near_misses)}


@pytest.mark.parametrize(
    ("correction", "expected"),
    [
        ("use pnpm, not npm", ["installing-javascript-dependencies"]),
        ("keep cover letters under 200 words", ["writing-a-cover-letter"]),
        ("when I want a recipe, count the calories of each portion", ["asking-for-a-recipe"]),
        ("frobnicate via zorp.quux(7)", []),
    ],
)
def test_a_correction_finds_its_situation_or_none(core, correction, expected):
    lesson = core.drafts.create_draft(correction, origin="test").lesson
    assert fitting_situations(rank_situations(lesson, core.embed, background_of(core)))[:1] == expected


def test_topics_name_only_what_the_bank_holds():
    known = {situation.id for situation in situations()}
    assert not known & topics().keys()
    for topic in topics().values():
        assert known >= set(topic.situations)
        assert all(topics().keys() >= set(line.topics) for line in (*topic.prompts, *topic.corrections))


def test_the_shipped_vectors_are_those_of_this_bank_and_encoder(core, tmp_path, monkeypatch):
    encoder, texts = core.encoder(), list(bank_rows())
    monkeypatch.setenv("MORROW_CACHE", str(tmp_path / "empty"))
    shipped = known_vectors(encoder.identity, encoder.embed([PROBE])[0])
    assert shipped is not None, "Run python -m evals.tools.bank_vectors"
    assert (encoder.embed(texts[::2000]) * shipped[::2000]).sum(axis=1).min() > 0.97
