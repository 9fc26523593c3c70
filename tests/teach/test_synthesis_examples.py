import json
import threading
from dataclasses import replace

import pytest

from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.domain import Example, Lesson
from morrow_tui.lessons.writer.example_filter import ExampleFilter
from morrow_tui.lessons.writer.example_text import tidied
from morrow_tui.lessons.writer.synthesis import write_examples
from morrow_tui.models.chat import Reply
from morrow_tui.models.providers import open_chat_model
from tests.support.fake_models import FakeModelServer, Fault, ScriptedModel, word_vectors

RULE = 'End wedding toasts with "Raise your glasses high".'
LESSON = Lesson("toasts", RULE, RULE, when="asking for a wedding toast")
POSITIVES = [f"wedding toast for guest{number}" for number in range(30)]
NEGATIVES = [f"price of venue{number}" for number in range(30)]


def write(model, lesson=LESSON, **options):
    return write_examples(model, lesson, embed=word_vectors, **options)


def sides(examples):
    lesson = replace(LESSON, examples=tuple(examples))
    return lesson.texts(positive=True), lesson.texts(positive=False)


def small_writer(positives=POSITIVES, topics=("venues", "wedding toast ideas", "cakes", "rings")):
    left = {True: list(positives), False: list(NEGATIVES)}

    def answer(messages):
        if "other topics" in messages[0]["content"]:
            return {"others": topics}
        texts = left["toast" in messages[-1]["content"]]
        return {"messages": [texts.pop(0) for _ in texts[:5]]}

    return ScriptedModel(answer, name="ollama:tiny:1b", hosted=False)


def test_a_large_model_writes_both_sides_in_one_call():
    model, steps = ScriptedModel({"positives": POSITIVES, "negatives": NEGATIVES}), []
    examples = list(write(model, progress=lambda _, done, total: steps.append((done, total))))
    assert sides(examples) == (POSITIVES[:24], NEGATIVES[:24]) and len(model.calls) == 1
    assert {(example.source, example.held_out) for example in examples} == {(model.name, False)}
    assert steps == [(done, 48) for done in range(49)]


def test_nothing_is_repeated_or_put_on_both_sides():
    lesson = replace(
        LESSON, examples=(Example("Old one", True), Example("kept secret", False, held_out=True))
    )
    model = ScriptedModel(
        {
            "positives": ["old ONE!", "A toast", "a toast.", RULE],
            "negatives": ["A TOAST", "Kept secret", "Bread"],
        }
    )
    assert sides(write(model, lesson)) == (["A toast"], ["Bread"])
    asked = json.dumps(model.calls)
    assert "Old one" in asked and "kept secret" not in asked


def test_a_cut_off_reply_is_kept_and_topped_up():
    cut = Reply("```json\n" + json.dumps({"positives": POSITIVES[:20]})[:-2] + ', "half a', cut_off=True)
    model = ScriptedModel(cut, {"positives": POSITIVES, "negatives": NEGATIVES})
    assert sides(write(model)) == (POSITIVES[:24], NEGATIVES[:24])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (ScriptedModel("I would rather not."), "JSON"),
        (ScriptedModel({"positives": ["],", "positives"], "negatives": []}), "scrap: 4"),
        (ScriptedModel("junk", name="ollama:tiny:1b"), "JSON"),
        (small_writer(positives=["glaciers melt", "opera tickets"]), "off the topic: 2"),
    ],
)
def test_nothing_usable_is_an_error_with_its_cause(model, cause):
    with pytest.raises(ModelError, match=cause):
        list(write(model))
    assert len(model.calls) <= 5


@pytest.mark.parametrize("spec", ["ollama:fake:70b", "openai:fake:70b"])
def test_examples_written_before_a_failure_are_handed_over(spec):
    with FakeModelServer(Fault('{"positives": ["A toast", "Ano', end="error")) as server:
        examples = write(open_chat_model(spec, server.settings()))
        assert next(examples).text == "A toast"
        with pytest.raises(ModelError, match="scripted failure"):
            next(examples)


def test_examples_come_while_the_model_writes_and_can_be_cancelled():
    cancel = threading.Event()
    with FakeModelServer(Fault('{"positives": ["A toast", "Ano', end="hang")) as server:
        examples = write(open_chat_model("openai:fake:70b", server.settings()), cancel=cancel)
        assert next(examples).text == "A toast"
        cancel.set()
        with pytest.raises(CancelledError):
            next(examples)
        assert server.client_left.wait(10)


def test_a_small_model_gets_short_calls_and_never_sees_the_rule():
    model = small_writer()
    positives, negatives = sides(write(model))
    assert positives == POSITIVES[:8] and len(negatives) == 6 and set(negatives) < set(NEGATIVES)
    asked = json.dumps(model.calls)
    assert "Raise your glasses" not in asked and "about cakes" in asked and "toast ideas" not in asked
    assert all(call["max_tokens"] < 200 for call in model.calls)


def test_another_attempt_asks_differently():
    first, second = small_writer(), small_writer()
    list(write(first)), list(write(second, attempt=1))
    assert not {call["seed"] for call in first.calls} & {call["seed"] for call in second.calls}


def test_only_seeds_on_the_topic_are_shown_and_none_is_passed_off_as_new():
    model = small_writer()
    positives, _ = sides(write(model, seeds=["glaciers melt", POSITIVES[0]]))
    asked = json.dumps(model.calls)
    assert POSITIVES[0] in asked and "glaciers" not in asked and POSITIVES[0] not in positives


@pytest.mark.parametrize(
    ("text", "positive", "flaw"),
    [
        ('"messages": [', True, "scrap"),
        ("a wedding toast]}", True, "scrap"),
        ("End the wedding toasts with Raise your glasses high", True, "echo of the rule"),
        ("Asking for a wedding toast", True, "echo of the rule"),
        ("Sure, here is a wedding toast.", True, "answer"),
        ("A toast for a wedding: Raise your glasses high", True, "answer"),
        ("a wedding toast " * 30, True, "too long"),
        ("Make me a packing list for Iceland", True, "copy of a sample"),
        ("Boil two eggs", True, "off the topic"),
        ("Need toasts, two weddings this June", False, "really a positive"),
    ],
)
def test_a_small_models_mistakes_are_dropped(text, positive, flaw):
    sieve = ExampleFilter(LESSON, word_vectors, strict=True)
    assert not sieve.admit(text, positive=positive)
    assert sieve.rejected == {flaw: 1}


def test_a_name_in_the_trigger_must_be_in_a_small_models_positive():
    sieve = ExampleFilter(replace(LESSON, when="sending an alert with Heron"), word_vectors, strict=True)
    assert not sieve.admit("Send an alert with a photo", positive=True)
    assert sieve.admit("Send an alert through heron", positive=True)


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("1. User: Hello\x1b", "Hello"),
        ("? Is it on?", "Is it on?"),
        ("'What's up?", "What's up?"),
        ("'Hello there',  ", "Hello there"),
        ("'x' or 'y'", "'x' or 'y'"),
    ],
)
def test_tidying(written, text):
    assert tidied(written) == text
