"""What happens in a conversation, and when: things said, tools called, and the history being summarised."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

Role = Literal["user", "assistant"]

_PEOPLE = frozenset("user human me you prompter customer".split())
_ASSISTANTS = frozenset("assistant ai bot chatbot model gpt chatgpt claude codex copilot gemini".split())
_MACHINERY = frozenset(
    {
        "system",
        "developer",
        "tool",
        "function",
        "ipython",
        "observation",
        "tool result",
        "tool output",
        "tool call",
    }
)
_YEAR_3000 = 32_503_680_000
_YEAR = re.compile(r"\b\d{4}(?:\b|T)")


@dataclass(frozen=True)
class CallMade:
    """A tool call, which comes in the stream where it ended."""

    conversation: str
    tool: str
    arguments: object
    """As the model gave them: an object, or the plain text that a tool such as `apply_patch` takes."""
    cwd: str = ""
    time: float | None = None
    line: int = 0
    succeeded: bool | None = None
    """None if the transcript does not say."""
    refused: bool = False
    """The user turned it down, so it never ran."""


@dataclass(frozen=True)
class Compaction:
    """From here on the model has only a summary of what went before."""

    conversation: str


@dataclass(frozen=True)
class Turn:
    """One thing said."""

    conversation: str
    role: Role
    speaker: str
    """The name that the file gives, or else the role."""
    text: str
    time: float | None = None
    """Seconds since the epoch. A date with no zone counts as UTC."""
    line: int = 0
    """Its line in the file; inside a conversation that is one JSON value, the message's number."""
    cwd: str = ""
    """The folder that a coding assistant was working in."""
    rejects: CallMade | None = None
    """The call that the user turned down with these words."""


ChatStep = Turn | CallMade | Compaction


def role_of(label: str) -> Role | None:
    """The role behind a role or a name. Any name is a person's; system text and tools have none."""
    label = label.strip().casefold().replace("_", " ")
    if label in _MACHINERY:
        return None
    return "assistant" if label in _ASSISTANTS else "user"


def is_role_word(label: str) -> bool:
    label = label.strip().casefold().replace("_", " ")
    return label in _PEOPLE or label in _ASSISTANTS or label in _MACHINERY


def parse_time(value: object) -> float | None:
    """Epoch seconds or milliseconds, or a whole date that reads only one way. Anything else is None."""
    if isinstance(value, bool):
        return None
    if isinstance(value, int | float):
        if not 0 < value < _YEAR_3000 * 1000:
            return None
        return float(value if value < _YEAR_3000 else value / 1000)
    if not isinstance(value, str) or len(value) > 60:
        return None
    text = value.strip()
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return parse_time(float(text))
    try:
        moment = _iso(text) or written_time(text)
        return parse_time(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()) if moment else None
    except (ValueError, OverflowError):
        return None


def _iso(text: str) -> datetime | None:
    """Nearly every message has one, and this is a hundred times quicker than the general parser."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        return None


def written_time(text: str) -> datetime | None:
    """Read twice, under opposite assumptions: `01/02/2024` and `May 2024` come out differently, so neither counts."""
    from dateutil import parser

    if not _YEAR.search(text):
        return None
    first, second = (
        parser.parse(text, default=default, dayfirst=day_first and not _YEAR.match(text), tzinfos=_zone)
        for default, day_first in ((datetime(2000, 1, 1), False), (datetime(2004, 3, 2), True))
    )
    return first if first == second else None


def _zone(name: str | None, offset: int | None) -> int | None:
    """A zone's abbreviation is ambiguous too, and must not be read as this machine's."""
    return offset


def seconds(timestamp: object) -> float:
    """From milliseconds or an ISO date. 0 for anything else."""
    with suppress(ValueError, OverflowError, OSError):
        if isinstance(timestamp, str):
            return datetime.fromisoformat(timestamp).timestamp()
        if isinstance(timestamp, int | float):
            return timestamp / 1000
    return 0.0
