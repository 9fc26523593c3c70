"""Facts that an assistant or a transcript proposes, and doubts that a writer settles."""

import json

import pytest

from morrow_tui.common.errors import InputError
from morrow_tui.common.settings import save_settings
from tests.facts.helpers import distilled, id_of, recalled, small_model, stored
from tests.support.commands import run
from tests.support.fake_models import FakeModelServer

OLD, NEW = "I work at Initech.", "I started a new job at Globex."


def propose(core, *texts):
    return core.memory.propose([(text, "") for text in texts], cause="test")


def test_a_proposal_is_never_sent_until_approved_and_a_yes_only_adds(core):
    core.remember("My manager is Dana.")
    (kept,) = propose(core, "My manager is Omar.")
    assert recalled(core, "Who is my manager?", approved_only=True) == ["My manager is Dana."]
    assert [again.fact.id for again in propose(core, "My manager is Omar.")] == [kept.fact.id]
    core.memory.approve([kept.fact.id], cause="test")
    assert recalled(core, "Who is my manager?", approved_only=True) == [
        "My manager is Omar.",
        "My manager is Dana.",
    ]
    assert [doubt.older.text for doubt in core.memory.doubts() if doubt.older] == ["My manager is Dana."]
    core.memory.undo([kept.fact.id], cause="test")
    assert stored(core, "approved") == ["My manager is Dana."]


def test_a_proposal_changes_no_known_fact_and_keeps_no_secret(core):
    known = core.remember("I own a bicycle", date="2020")
    assert [kept.outcome for kept in propose(core, "I'm a bicycle owner")] == ["repeated"]
    assert core.facts() == [known] and not core.memory.paraphrases()
    assert "hunter2" not in propose(core, "Staging runs with DB_PASSWORD=hunter2x9")[0].fact.text


def test_one_bad_date_saves_nothing(core):
    with pytest.raises(InputError, match="'soon'"):
        core.memory.propose([(OLD, "2024"), (NEW, "soon")], cause="test")
    assert stored(core) == []


def test_a_declined_fact_does_not_come_back_in_any_words_unless_the_user_wants_it(core, tmp_path):
    (kept,) = propose(core, "I drink tea")
    run("facts", "decline", kept.fact.id)
    assert [k.outcome for k in propose(core, "I drink tea.", "I'm a tea drinker.")] == ["declined"] * 2
    distilled(core, tmp_path, "User: I drink tea.", small_model())
    assert stored(core) == [] and propose(core, "I don't drink tea")[0].outcome == "new"
    core.memory.undo([kept.fact.id], cause="test")
    assert "I drink tea" in stored(core, "proposed")
    core.memory.decline([kept.fact.id], cause="test")
    assert core.remember("I drink tea").id == kept.fact.id and stored(core, "declined") == []
    assert "only a proposed fact" in run("facts", "decline", kept.fact.id, status=1).stderr


def test_undoing_an_approval_brings_back_what_it_replaced(core, tmp_path):
    core.remember("My manager is Dana.")
    distilled(core, tmp_path, "User: My manager is Omar.", small_model())
    for step, approved in (
        (core.memory.approve, "Omar"),
        (core.memory.undo, "Dana"),
        (core.memory.decline, "Dana"),
    ):
        step([id_of(core, "Omar")], cause="test")
        assert stored(core, "approved") == [f"My manager is {approved}."]


@pytest.mark.parametrize(
    ("relation", "current", "asked"),
    [("replaces", [NEW], 0), ("both", [NEW, OLD], 0), ("same", [OLD], 0), ("unsure", [NEW, OLD], 1)],
)
def test_a_large_writer_settles_a_doubt(core, relation, current, asked):
    with FakeModelServer(json.dumps({"relation": relation})) as server:
        save_settings({"ollama_host": server.url, "writer": "ollama:fake:70b"})
        for text in (OLD, "The kiln fires at 1240 degrees.", NEW):
            core.memory.remember(text, cause="test")
        (request,) = server.chats
    assert json.loads(request["messages"][-1]["content"]) == {"earlier": OLD, "later": NEW}
    assert [text for text in stored(core) if "kiln" not in text] == current
    assert sum(bool(doubt.older) for doubt in core.memory.doubts()) == asked
    assert (recalled(core, "Where do I work?")[0] == NEW) == (relation in ("replaces", "unsure"))


@pytest.mark.parametrize("reply", ["I cannot help with that.", '{"relation": "delete"}'])
def test_a_writer_that_fails_leaves_the_question_to_the_user(core, reply):
    with FakeModelServer(reply) as server:
        save_settings({"ollama_host": server.url, "writer": "ollama:fake:70b"})
        core.remember(OLD)
        result = run("facts", "add", NEW)
    assert "settled no doubt" in result.stderr and "morrow facts answer" in result.stdout


def test_no_fact_goes_to_a_writer_that_was_not_chosen_for_it(core, tmp_path):
    with FakeModelServer('{"relation": "replaces"}') as server:
        save_settings({"ollama_host": server.url, "writer": "ollama:fake:70b"})
        core.remember(OLD)
        distilled(core, tmp_path, f"User: {NEW}", small_model())
        propose(core, "I have joined Hooli as an engineer.")
        save_settings({"judge_facts": False})
        core.remember("I work at Vandelay.")
        assert server.chats == []


def test_a_small_real_writer_replaces_nothing(core, real_ollama):
    save_settings({"ollama_host": real_ollama.url, "writer": f"ollama:{real_ollama.chat_model}"})
    core.remember(OLD)
    assert "morrow facts answer" in run("facts", "add", NEW).stdout and stored(core) == [NEW, OLD]
