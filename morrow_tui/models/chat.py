"""What Morrow needs from a language model."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from morrow_tui.common.errors import ModelError

Message = dict[str, str]
"""A chat message with `role` and `content`."""
ONLY_THOUGHT = "used all of its tokens before it wrote an answer, probably on thinking. Choose another model."
_THOUGHTS = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    prompt_tokens: int | None = None
    reply_tokens: int | None = None

    @property
    def spoken(self) -> str:
        """Without the thoughts that some models write at its start."""
        return without_thoughts(self.text).strip()


class UnusableReplyError(ModelError):
    """The model answered, but not with the JSON that was asked for."""

    def __init__(self, message: str = "", reply: Reply | None = None, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.reply = reply
        self.problems = problems
        """In words for the model, each with the path of the key at fault."""


def without_thoughts(text: str) -> str:
    return _THOUGHTS.sub("", text)


class ChatModel(Protocol):
    @property
    def name(self) -> str:
        """The spec that opens it, such as `ollama:llama3.2`."""

    @property
    def hosted(self) -> bool:
        """Whether text sent to it may leave this machine."""

    def identity(self) -> str:
        """The name with whatever pins its weights, such as a digest."""

    def complete(
        self,
        messages: Sequence[Message],
        *,
        schema: dict[str, Any] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
        seed: int | None = None,
        cancel: threading.Event | None = None,
        on_text: Callable[[str], None] | None = None,
    ) -> Reply:
        """Answer, passing each piece to `on_text` as it arrives. Raises ModelError or CancelledError."""
