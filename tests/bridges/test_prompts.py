"""Where the injected text goes in each kind of request."""

import copy

import pytest
from hypothesis import given
from hypothesis import strategies as st

from morrow_tui.connect.bridge import default_profile
from morrow_tui.connect.wire import find_prompts, route_of
from morrow_tui.selection.injection import placed
from tests.bridges.rig import user

IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


@pytest.mark.parametrize(
    ("path", "route"),
    [
        ("/v1/chat/completions", "chat"),
        ("/openai/deployments/d/chat/completions/", "chat"),
        ("/api/chat", "chat"),
        ("/responses?beta=true", "responses"),
        ("/api/generate", "generate"),
        ("/v1/chat/completions/chatcmpl-1", None),
        ("/v1/responses/compact", None),
        ("/v1/completions", None),
        ("/api/embed", None),
        ("/v1/messages?beta=true", "messages"),
        ("/v1/threads/t/messages", None),
    ],
)
def test_routes_are_known_by_their_ends(path, route):
    assert route_of(path) == route


def test_a_tool_loop_is_read_as_the_persons_turn_and_its_steps():
    call = {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}
    before = [{"role": "system", "content": "Be kind."}, user("one"), {"role": "assistant", "content": "ok"}]
    after = [call, {"role": "tool", "tool_call_id": "1", "content": "greet me"}]
    found = find_prompts("chat", {"messages": [*before, user("two") | {"images": ["/a.png"]}, *after]})
    assert [(turn.text, turn.is_prompt, turn.answer) for turn in found.turns] == [
        ("one", True, "ok"),
        ("two", True, "1"),
        ("1", False, ""),
    ]
    changed = user(placed("two", "N")) | {"images": ["/a.png"]}
    assert found.with_notes({1: "N"}) == {"messages": [*before, changed, *after]}


def test_the_last_text_part_takes_the_notes_and_keeps_its_fields():
    first, last = {"type": "text", "text": "file"}, {"type": "text", "text": "ask", "cache_control": {}}
    prompt = find_prompts("chat", {"messages": [user([first, last, IMAGE])]})
    assert prompt.turns[0].text == "file\nask"
    assert prompt.with_notes({0: "N"})["messages"] == [
        user([first, last | {"text": placed("ask", "N")}, IMAGE])
    ]


@pytest.mark.parametrize(
    ("route", "field", "kind"), [("chat", "messages", "text"), ("responses", "input", "input_text")]
)
def test_a_turn_without_text_gains_a_part_of_its_apis_type(route, field, kind):
    prompt = find_prompts(route, {field: [user([IMAGE])]})
    assert prompt.with_notes({0: "N"}) == {field: [user([IMAGE, {"type": kind, "text": "N"}])]}


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("generate", {"model": "m", "prompt": "", "keep_alive": 0}),
        ("generate", {"prompt": "<s>greet me", "raw": True}),
        ("generate", {"prompt": "def greet(", "suffix": "return"}),
        ("generate", {"prompt": "a greeting card", "width": 512}),
        ("chat", {"model": "m", "messages": []}),
        ("chat", {"messages": [{"role": "system", "content": "greet me"}]}),
        (
            "responses",
            {"previous_response_id": "r", "input": [{"type": "function_call_output", "output": "hi"}]},
        ),
    ],
)
def test_what_is_no_users_turn_has_no_prompt(route, body):
    assert find_prompts(route, body) is None


_keys = st.sampled_from(["messages", "input", "prompt", "role", "content", "text"])
_values = st.recursive(
    st.sampled_from([None, 1, "", "user", "hi"]),
    lambda inner: st.lists(inner) | st.dictionaries(_keys, inner),
    max_leaves=8,
)
_turns = st.lists(_values | _values.map(user), max_size=3)


@given(st.sampled_from(["chat", "responses", "generate"]), _values | st.dictionaries(_keys, _turns))
def test_no_shape_of_json_raises_or_is_changed_in_place(route, body):
    original = copy.deepcopy(body)
    if prompt := find_prompts(route, body):
        assert "NOTES" in str(prompt.with_notes({0: "NOTES"}))
    assert body == original


@pytest.mark.parametrize(
    ("url", "model", "profile"),
    [
        ("http://127.0.0.1:11434", "llama3", "precise"),
        ("http://[::1]:11434", None, "precise"),
        ("http://192.168.1.20:11434", "llama3", "precise"),
        ("http://ollama:11434", "llama3", "precise"),
        ("http://host.docker.internal:11434", "llama3", "precise"),
        ("http://localhost:11434", "gpt-oss:120b-cloud", "complete"),
        ("https://api.example.com", "m", "complete"),
    ],
)
def test_hosted_models_default_to_complete(url, model, profile):
    assert default_profile(url, model) == profile
