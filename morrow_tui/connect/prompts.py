"""Finding the user's newest turn in an OpenAI or Ollama request, and putting text into it.

Nothing is added beside that turn: a new system message would replace an Ollama model's own, a message after a
tool call would part it from its reply, and a change further up would spoil the provider's prompt cache.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from morrow_tui.select.injection import placed
from morrow_tui.select.selection import message_text

Body = dict[str, Any]
Route = Literal["chat", "responses", "generate"]
_ROUTES: dict[str, Route] = {
    "/chat/completions": "chat",
    "/api/chat": "chat",
    "/responses": "responses",
    "/api/generate": "generate",
}
# The client's own template, a gap in a file to fill, or a picture to draw: notes would corrupt each.
_NOT_A_CONVERSATION = ("raw", "suffix", "width", "height", "steps")


@dataclass(frozen=True)
class Prompt:
    text: str
    with_notes: Callable[[str], Body]
    """A copy of the request that carries the injected text. The original is left as it was."""
    history: Sequence[Mapping[str, Any]] = ()
    answered: bool = False
    """Whether anything follows the turn, as in each later step of a tool loop."""


def route_of(path: str) -> Route | None:
    """By the path's end, since gateways and Azure put their own prefixes before it."""
    path = path.partition("?")[0].rstrip("/")
    return next((route for end, route in _ROUTES.items() if path.endswith(end)), None)


def find_prompt(route: Route, body: object) -> Prompt | None:
    if not isinstance(body, dict):
        return None
    if route == "chat":
        return _in_messages(body, "messages", "text")
    if route == "responses":
        return _in_field(body, "input") or _in_messages(body, "input", "input_text")
    return None if any(map(body.get, _NOT_A_CONVERSATION)) else _in_field(body, "prompt")


def _in_field(body: Body, field: str) -> Prompt | None:
    text = body.get(field)
    # An empty prompt asks Ollama to load or unload a model.
    if not isinstance(text, str) or not text:
        return None
    return Prompt(text, lambda notes: body | {field: placed(text, notes)})


def _in_messages(body: Body, field: str, text_type: str) -> Prompt | None:
    messages = body.get(field)
    if not isinstance(messages, list):
        return None
    turns = [at for at, item in enumerate(messages) if isinstance(item, dict) and item.get("role") == "user"]
    if not turns:
        return None
    earlier, turn, later = messages[: turns[-1]], messages[turns[-1]], messages[turns[-1] + 1 :]
    content = turn.get("content") or ""
    if not isinstance(content, str | list):
        return None

    def with_notes(notes: str) -> Body:
        changed = placed(content, notes) if isinstance(content, str) else _in_parts(content, notes, text_type)
        return body | {field: [*earlier, turn | {"content": changed}, *later]}

    return Prompt(message_text(turn), with_notes, [messages[at] for at in turns[:-1]], bool(later))


def _in_parts(parts: list[Any], notes: str, text_type: str) -> list[Any]:
    """Into the last text, because attachments tend to come before the request."""
    for at, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            return [*parts[:at], part | {"text": placed(part["text"], notes)}, *parts[at + 1 :]]
    return [*parts, {"type": text_type, "text": notes}]
