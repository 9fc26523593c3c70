from dataclasses import replace

import pytest

from morrow_tui.common.errors import InputError, NotFoundError
from morrow_tui.common.settings import save_settings
from morrow_tui.models.builtin_files import INFERENCE
from tests.facts.helpers import distilled, id_of, recalled, small_model, stored
from tests.support.commands import run, run_json

OLD, NEW, THIRD = (f"The office printer is a {make}." for make in ("Canon", "Ricoh", "Xerox"))
QUESTION = "Which printer does the office have?"


def remember(core, *texts, **options):
    return [core.memory.remember(text, cause="test", **options) for text in texts]


@pytest.fixture
def unsure(core):
    """With no judge, similar facts are always a doubt."""
    save_settings({"judge_facts": False})
    remember(core, OLD, NEW)
    return core


def test_in_doubt_both_are_kept_the_newer_comes_first_and_the_user_is_asked(unsure):
    assert recalled(unsure, QUESTION) == [NEW, OLD] and recalled(unsure, "Canon") == [OLD, NEW]
    (asked,) = run_json("facts", "questions")
    assert (asked["older"]["text"], asked["fact"]["text"]) == (OLD, NEW)
    assert f"May be replaced by: {NEW}" in run("facts", "show", id_of(unsure, "Canon")).stdout
    assert "morrow facts answer q" in run("facts", "add", THIRD).stdout
    assert recalled(unsure, QUESTION) == [THIRD, NEW, OLD]


def test_a_fact_that_is_said_again_becomes_the_newer(unsure):
    remember(unsure, OLD.rstrip("."))
    assert recalled(unsure, QUESTION) == [OLD, NEW]


@pytest.mark.parametrize(
    ("choice", "current", "history"),
    [("newer", [NEW], [OLD]), ("older", [OLD], [NEW]), ("both", [OLD, NEW], []), ("same", [OLD], [])],
)
def test_each_answer_settles_the_pair_and_loses_no_wording(unsure, choice, current, history):
    (doubt,) = unsure.memory.doubts()
    run("facts", "answer", doubt.id, choice)
    assert (stored(unsure), stored(unsure, "superseded"), unsure.memory.doubts()) == (
        current,
        history,
        [],
    )
    assert recalled(unsure, "Canon") == ([] if choice == "newer" else [OLD])
    assert unsure.memory.details(doubt.older.id).paraphrases == [NEW] * (choice == "same")
    with pytest.raises(NotFoundError):
        unsure.memory.answer(doubt.id, choice, cause="test")


def test_an_answer_must_fit_its_question(unsure):
    with pytest.raises(InputError, match="newer, older, both, same"):
        unsure.memory.answer(unsure.memory.doubts()[0].id, "lesson", cause="test")


def test_a_question_goes_when_a_fact_of_it_is_erased_or_reworded(unsure):
    unsure.memory.edit(id_of(unsure, "Ricoh"), "The kettle is new.", cause="test")
    assert unsure.memory.doubts() == []
    remember(unsure, THIRD)
    unsure.fact_eraser.erase([id_of(unsure, "Xerox")], cause="test")
    assert unsure.memory.doubts() == [] and not unsure.store.integrity_problems()


def test_a_link_brings_no_unapproved_fact_into_a_prompt_and_follows_the_dates(core, tmp_path):
    save_settings({"judge_facts": False})
    distilled(core, tmp_path, f"2026-05-01\nUser: {NEW}", small_model())
    distilled(core, tmp_path, f"2021-05-01\nUser: {OLD}", small_model())
    core.memory.approve([id_of(core, "Canon")], cause="test")
    assert recalled(core, QUESTION) == [NEW, OLD]
    assert recalled(core, "Canon", approved_only=True) == [OLD]


def test_a_judge_that_cannot_be_downloaded_costs_no_fact(core, monkeypatch):
    def offline(*arguments):
        raise OSError("no route")

    absent = replace(INFERENCE, repository="nobody/absent")
    monkeypatch.setattr("morrow_tui.facts.judge.INFERENCE", absent)
    monkeypatch.setattr(type(absent), "_fetch", offline)
    assert not run("facts", "add", OLD).stderr
    assert "Cannot download" in run("facts", "add", NEW).stderr
    assert recalled(core, QUESTION) == [NEW, OLD]


def test_a_fact_that_bears_on_many_requests_is_offered_once_and_becomes_a_draft(core):
    assert "lesson" not in run("facts", "add", "My locker is number 82").stdout
    assert "Make it a lesson?" in run("facts", "add", "I have a nut allergy").stdout
    (doubt,) = core.memory.doubts()
    answered = core.memory.answer(doubt.id, "lesson", cause="test")
    assert core.catalog.get_draft(answered.draft_id).lesson.correction == "I have a nut allergy"
    remember(core, "i have a nut allergy.")
    assert core.memory.doubts() == []
