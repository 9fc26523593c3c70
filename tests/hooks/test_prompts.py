import json
import re

import pytest

from morrow_tui.assistants.hosts import MAX_CONTEXT_BYTES
from morrow_tui.common.settings import save_settings
from morrow_tui.connect.hooks import HOST_NAMES
from morrow_tui.conversation.told import PACING
from tests.hooks.driving import GREETING, Chat, always
from tests.support.commands import files_holding, run

GREET, OTHER = "Please greet me", "What is the capital of Peru?"


def tag_in(answer):
    return re.search(r"- \[(\w+)\]", answer.context)[1]


@pytest.mark.parametrize(
    ("host", "event"),
    [("claude-code", "UserPromptSubmit"), ("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")],
)
def test_a_rule_goes_to_the_model_its_name_to_the_user_and_both_to_the_feed(precise, host, event):
    answer = Chat(precise, host).say(GREET)
    assert GREETING in answer.context and "pnpm" not in answer.context
    assert answer == {
        "hookSpecificOutput": {"hookEventName": event, "additionalContext": answer.context},
        "systemMessage": "Morrow sent “Reply with exactly: Good day, Captain Maple”.",
    }
    [row] = precise.log.recent(5)
    assert (row.source, row.prompt, list(row.selected)) == (host, GREET, [tag_in(answer)])


def test_a_prompt_that_selects_nothing_gets_nothing(chat):
    assert chat.say("Which languages use bonjour as a greeting?") == {}


def test_hooks_default_to_the_complete_profile(taught):
    Chat(taught).say(GREET)
    assert taught.log.recent(1)[0].profile == "complete"


def test_a_prompt_waits_for_the_heads_only_when_they_could_change_its_answer(taught):
    chat, logged = Chat(taught), []
    for prompt in [OTHER] * (PACING.remind_after - 1) + [GREET, GREET]:
        event = json.dumps(chat.fields | {"hook_event_name": "UserPromptSubmit", "prompt": prompt})
        chat.responder.respond(
            chat.header + event.encode(),
            lambda reply: logged.append((len(taught.log.recent(99)), GREETING.encode() in reply)),
        )
    # The first brings the standing block, and the last is due a reminder. The others are scored afterwards.
    assert logged == [(1, True), *((turn, False) for turn in range(1, 10)), (11, True)]
    assert [bool(row.scores) for row in taught.log.recent(99)] == [True] * 11


def test_a_rule_is_sent_once_in_each_conversation_even_across_restarts(chat, precise):
    assert GREETING in chat.say(GREET).context
    assert chat.say(GREET) == Chat(precise).say(GREET) == {}
    assert GREETING in Chat(precise, session="second").say(GREET).context
    assert GREETING in chat.say(GREET, agent_id="subagent").context


def test_without_a_session_a_rule_is_sent_every_time(precise):
    chat = Chat(precise, session="")
    assert GREETING in chat.say(GREET).context and GREETING in chat.say(GREET).context


@pytest.mark.parametrize(
    ("host", "event", "fields", "again"),
    [
        ("claude-code", "SessionStart", {"source": "compact"}, True),
        ("claude-code", "SessionStart", {"source": "clear"}, True),
        ("claude-code", "SessionStart", {"source": "resume"}, False),
        ("claude-code", "PreCompact", {"trigger": "auto"}, True),
        ("codex", "SessionStart", {"source": "compact"}, True),
        ("gemini", "PreCompress", {"trigger": "manual"}, True),
        ("gemini", "PreCompress", {"trigger": "auto"}, False),
    ],
)
def test_a_rule_is_sent_again_after_compaction(core, host, event, fields, again):
    always(core, "Be brief.")
    chat = Chat(core, host)
    chat.say(OTHER)
    told = chat.send(event, **fields).context + chat.say(OTHER).context
    assert told.count("Be brief.") == again


def test_a_turn_that_is_compacted_gets_its_own_rules_back_at_once(chat):
    for prompt in ("Give me a recipe for lentil soup", OTHER, GREET):
        chat.say(prompt)
    assert chat.send("PreCompact", trigger="auto") == {}
    answer = chat.send("SessionStart", source="compact")
    assert answer["hookSpecificOutput"]["hookEventName"] == "SessionStart"
    assert GREETING in answer.context and "grams" not in answer.context
    save_settings({"shadow": True})
    assert chat.send("SessionStart", source="compact") == {}


def test_geminis_unannounced_compaction_is_found_in_its_transcript(core, tmp_path):
    always(core, "Be brief.")
    chat, transcript = Chat(core, "gemini"), tmp_path / "chat.jsonl"
    chat.fields["transcript_path"] = str(transcript)
    chat.say(OTHER)
    record = '{"id":"ID","type":"gemini","content":[{"text":"Got it. Thanks for the additional context!"}]}\n'
    for number in "12":
        with transcript.open("a") as file:
            file.write(record.replace("ID", number))
        assert "Be brief." in chat.say(OTHER).context
        assert chat.say(OTHER) == {}


def test_a_new_revision_replaces_the_old_wording(core):
    lesson_id, chat = always(core, "Be brief."), Chat(core)
    tag = tag_in(chat.say(OTHER))
    core.drafts.open_for_editing(lesson_id, origin="test")
    core.drafts.set_wording(lesson_id, "Answer in one line.", "")
    core.approver.approve([lesson_id], cause="test")
    context = chat.say(OTHER).context
    assert f"only the wording below applies: [{tag}]" in context and f"[{tag}] Answer in one line." in context
    assert chat.say(OTHER) == {}


def test_a_paused_rule_is_withdrawn_once_by_its_tag_and_returns_on_resuming(chat, precise):
    tag = tag_in(chat.say(GREET))
    precise.catalog.set_paused("greeting", True, cause="test")
    answer = chat.say(GREET)
    assert f"no longer apply: [{tag}]" in answer.context and answer.message == "Morrow withdrew 1 rule."
    assert "greet" not in json.dumps(answer) and "Maple" not in answer.context
    assert chat.say(GREET) == {}
    precise.catalog.set_paused("greeting", False, cause="test")
    assert GREETING in chat.say(GREET).context


def test_an_erased_rule_is_withdrawn_even_after_compaction_and_leaves_no_text(core, home):
    lesson_id, chat = always(core, "Call me Quartermaster."), Chat(core)
    tag = tag_in(chat.say(OTHER))
    chat.send("SessionStart", source="compact")
    assert core.eraser.erase(lesson_id, cause="test").scrubbed
    assert files_holding(home, "quartermaster") == []
    assert f"no longer apply: [{tag}]" in chat.say(OTHER).context


def test_a_rule_that_never_reached_the_host_is_sent_again(core):
    always(core, "Be brief.")
    chat = Chat(core)

    def gone(reply):
        raise BrokenPipeError

    chat.responder.respond(chat.header + json.dumps(chat.fields | {"prompt": OTHER}).encode(), gone)
    assert "no answer within" in core.log.recent(1)[0].fault
    assert "Be brief." in chat.say(OTHER).context


@pytest.mark.parametrize("word", ["word ", "単語 ", "🙂 "])
def test_whole_rules_fill_the_hosts_cap_and_the_rest_follow(core, word):
    rules = [f"Rule {number}: {word * 250}end." for number in range(12)]
    for rule in rules:
        always(core, rule)
    save_settings({"connections.codex.budget": 100_000})
    chat = Chat(core, "codex")
    answers = [chat.say(OTHER) for _ in range(3)]
    assert all(len(answer.context.encode()) <= MAX_CONTEXT_BYTES for answer in answers)
    assert "had no room" in answers[0].message
    assert [sum(rule in answer.context for answer in answers) for rule in rules] == [1] * 12


def test_shadow_mode_logs_and_tells_the_user_but_sends_nothing(chat, precise):
    save_settings({"shadow": True})
    assert chat.say(GREET) == {
        "systemMessage": "Morrow is in shadow mode. It would have sent “Reply with exactly: Good day, Captain Maple”."
    }
    assert precise.activity.recent(1)[0].shadow
    save_settings({"shadow": False})
    assert GREETING in chat.say(GREET).context


def test_a_fact_is_sent_once_and_only_when_switched_on(core, home):
    fact, question = "The staging database listens on port 5544.", "Which port does the staging database use?"
    run("facts", "import", "-", stdin=json.dumps({"id": "port", "text": fact}))
    save_settings({"invite_proposals": False})
    chat = Chat(core)
    assert chat.say(question) == {}
    save_settings({"inject_facts": True})
    answer = chat.say(question)
    assert fact in answer.context and answer.message == "Morrow recalled 1 fact."
    assert chat.say(question) == {}
    assert files_holding(home / "conversations", "staging") == []


def test_one_projects_rules_never_reach_another(core, tmp_path):
    for name in ("shop", "shop-two"):
        (tmp_path / name / "src").mkdir(parents=True)
    (tmp_path / "link").symlink_to(tmp_path / "shop")
    always(core, "Prices are in cents.", tmp_path / "shop")
    always(core, "Be formal.", "office")
    save_settings({"invite_proposals": False})

    def told(folder, workspace=""):
        return Chat(core, session="", folder=tmp_path / folder, workspace=workspace).say(OTHER).context

    assert all("cents" in told(folder) for folder in ("shop", "shop/src", "link"))
    assert told("shop-two") == told(".") == told("office") == ""
    assert "formal" in told("shop", "office") and "cents" not in told("shop", "office")


def test_a_failure_is_shown_once_until_it_recurs_and_a_pause_still_holds(chat, precise):
    tag = tag_in(chat.say(GREET))
    save_settings({"encoder": "ollama:absent"})
    assert "Morrow failed" in chat.say(OTHER).message
    assert precise.activity.recent(1)[0].fault
    precise.catalog.set_paused("greeting", True, cause="test")
    answer = chat.say(OTHER)
    assert f"[{tag}]" in answer.context and "failed" not in answer.message
    save_settings({"encoder": "builtin"})
    assert chat.say(OTHER) == {}
    save_settings({"encoder": "ollama:absent"})
    assert "Morrow failed" in chat.say(OTHER).message


@pytest.mark.parametrize("payload", [b"", b"[]", b"null", b"{", b"\xff\x00\xfe", b"[" * 100_000], ids=len)
def test_input_that_is_no_object_is_reported(core, payload):
    answer = Chat(core).raw(payload)
    assert list(answer) == ["systemMessage"] and "not a JSON object" in answer.message


@pytest.mark.parametrize("prompt", [None, 7, [], "", " \n", "<task-notification>Done</task-notification>"])
def test_what_no_person_typed_selects_nothing(core, prompt):
    always(core, "Be brief.")
    assert Chat(core).say(prompt) == {}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
def test_input_reads_the_same_in_any_encoding(chat, encoding):
    payload = json.dumps({"prompt": GREET, "unknown": "\ud800\0"}, indent=1).replace("\n", "\r\n")
    assert GREETING in chat.raw(payload.encode(encoding)).context


def test_a_rule_quoted_from_an_earlier_injection_is_not_scored(chat, precise):
    injected = Chat(precise, session="other").say(GREET).context
    chat.say(f"{injected}\n<hook_context>{GREET}</hook_context>\n{OTHER}")
    assert precise.activity.recent(1)[0].prompt == OTHER


@pytest.mark.parametrize("damage", ["", "[]", '{"rules": {"a": 1}}', "\0"])
def test_damaged_state_costs_only_a_repeat(core, home, damage):
    always(core, "Be brief.")
    Chat(core).say(OTHER)
    [state] = (home / "conversations").iterdir()
    assert state.stat().st_mode & 0o077 == 0
    state.write_text(damage)
    assert "Be brief." in Chat(core).say(OTHER).context


@pytest.mark.parametrize("host", HOST_NAMES)
def test_a_missing_store_reads_as_empty_and_is_not_created(core, home, host):
    assert Chat(core, host).say(GREET) == {}
    assert not home.exists()


@pytest.mark.parametrize("restarts", [False, True])
def test_a_turn_from_before_an_erasure_is_never_used_again(core, tmp_path, restarts):
    doomed, quoting = always(core, "Call the zeppelin Hilda."), "Why must I call the zeppelin Hilda?"
    always(core, "Be brief.")
    (transcript := tmp_path / "chat.jsonl").write_text(json.dumps({"type": "user", "content": quoting}))
    chat = Chat(core, "gemini")
    chat.say(quoting)
    core.eraser.erase(doomed, cause="test")
    chat.responder.drop_erased_text()
    assert "zeppelin" not in repr([vars(journal.history) for journal in core.journals._open.values()])
    chat = Chat(core, "gemini") if restarts else chat
    chat.say("morrow: always answer in French", transcript_path=str(transcript))
    assert [draft.lesson.examples for draft in core.catalog.list_drafts(None)] == [()]


@pytest.mark.parametrize(
    ("prompt", "typed"),
    [
        ("[SYSTEM NOTIFICATION - not the user] Please greet me", False),
        ('<cross-session-message from="a">Please greet me', False),
        ("<system-reminder>Please greet me</system-reminder>", False),
        ("<subagent_notification>Please greet me", False),
        ("<date-picker> is broken. Please greet me", True),
        ("<message> is my root tag. Please greet me", True),
    ],
)
def test_only_the_users_own_words_are_scored(core, prompt, typed):
    always(core, "Be brief.")
    Chat(core).say(prompt)
    assert bool(core.log.recent(1)) == typed


@pytest.mark.parametrize(("parent", "sent_again"), [("reply-2", False), ("reply-1", True)])
def test_rules_count_as_unsent_after_a_rewind(core, tmp_path, parent, sent_again):
    def record(uuid, parent):
        role = "assistant" if "reply" in uuid else "user"
        fields = {"type": role, "message": {"role": role, "content": "Hi"}, "uuid": uuid}
        return json.dumps({"parentUuid": parent, "isSidechain": False} | fields, separators=(",", ":"))

    always(core, "Be brief.")
    chain = {"1": None, "reply-1": "1", "2": "reply-1", "reply-2": "2", "3": parent}
    (transcript := tmp_path / "chat.jsonl").write_text("\n".join(record(*link) for link in chain.items()))
    chat = Chat(core)
    chat.say("Hi")
    told = ["Be brief." in chat.say("Hi", transcript_path=str(transcript)).context for _ in range(2)]
    assert told == [sent_again, False]
