"""A head's gates, on the real encoder."""

import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from evals import FIXTURES
from morrow_tui.domain import Example, Lesson
from morrow_tui.lessons.bank.situations import situations
from morrow_tui.lessons.heads.gates import NOT_ENGLISH, OFF_TOPIC
from morrow_tui.lessons.heads.linear import Logistic, Prior
from morrow_tui.lessons.pack_format import pack_line, read_pack
from morrow_tui.selection.features import Features
from morrow_tui.store import weights
from morrow_tui.upkeep.tasks import EXAMPLE_PACK
from tests.support.commands import run, run_json
from tests.support.packs import write_pack

TEN = read_pack(FIXTURES / "lessons" / "lessons.jsonl")[:10]
LESSONS = {lesson.id: lesson for lesson in read_pack(EXAMPLE_PACK)}
GRAMS = LESSONS["grams"]


def report_on(core, examples, **options):
    lesson = replace(GRAMS, examples=tuple(examples))
    return core.packs.import_lessons([lesson], cause="test", **options).outcomes[0].report


def incoherent():
    drawn = random.Random(0).sample(situations(), 16)
    return [*(Example(s.prompts[0], True) for s in drawn), *[e for e in GRAMS.examples if not e.positive][:2]]


def test_a_live_lesson_separates_its_examples_on_the_live_path(taught):
    for example in GRAMS.examples:
        if not example.held_out:
            assert ("grams" in taught.selector.select(example.text).selected) == example.positive, (
                example.text
            )


def shuffled(lesson):
    labels = random.Random(0).sample([example.positive for example in lesson.examples], len(lesson.examples))
    pairs = zip(lesson.examples, labels, strict=True)
    return replace(lesson, examples=tuple(replace(example, positive=label) for example, label in pairs))


def test_sound_lessons_pass_and_with_their_labels_shuffled_not_even_force_helps(core):
    for outcome in core.packs.import_lessons([*map(shuffled, TEN)], cause="test", force=True).outcomes:
        assert not outcome.passed and outcome.report.lines[0].verdict == "fail"
        assert outcome.report.misplaced and not any(case.right for case in outcome.report.misplaced)
    assert not core.snapshot().entries
    sound = core.packs.import_lessons(TEN, cause="test").outcomes
    assert all(outcome.passed and not outcome.report.weak for outcome in sound)


def test_a_refusal_shows_the_examples_at_fault_and_tells_a_writer_without_scores(core, tmp_path):
    lesson = shuffled(TEN[0])
    printed = run("import", write_pack(tmp_path, pack_line(lesson)), status=1).stdout
    report = core.catalog.get_draft(lesson.id).report
    worst = report.misplaced[0]
    assert worst.text[:40] in printed and any(worst.text[:40] in line for line in report.failures)
    truth = {example.text: example.positive for example in TEN[0].examples}
    assert sum(truth[case.text] != case.positive for case in report.misplaced[:5]) >= 4
    assert not any("0." in line for line in report.failures)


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


def test_too_few_examples_go_live_untested_and_marked_weak_with_one_step(core):
    report = report_on(core, GRAMS.examples[:2])
    assert report.passed and report.weaknesses == (
        "It learned from only 2 positives, so it will miss other wordings. Add a few more.",
    )
    assert report.lines[1].verdict == "not tested" and "not tested" in report.summary


def test_three_positives_and_four_near_misses_go_live(core):
    few = [replace(lesson, examples=(*lesson.examples[:3], *lesson.examples[-4:])) for lesson in TEN]
    assert not core.packs.import_lessons(few, cause="test").refused


def test_held_out_gives_both_rates_and_no_tick_when_half_of_a_side_is_wrong(core):
    trained = [example for example in GRAMS.examples if not example.held_out]
    recipes = ["Recipe for dal", "How do I bake scones?", "Give me a recipe for ramen"]
    others = ["Why is the sky blue?", "Fix this segfault", "Who won the cup?"]
    unseen = [Example(text, False, held_out=True) for text in recipes + others]
    unseen += [Example(f"A recipe for {dish}", True, held_out=True) for dish in ("flan", "chili", "risotto")]
    line = report_on(core, trained + unseen).lines[1]
    assert (line.verdict, line.text) == ("warn", "misses 0 of 3, wrongly fires on 3 of 6")
    line = report_on(core, [example for example in GRAMS.examples if example.positive]).lines[1]
    assert line.verdict == "warn" and "wrong fires not tested" in line.text


def test_examples_about_something_else_are_a_weakness(core):
    report = report_on(core, LESSONS["migrations"].examples)
    assert report.passed and report.weaknesses == (OFF_TOPIC,)


@pytest.mark.parametrize(
    "correction",
    [
        "Rezepte immer in Gramm angeben",
        "Schreib meine E-Mails bitte immer kurz",
        "réponds toujours avec des grammes",
        "Keine Emojis in Commit-Nachrichten",
        "Ich bin Vegetarier",
        "recetas sin gluten",
    ],
)
def test_a_correction_in_another_language_gets_a_warning_and_no_english_examples(correction):
    taught = run_json("teach", correction, "--yes")
    assert taught["reasons"] == [NOT_ENGLISH] and not (taught["positives"] or taught["topics"])


@pytest.mark.parametrize("correction", ["lactose intolerant btw", "translate my emails into German"])
def test_english_with_rare_words_or_about_a_language_gets_its_trigger(correction):
    taught = run_json("teach", correction, "--yes")
    assert NOT_ENGLISH not in taught["reasons"] and taught["positives"]


def test_a_few_positives_beside_a_topic_are_still_held_out_on_that_topic():
    positives = ("--positive", "add an index on orders.id", "--positive", "index the email column")
    taught = run_json("teach", "create postgres indexes concurrently", "--yes", *positives)
    assert taught["topics"] and "wrongly fires on" in taught["gates"][1]["text"]


def test_a_writers_examples_stand_as_they_are_when_the_head_comes_later(core):
    examples = tuple(replace(example, source="cli:writer") for example in TEN[1].examples)
    draft = core.drafts.create_draft(TEN[1].correction, origin="test", examples=examples, written=True)
    core.approver.approve([draft.id], cause="test", heads_later=True)
    assert core.approver.finish_heads()[draft.id].passed
    lesson = core.catalog.get_lesson(draft.id)
    assert (lesson.examples, lesson.topics) == (examples, ())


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


def test_the_regression_agrees_with_scikit_learn_also_on_rows_left_out():
    chance = np.random.default_rng(0)
    labels, strengths = np.arange(60) % 2.0, chance.uniform(0.5, 2, 60)
    meaning = (chance.normal(size=(60, 30)) / 4 + 0.1 * labels[:, None]).astype(np.float32)
    words = chance.random((60, 80)) * (chance.random((60, 80)) < 0.03)
    rows = Features(meaning, [{f"w{at}": row[at] for at in np.flatnonzero(row)} for row in words])
    matrix = np.hstack([meaning, words])

    def logits(kept):
        model = LogisticRegression(tol=1e-8).fit(matrix[kept], labels[kept], strengths[kept])
        return model.decision_function(matrix)

    regression = Logistic(rows, labels, strengths, Prior(bias=1000))
    own = regression.linear.logits(rows)
    assert own == pytest.approx(logits(np.arange(60)), abs=0.01)
    refitted = [logits(np.arange(60) != at)[at] for at in range(4)]
    assert own[:4] + regression.left_out_shifts(4) == pytest.approx(refitted, abs=0.03)
    assert own[:4] != pytest.approx(refitted, abs=0.1)


def test_a_poor_held_out_result_warns_and_says_how_often_it_missed(core):
    oblique = ["Something warm tonight?", "I have leeks", "Sunday with the in-laws", "Guests at eight, help"]
    trained = [example for example in GRAMS.examples if not example.held_out]
    report = report_on(
        core, [*trained, *(Example(text, True, held_out=True) for text in oblique)], force=True
    )
    missed = sum(case.positive for case in report.held_out_errors)
    assert missed >= 3 and report.lines[1].verdict == "warn"
    assert f"it misses {missed} of 4 and wrongly fires on" in report.summary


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


def test_examples_beyond_what_a_head_needs_are_held_out(core, monkeypatch):
    monkeypatch.setattr("morrow_tui.lessons.heads.material._MOST_OF_A_SIDE", 8)
    report = report_on(core, [replace(example, held_out=False) for example in GRAMS.examples])
    assert report.passed and not report.out_of_fold and len(report.trained) <= 16
    assert len(report.cases) == len(GRAMS.examples)


def test_four_times_the_examples_do_not_widen_a_trigger(core):
    stories = next(
        lesson for lesson in read_pack(FIXTURES / "more" / "chat.jsonl") if lesson.id == "no-moral"
    )
    stories = replace(stories, correction="Never end a story with a moral.", rule="No morals in stories.")
    assert not core.packs.import_lessons([stories], cause="test").refused
    assert core.select("Write a short story about a lost kite").selected == ["no-moral"]
    others = [situation.prompts[0] for situation in situations()[::8] if "stor" not in situation.id]
    assert sum(bool(core.select(prompt).selected) for prompt in others) <= 1


def test_four_times_the_examples_do_not_silence_a_narrow_trigger(core):
    frames = ("set a timer for {}", "start a {} timer", "i need a timer, {}", "put {} on the timer")
    frames += ("count down {} for me", "can you time {}", "make the timer {}", "timer please, for {}")
    spans = [
        f"{number} {unit}" for number in ("two", "5", "ten", "45") for unit in ("minutes", "seconds", "hours")
    ]
    near_misses = ("what time is it", "set an alarm for 7", "how long do eggs boil", "remind me to call Bo")
    positives = [Example(frame.format(span), True) for frame in frames for span in spans]
    quiet, rule = (
        [Example(text, False) for text in near_misses],
        "When I ask for a timer, answer in one word.",
    )
    amounts = {"some": positives[::4], "many": positives}
    pack = [Lesson(name, rule, rule, examples=(*own, *quiet)) for name, own in amounts.items()]
    assert not core.packs.import_lessons(pack, cause="test").refused
    scores = core.selector.select("set my timer").scores
    assert scores["many"] > 0.6 * scores["some"] > 0.3
    assert not core.select("How many seconds are in a leap year?").selected
