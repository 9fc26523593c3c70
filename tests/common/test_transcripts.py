import json
import tracemalloc
import zipfile
from datetime import UTC, datetime

import pytest

from morrow_tui.common.errors import InputError
from morrow_tui.transcripts import CallMade, Compaction, read_steps, read_turns, sources, window
from morrow_tui.transcripts.steps import parse_time
from tests.rules.files import (
    ENCODINGS,
    chatgpt_chat,
    chatgpt_node,
    claude_chat,
    claude_line,
    json_lines,
    write,
)

TEXTS = ("Où est le café? 😀", "Two lines\nof reply", "Thanks")
SAID = list(zip(("user", "assistant", "user"), TEXTS, strict=True))
MESSAGES = [{"role": role, "content": text} for role, text in SAID]
CLAUDE_AI = [{"sender": role.replace("user", "human"), "text": text, "content": []} for role, text in SAID]
LAYOUTS = {
    "claude-code.jsonl": json_lines([{"type": "summary", "summary": "x"}, *claude_chat(*TEXTS)]),
    "claude-code-array.json": json.dumps(claude_chat(*TEXTS), indent=1),
    "chatgpt.json": json.dumps([chatgpt_chat("a", *TEXTS)], ensure_ascii=False),
    "chatgpt-lines.jsonl": json_lines([chatgpt_chat("a", *TEXTS)]),
    "claude-ai.json": json.dumps([{"uuid": "a", "name": "Title", "chat_messages": CLAUDE_AI}]),
    "messages.jsonl": json_lines([{"role": "system", "content": "Obey"}, *MESSAGES]).replace("\n", "\n\n"),
    "request.json": json.dumps({"model": "m", "messages": MESSAGES}, indent=2),
    "plain.txt": "".join(f"{role.title()}: {text}\n" for role, text in SAID),
}


def said(path, **options):
    return [(turn.role, turn.text) for turn in read_turns(path, **options)]


@pytest.mark.parametrize("name", LAYOUTS)
def test_every_layout_reads_the_same_however_it_was_saved(tmp_path, name):
    for form, encoded in ENCODINGS.items():
        assert said(write(tmp_path / name, encoded(LAYOUTS[name]))) == SAID, form


@pytest.mark.parametrize("name", LAYOUTS)
def test_it_does_not_matter_where_a_chunk_ends(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sources, "_HEAD_CHARS", 8)
    for size in range(4, 30):
        monkeypatch.setattr(window, "CHUNK_BYTES", size)
        for form in ("crlf", "utf-16"):
            assert said(write(tmp_path / name, ENCODINGS[form](LAYOUTS[name]))) == SAID, (form, size)


def test_claude_code_gives_only_what_was_typed_or_answered(tmp_path):
    blocks = [{"type": "thinking", "thinking": "hm"}, {"type": "text", "text": "Done"}, {"type": "tool_use"}]
    records = [
        claude_line(
            "user", "<ide_selection>code</ide_selection>Fix it", cwd="/p", timestamp="2025-01-01T00:00:00Z"
        ),
        claude_line("assistant", blocks),
        claude_line("user", [{"type": "tool_result", "content": [{"type": "text", "text": "output"}]}]),
        claude_line("user", "<command-name>/clear</command-name>"),
        claude_line("user", "[Request interrupted by user]"),
        claude_line("user", "summary", isCompactSummary=True),
        {
            "type": "attachment",
            "sessionId": "s1",
            "attachment": {"type": "hook_additional_context", "prompt": "x"},
        },
        {
            "type": "attachment",
            "sessionId": "s1",
            "attachment": {"type": "queued_command", "prompt": "And this"},
        },
        {"type": "from-the-future", "sessionId": "s1"},
    ]
    turns = list(read_turns(write(tmp_path / "a.jsonl", json_lines(records))))
    assert [(turn.text, turn.line) for turn in turns] == [("Fix it", 1), ("Done", 2), ("And this", 8)]
    assert (turns[0].cwd, turns[0].time, turns[0].conversation) == ("/p", 1735689600, "s1")


def test_claude_code_lines_that_are_cut_off_are_passed(tmp_path):
    first, *rest = json_lines(claude_chat(*TEXTS)).splitlines(keepends=True)
    text = "User: the tail of a tool's output\"}}\n" + first + first[:50] + "\n" + "".join(rest) + first[:30]
    assert said(write(tmp_path / "a.jsonl", text)) == SAID


def test_chatgpt_gives_the_shown_branch_without_hidden_messages(tmp_path):
    mapping = {
        "1": chatgpt_node(None, "user", "hidden", metadata={"is_visually_hidden_from_conversation": True}),
        "2": chatgpt_node("1", "user", "Question"),
        "old": chatgpt_node("2", "assistant", "abandoned"),
        "3": chatgpt_node("2", "assistant", "search(x)", recipient="browser"),
        "4": chatgpt_node("3", "tool", "page"),
        "5": chatgpt_node("4", "assistant", "Answer", create_time=9),
    }
    cycle = {"a": chatgpt_node("b", "assistant", "B"), "b": chatgpt_node("a", "user", "A")}
    chats = [{"mapping": mapping, "current_node": leaf} for leaf in ("5", "gone")]
    path = write(tmp_path / "c.json", json.dumps([*chats, {"mapping": cycle, "current_node": "a"}]))
    assert [text for _, text in said(path)] == ["Question", "Answer", "Question", "Answer", "A", "B"]
    assert len({turn.conversation for turn in read_turns(path)}) == 3


def test_an_export_reads_the_same_zipped_or_unpacked(tmp_path):
    members = {f"conversations-00{n}.json": json.dumps([chatgpt_chat(str(n), f"Part {n}")]) for n in (1, 0)}
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as export:
        for name, text in (members | {"upload.txt": "User: not said"}).items():
            export.writestr(name, text)
            write(tmp_path / "export" / name, text)
    assert (
        said(tmp_path / "export.zip") == said(tmp_path / "export") == [("user", "Part 0"), ("user", "Part 1")]
    )


def test_a_folder_is_read_without_subagents_and_indexes(tmp_path):
    write(tmp_path / "all" / "p" / "a.jsonl", LAYOUTS["claude-code.jsonl"])
    write(tmp_path / "all" / "p" / "a" / "subagents" / "b.jsonl", LAYOUTS["claude-code.jsonl"])
    write(tmp_path / "all" / "p" / "index.json", '{"entries": []}')
    write(tmp_path / "all" / "p" / "empty.jsonl", "")
    assert said(tmp_path / "all") == SAID


def test_plain_text_has_speakers_and_dates(tmp_path):
    text = (
        "Session 1: 1:56 pm on 8 May, 2023\nAna: Hello\nNote: still Ana\nBo Li: Hi\n\n2023-06-01\nAna: Bye\n"
    )
    assert [(t.speaker, t.text, t.time, t.line) for t in read_turns(write(tmp_path / "a.txt", text))] == [
        ("Ana", "Hello\nNote: still Ana", 1683554160, 2),
        ("Bo Li", "Hi", 1683554160, 4),
        ("Ana", "Bye", 1685577600, 7),
    ]


def test_an_ambiguous_or_impossible_date_is_not_guessed():
    assert [parse_time(value) for value in ("01/02/2024", "31 February 2024", True, float("nan"), -1)] == [
        None
    ] * 5
    assert parse_time(1.7e12) == parse_time("1700000000") == 1.7e9


def test_text_that_cannot_be_stored_is_replaced(tmp_path):
    path = write(tmp_path / "a.json", '[{"role": "user", "content": "a\\ud800\\u0000b"}]')
    assert said(path) == [("user", "a\ufffd\ufffdb")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", json_lines(MESSAGES) + "{oops}\n", r"a\.jsonl, line 4: not valid JSON"),
        ("a.json", json.dumps(MESSAGES, indent=1)[:-20], "line 12: .*ends too early"),
        ("a.json", json.dumps(MESSAGES)[:-1], "ends too early"),
        ("a.json", json.dumps(MESSAGES) + " x", "more text after"),
        ("a.json", '{"title": "x"}', "found no messages"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[" * 20 + "]" * 20, "nested more than 8"),
        ("a.txt", b"User: hi\nUser: caf\xe9\n", "line 2: byte 0xe9"),
        ("a.bin", "ELF and more\0\0\1", "not a text file"),
        ("a.zip", "PK\3\4 cut off", "Cannot unpack"),
        ("a.zip", b"PK\5\6" + bytes(18), "no conversations.json"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_with_its_place_and_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        said(write(tmp_path / name, content))


def test_a_file_beyond_the_size_limit_is_refused_unread(tmp_path, monkeypatch):
    monkeypatch.setattr(sources, "MAX_STREAM_BYTES", 1000)
    text = json.dumps([chatgpt_chat("a", "x" * 2000)])
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as export:
        export.writestr("conversations.json", text)
    for path in (write(tmp_path / "a.json", text), tmp_path / "a.zip"):
        with pytest.raises(InputError, match="larger than the limit"):
            next(read_turns(path))


def test_one_endless_record_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(window, "MAX_RECORD_CHARS", 2**20)
    with pytest.raises(InputError, match="longer than 1 MB"):
        said(write(tmp_path / "a.json", json.dumps([chatgpt_chat("a", "x" * 2**21)])))


def test_memory_follows_the_longest_conversation_and_not_the_file(tmp_path):
    path = write(tmp_path / "a.json", json.dumps([chatgpt_chat("a", "word " * 4000)] * 800))
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_turns(path)) == 800
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 5
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("Tue, 3rd Sept 2024 at 4:05 PM", "2024-09-03"),
        ("2024/02/01", "2024-02-01"),
        ("25/12/2024", "2024-12-25"),
        ("8 May 2023 23:30 -0200", "2023-05-09"),
        ("May 2024", None),
        ("2024", None),
        ("port 2024 is 5", None),
    ],
)
def test_a_date_counts_if_it_is_whole_and_reads_one_way(text, day):
    moment = parse_time(text)
    assert (moment and datetime.fromtimestamp(moment, UTC).date().isoformat()) == day


def rows(path, *records):
    return write(path, "".join(f"{json.dumps(record)}\n" for record in records))


def test_codex_gives_each_message_once_and_none_of_its_own(tmp_path):
    def item(role, text):
        content = [{"type": "input_text", "text": text}]
        return {"type": "response_item", "payload": {"type": "message", "role": role, "content": content}}

    def event(kind, text):
        return {"type": "event_msg", "payload": {"type": kind, "message": text}}

    path = rows(
        tmp_path / "rollout.jsonl",
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop", "source": "cli"}},
        item("developer", "Sandbox rules"),
        item("user", "# AGENTS.md instructions for /shop\n\nNever use tabs."),
        item("user", "<environment_context>\n<cwd>/shop</cwd>\n</environment_context>"),
        item("user", "go on"),
        event("user_message", "go on"),
        {"type": "response_item", "payload": {"type": "function_call_output", "output": "Never stop."}},
        event("agent_message", "Done."),
        item("assistant", "Done."),
        item("user", "go on"),
    )
    said = [(turn.role, turn.text, turn.cwd) for turn in read_turns(path)]
    assert said == [("user", "go on", "/shop"), ("assistant", "Done.", "/shop"), ("user", "go on", "/shop")]


def test_a_queued_message_is_read_once_whether_or_not_it_is_logged_again(tmp_path):
    def queue(operation, content=None):
        return {"type": "queue-operation", "operation": operation, "sessionId": "s", "content": content}

    def line(kind, text, **more):
        return {"type": kind, "sessionId": "s", "cwd": "/shop", "message": {"content": text}, **more}

    path = rows(
        tmp_path / "s.jsonl",
        *(line("user", "first"), queue("enqueue", "only queued"), queue("remove"), line("assistant", "a")),
        *(
            queue("enqueue", "logged too"),
            queue("dequeue"),
            line("user", "logged too"),
            line("assistant", "b"),
        ),
        *(queue("enqueue", "taken back"), queue("popAll", "taken back")),
        *(queue("enqueue", "<task-notification>done</task-notification>"), queue("remove")),
        *(
            queue("enqueue", "from a peer"),
            queue("dequeue"),
            line("user", "from a peer", origin={"kind": "peer"}),
        ),
        queue("enqueue", "last"),
    )
    said = [(turn.text, turn.cwd) for turn in read_turns(path) if turn.role == "user"]
    assert said == [(text, "/shop") for text in ("first", "only queued", "logged too", "last")]


def test_an_export_may_be_a_zip_in_a_zip(tmp_path):
    with zipfile.ZipFile(tmp_path / "inner.zip", "w", zipfile.ZIP_DEFLATED) as inner:
        inner.writestr(
            "conversations-000.json", json.dumps([{"messages": [{"role": "user", "content": "Hi"}]}])
        )
    with zipfile.ZipFile(tmp_path / "files.zip", "w") as uploads:
        uploads.writestr("photo.png", "x")
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.write(tmp_path / "files.zip", "Activity/Files.zip")
        outer.write(tmp_path / "inner.zip", "Activity/Conversations.zip")
    assert [turn.text for turn in read_turns(tmp_path / "export.zip")] == ["Hi"]


def outline(path):
    def brief(step):
        if isinstance(step, CallMade):
            return step.tool, step.arguments, step.cwd, "refused" if step.refused else step.succeeded
        return "compaction" if isinstance(step, Compaction) else step.text

    return [*map(brief, read_steps(path))]


def test_claude_codes_calls_come_with_their_outcome_and_the_words_that_rejected_them(tmp_path):
    no = "The user doesn't want to proceed with this tool use. The tool use was rejected. "

    def call(command, result=None, is_error=True):
        use = {"type": "tool_use", "id": command, "name": "Bash", "input": {"command": command}}
        answer = {"type": "tool_result", "tool_use_id": command, "content": result, "is_error": is_error}
        lines = [
            claude_line("assistant", [use], cwd="/shop"),
            claude_line("user", [answer], cwd="/shop", toolUseResult=result),
        ]
        return lines if result else lines[:1]

    path = rows(
        tmp_path / "s.jsonl",
        claude_line("user", "go"),
        *call("cat log", f"{no}To tell you how to proceed, the user said:\nnot typed", is_error=False),
        *call("false", "Exit code 1"),
        *call("npm i", f"{no}To tell you how to proceed, the user said:\nuse pnpm\n\nNote: The user's next…"),
        *call("git push", f"{no}The user provided the following reason for the rejection:  ask me first"),
        *call("rm x", f"{no}STOP what you are doing and wait for the user to tell you how to proceed."),
        {"type": "system", "subtype": "compact_boundary", "sessionId": "s1"},
        *call("sleep 9"),
    )

    def ran(command, outcome):
        return "Bash", {"command": command}, "/shop", outcome

    assert outline(path) == [
        *("go", ran("cat log", True), ran("false", False), ran("npm i", "refused"), "use pnpm"),
        *(
            ran("git push", "refused"),
            "ask me first",
            ran("rm x", "refused"),
            "compaction",
            ran("sleep 9", None),
        ),
    ]
    rejections = {turn.text: turn.rejects.arguments for turn in read_turns(path) if turn.rejects}
    assert rejections == {"use pnpm": {"command": "npm i"}, "ask me first": {"command": "git push"}}


@pytest.mark.parametrize(
    ("output", "outcome"),
    [
        ("Chunk ID: 1\nProcess exited with code 0\nOutput:\nExit code: 1", True),
        ("Exit code: 2\nWall time: 0.1 seconds\nOutput:\n", False),
        ('{"output": "", "metadata": {"exit_code": 0}}', True),
        ("Chunk ID: 1\nProcess running with session ID 4\nOutput:\nExit code: 0", None),
        ("apply_patch verification failed: no such file", False),
        ("exec command rejected by user", "refused"),
    ],
)
def test_codexs_calls_come_with_their_outcome(tmp_path, output, outcome):
    items = [
        {"type": "function_call", "name": "exec_command", "arguments": '{"cmd": "make"}', "call_id": "c"},
        {"type": "function_call_output", "call_id": "c", "output": output},
        {"type": "custom_tool_call", "name": "apply_patch", "input": "*** Begin Patch", "call_id": "d"},
    ]
    path = rows(
        tmp_path / "rollout.jsonl",
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/shop"}},
        *({"type": "response_item", "payload": item} for item in items),
    )
    assert outline(path) == [
        ("exec_command", {"cmd": "make"}, "/shop", outcome),
        ("apply_patch", "*** Begin Patch", "/shop", None),
    ]
