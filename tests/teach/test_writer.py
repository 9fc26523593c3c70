"""A proposal, from a chosen writer or through `morrow propose`, and what the gates send back."""

import json

import pytest

from tests.support.commands import run, run_json, statuses
from tests.support.fake_models import FakeModelServer, Fault
from tests.support.packs import SOURDOUGH

LARGE, SMALL = "ollama:fake:70b", "ollama:fake:1b"
GRAMS, DUMPLINGS = "give recipes in grams", "Have you a recipe for plum dumplings?"
GUARD = {"kind": "command", "patterns": ["zorp wipe"]}
BAN = {"rule": "Never wipe with zorp.", "guards": [GUARD], "stop": ["$ zorp wipe a"], "allow": ["$ zorp ls"]}
TOO_WIDE = BAN | {"guards": [GUARD | {"patterns": ["zorp"]}]}
STARTER = {"rule": "Assume rye flour.", "when": "tending a sourdough starter"} | {
    side: SOURDOUGH[side] for side in ("positives", "negatives")
}


def proposal(*lessons, **rest):
    return {"lessons": lessons, **rest}


def propose(*lessons, status=0):
    return run_json("propose", "--global", stdin=json.dumps(proposal(*lessons)), status=status)


@pytest.fixture
def server(monkeypatch):
    with FakeModelServer() as running:
        monkeypatch.setenv("OLLAMA_HOST", running.url)
        yield running


def stopped(command):
    return run_json("guards", "try", command)["stopped"]


def test_a_proposal_only_ever_waits():
    [draft] = propose(BAN)["drafts"]
    assert statuses() == {draft["id"]: "draft"} and not stopped("$ zorp wipe a")
    assert propose(BAN)["drafts"] == []
    run("approve", draft["id"])
    assert stopped("$ zorp wipe a") and not stopped("$ zorp ls")


def test_the_guides_own_example_passes():
    guide = run("propose", "--guide").stdout
    example = json.loads(guide.partition("\nExample: ")[2].splitlines()[0])
    assert propose(*example["lessons"])["passed"] and "JSON schema" in guide


@pytest.mark.parametrize(
    ("lesson", "finding"),
    [
        (TOO_WIDE, "should pass, and is stopped: zorp ls"),
        (BAN | {"stop": ["$ zorp nuke"]}, "should be stopped, and passes: zorp nuke"),
        (BAN | {"instead": ["$ zorp wipe --gently"]}, "should pass"),
        (BAN | {"allow": []}, "both `stop` and `allow`"),
        (BAN | {"guards": [GUARD | {"check": "def check(run): return run.nope"}]}, "check failed"),
        (BAN | {"guards": [GUARD | {"except": ["x"]}]}, "except"),
        (BAN | {"guards": [{"kind": "reply", "patterns": ["(a"]}]}, "(a"),
        (BAN | {"ready": ["absent"]}, "absent"),
        (BAN | {"stop": [["$ zorp wipe", "user: hi"]]}, "ends with a call"),
        (BAN | {"rule": " "}, "empty"),
    ],
)
def test_what_fails_is_named_and_cannot_be_approved(lesson, finding):
    assert finding in " ".join(propose(lesson, status=1)["failures"])
    if "both" not in finding and statuses():
        run("approve", "--all", status=1)


def test_a_mended_proposal_takes_the_place_of_the_failed_one():
    propose(TOO_WIDE, status=1)
    assert propose(BAN)["passed"] and len(statuses()) == 1


@pytest.mark.parametrize("text", ["", "not JSON", "[]", '{"lessons": 3}', '{"lesson": []}'])
def test_what_is_no_proposal_is_an_error_and_saves_nothing(text):
    assert run("propose", "--global", stdin=text, status=1).output and statuses() == {}


def test_a_writer_mends_twice_at_most(server):
    server.script = [proposal(TOO_WIDE), proposal(BAN)]
    assert run_json("teach", "leave zorp's data be", "--yes", "--writer", LARGE)["status"] == "live"
    assert "zorp ls" in server.chats[1]["messages"][-1]["content"] and server.chats[0]["format"]["properties"]
    server.script, server.requests = [proposal(TOO_WIDE | {"rule": "Spare zorp."})], []
    run("teach", "spare zorp's data", "--yes", "--writer", LARGE, status=1)
    assert len(server.chats) == 3 and sorted(statuses().values()) == ["draft", "live"]


def test_one_line_may_make_two_lessons(server):
    server.script = [proposal(BAN, {"rule": "Call me Wren."})]
    first = run_json("teach", "leave zorp's data be and call me Wren", "--yes", "--writer", LARGE)
    assert [(one["enforcement"], one["always"]) for one in (first, *first["others"])] == [
        ("enforced", False),
        ("not enforced", True),
    ]


def test_a_writers_question_is_put_to_the_user(server):
    server.script = [proposal(question="Shorter than what?")]
    assert "Shorter than what?" in run("teach", "no, shorter than that", "--writer", LARGE, status=1).stderr
    assert statuses() == {}


def test_the_offence_goes_to_the_writer_without_its_secrets_and_must_be_stopped(server, core):
    server.script = [proposal(BAN), proposal(BAN | {"guards": [GUARD | {"patterns": ["zorp {wipe,nuke}"]}]})]
    occasion = ["user: tidy up", "$ ZORP_TOKEN=hunter2 zorp nuke"]
    [draft] = core.teacher.teach("why did you do that??", origin="test", occasion=occasion, writer=LARGE)
    asked, mending = (chat["messages"][-1]["content"] for chat in server.chats)
    assert "zorp nuke" in asked and "zorp nuke" in mending and "hunter2" not in asked + mending + repr(draft)
    assert draft.lesson.rule == BAN["rule"] and core.reviewer.review(draft.id).passed


def test_a_small_model_is_asked_for_prompts_alone_and_never_gives_a_ban_or_a_wording(server):
    server.script = [proposal(BAN | {"positives": [DUMPLINGS]})]
    lesson = run_json("teach", GRAMS, "--writer", SMALL)
    assert (lesson["rule"], lesson["guards"]) == (GRAMS, [])
    assert DUMPLINGS in lesson["positives"]
    assert "guards" not in json.dumps(server.chats[-1])


@pytest.mark.parametrize(
    "text",
    [
        "Sure! Here is a recipe for dumplings.",
        "[a recipe question]",
        "when: asking for a recipe for dumplings",
        "What is the capital of Peru?",
    ],
)
def test_a_small_models_answers_scraps_and_strays_are_dropped(server, core, text):
    server.script = [proposal({"positives": [DUMPLINGS, text]})]
    [draft] = core.teacher.teach(GRAMS, origin="test", writer=SMALL)
    assert [example.text for example in draft.lesson.examples if example.source == SMALL] == [DUMPLINGS]


def test_a_small_model_does_not_narrow_a_lesson_with_whole_topics(server, core):
    [draft] = core.teacher.teach("my son is allergic to peanuts", origin="test", writer=SMALL)
    assert draft.lesson.topics and not server.chats and "was not asked" in draft.notes[0]


def test_the_bank_stands_in_when_ollama_breaks_a_small_model_off(server, core):
    server.script = [Fault("half", end="drop")]
    [draft] = core.teacher.teach(GRAMS, origin="test", writer=SMALL)
    assert "bank stands in" in draft.notes[0] and draft.lesson.texts(positive=True)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ('1. "Is my sourdough starter dead?"', "Is my sourdough starter dead?"),
        ("User: 'My sourdough starter smells',", "My sourdough starter smells"),
        ("positives", None),
        ("Assume rye flour", None),
        (SOURDOUGH["negatives"][0], None),
    ],
)
def test_what_no_user_would_have_typed_is_tidied_or_dropped(server, core, text, kept):
    server.script = [proposal(STARTER | {"positives": [*STARTER["positives"], text]})]
    [draft] = core.teacher.teach("for my sourdough starter, assume rye", origin="test", writer=LARGE)
    written = {e.text for e in draft.lesson.examples if e.positive and e.source == LARGE}
    assert written and written - {*STARTER["positives"]} == {kept} - {None}


def test_more_examples_are_asked_for_and_repeats_are_dropped(server, core):
    server.script = [proposal(STARTER), proposal(STARTER | {"positives": ["Why is my levain runny?"]})]
    [draft] = core.teacher.teach("for my sourdough starter, assume rye", origin="test", writer=LARGE)
    [more] = core.teacher.write_draft(draft.id, writer=LARGE, more=True)
    assert more.lesson.texts(positive=True) == [*draft.lesson.texts(positive=True), "Why is my levain runny?"]
