"""The parsers that are fuzzed, each with what must hold for any input."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from morrow_tui.assistants.tool_calls import ToolCall
from morrow_tui.common.errors import MorrowError
from morrow_tui.common.secrets import hidden
from morrow_tui.common.text import storable
from morrow_tui.common.user_files import read_document
from morrow_tui.domain import Lesson
from morrow_tui.facts import extraction
from morrow_tui.guards.actions import Actions
from morrow_tui.guards.command_patterns import command_patterns
from morrow_tui.guards.describing import describe
from morrow_tui.guards.literal import read_rule
from morrow_tui.guards.mending import misplaced
from morrow_tui.guards.project import Project
from morrow_tui.lessons.drafts import with_reading
from morrow_tui.lessons.examples import MAX_RULE_CHARACTERS
from morrow_tui.lessons.pack_format import pack_line, read_pack
from morrow_tui.lessons.writer.proposal import Proposal
from morrow_tui.models.chat import UnusableReplyError
from morrow_tui.models.structured import parsed
from morrow_tui.projects import team_format
from morrow_tui.projects.rulefiles.corrections import own_paragraphs
from morrow_tui.projects.rulefiles.cuts import cut_out, put_back
from morrow_tui.projects.rulefiles.kinds import kinds_of
from morrow_tui.projects.rulefiles.passages import read_passages
from morrow_tui.projects.team_tables import lesson_of
from morrow_tui.transcripts import read_turns
from tests.support.fake_models import ScriptedModel
from tests.support.packs import EXAMPLES

FINDS = Path(__file__).with_name("finds.jsonl")


@dataclass(frozen=True)
class Target:
    check: Callable[[str, Path], None]
    source: tuple[str, ...]
    seeds: tuple[str, ...]
    samples: tuple[str, ...] = ()
    """Whole inputs, where the tests build theirs from parts."""


def attempt(target, text, folder):
    """Refusing an input is fine."""
    with suppress(MorrowError):
        target.check(text, folder)


def saved(text, path):
    path.write_bytes(text.encode(errors="surrogatepass"))
    return path


def as_lines(*values):
    return "\n".join(map(json.dumps, values))


def rule_file(text, folder):
    document = read_document(saved(text, folder / "CLAUDE.md"))
    passages = read_passages(document)
    assert len(kinds_of(passages)) == len(passages)
    if passages:
        after, move = cut_out(document, dict.fromkeys(passages[::2], "lesson"))
        restored = "".join(put_back(after, move).lines)
        # A passage that stands in the file twice comes back once.
        assert set(re.findall(r"[^\W\d]+", "".join(document.lines))) <= set(
            re.findall(r"[^\W\d]+", restored)
        ), "a word was lost"


def transcript(text, folder):
    for turn in read_turns(saved(text, folder / "chat")):
        f"{turn.text}{turn.speaker}{turn.conversation}{turn.cwd}".encode()
        own_paragraphs(turn.text)


def command(text, folder):
    for tool in ("Bash", "PowerShell"):
        Actions(ToolCall(tool, text, folder=str(folder), powershell=tool != "Bash"), Project())
    hidden(text)
    command_patterns(text[:500])


def correction(text, folder):
    text = storable(text)[:MAX_RULE_CHARACTERS]
    lesson = with_reading(Lesson("lesson", text, text), read_rule(text))
    describe(lesson)
    misplaced(lesson)


def team_file(text, folder):
    tables = team_format.parse("\n".join(read_document(saved(text, folder / "team.toml")).bare_lines), "team")
    if tables:
        written = team_format.render(tables)
        assert team_format.render(team_format.parse(written, "team")) == written
    for key, table in tables.items():
        team_format.digests(table)
        describe(lesson_of(key, table, "team"))


def model_reply(text, folder):
    with suppress(UnusableReplyError):
        for proposed in parsed(text, Proposal).lessons:
            describe(proposed.lesson(Lesson("", "", ""), "writer"))
    extraction.propose(ScriptedModel(text), ["I keep bees in Oslo."])


def pack(text, folder):
    lessons = read_pack(saved(text, folder / "pack.jsonl"))
    lines = as_lines(*map(pack_line, lessons))
    json.dumps([asdict(lesson) for lesson in lessons], ensure_ascii=False).encode()
    if lessons:
        assert as_lines(*map(pack_line, read_pack(saved(lines, folder / "pack.jsonl")))) == lines


SAID = {"role": "user", "content": [{"type": "text", "text": "No, use pnpm."}]}
CHATGPT = {
    "title": "t",
    "current_node": "b",
    "create_time": 1.7e9,
    "mapping": {
        "a": {"id": "a", "parent": None, "children": ["b"], "message": None},
        "b": {
            "id": "b",
            "parent": "a",
            "children": [],
            "message": {"author": {"role": "user"}, "create_time": 1.7e9, "content": {"parts": ["Hi"]}},
        },
    },
}
WHEN = {"timestamp": "2025-01-02T03:04:05Z"}
CHATS = (
    as_lines([CHATGPT]),
    as_lines(
        [{"uuid": "u", "chat_messages": [{"sender": "human", "text": "Hi", "created_at": "2025-01-02"}]}]
    ),
    as_lines({"id": "c", "date": "8 May 2023", "messages": [SAID, {"role": "assistant", "content": "Yes"}]}),
    as_lines(
        {"type": "user", "sessionId": "s", "cwd": "/a", "uuid": "u", "message": SAID, **WHEN},
        {"type": "queue-operation", "operation": "enqueue", "sessionId": "s", "content": "Stop", **WHEN},
    ),
    as_lines(
        {"type": "session_meta", "payload": {"id": "s", "cwd": "/a"}, **WHEN},
        {"type": "event_msg", "payload": {"type": "user_message", "message": "Hi"}, **WHEN},
        {"type": "response_item", "payload": {"type": "message", **SAID}, **WHEN},
    ),
)
GUARDED = {
    "id": "uv",
    "correction": "use uv, never pip",
    "globs": ["*.py"],
    "guards": [{"kind": "command", "effect": "deny", "patterns": ["pip"], "unless": ["uv pip"]}],
}
TEAM_FILE = """
[uv]
rule = "Use uv, never pip."
when = "installing packages"
paused = true
globs = ["*.py"]
positives = ["Add numpy", {text = "and scipy", context = "Add numpy", pinned = true}]
negatives = ["What is a pip?"]
guards = [{kind = "command", effect = "deny", patterns = ["pip"], unless = ["uv pip"]}]
"""
REPLIES = (
    as_lines({"lessons": [{"rule": "No pip.", "guards": [{"kind": "command", "patterns": ["pip"]}]}]}),
    '<think>{"a": 1}</think>\n```json\n{"lessons": [{"rule": "Use pnpm.", "positives": ["a", "b",]}]}\n```',
    "home: I live in Oslo.\npets: I keep bees.",
)
TARGETS = {
    "rule-files": Target(
        rule_file,
        ("morrow_tui/projects/rulefiles/*.py",),
        ("tests/rules/*.py", "evals/fixtures/rules/fitting/*.txt"),
    ),
    "transcripts": Target(
        transcript,
        ("morrow_tui/transcripts/*.py",),
        ("tests/common/test_transcripts.py", "evals/fixtures/rules/chats.txt"),
        CHATS,
    ),
    "commands": Target(
        command, ("morrow_tui/guards/*.py", "morrow_tui/guards/*.toml"), ("tests/guards/*.py",)
    ),
    "corrections": Target(
        correction, ("morrow_tui/guards/**/*.py",), ("tests/guards/*.py", "evals/fixtures/guards/*")
    ),
    "team-file": Target(
        team_file,
        ("morrow_tui/projects/team_format.py", "morrow_tui/guards/notation.py"),
        ("tests/fuzz/targets.py",),
        (TEAM_FILE,),
    ),
    "replies": Target(
        model_reply, ("morrow_tui/lessons/writer/*",), ("tests/teach/test_writer.py",), REPLIES
    ),
    "packs": Target(
        pack,
        ("morrow_tui/lessons/pack_format.py", "morrow_tui/guards/notation.py"),
        ("tests/commands/test_packs.py",),
        (as_lines(EXAMPLES["greeting"]), as_lines(GUARDED)),
    ),
}
