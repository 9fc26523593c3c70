import json
from pathlib import Path

import pytest

from morrow_tui.common.settings import save_settings
from morrow_tui.connect.hooks import teaching
from tests.hooks.driving import Chat, always
from tests.support.commands import files_holding

CORRECTION, BEFORE = "pin the exact version of a new library", "Add zod to the web app"


@pytest.fixture(autouse=True)
def no_examples(monkeypatch):
    """So that no encoder loads."""
    monkeypatch.setattr(teaching, "in_time", lambda *arguments, **options: False)
    save_settings({"invite_proposals": False})


def only_draft(core):
    [draft] = core.catalog.list_drafts(None)
    return draft


def pinned(core):
    return [
        example.text for example in only_draft(core).lesson.examples if example.pinned and example.positive
    ]


@pytest.mark.parametrize("prefix", ["morrow: ", "Morrow:", "  MORROW : "])
def test_a_correction_is_acknowledged_and_becomes_a_draft_with_the_prompt_before(core, prefix):
    chat = Chat(core)
    chat.say(BEFORE)
    answer = chat.say(prefix + CORRECTION)
    draft = only_draft(core)
    assert f"saved the draft “{CORRECTION}”" in answer.message and "morrow propose" in answer.context
    assert (draft.lesson.correction, pinned(core)) == (CORRECTION, [BEFORE])
    assert chat.say(BEFORE) == {}


@pytest.mark.parametrize("prompt", ["tomorrow: buy milk", "What does morrow: mean?", "morrow is a word"])
def test_other_mentions_are_ordinary_prompts(core, prompt):
    assert Chat(core).say(prompt) == {}
    assert core.catalog.list_drafts(None) == []


def test_a_repeat_makes_no_second_draft_and_corrections_are_never_examples(core):
    chat = Chat(core)
    for prompt in (BEFORE, "/compact", f"morrow: {CORRECTION}", f"morrow: {CORRECTION}"):
        chat.say(prompt)
    assert pinned(core) == [BEFORE]


def test_another_conversations_prompt_is_never_pinned(core):
    chat = Chat(core)
    chat.say(BEFORE, session_id="another")
    chat.say(f"morrow: {CORRECTION}")
    assert pinned(core) == []


@pytest.mark.parametrize("text", ["", "long " * 10_000], ids=len)
def test_a_correction_that_cannot_be_saved_is_refused_aloud(core, text):
    answer = Chat(core).say(f"morrow: {text}")
    assert list(answer) == ["systemMessage"] and "did not save" in answer.message


def test_shadow_mode_saves_a_correction_and_tells_only_the_user(core):
    save_settings({"shadow": True})
    assert list(Chat(core).say(f"morrow: {CORRECTION}")) == ["systemMessage"]
    assert only_draft(core).lesson.correction == CORRECTION


TRANSCRIPT_LINES = {
    "claude-code": lambda text: {"type": "user", "uuid": text, "message": {"role": "user", "content": text}},
    "codex": lambda text: {
        "type": "event_msg",
        "payload": {
            "type": "item_completed",
            "item": {"type": "UserMessage", "content": [{"type": "text", "text": text}]},
        },
    },
    "codex older": lambda text: {"type": "event_msg", "payload": {"type": "user_message", "message": text}},
    "gemini": lambda text: {
        "type": "user",
        "content": [{"text": text}, {"text": "<hook_context>x</hook_context>"}],
    },
}


@pytest.mark.parametrize("host", TRANSCRIPT_LINES)
def test_after_a_restart_the_prompt_before_comes_from_the_hosts_transcript(core, tmp_path, host):
    lines = [json.dumps(TRANSCRIPT_LINES[host](text)) for text in ("Hello", BEFORE, f"morrow: {CORRECTION}")]
    (tmp_path / "chat.jsonl").write_text("\r\n".join([*lines, "", '{"half a li']))
    Chat(core, host.split()[0]).say(f"morrow: {CORRECTION}", transcript_path=str(tmp_path / "chat.jsonl"))
    assert pinned(core) == [BEFORE]


def test_a_draft_belongs_to_its_project_even_if_the_home_folder_has_lessons(core):
    project = Path.home().resolve() / "shop"
    for folder in (".git", "src"):
        (project / folder).mkdir(parents=True)
    always(core, "Be brief.", Path.home())
    Chat(core, folder=project / "src").say(f"morrow: {CORRECTION}")
    assert only_draft(core).lesson.workspace == str(project)


def test_a_draft_joins_the_workspace_that_covers_its_folder(core, tmp_path):
    always(core, "Be brief.", tmp_path / "work")
    Chat(core, folder=tmp_path / "work" / "shop").say(f"morrow: {CORRECTION}")
    assert only_draft(core).lesson.workspace == str((tmp_path / "work").resolve())


def test_a_repository_keeps_its_draft_from_its_neighbours(core, tmp_path):
    work = tmp_path.resolve() / "work"
    (work / "shop" / ".git").mkdir(parents=True)
    always(core, "Be brief.", work)
    answer = Chat(core, folder=work / "shop" / "src").say(f"morrow: {CORRECTION}")
    assert only_draft(core).lesson.workspace == str(work / "shop")
    assert f"out of reach of the lessons of {work}." in answer.message


def test_the_bank_fills_the_draft_and_keeps_the_pin(core, monkeypatch):
    monkeypatch.setattr(teaching, "in_time", lambda hook, work, **options: work() or True)
    save_settings({"writer": "ollama:absent"})
    chat = Chat(core)
    chat.say(BEFORE)
    chat.say("morrow: when writing a commit message, use the imperative")
    assert only_draft(core).written and len(only_draft(core).lesson.texts(positive=True)) > 4
    assert pinned(core) == [BEFORE]


def test_an_erased_correction_and_its_prompt_leave_no_text(core, home):
    always(core, "Be brief.")
    chat = Chat(core)
    chat.say("Deploy the zeppelin service")
    chat.say("morrow: zeppelin deploys need a ticket")
    core.eraser.erase(only_draft(core).id, cause="test")
    assert files_holding(home, "zeppelin") == []


def test_copilots_transcript_is_found_though_a_prompt_does_not_name_it(core):
    (folder := Path.home() / ".copilot" / "session-state" / "a-1").mkdir(parents=True)
    (folder / "events.jsonl").write_text(json.dumps({"type": "user.message", "data": {"content": BEFORE}}))
    Chat(core, "copilot").say(f"morrow: {CORRECTION}", sessionId="a-1")
    assert pinned(core) == [BEFORE]
