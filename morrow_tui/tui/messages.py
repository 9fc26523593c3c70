"""How one tab hands work to another. The app opens the tab named in `TAB` and passes the message to its pane."""

from dataclasses import dataclass
from typing import ClassVar

from textual.message import Message


class Handover(Message):
    TAB: ClassVar[str]


@dataclass
class OpenLesson(Handover):
    """Show a lesson or a draft, ready to edit."""

    TAB = "teach"
    lesson_id: str


@dataclass
class StartCorrection(Handover):
    """Ask for a correction whose lesson must fire on this prompt."""

    TAB = "teach"
    prompt: str
    previous: str = ""


@dataclass
class TryPrompt(Handover):
    """Score a prompt. With a `workspace`, as that one would."""

    TAB = "try"
    prompt: str
    previous: str = ""
    workspace: str | None = None
