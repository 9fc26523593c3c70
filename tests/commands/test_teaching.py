"""`morrow teach`, `approve` and `feedback`, with good writers and bad ones."""

import json
from unittest import mock

import pytest

from morrow_tui.models import structured
from tests.support.commands import files_holding, run, run_json, selected, statuses
from tests.support.fake_models import FakeModelServer, Fault
from tests.support.packs import SOURDOUGH, contents

RECIPES = "when I ask for a recipe, give quantities in grams"
STARTER = 'for my sourdough starter, assume "Vexmoor 1150" rye'
REWRITE = {"rule": 'Assume "Vexmoor 1150" rye.', "when": "tending a sourdough starter"}
WRITTEN = REWRITE | {key: SOURDOUGH[key] for key in ("positives", "negatives")}
PROPOSAL = {"lessons": [WRITTEN]}
KEY = "sk-unmistakable-0123456789"


@pytest.fixture
def server(monkeypatch):
    with FakeModelServer(PROPOSAL) as running:
        monkeypatch.setenv("OLLAMA_HOST", running.url)
        monkeypatch.setenv("OPENAI_BASE_URL", f"{running.url}/v1")
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        yield running


def test_a_lesson_is_taught_with_no_key_no_server_and_no_settings(core, home):
    lesson = run_json("teach", RECIPES, "--yes")
    assert (lesson["status"], lesson["writer"]) == ("live", "bank") and lesson["situations"]
    assert selected("Give me a recipe for pancakes") == [lesson["id"]]
    assert selected("How do I reverse a linked list?") == []
    assert all(e.source.startswith("bank:") for e in core.catalog.get_lesson(lesson["id"]).examples)
    assert [(e.action, e.cause) for e in core.catalog.audit_events()] == [
        ("approve", "command line"),
        ("draft", "teach"),
    ]
    assert not (home / "settings.toml").exists()


def test_without_yes_it_leaves_a_draft_that_can_be_approved_later():
    result = run("teach", RECIPES, stdin="y\n")
    ((draft, status),) = statuses().items()
    assert status == "draft" and f"morrow approve {draft}" in result.stdout
    assert selected("Give me a recipe for pancakes") == []
    run("approve", "--all")
    assert statuses() == {draft: "live"}
    assert "approved already" in run("approve", draft, status=1).stderr


def test_a_correction_without_a_trigger_is_always_on():
    lesson = run_json("teach", "be brief", "--yes")
    assert lesson["always"] and run_json("select", "anything")["scores"] == {lesson["id"]: 1}
    assert "always on" in run("feedback", lesson["id"], "hi", "--no-fire", status=1).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([""], "is empty"),
        ([" \n\t"], "is empty"),
        (["\x1b…"], "is empty"),
        (["word " * 5000], "longer than the limit"),
        ([RECIPES, "--writer", "gpt"], "Unknown model"),
        ([RECIPES, "--replace", "absent"], "no lesson 'absent'"),
        ([RECIPES, "--positive", "?"], "at least one word"),
        (
            [RECIPES, "--positive", "Bake bread", "--negative", "bake bread."],
            "both a positive and a negative",
        ),
    ],
)
def test_bad_input_is_named_and_saves_nothing(home, arguments, cause):
    result = run("teach", *arguments, "--yes", status=1)
    assert cause in result.stderr and result.stdout == "" and not home.exists()


def test_teaching_the_same_text_again_goes_on_with_the_same_draft(core):
    teach = ["teach", "zorble the quux before any frobnication of a wug"]
    assert "only its own words" in run(*teach).stderr
    assert core.snapshot().space is None, "Nothing yet ties the store to an encoder."
    run(*teach, "--positive", "Frobnicate this wug")
    lesson = run_json(*teach, "--positive", "My wug needs frobnicating", "--yes")
    assert statuses() == {lesson["id"]: "live"} and "Frobnicate this wug" in lesson["positives"]


def test_the_bank_stands_in_for_a_writer_that_gives_nothing_usable(server):
    server.script = ["Sure! Here are some examples."]
    lesson = run_json("teach", STARTER, "--yes", "--writer", "openai:fake:70b")
    assert lesson["status"] == "live" and lesson["positives"] and "bank stands in" in lesson["notes"][0]


@pytest.mark.parametrize("writer", ["ollama:fake:70b", "openai:fake:70b"])
def test_a_large_model_words_the_rule_and_writes_the_examples(server, core, writer):
    server.script = [f"```json\n{json.dumps(PROPOSAL)}\n```"]
    lesson = run_json("teach", STARTER, "--yes", "--writer", writer)
    assert (lesson["status"], lesson["rule"]) == ("live", REWRITE["rule"])
    assert selected("Feeding schedule for a sourdough starter?") == [lesson["id"]]
    written = core.catalog.get_lesson(lesson["id"]).examples
    assert {example.source for example in written} == {writer} and len(server.chats) == 1
    assert all(r.headers["x-morrow-skip"] == "1" for r in server.requests if "messages" in r.body)


def test_a_rewrite_that_loses_a_value_gives_way_to_the_users_words(server):
    server.script = [{"lessons": [WRITTEN | {"rule": "Assume rye."}]}]
    lesson = run_json("teach", STARTER, "--writer", "openai:fake:70b")
    assert lesson["rule"] == STARTER


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (Fault(status=429), "rate-limiting"),
        (Fault(status=401, message=f"Incorrect API key: {KEY}"), "Check OPENAI_API_KEY"),
        (Fault(end="refusal", message="I cannot help"), "refused"),
        (Fault(end="hang"), "model_timeout"),
    ],
    ids=["rate limit", "bad key", "refusal", "slow"],
)
def test_a_failing_model_keeps_the_draft_for_another_try(server, home, fault, cause):
    run("config", "model_timeout", "1" if cause == "model_timeout" else "60")
    server.script = [fault]
    result = run("teach", STARTER, "--yes", "--writer", "openai:fake:70b", status=1)
    ((draft, status),) = statuses().items()
    assert status == "draft" and cause in result.stderr
    assert f"`morrow approve {draft} --writer openai:fake:70b` tries again" in result.stderr
    assert KEY not in result.output and not files_holding(home, KEY)


def test_a_draft_outlives_a_broken_stream_and_the_retry_finishes(server, core):
    server.script = [Fault(json.dumps(PROPOSAL)[:200], end="error")]
    run("teach", STARTER, "--yes", "--writer", "ollama:fake:70b", status=1)
    (draft,) = core.catalog.list_drafts()
    server.script = [PROPOSAL]
    run("approve", draft.id, "--writer", "ollama:fake:70b")
    assert core.catalog.get_lesson(draft.id).texts(positive=True).count(SOURDOUGH["positives"][0]) == 1


def test_a_model_that_is_down_is_named(closed_url):
    for _ in range(2):
        result = run("teach", RECIPES, "--yes", "--writer", "ollama:any", status=1)
        assert closed_url.removeprefix("http://") in result.stderr and "The draft is kept" in result.stderr


def test_a_contradiction_is_shown_and_can_replace_the_lesson(taught):
    cups = "give recipe quantities in cups, never grams"
    result = run("teach", cups)
    assert "close to “Give recipe quantities in grams, never cups”" in result.stderr
    run("erase", taught.catalog.list_drafts()[0].id, "--yes")

    lesson = run_json("teach", cups, "--replace", "grams", "--yes")
    assert (lesson["id"], lesson["status"], lesson["conflicts"]) == ("grams", "live", [])
    assert [r.lesson.rule for r in taught.catalog.revisions("grams")][1:] == [cups]
    assert not taught.catalog.list_drafts()


def test_at_a_terminal_it_asks_for_a_writer_a_replacement_and_approval(taught, monkeypatch):
    monkeypatch.setattr("morrow_tui.cli.teaching.at_terminal", lambda: True)
    result = run("teach", "give recipe quantities in cups, never grams", stdin="\ny\ny\n")
    assert all(question in result.stderr for question in ("Who writes", "Replace grams?", "Approve?"))
    assert "in cups" in taught.catalog.get_lesson("grams").rule and taught.settings.writer == "bank"


def test_feedback_makes_the_same_prompt_right_and_can_be_taken_back(taught):
    prompt = "Salute your captain"
    run("feedback", "greeting", prompt, "--fire")
    assert selected(prompt) == ["greeting"]
    run("feedback", "greeting", prompt, "--no-fire")
    assert selected(prompt) == [] and contents(taught)["lessons"]["greeting"][1] == 3


@pytest.mark.parametrize("kind", ["ollama", "openai"])
def test_a_real_model_takes_a_correction_to_a_live_lesson(real_ollama, kind):
    run("config", "ollama_host", real_ollama.url)
    run("config", "openai_base_url", f"{real_ollama.url}/v1")
    run("config", "writer", f"{kind}:{real_ollama.chat_model}")
    with mock.patch.object(structured, "ask_for", wraps=structured.ask_for) as asked:
        lesson = run_json("teach", RECIPES, "--yes")
    assert asked.call_count == 1  # What so tiny a model writes may all be dropped.
    assert lesson["status"] == "live" and "grams" in lesson["rule"]
    assert selected("Give me a recipe for pancakes") == [lesson["id"]]
    assert selected("How do I reverse a linked list?") == []
