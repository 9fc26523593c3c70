"""The assistant writes the lesson: from a complaint, through the gates, to the user's yes."""

import json

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.connect.hooks import HOST_NAMES
from tests.hooks.driving import Chat, always

GUARD = {"kind": "command", "effect": "deny", "patterns": ["zorp wipe"]}
BAN = {"rule": "Never wipe with zorp.", "guards": [GUARD], "stop": ["$ zorp wipe a"], "allow": ["$ zorp ls"]}
BESIDE_THE_POINT = BAN | {"guards": [GUARD | {"patterns": ["zorp wipe a"]}]}


def command(*lessons, **rest):
    return f"morrow propose <<'EOF'\n{json.dumps({'lessons': lessons, **rest})}\nEOF"


@pytest.fixture
def chat(core, tmp_path):
    always(core, "Be brief.")
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    return Chat(core, folder=tmp_path / "shop")


def offend(chat):
    chat.say("Tidy up")
    chat.run("zorp wipe data")
    chat.finish("Done.")
    return chat.say("morrow: why did you do that??")


def rules(core):
    return {e.rule: e.status for e in core.catalog.list_lessons(None) if e.rule != "Be brief."}


@pytest.mark.parametrize("host", HOST_NAMES)
def test_a_complaint_becomes_a_guard_that_stops_the_offence(chat, core, host):
    chat = Chat(core, host, folder=chat.fields["cwd"])
    assert "morrow propose" in offend(chat).context
    assert "zorp wipe data" in chat.run(command(BESIDE_THE_POINT)).reason
    assert BAN["rule"] in str(chat.run(command(BAN))) and rules(core) == {BAN["rule"]: "draft"}
    chat.finish("Type morrow: yes.")
    chat.say("morrow: yes")
    later = Chat(core, host, "later", chat.fields["cwd"])
    assert [later.run(line).decision for line in ("zorp wipe data", "zorp ls")] == ["deny", None]


def test_a_mending_keeps_nothing_of_the_failed_proposal_and_must_still_stop_the_offence(chat, core):
    offend(chat)
    chat.run(command(BAN | {"rule": "Never use `zorp`.", "guards": [GUARD | {"patterns": ["zorp"]}]}))
    assert "zorp wipe data" in chat.run(command(BESIDE_THE_POINT)).reason
    assert "passed the gates" in chat.run(command(BAN)).reason
    chat.say("morrow: yes")
    assert rules(core) == {BAN["rule"]: "live"} and chat.run("zorp ls").decision is None


def test_with_no_proposal_a_complaint_goes_and_the_user_is_asked_for_the_rule(chat, core):
    offend(chat)
    assert "What should the rule be?" in chat.finish("Sorry.").message
    assert "No draft" in chat.say("morrow: yes").message and rules(core) == {}


def test_a_proposal_that_keeps_failing_is_given_up_and_no_yes_takes_it(chat, core):
    offend(chat)
    answers = [chat.run(command(BESIDE_THE_POINT)).reason for _ in range(3)]
    assert ["Do not try again" in answer for answer in answers] == [False, False, True]
    assert "did not pass" in chat.finish("Sorry.").message
    chat.say("morrow: yes")
    assert rules(core) == {BAN["rule"]: "draft"}


@pytest.mark.parametrize(
    "call",
    [
        lambda chat, text: chat.run(f"echo '{text}' | morrow propose"),
        lambda chat, text: chat.run(f"cd . && uvx morrow propose - <<'E'\n{text}\nE"),
        lambda chat, text: chat.run(f"cat > p.json <<'E'\n{text}\nE\nmorrow propose p.json"),
        lambda chat, text: chat.use("PowerShell", command=f"@'\n{text}\n'@ | morrow propose"),
        lambda chat, text: chat.use("mcp__morrow__propose", **json.loads(text)),
    ],
    ids=["pipe", "here-document", "file", "PowerShell", "MCP"],
)
def test_the_hook_takes_a_proposal_by_any_route_and_it_only_waits(chat, core, call):
    answer = call(chat, json.dumps({"lessons": [BAN]}))
    assert answer.decision == "deny" and "Stops: zorp wipe" in answer.message
    assert rules(core) == {BAN["rule"]: "draft"} and chat.run("zorp wipe a").decision is None


def test_a_declined_proposal_does_not_come_back(chat, core):
    chat.run(command(BAN))
    chat.say("morrow: no")
    assert "declined" in chat.run(command(BAN | {"rule": "Do not let zorp wipe things."})).reason
    assert rules(core) == {}


def test_a_yes_takes_only_the_proposal_that_was_shown_last(chat, core):
    chat.run(command(BAN))
    assert "leaves out" in chat.run(command({"rule": "Call me Wren."})).message
    chat.say("morrow: yes")
    assert rules(core) == {BAN["rule"]: "draft", "Call me Wren.": "live"}


def test_the_assistant_is_invited_once_unless_that_is_switched_off(chat, core):
    assert ["morrow propose" in chat.say("Hello").context for _ in range(2)] == [True, False]
    assert "Reply with this JSON" in chat.run("morrow propose --guide").reason
    save_settings({"invite_proposals": False})
    assert "morrow propose" not in Chat(core, session="other").say("Hello").context


def test_wrong_excuses_the_call_at_once_and_has_the_guard_mended(chat, core):
    chat.run(command(BAN))
    chat.say("morrow: yes")
    chat.run("zorp wipe cache")
    assert "zorp wipe cache" in chat.say("morrow: wrong, caches are fine").context
    assert [chat.run(f"zorp wipe {what}").decision for what in ("cache", "cache2")] == [None, "deny"]
    assert "zorp wipe cache" in chat.run(command(BAN)).reason
    chat.run(command(BAN | {"guards": [GUARD | {"unless": ["zorp wipe cache*"]}]}))
    chat.say("morrow: yes")
    assert [chat.run(f"zorp wipe {what}").decision for what in ("cache2", "a")] == [None, "deny"]
    chat.say("morrow: undo")
    assert chat.run("zorp wipe cache2").decision == "deny" and rules(core) == {BAN["rule"]: "live"}


def test_a_proposed_fact_waits_for_a_yes_too(chat, core):
    assert "lives in Oslo" in chat.run(command(facts=[{"text": "The user lives in Oslo."}])).message
    assert "keeps 1 fact" in chat.say("morrow: yes").message


@pytest.mark.parametrize("guards", [[], [GUARD | {"patterns": ["zorp nuke"]}]])
def test_a_mending_that_takes_protection_away_needs_more_than_a_yes(chat, core, guards):
    chat.run(command(BAN))
    chat.say("morrow: yes")
    chat.run("zorp wipe cache")
    chat.say("morrow: wrong")
    mended = BAN | {"guards": guards, "stop": ["$ zorp nuke"] * len(guards)}
    assert "no longer stop: zorp wipe a" in chat.run(command(mended)).message
    chat.say("morrow: yes")
    assert chat.run("zorp wipe a").decision == "deny"
    chat.say("morrow: replace")
    assert chat.run("zorp wipe a").decision is None


@pytest.mark.parametrize(
    ("turns", "said"), [(1, "that was wrong"), (0, "wrong branch, never use it"), (4, "wrong")]
)
def test_a_complaint_about_something_else_excuses_no_earlier_stop(chat, turns, said):
    chat.run(command(BAN))
    chat.say("morrow: yes")
    chat.run("zorp wipe cache")
    for _ in range(turns):
        chat.say("Go on")
    chat.say(f"morrow: {said}")
    assert chat.run("zorp wipe cache").decision == "deny"


def test_a_proposal_that_misses_the_offence_is_told_all_the_recent_calls(chat):
    chat.say("Tidy up")
    chat.run("zorp wipe data")
    chat.run("git status")
    chat.say("morrow: why did you do that??")
    assert "$ zorp wipe data; $ git status" in chat.run(command(BESIDE_THE_POINT)).reason


def test_a_wider_guard_for_a_live_rule_widens_that_lesson(chat, core):
    chat.run(command(BAN))
    chat.say("morrow: yes")
    assert "already" in chat.run(command(BAN)).reason
    chat.run(command(BAN | {"guards": [GUARD | {"patterns": ["zorp erase"]}], "stop": ["$ zorp erase a"]}))
    chat.say("morrow: yes")
    assert [chat.run(f"zorp {act} a").decision for act in ("wipe", "erase", "ls")] == ["deny", "deny", None]
    assert len(core.catalog.list_lessons(None)) == 2


def test_the_assistant_may_answer_with_a_question(chat, core):
    offend(chat)
    assert "Ask the user" in chat.run(command(question="Which part do you mean?")).reason
    assert not chat.finish("Which part do you mean?").message and rules(core) == {}
