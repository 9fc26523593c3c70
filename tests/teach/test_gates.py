import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from morrow_tui.domain import Example, Lesson
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.heads.left_out import left_out_logits
from morrow_tui.lessons.pack_format import read_pack
from morrow_tui.selection.scoring import probability
from morrow_tui.store import weights
from morrow_tui.upkeep.tasks import EXAMPLE_PACK

LESSONS = {lesson.id: lesson for lesson in read_pack(EXAMPLE_PACK)}
GRAMS = LESSONS["grams"]


def report_on(core, examples, **options):
    lesson = replace(GRAMS, examples=tuple(examples))
    return core.packs.import_lessons([lesson], cause="test", **options).outcomes[0].report


def incoherent():
    drawn = random.Random(0).sample(situations(), 16)
    return [*(Example(s.prompts[0], True) for s in drawn), *(e for e in GRAMS.examples if not e.positive)]


def test_a_live_lesson_separates_its_examples_on_the_live_path(taught):
    for example in GRAMS.examples:
        if not example.held_out:
            assert ("grams" in taught.selector.select(example.text).selected) == example.positive, (
                example.text
            )


def test_positives_with_no_common_trigger_are_refused_unless_forced(core):
    refused = report_on(core, incoherent())
    assert refused.separated and not refused.passed
    assert "do not rank above unrelated" in refused.reasons[0]
    forced = report_on(core, incoherent(), force=True)
    assert forced.passed and forced.weak


def test_force_cannot_waive_the_separation_gate(core):
    # Neither the encoder nor the words tell these two apart.
    positive, negative = "Bake a pie for six!", "Bake a pie for six !"
    report = report_on(core, [*GRAMS.examples, Example(positive, True), Example(negative, False)], force=True)
    assert not report.passed
    assert {positive, negative} & {case.text for case in report.misplaced}


def test_held_out_examples_are_never_trained_on(core):
    report = report_on(core, [*GRAMS.examples, Example("zabaglione recipe", True, held_out=True)])
    with core.store.read() as connection:
        terms = weights.get_head(connection, "grams").terms
    assert "zabaglione recipe" in [case.text for case in report.held_out]
    assert "focaccia" in terms and not any("zabaglion" in term for term in terms)


def test_a_pack_without_held_out_examples_is_checked_out_of_fold(core):
    examples = [replace(example, held_out=False) for example in GRAMS.examples]
    report = report_on(core, examples)
    assert report.out_of_fold and report.passed
    assert sorted(case.text for case in report.held_out) == sorted(example.text for example in examples)


def test_too_few_examples_go_live_marked_weak(core):
    report = report_on(core, GRAMS.examples[:2])
    assert report.passed and report.weak
    assert "Too few" in report.reasons[0]


def test_a_head_spells_out_no_word_that_only_a_neighbour_holds(taught):
    with taught.store.read() as connection:
        terms = {name: weights.get_head(connection, name).terms for name in LESSONS}
    assert [name for name in terms if "knex" in terms[name]] == ["migrations"]


@pytest.mark.parametrize(
    ("prompt", "should_fire"),
    [("Something warm for a cold night?", True), ("Give me a recipe for slime", False)],
)
def test_feedback_makes_the_same_prompt_right(taught, prompt, should_fire):
    assert ("grams" in taught.selector.select(prompt).selected) != should_fire
    assert taught.approver.give_feedback("grams", prompt, should_fire=should_fire, cause="test").passed
    assert ("grams" in taught.selector.select(prompt).selected) == should_fire
    assert "grams" in taught.selector.select("Give me a recipe for mushroom soup").selected


def test_one_newton_step_comes_close_to_real_refits():
    chance = np.random.default_rng(0)
    labels = np.arange(60) % 2
    rows = chance.normal(size=(60, 30)) / 4 + 0.1 * labels[:, None]

    def fit(kept):
        return LogisticRegression(tol=1e-8).fit(rows[kept], labels[kept])

    logits = fit(np.arange(60)).decision_function(rows)
    chances = probability(logits)
    estimated = left_out_logits(rows @ rows.T, logits, labels - chances, chances * (1 - chances), [1, 3, 5])
    refitted = [fit(np.arange(60) != at).decision_function(rows[[at]])[0] for at in (1, 3, 5)]
    assert estimated == pytest.approx(refitted, abs=0.02)
    assert logits[[1, 3, 5]] != pytest.approx(refitted, abs=0.1)


def test_a_poor_held_out_result_is_weak_and_says_how_often_it_will_miss(core):
    oblique = ["Something warm tonight?", "I have leeks", "Sunday with the in-laws", "Use up this buttermilk"]
    trained = [example for example in GRAMS.examples if not example.held_out]
    report = report_on(
        core, [*trained, *(Example(text, True, held_out=True) for text in oblique)], force=True
    )
    missed = sum(not case.right for case in report.held_out)
    assert report.weak and missed >= 2
    assert f"Of 4 that it had not seen, it missed {missed}" in report.summary


def test_a_broad_rule_and_its_narrower_siblings_all_go_live(core):
    coding = [s for s in situations() if s.field == "programming"]

    def lesson(name, rule, prompts):
        return Lesson(name, rule, rule, examples=tuple(Example(text, True) for text in prompts))

    pack = [
        lesson("broad", "All code needs comments that say why.", [s.prompts[1] for s in coding[:48:2]]),
        lesson("first", coding[0].corrections[0], coding[0].prompts[:8]),
        lesson("second", coding[0].corrections[1], coding[0].prompts[4:]),
    ]
    assert not core.packs.import_lessons(pack, cause="test").refused
    assert "broad" in core.selector.select("Write a function that merges two sorted lists").selected


def test_a_lesson_with_more_rows_than_suit_a_gram_matrix_is_fitted_alike(core, monkeypatch):
    monkeypatch.setattr("morrow_tui.lessons.heads.example_head._MOST_ROWS_FOR_GRAM", 10)
    assert report_on(core, GRAMS.examples).passed
    assert core.selector.select("Give me a recipe for mushroom soup").selected == ["grams"]
    assert core.selector.select("Why is the sky blue?").scores["grams"] < 0.07
