"""Finding the client's turns in an OpenAI, Anthropic or Ollama request, and putting text into them.

No message is ever added: a new system message would replace an Ollama model's own, and a message after a tool
call would part it from its result.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from morrow_tui.connect.replies import read_reply
from morrow_tui.conversation.relayed import ClientTurn
from morrow_tui.selection.injection import placed

Body = dict[str, Any]
Route = Literal["chat", "responses", "generate", "messages", "count"]
_ROUTES: dict[str, Route] = {
    "/chat/completions": "chat",
    "/api/chat": "chat",
    "/responses": "responses",
    "/api/generate": "generate",
    # With the version, because other APIs have paths that end in /messages too.
    "/v1/messages": "messages",
    "/v1/messages/count_tokens": "count",
}
# The client's own template, a gap in a file to fill, or a picture to draw: notes would corrupt each.
_NOT_A_CONVERSATION = ("raw", "suffix", "width", "height", "steps")
_SIGNED = ("thinking", "redacted_thinking")
_REMINDER = re.compile(r"\s*<system-reminder>.*</system-reminder>\s*", re.DOTALL)
_TOOL_OUTPUTS = ("function_call_output", "custom_tool_call_output")


@dataclass(frozen=True)
class Prompts:
    turns: Sequence[ClientTurn]
    with_notes: Callable[[Mapping[int, str]], Body]
    """A copy of the request in which these turns carry these texts. The original is left as it was."""


def route_of(path: str) -> Route | None:
    """By the path's end, since gateways and Azure put their own prefixes before it."""
    path = path.partition("?")[0].rstrip("/")
    return next((route for end, route in _ROUTES.items() if path.endswith(end)), None)


def find_prompts(route: Route, body: object) -> Prompts | None:
    """None if no person speaks in the request."""
    if not isinstance(body, dict):
        return None
    if route == "responses":
        return _in_field(body, "input") or _in_messages(body, "input", "input_text")
    if route == "generate":
        return None if any(map(body.get, _NOT_A_CONVERSATION)) else _in_field(body, "prompt")
    return _in_messages(body, "messages", "text")


def _in_field(body: Body, field: str) -> Prompts | None:
    text = body.get(field)
    # An empty prompt asks Ollama to load or unload a model.
    if not isinstance(text, str) or not text:
        return None
    return Prompts([ClientTurn(text)], lambda notes: body | {field: placed(text, notes.get(0, ""))})


def _in_messages(body: Body, field: str, text_type: str) -> Prompts | None:
    messages = body.get(field)
    if not isinstance(messages, list):
        return None
    turns, positions, sealed = list[ClientTurn](), list[int](), 0
    for position, message in enumerate(messages):
        if not isinstance(message, dict):
            continue
        if turn := _turn_of(message):
            turns.append(turn)
            positions.append(position)
        elif turns and message.get("role") in ("assistant", None):
            turns[-1] = replace(turns[-1], answer=turns[-1].answer or _answer_of(message))
            if message.get("type") == "reasoning" or any(p.get("type") in _SIGNED for p in _parts(message)):
                sealed = len(turns)
    if not any(turn.is_prompt for turn in turns):
        return None

    def with_notes(notes: Mapping[int, str]) -> Body:
        changed = list(messages)
        for at, text in notes.items():
            changed[positions[at]] = _carrying(messages[positions[at]], text, text_type)
        return body | {field: changed}

    return Prompts([replace(turn, sealed=at < sealed) for at, turn in enumerate(turns)], with_notes)


def _turn_of(message: Body) -> ClientTurn | None:
    if not isinstance(message.get(_content_field(message)) or "", str | list):
        return None
    if message.get("role") == "tool" or message.get("type") in _TOOL_OUTPUTS:
        return ClientTurn(str(message.get("tool_call_id") or message.get("call_id")), is_prompt=False)
    if message.get("role") != "user":
        return None
    parts = _parts(message)
    texts = [part["text"] for part in parts if isinstance(part.get("text"), str)]
    own = "\n".join(text for text in texts if not _REMINDER.fullmatch(text))
    calls = [str(part.get("tool_use_id")) for part in parts if part.get("type") == "tool_result"]
    # Anthropic's tool results are user messages. Only words of the person's own make one a prompt.
    return ClientTurn(calls[0], is_prompt=False) if calls and not own.strip() else ClientTurn(own)


def _answer_of(message: Body) -> str:
    if isinstance(text := message.get("content"), str) and text.strip():
        return text
    return read_reply([{"output": [message]} if "type" in message else {"message": message}]).mark


def _parts(message: Body) -> list[Body]:
    content = message.get("content")
    if isinstance(content, list):
        return [part for part in content if isinstance(part, dict)]
    return [{"text": content}]


def _content_field(message: Body) -> str:
    return "output" if message.get("type") in _TOOL_OUTPUTS else "content"


def _carrying(message: Body, notes: str, text_type: str) -> Body:
    field = _content_field(message)
    parts = message.get(field) or ""
    if isinstance(parts, str):
        return message | {field: placed(parts, notes)}
    # Into the last text, because attachments tend to come before the request.
    for at, part in reversed(list(enumerate(parts))):
        if isinstance(part, dict) and isinstance(part.get("text"), str):
            return message | {
                field: [*parts[:at], part | {"text": placed(part["text"], notes)}, *parts[at + 1 :]]
            }
    return message | {field: [*parts, {"type": text_type, "text": notes}]}
