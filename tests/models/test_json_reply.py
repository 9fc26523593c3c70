import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from morrow_tui.common.errors import CancelledError, ModelError
from morrow_tui.models.chat import Reply
from morrow_tui.models.json_reply import ask_json, parse_json
from morrow_tui.models.json_stream import stream_items
from morrow_tui.models.providers import open_chat_model
from morrow_tui.models.schemas import object_of
from tests.support.fake_models import FakeModelServer, Fault, ScriptedModel

TEXT = {"type": "string"}
ITEMS = object_of(items={"type": "array", "items": TEXT})
RECORDS = object_of(items={"type": "array", "items": object_of(text=TEXT, turn={"type": "integer"})})
QUESTION = [{"role": "user", "content": "List them."}]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"items": ["a", "b"]}\n```',
        'Here {you} go: {"items": ["a", "b"]} Anything else?',
        '<think>Maybe {"items": ["no"]}</think>{"items": ["a", "b"]}',
        '{"items": ["a", "b"]}\n{"items": ["c"]}',
        '{"items": ["a", "a", "b", "a", "b", "a',
        '{"items": ["a"], "items": ["b"]}',
        '{"items": ["a", "b",], "extra": 1,}',
        '{"items": ["a", 7, null, {"x": 1}, "b"]}',
        '{"items": ["a", "b", "say "hi" now"]}',
        '{"items": ["a", "b", oops',
        '{"reply": {"items": ["a", "b"]}}',
        '{"items": ["x", "cut\n```\nAgain:\n{"items": ["a", "b"]}',
        '["a", "b"]',
    ],
)
def test_the_items_survive(text):
    assert parse_json(text, ITEMS) == {"items": ["a", "b"]}


@pytest.mark.parametrize(
    "text",
    ["", "No.", "{}", '{"items": "a"}', '{"items": [1]}', '{"items": ["cut', json.dumps(ITEMS), "[" * 9000],
    ids=range(8),
)
def test_junk_is_not_an_answer(text):
    assert parse_json(text, ITEMS) is None


def test_an_empty_list_is_an_answer():
    assert parse_json('{"items": []}', ITEMS) == {"items": []}


def test_a_cut_record_is_dropped_even_when_it_looks_whole():
    text = '{"items": [{"text": "a", "turn": 1}, {"text": "b", "turn": 2'
    assert parse_json(text, RECORDS) == {"items": [{"text": "a", "turn": 1}]}


def test_types_and_choices_are_enforced():
    schema = object_of(turn={"type": ["integer", "null"]}, kind={"type": "string", "enum": ["a"]})
    assert parse_json('{"turn": null, "kind": "a"}', schema) == {"turn": None, "kind": "a"}
    assert parse_json('{"turn": true, "kind": "a"}', schema) is None
    assert parse_json('{"turn": 1, "kind": "b"}', schema) is None


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.text('ab"\\,]}{[:\n ', max_size=6), unique=True, max_size=4))
def test_any_cut_yields_only_whole_leading_items(items):
    text = json.dumps({"items": items})
    assert parse_json(text, ITEMS) == {"items": items}
    for cut in range(len(text)):
        kept = (parse_json(text[:cut], ITEMS) or {"items": []})["items"]
        assert kept == items[: len(kept)]


def test_junk_is_asked_for_again_differently():
    model = ScriptedModel("Sorry?", {"items": ["a"]})
    assert ask_json(model, QUESTION, ITEMS, seed=1) == {"items": ["a"]}
    first, second = model.calls
    assert '"items"' in first["messages"][0]["content"]
    assert first["messages"] != second["messages"] and first["seed"] != second["seed"]
    assert QUESTION == [{"role": "user", "content": "List them."}]


def test_a_reply_cut_too_early_gets_more_room_and_retries_end():
    model = ScriptedModel(Reply('{"items": ["a', cut_off=True))
    with pytest.raises(ModelError, match="cut off"):
        ask_json(model, QUESTION, ITEMS, max_tokens=10, attempts=3)
    assert [call["max_tokens"] for call in model.calls] == [10, 20, 40]


def test_a_failing_model_is_not_asked_again():
    model = ScriptedModel(ModelError("down"))
    with pytest.raises(ModelError, match="down"):
        ask_json(model, QUESTION, ITEMS)
    assert len(model.calls) == 1


@pytest.mark.parametrize("stop", ["close", "cancel"])
def test_items_arrive_before_the_reply_ends_and_stopping_hangs_up(stop):
    cancel = threading.Event()
    with FakeModelServer(Fault('{"items": ["a", "b', end="hang")) as server:
        items = stream_items(
            open_chat_model("ollama:fake", server.settings()), QUESTION, ITEMS, cancel=cancel
        )
        assert next(items) == ("items", "a")
        if stop == "cancel":
            cancel.set()
            with pytest.raises(CancelledError):
                next(items)
        items.close()
        assert server.client_left.wait(10)
