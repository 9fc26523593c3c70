"""One request for one validated object."""

from typing import Annotated

import pytest
from pydantic import BaseModel, Field

from morrow_tui.common.errors import ModelError
from morrow_tui.models.chat import Reply, UnusableReplyError
from morrow_tui.models.providers import open_chat_model
from morrow_tui.models.structured import ask_for
from tests.support.fake_models import FakeModelServer, Fault, ScriptedModel

QUESTION = [{"role": "user", "content": "List them."}]


class Item(BaseModel):
    title: Annotated[str, Field(max_length=5000)]
    default: int = 0


class Items(BaseModel):
    items: Annotated[list[Item], Field(max_length=5000)]


@pytest.mark.parametrize(
    "text",
    [
        '```json\n{"items": [{"title": "a\\nb"}]}\n```',
        'Here you go: {"items": [{"title": "a\\nb"}]} Anything else?',
        '<think>Maybe {"items": []}</think>{"items": [{"title": "a\\nb"}]}',
        '{"items": [{"title": "a\nb",},], "extra": 1,}',
        "{'items': [{'title': 'a\\nb'}]}",
        '{"note": 1}\n{"items": [{"title": "a\\nb"}]}',
    ],
)
def test_the_object_survives_its_wrapping(text):
    assert ask_for(ScriptedModel(text), QUESTION, Items).value == Items(items=[Item(title="a\nb")])


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ("No.", "no JSON object"),
        ("[" * 9000, "no JSON object"),
        ('{"items": [{"title": "a"}, {"default": 1}]}', "items.1.title: Field required"),
        (Reply('{"items": [{"title": "a', cut_off=True), "cut off"),
    ],
    ids=range(4),
)
def test_an_unusable_answer_says_what_to_mend_and_is_not_asked_for_again(reply, problem):
    model = ScriptedModel(reply)
    with pytest.raises(UnusableReplyError) as caught:
        ask_for(model, QUESTION, Items)
    assert problem in caught.value.problems[0] and caught.value.reply.text and len(model.calls) == 1


@pytest.mark.parametrize("text", ["", "<think>Let me see"])
def test_silence_is_never_taken_for_an_unusable_answer(text):
    with pytest.raises(ModelError, match="wrote nothing") as caught:
        ask_for(ScriptedModel(text), QUESTION, Items)
    assert not isinstance(caught.value, UnusableReplyError)


def test_openai_gets_one_request_with_the_same_messages_and_a_strict_schema():
    with (
        FakeModelServer(Fault(status=400, message="no answer yet")) as server,
        pytest.raises(ModelError, match="no answer yet"),
    ):
        ask_for(open_chat_model("openai:fake", server.settings()), QUESTION, Items)
    (request,) = server.chats
    described = request["response_format"]["json_schema"]
    assert request["messages"] == QUESTION and described["strict"]
    assert described["schema"]["$defs"]["Item"] == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "default": {"type": "integer"}},
        "required": ["title", "default"],
        "additionalProperties": False,
    }


def test_ollama_gets_the_schema_and_room_for_a_long_request_and_its_answer():
    long = [{"role": "user", "content": "word " * 6000}]
    with FakeModelServer({"items": []}) as server:
        filled = ask_for(open_chat_model("ollama:fake", server.settings()), long, Items)
    (request,) = server.chats
    assert filled.reply.prompt_tokens == 7 and "maxItems" not in request["format"]["properties"]["items"]
    assert request["options"]["num_ctx"] >= 6000 + request["options"]["num_predict"] >= 10_000
