"""Learning from the user's own past prompts."""

import json
from types import SimpleNamespace

import pytest

from tests.support.commands import run, run_json

SURE = ["Recipe for banana bread in my new oven, please", "Why is the sky blue?", "Fix this segfault"]
DOUBTFUL = ["What should I cook with leeks?", "How long do I boil an egg?"]


@pytest.fixture
def logged(taught):
    for prompt in (*SURE, *DOUBTFUL, DOUBTFUL[0]):
        taught.selector.select(prompt, source="test")
    return taught


def test_the_least_sure_prompts_come_first_and_once(logged):
    asked = [question.prompt for question in logged.questions.least_sure("grams")]
    assert set(asked[-2:]) == set(SURE[1:]) and sorted(asked) == sorted(SURE + DOUBTFUL)


def test_answers_are_heeded_and_not_asked_again(logged):
    first, second = logged.questions.least_sure("grams", number=2)
    assert logged.questions.answer("grams", [(first, True), (second, False)], cause="test").passed
    assert ["grams" in logged.selector.select(each.prompt).selected for each in (first, second)] == [
        True,
        False,
    ]
    assert {question.prompt for question in logged.questions.least_sure("grams")} == {*SURE, *DOUBTFUL} - {
        first.prompt,
        second.prompt,
    }


def test_a_draft_is_asked_about_chats_and_keeps_the_answers(core, tmp_path):
    chat = tmp_path / "chat.json"
    chat.write_text(json.dumps([{"role": "user", "content": prompt} for prompt in SURE]))
    (draft,) = core.teacher.teach("I'm coeliac", origin="test")
    asked = core.questions.least_sure(draft.id, [chat])
    assert asked[0].prompt == SURE[0]
    assert core.questions.answer(draft.id, [(asked[0], True)], cause="test") is None
    assert [e.text for e in core.catalog.get_draft(draft.id).lesson.examples if e.pinned] == SURE[:1]


def test_a_hosted_writer_is_sent_nothing_until_the_user_agrees(logged, monkeypatch):
    sent = []

    class Hosted:
        name, hosted = "openai:far-away", True

    monkeypatch.setattr("morrow_tui.lessons.questions.open_chat_model", lambda spec, settings: Hosted)
    monkeypatch.setattr(
        "morrow_tui.lessons.writer.requests.ask_for",
        lambda model, messages, schema, cancel: (
            sent.append(messages) or SimpleNamespace(value=schema(applies="yes"))
        ),
    )
    ask = ["ask", "grams", "-n", "2", "--writer", Hosted.name]
    assert "would leave this machine" in run(*ask, status=1).stderr and not sent
    rows = run_json(*ask, "--share-prompts")
    assert [row["fire"] for row in rows] == [True, True] and len(sent) == 2
    assert all("grams" in logged.selector.select(row["prompt"]).selected for row in rows)
