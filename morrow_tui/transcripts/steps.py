"""What happens in a conversation: things said, tools called, and the history being summarised."""

from dataclasses import dataclass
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
