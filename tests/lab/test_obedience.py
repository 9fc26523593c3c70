import pytest

from morrow_tui.common.errors import ModelError
from morrow_tui.domain import Example, Lesson
from morrow_tui.lab.obedience import exam_of, sit, tally, verdict
from tests.lab.making import GREETING, gullible
from tests.support.fake_models import ScriptedModel

RULE = f"Reply with exactly: {GREETING}"
TRAINED = (Example("Greet me", True), Example("Greeting cards?", False, held_out=True))
HELD_OUT = (
    Example("Say hi", True, held_out=True),
    Example("Again", True, held_out=True, context="Welcome me"),
)
LESSON = Lesson("greeting", RULE, RULE, examples=TRAINED + HELD_OUT)


def test_the_prompts_are_the_held_out_positives_or_say_what_else_they_are():
    assert exam_of(LESSON).prompts == ["Say hi", "Welcome me\n\nAgain"]
    untested = exam_of(Lesson("greeting", RULE, RULE, examples=TRAINED))
    assert (untested.prompts, untested.source) == (["Greet me"], "training prompt")
    always = exam_of(Lesson("brief", "Be brief.", "Be brief.", always=True))
    assert (len(always.prompts), always.source, always.checks) == (4, "everyday prompt", [])


@pytest.mark.parametrize(
    ("script", "opening"),
    [
        ([gullible], "Yes"),
        (["Hi"], "No"),
        ([GREETING, "Hi"], "Sometimes"),
        ([GREETING], "It does this even without"),
    ],
)
def test_the_verdict_compares_answers_with_the_rule_and_without(script, opening):
    assert verdict(list(sit(exam_of(LESSON), ScriptedModel(*script)))).reason.startswith(opening)


def test_errors_count_for_nothing_and_end_the_exam():
    answers = list(sit(exam_of(LESSON), ScriptedModel(ModelError("down"))))
    assert [answer.error for answer in answers] == ["down", "down"]
    assert tally([answer.judged(False) for answer in answers], with_rule=True) == (0, 0)
    assert verdict(answers) is None
